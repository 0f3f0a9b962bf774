//! What rules have done in this session, which limits how often they fire.

use std::collections::{BTreeMap, BTreeSet};

use checkrein_base::text;
use checkrein_runtime::state::Record;
use checkrein_runtime::{Context, Result, What};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::captures::Captures;
use super::format::{Action, Frequency, Rule};
use super::scene::Scene;

const RECORD: Record<Firings> = Record::new("workflow-rules");
/// A command is run again after the agent's repair, so it may hold a turn more often.
const HOLDS_BY_A_COMMAND: u32 = 3;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Firings {
    names: BTreeSet<String>,
    /// When each limited rule last fired, by a digest of the rule and its key.
    last: BTreeMap<String, DateTime<Utc>>,
    /// For each rule and agent, the prompt whose turn it last held, and how often.
    holds: BTreeMap<String, (Option<String>, u32)>,
}

pub fn any_has_fired(context: &Context, names: &[String]) -> Result<bool> {
    let firings: Firings = context.session()?.read(&RECORD)?;
    Ok(names.iter().any(|name| firings.names.contains(name)))
}

/// Whether `rule` may fire now. If so, that is recorded, so of parallel calls only one gets a yes.
pub fn claim(rule: &Rule, scene: &Scene, captures: &Captures) -> Result<bool> {
    let event = &scene.context.event;
    let agent = event.agent.as_ref().map_or("", |agent| &agent.id);
    // What a subagent is told in the course of its work, no other agent hears.
    let listener = if scene.event.has_tool() { agent } else { "" };
    let detail = match &rule.frequency {
        Frequency::Key(template) => captures.fill(template, str::to_owned),
        _ => String::new(),
    };
    // Two settings files can use one name for different rules.
    let digest = |parts: [&str; 2]| {
        text::digest(format!(
            "{:?}",
            (&rule.name, rule.action, &rule.message, &rule.run, parts)
        ))
    };
    let (key, hold_key) = (digest([listener, &detail]), digest([agent, ""]));
    let continued = matches!(
        event.what,
        What::TurnEnd {
            continued: true,
            ..
        } | What::SubagentEnd { continued: true }
    );
    let most_holds = if rule.action == Action::Run {
        HOLDS_BY_A_COMMAND
    } else {
        1
    };
    let claim = |firings: &mut Firings| {
        let is_due = match (&rule.frequency, firings.last.get(&key)) {
            (Frequency::Always, _) | (_, None) => true,
            (Frequency::Cooldown(span), Some(last)) => (Utc::now() - last)
                .to_std()
                .ok()
                .is_none_or(|since| since >= span.0),
            _ => false,
        };
        let holds = match firings.holds.get(&hold_key) {
            Some((prompt, holds)) if continued && *prompt == event.prompt_id => *holds,
            _ => 0,
        };
        if !is_due || holds >= most_holds {
            return false;
        }
        firings.names.insert(rule.name.clone());
        if !matches!(rule.frequency, Frequency::Always) {
            firings.last.insert(key, Utc::now());
        }
        if scene.event.is_an_end() {
            firings
                .holds
                .insert(hold_key, (event.prompt_id.clone(), holds + 1));
        }
        true
    };
    match scene
        .context
        .session()
        .and_then(|session| session.update(&RECORD, claim))
    {
        // A rule with no limit to keep still works when the state cannot be written.
        Err(_) if matches!(rule.frequency, Frequency::Always) => Ok(!continued),
        claimed => claimed,
    }
}
