//! Makes a host exit, where no answer of a hook can end the turn.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::process::Command;
use std::time::Duration;

use checkrein_hosts::{Event, Host};

#[cfg(unix)]
use self::unix as system;
#[cfg(windows)]
use self::windows as system;
pub(crate) use system::process;

/// A host that is on its way out still sends the next request if the hook returns. It ends the hook itself.
const PATIENCE: Duration = Duration::from_secs(10);

/// Tries the gentlest way first, and returns only once the host's process has been ended outright.
pub(crate) fn session(host: &dyn Host, event: &Event, message: &str) {
    if let Some([program, arguments @ ..]) = host.command_to_close(event).as_deref()
        && let Ok(program) = which::which(program)
    {
        let mut command = Command::new(program);
        command.args(arguments);
        if checkrein_base::process::run(command, PATIENCE).is_ok_and(|run| run.succeeded()) {
            std::thread::sleep(PATIENCE);
        }
    }
    if let Some(process) = process(host, event) {
        system::end(process, message);
    }
}
