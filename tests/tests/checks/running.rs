//! Running a command after an edit, and what the agent and the person hear of it.

use checkrein_tests::{assert_has, eventually, json};

use crate::project::{HOOK, NOTHING, Project, SETTINGS};

const DROP_IMPORTS: &str = r#"kept=$(grep -v import "$file"); echo "$kept" >"$file""#;

#[test]
fn a_failure_is_exit_2_with_the_output() {
    let project = Project::with_tool(r"printf '\033[31mE1 bad\033[0m\n'; echo worse >&2; exit 3");
    let ran = project.edit("a.py", "");
    assert_eq!(ran.code, 2);
    assert_eq!(
        ran.stderr,
        "project-checks: `tool a.py` failed on a.py:\nE1 bad\nworse"
    );
}

#[test]
fn long_output_is_cut_with_the_errors_kept() {
    let project = Project::with_tool("cat output; exit 1");
    let noise = "a.py:1: warning: a long way from being a problem\n".repeat(2_000);
    let output = format!("first\n{noise}a.py:7: error: the needle\n{noise}last\n");
    project.write("output", output);
    let said = project.edit("a.py", "").stderr;
    for part in ["first", "error: the needle", "last", "[…]"] {
        assert_has!(said, part);
    }
    assert!(said.chars().count() < 4_200);
}

#[test]
fn a_command_that_cannot_start_is_named() {
    let project = Project::with(json!({"command": "no-such-tool --fix {file}"}));
    let ran = project.edit("a.py", "");
    assert_eq!(ran.code, 1);
    assert_has!(ran.stderr, "cannot start `no-such-tool --fix a.py`");
    assert_has!(ran.for_user(), "no-such-tool");
}

#[test]
fn a_malformed_payload_holds_nothing_up() {
    let project = Project::with_tool("");
    let no_file = br#"{"tool_name": "Write", "tool_input": {"file_path": 7}}"#;
    for payload in [&b""[..], b"{", b"[]", b"\xff\xfe", no_file] {
        project.fire_bytes(HOOK, "PostToolUse", payload).success();
    }
    assert_eq!(project.calls(), NOTHING);
}

