//! Payloads written from Antigravity's documentation. None was captured from the real host.

use checkrein_tests::{Sandbox, assert_has, json};

#[test]
fn a_halt_in_the_second_root_refuses_both_generations_of_tools() {
    let sandbox = Sandbox::repository();
    let second = sandbox.path("../second");
    let file = sandbox.path("README.md");
    let calls = [
        json!({"name": "run_command", "args": {"CommandLine": "ls", "Cwd": sandbox.project}}),
        json!({"name": "run_command", "args": {"CommandLine": "\"ls\""}}),
        json!({"name": "write_to_file", "args": {"TargetFile": file, "CodeContent": "x"}}),
        json!({"name": "write_file", "args": {"Path": file, "Content": "x"}}),
        json!({"name": "replace_file_content", "args": {"TargetFile": file}}),
        json!({"name": "edit_file", "args": {"Path": file, "Target": "a", "Replacement": "b"}}),
        json!({"name": "view_file", "args": {"AbsolutePath": file}}),
        json!({"name": "read_file", "args": {"Path": file}}),
        json!({"name": "mcp_server_tool", "args": {}}),
    ];
    let fire = |call| {
        let fields = json!({"toolCall": call, "workspacePaths": [sandbox.project, second]});
        sandbox.fire_on_antigravity("kill-switch", "PreToolUse", fields)
    };
    calls.iter().for_each(|call| fire(call).assert_silent());
    sandbox.write("../second/.harness/STOP", "");
    for call in &calls {
        let ran = fire(call);
        assert_eq!(
            ran.json(),
            json!({"decision": "deny", "reason": ran.reason()})
        );
    }
}

#[test]
fn a_halt_ends_the_turn_before_the_next_model_call() {
    let sandbox = Sandbox::plain();
    let fire = |number| {
        sandbox.fire_on_antigravity(
            "kill-switch",
            "PreInvocation",
            json!({"invocationNum": number}),
        )
    };
    assert_eq!(fire(0).stdout, "{}");
    sandbox.write(".harness/STOP", "");
    for number in [0, 3] {
        assert_eq!(fire(number).json()["terminationBehavior"], "terminate");
    }
}

#[test]
fn the_plugins_own_folder_is_not_taken_for_the_project() {
    let sandbox = Sandbox::plain();
    sandbox.write(sandbox.marketplace().join(".harness/STOP"), "");
    let fields =
        json!({"workspacePaths": [], "toolCall": {"name": "read_file", "args": {"Path": "x"}}});
    sandbox
        .fire_on_antigravity("kill-switch", "PreToolUse", fields)
        .assert_silent();
}

#[test]
fn a_note_is_injected_or_keeps_the_turn_going() {
    let sandbox = Sandbox::plain();
    sandbox.checkrein(&["steer", "first"]).success();
    let injected =
        sandbox.fire_on_antigravity("steer", "PreInvocation", json!({"invocationNum": 2}));
    assert_has!(
        injected.json()["injectSteps"][0]["systemMessage"]["systemMessage"].to_string(),
        "first"
    );

    sandbox.checkrein(&["steer", "second"]).success();
    let stop =
        |reason| sandbox.fire_on_antigravity("steer", "Stop", json!({"terminationReason": reason}));
    assert_eq!(stop("ERROR").stdout, "{}");
    let ran = stop("NO_TOOL_CALL");
    assert_eq!(
        ran.json(),
        json!({"decision": "continue", "reason": ran.reason()})
    );
    assert_has!(ran.reason(), "second");
}

#[test]
fn a_turn_is_saved_and_can_be_undone() {
    let sandbox = Sandbox::repository();
    let fire = |event, fields| {
        assert_eq!(
            sandbox
                .fire_on_antigravity("commit-on-stop", event, fields)
                .stdout,
            "{}"
        )
    };
    fire("PreInvocation", json!({"invocationNum": 0}));
    sandbox.write("README.md", "changed");
    fire("PreInvocation", json!({"invocationNum": 1}));
    fire(
        "Stop",
        json!({"terminationReason": "NO_TOOL_CALL", "fullyIdle": true}),
    );
    assert_eq!(sandbox.snapshots().len(), 1);
    sandbox.checkrein(&["undo"]).success();
    assert_eq!(sandbox.read("README.md"), "readme\n");
}

#[test]
fn a_notice_does_not_fail_a_headless_run() {
    let sandbox = Sandbox::plain();
    sandbox.write(".harness/config.json", r#"{"steer": {"enabled": "yes"}}"#);
    let ran = sandbox.fire_on_antigravity("steer", "PreInvocation", json!({}));
    let steps = &ran.json()["injectSteps"];
    assert_eq!(steps.as_array().unwrap().len(), 1);
    assert_has!(
        steps[0]["systemMessage"]["systemMessage"].to_string(),
        "Pass this on to the user: checkrein:"
    );
}
