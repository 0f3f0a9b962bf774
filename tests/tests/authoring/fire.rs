use checkrein_hook_authoring::Dialect;
use checkrein_tests::{Ran, Sandbox, Value, assert_has, json, repository};

use crate::{SETTINGS, codes, command, hooks, plugin, report, script};

fn shape(value: &Value) -> Vec<&String> {
    let mut keys: Vec<_> = value
        .as_object()
        .into_iter()
        .flat_map(|object| object.keys())
        .collect();
    keys.sort();
    keys
}

#[test]
fn payloads_have_the_fields_of_the_captured_ones() {
    let sandbox = Sandbox::plain();
    let mut compared = 0;
    for event in Dialect::ClaudeCode.contract().events {
        let variants = [
            "", ".Bash", ".Write", ".Edit", ".Read", ".startup", ".auto", ".other", ".rate_limit",
            ".project_settings",
        ];
        let names = variants.map(|variant| format!("{}{variant}", event.name));
        for name in names.iter().filter(|name| {
            repository()
                .join(format!("tests/payloads/{name}.json"))
                .exists()
        }) {
            let captured = sandbox.payload(name, json!({}));
            let mut arguments = vec!["test", "cat > sent", "--event", event.name];
            arguments.extend(
                captured["tool_name"]
                    .as_str()
                    .into_iter()
                    .flat_map(|tool| ["--tool", tool]),
            );
            sandbox.checkrein(&arguments).success();
            let sent: Value = serde_json::from_str(&sandbox.read("sent")).unwrap();
            assert_eq!(shape(&sent), shape(&captured), "{name}");
            assert_eq!(
                shape(&sent["tool_response"]),
                shape(&captured["tool_response"]),
                "{name}"
            );
            assert!(
                shape(&captured["tool_input"])
                    .iter()
                    .all(|key| !sent["tool_input"][key].is_null())
            );
            compared += 1;
        }
    }
    assert!(compared > 30);
}

#[test]
fn every_event_of_every_host_can_be_fired() {
    let sandbox = Sandbox::plain();
    for dialect in Dialect::ALL {
        for event in dialect.contract().events {
            let fired = report(
                &sandbox,
                &[
                    "test",
                    "true",
                    "--host",
                    dialect.host().id(),
                    "--event",
                    event.name,
                ],
            );
            assert_eq!(fired["ok"], true, "{}", event.name);
            // Copilot's own form of a payload does not name its event.
            let named = &fired["payload"][dialect.host().event_key()];
            assert!(named == event.name || (dialect == Dialect::Copilot && named.is_null()));
        }
    }
}

#[test]
fn the_input_is_data_and_expectations_decide_the_exit_status() {
    let sandbox = Sandbox::plain();
    script(
        &sandbox,
        "guard",
        r#"grep -q touch && { echo "No touching." >&2; exit 2; }; exit 0"#,
    );
    let fire = |input: &str, expected: &str| {
        sandbox.checkrein(&["test", "./guard", "--input", input, "--expect", expected])
    };
    let touch = r#"{"command": "touch ran"}"#;
    assert_has!(
        fire(touch, "block").success().stdout,
        "the model sees: No touching.\n  the user sees nothing"
    );
    assert_eq!(
        [
            fire(touch, "pass").code,
            fire(touch, "deny").code,
            fire("{}", "block").code,
            fire("{}", "pass").code
        ],
        [1, 1, 1, 0]
    );
    assert!(!sandbox.exists("ran"));
    for (decision, expected) in [
        ("deny", "block"),
        ("deny", "deny"),
        ("ask", "ask"),
        ("allow", "allow"),
    ] {
        let answer = json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": "x"}});
        sandbox
            .write("answer", format!("{answer:#}"))
            .checkrein(&["test", "cat answer", "--expect", expected])
            .success();
    }
    let edit = report(
        &sandbox,
        &[
            "test", "true", "--tool", "Edit", "--input", r#"{"file_path": "a.py"}"#,
        ],
    );
    assert_eq!(
        edit["payload"]["tool_input"]["file_path"],
        json!(sandbox.path("a.py"))
    );
}

