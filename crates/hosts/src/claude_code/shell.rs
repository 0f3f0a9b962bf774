//! The Bash tool's shell, which is the only place to act in the middle of a line, or on the output of a failed one.
//!
//! The host takes no other result for a failed call from any hook. But it runs what a hook leaves in
//! `CLAUDE_ENV_FILE` before each command, and reads the output from a file once the shell has ended.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use checkrein_base::env::CHECKREIN_GIT_CHECK;
use checkrein_base::{files, os};

use super::env;

/// The exit status with which a check stops git. Any other lets it run, as when the check is no longer installed.
pub const STOPS_GIT: u8 = 77;

/// Has the session's shells run `command` as they end, if they end in failure. Their exit status stays,
/// and the host's permission rules never see it.
pub fn run_after_failures(command: &str) -> Result<()> {
    // The redirection hides this from `set -x`, and `|| :` from `set -e`.
    let action = format!("{{ [ $? = 0 ] || {command} || :; }} 2>/dev/null");
    add_to_script(&format!("trap {} EXIT", shlex::try_quote(&action)?))
}

/// Except while the file `pause` exists, has them give `check` the arguments of each git that they or their programs start.
///
/// The stand-in for git is written to `folder`, which must outlast the session: a build may note where it found git.
pub fn run_before_git(check: &str, pause: &Path, folder: &Path) -> Result<()> {
    if !is_being_prepared() {
        return Ok(());
    }
    let (pause, place) = (quote(pause)?, quote(folder)?);
    let stand_in = format!(
        "#!/bin/sh\nown={place} stop={STOPS_GIT}\n{}",
        include_str!("git.sh")
    );
    let file = folder.join("git");
    // Another session may be running it.
    if fs_err::read_to_string(&file).ok().as_ref() != Some(&stand_in) {
        os::create_private_dir(folder)?;
        files::write_atomically(&file, stand_in.as_bytes())?;
    }
    #[cfg(unix)]
    fs_err::set_permissions(&file, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    let check = shlex::try_quote(check)?;
    add_to_script(&format!(
        "if [ ! -e {pause} ]; then export PATH={place}:\"$PATH\" {CHECKREIN_GIT_CHECK}={check}; fi"
    ))
}

fn is_being_prepared() -> bool {
    cfg!(unix) && env::CLAUDE_ENV_FILE.get().is_some()
}

pub fn quote(path: &Path) -> Result<String> {
    let path = path.to_str().context("a path is not valid Unicode")?;
    Ok(shlex::try_quote(path)?.into_owned())
}

/// It does nothing except at the start of a session.
fn add_to_script(line: &str) -> Result<()> {
    let Some(file) = env::CLAUDE_ENV_FILE.get().filter(|_| cfg!(unix)) else {
        return Ok(());
    };
    let mut script = fs_err::File::options()
        .create(true)
        .append(true)
        .open(file)?;
    Ok(writeln!(script, "{line}")?)
}

/// For the command that runs after a failure: the file that the host is about to read. `None` if the shell has sent its output
/// elsewhere, since that file is someone's own.
pub fn output_file() -> Option<PathBuf> {
    os::standard_output_path().filter(|file| crate::layout::is_task_output(file))
}
