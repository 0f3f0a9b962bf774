//! The shell that starts Codex's commands, which is the only place where a running command's output can be changed.
//!
//! No hook hears of that output, and Codex's own rules go by a command's text, which must therefore
//! stay as it is. But after those rules, and inside the sandbox, a shell reads the session's snapshot
//! of the person's profile and then starts the command with `exec`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use checkrein_base::paths::real;

use super::{LAYOUT, transcript};
use crate::{END_OF_OUTPUT, Event, SlowOutput, Tool};

/// How each lists its variables or options.
const SIGNS_OF_BASH_OR_ZSH: &[&str] = &["\ndeclare -x ", "\nsetopt "];
/// The only tool that does.
const LEAVES_RUNNING: &str = "exec_command";
const NO_WORKDIR: &str = "Leave `workdir` unset, and start the command with `cd DIRECTORY &&`. Do so for the rest of this session.";
const OWN_SHELL: &str = "Leave `login` and `shell` unset. Do so for the rest of this session.";
const TO_A_FILE: &str = "Send its output to a file in the temporary folder and then print that, as in `COMMAND > FILE 2>&1; cat FILE`. Do so for every slow command.";

/// Has the shell of the call in `event` send its output through `program`, if it can be made to.
pub(super) fn filter(event: &Event, program: &Path, arguments: &[&str]) -> Result<SlowOutput> {
    let unheard = |advice| Ok(SlowOutput::Unheard { advice });
    let call = options_of_call(event).unwrap_or_default();
    let Some((file, profile)) = usable_snapshot(&event.session)? else {
        ensure!(
            call.contains(LEAVES_RUNNING),
            "Codex keeps no snapshot of this session's shell"
        );
        return unheard(TO_A_FILE);
    };
    // It uses the snapshot only in the directory that it started in.
    if let [named, own] = event.places.as_slice()
        && real(named) != real(own)
    {
        return unheard(NO_WORKDIR);
    }
    if sets_otherwise(&call, "login", &["true"])
        || sets_otherwise(&call, "shell", &["/bash", "/zsh", ":bash", ":zsh"])
    {
        return unheard(OWN_SHELL);
    }
    let program = program.to_str().context("its path is not valid Unicode")?;
    let script = script(program, arguments)?;
    if !profile.contains(&script) {
        let mut file = fs_err::File::options().append(true).open(file)?;
        file.write_all(script.as_bytes())?;
    }
    Ok(SlowOutput::Heard)
}

/// The tool's name and the options of this call, without blanks or quotes. A payload has only the
/// command, and the rest is in the model's arguments, or in a script that may make several calls.
fn options_of_call(event: &Event) -> Option<String> {
    let bare = |text: &str| {
        text.replace("\\n", "")
            .replace([' ', '\n', '"', '\'', '`', '\\'], "")
    };
    let Some(Tool::Shell { command, .. }) = event.tool() else {
        return None;
    };
    let calls = transcript::last_calls(event.transcript.as_deref()?);
    let calls: Vec<_> = calls.iter().map(|call| bare(call)).collect();
    let command = format!("cmd:{}", bare(command));
    let around = |call: &String| {
        let (before, after) = [",", "}"].iter().find_map(|end| {
            let at = call.find(&format!("{command}{end}"))?;
            Some((&call[..at], &call[at + command.len()..]))
        })?;
        let ((outside, before), (after, _)) = (before.rsplit_once('{')?, after.split_once('}')?);
        let is_an_argument = !outside.ends_with('=');
        // Options that are spread in, or added to a variable later, could be any in the script.
        let is_whole = is_an_argument && !before.contains("...") && !after.contains("...");
        let tool = if call.contains(LEAVES_RUNNING) {
            LEAVES_RUNNING
        } else {
            ""
        };
        is_whole.then(|| format!("{tool}{{{before}{after}}}"))
    };
    calls.iter().find_map(around).or(calls.first().cloned())
}

/// Whether `call` gives `option` a value with none of these `endings`. One from a variable could be any.
fn sets_otherwise(call: &str, option: &str, endings: &[&str]) -> bool {
    call.match_indices(option).any(|(at, _)| {
        let (before, after) = (&call[..at], &call[at + option.len()..]);
        let is_set = before.ends_with(['{', ',']) && after.starts_with([':', ',', '}'])
            || before.ends_with('.') && after.starts_with('=');
        let value = after.split([',', '}', ';']).next().unwrap_or_default();
        is_set && !value.ends_with("null") && !endings.iter().any(|end| value.ends_with(end))
    })
}

/// With its text. Only a login shell reads it, and only bash and zsh can take the masker.
fn usable_snapshot(session: &str) -> Result<Option<(PathBuf, String)>> {
    let Some(file) = snapshot(session) else {
        return Ok(None);
    };
    let profile = String::from_utf8_lossy(&fs_err::read(&file)?).into_owned();
    let settings = LAYOUT.own_folder().map(|folder| folder.join("config.toml"));
    let settings = settings.and_then(|file| fs_err::read_to_string(file).ok());
    let forbids_login = |line: &str| line.replace(' ', "").starts_with("allow_login_shell=false");
    let is_usable = SIGNS_OF_BASH_OR_ZSH
        .iter()
        .any(|sign| profile.contains(sign))
        && !settings.unwrap_or_default().lines().any(forbids_login);
    Ok(is_usable.then_some((file, profile)))
}

/// Subagents share it.
fn snapshot(session: &str) -> Option<PathBuf> {
    let folder = LAYOUT.own_folder()?.join("shell_snapshots");
    let names = fs_err::read_dir(&folder).ok()?.flatten();
    let names = names.filter_map(|entry| entry.file_name().into_string().ok());
    let start = format!("{session}.");
    let newest = names
        .filter(|name| name.starts_with(&start) && name.ends_with(".sh"))
        .max()?;
    Some(folder.join(newest))
}

/// The command keeps its input and its exit status, and is the only one that an interrupt ends.
fn script(program: &str, arguments: &[&str]) -> Result<String> {
    let filter = shlex::try_join([program].iter().chain(arguments).copied())?;
    // Python holds its output back when that does not go to a terminal.
    let function = format!(
        "exec() {{ set +e -o pipefail; trap : INT; [ ! -t 1 ] || export PYTHONUNBUFFERED=1; \
         {{ trap : INT; \"$@\"; set -- $?; printf '{END_OF_OUTPUT}'; exit $1; }} 2>&1 | {{ trap '' INT; {filter}; }}; exit; }}"
    );
    // A strictly POSIX shell would end at a function of this name.
    Ok(format!(
        "\n# checkrein masks secrets in what commands print.\n\
         if [ -x {} ] && [ -n \"${{BASH_VERSION-}}${{ZSH_VERSION-}}\" ] && ! [ -o posix ]; then eval {}; fi\n",
        shlex::try_quote(program)?,
        shlex::try_quote(&function)?
    ))
}

#[cfg(test)]
mod tests {
    use super::sets_otherwise;

    #[test]
    fn an_option_from_a_variable_may_have_any_value() {
        for (call, is_set) in [
            ("{cmd:ls,login:false}", true),
            ("{cmd:ls,login:wanted}", true),
            ("{cmd,login}", true),
            ("consto={cmd:ls};o.login=false;", true),
            ("{login:true,cmd:ls}", false),
            ("{cmd:ls,login:null}", false),
            ("{cmd:ghauthlogin}", false),
            ("{cmd:pytesttests/login.py}", false),
        ] {
            assert_eq!(sets_otherwise(call, "login", &["true"]), is_set, "{call}");
        }
    }
}
