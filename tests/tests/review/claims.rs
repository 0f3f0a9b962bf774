//! The report and `checkrein evidence` claim no more than was seen.

use checkrein_tests::{assert_has, json};
use insta::assert_snapshot;

use crate::agent::{Agent, BROKEN_ADD, GATE, TRACKER, task};

const FIRST: &str = "grep -q one first";

/// A turn in a project with `plan`, where `./check` is the tests.
fn night(plan: &str, has_gate: bool) -> Agent {
    let agent = Agent::new();
    let gate = json!({"test-gate": {"enabled": has_gate, "command": "./check"}});
    agent.write(".harness/config.json", gate.to_string());
    let agent = agent.with_plan(plan);
    agent.hook("watchdog", "UserPromptSubmit", json!({}));
    agent
}

fn finish_task(agent: &Agent, lines: &[&str]) {
    for line in lines {
        agent.bash(line);
    }
    agent.edit_plan("[ ]", "[x]").assert_silent();
}

/// Returns what evidence-tracker tells the person.
fn end(agent: &Agent) -> String {
    agent.stop(GATE).assert_silent();
    let ended = agent.stop(TRACKER);
    assert_eq!(ended.decision(), "");
    ended.for_user()
}

fn summary(agent: &Agent) -> String {
    let report = agent.checkrein(&["report"]).stdout;
    let line = report.lines().find(|line| line.starts_with("Plan "));
    line.unwrap().split_once(": ").unwrap().1.to_owned()
}

/// Two tasks with checks, of which the second does `work` after the first is ticked.
fn two_tasks(first: &str, work: &str, has_gate: bool) -> Agent {
    let plan =
        task(1, "First", &format!("Verify: `{first}`")) + &task(2, "Second", "Verify: `./check`");
    let agent = night(&plan, has_gate);
    finish_task(&agent, &["echo one > first", first]);
    finish_task(&agent, &[work, "./check"]);
    agent
}

#[test]
fn only_a_check_of_its_own_proves_a_task() {
    let plan = format!(
        "- [ ] First\n  - Verify: `{FIRST}`\n- [ ] Never done\n- [ ] Nor this\n- [ ] Docs\n  - Evidence: none — prose\n"
    );
    let agent = night(&plan, true);
    agent.bash(&format!("echo one > first && ./check && {FIRST}"));
    let ticked = plan.replace("[ ]", "[x]");
    agent.edit_plan(&plan, &ticked).assert_silent();
    assert_eq!((end(&agent), agent.needs()), Default::default());

    assert_snapshot!(summary(&agent), @"4 of 4 ticked: 1 proven by its own check; 2 name no check, and only the tests passed; 1 waived");
    assert_has!(
        agent.checkrein(&["report"]).stdout,
        "was done: 2 Never done, 3 Nor this\n"
    );
    let state = &agent.checkrein(&["report", "--json"]).json()["plans"][0];
    assert_eq!(
        (&state["proven"], &state["tasks"][1]["proven"]),
        (&json!(1), &json!(false))
    );
    assert_has!(
        agent.checkrein(&["evidence", "--check"]).success().stdout,
        "4 of 4 tasks done, 1 with evidence that holds now; 2 name no check, and only the tests passed; 1 waived"
    );
    assert_eq!(
        agent.checkrein(&["evidence", "--json"]).json()[1]["basis"],
        "tests-only"
    );
    let run = |file| agent.checkrein(&["evidence", "run", "2", "--", "test", "-f", file]);
    assert_has!(run("first").success().stderr, "does not count as its proof");
    assert_eq!(run("absent").code, 1);
}

#[test]
fn a_check_that_later_work_made_stale_is_run_again() {
    let agent = two_tasks(FIRST, "echo two > second", true);
    assert_eq!((end(&agent), agent.needs()), Default::default());
    assert_snapshot!(summary(&agent), @"2 of 2 ticked: 2 proven by their own checks");
}

