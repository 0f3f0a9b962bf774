//! Finding what a project already defines: its scripts, then pre-commit, then the tools that it has
//! settings for. The first of these that is installed wins.

mod exclusions;
mod flatten;
mod narrow;
mod pre_commit;
mod scripts;
mod tools;

use crate::step::Place;
use crate::{Occasion, Plan};

/// `place` is the file's own directory.
pub(crate) fn detect(place: Place, occasion: Occasion) -> Plan {
    let mut plan = Plan::nothing("the project defines nothing for this kind of file");
    let found = place
        .upward()
        .any(|above| scripts::detect(above, &mut plan))
        || place
            .upward()
            .any(|above| pre_commit::detect(above, &mut plan))
        || tools::detect(place, occasion, &mut plan);
    if !found && !plan.missing.is_empty() {
        plan.reason = format!("not installed: {}", plan.missing.join(", "));
    } else if !found && !plan.notes.is_empty() {
        plan.reason = "what the project defines cannot be used".into();
    } else if !found && !plan.kept_away.is_empty() {
        plan.reason = "it is not among the files that the project formats".into();
    }
    plan
}
