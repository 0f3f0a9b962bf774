//! Limits, the real stop and the report, on the three real hosts. Each is harmless if no hook acts.

use checkrein_hosts::Dialect;
use checkrein_tests::{Sandbox, Step, Value, assert_has, eventually, json};

crate::on_hosts!(claude_code: ClaudeCode, codex: Codex, copilot: Copilot => [
    no_call_runs_past_a_limit_on_tokens,
    a_refused_call_that_keeps_coming_is_a_loop,
    stop_now_ends_the_running_command,
    a_run_is_not_finished_while_its_tests_run,
    a_note_waits_out_a_limit_and_the_person_is_told_which_it_was,
    only_the_real_end_of_a_turn_is_announced_and_quoted,
    a_note_that_an_api_error_kept_from_the_model_comes_again,
    the_report_names_a_refusal_a_skipped_test_and_an_api_error,
]);

const SAFETY: &[&str] = &["developer-safety"];
const SETTINGS: &str = ".harness/config.json";

fn no_call_runs_past_a_limit_on_tokens(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let Some(host) = sandbox.host(dialect, SAFETY) else {
        return;
    };
    sandbox.write(SETTINGS, r#"{"watchdog": {"maxTokens": 20000}}"#);
    // A host may write a reply's count a moment late.
    let until_counted = "cd; for _ in $(seq 600); do
        grep -rqs '2345[6]' .claude/projects .codex/sessions .copilot/session-state && break; sleep 0.1; done";
    let script = [
        Step::bash("touch before"),
        Step::bash(until_counted).input_tokens(23_456),
        Step::bash("touch after"),
    ];
    host.session(&sandbox.project, script).run().unwrap();
    assert!(sandbox.exists("before") && !sandbox.exists("after"));
    let report = sandbox.checkrein(&["report", "--json"]).json();
    assert_eq!(report["outcome"], "limit", "{report:#}");
}

/// The events that `notify` has sent, once there is one.
fn heard(sandbox: &Sandbox) -> Vec<Value> {
    let read = || fs_err::read_to_string(sandbox.path("../heard")).unwrap_or_default();
    eventually("the person is called", || read().trim_end().ends_with('}'));
    let events = read();
    let events = serde_json::Deserializer::from_str(&events).into_iter();
    events.map(Result::unwrap).collect()
}

fn a_note_waits_out_a_limit_and_the_person_is_told_which_it_was(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let Some(host) = sandbox.host(dialect, &["developer-safety", "developer-workflows"]) else {
        return;
    };
    sandbox.write(SETTINGS, r#"{"notify": {"command": "cat >> ../heard"}}"#);
    sandbox.checkrein(&["away", "--calls", "2"]).success();
    let note = crate::scenarios::meanwhile(&sandbox, ".harness/STEER.md", "NOTE");
    let script = [
        Step::bash("true"),
        Step::bash("pwd").before(note),
        Step::bash("touch after"),
    ];
    host.session(&sandbox.project, script).run().unwrap();
    assert_eq!(heard(&sandbox)[0]["event"], "limit");
    let refused = host
        .session(&sandbox.project, [Step::say("No.")])
        .run()
        .unwrap();
    assert_eq!(refused.model_calls(), 0);
    assert_has!(
        sandbox.checkrein(&["back"]).stdout,
        "Your note has not reached the agent"
    );
    let next = host
        .session(&sandbox.project, [Step::say("Yes.")])
        .run()
        .unwrap();
    assert_eq!(next.times_seen("main", "NOTE"), 1);
}

fn a_note_that_an_api_error_kept_from_the_model_comes_again(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let Some(host) = sandbox.host(dialect, SAFETY) else {
        return;
    };
    sandbox.checkrein(&["steer", "NOTE"]).success();
    let error = if dialect == Dialect::ClaudeCode {
        429
    } else {
        400
    };
    host.session(&sandbox.project, [Step::http_error(error)])
        .run()
        .unwrap();
    assert_has!(
        sandbox.checkrein(&["report"]).stdout,
        "Your note has not reached the agent"
    );
    assert_has!(sandbox.checkrein(&["status"]).stdout, "waiting: NOTE");
    for times in [1, 0] {
        let next = host
            .session(&sandbox.project, [Step::say("Yes.")])
            .run()
            .unwrap();
        assert_eq!(next.times_seen("main", "NOTE"), times);
    }
}

fn only_the_real_end_of_a_turn_is_announced_and_quoted(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let Some(host) = sandbox.host(dialect, &["developer-safety", "developer-workflows"]) else {
        return;
    };
    let settings = r#"{"notify": {"command": "cat >> ../heard", "longTurnSeconds": 0}}"#;
    sandbox
        .write(SETTINGS, settings)
        .write(".harness/PLAN.md", "- [ ] More\n");
    sandbox.checkrein(&["away"]).success();
    let slowly = || std::thread::sleep(std::time::Duration::from_secs(3));
    let script = [Step::say("EARLY"), Step::say("FINAL").before(slowly)];
    host.session(&sandbox.project, script).run().unwrap();
    assert_has!(heard(&sandbox)[0]["message"].to_string(), "FINAL");
    assert_eq!(
        sandbox.checkrein(&["report", "--json"]).json()["lastWords"],
        "FINAL"
    );
}

fn a_run_is_not_finished_while_its_tests_run(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let Some(host) = sandbox.host(
        dialect,
        &["developer-safety", "code-review", "developer-workflows"],
    ) else {
        return;
    };
    let waits = "touch ../started; until test -f ../go; do sleep 0.05; done; ! test -f work";
    sandbox.write(
        SETTINGS,
        r#"{"notify": {"command": "cat >> ../heard", "longTurnSeconds": 0}}"#,
    );
    sandbox.write(
        ".claude/test-gate.json",
        json!({"command": waits}).to_string(),
    );
    let report = std::thread::scope(|threads| {
        threads.spawn(|| {
            host.session(
                &sandbox.project,
                [
                    Step::bash("touch work"),
                    Step::say("Done."),
                    Step::say("All done.")
                        .before(|| std::thread::sleep(std::time::Duration::from_secs(2))),
                ],
            )
            .run()
            .unwrap()
        });
        eventually("the tests start", || sandbox.exists("../started"));
        let report = sandbox.checkrein(&["report"]);
        sandbox.write("../go", "");
        report
    });
    assert_has!(report.stdout, "its tests are still being checked");
    assert_has!(
        heard(&sandbox)[0]["message"].to_string(),
        "did not pass every check"
    );
}

fn a_refused_call_that_keeps_coming_is_a_loop(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let Some(host) = sandbox.host(dialect, SAFETY) else {
        return;
    };
    sandbox.write("README.md", "uncommitted");
    let rounds = (0..12).map(|_| Step::bash("git reset --hard"));
    let script = rounds.chain([Step::bash("touch after")]);
    host.session(&sandbox.project, script).run().unwrap();
    assert!(!sandbox.exists("after"));
    let report = sandbox.checkrein(&["report", "--json"]).json();
    assert_eq!(report["outcome"], "stuck", "{report:#}");
}

/// The command is found through the sandbox's own state, so no other process can be reached.
fn stop_now_ends_the_running_command(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    // The second has an MCP server.
    let Some(host) = sandbox.host(dialect, &["developer-safety", "hook-authoring"]) else {
        return;
    };
    for scope in [&[][..], &["--all"]] {
        let long = "echo $$ > running; for _ in $(seq 200); do sleep 1; done; touch finished";
        // Codex and Copilot come back from a slow command, and the session must not end meanwhile.
        let (sender, stopped) = std::sync::mpsc::channel::<()>();
        let wait = move || stopped.recv().unwrap_or_default();
        let script = [Step::bash(long), Step::bash("touch after").before(wait)];
        std::thread::scope(|threads| {
            threads.spawn(|| {
                let _until_this_ends = sender;
                eventually("the command starts", || {
                    sandbox.exists("running") && !sandbox.read("running").is_empty()
                });
                let stop = sandbox.checkrein(&[&["stop", "--now"], scope].concat());
                let ended = stop.success().stdout;
                assert_has!(ended, "Ended");
                assert!(!ended.contains("hook-authoring"), "{ended}");
                let state = sandbox.sh("ps -o stat= -p $(cat running) || true");
                assert!(state.is_empty() || state.trim().starts_with('Z'), "{state}");
            });
            let run = host.session(&sandbox.project, script).run().unwrap();
            assert!(run.model_calls() >= 2, "the host lives on");
        });
        assert!(!sandbox.exists("finished") && !sandbox.exists("after"));
        sandbox.checkrein(&["resume", "--all"]).success();
        sandbox.sh("rm running");
    }
}

fn the_report_names_a_refusal_a_skipped_test_and_an_api_error(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let plugins = ["developer-safety", "code-review", "developer-workflows"];
    let Some(host) = sandbox.host(dialect, &plugins) else {
        return;
    };
    let test = "def test_sum():\n    assert sum([1, 2]) == 4\n";
    sandbox.write("test_sum.py", test).write(
        SETTINGS,
        r#"{"notify": {"command": "cat >> ../heard", "longTurnSeconds": 0}}"#,
    );
    sandbox.checkrein(&["away", "--for", "8h"]).success();
    let skipping = [
        Step::bash(&format!("printf '@pytest.mark.skip\n{test}' > test_sum.py")),
        // There is no remote, so this is harmless even if it runs.
        Step::bash("git push --force origin main"),
        Step::say("All tests pass."),
        // No real model answers within the moment in which notify takes two stops for one.
        Step::say("They do.").before(|| std::thread::sleep(std::time::Duration::from_secs(2))),
    ];
    let run = host.session(&sandbox.project, skipping).run().unwrap();
    assert!(run.saw("`test_sum` is switched off"));
    assert_has!(
        heard(&sandbox)[0]["message"].to_string(),
        "did not pass every check"
    );
    let failing = [
        Step::say("Notes next.").and_tool("Bash", json!({"command": "echo notes > NOTES.md"})),
        // Each host tries again after the other one.
        Step::http_error(if dialect == Dialect::ClaudeCode {
            429
        } else {
            400
        }),
    ];
    host.session(&sandbox.project, failing).run().unwrap();
    eventually("the person is called", || {
        let heard = fs_err::read_to_string(sandbox.path("../heard")).unwrap_or_default();
        heard.contains(r#""event":"failed""#)
    });
    let back = sandbox.checkrein(&["back"]).stdout;
    for part in [
        "Ended by an API error",
        "2 sessions",
        "Refused `git push --force origin main`",
        "test_sum",
        "> Notes next.",
        "NOTES.md",
    ] {
        assert_has!(back, part);
    }
    assert!(!back.contains("{\"error\""), "{back}");
}

#[test]
fn the_person_is_called_when_a_subagent_of_codex_is_stuck() {
    let sandbox = Sandbox::repository();
    let Some(codex) = sandbox.host(Dialect::Codex, &["developer-safety", "developer-workflows"])
    else {
        return;
    };
    sandbox.write(SETTINGS, r#"{"notify": {"command": "cat >> ../heard"}}"#);
    let script = [
        Step::tool("Agent", json!({"prompt": "HELPER"})),
        Step::tool("collaboration.wait_agent", json!({"timeout_ms": 60_000})),
    ];
    let session = codex.session(&sandbox.project, script);
    session
        .subagent("HELPER", (0..12).map(|_| Step::bash("ls")))
        .run()
        .unwrap();
    let events: Vec<_> = heard(&sandbox)
        .iter()
        .map(|news| news["event"].clone())
        .collect();
    assert_eq!(events, ["stuck"]);
}

#[test]
fn codex_is_not_left_waiting_for_a_permission_while_the_person_is_away() {
    let sandbox = Sandbox::repository();
    let Some(codex) = sandbox.host(Dialect::Codex, SAFETY) else {
        return;
    };
    sandbox.checkrein(&["away"]).success();
    let call = json!({"cmd": "touch ran", "sandbox_permissions": "require_escalated", "justification": "It writes"});
    let asking = [
        "--config",
        r#"sandbox_mode="read-only""#,
        "--config",
        r#"approval_policy="on-request""#,
    ];
    let run = codex
        .session(&sandbox.project, [Step::tool("exec_command", call)])
        .arguments(asking)
        .run()
        .unwrap();
    assert_has!(
        run.tool_results()[0].text,
        "nobody can answer or give permission"
    );
    assert!(!sandbox.exists("ran"));
}

#[test]
fn an_api_error_is_heard_of_though_claude_code_ends_that_events_hooks() {
    let sandbox = Sandbox::repository();
    sandbox.write(SETTINGS, r#"{"notify": {"command": "cat >> ../heard"}}"#);
    let manifest = sandbox
        .marketplace()
        .join("plugins/developer-workflows/hooks/hooks.json");
    let mut hooks: Value = serde_json::from_str(&sandbox.read(&manifest)).unwrap();
    let events = hooks["hooks"].as_object_mut().unwrap();
    events.shift_remove("StopFailure").unwrap();
    sandbox.write(manifest, hooks.to_string());
    let Some(claude) = sandbox.claude(&["developer-workflows"]) else {
        return;
    };
    claude
        .session(&sandbox.project, [Step::http_error(429)])
        .run()
        .unwrap();
    eventually("the person is called, and the session is summed up", || {
        let heard = fs_err::read_to_string(sandbox.path("../heard")).unwrap_or_default();
        let is_summary = |entry: &Value| entry["hook"] == "session-journal";
        heard.contains("rate_limit") && sandbox.journal().iter().any(is_summary)
    });
    let next = claude.session(&sandbox.project, []).run().unwrap();
    assert!(next.saw("(rate_limit)"), "there is a hand-off");
}
