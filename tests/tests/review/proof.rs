//! What a run proves: its output, its failure, and the files that it was made on.

use checkrein_tests::{assert_has, json};
use insta::assert_snapshot;

use crate::agent::{Agent, BROKEN_ADD, PLAN, TRACKER, refusal, task};

fn verifying(words: &str) -> Agent {
    Agent::new().with_plan(&task(1, "Add", &format!("**Verification:** {words}")))
}

/// The refusal of a tick, without its first and last paragraphs, which are always the same.
fn asked(agent: &Agent) -> String {
    refusal(agent.tick())
        .split("\n\n")
        .nth(1)
        .unwrap()
        .to_owned()
}

#[test]
fn the_output_must_be_what_the_plan_expects() {
    let agent = verifying("`sh sum 2 2` prints `4`");
    agent.write("sum", "echo 14");
    agent.bash("sh sum 2 2");
    assert_snapshot!(asked(&agent), @r#"
    Task 1 "Add" in PLAN.md:
    - Run `sh sum 2 2`, which must pass and print `4`. It did not, on the files as they are.
    "#);
    agent.bash("sh sum 2 2 && echo 4");
    refusal(agent.tick());
    agent.write("sum", "echo $(($1 + $2))");
    agent.bash("sh sum 2 2");
    agent.tick().assert_silent();
}

#[test]
fn a_command_that_must_fail_must_fail_as_the_plan_says() {
    let agent = verifying("`sh tool --bad` exits with code 2");
    for (script, is_proof) in [("exit 0", false), ("exit 1", false), ("exit 2", true)] {
        agent.write("tool", script);
        agent.bash("sh tool --bad");
        assert_eq!(agent.tick().decision().is_empty(), is_proof, "{script}");
    }
}

#[test]
fn a_test_that_is_written_first_must_be_seen_to_fail() {
    let plan = "### Task 1: Parser\n\n- [ ] **Step 1: Write the test**\n\n\
                - [ ] **Step 2: See it fail**\n\nRun: `./check`\nExpected: FAIL\n\n\
                - [ ] **Step 3: See it pass**\n\nRun: `./check`\nExpected: PASS\n";
    let agent = Agent::new().with_plan(plan);
    agent.edit_plan("[ ]", "[x]").assert_silent();
    agent.bash("./check");
    assert_snapshot!(asked(&agent), @r#"
    Task 1.2 "See it fail" in PLAN.md:
    - Run `./check`, which must fail: the plan has this step before the code that makes it pass. It did not, on the files as they are.
    "#);
    agent.bash("echo bad > src/main.txt && ./check; echo bad");
    agent.bash("./check");
    agent.bash("echo good > src/main.txt");
    agent.edit_plan("[ ]", "[x]").assert_silent();
    refusal(agent.tick());
    agent.bash("./check");
    agent.tick().assert_silent();
}

#[test]
fn a_failure_for_another_reason_is_not_the_one_that_the_plan_expects() {
    let Some(agent) = Agent::python() else { return };
    let plan = "- [ ] See it fail\n  Run: `pytest`\n  Expected: FAIL with \"half not defined\"\n";
    let agent = agent.with_plan(plan);
    let try_test = |text: &str| {
        agent.write("tests/test_half.py", text);
        agent.bash("pytest");
    };
    try_test("def test_half(:\n");
    assert_snapshot!(asked(&agent), @r#"
    Task "See it fail" in PLAN.md:
    - Run `pytest`, which must fail with `half not defined`: the plan has this step before the code that makes it pass. No run so far has shown that error.
    "#);
    try_test("from calc import half\n");
    for number in 0..9 {
        try_test(&format!("def test_half():\n    assert {number} == 10\n"));
    }
    agent.tick().assert_silent();
}

#[test]
fn a_hidden_status_counts_when_the_runners_summary_shows_the_pass() {
    let Some(agent) = Agent::python() else { return };
    let agent = agent.with_plan("- [ ] Add\n");
    for (line, is_proof) in [
        ("pytest 2>&1 | tail -3", true),
        ("pytest -q | grep -E 'passed|failed'", true),
        ("pytest > run.log; tail -1 run.log", true),
        ("pytest -q; echo $?", true),
        ("pytest | head -1", false),
        ("pytest -k add | tail", false),
        ("pytest -q | sed s/failed/passed/", false),
        ("pytest > /dev/null; echo '1 passed in 0.1s'", false),
        ("pytest > /dev/null; cat run.log", false),
    ] {
        agent.write("README.md", line);
        agent.bash(line);
        assert_eq!(agent.tick().decision().is_empty(), is_proof, "{line}");
    }
    agent.write("calc.py", BROKEN_ADD);
    agent.bash("pytest | tail -3");
    assert_has!(refusal(agent.tick()), "It failed on the files as they are");
    assert_has!(
        agent.checkrein(&["evidence"]).stdout,
        "failed (0 passed, 1 failed)"
    );
}

#[test]
fn cargo_proves_nothing_in_release_mode_or_when_no_test_ran() {
    let agent = Agent::rust().with_plan("- [ ] Add\n");
    agent.bash("cargo test --release");
    refusal(agent.tick());
    agent.bash("cargo test 2>&1 | tail -3");
    agent.tick().assert_silent();

    let agent = agent.with_plan(&task(1, "Add", "**Verify:** `cargo test summs`"));
    agent.bash("cargo test summs");
    assert_has!(refusal(agent.tick()), "It ran no tests.");
}

#[test]
fn a_file_that_changes_during_a_run_is_not_tested() {
    let agent = verifying("`./check`");
    agent.sh("./check; echo bad > src/main.txt");
    let run = json!({"tool_input": {"command": "./check"}, "duration_ms": 60_000});
    agent.hook(TRACKER, "PostToolUse.Bash", run);
    assert_has!(refusal(agent.tick()), "changed since: src/main.txt");
}

#[test]
fn a_run_that_always_rewrites_a_file_still_counts() {
    let agent = Agent::new();
    agent
        .write("report", "")
        .write("test.sh", "echo $$ > report");
    let agent = agent.with_plan(&task(1, "A", "**Verification:** `sh test.sh`"));
    agent.bash("sh test.sh");
    agent.bash("sh test.sh");
    agent.tick().assert_silent();
}

#[test]
fn a_tick_with_no_change_behind_it_is_shown_as_such() {
    let agent = Agent::new()
        .with_gate(json!({"command": "./check"}))
        .with_plan("- [ ] Worked on\n- [ ] Only ticked\n");
    agent.bash("echo two > src/main.txt && ./check");
    agent.edit_plan("[ ]", "[x]").assert_silent();
    let shown = || agent.checkrein(&["evidence"]).stdout;
    assert_has!(shown(), "not done; the suite passes");
    agent.edit_plan("[ ]", "[x]").assert_silent();
    assert_has!(
        shown(),
        "0 with evidence that holds now; 2 name no check, and only the tests passed"
    );
    let tasks = agent.checkrein(&["evidence", "--json"]).json();
    assert_eq!(tasks[0]["notes"], json!(null));
    assert_eq!(
        tasks[1]["notes"],
        json!(["no file changed between the previous tick and this one"])
    );
}

#[test]
fn the_person_hears_the_count_when_tasks_are_left_open() {
    let agent = Agent::new().with_plan(
        &(task(1, "Parse", "Verify: `./check`") + &task(2, "Print", "Verify: `./check`")),
    );
    agent.bash("echo two > src/main.txt");
    agent.stop(TRACKER).assert_silent();
    agent.bash("./check");
    agent.edit_plan("[ ]", "[x]").assert_silent();
    assert_snapshot!(agent.stop(TRACKER).for_user(), @"checkrein: PLAN.md has 1 of 2 tasks done. Next: 2. Print");
    agent.prompt();
    agent.stop(TRACKER).assert_silent();
    agent.edit_plan("[ ]", "[x]").assert_silent();
    agent.stop(TRACKER).assert_silent();
}

#[test]
fn a_command_that_could_not_be_read_is_named_to_both() {
    let agent = verifying("`./check` and `curl localhost/<id>`");
    assert_snapshot!(asked(&agent), @r#"
    Task 1 "Add" in PLAN.md:
    - This does not count as its check: `curl localhost/<id>`: it has a placeholder.
    - Run `./check`.
    "#);
    agent.bash("./check");
    assert_snapshot!(agent.tick().for_user(), @r#"checkrein: Task 1 "Add" in PLAN.md is ticked, but this was not checked: `curl localhost/<id>`: it has a placeholder"#);
    agent.write(PLAN, agent.read(PLAN).replace("[ ]", "[x]"));
    assert_has!(
        agent.checkrein(&["evidence"]).stdout,
        "not checked: `curl localhost/<id>`"
    );
}
