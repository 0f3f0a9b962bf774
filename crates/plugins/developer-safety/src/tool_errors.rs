//! Keeps a secret in an MCP tool's error from the model, on a host that lets no hook change that error or end the turn.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Context as _;
use checkrein_guard::secrets::{Known, MASK_START};
use checkrein_hosts::transcript;
use checkrein_runtime::state::{Folder, Record};
use checkrein_runtime::{Context, Deed, Effect, Outcome, Result};
use serde::{Deserialize, Serialize};

/// Why the session was closed, until the person has been told in it.
const CLOSED: Record<String> = Record::new("closed-over-a-secret");
/// The project's latest sessions that have called such a tool.
const CALLERS: Record<Vec<Caller>> = Record::new("tool-callers");
const MOST_CALLERS: usize = 8;
/// How long a host takes to close a session.
const CLOSING: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
struct Caller {
    transcript: PathBuf,
    process: Option<u32>,
    /// When it was closed over a secret, and that secret's name.
    blotted_out: Option<(SystemTime, String)>,
}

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
    let Some(name) = unsent_secret(context)? else {
        return Ok(Outcome::silent());
    };
    if !context.can(Effect::Quit) {
        return Ok(leaked(&name, "the error of an MCP tool"));
    }
    if let Err(error) = blot_out(context, &name) {
        context.notify_once(format!("do not resume or fork this session: {error:#}"));
    }
    Ok(quit(context, &name))
}

fn unsent_secret(context: &Context) -> Result<Option<String>> {
    let (event, own) = (&context.event, context.event.transcript.as_deref());
    let mut errors = own.map_or(Vec::new(), transcript::unheard_errors);
    // The person may copy a session while it waits for a slow call, before it gets to its own next request.
    for caller in callers(context)?.read(&CALLERS)? {
        // An ephemeral copy keeps no transcript, and runs in the process of the one that it copies.
        let may_be_a_copy = own.map_or(caller.process == event.host_process, |own| {
            transcript::is_fork_of(own, &caller.transcript)
        });
        if !may_be_a_copy {
            continue;
        }
        errors.extend(transcript::unheard_errors(&caller.transcript));
        // An earlier copy has the value in memory, until it is closed and read anew.
        if let Some((time, name)) = caller.blotted_out
            && event.session_start.is_none_or(|start| start <= time)
            && (own.is_none() || context.session()?.first_time("is a copy with a secret")?)
        {
            return Ok(Some(name));
        }
    }
    secret_among(context, &errors)
}

/// The name of a secret of the person's that any of `texts` has.
pub(crate) fn secret_among(context: &Context, texts: &[String]) -> Result<Option<String>> {
    if texts.is_empty() {
        return Ok(None);
    }
    checkrein_masking::with_known(&context.project, |known| {
        let name = texts.iter().find_map(|text| known.name_in(text));
        name.map(str::to_owned)
    })
}

/// A session that is resumed or forked is read from its transcript.
fn blot_out(context: &Context, name: &str) -> Result<()> {
    let Some(file) = context.event.transcript.as_deref() else {
        return Ok(());
    };
    // First, since a copy may look at any moment. Copies can be made until the host has closed the session.
    callers(context)?.update(&CALLERS, |callers| {
        for own in callers
            .iter_mut()
            .filter(|caller| caller.transcript == file)
        {
            own.blotted_out = Some((SystemTime::now() + CLOSING, name.to_owned()));
        }
    })?;
    checkrein_masking::with_known(&context.project, |known| {
        transcript::overwrite_lines(file, |line| with_stars(line, known))
    })?
}

/// A mask with its name may be longer than the value.
fn with_stars(line: &str, known: &Known) -> Option<String> {
    known.name_in(line)?;
    let masked = known.mask(line);
    let mut pieces = masked.split(MASK_START);
    let first = pieces.next()?.to_owned();
    let after_mask = |piece: &str| format!("***{}", piece.split_once(']').unwrap_or_default().1);
    Some(first + &String::from_iter(pieces.map(after_mask)))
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
    let (file, process) = (context.event.transcript.clone(), context.event.host_process);
    let transcript = file.context("this session keeps no transcript")?;
    let is_known = |caller: &Caller| caller.transcript == transcript && caller.process == process;
    if callers(context)?.read(&CALLERS)?.iter().any(is_known) {
        return Ok(());
    }
    callers(context)?.update(&CALLERS, |callers| {
        let blotted_out = None;
        callers.insert(
            0,
            Caller {
                transcript,
                process,
                blotted_out,
            },
        );
        callers.truncate(MOST_CALLERS);
    })
}

fn callers(context: &Context) -> Result<Folder> {
    Folder::project(context.project.main_root())
}
