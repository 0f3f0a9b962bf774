//! Keeps an agent at a command that has outlasted the host's longest wait. Only a call that waits
//! for that command lets a hook mask the rest of its output.

use checkrein_hosts::{SlowOutput, transcript};
use checkrein_runtime::state::Record;
use checkrein_runtime::{Context, Deed, Fact, Outcome, Result};
use chrono::{DateTime, Utc};

use crate::tool_errors;

const HAS_HAPPENED: Record<bool> = Record::new("has-left-running");
const WARNING: &str = "checkrein: a command is still running, and a secret that it prints is masked only while it is waited for.";

/// What this agent must do first. It is empty when no such command runs.
fn advice(context: &Context) -> Record<String> {
    context.agents_record("left-running")
}

pub(crate) fn note(context: &Context, what_to_do: &str) -> Result<Outcome> {
    let said = format!("{WARNING} {what_to_do}");
    context.session()?.write(&advice(context), &said)?;
    context.session()?.write(&HAS_HAPPENED, &true)?;
    Ok(Outcome::silent().tell_model(said))
}

/// At a turn's end, tells of a secret that the host has passed on all the same.
pub(crate) fn after_turn(context: &Context, started: DateTime<Utc>) -> Result<Outcome> {
    let session = context.session()?;
    let file = context.event.transcript.as_deref();
    let Some(file) = file.filter(|_| session.has(&HAS_HAPPENED)) else {
        return Ok(Outcome::silent());
    };
    let name = tool_errors::secret_among(context, &transcript::results(file, started))?;
    Ok(name.map_or_else(Outcome::silent, |name| {
        tool_errors::leaked(&name, "the output of a command that was left running")
    }))
}

pub(crate) fn forget(context: &Context) -> Result<()> {
    match reminder(context) {
        Some(_) => context.session()?.remove(&advice(context)),
        None => Ok(()),
    }
}

/// What to tell an agent that is about to do something else.
pub(crate) fn reminder(context: &Context) -> Option<String> {
    if context.host_reports(Fact::EveryResult) || context.is_rehearsal() {
        return None;
    }
    // Without state nothing was noted, and the person was told so.
    let said = context.session().ok()?.read(&advice(context)).ok()?;
    Some(said).filter(|said| !said.is_empty())
}

pub(crate) fn refusal(context: &Context) -> Option<Outcome> {
    if matches!(context.event.slow_output, SlowOutput::Attends) {
        return None;
    }
    // The agent can put that right by itself, so it is no matter for the person.
    reminder(context).map(|said| Outcome::refuse(&said).record(Deed::ToldModel, said))
}
