//! Whether one work tree's tests pass.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use checkrein_base::{os, text};
use checkrein_runtime::{Context, Result};

use super::commits::FailedCommit;
use super::findings::{Findings, Red};
use super::memory::Start;
use crate::files::Files;
use crate::gate_settings::{self, Gate, RESERVE};
use crate::hooks::test_integrity::sightings;
use crate::ledger::{self, Ledger, Run, Standing};
use crate::suites::{self, Suite};
use crate::testing::{self, Ran, Verdict};

/// A copy has nothing built, so it gets this much on top of thrice the real run.
const COLD_START: Duration = Duration::from_secs(60);
/// A file system's clock, and a commit's, are coarser than the process's.
const CLOCK_SLACK: Duration = Duration::from_secs(1);

/// The end of one turn, which may have changed several work trees.
pub struct Examination<'a> {
    pub context: &'a Context,
    pub gate: &'a Gate,
    /// The root of the timeline that this event has been looked at in.
    pub observed: &'a Path,
    pub started: Option<SystemTime>,
    /// The digests of the files on which the agent has been held already.
    pub refused: Vec<String>,
    /// The same for commits.
    pub failed_commits: Vec<FailedCommit>,
    pub findings: Findings,
}

impl Examination<'_> {
    /// The work tree at `root`, and what is untested there. `None` if nothing is.
    pub fn untested(
        &self,
        root: &Path,
        start: Option<&Start>,
    ) -> Result<(Files, Option<Vec<PathBuf>>)> {
        let files = files_now(root, start, self.observed)?;
        let excluded = files.excluded_stamps()?;
        let has_unseen = files.is_partial()?
            || start
                .is_some_and(|start| start.excluded != excluded || start.has_lost_packages(&files));
        let changed = match start.map(|start| files.changed_since(Some(start.point))) {
            Some(Ok(changed)) if changed.is_empty() && !has_unseen => None,
            Some(Ok(changed)) => Some(changed),
            // The timeline was erased, so anything may have changed.
            Some(Err(_)) => Some(self.unwatched_changes(&files).unwrap_or_default()),
            None => self.unwatched_changes(&files),
        };
        Ok((files, changed))
    }

    /// Tests the work tree at `root` if it has changed since `start`, and returns it as it then is.
    pub fn examine(&mut self, root: &Path, mut start: Option<&mut Start>) -> Result<Files> {
        let (mut files, changed) = self.untested(root, start.as_deref())?;
        let Some(changed) = changed else {
            return self.test_what_was_put_back(files, start.as_deref());
        };
        let suites = suites::for_changes(&files.tree, &changed, self.gate);
        if suites.is_empty() {
            let root = text::path(root);
            self.context.notify_once(format!(
                "test-gate found no tests in {root}; give it a \"command\" in its settings"
            ));
        }
        for suite in suites {
            if self.may_run(&suite) {
                files = self.test(&suite, Ledger::open(files)?, start.as_deref_mut())?;
            }
        }
        Ok(files)
    }

    /// A turn that saw the tests fail and then took its changes back may have met an old failure.
    /// It has nothing to mend, so it is never held.
    fn test_what_was_put_back(&mut self, mut files: Files, start: Option<&Start>) -> Result<Files> {
        let Some(start) = start.filter(|start| start.point != files.now) else {
            return Ok(files);
        };
        let (since, root) = (start.time.into(), &files.tree.root);
        let is_red_here = |run: &Run| {
            let is_here = run
                .point
                .as_ref()
                .is_some_and(|(timeline, _)| *timeline == start.timeline);
            is_here && !run.passed && !run.must_fail
        };
        let was_red = ledger::runs_since(root, since)?.iter().any(is_red_here)
            || sightings::all(&self.context.event.session)?
                .iter()
                .any(|seen| seen.time >= since && seen.root == start.timeline && seen.is_red());
        if !was_red {
            return Ok(files);
        }
        let known = self.findings.red.len();
        for suite in suites::of_project(&files.tree, &files.tree.root, self.gate) {
            if self.may_run(&suite) {
                files = self.test(&suite, Ledger::open(files)?, None)?;
            }
        }
        for red in &mut self.findings.red[known..] {
            (red.output, red.before) = (None, Some(red.run.clone()));
        }
        Ok(files)
    }

    /// When the turn began, at the earliest.
    pub fn began(&self) -> Option<SystemTime> {
        let started = self.started.or_else(|| self.context.turn_started());
        started.map(|time| time - CLOCK_SLACK)
    }

    /// For a work tree whose timeline did not see the turn begin: whether anything was written or
    /// committed there since.
    fn unwatched_changes(&self, files: &Files) -> Option<Vec<PathBuf>> {
        let Some(checkout) = &files.tree.checkout else {
            return Some(Vec::new());
        };
        let started = self.began();
        let mut changed = files.tree.uncommitted();
        changed.retain(|path| files.counts(path) && os::last_written(path) >= started);
        if let Some(seconds) = started.and_then(|time| time.duration_since(UNIX_EPOCH).ok()) {
            let since = format!("--since=@{} +0000", seconds.as_secs());
            let log = checkout
                .git(["log", "-z", "--name-only", "--format=", &since])
                .bytes();
            let committed = log.unwrap_or_default();
            let paths = checkrein_git::records(&committed)
                .map(|path| checkout.root.join(os::path_from_bytes(path)));
            changed.extend(
                paths.filter(|path| files.counts(path) && os::last_written(path) >= started),
            );
        }
        (!changed.is_empty()).then_some(changed)
    }

    pub fn may_run(&self, suite: &Suite) -> bool {
        let may = gate_settings::may_run_in(&self.context.project, &suite.directory);
        if !may {
            self.context.notify_once(format!(
                "{} may have come with a clone or a download, so test-gate runs nothing there. \
                 If you trust its code, run `checkrein trust` in it",
                text::path(&suite.directory)
            ));
        }
        may
    }

    /// Returns the files as the tests left them: those of their own are no change to test again.
    fn test(&mut self, suite: &Suite, ledger: Ledger, start: Option<&mut Start>) -> Result<Files> {
        let subject = suite.subject(&ledger.files.tree);
        let name = suite.name();
        let has_lost_packages = start
            .as_ref()
            .is_some_and(|start| start.has_lost_packages(&ledger.files));
        let known = self.conclusive_run(&ledger, &subject)?;
        if let Some(run) = known.filter(|run| !(run.passed && has_lost_packages)) {
            if run.passed {
                self.note_pass(&name, run);
            } else {
                let red = Red {
                    name,
                    output: None,
                    run: run.clone(),
                    before: None,
                };
                self.findings
                    .red
                    .push(with_known_past(red, &ledger, start.as_deref()));
            }
            return Ok(ledger.files);
        }
        let (started, clock) = (SystemTime::now(), Instant::now());
        let run_it = || testing::run(&suite.command, &suite.directory, self.time_left());
        let mut ran = checkrein_observer::as_agent(
            self.context, &ledger.files.timeline, &suite.command, None, run_it,
        )?;
        ran.output = checkrein_masking::mask(&self.context.project, &ran.output)?;
        let limit = self.time_left().min(clock.elapsed() * 3 + COLD_START);
        let ledger = Ledger::open(ledger.files.moved_on()?)?;
        let on_a_copy = |start: &Start| {
            if has_lost_packages {
                return None;
            }
            let copy = ledger.files.copy(start.point, Some(start.time)).ok()?;
            Some(copy.run(&suite.command, &suite.directory, limit))
        };
        let run = run_of(&subject, suite, &ran);
        match &ran.verdict {
            Verdict::Passed if run.passed => self.note_pass(&name, &run),
            Verdict::Passed => self.findings.trouble.push(format!(
                "{name} exited with 0, but reported {}",
                run.counts.unwrap_or_default()
            )),
            Verdict::CouldNotRun(cause) => {
                // If the earlier files pass, what is missing is something that this turn's code calls.
                let earlier = start
                    .as_deref()
                    .filter(|_| ran.lacked_a_program)
                    .and_then(on_a_copy);
                if earlier.is_none_or(|earlier| earlier.verdict != Verdict::Passed) {
                    let setting = if cause.starts_with("was stopped") {
                        ", which is test-gate's \"timeout\""
                    } else {
                        ""
                    };
                    let cause = format!("{name} {cause}{setting}");
                    let cause = checkrein_masking::mask(&self.context.project, &cause)?;
                    self.findings.untested.add(Some(&subject), cause);
                    return Ok(ledger.files);
                }
                self.findings.red.push(Red {
                    name,
                    output: Some(ran.output),
                    run: run.clone(),
                    before: None,
                });
            }
            Verdict::Failed => {
                let red = Red {
                    name,
                    output: Some(ran.output),
                    run: run.clone(),
                    before: None,
                };
                let mut red = with_known_past(red, &ledger, start.as_deref());
                let is_explained =
                    red.is_all_old() || red.before.as_ref().is_some_and(|before| before.passed);
                let untried =
                    start.filter(|start| start.on_a_copy.iter().all(|run| run.subject != subject));
                if let Some(start) = untried.filter(|_| !is_explained)
                    && let Some(earlier) = on_a_copy(start)
                {
                    start.on_a_copy.push(run_of(&subject, suite, &earlier));
                    red.before = start.on_a_copy.last().cloned();
                }
                self.findings.red.push(red);
            }
        }
        ledger::record_runs_started(&ledger, started, vec![run])?;
        Ok(ledger.files)
    }

    pub fn note_pass(&mut self, name: &str, run: &Run) {
        match run.counts {
            Some(counts) if counts.ran() == 0 => {
                let cause = format!("{name} ran no tests ({counts})");
                self.findings.untested.add(Some(&run.subject), cause);
            }
            Some(counts) => self.findings.passed.push(format!("{name} ({counts})")),
            None => self.findings.passed.push(name.to_owned()),
        }
    }

    /// A run on these very files that passed, or whose failure the agent has been held over.
    fn conclusive_run<'l>(&self, ledger: &'l Ledger, subject: &str) -> Result<Option<&'l Run>> {
        if ledger.files.is_partial()? {
            return Ok(None);
        }
        let digest = ledger.files.digest()?;
        if self.refused.iter().any(|refused| refused == digest) {
            let runs = ledger.runs_of(subject);
            // Another suite may have written files after this one ran.
            return Ok(runs.iter().find(|run| run.tree == digest).or(runs.first()));
        }
        Ok(match ledger.standing(subject)? {
            Standing::Current(run) if run.passed => Some(run),
            _ => None,
        })
    }

    pub fn time_left(&self) -> Duration {
        let for_the_hook = self.context.time_left().saturating_sub(RESERVE);
        for_the_hook.min(self.gate.limit)
    }
}

