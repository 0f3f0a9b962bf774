//! Sizes and modification times, for the files whose content is not read.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::Result;
use checkrein_base::paths::HARNESS;
use checkrein_base::{os, text};
use checkrein_git::{Checkout, records, status};
use serde::{Deserialize, Serialize};

use crate::flood::DEPENDENCY_FOLDERS;
use crate::screen::{Gap, GapKind};

const MOST_ENTRIES: usize = 20_000;
/// Running a project's tools changes these, and no ignore file is there to say so.
const BY_PRODUCTS: &[&str] = &[".git", HARNESS, "__pycache__", ".coverage", ".DS_Store"];

/// Size, and nanoseconds since 1970. `None` for a file that is missing.
type Stamp = Option<(u64, u64)>;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamps {
    files: BTreeMap<String, Stamp>,
    partial: bool,
}

impl Stamps {
    /// Shallow files come first, so that the bound cuts off the deepest.
    pub fn of_folder(root: &Path) -> Self {
        let (mut stamps, mut seen) = (Self::default(), 0);
        let mut folders = VecDeque::from([PathBuf::new()]);
        while let Some(folder) = folders.pop_front() {
            let entries = fs_err::read_dir(root.join(&folder)).into_iter().flatten();
            let entries: Vec<_> = entries.flatten().take(MOST_ENTRIES + 1).collect();
            seen += entries.len();
            if seen > MOST_ENTRIES {
                stamps.partial = true;
                break;
            }
            for entry in entries {
                let path = folder.join(entry.file_name());
                if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    stamps.add(root, &path);
                } else if counts(&path) && !entry.path().join("CACHEDIR.TAG").exists() {
                    folders.push_back(path);
                }
            }
        }
        stamps
    }

    pub fn of_gaps(checkout: &Checkout, gaps: &[Gap]) -> Result<Self> {
        let mut stamps = Self::default();
        for gap in gaps.iter().filter(|gap| counts(&gap.path)) {
            let paths = match gap.kind {
                GapKind::Filtered => continue,
                GapKind::Unreadable if checkout.root.join(&gap.path).is_dir() => continue,
                GapKind::Ignored if checkout.root.join(&gap.path).is_dir() => {
                    listed(checkout, &[], &Path::new(".").join(&gap.path))?
                }
                GapKind::Secret | GapKind::Ignored | GapKind::Large | GapKind::Unreadable => {
                    vec![gap.path.clone()]
                }
                GapKind::Flood => listed(checkout, &[], &Path::new(".").join(&gap.path))?,
                GapKind::NestedRepository => nested(checkout, &gap.path).unwrap_or_default(),
            };
            for path in paths {
                stamps.add(&checkout.root, &path);
            }
        }
        Ok(stamps)
    }

    pub fn is_partial(&self) -> bool {
        self.partial
    }

    pub fn digest(&self) -> String {
        let entry = |(path, stamp): (&String, &Stamp)| {
            let (size, modified) = stamp.unwrap_or_default();
            format!("{path}\0{size} {modified}\0")
        };
        text::digest(self.files.iter().map(entry).collect::<String>())
    }

    pub fn differences<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = PathBuf> + 'a {
        // A file that the earlier look never reached is not known to be new.
        let new = self.files.keys().filter(|_| !earlier.partial);
        earlier
            .files
            .keys()
            .chain(new)
            .filter(|path| self.files.get(*path) != earlier.files.get(*path))
            .map(PathBuf::from)
    }

    pub fn has_any_in(&self, folder: &Path) -> bool {
        self.files
            .keys()
            .any(|path| Path::new(path).starts_with(folder))
    }

    /// Whether `path` was stamped, and is still as it was then.
    pub fn still_holds(&self, root: &Path, path: &Path) -> bool {
        self.files.get(&key(path)) == Some(&stamp(&root.join(path)))
    }

    fn add(&mut self, root: &Path, path: &Path) {
        if self.files.len() >= MOST_ENTRIES {
            self.partial = true;
        } else if counts(path) {
            self.files.insert(key(path), stamp(&root.join(path)));
        }
    }
}

fn key(path: &Path) -> String {
    let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
    parts.join("/")
}

fn stamp(file: &Path) -> Stamp {
    let metadata = file.symlink_metadata().ok()?;
    let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH);
    let nanoseconds = modified.unwrap_or_default().as_nanos();
    Some((metadata.len(), nanoseconds as u64))
}

fn counts(path: &Path) -> bool {
    let mut names = BY_PRODUCTS.iter().chain(DEPENDENCY_FOLDERS);
    !names.any(|name| path.iter().any(|part| part == *name))
}

/// The files to stamp in the repository at `path`.
fn nested(outer: &Checkout, path: &Path) -> Option<Vec<PathBuf>> {
    let root = outer.root.join(path);
    // Another worktree of the same repository holds someone else's work.
    let inner = Checkout::discover(&root).filter(|it| it.common_dir != outer.common_dir)?;
    let files = if inner.superproject().is_some() {
        // The outer tree already names a submodule's commit.
        let changes = status::read(&inner).ok()?.changes;
        changes.into_iter().map(|change| change.path).collect()
    } else {
        listed(&inner, &["--cached"], Path::new(".")).ok()?
    };
    Some(files.iter().map(|file| path.join(file)).collect())
}

fn listed(checkout: &Checkout, options: &[&str], folder: &Path) -> Result<Vec<PathBuf>> {
    let list = checkout.git(["--literal-pathspecs", "ls-files", "-z", "--others"]);
    let list = list.args(options).args(["--exclude-standard", "--"]);
    let output = list.args([folder]).bytes()?;
    Ok(records(&output).map(os::path_from_bytes).collect())
}
