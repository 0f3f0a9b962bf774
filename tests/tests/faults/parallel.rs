//! Eight sessions in four worktrees, each with four hooks at once.

use std::collections::BTreeSet;
use std::path::PathBuf;

use checkrein_tests::{Sandbox, Value, json};

use crate::busy;

const WORKTREES: usize = 4;
const SESSIONS: usize = 8;

#[test]
fn nothing_is_lost_or_doubled_among_32_hooks() {
    let sandbox = busy::project();
    let rounds = crate::rounds(5);
    let worktree = |session: usize| {
        sandbox
            .home
            .join(format!("worktree-{}", session % WORKTREES))
    };
    let check = |round, session| format!("test -n check-{round}-{session}");
    for number in 0..WORKTREES {
        sandbox.sh(&format!(
            "git worktree add -q '{}'",
            worktree(number).display()
        ));
    }
    let mut told = String::new();
    for round in rounds.clone() {
        let tasks = (0..SESSIONS).map(|session| {
            format!(
                "- [ ] Task {session}\n  - **Verification:** `{}`\n",
                check(round, session)
            )
        });
        sandbox.write(".harness/PLAN.md", tasks.collect::<String>());
        // The same content everywhere, so that evidence from any worktree holds in the first.
        (0..WORKTREES)
            .for_each(|number| _ = sandbox.write(worktree(number).join("work"), round.to_string()));
        // A file that changes while a check runs is not covered by it.
        std::thread::sleep(std::time::Duration::from_millis(100));
        told += &std::thread::scope(|scope| {
            let mut running = Vec::new();
            for session in 0..SESSIONS {
                let (sandbox, note) = (&sandbox, format!("<note-{round}-{session}>"));
                running.push(
                    scope.spawn(move || sandbox.checkrein(&["steer", &note]).success().stderr),
                );
                for (hook, payload) in [
                    ("steer", "PreToolUse.Bash"),
                    ("commit-on-stop", "Stop"),
                    ("evidence-tracker", "PostToolUse.Bash"),
                    ("session-journal", "PostToolUse.Bash"),
                ] {
                    let changes = fields(session, worktree(session), &check(round, session));
                    running.push(scope.spawn(move || {
                        let ran = sandbox.fire(hook, payload, changes).success();
                        assert_eq!(ran.for_user(), "", "{hook}");
                        ran.for_model()
                    }));
                }
            }
            running
                .into_iter()
                .map(|thread| thread.join().unwrap())
                .collect::<String>()
        });
        for session in 0..SESSIONS {
            let tasks = sandbox
                .checkrein_in(worktree(session), &["evidence", "--json"])
                .json();
            assert_eq!(tasks[session]["holds"], true, "{tasks}");
        }
    }
    told += &sandbox
        .fire("steer", "PreToolUse.Bash", json!({}))
        .for_model();

    let journal = sandbox.journal();
    for (round, session) in rounds
        .clone()
        .flat_map(|round| (0..SESSIONS).map(move |session| (round, session)))
    {
        assert_eq!(
            told.matches(&format!("<note-{round}-{session}>")).count(),
            1
        );
        let is_audit = |entry: &&Value| {
            entry["hook"] == "session-journal"
                && entry["reason"].to_string().contains(&check(round, session))
        };
        assert_eq!(journal.iter().filter(is_audit).count(), 1);
    }
    let snapshots = sandbox.checkrein(&["snapshots", "--all", "--json"]).json();
    let held = |snapshot: &Value| {
        (
            snapshot["worktree"].to_string(),
            work_in(&sandbox, snapshot["name"].as_str().unwrap()),
        )
    };
    let held: Vec<_> = snapshots.as_array().unwrap().iter().map(held).collect();
    let expected = WORKTREES * rounds.count();
    assert_eq!(
        (held.len(), BTreeSet::from_iter(&held).len()),
        (expected, expected)
    );
    assert_eq!(
        journal
            .iter()
            .filter(|entry| entry["outcome"] == "saved")
            .count(),
        expected
    );
}

fn fields(session: usize, cwd: PathBuf, command: &str) -> Value {
    json!({"session_id": format!("session-{session}"), "cwd": cwd, "duration_ms": 0, "tool_input": {"command": command}})
}

fn work_in(sandbox: &Sandbox, snapshot: &str) -> String {
    sandbox.sh(&format!("git show {snapshot}:work"))
}
