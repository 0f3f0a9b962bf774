//! Where tests run: a git work tree or, outside git, a folder.

use std::path::{Path, PathBuf};

use checkrein_git::{Checkout, status};
use checkrein_runtime::state::Folder;

#[derive(Debug, Clone)]
pub struct WorkTree {
    pub root: PathBuf,
    pub checkout: Option<Checkout>,
}

impl WorkTree {
    pub fn around(directory: &Path) -> Self {
        let checkout = Checkout::of_project(directory);
        let root = checkout
            .as_ref()
            .map_or(directory, |checkout| &checkout.root);
        Self {
            root: root.to_owned(),
            checkout,
        }
    }

    /// The main work tree of its repository, or else itself.
    pub fn main_root(&self) -> &Path {
        let main = self.checkout.as_ref().and_then(Checkout::main_root);
        main.unwrap_or(&self.root)
    }

    /// What is stored about its repository, which all worktrees share.
    pub fn state(&self) -> anyhow::Result<Folder> {
        Folder::project(self.main_root())
    }

    /// `path` from the root, with forward slashes. Empty for the root itself.
    pub fn relative(&self, path: &Path) -> String {
        checkrein_shell::paths::to_word(path.strip_prefix(&self.root).unwrap_or(path))
    }

    /// The place in this work tree that `path` is, in this one or in the main one.
    pub fn same_place(&self, path: &Path) -> Option<PathBuf> {
        let inside = path
            .strip_prefix(&self.root)
            .or(path.strip_prefix(self.main_root()));
        Some(self.root.join(inside.ok()?).components().collect())
    }

    /// The absolute paths that differ from the last commit, as far as git can tell.
    pub fn uncommitted(&self) -> Vec<PathBuf> {
        let status = self
            .checkout
            .as_ref()
            .and_then(|checkout| status::read(checkout).ok());
        let changes = status.into_iter().flat_map(|status| status.changes);
        let paths = changes.filter(|change| {
            let is_by_product = checkrein_base::classes::is_in_by_product(&change.path, false);
            change.file != status::FileState::Nested && !(change.file.is_new() && is_by_product)
        });
        paths.map(|change| self.root.join(change.path)).collect()
    }
}
