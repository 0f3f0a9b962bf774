//! The files that evidence is tied to, as the timeline has them.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use checkrein_base::globs::Glob;
use checkrein_base::paths::HARNESS;
use checkrein_base::{os, text};
use checkrein_git::{Project, records};
use checkrein_plans::{LAYOUTS, TrackerSettings};
use checkrein_timeline::{Change, Entry, Gap, Kind, Point, Query, Timeline};
use git2::{ObjectFormat, ObjectType, Oid};

use crate::testing::Copy;
use crate::work_tree::WorkTree;

/// A copy gets no more than this of the files that git ignores, such as data.
const MOST_IGNORED_BYTES: u64 = 200 << 20;
/// Files of the person's own tools, which no test reads.
const TOOL_FILES: &[&str] = &["settings.local.json", ".swp", ".swo"];

/// A work tree at one moment. Ignored files, by-products and plans are no part of it, so ticking one
/// task does not spoil the evidence for the next.
pub struct Files {
    pub tree: WorkTree,
    pub timeline: Timeline,
    pub now: Point,
    plans: Vec<Glob>,
    /// Plans that were named for this one command.
    pub named_plans: Vec<PathBuf>,
    digest: OnceCell<String>,
}

impl Files {
    /// Looks at the work tree that holds `directory`.
    pub fn look(directory: &Path) -> Result<Self> {
        Self::as_last_seen(directory)?.look_again()
    }

    /// For a hook whose event has been looked at already.
    pub fn as_last_seen(directory: &Path) -> Result<Self> {
        Self::in_timeline(directory, None)
    }

    /// A repository inside another can be in two timelines, and a moment means something in only
    /// one. `root` names that one.
    pub fn in_timeline(directory: &Path, root: Option<&Path>) -> Result<Self> {
        let tree = WorkTree::around(directory);
        let project = Project::locate(std::slice::from_ref(&tree.root));
        let timeline = match root {
            Some(root) => checkrein_observer::store(&project)?.open(root)?,
            None => checkrein_observer::here(&project)?,
        };
        let usual = LAYOUTS.iter().map(|layout| layout.glob.to_owned());
        let configured = TrackerSettings::load(&project).globs();
        let globs = usual.chain(configured).map(|glob| format!("**/{glob}"));
        Ok(Self {
            now: timeline.now()?,
            plans: globs
                .filter_map(|glob| Glob::anchored(&glob).ok())
                .collect(),
            named_plans: Vec::new(),
            digest: OnceCell::new(),
            tree,
            timeline,
        })
    }

    pub fn look_again(self) -> Result<Self> {
        self.timeline.look()?;
        self.moved_on()
    }

    /// As of the timeline's latest look.
    pub fn moved_on(self) -> Result<Self> {
        Ok(Self {
            now: self.timeline.now()?,
            digest: OnceCell::new(),
            ..self
        })
    }

    /// A digest of the sizes and times of the files that the person keeps out of the timeline, and
    /// that git does not ignore. Tests may depend on them all the same.
    pub fn excluded_stamps(&self) -> Result<String> {
        let (exclude, mut stamps) = (&self.timeline.store().limits.exclude, String::new());
        if let Some(checkout) = self.tree.checkout.as_ref().filter(|_| !exclude.is_empty()) {
            let listing = checkout
                .git(["ls-files", "-zco", "--exclude-standard"])
                .bytes()?;
            let paths = records(&listing).map(|path| checkout.root.join(os::path_from_bytes(path)));
            for path in BTreeSet::from_iter(paths) {
                let inside = path.strip_prefix(self.timeline.root()).unwrap_or(&path);
                if exclude.iter().any(|glob| glob.covers(inside)) && !self.is_aside(&path) {
                    let stamp = path
                        .metadata()
                        .ok()
                        .map(|file| (file.len(), file.modified().ok()));
                    stamps += &format!("{} {stamp:?}\0", inside.display());
                }
            }
        }
        Ok(text::digest(stamps))
    }

    /// Whether some files were not looked at, so that a change may have gone unseen.
    pub fn is_partial(&self) -> Result<bool> {
        Ok(
            self.timeline.is_shared_folder()
                || !self.timeline.gaps_of_kind(Gap::Unseen)?.is_empty(),
        )
    }

