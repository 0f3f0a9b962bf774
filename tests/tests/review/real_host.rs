//! The hooks' effects in the real Claude Code.

use checkrein_tests::{Claude, Run, Step, assert_has, json};

use crate::agent::{ADD, Agent, BROKEN_ADD, PLAN, task};

fn claude(agent: &Agent) -> Option<Claude> {
    Some(
        agent
            .claude(&["code-review"])?
            .env("PATH", checkrein_tests::tools::path()),
    )
}

fn run(agent: &Agent, script: impl IntoIterator<Item = Step>) -> Option<Run> {
    Some(
        claude(agent)?
            .session(&agent.project, script)
            .run()
            .unwrap(),
    )
}

fn read(agent: &Agent, path: &str) -> Step {
    Step::tool("Read", json!({"file_path": agent.path(path)}))
}

fn edit(agent: &Agent, path: &str, old: &str, new: &str) -> Step {
    Step::tool(
        "Edit",
        json!({"file_path": agent.path(path), "old_string": old, "new_string": new}),
    )
}

fn errors(run: &Run) -> Vec<bool> {
    run.tool_results()
        .iter()
        .map(|result| result.is_error)
        .collect()
}

#[test]
fn a_tick_is_refused_then_verified_then_accepted() {
    let Some(agent) = Agent::python() else { return };
    agent.write(
        PLAN,
        task(1, "Add", "**Verification:** `pytest tests/test_calc.py`"),
    );
    let tick = || edit(&agent, PLAN, "[ ]", "[x]");
    let script = [
        read(&agent, PLAN),
        tick(),
        Step::bash("pytest tests/test_calc.py | head -1"),
        tick(),
        Step::bash("cd tests"),
        Step::bash("cd .. && pytest tests/test_calc.py | tail -1"),
        tick(),
    ];
    let Some(run) = run(&agent, script) else {
        return;
    };
    assert_eq!(
        errors(&run),
        [false, true, false, true, false, false, false]
    );
    assert_has!(
        run.tool_results()[1].text,
        "Run `pytest tests/test_calc.py`"
    );
    assert_has!(agent.read(PLAN), "[x]");
    assert_eq!(run.model_calls(), 8, "the turn is not held");
}

#[test]
fn evidence_goes_stale_after_a_further_edit() {
    let agent = Agent::rust();
    agent.write(PLAN, "- [ ] Sum\n");
    let script = [
        read(&agent, PLAN),
        read(&agent, "src/lib.rs"),
        Step::bash("cargo test"),
        edit(&agent, "src/lib.rs", "= 3", "= 4"),
        edit(&agent, PLAN, "[ ]", "[x]"),
        Step::bash("cargo test"),
        edit(&agent, PLAN, "[ ]", "[x]"),
    ];
    let Some(run) = run(&agent, script) else {
        return;
    };
    assert_has!(run.tool_results()[4].text, "changed since: src/lib.rs");
    assert_has!(run.tool_results()[6].text, "It failed");
    assert_has!(agent.read(PLAN), "[ ]");
}

#[test]
fn a_file_counts_once_it_is_read_whole_and_a_waiver_is_refused_with_nobody_there() {
    let agent = Agent::new();
    agent
        .write(PLAN, task(1, "Look", "**Evidence:** run.log"))
        .write("run.log", "line\n".repeat(50));
    let script = [
        read(&agent, PLAN),
        edit(&agent, PLAN, "run.log", "none — no need"),
        Step::tool(
            "Read",
            json!({"file_path": agent.path("run.log"), "limit": 1}),
        ),
        edit(&agent, PLAN, "[ ]", "[x]"),
        read(&agent, "run.log"),
        edit(&agent, PLAN, "[ ]", "[x]"),
    ];
    let Some(run) = run(&agent, script) else {
        return;
    };
    assert_eq!(errors(&run), [false, true, false, true, false, false]);
}

#[test]
fn a_sed_tick_is_sent_back_and_the_persons_is_not() {
    let agent = Agent::new();
    agent.write(PLAN, "- [ ] Mine\n- [ ] Yours\n");
    let plan = agent.path(PLAN);
    let script = [
        Step::bash("ls").before(move || fs_err::write(plan, "- [x] Mine\n- [ ] Yours\n").unwrap()),
        Step::bash(r"sed -i.bak 's/\[ \]/[x]/' .harness/PLAN.md"),
        Step::say("All done."),
        Step::bash("checkrein evidence run Yours -- ./check"),
    ];
    let Some(run) = run(&agent, script) else {
        return;
    };
    assert!(run.saw("Task \"Yours\" in PLAN.md") && !run.saw("Task \"Mine\""));
    assert_eq!((run.model_calls(), agent.runs()), (5, 1));
    assert_eq!(run.shown_to_user(), [""; 0]);
}

#[test]
fn a_red_test_holds_the_turn_until_it_is_fixed() {
    let Some(agent) = Agent::python() else { return };
    agent
        .write(".claude/test-gate.json", "{}")
        .write(PLAN, "- [ ] Add\n");
    let script = [
        Step::bash(&format!(
            "printf '{BROKEN_ADD}' > calc.py; echo '- [x] Add' > {PLAN}"
        )),
        Step::say("Done."),
        Step::bash(&format!("printf '{ADD}# mended' > calc.py")),
        Step::say("Done now."),
    ];
    let Some(run) = run(&agent, script) else {
        return;
    };
    assert!(run.saw("assert -1 == 3"));
    assert_eq!(run.model_calls(), 4);
    assert_eq!(
        run.shown_to_user(),
        [""; 0],
        "the gate's run came first, and proved the tick"
    );
    assert_eq!(agent.journal().last().unwrap()["outcome"], "passed");
}

