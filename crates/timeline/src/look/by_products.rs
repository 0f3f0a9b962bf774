//! What a call removes of the things that the project keeps no copy of.

use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use anyhow::Result;
use checkrein_base::classes;

use super::compare::{Dated, removed_at};
use super::walk::Listed;
use super::{build_folders, strays};
use crate::doubt::was_made_before;
use crate::{OpenCall, Timeline};

/// Each file that a call watches for itself costs a look of its own.
const MOST_RECORDS: usize = 50;

impl Timeline {
    /// The folders of installed packages and of build output that are gone. They have no copies, so all that can be done is to say so.
    pub(super) fn removed_by_products(&self, folders: &[Listed]) -> Result<Vec<Dated<PathBuf>>> {
        let mut removed = Vec::new();
        for listed in folders {
            let gone = listed
                .differences
                .iter()
                .filter(|difference| difference.metadata.is_none());
            for difference in gone {
                let Some(old) = difference.old.filter(|old| old.entry.is_folder()) else {
                    continue;
                };
                let path = listed.path(&difference.name);
                let left_out = if old.is_watched() {
                    self.unwatched_below(&path)?
                } else {
                    vec![path]
                };
                let made = left_out
                    .into_iter()
                    .filter(|path| is_made_by_a_command(path));
                removed.extend(made.map(|path| (path, removed_at(&listed.visit.folder))));
            }
        }
        Ok(removed)
    }

    /// The logs and the tables of results at or below the paths that a call deletes. No tool makes one from an earlier turn again.
    pub(super) fn earlier_records(&self, open: &OpenCall) -> Result<Vec<PathBuf>> {
        if !open.call.aims.deletes {
            return Ok(Vec::new());
        }
        let mut records = Vec::new();
        for path in &open.named {
            records.push(path.0.clone());
            if path.0.is_dir() {
                let below = self.unwatched_below(&path.0)?.into_iter();
                // The smaller ones have been copied as strays.
                let is_a_build = classes::is_build_folder(path.0.file_name().unwrap_or_default());
                let beside = is_a_build.then(|| path.0.read_dir()).into_iter().flatten();
                let is_large = |entry: &DirEntry| {
                    entry
                        .metadata()
                        .is_ok_and(|file| file.len() > strays::LARGEST)
                };
                let beside = beside
                    .flatten()
                    .flatten()
                    .filter(is_large)
                    .map(|entry| entry.path());
                let found = below.chain(beside).filter(|path| is_a_record(path));
                records.extend(found.take(MOST_RECORDS));
            }
        }
        let turn = self.turn(&open.call.session)?;
        records.retain(|path| {
            is_a_record(path)
                && turn
                    .as_ref()
                    .is_none_or(|turn| was_made_before(path, turn.time.into()))
        });
        Ok(records)
    }
}

fn is_a_record(path: &Path) -> bool {
    build_folders::is_a_record(path)
        || path
            .iter()
            .rev()
            .take(2)
            .any(|name| name == build_folders::LOGS)
}

fn is_made_by_a_command(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    // A folder of the last two names is left out only when it is a Python environment.
    classes::is_dependency_folder(name)
        || classes::is_build_folder(name)
        || name == "vendor"
        || name == "Pods"
        || name == "venv"
        || name == "env"
}
