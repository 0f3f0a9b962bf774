//! The settings with which git runs a program, from git-config(1) and git(1), and the values that are harmless.

use checkrein_base::globs;
use checkrein_shell::{Context, Invocation, Options, hole};

use super::{Action, Command};
use crate::effects::{Change, Effect, breach, each};
use crate::{listed, pattern, rules};

/// Keys whose value is a command line.
const COMMANDS: &[&str] = &[
    "core.fsmonitor", "core.sshCommand", "core.gitProxy", "core.askPass", "core.editor",
    "core.pager", "core.alternateRefsCommand", "sequence.editor", "pager.*",
    "interactive.diffFilter", "diff.external", "diff.*.command", "diff.*.textconv",
    "difftool.*.cmd", "difftool.*.path", "merge.*.driver", "mergetool.*.cmd", "mergetool.*.path",
    "filter.*.clean", "filter.*.smudge", "filter.*.process", "gpg.program", "gpg.*.program",
    "gpg.ssh.defaultKeyCommand", "browser.*.cmd", "browser.*.path", "man.*.cmd", "man.*.path",
    "guitool.*.cmd", "instaweb.httpd", "remote.*.uploadpack", "remote.*.receivepack",
    "remote.*.vcs", "uploadpack.packObjectsHook", "sendemail*.toCmd", "sendemail*.ccCmd",
    "sendemail*.headerCmd", "sendemail*.sendmailCmd", "imap.tunnel", "trailer.*.cmd",
    "trailer.*.command", "tar.*.command", "gc.recentObjectsHook", "hook.*.command",
    "lfs.customtransfer.*.path", "lfs.extension.*.clean", "lfs.extension.*.smudge",
];
/// Keys that bring in hooks or more settings.
const PLACES: &[&str] = &[
    "core.hooksPath", "init.templateDir", "include.path", "includeIf.*.path",
];

