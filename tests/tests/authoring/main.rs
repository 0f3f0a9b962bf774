//! The `hook-authoring` plugin and its commands.

mod agreement;
mod doctor;
mod fire;
mod generate;
mod lint;
mod plugin;
mod recall;
mod sandbox;
mod score;
mod verify;

use checkrein_tests::{Ran, Sandbox, Value, json};

const SETTINGS: &str = ".claude/settings.json";

fn script(sandbox: &Sandbox, path: &str, body: &str) {
    sandbox.write(path, format!("#!/bin/sh\n{body}\n"));
    sandbox.sh(&format!("chmod +x '{path}'"));
}

fn command(line: &str) -> Value {
    json!({"type": "command", "command": line, "timeout": 60})
}

fn hooks(event: &str, matcher: &str, handler: Value) -> Value {
    json!({"hooks": {event: [{"matcher": matcher, "hooks": [handler]}]}})
}

/// Makes a plugin for Claude Code in the folder `name`.
fn plugin(sandbox: &Sandbox, name: &str, hooks: &Value) {
    sandbox.write(
        format!("{name}/.claude-plugin/plugin.json"),
        r#"{"name": "mine"}"#,
    );
    sandbox.write(format!("{name}/hooks/hooks.json"), format!("{hooks:#}"));
}

/// The codes of a report's findings.
#[track_caller]
fn codes(report: &Value) -> Vec<&str> {
    let findings = report["findings"].as_array().unwrap();
    findings
        .iter()
        .map(|finding| finding["code"].as_str().unwrap())
        .collect()
}

/// Runs a command with `--json`, and checks that its exit status agrees with its report.
#[track_caller]
fn report(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    checked(&sandbox.checkrein(&[arguments, &["--json"]].concat()))
}

#[track_caller]
fn checked(ran: &Ran) -> Value {
    assert!(ran.code < 2, "{ran:?}");
    assert_eq!(ran.json()["ok"], ran.code == 0, "{ran:?}");
    ran.json()
}

#[test]
fn misuse_exits_2_and_names_the_cause() {
    let sandbox = Sandbox::plain();
    sandbox.write("cases.json", "{\"cases\": [\n{\"id\": \"a\"}]}");
    for (arguments, cause) in [
        (&["lint", "missing.json"][..], "missing.json"),
        (&["lint"], "holds no settings file"),
        (
            &["lint", "--host", "cursor"],
            "claude-code, codex, copilot, antigravity",
        ),
        (&["test"], "required"),
        (&["test", " "], "empty"),
        (
            &["test", "true", "--event", "PreToolUze"],
            "Did you mean \"PreToolUse\"?",
        ),
        (
            &["test", "true", "--event", "Stop", "--tool", "Bash"],
            "has no tool",
        ),
        (&["test", "true", "--input", "ls"], "expected an object"),
        (&["test", "true", "--cwd", "nowhere"], "not a directory"),
        (&["test", "--settings", "cases.json"], "nothing was fired"),
        (&["score", "--cases", "cases.json"], "cases.json:2"),
        (&["score", "--hook", "./no-such-guard"], "cannot run"),
        (&["score", "--label", "../up"], "--label"),
        (&["score", "--tools", "Bsah"], "no case"),
        (&["generate", "--recipes", "audit"], "audit-log"),
        (&["generate", "nowhere"], "not a directory"),
        (&["verify", "--claude", "./nowhere"], "cannot run"),
        (&["verify", "kill-swich"], "kill-switch"),
        (&["doctor", "--mend"], "--mend"),
        (&["recall"], "required"),
    ] {
        let ran = sandbox.checkrein(arguments);
        assert_eq!((ran.code, &*ran.stdout), (2, ""), "{arguments:?}");
        checkrein_tests::assert_has!(ran.stderr, cause);
    }
}