    /// The absolute paths that differ from `point`, or from the timeline's start.
    pub fn changed_since(&self, point: Option<Point>) -> Result<Vec<PathBuf>> {
        let changes = self.changes(Query {
            since: point,
            ..Query::default()
        })?;
        Ok(changes.into_iter().map(|change| change.path).collect())
    }

    pub fn changes(&self, query: Query) -> Result<Vec<Change>> {
        let mut changes = self.timeline.changes(&Query {
            until: Some(self.now),
            path: Some(self.tree.root.clone()),
            ..query
        })?;
        changes
            .retain(|change| !change.ignored && !change.is_folder() && self.counts(&change.path));
        Ok(changes)
    }

    /// Whether evidence is tied to a file that git does not ignore.
    pub fn counts(&self, path: &Path) -> bool {
        !self.is_aside(path) && !self.named_plans.iter().any(|plan| plan == path)
    }

    /// Twelve characters that are the same for the same content, in every worktree and release.
    pub fn digest(&self) -> Result<&str> {
        if let Some(digest) = self.digest.get() {
            return Ok(digest);
        }
        let digest = self.digest_at(self.now)?;
        Ok(self.digest.get_or_init(|| digest))
    }

    pub fn digest_at(&self, point: Point) -> Result<String> {
        let mut files = Vec::new();
        for (path, entry, is_ignored) in self.timeline.files_at(point)? {
            if !is_ignored && !entry.is_folder() && !self.is_aside(&path) {
                files.push((self.tree.relative(&path), entry));
            }
        }
        files.sort_unstable_by(|first, second| first.0.cmp(&second.0));
        let stored_form = format!("{}\0{}", tree_id(&files, 0)?, self.excluded_stamps()?);
        Ok(text::digest(stored_form)[..12].to_owned())
    }

    /// A private copy of the work tree as it was at `point`. By-products, of which the timeline has
    /// no past, are borrowed: with a `time`, only if they have not changed since.
    pub fn copy(&self, point: Point, time: Option<SystemTime>) -> Result<Copy> {
        let copy = Copy::empty(&self.tree.root)?;
        self.timeline
            .copy_to(point, &self.tree.root, copy.path(), MOST_IGNORED_BYTES)?;
        match time {
            Some(time) => copy.borrow_ignored_from_before(time)?,
            None => copy.borrow_ignored()?,
        }
        Ok(copy)
    }

    fn is_aside(&self, path: &Path) -> bool {
        let Ok(inside) = path.strip_prefix(&self.tree.root) else {
            return true;
        };
        let is_in = |folders: [&str; 2]| {
            inside
                .iter()
                .any(|part| folders.iter().any(|name| part == *name))
        };
        let name = inside.file_name().unwrap_or_default().to_string_lossy();
        let is_a_plan = || {
            is_in(["_harness", ".planning"]) || self.plans.iter().any(|plan| plan.matches(inside))
        };
        is_in([HARNESS, ".git"])
            || name.ends_with(".md") && is_a_plan()
            || name.starts_with(".coverage.")
            || TOOL_FILES.iter().any(|ending| name.ends_with(ending))
    }
}

/// Git's name for a tree of these files, which are sorted and share their first `shared` bytes.
fn tree_id(mut files: &[(String, Entry)], shared: usize) -> Result<Oid> {
    let mut listing = Vec::new();
    while let Some((path, entry)) = files.first() {
        let (mode, name, id, count) = match path[shared..].split_once('/') {
            Some((folder, _)) => {
                let start = &path[..=shared + folder.len()];
                let count = files.partition_point(|(other, _)| other.starts_with(start));
                (
                    "40000",
                    folder,
                    tree_id(&files[..count], start.len())?,
                    count,
                )
            }
            None => {
                let mode = match entry.kind {
                    Kind::Link => "120000",
                    _ if entry.mode & 0o100 != 0 => "100755",
                    _ => "100644",
                };
                (
                    mode,
                    &path[shared..],
                    checkrein_git::object_id(&entry.id.to_string())?,
                    1,
                )
            }
        };
        listing.extend([mode.as_bytes(), b" ", name.as_bytes(), b"\0", id.as_bytes()].concat());
        files = &files[count..];
    }
    Ok(Oid::hash_object_ext(
        ObjectType::Tree,
        &listing,
        ObjectFormat::Sha1,
    )?)
}
