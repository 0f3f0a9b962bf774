//! Which of a project's plans is the one in hand.

use anyhow::Result;
use checkrein_git::Project;

use crate::{Plan, PlanFile, TrackerSettings};

/// The project's plans: those with work left first, and of those the latest to change. Planning
/// tools keep every old plan, often unticked, so only the latest of the `plans` setting is among them.
pub fn by_relevance(project: &Project) -> Vec<(PlanFile, Result<Plan>)> {
    let changed = |file: &PlanFile| file.path.metadata().and_then(|file| file.modified()).ok();
    let found = TrackerSettings::load(project).nearest(project).into_iter();
    let (own, named): (Vec<_>, Vec<_>) = found.partition(|file| PlanFile::at(&file.path).is_some());
    let latest = named
        .into_iter()
        .max_by_key(|file| (!file.has_summary(), changed(file)));
    let files = own.into_iter().chain(latest);
    let mut plans: Vec<_> = files.map(|file| (file.clone(), file.read())).collect();
    plans.sort_by_cached_key(|(file, plan)| {
        let is_open = plan.as_ref().is_ok_and(|plan| !plan.is_finished());
        std::cmp::Reverse((is_open, changed(file)))
    });
    plans
}

pub fn current(project: &Project) -> Option<(PlanFile, Result<Plan>)> {
    by_relevance(project).into_iter().next()
}

impl Plan {
    pub fn is_finished(&self) -> bool {
        self.status.as_deref() == Some("done") || (self.total() > 0 && self.next_open().is_none())
    }
}
