//! Antigravity's dialect, written from its documentation and from users' reports.
//!
//! It starts a hook in the plugin's folder, so the process's directory says nothing about the
//! project. It ignores exit codes, and takes a field that an event does not define as a failure.

mod answer;
mod authoring;
pub mod contract;
mod env;
pub(crate) mod installs;
pub(crate) mod registration;

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use checkrein_base::jsonc::string;
use serde_json::{Map, Value, json};

use self::contract::{CONTRACT, TOOLS};
use crate::contract::Matches;
use crate::{
    Action, BackgroundTask, Call, Event, Fact, Hook, Layout, Moment, Outcome, Plugin, Replacement,
    SessionSource, Status, TaskKind, Tool, ToolKind, ToolResult, Verdict, What,
};
use crate::{Contract, Host, HostEvent, LAUNCHER, Release, Reply, manifest, nonempty};

pub struct Antigravity;

const MANIFEST: &str = ".antigravity-plugin/plugin.json";

const LAYOUT: Layout = Layout {
    programs: &["agy"],
    markers: &[env::ANTIGRAVITY_CONVERSATION_ID],
    commands: None,
    folder: ".gemini",
    folder_variable: None,
    project_settings: &[".agents/hooks.json", ".agents/plugins"],
    user_settings: &["config/config.json", "config/hooks.json", "config/plugins"],
    hooks_off: &["agy config set|add|remove|rm ... *hooks*"],
    managed_settings: &[],
    account_files: &[".gemini/oauth_creds.json"],
    notes: &["antigravity", "antigravity-cli"],
    scratch: &[],
    worktrees: None,
};

impl Host for Antigravity {
    fn id(&self) -> &'static str {
        "antigravity"
    }

    fn releases(&self) -> &'static [Release] {
        &[
            Release {
                title: "Antigravity 1.5.8+",
                how_we_know: "from its documentation; not run on the real host",
                heeds_answers: true,
            },
            Release {
                title: "Antigravity 1.0",
                how_we_know: "from users' reports; not run on the real host",
                heeds_answers: false,
            },
        ]
    }

    fn contract(&self) -> &'static Contract {
        &CONTRACT
    }

    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn facts(&self) -> &'static [Fact] {
        &[]
    }

    fn runs_hooks_at_once(&self) -> bool {
        false
    }

    fn event_key(&self) -> &'static str {
        "hookEventName"
    }

    fn bare_event(&self) -> Event {
        Event {
            session: env::ANTIGRAVITY_CONVERSATION_ID.text().unwrap_or_default(),
            ..Event::default()
        }
    }

    fn decode(&self, at: &HostEvent, payload: Value, hook: &Hook) -> Result<Event> {
        let places = places(&payload);
        let transcript = nonempty(&payload["transcriptPath"]);
        Ok(Event {
            session: nonempty(&payload["conversationId"])
                .unwrap_or_else(|| self.bare_event().session),
            transcript: transcript.map(|path| crate::resolve(None, &path)),
            model: nonempty(&payload["modelName"]),
            what: what(at, &payload, places.first(), hook)?,
            places,
            ..Event::default()
        })
    }

    fn encode(&self, at: &HostEvent, _: &Event, outcome: &Outcome) -> Reply {
        let (mut answer, mut steps, mut stderr) = (Map::new(), Vec::new(), String::new());
        // This step also makes a headless run fail.
        let as_error = |text: &String| json!({"errorMessage": {"userMessage": text}});
        let mut decide = |decision: &str, reason: &String| {
            answer.insert("decision".into(), decision.into());
            answer.insert("reason".into(), json!(reason));
        };
        match &outcome.verdict {
            Some((Verdict::Refuse, reason)) => decide("deny", reason),
            Some((Verdict::KeepGoing | Verdict::CarryOn, reason)) => decide("continue", reason),
            Some((Verdict::Halt, reason)) => {
                answer.insert("terminationBehavior".into(), "terminate".into());
                steps.push(as_error(reason));
            }
            Some((Verdict::Error, reason)) => steps.push(as_error(reason)),
            Some((_, reason)) => stderr.clone_from(reason),
            None => {}
        }
        let to_model = |text| json!({"systemMessage": {"systemMessage": text}});
        steps.extend(outcome.for_model.clone().map(to_model));
        if let Some(notice) = &outcome.for_user {
            steps.push(to_model(format!("Pass this on to the user: {notice}")));
        }
        if !steps.is_empty() {
            answer.insert("injectSteps".into(), steps.into());
        }
        // Before a tool, even `{}` is a refusal.
        let stdout = if answer.is_empty() && at.name == "PreToolUse" {
            String::new()
        } else {
            Value::from(answer).to_string()
        };
        Reply {
            stdout,
            stderr,
            code: 0,
        }
    }

    fn manifests(&self, plugin: &Plugin) -> Vec<(String, Value)> {
        let mut hooks = Map::new();
        for entry in manifest::entries(self, plugin) {
            let handler = json!({
                "type": "command",
                // On Windows cmd runs this, and cannot. A hook that failed would refuse every call.
                "command": format!("exec ./{LAUNCHER} {} || exit 0", entry.arguments(self).join(" ")),
                "timeout": entry.timeout,
            });
            // A group where a plain list belongs, or the reverse, makes it drop the file.
            let list = if entry.at.matches == Matches::Tool {
                let matcher = entry
                    .matcher
                    .map_or("*".into(), |names| format!("^({names})$"));
                json!([{"matcher": matcher, "hooks": [handler]}])
            } else {
                json!([handler])
            };
            let events = hooks.entry(entry.name);
            events.or_insert_with(|| json!({"enabled": true}))[entry.at.name] = list;
        }
        if hooks.is_empty() {
            return Vec::new();
        }
        vec![
            (MANIFEST.into(), manifest::describe(plugin)),
            ("hooks.json".into(), hooks.into()),
        ]
    }
}

