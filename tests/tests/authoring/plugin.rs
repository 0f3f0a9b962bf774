//! The hook, the skills, the agent and the MCP server.

use checkrein_tests::{Sandbox, Step, assert_has, json};

use crate::{SETTINGS, command, hooks};

fn after_writing(sandbox: &Sandbox, file: &str, content: &str) -> checkrein_tests::Ran {
    let input = json!({"tool_input": {"file_path": sandbox.path(file)}});
    sandbox
        .write(file, content)
        .fire("settings-lint", "PostToolUse.Write", input)
}

#[test]
fn settings_lint_repeats_an_error_and_gives_a_warning_once() {
    let sandbox = Sandbox::plain();
    for _ in 0..2 {
        let ran = after_writing(&sandbox, SETTINGS, "{\n\"hooks\": {},}");
        assert_eq!(ran.code, 2);
        assert_has!(ran.stderr, "settings.json:2: error INVALID_JSON");
    }
    let doubtful = hooks("Stop", "Bash", command("touch ran")).to_string();
    assert_has!(
        after_writing(&sandbox, SETTINGS, &doubtful)
            .success()
            .for_model(),
        "MATCHER_IGNORED"
    );
    after_writing(&sandbox, SETTINGS, &doubtful).assert_silent();
    assert!(!sandbox.exists("ran"));
}

#[test]
fn settings_lint_leaves_other_programs_files_alone() {
    let sandbox = Sandbox::plain();
    for file in [
        ".vscode/settings.json", ".cursor/hooks.json", "src/hooks/hooks.json", "plugin.json",
    ] {
        after_writing(&sandbox, file, "// not ours").assert_silent();
    }
    assert!(!sandbox.exists("../../.local"));
}

#[test]
fn on_antigravity_the_next_model_call_is_told() {
    let sandbox = Sandbox::plain();
    sandbox.write(
        ".agents/hooks.json",
        hooks("Stop", "", command("true")).to_string(),
    );
    let fire = |event: &str| {
        let call =
            json!({"name": "write_file", "args": {"Path": sandbox.path(".agents/hooks.json")}});
        let payload = json!({"conversationId": "c", "workspacePaths": [sandbox.project], "toolCall": call, "invocationNum": 1});
        checkrein_tests::Ran::of(
            sandbox.binary("settings-lint").args(["antigravity", event]),
            payload.to_string().as_bytes(),
        )
        .stdout
    };
    assert_eq!(fire("PostToolUse"), "{}");
    assert_has!(fire("PreInvocation"), "ANTIGRAVITY_DROPS_FILE");
}

#[test]
fn the_real_host_offers_the_skills_and_the_agent_and_calls_the_three_tools() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(&["hook-authoring"]) else {
        return;
    };
    sandbox
        .write("-broken.json", r#"{"hooks": {"Stopp": []}}"#)
        .write("README.md", "uncommitted");
    let server = "mcp__plugin_hook-authoring_checkrein";
    let call = |tool: &str, input| Step::tool(&format!("{server}__{tool}"), input);
    let script = [
        Step::tool(
            "ToolSearch",
            json!({"query": format!("select:{server}__hook_lint,{server}__hook_test,{server}__hook_generate")}),
        ),
        call("hook_lint", json!({"settingsPath": "-broken.json"})),
        call(
            "hook_test",
            json!({"command": "grep -o 'touch ran' >&2; exit 2", "toolInput": {"command": "touch ran"}, "expect": "block"}),
        ),
        call(
            "hook_generate",
            json!({"projectRoot": ".", "recipes": ["pre-tool-block"]}),
        ),
        call("hook_test", json!({"command": "true", "event": "Stopp"})),
        call("hook_test", json!({"command": "git reset --hard"})),
        Step::tool("Skill", json!({"skill": "hook-authoring:write-hook"})),
        Step::bash("checkrein recall UNKNOWN_EVENT"),
    ];
    let run = claude
        .session(&sandbox.project, script)
        .arguments(["--allowedTools", server])
        .run()
        .unwrap();
    let results = run.tool_results();
    for (index, is_error, part) in [
        (1, false, "UNKNOWN_EVENT"),
        (2, false, r#""reason": "touch ran""#),
        (3, false, "command-guard"),
        (4, true, "Did you mean \"Stop\"?"),
        (5, true, "command-guard refuses"),
        (7, false, "never run"),
    ] {
        assert_has!(results[index].text, part);
        assert_eq!(results[index].is_error, is_error, "{part}");
    }
    assert!(run.saw("A broken hook fails silently") && !sandbox.exists("ran"));
    let offered = run
        .events
        .iter()
        .find(|event| event["subtype"] == "init")
        .unwrap()
        .to_string();
    for name in ["write-hook", "lint-hooks", "test-hook", "hook-reviewer"] {
        assert_has!(offered, format!("hook-authoring:{name}"));
    }
}

#[test]
fn an_unknown_tool_is_an_error_of_the_protocol() {
    let client = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let messages = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "hook_mend"}}),
    ];
    let input = messages.map(|message| format!("{message}\n")).concat();
    let ran = checkrein_tests::Ran::of(
        &mut Sandbox::plain().binary("checkrein-mcp"),
        input.as_bytes(),
    );
    assert_has!(
        ran.stdout,
        r#""code":-32602,"message":"there is no tool called hook_mend""#
    );
}
