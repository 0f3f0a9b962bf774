//! A handler's keys and their values.

use checkrein_hosts::antigravity::contract as antigravity;
use checkrein_hosts::claude_code::contract as claude_code;
use checkrein_hosts::codex::contract as codex;
use checkrein_hosts::contract::{Block, Matches};
use checkrein_hosts::copilot::contract as copilot;
use serde_json::Value;

use super::{Linter, matching};
use crate::hooks_file::{Handler, below};
use crate::matcher::Matcher;
use crate::{Dialect, codes};

const LONGEST_SENSIBLE_SECONDS: f64 = 600.0;

impl Linter<'_> {
    pub(super) fn handler(&mut self, handler: &Handler) {
        if !handler.value.is_object() {
            return self.misshapen(
                &handler.at,
                &codes::INVALID_HOOK_TYPE,
                "the handler is not an object",
            );
        }
        let is_usable = match self.file.dialect {
            Dialect::ClaudeCode => self.claude_code_handler(handler),
            Dialect::Codex => self.codex_handler(handler),
            Dialect::Copilot => self.copilot_handler(handler),
            Dialect::Antigravity => self.antigravity_handler(handler),
        };
        if !is_usable {
            return;
        }
        for (key, value) in handler.value.as_object().into_iter().flatten() {
            if let Some(wanted) = wanted_instead(key, value) {
                let message = format!("{key} is {value}, and must be {wanted}");
                self.misshapen(
                    &below(&handler.at, key.as_str().into()),
                    &codes::INVALID_FIELD,
                    message,
                );
            }
        }
        if let Some(seconds) = handler.value["timeout"]
            .as_f64()
            .filter(|&seconds| seconds > LONGEST_SENSIBLE_SECONDS)
        {
            let finding = codes::TIMEOUT_IN_MILLISECONDS
                .found(format!(
                    "a timeout of {seconds} is {:.0} minutes",
                    seconds / 60.0
                ))
                .fix(format!(
                    "Timeouts are in seconds: write {}.",
                    (seconds / 1000.0).ceil()
                ));
            self.report_key(&handler.at, "timeout", finding);
        }
        self.command(handler);
    }

    fn antigravity_handler(&mut self, handler: &Handler) -> bool {
        let Handler {
            event, value, at, ..
        } = handler;
        if !value["hooks"].is_null() {
            let message = format!(
                "{} takes plain handlers here, and this is a group",
                event.name
            );
            self.misshapen(at, &codes::INVALID_SHAPE, message);
            return false;
        }
        if value.get("type").is_some_and(|kind| kind != "command") {
            self.report_key(
                at,
                "type",
                codes::INVALID_HOOK_TYPE.found("Antigravity runs only commands"),
            );
            return false;
        }
        self.unknown_keys(at, value, antigravity::HANDLER_KEYS);
        self.has_keys(handler, &["command"])
    }

    fn codex_handler(&mut self, handler: &Handler) -> bool {
        let Handler {
            event, value, at, ..
        } = handler;
        if value["type"].is_null() {
            self.report_key(
                at,
                "type",
                codes::INVALID_HOOK_TYPE.found("the handler has no type"),
            );
        }
        if value["type"] != "command" {
            return false;
        }
        self.unknown_keys(at, value, &[codex::HANDLER_KEYS, &["args"]].concat());
        self.lost_arguments(handler, "Put them in \"command\", which runs in bash.");
        if event.block == Block::Refuses && value["async"] == true {
            let message = format!("an async hook on {} cannot stop the call", event.name);
            self.report_key(at, "async", codes::ASYNC_CANNOT_BLOCK.found(message));
        }
        self.has_keys(handler, &["command"])
    }

    fn copilot_handler(&mut self, handler: &Handler) -> bool {
        let Handler {
            event, value, at, ..
        } = handler;
        if value.get("type").is_some_and(|kind| kind != "command") {
            return false;
        }
        self.unknown_keys(
            at,
            value,
            &[copilot::HANDLER_KEYS, copilot::COMMAND_KEYS].concat(),
        );
        self.lost_arguments(handler, "Name the program with \"exec\".");
        if let Some(matcher) = value["matcher"].as_str() {
            for finding in matching::check(Dialect::Copilot, event, matcher) {
                self.report_key(at, "matcher", finding);
            }
        }
        // A hook for Windows alone has nothing more to check.
        let is_for_windows = handler.command().is_none() && value["powershell"].is_string();
        !is_for_windows && self.has_keys(handler, &[handler.command_key()])
    }

    fn lost_arguments(&mut self, handler: &Handler, fix: &str) {
        if handler.value.get("args").is_some() && handler.arguments().is_none() {
            let message = format!(
                "{} runs this command without its \"args\"",
                handler.dialect.title()
            );
            self.report_key(
                &handler.at,
                "args",
                codes::INVALID_FIELD.found(message).fix(fix),
            );
        }
    }

    fn claude_code_handler(&mut self, handler: &Handler) -> bool {
        let Handler {
            event, value, at, ..
        } = handler;
        let types = claude_code::HANDLER_TYPES.iter();
        let Some(&(kind, required, optional)) =
            types.clone().find(|(kind, ..)| value["type"] == *kind)
        else {
            let finding = match value["type"].as_str() {
                Some(typed) => codes::INVALID_HOOK_TYPE
                    .found(format!("{typed:?} is no type of handler"))
                    .suggest(typed, types.map(|(kind, ..)| *kind)),
                None => codes::INVALID_HOOK_TYPE.found("the handler has no type"),
            };
            self.report_key(at, "type", finding);
            return false;
        };
        if matches!(event.name, "SessionStart" | "Setup") && !matches!(kind, "command" | "mcp_tool")
        {
            let message = format!("{} takes no {kind} handler", event.name);
            self.report_key(at, "type", codes::INVALID_HOOK_TYPE.found(message));
        }
        self.unknown_keys(
            at,
            value,
            &[claude_code::HANDLER_KEYS, required, optional].concat(),
        );

        let guards = event.block == Block::Refuses && event.matches == Matches::Tool;
        match value["if"].as_str() {
            Some(_) if event.matches != Matches::Tool => {
                let message = format!("{} has no tool call to compare `if` with", event.name);
                self.report_key(at, "if", codes::IF_NEVER_MATCHES.found(message));
            }
            Some(rule) if let Some(finding) = matching::check_if(rule, handler.matcher) => {
                self.report_key(at, "if", finding);
            }
            Some(rule) if guards && rule.starts_with("Bash(") && rule != "Bash(*)" => {
                let message = format!(
                    "{rule} lets other spellings of the command past this hook, such as a full path or `sh -c`"
                );
                self.report_key(at, "if", codes::GUARD_BEHIND_IF.found(message));
            }
            _ => {}
        }
        let sees_shell = Matcher::new(Dialect::ClaudeCode, handler.matcher)
            .is_ok_and(|matcher| matcher.matches("Bash"));
        if guards && value["async"] == true {
            let message = format!("an async hook on {} cannot stop the call", event.name);
            self.report_key(at, "async", codes::ASYNC_CANNOT_BLOCK.found(message));
        } else if guards && sees_shell && kind == "command" && value.get("timeout").is_none() {
            self.report(
                at,
                codes::MISSING_TIMEOUT
                    .found("every shell call waits for this hook, for up to ten minutes"),
            );
        }
        self.has_keys(handler, required)
    }

    fn has_keys(&mut self, handler: &Handler, required: &[&str]) -> bool {
        let before = self.findings.len();
        for key in required {
            if handler.value[key]
                .as_str()
                .is_none_or(|text| text.trim().is_empty())
            {
                let finding = match *key {
                    "command" => codes::MISSING_COMMAND.found("the handler has no command"),
                    _ => codes::MISSING_FIELD
                        .found(format!("the handler has no {key}"))
                        .fix(format!("Set {key:?} to a string.")),
                };
                self.report_key(&handler.at, key, finding);
            }
        }
        self.findings.len() == before
    }
}

/// What `key` takes, if `value` is not that.
fn wanted_instead(key: &str, value: &Value) -> Option<&'static str> {
    let is_strings = || {
        value
            .as_array()
            .is_some_and(|list| list.iter().all(Value::is_string))
    };
    let (fits, wanted) = match key {
        "timeout" | "timeoutSec" => (
            value.as_f64().is_some_and(|seconds| seconds > 0.0),
            "a number of seconds above 0",
        ),
        "args" | "allowedEnvVars" => (is_strings(), "a list of strings"),
        "async" | "asyncRewake" | "once" | "continueOnBlock" => {
            (value.is_boolean(), "true or false")
        }
        "if" | "statusMessage" | "model" => (value.is_string(), "a string"),
        "headers" | "input" => (value.is_object(), "an object"),
        "shell" => (
            value == "bash" || value == "powershell",
            "\"bash\" or \"powershell\"",
        ),
        "onFailure" => (
            value == "continue" || value == "block",
            "\"continue\" or \"block\"",
        ),
        _ => return None,
    };
    (!fits).then_some(wanted)
}
