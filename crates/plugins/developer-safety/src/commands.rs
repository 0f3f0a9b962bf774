//! The commands that agents are running, and ending them.
//!
//! A host marks each command's environment with its session, and the command's children inherit the
//! mark. No process is ever chosen by its name or its directory.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use checkrein_base::secrets;
use checkrein_git::Project;
use checkrein_observer::processes::{self, owner};
use checkrein_runtime::hosts::layout;
use chrono::{DateTime, Utc};
use sysinfo::{Pid, Process, ProcessStatus, Signal, System};

use crate::{runs, sessions};

/// How long a command has to end by itself, and then to die.
const GRACE: Duration = Duration::from_secs(3);
const SUMMARY_LIMIT: usize = 100;

/// Whose commands are meant.
pub struct Agents {
    /// A host that works at or below this is meant, even if no hook has heard of it.
    root: Option<PathBuf>,
    sessions: BTreeSet<String>,
    live_hosts: BTreeSet<u32>,
    /// Every process that is known to have been a host.
    known_hosts: BTreeSet<u32>,
    /// When the commands began, in seconds since 1970.
    began: RangeInclusive<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Running {
    pub id: u32,
    /// Tells it from a later process with the same id.
    started: u64,
    pub command: String,
    /// It has no child among them, so it is what does the work.
    pub is_leaf: bool,
}

#[derive(Debug, Default)]
pub struct Ended {
    pub asked: Vec<Running>,
    /// How many had to be killed.
    pub forced: usize,
    pub survivors: Vec<Running>,
}

impl Agents {
    /// Those in the project at `root`, or with `None` every one that is running with our plugins.
    pub fn of(root: Option<&Path>) -> Result<Self> {
        let running = sessions::running();
        let mut sessions = root.map(runs::sessions_at).transpose()?.unwrap_or_default();
        // Not every host tells a command its process, so each running host's sessions are meant too.
        for (host, place) in running.iter().filter(|_| root.is_none()) {
            let all = runs::sessions(&Project::locate(std::slice::from_ref(place)))?.into_iter();
            sessions.extend(all.filter(|session| session.host_process == Some(*host)));
        }
        let is_meant = |place: &Path| root.is_none_or(|root| place.starts_with(root));
        Ok(Self {
            root: root.map(Path::to_owned),
            live_hosts: running
                .iter()
                .filter(|(_, place)| is_meant(place))
                .map(|(host, _)| *host)
                .collect(),
            known_hosts: running
                .into_keys()
                .chain(sessions.first().and_then(|latest| latest.host_process))
                .collect(),
            sessions: sessions.into_iter().map(|session| session.id).collect(),
            began: 0..=u64::MAX,
        })
    }

    /// One agent, and only the commands that it began in `turn`, up to `until`.
    pub(crate) fn of_turn(turn: &runs::Turn, until: DateTime<Utc>) -> Self {
        // The system rounds down both its own start and a process's.
        let from = turn.started.timestamp() - 2;
        Self {
            root: None,
            sessions: [turn.session.clone()].into(),
            live_hosts: BTreeSet::new(),
            known_hosts: turn.host_process.into_iter().collect(),
            began: from as u64..=until.timestamp() as u64,
        }
    }

    pub fn running(&self) -> Result<Vec<Running>> {
        Ok(self.select(&processes::all()?, &[]))
    }

