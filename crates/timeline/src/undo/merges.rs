//! Merges and rebases that a step of the agent's began and left unfinished, as at a conflict.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use checkrein_base::os;

use super::Plan;
use crate::{Change, Fact, GitChange, Step};

/// Git has one of these for as long as one is under way.
const MARKS: &[&str] = &[
    "MERGE_HEAD", "SQUASH_MSG", "rebase-merge/onto", "rebase-apply/onto",
];

pub(super) struct Merge {
    /// From its beginning to its end, which may be yet to come.
    pub steps: RangeInclusive<i64>,
    /// Those that it merged, or left in conflict.
    files: HashSet<PathBuf>,
    /// Those that git was done with at once. A rebase may come back to any.
    settled: HashSet<PathBuf>,
}

impl Merge {
    pub fn is_about(&self, step: i64, path: &Path) -> bool {
        self.steps.contains(&step) && self.files.contains(path)
    }

    /// Whether what `step` did to `path` is the merging itself, or the resolving of a conflict.
    pub fn includes(&self, step: i64, path: &Path) -> bool {
        self.is_about(step, path) && (step == *self.steps.start() || !self.settled.contains(path))
    }
}

/// Those in the repository at `top` that began in one of the `own` among `steps`, and were not given up.
pub(super) fn begun(steps: &[Step], own: &[i64], top: &Path) -> Vec<Merge> {
    let changes =
        |step: &Step| Vec::from_iter(step.git.iter().filter(|git| git.repository == top).cloned());
    let mut merges = Vec::new();
    for (index, step) in steps
        .iter()
        .enumerate()
        .filter(|(_, step)| own.contains(&step.number))
    {
        let first = changes(step);
        if !first
            .iter()
            .any(|git| is_a_mark(git) && git.before.is_none())
        {
            continue;
        }
        let end = steps[index + 1..]
            .iter()
            .filter(|later| later.stands() || own.contains(&later.number))
            .find(|later| changes(later).iter().any(ends_one));
        let makes_a_commit = |git: &GitChange| git.fact.branch().is_some();
        if end.is_some_and(|end| !changes(end).iter().any(makes_a_commit)) {
            continue;
        }
        let staged = first.iter().filter_map(|git| match &git.fact {
            Fact::Staged(path) => Some((top.join(os::path_from_bytes(path)), &git.after)),
            _ => None,
        });
        let is_a_rebase = first
            .iter()
            .any(|git| matches!(&git.fact, Fact::File(name) if name.starts_with("rebase")));
        // A conflict has a line for each side.
        let settled = staged.clone().filter(|(_, entries)| {
            !is_a_rebase
                && entries
                    .as_ref()
                    .is_some_and(|entries| !entries.contains('\n'))
        });
        merges.push(Merge {
            steps: step.number..=end.map_or(i64::MAX, |end| end.number),
            settled: settled.map(|(path, _)| path).collect(),
            files: staged.map(|(path, _)| path).collect(),
        });
    }
    merges
}

/// Whether `step` ends a merge or a rebase with no commit, as `--abort` does.
pub(super) fn gives_up(step: &Step) -> bool {
    step.git.iter().any(ends_one) && step.git.iter().all(|git| git.fact.branch().is_none())
}

/// For each file that someone has put back by giving up a merge or a rebase, the steps that this has taken back.
pub(super) fn given_up(plan: &Plan) -> HashMap<&PathBuf, RangeInclusive<i64>> {
    let mut given_up = HashMap::new();
    for end in plan.others().filter(|step| step.stands() && gives_up(step)) {
        let earlier = plan.steps.iter().filter(|step| step.number < end.number);
        for back in &end.files {
            let began_there = |own: &Change| own.path == back.path && own.before == back.after;
            let first = earlier
                .clone()
                .rfind(|step| step.files.iter().any(began_there));
            given_up.extend(first.map(|first| (&back.path, first.number..=end.number)));
        }
    }
    given_up
}

pub(super) fn ends_one(git: &GitChange) -> bool {
    is_a_mark(git) && git.after.is_none()
}

fn is_a_mark(git: &GitChange) -> bool {
    matches!(&git.fact, Fact::File(name) if MARKS.contains(&name.as_str()))
}
