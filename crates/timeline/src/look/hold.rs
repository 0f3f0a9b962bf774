//! Takes copies of files, the smallest first, for as long as someone may be kept waiting. The rest
//! are left to the upkeep, which runs in the background.

use std::collections::HashSet;
use std::fmt;
use std::fs::{File, Metadata};
use std::io::Seek;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::contents::hash_file;
use crate::database::{self, Packed, below, bytes};
use crate::git::{committed, encrypted};
use crate::{Id, Timeline};

/// With more files than this, most are likely to be committed ones, which need no copy.
const MANY_FILES: usize = 50;
/// Reading a larger file again takes longer than anything else in a look.
const LARGE_BYTES: u64 = 8 << 20;
/// A cautious guess, by which a file that would not be done in time is not begun.
const BYTES_PER_SECOND: f64 = 150e6;

/// How long a look may spend on copies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    Briefly,
    /// Longer, since what has no copy now may be gone in a moment.
    BeforeCall,
    Fully,
}

/// Why there is no copy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Gap {
    Waiting,
    TooLarge,
    NoRoom,
    Unreadable,
    /// A folder that could not be looked into.
    Unseen,
    Forgotten,
    /// The settings exclude it, or it is a repository among by-products.
    Unwatched,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unheld {
    pub path: PathBuf,
    pub gap: Gap,
}

/// Takes copies until its time or its room is used up.
pub(crate) struct Holder<'a> {
    timeline: &'a Timeline,
    deadline: Option<Instant>,
    pub room: u64,
    encrypted: HashSet<PathBuf>,
    may_be_committed: bool,
}

impl Wait {
    pub(crate) fn deadline(self) -> Option<Instant> {
        let milliseconds = match self {
            Self::Briefly => 500,
            Self::BeforeCall => 2_000,
            Self::Fully => return None,
        };
        Some(Instant::now() + Duration::from_millis(milliseconds))
    }
}

impl<'a> Holder<'a> {
    /// `paths` are all that it will be asked to hold.
    pub fn new(timeline: &'a Timeline, paths: &[&Path], wait: Wait) -> Result<Self> {
        Ok(Self {
            timeline,
            room: timeline.store.room(),
            encrypted: encrypted::among(paths)?,
            may_be_committed: paths.len() > MANY_FILES,
            deadline: wait.deadline(),
        })
    }

    /// The ids of `files`, in their order, and why each has no copy if it has none.
    pub fn hold_all(&mut self, files: &[(&Path, &Metadata)]) -> Result<Vec<(Id, Option<Gap>)>> {
        let mut results = vec![(Id::default(), None); files.len()];
        let mut order: Vec<_> = (0..files.len()).collect();
        if self.may_be_committed {
            let known = committed::ids(self.timeline, files)?;
            order.retain(|&index| {
                results[index].0 = known[index].unwrap_or_default();
                known[index].is_none()
            });
        }
        order.sort_by_key(|&index| files[index].1.len());
        for index in order {
            let (path, metadata) = files[index];
            results[index] = match self.hold(path, metadata)? {
                Ok(id) => (id, None),
                Err(gap) => (Id::unread(metadata), Some(gap)),
            };
        }
        Ok(results)
    }

    /// The outer error is the store's, and the inner one this file's.
    pub fn hold(&mut self, path: &Path, metadata: &Metadata) -> Result<Result<Id, Gap>> {
        let timeline = self.timeline;
        if metadata.is_symlink() {
            let Ok(target) = path.read_link() else {
                return Ok(Err(Gap::Unreadable));
            };
            return timeline.put(bytes(&target)).map(Ok);
        }
        let size = metadata.len();
        let needed = Duration::from_secs_f64(size as f64 / BYTES_PER_SECOND);
        if size > timeline.store.limits.max_file_bytes() {
            return Ok(Err(Gap::TooLarge));
        }
        if size > self.room
            || self
                .deadline
                .is_some_and(|end| Instant::now() + needed > end)
        {
            return Ok(Err(Gap::Waiting));
        }
        match self.copy(path, size) {
            Ok(id) => {
                if size > LARGE_BYTES {
                    timeline.set_alias(Id::unread(metadata), id)?;
                }
                Ok(Ok(id))
            }
            Err(error) if error.is::<rusqlite::Error>() => Err(error),
            Err(_) => Ok(Err(Gap::Unreadable)),
        }
    }

