//! The last run of each test command.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use checkrein_base::paths::HARNESS;
use checkrein_base::text;
use checkrein_code_review::evidence::names_a_test_file;
use checkrein_code_review::files::Files;
use checkrein_code_review::hooks::test_integrity::sightings;
use checkrein_code_review::site::Site;
use checkrein_code_review::work_tree::WorkTree;
use checkrein_code_review::{TEST_GATE, ledger};
use checkrein_developer_safety::runs::Ending;
use checkrein_git::Project;
use checkrein_runtime::settings;
use checkrein_timeline::{By, Point, Query};
use checkrein_tooling::Counts;
use chrono::{DateTime, Utc};
use serde::Serialize;

use super::gate;
use crate::Report;
use crate::run::{Run, is_being_checked};

/// The last run of one command.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TestRun {
    pub command: String,
    /// Where it ran, if that was in another worktree.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<String>,
    pub passed: bool,
    /// False for a task's check that runs no tests, such as `test -f docs/api.md`.
    pub runs_tests: bool,
    pub counts: Option<Counts>,
    pub failures: Vec<String>,
    pub time: DateTime<Utc>,
    /// How many files the agent changed after it, if that is known.
    pub files_changed_since: Option<usize>,
    /// It was made before the run, on the same files.
    #[serde(skip)]
    is_earlier: bool,
    /// All of the run's work has been taken back since.
    #[serde(skip)]
    is_undone: bool,
    /// It is known to be of some of the tests only.
    #[serde(skip)]
    is_part: bool,
}

pub fn add_tests(report: &mut Report, project: &Project, run: &Run) -> Result<()> {
    if run.sessions.iter().any(|session| is_being_checked(session)) {
        report.outcome = Some(Ending::Running);
        report.need(
            "The agent says that it is done, but its tests are still being checked".into(),
            Some("checkrein report"),
        );
    }
    let left_no_change = report.changes.files.is_empty() && report.changes.commits.is_empty();
    let mut tests = test_runs(report, project, run, left_no_change)?;
    if left_no_change {
        // It may have been a test that was written only to try something, or an old failure.
        for test in tests.extract_if(.., |test| !test.passed && test.is_outdated()) {
            report.unknown.push(format!(
                "Whether `{}` passes: it failed on changes that were taken back, and has not run since",
                test.command
            ));
        }
    }
    let as_before = if left_no_change && report.changes.were_watched {
        ", on the files as this run found them"
    } else {
        ""
    };
    if report.changes.undone && report.changes.undo.is_empty() {
        for test in &mut tests {
            test.is_undone = !test.is_earlier;
        }
    }
    for test in tests.iter().filter(|test| !test.passed && !test.is_undone) {
        let what = if test.runs_tests {
            "Tests are red"
        } else {
            "A check does not pass"
        };
        report.need(format!("{what}: {}{as_before}", test.describe()), None);
    }
    let was_cut_short = !matches!(
        report.outcome,
        None | Some(Ending::Finished | Ending::Running)
    );
    // With no gate and no run, the report says that already.
    let has_gate = || settings::load(&TEST_GATE, project).enabled == Some(true);
    let only_parts_ran = tests.iter().all(|test| test.is_part) && (!tests.is_empty() || has_gate());
    if was_cut_short && only_parts_ran && !left_no_change && !report.changes.undone {
        let what = "Whether all the tests pass: the run was cut short before the whole suite ran";
        report.unknown.push(what.into());
    }
    report.tests = tests;
    gate::add_untested(report, project, run)
}

fn test_runs(
    report: &Report,
    project: &Project,
    run: &Run,
    left_no_change: bool,
) -> Result<Vec<TestRun>> {
    let mut runs = last_runs(project, run.start, |last| run.covers(last.time))?;
    if runs.is_empty()
        && let Some(sighting) = last_sighting(project, run, left_no_change)?
    {
        return Ok(vec![sighting]);
    }
    if runs.is_empty() && run.end.is_none() {
        // test-gate does not run the tests again on files that have passed before.
        runs = runs_on_present_files(project)?;
        runs.retain(|run| run.passed);
    } else if run.end.is_none() && !report.changes.undone {
        let mut present = replace_outdated(project, &mut runs)?;
        present.retain(|earlier| {
            earlier.passed
                && runs_tests(earlier)
                && runs.iter().all(|own| own.subject != earlier.subject)
        });
        runs.extend(present);
    }
    let test_run = |last: ledger::Run| TestRun {
        files_changed_since: (last.point.as_ref().filter(|_| run.covers(last.time)))
            .and_then(|(root, at)| changed_since(project, root, *at)),
        worktree: other_worktree(project, &last),
        is_earlier: last.time < run.start,
        is_undone: false,
        is_part: names_a_test_file(&last.command) || !runs_tests(&last),
        runs_tests: runs_tests(&last),
        command: text::excerpt(&last.command, 200),
        passed: last.passed,
        counts: last.counts,
        failures: last.failures.into_iter().chain(last.broken).collect(),
        time: last.time,
    };
    Ok(runs.into_iter().map(test_run).collect())
}

