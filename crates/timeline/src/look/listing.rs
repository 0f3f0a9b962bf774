//! What the last look saw in a folder.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::Result;
use checkrein_base::os;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::database::{self, Packed, below, bytes};
use crate::{Entry, Timeline};

/// The owner of the project's own listings. One above it is the number of an open call.
pub(crate) const PROJECT: i64 = 0;
/// The owner of the listing of [strays](super::strays).
pub(crate) const STRAYS: i64 = -1;

/// Still encoded, so that the threads of a walk share the decoding.
pub(crate) type Listings = HashMap<PathBuf, Vec<u8>>;

/// A folder that has none was never looked into, so what is first seen there is no change.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Listing {
    /// Changes with anything that decides which of these are ignored, or are by-products.
    pub rules: u64,
    /// The folder's own, from just before it was read. 0 when it must be read again.
    pub stamp: u64,
    pub nodes: BTreeMap<Vec<u8>, Node>,
}

/// A [`Listing`] read in place, with no copy of each name. Postcard encodes the two alike.
#[derive(Default, Deserialize)]
pub(crate) struct StoredListing<'a> {
    pub rules: u64,
    pub stamp: u64,
    #[serde(borrow)]
    pub nodes: Vec<(&'a [u8], Node)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Node {
    pub entry: Entry,
    /// 0 when it must be read again whatever the disk says.
    pub stamp: u64,
    /// For a folder, tells it from another that has taken its place.
    pub identity: u64,
    pub watch: Watch,
    /// An ignore rule covers it.
    pub has_rule: bool,
    /// Git tracks it, or something in it. That is asked only where it matters: see `classify`.
    pub is_tracked: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Watch {
    All,
    /// A folder of by-products, some of which git tracks.
    TrackedOnly,
    /// A by-product, a worktree with a timeline of its own, or something that the settings exclude.
    Nothing,
}

impl Node {
    pub fn is_ignored(&self) -> bool {
        self.has_rule && !self.is_tracked
    }

    pub fn is_watched(&self) -> bool {
        self.watch != Watch::Nothing
    }

    pub fn is_watched_folder(&self) -> bool {
        self.is_watched() && self.entry.is_folder()
    }
}

impl Listing {
    pub fn node(&self, name: &OsStr) -> Option<Node> {
        self.nodes.get(name.as_encoded_bytes()).copied()
    }
}

impl StoredListing<'_> {
    pub fn stamp_of(&self, wanted: &str) -> Option<u64> {
        let found = self
            .nodes
            .binary_search_by_key(&wanted.as_bytes(), |(name, _)| name);
        found.ok().map(|position| self.nodes[position].1.stamp)
    }

    /// With only the nodes that `is_wanted`.
    pub fn to_listing(&self, is_wanted: impl Fn(&Node) -> bool) -> Listing {
        let wanted = self.nodes.iter().filter(|(_, node)| is_wanted(node));
        Listing {
            rules: self.rules,
            stamp: self.stamp,
            nodes: wanted.map(|(name, node)| (name.to_vec(), *node)).collect(),
        }
    }
}

pub(crate) fn child(folder: &Path, name: &[u8]) -> PathBuf {
    folder.join(os::path_from_bytes(name))
}

impl Timeline {
    pub(crate) fn listing(&self, owner: i64, folder: &Path) -> Result<Option<Listing>> {
        let sql = "SELECT listing FROM folders WHERE owner = ? AND path = ?";
        let packed: Option<Packed<_>> = self.value(sql, params![owner, bytes(folder)])?;
        Ok(packed.map(|packed| packed.0))
    }

    pub(crate) fn node(&self, owner: i64, path: &Path) -> Result<Option<Node>> {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return Ok(None);
        };
        Ok(self
            .listing(owner, folder)?
            .and_then(|listing| listing.node(name)))
    }

    /// Those of `folder` and of all below it, and of its parent.
    pub(crate) fn listings(&self, owner: i64, folder: &Path) -> Result<Listings> {
        let (first, last) = below(folder);
        let parent = folder.parent().map(bytes);
        let rows = self.rows(
            "SELECT path, listing FROM folders WHERE owner = ?1 AND path >= ?2 AND path < ?3
             UNION ALL SELECT path, listing FROM folders WHERE owner = ?1 AND path IN (?4, ?5)",
            params![owner, first, last, bytes(folder), parent],
            |row| Ok((database::path(row, 0)?, row.get(1)?)),
        )?;
        Ok(rows.into_iter().collect())
    }

    /// Everything that is watched below `folder`, in order.
    pub(crate) fn nodes_below(&self, owner: i64, folder: &Path) -> Result<Vec<(PathBuf, Node)>> {
        let mut nodes = self.select_below(owner, folder, Node::is_watched)?;
        nodes.sort_by(|one, other| bytes(&one.0).cmp(bytes(&other.0)));
        Ok(nodes)
    }

    pub(crate) fn unwatched_below(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let nodes = self.select_below(PROJECT, folder, |node| !node.is_watched())?;
        Ok(nodes.into_iter().map(|(path, _)| path).collect())
    }

    pub(super) fn select_below(
        &self,
        owner: i64,
        folder: &Path,
        is_wanted: fn(&Node) -> bool,
    ) -> Result<Vec<(PathBuf, Node)>> {
        let mut nodes = Vec::new();
        for (parent, listing) in self.listings(owner, folder)? {
            if parent.starts_with(folder) {
                let listing: StoredListing = postcard::from_bytes(&listing)?;
                let wanted = listing.nodes.iter().filter(|(_, node)| is_wanted(node));
                nodes.extend(wanted.map(|(name, node)| (child(&parent, name), *node)));
            }
        }
        Ok(nodes)
    }

    pub(crate) fn save_listing(&self, owner: i64, folder: &Path, listing: &Listing) -> Result<()> {
        let sql = "INSERT INTO folders VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET listing = ?3";
        self.execute(sql, params![owner, bytes(folder), Packed(listing)])?;
        Ok(())
    }

    pub(crate) fn drop_listings(&self, owner: i64, folder: &Path) -> Result<()> {
        let (first, last) = below(folder);
        let sql = "DELETE FROM folders WHERE owner = ? AND path >= ? AND path < ?";
        self.execute(sql, params![owner, first, last])?;
        let sql = "DELETE FROM folders WHERE owner = ? AND path = ?";
        self.execute(sql, params![owner, bytes(folder)])?;
        Ok(())
    }
}
