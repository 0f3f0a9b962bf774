//! Runs tests, here or on a private copy, and tells failing tests from a runner that cannot run.

mod borrowed;
mod copy;
mod installed;

use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};

use checkrein_base::{env, os, process, text};
use checkrein_tooling::{TestReport, manifest};

pub use self::copy::Copy;
pub use self::installed::{Packages, is_installed};

const PYTEST_FOUND_NOTHING: i32 = 5;
/// Said near the end of the output when the runner itself is missing.
const NO_RUNNER: &[&str] = &[
    "No module named pytest",
    "Failed to spawn: `pytest`",
    "rustup could not choose a version",
    "] Error 127",
];
/// Where Maven and Gradle leave their JUnit reports.
const REPORT_FOLDERS: &[&str] = &["target/surefire-reports", "build/test-results/test"];

#[derive(Debug, Clone)]
pub struct Ran {
    pub verdict: Verdict,
    pub output: String,
    pub report: TestReport,
    pub code: Option<i32>,
    /// A program was not found. That is the runner, or something that the code under test calls.
    pub lacked_a_program: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    Failed,
    /// With the cause, in words that follow the command: "was killed".
    CouldNotRun(String),
}

/// Runs a line for bash in `directory`.
pub fn run(line: &str, directory: &Path, limit: Duration) -> Ran {
    finish(command(line, directory), line, limit)
}

/// The same without asking a runner for more than the line does, since a plan may expect its output.
pub fn run_as_typed(line: &str, directory: &Path, limit: Duration) -> Ran {
    let mut command = checkrein_tooling::shell(line);
    command.env("CI", "true").current_dir(directory);
    installed::add_own_programs(&mut command, directory);
    installed::activate(&mut command, line, directory);
    finish(command, line, limit)
}

fn command(line: &str, directory: &Path) -> Command {
    // Go and pytest name the tests that pass only when they are asked to.
    let mut command = match line.strip_prefix("go test ") {
        Some(rest) => checkrein_tooling::shell(&format!("go test -v {rest}")),
        None => checkrein_tooling::shell(line),
    };
    let mut pytest_options = env::PYTEST_ADDOPTS.get().unwrap_or_default();
    pytest_options.push(" -rpxfE");
    command.env("PYTEST_ADDOPTS", pytest_options);
    // No watch mode, no colours, and no caches left in the tree.
    command.envs([
        ("CI", "true"),
        ("NO_COLOR", "1"),
        ("PYTHONDONTWRITEBYTECODE", "1"),
    ]);
    installed::activate(&mut command, line, directory);
    command.current_dir(directory);
    command
}

fn finish(command: Command, line: &str, limit: Duration) -> Ran {
    let directory = command
        .get_current_dir()
        .map(Path::to_owned)
        .unwrap_or_default();
    let started = SystemTime::now();
    let (status, output) = match process::run(command, limit) {
        Ok(finished) => (finished.status, text::printable(&finished.stdout)),
        Err(error) => return Ran::not(format!("could not start ({error})")),
    };
    let Some(status) = status else {
        return Ran::not(format!("was stopped after {} s", limit.as_secs()));
    };
    let mut report = TestReport::read(&output);
    if report.counts.is_none() {
        add_written_reports(&mut report, &directory, started);
    }
    let missing = missing_program(status.code(), &output);
    let found_nothing = status.code() == Some(PYTEST_FOUND_NOTHING)
        && (line.contains("pytest") || report.ran_nothing());
    let verdict = if status.success() {
        Verdict::Passed
    } else if let Some(said) = missing {
        Verdict::CouldNotRun(format!("could not run ({said:.300})"))
    } else if found_nothing {
        Verdict::CouldNotRun("found no tests".into())
    } else if os::was_killed(status) {
        Verdict::CouldNotRun("was killed".into())
    } else {
        Verdict::Failed
    };
    Ran {
        lacked_a_program: !status.success() && missing.is_some(),
        code: status.code(),
        verdict,
        output,
        report,
    }
}

impl Ran {
    fn not(cause: String) -> Self {
        Self {
            verdict: Verdict::CouldNotRun(cause),
            output: String::new(),
            report: TestReport::default(),
            code: None,
            lacked_a_program: false,
        }
    }
}

/// Whether `output` ends by saying that the test runner is not installed.
pub fn lacks_runner(output: &str) -> bool {
    missing_program(None, output).is_some()
}

/// The line that says so.
fn missing_program(code: Option<i32>, output: &str) -> Option<&str> {
    let lines = output
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty());
    let mut last_lines = lines.rev().take(3);
    if matches!(code, Some(126 | 127)) {
        return Some(last_lines.next().unwrap_or_default());
    }
    last_lines.find(|line| NO_RUNNER.iter().any(|sign| line.contains(sign)))
}

fn add_written_reports(report: &mut TestReport, directory: &Path, started: SystemTime) {
    for folder in REPORT_FOLDERS.iter().map(|folder| directory.join(folder)) {
        for name in manifest::names(&folder)
            .iter()
            .filter(|name| name.ends_with(".xml"))
        {
            let file = folder.join(name);
            if os::last_written(&file) >= Some(started) {
                report.merge(TestReport::read(&manifest::read(&file).unwrap_or_default()));
            }
        }
    }
}
