//! How much the person's programs have written to disk, to compare before and after a command.

use std::collections::BTreeMap;

use anyhow::Result;
use checkrein_base::os;
use checkrein_runtime::state::{Folder, Record};
use checkrein_timeline::Written;
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate};

use crate::processes::{self, id};
use crate::writers::Writer;

/// The writers that the session last saw, so that no call has to search for them.
const WRITERS: Record<BTreeMap<u32, Writer>> = Record::new("writers");
/// What `checkrein` commands have written, by the id of the shell that ran them.
const OURS: Record<BTreeMap<u32, i64>> = Record::new("written-by-checkrein");
/// The system counts in pages.
pub(crate) const PAGE: i64 = 4096;

pub(crate) fn remember(session: &str, writers: &[(&Process, Writer)]) -> Result<()> {
    let session = Folder::session(session)?;
    if !writers.is_empty() || session.has(&WRITERS) {
        let ids = writers.iter().map(|(process, kind)| (id(process), *kind));
        session.write(&WRITERS, &ids.collect())?;
    }
    Ok(())
}

/// What each of those has written so far.
pub(crate) fn of_session(session: &str) -> Result<BTreeMap<u32, Written>> {
    let writers = Folder::session(session)?.read(&WRITERS)?;
    if writers.is_empty() {
        return Ok(BTreeMap::new());
    }
    let ids: Vec<_> = writers.keys().copied().map(Pid::from_u32).collect();
    let details = ProcessRefreshKind::nothing().with_disk_usage();
    let system = processes::read(ProcessesToUpdate::Some(&ids), details)?;
    let living = writers
        .into_iter()
        .filter_map(|(id, kind)| Some((system.process(Pid::from_u32(id))?, kind)));
    of(&Vec::from_iter(living))
}

/// The processes must have been read with their disk usage.
pub(crate) fn of(writers: &[(&Process, Writer)]) -> Result<BTreeMap<u32, Written>> {
    let ours = Folder::user()?.read(&OURS)?;
    let count = |(process, kind): &(&Process, Writer)| {
        let all = process.disk_usage().total_written_bytes as i64;
        let (own, by_commands) = match kind {
            Writer::HostsParent => (i64::MAX, i64::MAX),
            Writer::Shell | Writer::ShellElsewhere => {
                let by_commands = os::written_by_children(id(process)) as i64;
                let ours = ours.get(&id(process)).copied().unwrap_or_default();
                (all - by_commands, by_commands - ours)
            }
            Writer::Terminal => (0, os::written_by_children(id(process)) as i64),
            _ => (all, 0),
        };
        // Linux adds an ended process's count to its parent's.
        let inherits = |(other, kind): &(&Process, Writer)| {
            cfg!(target_os = "linux")
                && process.parent() == Some(other.pid())
                && (kind.is_shell() || *kind == Writer::Job)
        };
        let is_near = matches!(
            kind,
            Writer::Window | Writer::Editor | Writer::Courier | Writer::Shell | Writer::Job
        );
        let written = Written {
            own,
            by_commands,
            reads: kind
                .is_shell()
                .then(|| os::reads_of(id(process)))
                .flatten()
                .unwrap_or_default(),
            is_only_count: is_near && !writers.iter().any(inherits),
        };
        (id(process), written)
    };
    Ok(writers.iter().map(count).collect())
}

/// For a `checkrein` command that the person typed, as it ends. Linux adds what it wrote to their
/// shell's count, where it would pass for an edit.
pub fn note_own_writes() -> Result<()> {
    if os::own_writes().is_none_or(|(_, written)| written == 0) {
        return Ok(());
    }
    let folder = Folder::user()?;
    // The first write may also be charged for the file system's tables, and the second takes one page.
    folder.update(&OURS, |ours| ours.retain(|shell, _| !os::has_ended(*shell)))?;
    folder.update(&OURS, |ours| {
        if let Some((shell, written)) = os::own_writes() {
            *ours.entry(shell).or_default() += written as i64 + PAGE;
        }
    })
}
