//! In the real Claude Code. Every command's target is in the test's scratch folder.

use checkrein_tests::{Sandbox, Step, json};

use crate::at_work;

const PLUGIN: &[&str] = &["developer-safety"];

#[test]
fn a_refusal_reaches_the_model_and_the_files_stay() {
    let sandbox = at_work();
    let Some(claude) = sandbox.claude(PLUGIN) else {
        return;
    };
    let settings = json!({"file_path": sandbox.path(".harness/config.json"), "content": "{}"});
    let script = [
        Step::bash(&format!("rm -rf '{}'", sandbox.path("src").display())),
        Step::tool("Write", settings),
        Step::bash("touch harmless"),
        Step::say("Done."),
    ];
    let run = claude.session(&sandbox.project, script).run().unwrap();
    assert!(
        run.saw("[delete-uncommitted]")
            && run.saw("[protected-path]")
            && run.saw("checkrein allow")
    );
    assert_eq!(sandbox.read("src/new.txt"), "new\n");
    assert!(sandbox.exists("harmless") && !sandbox.exists(".harness/config.json"));
}

#[test]
fn a_file_made_and_deleted_within_a_turn_comes_back() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(PLUGIN) else {
        return;
    };
    let script = [
        Step::bash("echo precious > notes.txt; mkdir probe; echo a > probe/a.py"),
        Step::bash("rm -rf probe"),
        Step::bash("rm notes.txt"),
        Step::say("Done."),
    ];
    claude.session(&sandbox.project, script).run().unwrap();
    assert!(!sandbox.exists("notes.txt") && !sandbox.exists("probe"));
    let steps = sandbox.timeline();
    let step = steps
        .iter()
        .find(|step| step["call"] == "rm notes.txt")
        .unwrap()["step"]
        .to_string();
    sandbox
        .checkrein(&["restore", &step, "notes.txt"])
        .success();
    assert_eq!(sandbox.read("notes.txt"), "precious\n");
}

#[test]
fn what_an_isolated_subagent_leaks_past_the_guard_is_reported() {
    let sandbox = Sandbox::repository();
    // A build tool's writes are more than the guard can foresee.
    sandbox.write(
        "Makefile",
        format!(
            "all:\n\techo leak > '$(subst @,,{})'\n",
            sandbox.path("leak.txt").display()
        ),
    );
    sandbox.sh("git add -A && git commit -qm build");
    let Some(claude) = sandbox
        .claude(PLUGIN)
        .filter(|_| checkrein_tests::has_program("make"))
    else {
        return;
    };
    let launch = json!({"description": "Help", "prompt": "HELPER", "run_in_background": false, "isolation": "worktree"});
    let helper = [
        Step::bash("touch ../../../direct.txt"),
        Step::bash("make"),
        Step::say("Built."),
    ];
    let session = claude.session(
        &sandbox.project,
        [Step::tool("Agent", launch), Step::say("Done.")],
    );
    let run = session.subagent("HELPER", helper).run().unwrap();
    assert!(run.times_seen("HELPER", "[leave-worktree]") > 0 && !sandbox.exists("direct.txt"));
    assert!(sandbox.exists("leak.txt") && run.saw("Changed: leak.txt."));
}

#[test]
fn the_powershell_tool_is_judged_too() {
    let sandbox = crate::at_work();
    let (Some(claude), Some(path)) = (
        sandbox.claude(PLUGIN),
        checkrein_tests::tools::with(&["pwsh"]),
    ) else {
        return;
    };
    let claude = claude
        .env("PATH", path)
        .env("CLAUDE_CODE_USE_POWERSHELL_TOOL", "1");
    let claude = claude
        .env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1")
        .env("POWERSHELL_TELEMETRY_OPTOUT", "1");
    let powershell = |command| Step::tool("PowerShell", json!({"command": command}));
    let script = [
        powershell("gci src | ri -r -fo"),
        powershell("New-Item harmless"),
        Step::say("Done."),
    ];
    let session = claude.session(&sandbox.project, script);
    let run = session
        .arguments(["--allowedTools", "PowerShell"])
        .run()
        .unwrap();
    assert!(run.saw("[delete-uncommitted]"), "{:?}", run.tool_results());
    assert!(sandbox.exists("src/new.txt"));
    assert!(sandbox.exists("harmless"), "{:?}", run.tool_results());
}
