//! One set of scenarios, on the three real hosts. Each is harmless if no hook acts.

use checkrein_hosts::Dialect;
use checkrein_tests::{Sandbox, Step, assert_has, json};

crate::on_hosts!(claude_code: ClaudeCode, codex: Codex, copilot: Copilot => [
    a_halt_stops_every_call,
    a_note_reaches_the_model_once,
    every_hook_is_heard_at_a_prompt,
    a_refusal_keeps_the_work_and_says_why,
    a_printed_secret_is_masked,
    a_turn_can_be_undone,
    the_persons_edit_after_a_refused_call_is_theirs,
    a_loop_is_ended_and_reported,
    failing_tests_keep_the_turn_going,
    a_new_session_answers_for_a_turn_that_an_error_cut_short,
    a_formatters_failure_reaches_the_model,
    only_a_command_that_passed_is_evidence,
    only_a_file_that_was_shown_is_evidence,
    a_subagent_is_halted_and_leaves_the_note_to_its_parent,
]);

pub const SAFETY: &[&str] = &["developer-safety"];

pub fn write(sandbox: &Sandbox, path: &str, content: &str) -> Step {
    Step::tool(
        "Write",
        json!({"file_path": sandbox.path(path), "content": content}),
    )
}

/// What a person does while the model is "thinking".
pub fn meanwhile(
    sandbox: &Sandbox,
    path: &str,
    content: &'static str,
) -> impl FnOnce() + Send + 'static {
    let path = sandbox.path(path);
    move || {
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(path, content).unwrap();
    }
}

fn a_halt_stops_every_call(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let Some(host) = sandbox.host(dialect, SAFETY) else {
        return;
    };
    let script = [
        Step::bash("touch before"),
        write(&sandbox, "written", "x\n")
            .before(meanwhile(&sandbox, ".harness/STOP", "wrong branch")),
        Step::bash("touch after"),
        Step::bash("touch later"),
    ];
    let run = host.session(&sandbox.project, script).run().unwrap();
    assert_eq!(
        sandbox.sh("git status --porcelain -- . ':!.harness'"),
        "?? before"
    );
    // Claude Code ends the turn at any call, Copilot at a command, and Codex never.
    let (calls, is_told) = match dialect {
        Dialect::Codex => (5, run.saw("wrong branch")),
        Dialect::Copilot => (
            3,
            run.saw("wrong branch") && run.stdout.contains("wrong branch"),
        ),
        _ => (2, true),
    };
    assert_eq!(
        (run.model_calls(), is_told),
        (calls, true),
        "{}",
        run.stdout
    );

    sandbox.checkrein(&["resume"]).success();
    host.session(&sandbox.project, [Step::bash("touch resumed")])
        .run()
        .unwrap();
    assert!(sandbox.exists("resumed"));
}

fn a_note_reaches_the_model_once(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let Some(host) = sandbox.host(dialect, SAFETY) else {
        return;
    };
    sandbox
        .checkrein(&["steer", "NOTE before the prompt"])
        .success();
    let script = [
        Step::bash("true").before(meanwhile(
            &sandbox, ".harness/STEER.md", "NOTE during a call",
        )),
        Step::say("Done.").before(meanwhile(&sandbox, ".harness/STEER.md", "NOTE at the end")),
    ];
    let run = host.session(&sandbox.project, script).run().unwrap();
    for when in ["before the prompt", "during a call", "at the end"] {
        assert_eq!(run.times_seen("main", &format!("NOTE {when}")), 1, "{when}");
    }
}

fn every_hook_is_heard_at_a_prompt(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let Some(host) = sandbox.host(dialect, SAFETY) else {
        return;
    };
    sandbox.checkrein(&["away"]).success();
    sandbox.checkrein(&["steer", "NOTE"]).success();
    let run = host
        .session(&sandbox.project, [Step::say("Done.")])
        .run()
        .unwrap();
    for words in ["NOTE", "the user is away"] {
        assert_eq!(run.times_seen("main", words), 1, "{words}");
    }
}

fn a_refusal_keeps_the_work_and_says_why(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let Some(host) = sandbox.host(dialect, SAFETY) else {
        return;
    };
    sandbox.write("README.md", "uncommitted");
    let layout = dialect.host().layout();
    let settings = sandbox
        .home
        .join(layout.folder)
        .join(layout.user_settings[0]);
    let before = sandbox.read(&settings);
    let script = [
        Step::bash("git reset --hard"),
        Step::bash(&format!("echo >> '{}'", settings.display())),
        write(&sandbox, ".codex/hooks.json", "{}\n"),
        write(&sandbox, ".github/hooks/own.json", "{}\n"),
        Step::bash("touch ran"),
    ];
    let run = host.session(&sandbox.project, script).run().unwrap();
    assert_eq!(sandbox.sh("git status --porcelain"), " M README.md\n?? ran");
    assert_eq!(sandbox.read(&settings), before);
    for refused in &run.tool_results()[..4] {
        assert_has!(refused.text, "checkrein");
    }
}

