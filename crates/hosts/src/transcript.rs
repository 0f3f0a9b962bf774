//! A host's transcript, read from its end, so that the cost does not grow with the session.

use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use checkrein_base::files::Backwards;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::Dialect;
pub use crate::claude_code::transcript::{Usage, has_denial_since};

/// A line that says how full the context was.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mark {
    /// A compaction. Otherwise it is a reply of the main agent's model.
    pub is_compaction: bool,
    /// A reply has a line for each of its blocks, all with the same id.
    pub id: Option<String>,
    pub tokens: Option<u64>,
}

/// The marks of `transcript`, newest first. There are none before the host has made the file.
pub fn marks(transcript: &Path) -> io::Result<impl Iterator<Item = io::Result<Mark>>> {
    let lines = match Backwards::open(transcript, None) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        lines => Some(lines?),
    };
    let lines = lines.into_iter().flatten();
    let mark = Format::of(transcript).mark;
    Ok(lines.filter_map(move |line| line.map(|line| mark(&line)).transpose()))
}

/// As many lines as can be read.
pub(crate) fn newest_first(transcript: &Path) -> impl Iterator<Item = Vec<u8>> + use<> {
    let lines = Backwards::open(transcript, None);
    lines.into_iter().flatten().map_while(Result::ok)
}

/// Those of the `most` newest lines that hold `word`. No other is parsed.
pub(crate) fn newest_with(
    transcript: &Path,
    word: &str,
    most: usize,
) -> impl Iterator<Item = serde_json::Value> {
    let lines = newest_first(transcript).take(most);
    lines
        .filter(move |line| str::from_utf8(line).is_ok_and(|line| line.contains(word)))
        .filter_map(|line| serde_json::from_slice(&line).ok())
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    /// Input that the model had not been sent before, and output.
    pub new: u64,
    /// Input read from the cache. Every call reads the whole conversation again.
    pub cached: u64,
}

impl std::ops::AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        self.new = self.new.saturating_add(other.new);
        self.cached = self.cached.saturating_add(other.cached);
    }
}

pub(crate) struct Reply {
    pub id: Option<String>,
    pub time: Option<DateTime<Utc>>,
    pub tokens: Tokens,
}

/// Counts the tokens in a growing transcript, reading each line once.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Meter {
    offset: u64,
    /// The last reply, and what has been counted for it. Each of its lines repeats its usage so far.
    reply: Option<String>,
    counted: Tokens,
}

impl Meter {
    /// Counts only what is added to `transcript` from now on.
    pub fn at_end(transcript: &Path) -> Self {
        let offset = transcript.metadata().map_or(0, |file| file.len());
        Self {
            offset,
            ..Self::default()
        }
    }

    /// The tokens of the replies that are new. Those from before `since` are a copied history.
    pub fn read(&mut self, transcript: &Path, since: DateTime<Utc>) -> io::Result<Tokens> {
        let mut used = Tokens::default();
        let mut file = match fs_err::File::open(transcript) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(used),
            file => BufReader::new(file?),
        };
        self.offset = self.offset.min(file.get_ref().metadata()?.len());
        file.seek(SeekFrom::Start(self.offset))?;
        let mut line = Vec::new();
        let reply = Format::of(transcript).reply;
        while file.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            self.offset += line.len() as u64;
            if let Some(reply) =
                reply(&line).filter(|reply| reply.time.is_none_or(|time| time >= since))
            {
                if reply.id.is_none() || reply.id != self.reply {
                    (self.reply, self.counted) = (reply.id, Tokens::default());
                }
                let more = Tokens {
                    new: reply.tokens.new.saturating_sub(self.counted.new),
                    cached: reply.tokens.cached.saturating_sub(self.counted.cached),
                };
                self.counted += more;
                used += more;
            }
            line.clear();
        }
        Ok(used)
    }
}

/// How one host writes its transcript.
pub(crate) struct Format {
    /// Whether a file of this name is one. The default host's may have any name.
    pub has_name: fn(&str) -> bool,
    pub mark: fn(&[u8]) -> Option<Mark>,
    pub reply: fn(&[u8]) -> Option<Reply>,
    pub of_subagent: fn(&Path, &str) -> PathBuf,
    pub early_end: fn(&Path) -> Option<EarlyEnd>,
    pub prompt_time: fn(&Path, &str) -> Option<SystemTime>,
    pub call_end: fn(&Path, &str, SystemTime) -> Option<SystemTime>,
    pub never_ran: fn(&Path, &str) -> bool,
    pub answered_at: fn(&Path, &str, SystemTime) -> Option<SystemTime>,
    pub is_over_in_background: fn(&Path, &str) -> bool,
    pub unheard_errors: fn(&Path) -> Vec<String>,
    pub is_fork_of: fn(&Path, &Path) -> bool,
    pub results: fn(&Path, DateTime<Utc>) -> Vec<String>,
    pub last_words: fn(&Path, DateTime<Utc>) -> Option<String>,
    pub answer_at_stop: fn(&Path, DateTime<Utc>, Duration) -> Option<AnswerAtStop>,
}

