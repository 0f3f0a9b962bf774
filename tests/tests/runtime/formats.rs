//! What version 1 of each format looks like, spelled out, so that no later release stops reading it.

use checkrein_tests::{Sandbox, assert_has, json};

use crate::settings::{OFF, PROJECT, halted_call};

const STATE: &str = "../../.local/state/checkrein/v1";

#[test]
fn trust() {
    for by_directory in [true, false] {
        let sandbox = Sandbox::repository();
        sandbox.write(PROJECT, OFF).sh("git add -A");
        let repository = sandbox.path(".git");
        let created = repository.metadata().unwrap().created().ok().map(|time| {
            let since = time.duration_since(std::time::UNIX_EPOCH).unwrap();
            json!({"secs_since_epoch": since.as_secs(), "nanos_since_epoch": since.subsec_nanos()})
        });
        let stored = if by_directory {
            json!({"directories": [sandbox.project], "made_here": []})
        } else {
            json!({"directories": [], "made_here": [{"repository": repository, "created": created, "path": PROJECT}]})
        };
        sandbox.write(format!("{STATE}/trust.json"), stored.to_string());
        halted_call(&sandbox).assert_silent();
    }
}

#[test]
fn journal() {
    let sandbox = Sandbox::plain();
    let entry = json!({
        "time": "2026-01-02T03:04:05.678Z", "session": "one", "hook": "kill-switch", "event": "PreToolUse",
        "outcome": "halted", "reason": "why", "project": "/project", "details": {"file": "/project/.harness/STOP"},
    });
    sandbox.write(
        format!("{STATE}/journal/000001.jsonl"),
        format!("{entry}\n"),
    );
    assert_eq!(sandbox.journal(), [entry]);
}

#[test]
fn snapshots_and_the_mark_of_a_turn() {
    let sandbox = Sandbox::repository();
    sandbox.sh(
        r#"tree_with() { printf "$1" > README.md; git add README.md; git write-tree; }
        staged=$(git commit-tree $(tree_with staged) -p HEAD -m staged)
        verbatim=$(git commit-tree $(tree_with 'saved\r\n') -p HEAD -m verbatim)
        snapshot=$(git commit-tree $(tree_with 'saved\n') -p HEAD -p $staged -p $verbatim \
            -m 'auto-save: turn start at 20260102T030405Z on branch main' -m "Checkrein-Worktree: .
Checkrein-Staged: $staged
Checkrein-Verbatim: $verbatim
Checkrein-Skipped: \"big.bin\"")
        git update-ref refs/auto-save/20260102T030405Z $snapshot
        git reset -q --hard; echo small > big.bin; mkdir .git/checkrein
        printf '{"name": "auto-save/20260102T030405Z", "commit": "%s", "head": "%s", "skipped": ["big.bin"]}' \
            $snapshot $(git rev-parse HEAD) > .git/checkrein/turn-start.v1.json"#,
    );
    assert_has!(
        sandbox.checkrein(&["snapshots"]).stdout,
        "main    turn start  1 file"
    );
    sandbox.checkrein(&["undo"]).success();
    assert_eq!(sandbox.read("README.md"), "saved\r\n");
    sandbox
        .checkrein(&["restore", "--staged", "20260102T030405Z"])
        .success();
    assert_eq!(sandbox.read("README.md"), "staged");
    assert!(sandbox.exists("big.bin"));
}
