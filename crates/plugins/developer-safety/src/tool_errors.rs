//! Keeps a secret in an MCP tool's error from the model, on a host that lets no hook change that error or end the turn.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use checkrein_guard::secrets::{Known, MASK_START};
use checkrein_hosts::transcript;
use checkrein_runtime::state::{Folder, Record};
use checkrein_runtime::{Context, Deed, Effect, Outcome, Result};

/// Why the session was closed, until the person has been told in it.
const CLOSED: Record<String> = Record::new("closed-over-a-secret");
/// The transcripts of the project's latest sessions that have called such a tool, each with its host's process.
const CALLERS: Record<Vec<(PathBuf, Option<u32>)>> = Record::new("tool-callers");
const MOST_CALLERS: usize = 8;

pub(crate) fn quit(context: &Context, name: &str) -> Outcome {
    let reason = format!(
        "checkrein closed the session, because a call that failed printed the value of {name}, and this host lets no \
         hook mask that. The model has not read it."
    );
    // The journal has it too.
    let _ = (context.session()).and_then(|session| session.write(&CLOSED, &reason));
    Outcome {
        quit: Some(reason.clone()),
        ..Outcome::silent().record(Deed::Halted, reason)
    }
}

/// The last moment to act on an error that the host has shown to no hook.
pub(crate) fn before_request(context: &Context) -> Result<Outcome> {
    let own = context.event.transcript.as_deref();
    let mut errors = own.map_or(Vec::new(), transcript::unheard_errors);
    // The person may copy a session while it waits for a slow call, before it gets to its own next request.
    for (other, process) in Folder::project(context.project.main_root())?.read(&CALLERS)? {
        // A side conversation keeps no transcript, and runs in the process of the one that it copies.
        let may_be_a_copy = own.map_or(process == context.event.host_process, |own| {
            transcript::is_fork_of(own, &other)
        });
        if may_be_a_copy {
            errors.extend(transcript::unheard_errors(&other));
        }
    }
    if errors.is_empty() {
        return Ok(Outcome::silent());
    }
    checkrein_masking::with_known(&context.project, |known| {
        match errors.iter().find_map(|error| known.name_in(error)) {
            None => Outcome::silent(),
            Some(name) if context.can(Effect::Quit) => {
                if let Some(Err(error)) = own.map(|file| blot_out(file, known)) {
                    context.notify_once(format!("do not resume or fork this session: {error:#}"));
                }
                quit(context, name)
            }
            Some(name) => leaked(name, "the error of an MCP tool"),
        }
    })
}

/// A session that is resumed or forked is read from its transcript.
fn blot_out(file: &Path, known: &Known) -> Result<()> {
    transcript::overwrite_lines(file, |line| {
        known.name_in(line)?;
        let Cow::Owned(masked) = known.mask(line) else {
            return None;
        };
        // A mask with its name may be longer than the value.
        let mut pieces = masked.split(MASK_START);
        let first = pieces.next()?.to_owned();
        let after_mask =
            |piece: &str| format!("***{}", piece.split_once(']').unwrap_or_default().1);
        Some(first + &String::from_iter(pieces.map(after_mask)))
    })
}

/// A closed session's screen may show no reason.
pub(crate) fn explain_at_prompt(context: &Context) -> Result<()> {
    let session = context.session()?;
    if session.has(&CLOSED) {
        context.notify_once(format!("earlier, {}", session.read(&CLOSED)?));
        session.remove(&CLOSED)?;
    }
    Ok(())
}

pub(crate) fn leaked(name: &str, place: &str) -> Outcome {
    let news =
        format!("The model may have read the value of {name} in {place}. Replace that secret");
    let outcome = Outcome::silent().tell_user(format!("checkrein: {news}"));
    outcome.record(Deed::Leaked, news)
}

/// Only a transcript would show the error of this call.
pub(crate) fn before_call(context: &Context) {
    if !context.host_honours(Effect::Quit) || context.is_rehearsal() {
        return;
    }
    if let Err(error) = note_caller(context) {
        context.notify_once(format!(
            "a secret in an MCP tool's error may reach the model: {error:#}"
        ));
    }
}

fn note_caller(context: &Context) -> Result<()> {
    let file = context.event.transcript.clone();
    let caller = (
        file.context("this session keeps no transcript")?,
        context.event.host_process,
    );
    let folder = Folder::project(context.project.main_root())?;
    if folder.read(&CALLERS)?.contains(&caller) {
        return Ok(());
    }
    folder.update(&CALLERS, |callers| {
        callers.insert(0, caller);
        callers.truncate(MOST_CALLERS);
    })
}