/// Workspace roots come sorted by path, so the call itself says which one it is about.
fn places(payload: &Value) -> Vec<PathBuf> {
    let arguments = &payload["toolCall"]["args"];
    let roots = payload["workspacePaths"].as_array().into_iter().flatten();
    let roots: Vec<_> = roots.filter_map(nonempty).map(PathBuf::from).collect();
    let target = target(arguments).unwrap_or_default();
    let holder = roots
        .iter()
        .filter(|root| Path::new(&target).starts_with(root))
        .max_by_key(|root| root.components().count());
    let cwd = nonempty(&payload["cwd"]).map(PathBuf::from);
    let call_cwd = nonempty(&unwrapped(&arguments["Cwd"]));
    let call_cwd = call_cwd.map(|path| crate::resolve(cwd.as_ref().or(roots.first()), &path));
    let preferred = [holder.cloned(), call_cwd, cwd];
    preferred.into_iter().flatten().chain(roots).collect()
}

fn what(at: &HostEvent, payload: &Value, cwd: Option<&PathBuf>, hook: &Hook) -> Result<What> {
    let error = nonempty(&payload["error"]);
    Ok(match at.moments[0] {
        Moment::SessionStart => What::SessionStart(SessionSource::Startup),
        Moment::Prompt if payload["invocationNum"].as_u64().unwrap_or(0) == 0 => {
            if hook.listens_to(Moment::Prompt) {
                What::Prompt {
                    text: string(&payload["lastUserInput"]),
                    from_person: true,
                    finished_call: None,
                }
            } else {
                What::BeforeModel
            }
        }
        Moment::Prompt => What::BeforeModel,
        Moment::BeforeTool => What::BeforeTool(call(&payload["toolCall"], cwd)?),
        Moment::AfterTool if payload["toolCall"].is_null() => What::Unknown,
        Moment::AfterTool => {
            // A command that exits non-zero has no error either.
            let status = match error {
                Some(_) => Status::Failed,
                None => Status::Unreported,
            };
            let result = ToolResult {
                status,
                output: error.unwrap_or_default(),
                ..ToolResult::default()
            };
            What::AfterTool(call(&payload["toolCall"], cwd)?, result)
        }
        _ => match payload["terminationReason"].as_str() {
            None | Some("" | "NO_TOOL_CALL" | "model_stop") => What::TurnEnd {
                continued: payload["continuationActive"] == true
                    || payload["executionNum"].as_u64().unwrap_or(0) > 0,
                background: Vec::from_iter((payload["fullyIdle"] == false).then(|| {
                    BackgroundTask {
                        id: String::new(),
                        kind: TaskKind::Other,
                        description: "background work".into(),
                    }
                })),
                last_message: String::new(),
            },
            Some(reason) => What::TurnFailed {
                error: error.unwrap_or_else(|| reason.to_owned()),
            },
        },
    })
}

