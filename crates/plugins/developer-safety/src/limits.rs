//! Limits on time, tokens and calls: a turn's, from the settings, and an absence's.

use std::fmt;

use checkrein_base::text;
use checkrein_runtime::away::Away;
use checkrein_runtime::settings::{Loaded, Settings};
use checkrein_runtime::trust;
use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::runs::Turn;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct WatchdogSettings {
    /// Warn of a loop at its fourth round, and end the turn at its tenth.
    pub loops: bool,
    /// While you are away, answer the host's own permission prompts and questions with a no.
    pub refuse_prompts: bool,
    /// Minutes from your last prompt.
    #[schemars(with = "Option<f64>")]
    max_minutes: Option<Positive>,
    /// Tokens from your last prompt, subagents included. Input read from the cache does not count.
    #[schemars(with = "Option<f64>")]
    max_tokens: Option<Positive>,
    /// Tool calls from your last prompt, subagents included.
    #[schemars(with = "Option<f64>")]
    max_calls: Option<Positive>,
}

impl Default for WatchdogSettings {
    fn default() -> Self {
        Self {
            loops: true,
            refuse_prompts: true,
            max_minutes: None,
            max_tokens: None,
            max_calls: None,
        }
    }
}

impl Settings for WatchdogSettings {
    fn needs_consent(key: &str, value: &Value) -> bool {
        matches!(key, "loops" | "refusePrompts") && *value == false
    }
}

/// Only checked here. [`setting`] reads the number, since it matters which file set it.
#[derive(Debug, Deserialize)]
#[serde(try_from = "f64")]
struct Positive;

impl TryFrom<f64> for Positive {
    type Error = &'static str;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        (number > 0.0)
            .then_some(Self)
            .ok_or("expected a number above 0")
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Seconds,
    Tokens,
    Calls,
}

/// One limit, and how much of it is used.
#[derive(Debug, Clone, Copy)]
pub struct Limit {
    pub unit: Unit,
    pub most: u64,
    pub used: u64,
    /// Its key in the settings. `None` if `checkrein away` set it.
    pub key: Option<&'static str>,
}

/// Every limit that holds now, the nearest first.
pub fn all(settings: &Loaded, turn: Option<&Turn>, away: Option<&Away>) -> Vec<Limit> {
    let seconds_since = |time: DateTime<Utc>| (Utc::now() - time).num_seconds().max(0) as u64;
    let mut limits = Vec::new();
    if let Some(turn) = turn {
        for (key, scale, unit, used) in [
            (
                "maxMinutes",
                60.0,
                Unit::Seconds,
                seconds_since(turn.started),
            ),
            ("maxTokens", 1.0, Unit::Tokens, turn.tokens.new),
            ("maxCalls", 1.0, Unit::Calls, turn.calls),
        ] {
            let most = setting(settings, key).map(|most| (most * scale).ceil() as u64);
            limits.extend(most.map(|most| Limit {
                unit,
                most,
                used,
                key: Some(key),
            }));
        }
    }
    if let Some(away) = away {
        for (most, unit, used) in [
            (away.max_seconds, Unit::Seconds, seconds_since(away.since)),
            (away.max_tokens, Unit::Tokens, away.tokens),
            (away.max_calls, Unit::Calls, away.calls),
        ] {
            limits.extend(most.map(|most| Limit {
                unit,
                most,
                used,
                key: None,
            }));
        }
    }
    limits.sort_by(|a, b| b.percent().total_cmp(&a.percent()));
    limits
}

/// Any project may lower a limit. Only one with consent may raise or lift it.
fn setting(settings: &Loaded, key: &str) -> Option<f64> {
    let mut most = f64::INFINITY;
    for source in settings.sources.iter().filter(|source| source.key == key) {
        let wanted = source.value.as_f64().unwrap_or(f64::INFINITY);
        if wanted <= most || trust::has_consent(&source.file) {
            most = wanted;
        }
    }
    most.is_finite().then_some(most)
}

impl Limit {
    pub fn percent(&self) -> f64 {
        100.0 * self.used as f64 / self.most.max(1) as f64
    }

    pub fn is_reached(&self) -> bool {
        self.used >= self.most
    }

    /// Within the last fifth, but no sooner than wrapping up takes.
    pub fn is_near(&self) -> bool {
        let enough = match self.unit {
            Unit::Seconds => 15 * 60,
            Unit::Tokens => 200_000,
            Unit::Calls => 25,
        };
        self.most.saturating_sub(self.used) <= self.most.div_ceil(5).min(enough)
    }

    /// "12 min", "40k tokens", "3 calls".
    pub fn left(&self) -> String {
        self.unit.spell(self.most.saturating_sub(self.used))
    }
}

impl Unit {
    pub fn spell(self, amount: u64) -> String {
        match self {
            Self::Seconds => text::duration(amount),
            Self::Tokens => format!("{} tokens", text::amount(amount)),
            Self::Calls => text::count(amount as usize, "call"),
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let source = self.key.unwrap_or("checkrein away");
        write!(
            formatter,
            "the limit of {} ({source})",
            self.unit.spell(self.most)
        )
    }
}
