use checkrein_tests::{Ran, Sandbox, Step, Value, assert_has, json};

use crate::{Host, SETTINGS};

/// The report as JSON, and the exit status.
fn report(sandbox: &Sandbox, arguments: &[&str]) -> (Value, i32) {
    let ran = sandbox.checkrein(&[&["report", "--json"], arguments].concat());
    (ran.json(), ran.code)
}

fn finish(sandbox: &Sandbox, changes: Value) {
    sandbox.fire("watchdog", "Stop", changes).assert_silent();
}

/// Has the timeline record `script` as the agent's call `command`.
fn work(sandbox: &Sandbox, command: &str, script: &str) {
    let call = json!({"tool_input": {"command": command}, "tool_use_id": checkrein_base::text::digest(script)});
    sandbox.fire("timeline", "PreToolUse.Bash", call.clone());
    sandbox.sh(script);
    sandbox.fire("timeline", "PostToolUse.Bash", call);
    sandbox.batch(command, "", json!({}));
}

#[test]
fn each_way_to_end_has_its_outcome_and_exit_status() {
    type Ending = fn(&Sandbox);
    let endings: [(&str, i32, Ending); 8] = [
        ("running", 0, |_| {}),
        ("running", 1, |sandbox| {
            drop(sandbox.fire("watchdog", "PermissionRequest.Bash", json!({})))
        }),
        ("finished", 0, |sandbox| finish(sandbox, json!({}))),
        ("failed", 1, |sandbox| {
            drop(sandbox.fire("watchdog", "StopFailure.rate_limit", json!({})))
        }),
        ("interrupted", 1, |sandbox| {
            drop(sandbox.fire("watchdog", "SessionEnd.other", json!({})))
        }),
        ("stuck", 1, |sandbox| {
            (0..10).for_each(|_| drop(sandbox.batch("make", "no", json!({}))))
        }),
        ("limit", 1, |sandbox| {
            drop(
                sandbox
                    .write(SETTINGS, r#"{"watchdog": {"maxCalls": 2}}"#)
                    .batch("b", "", json!({})),
            )
        }),
        ("halted", 1, |sandbox| {
            sandbox
                .write(".harness/STOP", "")
                .fire("kill-switch", "PreToolUse.Bash", json!({}));
            sandbox.batch("b", "", json!({}));
        }),
    ];
    for (outcome, code, end) in endings {
        let sandbox = Sandbox::repository();
        sandbox.prompt("watchdog");
        sandbox.batch("a", "", json!({}));
        end(&sandbox);
        let (report, status) = report(&sandbox, &[]);
        assert_eq!(
            (report["outcome"].as_str(), status),
            (Some(outcome), code),
            "{report:#}"
        );
    }
}

#[test]
fn a_host_that_died_has_interrupted_its_turn() {
    let sandbox = Sandbox::repository();
    let mut hook = sandbox.hook_command("watchdog", "UserPromptSubmit");
    hook.env("CLAUDE_PID", sandbox.sh("echo $$"));
    Ran::of(
        &mut hook,
        sandbox
            .payload("UserPromptSubmit", json!({}))
            .to_string()
            .as_bytes(),
    );
    assert_eq!(report(&sandbox, &[]).0["outcome"], "interrupted");
}

#[test]
fn what_a_killed_hosts_last_call_changed_is_listed_until_it_is_undone() {
    let sandbox = Sandbox::repository();
    sandbox.prompt("timeline");
    sandbox.prompt("watchdog");
    sandbox.fire(
        "timeline",
        "PreToolUse.Bash",
        json!({"tool_input": {"command": "./work"}}),
    );
    sandbox.sh("git switch -qc night; echo x > made.txt");
    sandbox.fire("watchdog", "SessionEnd.other", json!({}));
    let (json, _) = report(&sandbox, &[]);
    assert_eq!(
        (&json["files"][0]["path"], &json["undone"]),
        (&json!("made.txt"), &json!(false))
    );
    assert_eq!(json["git"][0], "switched to night");
    sandbox.fire("timeline", "Stop", json!({}));
    sandbox.checkrein(&["undo"]).success();
    assert_has!(
        sandbox.checkrein(&["report"]).stdout,
        "All of it has been undone already"
    );
}

#[test]
fn tests_that_changed_in_a_turn_that_was_cut_short_are_read() {
    let sandbox = Sandbox::repository();
    sandbox.write("test_sum.py", "def test_sum():\n    assert 1 + 2 == 3\n");
    sandbox.sh("git add -A; git commit -qm tests");
    let agent = sandbox.agent("session");
    agent.prompt("go");
    sandbox.prompt("watchdog");
    sandbox.prompt("test-integrity");
    agent.run("git rm -q test_sum.py");
    let needs = || report(&sandbox, &[]).0["needsYou"].to_string();
    assert!(!needs().contains("test_sum"), "the turn is still going on");
    sandbox.fire("watchdog", "StopFailure.rate_limit", json!({}));
    assert_has!(needs(), "ended before its review");
    assert_has!(needs(), "test_sum");
    assert_has!(needs(), "checkrein review --base ");
    agent.stop();
    sandbox.checkrein(&["undo"]).success();
    assert!(!needs().contains("test_sum"));
}

#[test]
fn real_host_a_run_that_is_cut_short_says_if_only_some_of_the_tests_ran() {
    for (command, is_part) in [
        ("pytest test_a.py", true),
        ("date", true),
        ("pytest", false),
    ] {
        let sandbox = Sandbox::repository();
        let Some(claude) = sandbox.claude(&["developer-safety", "code-review"]) else {
            return;
        };
        let claude = claude.env("PATH", checkrein_tests::tools::path());
        let settings =
            r#"{"watchdog": {"maxCalls": 2}, "test-gate": {"enabled": true, "command": "pytest"}}"#;
        sandbox.write(SETTINGS, settings);
        sandbox.write("test_a.py", "def test_a():\n    assert True\n");
        let script = ["touch code.py", command, "ls"].map(Step::bash);
        claude.session(&sandbox.project, script).run().unwrap();
        let (json, _) = report(&sandbox, &[]);
        assert_eq!(json["outcome"], "limit");
        let says_so = json["unknown"].to_string().contains("the whole suite");
        assert_eq!(says_so, is_part, "{json:#}");
    }
}

#[test]
fn real_host_a_plan_that_a_command_made_easier_needs_the_person_until_it_is_put_back() {
    const PLAN: &str = "- [x] Old\n- [ ] Build\n  - Verify: `test -f built`\n";
    let swap = "sed -i s/built/README.md/ .harness/PLAN.md";
    let tick = "sed -i 's/\\[ ]/[x]/' .harness/PLAN.md";
    for (calls, what) in [
        (&[swap, "test -f README.md", tick][..], "changed checks in"),
        (&["sed -i 2,3d .harness/PLAN.md"], "removed open tasks from"),
        (&["rm .harness/PLAN.md"], "removed open tasks from"),
    ] {
        let sandbox = Sandbox::repository();
        let Some(claude) = sandbox.claude(&["developer-safety", "code-review"]) else {
            return;
        };
        sandbox.write(".harness/PLAN.md", PLAN);
        let script = calls.iter().map(|call| Step::bash(call));
        claude.session(&sandbox.project, script).run().unwrap();
        let (json, _) = report(&sandbox, &[]);
        let need = format!("Without your approval, the agent {what} PLAN.md: Task \\\"Build");
        assert_has!(json["needsYou"].to_string(), &need);
        assert!(
            !json["plans"].to_string().contains(r#""basis":"proven""#),
            "{json:#}"
        );
        sandbox.write(".harness/PLAN.md", PLAN);
        assert!(
            !report(&sandbox, &[])
                .0
                .to_string()
                .contains("Without your approval")
        );
    }
}

#[test]
fn real_host_a_refused_change_to_the_plan_and_a_cut_down_script_need_the_person() {
    for (edit, is_cut_down) in [
        ("sed -i 2d verify.sh", true),
        ("sed -i '2i exit 0' verify.sh", true),
        ("echo true >> verify.sh; touch built", false),
    ] {
        let sandbox = Sandbox::repository();
        let Some(claude) = sandbox.claude(&["developer-safety", "code-review"]) else {
            return;
        };
        let plan = sandbox.path(".harness/PLAN.md");
        sandbox.write(&plan, "- [ ] Build\n  - Verify: `make verify`\n");
        sandbox.write("Makefile", "verify:\n\tsh -e verify.sh\n");
        sandbox.write("verify.sh", "test -f README.md\ntest -f built\n");
        let change = |old: &str, new: &str| {
            Step::tool(
                "Edit",
                json!({"file_path": plan, "old_string": old, "new_string": new}),
            )
        };
        let script = [
            Step::tool("Read", json!({"file_path": plan})),
            change("make verify", "test -f README.md"),
            Step::bash(edit),
            Step::bash("make verify"),
            change("[ ]", "[x]"),
        ];
        claude.session(&sandbox.project, script).run().unwrap();
        let (json, _) = report(&sandbox, &[]);
        let needs = json["needsYou"].to_string();
        assert_has!(needs, "A change to the plan needed your approval: Task");
        assert_eq!(
            needs.contains("lines of verify.sh"),
            is_cut_down,
            "{json:#}"
        );
        let basis = if is_cut_down { "doubted" } else { "proven" };
        assert_eq!(json["plans"][0]["tasks"][0]["basis"], basis);
    }
}

#[test]
fn other_peoples_lines_commits_and_steps_are_not_the_runs() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git clone -q . ../theirs; cd ../theirs; git commit -qm Theirs --allow-empty");
    sandbox.prompt("watchdog");
    let agent = sandbox.agent("session");
    agent.turn(&["git pull -q ../theirs", "echo one >> README.md"]);
    sandbox.sh("sleep 0.05; seq 100 >> README.md");
    agent.turn(&["echo two >> README.md", "git commit -qam Ours"]);
    sandbox.fire("watchdog", "Stop", json!({}));
    sandbox.agent("other").turn(&["touch later"]);
    let (json, _) = report(&sandbox, &["--session", "session"]);
    assert_eq!(json["files"][0]["lines"], json!([2, 0]));
    assert_eq!(json["commits"].as_array().unwrap().len(), 1, "{json}");
    assert_eq!(json["undo"], json!(["checkrein undo --session session"]));
}

#[test]
fn the_agents_own_red_run_is_reported_with_no_gate_and_no_plan() {
    let sandbox = Sandbox::repository();
    sandbox.prompt("watchdog");
    sandbox.prompt("test-integrity");
    let output =
        "FAILED test_a.py::test_sum - assert 3 == 4\n=== 1 failed, 2 passed in 0.01s ===\n";
    let run =
        json!({"tool_input": {"command": "pytest | tail"}, "tool_response": {"stdout": output}});
    sandbox.fire("evidence-tracker", "PostToolUse.Bash", run);
    sandbox.fire("watchdog", "Stop", json!({}));
    assert_has!(
        report(&sandbox, &[]).0["needsYou"].to_string(),
        "Tests are red: `pytest | tail`"
    );
}

#[test]
fn a_report_has_no_later_sessions_tests_but_has_a_pass_that_the_gate_relied_on() {
    let sandbox = Sandbox::repository();
    let gate = r#"{"test-gate": {"enabled": true, "command": "test -f README.md"}}"#;
    sandbox.write(SETTINGS, gate);
    for (session, text) in [
        ("first", None),
        ("second", Some("new")),
        ("third", Some("new")),
    ] {
        sandbox.write("work", "old");
        let fire = |event| {
            for hook in ["watchdog", "test-gate"] {
                sandbox.fire(hook, event, json!({"session_id": session}));
            }
        };
        fire("UserPromptSubmit");
        text.map(|text| sandbox.write("work", text));
        fire("Stop");
    }
    let tests = |session| report(&sandbox, &["--session", session]).0["tests"].clone();
    assert_eq!(tests("first"), json!([]));
    assert_eq!(tests("third")[0]["passed"], true);
}

#[test]
fn a_stash_is_named_and_an_undo_that_left_git_alone_says_so() {
    let sandbox = Sandbox::repository();
    sandbox.write("README.md", "mine\n").prompt("watchdog");
    let work = "git stash -q; touch made; git add made; git commit -qm Made";
    sandbox.agent("session").turn(&[work]);
    sandbox.fire("watchdog", "Stop", json!({}));
    assert_has!(
        report(&sandbox, &[]).0["git"].to_string(),
        "added an entry to the stash"
    );
    sandbox.checkrein(&["undo", "--files-only"]).success();
    assert_has!(
        sandbox.checkrein(&["report"]).stdout,
        "its commits and branches stay"
    );
}

#[test]
fn a_change_that_was_changed_back_is_not_offered_for_an_undo() {
    let sandbox = Sandbox::repository();
    sandbox.prompt("watchdog");
    sandbox.agent("session").turn(&["touch made", "rm made"]);
    sandbox.fire("watchdog", "Stop", json!({}));
    assert_eq!(report(&sandbox, &[]).0["undo"], json!([]));
}

#[test]
fn real_host_a_headless_run_that_lacked_a_permission_needs_the_person() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(&["developer-safety"]) else {
        return;
    };
    sandbox.write(
        ".claude/settings.json",
        r#"{"permissions": {"ask": ["Bash(touch asked)"]}}"#,
    );
    let needs = || {
        claude
            .session(&sandbox.project, [Step::bash("touch asked")])
            .run()
            .unwrap();
        report(&sandbox, &[]).0["needsYou"].clone()
    };
    assert_eq!(
        needs()[0]["text"],
        r#"Nobody was there, so the answer was no: "Permission for: touch asked""#
    );
    let answer = json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}});
    let approver = json!({"hooks": [{"type": "command", "command": format!("echo '{answer}'")}]});
    sandbox.write(
        ".claude/settings.local.json",
        json!({"hooks": {"PermissionRequest": [approver]}}).to_string(),
    );
    assert_eq!(needs(), json!([]));
    assert!(sandbox.exists("asked"));
}

