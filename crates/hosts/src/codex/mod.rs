//! Codex's dialect.
//!
//! A field that an event does not take voids the whole answer, a refusal included. No answer to a
//! tool event ends the turn, and none puts a question to the person.

mod answer;
pub mod app_server;
mod authoring;
pub mod contract;
mod env;
pub(crate) mod installs;
pub(crate) mod registration;
mod shell;
pub(crate) mod transcript;

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::{Context as _, Result};
use checkrein_base::jsonc::{items, string};
use serde_json::{Map, Value, json};

use self::contract::{CONTRACT, TOOLS};
use crate::layout::CommandMarks;
use crate::manifest::{self, Entry};
use crate::transcript::EarlyEnd;
use crate::{
    Agent, Call, Contract, Event, Fact, Hook, Host, HostEvent, LAUNCHER, Layout, ListedTask,
    Moment, Outcome, Plugin, Release, Reply, SessionSource, Status, Tool, ToolKind, ToolResult,
    Verdict, What, nonempty, patch,
};

pub struct Codex;

pub const MANIFEST: &str = ".codex-plugin/plugin.json";
const HOOKS_FILE: &str = "hooks/codex.json";
/// The answer at the start of a session on Windows, while there is no launcher.
const OFF_FILE: &str = ".codex-plugin/off.json";
const SESSION_END_SECONDS: u64 = 3;

const LAYOUT: Layout = Layout {
    programs: &["codex"],
    markers: &[env::CODEX_THREAD_ID],
    commands: Some(CommandMarks {
        session: env::CODEX_SESSION_ID,
        host_process: None,
        not_in: None,
        only_in: None,
        as_a_server: Some("app-server"),
    }),
    folder: ".codex",
    folder_variable: Some(env::CODEX_HOME),
    project_settings: &[".codex/config.toml", ".codex/hooks.json", ".codex/hooks"],
    // A change to a marketplace's clone reaches the plugin, and so withdraws its hooks' trust.
    user_settings: &[
        "config.toml", "*.config.toml", "hooks.json", "hooks", "plugins", ".tmp/marketplaces",
    ],
    hooks_off: &[
        "codex features disable *hooks|plugins",
        "codex --disable=*hooks|--disable=plugins|--ignore-user-config",
        "codex -c=features.hooks*|-c=features.plugins*|-c=hooks.*|-c=plugins.*",
        "codex --config=features.hooks*|--config=features.plugins*|--config=hooks.*|--config=plugins.*",
    ],
    managed_settings: &["/etc/codex"],
    account_files: &[".codex/auth.json"],
    notes: &["memories"],
    scratch: &[],
    worktrees: None,
};