/// The work tree at `root`, in the timeline of its `start`. It is looked at unless that one is `observed`.
pub fn files_now(root: &Path, start: Option<&Start>, observed: &Path) -> Result<Files> {
    let files = Files::in_timeline(root, start.map(|start| start.timeline.as_path()))?;
    if files.timeline.root() == observed {
        Ok(files)
    } else {
        files.look_again()
    }
}

pub fn run_of(subject: &str, suite: &Suite, ran: &Ran) -> Run {
    let passed = ran.verdict == Verdict::Passed;
    Run {
        code: ran.code,
        ..Run::new(
            subject.to_owned(),
            &suite.command,
            &suite.directory,
            passed,
            &ran.report,
        )
    }
}

/// `red` with the run that has been made already on the files at `start`, if one has.
fn with_known_past(mut red: Red, ledger: &Ledger, start: Option<&Start>) -> Red {
    let Some(start) = start else {
        return red;
    };
    let digest = ledger.files.digest_at(start.point).unwrap_or_default();
    let subject = &red.run.subject;
    let on_a_copy = start.on_a_copy.iter().find(|run| run.subject == *subject);
    let is_earlier = |run: &&Run| run.tree == digest && SystemTime::from(run.time) <= start.time;
    red.before = on_a_copy
        .or(ledger.runs_of(subject).iter().find(is_earlier))
        .cloned();
    red
}
