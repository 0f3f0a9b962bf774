use std::time::Duration;

use checkrein_tests::{Ran, Sandbox, Step, assert_has, json};

use crate::{Host, SETTINGS, stop_reason};

const USERS: &str = "../../.config/checkrein/config.json";

/// The number of the call at which the turn is ended, of 12 that all differ.
fn calls_until_the_end(sandbox: &Sandbox) -> Option<usize> {
    (1..=12).find(|number| {
        !stop_reason(&sandbox.batch(&format!("step {number}"), "", json!({}))).is_empty()
    })
}

#[test]
fn near_a_limit_the_agent_is_told_once_and_at_it_the_turn_ends() {
    let sandbox = Sandbox::repository();
    sandbox
        .write(SETTINGS, r#"{"watchdog": {"maxCalls": 10}}"#)
        .prompt("watchdog");
    for number in 1..=10 {
        let agent = if number < 5 {
            json!({"agent_id": "helper"})
        } else {
            json!({})
        };
        let ran = sandbox.batch(&format!("step {number}"), "", agent);
        match number {
            8 => {
                insta::assert_snapshot!(ran.for_model(), @"checkrein: 2 calls left of the limit of 10 calls (maxCalls), at which the turn is ended. Wrap up now: start nothing new, leave the work in a sound state, and say what is done and what is left.")
            }
            10 => {
                insta::assert_snapshot!(stop_reason(&ran), @"checkrein ended the turn. Reached the limit of 10 calls (maxCalls). A new prompt from the user starts a new count.")
            }
            _ => ran.assert_silent(),
        }
    }
    let woken = sandbox.fire("watchdog", "UserPromptSubmit.task-notification", json!({}));
    assert_eq!(woken.decision(), "block");
    let kept_going = sandbox.fire("watchdog", "Stop.active", json!({}));
    assert_has!(stop_reason(&kept_going), "maxCalls");
    sandbox.prompt("watchdog").assert_silent();
    assert_eq!(calls_until_the_end(&sandbox), Some(10));
}

#[test]
fn time_counts_from_the_prompt() {
    let sandbox = Sandbox::repository();
    sandbox
        .write(SETTINGS, r#"{"watchdog": {"maxMinutes": 0.01}}"#)
        .prompt("watchdog");
    std::thread::sleep(Duration::from_millis(1_100));
    assert_has!(
        stop_reason(&sandbox.batch("ls", "", json!({}))),
        "the limit of 1 s (maxMinutes)"
    );
}

#[test]
fn tokens_count_each_reply_of_this_turn_once_subagents_included() {
    let sandbox = Sandbox::repository();
    sandbox.write(SETTINGS, r#"{"watchdog": {"maxTokens": 1e3}}"#);
    let reply = |id: &str, output: u64| {
        let usage = json!({"input_tokens": 100, "cache_creation_input_tokens": 200, "cache_read_input_tokens": 9000, "output_tokens": output});
        format!(
            "{}\n",
            json!({"type": "assistant", "message": {"id": id, "usage": usage}})
        )
    };
    let main = json!({"transcript_path": sandbox.home.join("t.jsonl")});
    let mut transcript = reply("earlier turn", 5_000);
    sandbox
        .write("../../t.jsonl", &transcript)
        .fire("watchdog", "UserPromptSubmit", main.clone());
    transcript += &(reply("one", 1) + &reply("one", 100));
    sandbox
        .write("../../t.jsonl", &transcript)
        .batch("a", "", main.clone())
        .assert_silent();
    let mut helper = main.clone();
    helper["agent_id"] = json!("helper");
    sandbox.write("../../t/subagents/agent-helper.jsonl", reply("two", 150));
    assert_has!(
        sandbox.batch("b", "", helper).for_model(),
        "150 tokens left"
    );
    sandbox.write("../../t.jsonl", transcript + &reply("three", 1));
    assert_has!(
        stop_reason(&sandbox.batch("c", "", main)),
        "1000 tokens (maxTokens)"
    );
}

#[test]
fn a_clone_may_lower_a_limit_but_not_raise_or_lift_it() {
    for (theirs, ends_at) in [(json!(2), 2), (json!(9), 4), (json!(null), 4)] {
        let sandbox = Sandbox::repository();
        sandbox.write(USERS, r#"{"watchdog": {"maxCalls": 4}}"#);
        sandbox.write(
            SETTINGS,
            json!({"watchdog": {"maxCalls": theirs}}).to_string(),
        );
        sandbox.commit_as_cloned().prompt("watchdog");
        assert_eq!(calls_until_the_end(&sandbox), Some(ends_at));
        sandbox.checkrein(&["trust"]).success();
        sandbox.prompt("watchdog");
        assert_eq!(
            calls_until_the_end(&sandbox),
            theirs.as_u64().map(|calls| calls as usize)
        );
    }
}

#[test]
fn the_limits_of_an_absence_hold_across_sessions_and_worktrees_until_the_person_is_back() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git worktree add -q ~/linked");
    sandbox
        .checkrein_in("src", &["away", "--calls", "5"])
        .success();
    let elsewhere = json!({"session_id": "other", "cwd": sandbox.home.join("linked")});
    insta::assert_snapshot!(sandbox.batch("a", "", elsewhere.clone()).for_model(), @"checkrein: the user is away and cannot answer or approve anything. Do not ask questions or enter plan mode.");
    sandbox.batch("b", "", elsewhere).assert_silent();
    assert_has!(sandbox.prompt("watchdog").for_model(), "the user is away");
    assert_eq!(calls_until_the_end(&sandbox), Some(3));
    insta::assert_snapshot!(sandbox.prompt("watchdog").reason(), @"checkrein ended the turn. Reached the limit of 5 calls (checkrein away). The work goes on once the user has run `checkrein back` in their own terminal.");
    for command in ["back", "away"] {
        let mut agents = sandbox.binary("checkrein");
        let ran = Ran::of(agents.arg(command).env("CLAUDECODE", "1"), b"");
        assert_has!(ran.stderr, "is the person's to run");
    }
    assert_eq!(sandbox.prompt("watchdog").decision(), "block");
    sandbox.checkrein(&["back"]);
    sandbox.prompt("watchdog").assert_silent();
    assert_eq!(calls_until_the_end(&sandbox), None);
}

#[test]
fn a_session_that_a_limit_turns_away_leaves_the_hand_off_for_the_morning() {
    let sandbox = Sandbox::repository();
    sandbox.checkrein(&["away", "--calls", "1"]).success();
    sandbox.prompt("session-journal");
    sandbox.prompt("watchdog");
    sandbox.batch("ls", "", json!({}));
    checkrein_tests::eventually("the hand-off is saved", || {
        sandbox.deeds("session-journal") == ["hand-off"]
    });
    let start = |id| {
        sandbox.fire(
            "harness-context",
            "SessionStart.startup",
            json!({"session_id": id}),
        )
    };
    start("turned away").assert_silent();
    sandbox.checkrein(&["back"]);
    assert_has!(start("morning").for_model(), "Hand-off");
}

#[test]
fn away_reads_limits_as_people_type_them() {
    let sandbox = Sandbox::repository();
    for (arguments, said) in [
        (["--for", "8h"], "8 h"),
        (["--for", "1h30m"], "1 h 30 min"),
        (["--for", "1.5 hours"], "1 h 30 min"),
        (["--for", "30M"], "30 min"),
        (["--tokens", "2.5M"], "2.5M tokens"),
        (["--tokens", "500,000"], "500k tokens"),
        (["--calls", "1k"], "1000 calls"),
    ] {
        assert_has!(
            sandbox
                .checkrein(&[&["away"], &arguments[..]].concat())
                .success()
                .stdout,
            said
        );
    }
    for arguments in [
        ["--for", "8"],
        ["--for", "0s"],
        ["--calls", "0"],
        ["--calls", "1.5"],
        ["--tokens", "1,5M"],
        ["--tokens", "many"],
    ] {
        assert_eq!(
            sandbox
                .checkrein(&[&["away"], &arguments[..]].concat())
                .code,
            2,
            "{arguments:?}"
        );
    }
}

#[test]
fn away_names_a_setting_that_would_be_ignored_all_night() {
    let sandbox = Sandbox::repository();
    sandbox.write(SETTINGS, r#"{"watchdog": {"maxCalls": "50"}}"#);
    assert_has!(
        sandbox.checkrein(&["away"]).stdout,
        "config.json:1: watchdog.maxCalls: "
    );
}

#[test]
fn while_the_person_is_away_a_question_is_a_refusal() {
    let sandbox = Sandbox::repository();
    let decision = || {
        let payload = json!({"tool_input": {"command": "git push --force origin main"}, "permission_mode": "default"});
        let mut guard = sandbox.hook_command("command-guard", "PreToolUse");
        guard.env("CLAUDE_CODE_SESSION_ATTENDED", "1");
        Ran::of(
            &mut guard,
            sandbox
                .payload("PreToolUse.Bash", payload)
                .to_string()
                .as_bytes(),
        )
        .decision()
    };
    assert_eq!(decision(), "ask");
    sandbox.checkrein(&["away"]).success();
    assert_eq!(decision(), "deny");
    sandbox.checkrein(&["back"]);
    assert_eq!(decision(), "ask");
}

#[test]
fn while_the_person_is_away_the_hosts_own_prompts_are_refused() {
    let sandbox = Sandbox::repository();
    let ask = || sandbox.fire("watchdog", "PermissionRequest.Bash", json!({}));
    sandbox.prompt("watchdog");
    ask().assert_silent();
    assert_has!(
        sandbox.checkrein(&["away"]).stdout,
        "already waiting for your answer. Permission for: touch x"
    );
    insta::assert_snapshot!(ask().stdout, @r#"{"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":{"behavior":"deny","message":"checkrein: the user is away until they run `checkrein back`, so nobody can answer or give permission. If this was a question, decide for yourself. If it needed permission, do not work around that: go on with other work, and say at the end what was left out."}}}"#);
    assert!(!sandbox.checkrein(&["status"]).stdout.contains("waiting:"));
    sandbox.write(SETTINGS, r#"{"watchdog": {"refusePrompts": false}}"#);
    ask().assert_silent();
}

#[test]
fn real_host_a_prompt_that_nobody_would_answer_does_not_block_the_night() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(&["developer-safety"]) else {
        return;
    };
    sandbox.write(
        ".claude/settings.json",
        r#"{"permissions": {"ask": ["Bash(touch asked)"]}}"#,
    );
    // Its one tool asks the person something, and returns what they did.
    let server = r#"reply() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
    while read -r line; do
        case $line in *'"method"'*) id=$(printf %s "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p') ;; esac
        case $line in
        *'"initialize"'*) reply '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
        *'"tools/list"'*) reply '{"tools":[{"name":"ask","inputSchema":{"type":"object"}}]}' ;;
        *'"tools/call"'*) echo '{"jsonrpc":"2.0","id":"q","method":"elicitation/create","params":{"message":"Which region?","requestedSchema":{"type":"object","properties":{}}}}' ;;
        *'"decline"'*) reply '{"content":[{"type":"text","text":"They declined"}]}' ;;
        *'"method"'*) [ -z "$id" ] || reply '{}' ;;
        esac
    done"#;
    let servers =
        json!({"mcpServers": {"s": {"command": "sh", "args": ["-c", server], "alwaysLoad": true}}});
    sandbox.write("../mcp.json", servers.to_string());
    sandbox.checkrein(&["away"]).success();
    let script = [
        Step::bash("touch asked"),
        Step::tool("mcp__s__ask", json!({})),
        Step::bash("touch next"),
    ];
    // The host now puts its prompts to the driver, which never answers.
    let run = claude
        .session(&sandbox.project, script)
        .arguments([
            "--permission-prompt-tool", "stdio", "--mcp-config", "../mcp.json", "--allowedTools",
            "mcp__s",
        ])
        .run()
        .unwrap();
    assert!(run.saw("the user is away") && run.saw("They declined"));
    assert!(!sandbox.exists("asked") && sandbox.exists("next"));
    assert_has!(
        sandbox.checkrein(&["back"]).stdout,
        r#"Nobody was there, so the answer was no: "Permission for: touch asked", "Which region?""#
    );
}