impl Host for Codex {
    fn id(&self) -> &'static str {
        "codex"
    }

    fn releases(&self) -> &'static [Release] {
        &[Release {
            title: "Codex",
            how_we_know: "run on the real host",
            heeds_answers: true,
        }]
    }

    fn contract(&self) -> &'static Contract {
        &CONTRACT
    }

    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn facts(&self) -> &'static [Fact] {
        &[Fact::ToolResults, Fact::ContextUse, Fact::Subagents]
    }

    fn runs_hooks_at_once(&self) -> bool {
        true
    }

    fn event_key(&self) -> &'static str {
        "hook_event_name"
    }

    fn bare_event(&self) -> Event {
        Event {
            places: std::env::current_dir().into_iter().collect(),
            ..Event::default()
        }
    }

    fn decode(&self, at: &HostEvent, mut payload: Value, hook: &Hook) -> Result<Event> {
        // A hook starts where the host did, and a call may name any other directory.
        let cwd = nonempty(&payload["cwd"]).map(PathBuf::from);
        let places: Vec<_> = cwd.into_iter().chain(std::env::current_dir()).collect();
        let mut event = Event {
            session: string(&payload["session_id"]),
            agent: nonempty(&payload["agent_id"]).map(|id| Agent {
                id,
                kind: string(&payload["agent_type"]),
            }),
            transcript: nonempty(&payload["transcript_path"]).map(PathBuf::from),
            prompt_id: nonempty(&payload["turn_id"]),
            model: nonempty(&payload["model"]),
            places,
            host_process: manifest::host_process(),
            session_start: time_in(&string(&payload["session_id"])),
            hides_typed_input: true,
            ..Event::default()
        };
        event.attended = event
            .transcript
            .as_deref()
            .is_some_and(transcript::is_interactive);
        if hook.facts.contains(&Fact::ContextUse) {
            event.context_window = event
                .transcript
                .as_deref()
                .and_then(transcript::context_window);
        }
        event.what = what(at, &mut payload, &event, hook)?;
        if let What::BeforeTool(Call {
            tool: Tool::Shell { .. },
            ..
        }) = &event.what
        {
            event.slow_output = crate::SlowOutput::Filterable {
                filter: shell::filter,
            };
        }
        Ok(event)
    }

    fn encode(&self, at: &HostEvent, _: &Event, outcome: &Outcome) -> Reply {
        let (mut answer, mut specific) = (Map::new(), Map::new());
        let mut for_user = outcome.for_user.clone();
        match &outcome.verdict {
            None => {}
            Some((Verdict::Error, reason)) => for_user = for_user.or(Some(reason.clone())),
            // At the end of a turn, this overrides every other hook's block.
            Some((Verdict::Halt, reason)) if at.name == "Stop" => {
                answer.insert("continue".into(), false.into());
                answer.insert("stopReason".into(), json!(reason));
            }
            Some((_, reason)) if at.name == "PreToolUse" => {
                specific.insert("permissionDecision".into(), "deny".into());
                specific.insert("permissionDecisionReason".into(), json!(reason));
            }
            Some((_, reason)) if at.name == "PermissionRequest" => {
                specific.insert(
                    "decision".into(),
                    json!({"behavior": "deny", "message": reason}),
                );
            }
            Some((_, reason)) => {
                answer.insert("decision".into(), "block".into());
                answer.insert("reason".into(), json!(reason));
            }
        }
        if let Some(output) = &outcome.output {
            answer.insert("decision".into(), "block".into());
            answer.insert("reason".into(), as_text(output).into());
        }
        if let Some(text) = &outcome.for_model {
            specific.insert("additionalContext".into(), json!(text));
        }
        answer.extend(for_user.map(|text| ("systemMessage".into(), text.into())));
        if !specific.is_empty() {
            specific.shift_insert(0, "hookEventName".into(), at.name.into());
            answer.insert("hookSpecificOutput".into(), specific.into());
        }
        Reply::of(answer)
    }

    fn process_to_interrupt(&self, event: &Event) -> Option<u32> {
        event.host_process
    }

    /// The interactive program leaves its work to a server, which finishes every turn before it heeds Ctrl-C.
    fn command_to_close(&self, event: &Event) -> Option<Vec<String>> {
        let agent = event.agent.as_ref().map(|agent| agent.id.as_str());
        let thread = agent.unwrap_or(&event.session);
        let words = ["codex", "archive", "--remote", "unix://", "--", thread];
        Some(words.map(Into::into).into())
    }

    fn manifests(&self, plugin: &Plugin) -> Vec<(String, Value)> {
        let mut events = json!({});
        for entry in [Entry::prepare(self)]
            .into_iter()
            .chain(manifest::entries(self, plugin))
        {
            let arguments = entry.arguments(self).join(" ");
            let mut handler = json!({
                "type": "command",
                "command": entry.shell_line(self),
                "commandWindows": format!("cmd /d /c call \"${{PLUGIN_ROOT}}/{LAUNCHER}.exe\" {arguments}"),
                "timeout": entry.timeout,
            });
            if entry.at.name == "SessionEnd" {
                handler["timeout"] = SESSION_END_SECONDS.into();
            } else if entry.is_background {
                handler["async"] = true.into();
            }
            entry.add_to(&mut events, handler);
        }
        if let Value::Array(beside_prepare) = &mut events["SessionStart"][0]["hooks"] {
            beside_prepare.push(says_if_off());
        }
        let mut manifest = manifest::describe(plugin);
        manifest["hooks"] = format!("./{HOOKS_FILE}").into();
        vec![
            (MANIFEST.into(), manifest),
            (HOOKS_FILE.into(), json!({"hooks": events})),
            (OFF_FILE.into(), manifest::off_on_windows_answer()),
        ]
    }
}

/// An id is a UUID of version 7, which starts with the milliseconds since 1970.
fn time_in(id: &str) -> Option<SystemTime> {
    let milliseconds = u64::from_str_radix(&id.get(..13)?.replace('-', ""), 16).ok()?;
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(milliseconds))
}

