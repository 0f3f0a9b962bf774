//! Where an undo must leave git as it is, what a pull, a merge or a switch of branch brought stays in the files too.
//! Otherwise the person's next commit would take other people's work out.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use checkrein_base::text;
use git2::{Oid, Repository};

use super::head_log::Stretch;
use super::{Plan, merges};
use crate::git::checkout_at;
use crate::git::facts::Facts;
use crate::{Change, Entry, Fact, Id, Step, Timeline};

const MOST_NAMED: usize = 5;

impl Timeline {
    /// `facts` are those of the repository at `top` as it is now.
    pub(super) fn keep_what_git_brought(
        &self,
        plan: &mut Plan,
        top: &Path,
        facts: Facts,
    ) -> Result<()> {
        let Some(checkout) = checkout_at(top) else {
            return Ok(());
        };
        let Ok(repository) = checkout.repository() else {
            return Ok(());
        };
        let own = plan.step_numbers();
        let merges = merges::begun(&plan.since, &own, top);
        let is_merged =
            |step: i64, path: &PathBuf| merges.iter().any(|merge| merge.includes(step, path));
        for step in &plan.steps {
            let merged = step
                .files
                .iter()
                .filter(|change| is_merged(step.number, &change.path));
            plan.brought
                .extend(merged.map(|change| (step.number, change.path.clone())));
        }
        let mut moves = moves_of_head(&plan.since, top, facts);
        moves.retain(|(index, _)| own.contains(&plan.since[*index].number));
        // Steps that came back to the commit where they began have brought nothing.
        if moves.first().map(|(_, [_, new])| new) == moves.last().map(|(_, [old, _])| old) {
            return Ok(());
        }
        for (index, [old, new]) in moves {
            let step = &plan.since[index];
            let id = |entry: Option<Entry>| entry.map_or([0; 20], |entry| entry.id.0);
            let changes: HashMap<_, _> = step
                .files
                .iter()
                .map(|change| (&change.path, change))
                .collect();
            let began = self.earliest_start(step, plan.since[..index].last())?;
            // The commits may have been pruned since.
            let brought = self.brought(&checkout, old, new, began);
            for (path, stretches) in brought.unwrap_or_default() {
                let path = top.join(path);
                let Some(change) = changes.get(&path) else {
                    if !merges
                        .iter()
                        .any(|merge| merge.is_about(step.number, &path))
                    {
                        plan.partly_brought.insert(path);
                    }
                    continue;
                };
                let own = [id(change.before), id(change.after)];
                if let [ids] = stretches[..]
                    && own.iter().zip(ids).all(|(own, id)| own == id.as_bytes())
                {
                    plan.brought.insert((step.number, path));
                } else if is_merged(step.number, &path) {
                    // The whole file stays.
                } else if let Some(entry) = self.bring_into(&repository, change, &stretches)? {
                    plan.with_brought.insert((step.number, path), entry);
                } else {
                    plan.partly_brought.insert(path);
                }
            }
        }
        Ok(())
    }

    /// The file as it was before `change`, with each of the `stretches` merged in. `None` if they do not merge.
    fn bring_into(
        &self,
        repository: &Repository,
        change: &Change,
        stretches: &[Stretch],
    ) -> Result<Option<Entry>> {
        let mut merged = change.before.filter(|_| !stretches.is_empty());
        for [old, new] in stretches {
            let entry = |id: &Oid| {
                Some(Entry {
                    id: Id(id.as_bytes().try_into().ok()?),
                    size: repository.find_blob(*id).ok()?.size() as u64,
                    ..merged?
                })
            };
            // To bring a change in is to take its opposite back.
            let opposite = Change {
                before: entry(new),
                after: entry(old),
                ..change.clone()
            };
            merged = self.merge(&opposite, merged)?;
        }
        Ok(merged)
    }

    /// In seconds, as git's log has it.
    pub(super) fn earliest_start(&self, step: &Step, previous: Option<&Step>) -> Result<i64> {
        let turn = step.turn.map(|turn| self.turn_numbered(turn)).transpose()?;
        let began = turn
            .flatten()
            .map(|turn| turn.time)
            .max(previous.map(|step| step.time));
        Ok(began.map_or(0, |time| time.timestamp()))
    }

    pub(super) fn note_brought(&self, plan: &mut Plan) -> Result<()> {
        let names = |paths: Vec<&PathBuf>| {
            let sorted = std::collections::BTreeSet::from_iter(paths);
            text::list(sorted.into_iter().map(|path| self.shown(path)), MOST_NAMED)
        };
        let mut changes = Vec::new();
        for step in &plan.steps {
            let is_brought =
                |change: &&Change| plan.brought.contains(&(step.number, change.path.clone()));
            changes.extend(step.files.iter().filter(is_brought).cloned());
        }
        let mut staying =
            HashSet::<_>::from_iter(self.net(changes)?.into_iter().map(|change| change.path));
        staying.extend(plan.with_brought.keys().map(|(_, path)| path.clone()));
        let mut kept = Vec::new();
        if !staying.is_empty() {
            // A switch back only takes away what the agent made on the other branch.
            let wanted: HashMap<_, _> = plan
                .files
                .iter()
                .map(|change| (&change.path, change.after))
                .collect();
            kept = self.net(plan.steps.iter().flat_map(|step| step.files.clone()))?;
            kept.retain(|change| {
                staying.contains(&change.path) && wanted.get(&change.path) != Some(&change.before)
            });
        }
        let kept = names(kept.iter().map(|change| &change.path).collect());
        let planned = plan.files.iter().map(|change| &change.path);
        let lost = names(
            planned
                .filter(|path| plan.partly_brought.contains(*path))
                .collect(),
        );
        if !kept.is_empty() {
            plan.notes.push(format!(
                "What a pull, a merge or a switch of branch brought stays too, in {kept}."
            ));
        }
        if !lost.is_empty() {
            plan.notes.push(format!(
                "Look at `git diff` before you commit: what a pull, a merge or a switch of branch brought may go with the agent's changes to {lost}."
            ));
        }
        Ok(())
    }
}

/// The index of each of `steps` that took HEAD from one commit to another, with both, the newest first. `facts` are as the last step left them.
fn moves_of_head(steps: &[Step], top: &Path, mut facts: Facts) -> Vec<(usize, [Oid; 2])> {
    let mut moves = Vec::new();
    for (index, step) in steps.iter().enumerate().rev() {
        let after = head_commit(&facts);
        for git in step.git.iter().filter(|git| git.repository == top) {
            match &git.before {
                Some(value) => facts.insert(git.fact.clone(), value.clone()),
                None => facts.remove(&git.fact),
            };
        }
        let moved = head_commit(&facts)
            .zip(after)
            .filter(|(old, new)| old != new);
        moves.extend(moved.map(|commits| (index, commits.into())));
    }
    moves
}

fn head_commit(facts: &Facts) -> Option<Oid> {
    let head = facts.get(&Fact::Head)?;
    checkrein_git::object_id(facts.get(&Fact::Ref(head.clone())).unwrap_or(head)).ok()
}