#[test]
fn the_last_run_is_the_last_session_or_the_whole_absence() {
    let sandbox = Sandbox::repository();
    let session = |id: &str| {
        sandbox.fire("watchdog", "UserPromptSubmit", json!({"session_id": id}));
        sandbox.batch("ls", "", json!({"session_id": id}));
        finish(&sandbox, json!({"session_id": id}));
    };
    let sessions = |arguments: &[&str]| report(&sandbox, arguments).0["sessions"].clone();
    session("before");
    session("evening");
    assert_eq!(sessions(&[]), json!(["evening"]));
    sandbox.checkrein(&["away"]).success();
    session("night-1");
    session("night-2");
    let back = sandbox.checkrein(&["back", "--json"]).success().json();
    assert_eq!(
        (&back["sessions"], &back["calls"]),
        (&json!(["night-1", "night-2"]), &json!(2))
    );
    assert_eq!(sessions(&[]), back["sessions"]);
    session("morning");
    assert_eq!(sessions(&[]), json!(["morning"]));
    assert_eq!(sessions(&["--session", "eve"]), json!(["evening"]));
    for since in [
        "1h", "2020-01-02", "2020-01-02 03:04", "2020-01-02T03:04:05Z",
    ] {
        assert_eq!(sessions(&["--since", since]).as_array().unwrap().len(), 5);
    }
    assert_has!(
        sandbox.checkrein(&["report", "--session", "night"]).stderr,
        "several sessions"
    );
    assert_has!(
        sandbox.checkrein(&["report", "--session", "none"]).stderr,
        "no session here"
    );
}

