//! Events, outcomes and declarations, which belong to no host, and the adapters.
//!
//! Everything about a host is in its own folder here. A new host is one more folder, and its entry
//! in [`Dialect`].

pub mod antigravity;
pub mod authoring;
pub mod claude_code;
pub mod codex;
pub mod compatibility;
pub mod contract;
pub mod copilot;
mod declaration;
mod deed;
mod dialect;
mod event;
pub mod installs;
pub mod layout;
mod manifest;
mod outcome;
mod patch;
pub mod registration;
pub mod settings;
mod slow_output;
mod tool;
pub mod transcript;

use std::path::Path;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};

pub use self::contract::{Contract, HostEvent};
pub use self::declaration::{Effect, Fact, Hook, Mode, Moment, On, Plugin, Role, State, ToolKind};
pub use self::deed::{Deed, Severity};
pub use self::dialect::Dialect;
pub use self::event::{Agent, BackgroundTask, Event, SessionSource, TaskKind, What};
pub use self::layout::{Layout, Owner, is_under_agent};
pub use self::outcome::{Details, Outcome, Verdict};
pub use self::slow_output::{END_OF_OUTPUT, SlowOutput};
pub use self::tool::{
    Action, AnsweredCall, Call, FileChange, Language, LinesRead, ListedTask, Replacement, Status,
    Tool, ToolResult,
};
use checkrein_base::jsonc::string;

/// The version of the runtime, and of every plugin in the marketplace.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Where a plugin keeps the launcher that its manifests run.
pub const LAUNCHER: &str = "scripts/launch";

/// Long enough for the launcher to build the binaries on first use.
pub const BUILD_SECONDS: u64 = 600;

pub trait Host: Sync {
    /// The name on a hook's command line.
    fn id(&self) -> &'static str;
    /// Newest first. Hooks are registered, and answer, as the first one requires.
    fn releases(&self) -> &'static [Release];
    fn contract(&self) -> &'static Contract;
    fn layout(&self) -> &'static Layout;
    fn events(&self) -> &'static [HostEvent] {
        self.contract().events
    }
    fn facts(&self) -> &'static [Fact];
    fn runs_hooks_at_once(&self) -> bool;
    /// Whether, once a tool has edited or searched the file, it shows the model later changes to it and calls no hook.
    fn shows_changes_to(&self, _file: &Path) -> bool {
        false
    }
    /// Whether the model reads every hook's words at a prompt and at the end of a turn, and not just the last.
    fn passes_on_every_reason(&self) -> bool {
        true
    }
    /// The key under which a payload names its event.
    fn event_key(&self) -> &'static str;
    /// What the environment says about an event whose payload is unreadable.
    fn bare_event(&self) -> Event;
    fn decode(&self, at: &HostEvent, payload: Value, hook: &Hook) -> Result<Event>;
    /// `outcome` holds only effects that `at` honours.
    fn encode(&self, at: &HostEvent, event: &Event, outcome: &Outcome) -> Reply;
    /// The answer to an event that only finishes what an earlier answer began. No hook is asked.
    fn follow_up(&self, _at: &HostEvent, _payload: &Value) -> Option<Reply> {
        None
    }
    /// For [`Effect::Quit`]: the process that the host itself says is running this session.
    fn process_to_interrupt(&self, _event: &Event) -> Option<u32> {
        None
    }
    /// For [`Effect::Quit`], where one process may run many sessions: the program and arguments that end this one alone.
    fn command_to_close(&self, _: &Event) -> Option<Vec<String>> {
        None
    }
    /// The files that register `plugin`, by their paths in its folder.
    fn manifests(&self, plugin: &Plugin) -> Vec<(String, Value)>;
}

#[derive(Debug)]
pub struct Release {
    pub title: &'static str,
    pub how_we_know: &'static str,
    pub heeds_answers: bool,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Reply {
    pub stdout: String,
    pub stderr: String,
    pub code: u8,
}

pub fn all() -> impl Iterator<Item = &'static dyn Host> + Clone {
    Dialect::ALL.into_iter().map(Dialect::host)
}

