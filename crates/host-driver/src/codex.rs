//! Codex, with a provider of its own on loopback.

use anyhow::Result;
use checkrein_base::jsonc::{items, string};
use checkrein_hosts::codex::app_server;
use serde_json::{Map, Value, json};

use crate::responses::as_patch;
use crate::session::{DEAD_PROXY, Heard, MADE_UP_KEY};
use crate::{Driver, Program, Session};

pub(crate) const PROGRAM: Program = Program {
    prints_notices: false,
    can_compact: false,
    much_context: 160_000,
    install_verb: "add",
    unpacks_in: None,
    prepare,
    approve_hooks,
    converse,
    translate: Some(translate),
};

/// One that calls its tools from a script, as the current ones do.
const MODEL: &str = "gpt-6.3-astra";

const SETTINGS: &str = r#"model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

[features]
apps = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false
unbounded_connection_retries = false

[model_providers.scripted]
name = "scripted"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"#;

fn prepare(driver: Driver) -> Result<Driver> {
    let folder = driver.home.join(".codex");
    fs_err::create_dir_all(&folder)?;
    let file = folder.join("config.toml");
    if !file.exists() {
        fs_err::write(file, format!("{SETTINGS}base_url = \"{DEAD_PROXY}\"\n"))?;
    }
    Ok(driver
        .env("CODEX_HOME", folder)
        .env("SCRIPTED_KEY", MADE_UP_KEY))
}

fn approve_hooks(driver: &Driver) -> Result<()> {
    let request =
        |method, params| app_server::request(driver.command(&driver.home), method, &params);
    let listed = request("hooks/list", json!({"cwds": [driver.home]}))?;
    let approval = |hook: &Value| {
        (
            string(&hook["key"]),
            json!({"trusted_hash": hook["currentHash"]}),
        )
    };
    let state: Map<_, _> = items(&listed["data"][0]["hooks"])
        .iter()
        .map(approval)
        .collect();
    let edit = json!({"keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert"});
    request("config/batchWrite", json!({"edits": [edit]})).map(drop)
}

fn converse(session: &Session, url: &str) -> Result<Heard> {
    session.prompt_by_prompt(|prompt, resumes| {
        let mut command = session.driver.command(&session.project);
        command
            .args(["exec", "--skip-git-repo-check", "--model", MODEL])
            .args(["--config", "sandbox_mode=\"danger-full-access\""])
            .args([
                "--config",
                &format!("model_providers.scripted.base_url=\"{url}/v1\""),
            ])
            .args(&session.arguments);
        if resumes {
            command.args(["resume", "--last"]);
        }
        command.arg(prompt);
        command
    })
}

/// Codex's own tool and input for a call that is written as Claude Code's.
fn translate(name: &str, input: &Value, _: &Value) -> (String, Value) {
    let shell = |line: String| ("exec_command", json!({"cmd": line}));
    let (name, input) = match name {
        "Agent" => {
            let input =
                json!({"task_name": "helper", "message": input["prompt"], "fork_turns": "none"});
            return ("collaboration.spawn_agent".into(), input);
        }
        _ if name.contains('.') || name == "exec" => return (name.into(), input.clone()),
        "Bash" => shell(string(&input["command"])),
        "Read" => shell(format!("cat '{}'", string(&input["file_path"]))),
        "Write" | "Edit" => ("apply_patch", as_patch(input).into()),
        _ => (name, input.clone()),
    };
    (
        "exec".into(),
        format!("text(await tools.{name}({input}));").into(),
    )
}
