//! How a run is going right now, for the status line and `checkrein status`.

use anyhow::Result;
use checkrein_code_review::hooks::test_integrity::sightings::{self, Sighting};
use checkrein_developer_safety::WATCHDOG;
use checkrein_developer_safety::limits::{self, Limit};
use checkrein_developer_safety::runs::{self, Ending, Turn};
use checkrein_git::Project;
use checkrein_runtime::away::{self, Away};
use checkrein_runtime::{journal, settings};
use chrono::{DateTime, TimeDelta, Utc};

use crate::run::is_being_checked;

/// A failed run that is older than this, and than the turn, is no news.
const RECENT: TimeDelta = TimeDelta::hours(24);
const MOST_ENTRIES: usize = 500;
/// Over a shorter time, one reply would pass for a high rate.
const SHORTEST_SPAN: i64 = 60;

pub struct Pulse {
    pub turn: Option<Turn>,
    pub away: Option<Away>,
    /// The one of which most is used.
    pub nearest_limit: Option<Limit>,
}

impl Pulse {
    /// Of `session`, or else of the project's latest.
    pub fn of(project: &Project, session: Option<&str>) -> Result<Self> {
        let session = match session {
            Some(session) => Some(session.to_owned()),
            None => runs::sessions(project)?
                .into_iter()
                .next()
                .map(|session| session.id),
        };
        let mut turn = session
            .map(|session| runs::latest_turn(&session))
            .transpose()?
            .flatten();
        if let Some(turn) = &mut turn
            && turn.ending == Ending::Finished
            && is_being_checked(&turn.session)
        {
            turn.ending = Ending::Running;
        }
        let (away, loaded) = (away::find(project)?, settings::load(&WATCHDOG, project));
        let working = turn.as_ref().filter(|turn| turn.ending == Ending::Running);
        let limits = limits::all(&loaded, working, away.as_ref());
        let nearest_limit = limits
            .first()
            .copied()
            .filter(|_| loaded.enabled != Some(false));
        Ok(Self {
            turn,
            away,
            nearest_limit,
        })
    }

    pub fn question(&self) -> Option<&str> {
        self.turn.as_ref()?.question.as_deref()
    }

    /// Over the turn so far, while it runs.
    pub fn tokens_a_minute(&self) -> Option<u64> {
        let turn = self
            .turn
            .as_ref()
            .filter(|turn| turn.ending == Ending::Running && turn.tokens.new > 0)?;
        let seconds = (Utc::now() - turn.started).num_seconds().max(SHORTEST_SPAN);
        Some(turn.tokens.new.saturating_mul(60) / seconds as u64)
    }
}

/// A command whose last run failed.
pub struct Red {
    pub command: String,
    /// Otherwise it is some other check of a task's.
    pub runs_tests: bool,
    /// How many tests failed, if it said.
    pub failed: Option<u64>,
    pub time: DateTime<Utc>,
    /// No file has changed since.
    pub is_current: bool,
}

/// Those in this work tree, tests first. With none on record, the last run that `session` made itself.
pub fn red_runs(project: &Project, session: Option<&str>) -> Result<Vec<Red>> {
    let is_here =
        |run: &checkrein_code_review::ledger::Run| run.directory.starts_with(project.own_root());
    let mut runs = crate::proofs::last_runs(project, Utc::now() - RECENT, is_here)?;
    // A digest of the files costs time, which the status line has little of.
    if runs.iter().all(|run| run.passed) {
        let seen = session.map(sightings::all).transpose()?.unwrap_or_default();
        let is_latest = |last: &Sighting| runs.iter().all(|run| run.time < last.time);
        let last = seen.into_iter().max_by_key(|sighting| sighting.time);
        let red =
            last.filter(|last| last.is_red() && is_latest(last) && last.time > Utc::now() - RECENT);
        return Ok(Vec::from_iter(red.map(|last| {
            Red {
                runs_tests: true,
                failed: last
                    .counts
                    .map(|counts| counts.failed)
                    .filter(|&failed| failed > 0),
                is_current: crate::proofs::changed_since(project, &last.root, last.point)
                    .is_none_or(|files| files == 0),
                time: last.time,
                command: last.command,
            }
        })));
    }
    let present = crate::proofs::replace_outdated(project, &mut runs)?;
    let failed = runs.into_iter().filter(|run| !run.passed);
    let mut red: Vec<_> = failed
        .map(|run| Red {
            runs_tests: crate::proofs::runs_tests(&run),
            failed: run
                .counts
                .map(|counts| counts.failed)
                .filter(|&failed| failed > 0),
            is_current: present.iter().any(|other| other.tree == run.tree),
            time: run.time,
            command: run.command,
        })
        .collect();
    red.sort_by_key(|red| !red.runs_tests);
    Ok(red)
}

/// The hooks whose last entry for `session` is a failure, each with what it said.
pub fn broken_hooks(session: &str) -> Result<Vec<(String, String)>> {
    let (mut seen, mut broken) = (std::collections::HashSet::new(), Vec::new());
    for entry in journal::newest_first(None)?.take(MOST_ENTRIES) {
        let entry = entry?;
        if entry.session == session && seen.insert(entry.hook.clone()) && entry.is_breakdown() {
            broken.push((entry.hook, entry.reason));
        }
    }
    Ok(broken)
}