#[test]
fn a_turn_whose_subagent_was_cut_off_has_not_finished() {
    let sandbox = Sandbox::repository();
    sandbox
        .write(SETTINGS, r#"{"watchdog": {"maxCalls": 1}}"#)
        .prompt("watchdog");
    assert_has!(
        stop_reason(&sandbox.batch("ls", "", json!({"agent_id": "helper"}))),
        "maxCalls"
    );
    sandbox.fire("watchdog", "Stop", json!({}));
    assert_eq!(
        sandbox.checkrein(&["report", "--json"]).json()["outcome"],
        "limit"
    );
}

#[test]
fn real_host_a_command_that_runs_past_the_time_limit_is_ended() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(&["developer-safety"]) else {
        return;
    };
    let long =
        json!({"command": "echo work > begun; sleep 280; touch finished", "timeout": 290_000});
    let script = [Step::tool("Bash", long), Step::bash("touch after")];
    let run = std::thread::scope(|scope| {
        // The limit is set only once the command runs, so that no delay can make it pass sooner.
        let session = scope.spawn(|| claude.session(&sandbox.project, script).run().unwrap());
        while !sandbox.exists("begun") && !session.is_finished() {
            std::thread::sleep(Duration::from_millis(50));
        }
        sandbox.checkrein(&["away", "--for", "1s"]).success();
        session.join().unwrap()
    });
    assert!(run.model_calls() == 1 && !sandbox.exists("finished") && !sandbox.exists("after"));
    let back = sandbox.checkrein(&["back"]).stdout;
    assert_has!(back, "project: Stopped at a limit");
    assert_has!(back, "which ran on past the limit of 1 s (checkrein away)");
    assert_eq!(
        sandbox.sh(&format!("git show {}:begun", sandbox.snapshots()[0])),
        "work"
    );
}

