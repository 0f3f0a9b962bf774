//! Judging hook files without running anything.

mod command;
mod handler;
mod matching;
mod script;
mod settings;

use checkrein_base::jsonc::Step;
use checkrein_hosts::HostEvent;
use checkrein_hosts::codex::contract as codex;
use serde_json::Value;

use crate::codes::{self, Code};
use crate::finding::nearest;
use crate::hooks_file::{Found, HooksFile, Owner, below, indexed};
use crate::{Dialect, Finding};

/// Everything wrong with the files, in the order of files and lines.
pub fn lint(found: &Found) -> Vec<Finding> {
    let mut findings = found.findings.clone();
    for file in &found.files {
        let mut linter = Linter {
            file,
            findings: Vec::new(),
        };
        linter.top_level();
        for (at, events) in file.event_tables() {
            linter.events(&at, events);
        }
        for handler in file.handlers() {
            linter.handler(&handler);
        }
        findings.extend(linter.findings);
    }
    findings.sort_by_key(|finding| finding.place.as_ref().map(|at| (at.file.clone(), at.line)));
    findings.dedup();
    findings
}

struct Linter<'a> {
    file: &'a HooksFile,
    findings: Vec<Finding>,
}

impl Linter<'_> {
    fn report(&mut self, at: &[Step], finding: Finding) {
        self.findings.push(finding.at(self.file.place(at)));
    }

    fn report_key(&mut self, at: &[Step], key: &str, finding: Finding) {
        self.report(&below(at, key.into()), finding);
    }

    /// Claude Code has a code for each wrong shape. Antigravity has one answer to all of them.
    fn misshapen(&mut self, at: &[Step], code: &Code, message: impl Into<String>) {
        let finding = match self.file.dialect {
            Dialect::ClaudeCode | Dialect::Codex | Dialect::Copilot => code.found(message),
            Dialect::Antigravity => codes::ANTIGRAVITY_DROPS_FILE.found(format!(
                "{}, so Antigravity drops the whole file",
                message.into()
            )),
        };
        self.report(at, finding);
    }

    fn unknown_keys(&mut self, at: &[Step], object: &Value, known: &[&str]) {
        for key in keys(object).filter(|key| !known.contains(key)) {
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
        let strays: Vec<_> = keys(root).filter(is_stray).collect();
        for key in &strays {
            let message = format!("{key:?} is ignored, as events belong under \"hooks\"");
            self.report_key(&[], key, codes::INVALID_SHAPE.found(message));
        }
        if file.dialect == Dialect::Codex {
            for key in
                keys(root).filter(|key| !codex::FILE_KEYS.contains(key) && !strays.contains(key))
            {
                let message = format!("Codex drops the whole file over the key {key:?}");
                self.report_key(
                    &[],
                    key,
                    codes::INVALID_SHAPE.found(message).fix("Remove that key."),
                );
            }
        } else if file.dialect == Dialect::Copilot {
            if root["hooks"].is_null() && strays.is_empty() {
                self.report(&[], codes::INVALID_SHAPE.found("there is no \"hooks\""));
            }
        } else if !matches!(file.owner, Owner::Plugin(_)) {
            self.settings();
        } else if strays.is_empty() {
            self.unknown_keys(&[], root, &["hooks", "modules", "description", "$schema"]);
            if root["hooks"].is_null() && root["modules"].is_null() {
                self.report(&[], codes::INVALID_SHAPE.found("there is no \"hooks\""));
            }
        }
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
                None if dialect == Dialect::Antigravity && name == "enabled" => {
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
                            .fix(crate::events::advice(dialect, name)),
                    );
                }
                Some(_) if !entries.is_array() => self.misshapen(
                    &at,
                    &codes::INVALID_MATCHERS,
                    format!("{name} is not a list"),
                ),
                Some(event) => {
                    for (at, entry) in indexed(&at, entries) {
                        if self.file.is_group(event, entry) {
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
}

fn keys(object: &Value) -> impl Iterator<Item = &str> {
    object
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, _)| key.as_str())
}
