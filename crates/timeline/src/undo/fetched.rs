//! Work that the agent left on a branch, and that someone has since merged or checked out.
//!
//! That is their change, and stays. Nor could it be taken out safely: the agent may only have rebased, amended or squashed their commits.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use checkrein_base::text;

use super::Plan;
use super::commits::OwnCommits;
use super::merges::gives_up;
use crate::{Change, Entry, Id, Step, Timeline};

const MOST_NAMED: usize = 5;

impl Timeline {
    pub(super) fn note_fetched(&self, plan: &mut Plan) {
        let planned = HashSet::<_>::from_iter(plan.files.iter().map(|change| &change.path));
        let mut notes = Vec::new();
        for commits in &plan.commits {
            // For each file, the first step of others' that changed it afterwards, and all that they did to it.
            let mut since = BTreeMap::new();
            // Who gives up a merge or a rebase only gets back what they had.
            let is_later = |step: &&Step| step.number > commits.step && !gives_up(step);
            for step in plan.others().filter(is_later) {
                for change in step.files.iter().filter(|change| !change.is_folder()) {
                    let first = || (step.number, change.clone());
                    since.entry(&change.path).or_insert_with(first).1.after = change.after;
                }
            }
            since.retain(|path, _| !planned.contains(path));
            let fetched = since
                .values()
                .filter(|(_, change)| self.brings(change, commits));
            let (steps, names): (BTreeSet<i64>, Vec<_>) = fetched
                .map(|(step, change)| (*step, self.shown(&change.path)))
                .unzip();
            notes.extend(steps.first().map(|step| {
                format!(
                    "The agent's work on the branch {} is still in {}, as you have fetched it from there since. \
                     `checkrein restore {step} PATH` gets a file as it was before you did.",
                    text::one_line(&commits.branch),
                    text::list(names, MOST_NAMED)
                )
            }));
        }
        plan.notes.extend(notes);
    }

    /// Whether `change` gave its file any of what `commits` did to it.
    fn brings(&self, change: &Change, commits: &OwnCommits) -> bool {
        let Some([base, tip]) = commits.versions(&change.path) else {
            return false;
        };
        let [before, after] = change.ids();
        let lines = |id: Option<Id>| {
            let entry: Option<Entry> = id.and_then(|id| self.version_like(change, id));
            entry.map(|entry| self.lines_of(&entry)).unwrap_or_default()
        };
        let [work, gained] =
            [[base, tip], [before, after]].map(|[old, new]| &lines(new) - &lines(old));
        before != tip && (after == tip || work.intersection(&gained).count() * 2 > work.len())
    }
}
