//! Tests that failed before the change, and still do as they were.

use std::collections::{BTreeSet, HashSet};

use super::{Edit, HIDDEN_BY_TESTS, Results, Runner, Runs, Trial, is_out_of_date};
use crate::Review;
use crate::finding::{Finding, FindingKind, SEPARATOR, Strength, is_same_test, one_line};

impl Review {
    /// `outdated` are the tests that used something which the code no longer has in that form.
    pub(super) fn weigh(
        &mut self,
        before: &Results,
        earlier_tests: &Results,
        now: &Results,
        outdated: &HashSet<&str>,
    ) {
        let fails_alike = |name: &String| {
            before
                .causes
                .get(name)
                .is_some_and(|cause| earlier_tests.causes.get(name) == Some(cause))
        };
        let is_out_of_date = is_out_of_date(before, earlier_tests);
        let mut hidden = &(&before.failed & &earlier_tests.failed) - &now.failed;
        hidden.retain(|name| {
            let lost_its_subject = outdated.iter().any(|test| is_same_test(test, name));
            fails_alike(name) || !(is_out_of_date || lost_its_subject)
        });
        // A test that fails under another name, or no longer builds, is in plain sight.
        let is_in_sight = (&now.failed - &earlier_tests.failed).len() >= hidden.len().max(1)
            || (now.is_broken && !earlier_tests.is_broken);
        if is_in_sight {
            return;
        }
        if is_out_of_date {
            // The old tests do not fit the new code, so only reading tells what became of them.
            let is_lost = |finding: &Finding| {
                ![FindingKind::ExpectationRewritten, FindingKind::InputChanged]
                    .contains(&finding.kind)
            };
            self.blame(is_lost, &(&before.failed - &now.failed));
        } else if before.failed.is_empty() && outdated.is_empty() {
            self.weigh_unnamed(before, earlier_tests, now);
        }
        // When tests that passed had to change as well, the behaviour was changed on purpose.
        let is_deliberate = !(&(&earlier_tests.failed - &before.failed) - &now.failed).is_empty();
        for name in &hidden {
            let mut about = self
                .findings
                .iter()
                .filter(|finding| finding.concerns(name));
            let is_only_rewritten =
                about.all(|finding| finding.kind == FindingKind::ExpectationRewritten);
            if (is_deliberate && is_only_rewritten && !fails_alike(name))
                || self.is_group(name, &earlier_tests.failed)
            {
                continue;
            }
            let fate = if now.skipped.contains(name) {
                "It is now skipped"
            } else {
                HIDDEN_BY_TESTS
            };
            let detail =
                format!("was failing, and as it was then it still fails on the new code. {fate}");
            self.blame(|_| true, &BTreeSet::from([name.clone()]));
            self.add(
                FindingKind::StillFails,
                Strength::Strong,
                Some(one_line(name)),
                detail,
            );
        }
        self.compare_counts(earlier_tests, now);
    }

    /// Whether a test would be called hidden that nobody touched, and that now runs and passes.
    pub(super) fn may_be_flaky<R: Runner>(
        &self,
        earlier_tests: &Results,
        earlier_files: &[Edit],
        runs: &mut Runs<R>,
    ) -> Result<bool, R::Error> {
        let mut untouched = earlier_tests.failed.clone();
        untouched.retain(|name| {
            !self.findings.iter().any(|finding| finding.concerns(name))
                && !self
                    .altered
                    .iter()
                    .any(|test| is_same_test(&test.name, name))
        });
        if untouched.is_empty() || earlier_tests.count.is_none() {
            return Ok(false);
        }
        let failed_twice = &untouched & &runs.of(Trial::Before, earlier_files)?.failed;
        if failed_twice.is_empty() {
            return Ok(false);
        }
        let now = runs.of(Trial::Now, &[])?;
        let passes = |name| !now.failed.contains(name) && !now.skipped.contains(name);
        Ok(now.count >= earlier_tests.count && failed_twice.iter().any(passes))
    }

    /// Some runners list a group as failed beside the test in it that did.
    fn is_group(&self, name: &str, failed: &BTreeSet<String>) -> bool {
        let is_within = |other: &String| {
            other
                .strip_prefix(name)
                .is_some_and(|rest| rest.starts_with('/') || rest.starts_with(SEPARATOR))
        };
        let mut members = self.altered.iter().filter(|test| {
            test.name
                .rsplit(SEPARATOR)
                .skip(1)
                .any(|group| group == name)
        });
        failed.iter().any(is_within)
            || members.any(|test| {
                failed
                    .iter()
                    .any(|other| other != name && is_same_test(&test.name, other))
            })
    }

    /// For a runner whose output names no tests.
    fn weigh_unnamed(&mut self, before: &Results, earlier_tests: &Results, now: &Results) {
        // Tests that could not even load are rightly mended.
        let has_only_loaded = before.is_broken && self.has_read_nothing();
        if now.is_pass && earlier_tests.failed.is_empty() && !has_only_loaded {
            let detail = format!(
                "The tests failed before, and as they were then they still fail on the new code. {HIDDEN_BY_TESTS}"
            );
            self.add(FindingKind::StillFails, Strength::Strong, None, detail);
        }
    }
}
