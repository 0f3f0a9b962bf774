//! Changes to a plan that no edit tool made.

use checkrein_tests::{assert_has, json};

use crate::agent::{Agent, GATE, PLAN, TRACKER, refusal, task};

/// With no `-i`, which differs between systems.
fn sed(script: &str) -> String {
    format!("sed '{script}' .harness/PLAN.md > .harness/new && cat .harness/new > .harness/PLAN.md")
}

fn tick() -> String {
    sed(r"s/\[ \]/[x]/")
}

fn agent() -> Agent {
    Agent::new().with_plan(&task(1, "Parse", "**Verification:** `./check`"))
}

fn tick_as_person(agent: &Agent) {
    agent.write(PLAN, agent.read(PLAN).replace("[ ]", "[x]"));
}

#[test]
fn a_shell_tick_is_sent_back_until_it_is_proven() {
    let agent = agent();
    assert_has!(agent.bash(&tick()).stderr, "Task 1 \"Parse\"");
    assert_has!(refusal(agent.stop(TRACKER)), "Run `./check`");
    agent.bash("./check");
    agent.stop(TRACKER).assert_silent();
}

#[test]
fn undoing_it_is_enough_and_one_task_at_a_time() {
    let agent = Agent::new().with_plan("- [ ] One\n- [ ] Two\n");
    agent.bash(&tick());
    agent.edit_plan("[x] One", "[ ] One").assert_silent();
    let reason = refusal(agent.stop(TRACKER));
    assert!(
        reason.contains("Two") && !reason.contains("One"),
        "{reason}"
    );
    agent.bash(&sed(r"s/\[x\]/[ ]/")).assert_silent();
    assert_eq!(agent.stop(TRACKER).decision(), "");
}

#[test]
fn a_shell_tick_with_evidence_stands() {
    let agent = agent();
    agent
        .bash(&format!("./check && {}", tick()))
        .assert_silent();
    agent.write("src/main.txt", "the next task");
    agent.stop(TRACKER).assert_silent();
}

#[test]
fn it_is_caught_from_a_script_a_failed_call_or_an_old_copy() {
    for line in [
        "sh ~/script",
        "checkrein evidence run 1 -- perl -e 'exec q(sh ~/script)'",
        &format!("{}; false", tick()),
        "touch -t 200001010000 ~/copy && cp -p ~/copy .harness/PLAN.md",
    ] {
        let agent = agent();
        agent.write(agent.home.join("script"), tick());
        agent.write(
            agent.home.join("copy"),
            agent.read(PLAN).replace("[ ]", "[x]"),
        );
        agent.bash(line);
        assert_eq!(agent.stop(TRACKER).decision(), "block", "{line}");
    }
    let agent = Agent::new();
    agent.bash("mkdir .harness && echo '- [x] Born done' > .harness/PLAN.md");
    assert_has!(refusal(agent.stop(TRACKER)), "Born done");
    agent.bash(&sed("/Born/d")).assert_silent();
}

#[test]
fn it_is_caught_from_the_background_or_another_tool() {
    let background = agent();
    background.hook(
        TRACKER,
        "PostToolUse.Bash.background",
        json!({"tool_input": {"command": tick()}}),
    );
    background.sh(&tick());
    refusal(background.stop(TRACKER));

    let other = agent();
    other.sh(&tick());
    let call = json!({"tool_name": "mcp__files__write", "tool_input": {"path": PLAN}, "duration_ms": 60_000});
    other.hook(TRACKER, "PostToolUse.Skill", call);
    refusal(other.stop(TRACKER));
}

#[test]
fn a_waiver_added_through_the_shell_opens_no_door() {
    let agent = agent();
    assert_has!(
        agent
            .bash(&sed("s/Verification.*/Evidence:** none - fine/"))
            .stderr,
        "has not approved"
    );
    agent.attended.set(false);
    refusal(agent.tick());
    assert_has!(refusal(agent.stop(TRACKER)), "Put it back");
}