/// Whether `tool` is a host's way to wait for work in the background.
pub fn is_for_waiting(tool: &str) -> bool {
    let mut endings = all().flat_map(|host| host.contract().waiting_tools);
    endings.any(|ending| tool.ends_with(ending))
}

pub fn by_id(id: &str) -> Option<&'static dyn Host> {
    all().find(|host| host.id() == id)
}

/// Where `hook` is registered on `host`, with the subscription that each event serves.
pub fn registrations(host: &dyn Host, hook: &Hook) -> Vec<(&'static HostEvent, &'static On)> {
    if !hook.facts.iter().all(|fact| host.facts().contains(fact)) {
        return Vec::new();
    }
    let has_tool = |on: &&On| {
        host.contract()
            .tools
            .iter()
            .any(|(_, kind)| on.covers(*kind))
    };
    let is_wanted = |on: &&On| {
        let has = |moment| host.events().iter().any(|at| at.moments.contains(&moment));
        !on.instead_of.is_some_and(has)
    };
    let served = |at: &'static HostEvent| {
        Some((
            at,
            hook.on
                .iter()
                .filter(has_tool)
                .filter(is_wanted)
                .find(|on| at.serves(on))?,
        ))
    };
    host.events().iter().filter_map(served).collect()
}

fn tool_kind(names: &[(&str, ToolKind)], name: &str) -> ToolKind {
    let known = names.iter().find(|(known, _)| *known == name);
    known.map_or(ToolKind::Other, |(_, kind)| *kind)
}

/// The language of a host whose one shell tool runs the system's own shell.
const SYSTEM_SHELL: Language = if cfg!(windows) {
    Language::PowerShell
} else {
    Language::Bash
};

fn shell(command: &Value, background: bool) -> Result<Tool> {
    Ok(Tool::Shell {
        command: command
            .as_str()
            .context("its shell call has no command")?
            .to_owned(),
        language: SYSTEM_SHELL,
        other_reading: None,
        background,
    })
}

impl Reply {
    fn of(answer: Map<String, Value>) -> Self {
        let stdout = (!answer.is_empty()).then(|| Value::from(answer).to_string());
        Self {
            stdout: stdout.unwrap_or_default(),
            ..Self::default()
        }
    }
}

fn nonempty(value: &Value) -> Option<String> {
    Some(string(value)).filter(|text| !text.is_empty())
}

/// `path` as the host would resolve it from `directory`.
fn resolve(directory: Option<&PathBuf>, path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), std::env::home_dir(), directory) {
        (Some(rest), Some(home), _) => home.join(rest),
        (_, _, Some(directory)) => directory.join(path),
        _ => path.into(),
    }
}

pub fn parse_payload(bytes: &[u8]) -> Result<Value> {
    let text = checkrein_base::text::decode(bytes);
    let payload: Value = serde_json::from_str(&text)
        .or_else(|_| serde_json::from_str(&without_lone_surrogates(&text)))?;
    ensure!(payload.is_object(), "it is not a JSON object");
    Ok(payload)
}

/// A JavaScript host that cuts text in the middle of an emoji sends half a surrogate pair.
fn without_lone_surrogates(json: &str) -> String {
    let escape = r"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..";
    let escape = regex_lite::Regex::new(escape).expect("the pattern is valid");
    let mend = |found: &regex_lite::Captures| {
        found
            .get(1)
            .map_or("\u{fffd}", |whole| whole.as_str())
            .to_owned()
    };
    escape.replace_all(json, mend).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_an_emoji_does_not_spoil_a_payload() {
        let payload = parse_payload(br#"{"a": "\ud83d x \ud83d\ude00 \\ud83d"}"#).unwrap();
        assert_eq!(payload["a"], "\u{fffd} x \u{1f600} \\ud83d");
    }
}
