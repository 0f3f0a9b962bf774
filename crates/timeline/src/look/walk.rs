//! Reads folders from the disk, a level at a time, and notes where they differ from their listings.

use std::collections::{BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use checkrein_base::os;

use super::classify::{self, Repository};
use super::listing::{Listing, Listings, Node, StoredListing, Watch, child};
use super::unchanged;
use crate::entry::{self, Entry, mix};
use crate::{Limits, git};

/// Fewer folders than this are not worth a thread.
const FOLDERS_PER_THREAD: usize = 16;
const MOST_THREADS: usize = 8;

pub(super) struct Walk<'a> {
    pub root: &'a Path,
    pub limits: &'a Limits,
    pub listings: Listings,
    pub repositories: &'a HashMap<PathBuf, git::State>,
    /// Past this many entries, no folder is looked into for the first time.
    pub most_entries: usize,
    /// After this, only known folders and new ones are.
    pub deadline: Instant,
}

#[derive(Clone)]
pub(super) struct Visit {
    pub folder: PathBuf,
    /// Only this one of its entries is looked at.
    pub only: Option<OsString>,
    /// That entry is watched even if it is a by-product, and so is all in a folder of logs.
    pub is_forced: bool,
    /// The folder was not there at the last look, so all in it is new.
    pub is_new: bool,
    pub repository: Option<Arc<Repository>>,
    pub has_rule: bool,
    pub tracked_only: bool,
    pub rules: u64,
    /// When this folder, or one above it, was moved into place. Its files keep their old times.
    pub moved: SystemTime,
}

/// A folder as it is now.
pub(super) struct Listed {
    pub visit: Visit,
    /// Of a folder in which nothing happened, only the subfolders. That one is not saved again.
    pub listing: Listing,
    pub entries: usize,
    /// What it held before is known, so a difference is a change.
    pub is_known: bool,
    pub has_new_rules: bool,
    pub has_new_stamp: bool,
    pub has_git: bool,
    pub differences: Vec<Difference>,
}

pub(super) struct Difference {
    pub name: Vec<u8>,
    pub old: Option<Node>,
    /// `None` if it is gone.
    pub metadata: Option<Metadata>,
}

#[derive(Default)]
pub(super) struct Found {
    /// The folders that differ from their listings.
    pub folders: Vec<Listed>,
    /// The tops of repositories, and whether what each folder held before is known.
    pub repositories: Vec<(PathBuf, bool)>,
    /// The folders that could not be looked into.
    pub unseen: Vec<PathBuf>,
}

impl Visit {
    /// `ignore_file` is the stamp of the folder's `.gitignore`.
    fn rules_within(&self, ignore_file: Option<u64>) -> u64 {
        mix([
            self.rules,
            self.has_rule.into(),
            self.tracked_only.into(),
            ignore_file.unwrap_or(0),
        ])
    }

    pub fn of(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            only: None,
            is_forced: false,
            is_new: false,
            repository: None,
            has_rule: false,
            tracked_only: false,
            rules: 0,
            moved: UNIX_EPOCH,
        }
    }
}

