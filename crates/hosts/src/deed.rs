//! What a hook or a command did, as the journal names it.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deed {
    Accepted,
    AllowedOnce,
    Asked,
    Away,
    Back,
    Deferred,
    Delivered,
    Failed,
    Flagged,
    Halted,
    HandOff,
    KeptGoing,
    Leaked,
    Limit,
    Looping,
    Masked,
    NearLimit,
    Noted,
    Notice,
    Notified,
    Nudged,
    Objected,
    Passed,
    Refused,
    Reminded,
    Restored,
    Resumed,
    Rewrote,
    Saved,
    ShownToSubagent,
    Skipped,
    Stopped,
    Stuck,
    Summary,
    Swept,
    ToldModel,
    ToldUser,
    ToolCall,
    Untested,
    /// The word of a hook that someone else wrote, or of a later release.
    #[serde(untagged)]
    Other(String),
}

/// How a deed should strike someone who reads the journal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Trouble,
    Warning,
    Success,
    Neutral,
}

impl Deed {
    pub fn severity(&self) -> Severity {
        use Deed::*;
        match self {
            Failed | Flagged | Halted | Leaked | Limit | Stuck | Refused | Stopped => {
                Severity::Trouble
            }
            AllowedOnce | Asked | Deferred | KeptGoing | Looping | Masked | NearLimit | Notice
            | Objected | Skipped | Untested => Severity::Warning,
            Accepted | Delivered | Passed | Restored | Resumed | Rewrote | Saved | Swept => {
                Severity::Success
            }
            Away | Back | HandOff | Noted | Notified | Nudged | Reminded | ShownToSubagent
            | Summary | ToldModel | ToldUser | ToolCall | Other(_) => Severity::Neutral,
        }
    }
}

impl From<&str> for Deed {
    fn from(word: &str) -> Self {
        serde_json::from_value(word.into()).unwrap_or_else(|_| Self::Other(word.to_owned()))
    }
}

impl fmt::Display for Deed {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let word = serde_json::to_value(self).map_err(|_| fmt::Error)?;
        formatter.pad(word.as_str().unwrap_or_default())
    }
}