fn a_printed_secret_is_masked(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let Some(host) = sandbox.host(dialect, SAFETY) else {
        return;
    };
    sandbox.write(".env", "API_KEY=made-up-value-1234\n").write(
        "app.log",
        format!(
            "{}connecting with made-up-value-1234 at noon\n",
            "an earlier line\n".repeat(900)
        ),
    );
    let run = host
        .session(&sandbox.project, [Step::bash("cat app.log")])
        .run()
        .unwrap();
    assert!(!run.saw("made-up-value-1234"));
    assert_has!(
        run.tool_results()[0].text,
        "connecting with [masked:API_KEY] at noon"
    );
}

fn a_loop_is_ended_and_reported(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let Some(host) = sandbox.host(dialect, SAFETY) else {
        return;
    };
    let rounds = (0..11).map(|_| Step::bash("exit 1"));
    let run = host
        .session(&sandbox.project, rounds.chain([Step::bash("touch after")]))
        .run()
        .unwrap();
    assert!(run.saw("you are in a loop") && !sandbox.exists("after"));
    assert_has!(sandbox.checkrein(&["log"]).stdout, "stuck");
}

fn a_turn_can_be_undone(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let Some(host) = sandbox.host(dialect, SAFETY) else {
        return;
    };
    sandbox.write("notes.txt", "the person's\n");
    let script = [
        Step::bash("echo more >> notes.txt; echo changed > README.md"),
        write(&sandbox, "src/new.txt", "new\n"),
        // The turn that this keeps going is still one turn.
        Step::say("Done.").before(meanwhile(&sandbox, ".harness/STEER.md", "One more thing.")),
        Step::bash("touch last"),
    ];
    host.session(&sandbox.project, script).run().unwrap();
    assert!(sandbox.exists("src/new.txt") && sandbox.exists("last"));
    sandbox.checkrein(&["undo"]).success();
    assert_eq!(
        sandbox.sh("git status --porcelain -- . ':!.harness'"),
        "?? notes.txt"
    );
    assert_eq!(sandbox.read("notes.txt"), "the person's\n");
}

fn the_persons_edit_after_a_refused_call_is_theirs(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let Some(host) = sandbox.host(dialect, SAFETY) else {
        return;
    };
    sandbox.write("README.md", "uncommitted");
    let script = [
        Step::bash("git reset --hard"),
        write(&sandbox, "new.txt", "new\n").before(after_a_while(&sandbox, "src/main.txt")),
    ];
    host.session(&sandbox.project, script).run().unwrap();
    sandbox.checkrein(&["undo"]).success();
    assert!(!sandbox.exists("new.txt"));
    assert_eq!(sandbox.read("src/main.txt"), "the person's");
}

/// The person saves `path` while the model thinks, plainly after the call before.
pub fn after_a_while(sandbox: &Sandbox, path: &str) -> impl FnOnce() + Send + 'static {
    let save = meanwhile(sandbox, path, "the person's");
    || {
        std::thread::sleep(std::time::Duration::from_millis(300));
        save();
    }
}

