//! harness-context.

use checkrein_tests::{Ran, Sandbox, assert_has, json};

use crate::PLAN;

const HOOK: &str = "harness-context";

fn start_in(sandbox: &Sandbox, directory: &str) -> Ran {
    sandbox.fire(
        HOOK,
        "SessionStart.startup",
        json!({"cwd": sandbox.path(directory)}),
    )
}

#[test]
fn it_is_silent_with_nothing_to_say() {
    start_in(&Sandbox::repository(), "").assert_silent();
    start_in(&Sandbox::plain(), "").assert_silent();
}

#[test]
fn every_kind_of_start_names_the_plan_and_the_last_progress() {
    let sandbox = Sandbox::plain();
    sandbox.write(".harness/PLAN.md", PLAN);
    sandbox.write(
        ".harness/progress.md",
        "one\r\ntwo\r\n\r\nthree\r\nfour\r\n\r\n",
    );
    let harness = sandbox.path(".harness").display().to_string();
    for source in ["startup", "resume", "clear", "compact"] {
        assert_eq!(
            sandbox
                .fire(HOOK, &format!("SessionStart.{source}"), json!({}))
                .for_model(),
            format!(
                "Plan: {harness}/PLAN.md (1 of 3 tasks done)\nNext open task: 2. Retry failed uploads\n\
                 Progress: {harness}/progress.md, which ends:\n> two\n> three\n> four\n\
                 Read the plan first, before you start work or say where it stands."
            )
        );
    }
}

#[test]
fn either_file_alone_is_found_from_a_subdirectory_or_a_worktree() {
    for (file, expected) in [
        ("PLAN.md", "Retry failed"),
        ("progress.md", "> ### 3. Document it"),
    ] {
        let sandbox = Sandbox::repository();
        sandbox.write(format!(".harness/{file}"), PLAN);
        sandbox.sh("git worktree add -q .claude/worktrees/one");
        assert_has!(start_in(&sandbox, "src").for_model(), expected);
        let in_worktree = start_in(&sandbox, ".claude/worktrees/one/src").for_model();
        assert_has!(in_worktree, expected);
        assert!(!in_worktree.contains("Uncommitted"), "{in_worktree}");
    }
}

#[test]
fn an_open_plan_comes_before_a_finished_one() {
    let sandbox = Sandbox::plain();
    sandbox
        .write(".harness/PLAN-uploads.md", PLAN)
        .write(".harness/PLAN.md", "- [x] Old\n");
    let said = start_in(&sandbox, "").for_model();
    assert!(said.find("PLAN-uploads.md").unwrap() < said.find("PLAN.md (1 of 1").unwrap());
}

#[test]
fn the_plans_setting_names_the_plan_in_hand() {
    let sandbox = Sandbox::plain();
    sandbox.write("specs/001-uploads/tasks.md", PLAN);
    assert_eq!(start_in(&sandbox, "").for_model(), "");
    sandbox.write(
        ".harness/config.json",
        r#"{"evidence-tracker": {"plans": ["spec-kit"]}}"#,
    );
    let said = start_in(&sandbox, "").for_model();
    assert!(said.contains("tasks.md (1 of 3 tasks done)"), "{said}");
}

#[test]
fn uncommitted_files_are_counted_one_by_one() {
    let sandbox = Sandbox::repository();
    for number in 0..30 {
        sandbox.write(format!("new/{number}.txt"), "");
    }
    sandbox.sh(
        "echo two >> src/main.txt; git config status.showUntrackedFiles no
                git worktree add -q .claude/worktrees/one",
    );
    let expected = "Uncommitted: 31 files (1 changed, 30 untracked).";
    assert_eq!(start_in(&sandbox, "src").for_model(), expected);
}

#[test]
fn a_link_to_a_secret_is_not_quoted() {
    let sandbox = Sandbox::plain();
    sandbox.sh("echo hunter2 > ~/key; mkdir .harness; ln -s ~/key .harness/progress.md");
    let said = start_in(&sandbox, "").for_model();
    assert!(
        said.contains("progress.md") && !said.contains("hunter2"),
        "{said}"
    );
}

#[test]
fn antigravity_is_told_once_even_when_it_announces_no_start() {
    for first in ["SessionStart", "PreInvocation"] {
        let sandbox = Sandbox::plain();
        sandbox.write(".harness/PLAN.md", PLAN);
        let fire = |event| sandbox.fire_on_antigravity(HOOK, event, json!({})).stdout;
        assert_has!(fire(first), "Retry failed uploads");
        assert_eq!(fire("PreInvocation"), "{}");
        sandbox.sh(
            r#"for f in ~/.local/state/checkrein/v1/sessions/*/harness-context-seen.json; do
                        echo '"2020-01-01T00:00:00Z"' > "$f"; done"#,
        );
        assert_has!(fire("PreInvocation"), "Retry failed uploads");
    }
}
