//! Programs that a shell line leaves running, as with `&`. No host tells when they end, so a process
//! of ours waits for that. Like a host's background job, they then own what changed meanwhile.

use std::ffi::OsStr;
use std::time::{Duration, Instant, UNIX_EPOCH};

use anyhow::Result;
use checkrein_timeline::{Ending, OpenCall, Timeline};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate};

use crate::at_work::LONGEST_CALL;
use crate::{events, processes};

const POLL: Duration = Duration::from_millis(100);

/// Starts the wait if the call has left any running, and returns whether it has.
pub(crate) fn watch(timeline: &Timeline, open: &OpenCall) -> Result<bool> {
    if !open.call.aims.leaves_jobs {
        return Ok(false);
    }
    // The system rounds down both its own start and a process's.
    let began = open.announced.duration_since(UNIX_EPOCH)?.as_secs() - 2;
    let system = processes::all()?;
    let jobs = system.processes().values().filter(|process| {
        process.start_time() >= began
            && processes::owner(process).is_some_and(|owner| owner.session == open.call.session)
    });
    let ids: Vec<_> = jobs.map(|process| process.pid().to_string()).collect();
    if ids.is_empty() {
        return Ok(false);
    }
    let call = [&open.call.session, &open.call.id];
    let words = call.into_iter().chain(&ids).map(OsStr::new);
    crate::start_command(
        "await-jobs",
        [timeline.root().as_os_str()].into_iter().chain(words),
    )?;
    Ok(true)
}

/// Ends the call once the processes `ids` have ended. If they go on for longer than any call may,
/// they are taken for a server, which owns nothing.
pub fn await_jobs(
    open: impl Fn() -> Result<Timeline>,
    session: &str,
    call: &str,
    ids: &[u32],
) -> Result<()> {
    let ids: Vec<_> = ids.iter().copied().map(Pid::from_u32).collect();
    let are_over = || -> Result<bool> {
        let system = processes::read(ProcessesToUpdate::Some(&ids), ProcessRefreshKind::nothing())?;
        let mut left = system.processes().values();
        Ok(left.all(|process| process.status() == ProcessStatus::Zombie))
    };
    let started = Instant::now();
    while !are_over()? && started.elapsed() < LONGEST_CALL {
        std::thread::sleep(POLL);
    }
    let timeline = open()?;
    timeline.atomically(|| match timeline.open_call(session, call)? {
        Some(open) if are_over()? => events::end(&timeline, &open.call, Ending::default()),
        Some(open) => timeline.drop_call(&open),
        None => Ok(()),
    })
}
