use checkrein_tests::{Ran, Sandbox, Value, assert_has, json};

const HOOK: &str = "worktree-leak-check";

struct Subagent<'a>(&'a Sandbox, Value);

impl<'a> Subagent<'a> {
    fn start(sandbox: &'a Sandbox, id: &str) -> Self {
        sandbox.sh(&format!("git worktree add -q .claude/worktrees/{id}"));
        let fields = json!({"agent_id": id, "agent_type": "helper", "cwd": sandbox.path(".claude/worktrees").join(id)});
        Self(sandbox, fields)
    }

    /// Makes a call, during which `script` runs in the main checkout.
    fn leak(&self, script: &str) {
        let mut fields = self.1.clone();
        fields["tool_use_id"] = json!(script);
        fields["tool_input"] = json!({"command": "make"});
        self.0
            .fire("timeline", "PreToolUse.Bash", fields.clone())
            .assert_silent();
        self.0.sh(script);
        self.0
            .fire("timeline", "PostToolUse.Bash", fields)
            .assert_silent();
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
        sandbox
            .fire(HOOK, "PostToolUse.Agent", json!({}))
            .for_model(),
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
    assert_has!(report, "moved branch main to");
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
fn each_subagent_answers_for_its_own_calls() {
    let sandbox = Sandbox::repository();
    let (first, second) = (
        Subagent::start(&sandbox, "a"),
        Subagent::start(&sandbox, "b"),
    );
    second.leak("echo leak > leak.txt");
    first.stop().assert_silent();
    assert_has!(second.stop().for_user(), "Changed: leak.txt.");
}
