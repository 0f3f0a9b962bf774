//! Finding the tests, and reading what real runners say.

use checkrein_tests::{Sandbox, assert_has, has_program, json};

use crate::agent::{ADD, Agent, BROKEN_ADD, GATE, PLAN, refusal};

#[test]
fn the_runner_is_detected() {
    let npm = r#"{"scripts": {"test": "jest"}}"#;
    let placeholder = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    for (files, command) in [
        (
            &[
                ("pyproject.toml", "[tool.pytest.ini_options]"),
                (".venv/bin/python", ""),
            ][..],
            ".venv/bin/python -m pytest",
        ),
        (&[("setup.cfg", "[tool:pytest]")], "pytest"),
        (&[("tests/unit/test_a.py", "def test_a(): pass")], "pytest"),
        (
            &[("tests/test_a.py", "class A(unittest.TestCase): pass")],
            "-m unittest discover -s tests",
        ),
        (
            &[("Cargo.toml", "[package]\n[workspace]")],
            "cargo test --workspace",
        ),
        (
            &[("Cargo.toml", "[workspace]\ndefault-members = ['a']")],
            "cargo test --workspace",
        ),
        (&[("go.mod", "")], "go test ./..."),
        (
            &[
                ("go.mod", ""),
                ("pyproject.toml", "# [tool.pytest.ini_options]"),
            ],
            "go test ./...",
        ),
        (
            &[
                ("services/api/pytest.ini", ""),
                ("services/.venv/bin/python", ""),
            ],
            "services/.venv/bin/python -m pytest",
        ),
        (&[("package.json", npm)], "npm test"),
        (
            &[
                ("package.json", placeholder),
                ("Makefile", "all test: build\n"),
            ],
            "make test",
        ),
        (
            &[("Makefile", "test:\n"), ("tests/test_a.py", "")],
            "make test",
        ),
        (&[("pom.xml", ""), ("mvnw", "")], "./mvnw test"),
        (&[("app.sln", "")], "dotnet test"),
        (
            &[
                ("services/api/pytest.ini", ""),
                ("node_modules/a/package.json", npm),
            ],
            "pytest",
        ),
        (
            &[
                ("Makefile", "test := 1\n.PHONY: test\n"),
                ("tests/fixtures/go.mod", ""),
            ],
            "",
        ),
    ] {
        let sandbox = Sandbox::repository();
        for (file, content) in files {
            sandbox.write(file, content);
        }
        let tasks = sandbox
            .write(PLAN, "- [ ] A")
            .checkrein(&["evidence", "--json"])
            .json();
        let [proof] = &tasks[0]["proofs"].as_array().unwrap()[..] else {
            panic!("{tasks}")
        };
        assert_has!(proof["what"].as_str().unwrap(), command);
        assert_eq!(
            proof["kind"],
            if command.is_empty() { "check" } else { "tests" }
        );
    }
}

#[test]
fn pytest_catches_a_regression_after_a_green_run_and_passes_the_fix() {
    let Some(agent) = Agent::python() else { return };
    let agent = agent.with_gate(json!({}));
    agent.write("notes.txt", "");
    agent.stop(GATE).assert_silent();
    assert!(agent.exists(".pytest_cache") && !agent.exists("__pycache__"));
    agent.prompt();
    agent.write("calc.py", BROKEN_ADD);
    let reason = refusal(agent.stop(GATE));
    assert_has!(reason, "Failing: tests/test_calc.py::test_add");
    assert_has!(reason, "assert -1 == 3");
    agent.write("calc.py", format!("{ADD}\n"));
    agent.stop(GATE).assert_silent();
}

#[test]
fn old_failures_are_reported_apart_from_new_ones() {
    let Some(agent) = Agent::python() else { return };
    agent.write("tests/test_old.py", "def test_old():\n    assert False\n");
    let agent = agent.with_gate(json!({}));
    agent.write("calc.py", BROKEN_ADD);
    let old = "Already failing before this turn: tests/test_old.py::test_old\n";
    assert_has!(
        refusal(agent.stop(GATE)),
        format!("New in this turn: tests/test_calc.py::test_add\n{old}")
    );
    agent.write("calc.py", format!("{ADD}\n"));
    assert_has!(
        refusal(agent.stop(GATE)),
        "change nothing more and tell the user"
    );
    assert_has!(agent.stop(GATE).for_user(), old.trim_end());
}

#[test]
fn cargo_hands_back_the_failure_and_then_the_compilers_error() {
    let agent = Agent::rust().with_gate(json!({}));
    let source = agent.read("src/lib.rs");
    agent.write("src/lib.rs", source.replace("= 3", "= 4"));
    let reason = refusal(agent.stop(GATE));
    assert_has!(reason, "Failing: sums");
    assert_has!(reason, "left: 4");
    agent.write("src/lib.rs", source.replace("= 3", "= three"));
    assert_has!(refusal(agent.stop(GATE)), "cannot find value `three`");
    agent.write("src/lib.rs", source.replace("= 3", "= 2 + 1"));
    agent.stop(GATE).assert_silent();
}

#[test]
fn make_and_unittest_are_not_passed_over_because_pytest_is_installed() {
    let Some(agent) = Agent::python().filter(|_| has_program("make")) else {
        return;
    };
    agent.sh("git rm -qr pytest.ini tests");
    let agent = agent.with_gate(json!({}));
    agent.write("Makefile", "test:\n\t@echo it broke; false\n");
    assert_has!(refusal(agent.stop(GATE)), "it broke");
    agent.sh("rm Makefile");
    agent.write(
        "tests/test_a.py",
        "import unittest, calc\nclass A(unittest.TestCase):\n def test_a(self): self.fail()\n",
    );
    assert_has!(refusal(agent.stop(GATE)), "Failing: test_a");
}

#[test]
fn a_target_narrows_pytest_and_finding_no_tests_is_no_failure() {
    let Some(agent) = Agent::python() else { return };
    let agent = agent.with_gate(json!({"target": "src"}));
    agent.write("calc.py", BROKEN_ADD);
    let ended = agent.stop(GATE);
    assert_eq!(ended.decision(), "");
    assert_has!(ended.for_user(), "found no tests");
    let agent = agent.with_gate(json!({"target": "tests/test_calc.py::test_add"}));
    agent.write("README.md", "");
    assert_has!(
        refusal(agent.stop(GATE)),
        "short tests/test_calc.py::test_add`"
    );
}

#[test]
fn a_package_of_another_kind_is_tested_when_it_was_touched() {
    let Some(agent) = Agent::python().filter(|_| has_program("npm")) else {
        return;
    };
    agent.write(
        "web/package.json",
        r#"{"scripts": {"test": "echo web is broken; false"}}"#,
    );
    let agent = agent.with_gate(json!({}));
    agent.write("README.md", "");
    agent.stop(GATE).assert_silent();
    agent.write("web/src/a.mjs", "");
    assert_has!(refusal(agent.stop(GATE)), "web is broken");
}
