//! Reviews a change to a work tree for tests that were made to pass without a fix. The hook and
//! `checkrein review` both do it this way, and differ in what they compare with.

mod comparison;
mod put_right;
pub mod record;
mod since_commit;
mod since_point;
mod trials;

use checkrein_git::Project;
use checkrein_integrity::Role;
pub use checkrein_integrity::{Finding, FindingKind, Review, Strength, Trial};

pub use self::comparison::{Comparison, read};
pub use self::since_commit::SinceCommit;
pub use self::since_point::SincePoint;
pub use self::trials::Run;
pub(crate) use self::trials::Trials;
use crate::gate_settings::{self, Gate};
use crate::suites::{self, Suite};
use crate::work_tree::WorkTree;

/// The suites that the changes bear on, and that test-gate has consent to run.
pub fn consented_suites(comparison: &dyn Comparison, project: &Project, gate: &Gate) -> Vec<Suite> {
    if !gate.enabled {
        return Vec::new();
    }
    let root = comparison.root();
    let changes = comparison
        .changes()
        .iter()
        .filter(|change| Role::of(&change.path) != Role::Prose);
    let changed: Vec<_> = changes.map(|change| root.join(&change.path)).collect();
    let mut suites = suites::for_changes(&WorkTree::around(root), &changed, gate);
    suites.retain(|suite| gate_settings::may_run_in(project, &suite.directory));
    suites
}

/// What running the tests for a review came to.
#[derive(Debug, Default)]
pub struct Running {
    pub runs: Vec<Run>,
    /// Why a suite could not be run. Its findings are then those of reading alone.
    pub trouble: Vec<String>,
}

/// Settles `review` by running `suites`, within `limit` for all of them.
pub fn run(
    review: &mut Review,
    comparison: &dyn Comparison,
    suites: &[Suite],
    limit: std::time::Duration,
) -> Running {
    let deadline = std::time::Instant::now() + limit;
    let mut running = Running::default();
    let mut settled = Vec::new();
    for suite in suites {
        let mut trials = Trials::new(comparison, &suite.command, &suite.directory, deadline);
        let mut own = review.clone();
        if let Err(error) = own.run(comparison.changes(), &mut trials) {
            running.trouble.push(format!("{error:#}"));
            own = review.clone();
        }
        running.runs.append(&mut trials.runs);
        settled.push(own);
    }
    // One suite's passing clears nothing that another's failure, or its trouble, leaves standing.
    if let Some(joined) = settled.into_iter().reduce(Review::join) {
        *review = joined;
    }
    running
}
