//! What a hook wants to happen. There is no "allow": that would skip the person's own permission
//! prompt, so a hook with no objection is silent.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Deed;

#[derive(Debug, Clone, Default, PartialEq)]
#[must_use]
pub struct Outcome {
    pub verdict: Option<(Verdict, String)>,
    pub for_model: Option<String>,
    pub for_user: Option<String>,
    pub record: Option<Record>,
    /// What the model gets as the call's result. See [`ToolResult::rewritten`](crate::ToolResult::rewritten).
    pub output: Option<Value>,
    /// Has the host wait for the command's end. See [`SlowOutput::Awaitable`](crate::SlowOutput::Awaitable).
    pub awaits_end: bool,
    /// Has the host exit, where it [can](crate::Effect::Quit), and tells the person this.
    pub quit: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Refuse,
    Ask,
    Halt,
    Object,
    KeepGoing,
    CarryOn,
    Error,
}

/// A hook's own wording for its journal line.
#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    pub deed: Deed,
    pub reason: String,
    /// Its hook's [`Details`], as they are stored.
    pub details: Option<Value>,
}

/// The type of the data that a hook adds to its journal lines. Users keep the journal between
/// releases, so a field can be added with a default, but never changed.
pub trait Details: Serialize + DeserializeOwned {
    /// The name of the hook that writes it.
    const HOOK: &str;
}

impl Outcome {
    pub fn silent() -> Self {
        Self::default()
    }

    /// Stops the call. Say what would have been lost, and what to do instead.
    pub fn refuse(reason: impl Into<String>) -> Self {
        Self::with(Verdict::Refuse, reason)
    }

    /// Puts the call to the person. With nobody there to answer, this refuses it.
    pub fn ask(reason: impl Into<String>) -> Self {
        Self::with(Verdict::Ask, reason)
    }

    /// Stops the call and ends the turn.
    pub fn halt(reason: impl Into<String>) -> Self {
        Self::with(Verdict::Halt, reason)
    }

    /// Tells the model that the call it has just made left something to mend.
    pub fn object(reason: impl Into<String>) -> Self {
        Self::with(Verdict::Object, reason)
    }

    /// Keeps a turn from ending because something is wrong, unless the agent is halted.
    pub fn keep_going(reason: impl Into<String>) -> Self {
        Self::with(Verdict::KeepGoing, reason)
    }

    /// Like [`Outcome::keep_going`], for news that is no complaint.
    pub fn carry_on(news: impl Into<String>) -> Self {
        Self::with(Verdict::CarryOn, news)
    }

    /// Shows the person, each time, a failure that they must mend. It holds nothing up.
    pub fn error(message: impl Into<String>) -> Self {
        Self::with(Verdict::Error, message)
    }

    /// Where the host cannot deliver this now, a hook that listens to
    /// [`Moment::BeforeModel`](crate::Moment::BeforeModel) has it delivered then.
    pub fn tell_model(mut self, text: impl AsRef<str>) -> Self {
        append(&mut self.for_model, text.as_ref());
        self
    }

    pub fn tell_user(mut self, text: impl AsRef<str>) -> Self {
        append(&mut self.for_user, text.as_ref());
        self
    }

    /// Words the journal line. Without this, it is taken from the verdict or the message.
    pub fn record(mut self, deed: impl Into<Deed>, reason: impl Into<String>) -> Self {
        self.record = Some(Record {
            deed: deed.into(),
            reason: reason.into(),
            details: None,
        });
        self
    }

    /// Adds data for programs to the line that [`Outcome::record`] worded.
    pub fn details(mut self, details: &impl Details) -> Self {
        if let Some(record) = &mut self.record {
            record.details = serde_json::to_value(details).ok();
        }
        self
    }

    /// Both outcomes, as for two files of one call. Of two different verdicts, the first stands.
    pub fn and(mut self, other: Self) -> Self {
        match (&mut self.verdict, other.verdict) {
            (_, None) => {}
            (None, verdict) => self.verdict = verdict,
            (Some((verdict, reason)), Some((later, more))) => {
                *reason += &format!("\n\n{more}");
                // An error only informs, so it must not hide a verdict that acts.
                if *verdict == Verdict::Error {
                    *verdict = later;
                }
            }
        }
        self.output = self.output.or(other.output);
        self.awaits_end |= other.awaits_end;
        self.quit = self.quit.or(other.quit);
        self.record = match (self.record, other.record) {
            _ if self.verdict.is_some() => None,
            (Some(mut record), Some(more)) => {
                record.reason += &format!("; {}", more.reason);
                Some(record)
            }
            (record, more) => record.or(more),
        };
        self = other.for_model.iter().fold(self, Self::tell_model);
        other.for_user.iter().fold(self, Self::tell_user)
    }

    fn with(verdict: Verdict, reason: impl Into<String>) -> Self {
        Self {
            verdict: Some((verdict, reason.into())),
            ..Self::default()
        }
    }

    /// What to journal, or `None` for silence.
    pub fn summary(&self) -> Option<Record> {
        let line = |deed, reason: &String| Record {
            deed,
            reason: reason.clone(),
            details: None,
        };
        let verdict = self.verdict.as_ref();
        self.record
            .clone()
            .or_else(|| verdict.map(|(verdict, reason)| line(verdict.deed(), reason)))
            .or_else(|| {
                self.for_model
                    .as_ref()
                    .map(|text| line(Deed::ToldModel, text))
            })
            .or_else(|| {
                self.for_user
                    .as_ref()
                    .map(|text| line(Deed::ToldUser, text))
            })
    }
}

impl Verdict {
    fn deed(self) -> Deed {
        match self {
            Self::Refuse => Deed::Refused,
            Self::Ask => Deed::Asked,
            Self::Halt => Deed::Halted,
            Self::Object => Deed::Objected,
            Self::KeepGoing | Self::CarryOn => Deed::KeptGoing,
            Self::Error => Deed::Failed,
        }
    }
}

fn append(slot: &mut Option<String>, text: &str) {
    *slot = Some(match slot.take() {
        Some(earlier) => format!("{earlier}\n{text}"),
        None => text.to_owned(),
    });
}
