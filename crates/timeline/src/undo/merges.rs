//! Merges and rebases that a step of the agent's began and left unfinished, as at a conflict.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use checkrein_base::os;

use crate::{Fact, GitChange, Step};

/// Git has one of these for as long as one is under way.
const MARKS: &[&str] = &[
    "MERGE_HEAD", "SQUASH_MSG", "rebase-merge/onto", "rebase-apply/onto",
];

pub(super) struct Merge {
    /// From its beginning to its end, which may be yet to come.
    pub steps: RangeInclusive<i64>,
    /// Those that it merged, or left in conflict.
    pub files: HashSet<PathBuf>,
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
            Fact::Staged(path) => Some(top.join(os::path_from_bytes(path))),
            _ => None,
        });
        merges.push(Merge {
            steps: step.number..=end.map_or(i64::MAX, |end| end.number),
            files: staged.collect(),
        });
    }
    merges
}

pub(super) fn ends_one(git: &GitChange) -> bool {
    is_a_mark(git) && git.after.is_none()
}

fn is_a_mark(git: &GitChange) -> bool {
    matches!(&git.fact, Fact::File(name) if MARKS.contains(&name.as_str()))
}
