//! Where the work stands: the plan in hand, and what is not committed.

use checkrein_git::status::{self, Change, FileState};
use checkrein_git::{Checkout, Project};
use checkrein_plans::Plan;
use checkrein_runtime::Result;

pub fn current_plan(project: &Project) -> Result<Option<Plan>> {
    checkrein_plans::current(project)
        .map(|(_, plan)| plan)
        .transpose()
}

/// One entry per file. A repository or a worktree inside this one is not a change to it.
pub fn uncommitted(checkout: &Checkout) -> Result<Vec<Change>> {
    let mut changes = status::read(checkout)?.changes;
    changes.retain(|change| change.file != FileState::Nested);
    // A file that is removed from the index alone is listed as deleted and as untracked.
    changes.sort_by(|a, b| a.path.cmp(&b.path));
    changes.dedup_by(|a, b| a.path == b.path);
    Ok(changes)
}