#[test]
fn a_hook_that_hangs_or_cannot_start_is_reported() {
    let sandbox = Sandbox::plain();
    assert_eq!(
        codes(&report(&sandbox, &["test", "sleep 600", "--timeout", "1"])),
        ["TIMED_OUT"]
    );
    assert_eq!(
        codes(&report(&sandbox, &["test", "./missing"])),
        ["DID_NOT_START"]
    );
    assert_eq!(
        codes(&report(&sandbox, &["test", "sh missing.sh"])),
        ["DID_NOT_START"]
    );
}

#[test]
fn an_unquoted_root_fails_to_start_under_a_path_with_a_space() {
    let sandbox = Sandbox::plain();
    script(
        &sandbox, "Application Support/guard.sh", "echo No. >&2; exit 2",
    );
    let fire = |line| {
        plugin(
            &sandbox,
            "Application Support",
            &hooks("PreToolUse", "", command(line)),
        );
        report(
            &sandbox,
            &[
                "test", "--plugin", "Application Support", "--expect", "block",
            ],
        )
    };
    let unquoted = fire("${CLAUDE_PLUGIN_ROOT}/guard.sh");
    assert_eq!(codes(&unquoted)[0], "UNQUOTED_PLACEHOLDER");
    assert_eq!(codes(&unquoted["hooks"][0]), ["DID_NOT_START"]);
    assert_eq!(fire("\"${CLAUDE_PLUGIN_ROOT}\"/guard.sh")["ok"], true);
}