/// Variables that stand for a key.
const VARIABLES: &[(&[&str], &str)] = &[
    (&["GIT_SSH_COMMAND", "GIT_SSH"], "core.sshCommand"),
    (
        &["GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "EDITOR", "VISUAL"],
        "core.editor",
    ),
    (&["GIT_PAGER", "PAGER"], "core.pager"),
    (&["GIT_EXTERNAL_DIFF"], "diff.external"),
    (&["GIT_ASKPASS", "SSH_ASKPASS"], "core.askPass"),
    (&["GIT_PROXY_COMMAND"], "core.gitProxy"),
    (&["GIT_TEMPLATE_DIR", "GIT_EXEC_PATH"], "init.templateDir"),
    (&["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"], "include.path"),
];

/// Pagers, editors, signers and their like, which run nothing of their own.
const HARMLESS_PROGRAMS: &[&str] = &[
    "true", "false", ":", "yes", "no", "on", "off", "0", "1", "cat", "less", "more", "most",
    "head", "tail", "echo", "bat", "delta", "diff", "diff-so-fancy", "diff-highlight", "difft",
    "colordiff", "vi", "vim", "nvim", "nano", "pico", "emacs", "emacsclient", "micro", "hx",
    "code", "cursor", "codium", "subl", "zed", "mate", "idea", "notepad", "meld", "kdiff3",
    "vimdiff", "opendiff", "ssh", "plink", "gpg", "gpg2", "gpgsm", "ssh-keygen", "op-ssh-sign",
    "gitsign", "git-lfs", "git-crypt", "nbstripout", "git-upload-pack", "git-receive-pack",
    "pdftotext", "exiftool", "hexdump",
];
const CREDENTIAL_HELPERS: &[&str] = &[
    "store", "cache", "osxkeychain", "manager", "manager-core", "wincred", "libsecret",
    "gnome-keyring", "netrc", "oauth",
];

/// Whether the setting has git run something that the command line does not show.
pub fn runs_program(key: &str, value: &str) -> bool {
    let value = value.trim();
    if value.is_empty() {
        false
    } else if globs::any(&["alias.*", "submodule.*.update"], key) {
        match value.strip_prefix('!') {
            Some(line) => !runs_only(line, |call| {
                pattern::matches(
                    "git log|status|diff|show !-c",
                    &call.words[0],
                    call.arguments(),
                )
            }),
            None => !hole::is_known(value) || value.starts_with("-c "),
        }
    } else if globs::any(&["credential.helper", "credential.*.helper"], key) {
        !runs_only(value.trim_start_matches('!'), |call| {
            listed(CREDENTIAL_HELPERS, &call.words[0])
                || pattern::matches("gh auth git-credential", &call.program(), call.arguments())
        })
    } else if globs::any(&["protocol.allow", "protocol.ext.allow"], key) {
        value != "never"
    } else if globs::any(
        &["remote.*.url", "remote.*.pushurl", "submodule.*.url"],
        key,
    ) {
        value.starts_with("ext::")
    } else if globs::wildcard("sendemail*.smtpServer", key) {
        value.starts_with('/')
    } else if key.eq_ignore_ascii_case("core.fsmonitor") {
        !globs::any(
            &["true", "false", "yes", "no", "on", "off", "0", "1"],
            value,
        )
    } else if globs::wildcard("include*.path", key) {
        // `mktemp` makes an empty file.
        value != "/dev/null" && !value.ends_with("XXX")
    } else {
        globs::any(PLACES, key)
            || globs::wildcard("url.ext::*", key)
            || (globs::any(COMMANDS, key) && !runs_only(value, is_harmless))
    }
}

/// Whether `line`, in the shell that git starts for it, runs such programs alone and writes no file.
fn runs_only(line: &str, is_allowed: impl Fn(&Invocation) -> bool) -> bool {
    let reading = checkrein_shell::read(line, &Context::default());
    let is_plain = |call: &Invocation| {
        !call.words.is_empty() && call.redirections.is_empty() && call.environment.is_empty()
    };
    hole::is_known(line)
        && reading.gaps.is_empty()
        && !reading.invocations.is_empty()
        && reading
            .invocations
            .iter()
            .all(|call| is_plain(call) && is_allowed(call))
}

fn is_harmless(call: &Invocation) -> bool {
    const INSTALLED: &[&str] = &[
        "/bin/", "/usr/bin/", "/usr/local/bin/", "/opt/homebrew/bin/",
    ];
    let word = call.words[0].as_str();
    let installed = INSTALLED
        .iter()
        .find_map(|directory| word.strip_prefix(directory));
    let has = |patterns: &[&str]| {
        call.arguments()
            .iter()
            .any(|word| globs::any(patterns, word))
    };
    match installed.unwrap_or(word) {
        // The usual ways to script an interactive rebase. With `e`, either runs a command.
        "sed" => has(&["-i*"]) && !has(&["*/e", "e *", "*1e *"]),
        "perl" => has(&["-i", "-pi"]) && has(&["s/*"]) && !has(&["*/e", "*`*"]),
        program => {
            listed(HARMLESS_PROGRAMS, program)
                && !has(&[
                    "*proxycommand*", "*localcommand*", "*knownhostscommand*", "*pkcs11*", "*!*",
                ])
        }
    }
}

fn check(key: &str, value: &str) -> Vec<Effect> {
    if runs_program(key, value) {
        breach(&rules::RUN_PROGRAM, key)
    } else {
        Vec::new()
    }
}

/// `git -c`, and git's variables.
pub(super) fn for_one_command(global: &Options, call: &Invocation) -> Vec<Effect> {
    let mut effects = Vec::new();
    for (key, value) in global
        .values(&["-c"])
        .into_iter()
        .filter_map(|setting| setting.split_once('='))
    {
        effects.extend(check(key, value));
    }
    for (key, variable) in global
        .values(&["--config-env"])
        .into_iter()
        .filter_map(|setting| setting.split_once('='))
    {
        effects.extend(check(
            key,
            call.variable(variable).unwrap_or(&hole::unknown()),
        ));
    }
    effects.extend(
        global
            .value(&["--exec-path"])
            .into_iter()
            .flat_map(|_| breach(&rules::RUN_PROGRAM, "--exec-path")),
    );
    effects.extend(in_environment(call, ""));
    effects
}

/// Of the variables whose names start with `prefix`.
pub fn in_environment(call: &Invocation, prefix: &str) -> Vec<Effect> {
    let (environment, mut effects) = (&call.environment, Vec::new());
    for (name, value) in environment
        .iter()
        .filter(|(name, _)| name.starts_with(prefix))
    {
        if let Some(seen) = in_named_file(call, name, value) {
            effects.extend(seen);
            continue;
        }
        let runs = if let Some((_, key)) = VARIABLES.iter().find(|(names, _)| listed(names, name)) {
            runs_program(key, value)
        } else if let Some(number) = name.strip_prefix("GIT_CONFIG_KEY_") {
            let paired = environment
                .iter()
                .find(|(other, _)| other.strip_prefix("GIT_CONFIG_VALUE_") == Some(number));
            runs_program(value, paired.map_or(&hole::unknown(), |(_, value)| value))
        } else if name == "GIT_CONFIG_PARAMETERS" {
            // It holds settings as words that are quoted for a shell.
            !runs_only(&format!("echo {value}"), |call| {
                let mut settings = call.words.iter().filter_map(|word| word.split_once('='));
                !settings.any(|(key, value)| runs_program(key, value))
            })
        } else {
            name == "GIT_ALLOW_PROTOCOL" && value.split(':').any(|protocol| protocol == "ext")
        };
        if runs {
            effects.extend(breach(&rules::RUN_PROGRAM, name));
        }
    }
    effects
}

/// What the file that a variable names would do, where the guard can see that.
fn in_named_file(call: &Invocation, name: &str, file: &str) -> Option<Vec<Effect>> {
    let text = || crate::effects::read(call, file).filter(|text| hole::is_known(text));
    if name.ends_with("EDITOR") {
        let is_shell_script = |text: &String| {
            text.lines()
                .next()
                .is_some_and(|first| first.starts_with("#!") && first.ends_with("sh"))
        };
        return Some(vec![Effect::Shell(text().filter(is_shell_script)?)]);
    }
    if !listed(&["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"], name)
        || !runs_program("include.path", file)
    {
        return None;
    }
    match text() {
        Some(text) => (!file_runs_program(&text)).then(Vec::new),
        // Settings that are yet to be written are how a scratch repository is kept apart.
        None => Some(vec![Effect::Git(super::Git {
            directory: ".".to_owned(),
            action: Action::Breach(&rules::RUN_PROGRAM),
        })]),
    }
}

pub(super) fn read(command: &mut Command) {
    match command.verb {
        "config" => config(command),
        "clone" | "init" | "fetch" | "pull" | "push" | "ls-remote" | "archive" | "remote"
        | "submodule" | "send-email" | "difftool" | "grep" => {
            let names: &[&str] = match command.verb {
                "clone" => &["-u", "--upload-pack"],
                "difftool" => &["-x", "--extcmd"],
                "send-email" => &["--to-cmd", "--cc-cmd", "--header-cmd", "--sendmail-cmd"],
                "grep" => &["-O", "--open-files-in-pager"],
                _ => &["--upload-pack", "--receive-pack", "--exec"],
            };
            let short: &[&str] = if command.verb == "clone" {
                &["-c"]
            } else {
                &[]
            };
            let options = command.options(&[names, short, &["--template", "--config"]].concat());
            let mut settings: Vec<_> = options
                .values(&["-c", "--config"])
                .into_iter()
                .filter_map(|setting| setting.split_once('='))
                .collect();
            settings.extend(
                options
                    .values(names)
                    .into_iter()
                    .filter(|program| {
                        command.verb != "grep"
                            || !command.arguments.iter().any(|word| word == program)
                    })
                    .map(|program| ("remote.origin.uploadpack", program)),
            );
            settings.extend(
                options
                    .values(&["--template"])
                    .into_iter()
                    .map(|directory| ("init.templateDir", directory)),
            );
            settings.extend(
                options
                    .operands
                    .iter()
                    .filter(|_| command.verb != "grep")
                    .map(|address| ("remote.origin.url", *address)),
            );
            command.effects.extend(
                settings
                    .into_iter()
                    .flat_map(|(key, value)| check(key, value)),
            );
        }
        _ => {}
    }
}

fn config(command: &mut Command) {
    const VALUED: &[&str] = &[
        "-f", "--file", "--blob", "--type", "--default", "--comment", "--value",
    ];
    let mut options = command.options(VALUED);
    // Git takes what follows a key for its value, even if it starts with a dash.
    let key_at = command
        .arguments
        .iter()
        .position(|word| word.starts_with("alias."));
    if let Some([key, value]) = key_at.map(|at| &command.arguments[at..]) {
        options.operands = vec![key, value];
    }
    let reads = &[
        "--get", "--get-all", "--get-regexp", "--get-urlmatch", "--get-color", "--get-colorbool",
        "-l", "--list",
    ];
    if options.has(reads)
        || options
            .operands
            .first()
            .is_some_and(|action| listed(&["get", "list"], action))
    {
        return;
    }
    // Any file can be named, a protected one too.
    let file = options
        .value(&["-f", "--file"])
        .filter(|file| !file.ends_with("config") && options.operands.len() > 1);
    command.files(each(file, Change::Append(None)));
    let (key, value) = match options.operands[..] {
        _ if options.has(&["--unset", "--unset-all", "--remove-section"]) => return,
        ["unset" | "remove-section" | "edit", ..] => return,
        ["rename-section", _, section] | [_, section]
            if options.has(&["--rename-section"]) || options.operands[0] == "rename-section" =>
        {
            if globs::any(
                &[
                    "core", "alias", "include*", "filter.*", "credential*", "pager", "diff*",
                    "merge.*",
                ],
                section,
            ) {
                command.breach(&rules::RUN_PROGRAM, section);
            }
            return;
        }
        ["set", key, value, ..] | [key, value, ..] => (key, value),
        _ => return,
    };
    if let Some(name) = key.strip_prefix("alias.") {
        command.act(Action::DefineAlias(name.to_owned(), value.to_owned()));
    }
    let is_local = !options.has(&["--global", "--system", "-f", "--file"]);
    if is_local && globs::wildcard("core.hooksPath", key) && !value.is_empty() {
        // Hooks in a disposable repository are how hooks get tested.
        command.act(Action::Breach(&rules::RUN_PROGRAM));
    } else if globs::any(super::FORCES_PUSHES, &format!("{key}={value}")) {
        command.breach(&rules::FORCE_PUSH, key);
    } else if hole::is_all_unknown(key) {
        command.breach(&rules::RUN_PROGRAM, key);
    } else {
        command.effects.extend(check(key, value));
    }
}

/// Whether text in the format of a git configuration file may have git run a program.
pub fn file_runs_program(text: &str) -> bool {
    let mut section = None;
    !hole::is_known(text)
        || text.lines().any(|line| {
            let mut line = line.trim();
            if let Some((header, rest)) =
                line.strip_prefix('[').and_then(|rest| rest.split_once(']'))
            {
                section = Some(header.replace('"', "").replacen(' ', ".", 1));
                line = rest;
            }
            let Some((name, value)) = line.split_once('=') else {
                return false;
            };
            let value = value.trim().trim_matches('"');
            match &section {
                Some(section) => runs_program(&format!("{section}.{}", name.trim()), value),
                // It joins whichever section is last.
                None => [
                    "core", "alias", "credential", "include", "diff", "diff.x", "filter.x",
                    "merge.x", "gpg", "sequence",
                ]
                .iter()
                .any(|section| runs_program(&format!("{section}.{}", name.trim()), value)),
            }
        })
}
