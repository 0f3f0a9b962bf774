//! session-journal, and the hand-offs that harness-context restores.

use checkrein_tests::{Sandbox, Value, assert_has, eventually, json};

use crate::{PLAN, configure};

const HOOK: &str = "session-journal";
const SECRET: &str = "ghp_0123456789abcdefghijklmnop";

fn at_work(request: &str) -> Sandbox {
    let sandbox = Sandbox::repository();
    sandbox.write(".harness/PLAN.md", PLAN);
    sandbox.sh("git add -A; git commit -qm plan; git switch -qc uploads; echo two >> src/main.txt");
    ask(&sandbox, request);
    sandbox
}

fn ask(sandbox: &Sandbox, request: &str) {
    sandbox
        .fire(HOOK, "UserPromptSubmit", json!({"prompt": request}))
        .assert_silent();
}

fn start(sandbox: &Sandbox, source: &str, session: &str) -> String {
    let payload = format!("SessionStart.{source}");
    sandbox
        .fire("harness-context", &payload, json!({"session_id": session}))
        .for_model()
}

pub fn entries(sandbox: &Sandbox, outcome: &str) -> Vec<Value> {
    let all = sandbox.journal().into_iter();
    all.filter(|entry| entry["outcome"] == outcome).collect()
}

/// Fires an event whose work goes on in the background, and waits for its journal line.
fn fire_and_wait(sandbox: &Sandbox, payload: &str, outcome: &str) {
    let before = entries(sandbox, outcome).len();
    sandbox.fire(HOOK, payload, json!({})).assert_silent();
    eventually(outcome, || entries(sandbox, outcome).len() > before);
}

#[test]
fn a_compaction_gets_its_hand_off_back_once() {
    let sandbox = at_work("Add retries to the uploader");
    ask(&sandbox, "go on");
    sandbox.fire(HOOK, "UserPromptSubmit.task-notification", json!({}));
    sandbox
        .fire(HOOK, "PreCompact.auto", json!({}))
        .assert_silent();
    assert!(!start(&sandbox, "compact", "another").contains("Hand-off"));
    assert_has!(
        start(&sandbox, "compact", "session"),
        "- Branch: uploads\n- Changed files: src/main.txt\n- Open task: 2. Retry failed uploads\n\
         - The user's last request: go on\n- Their request before that: Add retries to the uploader"
    );
    assert!(!start(&sandbox, "startup", "next").contains("Hand-off"));
}

#[test]
fn a_failed_turn_is_handed_to_one_new_session_and_to_its_own_resume() {
    for error in ["rate_limit", "server_error"] {
        let sandbox = at_work("Add retries to the uploader");
        fire_and_wait(&sandbox, &format!("StopFailure.{error}"), "hand-off");
        let next = start(&sandbox, "startup", "next");
        assert!(
            next.contains(error) && next.contains("Add retries"),
            "{next}"
        );
        assert!(!start(&sandbox, "startup", "third").contains("Hand-off"));
        assert_has!(start(&sandbox, "resume", "session"), "Add retries");
    }
}

#[test]
fn a_session_that_goes_on_leaves_no_stale_hand_off() {
    let sandbox = at_work("Add retries to the uploader");
    fire_and_wait(&sandbox, "StopFailure.rate_limit", "hand-off");
    ask(&sandbox, "try again");
    assert!(!start(&sandbox, "startup", "next").contains("Hand-off"));
}

#[test]
fn no_secret_is_stored() {
    let sandbox = at_work(&format!(
        "Deploy with {SECRET} and DB_PASSWORD=hunter2 please"
    ));
    configure(&sandbox, HOOK, json!({"audit": true}));
    let command = json!({"tool_input": {"command": format!("gh auth login {SECRET}")}});
    sandbox.fire(HOOK, "PostToolUse.Bash", command);
    let other = json!({"tool_name": "mcp__db__connect", "tool_input": {"password": "hunter2"}});
    sandbox.fire(HOOK, "PostToolUse.Bash", other);
    sandbox.fire(HOOK, "PreCompact.manual", json!({}));
    fire_and_wait(&sandbox, "SessionEnd.other", "summary");
    let stored = sandbox.sh("find ~/.local/state -type f -exec cat {} +");
    assert_has!(stored, "Deploy with [masked]");
    assert!(
        !stored.contains(SECRET) && !stored.contains("hunter2"),
        "{stored}"
    );
}

