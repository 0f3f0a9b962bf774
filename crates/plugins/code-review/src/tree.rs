//! "This very tree": a work tree's content, less what running its tests leaves behind.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use checkrein_base::{classes, globs};
use checkrein_git::Checkout;
use checkrein_runtime::Result;
use checkrein_snapshots::Contents;

/// Beside by-products, these change with no work done.
const NOT_WORK: &[&str] = &["_harness", "settings.local.json", "*.swp", ".coverage.*"];

/// A git work tree or, outside git, a folder. Its content is looked at once, when first needed.
#[derive(Debug)]
pub struct Tree {
    pub root: PathBuf,
    pub checkout: Option<Checkout>,
    contents: OnceCell<Contents>,
}

impl Tree {
    pub fn around(directory: &Path) -> Self {
        let checkout = Checkout::of_project(directory);
        Self {
            root: checkout
                .as_ref()
                .map_or(directory, |it| &it.root)
                .to_owned(),
            checkout,
            contents: OnceCell::new(),
        }
    }

    /// The main work tree of its repository, or else itself.
    pub fn main_root(&self) -> &Path {
        self.checkout
            .as_ref()
            .and_then(Checkout::main_root)
            .unwrap_or(&self.root)
    }

    pub fn contents(&self) -> Result<&Contents> {
        if let Some(contents) = self.contents.get() {
            return Ok(contents);
        }
        let contents = Contents::of(&self.root)?;
        Ok(self.contents.get_or_init(|| contents))
    }

    /// The absolute paths that differ from `earlier`.
    pub fn changed_since(&self, earlier: &Contents) -> Result<Vec<PathBuf>> {
        let mut changed = self.contents()?.changed_since(earlier, &self.root)?;
        changed.retain(|path| !self.is_by_product(path));
        Ok(changed)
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

    fn is_by_product(&self, path: &Path) -> bool {
        let mut parts = path.ancestors().take_while(|it| *it != self.root);
        parts.any(|part| {
            let name = part.file_name().unwrap_or_default();
            classes::is_in_by_product(name.as_ref(), false)
                || globs::any(NOT_WORK, &name.to_string_lossy())
                || part.join(classes::CACHE_MARK).exists()
        })
    }
}
