//! What a command changed, and the end of a turn.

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

/// Has a job in the background write `text` to `file`, which leaves it for the end of the turn.
fn write_late(project: &Project, file: &str, text: &str) {
    let id = format!(
        "toolu_{}",
        checkrein_base::text::digest(format!("{file}{text}"))
    );
    let call = json!({"tool_input": {"command": "./generate"}, "tool_use_id": id});
    project
        .event("PostToolUse.Bash.background", call)
        .assert_silent();
    project.write(file, text);
    let news =
        format!("<task-notification>\n<tool-use-id>{id}</tool-use-id>\n</task-notification>");
    project
        .event("UserPromptSubmit", json!({"prompt": news}))
        .assert_silent();
}

#[test]
fn what_a_command_changed_is_checked_at_once_even_if_it_was_committed() {
    let project = started(FAIL_ON_BAD);
    let line = "echo two >a.py; rm b.py; git add *.py; git commit -qam work; echo new >'n ew.py'; \
                echo x >>README.md; ln -s dirty.py link.py";
    project.bash(line).assert_silent();
    assert_eq!(project.calls(), ["tool a.py", "tool <n ew.py>"]);
    project.stop().assert_silent();
    assert_eq!(project.calls(), NOTHING);
}

#[test]
fn a_file_is_formatted_before_the_agent_can_test_or_commit_it() {
    let project = started(r#"echo tidy >"$file""#);
    assert_has!(project.bash("echo messy >a.py").for_model(), "rewrote a.py");
    project.bash("git commit -qm work a.py").assert_silent();
    project.stop().assert_silent();
    assert_eq!(
        project.sh("git status --porcelain a.py; git show HEAD:a.py"),
        "tidy"
    );
}

#[test]
fn what_the_agent_did_not_write_is_left_alone() {
    let project = started("");
    project.sh("git checkout -qb other; echo two >a.py; echo theirs >theirs.py; git add theirs.py; \
                git commit -qm other a.py theirs.py; git checkout -q main; echo 'git merge -q other' >~/sync");
    for line in [
        "git restore c.py",
        "git mv b.py moved.py && git commit -qm move",
        "mv moved.py b.py && chmod +x b.py",
        "git merge -q --squash other",
        "git reset -q --hard",
        "GIT_EDITOR=true sh ~/sync",
    ] {
        project.prompt().assert_silent();
        project.bash(line).assert_silent();
        project.write("persons.py", line);
        project.stop().assert_silent();
        assert_eq!(project.calls(), NOTHING, "{line}");
    }
    project.bash("git checkout -qb third && echo own >own.py");
    assert_eq!(project.calls(), ["tool own.py"]);
}

#[test]
fn a_file_that_passed_after_its_edit_runs_again_only_if_the_agent_changed_it() {
    let project = started("");
    for file in ["a.py", "b.py", "c.py"] {
        project.calls_for(file);
    }
    project.bash("echo two >b.py");
    project.write("c.py", "the person's");
    project.stop().assert_silent();
    assert_eq!(project.calls(), ["tool b.py"]);
}

#[test]
fn a_late_failure_keeps_the_turn_going_once() {
    let project = started(FAIL_ON_BAD);
    write_late(&project, "a.py", "bad one");
    let stop = project.stop();
    assert_eq!(stop.decision(), "block");
    assert_has!(stop.reason(), "a.py:bad one");
    for text in ["bad one", "bad two"] {
        if project.read("a.py") != text {
            write_late(&project, "a.py", text);
        }
        let again = project.stop_again().success();
        assert_eq!(again.decision(), "");
        assert_has!(again.for_user(), "still failing: a.py");
    }
    project.prompt().assert_silent();
    project.stop().assert_silent();
    project.prompt().assert_silent();
    write_late(&project, "a.py", "bad three");
    assert_eq!(project.stop().decision(), "block");
}

#[test]
fn ever_new_failures_do_not_hold_a_turn_for_ever() {
    let project = started(FAIL_ON_BAD);
    let decisions = ["1.py", "2.py", "3.py", "4.py"].map(|name| {
        write_late(&project, name, "bad");
        project.stop_again().decision()
    });
    assert_eq!(decisions, ["block", "block", "block", ""]);
}

#[test]
fn a_failure_that_the_agent_has_seen_goes_to_the_person() {
    let project = started(FAIL_ON_BAD);
    assert_eq!(project.edit("a.py", "bad").code, 2);
    assert_has!(project.bash("echo bad >b.py").stderr, "b.py:bad");
    let stop = project.stop();
    assert_eq!(stop.decision(), "");
    assert_has!(stop.for_user(), "still failing: a.py, b.py");
}

#[test]
fn the_agent_hears_of_a_last_rewrite_with_the_next_prompt() {
    let project = started(r#"echo tidy >"$file""#);
    write_late(&project, "a.py", "messy");
    let stop = project.stop();
    assert_eq!(stop.decision() + &stop.for_model(), "");
    assert_has!(stop.for_user(), "rewrote a.py");
    assert_has!(project.prompt().for_model(), "rewrote a.py");
    project.prompt().assert_silent();
}

#[test]
fn a_last_rewrite_of_a_committed_file_goes_back_to_the_agent() {
    let project = started(r#"echo tidy >"$file""#);
    write_late(&project, "a.py", "messy");
    project.sh("git commit -qm work a.py");
    insta::assert_snapshot!(project.stop().reason(), @"project-checks rewrote a.py after your commit. Check the change, and commit it too.");
    project.stop_again().assert_silent();
}

#[test]
fn nothing_runs_while_the_agent_is_halted() {
    let project = started("");
    project.write(".harness/STOP", "");
    project.bash("echo two >a.py").assert_silent();
    project.stop().assert_silent();
    assert_eq!(project.calls(), NOTHING);
}

#[test]
fn a_tool_that_hangs_is_not_tried_on_every_file() {
    let project = started("sleep 600");
    project.write(SETTINGS, r#"{"command": "tool {file}", "timeout": 0.5}"#);
    assert_has!(
        project.bash("echo two >a.py; echo two >b.py").for_user(),
        "`tool a.py` timed out"
    );
    assert_eq!(project.calls(), ["tool a.py"]);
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
    project.bash("echo longer >b.py").assert_silent();
    assert_eq!(project.calls(), ["black --quiet b.py"]);
}

#[test]
fn the_snapshot_waits_for_the_last_rewrite() {
    let project = started(r#"sleep 1; echo tidy >"$file""#);
    write_late(&project, "a.py", "messy");
    std::thread::scope(|scope| {
        scope.spawn(|| project.stop().success());
        checkrein_tests::eventually("the tool starts", || project.home.join("calls").exists());
        project.fire("commit-on-stop", "Stop", json!({})).success();
    });
    let snapshot = &project.snapshots()[0];
    assert_eq!(project.sh(&format!("git show {snapshot}:a.py")), "tidy");
}

#[test]
fn a_worktree_that_was_entered_during_the_turn_is_checked() {
    let project = started("");
    project.sh("git worktree add -q ../side");
    let call = |id| json!({"cwd": project.home.join("code/side"), "tool_input": {"command": "./generate"}, "tool_use_id": id});
    project
        .event("PostToolUse.Bash", call("first"))
        .assert_silent();
    project.write("../side/a.py", "two");
    project
        .event("PostToolUse.Bash", call("second"))
        .assert_silent();
    assert_eq!(project.calls(), ["tool a.py (in side)"]);
}
