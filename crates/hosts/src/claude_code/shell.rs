//! The Bash tool's shell, which is the only place to act in the middle of a line, or on the output of a failed one.
//!
//! The host takes no other result for a failed call from any hook. But it runs what a hook leaves in
//! `CLAUDE_ENV_FILE` before each command, and reads the output from a file once the shell has ended.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use checkrein_base::os;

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

/// While the file `switch` exists, has them give `check` the arguments of each git that adds, commits or pushes.
pub fn run_before_git(check: &str, switch: &Path) -> Result<()> {
    let switch = quote(switch)?;
    // The person's own function of that name is kept under another. After `function`, an alias is not expanded.
    add_to_script(&format!(
        r#"if [ -e {switch} ] && ! typeset -f checkrein_git >/dev/null; then
  if typeset -f git >/dev/null; then eval "checkrein_$(typeset -f git)"; else checkrein_git() {{ command git "$@"; }}; fi
  function git {{
    case " $* " in *' add '* | *' commit '* | *' push '*) {check} -- "$@" </dev/null || [ $? != {STOPS_GIT} ] || return 1;; esac
    checkrein_git "$@"
  }}
fi"#
    ))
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
