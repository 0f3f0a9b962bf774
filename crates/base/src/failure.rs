//! An error that knows whose problem it is, and what to do about it.

use std::fmt;

#[derive(Debug)]
pub struct Failure {
    pub kind: Kind,
    pub message: String,
    pub hint: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// What was asked for cannot be done here, or in this state of things.
    Request,
    /// The settings stand in the way.
    Settings,
}

impl Failure {
    pub fn request(message: impl Into<String>) -> Self {
        Self {
            kind: Kind::Request,
            message: message.into(),
            hint: None,
        }
    }

    pub fn settings(message: impl Into<String>) -> Self {
        Self {
            kind: Kind::Settings,
            ..Self::request(message)
        }
    }

    /// What to do next.
    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self {
            hint: Some(hint.into()),
            ..self
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}
