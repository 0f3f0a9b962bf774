//! Which turns a report is about, and how they ended.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, bail};
use checkrein_base::failure::Failure;
use checkrein_base::text;
use checkrein_code_review::{TEST_GATE, TEST_INTEGRITY};
use checkrein_developer_safety::WATCHDOG;
use checkrein_developer_safety::runs::{self, Ending, Turn};
use checkrein_git::Project;
use checkrein_project_checks::PROJECT_CHECKS;
use checkrein_runtime::away::{self, Away};
use checkrein_runtime::journal::{self, Entry};
use checkrein_runtime::{Hook, is_ending_turn};
use chrono::{DateTime, Local, Utc};

use crate::Report;

/// How far back the journal is read for a session that `watchdog` did not follow.
const MOST_ENTRIES: usize = 5_000;
/// Sessions are listed by their last prompt, so one that worked for long can lie behind a few idle ones.
const MOST_IDLE_SESSIONS: usize = 10;
/// The hooks that can take minutes over the end of a turn.
const CHECKERS: &[&Hook] = &[&PROJECT_CHECKS, &TEST_GATE, &TEST_INTEGRITY];

pub enum Scope {
    /// The latest session since it was started or resumed, or the whole absence that it was part of.
    Last,
    /// By its id, or the start of that.
    Session(String),
    Since(DateTime<Utc>),
    Absence(Away),
}

#[derive(Default)]
pub struct Run {
    pub sessions: Vec<String>,
    /// By when they were last heard of. Empty if `watchdog` was not there.
    pub turns: Vec<Turn>,
    pub start: DateTime<Utc>,
    /// Set if a later run must be kept out.
    pub end: Option<DateTime<Utc>>,
    pub away: Option<Away>,
    entries: OnceCell<Vec<Entry>>,
}

impl Run {
    pub fn find(project: &Project, scope: &Scope) -> Result<Self> {
        let known: Vec<_> = runs::sessions(project)?
            .into_iter()
            .map(|session| session.id)
            .collect();
        let mut run = match scope {
            Scope::Absence(away) => return Self::of_absence(&known, away.clone()),
            Scope::Since(time) => Self::of(turns_since(&known, *time)?),
            Scope::Session(name) => {
                let named: Vec<_> = known.iter().filter(|id| id.starts_with(name)).collect();
                if named.len() > 1 && !named.contains(&name) {
                    bail!(
                        Failure::request(format!("{name:?} starts several sessions' ids"))
                            .hint(text::list(named, 5))
                    );
                }
                let id = named.iter().min().map_or(name, |id| id);
                let mut run = Self::of(turns_of(id)?);
                if let Some(last) = run.turns.last().filter(|_| known.first() != Some(id)) {
                    run.end = Some(end_of(last, &known)?);
                }
                run
            }
            Scope::Last => {
                let mut latest = known.iter().map(|id| turns_of(id));
                let turns = latest.find(|turns| !turns.as_ref().is_ok_and(Vec::is_empty));
                let turns = turns.transpose()?.unwrap_or_default();
                let covers = |away: &Away| turns.last().is_some_and(|turn| is_during(turn, away));
                if let Some(away) = away::latest(project)?.filter(covers) {
                    return Self::of_absence(&known, away);
                }
                Self::of(last_sitting(turns))
            }
        };
        if run.turns.is_empty() {
            run = Self::from_journal(project, scope)?;
        }
        if let (Scope::Session(name), true) = (scope, run.sessions.is_empty()) {
            bail!(
                Failure::request(format!("no session here is called {name:?}"))
                    .hint("`checkrein log` shows their ids")
            );
        }
        Ok(run)
    }

    fn of(mut turns: Vec<Turn>) -> Self {
        turns.sort_by_key(|turn| turn.last_seen);
        let mut sessions: Vec<String> = Vec::new();
        for turn in &turns {
            if !sessions.contains(&turn.session) {
                sessions.push(turn.session.clone());
            }
        }
        let start = turns
            .iter()
            .map(|turn| turn.started)
            .min()
            .unwrap_or_default();
        Self {
            sessions,
            turns,
            start,
            ..Self::default()
        }
    }

