//! The lines that hosts run in PowerShell on Windows, in the real `pwsh`. `scripts/other-systems` tries those for cmd.

use checkrein_hosts::Dialect;
use checkrein_tests::{Ran, Sandbox, Value, assert_has, binaries, json, tools};

#[test]
fn copilot_is_never_locked_out_and_is_halted_once_the_launcher_is_there() {
    let Some(pwsh) = tools::fetched("pwsh") else {
        return;
    };
    let sandbox = Sandbox::repository();
    sandbox.write(".harness/STOP", "");
    let plugin = sandbox.marketplace().join("plugins/developer-safety");
    let manifest: Value =
        serde_json::from_str(&sandbox.read(plugin.join("hooks/copilot.json"))).unwrap();
    let run_first = |event: &str| {
        let line = manifest["hooks"][event][0]["hooks"][0]["powershell"].as_str();
        let payload =
            json!({"cwd": sandbox.project, "tool_name": "Read", "tool_input": {"path": "a"}});
        let mut command = sandbox.command(&pwsh);
        command
            .args(["-NoProfile", "-NonInteractive", "-Command", line.unwrap()])
            .current_dir(&plugin)
            .env("PLUGIN_ROOT", &plugin);
        Ran::of(&mut command, payload.to_string().as_bytes()).success()
    };
    assert_has!(
        run_first("SessionStart").stdout,
        "hooks of checkrein are OFF"
    );
    assert_eq!(run_first("PreToolUse").stdout, "");
    fs_err::copy(binaries().join("launch"), plugin.join("scripts/launch.exe")).unwrap();
    assert_eq!(run_first("PreToolUse").json()["permissionDecision"], "deny");
}

#[test]
fn claude_code_without_git_bash_says_at_once_that_the_hooks_are_off() {
    let Some(pwsh) = tools::fetched("pwsh") else {
        return;
    };
    let sandbox = Sandbox::repository();
    let plugin = sandbox
        .unbuilt_marketplace()
        .join("plugins/developer-safety");
    let manifest: Value =
        serde_json::from_str(&sandbox.read(plugin.join("hooks/hooks.json"))).unwrap();
    let line = manifest["hooks"]["SessionStart"][0]["hooks"][0]["command"].as_str();
    let line = line
        .unwrap()
        .replace("${CLAUDE_PLUGIN_ROOT}", plugin.to_str().unwrap());
    // PowerShell has `exec` everywhere but on Windows.
    let line = format!("Remove-Item function:exec; {line}");
    let start = || {
        let mut command = sandbox.command(&pwsh);
        command.args(["-NoProfile", "-NonInteractive", "-Command", &line]);
        Ran::of(&mut command, b"{}").success()
    };
    assert_has!(
        start().json()["systemMessage"].to_string(),
        "run scripts/install"
    );
    sandbox.write(plugin.join("scripts/launch.exe"), "");
    assert_eq!(start().stdout, "");
}

#[test]
fn codex_takes_the_answer_that_says_that_the_hooks_are_off() {
    let sandbox = Sandbox::repository();
    let Some(codex) = sandbox.bare_host(Dialect::Codex) else {
        return;
    };
    let plugin = sandbox
        .unbuilt_marketplace()
        .join("plugins/developer-safety");
    let manifest: Value =
        serde_json::from_str(&sandbox.read(plugin.join("hooks/codex.json"))).unwrap();
    let line = manifest["hooks"]["SessionStart"][0]["hooks"][1]["commandWindows"].as_str();
    let (_, file) = line.unwrap().split_once(" type ").unwrap();
    let file = file
        .replace('\\', "/")
        .replace("${PLUGIN_ROOT}", plugin.to_str().unwrap());
    let handler = json!({"type": "command", "command": format!("cat {file}")});
    let hooks = json!({"hooks": {"SessionStart": [{"hooks": [handler]}]}});
    sandbox.write(sandbox.home.join(".codex/hooks.json"), hooks.to_string());
    codex.approve_hooks().unwrap();
    let run = codex.session(&sandbox.project, []).run().unwrap();
    assert!(run.saw("The hooks of checkrein are OFF"));
}
