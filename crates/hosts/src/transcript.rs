//! Claude Code's transcript, read from its end, so that the cost does not grow with the session.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::time::SystemTime;

use chrono::{DateTime, Utc};
use serde::Deserialize;

const FIRST_READ: u64 = 8 << 10;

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
    let lines = match fs_err::File::open(transcript) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        file => Some(Backwards::new(file?)?),
    };
    let lines = lines.into_iter().flatten();
    Ok(lines.filter_map(|line| line.map(|line| mark(&line)).transpose()))
}

/// When `prompt`, the newest one, was sent. Its own line and its calls' results all carry its id.
pub fn prompt_time(transcript: &Path, prompt: &str) -> Option<SystemTime> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Stamp {
        prompt_id: String,
        timestamp: DateTime<Utc>,
    }
    let lines = Backwards::new(fs_err::File::open(transcript).ok()?).ok()?;
    let stamps = lines
        .map_while(Result::ok)
        .filter_map(|line| serde_json::from_slice::<Stamp>(&line).ok());
    let own = stamps.take_while(|stamp| stamp.prompt_id == prompt);
    own.map(|stamp| stamp.timestamp.into()).min()
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line {
    r#type: String,
    subtype: Option<String>,
    uuid: Option<String>,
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
        ("assistant", _) if line.message.model.as_deref() != Some("<synthetic>") => Some(Mark {
            is_compaction: false,
            id: line.message.id,
            tokens: line.message.usage.and_then(|usage| usage.tokens()),
        }),
        _ => None,
    }
}

/// A file's lines, last first.
struct Backwards {
    file: fs_err::File,
    /// Where in the file `pending` starts.
    start: u64,
    pending: Vec<u8>,
}

impl Backwards {
    fn new(file: fs_err::File) -> io::Result<Self> {
        Ok(Self {
            start: file.metadata()?.len(),
            pending: Vec::new(),
            file,
        })
    }

    /// Doubles what is held, so that a line of any length is read in linear time.
    fn read_earlier(&mut self) -> io::Result<()> {
        let length = FIRST_READ.max(self.pending.len() as u64).min(self.start);
        self.start -= length;
        let mut bytes = vec![0; length as usize];
        self.file.seek(SeekFrom::Start(self.start))?;
        self.file.read_exact(&mut bytes)?;
        bytes.append(&mut self.pending);
        self.pending = bytes;
        Ok(())
    }
}

impl Iterator for Backwards {
    type Item = io::Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(end) = self.pending.iter().rposition(|&byte| byte == b'\n') {
                return Some(Ok(self.pending.split_off(end)));
            }
            if self.start == 0 {
                return (!self.pending.is_empty()).then(|| Ok(std::mem::take(&mut self.pending)));
            }
            if let Err(error) = self.read_earlier() {
                return Some(Err(error));
            }
        }
    }
}