impl Walk<'_> {
    pub fn from(&self, start: Visit) -> Result<Found> {
        let (mut found, mut level, mut entries) = (Found::default(), vec![start], 0);
        while !level.is_empty() {
            let mut folders = Vec::new();
            for (visit, listed) in level.iter().zip(self.list_all(&level, entries)) {
                match listed? {
                    Some(listed) => folders.push(listed),
                    None => found.unseen.push(visit.folder.clone()),
                }
            }
            classify::all(&mut folders, self.root, self.limits);
            level = folders.iter().flat_map(Listed::subfolders).collect();
            for listed in folders {
                entries += listed.entries;
                if listed.has_git {
                    let top = listed.visit.folder.clone();
                    found.repositories.push((top, listed.is_known));
                }
                let is_first = !self.listings.contains_key(&listed.visit.folder);
                if is_first
                    || listed.has_new_rules
                    || listed.has_new_stamp
                    || !listed.differences.is_empty()
                {
                    found.folders.push(listed);
                }
            }
        }
        Ok(found)
    }

    fn list_all(&self, level: &[Visit], entries: usize) -> Vec<Result<Option<Listed>>> {
        let list_each = |visits: &[Visit], share: usize| {
            let mut room = self.most_entries.saturating_sub(entries) / share;
            let list = |visit| {
                let listed = self.list(visit, room > 0)?;
                let count = listed.as_ref().map_or(0, |listed| listed.entries);
                room = room.saturating_sub(count);
                Ok(listed)
            };
            Vec::from_iter(visits.iter().map(list))
        };
        if level.len() < 2 * FOLDERS_PER_THREAD {
            return list_each(level, 1);
        }
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = cores
            .min(MOST_THREADS)
            .min(level.len() / FOLDERS_PER_THREAD);
        std::thread::scope(|scope| {
            let shares = level.chunks(level.len().div_ceil(threads));
            let spawn = |share| scope.spawn(move || list_each(share, threads));
            let workers: Vec<_> = shares.map(spawn).collect();
            let results = workers.into_iter().map(|worker| worker.join());
            results
                .flat_map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        })
    }

    /// `None` if the folder cannot be looked into.
    fn list(&self, visit: &Visit, has_room: bool) -> Result<Option<Listed>> {
        let stored = self.listings.get(&visit.folder);
        let has_time = || visit.is_new || Instant::now() < self.deadline;
        if stored.is_none() && !(has_room && has_time()) {
            return Ok(None);
        }
        let known: StoredListing = stored
            .map(|stored| postcard::from_bytes(stored))
            .transpose()?
            .unwrap_or_default();
        let mut listed = Listed {
            visit: visit.clone(),
            listing: Listing::default(),
            entries: known.nodes.len(),
            is_known: stored.is_some() || visit.is_new,
            has_new_rules: false,
            has_new_stamp: false,
            has_git: false,
            differences: Vec::new(),
        };
        let is_whole = visit.only.is_none();
        let rules = visit.rules_within(known.stamp_of(".gitignore"));
        let may_pass = is_whole && rules == known.rules && !listed.has_new_index();
        if may_pass && unchanged::is_as_listed(&visit.folder, &known) {
            listed.visit.rules = rules;
            listed.listing = known.to_listing(Node::is_watched_folder);
            return Ok(Some(listed));
        }
        listed.listing = known.to_listing(|_| true);
        let own = visit.folder.metadata();
        let stamp = own.map_or(0, |metadata| settled_stamp(&metadata, SystemTime::now()));
        let Ok(entries) = read(visit) else {
            return Ok(None);
        };
        if is_whole {
            self.note_rules(&mut listed, &entries);
            // A repository must be looked at each time.
            let stamp = if listed.has_git { 0 } else { stamp };
            listed.has_new_stamp = std::mem::replace(&mut listed.listing.stamp, stamp) != stamp;
        }
        listed.compare_with(entries);
        listed.entries = listed.listing.nodes.len();
        Ok(Some(listed))
    }

    fn note_rules(&self, listed: &mut Listed, entries: &[(OsString, Metadata)]) {
        let visit = &mut listed.visit;
        let find = |wanted: &str| entries.iter().find(|(name, _)| name == wanted);
        visit.rules =
            visit.rules_within(find(".gitignore").map(|(_, metadata)| entry::stamp(metadata)));
        if find(".git").is_some() {
            listed.has_git = true;
            let known = self.repositories.get(&visit.folder);
            visit.repository = Repository::at(&visit.folder, known).map(Arc::new);
            let own_rules = visit
                .repository
                .as_ref()
                .map(|repository| repository.rules());
            visit.rules = mix([visit.rules, own_rules.unwrap_or(0)]);
        }
        listed.has_new_rules = visit.rules != listed.listing.rules;
        listed.listing.rules = visit.rules;
    }
}

/// 0 if it changed so lately that it could change again with no other stamp.
fn settled_stamp(metadata: &Metadata, now: SystemTime) -> u64 {
    let is_fresh = os::changed_at(metadata).is_none_or(|time| os::is_within_a_tick(time, now));
    if is_fresh { 0 } else { entry::stamp(metadata) }
}

/// The entries of a folder. One that is gone has none.
fn read(visit: &Visit) -> io::Result<Vec<(OsString, Metadata)>> {
    let is_gone =
        |error: &io::Error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
    let mut entries = Vec::new();
    let mut add = |name, metadata: io::Result<Metadata>| match metadata {
        Ok(metadata) => {
            entries.push((name, metadata));
            Ok(())
        }
        Err(error) if is_gone(&error) => Ok(()),
        Err(error) => Err(error),
    };
    if let Some(name) = &visit.only {
        add(name.clone(), visit.folder.join(name).symlink_metadata())?;
        return Ok(entries);
    }
    match std::fs::read_dir(&visit.folder) {
        Err(error) if is_gone(&error) => {}
        folder => {
            for entry in folder? {
                let entry = entry?;
                add(entry.file_name(), entry.metadata())?;
            }
        }
    }
    Ok(entries)
}

