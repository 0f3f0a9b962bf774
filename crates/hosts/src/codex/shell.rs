//! The shell that starts Codex's commands, which is the only place where a running command's output can be changed.
//!
//! No hook hears of that output, and Codex's own rules go by a command's text, which must therefore
//! stay as it is. But after those rules, and inside the sandbox, a shell reads the session's snapshot
//! of the person's profile and then starts the command with `exec`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use checkrein_base::paths::real;

use super::LAYOUT;
use crate::{END_OF_OUTPUT, Event, SlowOutput};

pub(super) fn slow_output(event: &Event) -> SlowOutput {
    // It uses the snapshot only in the directory that it started in.
    if let [named, own] = event.places.as_slice()
        && real(named) != real(own)
        && snapshot(&event.session).is_some()
    {
        return SlowOutput::Unheard {
            advice: "Leave `workdir` unset, and start the command with `cd DIRECTORY &&`. Do so for the rest of this session.",
        };
    }
    SlowOutput::Filterable { install }
}

fn install(session: &str, program: &Path, arguments: &[&str]) -> Result<()> {
    let file = snapshot(session).context("Codex keeps no snapshot of this session's shell")?;
    let program = program.to_str().context("its path is not valid Unicode")?;
    let script = script(program, arguments)?;
    if !String::from_utf8_lossy(&fs_err::read(&file)?).contains(&script) {
        let mut file = fs_err::File::options().append(true).open(file)?;
        file.write_all(script.as_bytes())?;
    }
    Ok(())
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