#[test]
fn sessions_are_summed_up_and_shown_by_day() {
    let sandbox = at_work("Add retries to the uploader");
    sandbox.sh("git commit -qam retries; touch a b");
    ask(&sandbox, "thanks");
    sandbox.fire(HOOK, "PreCompact.manual", json!({}));
    fire_and_wait(&sandbox, "SessionEnd.prompt_input_exit", "summary");
    sandbox.sh(r#"cd ~/.local/state/checkrein/v1/journal
                  grep '"summary"' 000001.jsonl | sed 's/"time":"[^"]*"/"time":"2020-03-02T12:00:00Z"/' > old
                  cat old old > 000000.jsonl"#);
    let shown = sandbox.checkrein(&["log", "--sessions"]).success().stdout;
    assert_has!(shown, "2020-03-02, Monday\n  12:00 session  2 prompts, ");
    assert_has!(
        shown,
        "on uploads, 1 commit, 2 uncommitted files, 1/3 tasks\n        Add retries"
    );
    assert_eq!(
        shown.lines().filter(|line| line.starts_with("20")).count(),
        2,
        "{shown}"
    );
    assert_eq!(shown.lines().count(), 8, "{shown}");
}

#[test]
fn tool_calls_are_journalled_only_on_request_and_without_contents() {
    let sandbox = Sandbox::repository();
    sandbox
        .fire(HOOK, "PostToolUse.Bash", json!({}))
        .assert_silent();
    assert!(!sandbox.home.join(".local/state").exists());
    configure(&sandbox, HOOK, json!({"audit": true}));
    for payload in [
        "PostToolUseFailure.Bash", "PostToolUse.Write.update", "PostToolUse.Grep",
    ] {
        sandbox.fire(HOOK, payload, json!({})).assert_silent();
    }
    let calls = entries(&sandbox, "tool-call");
    let of = |key: &str| {
        calls
            .iter()
            .map(|call| call["details"][key].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(of("tool"), ["Bash", "Write", "Grep"]);
    assert_eq!(of("status"), ["failed", "succeeded", "succeeded"]);
    assert!(!calls[1].to_string().contains("four"));
}

/// Fires a hook, and asks it to end as a headless host does on its way out.
#[cfg(unix)]
fn fire_and_terminate(sandbox: &Sandbox, hook: &str, event: &str, payload: &str) {
    use std::io::Write;
    let mut hook = sandbox.hook_command(hook, event);
    let mut hook = hook.stdin(std::process::Stdio::piped()).spawn().unwrap();
    // More than a pipe holds, so the hook is reading by the time that this is written.
    let payload = format!(
        "{}{}",
        sandbox.payload(payload, json!({})),
        " ".repeat(2 << 20)
    );
    let input = hook.stdin.as_mut().unwrap();
    input.write_all(payload.as_bytes()).unwrap();
    sandbox.sh(&format!("kill -TERM {}", hook.id()));
    assert!(hook.wait().unwrap().success());
}

#[test]
#[cfg(unix)]
fn an_api_error_is_told_when_the_host_asks_the_hook_to_end() {
    let sandbox = Sandbox::repository();
    configure(&sandbox, "notify", json!({"command": "cat > ../heard"}));
    fire_and_terminate(&sandbox, "notify", "StopFailure", "StopFailure.rate_limit");
    checkrein_tests::eventually("the person is called", || {
        sandbox.exists("../heard") && sandbox.read("../heard").contains("rate_limit")
    });
}

#[test]
#[cfg(unix)]
fn the_audit_finishes_when_the_host_asks_it_to_end() {
    let sandbox = Sandbox::repository();
    configure(&sandbox, HOOK, json!({"audit": true}));
    fire_and_terminate(&sandbox, HOOK, "PostToolUse", "PostToolUse.Bash");
    assert_eq!(entries(&sandbox, "tool-call").len(), 1);
}
