use std::collections::HashMap;
use std::time::Duration;

use checkrein_tests::{Sandbox, Value, assert_has, json};

use crate::busy;
use crate::timeline::run_and_kill;

const KILLS: u64 = 1_000;

#[test]
fn hooks_that_are_killed_at_random_moments_leave_everything_working() {
    let (sandbox, mut rng) = (busy::project(), crate::rng());
    let firings = busy::firings(&sandbox);
    let users_own = || {
        sandbox.sh("cksum .git/index .git/HEAD .git/refs/heads/* README.md new.txt src/main.txt .harness/PLAN.md")
    };
    let before = users_own();
    let mut lifetimes: HashMap<_, Duration> = HashMap::new();
    let (mut kills, mut notes) = (0, 0);
    while kills < crate::rounds(KILLS).end {
        let firing = busy::pick(&firings, &mut rng);
        sandbox.write("src/lib.rs", format!("// {}\n", rng.u64(..)));
        if firing.hook.name == "steer" {
            notes += 1;
            sandbox
                .checkrein(&["steer", &format!("note-{notes}")])
                .success();
        }
        // A run that finishes shows how long this hook lives, so that the kills spread over all of it.
        let key = (firing.hook.name, firing.payload.to_string());
        let delay = lifetimes
            .get(&key)
            .map(|lifetime| lifetime.mul_f64(1.2 * rng.f64()));
        let mut hook = sandbox.hook_command(firing.hook.name, firing.event);
        // The work of a detached hook is done by a second process, which is the one to kill.
        hook.args(firing.is_detached.then_some("--detached"));
        match run_and_kill(hook, firing.payload.to_string().as_bytes(), delay) {
            Some(lifetime) => drop(lifetimes.insert(key, lifetime)),
            None => kills += 1,
        }
    }

    assert_eq!(users_own(), before);
    sandbox.sh("git fsck --strict --no-dangling; git status --porcelain; git gc -q");
    assert_eq!(
        sandbox.sh("find .git -name '*.lock' ! -path '*/checkrein/*'"),
        ""
    );
    for record in sandbox
        .sh("find ~/.local/state .git/checkrein -name '*.json' -o -name '*.damaged'")
        .lines()
    {
        assert!(
            serde_json::from_str::<Value>(&sandbox.read(record)).is_ok(),
            "{record}"
        );
    }
    let kept = sandbox.sh("cat .harness/STEER*.md | grep note- | sort");
    let mut sent: Vec<_> = (1..=notes).map(|number| format!("note-{number}")).collect();
    sent.sort();
    assert_eq!(
        kept,
        sent.join("\n"),
        "each note is waiting or archived, once"
    );
    assert_next_turn_works(&sandbox);
}

fn assert_next_turn_works(sandbox: &Sandbox) {
    let fire = |hook: &str, payload: &str, changes: Value| {
        let ran = sandbox.fire(hook, payload, changes).success();
        assert!(
            !ran.for_user().contains("did nothing") && !ran.for_user().contains("could not"),
            "{ran:?}"
        );
        ran
    };
    for hook in checkrein_marketplace::hooks() {
        fire(hook.name, "UserPromptSubmit", json!({}));
    }
    let at_start = sandbox.read("src/lib.rs");
    sandbox
        .agent("session")
        .write("src/lib.rs", "// the last turn\n");
    sandbox.checkrein(&["steer", "the last note"]).success();
    assert_has!(
        fire("steer", "PreToolUse.Bash", json!({})).for_model(),
        "the last note"
    );
    fire(
        "evidence-tracker",
        "PostToolUse.Bash",
        // With the captured duration, it would have begun before the last write.
        json!({"tool_input": {"command": "test -f README.md"}, "duration_ms": 0}),
    );
    let tasks = sandbox.checkrein(&["evidence", "--json"]).json();
    assert_eq!(tasks[0]["holds"], true, "{tasks}");
    for hook in checkrein_marketplace::hooks() {
        assert_eq!(fire(hook.name, "Stop", json!({})).decision(), "");
    }
    assert_has!(Value::from(sandbox.journal()).to_string(), "the last note");
    sandbox.checkrein(&["undo"]).success();
    assert_eq!(sandbox.read("src/lib.rs"), at_start);
}
