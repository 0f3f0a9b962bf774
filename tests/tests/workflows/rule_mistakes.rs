//! A bad rule is reported with its place, and the others still run.

use checkrein_tests::{Sandbox, assert_has, json};

use crate::rules::{rule, with_rule};
use crate::{Events, with_rules};

#[test]
fn each_mistake_is_named_with_its_file_line_and_key() {
    let good = rule(json!({"event": "before-tool"}), json!({"name": "good"}));
    let trigger = |fields| json!({"match": fields});
    let condition = |fields| json!({"conditions": [fields]});
    for (fields, expected) in [
        (
            trigger(json!({"event": "PreToolUse"})),
            ".match.event: unknown variant `PreToolUse`, expected one of",
        ),
        (
            trigger(json!({"event": []})),
            ".match.event: the list is empty",
        ),
        (
            trigger(json!({"event": "before-tool", "comand": "x"})),
            ".match.comand: unknown field",
        ),
        (
            trigger(json!({"event": "before-tool", "command": "("})),
            ".match.command: not a valid regex",
        ),
        (
            trigger(json!({"event": "before-tool", "command": "\u{8}rm"})),
            r".match.command: JSON reads \b",
        ),
        (
            trigger(json!({"event": "before-tool", "tool": "Edit|Write"})),
            ".match.tool: write alternatives",
        ),
        (
            trigger(json!({"event": "before-tool", "path": "*.{js,ts"})),
            ".match.path: a { is never closed",
        ),
        (
            trigger(json!({"event": "before-tool", "path": "a**"})),
            ".match.path: not a valid glob",
        ),
        (
            trigger(json!({"event": "turn-end", "command": "x"})),
            ".match.command: turn-end has no command",
        ),
        (
            json!({"action": "hold"}),
            ".action: this works only at turn-end and subagent-end",
        ),
        (
            condition(json!({"fired": "nobody"})),
            ".fired: no rule has this name",
        ),
        (json!({"action": "run"}), r#".run: "run" and the action"#),
        (
            json!({"action": "run", "run": "cat {{path}}"}),
            r#".run: a capture could hold shell syntax; write "$RULE_path""#,
        ),
        (
            json!({"action": "require"}),
            r#".patterns: "patterns" and the action"#,
        ),
        (
            json!({"message": ""}),
            ".message: this action needs a message",
        ),
        (
            json!({"message": "{{pth}}"}),
            ".message: {{pth}} is neither",
        ),
        (
            json!({"frequency": {"cooldown": "soon"}}),
            "expected a length of time",
        ),
        (
            condition(json!({})),
            ".conditions[0]: expected exactly one of",
        ),
        (
            condition(json!({"file": "../x"})),
            ".conditions[0]: a file must be inside the project",
        ),
        (
            condition(json!({"branch": "x", "within": "1m"})),
            ".conditions[0]: within, newest",
        ),
        (
            condition(json!({"file": "x", "matches": "(?=x)"})),
            ".conditions[0].matches: not a valid regex",
        ),
    ] {
        let sandbox = Sandbox::repository();
        let bad = rule(json!({"event": "before-tool"}), fields);
        let settings =
            format!("// Ours\n{{\"workflow-rules\": {{\"rules\": [\n{good},\n{bad},\n]}}}}");
        sandbox.write(".harness/config.json", settings);
        let listed = sandbox.checkrein(&["rules"]);
        assert_eq!(listed.code, 1, "{bad}");
        let at_start = sandbox.event("SessionStart.startup", json!({})).for_user();
        for said in [listed.stderr, at_start] {
            assert_has!(said, "config.json:4: workflow-rules.rules[1]");
            assert_has!(said, expected);
        }
        let call = sandbox.before_bash("ls");
        assert_eq!(
            (&*call.for_model(), &*call.for_user()),
            ("Mind. [rule good]", "")
        );
    }
}

#[test]
fn a_rule_that_breaks_during_a_session_is_reported_when_it_would_apply() {
    let sandbox = with_rule(json!({"event": "before-tool", "command": "("}), json!({}));
    assert_has!(sandbox.before_bash("ls").for_user(), "not a valid regex");
}

#[test]
fn slips_in_names_are_reported() {
    let sandbox = with_rules(
        json!({"packs": ["gsd", "gds"], "off": ["context-gate", "elsewhere"],
                                    "values": {"beforePlanphase": "/x", "unrelated": "y"}}),
    );
    let problems = sandbox.checkrein(&["rules", "--json"]).json()["problems"].clone();
    assert_eq!(problems.as_array().unwrap().len(), 3, "{problems}");
    for expected in [
        "packs[1]: unknown variant `gds`",
        "gsd/context-gate",
        "beforePlanPhase",
    ] {
        assert_has!(problems.to_string(), expected);
    }
}

#[test]
fn the_list_says_which_rules_are_active() {
    let sandbox = with_rules(
        json!({"packs": ["main-branch", "post-push-verify"], "off": ["r"],
                                    "rules": [rule(json!({"event": "prompt"}), json!({}))]}),
    );
    assert_eq!(
        sandbox.checkrein(&["rules"]).success().stdout,
        "NAME                           EVENT       ACTION  FREQUENCY       STATE\n\
         main-branch/reminder           prompt      remind  once a session  active\n\
         post-push-verify/deploy-check  after-tool  run     always          dormant: set values.deployCheck\n\
         r                              prompt      remind  always          off\n"
    );
}