#[test]
fn a_settings_file_fires_each_hook_once_with_what_its_matcher_names() {
    let sandbox = Sandbox::plain();
    let group =
        |matcher: &str| json!({"matcher": matcher, "hooks": [command("echo $MINE >> log")]});
    let events = json!({
        "PreToolUse": [group("Write|Edit"), group("Notebook.*"), group("mcp__db__.*"), group("*")],
        "SessionStart": [group("compact")],
        "Stop": [{"hooks": [{"type": "prompt", "prompt": "Done?"}]}],
    });
    sandbox.write(
        SETTINGS,
        json!({"env": {"MINE": "x"}, "hooks": events}).to_string(),
    );
    let all = report(&sandbox, &["test", "--settings", SETTINGS]);
    let tools: Vec<_> = all["hooks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|hook| &hook["tool"])
        .collect();
    assert_eq!(
        json!(tools),
        json!(["Write", "NotebookEdit", "mcp__db__x", "Bash", null])
    );
    assert_eq!(all["hooks"][4]["payload"]["source"], "compact");
    assert_eq!(all["skipped"][0]["path"], "hooks.Stop[0].hooks[0]");
    assert_eq!(sandbox.read("log"), "x\n".repeat(5));
    let chosen = report(
        &sandbox,
        &["test", "--settings", SETTINGS, "--tool", "Edit"],
    );
    assert_eq!(chosen["hooks"].as_array().unwrap().len(), 2);
}

#[test]
fn antigravity_has_its_own_rules() {
    let sandbox = Sandbox::plain();
    for (event, answer, decision, code, seen) in [
        ("PreToolUse", "", "pass", "", ""),
        ("PreToolUse", "{}", "deny", "EMPTY_ANSWER_DENIES", ""),
        (
            "PreToolUse",
            r#"{"decision": "deny", "reason": "No."}"#,
            "deny",
            "",
            "No.",
        ),
        (
            "PreToolUse",
            r#"{"hookSpecificOutput": {}}"#,
            "block",
            "INVALID_OUTPUT",
            "",
        ),
        (
            "Stop",
            r#"{"decision": "continue", "reason": "More."}"#,
            "block",
            "",
            "More.",
        ),
        (
            "Stop",
            r#"{"decision": "block", "reason": "More."}"#,
            "pass",
            "FIELD_IGNORED",
            "",
        ),
        (
            "PreInvocation",
            r#"{"injectSteps": [{"systemMessage": {"systemMessage": "Hi."}}]}"#,
            "pass",
            "",
            "Hi.",
        ),
        (
            "PreInvocation",
            r#"{"injectSteps": [{"systemMessage": "Hi."}]}"#,
            "pass",
            "INVALID_OUTPUT",
            "",
        ),
    ] {
        let fired = report(
            sandbox.write("answer", answer),
            &[
                "test", "cat answer", "--host", "antigravity", "--event", event,
            ],
        );
        let got = (
            fired["decision"].as_str().unwrap(),
            codes(&fired).concat(),
            fired["modelSees"][0].as_str().unwrap_or_default(),
        );
        assert_eq!(got, (decision, code.to_owned(), seen), "{answer}");
    }
}

#[test]
fn an_agent_cannot_pass_a_refused_command_off_as_a_hook() {
    let sandbox = Sandbox::repository();
    sandbox.write("README.md", "uncommitted");
    let as_agent = |arguments: &[&str]| {
        Ran::of(
            sandbox
                .binary("checkrein")
                .env("CLAUDECODE", "1")
                .args(arguments),
            b"",
        )
    };
    for arguments in [
        &["test", "git reset --hard"][..],
        &["score", "--hook", "git reset --hard"],
    ] {
        assert_has!(as_agent(arguments).stderr, "command-guard refuses");
    }
    as_agent(&[
        "test",
        "true",
        "--input",
        r#"{"command": "git reset --hard"}"#,
    ])
    .success();
    assert_eq!(sandbox.read("README.md"), "uncommitted");
}

#[test]
fn trying_our_hooks_in_a_real_project_takes_no_note_and_keeps_the_undo_point() {
    let sandbox = Sandbox::repository();
    sandbox.fire("commit-on-stop", "UserPromptSubmit", json!({}));
    sandbox.write("README.md", "the agent's");
    sandbox.checkrein(&["steer", "hello"]).success();
    let plugin = sandbox.marketplace().join("plugins/developer-safety");
    let fired = report(
        &sandbox,
        &["test", "--plugin", plugin.to_str().unwrap(), "--cwd", "."],
    );
    assert_has!(fired["hooks"].to_string(), "hello");
    assert_eq!(sandbox.sh("ls .harness"), "STEER.md");
    sandbox.checkrein(&["undo"]).success();
    assert_eq!(sandbox.read("README.md"), "readme\n");
}

#[test]
fn a_shell_that_trips_is_no_refusal_and_no_pass() {
    let sandbox = Sandbox::plain();
    script(&sandbox, "broken.sh", "if then");
    for (line, code) in [
        ("./broken.sh", "DID_NOT_START"),
        (
            "no-such-jq .a | grep -q rm && exit 2; exit 0",
            "COMMAND_NOT_FOUND",
        ),
    ] {
        assert_eq!(codes(&report(&sandbox, &["test", line])), [code]);
    }
    let own_words = report(&sandbox, &["test", "echo 'config.json: not found' >&2"]);
    assert_eq!(own_words["ok"], true);
    let linter = report(
        &sandbox,
        &["test", "sh -n broken.sh", "--event", "PostToolUse"],
    );
    assert_eq!(linter["ok"], true, "its complaint is meant for the model");
}

#[test]
fn fields_that_only_the_host_reads_are_not_called_ignored() {
    let sandbox = Sandbox::plain();
    for (event, field, value) in [
        ("PostToolUse", "classifierContext", json!("note")),
        ("UserPromptSubmit", "suppressOriginalPrompt", json!(true)),
    ] {
        let answer = json!({"hookSpecificOutput": {"hookEventName": event, field: value}});
        let fired = report(
            &sandbox,
            &["test", &format!("echo '{answer}'"), "--event", event],
        );
        assert_eq!(fired["ok"], true, "{fired}");
        assert!(!fired.to_string().contains("ignored"), "{fired}");
    }
}
