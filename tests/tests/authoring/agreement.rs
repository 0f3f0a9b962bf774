//! What we say of Claude Code, held against the real one.

use checkrein_hook_authoring::Dialect;
use checkrein_hosts::claude_code::contract::SETTINGS_TYPES;
use checkrein_tests::{Run, Sandbox, Step, Value, json};

use crate::{SETTINGS, codes, command, hooks, report};

/// Standard output, standard error, exit code, and our finding. `@` stands for the event's name.
type Row = (&'static str, &'static str, u8, &'static str);

const WORDS: [&str; 3] = ["ALPHA", "BETA", "GAMMA"];

#[rustfmt::skip]
const AT_EVERY_EVENT: &[Row] = &[
    (r#"{"hookSpecificOutput": {"hookEventName": "@", "additionalContext": "ALPHA"}, "systemMessage": "BETA"}"#, "GAMMA", 0, ""),
    (r#"{"additionalContext": "ALPHA"}"#, "", 0, "MISPLACED_FIELD"),
    (r#"{"hookSpecificOutput": {"additionalContext": "ALPHA"}}"#, "", 0, "MISSING_EVENT_NAME"),
    ("", "ALPHA", 1, "EXIT_DOES_NOT_BLOCK"),
];

#[rustfmt::skip]
const BEFORE_A_TOOL: &[Row] = &[
    ("", "", 0, ""),
    ("ALPHA", "", 0, "PLAIN_TEXT_LOST"),
    ("", "ALPHA", 2, ""),
    ("ALPHA", "", 2, "BLOCK_WITHOUT_REASON"),
    ("{\n\"hookSpecificOutput\": {\"hookEventName\": \"@\", \"permissionDecision\": \"deny\", \"permissionDecisionReason\": \"ALPHA\", \"additionalContext\": \"BETA\"}}", "", 0, ""),
    (r#"{"hookSpecificOutput": {"hookEventName": "@", "permissionDecision": "deny", "permissionDecisionReason": "ALPHA"}}"#, "BETA", 1, ""),
    (r#"{"hookSpecificOutput": {"hookEventName": "@", "permissionDecision": "deny", "permissionDecisionReason": "ALPHA"}}"#, "BETA", 2, ""),
    (r#"{"hookSpecificOutput": {"hookEventName": "@", "permissionDecision": "allow", "permissionDecisionReason": "ALPHA"}}"#, "BETA", 2, ""),
    (r#"{"hookSpecificOutput": {"hookEventName": "@", "permissionDecision": "allow", "permissionDecisionReason": "ALPHA"}}"#, "", 0, ""),
    (r#"{"hookSpecificOutput": {"hookEventName": "@", "permissionDecision": "block"}}"#, "", 0, "INVALID_OUTPUT"),
    (r#"{"hookSpecificOutput": {"permissionDecision": "deny", "permissionDecisionReason": "ALPHA"}}"#, "", 0, "MISSING_EVENT_NAME"),
    (r#"{"hookSpecificOutput": {"hookEventName": "PostToolUse", "permissionDecision": "deny"}}"#, "", 0, "MISSING_EVENT_NAME"),
    (r#"{"permissionDecision": "deny"}"#, "", 0, "MISPLACED_FIELD"),
    (r#"{"decision": "block", "reason": "ALPHA", "mine": null}"#, "", 0, "FIELD_IGNORED"),
    (r#"{"decision": "deny", "reason": "ALPHA"}"#, "", 0, "INVALID_OUTPUT"),
    (r#"{"decision": "block", "reason": "ALPHA", "systemMessage": null}"#, "", 0, "NULL_FIELD"),
    ("checking\n{\"decision\": \"block\", \"reason\": \"ALPHA\"}", "", 0, "TEXT_AROUND_JSON"),
    ("{\"decision\": \"block\", \"reason\": \"ALPHA\"}\ndone", "", 0, "TEXT_AROUND_JSON"),
    (r#"{"decision": "block", "reason": "ALPHA",}"#, "", 0, "INVALID_OUTPUT"),
    (r#"{"continue": false}"#, "", 0, "HALT_WITHOUT_DENY"),
];

#[rustfmt::skip]
const WHERE_IT_CAN_BLOCK: &[Row] = &[
    ("", "ALPHA", 2, ""),
    (r#"{"decision": "block", "reason": "ALPHA", "hookSpecificOutput": {"hookEventName": "@", "additionalContext": "BETA"}}"#, "", 0, ""),
    (r#"{"continue": false}"#, "", 0, ""),
];

const PLAIN_TEXT_LOST: Row = ("ALPHA", "", 0, "PLAIN_TEXT_LOST");
const PLAIN_TEXT_HEARD: Row = ("ALPHA", "", 0, "");

/// Sets up a hook that gives the row's answer the first time, and returns our reading and the host's.
fn play(event: &str, &(stdout, stderr, code, _): &Row) -> Option<(Value, Run, Sandbox)> {
    let sandbox = Sandbox::plain();
    let claude = sandbox.bare_claude()?;
    sandbox
        .write("../out", stdout.replace('@', event))
        .write("../err", stderr);
    let line =
        format!("mkdir ../fired 2>/dev/null || exit 0; cat ../out; cat ../err >&2; exit {code}");
    let ours = report(&sandbox, &["test", &line, "--event", event]);
    sandbox.sh("rmdir ../fired");
    sandbox.write(SETTINGS, hooks(event, "", command(&line)).to_string());
    let run = claude
        .session(&sandbox.project, [Step::bash("touch ran")])
        .run()
        .unwrap();
    assert!(sandbox.exists("../fired"));
    Some((ours, run, sandbox))
}

fn agree(event: &str, tables: &[&[Row]]) {
    let mut wrong = Vec::new();
    for row in tables.concat() {
        let Some((ours, run, sandbox)) = play(event, &row) else {
            return;
        };
        let (refuses, ends) = (
            ours["decision"] == "deny" || ours["decision"] == "block",
            ours["endsTurn"] == true,
        );
        let (tool_runs, model_calls) = match event {
            "UserPromptSubmit" if refuses => (false, 0),
            "PreToolUse" => (!refuses, 2 - usize::from(ends)),
            "PostToolUse" => (true, 2 - usize::from(ends)),
            "Stop" => (true, 2 + usize::from(refuses)),
            _ => (true, 2),
        };
        let said = |who: &str| WORDS.map(|word| ours[who].to_string().contains(word));
        let predicted = (tool_runs, model_calls, said("modelSees"), row.3.to_owned());
        let happened = (
            sandbox.exists("ran"),
            run.model_calls(),
            WORDS.map(|word| run.saw(word)),
            codes(&ours).join(" "),
        );
        // A headless run leaves out some of what a person would see, but must show nothing more.
        let shown = WORDS.map(|word| run.shown_to_user().concat().contains(word));
        let is_foreseen = shown
            .iter()
            .zip(said("userSees"))
            .all(|(shown, said)| said || !shown);
        if predicted != happened || !is_foreseen {
            wrong.push(format!(
                "{row:?}\n  we say {predicted:?}\n  it did {happened:?}, and showed {:?}",
                run.shown_to_user()
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn before_a_tool() {
    agree("PreToolUse", &[AT_EVERY_EVENT, BEFORE_A_TOOL]);
}

#[test]
fn after_a_tool() {
    agree(
        "PostToolUse",
        &[AT_EVERY_EVENT, WHERE_IT_CAN_BLOCK, &[PLAIN_TEXT_LOST]],
    );
}

#[test]
fn at_a_prompt() {
    agree(
        "UserPromptSubmit",
        &[AT_EVERY_EVENT, WHERE_IT_CAN_BLOCK, &[PLAIN_TEXT_HEARD]],
    );
}

#[test]
fn at_the_end_of_a_turn() {
    agree(
        "Stop",
        &[AT_EVERY_EVENT, WHERE_IT_CAN_BLOCK, &[PLAIN_TEXT_LOST]],
    );
}

#[test]
fn at_the_start_of_a_session() {
    let no_block = [
        ("", "ALPHA", 2, "EXIT_DOES_NOT_BLOCK"),
        (r#"{"continue": false}"#, "", 0, "FIELD_IGNORED"),
    ];
    agree(
        "SessionStart",
        &[AT_EVERY_EVENT, &no_block, &[PLAIN_TEXT_HEARD]],
    );
}

#[test]
fn a_block_at_stop_shows_the_model_its_reason_twice_and_exit_2_or_context_once() {
    for (row, times) in [
        (&WHERE_IT_CAN_BLOCK[1], 2),
        (&WHERE_IT_CAN_BLOCK[0], 1),
        (&AT_EVERY_EVENT[0], 1),
    ] {
        let Some((ours, run, _)) = play("Stop", row) else {
            return;
        };
        assert_eq!(run.times_seen("main", "ALPHA"), times);
        assert_eq!(
            ours["modelSees"].to_string().matches("ALPHA").count(),
            times
        );
    }
}

#[test]
fn a_matcher_fires_exactly_when_lint_has_no_finding() {
    let sandbox = Sandbox::plain();
    let Some(claude) = sandbox.bare_claude() else {
        return;
    };
    let matchers = [
        "Bash", "bash", "Bas", "Bas.*", "Edit | Bash", "Edit, Bash", "(?!Read).*", "*", "**",
        "(?i)bash", "Bash(*)", "Bash(touch *)",
    ];
    let group = |(index, matcher)| json!({"matcher": matcher, "hooks": [command(&format!("touch {index}"))]});
    let groups: Vec<_> = matchers.iter().enumerate().map(group).collect();
    sandbox.write(
        SETTINGS,
        json!({"hooks": {"PreToolUse": groups}}).to_string(),
    );
    let findings = report(&sandbox, &["lint"])["findings"].to_string();
    claude
        .session(&sandbox.project, [Step::bash("touch ran")])
        .run()
        .unwrap();
    for (index, matcher) in matchers.iter().enumerate() {
        assert_ne!(
            sandbox.exists(index.to_string()),
            findings.contains(&format!("[{index}].matcher")),
            "{matcher}"
        );
    }
}

#[test]
fn an_if_fires_exactly_when_lint_has_no_finding() {
    let sandbox = Sandbox::plain();
    let Some(claude) = sandbox.bare_claude() else {
        return;
    };
    let rules = [
        "Write(*.ts)", "Write", "", "Edit(*.ts)", "write(*.ts)", "*.ts", "Write(*.js), Write(*.ts)",
    ];
    let handler =
        |(index, rule)| json!({"type": "command", "command": format!("touch {index}"), "if": rule});
    let handlers: Vec<_> = rules.iter().enumerate().map(handler).collect();
    let settings = json!({"hooks": {"PostToolUse": [{"matcher": "Write", "hooks": handlers}]}});
    let findings = report(sandbox.write(SETTINGS, settings.to_string()), &["lint"]).to_string();
    let write = Step::tool(
        "Write",
        json!({"file_path": sandbox.path("a.ts"), "content": ""}),
    );
    claude.session(&sandbox.project, [write]).run().unwrap();
    for (index, rule) in rules.iter().enumerate() {
        let is_flagged = findings.contains(&format!("hooks[{index}].if"));
        assert_ne!(sandbox.exists(index.to_string()), is_flagged, "{rule}");
    }
}

#[test]
fn a_file_loads_exactly_when_lint_has_no_finding() {
    let good = hooks("PreToolUse", "", command("touch fired")).to_string();
    let bad_sibling = good.replace(
        "}]}]",
        r#"}, {"type": "command", "command": "true", "timeout": "5"}]}]"#,
    );
    let with = |setting: &str| good.replacen('{', &format!("{{{setting},"), 1);
    let keys = SETTINGS_TYPES.iter().flat_map(|(_, keys)| *keys);
    let mistyped = keys.map(|key| match key.split_once('.') {
        Some((outer, inner)) => with(&format!(r#""{outer}": {{"{inner}": 1}}"#)),
        None => with(&format!(r#""{key}": [1]"#)),
    });
    for text in mistyped.chain([
        with(r#""permissions": {"defaultMode": "acceptedits"}"#),
        with(r#""permissions": {"allow": []}, "cleanupPeriodDays": 30"#),
        with(r#""disableAllHooks": true"#),
        format!("\u{feff}{good}"),
        format!("// mine\n{good}"),
        good.replace("60", "60,"),
        bad_sibling,
    ]) {
        let sandbox = Sandbox::plain();
        let Some(claude) = sandbox.bare_claude() else {
            return;
        };
        let linted = report(sandbox.write(SETTINGS, &text), &["lint"]);
        claude
            .session(&sandbox.project, [Step::bash("touch ran")])
            .run()
            .unwrap();
        assert_eq!(linted["ok"], sandbox.exists("fired"), "{text}");
    }
}

#[test]
fn a_hook_that_says_it_is_async_refuses_nothing() {
    let sandbox = Sandbox::plain();
    let Some(claude) = sandbox.bare_claude() else {
        return;
    };
    let line = r#"echo '{"async": true}'; sleep 2; echo no >&2; exit 2"#;
    let ours = report(&sandbox, &["test", line]);
    sandbox.write(SETTINGS, hooks("PreToolUse", "", command(line)).to_string());
    let script = [Step::bash("touch ran")];
    claude.session(&sandbox.project, script).run().unwrap();
    assert!(sandbox.exists("ran") && ours["decision"] == "pass");
    assert_eq!(codes(&ours), ["ASYNC_CANNOT_BLOCK"]);
}

#[test]
fn our_events_are_the_ones_that_the_host_accepts() {
    let sandbox = Sandbox::plain();
    let Some(claude) = sandbox.bare_claude() else {
        return;
    };
    let mut ours: Vec<_> = Dialect::ClaudeCode
        .contract()
        .events
        .iter()
        .map(|event| event.name)
        .collect();
    sandbox.write(
        "../../.claude/settings.json",
        r#"{"hooks": {"NoSuchEvent": []}}"#,
    );
    let said = claude.subcommand(&["doctor"]).unwrap().stdout;
    let listed = said
        .lines()
        .find_map(|line| line.split_once("Valid events: "));
    let mut theirs: Vec<_> = listed.expect(&said).1.trim().split(", ").collect();
    ours.sort_unstable();
    theirs.sort_unstable();
    assert_eq!(ours, theirs);
}
