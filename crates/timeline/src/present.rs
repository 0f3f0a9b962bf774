//! Questions about the project as the last look saw it, or as it was at some point.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use checkrein_base::{classes, text};
use rusqlite::params;

use crate::database::{self, Packed, StoredPath, below, bytes};
use crate::look::PROJECT;
use crate::{Entry, Gap, Point, Query, Timeline, Unheld, Wait, undo};

impl Timeline {
    /// What the last look saw at `path`, unless it is a by-product.
    pub fn entry_now(&self, path: &Path) -> Result<Option<Entry>> {
        let node = self.node(PROJECT, path)?.filter(|node| node.is_watched());
        Ok(node.map(|node| node.entry))
    }

    /// Every file, link and folder of the project at `point`, in order, with whether git ignored it.
    pub fn files_at(&self, point: Point) -> Result<Vec<(PathBuf, Entry, bool)>> {
        let nodes = self.nodes_below(PROJECT, &self.root)?.into_iter();
        let mut files: BTreeMap<_, _> = nodes
            .map(|(path, node)| (path, (node.entry, node.is_ignored())))
            .collect();
        let since = Query {
            since: Some(point),
            path: Some(self.root.clone()),
            ..Query::default()
        };
        for change in self.changes(&since)? {
            match change.before {
                Some(entry) => files.insert(change.path, (entry, change.ignored)),
                None => files.remove(&change.path),
            };
        }
        Ok(files
            .into_iter()
            .map(|(path, (entry, ignored))| (path, entry, ignored))
            .collect())
    }

    /// Writes what was below `top` at `point` into `folder`, which is empty. Of the ignored files,
    /// those that are held are written, as long as they fit in `ignored_bytes`.
    pub fn copy_to(
        &self,
        point: Point,
        top: &Path,
        folder: &Path,
        mut ignored_bytes: u64,
    ) -> Result<()> {
        for (path, entry, ignored) in self.files_at(point)? {
            let Ok(inside) = path.strip_prefix(top) else {
                continue;
            };
            let copy = folder.join(inside);
            if entry.is_folder() {
                fs_err::create_dir_all(copy)?;
            } else if !ignored || entry.size <= ignored_bytes && self.holds(&entry)? {
                ignored_bytes -= if ignored { entry.size } else { 0 };
                fs_err::create_dir_all(copy.parent().unwrap_or(folder))?;
                undo::write_entry(self, &entry, &copy).with_context(|| text::path(&path))?;
            }
        }
        Ok(())
    }

    /// Takes whatever copies are still due at or below `path`, and returns what has none even so.
    /// Call it after a look.
    pub fn hold(&self, path: &Path) -> Result<Vec<Unheld>> {
        self.atomically(|| self.catch_up(&self.waiting(path, usize::MAX >> 1)?, Wait::Fully))?;
        self.unheld(path)
    }

    /// What at or below `path` has no copy. By-products are left out, since they can be made again.
    pub fn unheld(&self, path: &Path) -> Result<Vec<Unheld>> {
        let (first, last) = below(path);
        let mut unheld = self.rows(
            "SELECT path, gap FROM unheld WHERE path = ? OR path >= ? AND path < ?",
            params![bytes(path), first, last],
            read_unheld,
        )?;
        let unwatched = |path: &Path| Unheld {
            path: path.to_owned(),
            gap: Gap::Unwatched,
        };
        let is_watched =
            self.entry_now(path)?.is_some() || path == self.root && !self.is_shared_folder();
        if is_watched {
            let skipped = self.unwatched_below(path)?;
            let lost = skipped
                .iter()
                .flat_map(|path| self.work_among_unwatched(path));
            unheld.extend(lost.map(|path| unwatched(&path)));
        } else if !self.is_held_for_a_call(path)? {
            unheld.extend(
                self.work_among_unwatched(path)
                    .iter()
                    .map(|path| unwatched(path)),
            );
        }
        Ok(unheld)
    }

    /// The gaps that the person has not been told of, which they are now taken to know.
    pub fn take_new_gaps(&self) -> Result<Vec<Unheld>> {
        let mut gaps = Vec::new();
        for gap in [Gap::TooLarge, Gap::NoRoom, Gap::Unreadable, Gap::Unseen] {
            let sql = "SELECT path, gap FROM unheld WHERE gap = ? AND NOT told";
            let new = self.rows(sql, [Packed(gap)], read_unheld)?;
            if !new.is_empty() {
                self.execute("UPDATE unheld SET told = TRUE WHERE gap = ?", [Packed(gap)])?;
            }
            gaps.extend(new);
        }
        Ok(gaps)
    }

    pub fn gaps_of_kind(&self, gap: Gap) -> Result<Vec<PathBuf>> {
        let paths: Vec<StoredPath> =
            self.values("SELECT path FROM unheld WHERE gap = ?", [Packed(gap)])?;
        Ok(paths.into_iter().map(|path| path.0).collect())
    }

    /// Whether an open call has named `path`, and all of it is held.
    fn is_held_for_a_call(&self, path: &Path) -> Result<bool> {
        for open in self.open_calls()? {
            let Some(node) = self
                .node(open.number, path)?
                .filter(|node| node.is_watched())
            else {
                continue;
            };
            let mut nodes = self.nodes_below(open.number, path)?;
            nodes.push((path.to_owned(), node));
            for (path, node) in nodes {
                let is_unseen =
                    node.entry.is_folder() && self.listing(open.number, &path)?.is_none();
                if is_unseen || !self.holds(&node.entry)? {
                    return Ok(false);
                }
            }
            return Ok(true);
        }
        Ok(false)
    }

    /// What is somebody's work at `path`, which is not watched: all of it, unless it is a
    /// by-product, and then the repositories that someone has put in it.
    fn work_among_unwatched(&self, path: &Path) -> Vec<PathBuf> {
        const DEPTH_OF_A_PACKAGE: usize = 2;
        let inside = path.strip_prefix(&self.root).ok();
        let is_by_product = inside.is_some_and(|inside| classes::is_in_by_product(inside, true))
            || crate::look::has_cache_mark(path);
        if path.symlink_metadata().is_err() || crate::look::is_an_order(path) {
            return Vec::new();
        }
        if !is_by_product {
            return vec![path.to_owned()];
        }
        let (mut level, mut repositories) = (vec![path.to_owned()], Vec::new());
        for depth in 0..=DEPTH_OF_A_PACKAGE {
            repositories.extend(
                level
                    .iter()
                    .filter(|folder| folder.join(".git").is_dir())
                    .cloned(),
            );
            if depth < DEPTH_OF_A_PACKAGE {
                let entries = level.iter().flat_map(std::fs::read_dir).flatten().flatten();
                let folders =
                    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
                level = folders.map(|entry| entry.path()).collect();
            }
        }
        repositories
    }
}

fn read_unheld(row: &rusqlite::Row) -> rusqlite::Result<Unheld> {
    Ok(Unheld {
        path: database::path(row, 0)?,
        gap: row.get::<_, Packed<_>>(1)?.0,
    })
}
