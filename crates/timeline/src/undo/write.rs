//! Changes the files. All that can fail for want of room or rights is done first, in drafts beside
//! them, so that what follows is renames.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use checkrein_base::{os, text};

use crate::{Change, Entry, Kind, Timeline};

const DRAFT: &str = ".checkrein-undo-";
const OWNER_MAY_ALL: u32 = 0o700;

pub(crate) fn is_draft(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.as_encoded_bytes().starts_with(DRAFT.as_bytes())
}

pub(super) fn draft_in(folder: &Path, label: &str) -> PathBuf {
    folder.join(format!("{DRAFT}{label}"))
}

/// Dropping it removes the drafts that were not used, and closes the folders that it opened.
pub(super) struct Prepared<'a> {
    changes: &'a [Change],
    drafts: HashMap<&'a Path, PathBuf>,
    /// Folders that their owner could not write to, with their modes.
    opened: BTreeMap<PathBuf, u32>,
}

impl<'a> Prepared<'a> {
    pub fn new(timeline: &Timeline, changes: &'a [Change]) -> Result<Self> {
        let mut prepared = Self {
            changes,
            drafts: HashMap::new(),
            opened: BTreeMap::new(),
        };
        let unborn = changes.iter().filter(|change| !is_folder(change.before));
        let unborn: BTreeSet<_> = unborn.map(|change| change.path.as_path()).collect();
        let sources = changes
            .iter()
            .filter_map(|change| Some((change.before?.id, &change.path)));
        let sources: HashMap<_, _> = sources.collect();
        let mut tried = BTreeSet::new();
        for change in changes {
            let mut above = change.path.ancestors().skip(1);
            let folder = above.find(|folder| !unborn.contains(folder) && folder.is_dir());
            let folder = folder.context("no folder is left above a file")?;
            let failure = || format!("cannot write {}", text::path(&change.path));
            if tried.insert(folder) {
                prepared.open(folder).with_context(failure)?;
            }
            let Some(entry) = change.after.filter(|entry| !entry.is_folder()) else {
                continue;
            };
            if timeline.is_same(change.before, change.after)? {
                continue;
            }
            // By its path, so that an undo which is taken up again writes over its earlier drafts.
            let draft = draft_in(
                folder,
                &text::digest(change.path.as_os_str().as_encoded_bytes()),
            );
            prepared.drafts.insert(&change.path, draft.clone());
            match sources.get(&entry.id) {
                Some(source) if !timeline.holds(&entry)? => {
                    remove(&draft)?;
                    fs_err::hard_link(source, &draft)?;
                }
                _ => write_entry(timeline, &entry, &draft).with_context(failure)?,
            }
            keep_the_owner(&draft, [&change.path, folder]);
        }
        Ok(prepared)
    }

    fn open(&mut self, folder: &Path) -> io::Result<()> {
        let mode = Entry::of(&folder.metadata()?).map_or(OWNER_MAY_ALL, |entry| entry.mode);
        if mode & OWNER_MAY_ALL != OWNER_MAY_ALL && set_mode(folder, mode | OWNER_MAY_ALL).is_ok() {
            self.opened.insert(folder.to_owned(), mode);
        }
        let probe = draft_in(folder, "probe");
        remove(&probe)?;
        std::fs::File::create_new(&probe)?;
        remove(&probe)
    }

