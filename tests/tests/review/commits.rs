//! A commit that differs from the working files is tested too.

use checkrein_tests::{Ran, assert_has, json};

use crate::agent::{Agent, GATE, refusal};

const COMMIT_BAD: &str = "echo bad > src/main.txt && git commit -qam bad";

fn gated(agent: Agent) -> Agent {
    agent.with_gate(json!({"command": "./check"}))
}

/// What the person is told of a turn that is let go.
fn told(ended: Ran) -> String {
    assert_eq!(ended.decision(), "", "{ended:?}");
    ended.for_user()
}

#[test]
fn a_broken_commit_is_found_though_its_file_was_put_back_or_mended() {
    for afterwards in [
        "git show HEAD~:src/main.txt > src/main.txt",
        "git checkout -q HEAD~ src/main.txt",
        "echo mended > src/main.txt",
    ] {
        let agent = gated(Agent::new());
        agent.hook("watchdog", "UserPromptSubmit", json!({}));
        agent.bash(COMMIT_BAD);
        agent.bash(&format!("{afterwards} && ./check"));
        let reason = refusal(agent.stop(GATE));
        assert_has!(reason, "The changes to src/main.txt are not committed");
        assert_has!(reason, "\nbad\n");

        let runs = agent.runs();
        assert_has!(told(agent.stop(GATE)), "the tests are red in a commit");
        assert_eq!(agent.runs(), runs);
        assert_has!(agent.needs(), "Tests are red in a commit");
        agent.sh("git commit -qm unrelated --allow-empty --only");
        assert_has!(agent.needs(), "Tests are red in a commit");
        agent.sh("git commit -qam mended");
        assert_eq!(agent.needs(), "");
    }
}

#[test]
fn what_a_merge_itself_broke_is_found() {
    let agent = Agent::new();
    agent.sh("git switch -qc side && git commit -qm side --allow-empty && git switch -q -");
    agent.sh("git commit -qm main --allow-empty");
    let agent = gated(agent);
    agent.bash(&format!(
        "git merge --no-commit side && {COMMIT_BAD} && git checkout -q side src"
    ));
    assert_has!(refusal(agent.stop(GATE)), "src/main.txt are not committed");
}

#[test]
fn committing_the_fix_settles_it() {
    let agent = gated(Agent::new());
    agent.bash(&format!("{COMMIT_BAD} && echo mended > src/main.txt"));
    refusal(agent.stop(GATE));
    agent.bash("git commit -qam mended");
    agent.stop(GATE).assert_silent();
}

#[test]
fn a_commit_that_lacks_a_new_file_is_found_unless_the_file_is_the_persons() {
    let commit = "echo 'cat helper' >> check && git commit -qam more";
    let agent = gated(Agent::new());
    agent.bash(&format!("echo new > helper && {commit}"));
    assert_has!(refusal(agent.stop(GATE)), "changes to helper are not");

    let agent = Agent::new();
    agent.write("helper", "mine");
    let agent = gated(agent);
    agent.bash(&format!("echo more >> helper && {commit} && echo >> check"));
    agent.stop(GATE).assert_silent();
    assert_eq!(agent.runs(), 2);
}

#[test]
fn a_sound_commit_costs_a_second_run_only_if_the_files_differ_from_it() {
    for (afterwards, runs) in [("true", 1), ("echo three > src/main.txt", 2)] {
        let agent = Agent::new();
        agent.write("README.md", "the person's");
        let agent = gated(agent);
        agent.bash("echo two > src/main.txt && git commit -qm two src");
        agent.bash(afterwards);
        agent.stop(GATE).assert_silent();
        assert_eq!(agent.runs(), runs, "{afterwards}");
    }
}

#[test]
fn a_failure_that_an_earlier_commit_explains_holds_nothing() {
    let agent = Agent::new();
    agent.sh(COMMIT_BAD);
    let agent = gated(agent);
    agent.bash("echo more >> README.md && git commit -qam more && echo mended > src/main.txt");
    assert_has!(
        told(agent.stop(GATE)),
        "as it does without this turn's commits"
    );
}

#[test]
fn a_commit_of_what_the_person_had_half_staged_is_named_and_holds_nothing() {
    let agent = Agent::new();
    agent.sh("echo bad > src/main.txt && git add src && echo mine > src/main.txt");
    let agent = gated(agent);
    agent.bash("git commit -qm staged");
    assert_has!(told(agent.stop(GATE)), "the tests are red in a commit");
}

#[test]
fn a_commit_that_was_pulled_is_not_the_turns() {
    let agent = gated(Agent::new());
    agent.sh(&format!(
        "git clone -q . ../theirs && cd ../theirs && {COMMIT_BAD}"
    ));
    agent.bash("git pull -q ../theirs && echo mended > src/main.txt");
    agent.stop(GATE).assert_silent();
    assert_eq!(agent.runs(), 1);
}

#[test]
fn a_commit_that_cannot_be_tested_gets_no_pass() {
    let agent = Agent::new();
    let command = agent.path("check");
    let agent = agent.with_gate(json!({"command": command}));
    agent.bash(&format!("{COMMIT_BAD} && echo mended > src/main.txt"));
    assert_has!(told(agent.stop(GATE)), "untested: in commit ");
}
