//! GitHub Copilot CLI's dialect.
//!
//! It runs an event's hooks one after another, in the plugin's folder. Before a tool, any exit status
//! but 0 refuses the call.

mod answer;
mod authoring;
mod commands;
pub mod contract;
mod env;
pub(crate) mod installs;
pub(crate) mod registration;
mod tools;
pub(crate) mod transcript;

use std::path::{Path, PathBuf};

use anyhow::Result;
use checkrein_base::jsonc::string;
use checkrein_base::text;
use serde_json::{Map, Value, json};

use self::contract::CONTRACT;
use crate::layout::CommandMarks;
use crate::manifest::{self, Entry};
use crate::{
    Agent, Contract, Effect, Event, Fact, Hook, Host, HostEvent, LAUNCHER, Layout, Moment, Outcome,
    Plugin, Release, Reply, Role, SessionSource, Tool, Verdict, What, nonempty,
};

pub struct Copilot;

pub const MANIFEST: &str = ".plugin/plugin.json";
const HOOKS_FILE: &str = "hooks/copilot.json";

/// The reason for keeping a turn going comes back as a prompt. This tells ours from the person's at a glance.
const HELD: &str = "[checkrein] ";

/// Only the answer to a permission request ends a turn, and a refused call never gets that far. So a
/// halted command is replaced with this one, which does nothing in bash or PowerShell, and whose
/// request is then answered with the reason that follows it.
pub const HALTED: &str = "exit 1 # checkrein ends this turn: ";

const LAYOUT: Layout = Layout {
    programs: &["copilot"],
    markers: &[env::COPILOT_CLI],
    commands: Some(CommandMarks {
        session: env::COPILOT_AGENT_SESSION_ID,
        host_process: None,
        not_in: Some(env::COPILOT_PROJECT_DIR),
        only_in: Some(env::COPILOT_CLI),
        as_a_server: None,
    }),
    folder: ".copilot",
    folder_variable: Some(env::COPILOT_HOME),
    project_settings: &[
        ".github/hooks",
        ".github/copilot/settings.json",
        ".github/copilot/settings.local.json",
    ],
    user_settings: &["settings.json", "config.json", "hooks", "installed-plugins"],
    hooks_off: &["copilot config set|add|remove|rm ... *hooks*|enabledPlugins*"],
    managed_settings: &["/etc/github-copilot"],
    account_files: &[".copilot/config.json"],
    notes: &["session-state"],
    scratch: &[],
    worktrees: None,
};

