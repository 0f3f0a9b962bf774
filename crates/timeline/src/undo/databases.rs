//! An SQLite database is several files, which are right only together, and only while no program has them open.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use anyhow::Result;
use checkrein_base::scratch::Scratch;
use checkrein_base::{classes, os};

use super::files::Runs;
use super::{Cause, Plan, write_entry};
use crate::contents::hash_file;
use crate::database_files::{database_of, is_database, parts_of};
use crate::{Change, Entry, Id, Timeline};

/// What each of its parts holds.
type State = [Option<Entry>; 4];

/// What others have done to a database since the steps that are taken back.
#[derive(PartialEq, Eq)]
pub(super) enum Since {
    /// At most they have opened and closed it, which moves its log into it.
    Read,
    Written,
}

impl Timeline {
    /// Gives each file of each database in `runs` one run, from before the first step that changed any of them.
    pub(super) fn gather_databases(
        &self,
        plan: &Plan,
        runs: &mut Runs,
    ) -> Result<HashMap<PathBuf, Since>> {
        let mut databases = BTreeSet::from_iter(runs.keys().map(|path| database_of(path)));
        databases.retain(|path| is_database(path));
        if databases.is_empty() {
            return Ok(HashMap::new());
        }
        let mut found = HashMap::new();
        for database in databases {
            let paths = parts_of(&database);
            let ignored = paths
                .iter()
                .filter_map(|path| runs.get(path))
                .any(|runs| runs[0].ignored);
            let mut now = State::default();
            for (entry, path) in now.iter_mut().zip(&paths) {
                let own = runs.get(path).cloned().unwrap_or_default();
                *entry = self.present(&Runs::from([(path.clone(), own)]))?[0];
            }
            let Some((start, since)) = self.wind_back(plan, &paths, now)? else {
                continue;
            };
            for ((path, before), after) in paths.into_iter().zip(start).zip(now) {
                let change = Change {
                    path: path.clone(),
                    before,
                    after,
                    ignored,
                };
                runs.insert(path, vec![change]);
            }
            found.insert(database, since);
        }
        Ok(found)
    }

    /// The state before the first of the plan's steps that changed one of `paths`, if one did.
    fn wind_back(
        &self,
        plan: &Plan,
        paths: &[PathBuf; 4],
        now: State,
    ) -> Result<Option<(State, Since)>> {
        let own = plan.step_numbers();
        let (mut state, mut start, mut since) = (now, None, Since::Read);
        for step in plan.since.iter().rev() {
            let after = state;
            for change in &step.files {
                if let Some(part) = paths.iter().position(|path| *path == change.path) {
                    state[part] = change.before;
                }
            }
            if state != after && own.contains(&step.number) {
                if since == Since::Read && !self.has_same_rows(after, start.unwrap_or(now)) {
                    since = Since::Written;
                }
                start = Some(state);
            }
        }
        Ok(start.map(|start| (start, since)))
    }

    fn has_same_rows(&self, one: State, other: State) -> bool {
        // The index is made anew from the log.
        one[..3] == other[..3]
            || matches!((self.settled(one), self.settled(other)), (Ok(one), Ok(other)) if one == other)
    }

    /// What the database's own file holds once SQLite has moved the log into it.
    fn settled(&self, state: State) -> Result<Id> {
        let scratch = Scratch::new("database")?;
        let copy = scratch.path().join("copy");
        for (entry, path) in state[..3].iter().zip(parts_of(&copy)) {
            if let Some(entry) = entry.filter(|entry| entry.kind == crate::Kind::File) {
                write_entry(self, &entry, &path)?;
            }
        }
        rusqlite::Connection::open(&copy)?
            .execute_batch("PRAGMA schema_version; PRAGMA wal_checkpoint(TRUNCATE)")?;
        Ok(hash_file(
            fs_err::File::open(&copy)?,
            copy.metadata()?.len(),
        )?)
    }

    /// Leaves alone the data that a program has open, and all of a database if one of its files is left.
    pub(super) fn check_databases(&self, plan: &mut Plan, databases: &HashMap<PathBuf, Since>) {
        let is_data = |path: &PathBuf| {
            databases.contains_key(path)
                || path.strip_prefix(&self.root).is_ok_and(classes::is_data)
        };
        let changed = plan.files.iter().map(|change| &change.path);
        let in_question = plan
            .problems
            .iter()
            .filter(|problem| problem.cause != Cause::Kept);
        let paths = changed.chain(in_question.map(|problem| &problem.path));
        let data = BTreeSet::from_iter(paths.map(|path| database_of(path)).filter(is_data));
        let mut left: HashMap<_, _> = (plan.problems.iter())
            .map(|problem| (database_of(&problem.path), problem.cause.clone()))
            .filter(|(database, _)| databases.contains_key(database))
            .collect();
        // The other problems may go, or change, once the program has ended.
        let open = os::writers_of(&Vec::from_iter(data));
        left.extend(
            open.into_iter()
                .map(|(path, program)| (path, Cause::InUse(program))),
        );
        let mut dropped = Vec::new();
        let mut stays = |path: &PathBuf| {
            let cause = left.get(&database_of(path));
            dropped.extend(cause.map(|cause| (path.clone(), cause.clone())));
            cause.is_none()
        };
        plan.files.retain(|change| stays(&change.path));
        plan.problems.retain(|problem| stays(&problem.path));
        dropped.sort_by(|one, other| one.0.cmp(&other.0));
        for (path, cause) in dropped {
            plan.add_problem(path, cause);
        }
    }
}
