//! What the hosts' manifests have in common.

use checkrein_base::env::CHECKREIN_HOST_PROCESS;
use serde_json::{Value, json};

use crate::{
    BUILD_SECONDS, Hook, Host, HostEvent, LAUNCHER, Mode, On, Plugin, Role, ToolKind, VERSION,
};

/// For a plugin that came from a git URL, which holds no launcher that Windows can start.
pub(crate) const OFF_ON_WINDOWS: &str = "The hooks of checkrein are OFF, and nothing halts or guards the agent. \
On Windows they need an install: run scripts/install in Git Bash, in a clone or a release of checkrein, and start a new session.";

/// One hook at one of a host's events.
pub(crate) struct Entry {
    /// What the launcher is to start.
    pub name: &'static str,
    pub at: &'static HostEvent,
    /// The host's names for the tools, as alternatives. `None` means every tool.
    pub matcher: Option<String>,
    pub timeout: u64,
    pub is_background: bool,
    pub is_gate: bool,
}

impl Entry {
    /// The session waits for this one, so a first build is over before the first prompt.
    pub fn prepare(host: &dyn Host) -> Self {
        Self {
            name: "prepare",
            at: host
                .contract()
                .event("SessionStart")
                .expect("every host has it"),
            matcher: None,
            timeout: BUILD_SECONDS,
            is_background: false,
            is_gate: false,
        }
    }

    /// The launcher's arguments.
    pub fn arguments(&self, host: &dyn Host) -> [&'static str; 3] {
        [self.name, host.id(), self.at.name]
    }

    /// The line for a host that runs it in a shell, and does not tell a hook its own process.
    pub fn shell_line(&self, host: &dyn Host) -> String {
        let arguments = self.arguments(host).join(" ");
        format!("{CHECKREIN_HOST_PROCESS}=$PPID \"$PLUGIN_ROOT/{LAUNCHER}\" {arguments}")
    }

    /// Adds `handler` to a table of events that hold groups.
    pub fn add_to(&self, events: &mut Value, handler: Value) {
        let group = match &self.matcher {
            Some(matcher) => json!({"matcher": matcher, "hooks": [handler]}),
            None => json!({"hooks": [handler]}),
        };
        match &mut events[self.at.name] {
            Value::Array(groups) => groups.push(group),
            absent => *absent = json!([group]),
        }
    }
}

/// That notice in the form that Claude Code and Codex share. A headless run shows only what the model says.
pub(crate) fn off_on_windows_answer() -> Value {
    json!({
        "systemMessage": OFF_ON_WINDOWS,
        "hookSpecificOutput": {
            "hookEventName": "SessionStart",
            "additionalContext": format!("Tell the user this first: {OFF_ON_WINDOWS}"),
        },
    })
}

/// The process that [`Entry::shell_line`] has named.
pub(crate) fn host_process() -> Option<u32> {
    CHECKREIN_HOST_PROCESS.text()?.parse().ok()
}

/// In the declared order.
pub(crate) fn entries(host: &dyn Host, plugin: &Plugin) -> Vec<Entry> {
    let mut entries = Vec::new();
    for hook in plugin.hooks {
        for (at, _) in crate::registrations(host, hook) {
            entries.push(entry(host, hook, at));
        }
    }
    entries
}

fn entry(host: &dyn Host, hook: &Hook, at: &'static HostEvent) -> Entry {
    // One event can stand for several moments, such as a call's success and its failure.
    let served: Vec<&On> = hook.on.iter().filter(|on| at.serves(on)).collect();
    let covers = |kind| served.iter().any(|on| on.covers(kind));
    let tools = host
        .contract()
        .tools
        .iter()
        .filter(|(_, kind)| covers(*kind));
    let tools: Vec<_> = tools.map(|(name, _)| *name).collect();
    Entry {
        name: hook.name,
        at,
        matcher: (!covers(ToolKind::Other)).then(|| tools.join("|")),
        // A gate outwaits a first build, so that no call slips through unguarded.
        timeout: match hook.role {
            Role::Gate => BUILD_SECONDS,
            _ => hook.timeout_seconds,
        },
        is_background: served.iter().all(|on| on.mode == Mode::Background),
        is_gate: hook.role == Role::Gate,
    }
}

pub(crate) fn describe(plugin: &Plugin) -> Value {
    json!({"name": plugin.name, "version": VERSION, "description": plugin.summary})
}