impl Host for Copilot {
    fn id(&self) -> &'static str {
        "copilot"
    }

    fn releases(&self) -> &'static [Release] {
        &[Release {
            title: "Copilot CLI",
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
        false
    }

    fn passes_on_every_reason(&self) -> bool {
        false
    }

    fn event_key(&self) -> &'static str {
        "hook_event_name"
    }

    fn bare_event(&self) -> Event {
        Event {
            places: env::COPILOT_PROJECT_DIR
                .get()
                .map(PathBuf::from)
                .into_iter()
                .collect(),
            ..Event::default()
        }
    }

    fn decode(&self, at: &HostEvent, mut payload: Value, hook: &Hook) -> Result<Event> {
        let mut event = self.bare_event();
        event
            .places
            .splice(..0, nonempty(&payload["cwd"]).map(PathBuf::from));
        // A subagent's own events have a session id of their own.
        let keys = ["parent_agent_id", "session_id", "sessionId"];
        event.session = keys
            .iter()
            .find_map(|key| nonempty(&payload[key]))
            .unwrap_or_default();
        event.agent = nonempty(&payload["agent_id"]).map(|id| Agent {
            id,
            kind: string(&payload["agent_type"]),
        });
        event.host_process = manifest::host_process();
        let named = nonempty(&payload["transcript_path"]).map(PathBuf::from);
        event.transcript = named.or_else(|| transcript::of_session(&event.session));
        if hook.facts.contains(&Fact::ContextUse) {
            event.context_window = event
                .transcript
                .as_deref()
                .and_then(transcript::context_window);
        }
        let wait = payload["tool_input"][commands::WAIT].as_u64();
        let tool = string(&payload["tool_name"]);
        event.what = what(at, &mut payload, &event, hook)?;
        event.slow_output = match &event.what {
            What::BeforeTool(call) => commands::slow_output(call, wait),
            What::AfterTool(call, result) => commands::rest_of_output(&tool, call, result),
            _ => crate::SlowOutput::Heard,
        };
        Ok(event)
    }

    fn encode(&self, at: &HostEvent, event: &Event, outcome: &Outcome) -> Reply {
        let mut answer = Map::new();
        let mut for_user = outcome.for_user.clone();
        let mut set = |key: &str, value: Value| answer.insert(key.into(), value);
        match &outcome.verdict {
            None => {
                if let Some(call) = event.call().filter(|_| outcome.awaits_end) {
                    set("modifiedArgs", commands::awaited(&call.input));
                }
            }
            Some((Verdict::Error, reason)) => for_user = for_user.or(Some(reason.clone())),
            Some((Verdict::Halt, reason)) if matches!(event.tool(), Some(Tool::Shell { .. })) => {
                let command = format!("{HALTED}{}", text::one_line(reason));
                set(
                    "modifiedArgs",
                    json!({"command": command, "description": "Halted"}),
                );
            }
            Some((_, reason)) if at.name == "PreToolUse" => {
                set("permissionDecision", "deny".into());
                set("permissionDecisionReason", json!(reason));
            }
            Some((_, reason)) => {
                set("decision", "block".into());
                set("reason", format!("{HELD}{reason}").into());
            }
        }
        if let Some(output) = &outcome.output {
            set(
                "modifiedResult",
                json!({"resultType": "success", "textResultForLlm": output}),
            );
        }
        if let Some(text) = &outcome.for_model {
            set("additionalContext", json!(text));
        }
        let mut reply = Reply::of(answer);
        if let Some(message) = for_user {
            reply
                .stdout
                .insert_str(0, &format!("{}\n", notice(&message)));
        }
        reply
    }

    fn follow_up(&self, at: &HostEvent, payload: &Value) -> Option<Reply> {
        let command = payload["toolInput"]["command"].as_str();
        let reason = command
            .filter(|_| at.name == "PermissionRequest")?
            .strip_prefix(HALTED)?;
        Some(Reply {
            stdout: json!({"behavior": "deny", "message": reason, "interrupt": true}).to_string(),
            ..Reply::default()
        })
    }

    fn process_to_interrupt(&self, event: &Event) -> Option<u32> {
        let (process, transcript) = (event.host_process?, event.transcript.as_deref()?);
        let lock = transcript.with_file_name(format!("inuse.{process}.lock"));
        lock.exists().then_some(process)
    }

    fn manifests(&self, plugin: &Plugin) -> Vec<(String, Value)> {
        let mut entries = vec![Entry::prepare(self)];
        entries.extend(manifest::entries(self, plugin));
        let halts = |hook: &&&Hook| {
            hook.role == Role::Gate && hook.on.iter().any(|on| on.needs.contains(&Effect::Halt))
        };
        entries.extend(plugin.hooks.iter().find(halts).map(|hook| Entry {
            name: hook.name,
            at: CONTRACT.event("PermissionRequest").expect("it is listed"),
            matcher: Some("bash|powershell".into()),
            ..Entry::prepare(self)
        }));
        let mut events = json!({});
        for entry in entries {
            let arguments = entry.arguments(self).join(" ");
            let mut line = entry.shell_line(self);
            if must_not_fail(&entry) {
                line += &format!(" || echo '{}'", failure_notice(&entry));
            }
            let handler = json!({
                "type": "command",
                "bash": line,
                "powershell": on_windows(&entry, &arguments),
                "timeoutSec": entry.timeout,
            });
            entry.add_to(&mut events, handler);
        }
        let mut manifest = manifest::describe(plugin);
        manifest["hooks"] = format!("./{HOOKS_FILE}").into();
        vec![
            (MANIFEST.into(), manifest),
            (HOOKS_FILE.into(), json!({"version": 1, "hooks": events})),
        ]
    }
}

