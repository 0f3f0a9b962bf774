//! A host's transcript, read from its end, so that the cost does not grow with the session.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use crate::claude_code::transcript::mark;
pub use crate::claude_code::transcript::{Usage, call_end, prompt_time, was_interrupted};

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

/// As many lines as can be read.
pub(crate) fn newest_first(transcript: &Path) -> impl Iterator<Item = Vec<u8>> + use<> {
    let lines = fs_err::File::open(transcript).and_then(Backwards::new);
    lines.into_iter().flatten().map_while(Result::ok)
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
