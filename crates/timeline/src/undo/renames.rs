//! Follows the agent's files to the names that the person has given them since.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::Result;
use checkrein_base::text;

use super::{Plan, Target};
use crate::{By, Change, Kind, Query, Step, Timeline};

const MOST_NAMED: usize = 5;

impl Timeline {
    /// `changes`, which come with their steps' numbers, each for the path where its file is now.
    pub(super) fn under_present_names(
        &self,
        plan: &mut Plan,
        mut changes: Vec<(i64, Change)>,
    ) -> Result<Vec<Change>> {
        let first = plan.steps.first().filter(|step| step.by == By::Agent);
        if let Some(first) = first.filter(|_| !matches!(plan.request.target, Target::Restore(..))) {
            let later = self.steps(&Query {
                from_step: Some(first.number),
                by: Some(By::Outside),
                ..Query::default()
            })?;
            let mut lost_sight_of = Vec::new();
            for step in &later {
                lost_sight_of.extend(follow(step, plan, &mut changes));
            }
            lost_sight_of.retain(|path| !path.exists());
            let names = text::list(
                lost_sight_of.iter().map(|path| self.shown(path)),
                MOST_NAMED,
            );
            if !names.is_empty() {
                plan.notes.push(format!(
                    "You have removed {names} since. If you moved that work to another file, it stays there."
                ));
            }
        }
        Ok(changes.into_iter().map(|(_, change)| change).collect())
    }
}

/// Applies the renames in `step` to the changes before it. Returns the agent's new files that may have been renamed and edited at once.
fn follow(step: &Step, plan: &mut Plan, changes: &mut [(i64, Change)]) -> Vec<PathBuf> {
    let files = || step.files.iter().filter(|change| !change.is_folder());
    let mut arrivals = HashMap::<_, Vec<_>>::new();
    for change in files().filter(|change| change.before.is_none()) {
        arrivals
            .entry(change.after.map(|entry| entry.id))
            .or_default()
            .push(&change.path);
    }
    let (mut renamed, mut gone) = (HashMap::new(), HashSet::new());
    for change in files().filter(|change| change.after.is_none()) {
        let Some(entry) = change.before.filter(|entry| entry.kind == Kind::File) else {
            continue;
        };
        let same = arrivals.get(&Some(entry.id)).map_or(&[][..], Vec::as_slice);
        // Files that are alike, as empty ones are, go by their names.
        let is_only_one = same.len() == 1 && entry.size > 0;
        let mut fitting = same
            .iter()
            .filter(|path| is_only_one || path.file_name() == change.path.file_name());
        match (fitting.next(), fitting.next()) {
            (Some(path), None) => drop(renamed.insert(&change.path, *path)),
            _ => drop(gone.insert(&change.path)),
        }
    }
    let has_other_arrivals = arrivals.values().flatten().count() > renamed.len();
    let mut unfollowed = Vec::new();
    for (_, change) in changes
        .iter_mut()
        .filter(|(number, _)| *number < step.number)
    {
        if let Some(&new_name) = renamed.get(&change.path) {
            if let Some(sign) = plan.signs.get(&change.path).cloned() {
                plan.signs.insert(new_name.clone(), sign);
            }
            change.path.clone_from(new_name);
        } else if has_other_arrivals && change.before.is_none() && gone.contains(&change.path) {
            unfollowed.push(change.path.clone());
        }
    }
    unfollowed
}
