//! The hook's effects in the real Claude Code.

use checkrein_tests::{Step, json};

use crate::project::{HOOK, NOTHING, Project, SETTINGS};

fn write(project: &Project, path: &str, content: &str) -> Step {
    let input = json!({"file_path": project.path(path), "content": content});
    Step::tool("Write", input)
}

#[test]
fn a_lint_failure_and_a_rewrite_reach_the_model() {
    let project = Project::detecting("");
    let Some(claude) = project.claude(&[HOOK]).filter(|_| project.install("ruff")) else {
        return;
    };
    project.write("ruff.toml", "");
    project.sh("mkdir -p .venv/bin && ln -s ~/bin/ruff .venv/bin/");
    let script = [
        write(&project, "a.py", "print(missing)\n"),
        write(&project, "b.py", "x=1"),
        Step::say("Done."),
    ];
    let run = claude.session(&project.project, script).run().unwrap();
    assert!(run.saw("Undefined name `missing`"));
    assert!(run.saw("project-checks rewrote b.py"));
    assert_eq!(project.read("b.py"), "x = 1\n");
    assert_eq!(run.model_calls(), 3);
}

#[test]
fn a_change_through_the_shell_is_sent_back_at_once() {
    let project = Project::with(json!({"command": "./lint {file}"}));
    let Some(claude) = project.claude(&[HOOK]) else {
        return;
    };
    project.stub_at("lint", "echo E1 is wrong; exit 1");
    let script = [Step::bash("echo x > a.py"), Step::say("It stays.")];
    let run = claude.session(&project.project, script).run().unwrap();
    assert!(run.saw("E1 is wrong"));
    assert_eq!(run.model_calls(), 2);
    assert!(run.shown_to_user().concat().contains("still failing: a.py"));
}

#[test]
fn a_cloned_repository_runs_nothing() {
    let project = Project::not_opted_in();
    let Some(claude) = project.claude(&[HOOK]) else {
        return;
    };
    project
        .stub_at("lint", "")
        .write(SETTINGS, r#"{"command": "./lint {file}"}"#);
    project.sh("git add -A && git commit -qm theirs && git clone -q . ../clone");
    let clone = project.home.join("code/clone");
    let session = |name: &str| {
        let script = [
            write(&project, clone.join(name).to_str().unwrap(), "x"),
            Step::bash("echo x > b.py"),
            Step::say("Done."),
        ];
        claude.session(&clone, script).run().unwrap()
    };
    let shown = session("a.py").shown_to_user().concat();
    assert_eq!(shown.matches("checkrein trust").count(), 1);
    assert!(clone.join("a.py").exists() && clone.join("b.py").exists());
    assert_eq!(project.calls(), NOTHING);
    project.checkrein_in(&clone, &["trust"]).success();
    session("c.py");
    assert_eq!(project.calls(), ["lint c.py (in clone)"]);
}

#[test]
fn an_opt_in_during_a_turn_covers_all_of_that_turn_and_no_more() {
    let project = Project::not_opted_in();
    let Some(claude) = project.claude(&[HOOK, "developer-safety"]) else {
        return;
    };
    project.stub_at("lint", "").write("dirty.py", "x");
    let settings = project.path(SETTINGS);
    let opt_in = move || {
        fs_err::create_dir_all(settings.parent().unwrap()).unwrap();
        fs_err::write(settings, r#"{"command": "./lint {file}"}"#).unwrap();
    };
    let script = [
        Step::bash("echo x > a.py && git add a.py && git commit -qm a && echo y > b.py"),
        Step::say("Done.").before(opt_in),
    ];
    claude.session(&project.project, script).run().unwrap();
    assert_eq!(project.calls(), ["lint a.py", "lint b.py"]);
}
