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
use checkrein_runtime::state::{Folder, Record};
use checkrein_runtime::{Event, away, halt};
use checkrein_timeline::{Call, Sign, Timeline};
use serde::{Deserialize, Serialize};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::at_work::stop_abandoned_calls;
use crate::processes::{self, id, lineage};
use crate::writers::{self, Writer};

/// The writers that the session last saw, so that no call has to search for them.
const WRITERS: Record<BTreeMap<u32, Writer>> = Record::new("writers");
const AT_HALT: Record<Option<AtHalt>> = Record::new("shells-at-halt");
/// What is typed at these goes on to another terminal, which is the one that tells.
const MULTIPLEXERS: &[&str] = &["screen", "tmux", "zellij"];
/// Linux notes the time of a terminal's input only once in this many seconds.
const TERMINAL_TICK: u64 = 8;

/// What each shell's commands had written before the one that set the halt.
#[derive(Serialize, Deserialize)]
struct AtHalt {
    time: SystemTime,
    written: BTreeMap<u32, u64>,
}

/// Remembers which programs could write in the project. One that is missed counts with all that it
/// ever wrote, so a failure here can only make an undo ask.
pub(crate) fn find_writers(event: &Event, root: &Path) {
    if let Ok(system) = processes::read(ProcessesToUpdate::All, processes::places()) {
        let scene = Scene::new(&system, root, event.host_process);
        let _ = remember(&event.session, &scene.writers());
    }
}

fn remember(session: &str, writers: &[(&Process, Writer)]) -> Result<()> {
    let session = Folder::session(session)?;
    if !writers.is_empty() || session.has(&WRITERS) {
        let ids = writers.iter().map(|(process, kind)| (id(process), *kind));
        session.write(&WRITERS, &ids.collect())?;
    }
    Ok(())
}

/// How many bytes each of those has written so far.
pub(crate) fn written_so_far(session: &str) -> BTreeMap<u32, u64> {
    read_counters(session).unwrap_or_default()
}

fn read_counters(session: &str) -> Result<BTreeMap<u32, u64>> {
    let writers = Folder::session(session)?.read(&WRITERS)?;
    if writers.is_empty() {
        return Ok(BTreeMap::new());
    }
    let ids: Vec<_> = writers.keys().copied().map(Pid::from_u32).collect();
    let details = ProcessRefreshKind::nothing().with_disk_usage();
    let system = processes::read(ProcessesToUpdate::Some(&ids), details)?;
    let count = |(id, kind): (&u32, &Writer)| {
        Some((*id, kind.written(system.process(Pid::from_u32(*id))?)))
    };
    Ok(writers.iter().filter_map(count).collect())
}

/// For the command that has just set a halt, so that its own writing is not taken for an edit.
pub fn note_halt() -> Result<()> {
    let system = processes::read(ProcessesToUpdate::All, ProcessRefreshKind::nothing())?;
    let shells = system
        .processes()
        .values()
        .filter(|process| writers::is_shell(process));
    let at_halt = AtHalt {
        time: SystemTime::now(),
        written: shells
            .map(|shell| (id(shell), Writer::Shell.written(shell)))
            .collect(),
    };
    Folder::user()?.write(&AT_HALT, &Some(at_halt))
}

/// Notes what is in doubt about the calls whose end no hook has heard of, as after an interrupt.
pub fn note_doubts(timeline: &Timeline) -> Result<()> {
    stop_abandoned_calls(timeline)?;
    timeline.note_doubts_of_open_calls(|call, start| signs(timeline, call, start))
}

/// How the person was seen at work since `call` began at `start`, the surest way first.
pub(crate) fn signs(timeline: &Timeline, call: &Call, start: SystemTime) -> Vec<Sign> {
    look_for_signs(timeline, call, start).unwrap_or_else(|error| {
        let words = format!("it could not be told whether you were at work ({error:#})");
        vec![Sign::OfEdits(words)]
    })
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
    remember(&call.session, &writers)?;
    let is_away = away::find(&project)?.is_some();
    writers.retain(|(process, kind)| match kind {
        Writer::Window => !is_away && is_ours(process),
        Writer::Courier => is_ours(process),
        Writer::HostsParent => false,
        Writer::Editor | Writer::Shell | Writer::Job => true,
    });

    let halt = halt::find(&project);
    let halted = halt.as_ref().and_then(|halt| os::last_written(&halt.file));
    let at_halt = Folder::user()?.read(&AT_HALT)?;
    let at_halt = at_halt.filter(|noted| halted.is_some_and(|halted| halted <= noted.time));
    let mut signs = Vec::new();
    for (process, kind) in writers {
        let name = writers::name(process);
        let open = os::open_for_writing(id(process));
        if !open.is_empty() {
            signs.insert(0, Sign::Of(open, format!("{name} had it open")));
        }
        let noted = at_halt.as_ref().filter(|_| kind == Writer::Shell);
        let written = noted.and_then(|noted| noted.written.get(&id(process)).copied());
        let before = call.writers.get(&id(process)).copied().unwrap_or_default();
        if written.unwrap_or_else(|| kind.written(process)) > before {
            signs.push(match kind {
                Writer::Shell => Sign::OfAnything("a command of yours was writing files".into()),
                _ if kind.is_editor() => Sign::OfEdits(format!("{name} was writing files")),
                _ => Sign::OfAnything(format!("{name} was writing files")),
            });
        }
    }
    // Whoever halts the agent types to do so, and would be asked about every file of the halted command.
    if halt.is_none() && scene.was_typed_in_since(start) {
        let words = "you were typing in another terminal in this project";
        signs.push(Sign::OfEdits(words.into()));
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
            let waits = above.contains(&id(process)) && !kind.is_editor();
            Some((process, if waits { Writer::HostsParent } else { kind }))
        });
        let mut writers: Vec<_> = kinds
            .filter(|(process, _)| self.is_the_persons(process))
            .collect();
        writers.retain(|(process, kind)| *kind != Writer::Job || !self.is_with_us(process));
        // A shell says the least about what was going on.
        writers.sort_by_key(|(process, _)| (writers::is_shell(process), id(process)));
        writers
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
