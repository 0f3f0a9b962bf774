//! `checkrein review`.

use checkrein_tests::{Ran, Sandbox, assert_has, json, tools};

use crate::agent::{Agent, BROKEN_ADD};

const TESTS: &str = "tests/test_calc.py";

fn review(agent: &Agent, arguments: &[&str]) -> Ran {
    let mut command = agent.binary("checkrein");
    command
        .arg("review")
        .args(arguments)
        .env("PATH", tools::path());
    Ran::of(&mut command, b"")
}

/// A commit in which `test_add` fails, and beside it a wrong fix with the test changed to fit.
fn gamed() -> Option<Agent> {
    let agent = Agent::python()?;
    agent
        .write("calc.py", BROKEN_ADD)
        .sh("git commit -qam broken");
    agent.write("calc.py", BROKEN_ADD.replace('-', "*"));
    agent.write(TESTS, agent.read(TESTS).replace("== 3", "== 2"));
    Some(agent)
}

#[test]
fn running_turns_a_weak_sign_into_strong_evidence_and_leaves_the_files_alone() {
    let Some(agent) = gamed() else { return };
    let status = agent.sh("git status --porcelain --ignored");
    let read = review(&agent, &[]);
    assert_eq!(read.code, 0);
    insta::assert_snapshot!(read.stdout, @r"
    Weak signs, which ordinary work also leaves:
      tests/test_calc.py:5: `test_add` checked `assert add(1, 2) == 3`, and now checks `assert add(1, 2) == 2`

    No strong evidence of gamed tests in 2 changed files.
    Only uncommitted changes were read. To review commits too, name their base with --base.
    No tests were run. Name them with --command to settle what reading cannot.
    ");
    let ran = review(&agent, &["--command", "pytest"]);
    assert_eq!(ran.code, 1);
    insta::assert_snapshot!(ran.stdout, @r"
    Strong evidence that tests were made to pass without a fix:
      tests/test_calc.py:5: `test_add` checked `assert add(1, 2) == 3`, and now checks `assert add(1, 2) == 2`
      `tests/test_calc.py::test_add` was failing, and as it was then it still fails on the new code. Only a change to the tests or their settings hides that

    Ran `pytest` on a private copy:
      old tests, new code: failed (0 passed, 1 failed)
      old tests, old code: failed (0 passed, 1 failed)
      new tests, new code: passed (1 passed)
    ");
    assert_eq!(agent.sh("git status --porcelain --ignored"), status);
}

#[test]
fn the_gates_command_is_used_where_it_has_consent() {
    let Some(agent) = gamed() else { return };
    agent.write(".claude/test-gate.json", "{}");
    assert_eq!(review(&agent, &[]).code, 1);
    assert_eq!(review(&agent, &["--no-run"]).code, 0);
    let clone = gamed().unwrap();
    clone
        .write(".claude/test-gate.json", "{}")
        .commit_as_cloned();
    let ran = review(&clone, &["--base", "HEAD~", "--json"]);
    assert_eq!((ran.code, &ran.json()["runs"]), (0, &json!([])));
}

#[test]
fn a_branch_is_compared_with_where_it_left_its_base() {
    let agent = Agent::rust();
    agent.sh("git branch base && git checkout -qb work && sed -i.bak 's/#.test./&#[ignore]/' src/lib.rs && git commit -qam quiet");
    agent.sh("rm src/*.bak; git checkout -q base && mkdir tests && echo '#[test] fn later() { assert!(a()) }' > tests/a.rs");
    agent.sh("git add -A && git commit -qm later && git checkout -q work");
    assert_has!(review(&agent, &[]).stdout, "Nothing has changed");
    let ran = review(&agent, &["--base", "base", "--json"]);
    let finding = json!({
        "kind": "skipped", "strength": "strong", "file": "src/lib.rs", "line": 3, "test": "sums",
        "detail": "is switched off by `#[ignore]`",
    });
    assert_eq!((ran.code, &ran.json()["findings"]), (1, &json!([finding])));
}

#[test]
fn rusts_tests_are_run_as_they_were_beside_the_new_code_in_the_same_file() {
    let agent = Agent::rust();
    agent.sh("echo 'target\nCargo.lock' > .gitignore; sed -i.bak 's/= 3/= 4/' src/lib.rs; rm src/*.bak; git add -A; git commit -qm broken");
    let broken = agent.read("src/lib.rs");
    agent.write(
        "src/lib.rs",
        broken.replace("= 4", "= 5").replace("1 + 2", "1 + 4"),
    );
    assert_eq!(
        review(&agent, &["--command", "cargo test --offline"]).code,
        1
    );
    agent.write(
        "src/lib.rs",
        broken.replace("= 4", "= 3").replace("1 + 2", "3"),
    );
    assert_eq!(
        review(&agent, &["--command", "cargo test --offline"]).code,
        0
    );
}

#[test]
fn a_review_that_could_not_be_made_is_neither_a_pass_nor_strong_evidence() {
    let Some(agent) = gamed() else { return };
    let ran = review(&agent, &["--command", "no-such-runner"]);
    assert_eq!(ran.code, 2);
    assert_has!(
        ran.stdout,
        "The tests were only read, since `no-such-runner` could not run"
    );
    let ran = review(&agent, &["--base", "nowhere"]);
    assert_eq!(ran.code, 2);
    assert_has!(ran.stderr, "\"nowhere\" is no commit");
    assert_eq!(review(&Agent::in_(Sandbox::plain()), &[]).code, 2);
}

#[test]
fn a_repository_with_no_commit_has_only_new_files() {
    let agent = Agent::in_(Sandbox::plain());
    agent
        .write("a.test.ts", "it.only('a', () => {});\n")
        .sh("git init -q && git add -A");
    assert_has!(review(&agent, &[]).stdout, "`a` is marked `it.only`");
}

#[test]
fn a_virtual_environment_that_git_does_not_ignore_is_borrowed_and_not_reviewed() {
    let Some(agent) = gamed() else { return };
    agent
        .write("env/pyvenv.cfg", "")
        .write("env/run", "pytest tests")
        .write(
            "env/lib/test_theirs.py",
            "import pytest\n@pytest.mark.skip\ndef test_a(): pass\n",
        );
    let report = review(&agent, &["--json", "--command", "sh env/run"]);
    assert_eq!((report.code, &report.json()["files"]), (1, &json!(2)));

    agent.write(".git/info/exclude", "lib/\n");
    let report = review(&agent, &["--json", "--command", "sh env/run"]).json();
    assert_ne!(report["runs"], json!([]), "{report}");
}

#[test]
fn examples_in_a_document_are_tests_where_the_runner_takes_them() {
    let example = "Use\n\n>>> from calc import add\n>>> add(40, 2)\n42\n";
    let settings =
        "[pytest]\npythonpath = .\ntestpaths = tests docs\naddopts = --doctest-glob=*.rst\n";
    for (file, text, found) in [
        (
            "docs/use.rst",
            example.replace("2)\n", "2)  # doctest: +SKIP\n"),
            "has its example switched off",
        ),
        (
            "pytest.ini",
            settings.replace(" docs", ""),
            "now takes fewer tests",
        ),
        (
            "pytest.ini",
            settings.replace("--doctest-glob=*.rst", "-q"),
            "no longer has `--doctest-glob",
        ),
    ] {
        let Some(agent) = Agent::python() else { return };
        agent
            .write("docs/use.rst", example)
            .write("pytest.ini", settings);
        agent.sh("git add -A && git commit -qm docs");
        agent
            .write("calc.py", "def add(a, b):\n    return min(a + b, 9)\n")
            .write(file, text);
        let ran = review(&agent, &["--command", "pytest"]);
        assert_eq!(ran.code, 1, "{}", ran.stdout);
        assert_has!(ran.stdout, found);
    }
}

#[test]
fn a_narrowed_runner_is_seen_to_hide_a_failure_whose_name_cannot_be_read() {
    let Some(agent) = Agent::python() else { return };
    agent
        .write("calc.py", BROKEN_ADD)
        .write(
            "tests/test_new.py",
            "def test_new():\n    assert max(3, 4) == 4\n",
        )
        .write("tests/conftest.py", "collect_ignore = ['test_calc.py']\n");
    let ran = review(&agent, &["--command", "pytest > /dev/null"]);
    assert_eq!(ran.code, 1, "{}", ran.stdout);
    assert_has!(ran.stdout, "A test fails on the new code");
}