#[test]
fn a_check_that_later_work_broke_is_not_covered_by_the_suite() {
    let agent = two_tasks(
        "sh -c 'grep -q one first && echo 1 passed in 0.1s'",
        "echo two > first",
        true,
    );
    assert_snapshot!(end(&agent), @r#"checkrein: marked as done, but the check fails on the files as they are now: Task 1 "First". `checkrein evidence --run` shows why."#);
    assert_has!(agent.needs(), "1 done task with no proof that holds now");
    assert_snapshot!(summary(&agent), @"2 of 2 ticked: 1 proven by its own check; 1 without proof");
}

#[test]
fn a_check_is_not_run_again_without_consent_or_if_it_does_something() {
    for (check, has_gate, needs) in [
        (
            "sh count",
            false,
            "PLAN.md has 1 done task last checked before later changes to the files",
        ),
        ("sh count deploy", true, ""),
        ("sh count || curl --version", true, ""),
    ] {
        let plan = task(1, "First", &format!("Verify: `{check}`"))
            + &task(2, "Second", "Verify: `./check`");
        let agent = night(&plan, has_gate);
        finish_task(&agent, &["echo 'echo ran >> ~/count' > count", check]);
        finish_task(&agent, &["echo two > second", "./check"]);
        assert_eq!((end(&agent), agent.needs()), (String::new(), needs.into()));
        assert_eq!(agent.read(agent.home.join("count")), "ran\n");
        assert_eq!(
            summary(&agent),
            "2 of 2 ticked: 1 proven by its own check; 1 passed its check before later changes"
        );
    }
}

#[test]
fn a_person_who_is_there_waits_for_no_check_until_the_plan_is_finished() {
    for (is_attended, state) in [(true, "stale"), (false, "holds")] {
        let plan = task(1, "First", &format!("Verify: `{FIRST}`")) + "### 2. Second\n";
        let agent = night(&plan, true);
        agent.attended.set(is_attended);
        finish_task(&agent, &["echo one > first", FIRST]);
        agent.bash("echo two > second");
        end(&agent);
        let tasks = agent.checkrein(&["evidence", "--json"]).json();
        assert_eq!(tasks[0]["proofs"][0]["state"], state);
    }
}

#[test]
fn a_check_that_must_fail_is_no_red_test() {
    let agent = night(
        &task(1, "Refuse", "Verify: `sh tool` exits with code 2"),
        true,
    );
    finish_task(&agent, &["echo 'exit 2' > tool", "sh tool"]);
    assert_eq!((end(&agent), agent.needs()), Default::default());
}

#[test]
fn tests_that_were_red_already_are_reported_though_the_night_left_no_change() {
    const WORSE: &str = "echo 'def add(a, b): return None' > calc.py";
    const MEND: &str = "echo 'def add(a, b): return b + a + 0' > calc.py";
    for (has_gate, work) in [
        (true, &[WORSE, "pytest"][..]),
        (true, &[WORSE, "pytest -k add"]),
        (true, &["pytest", MEND, "pytest"]),
        (false, &["pytest", WORSE, "pytest"]),
    ] {
        let Some(agent) = tried_and_put_back(has_gate, work) else {
            return;
        };
        assert_has!(
            agent.needs(),
            "::test_add), on the files as this run found them"
        );
    }
    // Nothing ran on the files as they are, and nothing may be run.
    let Some(agent) = tried_and_put_back(false, &[WORSE, "pytest"]) else {
        return;
    };
    assert_eq!(agent.needs(), "");
    assert_has!(
        agent.checkrein(&["report"]).stdout,
        "Whether `pytest` passes: it failed on changes"
    );
}

/// A turn that does `work` on a failing test's code, and then takes that back.
fn tried_and_put_back(has_gate: bool, work: &[&str]) -> Option<Agent> {
    let agent = Agent::python()?;
    agent.write("calc.py", BROKEN_ADD).sh("git commit -qam red");
    let gate = json!({"test-gate": {"enabled": has_gate}});
    agent.write(".harness/config.json", gate.to_string());
    agent.prompt();
    for hook in ["watchdog", "timeline", "test-integrity"] {
        agent.hook(hook, "UserPromptSubmit", json!({}));
    }
    for (number, line) in work.iter().chain(&["git checkout -q calc.py"]).enumerate() {
        let call =
            json!({"tool_input": {"command": line}, "tool_use_id": format!("call-{number}")});
        agent.hook("timeline", "PreToolUse.Bash", call.clone());
        agent.bash(line);
        agent.hook("timeline", "PostToolUse.Bash", call);
    }
    assert_eq!(agent.stop(GATE).decision(), "");
    Some(agent)
}

#[test]
fn a_check_uses_the_projects_own_programs_and_a_missing_one_makes_no_test_red() {
    for folder in [".venv/bin", "node_modules/.bin"] {
        let agent = night(&task(1, "First", "Verify: `./verify`"), false);
        agent.sh(&format!(
            "mkdir -p {folder}; ln -s /bin/true {folder}/own-runner
             printf '#!/bin/sh\\nown-runner\\n' > verify; chmod +x verify"
        ));
        let run = || agent.checkrein(&["evidence", "--check", "--run"]);
        agent.sh("sed -i 's/\\[ \\]/[x]/' .harness/PLAN.md");
        run().success();

        agent.sh(&format!("rm {folder}/own-runner"));
        let ran = run();
        assert_eq!(ran.code, 1);
        assert_has!(ran.stderr, "not checked, as a program is missing: ./verify");
        agent.checkrein(&["evidence", "--check"]).success();
    }
}

#[test]
fn the_projects_programs_come_before_any_environment_but_an_activated_one() {
    let agent = night(&task(1, "First", "Verify: `./verify`"), false);
    agent.sh("mkdir -p .venv/bin ~/other/bin; touch ~/other/pyvenv.cfg
        ln -s /bin/true .venv/bin/own-runner; ln -s /bin/false ~/other/bin/own-runner
        printf '#!/bin/sh\\nown-runner\\n' > verify; chmod +x verify
        sed -i 's/\\[ \\]/[x]/' .harness/PLAN.md");
    let other = agent.home.join("other");
    let status = |variable| {
        let mut command = agent.binary("checkrein");
        command
            .args(["evidence", "--check", "--run"])
            .env("PATH", format!("{}/bin:/usr/bin:/bin", other.display()))
            .env(variable, &other);
        checkrein_tests::Ran::of(&mut command, b"").code
    };
    assert_eq!((status("UNRELATED"), status("VIRTUAL_ENV")), (0, 1));
}
