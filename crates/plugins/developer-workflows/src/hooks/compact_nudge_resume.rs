use std::path::Path;

use checkrein_base::{env, text};
use checkrein_hosts::transcript;
use checkrein_runtime::state::Record;
use checkrein_runtime::{Context, Deed, Outcome, Result, What};
use serde::{Deserialize, Serialize};

use crate::settings::NudgeSettings;
use crate::window;

const RECORD: Record<Tally> = Record::new("compact-nudge");
const OVERRIDE: env::Variable = env::CLAUDE_CONTEXT_USAGE_PERCENTAGE;

/// What is known of the conversation since its last compaction.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Tally {
    /// The newest mark in the transcript that `turns` includes. The next count stops there.
    counted_to: Option<String>,
    turns: u64,
    told_of_size: bool,
    told_of_turns: bool,
}

pub fn decide(context: &Context) -> Result<Outcome> {
    let (session, settings) = (context.session()?, context.settings::<NudgeSettings>()?);
    if let Some(size) = context.event.context_window {
        window::remember(&session, size)?;
    }
    let Some(transcript) = &context.event.transcript else {
        return Ok(Outcome::silent());
    };
    let before: Tally = session.read(&RECORD)?;
    let mut tally = before.clone();
    let tokens = tally.catch_up(transcript, settings.turns)?;
    let mut reasons = Vec::new();
    if matches!(context.event.what, What::Prompt { .. }) && (tokens.is_some() || tally.turns > 0) {
        let turns = settings.turns;
        let long = format!("This conversation is past {turns} turns.");
        let long = (tally.turns > turns).then_some(long);
        let full = fullness(context, &settings, tokens)?;
        for (told, reason) in [
            (&mut tally.told_of_size, full),
            (&mut tally.told_of_turns, long),
        ] {
            let was_told = std::mem::replace(told, reason.is_some());
            reasons.extend(reason.filter(|_| !was_told));
        }
    }
    if tally != before {
        session.write(&RECORD, &tally)?;
    }
    Ok(if reasons.is_empty() {
        Outcome::silent()
    } else {
        nudge(context, &reasons.join(" "))
    })
}

impl Tally {
    /// Counts the turns that are new, as far as it matters, and returns the tokens now in use.
    fn catch_up(&mut self, transcript: &Path, most_turns: u64) -> Result<Option<u64>> {
        let (mut tokens, mut newest, mut previous) = (None, None, None);
        let mut turns = 0;
        for mark in transcript::marks(transcript)? {
            let mark = mark?;
            tokens = tokens.or(mark.tokens);
            newest.get_or_insert_with(|| mark.id.clone());
            if mark.id.is_some() && mark.id == self.counted_to {
                turns += self.turns;
                break;
            }
            if mark.is_compaction {
                // With no id to stop at, an old compaction would be met anew each time.
                if self.counted_to.is_some() {
                    *self = Self::default();
                }
                break;
            }
            turns += u64::from(mark.id.is_none() || mark.id != previous);
            previous = mark.id;
            if turns > most_turns {
                break;
            }
        }
        (self.turns, self.counted_to) = (turns, newest.flatten());
        Ok(tokens)
    }
}

/// Says how full the context is, if that is at the threshold or past it.
fn fullness(
    context: &Context,
    settings: &NudgeSettings,
    tokens: Option<u64>,
) -> Result<Option<String>> {
    let size = match settings.window_tokens {
        Some(size) => Some(size.get()),
        None => window::recall(&context.session()?)?,
    };
    let percent = overridden(context).or_else(|| window::percent_used(tokens?, size));
    Ok(match (percent, tokens) {
        (Some(percent), _) => (percent >= settings.percent.0 as f64)
            .then(|| format!("The context is {percent:.0}% full.")),
        (None, Some(tokens)) if tokens >= settings.tokens => Some(format!(
            "The context holds {} tokens.",
            text::amount(tokens)
        )),
        _ => None,
    })
}

fn overridden(context: &Context) -> Option<f64> {
    let given = OVERRIDE.text().filter(|given| !given.trim().is_empty())?;
    let percent = given.trim().trim_end_matches('%').trim().parse().ok();
    let percent = percent.filter(|percent| (0.0..=100.0).contains(percent));
    if percent.is_none() {
        context.notify_once(format!(
            "{OVERRIDE} is {given:?}, not a number from 0 to 100 (ignored)"
        ));
    }
    percent
}

fn nudge(context: &Context, reason: &str) -> Outcome {
    let plan = checkrein_plans::by_relevance(&context.project)
        .into_iter()
        .next();
    let (for_user, for_model) = match plan.map(|(file, _)| text::path(&file.path)) {
        Some(plan) => (
            format!("a new session picks up from {plan}"),
            format!("bring {plan} up to date"),
        ),
        None => (
            "no plan is on disk, so first have the open work written to .harness/PLAN.md".into(),
            "offer to write the open work to .harness/PLAN.md".into(),
        ),
    };
    Outcome::silent()
        .tell_user(format!(
            "checkrein: {reason} At the next break, prefer /clear to /compact: {for_user}."
        ))
        .tell_model(format!(
            "{reason} Carry on with the request. At the next natural break, {for_model}, and \
             recommend /clear rather than /compact, whose summary loses detail."
        ))
        .record(Deed::Nudged, reason)
}
