//! The start of a session: noting where it is, and one line if the install is broken.

use std::path::PathBuf;

use checkrein_base::{env, text};
use checkrein_developer_safety::sessions;
use checkrein_hosts::{Dialect, Outcome};
use checkrein_marketplace::MARKETPLACE;
use checkrein_runtime::state::Folder;
use serde_json::Value;

/// The answer to Claude Code's `payload`. Every plugin runs this, and one of them speaks.
pub fn at_session_start(payload: &[u8]) -> Option<String> {
    let payload: Value = serde_json::from_slice(payload).unwrap_or_default();
    let directory = env::CLAUDE_PROJECT_DIR.text();
    let directory = PathBuf::from(
        directory
            .as_deref()
            .or(payload["cwd"].as_str())
            .unwrap_or("."),
    );
    if let Some(process) = env::CLAUDE_PID.text().and_then(|id| id.parse().ok()) {
        // Unnoted, the session is still reached from its own directory and within its repository.
        let _ = sessions::note(process, &directory);
    }
    let dialect = Dialect::ClaudeCode;
    let faults = dialect.installs(MARKETPLACE, &directory).faults;
    let fault = text::one_line(&faults.first()?.message);
    let session = Folder::session(payload["session_id"].as_str().unwrap_or_default());
    let is_news = session.and_then(|session| session.first_time("broken install"));
    let line = Outcome::silent().tell_user(format!("checkrein: {fault}. Run `checkrein doctor`."));
    let reply = dialect
        .host()
        .encode(dialect.contract().event("SessionStart")?, &line);
    is_news.unwrap_or(true).then_some(reply.stdout)
}