#[test]
fn a_formatters_rewrite_comes_before_the_tests() {
    let agent = Agent::new();
    agent
        .write("tidy", "#!/bin/sh\nsleep 3; echo tidy > src/main.txt\n")
        .sh("chmod +x tidy");
    agent.write(
        ".claude/project-checks.json",
        r#"{"command": "./tidy {file}"}"#,
    );
    agent.write(".claude/test-gate.json", r#"{"command": "./check"}"#);
    agent.write("src/a.py", "");
    let Some(claude) = agent.claude(&["code-review", "project-checks"]) else {
        return;
    };
    let script = [Step::bash("echo bad > src/main.txt; echo a > src/a.py")];
    let run = claude.session(&agent.project, script).run().unwrap();
    assert_eq!((&*agent.read("src/main.txt"), agent.runs()), ("tidy\n", 1));
    assert!(!run.saw("the tests fail"));
}

#[test]
fn an_agent_that_does_not_fix_it_is_let_go_and_the_person_is_told() {
    let agent = Agent::rust();
    agent.write(
        ".harness/config.json",
        r#"{"test-gate": {"enabled": true}}"#,
    );
    let script = [
        read(&agent, "src/lib.rs"),
        edit(&agent, "src/lib.rs", "= 3", "= 4"),
    ];
    let Some(run) = run(&agent, script) else {
        return;
    };
    assert_eq!(run.model_calls(), 4);
    assert_has!(run.shown_to_user().join("\n"), "the tests are still red");
}

#[test]
fn a_subagent_is_held_in_its_own_worktree() {
    let agent = Agent::new();
    agent.write(".claude/test-gate.json", r#"{"command": "./check"}"#);
    let Some(claude) = claude(&agent) else { return };
    let launch = json!({"description": "Help", "prompt": "HELPER", "run_in_background": false, "isolation": "worktree"});
    let helper = [
        Step::bash("echo bad > src/main.txt"),
        Step::say("Done."),
        Step::bash("echo good > src/main.txt"),
    ];
    let session = claude.session(&agent.project, [Step::tool("Agent", launch)]);
    let run = session.subagent("HELPER", helper).run().unwrap();
    assert!(
        run.times_seen("HELPER", "the tests fail") > 0,
        "{:?}",
        agent.journal()
    );
    assert!(!run.saw("the tests fail"), "{:?}", agent.journal());
    assert_eq!(run.requests_on("HELPER").count(), 4);
    assert_eq!(run.model_calls(), 2);
    assert_eq!(agent.runs(), 3, "red, as the turn found it, and mended");
}

#[test]
fn an_item_in_progress_holds_the_turn_once() {
    let agent = Agent::new();
    agent.write(".claude/test-gate.json", r#"{"tasks": true}"#);
    let Some(claude) = claude(&agent) else { return };
    let claude = claude.env("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1");
    let script = [
        Step::tool(
            "TaskCreate",
            json!({"subject": "Write docs", "description": "All"}),
        ),
        Step::tool(
            "TaskUpdate",
            json!({"taskId": "1", "status": "in_progress"}),
        ),
    ];
    let run = claude.session(&agent.project, script).run().unwrap();
    assert!(run.saw("items in progress: Write docs"));
    assert_eq!(run.model_calls(), 4);
}

#[test]
fn output_and_exit_codes_are_held_to_the_plan_and_the_person_hears_the_count() {
    let agent = Agent::new();
    let plan = task(
        1,
        "Add",
        "**Verify:** `sh sum 2 2` prints `4`, and `sh sum` exits with code 2",
    );
    agent.write(PLAN, plan + &task(2, "Print", "**Verify:** `./check`"));
    let tick = || {
        edit(
            &agent, PLAN, "code 2\n- **Status:** [ ]", "code 2\n- **Status:** [x]",
        )
    };
    let script = [
        read(&agent, PLAN),
        Step::bash("echo '[ $1 ] || exit 1; echo 5' > sum && sh sum 2 2"),
        Step::bash("sh sum"),
        tick(),
        Step::bash("echo '[ $1 ] || exit 2; echo 4' > sum && sh sum 2 2"),
        Step::bash("sh sum"),
        tick(),
        Step::say("Both tasks are complete."),
    ];
    let Some(run) = run(&agent, script) else {
        return;
    };
    assert_eq!(errors(&run), [false, false, true, true, false, true, false]);
    assert_eq!(run.tool_results()[3].text.matches("It did not").count(), 2);
    assert_has!(
        run.shown_to_user().concat(),
        "PLAN.md has 1 of 2 tasks done"
    );
}

#[test]
fn a_command_in_the_background_does_not_put_the_tests_off() {
    let agent = Agent::new();
    agent.write(".claude/test-gate.json", r#"{"command": "./check"}"#);
    let server = "for i in $(seq 300); do [ -e ~/runs ] && break; sleep 0.2; done";
    let script = [
        Step::tool(
            "Bash",
            json!({"command": server, "run_in_background": true}),
        ),
        Step::bash("echo bad > src/main.txt"),
        Step::say("Done."),
    ];
    let Some(run) = run(&agent, script) else {
        return;
    };
    assert!(run.saw("the tests fail"));
}
