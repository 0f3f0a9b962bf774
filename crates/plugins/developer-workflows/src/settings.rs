//! The settings of the plugin's hooks. Those of `workflow-rules` are in [`crate::rules`].

use std::num::NonZeroU64;

use checkrein_runtime::settings::Settings;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct NudgeSettings {
    /// Nudge when the context window is this full.
    pub percent: Percent,
    /// Nudge past this many replies of the model since the last compaction.
    pub turns: u64,
    /// Nudge at this many tokens when the window's size is not known.
    pub tokens: u64,
    /// The window's size, in place of what the host reports. The status line uses it too.
    pub window_tokens: Option<NonZeroU64>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "u64")]
pub struct Percent(pub u64);

impl TryFrom<u64> for Percent {
    type Error = &'static str;

    fn try_from(percent: u64) -> Result<Self, Self::Error> {
        let is_valid = (1..=100).contains(&percent);
        is_valid
            .then_some(Self(percent))
            .ok_or("expected a number from 1 to 100")
    }
}

impl Default for NudgeSettings {
    fn default() -> Self {
        Self {
            percent: Percent(60),
            turns: 400,
            tokens: 150_000,
            window_tokens: None,
        }
    }
}

impl Settings for NudgeSettings {}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct JournalSettings {
    /// Journal every tool call.
    pub audit: bool,
}

impl Settings for JournalSettings {
    fn needs_consent(key: &str, value: &Value) -> bool {
        key == "audit" && *value == false
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct AdvisorSettings {
    /// The first wait between two reads of unchanged output. It grows to four times this; 0 is no wait.
    pub cooldown_seconds: u32,
    /// Note an edit outside the lines that the agent has read.
    pub unread_edits: bool,
}

impl Default for AdvisorSettings {
    fn default() -> Self {
        Self {
            cooldown_seconds: 15,
            unread_edits: true,
        }
    }
}

impl Settings for AdvisorSettings {}
