//! Whether the person, or a program of theirs, was at work while one of the agent's commands ran, so
//! that a file which changed meanwhile may be theirs. What is typed or written is never read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use checkrein_base::env::Variable;
use checkrein_base::os;
use checkrein_git::Project;
use checkrein_runtime::hosts::layout;
use checkrein_runtime::{Event, away, halt};
use checkrein_timeline::{Call, Could, Sign, Timeline, Written};
use sysinfo::{Process, ProcessesToUpdate, System, UpdateKind};

use crate::at_work::stop_abandoned_calls;
use crate::counters::{self, PAGE};
use crate::processes::{self, id, lineage};
use crate::writers::{self, Writer};

/// What is typed at these goes on to another terminal, which is the one that tells.
const MULTIPLEXERS: &[&str] = &["screen", "tmux", "zellij"];
/// Linux notes the time of a terminal's input only once in this many seconds.
const TERMINAL_TICK: u64 = 8;

/// Remembers which programs could write in the project. One that is missed counts with all that it
/// ever wrote, so a failure here can only make an undo ask.
pub(crate) fn find_writers(event: &Event, root: &Path) {
    if let Ok(system) = processes::read(ProcessesToUpdate::All, processes::places()) {
        let scene = Scene::new(&system, root, event.host_process);
        let _ = counters::remember(&event.session, &scene.writers());
    }
}

/// What those have written so far. The same holds of a failure.
pub(crate) fn written_so_far(session: &str) -> BTreeMap<u32, Written> {
    counters::of_session(session).unwrap_or_default()
}

/// Notes what is in doubt about the calls whose end no hook has heard of, as after an interrupt.
pub fn note_doubts(timeline: &Timeline) -> Result<()> {
    stop_abandoned_calls(timeline)?;
    timeline.note_doubts_of_open_calls(|call, start| signs(timeline, call, start))
}

/// How the person was seen at work since `call` began at `start`.
pub(crate) fn signs(timeline: &Timeline, call: &Call, start: SystemTime) -> Vec<Sign> {
    look_for_signs(timeline, call, start).unwrap_or_else(|error| {
        let words = format!("it could not be told whether you were at work ({error:#})");
        signs_of(&words, &[Could::Edits, Could::Git])
    })
}

fn signs_of(words: &str, reaches: &[Could]) -> Vec<Sign> {
    let sign = |reach: &Could| Sign {
        words: words.into(),
        reach: reach.clone(),
    };
    reaches.iter().map(sign).collect()
}

fn look_for_signs(timeline: &Timeline, call: &Call, start: SystemTime) -> Result<Vec<Sign>> {
    let project = Project::locate(&[timeline.root().to_owned()]);
    let details = processes::places().with_environ(UpdateKind::Always);
    let system = processes::read(ProcessesToUpdate::All, details.with_disk_usage())?;
    let host = timeline
        .session(&call.session)?
        .and_then(|session| session.process);
    let scene = Scene::new(&system, timeline.root(), host);
    let mut writers = scene.writers();
    counters::remember(&call.session, &writers)?;
    let (is_away, is_halted) = (
        away::find(&project)?.is_some(),
        halt::find(&project).is_some(),
    );
    writers.retain(|(process, kind)| match kind {
        Writer::Window | Writer::WindowWithHistory => !is_away && is_ours(process),
        Writer::Courier | Writer::JobElsewhere => is_ours(process),
        Writer::HostsParent => false,
        Writer::Editor | Writer::Shell | Writer::Job => true,
    });

    let (mut signs, written) = (scene.open_files(), counters::of(&writers)?);
    for (process, kind) in writers {
        let (before, now) = (
            call.writers.get(&id(process)).copied().unwrap_or_default(),
            written[&id(process)],
        );
        // Whoever halts the agent types to do so, and their shell may add that to its history.
        let has_typed =
            || os::terminal_of(id(process)).is_some_and(|terminal| was_typed_in(&terminal, start));
        let history = if kind == Writer::Shell && is_halted && has_typed() {
            PAGE
        } else {
            0
        };
        if now.own - history > before.own || now.by_commands > before.by_commands {
            let name = match kind {
                Writer::Shell => "a command of yours".into(),
                _ => writers::name(process),
            };
            signs.extend(signs_of(&format!("{name} was writing files"), kind.reach()));
        }
    }
    // Where a command's writes are not counted, typing is all that shows of it.
    if !os::counts_writes_of_commands(timeline.root())
        && !is_halted
        && scene.was_typed_in_since(start)
    {
        let words = "you were typing in another terminal in this project";
        signs.extend(signs_of(words, &[Could::Edits, Could::Git]));
    }
    Ok(signs)
}

/// The processes around one project.
struct Scene<'a> {
    system: &'a System,
    root: &'a Path,
    host: Option<u32>,
    /// The process groups of this process and the hosts. They hold the rest of a line such as
    /// `claude -p | tee log`.
    our_groups: BTreeSet<u32>,
}

impl<'a> Scene<'a> {
    fn new(system: &'a System, root: &'a Path, host: Option<u32>) -> Self {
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

    fn writers(&self) -> Vec<(&'a Process, Writer)> {
        let hosts = self.all().filter(|process| self.is_host(process));
        let above: BTreeSet<_> = hosts
            .flat_map(|host| lineage(self.system, host))
            .map(id)
            .collect();
        let kinds = self.all().filter_map(|process| {
            let kind = Writer::of(self.system, process, self.root)?;
            // An editor goes on saving files while its terminal runs a host.
            let waits = above.contains(&id(process))
                && !matches!(
                    kind,
                    Writer::Window | Writer::WindowWithHistory | Writer::Editor
                );
            Some((process, if waits { Writer::HostsParent } else { kind }))
        });
        let mut writers: Vec<_> = kinds
            .filter(|(process, _)| self.is_the_persons(process))
            .collect();
        writers.retain(|(process, kind)| {
            !matches!(kind, Writer::Job | Writer::JobElsewhere) || !self.is_with_us(process)
        });
        // A shell says the least about what was going on.
        writers.sort_by_key(|(process, _)| (writers::is_shell(process), id(process)));
        writers
    }

    /// A host's are its own too, as after `claude -p > log`.
    fn open_files(&self) -> Vec<Sign> {
        let holders = self
            .all()
            .filter(|process| self.is_host(process) || self.is_the_persons(process));
        let sign = |process: &Process| {
            let mut files = os::open_for_writing(id(process));
            files.retain(|file| file.starts_with(self.root));
            (!files.is_empty()).then(|| Sign {
                words: format!("{} had it open", writers::name(process)),
                reach: Could::Open(files),
            })
        };
        holders.filter_map(sign).collect()
    }

    fn was_typed_in_since(&self, start: SystemTime) -> bool {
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

fn was_typed_in(terminal: &Path, since: SystemTime) -> bool {
    let tick = |time: SystemTime| {
        time.duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_secs()
            / TERMINAL_TICK
    };
    let last_input = terminal.metadata().and_then(|metadata| metadata.accessed());
    last_input.is_ok_and(|time| tick(time) >= tick(since))
}
