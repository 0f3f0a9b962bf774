//! Copilot CLI in its offline mode, with a provider of its own on loopback.

use anyhow::Result;
use serde_json::{Value, json};

use crate::responses::{as_patch, tools};
use crate::session::{DEAD_PROXY, Heard, MADE_UP_KEY};
use crate::{Driver, Program, Session};

pub(crate) const PROGRAM: Program = Program {
    prints_notices: true,
    can_compact: false,
    much_context: 610_000,
    install_verb: "install",
    unpacks_in: Some("COPILOT_PKG_CACHE_HOME"),
    prepare,
    approve_hooks: |_| Ok(()),
    converse,
    translate: Some(translate),
};

fn prepare(driver: Driver) -> Result<Driver> {
    Ok(driver
        .env("NO_COLOR", "1")
        .env("COPILOT_OFFLINE", "true")
        .env("COPILOT_AUTO_UPDATE", "false")
        .env("COPILOT_MODEL", "gpt-5.4")
        .env("COPILOT_PROVIDER_BASE_URL", DEAD_PROXY)
        .env("COPILOT_PROVIDER_API_KEY", MADE_UP_KEY)
        .env("COPILOT_PROVIDER_WIRE_API", "responses"))
}

fn converse(session: &Session, url: &str) -> Result<Heard> {
    session.prompt_by_prompt(|prompt, resumes| {
        let mut command = session.driver.command(&session.project);
        command
            .env("COPILOT_PROVIDER_BASE_URL", format!("{url}/v1"))
            .args(["--allow-all-tools", "--allow-all-paths"])
            .args(resumes.then_some("--continue"))
            .args(&session.arguments)
            .args(["--prompt", prompt]);
        command
    })
}

/// Copilot's own tool and input for a call that is written as Claude Code's.
fn translate(name: &str, input: &Value, request: &Value) -> (String, Value) {
    let has_patches = tools(request)
        .iter()
        .any(|tool| tool["name"] == "apply_patch");
    let path = &input["file_path"];
    let (name, input) = match name {
        "Bash" => (
            "bash",
            json!({"command": input["command"], "description": "Run a command"}),
        ),
        "Read" => ("view", json!({"path": path})),
        "Write" | "Edit" if has_patches => ("apply_patch", as_patch(input).into()),
        "Write" => (
            "create",
            json!({"path": path, "file_text": input["content"]}),
        ),
        "Edit" => (
            "edit",
            json!({"path": path, "old_str": input["old_string"], "new_str": input["new_string"]}),
        ),
        "Agent" => (
            "task",
            json!({"name": "helper", "description": "Help", "prompt": input["prompt"], "agent_type": "general-purpose", "mode": "sync"}),
        ),
        _ => (name, input.clone()),
    };
    (name.into(), input)
}
