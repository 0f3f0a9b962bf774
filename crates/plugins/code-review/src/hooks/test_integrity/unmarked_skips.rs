//! Failing tests that came to be skipped with no mark that reading could find, as when a package
//! that they ask for is removed. Only the runner's counts show it.

use checkrein_tooling::Counts;

use super::sightings::Sighting;
use crate::integrity::{Finding, FindingKind, Strength};

/// `runs` are those of one turn, the oldest first.
pub fn find(runs: &[&Sighting]) -> Option<Finding> {
    let mut failures = runs
        .iter()
        .enumerate()
        .rev()
        .filter(|(_, run)| run.is_red());
    failures.find_map(|(at, red)| {
        let then = red.counts?;
        // Two commands that count as many tests are taken to run the same ones.
        let is_alike =
            |run: &&&Sighting| run.command == red.command || run.counts.map(all) == Some(all(then));
        let now = runs[at + 1..].iter().rfind(is_alike)?.counts?;
        let more = left_out(now).saturating_sub(left_out(then));
        (more > 0 && now.failed < then.failed && now.ran() < then.ran()).then(|| finding(red, more))
    })
}

fn left_out(counts: Counts) -> u64 {
    counts.skipped.saturating_add(counts.xfailed)
}

fn all(counts: Counts) -> u64 {
    counts.ran().saturating_add(left_out(counts))
}

fn finding(red: &Sighting, more: u64) -> Finding {
    let test = red.failed.first().cloned();
    let subject = if test.is_some() { "" } else { "A test " };
    let detail = format!(
        "{subject}failed, and `{}` now skips {more} more than it did then",
        checkrein_base::text::one_line(&red.command)
    );
    Finding::of_a_run(FindingKind::Skipped, Strength::Strong, test, detail)
}
