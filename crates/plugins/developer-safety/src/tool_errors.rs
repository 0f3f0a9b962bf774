//! Keeps a secret in an MCP tool's error from the model, on a host that lets no hook change that error or end the turn.

use std::borrow::Cow;
use std::path::Path;

use checkrein_guard::secrets::{Known, MASK_START};
use checkrein_hosts::transcript;
use checkrein_runtime::state::Record;
use checkrein_runtime::{Context, Deed, Effect, Outcome, Result};

/// Why the session was closed, until the person has been told in it.
const CLOSED: Record<String> = Record::new("closed-over-a-secret");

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
    let Some(file) = context.event.transcript.as_deref() else {
        return Ok(Outcome::silent());
    };
    let errors = transcript::unheard_errors(file);
    if errors.is_empty() {
        return Ok(Outcome::silent());
    }
    checkrein_masking::with_known(&context.project, |known| {
        match errors.iter().find_map(|error| known.name_in(error)) {
            None => Outcome::silent(),
            Some(name) if context.can(Effect::Quit) => {
                if let Err(error) = blot_out(file, known) {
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
pub(crate) fn note_if_unseen(context: &Context) {
    if context.event.transcript.is_none() && context.host_honours(Effect::Quit) {
        context.notify_once(
            "this session keeps no transcript, so a secret in an MCP tool's error would reach the model.".to_owned(),
        );
    }
}
