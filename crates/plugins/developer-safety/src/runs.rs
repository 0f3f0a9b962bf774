//! The account that `watchdog` keeps of each turn: what it used, and how it ended.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use checkrein_base::{os, secrets, text};
use checkrein_git::Project;
use checkrein_runtime::Deed;
use checkrein_runtime::hosts::transcript::{self, EarlyEnd, Meter, Tokens};
use checkrein_runtime::state::{Folder, Record};
use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use crate::loops::Repeats;

/// In a session's folder. Only the first is rewritten at every call, so it stays small.
pub(crate) const WATCH: Record<Option<Watch>> = Record::new("watchdog");
const EARLIER: Record<Vec<Turn>> = Record::new("watchdog-turns");
/// In a project's folder, the latest to be prompted last.
const SESSIONS: Record<Vec<Session>> = Record::new("sessions");
const MOST_TURNS: usize = 500;
const MOST_SESSIONS: usize = 1_000;
const WORDS_LIMIT: usize = 4_000;
/// With no process to ask about, a turn that has been silent this long is over.
const SILENCE: TimeDelta = TimeDelta::hours(1);

/// From one of the person's prompts to the next.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    pub session: String,
    pub started: DateTime<Utc>,
    pub last_seen: DateTime<Utc>,
    /// The work tree that it began in.
    pub root: PathBuf,
    pub prompt: String,
    pub host_process: Option<u32>,
    pub transcript: Option<PathBuf>,
    pub calls: u64,
    pub tokens: Tokens,
    pub ending: Ending,
    /// Why it ended so.
    pub reason: Option<String>,
    pub last_words: Option<String>,
    /// What the host is waiting for the person to answer.
    pub question: Option<String>,
    /// The host was closed after it.
    pub closed_session: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    #[default]
    Running,
    Finished,
    Halted,
    Limit,
    Stuck,
    Failed,
    Interrupted,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Session {
    pub id: String,
    pub host_process: Option<u32>,
}

/// The present turn, and what the hook needs to follow it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Watch {
    pub turn: Turn,
    /// By a subagent's id. The main agent's is empty.
    pub agents: BTreeMap<String, Watched>,
    pub was_sent_on: bool,
    pub knows_of_absence: bool,
    /// A limit has ended a subagent. The turn goes on until the main agent is next heard of.
    pub cut_off_subagent: bool,
    /// The hook's own, which also keeps the time.
    pub program: PathBuf,
    /// Subagents that were ended in a loop, of which the main agent and the person do not know yet.
    pub stuck_subagents: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Watched {
    pub meter: Meter,
    /// Digests of the latest calls that have had no result, where no event tells of a refusal.
    pub unanswered: Vec<String>,
    pub repeats: Repeats,
    pub was_told_to_wrap_up: bool,
    /// Why its turn was ended, where the host did not end it. Each later call is stopped for that reason.
    pub ended: Option<Ended>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Ended {
    /// For the agent.
    pub message: String,
    /// As the journal has it.
    pub deed: Deed,
    pub reason: String,
}

impl Turn {
    pub(crate) fn end(&mut self, ending: Ending, reason: Option<&str>) {
        self.ending = ending;
        self.reason = reason.map(|reason| secrets::masked_excerpt(reason, 500));
    }

    pub(crate) fn hear(&mut self, words: &str) {
        let words = secrets::mask(&text::printable(&text::shorten(
            words.trim(),
            8 * WORDS_LIMIT,
        )));
        self.last_words =
            Some(text::shorten(&words, WORDS_LIMIT)).filter(|words| !words.is_empty());
    }

    /// Only a turn that finishes is told its last words. Any other has them in its transcript.
    fn with_last_words(mut self) -> Self {
        let said = || transcript::last_words(self.transcript.as_ref()?, self.started);
        if self.ending != Ending::Finished
            && let Some(words) = said()
        {
            self.hear(&words);
        }
        self
    }

    /// Nothing announces an interrupt, a host that is killed, or in some hosts an API error, so they are looked for here.
    fn settled(mut self) -> Self {
        let is_gone = || {
            self.host_process
                .map_or(Utc::now() - self.last_seen > SILENCE, os::has_ended)
        };
        if self.ending == Ending::Running {
            match self.transcript.as_deref().and_then(transcript::early_end) {
                Some(EarlyEnd::ApiError(error)) => self.end(Ending::Failed, Some(&error)),
                Some(EarlyEnd::Interrupt) => self.ending = Ending::Interrupted,
                None if self.closed_session || is_gone() => self.ending = Ending::Interrupted,
                None => {}
            }
        }
        if self.ending != Ending::Running {
            self.question = None;
        }
        self
    }
}

/// Files the turn that a new prompt has replaced.
pub(crate) fn file(session: &Folder, mut turn: Turn) -> Result<()> {
    if turn.ending == Ending::Running {
        turn.ending = Ending::Interrupted;
    }
    let turn = turn.with_last_words();
    session.update(&EARLIER, |turns| {
        turns.push(turn);
        turns.drain(..turns.len().saturating_sub(MOST_TURNS));
    })
}

pub(crate) fn note_session(project: &Project, session: Session) -> Result<()> {
    Folder::project(project.main_root())?.update(&SESSIONS, |sessions| {
        sessions.retain(|other| other.id != session.id);
        sessions.push(session);
        sessions.drain(..sessions.len().saturating_sub(MOST_SESSIONS));
    })
}

/// The sessions that worked in the project at `root` or its worktrees, the latest first.
pub fn sessions_at(root: &Path) -> Result<Vec<Session>> {
    let mut sessions = Folder::project(root)?.read(&SESSIONS)?;
    sessions.reverse();
    Ok(sessions)
}

/// The same from anywhere in a project. Outside git, that is the nearest folder that has any.
pub fn sessions(project: &Project) -> Result<Vec<Session>> {
    if project
        .checkout
        .as_ref()
        .is_some_and(|checkout| !checkout.is_home())
    {
        return sessions_at(project.main_root());
    }
    for home in project.homes() {
        let sessions = sessions_at(home)?;
        if !sessions.is_empty() {
            return Ok(sessions);
        }
    }
    Ok(Vec::new())
}

pub fn latest_turn(session: &str) -> Result<Option<Turn>> {
    let watch = Folder::session(session)?.read(&WATCH)?;
    Ok(watch.map(|watch| watch.turn.settled()))
}

/// Oldest first.
pub fn turns(session: &str) -> Result<Vec<Turn>> {
    let mut turns = Folder::session(session)?.read(&EARLIER)?;
    turns.extend(latest_turn(session)?.map(Turn::with_last_words));
    Ok(turns)
}

impl fmt::Display for Ending {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Running => "Still running",
            Self::Finished => "Finished",
            Self::Halted => "Halted",
            Self::Limit => "Stopped at a limit",
            Self::Stuck => "Stuck in a loop",
            Self::Failed => "Ended by an API error",
            Self::Interrupted => "Interrupted",
        })
    }
}
