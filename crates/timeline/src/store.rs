//! The folder that holds every project's timeline, and the limits that they share.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use checkrein_base::globs::Glob;
use checkrein_base::{files, os, text};

use crate::git::mirror::{MIRRORS, Mirror};
use crate::{Timeline, database};

/// Holds the path of the project, so that timelines can be listed without opening them.
const ROOT: &str = "root";

#[derive(Debug, Clone)]
pub struct Limits {
    /// For all projects together.
    pub max_bytes: u64,
    pub keep_days: u32,
    /// Paths in a project that are never looked at.
    pub exclude: Vec<Glob>,
    /// Folders that are never looked at, wherever they are: checkrein's own.
    pub private: Vec<PathBuf>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_bytes: 2 << 30,
            keep_days: 14,
            exclude: Vec::new(),
            private: Vec::new(),
        }
    }
}

impl Limits {
    /// A larger file would push out too much else.
    pub fn max_file_bytes(&self) -> u64 {
        self.max_bytes / 4
    }
}

#[derive(Debug, Clone)]
pub struct Store {
    pub(crate) folder: PathBuf,
    pub limits: Limits,
}

impl Store {
    pub fn new(folder: PathBuf, limits: Limits) -> Self {
        Self { folder, limits }
    }

    /// Opens the timeline of `root`, or starts one.
    pub fn open(&self, root: &Path) -> Result<Timeline> {
        let folder = self.folder_of(root);
        if !self.has(root) {
            os::create_private_dir(&folder)
                .with_context(|| format!("cannot create {}", text::path(&folder)))?;
            files::write_atomically(&folder.join(ROOT), database::bytes(root))?;
        }
        Ok(Timeline {
            root: root.to_owned(),
            database: database::open(&folder)?,
            folder,
            store: self.clone(),
            mirrored_objects: Default::default(),
            wants_upkeep: Default::default(),
            copies_of_secrets: Default::default(),
        })
    }

    /// Sets a damaged timeline aside, so that the next look can start a new one. Only a caller
    /// that shows the error to a person may do this, or their history would vanish without a word.
    pub fn explain(&self, root: &Path, error: anyhow::Error) -> anyhow::Error {
        if !database::is_damage(&error) {
            return error;
        }
        let folder = self.folder_of(root);
        let aside = folder.with_extension("damaged");
        let _ = fs_err::remove_dir_all(&aside);
        let _ = fs_err::rename(&folder, &aside);
        error.context(format!(
            "the timeline was damaged, so it is set aside as {} and starts anew",
            text::path(&aside)
        ))
    }

    pub fn has(&self, root: &Path) -> bool {
        self.folder_of(root).join(ROOT).exists()
    }

    /// The projects that have a timeline.
    pub fn roots(&self) -> Vec<PathBuf> {
        let read = |folder: PathBuf| {
            let root = os::path_from_bytes(&fs_err::read(folder.join(ROOT)).ok()?);
            (self.folder_of(&root) == folder).then_some(root)
        };
        self.folders().filter_map(read).collect()
    }

    /// The disk that all timelines take up.
    pub fn bytes_used(&self) -> u64 {
        self.folders().map(|folder| timeline_bytes(&folder)).sum()
    }

    /// The disk that one takes up.
    pub fn bytes_used_by(&self, root: &Path) -> u64 {
        timeline_bytes(&self.folder_of(root))
    }

    /// Erases a project's whole timeline.
    pub fn erase(&self, root: &Path) -> Result<()> {
        let folder = self.folder_of(root);
        for folder in [folder.with_extension("damaged"), folder] {
            // A hook that starts meanwhile finds no half of a timeline.
            let erased = folder.with_extension("erased");
            let _ = fs_err::remove_dir_all(&erased);
            if folder.exists() {
                fs_err::rename(&folder, &erased)?;
                fs_err::remove_dir_all(&erased)?;
            }
        }
        Ok(())
    }

    /// How much more may be stored now: what the limit leaves, and never the last of a disk.
    pub(crate) fn room(&self) -> u64 {
        let size = |folder: PathBuf| Some(folder.join(database::FILE).metadata().ok()?.len());
        let used: u64 = self.folders().filter_map(size).sum();
        let spare = fs4::statvfs(&self.folder).map_or(u64::MAX, |disk| {
            let reserve = (disk.total_space() / 20).min(1 << 30);
            // Content is written twice, to the log and then to the file.
            let above_reserve = disk.available_space().saturating_sub(reserve) / 2;
            // A disk that is nearly full still has room for the small files that people write.
            above_reserve.max((disk.available_space() / 8).saturating_sub(used))
        });
        self.limits.max_bytes.saturating_sub(used).min(spare)
    }

    pub(crate) fn folders(&self) -> impl Iterator<Item = PathBuf> {
        let entries = fs_err::read_dir(&self.folder).into_iter().flatten();
        let paths = entries.flatten().map(|entry| entry.path());
        paths.filter(|path| path.is_dir())
    }

    fn folder_of(&self, root: &Path) -> PathBuf {
        self.folder.join(text::digest(database::bytes(root)))
    }
}

fn timeline_bytes(folder: &Path) -> u64 {
    let entries = fs_err::read_dir(folder).into_iter().flatten().flatten();
    let own = entries.filter(|entry| entry.file_name() != MIRRORS);
    let mirrors = Mirror::all_in(folder)
        .into_iter()
        .map(|mirror| mirror.bytes());
    own.map(|entry| own_bytes(&entry.path()))
        .chain(mirrors)
        .sum()
}

/// The size of the files at or below `path`, less those that a repository shares by a hard link.
pub(crate) fn own_bytes(path: &Path) -> u64 {
    let Ok(metadata) = path.symlink_metadata() else {
        return 0;
    };
    if metadata.is_dir() {
        let entries = fs_err::read_dir(path).into_iter().flatten().flatten();
        return entries.map(|entry| own_bytes(&entry.path())).sum();
    }
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::nlink(&metadata) > 1 {
        return 0;
    }
    metadata.len()
}