impl Listed {
    pub fn path(&self, name: &[u8]) -> PathBuf {
        child(&self.visit.folder, name)
    }

    pub fn has_new_index(&self) -> bool {
        let repository = self.visit.repository.as_ref();
        repository.is_some_and(|repository| repository.has_new_index)
    }

    fn compare_with(&mut self, mut entries: Vec<(OsString, Metadata)>) {
        entries.retain(|(name, metadata)| {
            !(name == ".git" && metadata.is_dir()) && Entry::of(metadata).is_some()
        });
        let (now, has_new_index) = (SystemTime::now(), self.has_new_index());
        let (known, mut still_there) = (self.listing.nodes.len(), 0);
        for (name, metadata) in &entries {
            let old = self.listing.node(name);
            still_there += usize::from(old.is_some());
            let needs_nothing = old.is_some_and(|old| {
                let is_in_doubt =
                    has_new_index && (old.has_rule || old.is_tracked || !old.is_watched());
                is_unchanged(&old, metadata) && !is_in_doubt && !self.has_new_rules
            });
            if !needs_nothing {
                self.update(name, old, metadata, now);
            }
        }
        if still_there == known {
            return;
        }
        let names = entries.iter().map(|(name, _)| name.as_encoded_bytes());
        let names: BTreeSet<_> = names.collect();
        let only = self.visit.only.as_deref().map(OsStr::as_encoded_bytes);
        let gone = self.listing.nodes.extract_if(.., |name, _| {
            only.is_none_or(|only| only == name) && !names.contains(&name[..])
        });
        self.differences.extend(gone.map(|(name, old)| Difference {
            name,
            old: Some(old),
            metadata: None,
        }));
    }

    fn update(&mut self, name: &OsStr, old: Option<Node>, metadata: &Metadata, now: SystemTime) {
        let Some(mut entry) = Entry::of(metadata) else {
            return;
        };
        let same_kind = old.filter(|old| old.entry.kind == entry.kind);
        // It stands until the file is read again.
        entry.id = same_kind.map(|old| old.entry.id).unwrap_or_default();
        let node = Node {
            entry,
            stamp: settled_stamp(metadata, now),
            identity: if entry.is_folder() {
                entry::identity(metadata)
            } else {
                0
            },
            watch: Watch::All,
            has_rule: same_kind.is_some_and(|old| old.has_rule),
            is_tracked: same_kind.is_some_and(|old| old.is_tracked),
        };
        let name = name.as_encoded_bytes().to_vec();
        self.listing.nodes.insert(name.clone(), node);
        self.differences.push(Difference {
            name,
            old,
            metadata: Some(metadata.clone()),
        });
    }

    fn subfolders(&self) -> Vec<Visit> {
        let only = self.visit.only.as_deref().map(OsStr::as_encoded_bytes);
        let differences = self.differences.iter();
        let differences: HashMap<_, _> = differences
            .map(|difference| (&difference.name, difference))
            .collect();
        let mut visits = Vec::new();
        for (name, node) in &self.listing.nodes {
            if !node.is_watched_folder() || only.is_some_and(|only| only != name) {
                continue;
            }
            let mut visit = Visit {
                repository: self.visit.repository.clone(),
                has_rule: node.has_rule,
                tracked_only: node.watch == Watch::TrackedOnly,
                rules: self.visit.rules,
                moved: self.visit.moved,
                is_forced: self.visit.is_forced && (name == b"logs" || only.is_none()),
                ..Visit::of(&self.path(name))
            };
            if let Some(Difference { old, metadata, .. }) = differences.get(name) {
                visit.is_new = self.is_known
                    && old.is_none_or(|old| old.is_watched() && !old.entry.is_folder());
                if old.is_none_or(|old| old.identity != node.identity) {
                    let moved = metadata.as_ref().and_then(os::changed_at);
                    visit.moved = visit.moved.max(moved.unwrap_or(UNIX_EPOCH));
                }
            }
            visits.push(visit);
        }
        visits
    }
}

pub(super) fn is_unchanged(old: &Node, metadata: &Metadata) -> bool {
    old.stamp == entry::stamp(metadata)
        && Entry::of(metadata).is_some_and(|entry| entry.mode == old.entry.mode)
}
