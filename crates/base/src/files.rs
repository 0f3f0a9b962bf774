//! Locking and replacing files, safely under parallel hooks and under a kill.

use std::fs::{File, TryLockError};
use std::io::Write;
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
