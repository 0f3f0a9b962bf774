//! What is particular to Copilot CLI. Each call is harmless if no hook acts.

use checkrein_hosts::Dialect;
use checkrein_tests::{Sandbox, Step, assert_has, binaries, json};

use crate::scenarios::{SAFETY, meanwhile};

/// Starts `command` as the host leaves any slow one: running, with no result yet.
fn in_background(command: &str, shell: &str) -> Step {
    let input =
        json!({"command": command, "description": "Run", "mode": "async", "shellId": shell});
    Step::tool("bash", input)
}

/// Waits until the host's transcript has `text`, whose last character is put in brackets so that
/// the command does not find itself.
pub fn until_recorded(text: &str) -> String {
    let (start, last) = text.split_at(text.len() - 1);
    format!(
        "for _ in $(seq 1200); do grep -rqs '{start}[{last}]' ~/.copilot/session-state && break; sleep 0.1; done"
    )
}

#[test]
fn what_a_command_changes_in_the_background_is_undone() {
    let sandbox = Sandbox::repository();
    let Some(copilot) = sandbox.host(Dialect::Copilot, SAFETY) else {
        return;
    };
    // It ends after the turn does. The host then wakes the agent, and reads the result for it.
    let late = format!("{}; touch late", until_recorded("hook.end.*agentStop"));
    let script = [in_background(&late, "slow"), Step::say("Waiting for it")];
    copilot.session(&sandbox.project, script).run().unwrap();
    assert!(sandbox.exists("late"));
    sandbox.checkrein(&["undo"]).success();
    assert!(!sandbox.exists("late"));
}

#[test]
fn a_slow_check_is_evidence_for_the_files_that_it_started_on() {
    const PLAN: &str = ".harness/PLAN.md";
    let sandbox = Sandbox::repository();
    let Some(copilot) = sandbox.host(Dialect::Copilot, &["developer-safety", "code-review"]) else {
        return;
    };
    sandbox.write(
        PLAN,
        "### 1. Finish\n- **Status:** [ ]\n- **Verification:** `sh check.sh`\n",
    );
    let play = |shell: &str, meanwhile: &str| {
        sandbox.write("check.sh", until_recorded(&format!("Reading {shell}")));
        let read = json!({"shellId": shell, "delay": 120});
        let tick =
            json!({"file_path": sandbox.path(PLAN), "old_string": "[ ]", "new_string": "[x]"});
        let script = [
            in_background("sh check.sh", shell),
            Step::bash(meanwhile),
            Step::say(&format!("Reading {shell}")).and_tool("read_bash", read),
            Step::tool("Edit", tick),
        ];
        copilot.session(&sandbox.project, script).run().unwrap();
        sandbox.read(PLAN).contains("[x]")
    };
    assert!(!play("first", "echo more >> README.md"));
    assert!(play("second", "true"));
}

#[test]
fn a_turn_that_another_plugin_keeps_going_is_one_turn_and_loses_no_note() {
    let sandbox = Sandbox::repository();
    let Some(copilot) = sandbox.host(Dialect::Copilot, SAFETY) else {
        return;
    };
    let once = r#"mkdir ~/held 2>/dev/null && echo '{"decision":"block","reason":"OTHER"}'; true"#;
    let hooks = json!({"version": 1, "hooks": {"Stop": [{"type": "command", "bash": once}]}});
    let market = sandbox.home.join("other");
    let entry = json!({"name": "other", "source": "./plugin"});
    let catalogue = json!({"name": "other", "owner": {"name": "x"}, "plugins": [entry]});
    sandbox
        .write(market.join("marketplace.json"), catalogue.to_string())
        .write(market.join("plugin/plugin.json"), r#"{"name": "other"}"#)
        .write(market.join("plugin/hooks.json"), hooks.to_string());
    copilot
        .install(market.to_str().unwrap(), &["other@other"])
        .unwrap();
    let script = [
        Step::bash("touch first"),
        Step::say("Done.").before(meanwhile(&sandbox, ".harness/STEER.md", "A NOTE")),
        Step::bash("touch second"),
    ];
    let run = copilot.session(&sandbox.project, script).run().unwrap();
    assert!(run.saw("OTHER") && sandbox.exists("second"));
    assert_eq!(run.times_seen("main", "A NOTE"), 1);
    sandbox.checkrein(&["undo"]).success();
    assert!(!sandbox.exists("first") && !sandbox.exists("second"));
}

#[test]
fn only_a_gates_crash_refuses_the_call() {
    let sandbox = Sandbox::repository();
    let Some(copilot) = sandbox.host(Dialect::Copilot, SAFETY) else {
        return;
    };
    let run_with_broken = |hook: &str| {
        sandbox.sh(&format!(
            r#"cd ~/Application*/market*/plugins/developer-safety/libexec; build=$(ls)
            rm -r "$build"; mkdir "$build"; ln -s '{}'/* "$build"; rm "$build/{hook}"
            printf '#!/bin/sh\nexit 139\n' >"$build/{hook}"; chmod +x "$build/{hook}""#,
            binaries().display()
        ));
        let script = [Step::bash(&format!("touch {hook}"))];
        copilot.session(&sandbox.project, script).run().unwrap()
    };
    assert_has!(run_with_broken("timeline").stdout, "timeline has failed");
    run_with_broken("command-guard");
    assert!(sandbox.exists("timeline") && !sandbox.exists("command-guard"));
}
