//! A file that registers hooks, and the handlers in it.

use std::path::{Path, PathBuf};

use checkrein_base::jsonc::{Document, Step, items};
use checkrein_base::paths::real;
use checkrein_base::text;
use serde_json::Value;

use super::Place;
pub use super::discovery::{Found, find, is_hooks_file};
use crate::{Dialect, HostEvent};

#[derive(Debug, Clone)]
pub struct HooksFile {
    pub document: Document,
    pub dialect: Dialect,
    pub owner: Owner,
    /// The keys that lead to the table of events, or to the table of named hooks.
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
                    let values = if self.dialect.authoring().is_group(event, entry) {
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
        if !self.dialect.authoring().format().has_named_hooks {
            return vec![(self.table.clone(), table)];
        }
        let named = super::fields(table).map(|(name, events)| (vec![name.into()], events));
        named.collect()
    }

    /// Where its hooks start, unless that is the agent's own directory.
    pub fn fixed_directory(&self) -> Option<PathBuf> {
        self.dialect.authoring().fixed_directory(self)
    }

    pub fn place(&self, at: &[Step]) -> Place {
        place(&self.document, at)
    }

    pub fn folder(&self) -> PathBuf {
        real(parent(&self.document.path))
    }

    /// What a settings file's `env` adds to a hook's environment.
    pub fn environment(&self) -> impl Iterator<Item = (String, String)> {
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

    pub fn command_key(&self) -> &'static str {
        let keys = self.dialect.authoring().format().command_keys;
        let set = keys.iter().find(|key| self.value[key].is_string());
        set.or(keys.last()).copied().unwrap_or_default()
    }

    /// Set in the exec form, which has no shell.
    pub fn arguments(&self) -> Option<Vec<String>> {
        let is_exec_form = self.dialect.authoring().is_exec_form(self);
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

pub(super) fn value_at<'a>(root: &'a Value, at: &[Step]) -> &'a Value {
    at.iter().fold(root, |value, step| match step {
        Step::Key(key) => &value[key],
        Step::Index(index) => &value[index],
    })
}

pub(super) fn place(document: &Document, at: &[Step]) -> Place {
    Place {
        line: document.line(at),
        path: Step::path(at),
        ..start_of(&document.path)
    }
}

pub(super) fn start_of(file: &Path) -> Place {
    let file = text::path(file.strip_prefix(".").unwrap_or(file));
    Place {
        file,
        line: 1,
        path: String::new(),
    }
}

pub(crate) fn parent(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| *parent != Path::new(""))
        .unwrap_or(Path::new("."))
}

pub(crate) fn name(path: &Path) -> &str {
    let name = path.file_name().and_then(|name| name.to_str());
    name.unwrap_or_default()
}