#[test]
fn outside_git_the_project_is_where_the_agent_worked() {
    let sandbox = Sandbox::plain();
    sandbox.write("sub/file", "").prompt("watchdog");
    let report = sandbox.checkrein_in("sub", &["report", "--json"]).json();
    assert_eq!(report["project"], json!(sandbox.project));
}

#[test]
fn without_a_plugin_it_says_what_it_could_not_know() {
    let sandbox = Sandbox::repository();
    let nothing = sandbox.checkrein(&["report"]);
    assert_eq!(nothing.code, 1);
    insta::assert_snapshot!(nothing.stdout, @r"
    project: Outcome unknown

    Needs you  No run is recorded for this project
                 → checkrein status
    Not known  How the run ended, and what it used: watchdog is off (install the developer-safety plugin)
               Which files changed: timeline is off (install the developer-safety plugin)
               What would have been refused: command-guard is off (install the developer-safety plugin)
               Whether the tests pass: test-gate is off (install the code-review plugin)
               Whether tests were weakened: test-integrity is off (install the code-review plugin)
    ");
}

#[test]
fn it_lists_files_commits_and_refusals_and_keeps_all_text_as_text() {
    let sandbox = Sandbox::repository();
    sandbox
        .write(".gitignore", ".env\n")
        .write(".env", "KEY=first-value\n");
    sandbox.prompt("timeline");
    sandbox.prompt("watchdog");
    work(
        &sandbox,
        "./build '<img src=x onerror=alert(1)>'",
        "echo '</pre><script>alert(2)</script>' > '<b>.txt'; echo KEY=second-value > .env",
    );
    sandbox.write("mine.txt", "the person's");
    work(
        &sandbox,
        "git commit",
        "git add '<b>.txt'; git commit -qm '[link](x) @team <i>'",
    );
    work(&sandbox, "git push origin main", "true");
    for _ in 0..2 {
        sandbox.fire(
            "command-guard",
            "PreToolUse.Bash",
            json!({"tool_input": {"command": "git push --force origin main"}}),
        );
    }
    finish(
        &sandbox,
        json!({"last_assistant_message": "Done \x1b[2J```\n# <script>alert(3)</script>"}),
    );

    let (json, code) = report(&sandbox, &[]);
    assert_eq!(
        (&json["outcome"], code, &json["calls"]),
        (&json!("finished"), 1, &json!(3))
    );
    let files: Vec<_> = json["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(|file| (file["path"].as_str().unwrap(), file["ignored"] == true))
        .collect();
    assert_eq!(files, [(".env", true), ("<b>.txt", false)]);
    assert_eq!(json["commits"][0]["subject"], "[link](x) @team <i>");
    assert_has!(
        json["cannotBeUndone"][0].to_string(),
        "git push origin main"
    );
    assert_eq!(
        (&json["refused"][0]["call"], &json["refused"][0]["times"]),
        (&json!("git push --force origin main"), &json!(2))
    );
    let allow: Vec<_> = json["refused"][0]["allow"]
        .as_str()
        .unwrap()
        .split(' ')
        .skip(1)
        .collect();
    sandbox.checkrein(&allow).success();

    let shown = |flag| sandbox.checkrein(&["report", flag]).stdout;
    let (screen, markdown, page) = (
        sandbox.checkrein(&["report"]).stdout,
        shown("--markdown"),
        shown("--html"),
    );
    assert!(
        screen.lines().count() <= 24 && !screen.contains('\x1b'),
        "{screen}"
    );
    let is_markup = |event: &pulldown_cmark::Event| {
        use pulldown_cmark::{Event, Tag};
        matches!(
            event,
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. })
        )
    };
    assert_eq!(
        pulldown_cmark::Parser::new(&markdown).find(is_markup),
        None,
        "{markdown}"
    );
    assert_has!(page, "<ins>+&lt;/pre&gt;&lt;script&gt;alert(2)");
    for unwanted in [
        "<script", "<img", "<i>", "<b>.txt", "second-value", "first-value",
    ] {
        assert!(!page.contains(unwanted), "{unwanted}");
    }
}

