//! When test-gate holds a turn, and when it lets go.

use std::time::Duration;

use checkrein_base::process;
use checkrein_tests::{Sandbox, assert_has, eventually, json};

use crate::agent::{Agent, GATE, refusal};

fn gated() -> Agent {
    Agent::new().with_gate(json!({"command": "./check"}))
}

#[test]
fn it_is_off_until_the_person_opts_in() {
    for (file, content) in [
        (
            ".harness/config.json",
            r#"{"test-gate": {"enabled": true, "command": "./check"}}"#,
        ),
        (
            ".claude/test-gate.json",
            "\u{feff}{\r\n// ours\r\n\"command\": \"./check\",}",
        ),
    ] {
        let agent = Agent::new();
        agent
            .write("Makefile", "test:\n\t./check\n")
            .write("src/main.txt", "bad");
        agent.stop(GATE).assert_silent();
        agent
            .write(file, content)
            .sh("git add .harness .claude 2>/dev/null || git add -A; git commit -qm cloned; rm -r .git/logs");
        assert_has!(agent.prompt().for_user(), "checkrein trust");
        agent.write("src/main.txt", "bad again");
        agent.stop(GATE).assert_silent();
        assert_eq!(agent.runs(), 0);

        agent.checkrein(&["trust"]).success();
        agent.prompt().assert_silent();
        agent.write("src/main.txt", "bad still");
        refusal(agent.stop(GATE));
    }
}

