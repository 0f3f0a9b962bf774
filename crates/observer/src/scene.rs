//! The processes around one project, and which of them are the person's.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use checkrein_base::env::Variable;
use checkrein_base::os;
use checkrein_runtime::hosts::layout;
use checkrein_timeline::{Could, Sign};
use sysinfo::{Pid, Process, System};

use crate::processes::{self, id, lineage};
use crate::writers::{self, Writer};

/// What is typed at these goes on to another terminal, which is the one that tells.
const MULTIPLEXERS: &[&str] = &["screen", "tmux", "zellij"];
/// Linux notes the time of a terminal's input only once in this many seconds.
const TERMINAL_TICK: u64 = 8;

pub(crate) struct Scene<'a> {
    system: &'a System,
    root: &'a Path,
    host: Option<u32>,
    /// The process groups of this process and the hosts. They hold the rest of a line such as
    /// `claude -p | tee log`.
    our_groups: BTreeSet<u32>,
}

impl<'a> Scene<'a> {
    pub(crate) fn new(system: &'a System, root: &'a Path, host: Option<u32>) -> Self {
        let mut scene = Self {
            system,
            root,
            host,
            our_groups: BTreeSet::new(),
        };
        let hosts = scene.all().filter(|process| scene.is_host(process)).map(id);
        scene.our_groups = hosts
            .chain([std::process::id()])
            .map(os::group_of)
            .collect();
        scene
    }

    fn all(&self) -> impl Iterator<Item = &'a Process> + use<'a> {
        self.system.processes().values()
    }

    fn is_host(&self, process: &Process) -> bool {
        Some(id(process)) == self.host || processes::is_named_as_a_host(process)
    }

    fn is_the_persons(&self, process: &Process) -> bool {
        // A hook or a command that has left its parent still has the host's variables.
        !lineage(self.system, process).any(|member| self.is_host(member))
            && !layout::markers().any(|Variable(name)| processes::variable(process, name).is_some())
    }

    fn is_with_us(&self, process: &Process) -> bool {
        self.our_groups.contains(&os::group_of(id(process)))
            || writers::name(process) == "checkrein"
    }

    /// Those whose variables `writers` needs.
    pub(crate) fn candidates(&self) -> Vec<Pid> {
        let could_write =
            |process: &&Process| Writer::of(self.system, process, self.root).is_some();
        self.all().filter(could_write).map(Process::pid).collect()
    }

    pub(crate) fn writers(&self) -> Vec<(&'a Process, Writer)> {
        // Whatever starts a hook is a host, whether or not it is known by name.
        let is_this_hook = |process: &Process| {
            id(process) == std::process::id() && writers::name(process) != "checkrein"
        };
        let hosts = self
            .all()
            .filter(|process| self.is_host(process) || is_this_hook(process));
        let above: BTreeSet<_> = hosts
            .flat_map(|host| lineage(self.system, host))
            .map(id)
            .collect();
        let kinds = self.all().filter_map(|process| {
            let kind = Writer::of(self.system, process, self.root)?;
            // An editor or a terminal goes on with its other windows while one of them runs a host.
            let waits = above.contains(&id(process))
                && !(kind.edits_code() || kind.has_window() || kind == Writer::Terminal);
            Some((process, if waits { Writer::HostsParent } else { kind }))
        });
        let mut writers: Vec<_> = kinds
            .filter(|(process, _)| self.is_the_persons(process) && is_ours(process))
            .collect();
        writers.retain(|(process, kind)| {
            !matches!(kind, Writer::Job | Writer::Watcher | Writer::JobElsewhere)
                || !self.is_with_us(process)
        });
        // A shell says the least about what was going on.
        writers.sort_by_key(|(process, _)| (writers::is_shell(process), id(process)));
        writers
    }

    /// A host's are its own too, as after `claude -p > log`.
    pub(crate) fn open_files(&self) -> Vec<Sign> {
        let holders = self
            .all()
            .filter(|process| self.is_host(process) || self.is_the_persons(process));
        let sign = |process: &Process| {
            let mut files = os::open_for_writing(id(process));
            files.retain(|file| file.starts_with(self.root));
            (!files.is_empty()).then(|| Sign {
                words: format!("{} had it open", writers::name(process)),
                reach: Could::Open(files),
                is_by_hand: false,
            })
        };
        holders.filter_map(sign).collect()
    }

    /// Whether the person has just typed the undo that is asking at this `shell`.
    pub(crate) fn has_started_us(&self, shell: &Process) -> bool {
        let own = self.system.process(Pid::from_u32(std::process::id()));
        own.is_some_and(|own| lineage(self.system, own).any(|member| member.pid() == shell.pid()))
    }

    pub(crate) fn was_typed_in_since(&self, start: SystemTime) -> bool {
        let terminal = |process: &Process| os::terminal_of(id(process));
        let passes_on =
            |process: &&Process| self.is_host(process) || writers::is_among(process, MULTIPLEXERS);
        let mut ignored: BTreeSet<PathBuf> =
            self.all().filter(passes_on).filter_map(terminal).collect();
        // Where the person has just typed the undo that is asking.
        ignored.extend(os::terminal_of(std::process::id()));
        self.all()
            .filter(|process| writers::works_in(process, self.root) && self.is_the_persons(process))
            .filter_map(terminal)
            .any(|terminal| !ignored.contains(&terminal) && was_typed_in(&terminal, start))
    }
}

/// Whether it is this person's, on a machine with several.
fn is_ours(process: &Process) -> bool {
    let ours = std::env::home_dir().unwrap_or_default();
    let homes = ["HOME", "USERPROFILE"].map(|name| processes::variable(process, name));
    homes
        .iter()
        .flatten()
        .any(|home| Path::new(home).starts_with(&ours))
}

pub(crate) fn was_typed_in(terminal: &Path, since: SystemTime) -> bool {
    let tick = |time: SystemTime| {
        time.duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_secs()
            / TERMINAL_TICK
    };
    let last_input = terminal.metadata().and_then(|metadata| metadata.accessed());
    last_input.is_ok_and(|time| tick(time) >= tick(since))
}