    /// Asks each to end, and kills what is left after a few seconds.
    pub fn end(&self) -> Result<Ended> {
        let mut ended = Ended::default();
        let (started, mut killed) = (Instant::now(), BTreeSet::new());
        loop {
            let system = processes::all()?;
            ended.survivors = self.select(&system, &ended.asked);
            if ended.survivors.is_empty() || started.elapsed() > 2 * GRACE {
                ended.forced = killed.len();
                return Ok(ended);
            }
            for running in &ended.survivors {
                let Some(process) = system.process(Pid::from_u32(running.id)) else {
                    continue;
                };
                let is_new = !ended.asked.iter().any(|asked| asked.is(process));
                if is_new {
                    ended.asked.push(running.clone());
                }
                // Windows has no polite signal.
                if started.elapsed() > GRACE
                    || (is_new && process.kill_with(Signal::Term).is_none())
                {
                    process.kill();
                    killed.insert(running.id);
                }
            }
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// The marked processes, those seen `earlier`, and whatever they started with the mark removed.
    fn select(&self, system: &System, earlier: &[Running]) -> Vec<Running> {
        let spared = self.spared(system);
        let is_candidate = |process: &&Process| {
            process.status() != ProcessStatus::Zombie && !spared.contains(&process.pid())
        };
        let candidates: Vec<_> = system.processes().values().filter(is_candidate).collect();
        let mut chosen = BTreeSet::new();
        for process in &candidates {
            if self.owns(system, process) || earlier.iter().any(|seen| seen.is(process)) {
                chosen.insert(process.pid());
            }
        }
        loop {
            // An orphan is still in the system's session that its command's shell leads.
            let offspring: Vec<_> = (candidates.iter())
                .filter(|process| !chosen.contains(&process.pid()))
                .filter(|process| {
                    [process.parent(), process.session_id()]
                        .iter()
                        .flatten()
                        .any(|origin| chosen.contains(origin))
                })
                .map(|process| process.pid())
                .collect();
            if offspring.is_empty() {
                break;
            }
            chosen.extend(offspring);
        }
        let chosen: Vec<_> = chosen.iter().filter_map(|id| system.process(*id)).collect();
        let describe = |process: &&Process| Running {
            id: process.pid().as_u32(),
            started: process.start_time(),
            command: secrets::masked_excerpt(
                &process.cmd().join(" ".as_ref()).to_string_lossy(),
                SUMMARY_LIMIT,
            ),
            is_leaf: !chosen
                .iter()
                .any(|other| other.parent() == Some(process.pid()))
                && !is_scaffolding(process),
        };
        chosen.iter().map(describe).collect()
    }

    fn owns(&self, system: &System, process: &Process) -> bool {
        let Some(owner) = owner(process) else {
            return false;
        };
        let lineage = || processes::lineage(system, process);
        let host = match owner.host_process {
            Some(id) => system.process(Pid::from_u32(id)),
            None => lineage().find(|parent| self.known_hosts.contains(&parent.pid().as_u32())),
        };
        // A younger process only has the id that the host once had.
        let host = host.filter(|host| host.start_time() <= process.start_time());
        let host = host.filter(|host| self.root.is_none() || !layout::is_a_server(host.cmd()));
        let works_here = |host: &Process| {
            self.live_hosts.contains(&host.pid().as_u32())
                || self
                    .root
                    .as_ref()
                    .zip(host.cwd())
                    .is_some_and(|(root, place)| place.starts_with(root))
        };
        // The new child of a server belongs to the old command that started the server.
        let is_of_session = |other: &&Process| {
            self::owner(other).is_some_and(|other| other.session == owner.session)
        };
        let command = lineage().take_while(is_of_session).last();
        (self.sessions.contains(&owner.session) || host.is_some_and(works_here))
            && command.is_some_and(|command| self.began.contains(&command.start_time()))
    }

    /// Hosts, even one that an agent started, their own helpers, and this command with its parents.
    fn spared(&self, system: &System) -> BTreeSet<Pid> {
        let all = || system.processes().values();
        let named = all().filter_map(|process| owner(process)?.host_process);
        let mut hosts: BTreeSet<_> = named
            .chain(self.known_hosts.iter().copied())
            .map(Pid::from_u32)
            .collect();
        let is_host = |process: &&Process| processes::is_named_as_a_host(process);
        hosts.extend(all().filter(is_host).map(Process::pid));
        let is_helper = |process: &&Process| {
            process
                .parent()
                .is_some_and(|parent| hosts.contains(&parent))
                && owner(process).is_none()
        };
        let mut spared: BTreeSet<_> = all().filter(is_helper).map(Process::pid).collect();
        let own = system.process(Pid::from_u32(std::process::id()));
        let lineage = own
            .into_iter()
            .flat_map(|own| processes::lineage(system, own));
        spared.extend(lineage.map(Process::pid).chain(hosts));
        spared
    }
}

impl Running {
    fn is(&self, process: &Process) -> bool {
        (self.id, self.started) == (process.pid().as_u32(), process.start_time())
    }
}

/// A host's sandbox around a command, or our masker beside it.
fn is_scaffolding(process: &Process) -> bool {
    process.name() == "bwrap"
        || process
            .cmd()
            .get(1)
            .is_some_and(|word| word == "mask-stream")
}
