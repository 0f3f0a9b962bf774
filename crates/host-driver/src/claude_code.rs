//! Claude Code takes all of a session's prompts in one process.

use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use crate::session::{DEAD_PROXY, Heard, MADE_UP_KEY};
use crate::{Driver, Program, Session};

pub(crate) const PROGRAM: Program = Program {
    prints_notices: true,
    can_compact: true,
    much_context: 610_000,
    install_verb: "install",
    unpacks_in: None,
    prepare,
    approve_hooks: |_| Ok(()),
    converse,
    translate: None,
};

fn prepare(driver: Driver) -> Result<Driver> {
    let config = driver.home.join(".claude");
    fs_err::create_dir_all(&config)?;
    Ok(driver
        .env("CLAUDE_CONFIG_DIR", config)
        .env("ANTHROPIC_API_KEY", format!("sk-ant-{MADE_UP_KEY}"))
        .env("ANTHROPIC_BASE_URL", DEAD_PROXY)
        .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
        .env("CLAUDE_CODE_MAX_RETRIES", "0"))
}

fn converse(session: &Session, url: &str) -> Result<Heard> {
    let mut stderr = tempfile::tempfile()?;
    let mut child = session
        .driver
        .command(&session.project)
        .env("ANTHROPIC_BASE_URL", url)
        .args(["-p", "--verbose", "--include-hook-events"])
        .args([
            "--input-format", "stream-json", "--output-format", "stream-json",
        ])
        .args(["--permission-mode", "acceptEdits"])
        .args(["--allowedTools", "Bash,Read,Write,Edit,Agent,Skill"])
        .args(&session.arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(stderr.try_clone()?)
        .spawn()
        .context("cannot start Claude Code")?;
    let stdout = BufReader::new(child.stdout.take().context("no output pipe")?);
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        stdout
            .lines()
            .map_while(Result::ok)
            .try_for_each(|line| sender.send(line))
    });

    let (mut stdin, mut prompts) = (child.stdin.take(), session.prompts.iter());
    let mut next_prompt = || match (prompts.next(), &mut stdin) {
        (Some(prompt), Some(stdin)) => {
            let message = json!({"type": "user", "message": {"role": "user", "content": prompt}});
            // If the host has gone, its last events say why.
            let _ = writeln!(stdin, "{message}");
        }
        _ => stdin = None,
    };
    next_prompt();
    let (deadline, mut events) = (Instant::now() + session.driver.timeout, Vec::new());
    let timed_out = loop {
        match lines.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(line) => {
                let event: Value = serde_json::from_str(&line).unwrap_or(line.into());
                if event["type"] == "result" {
                    next_prompt();
                }
                events.push(event);
            }
            Err(error) => break error == mpsc::RecvTimeoutError::Timeout,
        }
    };
    if timed_out {
        child.kill()?;
    }
    child.wait()?;
    let mut complaints = String::new();
    stderr.rewind()?;
    stderr.read_to_string(&mut complaints)?;
    if timed_out || events.is_empty() {
        bail!(
            "Claude Code did not finish: {complaints}{:?}",
            events.last()
        );
    }
    Ok(Heard {
        events,
        stderr: complaints,
        ..Heard::default()
    })
}
