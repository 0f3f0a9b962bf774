//! The hooks' effects in the real Claude Code.

use checkrein_tests::{Sandbox, Step, assert_has, eventually, json};

const PLUGIN: &[&str] = &["developer-safety"];

/// An action that writes a file in the project while the model is "thinking".
fn write(sandbox: &Sandbox, path: &str, content: &'static str) -> impl FnOnce() + Send + 'static {
    let path = sandbox.path(path);
    move || {
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(path, content).unwrap();
    }
}

fn subagent(prompt: &str) -> Step {
    Step::tool(
        "Agent",
        json!({"description": "Help", "prompt": prompt, "run_in_background": false}),
    )
}

#[test]
fn a_halt_stops_the_tool_and_ends_the_turn() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(PLUGIN) else {
        return;
    };
    let script = [
        Step::bash("touch before && cd src"),
        Step::bash("touch after").before(write(&sandbox, ".harness/STOP", "wrong branch")),
        Step::say("I am halted."),
    ];
    let run = claude
        .session(&sandbox.project, script)
        .prompts(&["go", "why?"])
        .run()
        .unwrap();
    assert!(sandbox.exists("before") && !sandbox.exists("src/after"));
    assert_eq!(run.model_calls(), 3, "the first turn ends with no retry");
    assert!(run.saw("wrong branch"));
}

#[test]
fn a_halt_holds_in_a_subagent_with_its_own_worktree() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(PLUGIN) else {
        return;
    };
    let mark = sandbox.home.join("mark");
    let touch = || Step::bash(&format!("touch '{}'", mark.display()));
    let launch = json!({"description": "Help", "prompt": "HELPER", "run_in_background": false, "isolation": "worktree"});
    let run = claude
        .session(
            &sandbox.project,
            [Step::tool("Agent", launch), touch(), touch()],
        )
        .subagent(
            "HELPER",
            [
                touch().before(write(&sandbox, ".harness/STOP", "")),
                touch(),
            ],
        )
        .run()
        .unwrap();
    assert!(!mark.exists());
    assert_eq!(
        (run.requests_on("HELPER").count(), run.model_calls()),
        (1, 2)
    );
}

#[test]
fn a_halt_stops_the_inline_shell_of_a_skill() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(PLUGIN) else {
        return;
    };
    sandbox.write(
        ".claude/skills/mark/SKILL.md",
        "---\ndescription: Marks\n---\n!`touch marked`\n",
    );
    let invoke = || {
        claude
            .session(&sandbox.project, [])
            .prompts(&["/mark"])
            .run()
            .unwrap()
    };
    sandbox.checkrein(&["stop"]).success();
    invoke();
    assert!(!sandbox.exists("marked"));
    sandbox.checkrein(&["resume"]).success();
    invoke();
    assert!(sandbox.exists("marked"));
}

#[test]
fn a_note_reaches_the_model_once_whenever_it_arrives() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(PLUGIN) else {
        return;
    };
    sandbox.checkrein(&["steer", "NOTE-AT-PROMPT"]).success();
    let read = json!({"file_path": sandbox.path("README.md")});
    let parallel = Step::bash("echo a")
        .and_tool("Read", read.clone())
        .and_tool("Read", read);
    let script = [
        parallel.before(write(&sandbox, ".harness/STEER.md", "NOTE-MID-TURN")),
        Step::say("Finished.").before(write(&sandbox, ".harness/STEER.md", "NOTE-AT-END")),
        Step::bash("touch kept-going"),
    ];
    let run = claude.session(&sandbox.project, script).run().unwrap();
    assert_eq!(run.times_seen("main", "NOTE-AT-PROMPT"), 1);
    assert_eq!(run.times_seen("main", "NOTE-MID-TURN"), 1);
    assert_eq!(run.times_seen("main", "NOTE-AT-END"), 1);
    assert!(sandbox.exists("kept-going"));
    assert_eq!(
        sandbox
            .sh("cat .harness/STEER.consumed-* | grep -o NOTE | wc -l")
            .trim(),
        "3"
    );
}

#[test]
fn a_subagent_is_shown_a_note_and_the_main_agent_still_gets_it() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(PLUGIN) else {
        return;
    };
    let first = Step::bash("echo a").before(write(&sandbox, ".harness/STEER.md", "USE-TABS"));
    let run = claude
        .session(&sandbox.project, [subagent("HELPER"), Step::bash("echo c")])
        .subagent("HELPER", [first, Step::bash("echo b")])
        .run()
        .unwrap();
    assert_eq!(run.times_seen("HELPER", "USE-TABS"), 1);
    assert_eq!(run.times_seen("main", "USE-TABS"), 1);
}

