//! Plans outside `.harness/`, and checking a plan with no agent, as CI does.

use checkrein_tests::{Ran, Sandbox, assert_has, json};
use insta::assert_snapshot;

use crate::agent::{Agent, PLAN, TRACKER, refusal, task};

const TASKS: &str = "specs/001-login/tasks.md";

fn reading(plans: &[&str]) -> Agent {
    let agent = Agent::new();
    agent.write(
        ".harness/config.json",
        json!({"evidence-tracker": {"plans": plans}}).to_string(),
    );
    agent
}

#[test]
fn a_plan_elsewhere_is_pointed_out_and_can_be_named() {
    let agent = Agent::new();
    agent.write(TASKS, "- [ ] T001 Run `./check`\n");
    assert_snapshot!(agent.checkrein(&["evidence"]).stderr, @r#"error: there is no plan in .harness/, but specs/001-login/tasks.md is one. To read it, run `checkrein evidence --plan specs/001-login/tasks.md`. To have its ticks checked, put {"evidence-tracker": {"plans": ["spec-kit"]}} in .harness/config.json"#);
    let tasks = agent
        .checkrein_in(
            "specs",
            &["evidence", "--json", "--plan", "001-login/tasks.md"],
        )
        .json();
    assert_eq!(tasks[0]["number"], "T001");
    assert_eq!(tasks[0]["proofs"][0]["directory"], json!(agent.project));
}

#[test]
fn a_mistake_in_the_setting_is_no_passed_check() {
    let agent = reading(&["speckit"]);
    agent
        .write(PLAN, "- [ ] A\n")
        .write(TASKS, "- [x] T001 B\n");
    let ran = agent.checkrein(&["evidence", "--check"]);
    assert_eq!(ran.code, 1);
    assert_has!(ran.stderr, "expected a path, a glob, or one of spec-kit");
}

#[test]
fn the_setting_guards_its_ticks_and_one_tick_does_not_spoil_the_next() {
    for (pattern, file) in [("spec-kit", TASKS), ("todo/*.md", "todo/login.md")] {
        let agent = reading(&[pattern]);
        agent.write(
            file,
            "- [ ] T001 Run `./check`\n- [ ] T002 Run `./check` again\n",
        );
        agent.prompt();
        let tick = json!({"file_path": agent.path(file), "old_string": "[ ]", "new_string": "[x]"});
        assert_has!(
            refusal(agent.propose("Edit", tick.clone())),
            format!("in {file}:\n- Run `./check`.")
        );
        agent.bash("./check");
        agent
            .bash(&format!(
                "sed '1s/\\[ \\]/[x]/' {file} > ~/new && cat ~/new > {file}"
            ))
            .assert_silent();
        agent.propose("Edit", tick).assert_silent();
    }
    assert_has!(
        reading(&["speckit"])
            .hook(TRACKER, "UserPromptSubmit", json!({}))
            .for_user(),
        "one of spec-kit, kiro"
    );
}

#[test]
fn writing_gsds_summary_ticks_all_of_its_plan() {
    let agent = reading(&["gsd"]);
    let check = "cd /Users/someone/code/app/src && grep -q one main.txt";
    let plan = format!(
        "<task type=\"auto\">\n<name>Page</name>\n<verify><automated>{check}</automated></verify>\n</task>\n"
    );
    agent.write(".planning/phases/01-page/01-01-PLAN.md", plan);
    agent.prompt();
    let summary = ".planning/phases/01-page/01-01-SUMMARY.md";
    let write = json!({"file_path": agent.path(summary), "content": "Done."});
    assert_has!(
        refusal(agent.propose("Write", write.clone())),
        "Run `cd src && grep -q one main.txt`."
    );
    assert_has!(
        agent.bash(&format!("echo Done > {summary}")).stderr,
        "Task 1 \"Page\""
    );
    agent.bash("(cd src && grep -q one main.txt)");
    agent.stop(TRACKER).assert_silent();
}

#[test]
fn check_fails_on_a_tick_without_proof_and_run_supplies_it() {
    let agent = Agent::new();
    let plan = task(1, "Parse", "**Verify:** `./check`")
        + &task(
            2,
            "Count",
            "**Verify:** `wc -l < src/main.txt` prints `1`, and `./check` passes",
        )
        + &task(3, "Test first", "Run: `./check later`\n- Expected: FAIL");
    agent.write(
        PLAN,
        plan.replace("[ ]", "[x]") + &task(4, "Open", "**Verify:** `./check never`"),
    );
    let unproven = agent.checkrein(&["evidence", "--check"]);
    assert_eq!((unproven.code, agent.runs()), (1, 0));
    assert_snapshot!(unproven.stderr, @r#"error: ticked without proof: Task 1 "Parse", Task 2 "Count", Task 3 "Test first""#);
    let proven = agent.checkrein(&["evidence", "--check", "--run"]).success();
    assert_has!(proven.stdout, "cannot be shown by a run");
    assert_eq!(agent.runs(), 1);
    agent.write("src/main.txt", "one\ntwo\n");
    let wrong = agent.checkrein(&["evidence", "--check", "--run"]);
    assert_eq!(wrong.code, 1);
    assert_has!(wrong.stderr, "ticked without proof: Task 2 \"Count\"\n");

    agent.write(PLAN, "Only prose.");
    assert_eq!(agent.checkrein(&["evidence", "--check"]).code, 1);
}

#[test]
#[cfg(target_os = "linux")]
fn a_plan_near_the_size_limit_needs_under_a_gigabyte() {
    let sandbox = Sandbox::repository();
    let section = |number| {
        task(
            number,
            "A task",
            &format!("**Verification:** `./check {number}`"),
        )
    };
    sandbox.write(PLAN, (0..100_000).map(section).collect::<String>());
    assert!(sandbox.read(PLAN).len() > 7_000_000);
    let mut shell = sandbox.command("sh");
    shell.args(["-c", "ulimit -v 1000000; \"$0\" evidence --json > ~/out"]);
    Ran::of(
        shell.arg(checkrein_tests::binaries().join("checkrein")),
        b"",
    )
    .success();
    assert_eq!(sandbox.sh("grep -c '\"title\"' ~/out"), "100000");
}
