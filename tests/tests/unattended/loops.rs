use checkrein_tests::{Sandbox, Step, assert_has, json};

use crate::{Host, SETTINGS, stop_reason};

#[test]
fn the_fourth_round_is_warned_of_and_the_tenth_ends_the_turn() {
    let sandbox = Sandbox::repository();
    sandbox.prompt("watchdog").assert_silent();
    for round in 1..=10 {
        let ran = sandbox.batch(
            "make deploy",
            &format!("denied after 0.{round}s"),
            json!({}),
        );
        match round {
            4 => {
                insta::assert_snapshot!(ran.for_model(), @"checkrein: you are in a loop. `make deploy` gave the same result 4 times in a row, and no file changed. Repeating it will not help: try something else, or stop and say what blocks you. If you are waiting for something, put a sleep before the check. If each round does get something done elsewhere, such as in a database, have it show how much is left. At the tenth round with the same result the turn is ended.")
            }
            10 => {
                insta::assert_snapshot!(stop_reason(&ran), @"checkrein ended the turn, which was stuck in a loop. `make deploy` gave the same result 10 times in a row, and no file changed.")
            }
            _ => ran.assert_silent(),
        }
    }
    assert_eq!(sandbox.deeds("watchdog"), ["looping", "stuck"]);
}

#[test]
fn a_test_that_keeps_failing_while_files_change_is_no_loop() {
    for (sandbox, file) in [
        (Sandbox::repository(), "src/main.txt"),
        (Sandbox::repository(), "local.db"),
        (Sandbox::plain(), "a.py"),
    ] {
        sandbox.write(".gitignore", "*.db").prompt("watchdog");
        for round in 0..11 {
            sandbox.write(file, "x".repeat(round));
            sandbox
                .batch("./mend-one && pytest", "1 failed", json!({}))
                .assert_silent();
        }
    }
}

#[test]
fn a_prompt_starts_a_new_count_and_each_agent_has_its_own() {
    let sandbox = Sandbox::repository();
    for _ in 0..2 {
        sandbox.prompt("watchdog");
        for _ in 0..3 {
            for agent in [
                json!({}),
                json!({"agent_id": "a"}),
                json!({"agent_id": "b"}),
            ] {
                sandbox.batch("git status", "clean", agent).assert_silent();
            }
        }
    }
}

#[test]
fn only_settings_with_consent_switch_loops_off() {
    for is_cloned in [false, true] {
        let sandbox = Sandbox::repository();
        sandbox.write(SETTINGS, r#"{"watchdog": {"loops": false}}"#);
        if is_cloned {
            sandbox.commit_as_cloned();
        }
        let rounds: Vec<_> = (0..4)
            .map(|_| sandbox.batch("make", "no", json!({})))
            .collect();
        assert_eq!(rounds[3].for_model().contains("in a loop"), is_cloned);
    }
}

#[test]
fn real_host_a_subagent_in_a_loop_is_ended_and_its_parent_is_told() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(&["developer-safety"]) else {
        return;
    };
    let delegate = Step::tool(
        "Agent",
        json!({"prompt": "LANE build it", "description": "Build", "run_in_background": false}),
    );
    let session = claude.session(&sandbox.project, [delegate, Step::say("It got stuck.")]);
    let run = session
        .subagent("LANE", (0..30).map(|_| Step::bash("date; exit 1")))
        .run()
        .unwrap();
    assert_eq!(run.requests_on("LANE").count(), 10);
    assert_eq!(run.times_seen("LANE", "you are in a loop"), 1);
    assert!(run.saw("checkrein ended a subagent that was stuck in a loop"));
    assert_has!(
        run.shown_to_user().concat(),
        "Subagent general-purpose: `date; exit 1`"
    );
}
