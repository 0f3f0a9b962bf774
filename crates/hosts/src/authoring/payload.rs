//! Sample payloads, as the hosts send them. A test compares Claude Code's with captured ones.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::hooks_file::Handler;
use super::matcher::{self, Matcher};
use crate::contract::Matches;
use crate::{Dialect, HostEvent};

pub(crate) const SESSION: &str = "00000000-0000-4000-8000-000000000000";

/// The hosts send these as absolute paths, whatever the model wrote.
const PATH_KEYS: &[&str] = &[
    "file_path", "notebook_path", "path", "Path", "TargetFile", "AbsolutePath", "old_cwd",
    "new_cwd", "directory", "worktree_path",
];

/// What to tell a hook has happened.
#[derive(Debug, Clone)]
pub struct Occasion {
    pub dialect: Dialect,
    pub event: &'static HostEvent,
    /// The tool, or at another event the value that matchers are compared with.
    pub subject: Option<String>,
    /// Laid over the tool's input, or at another event over the payload.
    pub input: Map<String, Value>,
}

impl Occasion {
    /// One at which the host would run `handler`, with `tool` if one is given. `None` if there is none.
    pub fn for_handler(
        dialect: Dialect,
        handler: &Handler,
        tool: Option<&str>,
        input: &Map<String, Value>,
    ) -> Option<Self> {
        let (event, text) = (handler.event, handler.matcher);
        let accepts =
            |value: &&str| Matcher::new(dialect, text).is_ok_and(|matcher| matcher.matches(value));
        let subject = match (event.matches, tool) {
            (Matches::Tool, Some(tool)) => Some(Some(tool).filter(accepts)?.to_owned()),
            (_, Some(_)) => return None,
            (Matches::Tool, None) => Some(matcher::example(dialect, text, dialect.tools())?),
            (Matches::Field(field, values), None) => match input.get(field).and_then(Value::as_str)
            {
                Some(value) => Some(Some(value).filter(accepts)?.to_owned()),
                None => matcher::example(dialect, text, values.iter().copied()),
            },
            _ => None,
        };
        Some(Self {
            dialect,
            event,
            subject,
            input: input.clone(),
        })
    }

    pub fn tool(&self) -> Option<&str> {
        let usual = self.dialect.authoring().usual_tool(self.event);
        let usual = usual.unwrap_or(self.dialect.contract().tools[0].0);
        (self.event.matches == Matches::Tool).then(|| self.subject.as_deref().unwrap_or(usual))
    }

    pub fn payload(&self, project: &Path, transcript: &Path) -> Value {
        self.dialect.authoring().payload(self, project, transcript)
    }

    /// The call's tool and input, at an event that has one.
    pub(crate) fn call(&self, project: &Path) -> Option<(&str, Value)> {
        let tool = self.tool()?;
        let input = completed(&self.samples()["inputs"][tool], &self.input, project);
        Some((tool, input))
    }

    /// `envelope` with the call, under the usual keys.
    pub(crate) fn with_call(&self, mut envelope: Value, project: &Path) -> Value {
        if let Some((tool, input)) = self.call(project) {
            (envelope["tool_name"], envelope["tool_input"]) = (tool.into(), input);
        }
        envelope
    }

    /// `envelope` with the fields that are particular to the event, which the samples have under `name`.
    pub(crate) fn with_own_fields(
        &self,
        mut envelope: Value,
        name: &str,
        project: &Path,
        transcript: &Path,
    ) -> Value {
        let mut own = self.samples()["events"][name].clone();
        if self.tool().is_none() {
            if let (Matches::Field(field, _), Some(value)) = (self.event.matches, &self.subject) {
                own[field] = json!(value);
            }
            if let Some(path) = own.get_mut("agent_transcript_path") {
                *path = json!(transcript.to_string_lossy());
            }
            own = completed(&own, &self.input, project);
        }
        for (key, value) in super::fields(&own) {
            envelope[key] = value.clone();
        }
        envelope
    }

    fn samples(&self) -> Value {
        let samples = self.dialect.authoring().format().samples;
        serde_json::from_str(samples).expect("the samples are JSON")
    }
}

fn completed(sample: &Value, changes: &Map<String, Value>, project: &Path) -> Value {
    let mut fields = sample.as_object().cloned().unwrap_or_default();
    fields.extend(changes.clone());
    for (_, value) in fields
        .iter_mut()
        .filter(|(key, _)| PATH_KEYS.contains(&key.as_str()))
    {
        if let Some(path) = value.as_str().filter(|path| !path.starts_with("~/")) {
            *value = project.join(path).to_string_lossy().into();
        }
    }
    fields.into()
}
