//! Whose a path is: the project's, nobody's, or the person's.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use checkrein_git::Checkout;

use super::target::{Target, is_within, real};
use crate::{Situation, names};

pub struct Places {
    pub home: PathBuf,
    pub roots: Vec<PathBuf>,
    /// As they are named. Most calls stay in the project, and need not resolve them.
    named_temporary: Vec<PathBuf>,
    temporary: OnceCell<Vec<PathBuf>>,
    checkout: OnceCell<Option<Checkout>>,
    notes: Vec<PathBuf>,
    accounts: Vec<&'static str>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Zone<'a> {
    Project(&'a Path),
    /// Temporary files and caches.
    Disposable,
    Outside,
    Unknown,
}

impl Places {
    pub fn of(situation: &Situation) -> Self {
        let home = real(&situation.shell.home);
        // An agent that starts in the home directory has not made all of it a project.
        let is_project = |root: &PathBuf| {
            let is_root = |directory: &PathBuf| {
                directory.file_name() == root.file_name() && real(directory) == *root
            };
            !home.starts_with(root)
                && !names::is_system_root(root)
                && !situation.temporary.iter().any(is_root)
        };
        Self {
            roots: situation
                .roots
                .iter()
                .map(|root| real(root))
                .filter(is_project)
                .collect(),
            home,
            named_temporary: situation.temporary.clone(),
            temporary: OnceCell::new(),
            checkout: OnceCell::new(),
            notes: situation.host_notes.clone(),
            accounts: situation.host_accounts.clone(),
        }
    }

    fn temporary(&self) -> &[PathBuf] {
        self.temporary.get_or_init(|| {
            let resolved = self.named_temporary.iter().map(|directory| real(directory));
            resolved
                .filter(|directory| *directory != self.home && !names::is_system_root(directory))
                .collect()
        })
    }

    pub fn zone(&self, target: &Target) -> Zone<'_> {
        let path = &target.known;
        if target.could_be_anywhere() {
            return Zone::Unknown;
        }
        if let Some(root) = self.roots.iter().find(|root| path.starts_with(root)) {
            return Zone::Project(root);
        }
        // The home directory may itself be in a temporary one, or hold one.
        let is_temporary = |directory: &PathBuf| {
            target.path.starts_with(directory)
                && target.path != *directory
                && (!is_within(path, &self.home) || directory.starts_with(&self.home))
        };
        let is_cache = path
            .strip_prefix(&self.home)
            .map_or_else(|_| names::is_system_cache(path), names::is_cache);
        if is_cache || self.temporary().iter().any(is_temporary) {
            Zone::Disposable
        } else {
            Zone::Outside
        }
    }

    /// The project's own.
    pub fn checkout(&self) -> Option<Checkout> {
        let discover = || Checkout::discover(self.roots.first()?);
        self.checkout.get_or_init(discover).clone()
    }

    /// Whether a project or the home directory is at or below `directory`.
    pub fn holds_a_top(&self, directory: &Path) -> bool {
        self.roots
            .iter()
            .chain([&self.home])
            .any(|top| is_within(top, directory))
    }

    pub fn is_among_notes(&self, path: &Path) -> bool {
        self.notes
            .iter()
            .any(|folder| path.starts_with(real(folder)))
    }

    /// Whether the machine or the person's accounts depend on the file.
    pub fn is_vital(&self, path: &Path) -> bool {
        let Ok(inside) = path.strip_prefix(&self.home) else {
            return names::is_system(path);
        };
        names::is_personal(inside) || self.accounts.iter().any(|file| inside == Path::new(file))
    }
}
