//! What git has been seen to ignore. People ignore their secrets, so such a file stays out of
//! snapshots until it is committed, even if its rule is lost or it is staged by force.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use checkrein_base::{files, os};
use checkrein_git::status::Status;
use checkrein_git::{Checkout, records};

use crate::snapshots::scratch_index::{path_list, private_folder};

const FILE: &str = "ever-ignored.v1";

pub(crate) struct EverIgnored(BTreeSet<PathBuf>);

impl EverIgnored {
    /// Adds what is ignored now, and forgets what has gone or has been committed.
    pub fn update(checkout: &Checkout, status: &Status) -> Result<Self> {
        let file = private_folder(checkout)?.join(FILE);
        let stored = if file.exists() {
            fs_err::read(&file)?
        } else {
            Vec::new()
        };
        let repository = checkout.repository()?;
        let head = repository.head().and_then(|head| head.peel_to_tree());
        let is_committed =
            |path: &Path| head.as_ref().is_ok_and(|tree| tree.get_path(path).is_ok());
        let still_counts = |path: &PathBuf| {
            checkout.root.join(path).symlink_metadata().is_ok() && !is_committed(path)
        };
        let mut paths: BTreeSet<_> = records(&stored).map(os::path_from_bytes).collect();
        paths.retain(still_counts);
        paths.extend(status.ignored.iter().cloned());
        paths.extend(staged_by_force(checkout, status)?);
        let list = path_list(&paths);
        if list != stored {
            files::write_atomically(&file, &list)?;
        }
        Ok(Self(paths))
    }

    /// The entry that is `path`, or the folder that holds it.
    pub fn covering<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.ancestors().find(|path| self.0.contains(*path))
    }
}

fn staged_by_force(checkout: &Checkout, status: &Status) -> Result<Vec<PathBuf>> {
    let added = status.changes.iter().filter(|change| change.is_added);
    // The prefix keeps a name that starts with a colon from being read as a pattern.
    let asked = path_list(added.map(|change| Path::new(".").join(&change.path)));
    if asked.is_empty() {
        return Ok(Vec::new());
    }
    let check = checkout.git(["check-ignore", "--no-index", "-z", "--stdin"]);
    let ignored = check.input(asked).output()?.stdout;
    let without_prefix = |record| os::path_from_bytes(record).iter().skip(1).collect();
    Ok(records(&ignored).map(without_prefix).collect())
}
