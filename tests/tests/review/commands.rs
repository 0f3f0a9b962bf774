//! Which runs are evidence, and for how long.

use checkrein_tests::{Sandbox, assert_has, has_program, json};

use crate::agent::{ADD, Agent, BROKEN_ADD, PLAN, TRACKER, refusal, task};

fn verifying(command: &str) -> Agent {
    Agent::new().with_plan(&task(1, "Parse", &format!("**Verification:** `{command}`")))
}

/// Runs each line on a fresh state of the tree, from the top of the project.
#[track_caller]
fn expect(agent: &Agent, lines: &[&str], is_evidence: bool) {
    for line in lines {
        agent.write("README.md", line);
        agent.cwd.replace(agent.project.clone());
        agent.bash(line);
        assert_eq!(agent.tick().decision().is_empty(), is_evidence, "{line}");
    }
}

#[test]
fn a_hidden_status_or_another_command_proves_nothing() {
    let lines = [
        "./check | tail -1",
        "./check || true",
        "./check; echo $?",
        "./check & wait",
        "echo ./check",
        "true # ./check",
        "true || ./check",
        "./check --help",
        "SKIP=1 ./check",
        "./check && echo more >> src/main.txt",
        "./check && cp check src/copy",
        "mkdir other && cp -r src check other && cd other && ./check",
    ];
    expect(&verifying("./check"), &lines, false);
}

#[test]
fn a_command_counts_however_it_is_wrapped() {
    let lines = [
        "./check 2>&1",
        "timeout 60 ./check && echo ok",
        "set -o pipefail; ./check | tail -1",
        "bash -c './check'",
        "echo two > src/main.txt && CI=1 ./check",
        "cd src && ls && cd .. && ./check",
        "./check && cd src",
        "./check && git add -A && git commit -qm work",
    ];
    expect(&verifying("./check"), &lines, true);
}

#[test]
fn a_compound_verification_counts_whole() {
    let agent = verifying("cd src && grep -q one main.txt");
    expect(
        &agent,
        &[
            "cd src && grep -q one main.txt",
            "(cd src; grep -q one main.txt)",
        ],
        true,
    );
    let agent = verifying("./check && ./check b");
    expect(&agent, &["./check", "./check; ./check b"], false);
    expect(&agent, &["./check && echo and && ./check b"], true);
    let agent = verifying("cat src/main.txt | grep -q one");
    expect(
        &agent,
        &["true || cat src/main.txt | grep -q one", "cat src/main.txt"],
        false,
    );
    expect(&agent, &["cat src/main.txt | grep -q one"], true);
}

#[test]
fn a_plan_cannot_hide_a_status_in_a_pipe_either() {
    let agent = verifying("./check | tail -1");
    expect(&agent, &["./check | tail -1"], false);
    let reason = refusal(agent.tick());
    let asked = [reason.split('`').nth(1).unwrap()];
    expect(&agent, &asked, true);
    agent.write("src/main.txt", "bad");
    expect(&agent, &asked, false);
}

#[test]
fn only_what_the_host_reports_as_a_success_counts() {
    let agent = verifying("./check");
    for payload in [
        "PreToolUse.Bash", "PostToolUse.Bash.background", "PostToolUse.Bash.no-match",
        "PostToolUseFailure.Bash",
    ] {
        agent
            .hook(
                TRACKER,
                payload,
                json!({"tool_input": {"command": "./check"}}),
            )
            .assert_silent();
        refusal(agent.tick());
    }
    agent.bash("./check");
    agent.tick().assert_silent();
    agent.hook(
        TRACKER,
        "PostToolUseFailure.Bash",
        json!({"tool_input": {"command": "./check"}}),
    );
    assert_has!(refusal(agent.tick()), "It failed on the files as they are");
}

