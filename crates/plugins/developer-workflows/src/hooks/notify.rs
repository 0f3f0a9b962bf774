use std::collections::BTreeMap;
use std::time::Duration;

use checkrein_base::{secrets, text};
use checkrein_runtime::hosts::transcript;
use checkrein_runtime::state::{Folder, Record};
use checkrein_runtime::{Context, Deed, Effect, Outcome, Result, TaskKind, What, away, journal};
use chrono::{DateTime, TimeDelta, Utc};

use crate::notification::{self, Kind, Notification, NotifySettings};

const TURN_START: Record<Option<DateTime<Utc>>> = Record::new("notify-turn-start");
/// In a project's folder, so that a script which starts session after session is one voice.
const SENT: Record<BTreeMap<String, Sent>> = Record::new("notifications");
/// The same news is sent once in this time.
const QUIET: TimeDelta = TimeDelta::minutes(10);
/// How long the other hooks of a turn's end get to send the agent back to work.
const SETTLING: Duration = Duration::from_secs(1);
const MESSAGE_LIMIT: usize = 300;

#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Sent {
    time: DateTime<Utc>,
    held_back: u32,
}

pub fn decide(context: &Context) -> Result<Outcome> {
    if context.is_rehearsal() {
        return Ok(Outcome::silent());
    }
    let settings: NotifySettings = context.settings()?;
    let Some((kind, detail)) = news(context, &settings)? else {
        return Ok(Outcome::silent());
    };
    let detail = secrets::masked_excerpt(&detail, MESSAGE_LIMIT);
    let Some(repeats) = merge(context, kind, &detail)? else {
        return Ok(Outcome::silent());
    };
    let notification = Notification::new(kind, &detail, repeats, context);
    Ok(
        match notification::send(&notification, &settings, context) {
            Ok(false) => Outcome::silent(),
            Ok(true) => Outcome::silent().record(Deed::Notified, notification.message),
            Err(error) => Outcome::silent().record(Deed::Failed, format!("{error:#}")),
        },
    )
}

fn news(context: &Context, settings: &NotifySettings) -> Result<Option<(Kind, String)>> {
    Ok(match &context.event.what {
        What::Prompt {
            from_person: true, ..
        } => {
            context.session()?.write(&TURN_START, &Some(Utc::now()))?;
            None
        }
        // watchdog refuses it. If that is off, the host soon says that it is still waiting.
        What::Question { .. }
            if context.can(Effect::Refuse) && away::find(&context.project)?.is_some() =>
        {
            None
        }
        What::Question {
            subject,
            waits: true,
        } => Some((Kind::Question, subject.clone().unwrap_or_default())),
        What::TurnFailed { error } => {
            // A host may tell of it again as the session ends.
            if let Some(prompt) = &context.event.prompt_id
                && !context
                    .session()?
                    .first_time(&format!("notify {prompt} {error}"))?
            {
                return Ok(None);
            }
            let kind = match context.ended_by {
                None => Kind::Failed,
                Some(Deed::Limit) => Kind::Limit,
                Some(Deed::Stuck) => Kind::Stuck,
                Some(_) => Kind::Halted,
            };
            Some((kind, error.clone()))
        }
        What::TurnEnd {
            background,
            last_message,
            ..
        } => {
            if let Some(halt) = context.halt() {
                return Ok(Some((
                    Kind::Halted,
                    halt.reason().unwrap_or("No reason was given.".into()),
                )));
            }
            let Some(started) = context.session()?.read(&TURN_START)? else {
                return Ok(None);
            };
            let seconds = (Utc::now() - started).num_seconds().max(0) as u64;
            let is_working = background
                .iter()
                .any(|task| task.kind == TaskKind::Subagent);
            if seconds < settings.long_turn_seconds || is_working {
                return Ok(None);
            }
            let deeds = deeds_at_this_end(context)?;
            if deeds
                .iter()
                .any(|deed| matches!(deed, Deed::KeptGoing | Deed::Limit | Deed::Stuck))
            {
                return Ok(None);
            }
            // The agent's own last words may well say that all is fine.
            let is_in_doubt = deeds
                .iter()
                .any(|deed| matches!(deed, Deed::Flagged | Deed::Untested));
            let warning = if is_in_doubt {
                "Its work did not pass every check: see `checkrein report`. "
            } else {
                ""
            };
            // A background task may wake the agent for a few words more, which are no new turn.
            context.session()?.write(&TURN_START, &Some(Utc::now()))?;
            Some((
                Kind::Finished,
                format!(
                    "It took {}. {warning}{last_message}",
                    text::duration(seconds)
                ),
            ))
        }
        _ => None,
    })
}

/// What the other hooks have made of this end of the turn.
fn deeds_at_this_end(context: &Context) -> Result<Vec<Deed>> {
    let mut since = Utc::now() - context.elapsed() - SETTLING / 5;
    let (file, patience) = (
        context.event.transcript.as_deref(),
        context.time_left() * 3 / 4,
    );
    let mut deeds = Vec::new();
    if let Some(answer) = file.and_then(|file| transcript::answer_at_stop(file, since, patience)) {
        deeds.extend(answer.is_sent_back.then_some(Deed::KeptGoing));
        since = answer.asked;
    }
    std::thread::sleep(SETTLING);
    for entry in journal::newest_first(None)? {
        let entry = entry?;
        if entry.time < since {
            break;
        }
        if entry.session == context.event.session {
            deeds.push(entry.outcome);
        }
    }
    Ok(deeds)
}

/// `None` if this was said a short while ago. Otherwise how often it was held back since then.
fn merge(context: &Context, kind: Kind, detail: &str) -> Result<Option<u32>> {
    // The host's reminder that it is still waiting repeats whatever question came before it.
    let any_question = format!("question {}", context.event.session);
    let is_reminder = kind == Kind::Question && detail.is_empty();
    let key = if is_reminder {
        any_question.clone()
    } else {
        text::digest(format!("{kind:?} {detail}"))
    };
    Folder::project(context.project.main_root())?.update(&SENT, |sent| {
        let now = Utc::now();
        sent.retain(|_, sent| now - sent.time < TimeDelta::days(1));
        let just_sent = || Sent {
            time: now,
            held_back: 0,
        };
        let earlier = sent.entry(key).or_default();
        let repeats = if now - earlier.time < QUIET {
            earlier.held_back += u32::from(!is_reminder);
            None
        } else {
            Some(std::mem::replace(earlier, just_sent()).held_back)
        };
        if kind == Kind::Question && !is_reminder {
            sent.insert(any_question, just_sent());
        }
        repeats
    })
}
