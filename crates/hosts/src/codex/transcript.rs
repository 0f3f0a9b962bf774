//! The lines of Codex's transcript.

use std::io::Read;
use std::path::Path;
use std::time::{Duration, SystemTime};

use checkrein_base::jsonc::{items, string};
use chrono::{DateTime, Utc};
use serde_json::Value;

use crate::transcript::{
    EarlyEnd, Format, Mark, Reply, lines_since, newest_first, newest_with, time_of,
};
use crate::{ToolResult, nonempty};

pub(crate) const FORMAT: Format = Format {
    has_name: |name| name.starts_with("rollout-"),
    mark,
    reply,
    of_subagent: |own, _| own.to_owned(),
    early_end,
    prompt_time,
    call_end,
    answered_at,
    // A slow command is reported when it ends, and is never in the background.
    never_ran: |_, _| false,
    is_over_in_background: |_, _| false,
    unheard_errors,
    is_fork_of,
    results: |_, _| Vec::new(),
    last_words,
    answer_at_stop: |_, _, _| None,
};

/// How a command ended, with all of its output. A payload holds only the last part of a slow one's.
pub(super) fn command_result(transcript: &Path, call: &str) -> Option<ToolResult> {
    let mut lines = newest_with(transcript, call, 200);
    let line = lines.find(|line| completes(line, call))?;
    let item = &line["payload"]["item"];
    let code = i32::try_from(item["exit_code"].as_i64()?).ok()?;
    let ran_for: Option<Duration> = serde_json::from_value(item["duration"].clone()).ok();
    let since_end = time_of(&line).and_then(|end| (Utc::now() - end).to_std().ok());
    Some(ToolResult {
        output: string(&item["aggregated_output"]),
        duration: ran_for.map(|time| time.saturating_add(since_end.unwrap_or_default())),
        ..ToolResult::of_exit(code)
    })
}

/// The name and input of the model's latest calls, the newest first. Each may be a script that makes several.
pub(super) fn last_calls(transcript: &Path) -> Vec<String> {
    let calls = newest_with(transcript, "_call\"", 200).filter_map(|line| {
        let call = &line["payload"];
        let input = nonempty(&call["input"]).or(nonempty(&call["arguments"]))?;
        // A script that is waited for goes on making its calls.
        (call["name"] != "wait").then(|| format!("{} {input}", string(&call["name"])))
    });
    calls.take(8).collect()
}