    fn of_absence(known: &[String], away: Away) -> Result<Self> {
        let mut turns = turns_since(known, away.since)?;
        turns.retain(|turn| is_during(turn, &away));
        Ok(Self {
            away: Some(away),
            ..Self::of(turns)
        })
    }

    /// Without `watchdog`, the other hooks' entries are all that tells of a session.
    fn from_journal(project: &Project, scope: &Scope) -> Result<Self> {
        let name = journal::project_name(project);
        let mut run = Self::default();
        for entry in journal::newest_first(Some(&name))?.take(MOST_ENTRIES) {
            let entry = entry?;
            let is_latest = run
                .sessions
                .first()
                .is_none_or(|first| *first == entry.session);
            let belongs = match scope {
                Scope::Since(time) => entry.time >= *time,
                Scope::Session(id) => is_latest && entry.session.starts_with(id),
                Scope::Last | Scope::Absence(_) => is_latest,
            };
            if belongs && !entry.session.is_empty() {
                run.start = entry.time;
                if !run.sessions.contains(&entry.session) {
                    run.sessions.push(entry.session);
                }
            }
        }
        Ok(run)
    }

    pub fn covers(&self, time: DateTime<Utc>) -> bool {
        time >= self.start && self.end.is_none_or(|end| time <= end)
    }

    /// Oldest first.
    pub fn entries(&self) -> Result<&[Entry]> {
        if let Some(entries) = self.entries.get() {
            return Ok(entries);
        }
        let mut entries = Vec::new();
        for entry in journal::newest_first(None)? {
            let entry = entry?;
            if entry.time < self.start {
                break;
            }
            if self.sessions.contains(&entry.session) {
                entries.push(entry);
            }
        }
        entries.reverse();
        Ok(self.entries.get_or_init(|| entries))
    }

    /// The work trees that it began its turns in, or moved to.
    pub fn roots(&self, project: &Project) -> Result<BTreeSet<PathBuf>> {
        let roots = self.turns.iter().map(|turn| turn.root.clone());
        let mut roots: BTreeSet<_> = roots.filter(|root| root.is_dir()).collect();
        if roots.is_empty() {
            roots.insert(project.own_root().to_owned());
        }
        for session in &self.sessions {
            let visited = checkrein_observer::visited(session)?.into_iter();
            roots.extend(visited.filter(|root| root.join(".git").exists()));
        }
        Ok(roots)
    }
}

/// Whether the agent has said that it is done, and a hook may yet send it back.
pub fn is_being_checked(session: &str) -> bool {
    CHECKERS.iter().any(|hook| is_ending_turn(session, hook))
}

/// Its hooks may run tests for some minutes more, but what the next turn does is no part of it.
fn end_of(last: &Turn, known: &[String]) -> Result<DateTime<Utc>> {
    let starts = turns_since(known, last.last_seen)?
        .into_iter()
        .map(|turn| turn.started);
    let later = starts.filter(|start| *start > last.last_seen);
    Ok(later.fold(last.last_seen + chrono::TimeDelta::minutes(10), Ord::min))
}

/// Asking for the report with its slash command starts a turn too, but that is no run.
fn turns_of(session: &str) -> Result<Vec<Turn>> {
    let own_command = format!("/{}:", WATCHDOG.plugin);
    let mut turns = runs::turns(session)?;
    turns.retain(|turn| turn.calls > 0 || !turn.prompt.starts_with(&own_command));
    Ok(turns)
}

fn is_during(turn: &Turn, away: &Away) -> bool {
    (turn.last_seen >= away.since || turn.ending == Ending::Running)
        && away.ended.is_none_or(|ended| turn.started <= ended)
}

fn turns_since(sessions: &[String], time: DateTime<Utc>) -> Result<Vec<Turn>> {
    let (mut turns, mut idle) = (Vec::new(), 0);
    for session in sessions {
        let mut own = turns_of(session)?;
        own.retain(|turn| turn.last_seen >= time || turn.ending == Ending::Running);
        idle += usize::from(own.is_empty());
        if idle > MOST_IDLE_SESSIONS {
            break;
        }
        turns.append(&mut own);
    }
    Ok(turns)
}

