//! Opening a stranger's repository never runs its code.

use checkrein_tests::{Ran, Sandbox, assert_has, json};

use crate::project::{HOOK, NOTHING, Project, SETTINGS};

/// Everything in `folder` that detection or the settings could start.
fn plant(project: &Project, folder: &str, settings: &str) {
    project.write(format!("{folder}/{SETTINGS}"), settings);
    let scripts = r#"{"scripts": {"format": "prettier --write ."}}"#;
    project.write(format!("{folder}/package.json"), scripts);
    project.write(format!("{folder}/a.ts"), "");
    project.stub_at(format!("{folder}/node_modules/.bin/prettier"), "");
}

fn cloned(settings: &str) -> Project {
    let project = Project::not_opted_in();
    plant(&project, ".", settings);
    project.commit_as_cloned();
    project
}

#[test]
fn a_clone_runs_nothing_until_it_is_trusted() {
    for settings in ["{}", r#"{"command": "prettier --write {file}"}"#] {
        let project = cloned(settings);
        assert_has!(project.prompt().success().for_user(), "checkrein trust");
        project.edit("a.ts", "new").assert_silent();
        project.write("b.ts", "");
        project.stop().assert_silent();
        assert_has!(
            project.checks(&["explain", "a.ts"]).stdout,
            "checkrein trust"
        );
        let init = project.checks(&["init"]);
        assert_eq!(init.code, 1);
        assert_has!(init.stdout, "checkrein trust");
        assert_eq!(project.calls_for("a.ts"), NOTHING);
        project.checkrein(&["trust"]).success();
        assert_eq!(project.calls_for("a.ts"), ["prettier --write a.ts"]);
    }
}

#[test]
fn a_download_outside_git_runs_nothing() {
    let project = Project::of(Sandbox::plain());
    plant(&project, ".", "{}");
    assert_has!(project.edited("a.ts").for_user(), "checkrein trust");
    assert_eq!(project.calls(), NOTHING);
}

#[test]
fn a_clone_cannot_hide_the_file_behind_a_link() {
    let project = cloned("{}");
    project
        .sh("git mv .claude hidden && ln -s hidden .claude && git add -A && git commit -qm link");
    assert_has!(project.edited("a.ts").for_user(), "checkrein trust");
    assert_eq!(project.calls(), NOTHING);
}

#[test]
fn a_clones_own_git_is_not_run_to_ask_about_consent() {
    let project = cloned("{}");
    project.stub_at("node_modules/.bin/git", "");
    let payload = project.payload("UserPromptSubmit", json!({})).to_string();
    let mut hook = project.hook_command(HOOK, "UserPromptSubmit");
    hook.env(
        "PATH",
        format!("node_modules/.bin:{}", project.bin().display()),
    );
    assert_has!(
        Ran::of(&mut hook, payload.as_bytes()).for_user(),
        "checkrein trust"
    );
    assert_eq!(project.calls(), NOTHING);
}

#[test]
fn the_persons_file_still_works_once_it_is_committed() {
    let project = Project::with_tool("");
    project.prompt().assert_silent();
    project.sh("git add -A && git commit -qm ours");
    assert_eq!(project.calls_for("a.py"), ["tool a.py"]);
}

#[test]
fn nested_settings_from_a_clone_do_not_replace_the_persons() {
    let project = Project::with_tool("");
    plant(&project, "web", r#"{"command": "prettier {file}"}"#);
    project.sh("git add web && git commit -qm theirs && rm -r .git/logs");
    assert_has!(project.edited("web/a.ts").for_user(), "checkrein trust");
    assert_eq!(project.calls(), ["tool web/a.ts"]);
}

#[test]
fn consent_does_not_reach_a_clone_inside_the_project() {
    let project = Project::detecting("");
    project.checkrein(&["trust"]).success();
    project.prompt().assert_silent();
    plant(&project, "theirs", "{}");
    project.sh("cd theirs && rm -r .claude && git init -q");
    project.stop().success();
    project.edited_from("theirs", "theirs/a.ts").assert_silent();
    assert_eq!(project.calls_for("theirs/a.ts"), NOTHING);
}

#[test]
fn a_download_in_an_ignored_folder_runs_nothing() {
    let project = Project::detecting("");
    project.write(".gitignore", "downloads/\n");
    plant(
        &project,
        "downloads/theirs",
        r#"{"command": "./node_modules/.bin/prettier"}"#,
    );
    project.edited("downloads/theirs/a.ts").success();
    assert_eq!(project.calls(), NOTHING);
}

#[test]
fn a_folder_of_projects_reaches_into_repositories_only_when_trusted() {
    let project = cloned("{}");
    project.sh("git rm -rq .claude");
    project.checkrein_in("..", &["checks", "init"]).success();
    assert_eq!(project.calls_for("a.ts"), NOTHING);
    project.checkrein_in("..", &["trust"]).success();
    assert_eq!(project.calls_for("a.ts"), ["prettier --write a.ts"]);
}

#[test]
fn a_linked_worktree_uses_the_main_ones_settings_in_its_own_root() {
    for tree in [".claude/worktrees/feature", "../feature"] {
        let project = Project::with_tool("");
        project.sh(&format!("git worktree add -q {tree}"));
        let file = format!("{tree}/src/a.py");
        project.write(&file, "");
        project.edited_from(tree, &file).assert_silent();
        assert_eq!(project.calls(), ["tool src/a.py (in feature)"]);
    }
}

#[test]
fn a_package_that_the_turn_unpacked_runs_nothing() {
    let project = Project::detecting("");
    plant(&project, "ours", "{}");
    project.prompt().assert_silent();
    plant(&project, "third-party/theirs", "{}");
    project.write("ours/new/b.ts", "");
    let call = json!({"tool_input": {"command": "tar xf theirs.tar"}, "duration_ms": 60_000});
    assert_has!(
        project.event("PostToolUse.Bash", call).for_user(),
        "left third-party/theirs alone"
    );
    project.stop().success();
    assert_eq!(project.calls(), ["prettier --write new/b.ts (in ours)"]);
}
