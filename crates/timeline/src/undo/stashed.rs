//! Work that the agent stashed, and that someone else has brought back into the files.
//! An undo must not bring it back again, and must take the agent's share out.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use checkrein_base::text;
use git2::Repository;

use super::Plan;
use super::commits::{commit_named, version_in};
use super::switches::is_a_switch;
use crate::git::checkout_at;
use crate::{Change, Entry, Fact, Id, Step, Timeline};

/// For each file, the step that stashed it and its committed version.
pub(super) type LeftInStash = BTreeMap<PathBuf, (i64, Option<Entry>)>;

pub(super) fn start_from_commit(left: &LeftInStash, step: i64, change: &mut Change) {
    if let Some((_, committed)) = left
        .get(&change.path)
        .filter(|(stashed, _)| *stashed == step)
    {
        change.before = *committed;
    }
}

/// A step that made stashes, and what others did afterwards.
struct Stashing<'a> {
    top: &'a Path,
    repository: Option<Repository>,
    made: HashSet<String>,
    later: Vec<&'a Step>,
    /// Those of the later steps that took one of the stashes off the list.
    pops: Vec<&'a Step>,
}

impl<'a> Stashing<'a> {
    fn of(step: &'a Step, plan: &'a Plan) -> Option<Self> {
        let (top, [before, after]) = stashes(step)?;
        let made = &after - &before;
        let is_later = |later: &&Step| later.stands() && later.number > step.number;
        let later = Vec::from_iter(plan.others().filter(is_later));
        let pops_it = |later: &&Step| takes_off(later, &made);
        Some(Self {
            top,
            repository: checkout_at(top).and_then(|checkout| checkout.repository().ok()),
            pops: later.iter().copied().filter(pops_it).collect(),
            later,
            made,
        })
    }

    /// Whether nobody has taken its stashes off the list since.
    fn is_still_there(&self, plan: &Plan) -> bool {
        let mut lists = plan.since.iter().rev().filter_map(stashes);
        let last = lists.find(|(top, _)| *top == self.top);
        last.is_some_and(|(_, [_, after])| self.made.is_subset(&after))
    }

    /// As [`versions_in`], for each stash.
    fn versions(&self, path: &Path) -> impl Iterator<Item = [Option<Id>; 2]> {
        self.made.iter().filter_map(move |stash| {
            versions_in(
                self.repository.as_ref()?,
                stash,
                path.strip_prefix(self.top).ok()?,
            )
        })
    }
}

impl Timeline {
    /// What a call changed and stashed at once shows in none of its files. Once someone has brought it back, it is there to
    /// be undone. Each such change comes with its step, and stands in for what that step did to the file.
    pub(super) fn edits_in_stashes(&self, plan: &Plan) -> Vec<(i64, Change)> {
        let mut edits = Vec::new();
        for step in &plan.steps {
            let Some(stashing) = Stashing::of(step, plan) else {
                continue;
            };
            let mut seen = HashSet::new();
            for later in &stashing.later {
                let is_a_pop = stashing.pops.iter().any(|pop| pop.number == later.number);
                for back in later.files.iter().filter(|back| !back.is_folder()) {
                    let edit = stashing.versions(&back.path).find_map(|[base, kept]| {
                        let entry = |id: Option<Id>| self.version_like(back, id?);
                        let own = step.files.iter().find(|own| own.path == back.path);
                        let edit = Change {
                            before: own.map_or_else(|| entry(base), |own| own.before),
                            after: entry(kept),
                            ..back.clone()
                        };
                        let is_edited = base != kept && edit.before.map(|entry| entry.id) != kept;
                        let is_whole = edit.after.is_some() == kept.is_some();
                        let is_back = is_a_pop || back.after.map(|entry| entry.id) == kept;
                        (is_edited && is_whole && is_back).then_some(edit)
                    });
                    let edit = edit.filter(|_| seen.insert(&back.path));
                    edits.extend(edit.map(|edit| (step.number, edit)));
                }
            }
        }
        edits
    }

