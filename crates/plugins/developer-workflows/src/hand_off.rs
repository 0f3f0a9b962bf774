//! What a session was doing when it was compacted or cut off, kept for the next start.

use std::fmt;

use checkrein_base::text;
use checkrein_git::Project;
use checkrein_runtime::Result;
use checkrein_runtime::state::Folder;
use checkrein_runtime::state::Record;
use chrono::{DateTime, Local, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

const RECORD: Record<Vec<HandOff>> = Record::new("hand-offs");
const MOST_KEPT: usize = 16;
const GOOD_FOR: TimeDelta = TimeDelta::days(7);
pub const MOST_FILES: usize = 20;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct HandOff {
    pub session: String,
    pub time: DateTime<Utc>,
    /// The error, limit or loop that ended the turn. `None` before a compaction.
    pub error: Option<String>,
    pub branch: Option<String>,
    /// The first [`MOST_FILES`] of them.
    pub changed_files: Vec<String>,
    pub changed_count: usize,
    pub open_task: Option<String>,
    pub last_request: Option<String>,
    /// The last full request, when `last_request` is only a word or two.
    pub earlier_request: Option<String>,
    /// Another session has been given it. It stays for its own.
    pub passed_on: bool,
}

impl HandOff {
    pub fn save(self, project: &Project) -> Result<()> {
        folder(project)?.update(&RECORD, |all: &mut Vec<Self>| {
            all.retain(|other| other.session != self.session && other.is_fresh());
            all.insert(0, self);
            all.truncate(MOST_KEPT);
        })
    }

    /// Removes and returns the hand-off that `session` itself left.
    pub fn take_own(project: &Project, session: &str) -> Result<Option<Self>> {
        let folder = folder(project)?;
        let own = |all: &[Self]| all.iter().position(|saved| saved.session == session);
        if own(&folder.read(&RECORD)?).is_none() {
            return Ok(None);
        }
        folder.update(&RECORD, |all: &mut Vec<Self>| Some(all.remove(own(all)?)))
    }

    /// The newest hand-off of any session, for one new session alone.
    pub fn take_newest(project: &Project) -> Result<Option<Self>> {
        let folder = folder(project)?;
        let is_due = |saved: &Self| !saved.passed_on && saved.is_fresh();
        if !folder.read(&RECORD)?.first().is_some_and(is_due) {
            return Ok(None);
        }
        folder.update(&RECORD, |all: &mut Vec<Self>| {
            let newest = all.first().filter(|saved| is_due(saved)).cloned();
            // The older ones are overtaken, and must not surface one by one at later starts.
            all.iter_mut().for_each(|saved| saved.passed_on = true);
            newest
        })
    }

    fn is_fresh(&self) -> bool {
        Utc::now() - self.time < GOOD_FOR
    }
}

fn folder(project: &Project) -> Result<Folder> {
    Folder::project(project.root())
}

impl fmt::Display for HandOff {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let time = self.time.with_timezone(&Local).format("%Y-%m-%d %H:%M");
        match &self.error {
            Some(error) => write!(
                f,
                "Hand-off from a turn that was cut short at {time} ({error}):"
            )?,
            None => write!(f, "Hand-off from before the compaction at {time}:")?,
        }
        let files = (self.changed_count > 0).then(|| {
            let listed = self.changed_files.join(", ");
            match self.changed_count.saturating_sub(self.changed_files.len()) {
                0 => listed,
                more => format!("{listed} and {more} more"),
            }
        });
        let lines = [
            ("Branch", &self.branch),
            ("Changed files", &files),
            ("Open task", &self.open_task),
            ("The user's last request", &self.last_request),
            ("Their request before that", &self.earlier_request),
        ];
        for (label, value) in lines {
            if let Some(value) = value {
                write!(f, "\n- {label}: {}", text::one_line(value))?;
            }
        }
        Ok(())
    }
}
