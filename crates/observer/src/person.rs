//! Whether the person, or a program of theirs, was at work while one of the agent's commands ran, so
//! that a file which changed meanwhile may be theirs. What is typed or written is never read.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use checkrein_base::os;
use checkrein_git::Project;
use checkrein_runtime::{Event, away, halt};
use checkrein_timeline::{Call, Could, Sign, Timeline, Written};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, UpdateKind};

use crate::at_work::stop_abandoned_calls;
use crate::counters::{self, PAGE};
use crate::processes::{self, id};
use crate::scene::{Scene, was_typed_in};
use crate::sharing;
use crate::writers::{self, Writer};

/// Remembers which programs could write in the project. One that is missed counts with all that it
/// ever wrote, so a failure here can only make an undo ask.
pub(crate) fn find_writers(event: &Event, root: &Path) {
    let Ok(mut system) = processes::read(ProcessesToUpdate::All, processes::places()) else {
        return;
    };
    // The prompt waits for this, and reading every process's variables would double the time.
    let candidates = Scene::new(&system, root, event.host_process).candidates();
    let variables = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&candidates), false, variables);
    let scene = Scene::new(&system, root, event.host_process);
    let _ = counters::remember(&event.session, &scene.writers());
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
        signs_of(&words, &[Could::Edits, Could::Git], false)
    })
}

fn signs_of(words: &str, reaches: &[Could], is_by_hand: bool) -> Vec<Sign> {
    let sign = |reach: &Could| Sign {
        words: words.into(),
        reach: reach.clone(),
        is_by_hand,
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
    writers.retain(|(_, kind)| *kind != Writer::HostsParent && !(is_away && kind.has_window()));

    let (mut signs, written) = (scene.open_files(), counters::of(&writers)?);
    // With an editor on this side, that is where the person works.
    if !is_away
        && !writers.iter().any(|(_, kind)| kind.edits_code())
        && let Some(other) = sharing::other_side(timeline.root())
    {
        let words = format!("{other} could write there unseen");
        signs.extend(signs_of(&words, &[Could::Unseen], false));
    }
    let mut has_typed = false;
    for (process, kind) in writers {
        let (before, now) = (
            call.writers.get(&id(process)).copied().unwrap_or_default(),
            written[&id(process)],
        );
        has_typed |=
            kind == Writer::Shell && now.reads > before.reads && !scene.has_started_us(process);
        let history = if kind.is_shell() && is_halted {
            history_of(process, start)
        } else {
            0
        };
        if now.own - history > before.own || now.by_commands > before.by_commands {
            let name = if kind.is_shell() || kind == Writer::Terminal {
                "a command of yours".into()
            } else {
                writers::name(process)
            };
            signs.extend(signs_of(
                &format!("{name} was writing files"),
                kind.reach(),
                kind.is_by_hand(),
            ));
        }
    }
    let is_gone = |id: &u32| {
        let process = system.process(Pid::from_u32(*id));
        process.is_none_or(|process| process.status() == ProcessStatus::Zombie)
    };
    if call
        .writers
        .iter()
        .any(|(id, before)| before.is_only_count && is_gone(id))
    {
        let words = "a terminal, an editor or a script of yours was at work and then ended";
        signs.extend(signs_of(words, &[Could::AnyFile, Could::Git], true));
    }
    // Typing is all that shows of what is not counted.
    let (has_typed, reaches): (_, &[Could]) = if os::counts_writes_of_commands(timeline.root()) {
        (has_typed, &[Could::Uncounted])
    } else {
        (
            scene.was_typed_in_since(start),
            &[Could::Edits, Could::Uncounted, Could::Git],
        )
    };
    if has_typed && !is_halted {
        let words = "you were typing in another terminal in this project";
        signs.extend(signs_of(words, reaches, false));
    }
    Ok(signs)
}

/// Whoever halts the agent types to do so. This is what their `shell` may write to note that line.
fn history_of(shell: &Process, start: SystemTime) -> i64 {
    let terminal = os::terminal_of(id(shell));
    if !terminal.is_some_and(|terminal| was_typed_in(&terminal, start)) {
        0
    } else if writers::is_among(shell, &["fish", "zsh"]) {
        // They lock the file too.
        8 * PAGE
    } else {
        PAGE
    }
}
