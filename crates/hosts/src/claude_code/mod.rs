//! Claude Code's dialect.

mod answer;
mod answer_types;
pub(crate) mod authoring;
pub mod contract;
mod decode;
mod encode;
mod env;
pub(crate) mod installs;
mod lint;
pub(crate) mod registration;
pub mod shell;
pub mod status_line;
pub mod team;
pub mod transcript;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use checkrein_base::jsonc::string;
use serde_json::{Value, json};

use self::contract::CONTRACT;
pub use self::decode::answered;
use crate::layout::{CommandMarks, Worktrees};
use crate::manifest::{self, Entry};
use crate::{
    Agent, Contract, Event, Fact, Hook, Host, HostEvent, LAUNCHER, Layout, Outcome, Plugin,
    Release, Reply, nonempty,
};

pub struct ClaudeCode;

pub const LAYOUT: Layout = Layout {
    programs: &["claude", "claude-code"],
    markers: &[env::CLAUDECODE, env::AI_AGENT],
    commands: Some(CommandMarks {
        session: env::CLAUDE_CODE_SESSION_ID,
        host_process: Some(env::CLAUDE_PID),
        not_in: Some(env::CLAUDE_PROJECT_DIR),
        only_in: None,
        as_a_server: None,
    }),
    folder: ".claude",
    folder_variable: Some(env::CLAUDE_CONFIG_DIR),
    project_settings: &[
        ".claude/settings.json", ".claude/settings.local.json", ".claude/hooks",
    ],
    user_settings: &["settings.json", "settings.local.json", "hooks", "plugins"],
    hooks_off: &["claude|claude-code config set|add|remove|rm ... *hooks*|enabledPlugins*"],
    managed_settings: &[MANAGED_FOLDER],
    account_files: &[".claude.json"],
    notes: &["plans", "projects", "agent-memory"],
    scratch: &[(env::CLAUDE_JOB_DIR, "tmp")],
    worktrees: Some(Worktrees {
        folder: ".claude/worktrees",
        lock: "claude ",
        process_in_lock,
        branch: "worktree-",
    }),
};

const MANAGED_FOLDER: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else if cfg!(windows) {
    r"C:\Program Files\ClaudeCode"
} else {
    "/etc/claude-code"
};

pub const CATALOGUE: &str = ".claude-plugin/marketplace.json";
pub(crate) const PLUGIN_FOLDER: &str = ".claude-plugin";
pub(crate) const MANIFEST: &str = ".claude-plugin/plugin.json";
pub(crate) const HOOKS_FILE: &str = "hooks/hooks.json";
const MODES_THAT_PROMPT: &[&str] = &["default", "acceptEdits", "plan", "auto"];

/// The payload before a harmless call in `project`.
pub fn sample_call(project: &Path) -> Value {
    json!({
        "hook_event_name": "PreToolUse",
        "cwd": project.to_string_lossy(),
        "tool_name": "Bash",
        "tool_input": {"command": "ls"},
    })
}

/// A plugin's `.mcp.json`, for a server that the launcher starts as `program`.
pub fn mcp_servers(name: &str, program: &str) -> Value {
    let command = format!("${{CLAUDE_PLUGIN_ROOT}}/{LAUNCHER}");
    json!({"mcpServers": {name: {"command": command, "args": [program]}}})
}

/// From "claude agent a1 (pid 1753 start 195287)".
fn process_in_lock(reason: &str) -> Option<u32> {
    let (_, after) = reason.rsplit_once("pid ")?;
    let mut numbers = after.split(|character: char| !character.is_ascii_digit());
    numbers.next()?.parse().ok()
}

