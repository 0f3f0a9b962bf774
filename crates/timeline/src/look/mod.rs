//! A look: walk the disk, copy what is new, and record what differs.

mod build_folders;
mod by_products;
mod classify;
mod compare;
mod editors;
mod hold;
mod listing;
mod record;
mod strays;
mod unchanged;
mod walk;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use checkrein_base::paths::real;
use checkrein_base::{classes, text};
use checkrein_git::Checkout;

use self::classify::Repository;
pub(crate) use self::classify::{has_cache_mark, is_an_order};
pub(crate) use self::compare::removed_at;
pub(crate) use self::hold::Holder;
pub use self::hold::{Gap, Unheld, Wait};
pub(crate) use self::listing::{Listing, PROJECT, STRAYS, Watch, child};
use self::record::Recorder;
use self::walk::{Visit, Walk};
use crate::database::StoredPath;
use crate::{OpenCall, Point, Timeline, entry};

const MOST_IN_PROJECT: usize = 1_000_000;
/// In a folder outside the project that a call names.
const MOST_IN_NAMED_FOLDER: usize = 10_000;
/// How long a look spends on finding files that it has never seen. The next one goes on from there.
const EXPLORING: Duration = Duration::from_secs(3);
/// Before a call, a look finishes the upkeep's copies itself if no more than this is left.
const CATCH_UP_FILES: usize = 20_000;
const CATCH_UP_BYTES: u64 = 300 << 20;

impl Timeline {
    /// Looks at the whole project.
    pub fn look(&self) -> Result<Point> {
        self.atomically(|| {
            self.look_at_project(Wait::Briefly, None)?;
            self.now()
        })
    }

    /// Whether the project is a folder that much else shares, such as a home directory. Only the
    /// paths that calls name are held there.
    pub fn is_shared_folder(&self) -> bool {
        let shared = [std::env::home_dir(), Some(std::env::temp_dir())];
        let mut shared = shared.into_iter().flatten();
        shared.any(|folder| real(&folder).starts_with(&self.root))
    }

    /// `ending` is the call that has just ended.
    pub(crate) fn look_at_project(&self, wait: Wait, ending: Option<i64>) -> Result<()> {
        if self.is_shared_folder() {
            return Ok(());
        }
        let excluded = text::digest(format!("{:?}", self.store.limits.exclude));
        let start = Visit {
            rules: entry::mix(excluded.bytes().map(u64::from)),
            ..Visit::of(&self.root)
        };
        self.look_from(PROJECT, start, wait, ending)?;
        if wait == Wait::BeforeCall {
            let waiting = self.waiting(&self.root, CATCH_UP_FILES)?;
            let bytes: u64 = waiting.iter().map(|file| file.size).sum();
            if waiting.len() < CATCH_UP_FILES && bytes <= CATCH_UP_BYTES {
                self.catch_up(&waiting, wait)?;
            }
        }
        Ok(())
    }

    /// Before a call, looks at the paths that it names, where a look at the project has not just
    /// done so. Those that the project's listings do not watch, the call watches for itself.
    pub(crate) fn look_at_named_before(&self, open: &mut OpenCall) -> Result<()> {
        let records = self.earlier_records(open)?;
        open.named.extend(records.iter().cloned().map(StoredPath));
        let mut listings = HashMap::new();
        for path in open.named.clone() {
            // A file that is named is the likeliest to be lost, so its copy is worth any wait.
            let is_file = path
                .0
                .symlink_metadata()
                .is_ok_and(|metadata| !metadata.is_dir());
            let wait = if is_file {
                Wait::Fully
            } else {
                Wait::BeforeCall
            };
            if let Some(start) = self.start_in_project(&path.0, &mut listings)? {
                if !open.looks_at_the_project() {
                    self.look_from(PROJECT, start, wait, None)?;
                    listings.clear();
                }
                if is_file {
                    self.catch_up(&self.waiting(&path.0, 1)?, wait)?;
                }
            } else if (!(open.reaches_the_project() && self.is_left_out(&path.0))
                || records.contains(&path.0))
                && let Some(start) = self.start_elsewhere(open.number, &path.0, true)?
            {
                self.look_from(open.number, start, wait, None)?;
                open.watched.insert(path);
            }
        }
        Ok(())
    }

    pub(crate) fn look_at_named_after(&self, open: &OpenCall) -> Result<()> {
        for path in &open.named {
            let (owner, start) = if open.watched.contains(path) {
                (
                    open.number,
                    self.start_elsewhere(open.number, &path.0, false)?,
                )
            } else if open.looks_at_the_project() {
                continue;
            } else {
                (
                    PROJECT,
                    self.start_in_project(&path.0, &mut HashMap::new())?,
                )
            };
            if let Some(start) = start {
                self.look_from(owner, start, Wait::Briefly, Some(open.number))?;
            }
        }
        Ok(())
    }

