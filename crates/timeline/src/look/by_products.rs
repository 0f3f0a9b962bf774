//! What a call removes of the things that the project keeps no copy of.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use checkrein_base::classes;

use super::compare::{Dated, removed_at};
use super::listing::{PROJECT, Watch};
use super::strays;
use super::walk::Listed;
use crate::doubt::was_made_before;
use crate::{OpenCall, Timeline};

/// Each file that a call watches for itself costs a look of its own.
const MOST_RECORDS: usize = 2_000;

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

    /// The logs, and what is not a build's in a build folder, at or below the paths that a call deletes. No tool makes
    /// one from an earlier turn again.
    pub(super) fn earlier_records(&self, open: &OpenCall) -> Result<BTreeSet<PathBuf>> {
        if !open.call.aims.deletes {
            return Ok(BTreeSet::new());
        }
        let mut deleted = BTreeSet::new();
        for path in &open.named {
            deleted.insert(path.0.clone());
            if path.0.is_dir() {
                deleted.extend(self.unwatched_below(&path.0)?);
            }
        }
        let mut builds = BTreeSet::from_iter(deleted.iter().filter_map(|path| self.build_of(path)));
        builds.retain(
            |build| matches!(self.node(PROJECT, build), Ok(Some(node)) if node.watch != Watch::All),
        );
        let strays = builds.into_iter().flat_map(strays::within);
        let strays = strays.filter(|file| file.ancestors().any(|above| deleted.contains(above)));
        let records = deleted.iter().filter(|path| is_a_record(path)).cloned();
        let turn = self.turn(&open.call.session)?;
        let earlier = records.chain(strays).filter(|path| {
            turn.as_ref()
                .is_none_or(|turn| was_made_before(path, turn.time.into()))
        });
        Ok(earlier.take(MOST_RECORDS).collect())
    }

    /// The project's outermost build folder at or above `path`.
    fn build_of<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let inside = path
            .ancestors()
            .take_while(|above| above.starts_with(&self.root) && *above != self.root);
        inside
            .filter(|above| above.file_name().is_some_and(classes::is_build_folder))
            .last()
    }
}

fn is_a_record(path: &Path) -> bool {
    strays::has_ending(path, strays::RECORDS)
        || path.iter().rev().take(2).any(|name| name == "logs")
}

fn is_made_by_a_command(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    // A folder of the last two names is left out only when it is a Python environment.
    classes::is_dependency_folder(name)
        || classes::is_build_folder(name)
        || name == "venv"
        || name == "env"
}
