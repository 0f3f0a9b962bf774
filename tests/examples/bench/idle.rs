use checkrein_tests::{Sandbox, json};

use crate::Report;
use crate::timing::{Subject, medians, peak_megabytes};

/// Each hook, with a captured payload that leaves it nothing to do in an ordinary repository.
const CASES: &[(&str, &str)] = &[
    ("kill-switch", "PreToolUse.Bash"),
    ("steer", "PreToolUse.Bash"),
    ("commit-on-stop", "UserPromptSubmit.task-notification"),
    ("compact-nudge-resume", "UserPromptSubmit"),
    ("session-journal", "PostToolUse.Bash"),
    ("read-advisor", "PreToolUse.Read"),
    ("worktree-sweep", "SessionStart.startup"),
    ("workflow-rules", "PreToolUse.Bash"),
];

pub fn measure(report: &mut Report) {
    let sandbox = Sandbox::repository();
    for (hook, payload) in CASES {
        let payload = sandbox.payload(payload, json!({}));
        let subjects = [
            Subject::baseline(&sandbox),
            Subject::hook(&sandbox, hook, &payload),
            Subject::launched(&sandbox, hook, &payload),
        ];
        let [baseline, direct, launched] = medians(subjects, 500, |_| {});
        report.budget(
            &format!("`{hook}`, idle"),
            direct / baseline,
            1.5,
            "× `true`",
        );
        report.budget(
            &format!("`{hook}`, as registered"),
            launched / baseline,
            3.5,
            "× `true`",
        );
        let memory = format!("`{hook}`, resident");
        match peak_megabytes(&sandbox, hook, &payload) {
            Some(peak) => report.budget(&memory, peak, 8.0, "MB"),
            None => report.figure(&memory, "not measured: needs GNU time"),
        }
    }
}
