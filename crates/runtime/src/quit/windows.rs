//! Ctrl-C cannot be sent to one process here, so the host is ended outright.

use std::io::Write;
use std::path::Path;

use checkrein_hosts::{Event, Host};
use sysinfo::{Pid, Process, ProcessRefreshKind, RefreshKind, System};

/// No shell passes on its parent's id, so this is the nearest of the hook's ancestors that has the host's name.
pub(crate) fn process(host: &dyn Host, _: &Event) -> Option<u32> {
    let system = processes()?;
    // The id of a parent that has ended may belong to a later process.
    let parent = |child: &&Process| {
        let parent = system.process(child.parent()?)?;
        (parent.start_time() <= child.start_time()).then_some(parent)
    };
    let is_the_host = |process: &&Process| {
        let name = Path::new(process.name()).file_stem().unwrap_or_default();
        let mut programs = host.layout().programs.iter();
        programs.any(|program| name.eq_ignore_ascii_case(program))
    };
    let own = system.process(Pid::from_u32(std::process::id()));
    let mut ancestors = std::iter::successors(own, parent).take(system.processes().len());
    Some(ancestors.find(is_the_host)?.pid().as_u32())
}

pub(super) fn end(process: u32, message: &str) {
    // The journal has it too.
    if let Ok(mut console) = std::fs::File::options().write(true).open("CONOUT$") {
        let _ = write!(console, "\r\n{message}\r\n");
    }
    if let Some(system) = processes()
        && let Some(host) = system.process(Pid::from_u32(process))
    {
        let _ = host.kill_and_wait();
    }
}

fn processes() -> Option<System> {
    let wanted = RefreshKind::nothing().with_processes(ProcessRefreshKind::nothing());
    System::new_with_specifics(wanted).ok()
}
