//! A step: what one call changed.

use std::fmt;
use std::path::PathBuf;

use anyhow::Result;
use chrono::{DateTime, Utc};
use rusqlite::params;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use serde::{Deserialize, Serialize};

use crate::database::{Packed, bytes, now};
use crate::doubt::Doubt;
use crate::{Call, Change, GitChange, Timeline};

/// A moment in a timeline. It moves on with every change to a file.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Point(pub(crate) i64);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum By {
    #[default]
    Agent,
    /// Between calls: the person, their editor, or any other program.
    Outside,
    /// An undo, a redo or a restore.
    Undo,
}

#[derive(Debug, Clone)]
pub struct Step {
    pub number: i64,
    pub time: DateTime<Utc>,
    pub by: By,
    pub session: Option<String>,
    pub turn: Option<i64>,
    pub subagent: Option<String>,
    pub call_id: Option<String>,
    /// The call, in words for the person, with secrets masked.
    pub call: Option<String>,
    /// What else it did that no undo can take back, such as "pushed to a remote".
    pub beyond: Vec<String>,
    pub(crate) doubt: Doubt,
    pub undone: bool,
    /// Those of its files that the undo had to leave as they were.
    pub left_alone: Vec<PathBuf>,
    pub files: Vec<Change>,
    pub git: Vec<GitChange>,
}

impl Step {
    /// False for a step that is undone and for an undo, which cancel out.
    pub(crate) fn stands(&self) -> bool {
        !self.undone && self.by != By::Undo
    }

    /// What the person could have changed, if they were seen at work during the call. A `.git`
    /// stands for its commits and branches.
    pub fn in_doubt(&self) -> impl Iterator<Item = &PathBuf> {
        self.doubt.paths().filter(|_| self.doubt.sign.is_some())
    }
}

impl By {
    pub fn name(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::Outside => "outside",
            Self::Undo => "undo",
        }
    }
}

impl FromSql for By {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        let name = value.as_str()?;
        let mut all = [Self::Agent, Self::Outside, Self::Undo].into_iter();
        all.find(|by| by.name() == name)
            .ok_or(FromSqlError::InvalidType)
    }
}

impl fmt::Display for Point {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl Timeline {
    /// The moment of the last look.
    pub fn now(&self) -> Result<Point> {
        let sql = "SELECT seq FROM sqlite_sequence WHERE name = 'changes'";
        Ok(Point(self.value(sql, [])?.unwrap_or_default()))
    }

    pub(crate) fn add_step(&self, call: &Call, turn: Option<i64>) -> Result<i64> {
        let session = Some(&call.session).filter(|session| !session.is_empty());
        self.insert(
            "INSERT INTO steps (time, author, session, turn, subagent, call_id, call)
             VALUES (?, ?, ?, ?, ?, ?, ?)",
            params![
                now(),
                call.by.name(),
                session,
                turn,
                call.subagent,
                call.id,
                call.text
            ],
        )
    }

    pub(crate) fn add_outside_step(&self, during: Option<i64>) -> Result<i64> {
        let sql = "INSERT INTO steps (time, author, during) VALUES (?, ?, ?)";
        self.insert(sql, params![now(), By::Outside.name(), during])
    }

    pub(crate) fn add_change(&self, step: i64, change: &Change) -> Result<()> {
        let (before, after) = (change.before.map(Packed), change.after.map(Packed));
        self.execute(
            "INSERT INTO changes (step, path, before, after, ignored) VALUES (?, ?, ?, ?, ?)",
            params![step, bytes(&change.path), before, after, change.ignored],
        )?;
        Ok(())
    }

    /// Notes a `deed` of the step that no undo reaches.
    pub(crate) fn add_beyond(&self, step: i64, deed: &str) -> Result<()> {
        let sql = "UPDATE steps SET beyond = json_insert(beyond, '$[#]', ?) WHERE number = ?";
        self.execute(sql, params![deed, step])?;
        Ok(())
    }

    pub(crate) fn add_git_change(&self, step: i64, change: &GitChange) -> Result<()> {
        let (repository, fact) = (bytes(&change.repository), Packed(&change.fact));
        self.execute(
            "INSERT INTO git_changes VALUES (?, ?, ?, ?, ?)",
            params![step, repository, fact, change.before, change.after],
        )?;
        Ok(())
    }
}
