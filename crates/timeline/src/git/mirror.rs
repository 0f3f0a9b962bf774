//! A git directory's mirror. Git never changes an object, so a hard link to one costs no disk and
//! outlasts `git gc` and the loss of `.git`. Objects stay in the mirror after the repository has
//! dropped them, until the upkeep lets them go. The few other files are copied, since Claude Code
//! refuses to make a worktree in a repository whose logs or refs are linked.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use checkrein_base::{files, os};
use checkrein_git::Checkout;
use git2::{Odb, OdbLookupFlags, Oid};
use serde::{Deserialize, Serialize};

use super::copier::{Copier, SNAPSHOTS};
use crate::database::StoredPath;
use crate::store::own_bytes;
use crate::{Id, Timeline, Wait};

pub(crate) const MIRRORS: &str = "repositories";
const SIZE: &str = "size";

/// Its folder holds `git`, which mirrors the common directory, `origin` and `size`.
pub(crate) struct Mirror {
    pub folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Origin {
    pub git_dir: StoredPath,
    pub common_dir: StoredPath,
    /// When the last update began, unless that left anything out for want of time or room.
    pub whole_at: Option<SystemTime>,
    /// The names and contents of the files in [`SNAPSHOTS`].
    snapshots: BTreeMap<String, String>,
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
        let (began, earlier) = (SystemTime::now(), self.origin().ok());
        copier.last_whole = earlier.as_ref().and_then(|origin| origin.whole_at);
        copier.is_whole &= copier.mirror(common_dir, &self.git(), false).is_ok();
        if copier.has_grown {
            self.forget_size();
        }
        let known = earlier.map(|origin| origin.snapshots).unwrap_or_default();
        let origin = Origin {
            git_dir: StoredPath(git_dir.to_owned()),
            common_dir: StoredPath(common_dir.to_owned()),
            whole_at: copier.is_whole.then_some(began),
            snapshots: snapshots_in(common_dir, known),
        };
        files::write_atomically(&self.folder.join("origin"), &postcard::to_stdvec(&origin)?)?;
        Ok(copier.is_whole)
    }

    /// The disk that it takes of its own. Adding that up means asking about every object, so the sum
    /// is kept until the mirror grows or the upkeep runs.
    pub fn bytes(&self) -> u64 {
        let file = self.folder.join(SIZE);
        let recorded = fs_err::read_to_string(&file).ok();
        recorded
            .and_then(|size| size.parse().ok())
            .unwrap_or_else(|| {
                let bytes = own_bytes(&self.folder);
                let _ = files::write_atomically(&file, bytes.to_string().as_bytes());
                bytes
            })
    }

    pub fn forget_size(&self) {
        let _ = fs_err::remove_file(self.folder.join(SIZE));
    }

    /// Those of the timeline in `folder`.
    pub fn all_in(folder: &Path) -> Vec<Self> {
        let entries = fs_err::read_dir(folder.join(MIRRORS)).into_iter().flatten();
        let folders = entries.flatten().map(|entry| entry.path());
        folders.map(|folder| Self { folder }).collect()
    }

    /// All of it, but for a linked worktree, which shares the rest with others.
    pub fn own_part(&self, origin: &Origin) -> Result<PathBuf> {
        Ok(self
            .git()
            .join(origin.git_dir.0.strip_prefix(&origin.common_dir.0)?))
    }

    /// Brings back what the repository lacks, and with `replace` all that differs.
    pub fn bring_back(&self, replace: bool) -> Result<()> {
        let origin = self.origin()?;
        let (git_dir, common_dir) = (&origin.git_dir.0, &origin.common_dir.0);
        Copier::unlimited().bring_back(&self.own_part(&origin)?, git_dir, replace)?;
        for (name, content) in origin.snapshots.iter().filter(|_| git_dir == common_dir) {
            fs_err::create_dir_all(common_dir.join(SNAPSHOTS))?;
            fs_err::write(common_dir.join(SNAPSHOTS).join(name), content)?;
        }
        Ok(())
    }
}

/// A snapshot's ref never changes, so only those that are not `known` are read.
fn snapshots_in(
    common_dir: &Path,
    mut known: BTreeMap<String, String>,
) -> BTreeMap<String, String> {
    let files = std::fs::read_dir(common_dir.join(SNAPSHOTS))
        .into_iter()
        .flatten()
        .flatten();
    let read = |file: std::fs::DirEntry| {
        let name = file
            .file_name()
            .into_string()
            .ok()
            .filter(|name| !name.ends_with(".lock"))?;
        let content = known
            .remove(&name)
            .or_else(|| fs_err::read_to_string(file.path()).ok())?;
        Some((name, content))
    };
    files.filter_map(read).collect()
}

impl Timeline {
    pub(crate) fn mirror(&self, name: &str) -> Mirror {
        let folder = self.folder.join(MIRRORS).join(name);
        Mirror { folder }
    }

    pub(crate) fn mirrors(&self) -> Vec<Mirror> {
        Mirror::all_in(&self.folder)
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
        let room = match wait {
            Wait::Fully => half.saturating_sub(used()),
            Wait::Briefly | Wait::BeforeCall => 64 << 20,
        };
        Copier::new(wait.deadline(), room.min(self.store.room()))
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
