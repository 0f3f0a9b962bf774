use checkrein_hosts::antigravity::Antigravity;
use checkrein_tests::{Ran, Sandbox, Value, json};
use fastrand::Rng;

use crate::busy;

#[test]
fn every_answer_to_a_mutated_claude_code_payload_is_valid() {
    let (sandbox, mut rng) = (busy::project(), crate::rng());
    let firings = busy::firings(&sandbox);
    for _ in crate::rounds(1_500) {
        let firing = busy::pick(&firings, &mut rng);
        let input = mutated(&sandbox, firing.payload.clone(), &mut rng);
        let mut command = sandbox.hook_command(firing.hook.name, firing.event);
        let ran = Ran::of(
            command.args(firing.is_detached.then_some("--detached")),
            &input,
        );
        let case = format!(
            "{} on {:.2000}: {ran:?}",
            firing.hook.name,
            String::from_utf8_lossy(&input)
        );
        assert!(is_valid_for_claude_code(firing.event, &ran), "{case}");
    }
    assert_no_panic(&sandbox);
}

#[test]
fn every_answer_to_a_mutated_antigravity_payload_is_valid() {
    let (sandbox, mut rng) = (busy::project(), crate::rng());
    let file = sandbox.path("src/lib.rs");
    let calls = [
        json!({"name": "run_command", "args": {"CommandLine": "git reset --hard", "Cwd": sandbox.project}}),
        json!({"name": "write_to_file", "args": {"TargetFile": file, "CodeContent": "x"}}),
        json!({"name": "edit_file", "args": {"Path": file, "Target": "a", "Replacement": "b"}}),
        json!({"name": "read_file", "args": {"Path": file}}),
    ];
    let registered = checkrein_marketplace::hooks().flat_map(|hook| {
        checkrein_hosts::registrations(&Antigravity, hook)
            .into_iter()
            .map(|(at, _)| (hook.name, at.name))
    });
    let registered: Vec<_> = registered.collect();
    for _ in crate::rounds(500) {
        let &(hook, event) = rng.choice(&registered).unwrap();
        let payload = json!({
            "conversationId": "conversation", "workspacePaths": [sandbox.project], "lastUserInput": "go",
            "invocationNum": rng.u8(0..2), "toolCall": rng.choice(&calls), "error": "",
            "terminationReason": "NO_TOOL_CALL", "fullyIdle": true, "executionNum": 0,
        });
        let input = mutated(&sandbox, payload, &mut rng);
        let ran = Ran::of(sandbox.binary(hook).args(["antigravity", event]), &input);
        let case = format!(
            "{hook} at {event} on {:.2000}: {ran:?}",
            String::from_utf8_lossy(&input)
        );
        assert!(is_valid_for_antigravity(event, &ran), "{case}");
    }
    assert_no_panic(&sandbox);
}

/// The runtime catches a panic, and journals it.
fn assert_no_panic(sandbox: &Sandbox) {
    let journal = sandbox.journal();
    assert!(
        journal.iter().any(|entry| entry["outcome"] == "refused"),
        "the hooks had no work"
    );
    let panics: Vec<_> = journal
        .iter()
        .filter(|entry| entry["reason"].to_string().contains("internal error"))
        .collect();
    assert!(panics.is_empty(), "{panics:#?}");
}

fn is_valid_for_claude_code(event: &str, ran: &Ran) -> bool {
    let answer = ran.json();
    let specific = &answer["hookSpecificOutput"];
    let fits = |text: String| text.encode_utf16().count() <= 10_000 && !text.contains('\x1b');
    let may_block = ["Stop", "SubagentStop", "UserPromptSubmit"].contains(&event);
    let code_is_meant = match ran.code {
        2 => ["PostToolUse", "PreSkillShellCommand"].contains(&event) && !ran.stderr.is_empty(),
        code => code == 0 || code == 1 && !ran.stderr.is_empty(),
    };
    code_is_meant
        && has_only(
            &answer,
            &[
                "continue", "stopReason", "decision", "reason", "systemMessage",
                "hookSpecificOutput",
            ],
        )
        && has_only(
            specific,
            &[
                "hookEventName", "permissionDecision", "permissionDecisionReason",
                "additionalContext",
            ],
        )
        && (specific.is_null() || specific["hookEventName"] == event)
        && match ran.decision().as_str() {
            "deny" | "ask" => event == "PreToolUse" && !ran.reason().is_empty(),
            "block" => may_block && !ran.reason().is_empty(),
            other => other.is_empty(),
        }
        && [ran.reason(), ran.for_model(), ran.for_user()]
            .into_iter()
            .all(fits)
}

fn is_valid_for_antigravity(event: &str, ran: &Ran) -> bool {
    let answer = ran.json();
    ran.code == 0
        && match event {
            "PreToolUse" => {
                answer.is_null()
                    || ran.decision() == "deny" && has_only(&answer, &["decision", "reason"])
            }
            "Stop" => {
                answer == json!({})
                    || answer == json!({"decision": "continue", "reason": ran.reason()})
            }
            "PostToolUse" => answer == json!({}),
            "SessionStart" => answer.is_object() && has_only(&answer, &["injectSteps"]),
            _ => answer.is_object() && has_only(&answer, &["injectSteps", "terminationBehavior"]),
        }
}

/// A null field makes a host drop the whole answer.
fn has_only(object: &Value, keys: &[&str]) -> bool {
    let mut fields = object.as_object().into_iter().flatten();
    fields.all(|(key, value)| keys.contains(&key.as_str()) && !value.is_null())
}

fn mutated(sandbox: &Sandbox, mut payload: Value, rng: &mut Rng) -> Vec<u8> {
    // Every path stays inside the sandbox, since a hook may write beside one.
    let odd = [
        json!(null),
        json!(true),
        json!(-1),
        json!(0),
        json!(u64::MAX),
        json!(1e300),
        json!([]),
        json!({}),
        json!([[null]]),
        json!(""),
        json!("\0"),
        json!("é\x1b[2J😀"),
        json!("$(\"`"),
        json!("x".repeat(20_000)),
        json!(sandbox.path("src")),
        json!(sandbox.path("README.md")),
        json!(sandbox.path("missing/../gone")),
    ];
    for _ in 0..rng.usize(1..4) {
        let mut places = Vec::new();
        pointers(&payload, "", &mut places);
        *payload.pointer_mut(&rng.choice(places).unwrap()).unwrap() =
            rng.choice(&odd).unwrap().clone();
    }
    let mut bytes = payload.to_string().into_bytes();
    let position = rng.usize(..bytes.len());
    match rng.u8(0..10) {
        0 => bytes.truncate(position),
        1 => bytes.insert(position, rng.u8(0x80..)),
        _ => {}
    }
    bytes
}

fn pointers(value: &Value, here: &str, found: &mut Vec<String>) {
    let fields = value
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (key.clone(), value));
    let items = value.as_array().into_iter().flatten().enumerate();
    for (step, child) in fields.chain(items.map(|(index, item)| (index.to_string(), item))) {
        let pointer = format!("{here}/{}", step.replace('~', "~0").replace('/', "~1"));
        pointers(child, &pointer, found);
        found.push(pointer);
    }
}