#[test]
fn an_opt_in_does_not_reach_a_clone() {
    for settings in [
        ".harness/config.json",
        "../../.config/checkrein/config.json",
    ] {
        let agent = Agent::new();
        agent
            .write("Makefile", "test:\n\t./check\n")
            .write("package.json", r#"{"scripts": {"test": "./check"}}"#);
        agent.sh(
            "git add -A && git commit -qm tests && git rm -q package.json && git clone -q . inner",
        );
        agent
            .write(settings, r#"{"test-gate": {"enabled": true}}"#)
            .write("src/main.txt", "two");
        agent.prompt();
        agent.bash("cd inner && echo bad > src/main.txt");
        let ended = agent.stop(GATE);
        assert_has!(ended.for_user(), "inner may have come with a clone");
        assert_eq!(
            (&*ended.decision(), agent.runs()),
            ("", 1),
            "only the outer tests ran"
        );
    }
}

#[test]
fn its_own_file_can_switch_it_off_and_a_mistake_there_is_named() {
    let agent = Agent::new();
    agent
        .write("Makefile", "test:\n\t./check\n")
        .write("src/main.txt", "bad");
    agent.write(".claude/test-gate.json", r#"{"enabled": false}"#);
    agent.stop(GATE).assert_silent();
    agent
        .write(".claude/test-gate.json", "{}")
        .write(".claude/skip-test-gate", "");
    agent.stop(GATE).assert_silent();
    agent.sh("rm .claude/skip-test-gate");
    agent.write(".claude/test-gate.json", "{\n\"runtime_max_sec\": 0}");
    let held = agent.stop(GATE);
    assert_has!(
        held.for_user(),
        "test-gate.json:2: runtime_max_sec: expected 1 to 540"
    );
    assert_has!(refusal(held), "make test");
}

#[test]
fn a_turn_that_changed_nothing_runs_nothing() {
    let agent = gated();
    agent.stop(GATE).assert_silent();
    agent.write("src/main.txt", "the person's bad edit");
    agent.prompt();
    agent
        .write(".harness/progress.md", "note")
        .write("__pycache__/a.pyc", "")
        .sh("git commit -qam same");
    agent.stop(GATE).assert_silent();
    assert_eq!(agent.runs(), 0);
}

#[test]
fn any_change_by_any_tool_counts() {
    for change in [
        "echo > A.java",
        "echo > a.mjs",
        "rm README.md",
        "echo > b && git add b && git commit -qm b",
    ] {
        let agent = gated();
        agent
            .write(".planning/STATE.md", "status: executing")
            .write(".planning/1-PLAN.md", "REQUIRED");
        agent.prompt();
        agent.sh(change);
        agent.stop(GATE).assert_silent();
        assert_eq!(agent.runs(), 1, "{change}");
    }
    let agent = Agent::in_(Sandbox::plain());
    agent.write(
        ".harness/config.json",
        r#"{"test-gate": {"enabled": true, "command": "test ! -e bad"}}"#,
    );
    agent.checkrein(&["trust"]).success();
    agent.prompt();
    agent.write("bad", "");
    refusal(agent.stop(GATE));
}

#[test]
fn what_passed_on_this_tree_is_not_run_again_by_either_hook() {
    let agent = gated();
    agent.bash("echo two > src/main.txt && ./check");
    agent.stop(GATE).assert_silent();
    assert_eq!(agent.runs(), 1);

    let agent = agent.with_plan("- [ ] One\n");
    agent.bash("echo three > src/main.txt && ./check | cat");
    refusal(agent.tick());
    agent.stop(GATE).assert_silent();
    agent.tick().assert_silent();
    agent.stop(GATE).assert_silent();
    assert_eq!(agent.runs(), 3);
}

#[test]
fn a_change_just_after_another_hooks_stop_is_tested() {
    let agent = gated();
    agent.stop("test-integrity").assert_silent();
    agent.write("src/main.txt", "bad");
    assert_has!(refusal(agent.stop(GATE)), "\nbad");
}

#[test]
fn a_wrong_fix_is_retested_three_times_a_prompt() {
    let agent = gated();
    for prompt in 0..2 {
        for attempt in 0..3 {
            agent.write(
                "src/main.txt",
                format!("bad {}", "!".repeat(prompt * 4 + attempt)),
            );
            assert_has!(refusal(agent.stop(GATE)), "\nbad");
        }
        agent.write("src/main.txt", format!("bad to the end {prompt}"));
        let last = agent.stop(GATE);
        assert_eq!(last.decision(), "");
        assert_has!(last.for_user(), "the tests are still red");
        agent.prompt();
    }
}

#[test]
fn the_same_tree_is_never_refused_twice() {
    let agent = Agent::new().with_gate(json!({"command": "echo $$ > report; ./check"}));
    agent.write("src/main.txt", "bad");
    assert!(!refusal(agent.stop(GATE)).contains("lready failing"));
    let runs = agent.runs();
    agent.write("__pycache__/a.pyc", "");
    let again = agent.stop(GATE);
    assert_eq!((&*again.decision(), agent.runs()), ("", runs));
    assert_has!(again.for_user(), "still red");
    agent.stop(GATE).assert_silent();
}

#[test]
fn a_failure_with_no_test_names_is_known_for_an_old_one_by_its_output() {
    let agent = Agent::new();
    agent.write("src/main.txt", "bad");
    let agent = agent.with_gate(json!({"command": "./check"}));
    agent.write("README.md", "unrelated");
    assert_has!(
        refusal(agent.stop(GATE)),
        "already failing before this turn"
    );
    assert_has!(
        agent.stop(GATE).for_user(),
        "already failing before this turn"
    );
    assert_eq!(
        agent.sh("git status --porcelain -uno; ls ~/tmp"),
        " M README.md\n M src/main.txt"
    );
}

#[test]
fn it_stands_down_for_a_halt_background_work_or_an_interrupt_and_then_catches_up() {
    let agent = gated();
    agent
        .write("src/main.txt", "bad")
        .write(".harness/STOP", "");
    agent.stop(GATE).assert_silent();
    agent.sh("rm .harness/STOP");
    let waiting = agent.hook(GATE, "Stop.background-tasks", json!({}));
    insta::assert_snapshot!(waiting.for_user(), @r#"checkrein: the tests have not run yet, since work goes on in the background: "Look around""#);
    assert_eq!(agent.runs(), 0);
    agent.prompt();
    refusal(agent.stop(GATE));
    agent.prompt();
    assert_has!(refusal(agent.stop(GATE)), "bad");
}

#[test]
fn the_time_limit_kills_the_whole_group_and_blocks_nothing() {
    let agent = Agent::new();
    let command = "sleep 600 & echo $! > ~/pid; wait";
    agent.write(
        ".claude/test-gate.json",
        json!({"command": command, "runtime_max_sec": 2}).to_string(),
    );
    agent.write("src/main.txt", "two");
    let ended = agent.stop(GATE);
    assert_eq!(ended.decision(), "");
    assert_has!(ended.for_user(), "stopped after 2 s");
    eventually("the child dies", || {
        agent
            .sh("ps -o stat= -p \"$(cat ~/pid)\" | grep -v Z || true")
            .is_empty()
    });
}

#[test]
fn its_own_trouble_never_blocks() {
    for (command, cause) in [
        ("no-such-runner", "not found"),
        ("./README.md", "denied"),
        ("kill -9 $$", "was killed"),
    ] {
        let agent = Agent::new().with_gate(json!({"command": command}));
        agent.write("src/main.txt", "bad");
        let ended = agent.stop(GATE);
        assert_eq!(ended.decision(), "");
        assert_has!(ended.for_user(), cause);
    }
    let agent = gated();
    agent
        .write("src/main.txt", "bad")
        .sh("rm -rf ~/.local; touch ~/.local");
    let ended = agent.stop(GATE);
    assert_eq!(ended.decision(), "");
    assert_has!(ended.for_user(), "test-gate did nothing");
}

#[test]
fn the_tests_run_in_the_worktree_where_the_work_was_done() {
    let entered = gated();
    entered.sh("git worktree add -q .claude/worktrees/w && cd .claude/worktrees/w && echo bad > src/main.txt && git commit -qam bad");
    entered.cwd.replace(entered.path(".claude/worktrees/w/src"));
    assert_has!(refusal(entered.stop(GATE)), ".claude/worktrees/w failed");

    let visited = gated();
    visited.bash("git worktree add -q ../side && cd ../side && echo bad > src/main.txt");
    assert_has!(refusal(visited.stop(GATE)), "code/side failed");

    let edited = gated();
    edited.sh("git worktree add -q ../side");
    let file = edited.path("../side/src/main.txt");
    edited
        .hook(
            GATE,
            "PreToolUse.Write",
            json!({"tool_input": {"file_path": file}}),
        )
        .assert_silent();
    edited.write(file, "bad");
    assert_has!(refusal(edited.stop(GATE)), "code/side failed");
}

#[test]
fn other_peoples_work_is_left_alone() {
    let agent = Agent::new();
    // A commit's time is in whole seconds.
    std::thread::sleep(Duration::from_secs(2));
    let agent = agent.with_gate(json!({"command": "./check"}));
    agent.sh("git worktree add -q ../side && git clone -q . ../clone && cd ../side && echo bad > src/main.txt");
    agent.backdate("../side/src/main.txt", std::time::Duration::from_secs(600));
    agent.bash("cd ../side && touch ~/x && cd ../clone && echo bad > src/main.txt");
    agent.stop(GATE).assert_silent();
    agent.write("src/main.txt", "bad");
    agent.hook(GATE, "SubagentStop", json!({})).assert_silent();
    assert_eq!(agent.runs(), 0);
}

#[test]
fn items_in_progress_hold_the_turn_once_if_asked() {
    for tasks in [true, false] {
        let agent = Agent::new().with_gate(json!({"tasks": tasks}));
        agent.hook(GATE, "PostToolUse.TodoWrite", json!({}));
        assert_eq!(
            agent
                .stop(GATE)
                .reason()
                .contains("in progress: Write tests"),
            tasks
        );
        agent.stop(GATE).assert_silent();
        agent.prompt();
        agent.hook(
            GATE,
            "PostToolUse.TodoWrite",
            json!({"tool_input": {"todos": []}}),
        );
        agent.hook(GATE, "PostToolUse.TaskCreate", json!({}));
        agent.hook(
            GATE,
            "PostToolUse.TaskUpdate",
            json!({"tool_input": {"taskId": "1", "status": "in_progress"}}),
        );
        agent.hook(GATE, "PostToolUse.TaskUpdate", json!({}));
        agent.stop(GATE).assert_silent();
    }
}

#[test]
fn antigravity_gets_the_gate_but_not_the_tracker() {
    let agent = Agent::new();
    agent.write(".claude/test-gate.json", r#"{"command": "./check"}"#);
    let prompt = || {
        agent
            .fire_on_antigravity(GATE, "PreInvocation", json!({"invocationNum": 0}))
            .json()
    };
    let stop = || {
        agent
            .fire_on_antigravity(
                GATE,
                "Stop",
                json!({"terminationReason": "NO_TOOL_CALL", "fullyIdle": true}),
            )
            .json()
    };
    for (attempt, decision) in [
        json!("continue"),
        json!("continue"),
        json!("continue"),
        json!(null),
    ]
    .iter()
    .enumerate()
    {
        prompt();
        agent.write("src/main.txt", format!("bad {attempt}"));
        assert_eq!(stop()["decision"], *decision);
    }
    assert_has!(prompt().to_string(), "still red");
    assert!(
        !agent
            .read(agent.marketplace().join("plugins/code-review/hooks.json"))
            .contains("evidence-tracker")
    );
}

#[test]
fn a_turn_whose_prompt_was_missed_is_tested_and_no_failure_is_called_old() {
    let agent = Agent::new();
    agent.write(".claude/test-gate.json", r#"{"command": "./check"}"#);
    agent.sh("echo .claude >>.git/info/exclude; echo bad >src/main.txt");
    let stamp = json!({"promptId": "0", "timestamp": "2020-01-01T00:00:00Z"});
    let transcript = agent.home.join("transcript.jsonl");
    agent.write(&transcript, format!("{stamp}\n"));
    agent.sh("git commit -qam bad");
    refusal(agent.hook(GATE, "Stop", json!({"transcript_path": transcript})));

    agent.session.set("with no transcript");
    agent.write("notes.txt", "unrelated");
    assert!(!refusal(agent.stop(GATE)).contains("before this turn"));
}

#[test]
fn the_run_from_before_the_turn_has_its_own_copy_of_what_git_ignores() {
    let agent = Agent::new();
    agent.write(".gitignore", "node_modules\ngenerated\n");
    agent.write(
        "check",
        "#!/bin/sh\npwd > node_modules/home\ncat generated && ! grep bad node_modules/own/main.txt\n",
    );
    agent.sh("git add -A; git commit -qm deps; touch generated; mkdir node_modules; ln -s ../src node_modules/own");
    let agent = agent.with_gate(json!({"command": "./check"}));
    agent.write("src/main.txt", "bad");
    assert!(!refusal(agent.stop(GATE)).contains("before this turn"));
    assert_eq!(
        agent.read("node_modules/home").trim(),
        agent.project.to_str().unwrap()
    );
}

#[test]
fn a_call_that_the_turn_broke_is_no_missing_runner() {
    let agent = Agent::new();
    agent.write("lib.sh", "greet() { :; }");
    let agent = agent.with_gate(json!({"command": ". ./lib.sh; greet"}));
    agent.write("lib.sh", "welcome() { :; }");
    assert_has!(refusal(agent.stop(GATE)), "greet: command not found");
}

#[test]
fn the_copy_of_the_earlier_files_is_private_and_does_not_outlive_a_killed_hook() {
    for signal in ["TERM", "KILL"] {
        let agent = Agent::new();
        agent.write(".gitignore", ".env\n").write(".env", "KEY=1");
        // The shell's parent is the hook, which this test starts.
        let command = format!(
            "case $PWD in */checkrein-before-*) ls -ld .. >~/seen; kill -{signal} $PPID;; esac; ./check"
        );
        let agent = agent.with_gate(json!({"command": command}));
        agent.write("src/main.txt", "bad");
        let payload = agent.payload("Stop", json!({})).to_string();
        let hook = agent.hook_command(GATE, "Stop");
        let ended = process::run_on(hook, payload.as_bytes(), Duration::from_secs(600)).unwrap();
        assert_eq!(ended.status.unwrap().code(), None, "{ended:?}");
        assert_has!(agent.read(agent.home.join("seen")), "drwx------");
        eventually("the copy is gone", || agent.sh("ls ~/tmp").is_empty());
    }
}

#[test]
fn a_server_in_the_background_does_not_switch_it_off() {
    let agent = gated();
    agent.write("src/main.txt", "bad");
    let server =
        json!({"id": "b1", "type": "shell", "status": "running", "description": "Dev server"});
    refusal(agent.hook(GATE, "Stop", json!({"background_tasks": [server]})));
}

#[test]
fn a_question_reaches_a_person_who_is_there() {
    let agent = gated();
    let question = json!({"last_assistant_message": "The test is written. Shall I go on?"});
    agent.write("src/main.txt", "bad");
    let asked = agent.hook(GATE, "Stop", question.clone());
    assert_eq!(asked.decision(), "");
    let told = asked
        .for_user()
        .replace(agent.project.to_str().unwrap(), "PROJECT");
    insta::assert_snapshot!(told, @"checkrein: the tests are still red. `./check` in PROJECT failed.");
    agent.attended.set(false);
    agent.prompt();
    agent.write("src/main.txt", "bad again");
    refusal(agent.hook(GATE, "Stop", question));
}

#[test]
fn a_tracked_file_counts_whatever_its_name_or_flags() {
    for file in ["_harness/run.py", "tests/fixtures/junit.xml", "skipped.txt"] {
        let agent = Agent::new();
        agent.write(file, "ok").write("skipped.txt", "ok");
        agent.sh("git add -A; git commit -qm more; git update-index --skip-worktree skipped.txt");
        let agent = agent.with_gate(json!({"command": format!("grep -q ok {file}")}));
        agent.write(file, "bad");
        refusal(agent.stop(GATE));
    }
}

#[test]
fn the_start_of_the_turn_outlasts_git_gc() {
    let agent = Agent::new();
    agent.write("src/main.txt", "bad, and not committed");
    let agent = agent.with_gate(json!({"command": "./check"}));
    agent.write("README.md", "unrelated");
    agent.sh("git commit -qa --amend -m again; git reflog expire --expire=now --all; git gc -q --prune=now");
    assert_has!(
        refusal(agent.stop(GATE)),
        "already failing before this turn"
    );
}

#[test]
fn a_pass_is_recorded_with_its_counts_and_an_empty_or_hidden_one_is_no_pass() {
    for (summary, told) in [
        (
            "0 passed; 0 failed; 3 ignored",
            "ran no tests (0 passed, 3 skipped)",
        ),
        (
            "2 passed; 1 failed",
            "exited with 0, but reported 2 passed, 1 failed",
        ),
        ("2 passed; 0 failed", ""),
    ] {
        let agent = Agent::new();
        agent.write("summary", format!("test result: ok. {summary}"));
        let agent = agent.with_gate(json!({"command": "cat summary"}));
        agent.write("src/main.txt", "two");
        let ended = agent.stop(GATE);
        assert_has!(ended.for_user(), told);
        let entry = agent.journal().pop().unwrap();
        assert_eq!(
            entry["outcome"] == "passed"
                && entry["reason"].as_str().unwrap().ends_with("(2 passed)"),
            told.is_empty()
        );
    }
}

#[test]
fn a_file_that_is_kept_out_of_the_timeline_still_counts() {
    let agent = Agent::new().with_plan("- [ ] One\n");
    let settings = json!({"test-gate": {"enabled": true, "command": "./check"}, "timeline": {"exclude": ["src"]}});
    agent.write(".harness/config.json", settings.to_string());
    agent.stop(GATE);
    agent.prompt();
    agent.bash("./check");
    agent.tick().assert_silent();
    agent.stop(GATE).assert_silent();
    agent.prompt();
    agent.write("src/main.txt", "bad");
    refusal(agent.tick());
    refusal(agent.stop(GATE));
}

#[test]
fn a_repository_inside_the_folder_that_the_agent_started_in_is_tested() {
    let agent = Agent::in_(Sandbox::plain());
    agent.write("inner/main.txt", "one").write(
        "inner/.claude/test-gate.json",
        r#"{"command": "! grep bad main.txt"}"#,
    );
    agent.sh("cd inner && git init -q && git add main.txt && git commit -qm first");
    agent.cwd.replace(agent.path("inner"));
    agent.prompt();
    for (text, decision) in [("two", ""), ("bad", "block")] {
        agent.bash(&format!("echo {text} > main.txt"));
        assert_eq!(agent.stop(GATE).decision(), decision);
        agent.prompt();
    }
}

#[test]
fn forgetting_in_the_middle_of_a_turn_hides_no_change() {
    for forget in [&["forget"][..], &["forget", "web/check"]] {
        let agent = Agent::new();
        agent.write("Makefile", "test:\n\t./check\n");
        agent.write("web/package.json", r#"{"scripts": {"test": "sh check"}}"#);
        agent.write("web/check", "true\n");
        agent.sh("git add -A && git commit -qm web");
        let agent = agent.with_gate(json!({}));
        agent.bash("echo false > web/check && git commit -qm broken web");
        agent.checkrein(forget).success();
        assert_eq!(agent.stop(GATE).decision(), "block", "{forget:?}");
    }
}
