//! A rule, as people write it. The doc comments here are the schema's descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{Pattern, Several, Span};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Rule {
    /// Shown in the journal, and in messages about the rule.
    pub name: String,
    #[serde(rename = "match")]
    pub trigger: Trigger,
    /// All must hold. Each can use what the match and the earlier ones captured.
    #[serde(default)]
    pub conditions: Vec<Condition>,
    pub action: Action,
    /// What is said. `{{name}}` stands for a value or a capture.
    #[serde(default)]
    pub message: String,
    /// For `require`: what the file must have, in words, and the regex that finds it.
    #[serde(default)]
    pub patterns: BTreeMap<String, Pattern>,
    /// For `run`: a shell command. Captures reach it as variables, such as `$RULE_path`.
    pub run: Option<String>,
    /// For `run`: its time limit. The default is 60s.
    pub timeout: Option<Span>,
    #[serde(default)]
    pub frequency: Frequency,
}

/// Everything that is named must match. Names and paths are globs.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Trigger {
    pub event: Several<RuleEvent>,
    /// A kind (shell, read, write, edit, agent, skill), or the host's name for a tool.
    #[serde(default)]
    pub tool: Several<String>,
    /// The type of the subagent that is being started, or that the event belongs to.
    #[serde(default)]
    pub agent: Several<String>,
    /// A skill that the model calls, or that the person types as a slash command.
    #[serde(default)]
    pub skill: Several<String>,
    /// The tool's file, from the project's root. With no slash, its name in any folder.
    #[serde(default)]
    pub path: Several<String>,
    /// A regex on the person's prompt, or on that of a subagent which is being started.
    pub prompt: Option<Pattern>,
    /// A regex on each program that a shell call would run, and on its whole text.
    pub command: Option<Pattern>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RuleEvent {
    SessionStart,
    Prompt,
    BeforeTool,
    AfterTool,
    ToolFailed,
    SubagentStart,
    SubagentEnd,
    TurnEnd,
}

/// Has one of `file`, `branch`, `adds`, `result`, `text` and `fired`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Condition {
    /// Globs from the project's root. Holds if a file is left after the filters below.
    #[serde(default)]
    pub file: Several<String>,
    /// A regex on the current branch.
    pub branch: Option<Pattern>,
    /// A regex with a match that the write or edit would add to its file.
    pub adds: Option<Pattern>,
    /// A regex on the file as the write or edit leaves it.
    pub result: Option<Pattern>,
    /// Text with captures in it, to test with `matches`.
    pub text: Option<String>,
    /// Holds if one of these rules has fired in this session.
    #[serde(default)]
    pub fired: Several<String>,
    /// Only files that changed this recently.
    pub within: Option<Span>,
    /// Only the file that changed last.
    #[serde(default)]
    pub newest: bool,
    /// Only the part of each file that this regex first matches.
    pub section: Option<Pattern>,
    /// Only files in which this regex matches.
    pub matches: Option<Pattern>,
    /// Count the lines that match this regex, instead of the files.
    pub lines: Option<Pattern>,
    /// Leave out the lines that match this regex.
    pub except: Option<Pattern>,
    /// How many files or lines there must be. The default is 1.
    pub at_least: Option<usize>,
    /// Gives `{{NAME.file}}`, `{{NAME.count}}` and `{{NAME.list}}`, besides the plain ones.
    #[serde(rename = "as")]
    pub label: Option<String>,
    /// Holds when it otherwise would not.
    #[serde(default)]
    pub not: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// Stop the call or the prompt.
    Refuse,
    /// Refuse a write, or object after it, unless the resulting file has all the `patterns`.
    Require,
    /// Run a command. If it fails, refuse the call, object to it, or hold the turn.
    Run,
    /// Put the call to the person.
    Ask,
    /// Keep the agent from ending its turn, once a turn.
    Hold,
    /// Tell the model.
    Remind,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Frequency {
    #[default]
    Always,
    /// Once a session.
    Session,
    /// Once a session for each value of this text.
    Key(String),
    /// At most once in this time.
    Cooldown(Span),
}

impl RuleEvent {
    pub fn name(self) -> &'static str {
        match self {
            Self::SessionStart => "session-start",
            Self::Prompt => "prompt",
            Self::BeforeTool => "before-tool",
            Self::AfterTool => "after-tool",
            Self::ToolFailed => "tool-failed",
            Self::SubagentStart => "subagent-start",
            Self::SubagentEnd => "subagent-end",
            Self::TurnEnd => "turn-end",
        }
    }

    pub fn has_tool(self) -> bool {
        matches!(self, Self::BeforeTool | Self::AfterTool | Self::ToolFailed)
    }

    pub fn is_an_end(self) -> bool {
        matches!(self, Self::TurnEnd | Self::SubagentEnd)
    }
}

impl Rule {
    /// The texts in which `{{name}}` is filled in, each with the key that holds it.
    pub fn templates(&self) -> Vec<(&'static str, &str)> {
        let mut all = vec![("message", self.message.as_str())];
        all.extend(self.run.as_deref().map(|run| ("run", run)));
        if let Frequency::Key(key) = &self.frequency {
            all.push(("frequency", key));
        }
        for condition in &self.conditions {
            let texts = condition.file.iter().chain(&condition.text);
            all.extend(texts.map(|text| ("conditions", text.as_str())));
        }
        all
    }
}

impl Condition {
    pub fn patterns(&self) -> impl Iterator<Item = (&'static str, &Pattern)> {
        let all = [
            ("branch", &self.branch),
            ("adds", &self.adds),
            ("result", &self.result),
            ("section", &self.section),
            ("matches", &self.matches),
            ("lines", &self.lines),
            ("except", &self.except),
        ];
        all.into_iter()
            .filter_map(|(key, pattern)| Some((key, pattern.as_ref()?)))
    }
}