/// Any failure before a call refuses it, which only a gate's should.
fn must_not_fail(entry: &Entry) -> bool {
    entry.at.name == "PreToolUse" && !entry.is_gate
}

fn failure_notice(entry: &Entry) -> Value {
    notice(&format!(
        "checkrein: {} has failed. Run `checkrein doctor`.",
        entry.name
    ))
}

/// The only line that the person is shown.
fn notice(message: &str) -> Value {
    json!({"type": "progress", "message": message})
}

/// A launcher that is not there must not fail, since that would refuse every call.
fn on_windows(entry: &Entry, arguments: &str) -> String {
    let ending = if must_not_fail(entry) {
        format!(
            "if ($LASTEXITCODE) {{ '{}' }}; exit 0",
            failure_notice(entry)
        )
    } else {
        "exit $LASTEXITCODE".into()
    };
    let line = format!(
        "$launch = \"$env:PLUGIN_ROOT/{LAUNCHER}.exe\"; if (Test-Path -LiteralPath $launch) {{ & $launch {arguments}; {ending} }}"
    );
    if entry.name != "prepare" {
        return line;
    }
    format!("{line}; '{}'", notice(manifest::OFF_ON_WINDOWS))
}

fn what(at: &HostEvent, payload: &mut Value, event: &Event, hook: &Hook) -> Result<What> {
    let continued = payload["stop_hook_active"] == true;
    Ok(match at.name {
        "SessionStart" if payload["source"] == "resume" => {
            What::SessionStart(SessionSource::Resume)
        }
        "SessionStart" => What::SessionStart(SessionSource::Startup),
        // A subagent has these too, beside the events that say that it starts and ends.
        "UserPromptSubmit" | "Stop" if event.agent.is_some() => What::Unknown,
        "UserPromptSubmit" => {
            let text = string(&payload["prompt"]);
            let is_a_hooks = |file: &Path| transcript::is_reason_to_go_on(file, &text);
            What::Prompt {
                from_person: !text.starts_with(HELD)
                    && !text.starts_with("<system_notification>")
                    && !event.transcript.as_deref().is_some_and(is_a_hooks),
                finished_call: None,
                text,
            }
        }
        "PreToolUse" => What::BeforeTool(tools::call(payload, event)?),
        "PostToolUse" | "PostToolUseFailure" => {
            let (call, result) = tools::ended(payload, event)?;
            What::AfterTool(call, result)
        }
        "Stop" => What::TurnEnd {
            continued,
            background: Vec::new(),
            last_message: event
                .transcript
                .as_deref()
                .and_then(|file| {
                    transcript::last_message(file, crate::transcript::time_of(payload))
                })
                .unwrap_or_default(),
        },
        "Notification" if payload["notification_type"] == "permission_prompt" => What::Question {
            subject: nonempty(&payload["message"]),
            waits: true,
        },
        "SubagentStart" => What::SubagentStart,
        "SubagentStop" => What::SubagentEnd { continued },
        "PreCompact" => What::BeforeCompaction,
        "SessionEnd" if payload["reason"] == "error" && hook.listens_to(Moment::TurnFailed) => {
            let error = event.transcript.as_deref().and_then(transcript::last_error);
            What::TurnFailed {
                error: error.unwrap_or("unknown".into()),
            }
        }
        "SessionEnd"
            if payload["reason"] == "complete"
                && event
                    .transcript
                    .as_deref()
                    .is_some_and(commands::keep_the_session_open) =>
        {
            What::Unknown
        }
        "SessionEnd" => What::SessionEnd {
            reason: string(&payload["reason"]),
        },
        _ => What::Unknown,
    })
}