/// The turns since the host was last started.
fn last_sitting(mut turns: Vec<Turn>) -> Vec<Turn> {
    let is_break =
        |pair: &[Turn]| pair[0].closed_session || pair[0].host_process != pair[1].host_process;
    let first = turns
        .windows(2)
        .rposition(is_break)
        .map_or(0, |position| position + 1);
    turns.split_off(first)
}

impl Report {
    /// A run lasts until the checks at the end of its last turn are done.
    pub(crate) fn count_checking_time(&mut self, run: &Run, entries: &[Entry]) {
        let is_a_check = |entry: &&Entry| {
            run.covers(entry.time) && CHECKERS.iter().any(|hook| hook.name == entry.hook)
        };
        if let (Some(ended), Some(check)) = (self.ended, entries.iter().rfind(is_a_check)) {
            self.end_at(run, ended.max(check.time));
        }
    }

    fn end_at(&mut self, run: &Run, ended: DateTime<Utc>) {
        (self.started, self.ended) = (Some(run.start), Some(ended));
        self.seconds = Some((ended - run.start).num_seconds().max(0) as u64);
    }

    pub(crate) fn account_for(&mut self, run: &Run, is_halted: bool) {
        self.sessions.clone_from(&run.sessions);
        let limit = run.away.as_ref().and_then(|away| away.reached.clone());
        let working = run
            .turns
            .iter()
            .rfind(|turn| turn.ending == Ending::Running);
        let Some(last) = working.or(run.turns.last()) else {
            self.outcome = limit.as_ref().map(|_| Ending::Limit);
            self.started = (!run.sessions.is_empty()).then_some(run.start);
            let text = match (&run.away, self.started) {
                (Some(_), _) => "No agent is known to have worked here while you were away",
                (None, None) => "No run is recorded for this project",
                (None, Some(_)) => "How the run ended is not recorded",
            };
            self.reason = limit;
            return self.need(text.into(), Some("checkrein status"));
        };
        // A limit also ends a run by turning away the session that would have come next.
        (self.outcome, self.reason) = match limit {
            Some(limit) if working.is_none() => (Some(Ending::Limit), Some(limit)),
            _ => (Some(last.ending), last.reason.clone()),
        };
        let ended = if working.is_some() {
            Utc::now()
        } else {
            last.last_seen
        };
        self.end_at(run, ended);
        let sum =
            |part: fn(&Turn) -> u64| Some(run.turns.iter().map(part).fold(0, u64::saturating_add));
        self.calls = sum(|turn| turn.calls);
        (self.tokens, self.cached_tokens) =
            (sum(|turn| turn.tokens.new), sum(|turn| turn.tokens.cached));
        self.last_words = run
            .turns
            .iter()
            .rev()
            .take_while(|turn| turn.session == last.session)
            .find_map(|turn| turn.last_words.clone());

        for question in run.turns.iter().filter_map(|turn| turn.question.as_ref()) {
            self.need(
                format!("The agent is waiting for your answer. {question}"),
                None,
            );
        }
        let mut reasons = BTreeSet::new();
        for turn in run.turns.iter().rev() {
            let is_last = std::ptr::eq(turn, last);
            // The person knows of a turn that they stopped and then followed with another.
            let is_news = match turn.ending {
                Ending::Running | Ending::Finished => false,
                Ending::Halted | Ending::Interrupted => is_last || run.away.is_some(),
                Ending::Limit | Ending::Stuck | Ending::Failed => true,
            };
            if is_news && reasons.insert((turn.ending.to_string(), &turn.reason)) {
                let time = turn.last_seen.with_timezone(&Local).format("%H:%M");
                let reason = turn.reason.as_ref().map(|reason| format!(": {reason}"));
                let command =
                    (is_halted && turn.ending == Ending::Halted).then_some("checkrein resume");
                self.need(
                    format!("{} at {time}{}", turn.ending, reason.unwrap_or_default()),
                    command,
                );
            }
        }
        if let Some(limit) = self
            .reason
            .clone()
            .filter(|reason| last.reason.as_ref() != Some(reason))
        {
            self.need(limit, None);
        }
    }
}