    /// Whether a path that the project does not watch is its by-product, and not another worktree's.
    fn is_left_out(&self, path: &Path) -> bool {
        let is_another_worktree =
            |checkout: Checkout| checkout.is_linked_worktree() && checkout.root != self.root;
        match path.strip_prefix(&self.root) {
            Ok(inside) if self.is_shared_folder() => classes::is_in_by_product(inside, false),
            Ok(_) => !Checkout::discover(path).is_some_and(is_another_worktree),
            Err(_) => false,
        }
    }

    /// Where a look at `path` alone starts: at its first part that is not a known folder. `None` if
    /// the project's listings do not watch it.
    fn start_in_project(
        &self,
        path: &Path,
        listings: &mut HashMap<PathBuf, Option<Listing>>,
    ) -> Result<Option<Visit>> {
        let Ok(inside) = path.strip_prefix(&self.root) else {
            return Ok(None);
        };
        let mut visit = Visit::of(&self.root);
        let mut names = inside.iter().peekable();
        while let Some(name) = names.next() {
            if !listings.contains_key(&visit.folder) {
                listings.insert(visit.folder.clone(), self.listing(PROJECT, &visit.folder)?);
            }
            let Some(listing) = &listings[&visit.folder] else {
                return Ok(None);
            };
            match listing.node(name) {
                Some(node) if !node.is_watched() => return Ok(None),
                Some(node) if node.entry.is_folder() && names.peek().is_some() => {
                    visit.folder.push(name);
                    visit.has_rule = node.has_rule;
                    visit.tracked_only = node.watch == Watch::TrackedOnly;
                }
                _ => {
                    visit.only = Some(name.to_owned());
                    return Ok(Some(visit));
                }
            }
        }
        Ok(None)
    }

    /// The same for a path that only the call `owner` watches. Before the call it is the nearest
    /// folder that exists, and afterwards the one that was listed then.
    fn start_elsewhere(&self, owner: i64, path: &Path, is_before: bool) -> Result<Option<Visit>> {
        if path == self.root || path.iter().any(|name| name == ".git") {
            return Ok(None);
        }
        for (below, folder) in path.ancestors().zip(path.ancestors().skip(1)) {
            let is_start = if is_before {
                folder.is_dir()
            } else {
                self.listing(owner, folder)?.is_some()
            };
            if is_start {
                return Ok(Some(Visit {
                    only: below.file_name().map(Into::into),
                    // What the call makes there is judged like anything else.
                    is_forced: is_before || self.was_listed(owner, below)?,
                    ..Visit::of(folder)
                }));
            }
        }
        Ok(None)
    }

    fn was_listed(&self, owner: i64, path: &Path) -> Result<bool> {
        Ok(self.node(owner, path)?.is_some())
    }

    fn look_from(
        &self,
        owner: i64,
        mut start: Visit,
        wait: Wait,
        ending: Option<i64>,
    ) -> Result<()> {
        let is_whole = start.only.is_none();
        if !is_whole {
            start.repository = repository_around(&start.folder);
        }
        let top: PathBuf = start.folder.iter().chain(start.only.as_deref()).collect();
        let repositories = self.repositories(owner, &top)?;
        let walk = Walk {
            root: &self.root,
            limits: &self.store.limits,
            listings: self.listings(owner, &top)?,
            repositories: &repositories,
            most_entries: if owner == PROJECT {
                MOST_IN_PROJECT
            } else {
                MOST_IN_NAMED_FOLDER
            },
            deadline: Instant::now() + EXPLORING,
        };
        let found = walk.from(start)?;
        // First, since a committed file needs no copy once its repository is mirrored.
        let git = self.look_at_repositories(owner, &found.repositories, repositories, wait)?;
        let removed = self.removed_by_products(&found.folders)?;
        let files = self.compare(owner, found.folders, wait)?;
        let mut strays = Vec::new();
        if is_whole {
            self.note_unseen(&found.unseen)?;
            strays = self.changed_strays()?;
        }
        if files.is_empty() && git.is_empty() && removed.is_empty() && strays.is_empty() {
            return Ok(());
        }
        let mut recorder = if owner == PROJECT {
            Recorder::for_project(self, ending)?
        } else {
            Recorder::for_call(self, owner)?
        };
        recorder.note_removed(removed)?;
        recorder.record_strays(strays)?;
        recorder.record(files, git)
    }
}

fn repository_around(folder: &Path) -> Option<Arc<Repository>> {
    Checkout::discover(folder).map(|checkout| Arc::new(Repository::new(checkout)))
}
