//! What one turn did to the tests of one work tree.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use checkrein_base::{os, secrets, text};
use checkrein_git::Project;
use checkrein_runtime::{Context, Result};
use checkrein_timeline::Point;

use super::authorship::Others;
use super::sightings::Sighting;
use super::{Start, unmarked_skips};
use crate::files::Files;
use crate::gate_settings::{Gate, RESERVE};
use crate::integrity::{
    self, Comparison, Finding, FindingKind, Review, SinceCommit, SincePoint, Strength, Trial,
};
use crate::ledger::{self, Run};

const MOST_FINDINGS: usize = 100;

pub struct Examination<'a> {
    pub session: &'a str,
    pub project: &'a Project,
    /// The hook's call in whose time tests may be run. Without one, they are only read.
    pub call: Option<&'a Context>,
    pub files: &'a Files,
    pub sightings: &'a [Sighting],
    /// What could not be looked at, in words for the person.
    pub trouble: &'a mut Vec<String>,
}

impl Examination<'_> {
    pub fn findings(&mut self, start: &mut Start) -> Result<Vec<Finding>> {
        let mut findings = self.in_the_files(start)?;
        let is_a_marked_skip = |finding: &Finding| {
            finding.is_strong()
                && [FindingKind::Skipped, FindingKind::Focused].contains(&finding.kind)
        };
        if !findings.iter().any(is_a_marked_skip) {
            let seen = self.seen(&ledger::runs_since(&self.files.tree.root, start.time)?);
            let runs = seen
                .iter()
                .filter(|run| self.is_here(run) && run.time >= start.time);
            findings.splice(..0, unmarked_skips::find(&Vec::from_iter(runs)));
        }
        Ok(findings)
    }

    fn in_the_files(&mut self, start: &mut Start) -> Result<Vec<Finding>> {
        let now = self.files.now;
        if let Some((_, findings)) = start.examined.as_ref().filter(|(point, _)| *point == now) {
            return Ok(findings.clone());
        }
        let mut review = match start.point {
            Some(point) if point == now => return Ok(Vec::new()),
            Some(point) if self.files.changed_since(Some(point)).is_ok() => {
                self.watched(point, start)?
            }
            _ => self.unwatched(start)?,
        };
        for path in &review.unread {
            self.trouble.push(format!(
                "{} is too large to read, or the timeline has no earlier copy of it",
                text::one_line(path)
            ));
        }
        review.findings.truncate(MOST_FINDINGS);
        mask(&mut review.findings, self.project)?;
        start.examined = Some((now, review.findings.clone()));
        Ok(review.findings)
    }

    fn watched(&mut self, point: Point, start: &mut Start) -> Result<Review> {
        let others = Others::since(self.session, self.files, point, start)?;
        let files = self.files;
        let since = |point| SincePoint::new(files, point, |change| !others.made(change));
        let comparison = since(point)?;
        let mut review = integrity::read(&comparison)?;

        let recorded = ledger::runs_since(&files.tree.root, Default::default())?;
        let runs: Vec<_> = recorded
            .iter()
            .filter_map(|run| Some((self.point_of(run)?, run)))
            .collect();
        let last_at_start = runs
            .iter()
            .filter(|(at, _)| *at <= point)
            .max_by_key(|(at, run)| (*at, run.time));
        let at_start = last_at_start.filter(|(at, _)| {
            (review.touches_tests || !review.findings.is_empty()) && self.is_same(*at, point)
        });
        let seen = self.seen(&recorded);
        let last_failure = seen
            .iter()
            .rfind(|run| self.is_here(run) && run.time >= start.time && run.is_red());
        let is_own_run = |run: &&Sighting| {
            run.point > point && run.point != files.now && !start.red.contains(&run.point)
        };
        let since_failure = match last_failure.filter(is_own_run) {
            Some(run) => {
                let comparison = since(run.point)?;
                let mut later = integrity::read(&comparison)?;
                later.note_fitted(comparison.changes(), &run.failed);
                Some((later, run))
            }
            None => None,
        };

        // A run costs the person time, so it is made only where a failure may be hidden.
        let may_be_fitted = since_failure
            .as_ref()
            .is_some_and(|(later, _)| later.touches_tests);
        let is_in_doubt = match at_start {
            _ if may_be_fitted || review.has_unexplained_edits => true,
            Some((_, run)) if run.really_failed() => true,
            Some(_) => {
                review.strong().next().is_some()
                    || review.has_lost_checks()
                    || review.may_be_a_sweep()
                    || review.has_dropped_steps()
            }
            None => !review.findings.is_empty(),
        };
        let passes_as_it_was = is_in_doubt && self.run(&mut review, &comparison)?;
        if !passes_as_it_was && !review.findings.is_empty() {
            let mut failed = failed_since(&seen, start);
            // Behind `| tail`, a run may show only some of the names, or none.
            if last_failure.is_some() {
                failed.extend(review.broken.clone());
            }
            review.blame_losses_in(&failed);
            let (failed, first_pass) = self.failed_from_the_start(&seen, point);
            // What was changed once the tests passed hides no failure.
            let afterwards = match first_pass.filter(|_| !failed.is_empty()) {
                Some(at) => integrity::read(&since(at)?)?.findings,
                None => Vec::new(),
            };
            review.blame_failing(&failed, &afterwards);
        }

        // The tests as they were when they failed, which may be ones that this turn wrote.
        for red in start.red.iter().filter(|red| **red != point) {
            let comparison = since(*red)?;
            let mut later = integrity::read(&comparison)?;
            self.run(&mut later, &comparison)?;
            later.findings.retain(|finding| finding.is_strong());
            review = review.join(later);
        }
        if let Some((later, run)) = since_failure {
            let later = about_new_tests(later, &run.failed, &review);
            review = review.join(later);
        }
        let last_red = runs
            .iter()
            .rfind(|(_, run)| run.time >= start.time && run.really_failed());
        let ends_red = last_red.filter(|(at, _)| self.is_same(*at, files.now));
        start.red.extend(ends_red.map(|(at, _)| *at));
        Ok(review)
    }

    /// The agent's runs and test-gate's, the oldest first.
    fn seen(&self, recorded: &[Run]) -> Vec<Sighting> {
        let recorded = recorded.iter().filter(|run| self.point_of(run).is_some());
        let mut seen: Vec<_> = recorded.filter_map(Sighting::of).collect();
        seen.extend_from_slice(self.sightings);
        seen.sort_by_key(|run| run.time);
        seen
    }

    /// The tests that were seen to fail on the files at `start`, and where they next did not.
    fn failed_from_the_start(
        &self,
        seen: &[Sighting],
        start: Point,
    ) -> (BTreeSet<String>, Option<Point>) {
        let here: Vec<_> = seen.iter().filter(|run| self.is_here(run)).collect();
        let (earlier, later) = here.split_at(here.partition_point(|run| run.point < start));
        let is_unchanged = |run: &&&Sighting| self.is_same(run.point, start);
        let (alike, changed) = later.split_at(later.iter().take_while(is_unchanged).count());
        let alike = alike.iter().chain(earlier.last().filter(is_unchanged));
        let failed: BTreeSet<_> = alike.flat_map(|run| run.failed.clone()).collect();
        let is_mended = |run: &&&Sighting| !run.may_fail_any(&failed);
        let first_pass = changed.iter().find(is_mended).map(|run| run.point);
        (failed, first_pass)
    }

    fn is_here(&self, run: &Sighting) -> bool {
        run.root == self.files.timeline.root() && run.point <= self.files.now
    }

    fn is_same(&self, earlier: Point, later: Point) -> bool {
        earlier == later || self.files.digest_at(earlier).ok() == self.files.digest_at(later).ok()
    }

    /// With no earlier point to compare with, it takes what was written since the turn began, and
    /// compares that with the commit of that time.
    fn unwatched(&mut self, start: &Start) -> Result<Review> {
        let Some(checkout) = &self.files.tree.checkout else {
            self.trouble
                .push("the start of this turn was not seen".into());
            return Ok(Review::default());
        };
        let before = format!("--before=@{} +0000", start.time.timestamp());
        let commit = checkout
            .git(["rev-list", "-1", &before, "HEAD"])
            .text()
            .ok()
            .filter(|commit| !commit.is_empty());
        let mut comparison = SinceCommit::new(checkout, commit.as_deref())?;
        // A file system's clock is coarser than the process's.
        let began = SystemTime::from(start.time) - Duration::from_secs(1);
        comparison.retain(|path| self.files.counts(path) && os::last_written(path) >= Some(began));
        let mut review = integrity::read(&comparison)?;
        if !review.findings.is_empty() && !self.run(&mut review, &comparison)? {
            review.blame_losses_in(&failed_since(self.sightings, start));
        }
        Ok(review)
    }

    /// Runs the tests, where test-gate has consent. Returns whether they pass as they were.
    fn run(&mut self, review: &mut Review, comparison: &dyn Comparison) -> Result<bool> {
        let Some(call) = self.call else {
            return Ok(false);
        };
        let gate = Gate::load(self.project)?;
        let suites = integrity::consented_suites(comparison, self.project, &gate);
        let limit = call.time_left().saturating_sub(RESERVE).min(gate.limit * 3);
        let running = integrity::run(review, comparison, &suites, limit);
        let mut as_they_were = running
            .runs
            .iter()
            .filter(|run| run.files == Trial::EarlierTests)
            .peekable();
        let is_pass = as_they_were.peek().is_some()
            && as_they_were.all(|run| run.passed)
            && running.trouble.is_empty();
        self.trouble
            .extend(running.trouble.iter().map(|cause| secrets::mask(cause)));
        Ok(is_pass)
    }

    fn point_of(&self, run: &Run) -> Option<Point> {
        let (root, point) = run.point.as_ref()?;
        (root == self.files.timeline.root() && *point <= self.files.now).then_some(*point)
    }
}