#[test]
fn evidence_is_tied_to_content_alone() {
    let agent = verifying("./check");
    agent.write("src/new.txt", "new");
    agent.bash("./check");
    agent
        .write(".harness/progress.md", "note")
        .sh("git add -A && git commit -qm work && touch README.md");
    agent.session.set("another");
    agent.tick().assert_silent();
    agent.write("src/new.txt", "newer");
    assert_has!(
        refusal(agent.tick()),
        "these have changed since: src/new.txt"
    );
    agent.write("src/new.txt", "new");
    agent.tick().assert_silent();
}

#[test]
fn outside_git_evidence_goes_stale_too() {
    let agent =
        Agent::in_(Sandbox::plain()).with_plan(&task(1, "A", "**Verification:** `test -s out`"));
    agent.bash("echo x > out && test -s out");
    agent.tick().assert_silent();
    agent.write("out", "longer");
    assert_has!(refusal(agent.tick()), "changed since: out");
}

#[test]
fn the_refusal_gives_a_command_that_works_from_where_the_agent_is() {
    let agent = verifying("cat src/main.txt | grep -q one");
    agent.bash("cd src");
    let reason = refusal(agent.tick());
    agent.bash(reason.split('`').nth(1).unwrap());
    agent.tick().assert_silent();
}

#[test]
fn a_worktree_is_judged_on_its_own_files() {
    let agent = verifying("./check");
    agent.sh(
        "git worktree add -q .claude/worktrees/w && echo two > .claude/worktrees/w/src/main.txt",
    );
    agent.bash("./check");
    agent.bash("cd .claude/worktrees/w");
    refusal(agent.tick());
    agent.bash("./check");
    agent.tick().assert_silent();
}

#[test]
fn with_no_requirement_the_whole_of_pytest_must_pass() {
    let Some(agent) = Agent::python() else { return };
    let agent = agent.with_plan("- [ ] Add\n");
    assert_has!(
        refusal(agent.tick()),
        "the project's tests: `python3 -m pytest"
    );
    agent.read_whole("tests/test_calc.py");
    let partial = [
        "pytest --collect-only", "pytest -k add", "pytest tests/test_calc.py",
        "PYTEST_ADDOPTS=--co pytest",
    ];
    expect(&agent, &partial, false);
    let activated = "source \"$(dirname \"$(command -v pytest)\")/activate\" && pytest";
    let literal = format!(
        ". {}/activate && pytest",
        checkrein_tests::tools::fetched("pytest")
            .unwrap()
            .parent()
            .unwrap()
            .display()
    );
    expect(
        &agent,
        &[
            "pytest",
            "python -m pytest -xq --tb short",
            activated,
            &literal,
        ],
        true,
    );
    agent.write("calc.py", BROKEN_ADD);
    expect(&agent, &["pytest"], false);
}

#[test]
fn caches_that_a_later_run_leaves_do_not_spoil_an_earlier_one() {
    let Some(agent) = Agent::python() else { return };
    let both = "**Verification:** `python3 -B -c 'import calc'` and `pytest tests/test_calc.py`";
    let agent = agent.with_plan(&task(1, "Add", both));
    agent.write("calc.py", format!("{ADD}\n"));
    agent.bash("python3 -B -c 'import calc'");
    assert_has!(refusal(agent.tick()), "- Run `pytest tests/test_calc.py`.");
    agent.bash("python3 -m pytest ./tests/test_calc.py -v");
    assert_has!(agent.sh("git status --porcelain"), "__pycache__");
    agent.tick().assert_silent();
}

#[test]
fn with_no_requirement_the_whole_of_cargo_test_must_pass() {
    let agent = Agent::rust().with_plan("- [ ] Add\n");
    expect(
        &agent,
        &["cargo test --no-run", "cargo test nothing", "cargo build"],
        false,
    );
    expect(&agent, &["cargo test -q --workspace"], true);
    agent.bash("cargo build --release");
    agent.tick().assert_silent();
}

