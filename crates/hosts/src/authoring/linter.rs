//! Judging the shape of a hooks file, as far as the hosts agree on it.

use checkrein_base::jsonc::Step;
use serde_json::Value;

use super::codes::{self, Code};
use super::finding::nearest;
use super::hooks_file::{Handler, HooksFile, below, indexed};
use super::{Finding, events, fields, matching};
use crate::HostEvent;
use crate::contract::Block;

const LONGEST_SENSIBLE_SECONDS: f64 = 600.0;

pub struct Linter<'a> {
    pub file: &'a HooksFile,
    pub findings: Vec<Finding>,
}

impl<'a> Linter<'a> {
    /// Judges everything in `file` but its handlers.
    pub fn new(file: &'a HooksFile) -> Self {
        let mut linter = Self {
            file,
            findings: Vec::new(),
        };
        linter.top_level();
        for (at, events) in file.event_tables() {
            linter.events(&at, events);
        }
        linter
    }

    pub(crate) fn report(&mut self, at: &[Step], finding: Finding) {
        self.findings.push(finding.at(self.file.place(at)));
    }

    pub fn report_key(&mut self, at: &[Step], key: &str, finding: Finding) {
        self.report(&below(at, key.into()), finding);
    }

    pub(crate) fn misshapen(&mut self, at: &[Step], code: &Code, message: impl Into<String>) {
        let finding = self
            .file
            .dialect
            .authoring()
            .misshapen(code, message.into());
        self.report(at, finding);
    }

    pub(crate) fn unknown_keys(&mut self, at: &[Step], object: &Value, known: &[&str]) {
        for (key, _) in fields(object).filter(|(key, _)| !known.contains(key)) {
            let finding = codes::UNKNOWN_KEY.found(format!("{key:?} means nothing here"));
            self.report_key(at, key, finding.suggest(key, known.iter().copied()));
        }
    }

    fn top_level(&mut self) {
        let file = self.file;
        let root = &file.document.value;
        if !root.is_object() {
            return self.misshapen(&[], &codes::INVALID_SHAPE, "the file is not an object");
        }
        let is_manifest = file.document.path.ends_with("plugin.json");
        if file.table.len() != 1 || is_manifest {
            return;
        }
        let is_stray = |key: &&str| {
            file.dialect.contract().event(key).is_some()
                || (*key != "hooks" && nearest(key, ["hooks"]).is_some())
        };
        let strays: Vec<_> = fields(root).map(|(key, _)| key).filter(is_stray).collect();
        for key in &strays {
            let message = format!("{key:?} is ignored, as events belong under \"hooks\"");
            self.report_key(&[], key, codes::INVALID_SHAPE.found(message));
        }
        file.dialect.authoring().lint_top_level(self, &strays);
    }

    fn events(&mut self, at: &[Step], events: &Value) {
        let dialect = self.file.dialect;
        if !events.is_object() && !events.is_null() {
            let message = format!("{} is not a table of events", Step::path(at));
            return self.misshapen(at, &codes::INVALID_SHAPE, message);
        }
        for (name, entries) in events.as_object().into_iter().flatten() {
            let at = below(at, name.as_str().into());
            match dialect.contract().event(name) {
                None if dialect.authoring().format().has_named_hooks && name == "enabled" => {
                    if !entries.is_boolean() {
                        self.misshapen(&at, &codes::INVALID_FIELD, "enabled is not true or false");
                    }
                }
                None => {
                    let message = format!("{} has no event {name:?}", dialect.title());
                    self.report(
                        &at,
                        codes::UNKNOWN_EVENT
                            .found(message)
                            .fix(events::advice(dialect, name)),
                    );
                }
                Some(_) if !entries.is_array() => self.misshapen(
                    &at,
                    &codes::INVALID_MATCHERS,
                    format!("{name} is not a list"),
                ),
                Some(event) => {
                    for (at, entry) in indexed(&at, entries) {
                        if dialect.authoring().is_group(event, entry) {
                            self.group(&at, event, entry);
                        }
                    }
                }
            }
        }
    }

    fn group(&mut self, at: &[Step], event: &HostEvent, group: &Value) {
        if !group.is_object() {
            return self.misshapen(
                at,
                &codes::INVALID_MATCHER_SHAPE,
                "the entry is not an object",
            );
        }
        let at_matcher = below(at, "matcher".into());
        match group.get("matcher") {
            None => {}
            Some(Value::String(matcher)) => {
                for finding in matching::check(self.file.dialect, event, matcher) {
                    self.report(&at_matcher, finding);
                }
            }
            Some(_) => self.misshapen(
                &at_matcher,
                &codes::INVALID_MATCHER_SHAPE,
                "the matcher is not a string",
            ),
        }
        let Some(handlers) = group["hooks"].as_array() else {
            let message = format!("an entry of {} has no \"hooks\" list", event.name);
            return self.misshapen(at, &codes::MISSING_HOOKS_ARRAY, message);
        };
        if handlers.is_empty() {
            self.report_key(
                at,
                "hooks",
                codes::EMPTY_HOOKS_ARRAY.found("the list is empty"),
            );
        }
        self.unknown_keys(at, group, &["matcher", "hooks"]);
    }

    /// Returns whether the host would run it.
    pub fn handler(&mut self, handler: &Handler) -> bool {
        if !handler.value.is_object() {
            self.misshapen(
                &handler.at,
                &codes::INVALID_HOOK_TYPE,
                "the handler is not an object",
            );
            return false;
        }
        if !self.file.dialect.authoring().lint_handler(self, handler) {
            return false;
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
        true
    }

    pub(crate) fn lost_arguments(&mut self, handler: &Handler, fix: &str) {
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

    /// Reports a hook that is meant to refuse calls and is not waited for, and returns whether it is one.
    pub(crate) fn guards_in_background(&mut self, handler: &Handler) -> bool {
        let is_so = handler.event.block == Block::Refuses && handler.value["async"] == true;
        if is_so {
            let message = format!(
                "an async hook on {} cannot stop the call",
                handler.event.name
            );
            self.report_key(
                &handler.at,
                "async",
                codes::ASYNC_CANNOT_BLOCK.found(message),
            );
        }
        is_so
    }

    pub(crate) fn has_keys(&mut self, handler: &Handler, required: &[&str]) -> bool {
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