#[test]
fn a_timeout_kills_the_whole_group_and_loses_no_text() {
    let project = Project::with_tool(r#": >"$file"; sleep 600 & echo $! >child; wait"#);
    project.write(SETTINGS, r#"{"command": "tool {file}", "timeout": 3}"#);
    let ran = project.edit("a.py", "work\n");
    assert_eq!(ran.code, 1);
    assert_has!(ran.for_user(), "`tool a.py` timed out after 3 s");
    assert_eq!(project.read("a.py"), "work\n");
    eventually("the tool's child is dead", || {
        let state = project.sh("ps -o stat= -p $(cat child) || true");
        state.is_empty() || state.contains('Z')
    });
}

#[test]
fn a_files_name_is_one_argument_and_never_code() {
    let project = Project::with_tool(r#"[ $# = 1 ] && echo done >>"$1""#);
    let names = [
        "a b.py", "$(touch pwned).py", "`touch pwned`;'\".py", "-rf.py", "@x.py", "{file}.py",
    ];
    for command in [
        "tool {file}", "sh -c 'tool {file}'", r#"sh -ec 'tool "{file}"'"#,
        r#"env sh -c "tool '{file}'""#,
    ] {
        project.write(SETTINGS, json!({"command": command}).to_string());
        for name in names {
            project.edit(name, "").success();
            assert_eq!(project.read(name), "done\n", "{command} on {name}");
        }
        assert!(project.calls().contains(&"tool ./-rf.py".into()));
    }
    assert!(!project.exists("pwned"));
}

#[test]
fn a_name_that_make_would_run_is_not_handed_to_it() {
    let project = Project::with(json!({"command": "make fmt FILE={file}"}));
    project.write("Makefile", "fmt:\n\ttouch $(FILE).done\n");
    if !project.install("make") {
        return;
    }
    project.edit("a.c", "").assert_silent();
    assert!(project.exists("a.c.done"));
    for name in ["$(shell touch pwned).c", "a;touch pwned;.c"] {
        assert_has!(project.edit(name, "").for_user(), "part of its name");
    }
    assert!(!project.exists("pwned"));
}

#[test]
fn the_agent_hears_of_a_rewrite() {
    let project = Project::with_tool(r#"echo tidy >"$file""#);
    assert_has!(project.edit("a.py", "messy").for_model(), "rewrote a.py");
    project.edited("a.py").assert_silent();
    project.stub("tool", r#"echo tidy >"$file"; echo wrong; exit 1"#);
    let ran = project.edit("a.py", "messy");
    assert_has!(ran.stderr, "wrong");
    assert_has!(ran.stderr, "rewrote a.py");
}

#[test]
fn a_tool_that_fails_only_because_it_fixed_something_passes() {
    let project = Project::with_tool(r#"grep -q tidy "$file" || { echo tidy >"$file"; exit 1; }"#);
    assert_has!(project.edit("a.py", "").success().for_model(), "rewrote");
}

#[test]
fn runs_on_one_file_do_not_overlap() {
    let project = Project::with_tool("mkdir busy && sleep 0.3 && rmdir busy");
    project.write("a.py", "");
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| project.edited("a.py").assert_silent());
        }
    });
    assert_eq!(project.calls().len(), 4);
}

#[test]
fn a_notebook_edit_is_checked() {
    let project = Project::with_tool("");
    project.write("a.ipynb", "{}");
    let input = json!({"tool_input": {"notebook_path": project.path("a.ipynb")}});
    project
        .event("PostToolUse.NotebookEdit", input)
        .assert_silent();
    assert_eq!(project.calls(), ["tool a.ipynb"]);
}

#[test]
fn any_detected_tool_removes_imports_only_when_the_turn_ends() {
    let project = Project::detecting("");
    project.stub("pre-commit", DROP_IMPORTS);
    project.write(".pre-commit-config.yaml", "");
    project.prompt().assert_silent();
    project.edit("a.py", "import os\nx = 1\n").assert_silent();
    assert_eq!(project.read("a.py"), "import os\nx = 1\n");
    project.event("Stop.background-tasks", json!({})).success();
    assert_eq!(project.read("a.py"), "import os\nx = 1\n");
    project.stop().success();
    assert_eq!(project.read("a.py"), "x = 1\n");
}

#[test]
fn a_configured_command_does_as_it_is_told() {
    let project = Project::with_tool(DROP_IMPORTS);
    project.edit("a.py", "import os\nx = 1\n").success();
    assert_eq!(project.read("a.py"), "x = 1\n");
}

#[test]
fn on_antigravity_a_failure_waits_for_the_next_model_call() {
    let project = Project::with(json!({"command": "./tool {file}"}));
    project
        .stub_at("tool", "echo E1 bad; exit 1")
        .write("a.py", "");
    let fire = |event, fields| project.fire_on_antigravity(HOOK, event, fields).json();
    let call = json!({"name": "write_to_file", "args": {"TargetFile": project.path("a.py")}});
    assert_eq!(
        fire("PreInvocation", json!({"invocationNum": 0})),
        json!({})
    );
    assert_eq!(fire("PostToolUse", json!({"toolCall": call})), json!({}));
    let delivered = fire("PreInvocation", json!({"invocationNum": 1}));
    assert_has!(
        delivered["injectSteps"][0]["systemMessage"].to_string(),
        "E1 bad"
    );
    assert_eq!(
        fire("PreInvocation", json!({"invocationNum": 2})),
        json!({})
    );

    project.write("b.py", "");
    let command = json!({"name": "run_command", "args": {"CommandLine": "./generate"}});
    fire("PostToolUse", json!({"toolCall": command}));
    assert_has!(
        fire("PreInvocation", json!({"invocationNum": 3})).to_string(),
        "failed on b.py"
    );
}
