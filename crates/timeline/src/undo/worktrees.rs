//! A worktree beside the project that the steps made and removed again. Only its removal is recorded, since a
//! worktree has a timeline of its own, so to take all of it back would bring back what was never there before.

use std::path::PathBuf;

use super::Plan;
use crate::calls::mentions;
use crate::{Fact, Step};

/// What a step says of itself, among what it did beyond the files.
pub const MADE_A_WORKTREE: &str = "made a worktree";

pub(super) fn leave_out_passing(plan: &mut Plan) {
    for at in 0..plan.steps.len() {
        let (earlier, [step, ..]) = plan.steps.split_at_mut(at) else {
            continue;
        };
        for top in removed_by(step) {
            let has_made_it = |step: &&mut Step| {
                step.beyond.iter().any(|deed| deed == MADE_A_WORKTREE)
                    && step.call.as_ref().is_some_and(|call| mentions(call, &top))
            };
            if let Some(maker) = earlier.iter_mut().find(has_made_it) {
                maker.beyond.retain(|deed| deed != MADE_A_WORKTREE);
                plan.passing.push(top);
            }
        }
    }
}

fn removed_by(step: &Step) -> Vec<PathBuf> {
    let git = step.git.iter();
    let removed = git.filter(|git| git.fact == Fact::Repository && git.after.is_none());
    removed.map(|git| git.repository.clone()).collect()
}
