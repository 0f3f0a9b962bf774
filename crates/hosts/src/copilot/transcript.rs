//! The lines of Copilot's transcript.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use checkrein_base::jsonc::string;
use chrono::{DateTime, Utc};
use serde_json::Value;

use super::LAYOUT;
use super::commands::without_wait;
use super::contract::TOOLS;
use super::tools::call_id;
use crate::nonempty;
use crate::transcript::{
    AnswerAtStop, EarlyEnd, Format, Mark, Reply, lines_since, newest_first, newest_with, time_of,
};

pub(crate) const FORMAT: Format = Format {
    has_name: |name| name == FILE,
    mark,
    reply,
    // There is none, as its replies are among the session's.
    of_subagent: |_, _| PathBuf::new(),
    early_end,
    // Its payloads name no prompt.
    prompt_time: |_, _| None,
    call_end,
    answered_at,
    never_ran: |_, _| false,
    is_over_in_background: super::commands::is_over,
    unheard_errors: |_| Vec::new(),
    is_fork_of: |_, _| false,
    results,
    last_words,
    answer_at_stop,
};

const FILE: &str = "events.jsonl";
const MESSAGE: &str = "assistant.message";
const USAGE: &str = "session.usage_record";

/// Few payloads name it.
pub(super) fn of_session(session: &str) -> Option<PathBuf> {
    let sessions = LAYOUT.own_folder().filter(|_| !session.is_empty())?;
    Some(sessions.join("session-state").join(session).join(FILE))
}

fn results(transcript: &Path, since: DateTime<Utc>) -> Vec<String> {
    let ends =
        lines_since(transcript, since).filter(|line| line["type"] == "tool.execution_complete");
    ends.map(|line| string(&line["data"]["result"]["content"]))
        .collect()
}

pub(super) fn context_window(transcript: &Path) -> Option<u64> {
    let line = newest_with(transcript, USAGE, 2_000).find(is_main_reply)?;
    line["data"]["usage"]["maxPromptTokens"].as_u64()
}

/// Of the turn that tried to end at `time`.
pub(super) fn last_message(transcript: &Path, time: Option<DateTime<Utc>>) -> Option<String> {
    // A turn that was kept going has the lines of its earlier end.
    wait_for(|| newest_with(transcript, "agentStop", 3).find(|line| time_of(line) >= time));
    let line = newest_with(transcript, MESSAGE, 200).find(|line| line["type"] == MESSAGE)?;
    nonempty(&line["data"]["content"])
}

/// The host runs hooks one after another, and writes their joint answer after the last.
fn answer_at_stop(
    transcript: &Path,
    time: DateTime<Utc>,
    patience: Duration,
) -> Option<AnswerAtStop> {
    let deadline = Instant::now() + patience;
    loop {
        let lines = newest_with(transcript, "agentStop", 1_000);
        let lines: Vec<_> = lines
            .filter(|line| line["data"]["hookType"] == "agentStop")
            .collect();
        let is_under_way = lines.first()?["type"] == "hook.start";
        let is_the_answer =
            |pair: &&[Value]| pair[0]["type"] == "hook.end" && time_of(&pair[0]) >= Some(time);
        if let Some([end, start]) = lines.windows(2).rfind(is_the_answer) {
            return Some(AnswerAtStop {
                asked: time_of(start)?,
                is_sent_back: end["data"]["output"]["decision"] == "block",
            });
        }
        if !is_under_way || Instant::now() > deadline {
            return None;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
}

/// Whether `prompt` is what some hook has just answered to keep the turn going.
pub(super) fn is_reason_to_go_on(transcript: &Path, prompt: &str) -> bool {
    let is_at_stop = |line: &Value| line["data"]["hookType"] == "agentStop";
    let newest = || newest_with(transcript, "agentStop", 10).find(is_at_stop);
    // Our own hooks have waited for the line that says that they started.
    if newest().is_none() {
        return false;
    }
    let answer = wait_for(|| newest().filter(|line| line["type"] == "hook.end"));
    let reason = answer.and_then(|line| nonempty(&line["data"]["output"]["reason"]));
    reason.is_some_and(|reason| reason.trim() == prompt.trim())
}

/// The error with which the session is ending.
pub(super) fn last_error(transcript: &Path) -> Option<String> {
    match wait_for(|| early_end(transcript))? {
        EarlyEnd::ApiError(message) => Some(message),
        EarlyEnd::Interrupt => None,
    }
}

/// The host writes its lines about 0.1 s late.
pub(super) fn wait_for<T>(look: impl Fn() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + Duration::from_millis(500);
    loop {
        let found = look();
        if found.is_some() || Instant::now() > deadline {
            return found;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn early_end(transcript: &Path) -> Option<EarlyEnd> {
    let newest = newest_first(transcript).take(30);
    let mut lines = newest.filter_map(|line| serde_json::from_slice::<Value>(&line).ok());
    let is_work = |line: &Value| {
        matches!(
            line["type"].as_str(),
            Some("user.message" | "assistant.turn_start" | MESSAGE)
        )
    };
    as_early_end(&lines.find(|line| is_work(line) || as_early_end(line).is_some())?)
}

fn as_early_end(line: &Value) -> Option<EarlyEnd> {
    match line["type"].as_str().filter(|_| is_main_agents(line))? {
        "abort" => Some(EarlyEnd::Interrupt),
        "session.error" => Some(EarlyEnd::ApiError(string(&line["data"]["message"]))),
        _ => None,
    }
}

/// A hook is not told a call's id, so only the early end of its turn is known to end it.
fn call_end(transcript: &Path, _: &str, announced: SystemTime) -> Option<SystemTime> {
    let lines = lines_since(transcript, announced.into()).take(200);
    time_of(&lines.filter(|line| as_early_end(line).is_some()).last()?).map(Into::into)
}

/// A call that was refused or failed is found by its arguments, from which its id is made.
fn answered_at(transcript: &Path, call: &str, announced: SystemTime) -> Option<SystemTime> {
    let is_this_call = |id: String| {
        let mut lines = newest_with(transcript, &id, 200);
        let start = lines.find(|line| line["type"] == "tool.execution_start")?;
        let (agent, data) = (string(&start["agentId"]), &start["data"]);
        let input = without_wait(data["arguments"].clone());
        // Hooks get other names for most tools.
        let mut names = TOOLS
            .iter()
            .map(|(name, _)| *name)
            .chain(data["toolName"].as_str());
        Some(names.any(|name| call_id(&agent, name, &input) == call))
    };
    let lines = lines_since(transcript, announced.into()).take(200);
    let failures = lines.filter(|line| {
        line["type"] == "tool.execution_complete"
            && line["data"]["success"] == false
            && is_this_call(string(&line["data"]["toolCallId"])) == Some(true)
    });
    time_of(&failures.last()?).map(Into::into)
}

fn last_words(transcript: &Path, since: DateTime<Utc>) -> Option<String> {
    lines_since(transcript, since)
        .filter(|line| line["type"] == MESSAGE && is_main_agents(line))
        .find_map(|line| nonempty(&line["data"]["content"]))
}

fn is_main_agents(line: &Value) -> bool {
    line["agentId"].is_null()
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