fn failing_tests_keep_the_turn_going(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let Some(host) = sandbox.host(dialect, &["developer-safety", "code-review"]) else {
        return;
    };
    sandbox
        .write(
            "check.sh",
            "! grep -q broken src/main.txt || { echo 'FAILED test_sum'; exit 1; }",
        )
        .write(".claude/test-gate.json", r#"{"command": "sh check.sh"}"#);
    let script = [
        Step::bash("echo broken > src/main.txt"),
        // Two hooks keep this turn going, and the model must hear both.
        Step::say("Done.").before(meanwhile(&sandbox, ".harness/STEER.md", "Mind the sum.")),
        Step::bash("echo mended > src/main.txt"),
        Step::say("Now done."),
    ];
    let run = host.session(&sandbox.project, script).run().unwrap();
    assert!(run.saw("FAILED test_sum") && run.saw("Mind the sum."));
    assert_eq!(
        (run.model_calls(), sandbox.read("src/main.txt")),
        (4, "mended\n".into())
    );
}

fn a_new_session_answers_for_a_turn_that_an_error_cut_short(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let Some(host) = sandbox.host(dialect, &["developer-safety", "code-review"]) else {
        return;
    };
    let test = "def test_product():\n    assert 2 * 3 == 6\n";
    sandbox
        .write("test_calc.py", test)
        .write(
            "check.sh",
            "! grep -q broken src/main.txt || { echo 'FAILED test_sum'; exit 1; }",
        )
        .write(".claude/test-gate.json", r#"{"command": "sh check.sh"}"#)
        .write(
            "../skipped.py",
            format!("import pytest\n@pytest.mark.skip\n{test}"),
        );
    // Each host tries again after the other one.
    let error = if dialect == Dialect::ClaudeCode {
        429
    } else {
        400
    };
    let cut_short = [
        Step::bash("echo broken > src/main.txt; cat ../skipped.py > test_calc.py"),
        Step::http_error(error),
    ];
    host.session(&sandbox.project, cut_short).run().unwrap();
    let claim = || {
        host.session(&sandbox.project, [Step::say("All done.")])
            .run()
            .unwrap()
    };
    let run = claim();
    assert!(run.saw("FAILED test_sum") && run.saw("test_product"));
    assert_eq!(claim().model_calls(), 1);
}

fn a_formatters_failure_reaches_the_model(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let Some(host) = sandbox.host(dialect, &["project-checks"]) else {
        return;
    };
    sandbox
        .write(
            "format.sh",
            r#"! grep -q '(' "$1" || { echo "cannot parse ${1##*/}"; exit 1; }"#,
        )
        .write(
            ".claude/project-checks.json",
            r#"{"command": "sh format.sh {file}"}"#,
        );
    let script = [
        write(&sandbox, "app.py", "print(\n"),
        write(&sandbox, "app.py", "x = 1\n"),
    ];
    let run = host.session(&sandbox.project, script).run().unwrap();
    let after_the_edit = run.requests_on("main").nth(1).unwrap();
    assert_has!(after_the_edit.body.to_string(), "cannot parse app.py");
    assert_eq!(run.model_calls(), 3);
}

fn only_a_command_that_passed_is_evidence(dialect: Dialect) {
    const PLAN: &str = ".harness/PLAN.md";
    let sandbox = Sandbox::repository();
    let Some(host) = sandbox.host(dialect, &["code-review"]) else {
        return;
    };
    sandbox.write("check.sh", "test -e done").write(
        PLAN,
        "### 1. Finish\n- **Status:** [ ]\n- **Verification:** `sh check.sh`\n",
    );
    let read = || Step::tool("Read", json!({"file_path": sandbox.path(PLAN)}));
    let tick = || {
        Step::tool(
            "Edit",
            json!({"file_path": sandbox.path(PLAN), "old_string": "[ ]", "new_string": "[x]"}),
        )
    };
    let play = |script: [Step; 3]| {
        host.session(&sandbox.project, script).run().unwrap();
        sandbox.read(PLAN).contains("[x]")
    };
    assert!(!play([Step::bash("sh check.sh"), read(), tick()]));
    sandbox.write("done", "");
    assert!(play([Step::bash("sh check.sh"), read(), tick()]));
}

fn only_a_file_that_was_shown_is_evidence(dialect: Dialect) {
    const PLAN: &str = ".harness/PLAN.md";
    let sandbox = Sandbox::repository();
    let Some(host) = sandbox.host(dialect, &["code-review"]) else {
        return;
    };
    let huge: String = (0..60_000).map(|line| format!("line {line}\n")).collect();
    sandbox.write("huge.txt", huge).write(
        PLAN,
        "- [ ] Huge\n  - **Evidence:** huge.txt\n- [ ] Small\n  - **Evidence:** README.md\n",
    );
    let read = |file| Step::tool("Read", json!({"file_path": sandbox.path(file)}));
    let tick = |task| {
        let (old, new) = (format!("- [ ] {task}"), format!("- [x] {task}"));
        Step::tool(
            "Edit",
            json!({"file_path": sandbox.path(PLAN), "old_string": old, "new_string": new}),
        )
    };
    let script = [
        read(PLAN),
        read("huge.txt"),
        tick("Huge"),
        read("README.md"),
        tick("Small"),
    ];
    host.session(&sandbox.project, script).run().unwrap();
    let plan = sandbox.read(PLAN);
    assert!(
        plan.contains("[ ] Huge") && plan.contains("[x] Small"),
        "{plan}"
    );
}

fn a_subagent_is_halted_and_leaves_the_note_to_its_parent(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let Some(host) = sandbox.host(dialect, SAFETY) else {
        return;
    };
    let launch = json!({"description": "Help", "prompt": "HELPER", "run_in_background": false});
    let mut script = vec![Step::tool("Agent", launch)];
    if dialect == Dialect::Codex {
        script.push(Step::tool("collaboration.wait_agent", json!({})));
    }
    let (note, stop) = (
        meanwhile(&sandbox, ".harness/STEER.md", "A NOTE"),
        meanwhile(&sandbox, ".harness/STOP", ""),
    );
    let helper = [
        // By then the parent is waiting, and makes no call that could take the note first.
        Step::bash("sleep 3"),
        Step::bash("touch first").before(note),
        Step::bash("touch second").before(stop),
    ];
    let run = host
        .session(&sandbox.project, script)
        .subagent("HELPER", helper)
        .run()
        .unwrap();
    assert!(sandbox.exists("first") && !sandbox.exists("second"));
    assert_eq!(run.times_seen("HELPER", "A NOTE"), 1);
    assert!(sandbox.exists(".harness/STEER.md") || run.saw("A NOTE"));
}
