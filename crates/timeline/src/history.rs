//! Questions about the past.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rusqlite::types::Value;
use rusqlite::{Row, params, params_from_iter};

use crate::database::{self, Packed, StoredPath, below, bytes, unpack};
use crate::database_files;
use crate::undo::partial;
use crate::{By, Change, Entry, Fact, GitChange, Kind, Point, Step, Timeline};

/// Selects steps. Every field that is set must match.
#[derive(Debug, Clone, Default)]
pub struct Query {
    /// Changes to files after this point.
    pub since: Option<Point>,
    /// Changes to files up to this point.
    pub until: Option<Point>,
    pub from_time: Option<chrono::DateTime<chrono::Utc>>,
    pub from_step: Option<i64>,
    pub to_step: Option<i64>,
    pub turn: Option<i64>,
    pub session: Option<String>,
    pub subagent: Option<String>,
    /// A call's id.
    pub call: Option<String>,
    pub by: Option<By>,
    /// Changes to files at or below this path.
    pub path: Option<PathBuf>,
    /// Only the newest so many steps.
    pub last: Option<usize>,
}

const CHANGE: &str = "path, before, after, ignored";

impl Timeline {
    /// What the matching steps come to together, by path. A change that was changed back is none.
    pub fn changes(&self, query: &Query) -> Result<Vec<Change>> {
        query.since.map_or(Ok(()), |point| self.check(point))?;
        let (condition, values) = Conditions::of(query).with_files(query).finish();
        let sql = format!(
            "SELECT {CHANGE} FROM changes JOIN steps ON number = step WHERE {condition} ORDER BY point"
        );
        self.net(self.rows(&sql, params_from_iter(values), change)?)
    }

    /// Oldest first.
    pub fn steps(&self, query: &Query) -> Result<Vec<Step>> {
        let mut conditions = Conditions::of(query);
        let files = Conditions::default().with_files(query);
        if !files.sql.is_empty() {
            let (condition, values) = files.finish();
            let sql = format!("number IN (SELECT step FROM changes WHERE {condition})");
            conditions.sql.push(sql);
            conditions.values.extend(values);
        }
        let (condition, mut values) = conditions.finish();
        values.push(query.last.map_or(-1, |last| last as i64).into());
        let sql = format!(
            "SELECT number, time, author, session, turn, subagent, call_id, call, beyond, undone, doubt
             FROM steps WHERE {condition} ORDER BY number DESC LIMIT ?"
        );
        let mut steps = self.rows(&sql, params_from_iter(values), step)?;
        steps.reverse();
        let partial_undos = self.partial_undos()?;
        for step in &mut steps {
            let changes = self.changes_of(&[step.number])?;
            step.files = self.net(changes.into_iter().map(|(_, change)| change))?;
            if let Some(path) = &query.path {
                step.files
                    .retain(|change| database_files::covers(path, &change.path));
            }
            step.git = self.git_changes_of(&[step.number])?;
            step.left_alone = partial::left_of(step, &partial_undos);
        }
        Ok(steps)
    }

    pub fn step(&self, number: i64) -> Result<Step> {
        let found = self.steps(&Query {
            from_step: Some(number),
            to_step: Some(number),
            ..Query::default()
        })?;
        let missing =
            || anyhow::anyhow!("there is no step {number}; `checkrein timeline` lists them");
        found.into_iter().next().ok_or_else(missing)
    }

    /// The session of the newest step that an agent made, unless that step is taken back.
    pub fn last_session_at_work(&self) -> Result<Option<String>> {
        let sql = "SELECT iif(undone, NULL, session) FROM steps WHERE author = ? ORDER BY number DESC LIMIT 1";
        self.value(sql, [By::Agent.name()])
    }

    /// Whether the newest matching step that changed a file is taken back now.
    pub fn is_last_undone(&self, query: &Query) -> Result<bool> {
        let (condition, values) = Conditions::of(query).with_files(query).finish();
        let sql = format!(
            "SELECT undone FROM changes JOIN steps ON number = step WHERE {condition} ORDER BY point DESC LIMIT 1"
        );
        Ok(self.value(&sql, params_from_iter(values))?.unwrap_or(false))
    }

