//! Which agents are still at work. No event tells of an interrupt, or of a host that was killed.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use checkrein_base::os;
use checkrein_git::Project;
use checkrein_runtime::halt;
use checkrein_runtime::hosts::{self, transcript};
use checkrein_timeline::{Call, Session, Timeline};
use chrono::{TimeDelta, Utc};

/// With no process to ask about, an agent that has been silent for this long is taken to be gone.
const SILENCE: TimeDelta = TimeDelta::minutes(2);
/// A process's id may have passed to another by then.
const LONG_SILENCE: TimeDelta = TimeDelta::hours(12);
/// The longest that a host lets a call run.
pub(crate) const LONGEST_CALL: Duration = Duration::from_secs(600);
/// As a program, a subcommand, or the name of a script.
const ENDS_PROCESSES: &[&str] = &[
    "kill", "pkill", "killall", "kill-port", "fuser", "taskkill", "Stop-Process", "stop",
    "shutdown", "down",
];

/// The sessions that are in the middle of a turn here, and are not halted.
pub fn agents_at_work(timeline: &Timeline) -> Result<Vec<Session>> {
    if halt::find(&Project::locate(&[timeline.root().to_owned()])).is_some() {
        return Ok(Vec::new());
    }
    let mut working = Vec::new();
    for (session, seen) in timeline.sessions()? {
        let is_there = match session.process {
            Some(process) => !os::has_ended(process) && Utc::now() - seen < LONG_SILENCE,
            None => Utc::now() - seen < SILENCE,
        };
        if session.working
            && is_there
            && session
                .transcript
                .as_deref()
                .and_then(transcript::early_end)
                .is_none()
        {
            working.push(session);
        }
    }
    Ok(working)
}

/// The session of the agent that has started this command, if one has. It is empty if that is not known.
pub fn calling_agent(timeline: &Timeline) -> Result<Option<String>> {
    if !hosts::layout::is_under_agent() {
        return Ok(None);
    }
    let named = hosts::all().map(|host| host.bare_event().session);
    let calls = timeline.open_calls()?.into_iter().rev();
    let running = calls.filter(|open| open.is_running() && open.call.text.contains("checkrein"));
    let mut sessions = named.chain(running.map(|open| open.call.session));
    Ok(Some(
        sessions
            .find(|session| !session.is_empty())
            .unwrap_or_default(),
    ))
}

/// A server that the agent ends may exit as if it had finished. So once `call` ends any process, no
/// job of its session claims what changed while that ran.
pub(crate) fn give_up_stopped_jobs(timeline: &Timeline, call: &Call) -> Result<()> {
    let mut words = call
        .text
        .split(|letter: char| !letter.is_alphanumeric() && letter != '-');
    if words.any(|word| ENDS_PROCESSES.contains(&word)) {
        for open in timeline.open_calls()? {
            if open.is_background && open.call.session == call.session {
                timeline.drop_call(&open)?;
            }
        }
    }
    Ok(())
}

/// Keeps calls whose end was never reported from claiming what the person has done since.
pub(crate) fn stop_abandoned_calls(timeline: &Timeline) -> Result<()> {
    let mut calls = timeline.open_calls()?;
    calls.retain(|open| open.is_running());
    if calls.is_empty() {
        return Ok(());
    }
    let sessions = timeline.sessions()?;
    for open in calls {
        let session = sessions
            .iter()
            .find(|(session, _)| session.id == open.call.session);
        let session = session.map(|(session, _)| session);
        let file = session.and_then(|session| session.transcript.as_ref());
        if file.is_some_and(|file| transcript::never_ran(file, &open.call.id)) {
            timeline.disown_call(&open)?;
            continue;
        }
        let recorded = || transcript::call_end(file?, &open.call.id, open.announced);
        let latest = open.announced + LONGEST_CALL;
        let is_gone = || {
            session
                .and_then(|session| session.process)
                .is_none_or(os::has_ended)
        };
        let end =
            recorded().or_else(|| (latest < SystemTime::now() && is_gone()).then_some(latest));
        if let Some(end) = end {
            timeline.stop_call(&open, end)?;
        }
    }
    Ok(())
}
