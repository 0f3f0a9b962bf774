//! The processes on this machine, as far as they can be asked about. Nothing here touches one.

use anyhow::Result;
use checkrein_base::env::Variable;
use checkrein_runtime::hosts::{Owner, layout};
use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

/// Every process, with its command line, its directory and its variables.
pub fn all() -> Result<System> {
    read(
        ProcessesToUpdate::All,
        places().with_environ(UpdateKind::Always),
    )
}

/// The details that tell where a process works.
pub(crate) fn places() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing()
        .with_cmd(UpdateKind::Always)
        .with_cwd(UpdateKind::Always)
}

pub(crate) fn read(which: ProcessesToUpdate, details: ProcessRefreshKind) -> Result<System> {
    let mut system = System::new()?;
    system.refresh_processes_specifics(which, true, details.without_tasks());
    Ok(system)
}

/// `process`, its parent, and so on.
pub fn lineage<'a>(system: &'a System, process: &'a Process) -> impl Iterator<Item = &'a Process> {
    let parents = std::iter::successors(Some(process), |child| system.process(child.parent()?));
    // Ids are used again, so parents can form a ring.
    parents.take(system.processes().len())
}

pub fn is_named_as_a_host(process: &Process) -> bool {
    layout::programs().any(|program| process.name() == program)
}

/// The agent whose command it is, by the mark that the host gave it.
pub fn owner(process: &Process) -> Option<Owner> {
    layout::owner(&|Variable(name)| variable(process, name).map(str::to_owned))
}

pub(crate) fn variable<'a>(process: &'a Process, name: &str) -> Option<&'a str> {
    let mut entries = process.environ().iter().filter_map(|entry| entry.to_str());
    entries.find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='))
}

pub(crate) fn id(process: &Process) -> u32 {
    process.pid().as_u32()
}
