//! Makes one git directory like another. Objects are linked where they can be, and the rest copied.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::{Instant, SystemTime};

use checkrein_base::os;

/// There may be a thousand small files in here, so a mirror keeps them in one.
pub(super) const SNAPSHOTS: &str = "refs/auto-save";
/// A mirror has these only while a call runs: see `Timeline::hold_keys`.
pub(super) const KEYS: &str = "git-crypt/keys";
/// A copy that grows by no more than this leaves the mirror's recorded size as it is.
const NOTICEABLE_BYTES: u64 = 16 << 10;

pub(crate) struct Copier {
    deadline: Option<Instant>,
    room: u64,
    /// Nothing has been left out for want of time or room.
    pub is_whole: bool,
    /// The mirror takes more disk of its own than before, by a copy or by an object that git dropped.
    pub has_grown: bool,
    /// When the last whole copy began. A folder of objects that has not changed since needs no look.
    pub last_whole: Option<SystemTime>,
}

impl Copier {
    pub fn new(deadline: Option<Instant>, room: u64) -> Self {
        Self {
            deadline,
            room,
            is_whole: true,
            has_grown: false,
            last_whole: None,
        }
    }

    pub fn unlimited() -> Self {
        Self::new(None, u64::MAX)
    }

    /// Removes from `to` what `from` no longer has, unless it is an object.
    pub fn mirror(&mut self, from: &Path, to: &Path, is_objects: bool) -> io::Result<()> {
        let mut stale = names(to);
        if stale.is_empty() {
            std::fs::create_dir_all(to)?;
        }
        for entry in std::fs::read_dir(from)? {
            let entry = entry?;
            let (name, is_folder) = (entry.file_name(), entry.file_type()?.is_dir());
            let earlier = stale.remove(&name);
            let (source, target) = (entry.path(), to.join(&name));
            let is_done = || !is_folder || self.has_no_new_objects(&source);
            if is_objects && earlier.is_some() && is_done() || is_left_out(&source) {
                continue;
            }
            if earlier.is_some_and(|was_folder| was_folder != is_folder) {
                remove(&target)?;
            }
            let copied = if is_folder {
                self.mirror(&source, &target, is_objects || holds_objects(&source))
            } else {
                self.place(&source, &target, is_objects)
            };
            // Git may be at work in there.
            copied.or_else(unless_gone)?;
        }
        if is_objects {
            self.has_grown |= !stale.is_empty();
            return Ok(());
        }
        stale.keys().try_for_each(|name| remove(&to.join(name)))
    }

    /// Only git's own folders of objects are asked, since those of LFS have others in them.
    fn has_no_new_objects(&self, folder: &Path) -> bool {
        let changed = folder
            .symlink_metadata()
            .ok()
            .as_ref()
            .and_then(os::changed_at);
        let is_old = |(changed, copied)| changed < copied && !os::is_within_a_tick(changed, copied);
        !folder
            .ancestors()
            .any(|above| above.ends_with("lfs/objects"))
            && changed.zip(self.last_whole).is_some_and(is_old)
    }

    /// Brings back all that `to` lacks, and with `replace` all that differs.
    pub fn bring_back(&mut self, from: &Path, to: &Path, replace: bool) -> io::Result<()> {
        std::fs::create_dir_all(to)?;
        let is_objects = from.ancestors().take(4).any(holds_objects);
        for entry in std::fs::read_dir(from)? {
            let entry = entry?;
            let target = to.join(entry.file_name());
            if entry.file_type()?.is_dir() {
                self.bring_back(&entry.path(), &target, replace)?;
            } else if replace && !is_objects || target.symlink_metadata().is_err() {
                self.place(&entry.path(), &target, is_objects)?;
            }
        }
        Ok(())
    }

    fn place(&mut self, from: &Path, to: &Path, is_object: bool) -> io::Result<()> {
        if is_object && std::fs::hard_link(from, to).is_ok() {
            return Ok(());
        }
        let source = from.symlink_metadata()?;
        if source.is_symlink() {
            remove(to)?;
            return os::link(&from.read_link()?, to);
        }
        let earlier = to.symlink_metadata().ok();
        if !source.is_file() || earlier.as_ref().is_some_and(|copy| is_copy(&source, copy)) {
            return Ok(());
        }
        // Links take next to no time, but objects that must be copied can take long.
        let is_late = is_object && self.deadline.is_some_and(|end| Instant::now() > end);
        if source.len() > self.room || is_late {
            self.is_whole = false;
            return Ok(());
        }
        self.room -= source.len();
        self.has_grown |= source.len() > earlier.map_or(0, |copy| copy.len()) + NOTICEABLE_BYTES;
        let draft = to.with_file_name("checkrein.lock");
        remove(&draft)?;
        std::fs::copy(from, &draft)?;
        std::fs::rename(&draft, to)
    }
}

/// Whether `copy` was made after the last write to `source`.
fn is_copy(source: &Metadata, copy: &Metadata) -> bool {
    let times = os::changed_at(source).zip(os::changed_at(copy));
    source.len() == copy.len()
        && times.is_some_and(|(written, copied)| {
            written < copied && !os::is_within_a_tick(written, copied)
        })
}

/// Git's own or those of LFS, but not a branch of that name.
fn holds_objects(folder: &Path) -> bool {
    let is_beside = |name| folder.with_file_name(name).exists();
    folder.ends_with("lfs/objects")
        || folder.ends_with("objects") && (is_beside("HEAD") || folder.join("pack").is_dir())
}

/// Locks, drafts, git's examples, and indexes of objects that would not fit the mirror's larger set.
fn is_left_out(path: &Path) -> bool {
    const AMONG_OBJECTS: &[&str] = &["tmp_", ".tmp-", "commit-graph", "multi-pack-index"];
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_ours = name == "checkrein" && path.with_file_name("HEAD").exists() && path.is_dir();
    let is_example = name.ends_with(".sample")
        && path
            .parent()
            .is_some_and(|folder| folder.ends_with("hooks"));
    let is_draft = AMONG_OBJECTS.iter().any(|start| name.starts_with(start))
        && path.ancestors().take(3).any(holds_objects);
    name.ends_with(".lock")
        || is_ours
        || is_example
        || is_draft
        || path.ends_with(SNAPSHOTS)
        || path.ends_with(KEYS)
}

/// Each with whether it is a folder.
fn names(folder: &Path) -> HashMap<OsString, bool> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .map(|entry| {
            (
                entry.file_name(),
                entry.file_type().is_ok_and(|kind| kind.is_dir()),
            )
        })
        .collect()
}

fn remove(path: &Path) -> io::Result<()> {
    std::fs::remove_file(path)
        .or_else(|_| std::fs::remove_dir_all(path))
        .or_else(unless_gone)
}

fn unless_gone(error: io::Error) -> io::Result<()> {
    if error.kind() == ErrorKind::NotFound {
        return Ok(());
    }
    Err(error)
}