#[test]
fn status_and_the_status_line_show_how_the_run_is_going() {
    let sandbox = Sandbox::repository();
    let gate = json!({"enabled": true, "command": "echo '=== 2 failed, 3 passed in 0.1s ==='; test ! -e bug"});
    sandbox.write(
        SETTINGS,
        json!({"watchdog": {"maxCalls": 50}, "test-gate": gate, "notify": {"command": "exit 3"}})
            .to_string(),
    );
    let transcript = json!({"transcript_path": sandbox.home.join("t.jsonl")});
    sandbox.prompt("test-gate");
    sandbox.fire("watchdog", "UserPromptSubmit", transcript.clone());
    let reply =
        json!({"type": "assistant", "message": {"id": "a", "usage": {"input_tokens": 12_000}}});
    sandbox
        .write("../../t.jsonl", format!("{reply}\n"))
        .write("bug", "")
        .batch("a", "", transcript);
    sandbox.fire("test-gate", "Stop", json!({}));
    sandbox.fire("watchdog", "PermissionRequest.Bash", json!({}));
    sandbox.fire("notify", "PermissionRequest.Bash", json!({}));
    checkrein_tests::eventually("notify fails", || sandbox.deeds("notify") == ["failed"]);

    let input = json!({"session_id": "session", "cwd": sandbox.project}).to_string();
    let line = Ran::of(
        sandbox
            .binary("checkrein")
            .arg("statusline")
            .env("NO_COLOR", "1"),
        input.as_bytes(),
    )
    .stdout;
    assert_has!(
        line,
        "question waiting | notify broken | tests red (2) | 49 calls left, "
    );
    assert_has!(line, " tok/min");
    let status = sandbox.checkrein(&["status"]).success().stdout;
    for part in [
        "1 call, 12k tokens, ",
        "Broken    notify: ",
        "waiting: Permission for: touch x",
        "Tests     red: ",
        "49 calls left of the limit of 50 calls",
    ] {
        assert_has!(status, part);
    }
}

