//! The hooks' effects in the real Claude Code.

use checkrein_tests::{Claude, Run, Sandbox, Step, assert_has, eventually, json};

use crate::journal::entries;
use crate::rules::rule;
use crate::{PLAN, configure, with_rules};

fn host(sandbox: &Sandbox) -> Option<Claude> {
    sandbox.claude(&["developer-workflows"])
}

fn last_request(run: &Run) -> String {
    run.requests_on("main").last().unwrap().body["messages"].to_string()
}

#[test]
fn the_plan_reaches_the_model_at_the_start_and_after_compact_and_clear() {
    let sandbox = Sandbox::repository();
    let Some(claude) = host(&sandbox) else { return };
    for command in ["/compact", "/clear"] {
        sandbox.write(".harness/PLAN.md", PLAN);
        let plan = sandbox.path(".harness/PLAN.md");
        let tick = move || fs_err::write(plan, PLAN.replace("[ ]", "[x]")).unwrap();
        let session = claude.session(&sandbox.path("src"), [Step::say("ok").before(tick)]);
        let run = session
            .prompts(&["Add retries to the uploader", command, "next"])
            .run()
            .unwrap();
        let first = run.requests_on("main").next().unwrap().body.to_string();
        assert_has!(first, "Next open task: 2. Retry failed uploads");
        let last = last_request(&run);
        assert_has!(last, "Next open task: 3. Document it");
        assert_eq!(
            last.contains("last request: Add retries to the uploader"),
            command == "/compact"
        );
    }
    eventually("three summaries", || {
        entries(&sandbox, "summary").len() == 3
    });
}

#[test]
fn the_nudge_fires_above_sixty_percent_and_not_below() {
    let sandbox = Sandbox::repository();
    let Some(claude) = host(&sandbox) else { return };
    let script = [590_000, 610_000, 620_000].map(|tokens| Step::say("ok").input_tokens(tokens));
    let run = claude
        .session(&sandbox.project, script)
        .prompts(&["a", "b", "c", "d"])
        .run()
        .unwrap();
    let nudges = |request: &checkrein_host_driver::Request| {
        request.body["messages"]
            .to_string()
            .matches("% full")
            .count()
    };
    assert_eq!(
        run.requests_on("main").map(nudges).collect::<Vec<_>>(),
        [0, 0, 1, 1]
    );
    assert_has!(
        run.shown_to_user().concat(),
        "61% full. At the next break, prefer /clear"
    );
}

#[test]
fn a_rate_limit_leaves_a_hand_off_for_the_next_session() {
    let sandbox = Sandbox::repository();
    let Some(claude) = host(&sandbox) else { return };
    let script = [
        Step::bash("echo two >> src/main.txt"),
        Step::http_error(429),
    ];
    claude
        .session(&sandbox.project, script)
        .prompts(&["Add retries to the uploader"])
        .run()
        .unwrap();
    eventually("the session is summed up", || {
        sandbox
            .journal()
            .iter()
            .any(|entry| !entry["details"]["ended"].is_null())
    });
    let next = claude.session(&sandbox.project, []).run().unwrap();
    assert!(
        next.saw("(rate_limit)")
            && next.saw("Changed files: src/main.txt")
            && next.saw("Add retries")
    );
}

#[test]
fn the_audit_keeps_the_last_call_of_a_headless_run() {
    let sandbox = Sandbox::repository();
    configure(&sandbox, "session-journal", json!({"audit": true}));
    let Some(claude) = host(&sandbox) else { return };
    // The limit ends the run straight after the call, with no reply of the model in between.
    let script = [Step::bash("false"), Step::bash("echo last")];
    claude
        .session(&sandbox.project, script)
        .arguments(["--max-turns", "2"])
        .run()
        .unwrap();
    eventually("both calls", || entries(&sandbox, "tool-call").len() == 2);
    assert_has!(
        sandbox.checkrein(&["log"]).stdout,
        "Bash succeeded: echo last"
    );
}

