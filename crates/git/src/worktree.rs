//! A repository's linked worktrees, read from its own folder so that no process is started.

use std::path::PathBuf;

use checkrein_base::paths::real;
use checkrein_base::{os, text};

use crate::Checkout;

#[derive(Debug, Clone)]
pub struct Worktree {
    /// It may be gone.
    pub root: PathBuf,
    pub git_dir: PathBuf,
    /// The reason that it is locked, if it is.
    pub lock: Option<String>,
}

impl Checkout {
    /// The linked worktrees of this one's repository, in the order of their paths.
    pub fn worktrees(&self) -> Vec<Worktree> {
        let read = |git_dir: PathBuf| {
            let pointer = fs_err::read(git_dir.join("gitdir")).ok()?;
            let pointer = git_dir.join(os::path_from_bytes(pointer.trim_ascii_end()));
            Some(Worktree {
                root: real(pointer.parent()?),
                lock: text::read(&git_dir.join("locked"), 1 << 16).ok(),
                git_dir: real(&git_dir),
            })
        };
        let entries = self.common_dir.join("worktrees").read_dir();
        let entries = entries.into_iter().flatten().flatten();
        let mut all: Vec<_> = entries.filter_map(|entry| read(entry.path())).collect();
        all.sort_by(|a, b| a.root.cmp(&b.root));
        all
    }
}
