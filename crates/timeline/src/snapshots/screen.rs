//! Which untracked files stay out of a snapshot.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use checkrein_base::{classes, text};

use crate::snapshots::{Options, flood};

/// Something in the work tree that a snapshot does not hold as it is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Gap {
    /// A file or a folder. Empty for the untracked files of the whole work tree.
    pub path: PathBuf,
    pub kind: GapKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum GapKind {
    Secret,
    /// Git ignored it, and it has not been committed since.
    Ignored,
    Large,
    Flood,
    NestedRepository,
    Unreadable,
    /// Held, but only as its clean filter gives it.
    Filtered,
}

/// Splits untracked files into those to store and those to leave out.
pub(crate) fn screen(
    root: &Path,
    files: Vec<PathBuf>,
    options: &Options,
) -> (Vec<PathBuf>, Vec<Gap>) {
    let (files, floods) = flood::drain(root, files, options);
    let flood = |folder| Gap::new(folder, GapKind::Flood);
    let mut gaps: Vec<_> = floods.into_iter().map(flood).collect();
    let mut kept = Vec::new();
    for path in files {
        match reason_to_skip(root, &path, options) {
            Some(kind) => gaps.push(Gap::new(path, kind)),
            None => kept.push(path),
        }
    }
    (kept, gaps)
}

/// Why a snapshot would leave out this one untracked file, at `path` below `root`.
pub fn reason_to_skip(root: &Path, path: &Path, options: &Options) -> Option<GapKind> {
    let metadata = root.join(path).symlink_metadata().ok();
    let metadata = metadata.filter(|metadata| metadata.is_file())?;
    if metadata.len() > options.max_file_bytes {
        Some(GapKind::Large)
    } else {
        classes::is_secret_file(root, path).then_some(GapKind::Secret)
    }
}

impl Gap {
    pub(crate) fn new(path: impl Into<PathBuf>, kind: GapKind) -> Self {
        let path = path.into();
        Self { path, kind }
    }

    /// One line per kind of gap, with the first few paths of each.
    pub fn describe<'a>(gaps: impl IntoIterator<Item = &'a Self>) -> Vec<String> {
        let mut by_kind: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for gap in gaps {
            let path = Some(text::path(&gap.path)).filter(|path| !path.is_empty());
            by_kind
                .entry(gap.kind)
                .or_default()
                .push(path.unwrap_or_else(|| "./".into()));
        }
        let line = |(kind, paths)| format!("{kind}: {}", text::list(paths, 10));
        by_kind.into_iter().map(line).collect()
    }
}

impl fmt::Display for GapKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Secret => "not saved, as they look like secrets",
            Self::Ignored => "not saved, as git ignored them and they are not committed",
            Self::Large => "not saved, as they are very large",
            Self::Flood => "not saved, as they hold a flood of untracked files (add them to .gitignore, or git add what matters)",
            Self::NestedRepository => "not saved, as they are repositories or worktrees of their own",
            Self::Unreadable => "not saved, as git could not read or filter them",
            Self::Filtered => "saved only as their git filter leaves them",
        })
    }
}