    fn copy(&mut self, path: &Path, size: u64) -> Result<Id> {
        if self.encrypted.contains(path) {
            return self.timeline.put_encrypted(path, fs_err::read(path)?);
        }
        let mut file = File::open(path)?;
        if self.may_be_committed || size > LARGE_BYTES {
            let id = hash_file(&file, size)?;
            if self.timeline.is_stored(id)? || self.timeline.is_mirrored(id) {
                return Ok(id);
            }
            file.rewind()?;
        }
        self.room -= size;
        self.timeline.put_file(file, size)
    }
}

/// A file that a look has left for later.
pub(crate) struct Waiting {
    pub path: PathBuf,
    pub id: Id,
    pub size: u64,
}

impl Timeline {
    /// The content of a large file that has been held before under any name, as one that was moved.
    pub(crate) fn recognise(&self, metadata: &Metadata) -> Result<Option<Id>> {
        if metadata.len() <= LARGE_BYTES {
            return Ok(None);
        }
        let id = self.actual(Id::unread(metadata))?;
        Ok((self.is_stored(id)? || self.is_mirrored(id)).then_some(id))
    }

    pub(crate) fn note_gap(&self, path: &Path, id: Id, size: u64, gap: Gap) -> Result<()> {
        if gap == Gap::Waiting {
            self.wants_upkeep.set(true);
        }
        self.execute(
            "INSERT INTO unheld (path, id, size, gap) VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT DO UPDATE SET id = ?2, size = ?3, gap = ?4",
            params![bytes(path), id, size as i64, Packed(gap)],
        )?;
        Ok(())
    }

    pub(crate) fn close_gap(&self, path: &Path) -> Result<()> {
        self.execute("DELETE FROM unheld WHERE path = ?", [bytes(path)])?;
        Ok(())
    }

    /// Those at or below `path`, the smallest first.
    pub(crate) fn waiting(&self, path: &Path, most: usize) -> Result<Vec<Waiting>> {
        let (first, last) = below(path);
        let mut waiting = self.rows(
            "SELECT path, id, size FROM unheld
             WHERE (path = ? OR path >= ? AND path < ?) AND gap IN (?, ?) LIMIT ?",
            params![
                bytes(path),
                first,
                last,
                Packed(Gap::Waiting),
                Packed(Gap::NoRoom),
                most as i64
            ],
            |row| {
                Ok(Waiting {
                    path: database::path(row, 0)?,
                    id: row.get(1)?,
                    size: row.get::<_, i64>(2)? as u64,
                })
            },
        )?;
        waiting.sort_by_key(|file| file.size);
        Ok(waiting)
    }

    /// Takes the copies that an earlier look had no time for.
    pub(crate) fn catch_up(&self, waiting: &[Waiting], wait: Wait) -> Result<()> {
        if waiting.is_empty() {
            return Ok(());
        }
        let paths: Vec<_> = waiting.iter().map(|file| file.path.as_path()).collect();
        let mut holder = Holder::new(self, &paths, wait)?;
        for file in waiting {
            // One that has changed meanwhile is the next look's business.
            let as_it_was = || {
                file.path
                    .symlink_metadata()
                    .ok()
                    .filter(|now| Id::unread(now) == file.id)
            };
            let Some(metadata) = as_it_was() else {
                continue;
            };
            let key = params![bytes(&file.path), file.id];
            match holder.hold(&file.path, &metadata)? {
                Ok(id) if as_it_was().is_some() => {
                    self.set_alias(file.id, id)?;
                    self.execute("DELETE FROM unheld WHERE path = ? AND id = ?", key)?;
                }
                Ok(_) => {}
                Err(Gap::Waiting) if wait != Wait::Fully => break,
                Err(Gap::Waiting) => self.note_gap(&file.path, file.id, file.size, Gap::NoRoom)?,
                Err(gap) => self.note_gap(&file.path, file.id, file.size, gap)?,
            }
        }
        Ok(())
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Waiting => "not copied yet",
            Self::TooLarge => "too large",
            Self::NoRoom => "no room is left",
            Self::Unreadable => "unreadable",
            Self::Unseen => "a folder that is closed, or beyond the limit on files",
            Self::Forgotten => "forgotten on request",
            Self::Unwatched => "not watched",
        })
    }
}