    pub fn last_step_time(&self, by: By) -> Result<Option<chrono::DateTime<chrono::Utc>>> {
        let sql = "SELECT time FROM steps WHERE author = ? ORDER BY number DESC LIMIT 1";
        Ok(self.value(sql, [by.name()])?.map(database::time))
    }

    /// What `path` was at `point`.
    pub fn entry_at(&self, point: Point, path: &Path) -> Result<Option<Entry>> {
        self.check(point)?;
        let sql = "SELECT before FROM changes WHERE path = ? AND point > ? ORDER BY point LIMIT 1";
        match self
            .rows(sql, params![bytes(path), point.0], |row| unpack(row, 0))?
            .pop()
        {
            Some(before) => Ok(before),
            None => self.entry_now(path),
        }
    }

    /// What `path` was before the agent's latest unbroken run of changes to it: `Some(None)` if the
    /// agent made it. `None` if its last change is not the agent's, or if the agent only brought it
    /// there, by a move or from a stash.
    pub fn before_agent(&self, path: &Path) -> Result<Option<Option<Entry>>> {
        let sql = "SELECT before, after, step FROM changes WHERE path = ?1 AND point > (
                       SELECT coalesce(max(point), 0) FROM changes JOIN steps ON number = step
                       WHERE path = ?1 AND author != 'agent'
                   ) ORDER BY point";
        let run: Vec<(Option<Entry>, Option<Entry>, i64)> =
            self.rows(sql, [bytes(path)], |row| {
                Ok((unpack(row, 0)?, unpack(row, 1)?, row.get(2)?))
            })?;
        for (_, after, step) in &run {
            let sql = "SELECT 1 FROM git_changes WHERE step = ? AND fact = ?";
            if self
                .value::<bool>(sql, params![step, Packed(Fact::Stash)])?
                .is_some()
            {
                return Ok(None);
            }
            let Some(after) = after.filter(|after| after.size > 0) else {
                continue;
            };
            let sql = "SELECT path FROM changes WHERE step = ? AND before = ? AND after IS NULL";
            if let Some(StoredPath(source)) = self.value(sql, params![step, Packed(after)])?
                && !self.was_only_the_agents(&source)?
            {
                return Ok(None);
            }
        }
        Ok(run.first().map(|(before, ..)| *before))
    }

    fn was_only_the_agents(&self, path: &Path) -> Result<bool> {
        let sql = "SELECT before IS NULL, author FROM changes JOIN steps ON number = step
                   WHERE path = ? ORDER BY point";
        let changes: Vec<(bool, By)> = self.rows(sql, [bytes(path)], |row| row.try_into())?;
        let was_made = changes.first().is_some_and(|(is_new, _)| *is_new);
        Ok(was_made && changes.iter().all(|(_, by)| *by == By::Agent))
    }

    /// Each change with its step, in the order in which they were seen.
    pub(crate) fn changes_of(&self, steps: &[i64]) -> Result<Vec<(i64, Change)>> {
        let sql = format!(
            "SELECT {CHANGE}, step FROM changes WHERE step IN (SELECT value FROM json_each(?)) ORDER BY point"
        );
        let steps = serde_json::to_string(steps)?;
        self.rows(&sql, [steps], |row| Ok((row.get(4)?, change(row)?)))
    }

    /// What the small file at `path` has held, as far as there are copies.
    pub fn versions_of(&self, path: &Path) -> Result<Vec<Vec<u8>>> {
        const MOST_CHANGES: i64 = 200;
        const LARGEST: u64 = 64 << 10;
        let sql =
            format!("SELECT {CHANGE} FROM changes WHERE path = ? ORDER BY point DESC LIMIT ?");
        let changes = self.rows(&sql, params![bytes(path), MOST_CHANGES], change)?;
        let entries = changes
            .iter()
            .flat_map(|change| [change.before, change.after]);
        let mut seen = HashSet::new();
        Ok(entries
            .flatten()
            .filter(|entry| {
                entry.kind == Kind::File && entry.size <= LARGEST && seen.insert(entry.id)
            })
            .filter_map(|entry| self.read(&entry).ok())
            .collect())
    }

    pub(crate) fn git_changes_of(&self, steps: &[i64]) -> Result<Vec<GitChange>> {
        let sql = "SELECT repository, fact, before, after FROM git_changes
                   WHERE step IN (SELECT value FROM json_each(?)) ORDER BY rowid";
        self.rows(sql, [serde_json::to_string(steps)?], |row| {
            Ok(GitChange {
                repository: database::path(row, 0)?,
                fact: row.get::<_, Packed<_>>(1)?.0,
                before: row.get(2)?,
                after: row.get(3)?,
            })
        })
    }

    pub(crate) fn net(&self, changes: impl IntoIterator<Item = Change>) -> Result<Vec<Change>> {
        let mut by_path = BTreeMap::<PathBuf, Change>::new();
        for change in changes {
            let before = by_path
                .get(&change.path)
                .map_or(change.before, |first| first.before);
            by_path.insert(change.path.clone(), Change { before, ..change });
        }
        let mut net = Vec::new();
        for change in by_path.into_values() {
            let mode = |entry: Option<Entry>| entry.map(|entry| entry.mode);
            if mode(change.before) != mode(change.after)
                || !self.is_same(change.before, change.after)?
            {
                net.push(change);
            }
        }
        Ok(net)
    }

    fn check(&self, point: Point) -> Result<()> {
        let oldest = self
            .value("SELECT oldest FROM bounds", [])?
            .unwrap_or(i64::MAX);
        ensure!(
            oldest <= point.0 && point <= self.now()?,
            "the timeline no longer goes back that far"
        );
        Ok(())
    }
}

