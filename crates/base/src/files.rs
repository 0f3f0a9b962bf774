//! Locking and replacing files, safely under parallel hooks and under a kill, and reading their ends.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::text;

/// An exclusive lock, held until it is dropped.
pub struct Lock(#[expect(dead_code, reason = "closing the file releases the lock")] File);

impl Lock {
    pub fn acquire(path: &Path, patience: Duration) -> Result<Self> {
        let mut options = fs_err::OpenOptions::new();
        let file = options.create(true).write(true).open(path)?.into_file();
        let started = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self(file)),
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(TryLockError::WouldBlock) if started.elapsed() > patience => {
                    bail!("another process is holding {}", text::path(path))
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
            }
        }
    }
}

/// Replaces `path` whole or not at all, with a file that only the user can read.
pub fn write_atomically(path: &Path, content: &[u8]) -> Result<()> {
    let write = || {
        let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        draft.as_file_mut().write_all(content)?;
        draft.persist(path).map_err(|error| error.error)
    };
    // The draft's random name stays out of the message, which must repeat to be shown only once.
    let write = write().map_err(|error| std::io::Error::from(error.kind()));
    write.with_context(|| format!("cannot write {}", text::path(path)))?;
    Ok(())
}

/// How long ago `path` last changed.
pub fn age(path: &Path) -> Option<Duration> {
    path.symlink_metadata()
        .ok()?
        .modified()
        .ok()?
        .elapsed()
        .ok()
}

const FIRST_READ: u64 = 8 << 10;

/// A file's lines, last first.
pub struct Backwards {
    file: fs_err::File,
    /// Where in the file `pending` starts.
    start: u64,
    pending: Vec<u8>,
}

impl Backwards {
    /// Starts at the offset `end`, or else at the end of the file.
    pub fn open(path: &Path, end: Option<u64>) -> io::Result<Self> {
        let file = fs_err::File::open(path)?;
        Ok(Self {
            start: end.unwrap_or(file.metadata()?.len()),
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
