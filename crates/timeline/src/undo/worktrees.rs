//! A worktree beside the project that the steps made, and that is gone again. Its making is not recorded, since a
//! worktree has a timeline of its own, so to take all of it back would bring back what was never there before.

use std::collections::BTreeSet;

use super::Plan;
use crate::Step;
use crate::calls::mentions;

/// What a step says of itself, among what it did beyond the files.
pub const MADE_A_WORKTREE: &str = "made a worktree";

pub(super) fn leave_out_passing(plan: &mut Plan) {
    let mut seen = BTreeSet::new();
    for at in 0..plan.steps.len() {
        let tops = plan.steps[at].git.iter().map(|git| git.repository.clone());
        let gone = Vec::from_iter(tops.filter(|top| seen.insert(top.clone()) && !top.exists()));
        for top in gone {
            let has_made_it = |step: &&mut Step| {
                step.beyond.iter().any(|deed| deed == MADE_A_WORKTREE)
                    && step.call.as_ref().is_some_and(|call| mentions(call, &top))
            };
            if let Some(maker) = plan.steps[..at].iter_mut().find(has_made_it) {
                maker.beyond.retain(|deed| deed != MADE_A_WORKTREE);
                plan.passing.push(top);
            }
        }
    }
}
