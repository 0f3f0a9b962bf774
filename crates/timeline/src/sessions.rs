//! The agents' sessions and their turns.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use chrono::{DateTime, Utc};
use rusqlite::params;

use crate::database::{self, StoredPath, bytes, now};
use crate::{By, Point, Query, Step, Timeline};

/// Hooks of one event start within this long of each other, or of the end of the first one's look.
const SAME_EVENT_MICROSECONDS: i64 = 3_000_000;

#[derive(Debug, Clone, Default)]
pub struct Session {
    pub id: String,
    /// The host's process.
    pub process: Option<u32>,
    pub transcript: Option<PathBuf>,
    /// The host's name for its latest prompt.
    pub prompt: Option<String>,
    /// It is in the middle of a turn, for all that was heard.
    pub working: bool,
}

/// From one of the person's prompts to the next.
#[derive(Debug, Clone)]
pub struct Turn {
    pub number: i64,
    pub session: String,
    pub time: DateTime<Utc>,
    pub start: Point,
    /// How the prompt begins. `None` if the timeline first heard of the turn later on.
    pub prompt: Option<String>,
}

impl Timeline {
    /// Runs `record` for the first of an event's hooks to arrive. The others wait for it to finish.
    /// Two events can look the same, so a hook that comes a second time brings a new one. Hooks that
    /// wait for each other may come up to `spread` apart, and a late one records anew.
    pub fn once(
        &self,
        event: &str,
        hook: &str,
        spread: Duration,
        record: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let arrived = now();
        self.atomically(|| {
            self.execute("DELETE FROM heard WHERE until < ?", [arrived])?;
            let sql = "SELECT hook, time FROM heard WHERE event = ?";
            let heard: Vec<(String, i64)> =
                self.rows(sql, [event], |row| Ok((row.get(0)?, row.get(1)?)))?;
            let is_new = heard.iter().any(|(earlier, _)| earlier == hook);
            if is_new {
                self.execute("DELETE FROM heard WHERE event = ?", [event])?;
            }
            let is_recent = |(_, time): &(String, i64)| arrived - time <= SAME_EVENT_MICROSECONDS;
            if is_new || !heard.iter().any(is_recent) {
                record()?;
            }
            let time = now();
            let until = time + SAME_EVENT_MICROSECONDS + spread.as_micros() as i64;
            self.execute(
                "INSERT INTO heard VALUES (?, ?, ?, ?)",
                params![event, hook, time, until],
            )?;
            Ok(())
        })
    }

    /// No more hooks will bring the events whose names start with `prefix`, but for the `present` one.
    pub fn close_events(&self, prefix: &str, present: &str) -> Result<()> {
        self.execute(
            "DELETE FROM heard WHERE substr(event, 1, length(?1)) = ?1 AND event != ?2",
            [prefix, present],
        )?;
        Ok(())
    }

    pub fn note_session(&self, session: &Session) -> Result<()> {
        let transcript = session.transcript.as_deref().map(bytes);
        self.execute(
            "INSERT INTO sessions VALUES (?1, ?2, ?3, ?6, ?4, ?5, (SELECT coalesce(max(number), 0) FROM steps))
             ON CONFLICT DO UPDATE SET process = ?2, transcript = ?3, working = ?4, seen = ?5, prompt = coalesce(?6, prompt)",
            params![session.id, session.process, transcript, session.working, now(), session.prompt],
        )?;
        Ok(())
    }

    /// Every session that is remembered, with when it was last heard of.
    pub fn sessions(&self) -> Result<Vec<(Session, DateTime<Utc>)>> {
        let sql = "SELECT id, process, transcript, working, seen, prompt FROM sessions";
        self.rows(sql, [], |row| {
            let session = Session {
                id: row.get(0)?,
                process: row.get(1)?,
                transcript: row.get::<_, Option<StoredPath>>(2)?.map(|path| path.0),
                prompt: row.get(5)?,
                working: row.get(3)?,
            };
            Ok((session, database::time(row.get(4)?)))
        })
    }

    pub fn session(&self, id: &str) -> Result<Option<Session>> {
        let mut sessions = self.sessions()?.into_iter().map(|(session, _)| session);
        Ok(sessions.find(|session| session.id == id))
    }

    /// Starts a turn at the last look.
    pub fn begin_turn(&self, session: &str, prompt: Option<&str>) -> Result<i64> {
        // The person has been here, so no job that is still running may claim what changed so far.
        self.execute("UPDATE steps SET during = NULL WHERE during NOT NULL", [])?;
        self.insert(
            "INSERT INTO turns (session, time, start, prompt) VALUES (?, ?, ?, ?)",
            params![session, now(), self.now()?.0, prompt],
        )
    }

    /// The session's latest turn.
    pub fn turn(&self, session: &str) -> Result<Option<Turn>> {
        let sql = "SELECT max(number) FROM turns WHERE session = ?";
        match self.value(sql, [session])? {
            Some(number) => self.turn_numbered(number),
            None => Ok(None),
        }
    }

    /// The latest turn of any session.
    pub fn latest_turn(&self) -> Result<Option<Turn>> {
        match self.value("SELECT max(number) FROM turns", [])? {
            Some(number) => self.turn_numbered(number),
            None => Ok(None),
        }
    }

    pub fn turn_numbered(&self, number: i64) -> Result<Option<Turn>> {
        let sql = "SELECT session, time, start, prompt FROM turns WHERE number = ?";
        let mut turns = self.rows(sql, [number], |row| {
            Ok(Turn {
                number,
                session: row.get(0)?,
                time: database::time(row.get(1)?),
                start: Point(row.get(2)?),
                prompt: row.get(3)?,
            })
        })?;
        Ok(turns.pop())
    }

    /// The undos that `session` has not been told of, which it is now taken to know.
    pub fn take_news(&self, session: &str) -> Result<Vec<Step>> {
        self.atomically(|| {
            let told: Option<i64> = self.value("SELECT told FROM sessions WHERE id = ?", [session])?;
            let undos = self.steps(&Query {
                from_step: Some(told.unwrap_or(i64::MAX - 1) + 1),
                by: Some(By::Undo),
                ..Query::default()
            })?;

            let sql = "UPDATE sessions SET told = (SELECT coalesce(max(number), 0) FROM steps) WHERE id = ?";
            self.execute(sql, [session])?;
            Ok(undos)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Limits, Store};

    #[test]
    fn a_hook_that_came_late_to_one_event_does_not_speak_for_the_next() {
        let folder = assert_fs::TempDir::new().unwrap();
        let store = Store::new(folder.join("store"), Limits::default());
        let timeline = store.open(&folder).unwrap();
        let records = |hook| {
            let mut has_recorded = false;
            let record = || {
                has_recorded = true;
                timeline.close_events("st", "stop")
            };
            let spread = Duration::from_secs(3600);
            timeline.once("stop", hook, spread, record).unwrap();
            has_recorded
        };
        assert!(records("early"));
        std::thread::sleep(Duration::from_millis(3100));
        assert!(records("late"));
        assert!(records("early"));
    }
}