fn change(row: &Row) -> rusqlite::Result<Change> {
    Ok(Change {
        path: database::path(row, 0)?,
        before: unpack(row, 1)?,
        after: unpack(row, 2)?,
        ignored: row.get(3)?,
    })
}

fn step(row: &Row) -> rusqlite::Result<Step> {
    Ok(Step {
        number: row.get(0)?,
        time: database::time(row.get(1)?),
        by: row.get(2)?,
        session: row.get(3)?,
        turn: row.get(4)?,
        subagent: row.get(5)?,
        call_id: row.get(6)?,
        call: row.get(7)?,
        beyond: serde_json::from_str(&row.get::<_, String>(8)?).unwrap_or_default(),
        undone: row.get(9)?,
        doubt: unpack(row, 10)?.unwrap_or_default(),
        left_alone: Vec::new(),
        files: Vec::new(),
        git: Vec::new(),
    })
}

/// A `WHERE` clause with only the conditions that are set, so that SQLite can use its indexes.
#[derive(Default)]
struct Conditions {
    sql: Vec<String>,
    values: Vec<Value>,
}

impl Conditions {
    fn of(query: &Query) -> Self {
        let mut conditions = Self::default();
        conditions.add(
            "time >= ?",
            query.from_time.map(|time| time.timestamp_micros()),
        );
        conditions.add("number >= ?", query.from_step);
        conditions.add("number <= ?", query.to_step);
        conditions.add("turn = ?", query.turn);
        conditions.add("session = ?", query.session.clone());
        conditions.add("subagent = ?", query.subagent.clone());
        conditions.add("call_id = ?", query.call.clone());
        conditions.add("author = ?", query.by.map(|by| by.name().to_owned()));
        conditions
    }

    fn with_files(mut self, query: &Query) -> Self {
        self.add("point > ?", query.since.map(|point| point.0));
        self.add("point <= ?", query.until.map(|point| point.0));
        if let Some(path) = &query.path {
            let (first, last) = below(path);
            let mut names = database_files::parts_of(path);
            if !database_files::may_have_logs(path) {
                names.fill(path.clone());
            }
            self.sql
                .push("(path IN (?, ?, ?, ?) OR path >= ? AND path < ?)".into());
            self.values
                .extend(names.iter().map(|name| Value::from(bytes(name).to_vec())));
            self.values.extend([first, last].map(Value::from));
        }
        self
    }

    fn add(&mut self, sql: &str, value: Option<impl Into<Value>>) {
        if let Some(value) = value {
            self.sql.push(sql.to_owned());
            self.values.push(value.into());
        }
    }

    fn finish(mut self) -> (String, Vec<Value>) {
        self.sql.push("TRUE".into());
        (self.sql.join(" AND "), self.values)
    }
}