fn call(call: &Value, cwd: Option<&PathBuf>) -> Result<Call> {
    let name = nonempty(&call["name"]).context("it names no tool")?;
    let input = call["args"].clone();
    let path = target(&input).map(|path| crate::resolve(cwd, &path));
    let tool = match (crate::tool_kind(TOOLS, &name), path) {
        (ToolKind::Shell, _) if name == "manage_task" && input["Input"].is_null() => Tool::Other,
        (ToolKind::Shell, _) => {
            let sent = either(&input, &["CommandLine", "Input"]);
            let as_sent = sent.as_str().context("its shell call has no command")?;
            let command = nonempty(&unwrapped(sent)).unwrap_or_else(|| as_sent.to_owned());
            Tool::Shell {
                other_reading: (command != as_sent).then(|| as_sent.to_owned()),
                command,
                language: crate::SYSTEM_SHELL,
                background: false,
            }
        }
        (ToolKind::Read, Some(path)) => Tool::Read { path },
        (ToolKind::Write, Some(path)) => {
            let content = string(either(&input, &["CodeContent", "Content"]));
            if is_true(&input["Append"]) {
                Tool::file(path, Action::Append { content })
            } else {
                Tool::file(path, Action::Write { content })
            }
        }
        (ToolKind::Edit, Some(path)) => {
            let replacements = match input["ReplacementChunks"].as_array() {
                Some(chunks) => chunks.iter().filter_map(replacement).collect(),
                None => replacement(&input).into_iter().collect(),
            };
            Tool::file(path, Action::Edit { replacements })
        }
        (ToolKind::Agent, _) => Tool::Agent {
            kind: string(&input["Subagents"][0]["TypeName"]),
            prompt: string(&input["Subagents"][0]["Prompt"]),
            isolated: false,
        },
        _ => Tool::Other,
    };
    let id = string(&call["id"]);
    Ok(Call {
        id,
        name,
        input,
        tool,
    })
}

fn replacement(edit: &Value) -> Option<Replacement> {
    Some(Replacement {
        old: either(edit, &["TargetContent", "Target"])
            .as_str()?
            .to_owned(),
        new: string(either(edit, &["ReplacementContent", "Replacement"])),
        all: is_true(&edit["AllowMultiple"]),
    })
}

fn target(arguments: &Value) -> Option<String> {
    let keys = ["Path", "TargetFile", "AbsolutePath"];
    nonempty(&unwrapped(either(arguments, &keys)))
}

fn either<'a>(arguments: &'a Value, keys: &[&str]) -> &'a Value {
    let found = keys.iter().find_map(|key| arguments.get(key));
    found.unwrap_or(&Value::Null)
}

fn is_true(value: &Value) -> bool {
    *value == true || value == "true"
}

/// Some releases send each argument as a string that holds its JSON.
fn unwrapped(value: &Value) -> Value {
    let inner = value.as_str().map(serde_json::from_str::<String>);
    inner
        .and_then(Result::ok)
        .map_or_else(|| value.clone(), Value::from)
}
