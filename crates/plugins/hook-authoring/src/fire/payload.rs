//! The payloads that the hosts send. A test compares Claude Code's with captured ones.

use std::path::Path;
use std::sync::LazyLock;

use checkrein_hosts::HostEvent;
use checkrein_hosts::contract::Matches;
use serde_json::{Map, Value, json};

use super::SESSION;
use crate::Dialect;

static SAMPLES: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(include_str!("samples.json")).expect("the samples are JSON")
});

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
    pub fn tool(&self) -> Option<&str> {
        let shell = if self.has_copilots_own_form() {
            "bash"
        } else {
            self.dialect.contract().tools[0].0
        };
        (self.event.matches == Matches::Tool).then(|| self.subject.as_deref().unwrap_or(shell))
    }

    pub fn payload(&self, project: &Path, transcript: &Path) -> Value {
        let samples = &SAMPLES[self.dialect.host().id()];
        let mut payload = match self.dialect {
            Dialect::ClaudeCode => claude_code_envelope(self.event, project, transcript),
            Dialect::Codex => json!({
                "session_id": SESSION, "turn_id": SESSION, "transcript_path": transcript.to_string_lossy(),
                "cwd": project.to_string_lossy(), "hook_event_name": self.event.name, "model": "gpt-5.5", "permission_mode": "default",
            }),
            Dialect::Copilot => json!({
                "hook_event_name": self.event.name, "session_id": SESSION, "timestamp": "2027-01-01T00:00:00.000Z",
                "cwd": project.to_string_lossy(),
            }),
            Dialect::Antigravity => json!({
                "hookEventName": self.event.name, "conversationId": SESSION, "cwd": project.to_string_lossy(),
                "workspacePaths": [project.to_string_lossy()], "transcriptPath": transcript.to_string_lossy(),
                "artifactDirectoryPath": transcript.with_file_name("").to_string_lossy(),
                "modelName": "gemini-3.8-flash-medium", "lastUserInput": "Fix the bug",
            }),
        };
        let mut own = samples["events"][self.usual_name()].clone();
        if let Some(tool) = self.tool() {
            let input = completed(&samples["inputs"][tool], &self.input, project);
            if self.dialect == Dialect::Antigravity {
                own["toolCall"] = json!({"id": "call-1", "name": tool, "args": input});
            } else {
                if let Some(response @ Value::Object(_)) = own.get_mut("tool_response") {
                    *response = response_to(tool, &input);
                }
                (payload["tool_name"], payload["tool_input"]) = (tool.into(), input);
            }
        } else {
            if let (Matches::Field(field, _), Some(value)) = (self.event.matches, &self.subject) {
                own[field] = json!(value);
            }
            if let Some(path) = own.get_mut("agent_transcript_path") {
                *path = json!(transcript.to_string_lossy());
            }
            own = completed(&own, &self.input, project);
        }
        for (key, value) in own.as_object().into_iter().flatten() {
            payload[key] = value.clone();
        }
        if self.has_copilots_own_form() {
            return in_copilots_own_form(self.usual_name(), &payload);
        }
        payload
    }

    fn has_copilots_own_form(&self) -> bool {
        let name = self.event.name;
        let is_always = matches!(name, "PermissionRequest" | "SubagentStart");
        self.dialect == Dialect::Copilot && (is_always || name.starts_with(char::is_lowercase))
    }

    /// Copilot has two names for each event.
    fn usual_name(&self) -> &'static str {
        let mut events = self.dialect.contract().events.iter();
        let first = events.find(|event| event.fires == self.event.fires);
        first.unwrap_or(self.event).name
    }
}

fn in_copilots_own_form(event: &str, value: &Value) -> Value {
    let camel_case = |key: &str| {
        let capital = |word: &str| word[..1].to_uppercase() + &word[1..];
        let mut words = key.split('_').filter(|word| !word.is_empty());
        words.next().unwrap_or_default().to_owned() + &words.map(capital).collect::<String>()
    };
    let mut fields = Map::new();
    for (key, value) in value.as_object().into_iter().flatten() {
        match key.as_str() {
            "hook_event_name" => None,
            "timestamp" => fields.insert(key.clone(), 1_798_761_600_000_u64.into()),
            "tool_input" if event != "PermissionRequest" => {
                fields.insert("toolArgs".into(), value.clone())
            }
            "tool_result" => fields.insert("toolResult".into(), in_copilots_own_form(event, value)),
            _ if key == "stop_hook_active" || !key.is_ascii() => {
                fields.insert(key.clone(), value.clone())
            }
            _ => fields.insert(camel_case(key), value.clone()),
        };
    }
    fields.into()
}

fn claude_code_envelope(event: &HostEvent, project: &Path, transcript: &Path) -> Value {
    let mut payload = json!({"session_id": SESSION, "transcript_path": transcript.to_string_lossy(), "cwd": project.to_string_lossy()});
    let name = event.name;
    let in_a_turn =
        event.matches == Matches::Tool || matches!(name, "PostToolBatch" | "Stop" | "SubagentStop");
    if !matches!(name, "SessionStart" | "Setup" | "InstructionsLoaded") {
        payload["prompt_id"] = "00000000-0000-4000-8000-000000000001".into();
    }
    if in_a_turn || name.starts_with("UserPrompt") {
        payload["permission_mode"] = "default".into();
    }
    if in_a_turn || name == "StopFailure" {
        payload["effort"] = json!({"level": "medium"});
        payload["model"] = "claude-opus-5-6".into();
        payload["context_window"] = json!({"context_window_size": 1_000_000});
    }
    payload["hook_event_name"] = name.into();
    payload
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

fn response_to(tool: &str, input: &Value) -> Value {
    let path = &input["file_path"];
    match tool {
        "Bash" => {
            json!({"stdout": "hello", "stderr": "", "interrupted": false, "isImage": false, "noOutputExpected": false})
        }
        "Read" => {
            json!({"type": "text", "file": {"filePath": path, "content": "one\n", "numLines": 2, "startLine": 1, "totalLines": 2}})
        }
        "Write" => {
            json!({"type": "create", "filePath": path, "content": input["content"], "structuredPatch": [], "originalFile": null, "userModified": false})
        }
        "Edit" => json!({
            "filePath": path, "oldString": input["old_string"], "newString": input["new_string"], "originalFile": input["old_string"],
            "structuredPatch": [], "userModified": false, "replaceAll": input["replace_all"],
        }),
        _ => json!({}),
    }
}
