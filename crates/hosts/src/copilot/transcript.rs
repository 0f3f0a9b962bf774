//! The lines of Copilot's transcript.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::LAYOUT;
use crate::nonempty;
use crate::transcript::{Format, Mark, Reply, newest_with};

pub(crate) const FORMAT: Format = Format {
    has_name: |name| name == FILE,
    mark,
    reply,
    // There is none, as its replies are among the session's.
    of_subagent: |_, _| PathBuf::new(),
};

const FILE: &str = "events.jsonl";
const USAGE: &str = "session.usage_record";

/// Few payloads name it.
pub(super) fn of_session(session: &str) -> Option<PathBuf> {
    let sessions = LAYOUT.own_folder().filter(|_| !session.is_empty())?;
    Some(sessions.join("session-state").join(session).join(FILE))
}

pub(super) fn context_window(transcript: &Path) -> Option<u64> {
    let line = newest_with(transcript, USAGE, 2_000).find(is_main_reply)?;
    line["data"]["usage"]["maxPromptTokens"].as_u64()
}

/// The host writes its lines about 0.1 s late, so this waits for the one that says the turn has ended.
pub(super) fn last_message(transcript: &Path) -> Option<String> {
    const KIND: &str = "assistant.message";
    let deadline = Instant::now() + Duration::from_millis(500);
    let has_ended = || newest_with(transcript, "agentStop", 3).next().is_some();
    while !has_ended() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(10));
    }
    let line = newest_with(transcript, KIND, 200).find(|line| line["type"] == KIND)?;
    nonempty(&line["data"]["content"])
}

fn is_main_reply(line: &Value) -> bool {
    line["type"] == USAGE && line["data"]["usage"]["interactionType"] == "conversation-agent"
}

fn mark(line: &[u8]) -> Option<Mark> {
    let line: Value = serde_json::from_slice(line).ok()?;
    let is_compaction = line["type"] == "session.compaction_complete";
    (is_compaction || is_main_reply(&line)).then(|| Mark {
        is_compaction,
        id: nonempty(&line["id"]),
        tokens: line["data"]["usage"]["inputTokens"].as_u64(),
    })
}

fn reply(line: &[u8]) -> Option<Reply> {
    let line: Value = serde_json::from_slice(line).ok()?;
    let keys = ["inputTokens", "cacheReadTokens", "outputTokens"];
    (line["type"] == USAGE).then(|| Reply::of(&line, &line["data"]["usage"], keys))
}
