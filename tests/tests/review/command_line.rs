//! `checkrein evidence`, and the stored format.

use checkrein_tests::{Sandbox, assert_has, json};

use crate::agent::{Agent, PLAN, refusal, task};

#[test]
fn a_project_without_tests_proves_a_task_with_a_check() {
    let agent = Agent::new().with_plan("- [ ] Greet $USER's `name`\n- [ ] Other\n");
    let reason = refusal(agent.tick());
    let command = reason
        .split_once("Run `")
        .unwrap()
        .1
        .split_once("COMMAND")
        .unwrap()
        .0;
    for check in [
        "true", "echo ok", "'./check || true'", "sh -c './check | tail'",
        "grep -q two src/main.txt",
    ] {
        agent.bash(&format!("{command}{check}"));
        assert_eq!(agent.tick().decision(), "deny", "{check}");
    }
    agent
        .bash(&format!("{command}grep -q one src/main.txt"))
        .assert_silent();
    agent.edit_plan("[ ]", "[x]").assert_silent();
    assert_has!(refusal(agent.tick()), "Other");
    agent
        .checkrein(&["evidence", "run", "2", "--", "./check"])
        .success();
    agent.tick().assert_silent();
    agent.write("README.md", "");
    assert_has!(refusal(agent.tick()), "changed since: README.md");
}

#[test]
fn a_check_does_not_stand_in_for_what_a_task_asks() {
    let agent = Agent::new().with_plan(&task(4, "Parse", "**Verification:** `./check`"));
    let other = agent.checkrein(&["evidence", "run", "4", "--", "test", "-d", "src"]);
    assert_eq!(other.code, 1);
    assert_has!(other.stderr, "asks for: ./check");
    refusal(agent.tick());
    assert_eq!(
        agent
            .checkrein(&["evidence", "run", "4", "--", "grep x missing"])
            .code,
        2
    );
    agent
        .checkrein(&["evidence", "run", "pars", "--", "./check"])
        .success();
    agent.tick().assert_silent();
}

#[test]
fn mistakes_are_named() {
    let agent = Agent::new();
    assert_has!(agent.checkrein(&["evidence"]).stderr, "there is no plan");
    agent
        .write(".harness/PLAN-a.md", "- [ ] One")
        .write(".harness/PLAN-b.md", "- [ ] One");
    let run = |arguments: &[&str]| {
        agent.checkrein(&[&["evidence", "run"], arguments, &["--", "./check"]].concat())
    };
    assert_has!(run(&["9"]).stderr, "no task is called");
    assert_has!(run(&["1"]).stderr, "PLAN-a.md, Task \"One\" in PLAN-b.md");
    assert_has!(run(&["--plan", "c", "1"]).stderr, "no plan is called");
    assert_eq!(agent.runs(), 0);
    run(&["--plan", "b", "1"]).success();
}

#[test]
fn the_report_shows_each_proof_its_time_and_whether_it_holds() {
    let plan = task(
        1,
        "Parse <a|b>\x1b[2J",
        "**Verification:** `API_TOKEN=hunter2 ./check || ./check b`",
    ) + &task(2, "Look", "**Evidence:** README.md, src/*")
        + &task(3, "Docs", "**Evidence:** none — only prose");
    let agent = Agent::new().with_plan(&plan.replacen("[ ]", "[x]", 1));
    agent.bash("API_TOKEN=hunter2 ./check || ./check b");
    agent.read_whole("README.md");
    let shown = agent.checkrein_in("src", &["evidence"]).success().stdout;
    assert_has!(shown, "1 of 3 tasks done, 1 with evidence that holds now");
    assert!(
        shown
            .lines()
            .any(|line| line.contains("read README.md") && line.ends_with("ago  holds")),
        "{shown}"
    );
    agent.write("src/main.txt", "two");
    let markdown = agent
        .checkrein(&["evidence", "--markdown"])
        .success()
        .stdout;
    assert_has!(
        markdown,
        r"| yes | 1. Parse \<a\|b\> | `API_TOKEN=[masked] ./check \|\| ./check b` | 20"
    );
    assert_has!(markdown, " UTC | stale: `src/main.txt` changed |");
    assert_has!(markdown, "| | | read `src/main.txt` |  | missing |");
    assert_has!(
        markdown,
        "| no | 3. Docs | none needed: only prose |  | waived |"
    );
    assert!(
        !shown.contains('\x1b')
            && !agent
                .sh("cat $(find ~ -name evidence.json | sed 's/ /?/g')")
                .contains("hunter2")
    );
}

#[test]
fn evidence_that_the_first_release_stored_still_opens() {
    let sandbox = Sandbox::repository();
    sandbox.write(
        PLAN,
        task(
            1,
            "A",
            "**Verification:** `make check`\n- **Evidence:** README.md",
        ) + "### 2. B",
    );
    sandbox
        .checkrein(&["evidence", "run", "2", "--", "test -d src"])
        .success();
    let file = sandbox.sh("find ~ -name evidence.json");
    let stored = include_str!("fixtures/evidence-v1.json");
    sandbox.write(
        file,
        stored.replace("/home/user/project", sandbox.project.to_str().unwrap()),
    );
    let tasks = sandbox.checkrein(&["evidence", "--json"]).json();
    assert_eq!(
        (&tasks[0]["holds"], &tasks[1]["holds"]),
        (&json!(true), &json!(true)),
        "{tasks:#}"
    );
    let expected = json!({
        "kind": "check", "what": "test -f README.md", "directory": sandbox.project, "state": "holds",
        "time": "2026-12-30T10:00:00Z", "tree": "35c910976463", "changed": [],
    });
    assert_eq!(tasks[1]["proofs"][0], expected);
}