/// Whether its output had a test runner's results, or its command is that of a suite.
pub(crate) fn runs_tests(run: &ledger::Run) -> bool {
    run.counts.is_some()
        || !run.failures.is_empty()
        || !run.broken.is_empty()
        || Site::at(run.directory.clone()).has_suite(&run.subject)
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
        if !run.must_fail && is_wanted(&run) && !last.iter().any(replaces) {
            last.push(run);
        }
    }
    Ok(last)
}

/// Going back to earlier files is often followed by no run. What a command showed on those files
/// then takes the place of what it showed last. Returns the runs on the present files.
pub(crate) fn replace_outdated(
    project: &Project,
    runs: &mut Vec<ledger::Run>,
) -> Result<Vec<ledger::Run>> {
    let present = runs_on_present_files(project)?;
    for run in runs
        .iter_mut()
        .filter(|run| other_worktree(project, run).is_none())
    {
        let is_instead =
            |other: &&ledger::Run| other.subject == run.subject && other.tree != run.tree;
        if let Some(other) = present.iter().find(is_instead) {
            // Its moment is long past, but its files are those of now.
            *run = ledger::Run {
                point: None,
                ..other.clone()
            };
        }
    }
    let mut seen = HashSet::new();
    runs.retain(|run| seen.insert((run.time, run.subject.clone())));
    Ok(present)
}

/// The name of the one in which `run` was made, unless that is the project's own or is gone.
fn other_worktree(project: &Project, run: &ledger::Run) -> Option<String> {
    let (own, root) = (project.own_root(), WorkTree::around(&run.directory).root);
    (run.directory.is_dir() && root != WorkTree::around(own).root)
        .then(|| text::path(root.strip_prefix(own).unwrap_or(&root)))
}

/// The last run of each command on the files as the timeline last saw them, however long ago.
fn runs_on_present_files(project: &Project) -> Result<Vec<ledger::Run>> {
    let root = project.own_root();
    if ledger::runs_since(root, Default::default())?.is_empty() {
        return Ok(Vec::new());
    }
    let files = Files::as_last_seen(root)?;
    let digest = files.digest()?;
    last_runs(project, Default::default(), |run| run.tree == digest)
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
    let (whole, part) = (&plainly(whole), &plainly(part));
    let is_the_same = whole == part;
    let (whole, part) = (words(whole), words(part));
    is_the_same || !whole.is_empty() && part.len() > whole.len() && part.starts_with(&whole)
}

/// Less what changes no test's result: the project's own folder of programs, and how much is printed.
fn plainly(command: &str) -> String {
    const FOLDERS: &[&str] = &[".venv/bin/", "venv/bin/", "node_modules/.bin/"];
    const IDLE: &[&str] = &["run", "-q", "--quiet", "-v", "-vv", "--verbose"];
    let command = command.trim_start_matches("./");
    let program = FOLDERS
        .iter()
        .find_map(|folder| command.strip_prefix(folder));
    let words = program.unwrap_or(command).split_whitespace();
    Vec::from_iter(words.filter(|word| !IDLE.contains(word))).join(" ")
}

/// With neither a plan nor test-gate no evidence is kept, but the agent's own runs were still seen.
fn last_sighting(project: &Project, run: &Run, left_no_change: bool) -> Result<Option<TestRun>> {
    let mut seen = Vec::new();
    for session in &run.sessions {
        seen.extend(sightings::all(session)?);
    }
    seen.retain(|sighting| sighting.time >= run.start && run.covers(sighting.time));
    seen.sort_by_key(|sighting| sighting.time);
    let mut newest_first = seen.into_iter().rev().map(|last| TestRun {
        files_changed_since: changed_since(project, &last.root, last.point),
        worktree: None,
        is_earlier: false,
        is_undone: false,
        is_part: names_a_test_file(&last.command),
        runs_tests: true,
        passed: !last.is_red(),
        command: last.command,
        counts: last.counts,
        failures: last.failed,
        time: last.time,
    });
    let last = newest_first.next();
    if left_no_change && last.as_ref().is_some_and(TestRun::is_outdated) {
        return Ok(newest_first.find(|test| !test.is_outdated()).or(last));
    }
    Ok(last)
}

pub(crate) fn changed_since(project: &Project, root: &Path, point: Point) -> Option<usize> {
    let timeline = checkrein_observer::store(project).ok()?.open(root).ok()?;
    let changes = timeline
        .changes(&Query {
            since: Some(point),
            by: Some(By::Agent),
            ..Query::default()
        })
        .ok()?;
    let is_code = |path: &Path| path.starts_with(root) && !path.iter().any(|part| part == HARNESS);
    Some(
        changes
            .iter()
            .filter(|change| !change.ignored && !change.is_folder() && is_code(&change.path))
            .count(),
    )
}

impl TestRun {
    fn is_outdated(&self) -> bool {
        self.files_changed_since.is_some_and(|files| files > 0)
    }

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
        if let Some(worktree) = &self.worktree {
            line += &format!(", in {worktree}");
        }
        if self.is_earlier {
            line += ", in an earlier run on the same files";
        }
        if self.is_undone {
            line += ", before the undo";
        } else if let Some(files @ 1..) = self.files_changed_since {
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
        assert!(includes("pytest", ".venv/bin/pytest -q"));
        assert!(!includes("py39/bin/pytest", "py312/bin/pytest"));
        assert!(!includes("pytest --lf", "pytest"));
        assert!(!includes("npm test", "npm run lint"));
    }
}
