//! The lines of Claude Code's transcript.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use checkrein_base::jsonc::items;
use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::Value;

use crate::transcript::{EarlyEnd, Format, Mark, Reply, Tokens, newest_first};

pub(crate) const FORMAT: Format = Format {
    has_name: |_| true,
    mark,
    reply,
    of_subagent,
    early_end,
    prompt_time,
    call_end,
    // A prompt tells of that.
    never_ran,
    answered_at: |_, _, _| None,
    is_over_in_background: |_, _| false,
    unheard_errors: |_| Vec::new(),
    is_fork_of: |_, _| false,
    results: |_, _| Vec::new(),
    last_words,
    answer_at_stop: |_, _, _| None,
};

/// Stands for the model in the line that records an API error.
const NO_MODEL: &str = "<synthetic>";

/// A prompt's own line and its calls' results all carry its id.
fn prompt_time(transcript: &Path, prompt: &str) -> Option<SystemTime> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Stamp {
        prompt_id: String,
        timestamp: DateTime<Utc>,
    }
    let stamps =
        newest_first(transcript).filter_map(|line| serde_json::from_slice::<Stamp>(&line).ok());
    let own = stamps.take_while(|stamp| stamp.prompt_id == prompt);
    own.map(|stamp| stamp.timestamp.into()).min()
}

fn result_of(transcript: &Path, call: &str) -> Option<Value> {
    let is_result = |block: &Value| block["type"] == "tool_result" && block["tool_use_id"] == call;
    messages(transcript)
        .take(200)
        .find(|line| items(&line["message"]["content"]).iter().any(is_result))
}

fn call_end(transcript: &Path, call: &str, _: SystemTime) -> Option<SystemTime> {
    crate::transcript::time_of(&result_of(transcript, call)?).map(Into::into)
}

/// `toolDenialKind` does not tell: an interrupt of a running command has it too.
fn never_ran(transcript: &Path, call: &str) -> bool {
    result_of(transcript, call).is_some_and(|line| line["toolDenialBeforeRun"] == true)
}

pub(super) fn early_end(transcript: &Path) -> Option<EarlyEnd> {
    let line = messages(transcript).next()?;
    if line["isApiErrorMessage"] == true {
        return crate::nonempty(&line["error"]).map(EarlyEnd::ApiError);
    }
    let content = &line["message"]["content"];
    let text = content.as_str().or(content[0]["text"].as_str())?;
    let is_interrupt = line["type"] == "user" && text.starts_with("[Request interrupted by user");
    is_interrupt.then_some(EarlyEnd::Interrupt)
}

/// Whether the host has denied a call for want of a permission since `time`.
pub fn has_denial_since(transcript: &Path, time: DateTime<Utc>) -> bool {
    messages_since(transcript, time).any(|line| line["toolDenialKind"].is_string())
}

fn last_words(transcript: &Path, since: DateTime<Utc>) -> Option<String> {
    messages_since(transcript, since)
        .filter(|line| line["type"] == "assistant" && line["message"]["model"] != NO_MODEL)
        .find_map(|line| {
            let mut blocks = items(&line["message"]["content"]).iter().rev();
            blocks.find_map(|block| crate::nonempty(&block["text"]))
        })
}

/// A subagent has a transcript of its own, beside the session's.
fn of_subagent(transcript: &Path, agent: &str) -> PathBuf {
    let (folder, name) = (
        transcript.with_extension("").join("subagents"),
        format!("agent-{agent}.jsonl"),
    );
    let usual = folder.join(&name);
    if usual.exists() {
        return usual;
    }
    // The agents of a workflow are kept in a folder for each of its runs.
    let runs = fs_err::read_dir(folder.join("workflows"))
        .into_iter()
        .flatten()
        .flatten();
    runs.map(|run| run.path().join(&name))
        .find(|file| file.exists())
        .unwrap_or(usual)
}

fn reply(line: &[u8]) -> Option<Reply> {
    let line: Line = serde_json::from_slice(line).ok()?;
    let usage = line.message.usage.filter(|_| line.r#type == "assistant")?;
    let new = [
        usage.input_tokens,
        usage.cache_creation_input_tokens,
        usage.output_tokens,
    ];
    Some(Reply {
        id: line.message.id,
        time: line.timestamp,
        tokens: Tokens {
            new: new.into_iter().flatten().fold(0, u64::saturating_add),
            cached: usage.cache_read_input_tokens.unwrap_or(0),
        },
    })
}

fn messages_since(transcript: &Path, since: DateTime<Utc>) -> impl Iterator<Item = Value> {
    let time = |line: &Value| line["timestamp"].as_str()?.parse::<DateTime<Utc>>().ok();
    messages(transcript).take_while(move |line| time(line).is_none_or(|time| time >= since))
}

fn messages(transcript: &Path) -> impl Iterator<Item = Value> {
    newest_first(transcript)
        .filter_map(|line| serde_json::from_slice::<Value>(&line).ok())
        .filter(|line| line["type"] == "user" || line["type"] == "assistant")
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line {
    r#type: String,
    subtype: Option<String>,
    uuid: Option<String>,
    timestamp: Option<DateTime<Utc>>,
    is_sidechain: bool,
    message: Message,
    compact_metadata: Compaction,
}

#[derive(Default, Deserialize)]
struct Message {
    id: Option<String>,
    model: Option<String>,
    usage: Option<Usage>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Compaction {
    post_tokens: Option<u64>,
}

/// What one model call was sent, as the transcript and the status line's input both give it.
#[derive(Deserialize)]
pub struct Usage {
    input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

impl Usage {
    pub fn tokens(&self) -> Option<u64> {
        let parts = [
            self.input_tokens,
            self.cache_creation_input_tokens,
            self.cache_read_input_tokens,
        ];
        parts.into_iter().flatten().reduce(u64::saturating_add)
    }
}

fn mark(line: &[u8]) -> Option<Mark> {
    let line: Line = serde_json::from_slice(line).ok()?;
    match (&*line.r#type, line.subtype.as_deref()) {
        _ if line.is_sidechain => None,
        ("system", Some("compact_boundary")) => Some(Mark {
            is_compaction: true,
            id: line.uuid,
            tokens: line.compact_metadata.post_tokens,
        }),
        // An API error is stored as a reply that used nothing.
        ("assistant", _) if line.message.model.as_deref() != Some(NO_MODEL) => Some(Mark {
            is_compaction: false,
            id: line.message.id,
            tokens: line.message.usage.and_then(|usage| usage.tokens()),
        }),
        _ => None,
    }
}
