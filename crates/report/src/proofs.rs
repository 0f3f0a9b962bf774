//! The facts beside the agent's words: test runs, weakened tests, and the plan's tasks.

use std::path::{Path, PathBuf};

use anyhow::Result;
use checkrein_base::paths::HARNESS;
use checkrein_base::{secrets, text};
use checkrein_code_review::evidence::Row;
use checkrein_code_review::files::Files;
use checkrein_code_review::hooks::test_gate::untested::{Untested, UntestedSuite};
use checkrein_code_review::hooks::test_integrity::cut_short::{self, Unreviewed};
use checkrein_code_review::hooks::test_integrity::sightings;
use checkrein_code_review::integrity::{self, FindingKind, record::Noted};
use checkrein_code_review::proof::{Proof, State};
use checkrein_code_review::{TEST_GATE, TEST_INTEGRITY, evidence, ledger};
use checkrein_developer_safety::runs::Ending;
use checkrein_git::Project;
use checkrein_plans::TrackerSettings;
use checkrein_runtime::{Deed, is_ending_turn};
use checkrein_timeline::{By, Point, Query};
use checkrein_tooling::Counts;
use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::Report;
use crate::changes::File;
use crate::run::Run;

/// One deleted table of cases can make dozens.
const MOST_FINDINGS: usize = 3;

/// The last run of one command.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TestRun {
    pub command: String,
    pub passed: bool,
    pub counts: Option<Counts>,
    pub failures: Vec<String>,
    pub time: DateTime<Utc>,
    /// How many files the agent changed after it, if that is known.
    pub files_changed_since: Option<usize>,
    /// It was made before the run, on the same files.
    #[serde(skip)]
    is_earlier: bool,
}

#[derive(Debug, Serialize)]
pub struct PlanState {
    pub file: PathBuf,
    pub total: usize,
    pub done: usize,
    pub proven: usize,
    /// Done on a passing suite alone, with no change to a file.
    pub unchanged: usize,
    /// Done in this run, and with no check of their own.
    #[serde(skip)]
    pub(crate) by_the_suite_alone: usize,
    pub tasks: Vec<Task>,
}

#[derive(Debug, Serialize)]
pub struct Task {
    pub name: String,
    pub done: bool,
    pub proven: bool,
    pub proofs: Vec<Proof>,
    pub notes: Vec<String>,
}

/// The last run of each command that `is_wanted`, the newest first. A later pass of the whole
/// replaces a run of a part.
pub(crate) fn last_runs(
    project: &Project,
    since: DateTime<Utc>,
    is_wanted: impl Fn(&ledger::Run) -> bool,
) -> Result<Vec<ledger::Run>> {
    let mut last: Vec<ledger::Run> = Vec::new();
    for run in ledger::runs_since(project.own_root(), since)?
        .into_iter()
        .rev()
    {
        let replaces = |later: &ledger::Run| {
            later.directory == run.directory
                && (later.subject == run.subject
                    || (later.passed && includes(&later.command, &run.command)))
        };
        if is_wanted(&run) && !last.iter().any(replaces) {
            last.push(run);
        }
    }
    Ok(last)
}

/// test-gate does not run the tests again on files that have passed before. So a failure that was
/// mended by going back to such files is followed by no run, and the earlier pass takes its place.
pub(crate) fn replace_mended(project: &Project, runs: &mut [ledger::Run]) -> Result<()> {
    if runs.iter().all(|run| run.passed) {
        return Ok(());
    }
    let files = Files::as_last_seen(project.own_root())?;
    let digest = files.digest()?;
    let current = last_runs(project, Default::default(), |run| run.tree == digest)?;
    for run in runs.iter_mut().filter(|run| !run.passed) {
        if let Some(pass) = current
            .iter()
            .find(|other| other.passed && other.subject == run.subject)
        {
            // Its moment is long past, but its files are those of now.
            *run = ledger::Run {
                point: None,
                ..pass.clone()
            };
        }
    }
    Ok(())
}

