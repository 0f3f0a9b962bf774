//! The timeline, and the commands that read it and go back in it.

#![cfg(unix)]

#[cfg(target_os = "linux")]
mod beside;
mod commands;
mod databases;
mod files;
mod git;
mod others;
mod real_host;
mod store;

use checkrein_tests::{Ran, Sandbox};

fn undo(sandbox: &Sandbox) -> String {
    sandbox.checkrein(&["undo"]).success().stdout
}

/// Runs a command that must fail and change nothing, and returns its complaint.
#[track_caller]
fn refused(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let before = sandbox.state();
    let ran = sandbox.checkrein(arguments);
    assert_eq!(ran.code, 1, "{ran:?}");
    assert_eq!(sandbox.state(), before);
    ran.stderr
}

/// After `setup`, the agent runs `calls` in one turn. An undo must give back all as it was, and a
/// redo all as the agent left it.
#[track_caller]
fn round_trip(sandbox: &Sandbox, setup: &str, calls: &[&str]) {
    sandbox.sh(setup);
    let before = sandbox.state();
    sandbox.agent("one").turn(calls);
    let after = sandbox.state();
    assert_ne!(before, after, "{calls:?} changed nothing");
    let said = undo(sandbox);
    assert_eq!(sandbox.state(), before, "undo of {calls:?}: {said}");
    let said = sandbox.checkrein(&["redo"]).success().stdout;
    assert_eq!(sandbox.state(), after, "redo of {calls:?}: {said}");
    let said = undo(sandbox);
    assert_eq!(sandbox.state(), before, "second undo of {calls:?}: {said}");
}

fn settings(sandbox: &Sandbox, timeline: &str) {
    let file = sandbox.home.join(".config/checkrein/config.json");
    sandbox.write(file, format!(r#"{{"timeline": {timeline}}}"#));
}

/// Runs the command as the agent of `session` would.
fn as_agent(sandbox: &Sandbox, session: &str, arguments: &[&str]) -> Ran {
    let mut command = sandbox.binary("checkrein");
    command.args(arguments).env("CLAUDECODE", "1");
    Ran::of(command.env("CLAUDE_CODE_SESSION_ID", session), b"")
}

/// Whether any file of the store has `text` in it.
fn store_has(sandbox: &Sandbox, text: &str) -> bool {
    let search = format!("grep -rla -e '{text}' ~/.local/state/checkrein/timeline || true");
    !sandbox.sh(&search).is_empty()
}

fn upkeep(sandbox: &Sandbox) {
    sandbox
        .checkrein(&["upkeep", sandbox.project.to_str().unwrap()])
        .success();
}
