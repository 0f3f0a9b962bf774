use checkrein_tests::{Ran, Sandbox, assert_has, json};

fn fire_in(sandbox: &Sandbox, cwd: &str) -> Ran {
    let cwd = match cwd.strip_prefix("../") {
        Some(sibling) => sandbox.project.with_file_name(sibling),
        None => sandbox.path(cwd),
    };
    let payload = sandbox.payload("PreToolUse.Bash", json!({"cwd": cwd}));
    let mut hook = sandbox.binary("kill-switch");
    Ran::of(
        hook.current_dir(&sandbox.home),
        payload.to_string().as_bytes(),
    )
}

#[test]
fn it_is_silent_and_leaves_no_trace_without_a_halt() {
    let sandbox = Sandbox::repository();
    fire_in(&sandbox, "").assert_silent();
    assert!(!sandbox.home.join(".local").exists());
}

#[test]
fn a_file_of_any_type_halts() {
    for make in ["touch", "mkdir", "mkfifo", "ln -s nowhere"] {
        let sandbox = Sandbox::plain();
        sandbox.sh(&format!("mkdir .harness && {make} .harness/STOP"));
        assert!(fire_in(&sandbox, "").halts(), "{make}");
    }
}

#[test]
fn its_text_is_the_reason_but_a_link_is_not_read() {
    let sandbox = Sandbox::plain();
    sandbox.write(".harness/STOP", b"\xff\xfen\0o\0p\0e\0\r\0\n\0");
    assert_has!(fire_in(&sandbox, "").reason(), "Reason: nope");
    sandbox.sh("echo private > ~/secret; ln -sf ~/secret .harness/STOP");
    let ran = fire_in(&sandbox, "");
    assert!(ran.halts() && !ran.stdout.contains("private"));
}

#[test]
fn it_holds_wherever_in_the_project_the_agent_is() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git worktree add -q ../linked; git init -q nested; mkdir src/.harness; ln -s project/src ../alias");
    sandbox.write(".harness/STOP", "");
    for cwd in [
        "src", "../linked", "../linked/src", "nested", "../alias", "deleted/folder",
    ] {
        assert!(fire_in(&sandbox, cwd).halts(), "{cwd}");
    }
    sandbox.sh("mkdir ../project-two");
    fire_in(&sandbox, "../project-two").assert_silent();
}

#[test]
fn only_top_level_keys_name_the_project() {
    let sandbox = Sandbox::plain();
    sandbox.write("../other/.harness/STOP", "");
    let other = sandbox.path("../other");
    let nested = json!({"tool_input": {"command": "ls", "cwd": other, "workspacePaths": [other]}});
    sandbox
        .fire("kill-switch", "PreToolUse.Bash", nested)
        .assert_silent();
    let second_root = json!({"workspacePaths": [sandbox.project, other]});
    assert!(
        sandbox
            .fire("kill-switch", "PreToolUse.Bash", second_root)
            .halts()
    );
}

#[test]
fn garbage_is_refused_and_halts_if_the_file_is_there() {
    let sandbox = Sandbox::plain();
    let fire = || sandbox.fire_bytes("kill-switch", "PreToolUse", b"{\"cwd\": \xff");
    assert_eq!(
        (fire().decision().as_str(), fire().halts()),
        ("deny", false)
    );
    sandbox.write(".harness/STOP", "");
    assert!(fire().halts());
}

#[test]
fn a_skills_shell_is_refused_by_exit_status() {
    let sandbox = Sandbox::plain();
    sandbox.write(".harness/STOP", "why");
    let ran = sandbox.fire("kill-switch", "PreSkillShellCommand.Bash", json!({}));
    assert_eq!(ran.code, 2);
    assert_has!(ran.stderr, "why");
}

#[test]
fn stop_and_resume_work_from_any_subdirectory() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git worktree add -q ../linked; git clone -q . ../lib; git submodule add -q ../lib lib; mkdir src/.harness");
    for directory in ["src", "../linked/src", "lib/src"] {
        sandbox
            .checkrein_in(directory, &["stop", "wrong", "branch"])
            .success();
        assert_has!(fire_in(&sandbox, "").reason(), "wrong branch");
        sandbox.checkrein_in(directory, &["resume"]).success();
        fire_in(&sandbox, "").assert_silent();
    }
}

#[test]
fn all_covers_every_project() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git init -q ../other; git init -q ../third");
    sandbox.checkrein_in("../third", &["stop"]).success();
    sandbox.checkrein(&["stop", "--all", "lunch"]).success();
    assert_has!(fire_in(&sandbox, "../other").reason(), "lunch");
    assert_has!(sandbox.checkrein(&["resume"]).stderr, "resume --all");
    assert!(fire_in(&sandbox, "").halts());
    sandbox.checkrein(&["resume", "--all"]).success();
    fire_in(&sandbox, "../other").assert_silent();
    fire_in(&sandbox, "../third").assert_silent();
}