/// Whether `part` is `whole` with further arguments, as `pytest a.py` is of `python3 -m pytest -q`.
fn includes(whole: &str, part: &str) -> bool {
    let words = |command: &'_ str| -> Vec<String> {
        let words = command
            .split_whitespace()
            .filter(|word| !word.starts_with('-'));
        words
            .skip_while(|word| word.starts_with("python"))
            .map(str::to_owned)
            .collect()
    };
    let (whole, part) = (words(whole), words(part));
    !whole.is_empty() && part.len() > whole.len() && part.starts_with(&whole)
}

pub fn add_tests(report: &mut Report, project: &Project, run: &Run) -> Result<()> {
    let is_checking = |session: &String| {
        [&TEST_GATE, &TEST_INTEGRITY]
            .iter()
            .any(|hook| is_ending_turn(session, hook))
    };
    if run.sessions.iter().any(is_checking) {
        report.outcome = Some(Ending::Running);
        report.need(
            "The agent says that it is done, but its tests are still being checked".into(),
            Some("checkrein report"),
        );
    }
    let mut runs = last_runs(project, run.start, |last| run.covers(last.time))?;
    if run.end.is_none() && !report.changes.undone {
        replace_mended(project, &mut runs)?;
    }
    let sighting = last_sighting(project, run)?.filter(|_| runs.is_empty());
    if runs.is_empty() && sighting.is_none() && run.end.is_none() {
        runs = earlier_passes(project)?;
    }
    let mut tests = Vec::from_iter(sighting);
    for last in runs {
        let point = last.point.as_ref();
        tests.push(TestRun {
            files_changed_since: (point.filter(|_| run.covers(last.time)))
                .and_then(|(root, at)| changed_since(project, root, *at)),
            is_earlier: last.time < run.start,
            command: text::excerpt(&last.command, 200),
            passed: last.passed,
            counts: last.counts,
            failures: last.failures.into_iter().chain(last.broken).collect(),
            time: last.time,
        });
    }
    // A test that was written only to try something is gone again.
    if report.changes.files.is_empty() && report.changes.commits.is_empty() {
        tests.retain(|test| test.passed || test.files_changed_since.is_none_or(|files| files == 0));
    }
    for test in tests.iter().filter(|test| !test.passed) {
        report.need(format!("Tests are red: {}", test.describe()), None);
    }
    report.tests = tests;
    add_untested(report, project, run)
}

