//! A host fires no event when a hook ends the turn. So the hook that ends it starts the others,
//! with [`What::TurnFailed`](crate::What::TurnFailed): the work is saved, and the person is told.
//!
//! Plugins do not know where the others are, so each hook leaves its program's path at the person's prompt.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;
use checkrein_base::{os, secrets};
use checkrein_hosts::Host;
use serde::{Deserialize, Serialize};

use crate::state::Record;
use crate::{Context, Deed, Effect, Moment, Outcome, Verdict, What};

/// Followed by the deed and its reason.
const FLAG: &str = "--turn-ended";
const LISTENERS: Record<BTreeMap<String, Listener>> = Record::new("turn-ended-listeners");
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(PartialEq, Serialize, Deserialize)]
struct Listener {
    program: PathBuf,
    is_awaited: bool,
}

/// How a hook ended the turn and why, if that is what this process was started for.
pub(crate) fn received(arguments: &[String]) -> Option<(Deed, String)> {
    match arguments {
        [_, _, flag, deed, reason] if flag == FLAG => Some((deed.as_str().into(), reason.clone())),
        _ => None,
    }
}

pub(crate) fn enlist(context: &Context) -> Result<()> {
    let hook = context.hook;
    if !matches!(
        context.event.what,
        What::Prompt {
            from_person: true,
            ..
        }
    ) || !hook.listens_to(Moment::TurnFailed)
        || context.is_rehearsal()
    {
        return Ok(());
    }
    let session = context.session()?;
    let listener = Listener {
        program: std::env::current_exe()?,
        is_awaited: !hook.never_awaited,
    };
    if session.read(&LISTENERS)?.get(hook.name) != Some(&listener) {
        session.update(&LISTENERS, |all| all.insert(hook.name.to_owned(), listener))?;
    }
    Ok(())
}

pub(crate) fn send(
    context: &Context,
    host: &dyn Host,
    payload: &[u8],
    outcome: &Outcome,
) -> Result<()> {
    let Some(record) = outcome.summary() else {
        return Ok(());
    };
    let is_news = match context.event.what {
        _ if outcome.quit.is_some() => true,
        _ if !matches!(outcome.verdict, Some((Verdict::Halt, _))) => false,
        // Where the host cannot end the turn at a call, the other hooks hear of its end in the usual
        // way. But nothing tells them that a subagent was stuck.
        _ if context.event.call().is_some() && !context.at.honours(Effect::Halt) => {
            record.deed == Deed::Stuck && context.event.agent.is_some()
        }
        // The turn never began.
        What::Prompt { from_person, .. } => !from_person,
        // Every hook is at this event already, and sees the halt for itself.
        What::TurnEnd { .. } => record.deed != Deed::Halted,
        _ => true,
    };
    let session = context.session()?;
    if !is_news || context.is_rehearsal() || !session.has(&LISTENERS) {
        return Ok(());
    }
    let reason = secrets::masked_excerpt(&record.reason, 500);
    // The calls of one reply are each halted.
    if let Some(prompt) = &context.event.prompt_id {
        let agent = context.event.agent.as_ref().map(|agent| &agent.id);
        if !session.first_time(&format!("relay {prompt} {agent:?} {reason}"))? {
            return Ok(());
        }
    }
    let arguments = [
        host.id(),
        context.at.name,
        FLAG,
        &record.deed.to_string(),
        &reason,
    ];
    let mut awaited = Vec::new();
    for (name, listener) in session.read(&LISTENERS)? {
        if name != context.hook.name
            && let Ok(child) = start(&listener.program, &arguments, payload)
            && listener.is_awaited
        {
            awaited.push(child);
        }
    }
    let deadline = Instant::now() + PATIENCE.min(context.time_left() / 2);
    for child in &mut awaited {
        while child.try_wait()?.is_none() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
        }
    }
    Ok(())
}

/// Starts a hook in a process of its own, which outlives the host.
pub(crate) fn start(program: &Path, arguments: &[&str], payload: &[u8]) -> io::Result<Child> {
    let mut command = Command::new(program);
    command
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut child = os::detached(&mut command).spawn()?;
    if let Some(mut input) = child.stdin.take() {
        input.write_all(payload)?;
    }
    Ok(child)
}