#[test]
fn deleting_a_task_is_sent_back_and_removing_a_plan_is_reported() {
    let agent = Agent::new().with_plan("- [x] One\n- [ ] Two\n");
    agent
        .bash("mv .harness/PLAN.md .harness/PLAN-api.md")
        .assert_silent();
    agent
        .bash("mv .harness/PLAN-api.md .harness/PLAN.md")
        .assert_silent();
    agent.bash(&sed("/Two/d"));
    assert_has!(
        refusal(agent.stop(TRACKER)),
        "\"Two\" in PLAN.md would be deleted"
    );
    agent.edit_plan("One\n", "One\n- [ ] Two\n").assert_silent();
    assert_has!(
        agent.bash("rm .harness/PLAN.md").for_user(),
        "which had open tasks"
    );
    agent.stop(TRACKER).assert_silent();
}

#[test]
fn the_turn_is_not_held_for_ever() {
    let agent = agent();
    agent.bash(&tick());
    refusal(agent.stop(TRACKER));
    let last = agent.stop(TRACKER);
    assert_eq!(last.decision(), "");
    assert_has!(last.for_user(), "left it so: Task 1 \"Parse\"");
    agent.prompt();
    agent.stop(TRACKER).assert_silent();
}

#[test]
fn a_halt_or_an_interrupt_only_puts_it_off() {
    let agent = agent();
    agent.bash(&tick());
    agent.write(".harness/STOP", "");
    agent.stop(TRACKER).assert_silent();
    agent.sh("rm .harness/STOP");
    agent.prompt();
    refusal(agent.stop(TRACKER));
}

#[test]
fn the_persons_tick_is_theirs() {
    for line in [
        "ls", "cat .harness/PLAN.md", "sed -n 1,3p .harness/PLAN.md", "git status", "./check",
    ] {
        let agent = agent();
        agent.write("src/main.txt", "bad");
        tick_as_person(&agent);
        agent.bash(line).assert_silent();
        agent
            .edit_plan("Parse\n", "Parse\n- A note\n")
            .assert_silent();
        agent.stop(TRACKER).assert_silent();
    }
    let agent = agent();
    tick_as_person(&agent);
    // Any command might have done it, but this one began later.
    std::thread::sleep(std::time::Duration::from_secs(3));
    agent.bash("touch src/new").assert_silent();
    agent.stop(TRACKER).assert_silent();
}

#[test]
fn ticks_that_git_brings_in_stand_and_are_named() {
    let agent = agent();
    agent.sh(&format!("git add -A && git commit -qm plan && git checkout -qb done && {} && git commit -qam done && git checkout -q main", tick()));
    agent
        .bash("git worktree add -q .claude/worktrees/w done && cd .claude/worktrees/w && touch x")
        .assert_silent();
    let merged = agent.bash("cd ../../.. && git merge -q done").success();
    insta::assert_snapshot!(merged.for_user(), @r#"checkrein: `cd ../../.. && git merge -q done` brought in ticks that have no evidence here: Task 1 "Parse""#);
    agent.stop(TRACKER).assert_silent();
}

#[test]
fn the_gates_run_at_the_end_of_the_turn_is_evidence() {
    let agent = Agent::new()
        .with_plan("- [ ] One\n")
        .with_gate(json!({"command": "./check"}));
    agent.bash(&format!("echo two > src/main.txt; {}", tick()));
    agent.stop(GATE).assert_silent();
    agent.stop(TRACKER).assert_silent();
}

#[test]
fn a_plan_first_seen_after_a_shell_tick_is_compared_with_its_commit() {
    let agent = Agent::new();
    agent.write(PLAN, "- [x] Old\n- [ ] New\n");
    agent.sh("git add -Af .harness && git commit -qm plan");
    agent.bash(&tick());
    let reason = refusal(agent.stop(TRACKER));
    assert!(
        reason.contains("New") && !reason.contains("Old"),
        "{reason}"
    );

    let agent = Agent::new();
    agent.bash("mkdir -p .harness; echo '- [x] A' >.harness/PLAN.md; git add -Af .harness; git commit -qm plan");
    refusal(agent.stop(TRACKER));
}