impl Host for ClaudeCode {
    fn id(&self) -> &'static str {
        "claude-code"
    }

    fn releases(&self) -> &'static [Release] {
        &[Release {
            title: "Claude Code",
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
        &[
            Fact::ToolResults,
            Fact::EveryResult,
            Fact::LinesRead,
            Fact::ContextUse,
            Fact::Subagents,
            Fact::HostWorktrees,
        ]
    }

    fn shows_changes_to(&self, file: &Path) -> bool {
        const KNOWN_TO_SPARE_ENV_FILES: [u32; 3] = [2, 1, 358];
        // As in `claude-code_2-1-358_harness`.
        let agent = env::AI_AGENT.get().unwrap_or_default();
        let agent = agent.to_string_lossy();
        let version = agent
            .split(['_', '-'])
            .filter_map(|part| part.parse::<u32>().ok());
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        version.lt(KNOWN_TO_SPARE_ENV_FILES)
            || !checkrein_base::globs::any(&["*.env", ".env.*"], &name)
    }

    fn runs_hooks_at_once(&self) -> bool {
        true
    }

    fn event_key(&self) -> &'static str {
        "hook_event_name"
    }

    fn bare_event(&self) -> Event {
        Event {
            session: env::CLAUDE_CODE_SESSION_ID.text().unwrap_or_default(),
            places: std::env::current_dir()
                .into_iter()
                .chain(project_dir())
                .collect(),
            ..Event::default()
        }
    }

    fn decode(&self, at: &HostEvent, mut payload: Value, hook: &Hook) -> Result<Event> {
        let cwd = nonempty(&payload["cwd"]).map(PathBuf::from);
        let workspaces = payload["workspacePaths"].as_array().into_iter().flatten();
        let workspaces = workspaces.filter_map(nonempty).map(PathBuf::from);
        let mut places: Vec<_> = cwd
            .into_iter()
            .chain(workspaces)
            .chain(project_dir())
            .collect();
        if places.is_empty() {
            places.extend(std::env::current_dir());
        }
        let mode = payload["permission_mode"].as_str().unwrap_or_default();
        Ok(Event {
            session: nonempty(&payload["session_id"]).unwrap_or_else(|| self.bare_event().session),
            agent: nonempty(&payload["agent_id"]).map(|id| Agent {
                id,
                kind: string(&payload["agent_type"]),
            }),
            transcript: nonempty(&payload["transcript_path"]).map(PathBuf::from),
            prompt_id: nonempty(&payload["prompt_id"]),
            model: nonempty(&payload["model"]),
            context_window: payload["context_window"]["context_window_size"].as_u64(),
            attended: MODES_THAT_PROMPT.contains(&mode)
                && env::CLAUDE_CODE_SESSION_ATTENDED.is_on(),
            host_process: env::CLAUDE_PID.text().and_then(|id| id.parse().ok()),
            session_start: None,
            hides_typed_input: false,
            slow_output: crate::SlowOutput::Heard,
            what: decode::what(at, &mut payload, places.first(), hook)?,
            places,
        })
    }

    fn encode(&self, at: &HostEvent, _: &Event, outcome: &Outcome) -> Reply {
        encode::reply(at, outcome)
    }

    fn manifests(&self, plugin: &Plugin) -> Vec<(String, Value)> {
        // Only a shell can start the launcher on Windows, until that has put launch.exe beside itself.
        // PowerShell has no `exec`, and goes on to say if the hooks are off, in words that bash can parse too.
        let prepare = Entry::prepare(self);
        let line = format!(
            "exec \"${{CLAUDE_PLUGIN_ROOT}}/{LAUNCHER}\" {}; \
             Test-Path -LiteralPath \"${{CLAUDE_PLUGIN_ROOT}}/{LAUNCHER}.exe\" | \
             Where-Object {{ -not $_ }} | ForEach-Object {{ '{}' }}; exit 0",
            prepare.arguments(self).join(" "),
            manifest::off_on_windows_answer()
        );
        let mut files: BTreeMap<String, Value> = BTreeMap::new();
        prepare.add_to(
            &mut files.entry(HOOKS_FILE.into()).or_default()["hooks"],
            json!({"type": "command", "command": line, "timeout": prepare.timeout}),
        );
        for entry in manifest::entries(self, plugin) {
            let mut handler = json!({
                "type": "command",
                "command": format!("${{CLAUDE_PLUGIN_ROOT}}/{LAUNCHER}"),
                "args": entry.arguments(self),
                "timeout": entry.timeout,
            });
            if entry.is_background {
                handler["async"] = true.into();
            }
            // An older release drops a whole file over one event that it does not know.
            let file = if entry.at.is_recent {
                format!("hooks/{}.json", entry.at.name)
            } else {
                HOOKS_FILE.to_owned()
            };
            entry.add_to(&mut files.entry(file).or_default()["hooks"], handler);
        }
        let mut manifest = manifest::describe(plugin);
        manifest["author"] = json!({"name": "checkrein"});
        manifest["license"] = "MIT".into();
        let further = files.keys().filter(|file| *file != HOOKS_FILE);
        let further: Vec<_> = further.map(|file| format!("./{file}")).collect();
        if !further.is_empty() {
            manifest["hooks"] = further.into();
        }
        files.insert(MANIFEST.into(), manifest);
        files.into_iter().collect()
    }
}

fn project_dir() -> Option<PathBuf> {
    env::CLAUDE_PROJECT_DIR.get().map(PathBuf::from)
}
