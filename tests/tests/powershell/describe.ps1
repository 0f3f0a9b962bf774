# Says how PowerShell's own parser and binder read each line of the JSON list on standard input. It runs none of them.
using namespace System.Management.Automation.Language

# What an argument is, if that is plain from its text. Otherwise $false.
function Get-Constant([Ast] $Argument) {
    if ($Argument -is [StringConstantExpressionAst]) { return $Argument.Value }
    if ($Argument -is [ConstantExpressionAst]) { return $Argument.Extent.Text }
    if ($Argument -is [CommandParameterAst] -and -not $Argument.Argument) { return "-$($Argument.ParameterName)" }
    return $false
}

function Get-Reading([CommandAst] $Command) {
    $name = $Command.GetCommandName()
    # Looking a name up among the programs could not find more cmdlets, and would be slow.
    $found = Get-Command -Name ([WildcardPattern]::Escape($name)) -CommandType Alias, Cmdlet -ErrorAction Ignore
    $cmdlet = @($found)[0].ResolvedCommand ?? @($found)[0]
    if (-not $cmdlet) {
        return @{ words = @($Command.CommandElements | ForEach-Object { Get-Constant $_ }) }
    }
    $binding = [StaticParameterBinder]::BindCommand($Command)
    @{ cmdlet = $cmdlet.Name; parameters = @($binding.BoundParameters.Keys); binds = $binding.BindingExceptions.Count -eq 0 }
}

$readings = foreach ($line in [Console]::In.ReadToEnd() | ConvertFrom-Json) {
    $errors = $null
    $tree = [Parser]::ParseInput($line, [ref] $null, [ref] $errors)
    $commands = $tree.FindAll({ $args[0] -is [CommandAst] -and $args[0].GetCommandName() }, $true)
    @{ parses = $errors.Count -eq 0; commands = @($commands | ForEach-Object { Get-Reading $_ }) }
}
$cmdlets = foreach ($cmdlet in Get-Command -Module Microsoft.PowerShell.Core, Microsoft.PowerShell.Management, Microsoft.PowerShell.Utility -CommandType Cmdlet) {
    @{
        name     = $cmdlet.Name
        aliases  = @(Get-Alias -Definition $cmdlet.Name -ErrorAction Ignore | ForEach-Object Name)
        switches = @((Get-Command $cmdlet.Name).Parameters.Values | Where-Object SwitchParameter | ForEach-Object Name)
    }
}
@{ readings = @($readings); cmdlets = @($cmdlets) } | ConvertTo-Json -Depth 9 -Compress -EscapeHandling EscapeNonAscii
