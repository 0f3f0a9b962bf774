//! A failure is called old only with proof, which comes from a copy of the earlier files.

use checkrein_tests::{assert_has, has_program, json};

use crate::agent::{Agent, GATE, refusal};

const OLD: &str = "lready failing";

#[test]
fn a_test_that_fails_on_the_copy_for_want_of_git_is_not_old() {
    let Some(agent) = Agent::python() else { return };
    let test = "import subprocess, calc\ndef test_git():\n    subprocess.run(['git', 'rev-parse', 'HEAD'], check=True)\n    assert calc.add(1, 1) == 2\n";
    agent.write("tests/test_calc.py", test);
    let agent = agent.with_gate(json!({}));
    agent.write("calc.py", "def add(a, b): return 0");
    assert!(!refusal(agent.stop(GATE)).contains(OLD));
}

#[test]
fn output_that_the_turn_rebuilt_makes_no_failure_old() {
    let agent = Agent::new();
    agent
        .write(".gitignore", "dist\n")
        .write("dist/main.txt", "one");
    let agent =
        agent.with_gate(json!({"command": "cat dist/main.txt && ! grep bad dist/main.txt"}));
    agent
        .write("src/main.txt", "bad")
        .write("dist/main.txt", "bad");
    assert!(!refusal(agent.stop(GATE)).contains(OLD));
}

#[test]
fn packages_are_linked_and_a_workspaces_own_lead_into_the_copy() {
    let agent = Agent::new();
    agent
        .write(".gitignore", "node_modules\n")
        .write("node_modules/@their/package/index.js", "");
    agent.sh("mkdir node_modules/@our; ln -s ../../src node_modules/@our/own");
    let command =
        "ls -ld node_modules/@their/package >> ~/seen; ! grep bad node_modules/@our/own/main.txt";
    let agent = agent.with_gate(json!({"command": command}));
    agent.write("src/main.txt", "bad");
    assert!(!refusal(agent.stop(GATE)).contains(OLD));
    let seen = agent.read(agent.home.join("seen"));
    assert_eq!(
        seen.lines().map(|line| &line[..1]).collect::<String>(),
        "dl"
    );
    assert!(agent.exists("node_modules/@their/package/index.js"));
}

#[test]
fn a_dependency_that_the_turn_replaced_makes_no_failure_old() {
    let agent = Agent::new();
    agent
        .write(".gitignore", "node_modules\n")
        .write("node_modules/package/version", "one");
    let agent = agent.with_gate(json!({"command": "! grep bad node_modules/package/version"}));
    agent.sh("rm -r node_modules/package");
    agent
        .write("package-lock.json", "{}")
        .write("node_modules/package/version", "bad");
    assert!(!refusal(agent.stop(GATE)).contains(OLD));
}

#[test]
fn a_file_that_no_longer_loads_is_new_beside_an_old_failure() {
    if !has_program("node") {
        return;
    }
    let agent = Agent::new();
    agent.write(
        "old.test.js",
        "require('node:test')('old', () => { throw Error('no') })",
    );
    agent.write("new.test.js", "require('node:test')('new', () => {})");
    let agent = agent.with_gate(json!({"command": "node --test"}));
    agent.write("new.test.js", "require(");
    let reason = refusal(agent.stop(GATE));
    assert_has!(reason, "Does not build or load: ");
    assert_has!(reason, "Already failing before this turn: old\n");
    assert_has!(reason, "Fix the cause.");
}

#[test]
fn a_failure_is_old_though_its_name_is_long_and_its_error_has_the_projects_path() {
    for (code, is_old) in [
        ("def add(a, b): return b + a", true),
        ("def add(a, b): return 0", false),
    ] {
        let Some(agent) = Agent::python() else { return };
        let test = "import calc\nclass TestWhereTheCodeIsKept:\n    def test_that_the_module_has_no_file_of_its_own(self):\n        \
            assert calc.add(1, 1) == 2\n        path = __file__.replace('tests/test_calc', 'a/b/c/d/e/main')\n        assert path == ''\n";
        agent.write("tests/test_calc.py", test);
        let agent = agent.with_gate(json!({}));
        agent
            .write("calc.py", code)
            .write("tests/test_new.py", "def test_new(): assert [1]");
        let reason = refusal(agent.stop(GATE));
        assert_eq!(reason.contains(OLD), is_old, "{reason}");
    }
}
