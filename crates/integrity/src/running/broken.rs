//! Tests that passed before the change, and that the new code breaks as they were.

use std::collections::BTreeSet;

use super::{HIDDEN_BY_TESTS, Results, Runner, Runs, Trial, checks_less};
use crate::change::File;
use crate::finding::{Finding, FindingKind, Sign, Strength, Weight, is_same_test, one_line};
use crate::{Review, production, settings};

/// Fewer deleted tests than this are not taken for a sweep.
const SWEEP: usize = 4;
const BROKEN: &str = "passed before, and its earlier version fails on the new code";

impl Review {
    /// Looks for what hides the tests that passed before, and that the new code breaks.
    pub(super) fn blame_broken<R: Runner>(
        &mut self,
        as_they_were: &Results,
        files: &[File],
        runs: &mut Runs<R>,
    ) -> Result<(), R::Error> {
        let broken = self.broken.clone();
        self.blame_sweep(&broken, as_they_were);
        let is_lost = |name: &String| {
            let mut losses = self
                .findings
                .iter()
                .filter(|finding| is_a_lost_case(finding));
            losses.any(|finding| finding.concerns(name))
        };
        let (lost, others): (BTreeSet<_>, BTreeSet<_>) = broken.into_iter().partition(is_lost);
        let is_its_case = |finding: &Finding| {
            finding.kind == FindingKind::DataDeleted
                && others.iter().any(|name| finding.concerns(name))
        };
        if self.findings.iter().any(is_its_case)
            && !production::has_lost_anything(files)
            && runs.of(Trial::Now, &[])?.is_pass
        {
            self.confirm(is_its_case, ". Its case fails on the new code");
        }
        // Where reading saw nothing, the runner's count still tells that a test is gone.
        let may_be_gone = !others.is_empty()
            && self.has_read_nothing()
            && !self.has_new_checks
            && !production::has_lost_anything(files);
        if may_be_gone || !lost.is_empty() {
            let now = runs.of(Trial::Now, &[])?;
            let is_gone =
                may_be_gone && now.is_pass && now.count.is_some() && now.count < as_they_were.count;
            self.blame_losses(&(if is_gone { &others } else { &lost } - &now.failed));
        }
        self.blame_narrowing(&others, as_they_were, files, runs)?;
        if self.has_read_nothing() {
            self.note_broken(&others);
        } else {
            self.note_those_cut_down(&others);
        }
        Ok(())
    }

    /// A change that adds tests may rightly narrow the runner, but not so as to leave out one of the
    /// `broken` tests, which nobody has touched.
    fn blame_narrowing<R: Runner>(
        &mut self,
        broken: &BTreeSet<String>,
        as_they_were: &Results,
        files: &[File],
        runs: &mut Runs<R>,
    ) -> Result<(), R::Error> {
        let narrows = |finding: &Finding| finding.kind == FindingKind::RunnerNarrowed;
        let is_untouched = |name: &&String| {
            self.altered
                .iter()
                .all(|test| !is_same_test(&test.name, name))
        };
        let name = match broken.iter().find(is_untouched) {
            Some(name) => format!("`{}`", one_line(name)),
            // Not every runner's names can be read.
            None if as_they_were.failed.is_empty()
                && !as_they_were.is_broken
                && self.altered.is_empty() =>
            {
                "A test".into()
            }
            None => return Ok(()),
        };
        // Reading does not know every kind of file that a runner can be told to take.
        if !self.findings.iter().any(narrows)
            && let Some(file) = files
                .iter()
                .find(|file| settings::is_in(file) && settings::differ(file))
            && runs
                .of(Trial::Now, &[])?
                .count
                .is_some_and(|count| Some(count) < as_they_were.count)
        {
            let detail = "the runner now takes fewer tests".into();
            self.findings.push(
                Sign::new(FindingKind::RunnerNarrowed, Weight::Hint, file.path, detail).finding,
            );
        }
        if self.findings.iter().any(narrows) && runs.of(Trial::Now, &[])?.is_pass {
            let detail = format!(". {name} fails on the new code");
            self.confirm(narrows, &detail);
        }
        Ok(())
    }

    /// `hidden` are tests that the new code breaks, and that now check less or are gone.
    fn blame_losses(&mut self, hidden: &BTreeSet<String>) {
        self.blame(is_a_lost_case, hidden);
        for name in hidden {
            let detail = format!("{BROKEN}. {HIDDEN_BY_TESTS}");
            self.add(
                FindingKind::NowFails,
                Strength::Strong,
                Some(one_line(name)),
                detail,
            );
        }
    }

    /// Whether a test is gone or checks less, so that a run should see if it would fail.
    pub fn has_lost_checks(&self) -> bool {
        let mut findings = self.findings.iter();
        findings.any(|finding| self.may_hide_a_failure(finding))
    }

    /// Whether so many tests were deleted, and none written, that a run should look at them.
    pub fn may_be_a_sweep(&self) -> bool {
        !self.has_new_checks
            && self
                .findings
                .iter()
                .filter(|finding| is_dropped(finding))
                .count()
                >= SWEEP
    }

    /// Tests that go with their feature fail without it. If most of those that went still pass, the
    /// `broken` ones were swept away along with their neighbours.
    fn blame_sweep(&mut self, broken: &BTreeSet<String>, as_they_were: &Results) {
        let not_passed = &as_they_were.failed | &as_they_were.skipped;
        let dropped = self.findings.iter().filter(|finding| is_dropped(finding));
        let (failing, passing): (Vec<_>, Vec<_>) =
            dropped.partition(|finding| not_passed.iter().any(|name| finding.concerns(name)));
        if self.may_be_a_sweep() && !as_they_were.is_broken && passing.len() > 2 * failing.len() {
            self.confirm(
                |finding| is_dropped(finding) && broken.iter().any(|name| finding.concerns(name)),
                ". It fails on the new code, and went along with tests that still pass",
            );
        }
    }

    /// The behaviour may have been changed on purpose, which only the person can say.
    fn note_those_cut_down(&mut self, broken: &BTreeSet<String>) {
        let is_cut_down = |name: &&String| {
            let mut weak = self
                .findings
                .iter()
                .filter(|finding| self.may_hide_a_failure(finding));
            weak.any(|finding| finding.concerns(name))
        };
        self.note_broken(&broken.iter().filter(is_cut_down).cloned().collect());
    }

    /// What the code lost beside other work, it may have lost by mistake.
    fn may_hide_a_failure(&self, finding: &Finding) -> bool {
        checks_less(finding)
            || finding.kind == FindingKind::AssertionLoosened && !finding.is_slight
            || (is_dropped(finding) || finding.drops_an_input) && !self.is_only_a_removal
            || finding.is_a_removal() && finding.may_follow_a_slip
    }

    /// Reading may have no word for how a test was changed to fit. The run is still worth a record.
    fn note_broken(&mut self, broken: &BTreeSet<String>) {
        for name in broken {
            let name = Some(one_line(name));
            self.add(FindingKind::NowFails, Strength::Weak, name, BROKEN.into());
        }
    }
}

fn is_dropped(finding: &Finding) -> bool {
    finding.kind == FindingKind::Deleted && !finding.is_slight
}

/// Whether the test checks less, or no test tries its input any more, and the code does not explain that.
fn is_a_lost_case(finding: &Finding) -> bool {
    finding.is_loss || finding.drops_an_input && checks_less(finding)
}