#[test]
fn undo_takes_back_a_turn_and_keeps_the_persons_own_edit() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(PLUGIN) else {
        return;
    };
    sandbox
        .write("src/main.txt", "the person's edit\n")
        .write(".env", "KEY=made-up\n");
    let script = [Step::bash(
        "echo agent > src/main.txt; echo new > new.txt; rm README.md",
    )];
    claude.session(&sandbox.project, script).run().unwrap();
    assert_eq!(
        sandbox.sh(&format!("git show {}:new.txt", sandbox.snapshots()[0])),
        "new"
    );
    sandbox.checkrein(&["undo"]).success();
    assert_eq!(sandbox.read("src/main.txt"), "the person's edit\n");
    assert!(sandbox.exists("README.md") && sandbox.exists(".env") && !sandbox.exists("new.txt"));
}

#[test]
fn work_is_saved_when_the_api_fails() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(PLUGIN) else {
        return;
    };
    let script = [Step::bash("echo work > work.txt"), Step::http_error(429)];
    claude.session(&sandbox.project, script).run().unwrap();
    eventually("a snapshot", || !sandbox.snapshots().is_empty());
    assert_eq!(
        sandbox.sh(&format!("git show {}:work.txt", sandbox.snapshots()[0])),
        "work"
    );
}

#[test]
fn a_slow_snapshot_at_session_end_outlives_the_host() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(PLUGIN) else {
        return;
    };
    sandbox.sh("git config filter.slow.clean 'sleep 3; cat'; echo '*.slow filter=slow' > .git/info/attributes");
    // A halt ends the turn with no Stop event, so only a process that outlives the host can save this.
    let script = [
        Step::bash("echo work > work.slow"),
        Step::bash("true").before(write(&sandbox, ".harness/STOP", "")),
    ];
    claude.session(&sandbox.project, script).run().unwrap();
    eventually("a snapshot", || !sandbox.snapshots().is_empty());
    let shown = sandbox.sh(&format!("git show {}", sandbox.snapshots()[0]));
    assert!(
        shown.contains("session end") || shown.contains("failed turn"),
        "{shown}"
    );
    assert_has!(shown, "+work");
}

#[test]
fn the_command_reaches_a_session_that_started_further_up() {
    for below in ["mkdir api", "git init -q api"] {
        let sandbox = Sandbox::plain();
        let Some(claude) = sandbox.claude(PLUGIN) else {
            return;
        };
        sandbox.sh(below);
        let person = |arguments: &[&str]| {
            let mut command = sandbox.binary("checkrein");
            command.args(arguments).current_dir(sandbox.path("api"));
            move || assert!(command.output().unwrap().status.success())
        };
        let script = [
            Step::bash("true").before(person(&["steer", "PELICAN"])),
            Step::bash("touch after").before(person(&["stop", "--", "no", "rm", "-rf"])),
        ];
        let run = claude.session(&sandbox.project, script).run().unwrap();
        assert!(run.saw("PELICAN") && !sandbox.exists("after"), "{below}");
        assert_eq!(sandbox.read(".harness/STOP"), "no rm -rf\n");
        sandbox.checkrein_in("api", &["resume"]).success();
    }
}

#[test]
fn the_halt_the_guard_and_snapshots_work_on_the_oldest_supported_release() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.oldest_claude() else {
        return;
    };
    let oldest = checkrein_hosts::Dialect::ALL[0]
        .host()
        .contract()
        .oldest_version;
    assert_has!(claude.subcommand(&["--version"]).unwrap().stdout, oldest);
    let script = [
        Step::bash("echo changed > README.md"),
        Step::bash("mkdir -p .harness && echo {} > .harness/config.json"),
    ];
    claude.session(&sandbox.project, script).run().unwrap();
    assert!(!sandbox.exists(".harness/config.json"), "the guard refuses");
    assert_eq!(sandbox.read("README.md"), "changed\n");
    sandbox.checkrein(&["undo"]).success();
    assert_eq!(sandbox.read("README.md"), "readme\n");

    sandbox.write(".harness/STOP", "");
    let script = [Step::bash("touch halted")];
    let run = claude.session(&sandbox.project, script).run().unwrap();
    assert!(run.model_calls() == 1 && !sandbox.exists("halted"));
}
