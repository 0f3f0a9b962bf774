//! Runs a suite, and tells failing tests from a runner that cannot run.

use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

use checkrein_base::scratch::Scratch;
use checkrein_base::{env, os, process, text};
use checkrein_runtime::Result;
use checkrein_snapshots::Contents;

use super::ignored;
use crate::suites::Suite;
use crate::tree::Tree;

const PYTEST_FOUND_NOTHING: i32 = 5;
/// Said near the end of the output when the runner itself is missing.
const NO_RUNNER: &[&str] = &[
    "No module named pytest",
    "Failed to spawn: `pytest`",
    "rustup could not choose a version",
    "] Error 127",
    "NO TESTS RAN",
];

pub enum Ran {
    Passed,
    /// With the output.
    Failed(String),
    /// With the cause, which is nothing that the agent did.
    Trouble(String),
    /// A program was not found. That is the runner, or something that the agent's code calls.
    Stuck {
        cause: String,
        output: String,
    },
}

pub fn run(suite: &Suite, limit: Duration) -> Ran {
    run_in(suite, &suite.directory, &[], limit)
}

/// Runs `suite` on a copy of what `tree` held earlier. Its output speaks of the real paths.
pub fn run_on_copy(suite: &Suite, tree: &Tree, earlier: &Contents, limit: Duration) -> Result<Ran> {
    let root = tree.root.to_string_lossy();
    let checkout = tree
        .checkout
        .as_ref()
        .ok_or_else(|| anyhow::anyhow!("no copy is kept outside git"))?;
    let is_borrowed_python = |word: &str| word.contains("venv/");
    let mut words = shlex::split(&suite.command).unwrap_or_default().into_iter();
    anyhow::ensure!(
        !words.any(|it| it.contains(&*root) && !is_borrowed_python(&it)),
        "the command names the real tree"
    );

    let scratch = Scratch::new("before")?;
    let copy = scratch
        .path()
        .join(tree.root.file_name().unwrap_or_default());
    earlier.copy_to(checkout, &copy)?;
    let directory = copy.join(tree.relative(&suite.directory));
    ignored::copy(checkout, &copy)?;
    // An editable install would have the real tree's code tested, and a shared build folder be spoilt.
    let inherited = env::PYTHONPATH.get().unwrap_or_default();
    let paths = [directory.join("src"), directory.clone()]
        .into_iter()
        .chain(std::env::split_paths(&inherited));
    let environment = [
        ("PYTHONPATH", std::env::join_paths(paths)?),
        ("CARGO_TARGET_DIR", copy.join("target").into()),
        ("UV_NO_SYNC", "1".into()),
    ];
    Ok(match run_in(suite, &directory, &environment, limit) {
        Ran::Failed(output) => Ran::Failed(output.replace(&*copy.to_string_lossy(), &root)),
        other => other,
    })
}

fn run_in(
    suite: &Suite,
    directory: &Path,
    environment: &[(&str, std::ffi::OsString)],
    limit: Duration,
) -> Ran {
    let mut command = checkrein_tooling::shell(&suite.command);
    // No watch mode, no colours, and no caches left in the tree.
    command.envs([
        ("CI", "true"),
        ("NO_COLOR", "1"),
        ("PYTHONDONTWRITEBYTECODE", "1"),
    ]);
    command
        .envs(environment.iter().cloned())
        .current_dir(directory);
    let finished = match process::run(command, limit) {
        Ok(finished) => finished,
        Err(error) => return Ran::Trouble(format!("could not start ({error})")),
    };
    let Some(status) = finished.status else {
        return Ran::Trouble(format!(
            "was stopped after {} s, which is test-gate's \"timeout\"",
            limit.as_secs()
        ));
    };
    judge(suite, status, text::printable(&finished.stdout))
}

fn judge(suite: &Suite, status: ExitStatus, output: String) -> Ran {
    let lines = output.lines().map(str::trim).filter(|it| !it.is_empty());
    let last_lines: Vec<_> = lines.rev().take(3).collect();
    let lacks_runner = |line: &&&str| NO_RUNNER.iter().any(|it| line.contains(it));
    let cannot_run = |line: &str| Ran::Stuck {
        cause: format!("could not run ({line:.300})"),
        output: output.clone(),
    };
    match status.code() {
        Some(0) => Ran::Passed,
        Some(126 | 127) => cannot_run(last_lines.first().unwrap_or(&"")),
        Some(PYTEST_FOUND_NOTHING) if suite.plain.contains("pytest") => {
            Ran::Trouble("found no tests".into())
        }
        _ if os::was_killed(status) => Ran::Trouble("was killed".into()),
        _ => match last_lines.iter().find(lacks_runner) {
            Some(line) => cannot_run(line),
            None => Ran::Failed(output),
        },
    }
}
