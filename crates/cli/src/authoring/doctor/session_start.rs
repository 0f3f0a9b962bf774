//! The start of a session: noting where it is, and one line if the install is broken.

use std::io::Read;
use std::path::PathBuf;
use std::process::ExitCode;

use checkrein_base::{env, text};
use checkrein_hosts::Host;
use checkrein_hosts::claude_code::ClaudeCode;
use checkrein_runtime::Outcome;
use checkrein_runtime::state::Folder;
use serde_json::Value;

use super::installs::Installs;

/// Every plugin runs this, and one of them speaks.
pub fn at_session_start() -> ExitCode {
    let mut input = Vec::new();
    let _ = std::io::stdin().take(1 << 20).read_to_end(&mut input);
    let payload: Value = serde_json::from_slice(&input).unwrap_or_default();
    let directory = env::CLAUDE_PROJECT_DIR
        .text()
        .or(payload["cwd"].as_str().map(Into::into));
    let directory = directory.map_or(PathBuf::from("."), PathBuf::from);
    if let Some(host) = env::CLAUDE_PID.text().and_then(|it| it.parse().ok()) {
        // Unnoted, the session is still reached from its own directory and within its repository.
        let _ = checkrein_developer_safety::sessions::note(host, &directory);
    }
    let problems = Installs::of_claude_code(&directory).problems;
    let is_first = || {
        let session = Folder::session(payload["session_id"].as_str().unwrap_or_default());
        session
            .and_then(|it| it.first_time("broken install"))
            .unwrap_or(true)
    };
    if let (Some(first), Some(at)) = (
        problems.first(),
        ClaudeCode.contract().event("SessionStart"),
    ) && is_first()
    {
        let line = format!(
            "checkrein: {}. Run `checkrein doctor`.",
            text::one_line(&first.message)
        );
        anstream::print!(
            "{}",
            ClaudeCode
                .encode(at, &Outcome::silent().tell_user(line))
                .stdout
        );
    }
    ExitCode::SUCCESS
}
