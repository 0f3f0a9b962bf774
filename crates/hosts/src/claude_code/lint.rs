//! What Claude Code asks of a hooks file and of a handler.

use checkrein_base::jsonc::Step;
use serde_json::Value;

use super::contract::{HANDLER_KEYS, HANDLER_TYPES, PERMISSION_MODES, SETTINGS_TYPES};
use crate::Dialect;
use crate::authoring::codes::{self, HOOKS_DISABLED, IF_NEVER_MATCHES, INVALID_SETTING};
use crate::authoring::hooks_file::{Handler, Owner};
use crate::authoring::matcher::Matcher;
use crate::authoring::{Finding, Linter};
use crate::contract::{Block, Matches};

pub(super) fn top_level(linter: &mut Linter, strays: &[&str]) {
    let root = &linter.file.document.value;
    if !matches!(linter.file.owner, Owner::Plugin(_)) {
        settings(linter);
    } else if strays.is_empty() {
        linter.unknown_keys(&[], root, &["hooks", "modules", "description", "$schema"]);
        if root["hooks"].is_null() && root["modules"].is_null() {
            linter.report(&[], codes::INVALID_SHAPE.found("there is no \"hooks\""));
        }
    }
}

pub(super) fn handler(linter: &mut Linter, handler: &Handler) -> bool {
    let Handler {
        event, value, at, ..
    } = handler;
    let types = HANDLER_TYPES.iter();
    let Some(&(kind, required, optional)) = types.clone().find(|(kind, ..)| value["type"] == *kind)
    else {
        let finding = match value["type"].as_str() {
            Some(typed) => codes::INVALID_HOOK_TYPE
                .found(format!("{typed:?} is no type of handler"))
                .suggest(typed, types.map(|(kind, ..)| *kind)),
            None => codes::INVALID_HOOK_TYPE.found("the handler has no type"),
        };
        linter.report_key(at, "type", finding);
        return false;
    };
    if matches!(event.name, "SessionStart" | "Setup") && !matches!(kind, "command" | "mcp_tool") {
        let message = format!("{} takes no {kind} handler", event.name);
        linter.report_key(at, "type", codes::INVALID_HOOK_TYPE.found(message));
    }
    linter.unknown_keys(at, value, &[HANDLER_KEYS, required, optional].concat());

    let guards = event.block == Block::Refuses && event.matches == Matches::Tool;
    match value["if"].as_str() {
        Some(_) if event.matches != Matches::Tool => {
            let message = format!("{} has no tool call to compare `if` with", event.name);
            linter.report_key(at, "if", codes::IF_NEVER_MATCHES.found(message));
        }
        Some(rule) if let Some(finding) = check_if(rule, handler.matcher) => {
            linter.report_key(at, "if", finding);
        }
        Some(rule) if guards && rule.starts_with("Bash(") && rule != "Bash(*)" => {
            let message = format!(
                "{rule} lets other spellings of the command past this hook, such as a full path or `sh -c`"
            );
            linter.report_key(at, "if", codes::GUARD_BEHIND_IF.found(message));
        }
        _ => {}
    }
    let sees_shell = Matcher::new(Dialect::ClaudeCode, handler.matcher)
        .is_ok_and(|matcher| matcher.matches("Bash"));
    if guards
        && !linter.guards_in_background(handler)
        && sees_shell
        && kind == "command"
        && value.get("timeout").is_none()
    {
        linter.report(
            at,
            codes::MISSING_TIMEOUT
                .found("every shell call waits for this hook, for up to ten minutes"),
        );
    }
    linter.has_keys(handler, required)
}

/// Whether no call that `matcher` lets through can match the permission rule of an `if`.
fn check_if(rule: &str, matcher: &str) -> Option<Finding> {
    let dialect = Dialect::ClaudeCode;
    let tool = rule.split('(').next().unwrap_or_default();
    let covered: &[&str] = match tool {
        "Agent" | "Task" => &["Agent", "Task"],
        _ => &[tool],
    };
    let mut later = rule
        .split(')')
        .skip(1)
        .map(|piece| piece.trim_start_matches([' ', '|', ',']));
    let is_a_rule = |text: &str| {
        dialect
            .tools()
            .any(|name| text.starts_with(&format!("{name}(")))
    };
    let is_excluded = |matcher: Matcher| !covered.iter().any(|name| matcher.matches(name));
    let (cause, fix) = if rule.is_empty()
        || tool.contains('*') && !tool.contains([' ', '.', '/'])
        || tool.starts_with("mcp__")
    {
        return None;
    } else if dialect.tools().all(|name| name != tool) {
        ("names no tool", "Write a rule such as Bash(git *).")
    } else if later.any(is_a_rule) {
        (
            "is more than one rule",
            "Give each rule a handler of its own.",
        )
    } else if Matcher::new(dialect, matcher).is_ok_and(is_excluded) {
        (
            "is for a tool that the matcher leaves out",
            "Make the two agree.",
        )
    } else {
        return None;
    };
    let finding = IF_NEVER_MATCHES.found(format!("{rule:?} {cause}"));
    Some(finding.fix(fix))
}

/// Settings that are not about hooks, and still keep a file's hooks from running.
fn settings(linter: &mut Linter) {
    let root = &linter.file.document.value;
    for (wanted, keys) in SETTINGS_TYPES {
        for key in *keys {
            let value = root.pointer(&format!("/{}", key.replace('.', "/")));
            if value.is_some_and(|value| kind(value) != *wanted) {
                let finding = INVALID_SETTING.found(format!("{key} is not {wanted}"));
                linter.report(&steps(key), finding.fix(format!("Make it {wanted}.")));
            }
        }
    }
    if let Some(mode) = root["permissions"]["defaultMode"].as_str()
        && !PERMISSION_MODES.contains(&mode)
    {
        let finding = INVALID_SETTING
            .found(format!("{mode:?} is no permission mode"))
            .suggest(mode, PERMISSION_MODES.iter().copied());
        linter.report(&steps("permissions.defaultMode"), finding);
    }
    if root["disableAllHooks"] == true && !linter.file.handlers().is_empty() {
        let finding = HOOKS_DISABLED.found("disableAllHooks is set, so none of these hooks runs");
        linter.report(&steps("disableAllHooks"), finding);
    }
}

fn steps(key: &str) -> Vec<Step> {
    key.split('.').map(Step::from).collect()
}

fn kind(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "true or false",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "an object",
    }
}
