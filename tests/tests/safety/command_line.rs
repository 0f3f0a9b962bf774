use std::io::{BufRead, BufReader};
use std::process::Stdio;

use checkrein_tests::{Ran, Sandbox, assert_has};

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
        "not trusted",
        "Antigravity",
        "effective",
        "switched off",
        "mystery",
    ] {
        assert_has!(status, part);
    }
    assert!(
        !status.contains('\x1b') && status.lines().count() <= 25,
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
