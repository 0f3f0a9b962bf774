//! Where the work stands: the plan in hand, and what is not committed.

use checkrein_base::{secrets, text};
use checkrein_git::status::{self, Change, FileState};
use checkrein_git::{Checkout, Project};
use checkrein_plans::{Plan, PlanFile};
use checkrein_runtime::Result;

/// The project's plans: those with work left first, and of those the latest to change.
pub fn plans(project: &Project) -> Vec<(PlanFile, Result<Plan>)> {
    let files = checkrein_plans::find(project).into_iter();
    let mut plans: Vec<_> = files.map(|file| (file.clone(), file.read())).collect();
    plans.sort_by_cached_key(|(file, plan)| {
        let changed = file.path.metadata().and_then(|it| it.modified()).ok();
        let is_open = plan.as_ref().is_ok_and(|plan| !is_finished(plan));
        std::cmp::Reverse((is_open, changed))
    });
    plans
}

pub fn current_plan(project: &Project) -> Result<Option<Plan>> {
    let first = plans(project).into_iter().next();
    first.map(|(_, plan)| plan).transpose()
}

pub fn is_finished(plan: &Plan) -> bool {
    plan.status.as_deref() == Some("done") || (plan.total() > 0 && plan.next_open().is_none())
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

/// The start of `said` on one line, within `limit` characters.
pub fn excerpt(said: &str, limit: usize) -> String {
    let said = text::printable(said);
    let line = said.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

/// The same without secrets. They are masked before the cut, which could part one from its label.
pub fn masked_excerpt(said: &str, limit: usize) -> String {
    let head: String = said.chars().take(8 * limit).collect();
    excerpt(&secrets::mask(&text::printable(&head)), limit)
}