#[test]
fn polling_is_refused_and_an_unread_edit_is_noted() {
    let sandbox = Sandbox::repository();
    configure(&sandbox, "read-advisor", json!({"cooldownSeconds": 10_000}));
    sandbox
        .write("tasks/b1.output", "building\n")
        .write("a.txt", "one\ntwo\nthree\nfour\n");
    let Some(claude) = host(&sandbox) else { return };
    let (output, file) = (sandbox.path("tasks/b1.output"), sandbox.path("a.txt"));
    let edit = |old: &str| {
        Step::tool(
            "Edit",
            json!({"file_path": file, "old_string": old, "new_string": "x"}),
        )
    };
    let script = [
        Step::tool("Read", json!({"file_path": output})),
        Step::tool("Read", json!({"file_path": output})),
        Step::tool("Read", json!({"file_path": file, "offset": 1, "limit": 2})),
        edit("two"),
        edit("three"),
    ];
    let run = claude.session(&sandbox.project, script).run().unwrap();
    assert_has!(
        run.tool_results()[1].text,
        "has not changed since you last read it"
    );
    assert!(run.saw("at line 3, but of its 4 lines you have read only lines 1-2."));
    assert_eq!(sandbox.read("a.txt"), "one\nx\nx\nfour\n");
}

#[test]
fn a_worktree_that_the_host_left_is_swept_at_the_next_start() {
    let sandbox = Sandbox::repository();
    let Some(claude) = host(&sandbox) else { return };
    for (name, command) in [("busy", "touch work"), ("idle", "true")] {
        let session = claude.session(&sandbox.project, [Step::bash(command)]);
        session.arguments(["--worktree", name]).run().unwrap();
    }
    eventually("both summaries", || entries(&sandbox, "summary").len() == 2);
    assert!(sandbox.exists(".claude/worktrees/idle"));
    let run = claude.session(&sandbox.project, []).run().unwrap();
    assert!(
        !sandbox.exists(".claude/worktrees/idle") && sandbox.exists(".claude/worktrees/busy/work")
    );
    // A headless run reports a message at session start only as the hook's response.
    assert_has!(
        json!(run.events).to_string(),
        "removed 1 abandoned worktree"
    );
}

#[test]
fn rules_remind_refuse_object_and_hold() {
    let sandbox = with_rules(json!({"packs": ["main-branch"], "rules": [
        rule(json!({"event": "before-tool", "command": "^touch (b.*)"}), json!({"action": "refuse", "message": "Not {{1}}."})),
        rule(json!({"event": "before-tool", "command": "^touch (a.*)"}), json!({"message": "Mind {{1}}."})),
        rule(json!({"event": "after-tool", "tool": "shell"}), json!({"action": "run", "run": "echo $((500 + 2)); false"})),
        rule(json!({"event": "turn-end"}), json!({"action": "hold", "message": "Update the changelog."})),
        rule(json!({"event": "prompt", "prompt": "FORBIDDEN"}), json!({"action": "refuse"})),
    ]}));
    let Some(claude) = host(&sandbox) else { return };
    let script = [Step::bash("touch apple"), Step::bash("touch banana")];
    let run = claude
        .session(&sandbox.project, script)
        .prompts(&["go", "FORBIDDEN"])
        .run()
        .unwrap();
    assert!(sandbox.exists("apple") && !sandbox.exists("banana"));
    for said in [
        "You are on main", "Mind apple.", "Not banana.", "\n502", "Update the changelog.",
    ] {
        assert!(run.saw(said), "{said}");
    }
    assert_eq!((run.model_calls(), run.saw("FORBIDDEN")), (4, false));
}

#[test]
fn a_reminder_at_a_subagents_end_reaches_the_main_agent() {
    let sandbox = with_rules(json!({"rules": [
        rule(json!({"event": "subagent-start"}), json!({"message": "For the helper."})),
        rule(json!({"event": "subagent-end", "agent": "general-purpose"}), json!({"message": "Check its work."})),
    ]}));
    let Some(claude) = host(&sandbox) else { return };
    let launch = json!({"description": "Help", "prompt": "HELPER", "run_in_background": false});
    let session = claude.session(&sandbox.project, [Step::tool("Agent", launch)]);
    let run = session.subagent("HELPER", []).run().unwrap();
    let seen =
        |lane| ["For the helper.", "Check its work."].map(|words| run.times_seen(lane, words));
    assert_eq!((seen("HELPER"), seen("main")), ([1, 0], [0, 1]));
}
