//! Undos that were told to leave some files alone, and so have not taken their steps back whole.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use rusqlite::params;

use super::Plan;
use crate::database::{Packed, StoredPath};
use crate::{By, Query, Step, Timeline};

pub(crate) struct PartialUndo {
    number: i64,
    /// The steps that it marked as undone.
    steps: Vec<i64>,
    left_alone: Vec<StoredPath>,
}

impl Timeline {
    pub(super) fn note_left_alone(&self, step: i64, plan: &Plan) -> Result<()> {
        let paths = plan
            .problems
            .iter()
            .map(|problem| StoredPath(problem.path.clone()));
        if !plan.problems.is_empty() {
            let sql = "UPDATE steps SET left_alone = ? WHERE number = ?";
            self.execute(sql, params![Packed(Vec::from_iter(paths)), step])?;
        }
        Ok(())
    }

    /// Those that have not been taken back, the oldest first.
    pub(crate) fn partial_undos(&self) -> Result<Vec<PartialUndo>> {
        let sql = "SELECT number, flips, left_alone FROM steps WHERE left_alone NOT NULL AND NOT undone ORDER BY number";
        self.rows(sql, [], |row| {
            Ok(PartialUndo {
                number: row.get(0)?,
                steps: serde_json::from_str(&row.get::<_, String>(1)?).unwrap_or_default(),
                left_alone: row.get::<_, Packed<_>>(2)?.0,
            })
        })
    }

    /// If the last thing that an agent or an undo did was a partial undo: the steps that it was
    /// about, and then its own. Taking all of those back does the rest.
    pub fn rest_of_last_undo(&self) -> Result<Option<Vec<Step>>> {
        let Some(undo) = self.partial_undos()?.pop() else {
            return Ok(None);
        };
        let mut steps = self.steps(&Query {
            from_step: undo.steps.first().copied(),
            ..Query::default()
        })?;
        let is_later_work = |step: &Step| {
            step.number > undo.number
                && step.by == By::Agent
                && !step.undone
                && !step.files.is_empty()
        };
        if steps.iter().any(is_later_work) || steps.iter().all(|step| step.left_alone.is_empty()) {
            return Ok(None);
        }
        steps.retain(|step| step.number == undo.number || undo.steps.contains(&step.number));
        Ok(Some(steps))
    }
}

pub(crate) fn left_of(step: &Step, undos: &[PartialUndo]) -> Vec<PathBuf> {
    let own = undos
        .iter()
        .filter(|undo| step.undone && undo.steps.contains(&step.number));
    let left: Vec<_> = own.flat_map(|undo| &undo.left_alone).collect();
    if left.is_empty() {
        return Vec::new();
    }
    let files = step.files.iter().map(|change| change.path.clone());
    let repositories = step.git.iter().map(|change| change.repository.join(".git"));
    files
        .chain(BTreeSet::from_iter(repositories))
        .filter(|path| left.iter().any(|left| path.starts_with(&left.0)))
        .collect()
}
