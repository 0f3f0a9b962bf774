//! The folders that package managers fill. Git and the timeline pass over them, but tests need them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use checkrein_base::{classes, env};
use checkrein_git::Checkout;
use checkrein_tooling::{manifest, program_folders, upward};
use serde::{Deserialize, Serialize};

const VIRTUALENV_MARK: &str = "pyvenv.cfg";

/// Whether a package manager has filled this folder, even if git does not ignore it.
pub fn is_installed(folder: &Path) -> bool {
    folder
        .file_name()
        .is_some_and(classes::is_dependency_folder)
        || folder.join(VIRTUALENV_MARK).exists()
}

/// The folders in which an installer adds and removes entries.
pub(super) fn package_folders(folder: &Path) -> Vec<PathBuf> {
    let mut folders = vec![folder.to_owned()];
    if folder.join(VIRTUALENV_MARK).exists() {
        let versions = manifest::names(&folder.join("lib")).into_iter();
        folders
            .extend(versions.map(|version| folder.join("lib").join(version).join("site-packages")));
        folders.push(folder.join("Lib/site-packages"));
    }
    folders
}

/// If `line` starts a program of a virtual environment, its tests may well start others of it by name.
pub(super) fn activate(command: &mut Command, line: &str, directory: &Path) {
    let words = shlex::split(line).unwrap_or_default();
    let program = words
        .iter()
        .find(|word| !word.contains('='))
        .map(|word| directory.join(word));
    let Some(programs) = program.as_deref().and_then(Path::parent) else {
        return;
    };
    let inherited = env::PATH.get().unwrap_or_default();
    let folders = [programs.to_owned()]
        .into_iter()
        .chain(std::env::split_paths(&inherited));
    if let Some(environment) = programs
        .parent()
        .filter(|above| above.join(VIRTUALENV_MARK).exists())
        && let Ok(path) = std::env::join_paths(folders)
    {
        command.env("PATH", path).env("VIRTUAL_ENV", environment);
    }
}

/// A plan says `pytest` or `vitest`, and means the project's own, which few terminals have on their path.
pub(super) fn add_own_programs(command: &mut Command, directory: &Path) {
    let top =
        Checkout::of_project(directory).map_or(directory.to_owned(), |checkout| checkout.root);
    let own = Vec::from_iter(upward(directory, &top).flat_map(program_folders));
    let inherited = env::PATH.get().unwrap_or_default();
    let inherited = Vec::from_iter(std::env::split_paths(&inherited));
    // An environment that the person has activated comes first.
    let folders = if env::VIRTUAL_ENV.get().is_some() {
        [inherited, own]
    } else {
        [own, inherited]
    };
    if let Ok(path) = std::env::join_paths(folders.concat()) {
        command.env("PATH", path);
    }
}

/// How many packages each such folder at the top of a work tree holds.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Packages(BTreeMap<String, usize>);

impl Packages {
    pub fn count(root: &Path) -> Self {
        let names = manifest::names(root).into_iter();
        let installed = names.filter(|name| is_installed(&root.join(name)));
        Self(
            installed
                .map(|name| (name.clone(), count_in(&root.join(name))))
                .collect(),
        )
    }

    pub fn are_fewer_now(&self, root: &Path) -> bool {
        self.0
            .iter()
            .any(|(name, count)| count_in(&root.join(name)) < *count)
    }
}

/// Caches come and go beside the packages.
fn count_in(folder: &Path) -> usize {
    let names = package_folders(folder)
        .into_iter()
        .flat_map(|folder| manifest::names(&folder));
    names
        .filter(|name| !name.starts_with('.') && name != "__pycache__")
        .count()
}