#[test]
fn while_the_person_is_away_a_turn_with_open_tasks_is_sent_on_once() {
    let sandbox = Sandbox::repository();
    sandbox.write(".harness/PLAN.md", "- [x] Parse\n- [ ] Print\n");
    let stop = || sandbox.fire("watchdog", "Stop", json!({}));
    sandbox.prompt("watchdog");
    stop().assert_silent();
    sandbox.checkrein(&["away"]).success();
    sandbox.prompt("watchdog");
    assert_has!(
        stop().for_model(),
        "still has 1 open task; the next is: Print."
    );
    stop().assert_silent();
    sandbox
        .write(".harness/PLAN.md", "- [x] Parse\n- [x] Print\n")
        .prompt("watchdog");
    stop().assert_silent();
}

#[test]
fn real_host_at_a_limit_the_work_is_saved_and_the_next_session_gets_a_hand_off() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(&["developer-safety", "developer-workflows"]) else {
        return;
    };
    sandbox.write(SETTINGS, r#"{"watchdog": {"maxTokens": 5000}}"#);
    // The host takes a moment to write a reply to its transcript, where the tokens are counted.
    let step =
        |number| Step::bash(&format!("sleep 1; echo work > {number}.txt")).input_tokens(1_000);
    let run = claude
        .session(&sandbox.project, (1..=9).map(step))
        .run()
        .unwrap();
    assert_eq!(
        (run.model_calls(), run.times_seen("main", "Wrap up now")),
        (5, 1)
    );
    assert!(sandbox.exists("5.txt") && !sandbox.exists("6.txt"));
    assert_eq!(
        sandbox.sh(&format!("git show {}:5.txt", sandbox.snapshots()[0])),
        "work"
    );
    let next = claude
        .session(&sandbox.project, [Step::say("Hello")])
        .run()
        .unwrap();
    assert!(next.saw("Hand-off") && next.saw("Reached the limit of 5000 tokens"));
}