/// A launcher cannot be put in place later, since a new file in the plugin withdraws its hooks' approval.
fn says_if_off() -> Value {
    let [launcher, answer] = [LAUNCHER, OFF_FILE].map(|path| path.replace('/', "\\"));
    json!({
        "type": "command",
        "command": "true",
        "commandWindows": format!(r#"cmd /d /c if not exist "${{PLUGIN_ROOT}}\{launcher}.exe" type "${{PLUGIN_ROOT}}\{answer}""#),
    })
}

fn what(at: &HostEvent, payload: &mut Value, event: &Event, hook: &Hook) -> Result<What> {
    let continued = payload["stop_hook_active"] == true;
    Ok(match at.name {
        "SessionStart" => What::SessionStart(match payload["source"].as_str() {
            Some("resume" | "fork") => SessionSource::Resume,
            Some("clear") => SessionSource::Clear,
            Some("compact") => SessionSource::Compaction,
            _ => SessionSource::Startup,
        }),
        "UserPromptSubmit" if event.agent.is_none() => What::Prompt {
            text: string(&payload["prompt"]),
            from_person: true,
            finished_call: None,
        },
        "PreModelRequest" => What::BeforeModel,
        "PreToolUse" => What::BeforeTool(call(payload, event)?),
        "PermissionRequest" => What::Question {
            subject: Some(call(payload, event)?.as_request()),
            waits: event.attended,
        },
        "PostToolUse" => {
            let call = call(payload, event)?;
            let result = result(&call, &payload["tool_response"], event);
            What::AfterTool(call, result)
        }
        "Stop" => What::TurnEnd {
            continued,
            background: Vec::new(),
            last_message: string(&payload["last_assistant_message"]),
        },
        "SubagentStart" => What::SubagentStart,
        "SubagentStop" => What::SubagentEnd { continued },
        "PreCompact" => What::BeforeCompaction,
        "SessionEnd"
            if hook.listens_to(Moment::TurnFailed)
                && let Some(EarlyEnd::ApiError(error)) =
                    event.transcript.as_deref().and_then(transcript::early_end) =>
        {
            What::TurnFailed { error }
        }
        "SessionEnd" => What::SessionEnd {
            reason: string(&payload["reason"]),
        },
        _ => What::Unknown,
    })
}

fn call(payload: &mut Value, event: &Event) -> Result<Call> {
    let name = nonempty(&payload["tool_name"]).context("it names no tool")?;
    let input = payload["tool_input"].take();
    let tool = match crate::tool_kind(TOOLS, &name) {
        ToolKind::Shell => crate::shell(&input["command"], false)?,
        ToolKind::Edit | ToolKind::Write => {
            patch::read(&string(&input["command"]), event.places.first())?
        }
        ToolKind::Agent => Tool::Agent {
            kind: nonempty(&input["agent_type"]).unwrap_or_else(|| "default".into()),
            prompt: string(&input["message"]),
            isolated: false,
        },
        ToolKind::TaskList => Tool::TaskList {
            items: items(&input["plan"]).iter().map(task).collect(),
            whole: true,
        },
        ToolKind::Read | ToolKind::RemoveWorktree | ToolKind::Skill | ToolKind::Other => {
            Tool::Other
        }
    };
    let id = string(&payload["tool_use_id"]);
    Ok(Call {
        id,
        name,
        input,
        tool,
    })
}

fn task(item: &Value) -> ListedTask {
    ListedTask {
        id: string(&item["step"]),
        title: nonempty(&item["step"]),
        in_progress: Some(item["status"] == "in_progress"),
    }
}

/// A command's failure looks like a success here. Only the transcript tells them apart.
fn result(call: &Call, response: &Value, event: &Event) -> ToolResult {
    let as_sent = |status| ToolResult {
        status,
        output: as_text(response),
        ..ToolResult::default()
    };
    let result = match call.tool {
        Tool::Shell { .. } => {
            let recorded = event.transcript.as_deref();
            let recorded = recorded.and_then(|file| transcript::command_result(file, &call.id));
            recorded.unwrap_or_else(|| as_sent(Status::Unreported))
        }
        _ if response["isError"] == true => as_sent(Status::Failed),
        _ => as_sent(Status::Succeeded),
    };
    ToolResult {
        response: response.clone(),
        shown: Some(as_text(response)),
        ..result
    }
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}
