//! Order at the end of a turn, on a host that starts all hooks at once.
//!
//! Nothing numbers the ends of a turn, and two can have the same payload. So each hook counts the
//! times that it has finished with this payload, and waits until the hooks before it are level.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use checkrein_base::files::Lock;
use checkrein_base::text;
use checkrein_hosts::Host;
use serde::{Deserialize, Serialize};

use crate::state::{Folder, Record};
use crate::{Context, Hook, Moment, Outcome, Verdict, What};

/// How long an expected hook may take to start before it is taken to be gone.
const GRACE: Duration = Duration::from_secs(2);

/// The digest of a turn's end, and all of our reasons for keeping that turn going.
const SAID: Record<(String, String)> = Record::new("reasons-at-turn-end");
/// The same for a prompt, and all that we have told the model with it.
const TOLD: Record<(String, String)> = Record::new("context-at-prompt");

#[derive(Default, Serialize, Deserialize)]
struct Finished {
    payload: String,
    times: u64,
}

/// Held while a hook works. Dropping it lets the later hooks start.
pub(crate) struct Place {
    session: Folder,
    record: Record<Finished>,
    finished: Finished,
    _working: Lock,
}

pub(crate) fn enlist(session: &Folder, hook: &Hook) -> Result<()> {
    let record = record(hook.name);
    if session.has(&record) {
        return Ok(());
    }
    session.update(&record, |_: &mut Finished| {})
}

/// Whether `hook` is at work on the end of a turn of `session` right now.
pub fn is_ending_turn(session: &str, hook: &Hook) -> bool {
    Folder::session(session).is_ok_and(|session| session.is_locked(&working_lock(hook.name)))
}

pub(crate) fn take_place(context: &Context, host: &dyn Host, payload: &[u8]) -> Option<Place> {
    if context.event.moment() != Some(Moment::TurnEnd) {
        return None;
    }
    let (session, hook) = (context.session().ok()?, context.hook);
    let is_enlisted = |name: &&str| session.has(&record(name));
    // Where hooks run one after another, one that waited for a later one would stall.
    let after = if host.runs_hooks_at_once() {
        hook.after
    } else {
        &[]
    };
    let earlier: Vec<_> = after.iter().copied().filter(is_enlisted).collect();
    if earlier.is_empty() && !is_enlisted(&hook.name) {
        return None;
    }
    let working = session.lock(&working_lock(hook.name)).ok()?;
    let payload = text::digest(payload);
    let times_finished = |name: &str| {
        let finished: Finished = session.read(&record(name)).unwrap_or_default();
        if finished.payload == payload {
            finished.times
        } else {
            0
        }
    };
    let times = times_finished(hook.name) + 1;
    let (started, patience) = (Instant::now(), context.time_left() * 3 / 4);
    for name in earlier {
        while times_finished(name) < times
            && started.elapsed() < patience
            && (started.elapsed() < GRACE || session.is_locked(&working_lock(name)))
        {
            sleep(Duration::from_millis(5));
        }
    }
    Some(Place {
        record: record(hook.name),
        finished: Finished { payload, times },
        session,
        _working: working,
    })
}

/// For a host that shows the model only the last reason for keeping a turn going. Otherwise a note
/// from the person would be lost to a failing test.
pub(crate) fn repeat_earlier_reasons(context: &Context, payload: &[u8], outcome: &mut Outcome) {
    if let Some((Verdict::KeepGoing | Verdict::CarryOn, reason)) = &mut outcome.verdict {
        repeat(context, &SAID, payload, reason);
    }
}

/// Such a host also keeps only the last hook's words at a prompt.
pub(crate) fn repeat_earlier_context(context: &Context, payload: &[u8], outcome: &mut Outcome) {
    if let (What::Prompt { .. }, Some(words)) = (&context.event.what, &mut outcome.for_model) {
        repeat(context, &TOLD, payload, words);
    }
}

/// Puts what `record` has of this very event before `words`.
fn repeat(
    context: &Context,
    record: &Record<(String, String)>,
    payload: &[u8],
    words: &mut String,
) {
    let (Ok(session), payload) = (context.session(), text::digest(payload)) else {
        return;
    };
    let _ = session.update(record, |(said_at, said)| {
        if *said_at == payload {
            words.insert_str(0, &format!("{said}\n\n"));
        }
        (*said_at, *said) = (payload, words.clone());
    });
}

/// On such a host the last reason comes back as a prompt. If it is another plugin's, these are ours.
pub(crate) fn take_displaced_reasons(context: &Context) -> Option<String> {
    let What::Prompt {
        text, from_person, ..
    } = &context.event.what
    else {
        return None;
    };
    let session = context
        .session()
        .ok()
        .filter(|session| session.has(&SAID))?;
    let (_, said) = session.read(&SAID).ok()?;
    session.remove(&SAID).ok()?;
    (!from_person && !text.contains(said.trim())).then_some(said)
}

impl Drop for Place {
    fn drop(&mut self) {
        // If this fails, the others stop waiting when the lock goes.
        let _ = self.session.write(&self.record, &self.finished);
    }
}

fn record(hook: &str) -> Record<Finished> {
    Record::named(format!("{hook}-turn-end"))
}

fn working_lock(hook: &str) -> String {
    format!("{hook}-working")
}
