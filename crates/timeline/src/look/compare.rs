//! Turns what a walk found into changes, and brings the listings up to date.

use std::collections::HashSet;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use checkrein_base::os;

use super::hold::{Gap, Holder, Wait};
use super::listing::{Node, PROJECT};
use super::walk::{Difference, Listed, is_unchanged};
use crate::contents::hash_file;
use crate::{Change, Id, Timeline};

/// Of the files in a folder outside the project that a call merely names, no more is copied.
const NAMED_FOLDER_BYTES: u64 = 64 << 20;

/// A change, and the latest that it can have happened.
pub(super) type Dated<T> = (T, SystemTime);

struct Unread {
    folder: usize,
    name: Vec<u8>,
    path: PathBuf,
    metadata: Metadata,
    old: Option<Node>,
}

impl Timeline {
    pub(super) fn compare(
        &self,
        owner: i64,
        mut folders: Vec<Listed>,
        wait: Wait,
    ) -> Result<Vec<Dated<Change>>> {
        self.read_contents(owner, &mut folders, wait)?;
        let mut changes = Vec::new();
        for listed in &folders {
            for difference in &listed.differences {
                self.add_changes(owner, listed, difference, &mut changes)?;
            }
            self.save_listing(owner, &listed.visit.folder, &listed.listing)?;
        }
        Ok(changes)
    }

    /// Gives each file that may have changed its id.
    fn read_contents(&self, owner: i64, folders: &mut [Listed], wait: Wait) -> Result<()> {
        let mut unread = Vec::new();
        let forgotten = HashSet::<_>::from_iter(self.gaps_of_kind(Gap::Forgotten)?);
        for file in unread_files(folders) {
            let known = match file.old {
                None => self.recognise(&file.metadata)?,
                Some(old) if forgotten.contains(&file.path) => {
                    self.is_still(&file, old.entry.id)?.then_some(old.entry.id)
                }
                Some(_) => None,
            };
            match known {
                Some(id) => set_id(folders, &file, id),
                None => unread.push(file),
            }
        }
        if unread.is_empty() {
            return Ok(());
        }
        let paths: Vec<_> = unread.iter().map(|file| file.path.as_path()).collect();
        let mut holder = Holder::new(self, &paths, wait)?;
        if owner != PROJECT && folders.len() > 1 && wait != Wait::Fully {
            holder.room = holder.room.min(NAMED_FOLDER_BYTES);
        }
        let files = unread
            .iter()
            .map(|file| (file.path.as_path(), &file.metadata));
        let ids = holder.hold_all(&files.collect::<Vec<_>>())?;
        for (file, (id, gap)) in unread.iter().zip(ids) {
            set_id(folders, file, id);
            match gap {
                _ if owner != PROJECT => {}
                Some(gap) => self.note_gap(&file.path, id, file.metadata.len(), gap)?,
                None if file.old.is_some() => self.close_gap(&file.path)?,
                None => {}
            }
        }
        Ok(())
    }

    /// Reads it without taking a copy, since what was forgotten must not come back unchanged.
    fn is_still(&self, file: &Unread, id: Id) -> Result<bool> {
        let now = std::fs::File::open(&file.path)
            .and_then(|opened| hash_file(opened, file.metadata.len()));
        Ok(now.ok() == Some(self.actual(id)?))
    }

    fn add_changes(
        &self,
        owner: i64,
        listed: &Listed,
        difference: &Difference,
        changes: &mut Vec<Dated<Change>>,
    ) -> Result<()> {
        let (old, new) = (
            difference.old,
            listed.listing.nodes.get(&difference.name).copied(),
        );
        // What starts or stops being watched has not changed for that.
        let counts = listed.is_known && old.iter().chain(&new).all(Node::is_watched);
        if !counts && old.is_none() {
            return Ok(());
        }
        let path = listed.path(&difference.name);
        let time = || {
            changed_at(difference.metadata.as_ref(), &listed.visit.folder).max(listed.visit.moved)
        };
        let stays_a_folder = new.is_some_and(|new| new.is_watched_folder());
        if old.is_some_and(|old| old.is_watched_folder()) && !stays_a_folder {
            let was_emptied = new.is_none_or(|new| !new.entry.is_folder());
            let time = time();
            for (path, node) in self.nodes_below(owner, &path)? {
                self.close_gap(&path)?;
                if was_emptied {
                    changes.push((change(path, Some(node), None), time));
                }
            }
            self.drop_listings(owner, &path)?;
        }
        if new.is_none_or(|new| !new.is_watched()) {
            self.close_gap(&path)?;
        }
        let (before, after) = (old.map(|node| node.entry), new.map(|node| node.entry));
        let has_new_mode = before.map(|entry| entry.mode) != after.map(|entry| entry.mode);
        if counts && (has_new_mode || !self.is_same(before, after)?) {
            changes.push((change(path, old, new), time()));
        }
        Ok(())
    }

    /// Notes the folders that a look at the whole project could not see into, and only those.
    pub(super) fn note_unseen(&self, unseen: &[PathBuf]) -> Result<()> {
        for noted in self.gaps_of_kind(Gap::Unseen)? {
            if !unseen.contains(&noted) {
                self.close_gap(&noted)?;
            }
        }
        for folder in unseen {
            self.note_gap(folder, Id::default(), 0, Gap::Unseen)?;
        }
        Ok(())
    }
}

fn unread_files(folders: &[Listed]) -> Vec<Unread> {
    let mut unread = Vec::new();
    for (folder, listed) in folders.iter().enumerate() {
        for Difference {
            name,
            old,
            metadata,
        } in &listed.differences
        {
            let (Some(metadata), Some(node)) = (metadata, listed.listing.nodes.get(name)) else {
                continue;
            };
            let was_read = old.is_some_and(|old| old.is_watched() && is_unchanged(&old, metadata));
            if node.is_watched() && !node.entry.is_folder() && !was_read {
                unread.push(Unread {
                    folder,
                    name: name.clone(),
                    path: listed.path(name),
                    metadata: metadata.clone(),
                    old: *old,
                });
            }
        }
    }
    unread
}

fn set_id(folders: &mut [Listed], file: &Unread, id: Id) {
    if let Some(node) = folders[file.folder].listing.nodes.get_mut(&file.name) {
        node.entry.id = id;
    }
}

fn change(path: PathBuf, old: Option<Node>, new: Option<Node>) -> Change {
    Change {
        path,
        before: old.map(|node| node.entry),
        after: new.map(|node| node.entry),
        ignored: new.or(old).is_some_and(|node| node.is_ignored()),
    }
}

/// What is gone has left its mark on the nearest folder that is still there.
pub(super) fn changed_at(metadata: Option<&Metadata>, folder: &Path) -> SystemTime {
    match metadata {
        Some(metadata) => os::changed_at(metadata).unwrap_or_else(SystemTime::now),
        None => removed_at(folder),
    }
}

pub(crate) fn removed_at(folder: &Path) -> SystemTime {
    let nearest = folder
        .ancestors()
        .find_map(|folder| folder.symlink_metadata().ok());
    let time = nearest.as_ref().and_then(os::changed_at);
    time.unwrap_or_else(SystemTime::now)
}
