//! A git directory's mirror, made of hard links. Git never changes an object, and replaces its other
//! files whole, so a link costs no disk and outlasts `git gc` and the loss of `.git`. Objects stay in
//! the mirror after the repository has dropped them, until the upkeep lets them go.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::Metadata;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use checkrein_base::{files, os};
use checkrein_git::Checkout;
use git2::{Odb, OdbLookupFlags, Oid};
use serde::{Deserialize, Serialize};

use crate::database::StoredPath;
use crate::{Id, Timeline, Wait, entry};

const MIRRORS: &str = "repositories";

/// Its folder holds `git`, which mirrors the common directory, and `origin`.
pub(crate) struct Mirror {
    pub folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Origin {
    pub git_dir: StoredPath,
    pub common_dir: StoredPath,
    /// Nothing was left out for want of time or room.
    pub is_whole: bool,
}

impl Mirror {
    pub fn git(&self) -> PathBuf {
        self.folder.join("git")
    }

    pub fn origin(&self) -> Result<Origin> {
        let stored = fs_err::read(self.folder.join("origin"));
        Ok(postcard::from_bytes(
            &stored.context("no copy of the repository is held")?,
        )?)
    }

    /// Returns whether it is whole.
    pub fn update(&self, git_dir: &Path, common_dir: &Path, mut copier: Copier) -> Result<bool> {
        os::create_private_dir(&self.folder)?;
        copier.is_whole &= copier.mirror(common_dir, &self.git(), false).is_ok();
        let origin = Origin {
            git_dir: StoredPath(git_dir.to_owned()),
            common_dir: StoredPath(common_dir.to_owned()),
            is_whole: copier.is_whole,
        };
        let (file, content) = (self.folder.join("origin"), postcard::to_stdvec(&origin)?);
        if fs_err::read(&file).ok().as_ref() != Some(&content) {
            files::write_atomically(&file, &content)?;
        }
        Ok(copier.is_whole)
    }
}

impl Timeline {
    pub(crate) fn mirror(&self, name: &str) -> Mirror {
        let folder = self.folder.join(MIRRORS).join(name);
        Mirror { folder }
    }

    pub(crate) fn mirrors(&self) -> Vec<Mirror> {
        let entries = fs_err::read_dir(self.folder.join(MIRRORS))
            .into_iter()
            .flatten();
        let folders = entries.flatten().map(|entry| entry.path());
        folders.map(|folder| Mirror { folder }).collect()
    }

    /// Its own, and that of a repository which holds it as a submodule. Returns whether they are whole.
    pub(crate) fn update_mirrors(&self, checkout: &Checkout, wait: Wait) -> Result<bool> {
        let mut is_whole = true;
        for checkout in std::iter::successors(Some(checkout.clone()), Checkout::superproject) {
            let mirror = self.mirror(&self.mirror_name(&checkout)?.to_string());
            is_whole &=
                mirror.update(&checkout.git_dir, &checkout.common_dir, self.copier(wait))?;
            if !checkout.root.starts_with(&self.root) || checkout.root == self.root {
                break;
            }
        }
        // Opened again when it is next needed, with the new packs.
        self.mirrored_objects.take();
        Ok(is_whole)
    }

    pub(crate) fn copier(&self, wait: Wait) -> Copier {
        let used = || self.store.bytes_used_by(&self.root);
        let half = self.store.limits.max_bytes / 2;
        Copier {
            deadline: wait.deadline(),
            room: match wait {
                Wait::Fully => self.store.room().min(half.saturating_sub(used())),
                Wait::Briefly | Wait::BeforeCall => 16 << 20,
            },
            is_whole: true,
        }
    }

    pub(crate) fn is_mirrored(&self, id: Id) -> bool {
        let found = self.ask_mirrors(id, |objects, id| {
            Some(objects.exists_ext(id, OdbLookupFlags::NO_REFRESH))
        });
        found == Some(true)
    }

    pub(crate) fn mirrored_size(&self, id: Id) -> Option<u64> {
        self.ask_mirrors(id, |objects, id| {
            Some(objects.read_header(id).ok()?.0 as u64)
        })
    }

    pub(crate) fn write_mirrored(&self, id: Id, output: &mut dyn Write) -> Result<()> {
        let written = self.ask_mirrors(id, |objects, id| {
            Some(output.write_all(objects.read(id).ok()?.data()))
        });
        Ok(written.context("no copy of it is held")??)
    }

