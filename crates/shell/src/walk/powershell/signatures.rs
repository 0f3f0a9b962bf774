//! The cmdlets that are followed, with their aliases on Windows. A test compares these tables with `pwsh`'s.
//!
//! A parameter that is left out is taken to have a value, so every switch must be here.

use super::binding::Signature;

type Names = &'static [&'static str];

pub struct Cmdlet {
    pub name: &'static str,
    pub aliases: Names,
    pub signature: Signature<'static>,
}

pub const COMMON_VALUED: Names = &[
    "ErrorAction", "ErrorVariable", "WarningAction", "OutVariable", "ProgressAction",
    "InformationAction",
];
pub const COMMON_SWITCHES: Names = &["WhatIf", "Confirm", "Verbose", "Debug"];

pub const PARAMETER_ALIASES: &[(&str, &str)] = &[
    ("LP", "LiteralPath"),
    ("PSPath", "LiteralPath"),
    ("ea", "ErrorAction"),
    ("wi", "WhatIf"),
    ("cf", "Confirm"),
    ("vb", "Verbose"),
    ("s", "Recurse"),
    ("r", "Recurse"),
    ("ad", "Directory"),
    ("af", "File"),
    ("Type", "ItemType"),
    ("Target", "Value"),
    ("Path", "FilePath"),
    ("Args", "ArgumentList"),
    ("ProcessName", "Name"),
    ("Cn", "ComputerName"),
];

/// Outside Windows these are no aliases, but programs with options of their own.
pub const UNIX_PROGRAMS: Names = &[
    "rm", "rmdir", "ls", "cp", "mv", "cat", "mkdir", "kill", "ps", "sort", "tee", "curl", "wget",
];

const CHOOSING: Names = &["LiteralPath", "Filter", "Include", "Exclude", "Credential"];
const REQUEST_VALUED: Names = &[
    "Method", "Body", "OutFile", "InFile", "Form", "Headers", "ContentType", "CustomMethod",
];
const REQUEST_SWITCHES: Names = &[
    "UseBasicParsing",
    "UseDefaultCredentials",
    "SkipCertificateCheck",
    "SkipHttpErrorCheck",
    "SkipHeaderValidation",
    "DisableKeepAlive",
    "AllowUnencryptedAuthentication",
    "AllowInsecureRedirect",
    "NoProxy",
    "PassThru",
    "Resume",
    "PreserveAuthorizationOnRedirect",
    "PreserveHttpMethodOnRedirect",
    "ProxyUseDefaultCredentials",
    "FollowRelLink",
];

const fn cmdlet(
    name: &'static str,
    aliases: Names,
    positional: Names,
    valued: Names,
    switches: Names,
) -> Cmdlet {
    Cmdlet {
        name,
        aliases,
        signature: Signature {
            positional,
            valued,
            switches,
        },
    }
}

