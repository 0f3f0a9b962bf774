//! What test-gate let through without a pass.

use anyhow::Result;
use checkrein_base::text;
use checkrein_code_review::hooks::test_gate::untested::{Untested, UntestedSuite};
use checkrein_code_review::{TEST_GATE, ledger};
use checkrein_git::Project;
use checkrein_runtime::Deed;

use crate::Report;
use crate::run::Run;

/// Whether test-gate's last word was a pass.
pub(super) fn has_passed(run: &Run) -> Result<bool> {
    let entries = run.entries()?;
    let last_word = entries.iter().rfind(|entry| entry.hook == TEST_GATE.name);
    Ok(last_word.is_some_and(|entry| entry.outcome == Deed::Passed))
}

/// What test-gate could not test, unless the tests have run since, and the commits that still fail.
pub(super) fn add_untested(report: &mut Report, project: &Project, run: &Run) -> Result<()> {
    for entry in run.entries()? {
        let Some(untested) = entry.details::<Untested>() else {
            continue;
        };
        for commit in untested.commits.iter().filter(|commit| commit.stands()) {
            report.need(
                format!("Tests are red in a commit: {}", commit.cause),
                Some("git diff HEAD"),
            );
        }
        let mut later = ledger::runs_since(project.own_root(), entry.time)?;
        later.retain(|later| run.covers(later.time) && !later.ran_no_tests());
        for UntestedSuite { subject, cause } in untested.suites {
            let settles = |later: &ledger::Run| {
                subject
                    .as_ref()
                    .is_none_or(|subject| later.subject == *subject)
            };
            if !later.iter().any(settles) {
                let cause = text::excerpt(&cause, 300);
                report.need(format!("The changes are untested: {cause}"), None);
            }
        }
    }
    Ok(())
}
