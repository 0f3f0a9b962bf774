//! Whether the person was at work while one of the agent's commands ran, so that a file which changed
//! meanwhile may be theirs. Only processes' names, folders and counters are read, never what is typed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use checkrein_base::os;
use checkrein_git::Project;
use checkrein_runtime::hosts::layout;
use checkrein_runtime::state::{Folder, Record};
use checkrein_runtime::{away, halt};
use checkrein_timeline::{Call, Timeline};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::at_work::stop_abandoned_calls;

/// The editors that were open at the session's last prompt, so that no call has to search for them.
const EDITORS: Record<Vec<u32>> = Record::new("editors");
/// Editors with a window of their own, in lower case. VS Code's family is not among them: the
/// timeline knows its saves one by one.
const WINDOWED_EDITORS: &[&str] = &[
    "bbedit", "clion", "coteditor", "datagrip", "devenv", "eclipse", "emacs", "geany", "gedit",
    "gnome-text-edit", "goland", "gvim", "idea", "kate", "kwrite", "lapce", "macvim", "mousepad",
    "notepad", "notepad++", "nova", "phpstorm", "pluma", "pulsar", "pycharm", "qtcreator", "rider",
    "rstudio", "rubymine", "rustrover", "spyder", "studio", "sublime_text", "textedit", "textmate",
    "webstorm", "xcode", "xed", "zed",
];
/// These count only where they work in the project, since one is open for each.
const TERMINAL_EDITORS: &[&str] = &["edit", "hx", "kak", "micro", "nano", "nvim", "vi", "vim"];
/// What is typed at these goes on to another terminal, which is the one that tells.
const MULTIPLEXERS: &[&str] = &["screen", "tmux", "zellij"];
/// Linux notes the time of a terminal's input only once in this many seconds.
const TERMINAL_TICK: u64 = 8;

/// Remembers which editors are open.
pub(crate) fn find_editors(session: &str) -> Result<()> {
    let system = scan(ProcessesToUpdate::All, ProcessRefreshKind::nothing())?;
    remember_editors(session, &system)
}

fn remember_editors(session: &str, system: &System) -> Result<()> {
    let is_editor = |process: &&Process| {
        is_among(process, WINDOWED_EDITORS) || is_among(process, TERMINAL_EDITORS)
    };
    let editors = system.processes().values().filter(is_editor);
    let ids: Vec<_> = editors.map(id).collect();
    let session = Folder::session(session)?;
    if !ids.is_empty() || session.has(&EDITORS) {
        session.write(&EDITORS, &ids)?;
    }
    Ok(())
}

/// How many bytes each of those has written so far.
pub(crate) fn editors(session: &str) -> Result<BTreeMap<u32, u64>> {
    let ids = Folder::session(session)?.read(&EDITORS)?;
    if ids.is_empty() {
        return Ok(BTreeMap::new());
    }
    let ids: Vec<_> = ids.into_iter().map(Pid::from_u32).collect();
    let details = ProcessRefreshKind::nothing().with_disk_usage();
    let system = scan(ProcessesToUpdate::Some(&ids), details)?;
    let all = system.processes().values();
    Ok(all.map(|editor| (id(editor), written(editor))).collect())
}

/// Notes what is in doubt about the calls whose end no hook has heard of, as after an interrupt.
pub fn note_doubts(timeline: &Timeline) -> Result<()> {
    stop_abandoned_calls(timeline)?;
    timeline.note_doubts_of_open_calls(|call, start| sign(timeline, call, start))
}

/// How the person was seen at work since `call` began at `start`, if they were.
pub(crate) fn sign(timeline: &Timeline, call: &Call, start: SystemTime) -> Option<String> {
    look_for_sign(timeline, call, start).unwrap_or_else(|error| {
        Some(format!(
            "it could not be told whether you were at work ({error:#})"
        ))
    })
}

