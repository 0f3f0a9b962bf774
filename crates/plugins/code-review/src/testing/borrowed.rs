//! What tests need and git does not hold, such as `node_modules`, `.venv` and generated code.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, ensure};
use checkrein_base::classes::{self, ByProduct, CACHE_MARK};
use checkrein_base::os;
use checkrein_base::paths::{HARNESS, real};
use checkrein_git::{Checkout, status};
use checkrein_tooling::manifest;

use super::installed::{is_installed, package_folders};

/// Past these, the rest of the ignored files are left out. A test that needs one then fails in
/// another way than in the real tree, which proves nothing either way.
const MOST_FILES: usize = 5_000;
const MOST_BYTES: u64 = 200 << 20;
const UNNEEDED: &[&str] = &[".git", ".claude", HARNESS];
/// Dependencies, where git ignores them.
const VENDORED: &[&str] = &["vendor", "Pods"];

struct Borrower<'a> {
    root: &'a Path,
    copy: &'a Path,
    cutoff: Option<SystemTime>,
    files: usize,
    bytes: u64,
}

pub(super) fn borrow(root: &Path, copy: &Path, cutoff: Option<SystemTime>) -> Result<()> {
    let mut ignored = match Checkout::of_project(root) {
        Some(checkout) => status::read(&checkout)?.ignored,
        None => manifest::names(root)
            .into_iter()
            .map(PathBuf::from)
            .filter(|name| classes::is_in_by_product(name, true))
            .collect(),
    };
    let mut installed = Vec::from_iter(manifest::names(root).into_iter().map(PathBuf::from));
    installed.retain(|name| is_installed(&root.join(name)) && !copy.join(name).exists());
    // Git may ignore only parts of one, as a rule for `bin/` does of a `.venv`.
    ignored.retain(|path| !installed.iter().any(|folder| path.starts_with(folder)));
    ignored.extend(installed);
    let mut borrower = Borrower {
        root,
        copy,
        cutoff,
        files: 0,
        bytes: 0,
    };
    for path in ignored {
        borrower.entry(&path.components().collect::<PathBuf>())?;
    }
    Ok(())
}

impl Borrower<'_> {
    /// `path` starts from the root.
    fn entry(&mut self, path: &Path) -> Result<()> {
        let (from, to) = (self.root.join(path), self.copy.join(path));
        let (Ok(metadata), Some(name)) = (from.symlink_metadata(), path.file_name()) else {
            return Ok(());
        };
        let is_named = |names: &[&str]| names.iter().any(|other| name == *other);
        let has = |name| from.join(name).exists();
        if is_named(UNNEEDED) || !metadata.is_dir() && to.symlink_metadata().is_ok() {
            return Ok(());
        }
        fs_err::create_dir_all(to.parent().unwrap_or(self.copy))?;
        if !metadata.is_dir() {
            return self.file(&from, &to, &metadata);
        }
        if name == "node_modules" {
            return self.packages(&from, &to);
        }
        if is_installed(&from) || is_named(VENDORED) {
            return self.link_dependencies(&from, &to);
        }
        let is_cache = classes::by_product(name, true) == ByProduct::Always
            && from
                .extension()
                .is_none_or(|extension| extension != "egg-info");
        if !is_cache && !has(CACHE_MARK) && !has(".git") {
            for entry in fs_err::read_dir(&from)? {
                if self.files < MOST_FILES {
                    self.entry(&path.join(entry?.file_name()))?;
                }
            }
        }
        Ok(())
    }

    fn file(&mut self, from: &Path, to: &Path, metadata: &std::fs::Metadata) -> Result<()> {
        self.files += 1;
        if self.is_too_new(from) {
            return Ok(());
        }
        if let Ok(target) = from.read_link() {
            let inside = target
                .strip_prefix(self.root)
                .map(|rest| self.copy.join(rest));
            os::link(inside.as_ref().unwrap_or(&target), to)?;
        } else if metadata.is_file() && self.bytes + metadata.len() <= MOST_BYTES {
            self.bytes += metadata.len();
            fs_err::copy(from, to)?;
        }
        Ok(())
    }

    /// Each package is linked on its own. A workspace's own packages are links into the project,
    /// and through one link to the whole folder they would lead to the real tree's code.
    fn packages(&mut self, from: &Path, to: &Path) -> Result<()> {
        fs_err::create_dir_all(to)?;
        for entry in fs_err::read_dir(from)? {
            let entry = entry?;
            let (name, metadata) = (entry.file_name(), entry.metadata()?);
            let (from, to) = (entry.path(), to.join(&name));
            let name = name.to_string_lossy();
            let is_cache = [".cache", ".vite", ".vite-temp", ".vitest"].contains(&&*name);
            if is_cache || to.symlink_metadata().is_ok() {
                continue;
            }
            if metadata.is_file() {
                self.file(&from, &to, &metadata)?;
            } else if metadata.is_dir() && (name.starts_with('@') || name == ".bin") {
                self.packages(&from, &to)?;
            } else if let Ok(own) = real(&from).strip_prefix(self.root)
                && !own.iter().any(|part| part == "node_modules")
            {
                os::link(&self.copy.join(own), &to)?;
            } else {
                self.link_dependencies(&from, &to)?;
            }
        }
        Ok(())
    }

    fn link_dependencies(&self, from: &Path, to: &Path) -> Result<()> {
        let changed = package_folders(from)
            .iter()
            .any(|folder| self.is_too_new(folder));
        ensure!(!changed, "the dependencies have changed since");
        if to.symlink_metadata().is_err() {
            os::link(from, to)?;
        }
        Ok(())
    }

    fn is_too_new(&self, path: &Path) -> bool {
        self.cutoff.is_some_and(|cutoff| {
            let changed = path
                .symlink_metadata()
                .ok()
                .and_then(|metadata| os::changed_at(&metadata));
            changed.is_some_and(|changed| changed > cutoff || os::is_within_a_tick(changed, cutoff))
        })
    }
}