/// No hook hears of an MCP call that fails.
fn unheard_errors(transcript: &Path) -> Vec<String> {
    let has = |line: &[u8], word| str::from_utf8(line).is_ok_and(|line| line.contains(word));
    // A reply's calls may start before its tokens are counted, so this goes back to the reply before.
    // A turn that was cut short has not sent them, and the next one would.
    let mut replies = 0;
    let lines = newest_first(transcript).take_while(|line| {
        replies += u8::from(has(line, r#""type":"token_usage_record""#));
        replies < 2 && !has(line, r#""type":"task_complete""#)
    });
    let error = |line: Vec<u8>| {
        let line: Value = serde_json::from_slice(&line).ok()?;
        let item = &line["payload"]["item"];
        let has_failed = item["type"] == "McpToolCall" && item["status"] == "failed";
        has_failed.then(|| format!("{} {}", item["result"], item["error"]))
    };
    let calls = lines.filter(|line| has(line, "McpToolCall"));
    calls.filter_map(error).collect()
}

fn completes(line: &Value, call: &str) -> bool {
    line["payload"]["type"] == "item_completed" && line["payload"]["item"]["id"] == call
}

/// A text among the facts with which its first line, which is long, starts.
fn fact(transcript: &Path, key: &str) -> Option<String> {
    let mut start = Vec::new();
    let file = fs_err::File::open(transcript).ok()?;
    file.take(4 << 10).read_to_end(&mut start).ok()?;
    let start = String::from_utf8_lossy(&start);
    let (_, rest) = start.split_once(&format!(r#""{key}":""#))?;
    Some(rest.split('"').next()?.to_owned())
}

/// Whether the session has a screen.
pub(super) fn is_interactive(transcript: &Path) -> bool {
    let program = fact(transcript, "originator");
    program.is_some_and(|name| !name.starts_with("codex_exec") && !name.starts_with("codex_sdk"))
}

/// It goes by the other's name, since that file is moved when its session is archived.
fn is_fork_of(transcript: &Path, other: &Path) -> bool {
    let name = other.file_stem().unwrap_or_default().to_string_lossy();
    fact(transcript, "forked_from_id").is_some_and(|id| name.ends_with(&id))
}

pub(super) fn early_end(transcript: &Path) -> Option<EarlyEnd> {
    let mut events = newest_with(transcript, "event_msg", 30);
    let last = events.find(|line| ends_turn(line) || line["payload"]["type"] == "task_started")?;
    if last["payload"]["type"] == "turn_aborted" {
        return Some(EarlyEnd::Interrupt);
    }
    let message = nonempty(&last["payload"]["error"]["message"])?;
    // It may be the whole body of the server's answer.
    let body = serde_json::from_str::<Value>(&message).unwrap_or_default();
    let message = nonempty(&body["error"]["message"]).unwrap_or(message);
    Some(EarlyEnd::ApiError(message))
}

fn ends_turn(line: &Value) -> bool {
    let kind = line["payload"]["type"].as_str();
    matches!(kind, Some("task_complete" | "turn_aborted"))
}

fn prompt_time(transcript: &Path, turn: &str) -> Option<SystemTime> {
    const KIND: &str = "task_started";
    let start =
        newest_with(transcript, KIND, usize::MAX).find(|line| line["payload"]["type"] == KIND);
    time_of(&start.filter(|line| line["payload"]["turn_id"] == turn)?).map(Into::into)
}

/// A call that was refused has no line, and is over with its turn at the latest.
fn call_end(transcript: &Path, call: &str, announced: SystemTime) -> Option<SystemTime> {
    let lines = lines_since(transcript, announced.into()).take(200);
    let ends = lines.filter(|line| completes(line, call) || ends_turn(line));
    time_of(&ends.last()?).map(Into::into)
}

/// Calls inside a script have no results of their own. The tokens are counted once all of a reply's calls
/// are answered, and what was left running is listed before the next reply.
fn answered_at(transcript: &Path, _: &str, announced: SystemTime) -> Option<SystemTime> {
    const MOST_LINES: usize = 200;
    const STILL_RUNNING: [&str; 3] = [r#""status":"Running""#, "Script running", "Process running"];
    let mut lines = Vec::from_iter(lines_since(transcript, announced.into()).take(MOST_LINES));
    if lines.len() == MOST_LINES {
        return None;
    }
    lines.reverse();
    let counted = lines
        .iter()
        .position(|line| line["payload"]["type"] == "token_count")?;
    let is_a_reply = |line: &Value| {
        line["payload"]["role"] == "assistant"
            || string(&line["payload"]["type"]).ends_with("_call")
    };
    let next_reply = counted + lines[counted..].iter().position(is_a_reply)?;
    let mut texts = lines[..next_reply].iter().map(Value::to_string);
    let goes_on = texts.any(|text| STILL_RUNNING.iter().any(|mark| text.contains(mark)));
    time_of(&lines[counted])
        .filter(|_| !goes_on)
        .map(Into::into)
}

fn last_words(transcript: &Path, since: DateTime<Utc>) -> Option<String> {
    let mut replies =
        lines_since(transcript, since).filter(|line| line["payload"]["role"] == "assistant");
    replies.find_map(|line| nonempty(&items(&line["payload"]["content"]).last()?["text"]))
}

pub(super) fn context_window(transcript: &Path) -> Option<u64> {
    const KEY: &str = "model_context_window";
    newest_with(transcript, KEY, 200).find_map(|line| {
        let payload = &line["payload"];
        payload[KEY].as_u64().or(payload["info"][KEY].as_u64())
    })
}

fn mark(line: &[u8]) -> Option<Mark> {
    let line: Value = serde_json::from_slice(line).ok()?;
    let is_compaction = line["type"] == "compacted";
    (is_compaction || line["type"] == "token_usage_record").then(|| Mark {
        is_compaction,
        id: nonempty(&line["payload"]["response_id"]).or(nonempty(&line["timestamp"])),
        tokens: line["payload"]["usage"]["input_tokens"].as_u64(),
    })
}

fn reply(line: &[u8]) -> Option<Reply> {
    let line: Value = serde_json::from_slice(line).ok()?;
    let keys = ["input_tokens", "cached_input_tokens", "output_tokens"];
    (line["type"] == "token_usage_record")
        .then(|| Reply::of(&line, &line["payload"]["usage"], keys))
}