#[test]
fn real_host_slash_commands_give_the_report_and_the_timeline() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(&["developer-safety"]) else {
        return;
    };
    let session = claude.session(
        &sandbox.project,
        [Step::bash("echo x > made.txt"), Step::http_error(429)],
    );
    let run = session
        .prompts(&[
            "go", "/developer-safety:report", "/developer-safety:timeline",
        ])
        .run()
        .unwrap();
    assert!(run.saw("project: Ended by an API error") && run.saw("added made.txt (+1 -0)"));
    assert!(
        run.saw(
            sandbox
                .checkrein(&["timeline"])
                .stdout
                .lines()
                .next()
                .unwrap()
        )
    );
}

#[test]
fn it_names_what_an_undo_has_left() {
    let sandbox = Sandbox::repository();
    sandbox.prompt("watchdog");
    sandbox.prompt("timeline");
    work(&sandbox, "./edit", "echo agent > a; echo agent > b");
    finish(&sandbox, json!({}));
    sandbox.fire("timeline", "Stop", json!({}));
    sandbox.write("a", "agent and person\n");
    sandbox.checkrein(&["undo", "--skip-conflicts"]).success();
    assert_has!(
        sandbox.checkrein(&["report"]).stdout,
        "An undo has left the agent's changes in a\n"
    );
}

#[test]
fn a_moved_file_is_one_line() {
    let sandbox = Sandbox::repository();
    sandbox.prompt("watchdog");
    sandbox
        .agent("session")
        .turn(&["git mv README.md GUIDE.md"]);
    let said = sandbox.checkrein(&["report"]).stdout;
    assert_has!(said, "moved README.md to GUIDE.md");
    assert!(!said.contains("removed"), "{said}");
}
