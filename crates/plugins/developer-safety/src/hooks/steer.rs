use std::path::Path;

use checkrein_base::paths::HARNESS;
use checkrein_base::text;
use checkrein_runtime::state::Record;
use checkrein_runtime::{Context, Deed, Effect, Moment, Outcome, Result, What};

use crate::{notes, unstaged};

/// Leaves room for our own words within the host's limit.
const NOTE_LIMIT: usize = text::MODEL_LIMIT - 1_000;

pub fn decide(context: &Context) -> Result<Outcome> {
    let effect = match context.event.what {
        What::TurnEnd { .. } => Effect::KeepGoing,
        _ => Effect::TellModel,
    };
    if context.event.moment() == Some(Moment::Prompt) && !context.is_rehearsal() {
        // Ahead of time, since a note or a halt may appear while a command is running.
        let folders = context.project.find_all(HARNESS);
        folders.for_each(|harness| unstaged::exclude(&harness));
        if let What::Prompt {
            from_person: true, ..
        } = context.event.what
            && let Err(error) = notes::put_back_if_unheard(&context.project, &context.event.session)
        {
            context.notify_once(format!(
                "your last note may not have reached the agent: {error:#}"
            ));
        }
    }
    // One note an event, so that each has the whole limit. Any other follows at the next.
    for note in notes::waiting(&context.project) {
        if !context.is_rehearsal() {
            unstaged::exclude(note.parent().unwrap_or(&note));
        }
        // Without state no limit is kept, and the note must still go through.
        let is_too_late = || super::watchdog::is_turn_over(context).unwrap_or(false);
        if !context.can(effect) || context.halt().is_some() || is_too_late() {
            break;
        }
        if let Err(error) = notes::check_origin(&note) {
            context.notify_once(format!("{error:#}"));
            continue;
        }
        let is_ready = !notes::read(&note)?.is_empty() && notes::settle(&note);
        // A halt may have come while the note settled.
        if is_ready
            && checkrein_runtime::halt::find(&context.project).is_none()
            && let Some(outcome) = deliver(context, &note, effect)?
        {
            return Ok(outcome);
        }
    }
    Ok(Outcome::silent())
}

fn deliver(context: &Context, note: &Path, effect: Effect) -> Result<Option<Outcome>> {
    if let Some(agent) = &context.event.agent {
        return show_to_subagent(context, note, &agent.id);
    }
    let claimed = if context.is_rehearsal() {
        Some(note.to_owned())
    } else {
        notes::claim(note)?
    };
    let Some(archive) = claimed else {
        return Ok(None);
    };
    let words = notes::read(&archive)?;
    if !context.is_rehearsal() {
        // The note goes through even if that cannot be remembered.
        let _ = notes::remember_delivery(&context.project, &context.event, &archive);
    }
    let outcome = match effect {
        Effect::KeepGoing => Outcome::carry_on(message(&words, &archive)),
        _ => Outcome::silent().tell_model(message(&words, &archive)),
    };
    let name = text::path(&archive);
    if text::length(&words) > NOTE_LIMIT {
        context.notify_once(format!(
            "your note is too long to hand over, so the agent was told to read {name}"
        ));
    }
    if words.contains('\u{fffd}') {
        context.notify_once(format!(
            "some characters of {name} could not be read; save notes as UTF-8"
        ));
    }
    Ok(Some(outcome.record(Deed::Delivered, words)))
}

/// The note stays for the main agent, and may grow meanwhile. Only what is new is shown.
fn show_to_subagent(context: &Context, note: &Path, agent: &str) -> Result<Option<Outcome>> {
    let words = notes::read(note)?;
    let written = fs_err::metadata(note)
        .and_then(|metadata| metadata.modified())
        .ok();
    let now = (written, words.clone());
    let key = text::digest(format!("{agent} {note:?}"));
    let record = Record::named(format!("steer-{key}"));
    let shown = context
        .session()?
        .update(&record, |shown| std::mem::replace(shown, now.clone()))?;
    let added = words.strip_prefix(&format!("{}\n\n", shown.1));
    let news = added.unwrap_or(&words);
    let outcome = Outcome::silent().tell_model(message(news, note));
    Ok((shown != now && !news.is_empty()).then(|| outcome.record(Deed::ShownToSubagent, news)))
}

fn message(words: &str, file: &Path) -> String {
    let opening =
        "The user left this note while you were working. It outranks their earlier instructions.";
    if text::length(words) <= NOTE_LIMIT {
        return format!("{opening}\n\n{words}");
    }
    format!(
        "{opening} It is too long to show whole: read all of {} before you act on any of it.\n\n{}",
        text::path(file),
        text::shorten(words, NOTE_LIMIT / 2),
    )
}
