use checkrein_tests::{Sandbox, json};

use crate::Report;
use crate::timing::{Subject, TRUE, medians, peak_megabytes};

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
    let (repository, plain) = (Sandbox::repository(), Sandbox::plain());
    let cases = CASES
        .iter()
        .map(|(hook, payload)| (&repository, *hook, *payload));
    // In a repository it always has work: it counts the uncommitted changes.
    let cases = cases.chain([(&plain, "harness-context", "SessionStart.startup")]);
    let mut slowest = (0.0, 1.0);
    let mut peaks = Vec::new();
    for (sandbox, hook, payload) in cases {
        let payload = sandbox.payload(payload, json!({}));
        let subjects = [
            Subject::baseline(sandbox),
            Subject::hook(sandbox, hook, &payload),
            Subject::launched(sandbox, hook, &payload),
        ];
        let [baseline, direct, launched] = medians(subjects, 500, |_| {});
        report.timed(
            &format!("`{hook}`, idle"),
            direct,
            baseline,
            Some(1.5),
            TRUE,
        );
        if launched / baseline > slowest.0 / slowest.1 {
            slowest = (launched, baseline);
        }
        peaks.extend(peak_megabytes(sandbox, hook, &payload));
    }
    let what = "The slowest of those, with its launcher";
    report.timed(what, slowest.0, slowest.1, Some(3.5), TRUE);
    let what = "The most memory that one of those takes";
    match peaks.into_iter().reduce(f64::max) {
        Some(peak) => report.budget(what, peak, 8.0, "MB"),
        None => report.figure(what, "not measured: needs GNU time"),
    }
}
