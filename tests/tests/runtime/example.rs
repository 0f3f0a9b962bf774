//! The hook in docs/writing-a-hook.md.

use std::process::Command;

use checkrein_tests::{Ran, Sandbox, Step, assert_has, binaries, json, repository};

#[test]
fn the_manuals_example_is_the_compiled_one_and_refuses_in_the_real_host() {
    let read = |path| fs_err::read_to_string(repository().join(path)).unwrap();
    assert_has!(
        read("docs/writing-a-hook.md"),
        read("crates/runtime/examples/deploy-freeze.rs")
    );
    let hook = binaries().join("examples/deploy-freeze");
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "--workspace", "--example", "deploy-freeze"]);
    Ran::of(build.current_dir(repository()), b"").success();

    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.bare_claude() else {
        return;
    };
    let group =
        json!({"matcher": "Bash", "hooks": [{"type": "command", "command": hook, "args": []}]});
    sandbox.write(
        ".claude/settings.json",
        json!({"hooks": {"PreToolUse": [group]}}).to_string(),
    );
    let script = [
        Step::bash("echo make deploy; touch FREEZE"),
        Step::bash("echo make deploy"),
    ];
    let results = claude
        .session(&sandbox.project, script)
        .run()
        .unwrap()
        .tool_results();
    assert!(!results[0].is_error && results[1].is_error);
    assert_has!(results[1].text, "Deploys are frozen");
}
