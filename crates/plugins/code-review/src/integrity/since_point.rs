//! A work tree, compared with an earlier point in its timeline.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use checkrein_integrity::{Change, Role};
use checkrein_timeline::{Entry, Kind, Point, Query};

use super::comparison::{Comparison, LARGEST_READ, content_now, placeholder, text_of};
use crate::files::Files;

pub struct SincePoint<'a> {
    files: &'a Files,
    changes: Vec<Change>,
    earlier: BTreeMap<String, Entry>,
    paths: OnceCell<Vec<String>>,
}

impl<'a> SincePoint<'a> {
    /// Compares the files for which `is_wanted` holds.
    pub fn new(
        files: &'a Files,
        point: Point,
        is_wanted: impl Fn(&checkrein_timeline::Change) -> bool,
    ) -> Result<Self> {
        let query = Query {
            since: Some(point),
            until: Some(files.now),
            path: Some(files.tree.root.clone()),
            ..Query::default()
        };
        let text = |entry: &Entry| -> Result<String> {
            if entry.size > LARGEST_READ || !files.timeline.holds(entry)? {
                return Ok(placeholder(&entry.id.to_string()));
            }
            Ok(text_of(&files.timeline.read(entry)?))
        };
        let (mut changes, mut earlier) = (Vec::new(), BTreeMap::new());
        for change in files.timeline.changes(&query)? {
            let path = files.tree.relative(&change.path);
            // A runner reads its settings whether or not git ignores them.
            let is_read = !change.ignored
                || Role::of(&path) == Role::RunnerSettings
                || path.ends_with("conftest.py");
            if !is_read || !files.counts(&change.path) || !is_wanted(&change) {
                continue;
            }
            let [before, after] = [change.before, change.after]
                .map(|entry| entry.filter(|entry| entry.kind == Kind::File));
            let old = before.as_ref().map(text).transpose()?;
            // On a full disk the timeline has no copy, but the file itself is there.
            let new = match &after {
                Some(entry) if !files.timeline.holds(entry)? => {
                    content_now(&files.tree.root, &path)?
                }
                entry => entry.as_ref().map(text).transpose()?,
            };
            if old != new {
                earlier.extend(before.map(|entry| (path.clone(), entry)));
                changes.push(Change { path, old, new });
            }
        }
        Ok(Self {
            files,
            changes,
            earlier,
            paths: OnceCell::new(),
        })
    }
}

impl Comparison for SincePoint<'_> {
    fn root(&self) -> &Path {
        &self.files.tree.root
    }

    fn changes(&self) -> &[Change] {
        &self.changes
    }

    fn paths(&self) -> Result<&[String]> {
        if let Some(paths) = self.paths.get() {
            return Ok(paths);
        }
        let all = self.files.timeline.files_at(self.files.now)?;
        let kept = all.iter().filter(|(path, entry, is_ignored)| {
            !is_ignored && !entry.is_folder() && path.starts_with(self.root())
        });
        Ok(self.paths.get_or_init(|| {
            kept.map(|(path, ..)| self.files.tree.relative(path))
                .collect()
        }))
    }

    fn earlier(&self, path: &str) -> Result<Option<(Vec<u8>, bool)>> {
        let read = |entry: &Entry| Ok((self.files.timeline.read(entry)?, entry.mode & 0o100 != 0));
        self.earlier.get(path).map(read).transpose()
    }
}
