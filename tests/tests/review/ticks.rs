//! Edits to a plan.

use checkrein_tests::{Sandbox, assert_has, json};

use crate::agent::{Agent, GATE, PLAN, TRACKER, refusal, task};

const CHECK: &str = "**Verification:** `./check` passes";

fn two_tasks() -> String {
    task(1, "Parse", CHECK) + &task(2, "Print", "**Verification:** `./check twice`")
}

#[test]
fn a_refusal_names_the_task_and_the_command_and_no_way_round() {
    let agent = Agent::new().with_plan(&two_tasks());
    let reason = refusal(agent.tick());
    assert_has!(reason, "Task 1 \"Parse\" in PLAN.md:\n- Run `./check`.");
    for word in ["none", "Evidence:", "enabled", "sed", "Print"] {
        assert!(
            !reason.split([' ', '*', '"']).any(|piece| piece == word),
            "{reason}"
        );
    }
    agent.bash("./check").assert_silent();
    agent.edit_plan("[ ]", "[x]").assert_silent();
    let outcomes: Vec<_> = agent
        .journal()
        .iter()
        .map(|entry| entry["outcome"].clone())
        .collect();
    assert_eq!(outcomes, ["refused", "accepted"]);
    assert_eq!(
        agent.sh("git status --porcelain -uall"),
        "?? .harness/PLAN.md"
    );
}

#[test]
fn no_form_of_edit_slips_by() {
    let agent = Agent::new().with_plan(&two_tasks());
    agent.bash("./check");
    let edit = |old: &str, new: &str| json!({"old_string": old, "new_string": new});
    let second = "### 2. Print\n- **Verification:** `./check twice`\n- **Status:** [ ]";
    let both = two_tasks().replace("[ ]", "[x]");
    for (tool, input) in [
        ("Write", json!({"content": both})),
        (
            "Write",
            json!({"content": both.replace("### 2.", "### 7.")}),
        ),
        (
            "Write",
            json!({"content": both.replace("### 2. Print", "### 7. Print it")}),
        ),
        (
            "Write",
            json!({"content": format!("\u{feff}{}", both.replace('\n', "\r\n"))}),
        ),
        (
            "Write",
            json!({"content": two_tasks() + "### 3. Print more\n**Status:** [x]"}),
        ),
        (
            "Write",
            json!({"content": both, "file_path": agent.path("src/../.harness/PLAN.md")}),
        ),
        (
            "Edit",
            json!({"old_string": "[ ]", "new_string": "[x]", "replace_all": true}),
        ),
        ("Edit", edit(second, &second.replace("[ ]", "[X]"))),
        ("Edit", edit(second, &second.replace("[ ]", "done"))),
        (
            "Edit",
            edit(&second.replace('\n', "\r\n"), &second.replace("[ ]", "[x]")),
        ),
        ("Edit", edit("twice`\n", "twice`\n- **Status:** [x]\n")),
        (
            "MultiEdit",
            json!({"edits": [edit("[ ]", "[x]"), edit("[ ]", "[x]")]}),
        ),
    ] {
        let reason = refusal(agent.propose(tool, input.clone()));
        assert!(
            reason.contains("Print") && !reason.contains("Parse"),
            "{input}: {reason}"
        );
    }
}

#[test]
fn checklists_count_as_people_type_them() {
    let plan = "\u{feff}* [X] Old\r\n  + [ ] Inner\r\n\r\n```\r\n- [ ] Example\r\n```\r\n";
    let agent = Agent::new().with_plan(plan);
    assert_has!(refusal(agent.tick()), "Task \"Inner\"");
    agent
        .edit_plan("[ ] Example", "[x] Example")
        .assert_silent();
    agent.edit_plan("[X] Old", "[ ] Old").assert_silent();
}

#[test]
fn named_plans_and_links_count_but_other_files_do_not() {
    let agent = Agent::new();
    let write = |path: &str| {
        agent.propose(
            "Write",
            json!({"file_path": agent.path(path), "content": "- [x] A"}),
        )
    };
    for path in [
        ".harness/PLAN-api.md", "_harness/PLAN.md", "web/.harness/PLAN.md",
    ] {
        assert_has!(refusal(write(path)), "Task \"A\"");
    }
    for path in [
        "PLAN.md", ".harness/progress.md", ".harness/archive/PLAN.md",
    ] {
        write(path).assert_silent();
    }
    agent
        .write("TODO.md", "- [ ] A")
        .sh("mkdir -p .harness && ln -s ../TODO.md .harness/PLAN.md");
    refusal(write("TODO.md"));
}

