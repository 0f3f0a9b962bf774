//! Names files without reading them, where git's index already says what they hold.

use std::collections::HashMap;
use std::fs::Metadata;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use checkrein_base::os;
use checkrein_git::Checkout;
use git2::{Index, IndexEntry, IndexTime};

use crate::{Id, Timeline};

/// For each of `files`, its id if the mirror is known to hold these very bytes.
pub(crate) fn ids(timeline: &Timeline, files: &[(&Path, &Metadata)]) -> Result<Vec<Option<Id>>> {
    let mut ids = vec![None; files.len()];
    let paths: Vec<_> = files.iter().map(|(path, _)| *path).collect();
    for (checkout, positions) in super::by_checkout(&paths) {
        // Where libgit2 cannot read the index or git fails, the files are simply read.
        let Some((entries, written)) = index(&checkout) else {
            continue;
        };
        let own = positions.iter().map(|&position| paths[position]);
        let Ok(filters) = super::filters(&checkout, own) else {
            continue;
        };
        for (position, filter) in positions.into_iter().zip(filters) {
            let (path, metadata) = files[position];
            let entry = entries.get(&checkout.name_of(path));
            let entry =
                entry.filter(|entry| filter.is_empty() && describes(entry, metadata, written));
            let id = entry.and_then(|entry| entry.id.as_bytes().try_into().ok().map(Id));
            // Converted line endings or encodings show in the size.
            ids[position] = id.filter(|&id| timeline.mirrored_size(id) == Some(metadata.len()));
        }
    }
    Ok(ids)
}

/// Its entries by path, and when it was written.
fn index(checkout: &Checkout) -> Option<(HashMap<Vec<u8>, IndexEntry>, SystemTime)> {
    let file = checkout.git_dir.join("index");
    let written = file.metadata().ok()?.modified().ok()?;
    let index = Index::open(&file).ok()?;
    let entries = index
        .iter()
        .map(|mut entry| (std::mem::take(&mut entry.path), entry));
    Some((entries.collect(), written))
}

/// A file that was written in the same instant as the index may have changed unseen.
fn describes(entry: &IndexEntry, metadata: &Metadata, index_written: SystemTime) -> bool {
    let time = |time: IndexTime| {
        Some(UNIX_EPOCH + Duration::new(time.seconds().try_into().ok()?, time.nanoseconds()))
    };
    metadata.is_file()
        && u64::from(entry.file_size) == metadata.len()
        && time(entry.mtime) == metadata.modified().ok()
        && time(entry.ctime) == os::changed_at(metadata)
        && time(entry.mtime) < Some(index_written)
}