    pub fn put_in_place(mut self) -> Result<()> {
        // What moves is in its new place before it leaves the old one, wherever that can be done.
        let staying = self.changes.iter().filter(|change| change.after.is_some());
        let parents: BTreeSet<_> = staying
            .flat_map(|change| change.path.ancestors().skip(1))
            .collect();
        let swaps = |change: &&Change| {
            let becomes_folder = is_folder(change.after) || parents.contains(change.path.as_path());
            change.before.is_some_and(|before| {
                before.is_folder() != becomes_folder && (becomes_folder || change.after.is_some())
            })
        };
        let swapped: BTreeSet<_> = self
            .changes
            .iter()
            .filter(swaps)
            .map(|change| change.path.as_path())
            .collect();
        let is_in_the_way =
            |change: &&Change| change.path.ancestors().any(|path| swapped.contains(path));
        for change in self.changes.iter().rev().filter(is_in_the_way) {
            clear(change)?;
        }
        for change in self.changes {
            if is_folder(change.after) {
                fs_err::create_dir_all(&change.path)?;
                if !is_folder(change.before) {
                    keep_the_owner(&change.path, change.path.parent());
                }
            } else if let Some(draft) = self.drafts.get(change.path.as_path()) {
                fs_err::create_dir_all(change.path.parent().unwrap_or(&change.path))?;
                fs_err::rename(draft, &change.path)?;
            }
        }
        self.drafts.clear();
        for change in self
            .changes
            .iter()
            .rev()
            .filter(|change| change.after.is_none() && !is_in_the_way(change))
        {
            clear(change)?;
        }
        for change in self.changes.iter().rev() {
            self.opened.remove(&change.path);
            if let Some(entry) = change.after.filter(|entry| entry.kind != Kind::Link) {
                set_mode(&change.path, entry.mode).with_context(|| text::path(&change.path))?;
            }
        }
        Ok(())
    }
}

impl Drop for Prepared<'_> {
    fn drop(&mut self) {
        for draft in self.drafts.values() {
            let _ = remove(draft);
        }
        for (folder, mode) in self.opened.iter().rev() {
            let _ = set_mode(folder, *mode);
        }
    }
}

/// Removes the drafts that an undo of these paths may have left when it was killed.
pub(super) fn remove_old_drafts<'a>(paths: impl Iterator<Item = &'a Path>) {
    for path in paths {
        let label = text::digest(path.as_os_str().as_encoded_bytes());
        for folder in path.ancestors().skip(1) {
            let _ = remove(&draft_in(folder, &label));
            let _ = remove(&draft_in(folder, "probe"));
        }
    }
}

/// Makes a file or a link at `path`. Nobody else can read a file until it has its own mode.
pub(crate) fn write_entry(timeline: &Timeline, entry: &Entry, path: &Path) -> Result<()> {
    remove(path)?;
    if entry.kind == Kind::Link {
        return Ok(os::link(
            &os::path_from_bytes(&timeline.read(entry)?),
            path,
        )?);
    }
    let mut options = std::fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = BufWriter::new(options.write(true).create_new(true).open(path)?);
    timeline.write_content(entry.id, &mut file)?;
    file.flush()?;
    Ok(set_mode(path, entry.mode)?)
}

fn clear(change: &Change) -> Result<()> {
    let removed = match change.before {
        Some(before) if before.is_folder() => std::fs::remove_dir(&change.path),
        Some(_) => remove(&change.path),
        None => Ok(()),
    };
    match removed {
        // Something has been put in the folder since the plan was made, and stays.
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::NotFound | ErrorKind::DirectoryNotEmpty
            ) =>
        {
            Ok(())
        }
        removed => removed.with_context(|| format!("cannot remove {}", text::path(&change.path))),
    }
}

pub(super) fn remove(file: &Path) -> io::Result<()> {
    match std::fs::remove_file(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

fn is_folder(entry: Option<Entry>) -> bool {
    entry.is_some_and(|entry| entry.is_folder())
}

#[cfg(unix)]
fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode))
}

#[cfg(not(unix))]
fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let mut permissions = path.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    std::fs::set_permissions(path, permissions)
}

/// When root undoes in someone's project, what comes back is not root's. The first of `models` that
/// exists says whose it is. For anyone else the system refuses, which is as well.
fn keep_the_owner<'a>(path: &Path, models: impl IntoIterator<Item = &'a Path>) {
    #[cfg(unix)]
    if let Some(model) = models
        .into_iter()
        .find_map(|model| model.symlink_metadata().ok())
    {
        use std::os::unix::fs::MetadataExt;
        let _ = std::os::unix::fs::lchown(path, Some(model.uid()), Some(model.gid()));
    }
    #[cfg(not(unix))]
    let _ = (path, models);
}