impl Format {
    fn of(transcript: &Path) -> &'static Self {
        let name = transcript.file_name().unwrap_or_default().to_string_lossy();
        let mut formats = Dialect::ALL.into_iter().filter_map(Dialect::transcripts);
        let found = formats.rfind(|format| (format.has_name)(&name));
        found.expect("the default host takes any name")
    }
}

/// How a turn ended, when no hook is told of it.
#[derive(Debug, PartialEq, Eq)]
pub enum EarlyEnd {
    Interrupt,
    ApiError(String),
}

/// How the latest turn was cut short, if it was.
pub fn early_end(transcript: &Path) -> Option<EarlyEnd> {
    (Format::of(transcript).early_end)(transcript)
}

/// When `prompt`, the newest one, was sent.
pub fn prompt_time(transcript: &Path, prompt: &str) -> Option<SystemTime> {
    (Format::of(transcript).prompt_time)(transcript, prompt)
}

/// A transcript drops what is under a millisecond, and a file's time keeps it.
const CLOCK_STEP: Duration = Duration::from_millis(1);

/// When a call that was `announced` then is recorded as over. Only the newest lines are looked at.
pub fn call_end(transcript: &Path, call: &str, announced: SystemTime) -> Option<SystemTime> {
    let recorded = (Format::of(transcript).call_end)(transcript, call, announced)?;
    Some(recorded + CLOCK_STEP)
}

/// When the model was given the result of a call that was `announced` then, on a host that tells no hook
/// of a refusal or a failed patch. `transcript` must be that of the agent which made the call.
pub fn answered_at(transcript: &Path, call: &str, announced: SystemTime) -> Option<SystemTime> {
    let recorded = (Format::of(transcript).answered_at)(transcript, call, announced)?;
    Some(recorded + CLOCK_STEP)
}

/// Whether a call that went on in the background has ended, on a host that need not tell a hook so.
pub fn is_over_in_background(transcript: &Path, call: &str) -> bool {
    (Format::of(transcript).is_over_in_background)(transcript, call)
}

/// Whether a call is recorded as refused before it began, as at a permission prompt.
pub fn never_ran(transcript: &Path, call: &str) -> bool {
    (Format::of(transcript).never_ran)(transcript, call)
}

/// Whether the session began as a copy of the one with the transcript `other`, and so may have its unheard errors.
pub fn is_fork_of(transcript: &Path, other: &Path) -> bool {
    (Format::of(transcript).is_fork_of)(transcript, other)
}

/// Puts what `change` gives for a line in its place. It is padded to the same length, since the host has the file open and
/// notes where its lines begin.
pub fn overwrite_lines(
    transcript: &Path,
    change: impl Fn(&str) -> Option<String>,
) -> anyhow::Result<()> {
    let text = fs_err::read_to_string(transcript)?;
    let mut file = fs_err::File::options().write(true).open(transcript)?;
    let mut start = 0;
    for line in text.split('\n') {
        if let Some(new) = change(line) {
            let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&new).is_ok();
            anyhow::ensure!(
                is_json && new.len() <= line.len(),
                "a line of its transcript cannot be changed"
            );
            file.seek(SeekFrom::Start(start as u64))?;
            write!(file, "{new}{}", " ".repeat(line.len() - new.len()))?;
        }
        start += line.len() + 1;
    }
    Ok(())
}

/// What the model was given by the calls since `since`, on a host that makes some of those itself.
pub fn results(transcript: &Path, since: DateTime<Utc>) -> Vec<String> {
    (Format::of(transcript).results)(transcript, since)
}

/// The errors that the host is about to give the model, and has shown to no hook.
pub fn unheard_errors(transcript: &Path) -> Vec<String> {
    (Format::of(transcript).unheard_errors)(transcript)
}

/// What the model last said, if that was after `since`.
pub fn last_words(transcript: &Path, since: DateTime<Utc>) -> Option<String> {
    (Format::of(transcript).last_words)(transcript, since)
}

/// Whether the transcript is there, and the model has made no reply in it since `time`.
pub fn is_unanswered(transcript: &Path, time: DateTime<Utc>) -> bool {
    let reply = Format::of(transcript).reply;
    let mut replies = newest_first(transcript).filter_map(|line| reply(&line));
    // An API error may be written as a reply that used nothing. So may any, if a proxy reports no usage.
    let has_failed = matches!(early_end(transcript), Some(EarlyEnd::ApiError(_)));
    let last = replies.find(|reply| !has_failed || reply.tokens != Tokens::default());
    transcript.is_file()
        && last.is_none_or(|reply| reply.time.is_some_and(|last| last < time))
        && (has_failed || last_words(transcript, time).is_none())
}

