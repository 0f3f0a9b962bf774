use std::time::Duration;

use checkrein_tests::{Ran, Sandbox, Value, assert_has, json};

const HOOK: &str = "worktree-leak-check";

struct Subagent<'a>(&'a Sandbox, Value);

impl<'a> Subagent<'a> {
    fn start(sandbox: &'a Sandbox, id: &str) -> Self {
        sandbox.sh(&format!("git worktree add -q .claude/worktrees/{id}"));
        let fields = json!({"agent_id": id, "agent_type": "helper", "cwd": sandbox.path(".claude/worktrees").join(id)});
        sandbox
            .fire(HOOK, "SubagentStart", fields.clone())
            .assert_silent();
        Self(sandbox, fields)
    }

    /// Makes a call that the guard lets through, during which `script` runs in the main checkout.
    fn leak(&self, script: &str) {
        let mut fields = self.1.clone();
        fields["tool_use_id"] = json!(script);
        // File times are coarse.
        std::thread::sleep(Duration::from_millis(60));
        self.0
            .fire("command-guard", "PreToolUse.Bash", fields.clone())
            .assert_silent();
        self.0.sh(script);
        self.0
            .fire(HOOK, "PostToolUse.Bash", fields)
            .assert_silent();
        std::thread::sleep(Duration::from_millis(60));
    }

    fn stop(&self) -> Ran {
        self.0.fire(HOOK, "SubagentStop", self.1.clone())
    }
}

#[test]
fn a_further_edit_to_a_dirty_file_is_reported_to_the_person_and_once_to_the_parent() {
    let sandbox = crate::at_work();
    let subagent = Subagent::start(&sandbox, "a");
    subagent.leak("echo more >> src/main.txt && rm README.md");
    assert_has!(
        subagent.stop().for_user(),
        "Changed: README.md, src/main.txt."
    );
    assert_has!(
        crate::judge(&sandbox, "git commit -am done").for_model(),
        "src/main.txt"
    );
    sandbox
        .fire(HOOK, "UserPromptSubmit", json!({}))
        .assert_silent();
}

#[test]
fn a_commit_is_reported_although_the_status_is_clean() {
    let sandbox = Sandbox::repository();
    let subagent = Subagent::start(&sandbox, "a");
    subagent.leak("echo more >> README.md && git commit -qam leak");
    let report = subagent.stop().for_user();
    assert_has!(report, "README.md");
    assert_has!(report, "HEAD moved from main at");
}

#[test]
fn the_persons_own_edits_and_the_worktrees_own_are_not_blamed() {
    let sandbox = Sandbox::repository();
    let subagent = Subagent::start(&sandbox, "a");
    sandbox.write("before.txt", "mine");
    subagent.leak("echo work > .claude/worktrees/a/work.txt");
    sandbox
        .write("README.md", "mine")
        .sh("git commit -qam mine");
    subagent.stop().assert_silent();
}

#[test]
fn each_subagent_has_its_own_baseline() {
    let sandbox = Sandbox::repository();
    let (first, second) = (
        Subagent::start(&sandbox, "a"),
        Subagent::start(&sandbox, "b"),
    );
    second.leak("echo leak > leak.txt");
    first.stop().assert_silent();
    assert_has!(second.stop().for_user(), "Changed: leak.txt.");
}
