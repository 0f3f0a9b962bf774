//! Something wrong with a hook, and its fix.

use std::fmt;

use checkrein_base::text;
use serde::Serialize;

use super::codes::{Code, Severity};

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    pub severity: Severity,
    pub code: &'static str,
    #[serde(flatten)]
    pub place: Option<Place>,
    pub message: String,
    pub fix: String,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Place {
    pub file: String,
    pub line: usize,
    /// The keys that lead to the value, as in `hooks.Stop[0]`.
    pub path: String,
}

impl Code {
    pub fn found(&self, message: impl Into<String>) -> Finding {
        Finding {
            severity: self.severity,
            code: self.name,
            place: None,
            message: message.into(),
            fix: self.fix.into(),
        }
    }
}

impl Finding {
    /// Replaces the code's general advice.
    #[must_use]
    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self {
            fix: fix.into(),
            ..self
        }
    }

    #[must_use]
    pub fn at(self, place: Place) -> Self {
        Self {
            place: Some(place),
            ..self
        }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Offers the name that `typed` is a slip for, if there is one.
    #[must_use]
    pub fn suggest<'a>(self, typed: &str, names: impl IntoIterator<Item = &'a str>) -> Self {
        match nearest(typed, names) {
            Some(name) => self.fix(format!("Did you mean {name:?}?")),
            None => self,
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(formatter, "{}:{}: ", place.file, place.line)?;
        }
        let (message, fix) = (text::one_line(&self.message), text::one_line(&self.fix));
        write!(
            formatter,
            "{} {}: {message}\n  fix: {fix}",
            self.severity, self.code
        )
    }
}

pub(crate) fn nearest<'a>(
    typed: &str,
    names: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let plain = |name: &str| name.to_lowercase().replace(['_', '-', ' '], "");
    let typed = plain(typed);
    let distances = names
        .into_iter()
        .map(|name| (strsim::damerau_levenshtein(&typed, &plain(name)), name))
        .filter(|(distance, name)| *distance <= name.len().div_ceil(4));
    distances
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, name)| name)
}
