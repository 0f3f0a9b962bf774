use std::io::{BufRead, BufReader};
use std::process::Stdio;

use checkrein_tests::{Ran, Sandbox, assert_has, json};

use crate::snapshot::stop;

#[test]
fn snapshots_and_diff_show_the_work() {
    let sandbox = Sandbox::repository();
    sandbox
        .write("README.md", "saved\n")
        .write("new.txt", "x\n");
    stop(&sandbox);
    assert_has!(
        sandbox.checkrein(&["snapshots"]).stdout,
        "ago  main    stop  2 files"
    );
    sandbox
        .write("README.md", "later\n")
        .write("untracked.txt", "fresh\n");
    let patch = sandbox.checkrein_in("src", &["diff"]).success().stdout;
    assert_has!(patch, "-saved\n+later");
    assert_has!(patch, "+fresh");
    assert_eq!(sandbox.snapshots().len(), 1);
}

#[test]
fn status_shows_everything_on_one_screen() {
    let sandbox = Sandbox::repository();
    sandbox.write(
        ".harness/config.json",
        r#"{"steer": {"enabled": false}, "mystery": {}}"#,
    );
    stop(&sandbox);
    sandbox
        .checkrein(&["stop", "lunch\x1b]0;title\x07"])
        .success();
    sandbox.checkrein(&["steer", "use tabs"]).success();
    let status = sandbox.checkrein(&["status"]).success().stdout;
    for part in [
        "HALTED",
        "lunch",
        "waiting: use tabs",
        "auto-save/",
        "need `checkrein trust`",
        "off: install the developer-safety plugin",
        "mystery",
    ] {
        assert_has!(status, part);
    }
    assert!(
        !status.contains('\x1b')
            && status.lines().count() <= checkrein_marketplace::hooks().count() + 10,
        "{status}"
    );
}

#[test]
fn no_color_is_respected() {
    let sandbox = Sandbox::plain();
    let is_coloured = |no_color| {
        let mut status = sandbox.binary("checkrein");
        status
            .arg("status")
            .env("CLICOLOR_FORCE", "1")
            .env("NO_COLOR", no_color);
        Ran::of(&mut status, b"").stdout.contains('\x1b')
    };
    assert!(is_coloured("") && !is_coloured("1"));
}

#[test]
fn log_follows_new_entries() {
    let sandbox = Sandbox::plain();
    sandbox.checkrein(&["stop", "first"]).success();
    let mut log = sandbox.binary("checkrein");
    let mut log = log
        .args(["log", "--follow"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(log.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let first = lines.next().unwrap();
    sandbox.checkrein(&["resume"]).success();
    let second = lines.next().unwrap();
    log.kill().unwrap();
    log.wait().unwrap();
    assert_has!(first, "first");
    assert_has!(second, "resumed");
}

#[test]
fn completions_cover_the_subcommands() {
    for shell in ["bash", "zsh", "fish"] {
        assert_has!(
            Sandbox::plain().checkrein(&["completions", shell]).stdout,
            "snapshots"
        );
    }
}

#[test]
fn a_flag_may_follow_the_reason_and_a_full_folder_is_lifted_whole() {
    let sandbox = Sandbox::repository();
    let stopped = sandbox
        .checkrein(&["stop", "lunch", "--all", "day"])
        .success();
    assert_has!(stopped.stdout, "every project");
    sandbox.write(".harness/STOP/why.txt", "mine");
    sandbox.checkrein(&["resume", "--all"]).success();
    assert_eq!(sandbox.sh("cat .harness/STOP.lifted-*/why.txt"), "mine");
}

#[test]
fn an_unknown_flag_is_a_usage_error_and_no_reason() {
    let sandbox = Sandbox::repository();
    for arguments in [
        &["stop", "--after", "8h"][..],
        &["stop", "lunch", "--after", "8h"],
    ] {
        assert_eq!(sandbox.checkrein(arguments).code, 2, "{arguments:?}");
        assert!(!sandbox.exists(".harness"));
    }
    sandbox
        .checkrein(&["stop", "--", "--force", "is wrong"])
        .success();
    assert_eq!(sandbox.read(".harness/STOP"), "--force is wrong\n");
}

#[test]
fn a_halt_names_its_author() {
    let sandbox = Sandbox::repository();
    let agent_stops = || {
        let mut stop = sandbox.binary("checkrein");
        Ran::of(stop.args(["stop", "I am lost"]).env("CLAUDECODE", "1"), b"").success()
    };
    let told = || {
        sandbox
            .fire("kill-switch", "PreToolUse.Bash", json!({}))
            .stdout
    };
    agent_stops();
    assert_has!(told(), "Halted from the agent's own shell");
    assert_has!(told(), "Reason: I am lost");
    sandbox.checkrein(&["stop", "lunch"]).success();
    agent_stops();
    assert_has!(told(), "Halted by the user");
    assert_has!(told(), "Reason: lunch");
}

#[test]
fn the_halt_and_notes_stay_out_of_git_however_they_are_made() {
    let by_command = |sandbox: &Sandbox| {
        sandbox.checkrein(&["steer", "private"]).success();
        sandbox.checkrein(&["stop"]).success();
    };
    let note_by_hand = |sandbox: &Sandbox| {
        sandbox.write(".harness/STEER.md", "private");
        let delivered = sandbox.fire("steer", "PreToolUse.Bash", json!({}));
        assert_has!(delivered.stdout, "private");
    };
    let halt_by_hand = |sandbox: &Sandbox| {
        sandbox.write(".harness/STOP", "");
        assert!(
            sandbox
                .fire("kill-switch", "PreToolUse.Bash", json!({}))
                .halts()
        );
    };
    let old_archive = |sandbox: &Sandbox| {
        sandbox.write(".harness/STEER.consumed-20260101T000000Z.md", "private");
        sandbox
            .fire("steer", "UserPromptSubmit", json!({}))
            .assert_silent();
    };
    for make in [by_command, note_by_hand, halt_by_hand, old_archive] {
        let sandbox = Sandbox::repository();
        sandbox.write(".harness/PLAN.md", "plan");
        make(&sandbox);
        assert_eq!(
            sandbox.sh("git add -A; git ls-files .harness"),
            ".harness/PLAN.md"
        );
    }
}