    fn ask_mirrors<T>(&self, id: Id, ask: impl FnOnce(&Odb, Oid) -> Option<T>) -> Option<T> {
        let mut opened = self.mirrored_objects.borrow_mut();
        if opened.is_none() {
            let folders = self
                .mirrors()
                .into_iter()
                .map(|mirror| mirror.git().join("objects"));
            *opened = objects_in(folders);
        }
        ask(opened.as_ref()?, Oid::from_bytes(&id.0).ok()?)
    }
}

pub(crate) fn objects_in(folders: impl Iterator<Item = PathBuf>) -> Option<Odb<'static>> {
    let objects = Odb::new().ok()?;
    for folder in folders {
        // One that libgit2 cannot read, as with SHA-256 names, holds nothing that is asked for.
        let _ = objects.add_disk_alternate(&folder.to_string_lossy());
    }
    Some(objects)
}

/// Links files where it can. Across file systems it copies them, within its time and room.
pub(crate) struct Copier {
    deadline: Option<Instant>,
    room: u64,
    is_whole: bool,
}

impl Copier {
    pub fn unlimited() -> Self {
        Self {
            deadline: None,
            room: u64::MAX,
            is_whole: true,
        }
    }

    fn mirror(&mut self, from: &Path, to: &Path, is_objects: bool) -> io::Result<()> {
        let mut stale = names(to);
        if stale.is_empty() {
            std::fs::create_dir_all(to)?;
        }
        for entry in std::fs::read_dir(from)? {
            let entry = entry?;
            let name = entry.file_name();
            let earlier = stale.remove(&name);
            let is_folder = entry.file_type()?.is_dir();
            if is_transient(&name.to_string_lossy())
                || is_objects && !is_folder && earlier.is_some()
            {
                continue;
            }
            let target = to.join(&name);
            if earlier.is_some_and(|was_folder| was_folder != is_folder) {
                remove(&target)?;
            }
            let copied = if is_folder {
                let holds_objects = name == "objects" && !from.iter().any(|part| part == "refs");
                self.mirror(&entry.path(), &target, is_objects || holds_objects)
            } else {
                self.place(&entry.path(), &target, true)
            };
            // Git may be at work in there.
            copied.or_else(unless_gone)?;
        }
        if !is_objects {
            stale.keys().try_for_each(|name| remove(&to.join(name)))?;
        }
        Ok(())
    }

    /// Brings back all that `to` lacks, and with `replace` all that differs.
    pub fn bring_back(&mut self, from: &Path, to: &Path, replace: bool) -> io::Result<()> {
        std::fs::create_dir_all(to)?;
        for entry in std::fs::read_dir(from)? {
            let entry = entry?;
            let target = to.join(entry.file_name());
            if entry.file_type()?.is_dir() {
                self.bring_back(&entry.path(), &target, replace)?;
            } else {
                self.place(&entry.path(), &target, replace)?;
            }
        }
        Ok(())
    }

    fn place(&mut self, from: &Path, to: &Path, replace: bool) -> io::Result<()> {
        let source = from.symlink_metadata()?;
        let draft = to.with_file_name("checkrein.lock");
        match to.symlink_metadata() {
            Ok(earlier) if !replace || is_copy(&source, &earlier) => return Ok(()),
            Ok(_) => drop(std::fs::remove_file(&draft)),
            Err(_) if std::fs::hard_link(from, to).is_ok() => return Ok(()),
            Err(_) => {}
        }
        if std::fs::hard_link(from, &draft).is_err() {
            if !source.is_file() {
                return Ok(());
            }
            if source.len() > self.room || self.deadline.is_some_and(|end| Instant::now() > end) {
                self.is_whole = false;
                return Ok(());
            }
            self.room -= source.len();
            let _ = std::fs::remove_file(&draft);
            std::fs::copy(from, &draft)?;
            std::fs::File::open(&draft)?.set_modified(source.modified()?)?;
        }
        std::fs::rename(&draft, to)
    }
}

fn is_copy(source: &Metadata, copy: &Metadata) -> bool {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        if source.dev() == copy.dev() && copy.nlink() > 1 {
            return entry::inode(source) == entry::inode(copy);
        }
    }
    source.len() == copy.len() && source.modified().ok() == copy.modified().ok()
}

/// Locks, drafts, and indexes of objects that would not fit the mirror's larger set.
fn is_transient(name: &str) -> bool {
    const STARTS: &[&str] = &[
        "tmp_", ".tmp-", "commit-graph", "multi-pack-index", "fsmonitor--",
    ];
    name.ends_with(".lock")
        || name == "checkrein"
        || STARTS.iter().any(|start| name.starts_with(start))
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