fn look_for_sign(timeline: &Timeline, call: &Call, start: SystemTime) -> Result<Option<String>> {
    let root = timeline.root();
    let project = Project::locate(&[root.to_owned()]);
    let details = ProcessRefreshKind::nothing()
        .with_cmd(UpdateKind::Always)
        .with_cwd(UpdateKind::Always)
        .with_environ(UpdateKind::Always)
        .with_disk_usage();
    let system = scan(ProcessesToUpdate::All, details)?;
    remember_editors(&call.session, &system)?;
    let host = timeline
        .session(&call.session)?
        .and_then(|session| session.process);
    let all = || system.processes().values();
    let is_host = |process: &Process| {
        Some(id(process)) == host || layout::programs().any(|program| process.name() == program)
    };
    let is_the_agents = |process: &Process| {
        let lineage = std::iter::successors(Some(process), |child| system.process(child.parent()?));
        lineage.take(system.processes().len()).any(is_host)
    };
    let others = || all().filter(|process| !is_the_agents(process));

    // An editor that is left open writes its logs and indexes all night.
    let is_away = away::find(&project)?.is_some();
    let is_editor = |process: &&Process| {
        is_among(process, WINDOWED_EDITORS) && !is_away && shares_our_home(process)
            || is_among(process, TERMINAL_EDITORS) && works_in(process, root)
    };
    let has_written = |editor: &&Process| {
        written(editor) > call.editors.get(&id(editor)).copied().unwrap_or_default()
    };
    if let Some(editor) = others().filter(is_editor).find(has_written) {
        return Ok(Some(format!("{} was writing files", name(editor))));
    }

    // Whoever halts the agent types to do so, and would be asked about every file of the halted command.
    if halt::find(&project).is_some() {
        return Ok(None);
    }
    let terminal = |process: &Process| os::terminal_of(id(process));
    let passed_on = all().filter(|process| is_host(process) || is_among(process, MULTIPLEXERS));
    let mut ignored: BTreeSet<PathBuf> = passed_on.filter_map(terminal).collect();
    // Where the person has just typed the undo that is asking.
    ignored.extend(os::terminal_of(std::process::id()));
    let has_typed = others()
        .filter(|process| works_in(process, root))
        .filter_map(terminal)
        .any(|terminal| !ignored.contains(&terminal) && was_typed_in(&terminal, start));
    Ok(has_typed.then(|| "you were typing in another terminal in this project".into()))
}

fn scan(which: ProcessesToUpdate, details: ProcessRefreshKind) -> Result<System> {
    let mut system = System::new()?;
    system.refresh_processes_specifics(which, true, details.without_tasks());
    Ok(system)
}

fn id(process: &Process) -> u32 {
    process.pid().as_u32()
}

fn written(process: &Process) -> u64 {
    process.disk_usage().total_written_bytes
}

/// Without what systems and packagers add, as in `idea64.exe`, `vim.basic` and `tmux: client`.
fn name(process: &Process) -> String {
    let name = process.name().to_string_lossy().to_lowercase();
    let stem = name.split(['.', ':']).next().unwrap_or_default();
    stem.trim_end_matches("64").to_owned()
}

/// Also with a suffix, as in `zed-editor` and `emacs-30`.
fn is_among(process: &Process, names: &[&str]) -> bool {
    let name = name(process);
    let stem = name.split('-').next().unwrap_or_default();
    names.contains(&name.as_str()) || names.contains(&stem)
}

fn works_in(process: &Process, root: &Path) -> bool {
    process.cwd().is_some_and(|place| {
        let mut named = process.cmd().iter().skip(1).map(|word| place.join(word));
        place.starts_with(root) || named.any(|path| path.starts_with(root))
    })
}

/// Whether it is this person's, on a machine with several.
fn shares_our_home(process: &Process) -> bool {
    let ours = std::env::home_dir().unwrap_or_default();
    let entries = process
        .environ()
        .iter()
        .filter_map(|entry| entry.to_str()?.split_once('='));
    entries
        .filter(|(name, _)| ["HOME", "USERPROFILE"].contains(name))
        .any(|(_, home)| Path::new(home).starts_with(&ours))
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
