use checkrein_tests::{Sandbox, json};

use crate::Report;
use crate::timing::{Subject, medians, peak_megabytes};

/// Each hook, with a captured payload that leaves it nothing to do in an ordinary repository.
const CASES: &[(&str, &str)] = &[
    ("kill-switch", "PreToolUse.Bash"),
    ("steer", "PreToolUse.Bash"),
    ("commit-on-stop", "UserPromptSubmit.task-notification"),
    ("timeline", "PreToolUse.Read"),
    ("worktree-leak-check", "UserPromptSubmit"),
    ("project-checks", "PostToolUse.Write"),
    ("evidence-tracker", "PostToolUse.Bash"),
    ("test-gate", "Stop"),
    ("compact-nudge-resume", "UserPromptSubmit"),
    ("session-journal", "PostToolUse.Bash"),
    ("read-advisor", "PreToolUse.Read"),
    ("worktree-sweep", "SessionStart.startup"),
    ("workflow-rules", "PreToolUse.Bash"),
    ("settings-lint", "PostToolUse.Write"),
];

pub fn measure(report: &mut Report) {
    let sandbox = Sandbox::repository();
    for (hook, payload) in CASES {
        row(report, &sandbox, hook, payload);
    }
    // In a repository it always has work: it counts the uncommitted changes.
    row(
        report,
        &Sandbox::plain(),
        "harness-context",
        "SessionStart.startup",
    );
}

fn row(report: &mut Report, sandbox: &Sandbox, hook: &str, payload: &str) {
    let payload = sandbox.payload(payload, json!({}));
    let subjects = [
        Subject::baseline(sandbox),
        Subject::hook(sandbox, hook, &payload),
        Subject::launched(sandbox, hook, &payload),
    ];
    let [baseline, direct, launched] = medians(subjects, 500, |_| {});
    let mut figures = vec![
        (direct / baseline, 1.5, "× `true`"),
        (launched / baseline, 3.5, "× as registered"),
    ];
    match peak_megabytes(sandbox, hook, &payload) {
        Some(peak) => figures.push((peak, 8.0, "MB")),
        None => report.figure(
            &format!("`{hook}`, resident"),
            "not measured: needs GNU time",
        ),
    }
    report.budgets(&format!("`{hook}`, idle"), &figures);
}
