//! Codex's `app-server`, which is the only place where it says which hooks it trusts.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(60);

/// Starts `codex` as a server, sends it one request, and returns the result.
pub fn request(mut codex: Command, method: &str, params: &Value) -> Result<Value> {
    codex
        .arg("app-server")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut server = codex.spawn()?;
    let (mut input, output) = server
        .stdin
        .take()
        .zip(server.stdout.take())
        .context("no pipes")?;
    let client = json!({"clientInfo": {"name": "checkrein", "version": crate::VERSION}});
    let messages = [
        json!({"id": 0, "method": "initialize", "params": client}),
        json!({"method": "initialized"}),
        json!({"id": 1, "method": method, "params": params}),
    ];
    let (sender, answers) = mpsc::channel();
    std::thread::spawn(move || {
        let lines = BufReader::new(output).lines().map_while(Result::ok);
        let mut replies = lines.filter_map(|line| serde_json::from_str::<Value>(&line).ok());
        let mut answer = None;
        for message in messages {
            writeln!(input, "{message}").ok()?;
            if let Some(id) = message.get("id") {
                answer = replies.find(|reply| reply["id"] == *id);
            }
        }
        sender.send(answer?).ok()
    });
    let answer = answers.recv_timeout(PATIENCE);
    server.kill()?;
    server.wait()?;
    let mut answer = answer.ok().context("codex app-server did not answer")?;
    ensure!(answer["error"].is_null(), "{}", answer["error"]["message"]);
    Ok(answer["result"].take())
}
