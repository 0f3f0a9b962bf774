//! The lines that hosts run in PowerShell on Windows, in the real `pwsh`. `scripts/other-systems` tries those for cmd.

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
