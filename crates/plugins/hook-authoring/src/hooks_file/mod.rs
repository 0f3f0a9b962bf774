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
    pub dialect: Dialect,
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
                    let values = if self.is_group(event, entry) {
                        indexed(&below(&at, "hooks".into()), &entry["hooks"])
                    } else {
                        vec![(at, entry)]
                    };
                    handlers.extend(values.into_iter().map(|(at, value)| Handler {
                        dialect: self.dialect,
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
            Dialect::ClaudeCode | Dialect::Codex | Dialect::Copilot => {
                vec![(self.table.clone(), table)]
            }
            Dialect::Antigravity => table
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, events)| (vec![name.as_str().into()], events))
                .collect(),
        }
    }

    /// Whether the host takes `entry` for a matcher with its handlers, and not for a handler.
    pub(crate) fn is_group(&self, event: &HostEvent, entry: &Value) -> bool {
        match self.dialect {
            Dialect::ClaudeCode | Dialect::Codex => true,
            Dialect::Copilot => entry.get("hooks").is_some(),
            Dialect::Antigravity => event.matches == Matches::Tool,
        }
    }

    /// Where its hooks start, unless that is the agent's own directory.
    pub(crate) fn fixed_directory(&self) -> Option<PathBuf> {
        match (self.dialect, &self.owner) {
            (Dialect::ClaudeCode | Dialect::Codex, _) | (Dialect::Copilot, Owner::User) => None,
            (Dialect::Copilot, Owner::Project(root) | Owner::Plugin(root)) => Some(root.clone()),
            (Dialect::Antigravity, _) => Some(self.folder()),
        }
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
        self.value[self.command_key()]
            .as_str()
            .filter(|_| is_command)
    }

    pub(crate) fn command_key(&self) -> &'static str {
        let mut keys = ["exec", "bash"]
            .into_iter()
            .filter(|_| self.dialect == Dialect::Copilot);
        keys.find(|key| self.value[key].is_string())
            .unwrap_or("command")
    }

    /// Set in the exec form, which has no shell.
    pub fn arguments(&self) -> Option<Vec<String>> {
        let is_exec_form = match self.dialect {
            Dialect::ClaudeCode => self.value["args"].is_array(),
            Dialect::Copilot => self.command_key() == "exec",
            Dialect::Codex | Dialect::Antigravity => false,
        };
        let words = items(&self.value["args"]).iter().filter_map(Value::as_str);
        is_exec_form.then(|| words.map(Into::into).collect())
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