/// Name, aliases, positional parameters, other parameters with a value, and switches.
#[rustfmt::skip]
pub const CMDLETS: &[Cmdlet] = &[
    cmdlet("Remove-Item", &["ri", "rm", "rmdir", "rd", "del", "erase"], &["Path"], CHOOSING, &["Recurse", "Force"]),
    cmdlet("Copy-Item", &["cpi", "cp", "copy"], &["Path", "Destination"], CHOOSING, &["Recurse", "Force", "Container", "PassThru"]),
    cmdlet("Move-Item", &["mi", "mv", "move"], &["Path", "Destination"], CHOOSING, &["Force", "PassThru"]),
    cmdlet("Rename-Item", &["rni", "ren"], &["Path", "NewName"], &["LiteralPath"], &["Force", "PassThru"]),
    cmdlet("New-Item", &["ni", "mkdir", "md"], &["Path"], &["Name", "ItemType", "Value"], &["Force"]),
    cmdlet("Get-Item", &["gi"], &["Path"], CHOOSING, &["Force"]),
    cmdlet("Set-Item", &["si"], &["Path", "Value"], CHOOSING, &["Force", "PassThru"]),
    cmdlet("Get-ChildItem", &["gci", "ls", "dir"], &["Path", "Filter"], &["LiteralPath", "Include", "Exclude", "Depth", "Attributes"],
        &["Recurse", "Force", "Name", "File", "Directory", "Hidden", "ReadOnly", "System", "FollowSymlink"]),
    cmdlet("Get-Content", &["gc", "cat", "type"], &["Path"], CHOOSING, &["Raw", "Force", "Wait", "AsByteStream"]),
    cmdlet("Import-Csv", &["ipcsv"], &["Path", "Delimiter"], &["LiteralPath"], &["UseCulture"]),
    cmdlet("Format-Hex", &["fhx"], &["Path"], &["LiteralPath"], &["Raw"]),
    cmdlet("Select-String", &["sls"], &["Pattern", "Path"], &["LiteralPath", "Include", "Exclude"],
        &["Quiet", "List", "SimpleMatch", "CaseSensitive", "NotMatch", "AllMatches", "Raw", "NoEmphasis"]),
    cmdlet("Set-Content", &["sc"], &["Path", "Value"], CHOOSING, &["Force", "NoNewline", "PassThru", "AsByteStream"]),
    cmdlet("Add-Content", &["ac"], &["Path", "Value"], CHOOSING, &["Force", "NoNewline", "PassThru", "AsByteStream"]),
    cmdlet("Clear-Content", &["clc"], &["Path"], CHOOSING, &["Force"]),
    cmdlet("Out-File", &[], &["FilePath", "Encoding"], &["LiteralPath", "InputObject"], &["Append", "Force", "NoClobber", "NoNewline"]),
    cmdlet("Tee-Object", &["tee"], &["FilePath"], &["LiteralPath", "InputObject", "Variable"], &["Append"]),
    cmdlet("Export-Csv", &["epcsv"], &["Path", "Delimiter"], &["LiteralPath", "InputObject"],
        &["Append", "Force", "NoClobber", "NoTypeInformation", "IncludeTypeInformation", "UseCulture", "NoHeader"]),
    cmdlet("Export-Clixml", &[], &["Path"], &["LiteralPath", "InputObject"], &["Force", "NoClobber"]),
    cmdlet("Expand-Archive", &[], &["Path", "DestinationPath"], &["LiteralPath"], &["Force", "PassThru"]),
    cmdlet("Compress-Archive", &[], &["Path", "DestinationPath"], &["LiteralPath"], &["Force", "Update", "PassThru"]),
    cmdlet("New-TemporaryFile", &[], &[], &[], &[]),
    cmdlet("Set-Location", &["sl", "cd", "chdir"], &["Path"], &["LiteralPath"], &["PassThru"]),
    cmdlet("Push-Location", &["pushd"], &["Path"], &["LiteralPath"], &["PassThru"]),
    cmdlet("Pop-Location", &["popd"], &[], &[], &["PassThru"]),
    cmdlet("Get-Location", &["gl", "pwd"], &[], &[], &["Stack"]),
    cmdlet("Join-Path", &[], &["Path", "ChildPath"], &["AdditionalChildPath"], &["Resolve"]),
    cmdlet("Split-Path", &[], &["Path"], &["LiteralPath"],
        &["Parent", "Leaf", "LeafBase", "Extension", "Qualifier", "NoQualifier", "Resolve", "IsAbsolute"]),
    cmdlet("Resolve-Path", &["rvpa"], &["Path"], &["LiteralPath"], &["Relative", "Force"]),
    cmdlet("Convert-Path", &["cvpa"], &["Path"], &["LiteralPath"], &["Force"]),
    cmdlet("Invoke-WebRequest", &["iwr", "curl", "wget"], &["Uri"], REQUEST_VALUED, REQUEST_SWITCHES),
    cmdlet("Invoke-RestMethod", &["irm"], &["Uri"], REQUEST_VALUED, REQUEST_SWITCHES),
    cmdlet("Start-BitsTransfer", &[], &["Source", "Destination"], &[], &["Asynchronous"]),
    cmdlet("Invoke-Sqlcmd", &[], &["Query"], &["InputFile", "Database", "ServerInstance"], &["TrustServerCertificate", "AbortOnError"]),
    cmdlet("Invoke-Expression", &["iex"], &["Command"], &[], &[]),
    cmdlet("Invoke-Command", &["icm"], &["ScriptBlock"], &["ComputerName", "HostName", "Session", "ArgumentList"],
        &["NoNewScope", "AsJob", "UseSSL", "InDisconnectedSession", "HideComputerName", "AllowRedirection", "EnableNetworkAccess",
          "RunAsAdministrator", "SSHTransport", "RemoteDebug"]),
    cmdlet("Start-Process", &["saps", "start"], &["FilePath", "ArgumentList"], &["Verb", "WorkingDirectory", "RedirectStandardOutput", "RedirectStandardError"],
        &["Wait", "NoNewWindow", "PassThru", "LoadUserProfile", "UseNewEnvironment"]),
    cmdlet("Get-Process", &["gps", "ps"], &["Name"], &["Id"], &["IncludeUserName", "Module", "FileVersionInfo"]),
    cmdlet("Stop-Process", &["spps", "kill"], &["Id"], &["Name", "InputObject"], &["Force", "PassThru"]),
    cmdlet("ForEach-Object", &["%", "foreach"], &["Process"], &["Begin", "End", "Parallel", "MemberName"], &["AsJob", "UseNewRunspace"]),
    cmdlet("Where-Object", &["?", "where"], &["Property", "Value"], &["FilterScript"],
        &["EQ", "NE", "GT", "GE", "LT", "LE", "Like", "NotLike", "Match", "NotMatch", "In", "NotIn", "Contains", "NotContains", "Not", "Is", "IsNot",
          "CEQ", "CNE", "CGT", "CGE", "CLT", "CLE", "CLike", "CNotLike", "CMatch", "CNotMatch", "CIn", "CNotIn", "CContains", "CNotContains"]),
    cmdlet("Select-Object", &["select"], &["Property"], &["ExpandProperty"], &["Unique", "Wait", "CaseInsensitive"]),
    cmdlet("Sort-Object", &["sort"], &["Property"], &[], &["Descending", "Unique", "Stable", "CaseSensitive"]),
    cmdlet("Write-Output", &["echo", "write"], &["InputObject"], &[], &["NoEnumerate"]),
    cmdlet("Out-String", &[], &[], &["InputObject"], &["Stream", "NoNewline"]),
    cmdlet("Out-Null", &[], &[], &[], &[]),
    cmdlet("New-Object", &[], &["TypeName", "ArgumentList"], &["ComObject"], &["Strict"]),
    cmdlet("Get-Command", &["gcm"], &["Name"], &[], &["All", "Syntax", "ShowCommandInfo", "ListImported", "UseFuzzyMatching", "UseAbbreviationExpansion"]),
    cmdlet("Set-Alias", &["sal"], &["Name", "Value"], &[], &["Force", "PassThru"]),
    cmdlet("New-Alias", &["nal"], &["Name", "Value"], &[], &["Force", "PassThru"]),
    cmdlet("Set-Variable", &["sv", "set"], &["Name", "Value"], &[], &["Force", "PassThru", "Append"]),
    cmdlet("New-Variable", &["nv"], &["Name", "Value"], &[], &["Force", "PassThru"]),
];

/// By its name or an alias, in lower case.
pub fn find(name: &str) -> Option<&'static Cmdlet> {
    CMDLETS
        .iter()
        .find(|cmdlet| cmdlet.name.eq_ignore_ascii_case(name) || cmdlet.aliases.contains(&name))
}

/// Whether `program`, in lower case, is one of the cmdlets whose parameters are known.
pub fn is_cmdlet(program: &str) -> bool {
    program.contains('-') && find(program).is_some()
}
