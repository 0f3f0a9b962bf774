//! Strays are the files in folders of build output or logs that may be someone's own. Any script may empty such a folder, so they are
//! copied before a turn's first command.
//!
//! They have one listing, whose names are paths from the project's top and whose `rules` is the last turn that searched.

use std::collections::HashSet;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use anyhow::Result;
use checkrein_base::classes;

use super::build_folders::{LOGS, all_but_logs, is_a_record, is_worth_keeping, own_files};
use super::classify::is_off_limits;
use super::compare::{Dated, changed_at};
use super::hold::{Holder, Wait};
use super::listing::{Listing, Node, PROJECT, STRAYS, Watch, child};
use crate::database::bytes;
use crate::{Change, Entry, Gap, Id, Timeline, entry};

/// A call waits for no more than this. The rest is copied in the background.
const MOST_FILES: usize = 500;
const MOST_BYTES: u64 = 64 << 20;
/// A larger file is taken for the build's, unless it is of a kind that people keep.
pub(super) const LARGEST: u64 = 8 << 20;

impl Timeline {
    /// It does nothing the second time in a turn.
    pub(crate) fn find_strays(&self, turn: Option<i64>) -> Result<()> {
        let mut listing = self.listing(STRAYS, &self.root)?.unwrap_or_default();
        match turn.map(i64::cast_unsigned) {
            Some(turn) if turn <= listing.rules => return Ok(()),
            turn => listing.rules = turn.unwrap_or(listing.rules),
        }
        listing.nodes.retain(|name, node| {
            let metadata = || child(&self.root, name).symlink_metadata();
            let is_as_it_was = || metadata().is_ok_and(|now| entry::stamp(&now) == node.stamp);
            node.is_watched() && (!is_a_copy(node) || is_as_it_was())
        });
        let is_new = |(_, file): &(usize, PathBuf)| {
            !listing.nodes.contains_key(self.stray_name(file))
                && !is_off_limits(file, &self.root, &self.store.limits)
        };
        let found = self.files_among_by_products()?.into_iter().enumerate();
        let new = found.filter(is_new).filter_map(|(rank, file)| {
            let metadata = file.symlink_metadata().ok()?;
            let is_cheap = rank < MOST_FILES && metadata.len() <= LARGEST;
            (is_cheap || is_worth_keeping(&file)).then_some((file, metadata))
        });
        let new = Vec::from_iter(new);
        self.copy_strays(&mut listing, &new)?;
        if !new.is_empty() {
            let sources = self.select_below(PROJECT, &self.root, Node::is_watched)?;
            let sources = HashSet::<_>::from_iter(sources.iter().map(|(_, node)| node.entry.id));
            for node in listing.nodes.values_mut() {
                node.is_tracked = sources.contains(&self.actual(node.entry.id)?);
            }
        }
        self.save_listing(STRAYS, &self.root, &listing)
    }

    /// The shallowest first, since generated pages and tables are deep, and may be very many.
    fn files_among_by_products(&self) -> Result<Vec<PathBuf>> {
        let left_out = self.select_below(PROJECT, &self.root, |node| {
            node.entry.is_folder() && node.has_rule && node.watch != Watch::All
        })?;
        let mut found = Vec::new();
        for (folder, node) in left_out {
            let mut files = if is_a_build(&folder) {
                own_files(&folder)
            } else if folder.ends_with(LOGS) {
                all_but_logs(&folder)
            } else {
                continue;
            };
            if node.is_watched() {
                let watched = self.nodes_below(PROJECT, &folder)?.into_iter();
                let watched = HashSet::<_>::from_iter(watched.map(|(path, _)| path));
                files.retain(|file| !watched.contains(file));
            }
            found.extend(files);
        }
        found.sort_by_key(|file| (file.components().count(), !is_a_record(file)));
        Ok(found)
    }

    /// What has become of them since the last look.
    pub(super) fn changed_strays(&self) -> Result<Vec<Dated<Change>>> {
        let Some(mut listing) = self.listing(STRAYS, &self.root)? else {
            return Ok(Vec::new());
        };
        let (mut touched, mut written) = (Vec::new(), Vec::new());
        for (name, node) in listing
            .nodes
            .iter_mut()
            .filter(|(_, node)| !is_a_copy(node))
        {
            let path = child(&self.root, name);
            let metadata = path.symlink_metadata().ok().filter(Metadata::is_file);
            let before = node.is_watched().then_some(node.entry);
            if metadata.as_ref().map(entry::stamp) != before.map(|_| node.stamp) {
                // That stands for one which is gone.
                node.watch = Watch::Nothing;
                self.close_gap(&path)?;
                touched.push((path.clone(), before));
                written.extend(metadata.map(|metadata| (path, metadata)));
            }
        }
        if touched.is_empty() {
            return Ok(Vec::new());
        }
        self.copy_strays(&mut listing, &written)?;
        self.save_listing(STRAYS, &self.root, &listing)?;
        let mut changes = Vec::new();
        for (path, before) in touched {
            let node = listing.nodes[self.stray_name(&path)];
            let after = node.is_watched().then_some(node.entry);
            if !self.is_same(before, after)? {
                let time = changed_at(path.symlink_metadata().ok().as_ref(), &path);
                let change = Change {
                    path,
                    before,
                    after,
                    ignored: true,
                };
                changes.push((change, time));
            }
        }
        Ok(changes)
    }

    fn copy_strays(&self, listing: &mut Listing, files: &[(PathBuf, Metadata)]) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let paths = Vec::from_iter(files.iter().map(|(path, _)| path.as_path()));
        let mut holder = Holder::new(self, &paths, Wait::BeforeCall)?;
        holder.room = holder.room.min(MOST_BYTES);
        for (rank, (path, metadata)) in files.iter().enumerate() {
            let Some(entry) = Entry::of(metadata) else {
                continue;
            };
            let held = match rank {
                ..MOST_FILES => holder.hold(path, metadata)?,
                _ => Err(Gap::Waiting),
            };
            let id = held.unwrap_or(Id::unread(metadata));
            if let Err(gap) = held {
                self.note_gap(path, id, metadata.len(), gap)?;
            }
            let node = Node {
                entry: Entry { id, ..entry },
                stamp: entry::stamp(metadata),
                identity: 0,
                watch: Watch::All,
                has_rule: true,
                is_tracked: false,
            };
            listing.nodes.insert(self.stray_name(path).to_vec(), node);
        }
        Ok(())
    }

    fn stray_name<'a>(&self, path: &'a Path) -> &'a [u8] {
        bytes(path.strip_prefix(&self.root).unwrap_or(path))
    }
}

/// A framework's own folder, such as `.next`, is hidden, and nobody puts anything there.
fn is_a_build(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default();
    classes::is_build_folder(name) && !name.as_encoded_bytes().starts_with(b".")
}

/// A build copies some of the project's files as they are. Those stay in the listing, so that they are not read again.
fn is_a_copy(node: &Node) -> bool {
    node.is_tracked
}
