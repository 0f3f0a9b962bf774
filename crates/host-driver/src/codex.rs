//! Codex, with a provider of its own on loopback.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};
use checkrein_base::jsonc::{items, string};
use checkrein_hosts::codex::app_server;
use serde_json::{Map, Value, json};

use crate::responses::as_patch;
use crate::session::{DEAD_PROXY, Heard, MADE_UP_KEY, SYSTEM_PATH};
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

/// The usual one in its home.
const SOCKET: &str = "unix://";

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
    let codex = |verb: &str| {
        let mut command = session.driver.command(&session.project);
        command
            .arg(verb)
            .args(["--config", "sandbox_mode=\"danger-full-access\""])
            .args([
                "--config",
                &format!("model_providers.scripted.base_url=\"{url}/v1\""),
            ])
            .args(&session.arguments);
        command
    };
    let server = session
        .is_on_a_server
        .then(|| serve(codex("app-server"), session));
    let server = server.transpose()?;
    let heard = session.prompt_by_prompt(|prompt, resumes| {
        let mut command = codex("exec");
        if server.is_some() {
            command = session.driver.command(&session.project);
            command.args(["exec", "--remote", SOCKET]);
        }
        command.args(["--skip-git-repo-check", "--model", MODEL]);
        if resumes {
            command.args(["resume", "--last"]);
        }
        command.arg(prompt);
        command
    });
    if let Some(mut server) = server {
        let is_alive = server.try_wait()?.is_none();
        server.kill()?;
        server.wait()?;
        ensure!(is_alive, "the server has ended, with any other session");
    }
    heard
}

/// Starts the server that the interactive program leaves its work to.
fn serve(mut command: Command, session: &Session) -> Result<Child> {
    // A hook reaches the server through `codex`, which a person has on their PATH.
    let folder = Path::new(command.get_program()).with_file_name("");
    command.env("PATH", format!("{}:{SYSTEM_PATH}", folder.display()));
    command.args(["--listen", SOCKET]).stdin(Stdio::null());
    let mut server = command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    let socket = session
        .driver
        .home
        .join(".codex/app-server-control/app-server-control.sock");
    while !socket.exists() {
        ensure!(server.try_wait()?.is_none(), "the server did not start");
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(server)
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
