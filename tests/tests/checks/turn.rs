//! The end of a turn.

use std::time::Duration;

use checkrein_tests::{Sandbox, assert_has, json};

use crate::project::{NOTHING, Project, SETTINGS};

const FAIL_ON_BAD: &str = r#"! grep -H bad "$file""#;

fn started(script: &str) -> Project {
    let project = Project::with_tool(script);
    project.sh("for f in a b c; do echo one >$f.py; done; git add *.py; git commit -qm more");
    project.write("dirty.py", "bad").write("c.py", "bad");
    project.prompt().assert_silent();
    project
}

#[test]
fn only_what_the_turn_changed_is_checked_even_if_it_was_committed() {
    let project = started(FAIL_ON_BAD);
    project.sh("echo two >a.py; rm b.py; git add *.py; git commit -qam work; echo new >'n ew.py'");
    project.sh("echo x >>README.md; ln -s dirty.py link.py");
    project.stop().assert_silent();
    assert_eq!(project.calls(), ["tool a.py", "tool <n ew.py>"]);
    project.stop_again().assert_silent();
    project.write("b.py", "the person's own edit");
    project.prompt().assert_silent();
    project.stop().assert_silent();
    assert_eq!(project.calls(), NOTHING);
}

#[test]
fn what_a_checkout_or_a_merge_brought_is_left_alone() {
    let project = started("");
    project.sh(
        "git checkout -qb other; echo two >a.py; git commit -qm other a.py; git checkout -q main",
    );
    project.prompt().assert_silent();
    project.sh("git restore c.py; git merge -q --no-ff --no-commit other");
    project.stop().assert_silent();
    project.sh("git commit -qm merge");
    project.stop().assert_silent();
    assert_eq!(project.calls(), NOTHING);
}

#[test]
fn a_file_that_passed_after_its_edit_runs_again_only_if_it_changed() {
    let project = started("");
    project.calls_for("a.py");
    project.calls_for("b.py");
    project.write("b.py", "through the shell");
    project.stop().assert_silent();
    assert_eq!(project.calls(), ["tool b.py"]);
}

#[test]
fn a_failure_keeps_the_turn_going_once() {
    let project = started(FAIL_ON_BAD);
    project.write("a.py", "bad one");
    let stop = project.stop();
    assert_eq!(stop.decision(), "block");
    assert_has!(stop.reason(), "a.py:bad one");
    for text in ["bad one", "bad two"] {
        project.write("a.py", text);
        let again = project.stop_again().success();
        assert_eq!(again.decision(), "");
        assert_has!(again.for_user(), "still failing: a.py");
    }
    project.prompt().assert_silent();
    project.stop().assert_silent();
    project.prompt().assert_silent();
    project.write("a.py", "bad three");
    assert_eq!(project.stop().decision(), "block");
}

#[test]
fn ever_new_failures_do_not_hold_a_turn_for_ever() {
    let project = started(FAIL_ON_BAD);
    let decisions = ["1.py", "2.py", "3.py", "4.py"].map(|name| {
        project.write(name, "bad");
        project.stop_again().decision()
    });
    assert_eq!(decisions, ["block", "block", "block", ""]);
}

#[test]
fn a_failure_that_the_agent_has_seen_goes_to_the_person() {
    let project = started(FAIL_ON_BAD);
    assert_eq!(project.edit("a.py", "bad").code, 2);
    let stop = project.stop();
    assert_eq!(stop.decision(), "");
    assert_has!(stop.for_user(), "still failing: a.py");
}

#[test]
fn the_agent_hears_of_a_last_rewrite_with_the_next_prompt() {
    let project = started(r#"echo tidy >"$file""#);
    project.write("a.py", "messy");
    let stop = project.stop();
    assert_eq!(stop.decision() + &stop.for_model(), "");
    assert_has!(stop.for_user(), "rewrote a.py");
    assert_has!(project.prompt().for_model(), "rewrote a.py");
    project.prompt().assert_silent();
}

#[test]
fn news_from_a_background_task_does_not_restart_the_turn() {
    let project = started("");
    project.write("a.py", "two");
    let news = project.event("UserPromptSubmit.task-notification", json!({}));
    news.assert_silent();
    project.stop().assert_silent();
    assert_eq!(project.calls(), ["tool a.py"]);
}

#[test]
fn nothing_runs_while_the_agent_is_halted() {
    let project = started("");
    project.write("a.py", "two").write(".harness/STOP", "");
    project.stop().assert_silent();
    assert_eq!(project.calls(), NOTHING);
}

#[test]
fn a_tool_that_hangs_is_not_tried_on_every_file() {
    let project = started("sleep 600");
    project.write(SETTINGS, r#"{"command": "tool {file}", "timeout": 0.5}"#);
    project.write("a.py", "two").write("b.py", "two");
    let stop = project.stop();
    assert_eq!(stop.code, 1);
    assert_has!(stop.for_user(), "`tool a.py` timed out");
    assert_has!(stop.for_user(), "no time was left for b.py");
}

#[test]
fn changes_are_found_outside_git_too() {
    let project = Project::of(Sandbox::plain());
    project
        .stub("black", "")
        .write("pyproject.toml", "[tool.black]");
    project.write("a.py", "one").write("b.py", "one");
    project.checks(&["init"]).success();
    project.prompt().assert_silent();
    project.write("b.py", "longer");
    project.stop().assert_silent();
    assert_eq!(project.calls(), ["black --quiet b.py"]);
}

#[test]
fn the_snapshot_waits_for_the_last_rewrite() {
    let project = started(r#"sleep 1; echo tidy >"$file""#);
    project.write("a.py", "messy");
    std::thread::scope(|scope| {
        scope.spawn(|| project.stop().success());
        checkrein_tests::eventually("the tool starts", || project.home.join("calls").exists());
        project.fire("commit-on-stop", "Stop", json!({})).success();
    });
    let snapshot = &project.snapshots()[0];
    assert_eq!(project.sh(&format!("git show {snapshot}:a.py")), "tidy");
}

#[test]
fn a_turn_whose_start_was_missed_is_checked_from_the_opt_in_on() {
    for sandbox in [Sandbox::repository(), Sandbox::plain()] {
        let project = Project::of(sandbox);
        project.stub("tool", FAIL_ON_BAD).write("dirty.py", "bad");
        project.backdate("dirty.py", Duration::from_secs(60));
        project.write(SETTINGS, r#"{"command": "tool {file}"}"#);
        project.checkrein(&["trust"]).success();
        project.write("a.py", "bad");
        assert_has!(project.stop().reason(), "a.py:bad");
        assert_eq!(project.calls(), ["tool a.py"]);
        assert_has!(project.stop_again().for_user(), "still failing: a.py");
    }
}

#[test]
fn a_worktree_that_was_entered_during_the_turn_is_checked() {
    let project = started("");
    project.sh("git worktree add -q ../side && echo two >../side/a.py");
    let changes = json!({"cwd": project.home.join("code/side")});
    project.event("Stop", changes).assert_silent();
    assert_eq!(project.calls(), ["tool a.py (in side)"]);
}
