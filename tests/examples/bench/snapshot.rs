use checkrein_tests::{Sandbox, Value, json, numbered_file};

use crate::Report;
use crate::timing::{Subject, medians};

pub fn measure(report: &mut Report) {
    let (snapshot, status) = seconds(&repository_of(20_000));
    report.budget(
        "A snapshot, 20,000 files with 3 changed",
        snapshot / status,
        2.0,
        "× `git status`",
    );
}

pub fn repository_of(files: usize) -> Sandbox {
    let sandbox = Sandbox::repository();
    sandbox.commit_files(files);
    sandbox.sh("sync");
    sandbox
}

/// The time of a snapshot of three fresh edits, and of `git status`.
pub fn seconds(sandbox: &Sandbox) -> (f64, f64) {
    const ROUNDS: usize = 30;
    let mut status = sandbox.command("git");
    status.args(["--no-optional-locks", "status", "--porcelain"]);
    let stop = sandbox.payload("Stop", json!({}));
    let subjects = [
        Subject::hook(sandbox, "commit-on-stop", &stop),
        Subject::new(status, &Value::Null),
    ];
    let [snapshot, status] = medians(subjects, ROUNDS, |round| {
        for number in [1, 1_000, 2_000] {
            sandbox.write(numbered_file(number), format!("round {round}\n"));
        }
    });
    let made = sandbox
        .sh("git for-each-ref refs/auto-save")
        .lines()
        .count();
    assert!(made >= ROUNDS, "only {made} snapshots were made");
    (snapshot, status)
}