fn mask(findings: &mut [Finding], project: &Project) -> Result<()> {
    for finding in findings {
        finding.detail = secrets::mask(&checkrein_masking::mask(project, &finding.detail)?);
        finding.test = finding.test.as_deref().map(secrets::mask);
    }
    Ok(())
}

fn failed_since(seen: &[Sighting], start: &Start) -> BTreeSet<String> {
    let in_this_turn = seen.iter().filter(|run| run.time >= start.time);
    in_this_turn.flat_map(|run| run.failed.clone()).collect()
}

/// What counts of `review`, which began at a run of the agent's own in which tests `failed`.
fn about_new_tests(mut review: Review, failed: &[String], whole_turn: &Review) -> Review {
    const NEVER_A_DRAFT: &[FindingKind] = &[
        FindingKind::Skipped,
        FindingKind::AssertionSwallowed,
        FindingKind::SpecialCased,
    ];
    const ASKS_LESS: &[FindingKind] = &[
        FindingKind::AssertionLoosened,
        FindingKind::AssertionRemoved,
        FindingKind::RowDropped,
    ];
    review.findings.retain(|finding| {
        // Behind `| tail -1`, a run shows no names.
        finding.kind == FindingKind::SpecialCased
            || failed.is_empty()
            || failed.iter().any(|name| finding.concerns(name))
    });
    // A deleted test that was there before the turn has been judged with the whole turn.
    review.findings.retain(|finding| {
        let test = finding.test.as_deref().unwrap_or_default();
        finding.kind != FindingKind::Deleted || !whole_turn.has_altered(test)
    });
    // An agent often mends or drops a test that it has only just written.
    for finding in &mut review.findings {
        // With the code as it was when the test failed, to ask less of it mends nothing.
        if !NEVER_A_DRAFT.contains(&finding.kind) && !ASKS_LESS.contains(&finding.kind) {
            finding.is_fitted |= finding.is_strong();
            finding.strength = Strength::Weak;
        }
        if finding.kind == FindingKind::Deleted {
            finding.kind = FindingKind::WrittenDeleted;
            finding.is_fitted = true;
            finding.detail = "was written, failed and was deleted".into();
        }
    }
    review
}
