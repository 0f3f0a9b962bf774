//! Work that the agent stashed, and that someone else has brought back already. An undo must not do so again.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use git2::{Commit, Repository};

use super::Plan;
use crate::git::checkout_at;
use crate::{Change, Entry, Fact, Id, Step, Timeline};

impl Timeline {
    /// Those files, each with the step that stashed it.
    pub(super) fn unstashed_since(&self, plan: &Plan) -> HashSet<(i64, PathBuf)> {
        let mut unstashed = HashSet::new();
        for step in &plan.steps {
            let Some((top, [before, after])) = stashes(step) else {
                continue;
            };
            let made = &after - &before;
            let later = Vec::from_iter(
                plan.others()
                    .filter(|later| later.stands() && later.number > step.number),
            );
            let pops_it = |later: &&Step| {
                stashes(later)
                    .is_some_and(|(_, [before, after])| !(&before - &after).is_disjoint(&made))
            };
            let pops = Vec::from_iter(later.iter().copied().filter(pops_it));
            let repository = checkout_at(top).and_then(|checkout| checkout.repository().ok());
            let is_stashed = |change: &Change| {
                let is_in = |stash: &String| only_stashes(change, top, repository.as_ref()?, stash);
                made.iter().any(|stash| is_in(stash) == Some(true))
            };
            for change in &step.files {
                let since = |steps: &[&Step]| {
                    let changes = steps.iter().flat_map(|step| &step.files);
                    Vec::from_iter(
                        changes
                            .filter(|other| other.path == change.path)
                            .map(|other| other.after),
                    )
                };
                let is_back = || {
                    !pops.is_empty()
                        || since(&later)
                            .into_iter()
                            .any(|now| self.has_the_work(change, now))
                };
                let has_come_back = change.after.is_none() && !since(&pops).is_empty();
                if has_come_back || is_back() && is_stashed(change) {
                    unstashed.insert((step.number, change.path.clone()));
                }
            }
        }
        unstashed
    }

    /// `git stash apply` leaves no trace but this: `now` has at least half of the lines that `stashing` took away.
    fn has_the_work(&self, stashing: &Change, now: Option<Entry>) -> bool {
        let lines =
            |entry: Option<Entry>| entry.map(|entry| self.lines_of(&entry)).unwrap_or_default();
        let work = &lines(stashing.before) - &lines(stashing.after);
        !work.is_empty() && work.intersection(&lines(now)).count() * 2 >= work.len()
    }
}

/// The repository whose stash `step` changed, and that stash's entries before and after.
fn stashes(step: &Step) -> Option<(&Path, [HashSet<String>; 2])> {
    let git = step.git.iter().find(|git| git.fact == Fact::Stash)?;
    let entries = [&git.before, &git.after].map(|list| {
        list.iter()
            .flat_map(|list| list.lines())
            .map(str::to_owned)
            .collect()
    });
    Some((&git.repository, entries))
}

/// Whether `change` is no more than what making `stash` did to that file.
fn only_stashes(change: &Change, top: &Path, repository: &Repository, stash: &str) -> Option<bool> {
    let id = checkrein_git::object_id(stash.split(' ').next()?).ok()?;
    let (stash, path) = (
        repository.find_commit(id).ok()?,
        change.path.strip_prefix(top).ok()?,
    );
    let version_in = |commit: &Commit| version_in(commit, path);
    // Its first parent is the commit that it was made on, and a third has the untracked files.
    let kept = version_in(&stash).or_else(|| version_in(&stash.parent(2).ok()?));
    let sides = [change.before, change.after].map(|entry| entry.map(|entry| entry.id));
    Some(!change.is_folder() && sides == [kept, version_in(&stash.parent(0).ok()?)])
}

pub(super) fn version_in(commit: &Commit, path: &Path) -> Option<Id> {
    let entry = commit.tree().ok()?.get_path(path).ok()?;
    Id::parse(&entry.id().to_string()).ok()
}
