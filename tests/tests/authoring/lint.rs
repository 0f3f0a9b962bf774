use std::collections::BTreeSet;

use checkrein_hook_authoring::codes::OF_FILES;
use checkrein_tests::{Sandbox, Value, assert_has, json};

use crate::{SETTINGS, codes, command, hooks, plugin, report, script};

const PLUGIN: &str = "mine/hooks/hooks.json";
const AGENTS: &str = ".agents/hooks.json";

fn with(key: &str, value: Value) -> Value {
    let mut handler = command("true");
    handler[key] = value;
    handler
}

fn matching(matcher: &str) -> Value {
    hooks("PreToolUse", matcher, command("true"))
}

fn running(line: &str) -> Value {
    hooks("Stop", "", command(line))
}

/// A file, its content, and the one finding that it must get, if any.
#[rustfmt::skip]
fn table() -> Vec<(&'static str, Value, &'static str)> {
    let before = |handler| hooks("PreToolUse", "Bash", handler);
    let exec = |program, arguments| hooks("Stop", "", json!({"type": "command", "command": program, "args": arguments}));
    let flat = |line| json!({"mine": {"Stop": [command(line)]}});
    vec![
        (SETTINGS, json!({"permissions": {}}), ""),
        (SETTINGS, json!({"permissions": {"allow": "Bash"}}), "INVALID_SETTING"),
        (SETTINGS, json!({"permissions": {"defaultMode": "acceptedits"}}), "INVALID_SETTING"),
        (SETTINGS, json!({"disableAllHooks": true, "hooks": running("true")["hooks"]}), "HOOKS_DISABLED"),
        (SETTINGS, before(with("if", json!("bash(touch *)"))), "IF_NEVER_MATCHES"),
        (SETTINGS, before(with("if", json!("touch *"))), "IF_NEVER_MATCHES"),
        (SETTINGS, before(with("if", json!("Bash(rm *)|Bash(touch *)"))), "IF_NEVER_MATCHES"),
        (SETTINGS, before(with("if", json!("Edit(*.ts)"))), "IF_NEVER_MATCHES"),
        (SETTINGS, hooks("PostToolUse", "Task", with("if", json!("Agent"))), ""),
        (SETTINGS, json!({"permissions": {"defaultMode": "manual"}}), ""),
        (SETTINGS, running(r#"echo $((1<(2))) "$(echo "a>(b)")" # [[ x"#), ""),
        (SETTINGS, matching("Write|Bash(touch.*)"), "MATCHER_MATCHES_NOTHING"),
        (SETTINGS, matching("^(Write|Edti)$"), "MATCHER_MATCHES_NOTHING"),
        (SETTINGS, matching("^(?:Write|Edit)$|(Web|Notebook).*"), ""),
        (SETTINGS, matching(".*memory.*"), ""),
        (SETTINGS, running("[[ -f a ]] && exit 2"), "BASH_ONLY"),
        (SETTINGS, running(r#"grep -q rm <<< "$(cat)""#), "BASH_ONLY"),
        (SETTINGS, running("bash -c '[[ -f a ]]'; echo open source '<<<'"), ""),
        (SETTINGS, running("case $CLAUDE_PROJECT_DIR in *) cat <<E\n$CLAUDE_PROJECT_DIR\nE\nesac"), ""),
        (SETTINGS, running(r#""$CLAUDE_PROJECT_DIR"/careful.sh"#), ""),
        (SETTINGS, running(r#""$CLAUDE_PROJECT_DIR"/lost.py"#), "SCRIPT_NOT_EXECUTABLE"),
        (SETTINGS, running(r#""$CLAUDE_PROJECT_DIR"/marked.py"#), "SCRIPT_NOT_EXECUTABLE"),
        (SETTINGS, running(r#"sh "$CLAUDE_PROJECT_DIR"/crlf.sh"#), "SCRIPT_NOT_EXECUTABLE"),
        (SETTINGS, json!([]), "INVALID_SHAPE"),
        (SETTINGS, json!({"hooks": []}), "INVALID_SHAPE"),
        (SETTINGS, json!({"Stop": []}), "INVALID_SHAPE"),
        (SETTINGS, json!({"hooks": {"pre_tool_use": []}}), "UNKNOWN_EVENT"),
        (SETTINGS, json!({"hooks": {"Stop": {}}}), "INVALID_MATCHERS"),
        (SETTINGS, json!({"hooks": {"Stop": ["true"]}}), "INVALID_MATCHER_SHAPE"),
        (SETTINGS, json!({"hooks": {"PostToolUse": [{"matcher": ["Bash"], "hooks": [command("true")]}]}}), "INVALID_MATCHER_SHAPE"),
        (SETTINGS, json!({"hooks": {"Stop": [command("true")]}}), "MISSING_HOOKS_ARRAY"),
        (SETTINGS, json!({"hooks": {"Stop": [{"hooks": []}]}}), "EMPTY_HOOKS_ARRAY"),
        (SETTINGS, before(with("type", json!("shell"))), "INVALID_HOOK_TYPE"),
        (SETTINGS, hooks("SessionStart", "", json!({"type": "prompt", "prompt": "x"})), "INVALID_HOOK_TYPE"),
        (SETTINGS, before(command("")), "MISSING_COMMAND"),
        (SETTINGS, before(json!({"type": "http"})), "MISSING_FIELD"),
        (SETTINGS, before(json!({"type": "mcp_tool", "server": "s"})), "MISSING_FIELD"),
        (SETTINGS, before(json!({"type": "agent", "prompt": "x"})), ""),
        (SETTINGS, before(with("timeout", json!("5"))), "INVALID_FIELD"),
        (SETTINGS, before(with("timout", json!(5))), "UNKNOWN_KEY"),
        (SETTINGS, before(with("timeout", json!(601))), "TIMEOUT_IN_MILLISECONDS"),
        (SETTINGS, before(with("timeout", json!(600))), ""),
        (SETTINGS, before(json!({"type": "command", "command": "true"})), "MISSING_TIMEOUT"),
        (SETTINGS, before(with("if", json!("Bash(git push*)"))), "GUARD_BEHIND_IF"),
        (SETTINGS, hooks("PostToolUse", "Bash", with("if", json!("Bash(git push*)"))), ""),
        (SETTINGS, hooks("Stop", "", with("if", json!("Bash(x)"))), "IF_NEVER_MATCHES"),
        (SETTINGS, before(with("async", json!(true))), "ASYNC_CANNOT_BLOCK"),
        (SETTINGS, matching("Bash(*)"), "INVALID_REGEX"),
        (SETTINGS, matching("(?!Read).*"), ""),
        (SETTINGS, matching("Edit | Write, mcp__db__query"), ""),
        (SETTINGS, matching("mcp__db__.*"), ""),
        (SETTINGS, matching("mcp__db"), "MATCHER_MATCHES_NOTHING"),
        (SETTINGS, matching("Edit|write"), "MATCHER_MATCHES_NOTHING"),
        (SETTINGS, matching("Bash(git *)"), "MATCHER_MATCHES_NOTHING"),
        (SETTINGS, hooks("SessionStart", "start", command("true")), "MATCHER_MATCHES_NOTHING"),
        (SETTINGS, hooks("Stop", "Bash", command("true")), "MATCHER_IGNORED"),
        (SETTINGS, running("echo 'open"), "INVALID_COMMAND"),
        (SETTINGS, running(r#""$CLAUDE_PROJECT_DIR"/ok.sh"#), ""),
        (SETTINGS, running(r#"cd "$CLAUDE_PROJECT_DIR" && ./ok.sh"#), ""),
        (SETTINGS, running(r#"x=$CLAUDE_PROJECT_DIR; echo "$(cat "$CLAUDE_PROJECT_DIR/a")""#), ""),
        (SETTINGS, running(r#"[ -x "$CLAUDE_PROJECT_DIR/no.sh" ] && "$CLAUDE_PROJECT_DIR/no.sh""#), ""),
        (SETTINGS, running(r#""$CLAUDE_PROJECT_DIR"/no.sh"#), "SCRIPT_NOT_FOUND"),
        (SETTINGS, running("sh -u ~/no.sh"), "SCRIPT_NOT_FOUND"),
        (SETTINGS, running(r#""$CLAUDE_PROJECT_DIR"/plain.sh"#), "SCRIPT_NOT_EXECUTABLE"),
        (SETTINGS, running(r#""$CLAUDE_PROJECT_DIR"/crlf.sh"#), "SCRIPT_NOT_EXECUTABLE"),
        (SETTINGS, running(r#"sh "$CLAUDE_PROJECT_DIR"/plain.sh"#), ""),
        (SETTINGS, running("no-such-program --check"), "COMMAND_NOT_FOUND"),
        (SETTINGS, running("./ok.sh"), "RELATIVE_PATH"),
        (SETTINGS, running("echo 'Keep going' >&2; exit 2"), "STOP_ALWAYS_BLOCKS"),
        (SETTINGS, running(r#"echo '{"decision": "block", "reason": "more"}'"#), "STOP_ALWAYS_BLOCKS"),
        (SETTINGS, running(r#""$CLAUDE_PROJECT_DIR"/endless.sh"#), "STOP_ALWAYS_BLOCKS"),
        (SETTINGS, running("test -f done || exit 2"), ""),
        (SETTINGS, before(command("exit 2")), ""),
        (SETTINGS, running(r#"cd "$(git rev-parse --show-toplevel)" && sh scripts/no.sh"#), "SCRIPT_NOT_FOUND"),
        (SETTINGS, running(r#"cd "$(git rev-parse --show-toplevel)" && sh ok.sh"#), ""),
        (PLUGIN, running(r#"cd "$(git rev-parse --show-toplevel)" && sh theirs.sh"#), ""),
        (PLUGIN, running(r#"sh "$CLAUDE_PLUGIN_ROOT/own.sh" "$CLAUDE_PLUGIN_ROOT/no.py""#), "SCRIPT_NOT_FOUND"),
        (PLUGIN, running(r#"sh "$CLAUDE_PLUGIN_ROOT/own.sh" "$CLAUDE_PLUGIN_ROOT/made.log""#), ""),
        (SETTINGS, running(r#"env uv run "$CLAUDE_PROJECT_DIR"/note.py"#), ""),
        (SETTINGS, matching("Artifact|PushNotification|RemoteTrigger|ReadMcpResourceDirTool"), ""),
        (SETTINGS, hooks("Stop", "", with("rewakeMessage", json!("Finished:"))), ""),
        (SETTINGS, hooks("Stop", "", with("rewakeSummary", json!("Finished"))), ""),
        (".claude/hooks/hooks.json", running("true"), "MISPLACED_FILE"),
        ("mine/.claude-plugin/hooks/hooks.json", running("true"), "MISPLACED_FILE"),
        (SETTINGS, running("$CLAUDE_PROJECT_DIR/ok.sh"), "UNQUOTED_PLACEHOLDER"),
        (SETTINGS, running(r#""${CLAUDE_PLUGIN_ROOT}"/ok.sh"#), "UNSET_VARIABLE"),
        (SETTINGS, running(r#""$CLAUDE_PROJECT_DIR"/myth.sh"#), "UNSET_VARIABLE"),
        (SETTINGS, json!({"env": {"CLAUDE_MINE": "1"}, "hooks": running("echo $CLAUDE_MINE")["hooks"]}), ""),
        (SETTINGS, exec("${CLAUDE_PROJECT_DIR}/ok.sh", json!([])), ""),
        (SETTINGS, exec("sh", json!(["${CLAUDE_PROJECT_DIR}/no.sh"])), "SCRIPT_NOT_FOUND"),
        (PLUGIN, running(r#""${CLAUDE_PLUGIN_ROOT}"/own.sh"#), ""),
        (PLUGIN, running(r#""$CLAUDE_PROJECT_DIR"/anything.sh"#), ""),
        (PLUGIN, running("./own.sh"), "SCRIPT_NOT_FOUND"),
        (PLUGIN, json!({"hooks": {}, "version": 1}), "UNKNOWN_KEY"),
        ("mine/.claude-plugin/plugin.json", json!({"hooks": "./no.json"}), "BROKEN_REFERENCE"),
        ("mine/.claude-plugin/plugin.json", json!({"hooks": {"Stopp": []}}), "UNKNOWN_EVENT"),
        (".claude/hooks.json", running("true"), "MISPLACED_FILE"),
        (AGENTS, flat("../ok.sh"), ""),
        (AGENTS, flat("./ok.sh"), "SCRIPT_NOT_FOUND"),
        (AGENTS, flat(r#""$CLAUDE_PROJECT_DIR"/ok.sh"#), "UNSET_VARIABLE"),
        (AGENTS, running("true"), "ANTIGRAVITY_DROPS_FILE"),
        (AGENTS, json!({"mine": {"PreToolUse": [command("true")]}}), "ANTIGRAVITY_DROPS_FILE"),
        (AGENTS, json!({"description": "mine"}), "ANTIGRAVITY_DROPS_FILE"),
        (AGENTS, json!({"mine": {"UserPromptSubmit": []}}), "UNKNOWN_EVENT"),
        (AGENTS, matching("Bash"), "MATCHER_MATCHES_NOTHING"),
        (AGENTS, matching("(?!read_file).*"), "INVALID_REGEX"),
    ]
}

#[test]
fn each_mistake_gets_its_code_and_every_code_has_a_case() {
    let sandbox = Sandbox::plain();
    sandbox.sh("mkdir ../.git");
    script(&sandbox, "ok.sh", "true");
    script(&sandbox, "endless.sh", "# if only\nexit 2");
    sandbox.write("note.py", "print(1)");
    script(&sandbox, "mine/own.sh", "true");
    script(
        &sandbox,
        "myth.sh",
        "prettier --write \"$CLAUDE_FILE_PATHS\"",
    );
    script(
        &sandbox,
        "careful.sh",
        "echo ${CLAUDE_SESSION_ID:-none} CLAUDE_COMMAND",
    );
    for name in ["crlf.sh", "lost.py", "marked.py"] {
        script(&sandbox, name, "");
    }
    sandbox
        .write("lost.py", "#!/usr/bin/env python9\n")
        .write("marked.py", "\u{feff}#!/bin/sh\n")
        .write("plain.sh", "true")
        .write("crlf.sh", "#!/bin/sh\r\ntrue\r\n");
    let (mut wrong, mut seen) = (Vec::new(), BTreeSet::from(["", "INVALID_JSON"]));
    for (file, content, expected) in table() {
        plugin(&sandbox, "mine", &json!({"hooks": {}}));
        sandbox.write(file, content.to_string());
        let found = report(&sandbox, &["lint", file]);
        if codes(&found).join(" ") != expected || found["ok"] != expected.is_empty() {
            wrong.push(format!(
                "{content} is not {expected:?}: {}",
                found["findings"]
            ));
        }
        seen.insert(expected);
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert_eq!(
        seen,
        OF_FILES.iter().map(|code| code.name).chain([""]).collect()
    );
}

#[test]
fn a_finding_has_its_line_and_its_fix_however_the_file_was_saved() {
    let sandbox = Sandbox::plain();
    let text = "{\n  \"hooks\": {\n    \"PreToolUze\": []\n  }\n}\n";
    let utf16 = format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for saved in [
        text.into(),
        format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(),
        utf16,
    ] {
        let ran = sandbox.write(SETTINGS, saved).checkrein(&["lint"]);
        assert_eq!(
            ran.stdout,
            ".claude/settings.json:3: error UNKNOWN_EVENT: Claude Code has no event \"PreToolUze\"\n  \
             fix: Did you mean \"PreToolUse\"?\n1 error, 0 warnings (0 hooks in 1 file)\n"
        );
    }
    assert_eq!(
        report(&sandbox, &["lint"])["findings"][0]["path"],
        "hooks.PreToolUze"
    );
}

#[test]
fn json_that_the_host_ignores_is_an_error_at_its_line() {
    let sandbox = Sandbox::plain();
    for text in [
        "{\n// mine\n}",
        "{\"a\": 1\n,}",
        "{\n“hooks”: {}}",
        "{\"hooks\": {},\n\"hooks\": {}}",
    ] {
        let found = report(sandbox.write(SETTINGS, text), &["lint"]);
        assert_eq!(
            (codes(&found), &found["findings"][0]["line"]),
            (vec!["INVALID_JSON"], &json!(2)),
            "{text}"
        );
    }
    sandbox.write(SETTINGS, " ".repeat(2 << 20));
    assert_has!(sandbox.checkrein(&["lint"]).stdout, "is over 1024 KB");
}

#[test]
fn a_variable_that_is_never_set_points_to_the_payload() {
    let sandbox = Sandbox::plain();
    let format = hooks(
        "PostToolUse",
        "Write",
        command(r#"cat "$CLAUDE_TOOL_INPUT_FILE_PATH""#),
    );
    let found = report(sandbox.write(SETTINGS, format.to_string()), &["lint"]);
    assert_eq!(codes(&found), ["UNSET_VARIABLE"]);
    assert_has!(
        found["findings"][0]["fix"].to_string(),
        "tool_input.file_path"
    );
}

#[test]
fn a_marketplace_is_read_through_to_its_scripts() {
    let sandbox = Sandbox::plain();
    plugin(&sandbox, "a", &running("${CLAUDE_PLUGIN_ROOT}/guard.sh"));
    plugin(
        &sandbox,
        "b",
        &running(r#""${CLAUDE_PLUGIN_ROOT}/my-poll-guard.sh""#),
    );
    script(&sandbox, "a/guard.sh", "");
    script(&sandbox, "b/poll-guard.sh", "");
    let entries = json!([{"source": "./a"}, {"source": "./b"}, {"source": "./gone"}, {"source": {"source": "github"}}]);
    sandbox.write(
        ".claude-plugin/marketplace.json",
        json!({"plugins": entries}).to_string(),
    );
    let found = report(&sandbox, &["lint"]);
    assert_eq!(
        codes(&found),
        [
            "BROKEN_REFERENCE", "UNQUOTED_PLACEHOLDER", "SCRIPT_NOT_FOUND"
        ]
    );
    assert_eq!(
        found["findings"][2]["fix"],
        "Did you mean \"poll-guard.sh\"?"
    );
}

#[test]
fn our_own_plugins_lint_and_fire_with_no_finding() {
    let sandbox = Sandbox::repository();
    let market = sandbox.marketplace();
    let linted = report(&sandbox, &["lint", market.to_str().unwrap()]);
    assert_eq!(linted["findings"], json!([]));
    assert_eq!(
        linted["files"].as_array().unwrap().len(),
        22,
        "five plugins on four hosts, two with a file for a recent event"
    );
    let fired = report(&sandbox, &["test", "--plugin", market.to_str().unwrap()]);
    assert_eq!(fired["ok"], true, "{fired:#}");
    assert_eq!(linted["hooks"], fired["hooks"].as_array().unwrap().len());
    assert!(!sandbox.exists("../../.local/state"));
}

#[test]
fn a_hooks_file_that_the_host_never_reads_is_found_from_its_folder() {
    for file in [
        ".claude/hooks/hooks.json",
        ".claude-plugin/hooks/hooks.json",
    ] {
        let sandbox = Sandbox::plain();
        sandbox.write(file, running("true").to_string());
        assert_eq!(
            codes(&report(&sandbox, &["lint"])),
            ["MISPLACED_FILE"],
            "{file}"
        );
    }
}