/// What test-gate could not test, unless the tests have run since.
fn add_untested(report: &mut Report, project: &Project, run: &Run) -> Result<()> {
    for entry in run.entries()? {
        let Some(untested) = entry.details::<Untested>() else {
            continue;
        };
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

/// test-gate does not run the tests again on files that have passed before.
fn earlier_passes(project: &Project) -> Result<Vec<ledger::Run>> {
    let root = project.own_root();
    if ledger::runs_since(root, Default::default())?.is_empty() {
        return Ok(Vec::new());
    }
    let files = Files::look(root)?;
    let digest = files.digest()?;
    let mut runs = last_runs(project, Default::default(), |run| run.tree == digest)?;
    runs.retain(|run| run.passed);
    Ok(runs)
}

/// With neither a plan nor test-gate no evidence is kept, but the agent's own runs were still seen.
fn last_sighting(project: &Project, run: &Run) -> Result<Option<TestRun>> {
    let mut seen = Vec::new();
    for session in &run.sessions {
        seen.extend(sightings::all(session)?);
    }
    seen.retain(|sighting| sighting.time >= run.start && run.covers(sighting.time));
    let last = seen.into_iter().max_by_key(|sighting| sighting.time);
    Ok(last.map(|last| TestRun {
        files_changed_since: changed_since(project, &last.root, last.point),
        is_earlier: false,
        passed: !last.is_red(),
        command: last.command,
        counts: last.counts,
        failures: last.failed,
        time: last.time,
    }))
}

fn changed_since(project: &Project, root: &Path, point: Point) -> Option<usize> {
    let timeline = checkrein_observer::store(project).ok()?.open(root).ok()?;
    let changes = timeline
        .changes(&Query {
            since: Some(point),
            by: Some(By::Agent),
            ..Query::default()
        })
        .ok()?;
    let is_code = |path: &Path| !path.iter().any(|part| part == HARNESS);
    Some(
        changes
            .iter()
            .filter(|change| !change.ignored && !change.is_folder() && is_code(&change.path))
            .count(),
    )
}

pub fn add_findings(report: &mut Report, project: &Project, run: &Run) -> Result<()> {
    report.findings = integrity::record::since(project.own_root(), run.start)?;
    report
        .findings
        .retain(|noted| run.sessions.contains(&noted.session));
    let strong = report.findings.iter().filter(|noted| noted.is_strong());
    let strong: Vec<_> = strong.map(Noted::to_string).collect();
    for finding in strong.iter().take(MOST_FINDINGS) {
        report.need(
            format!("A test may have been made to pass: {finding}"),
            None,
        );
    }
    if let Some(more @ 1..) = strong.len().checked_sub(MOST_FINDINGS) {
        let text = format!(
            "The review of the tests has {} like that",
            text::count(more, "more finding")
        );
        report.need(text, Some("checkrein log --hook test-integrity"));
    }
    for session in &run.sessions {
        let last = run.turns.iter().rfind(|turn| turn.session == *session);
        if last.is_some_and(|turn| turn.ending == Ending::Running) {
            continue;
        }
        for Unreviewed { findings, base } in cut_short::read(session)? {
            let signs = findings
                .iter()
                .map(|finding| secrets::masked_excerpt(&finding.to_string(), 150));
            let base = base.map(|commit| format!(" --base {commit:.10}"));
            report.need(
                format!(
                    "Tests were changed in a turn that ended before its review: {}",
                    text::list(signs, 3)
                ),
                Some(&format!("checkrein review{}", base.unwrap_or_default())),
            );
        }
    }
    Ok(())
}

pub fn add_plans(report: &mut Report, project: &Project, run: &Run) -> Result<()> {
    let plans = TrackerSettings::load(project).nearest(project);
    let entries = run.entries()?;
    let last_word = entries.iter().rfind(|entry| entry.hook == TEST_GATE.name);
    let gate_passed = last_word.is_some_and(|entry| entry.outcome == Deed::Passed);
    for section in evidence::report(project, &plans)? {
        let changed = section
            .plan
            .path
            .metadata()
            .and_then(|file| file.modified());
        let was_worked_on = changed.is_ok_and(|time| DateTime::<Utc>::from(time) >= run.start);
        let (name, open) = (section.plan.name(), section.total() - section.done());
        let rows = section.rows.iter().filter(|row| row.item.is_counted);
        // Later tasks make every earlier run of some tests stale, but test-gate has run them all since.
        let is_covered = |proof: &Proof| {
            proof.holds()
                || gate_passed
                    && proof.state == State::Stale
                    && proof.counts.is_some()
                    && proof.expected.is_none()
        };
        let since = |row: &Row| {
            let is_stale = row.item.done && !row.holds() && row.proofs.iter().all(is_covered);
            is_stale.then(|| "the whole suite has passed since".to_owned())
        };
        let tasks: Vec<_> = rows
            .map(|row| Task {
                name: text::excerpt(&format!("{} {}", row.number, row.item.title), 100),
                done: row.item.done,
                proven: row.item.done && row.holds(),
                proofs: row.proofs.to_vec(),
                notes: since(row).into_iter().chain(row.notes.clone()).collect(),
            })
            .collect();
        // A plan that was finished earlier has nothing to do with this run.
        if !was_worked_on && open == 0 {
            continue;
        }
        if open > 0 && (was_worked_on || run.away.is_some()) {
            let names = text::list(
                tasks
                    .iter()
                    .filter(|task| !task.done)
                    .map(|task| &task.name),
                3,
            );
            report.need(
                format!("{name} has {}: {names}", text::count(open, "open task")),
                None,
            );
        }
        let unproven = section
            .unproven()
            .filter(|row| !row.proofs.iter().all(is_covered))
            .count();
        if unproven > 0 && was_worked_on {
            let text = format!(
                "{name} has {} with no proof that holds now",
                text::count(unproven, "done task")
            );
            report.need(text, Some("checkrein evidence"));
        }
        let ticked = section
            .rows
            .iter()
            .filter(|row| row.ticked >= Some(run.start));
        let checks: Vec<_> = ticked
            .flat_map(|row| row.proofs.iter().map(|proof| &proof.what))
            .collect();
        let is_of_a_check = |noted: &&Noted| {
            let file = Path::new(&noted.finding.file)
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy();
            noted.finding.kind == FindingKind::WrittenSkipped
                && !noted.is_undone
                && checks.iter().any(|check| check.contains(&*file))
        };
        let switched_off = text::list(
            report
                .findings
                .iter()
                .filter(is_of_a_check)
                .map(Noted::to_string),
            MOST_FINDINGS,
        );
        if !switched_off.is_empty() {
            report.need(
                format!("The proof of a task leaves out a test: {switched_off}"),
                None,
            );
        }
        let idle = text::list(
            section
                .ticked_unchecked(run.start)
                .map(|row| text::excerpt(&row.item.title, 100)),
            3,
        );
        let is_a_plan = |file: &File| {
            file.path.starts_with(HARNESS)
                || plans.iter().any(|plan| plan.path.ends_with(&file.path))
        };
        // Work on another branch shows as a second move in git, beside the commit of the plan.
        if !idle.is_empty()
            && report.changes.files.iter().all(is_a_plan)
            && report.changes.git.len() <= 1
        {
            report.need(
                format!("The agent changed no file but the plan, and yet marked as done: {idle}"),
                None,
            );
        }
        let (total, done, proven) = (section.total(), section.done(), section.proven());
        report.plans.push(PlanState {
            unchanged: section.unchanged(),
            by_the_suite_alone: section
                .ticked_unchecked(run.start)
                .filter(|row| row.holds())
                .count(),
            file: section.plan.path,
            total,
            done,
            proven,
            tasks,
        });
    }
    Ok(())
}

impl TestRun {
    pub(crate) fn describe(&self) -> String {
        let verdict = if self.passed { "passed" } else { "failed" };
        let mut line = match self.counts {
            Some(counts) if self.passed || counts.failed > 0 => {
                format!("`{}`: {counts}", self.command)
            }
            Some(counts) => format!("`{}`: {counts}, but it failed", self.command),
            None => format!("`{}` {verdict}", self.command),
        };
        if !self.failures.is_empty() {
            // Only so many names are stored, so the rest are not counted here.
            let named = self.failures.iter().take(2).map(String::as_str);
            let more = (self.failures.len() > 2).then_some("…");
            line += &format!(" ({})", text::list(named.chain(more), 3));
        }
        if self.is_earlier {
            line += ", in an earlier run on the same files";
        }
        if let Some(files @ 1..) = self.files_changed_since {
            line += &format!("; {} changed since", text::count(files, "file"));
        }
        line
    }
}

#[cfg(test)]
mod tests {
    use super::includes;

    #[test]
    fn a_whole_suite_includes_its_parts_and_nothing_else() {
        assert!(includes("python3 -m pytest -q", "pytest tests/a.py"));
        assert!(includes("cargo test", "cargo test parser"));
        assert!(!includes("pytest tests/a.py", "pytest"));
        assert!(!includes("pytest --lf", "pytest"));
        assert!(!includes("npm test", "npm run lint"));
    }
}