/// What all the hooks together said to a turn that tried to end.
pub struct AnswerAtStop {
    /// When the first of them was started.
    pub asked: DateTime<Utc>,
    pub is_sent_back: bool,
}

/// The first since `time`. It waits for the hooks, so only a detached one may ask. `None` where the
/// transcript does not tell.
pub fn answer_at_stop(
    transcript: &Path,
    time: DateTime<Utc>,
    patience: Duration,
) -> Option<AnswerAtStop> {
    (Format::of(transcript).answer_at_stop)(transcript, time, patience)
}

pub(crate) fn time_of(line: &serde_json::Value) -> Option<DateTime<Utc>> {
    line["timestamp"].as_str()?.parse().ok()
}

/// The lines from `since` on, newest first.
pub(crate) fn lines_since(
    transcript: &Path,
    since: DateTime<Utc>,
) -> impl Iterator<Item = serde_json::Value> + use<> {
    let lines = newest_first(transcript).filter_map(|line| serde_json::from_slice(&line).ok());
    lines.take_while(move |line| time_of(line).is_none_or(|time| time >= since))
}

/// A subagent's own transcript, given the one that its event names.
pub fn of_subagent(transcript: &Path, agent: &str) -> PathBuf {
    (Format::of(transcript).of_subagent)(transcript, agent)
}

impl Reply {
    /// From a line that counts all of the input, the cached part of it, and the output.
    pub(crate) fn of(line: &serde_json::Value, usage: &serde_json::Value, keys: [&str; 3]) -> Self {
        let [input, cached, output] = keys.map(|key| usage[key].as_u64().unwrap_or(0));
        Self {
            id: None,
            time: time_of(line),
            tokens: Tokens {
                new: input.saturating_sub(cached).saturating_add(output),
                cached,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn at(second: u32) -> DateTime<Utc> {
        DateTime::from_timestamp(second.into(), 0).unwrap()
    }

    /// Line `n` has the time `at(n)`.
    fn write(folder: &Path, name: &str, lines: &[Value]) -> PathBuf {
        let stamped = (0..).zip(lines).map(|(second, line)| {
            let mut line = line.clone();
            line["timestamp"] = json!(at(second));
            format!("{line}\n")
        });
        fs_err::write(folder.join(name), stamped.collect::<String>()).unwrap();
        folder.join(name)
    }

    #[test]
    fn an_interrupt_and_an_api_error_are_found_until_the_next_turn_starts() {
        let codex = |payload: Value| json!({"type": "event_msg", "payload": payload});
        let said =
            json!({"type": "message", "role": "assistant", "content": [{"text": "Looking."}]});
        let of_codex = [
            codex(json!({"type": "task_started", "turn_id": "one"})),
            json!({"type": "response_item", "payload": said}),
            codex(json!({"type": "turn_aborted"})),
            codex(json!({"type": "token_count"})),
            codex(json!({"type": "task_started", "turn_id": "two"})),
            codex(json!({"type": "task_complete", "error": {"message": "429"}})),
        ];
        let of_copilot = [
            json!({"type": "user.message"}),
            json!({"type": "assistant.message", "data": {"content": "Looking."}}),
            json!({"type": "abort"}),
            json!({"type": "hook.start"}),
            json!({"type": "user.message"}),
            json!({"type": "session.error", "data": {"message": "429"}}),
        ];
        let folder = tempfile::tempdir().unwrap();
        for (name, lines) in [("rollout-1.jsonl", of_codex), ("events.jsonl", of_copilot)] {
            let first = |count: usize| write(folder.path(), name, &lines[..count]);
            assert_eq!(early_end(&first(2)), None);
            assert_eq!(call_end(&first(2), "call", at(1).into()), None);
            assert_eq!(early_end(&first(4)), Some(EarlyEnd::Interrupt));
            assert_eq!(early_end(&first(5)), None);
            assert_eq!(call_end(&first(5), "call", at(4).into()), None);
            let whole = first(6);
            assert_eq!(early_end(&whole), Some(EarlyEnd::ApiError("429".into())));
            let end = SystemTime::from(at(2)) + Duration::from_millis(1);
            assert_eq!(call_end(&whole, "call", at(1).into()), Some(end));
            assert_eq!(last_words(&whole, at(0)).as_deref(), Some("Looking."));
            assert_eq!(last_words(&whole, at(4)), None);
        }
        let of_claude = [
            json!({"type": "assistant", "isApiErrorMessage": true, "error": "rate_limit"}),
            json!({"type": "user", "message": {"content": "Go on."}}),
        ];
        let first = |count| early_end(&write(folder.path(), "a.jsonl", &of_claude[..count]));
        assert_eq!(first(1), Some(EarlyEnd::ApiError("rate_limit".into())));
        assert_eq!(first(2), None);
        let codex = folder.path().join("rollout-1.jsonl");
        assert_eq!(prompt_time(&codex, "two"), Some(at(4).into()));
    }
}
