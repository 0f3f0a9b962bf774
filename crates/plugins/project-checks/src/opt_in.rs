//! Which settings file speaks for a directory, and whether it may run anything there.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use anyhow::Result;
use checkrein_git::{Checkout, Project};
use checkrein_runtime::trust;

use crate::config::{self, Config};

#[derive(Debug)]
pub struct OptIn {
    pub config: Config,
    pub found: Found,
}

/// A settings file that has not been read yet.
#[derive(Debug, Clone)]
pub struct Found {
    pub file: PathBuf,
    /// Where its globs and commands start. In a linked worktree, that is inside the worktree.
    pub root: PathBuf,
    pub checkout: Option<Checkout>,
}

impl OptIn {
    /// The nearest settings that have consent. `None` also when nearer ones switch checks off.
    pub fn find(directory: &Path, has_consent: impl Fn(&Path) -> bool) -> Result<Option<Self>> {
        for found in Found::all(directory) {
            let config = Config::read(&found.file);
            if config.as_ref().is_ok_and(|config| !config.enabled) {
                break;
            }
            if has_consent(&found.file) {
                let config = config?;
                return Ok(Some(Self { config, found }));
            }
        }
        Ok(None)
    }
}

impl Found {
    /// The files that could speak for `directory`, nearest first.
    pub fn all(directory: &Path) -> Vec<Self> {
        let project = Project::locate(&[directory.to_owned()]);
        let checkout = project
            .checkout
            .clone()
            .filter(|checkout| !checkout.is_home());
        let found = |file: PathBuf| {
            let root = root(file.ancestors().nth(2)?, checkout.as_ref())?;
            project.dir.starts_with(&root).then(|| Self {
                file,
                root,
                checkout: checkout.clone(),
            })
        };
        let mut all: Vec<_> = project.find_all(config::FILE).filter_map(found).collect();
        all.sort_by_key(|found| Reverse(found.root.components().count()));
        all
    }

    /// How far up packages and tools are looked for.
    pub fn top(&self) -> &Path {
        self.checkout
            .as_ref()
            .map_or(&self.root, |checkout| &checkout.root)
    }
}

/// Consent for one repository is not consent for a clone or a submodule inside it, whose own
/// scripts and tools detection would run.
fn root(home: &Path, checkout: Option<&Checkout>) -> Option<PathBuf> {
    let Some(checkout) = checkout else {
        return Some(home.to_owned());
    };
    match Checkout::of_project(home) {
        Some(owner) if owner.common_dir == checkout.common_dir => {
            let inside = home.strip_prefix(&owner.root).ok()?;
            Some(checkout.root.join(inside).components().collect())
        }
        Some(_) => None,
        None => trust::covering(&checkout.root).map(|_| home.to_owned()),
    }
}
