//! A host's transcript, read from its end, so that the cost does not grow with the session.

use std::io;
use std::path::Path;

use checkrein_base::files::Backwards;

pub use crate::claude_code::transcript::{Usage, call_end, prompt_time, was_interrupted};
use crate::{claude_code, codex, copilot};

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
    let name = transcript.file_name().unwrap_or_default().to_string_lossy();
    let mark = match &*name {
        copilot::transcript::FILE => copilot::transcript::mark,
        name if name.starts_with("rollout-") => codex::transcript::mark,
        _ => claude_code::transcript::mark,
    };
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
