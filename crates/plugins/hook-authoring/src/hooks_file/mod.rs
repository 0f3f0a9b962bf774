//! A file that registers hooks, and the handlers in it.

mod discovery;

use std::path::{Path, PathBuf};

use checkrein_base::jsonc::{Document, Step, items};
use checkrein_base::paths::real;
use checkrein_base::text;
use checkrein_hosts::HostEvent;
use checkrein_hosts::contract::Matches;
use serde_json::Value;

pub use self::discovery::{Found, find, is_hooks_file};
use crate::{Dialect, Place};

#[derive(Debug, Clone)]
pub struct HooksFile {
    pub document: Document,
    pub dialect: Dialect,
    pub owner: Owner,
    /// The keys that lead to the table of events, or for Antigravity to the table of hooks.
    pub(crate) table: Vec<Step>,
}

/// Whose hooks these are. The paths are real ones.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Owner {
    Project(PathBuf),
    /// They run in any project.
    User,
    Plugin(PathBuf),
}

#[derive(Debug, Clone)]
pub struct Handler<'a> {
    pub event: &'static HostEvent,
    pub matcher: &'a str,
    pub value: &'a Value,
    pub at: Vec<Step>,
}

impl HooksFile {
    /// Every handler that stands where its host would look for it.
    pub fn handlers(&self) -> Vec<Handler<'_>> {
        let mut handlers = Vec::new();
        for (table, events) in self.event_tables() {
            if events["enabled"] == false {
                continue;
            }
            for (name, entries) in events.as_object().into_iter().flatten() {
                let Some(event) = self.dialect.contract().event(name) else {
                    continue;
                };
                for (at, entry) in indexed(&below(&table, name.as_str().into()), entries) {
                    let matcher = entry["matcher"].as_str().unwrap_or_default();
                    let values = if self.takes_groups(event) {
                        indexed(&below(&at, "hooks".into()), &entry["hooks"])
                    } else {
                        vec![(at, entry)]
                    };
                    handlers.extend(values.into_iter().map(|(at, value)| Handler {
                        event,
                        matcher,
                        value,
                        at,
                    }));
                }
            }
        }
        handlers
    }

    pub(crate) fn event_tables(&self) -> Vec<(Vec<Step>, &Value)> {
        let table = value_at(&self.document.value, &self.table);
        match self.dialect {
            Dialect::ClaudeCode => vec![(self.table.clone(), table)],
            Dialect::Antigravity => table
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, events)| (vec![name.as_str().into()], events))
                .collect(),
        }
    }

    pub(crate) fn takes_groups(&self, event: &HostEvent) -> bool {
        self.dialect == Dialect::ClaudeCode || event.matches == Matches::Tool
    }

    pub fn place(&self, at: &[Step]) -> Place {
        place(&self.document, at)
    }

    pub(crate) fn folder(&self) -> PathBuf {
        real(parent(&self.document.path))
    }

    /// What a settings file's `env` adds to a hook's environment.
    pub(crate) fn environment(&self) -> impl Iterator<Item = (String, String)> {
        let set = self.document.value["env"].as_object().into_iter().flatten();
        set.map(|(name, value)| {
            (
                name.clone(),
                value.as_str().map_or(value.to_string(), Into::into),
            )
        })
    }
}

impl Handler<'_> {
    pub fn command(&self) -> Option<&str> {
        let is_command = self.value["type"]
            .as_str()
            .is_none_or(|kind| kind == "command");
        self.value["command"].as_str().filter(|_| is_command)
    }

    /// Set in the exec form, which has no shell.
    pub fn arguments(&self) -> Option<Vec<String>> {
        let words = self.value["args"].as_array()?.iter();
        Some(words.filter_map(Value::as_str).map(Into::into).collect())
    }

    /// The command and its arguments, for people to read.
    pub fn command_line(&self) -> Option<String> {
        let words = [
            vec![self.command()?.to_owned()],
            self.arguments().unwrap_or_default(),
        ];
        Some(words.concat().join(" "))
    }
}

pub(crate) fn below(at: &[Step], step: Step) -> Vec<Step> {
    at.iter().cloned().chain([step]).collect()
}

pub(crate) fn indexed<'a>(at: &[Step], list: &'a Value) -> Vec<(Vec<Step>, &'a Value)> {
    let numbered = items(list).iter().enumerate();
    numbered
        .map(|(index, item)| (below(at, Step::Index(index)), item))
        .collect()
}

fn value_at<'a>(root: &'a Value, at: &[Step]) -> &'a Value {
    at.iter().fold(root, |value, step| match step {
        Step::Key(key) => &value[key],
        Step::Index(index) => &value[index],
    })
}

fn place(document: &Document, at: &[Step]) -> Place {
    Place {
        line: document.line(at),
        path: Step::path(at),
        ..start_of(&document.path)
    }
}

fn start_of(file: &Path) -> Place {
    let file = text::path(file.strip_prefix(".").unwrap_or(file));
    Place {
        file,
        line: 1,
        path: String::new(),
    }
}

fn parent(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| *parent != Path::new(""))
        .unwrap_or(Path::new("."))
}
