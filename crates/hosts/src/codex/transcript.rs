//! The lines of Codex's transcript.

use std::path::Path;

use checkrein_base::jsonc::string;
use serde_json::Value;

use crate::transcript::{Format, Mark, Reply, newest_with};
use crate::{Status, ToolResult, nonempty};

pub(crate) const FORMAT: Format = Format {
    has_name: |name| name.starts_with("rollout-"),
    mark,
    reply,
    of_subagent: |own, _| own.to_owned(),
};

/// How a command ended, with all of its output. A payload holds only the last part of a slow one's.
pub(super) fn command_result(transcript: &Path, call: &str) -> Option<ToolResult> {
    let mut lines = newest_with(transcript, call, 200);
    let line = lines.find(|line| {
        line["payload"]["type"] == "item_completed" && line["payload"]["item"]["id"] == call
    })?;
    let item = &line["payload"]["item"];
    Some(ToolResult {
        status: match item["exit_code"].as_i64()? {
            0 => Status::Succeeded,
            _ => Status::Failed,
        },
        output: string(&item["aggregated_output"]),
        duration: serde_json::from_value(item["duration"].clone()).ok(),
        ..ToolResult::default()
    })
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