    /// For an undo that must stay on another branch than the steps began on. What they stashed before they left
    /// belongs to that first branch, and so stays in the stash.
    pub(super) fn leave_in_stash(&self, plan: &mut Plan, top: &Path) {
        let mut left = LeftInStash::new();
        let first_switch = plan.steps.iter().position(is_a_switch);
        for step in &plan.steps[..first_switch.map_or(0, |at| at + 1)] {
            let stashing = Stashing::of(step, plan).filter(|stashing| stashing.top == top);
            let Some(stashing) = stashing.filter(|stashing| stashing.is_still_there(plan)) else {
                continue;
            };
            for change in step.files.iter().filter(|change| !change.is_folder()) {
                let before = change.before.map(|entry| entry.id);
                let mut versions = stashing.versions(&change.path);
                if let Some([base, _]) =
                    versions.find(|[base, kept]| base != kept && before == *kept)
                {
                    let committed = base.and_then(|base| self.version_like(change, base));
                    left.insert(change.path.clone(), (step.number, committed));
                }
            }
        }
        for step in plan.since.iter_mut().chain(&mut plan.steps) {
            for change in &mut step.files {
                start_from_commit(&left, step.number, change);
            }
        }
        let names = text::list(left.keys().map(|path| self.shown(path)), 5);
        plan.notes.extend((!left.is_empty()).then(|| {
            format!("The uncommitted work in {names} stays in the stash. Commit this undo and switch back, and `git stash pop` gets it.")
        }));
        plan.left_in_stash.extend(left);
    }

    /// The file of `change` with the content `id`.
    pub(super) fn version_like(&self, change: &Change, id: Id) -> Option<Entry> {
        let size = self.read_content(id).ok()?.len() as u64;
        Some(Entry {
            id,
            size,
            ..change.after.or(change.before)?
        })
    }

    /// Those files, each with the step that stashed it.
    pub(super) fn unstashed_since(&self, plan: &Plan) -> HashSet<(i64, PathBuf)> {
        let mut unstashed = HashSet::new();
        for step in &plan.steps {
            let Some(stashing) = Stashing::of(step, plan) else {
                continue;
            };
            let Stashing { later, pops, .. } = &stashing;
            let own = Vec::from_iter(plan.steps.iter().filter(|own| own.number > step.number));
            let is_fetched_by_steps = own.iter().any(|own| takes_off(own, &stashing.made));
            let is_stashed = |change: &Change| {
                let sides = change.ids();
                let mut versions = stashing.versions(&change.path);
                !change.is_folder() && versions.any(|[base, kept]| sides == [kept, base])
            };
            for change in &step.files {
                let since = |steps: &[&Step]| {
                    let changes = steps.iter().flat_map(|step| &step.files);
                    let changes = changes.filter(|other| other.path == change.path);
                    Vec::from_iter(changes.map(|other| other.after))
                };
                let has_the_work =
                    |now: &Option<Entry>| *now == change.before || self.has_the_work(change, *now);
                // What the steps fetched themselves is taken back with them, and so must be put back.
                if is_fetched_by_steps && !since(&own).is_empty()
                    || since(&own).iter().any(has_the_work)
                {
                    continue;
                }
                let is_back = || !pops.is_empty() || since(later).iter().any(has_the_work);
                let has_come_back = change.after.is_none() && !since(pops).is_empty();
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

/// Whether `step` popped or dropped any of `made`.
fn takes_off(step: &Step, made: &HashSet<String>) -> bool {
    stashes(step).is_some_and(|(_, [before, after])| !(&before - &after).is_disjoint(made))
}

/// The repository whose stash `step` changed, and that stash's entries before and after.
pub(super) fn stashes(step: &Step) -> Option<(&Path, [HashSet<String>; 2])> {
    let git = step.git.iter().find(|git| git.fact == Fact::Stash)?;
    let entries = [&git.before, &git.after].map(|list| {
        list.iter()
            .flat_map(|list| list.lines())
            .map(str::to_owned)
            .collect()
    });
    Some((&git.repository, entries))
}

/// The file in the commit that `stash` was made on, and in the stash.
pub(super) fn versions_in(
    repository: &Repository,
    stash: &str,
    path: &Path,
) -> Option<[Option<Id>; 2]> {
    let stash = commit_named(repository, stash.split(' ').next()?)?;
    // A third parent has the untracked files.
    let untracked = || version_in(&stash.parent(2).ok()?, path);
    let kept = version_in(&stash, path).or_else(untracked);
    Some([version_in(&stash.parent(0).ok()?, path), kept])
}