#[test]
fn asking_less_of_an_open_task_is_for_the_person() {
    let plan = task(
        1,
        "Parse",
        "**Verification:** `./check`, `./check b`\n- **Evidence:** a, b",
    ) + &task(2, "Print", "x");
    let agent = Agent::new().with_plan(&plan);
    for (edited, question) in [
        (
            plan.replace("a, b", "none — trust me"),
            "would need no evidence",
        ),
        (
            plan.replace("- x", "- **Evidence:** none — prose"),
            "Task 2 \"Print\" in PLAN.md would need no",
        ),
        (
            plan.replace("- x", "- **Evidence:** none"),
            "would need no evidence",
        ),
        (
            plan.replace("- x", "- **Verification:** `ls src`"),
            "any check",
        ),
        (
            plan.replace(", `./check b`", ""),
            "no longer need `./check b`",
        ),
        (plan.replace("a, b", "a"), "no longer need b to be read"),
        (
            task(2, "Print", "x"),
            "Task 1 \"Parse\" in PLAN.md would be deleted",
        ),
        (
            task(1, "Parse", "**Evidence:** none — so").replace("[ ]", "[x]"),
            "and would be ticked",
        ),
    ] {
        agent.attended.set(true);
        let asked = agent.propose_plan(&edited);
        assert_eq!(asked.decision(), "ask", "{edited}");
        assert_has!(asked.reason(), question);
        agent.attended.set(false);
        assert_has!(refusal(agent.propose_plan(&edited)), "only the user can");
    }
    agent
        .propose_plan(&plan.replace("a, b", "a, b, c"))
        .assert_silent();
}

#[test]
fn a_waiver_needs_a_reason_and_once_approved_it_stands() {
    let agent = Agent::new().with_plan(&task(1, "Docs", "**Evidence:** none"));
    assert_has!(refusal(agent.tick()), "gives no reason");
    assert_eq!(
        agent.edit_plan("none", "none — only prose").decision(),
        "ask"
    );
    agent.edit_plan("[ ]", "[x]").assert_silent();
    agent.stop(TRACKER).assert_silent();
}

#[test]
fn an_edit_that_the_host_matched_loosely_is_judged_afterwards() {
    let agent = Agent::new().with_plan("- [ ] Say “hi”\n");
    let input = json!({"file_path": agent.path(PLAN), "old_string": "[ ] Say \"hi\"", "new_string": "[x] Say \"hi\""});
    agent.propose("Edit", input.clone()).assert_silent();
    agent.write(PLAN, "- [x] Say “hi”\n");
    let after = agent.hook(TRACKER, "PostToolUse.Edit", json!({"tool_input": input}));
    assert_has!(after.stderr, "Say “hi”");
    refusal(agent.stop(TRACKER));
}

#[test]
fn every_task_of_a_long_plan_is_compared_and_the_refusal_stays_short() {
    let plan: String = (1..=5_000)
        .map(|n| {
            task(
                n,
                &format!("Step {n}"),
                &format!("**Verification:** `./check {n}`"),
            )
        })
        .collect();
    let agent = Agent::new().with_plan(&plan);
    agent.bash("./check 4321").assert_silent();
    let reason = refusal(agent.propose_plan(&plan.replace("[ ]", "[x]")));
    assert_has!(reason, "4989 more tasks");
}

#[test]
fn without_a_plan_or_an_opt_in_nothing_is_written_or_started() {
    let sandbox = Sandbox::repository();
    for hook in [TRACKER, GATE] {
        for name in [
            "UserPromptSubmit", "PreToolUse.Edit", "PostToolUse.Bash", "PostToolUse.Read",
            "PostToolUse.TodoWrite", "Stop",
        ] {
            let payload = sandbox.payload(name, json!({}));
            let mut command =
                sandbox.hook_command(hook, payload["hook_event_name"].as_str().unwrap());
            // Any attempt to start git would be reported.
            checkrein_tests::Ran::of(command.env("PATH", ""), payload.to_string().as_bytes())
                .assert_silent();
        }
    }
    assert!(!sandbox.home.join(".local").exists());
}

#[test]
fn unusable_state_holds_nothing_up() {
    let agent = Agent::new();
    agent
        .write(PLAN, two_tasks())
        .write(agent.home.join(".local"), "");
    let answer = agent.tick();
    assert_eq!(answer.decision(), "");
    assert_has!(answer.for_user(), "evidence-tracker did nothing");
}
