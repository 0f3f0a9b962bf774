//! Large inputs give the right answer in little memory. `scripts/bench scale` measures the time.

use checkrein_tests::{Ran, Sandbox, Value, assert_has, binaries, json, numbered_file};

/// Runs one of our binaries with far less memory than the largest input.
fn in_64_mb(sandbox: &Sandbox, binary: &str, arguments: &[&str], input: &Value) -> Ran {
    let mut shell = sandbox.command("sh");
    shell.args(["-c", "ulimit -d 65536; exec \"$@\"", "sh"]);
    Ran::of(
        shell.arg(binaries().join(binary)).args(arguments),
        input.to_string().as_bytes(),
    )
    .success()
}

#[test]
fn a_gigabyte_of_transcript() {
    let sandbox = Sandbox::repository();
    let ran = in_64_mb(
        &sandbox,
        "compact-nudge-resume",
        &[],
        &sandbox.transcript_of(1_024),
    );
    assert_has!(ran.for_user(), "900k tokens");
}

#[test]
fn a_plan_of_5000_tasks() {
    let sandbox = Sandbox::repository();
    let tick = sandbox.plan_with(5_000);
    assert_has!(
        in_64_mb(&sandbox, "evidence-tracker", &[], &tick).reason(),
        "make check-5000"
    );
    let start = sandbox.payload("SessionStart.startup", json!({}));
    assert_has!(
        in_64_mb(&sandbox, "harness-context", &[], &start).for_model(),
        "0 of 5000 tasks"
    );
}

#[test]
fn a_year_of_journal() {
    let sandbox = Sandbox::repository();
    sandbox.journal_of(365);
    sandbox.checkrein(&["stop", "the newest"]).success();
    let log = in_64_mb(&sandbox, "checkrein", &["log", "-n", "2"], &Value::Null).stdout;
    assert_has!(log, "entry 182499");
    assert_has!(log, "the newest");
}

/// A factor of 100 makes it 200,000 files.
#[test]
fn a_snapshot_of_many_files_stores_only_what_changed() {
    let sandbox = Sandbox::repository();
    sandbox.commit_files(crate::rounds(2_000).count());
    sandbox.write(numbered_file(7), "changed");
    sandbox
        .fire("commit-on-stop", "Stop", json!({}))
        .assert_silent();
    assert_has!(sandbox.sh("git count-objects"), "6 objects");
}
