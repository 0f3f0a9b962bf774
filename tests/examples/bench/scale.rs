//! Ten times the usual size: how time and memory grow.

use checkrein_tests::{Sandbox, Value, json};

use crate::Report;
use crate::timing::{Subject, medians, peak_megabytes};

/// Ten times the work, and room for the caches that it no longer fits.
const LINEAR: f64 = 12.0;
const CONSTANT: f64 = 1.5;

pub fn measure(report: &mut Report) {
    let what = "Reading how full the context is, 1 GB of transcript against 100 MB";
    growth(
        report,
        what,
        [CONSTANT; 2],
        "compact-nudge-resume",
        |sandbox, times| sandbox.transcript_of(102 * times as u64),
    );
    let what = "Checking a task that is marked as done, 5,000 tasks against 500";
    growth(
        report,
        what,
        [LINEAR; 2],
        "evidence-tracker",
        |sandbox, times| sandbox.plan_with(500 * times),
    );
    let what = "Logging a halt, a year of journal against a tenth";
    growth(
        report,
        what,
        [CONSTANT; 2],
        "kill-switch",
        |sandbox, times| {
            sandbox.write(".harness/STOP", "").journal_of(36 * times);
            sandbox.payload("PreToolUse.Bash", json!({}))
        },
    );
}

fn growth(
    report: &mut Report,
    what: &str,
    budgets: [f64; 2],
    hook: &str,
    prepare: fn(&Sandbox, usize) -> Value,
) {
    let cases = [1, 10].map(|times| {
        let sandbox = Sandbox::repository();
        (prepare(&sandbox, times), sandbox)
    });
    let subjects = cases
        .each_ref()
        .map(|(payload, sandbox)| Subject::hook(sandbox, hook, payload));
    let [small, large] = medians(subjects, 50, |_| {});
    report.timed(what, large, small, Some(budgets[0]), "×");
    match cases.map(|(payload, sandbox)| peak_megabytes(&sandbox, hook, &payload)) {
        [Some(small), Some(large)] => {
            report.budget("The same, in memory", large / small, budgets[1], "×")
        }
        _ => report.figure("The same, in memory", "not measured: needs GNU time"),
    }
}