#[test]
fn with_no_requirement_npm_or_the_configured_command_must_pass() {
    if !has_program("npm") {
        return;
    }
    let agent = Agent::new();
    agent
        .write("package.json", r#"{"scripts": {"test": "./check"}}"#)
        .write(PLAN, "- [ ] Add\n");
    expect(&agent, &["npm run test", "npm test --silent"], true);
    agent.write(
        ".harness/config.json",
        r#"{"test-gate": {"command": "./check all"}}"#,
    );
    expect(&agent, &["npm test"], false);
    expect(&agent, &["./check all"], true);
}

#[test]
fn the_usual_ways_to_run_all_tests_count() {
    let Some(agent) = Agent::python() else { return };
    let agent = agent.with_plan("- [ ] Add\n");
    let all = [
        "pytest tests/", "pytest -vx tests -W error", "pytest --junitxml=/dev/null",
    ];
    expect(&agent, &all, true);
    agent.write("more/test_more.py", "def test_more(): pass\n");
    expect(
        &agent,
        &["pytest tests/", "pytest tests/test_calc.py"],
        false,
    );

    let agent = Agent::new();
    agent.write(
        "package.json",
        r#"{"scripts": {"test": "./check", "lint": "true"}}"#,
    );
    let agent = agent.with_plan("- [ ] Add\n  - **Evidence:** screenshot\n");
    let all = [
        "npm t",
        "NODE_ENV=test npm test -- --run",
        "npm test && npm run lint",
        "./check",
    ];
    expect(&agent, &all, true);
    expect(&agent, &["npm test -- one"], false);
}

#[test]
fn each_language_that_was_changed_is_tested() {
    for (folder, run) in [(".", "npm test"), ("web", "cd web && npm test")] {
        let Some(agent) = Agent::python() else { return };
        let package = r#"{"scripts": {"test": "! grep bad app.js"}}"#;
        agent.write(format!("{folder}/package.json"), package);
        agent.sh("git add -A; git commit -qm web");
        let agent = agent.with_plan("- [ ] Add\n").with_gate(json!({}));
        expect(&agent, &["pytest"], true);
        agent.write(format!("{folder}/app.js"), "bad");
        expect(&agent, &["pytest"], false);
        assert_has!(refusal(agent.stop(crate::agent::GATE)), "npm test");
        agent.write(format!("{folder}/app.js"), "good");
        agent.bash("pytest");
        agent.bash(run);
        agent.tick().assert_silent();
    }
}

#[test]
fn a_node_tool_is_the_same_whichever_package_manager_starts_it() {
    let agent = verifying("pnpm vitest run a.test.ts");
    agent.sh("mkdir bin; for name in pnpm npx; do printf '#!/bin/sh\\n' > bin/$name; done; chmod +x bin/*");
    let with_tools = |line: &str| format!("PATH=$PWD/bin:$PATH {line}");
    let same = [
        "npx vitest run a.test.ts",
        "pnpm exec vitest run a.test.ts --reporter=verbose",
    ]
    .map(with_tools);
    expect(&agent, &same.each_ref().map(String::as_str), true);
    expect(&agent, &[&with_tools("npx vitest run b.test.ts")], false);
}

#[test]
fn an_option_that_can_fail_a_run_may_be_added_but_not_dropped() {
    for (plain, option) in [
        ("vitest run", "--coverage"),
        ("pytest", "--cov=src"),
        ("go test ./...", "-race"),
    ] {
        let strict = format!("{plain} {option}");
        let program = plain.split(' ').next().unwrap();
        for (wanted, run, is_proof) in [(&*strict, plain, false), (plain, &*strict, true)] {
            let agent = verifying(wanted);
            agent.sh(&format!(
                "mkdir bin; printf '#!/bin/sh\\necho 1 passed in 0.1s\\n' > bin/{program}; chmod +x bin/*"
            ));
            expect(&agent, &[&format!("PATH=$PWD/bin:$PATH {run}")], is_proof);
        }
    }
}
