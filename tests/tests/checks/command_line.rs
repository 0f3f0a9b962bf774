//! `checkrein checks`.

use checkrein_tests::{assert_has, json};

use crate::project::{NOTHING, Project, SETTINGS};

#[test]
fn init_opts_in_and_shows_what_was_detected() {
    let project = Project::not_opted_in();
    project
        .stub("npm", "")
        .scripts(json!({"format": "prettier -w"}));
    project
        .write("src/a.ts", "")
        .write("a.py", "")
        .write("ruff.toml", "");
    assert_has!(
        project.checks(&["explain", "src/a.ts"]).stdout,
        "checkrein checks init"
    );
    let shown = project.checks(&["init"]).success().stdout;
    assert_has!(shown, "npm run format -- src/a.ts");
    assert_has!(shown, "not installed: ruff");
    assert_eq!(project.calls(), NOTHING);
    project.sh("git add -A && git commit -qm ours");
    assert_eq!(
        project.calls_for("src/a.ts"),
        ["npm run format -- src/a.ts"]
    );
}

#[test]
fn init_keeps_a_file_that_exists() {
    let project = Project::with_tool("");
    let before = project.read(SETTINGS);
    assert_has!(project.checks(&["init"]).success().stdout, "already exists");
    assert_eq!(project.read(SETTINGS), before);
}

#[test]
fn init_does_not_follow_a_link_out_of_the_project() {
    let project = Project::not_opted_in();
    project.sh("mkdir ../elsewhere && ln -s ../elsewhere .claude");
    assert_has!(project.checks(&["init"]).stderr, "leads out of the project");
    assert!(!project.exists(SETTINGS));
}

#[test]
fn explain_shows_what_would_run_and_runs_nothing() {
    let project = Project::detecting("ruff");
    project.write("ruff.toml", "");
    let explain = |file| project.checks(&["explain", file]);
    let shown = explain("my app.py").success().stdout;
    assert_has!(shown, "--unfixable F401,F841 'my app.py'");
    assert_has!(
        shown,
        "When the turn ends:\n  ruff check --fix --force-exclude --no-cache 'my"
    );
    assert_has!(explain("README.md").stdout, ".md files are skipped");
    assert_has!(explain("a.c").stdout, "defines nothing");
    assert_eq!(project.calls(), NOTHING);
    project.write(SETTINGS, r#"{"enabled": false}"#);
    assert_has!(explain("a.py").stdout, r#""enabled": false"#);
    project.write(SETTINGS, "[]");
    assert_has!(
        explain("a.py").stderr,
        "project-checks.json:1: expected an object"
    );
}

#[test]
fn init_shows_the_tools_of_a_project_that_has_no_code_yet() {
    let project = Project::not_opted_in();
    project.stub("ruff", "").write("ruff.toml", "");
    assert_has!(project.checks(&["init"]).success().stdout, "ruff format");
}
