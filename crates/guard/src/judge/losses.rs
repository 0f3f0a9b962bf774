//! What counts as lost. Three things are defended:
//!
//! - the person's uncommitted work, where the call takes more than the files that it names;
//! - secrets and data that git ignores;
//! - anything else of which the [`History`](crate::History) holds no copy.
//!
//! The first two pass if they are the agent's own. The third never does.

use std::path::{Path, PathBuf};

use checkrein_base::{classes, globs};
use checkrein_git::Checkout;
use checkrein_shell::paths;

use super::Judge;
use super::repository::{Entry, inside};
use super::target::Target;
use crate::{rules, secrets};

/// A folder with more entries than this is not taken for the agent's own.
const MAX_WALKED: usize = 5_000;

/// Something that the line deletes or overwrites.
pub struct Destroyed {
    target: Target,
    culprit: String,
}

impl Judge<'_> {
    /// The target may go only if a copy of it is held.
    pub(super) fn require_copy(&mut self, target: &Target) {
        if target.known.symlink_metadata().is_ok() {
            let (target, culprit) = (target.clone(), self.culprit());
            self.destroyed.push(Destroyed { target, culprit });
        }
    }

    pub(super) fn require_copies(&mut self, paths: &[PathBuf]) {
        for path in paths {
            self.require_copy(&Target::new(path.clone()));
        }
    }

    /// Runs last, since making sure of a copy may take time.
    pub(super) fn check_copies(&mut self) {
        self.call = Default::default();
        for Destroyed { target, culprit } in std::mem::take(&mut self.destroyed) {
            let mut lost = self.history.without_copy(&target.known);
            lost.retain(|path| target.is_exact() || target.may_be(path, true));
            if !lost.is_empty() {
                self.record(rules::DELETE_UNSAVED.finding(culprit, &self.list(&lost)));
            }
        }
    }

    /// The person's uncommitted work among `entries`, at this point of the line.
    pub(super) fn persons_work(&self, checkout: &Checkout, entries: &[Entry]) -> Vec<Entry> {
        let is_work = |entry: &&Entry| {
            self.repositories.is_unsaved(checkout, entry)
                && (entry.is_changed() || !classes::is_leftover(inside(checkout, &entry.path)))
                && !self.is_agents_own(&entry.path)
        };
        entries.iter().filter(is_work).cloned().collect()
    }

    /// The person's ignored secrets and data among `entries`.
    pub(super) fn persons_data(&self, checkout: &Checkout, entries: &[Entry]) -> Vec<PathBuf> {
        let is_data = |path: &PathBuf| is_private(checkout, path);
        let mut data = Vec::new();
        for entry in entries.iter().filter(|entry| entry.is_ignored()) {
            if is_data(&entry.path) {
                data.push(entry.path.clone());
            } else if !classes::is_leftover(inside(checkout, &entry.path)) {
                data.extend(records_in(&entry.path, 2).into_iter().filter(is_data));
            }
        }
        data.retain(|path| !self.is_agents_own(path) && !is_just_the_example(path));
        data
    }

    /// Whether the file is the agent's own. A folder is if it has files, and all of them are.
    pub(super) fn is_agents_own(&self, path: &Path) -> bool {
        let (mut open, mut has_files) = (vec![path.to_owned()], false);
        for _ in 0..MAX_WALKED {
            let Some(next) = open.pop() else {
                return has_files;
            };
            if next.is_dir() && !next.is_symlink() {
                let Ok(entries) = next.read_dir() else {
                    return false;
                };
                let is_work = |name| !classes::is_in_by_product(Path::new(&name), false);
                let entries = entries.flatten().filter(|entry| is_work(entry.file_name()));
                open.extend(entries.map(|entry| entry.path()));
            } else if self.history.is_agents_own(&next) {
                has_files = true;
            } else {
                return false;
            }
        }
        false
    }
}

/// Whether it is data or a secret, by its name or by what it holds.
pub(super) fn is_private(checkout: &Checkout, path: &Path) -> bool {
    let inside = inside(checkout, path);
    classes::is_irreplaceable(inside) || secrets::names_a_credential(path, inside)
}

/// As after `cp .env.example .env`, whoever ran that.
fn is_just_the_example(path: &Path) -> bool {
    let is_the_same = |ending| {
        let example = secrets::read_text(&path.with_added_extension(ending));
        example.is_some() && example == secrets::read_text(path)
    };
    ["example", "sample", "template", "dist"]
        .iter()
        .any(is_the_same)
}

/// Git names an ignored folder, and not what is in it. `data` and `media` are left out, since generated
/// sites have those too, and so are hidden folders, which tools keep for themselves.
fn records_in(folder: &Path, depth: usize) -> Vec<PathBuf> {
    const RECORDS: &[&str] = &[
        "uploads", "backup", "backups", "*.db", "*.sqlite*", "*.dump", ".env", "*.pem", "*.key",
        "*.p12", "*.jks",
    ];
    let is_hidden = folder
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let is_for_keys = [".keys", ".certs", ".ssl"]
        .iter()
        .any(|name| folder.ends_with(name));
    if depth == 0 || is_hidden && !is_for_keys || folder.is_symlink() {
        return Vec::new();
    }
    let found = |name: String| {
        let path = folder.join(&name);
        if globs::any(RECORDS, &name)
            || classes::is_local_settings(&path)
            || secrets::names_a_credential(&path, name.as_ref())
        {
            vec![path]
        } else {
            records_in(&path, depth - 1)
        }
    };
    paths::sorted_names(folder)
        .into_iter()
        .flat_map(found)
        .collect()
}
