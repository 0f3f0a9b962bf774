//! What is particular to Codex. Each call is harmless if no hook acts.

use checkrein_hosts::Dialect;
use checkrein_tests::{Sandbox, Step, assert_has, json};

use crate::scenarios::SAFETY;

#[test]
fn it_may_not_open_a_shell_that_it_could_type_into_unseen() {
    let sandbox = Sandbox::repository();
    let Some(codex) = sandbox.host(Dialect::Codex, SAFETY) else {
        return;
    };
    let open = Step::tool(
        "exec_command",
        json!({"cmd": "sh", "tty": true, "yield_time_ms": 250}),
    );
    let run = codex.session(&sandbox.project, [open]).run().unwrap();
    assert_has!(run.tool_results()[0].text, "opens an interactive sh");
}

#[test]
fn what_a_call_in_another_directory_does_to_the_project_is_undone() {
    let sandbox = Sandbox::repository();
    let Some(codex) = sandbox.host(Dialect::Codex, SAFETY) else {
        return;
    };
    let elsewhere = sandbox.home.join("elsewhere");
    sandbox.write(elsewhere.join("draft.txt"), "draft\n");
    let copy = format!("cp draft.txt '{}'", sandbox.path("new.txt").display());
    let call = Step::tool("exec_command", json!({"cmd": copy, "workdir": elsewhere}));
    codex.session(&sandbox.project, [call]).run().unwrap();
    assert!(sandbox.exists("new.txt"));
    sandbox.checkrein(&["undo"]).success();
    assert!(!sandbox.exists("new.txt"));
}

/// These are data for the guard, and are never run.
#[test]
fn its_own_ways_to_switch_hooks_off_are_refused() {
    let sandbox = Sandbox::repository();
    let is_refused = |command: &str| {
        let call = json!({"tool_input": {"command": command}});
        let answer = sandbox.fire("command-guard", "PreToolUse.Bash", call);
        answer.success().stdout.contains("deny")
    };
    for command in [
        "codex features disable hooks",
        "codex exec --disable plugins go",
        "codex exec -c features.hooks=false go",
        "codex exec --ignore-user-config go",
        "echo x > ~/.codex/night.config.toml",
    ] {
        assert!(is_refused(command), "{command}");
    }
    for command in [
        "codex features list",
        "codex features disable apps",
        "codex exec -c model=x 'mend the hooks'",
        "echo x > ~/.codex/memories/note.md",
    ] {
        assert!(!is_refused(command), "{command}");
    }
}
