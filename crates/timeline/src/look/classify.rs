//! Decides what is watched: everything but by-products. Git is asked only about entries that are
//! new, or whose answer may have changed.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use checkrein_base::classes::{self, ByProduct};
use checkrein_base::paths::HARNESS;
use checkrein_git::{Checkout, records};

use super::listing::{Node, Watch};
use super::walk::{Difference, Listed};
use crate::{Limits, git, undo};

/// With more entries than this to ask about, it pays to rule out the tracked ones first.
const MANY: usize = 100;

pub(super) struct Repository {
    checkout: Checkout,
    pub has_new_index: bool,
    /// Sorted, from the top. `None` if git could not say.
    tracked: OnceLock<Option<Vec<Vec<u8>>>>,
}

impl Repository {
    pub fn new(checkout: Checkout) -> Self {
        Self {
            checkout,
            has_new_index: false,
            tracked: OnceLock::new(),
        }
    }

    pub fn at(top: &Path, known: Option<&git::State>) -> Option<Self> {
        let checkout = git::checkout_at(top)?;
        Some(Self {
            has_new_index: known.is_none_or(|known| known.has_other_index(&checkout)),
            ..Self::new(checkout)
        })
    }

    /// Changes with the repository's own ignore rules.
    pub fn rules(&self) -> u64 {
        git::stamp_of(&self.checkout.common_dir.join("info/exclude"))
    }

    fn tracks(&self, path: &Path, is_folder: bool) -> Option<bool> {
        let list = || {
            let output = self.checkout.git(["ls-files", "-z"]).bytes().ok()?;
            Some(records(&output).map(<[u8]>::to_vec).collect())
        };
        let tracked = self.tracked.get_or_init(list).as_ref()?;
        let mut name = self.checkout.name_of(path);
        if tracked.binary_search(&name).is_ok() {
            return Some(true);
        }
        name.push(b'/');
        let next = tracked.get(tracked.partition_point(|other| *other < name));
        Some(is_folder && next.is_some_and(|next| next.starts_with(&name)))
    }

    /// Those of `paths` that an ignore rule covers.
    fn with_a_rule(&self, mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
        if paths.len() > MANY {
            paths.retain(|path| self.tracks(path, false) != Some(true));
        }
        // If git fails, nothing counts as ignored, and so more is held and not less.
        self.checkout
            .with_an_ignore_rule(&paths)
            .unwrap_or_default()
    }
}

pub(super) fn all(folders: &mut [Listed], root: &Path, limits: &Limits) {
    let with_a_rule = ask_about_rules(folders);
    for listed in folders {
        for difference in &listed.differences {
            let Some(mut node) = listed.listing.nodes.get(&difference.name).copied() else {
                continue;
            };
            let path = listed.path(&difference.name);
            if needs_asking(listed, difference) {
                node.has_rule = listed.visit.has_rule || with_a_rule.contains(&path);
            }
            // A new ignore rule must not take the copies of files that were someone's work until now.
            let was_work = (difference.old)
                .is_some_and(|old| old.watch == Watch::All && old.entry.kind == node.entry.kind);
            let is_by_product = listed.visit.tracked_only
                || is_by_product(&path, &node, node.has_rule && !was_work);
            if is_by_product || node.has_rule {
                node.is_tracked = is_tracked(listed, difference, &path, &node);
            }
            node.watch = if is_off_limits(&path, root, limits) {
                Watch::Nothing
            } else if listed.visit.is_forced {
                Watch::All
            } else if is_linked_worktree(&path, &node) || is_by_product && !node.is_tracked {
                Watch::Nothing
            } else if is_by_product && node.entry.is_folder() {
                Watch::TrackedOnly
            } else {
                Watch::All
            };
            listed.listing.nodes.insert(difference.name.clone(), node);
        }
    }
}

fn needs_asking(listed: &Listed, difference: &Difference) -> bool {
    let node = listed.listing.nodes.get(&difference.name);
    node.is_some_and(|node| {
        listed.has_new_rules
            || difference
                .old
                .is_none_or(|old| old.entry.kind != node.entry.kind)
    })
}

/// One question for each repository.
fn ask_about_rules(folders: &[Listed]) -> HashSet<PathBuf> {
    let mut questions = BTreeMap::<&Path, (&Arc<Repository>, Vec<PathBuf>)>::new();
    for listed in folders.iter().filter(|listed| !listed.visit.has_rule) {
        let Some(repository) = &listed.visit.repository else {
            continue;
        };
        let (_, paths) = questions
            .entry(&repository.checkout.root)
            .or_insert((repository, Vec::new()));
        let asked = listed
            .differences
            .iter()
            .filter(|difference| needs_asking(listed, difference));
        paths.extend(asked.map(|difference| listed.path(&difference.name)));
    }
    let answers = questions.into_values();
    answers
        .flat_map(|(repository, paths)| repository.with_a_rule(paths))
        .collect()
}

fn is_tracked(listed: &Listed, difference: &Difference, path: &Path, node: &Node) -> bool {
    let Some(repository) = &listed.visit.repository else {
        return false;
    };
    let was_asked = difference
        .old
        .is_some_and(|old| old.has_rule || old.is_tracked || !old.is_watched());
    if was_asked && !listed.has_new_index() && !needs_asking(listed, difference) {
        return node.is_tracked;
    }
    let answer = repository.tracks(path, node.entry.is_folder());
    answer.unwrap_or(node.is_tracked)
}

fn is_by_product(path: &Path, node: &Node, is_ignored: bool) -> bool {
    let is_folder = node.entry.is_folder();
    match classes::by_product(path.file_name().unwrap_or_default(), is_folder) {
        ByProduct::Always => true,
        ByProduct::WhereIgnored if is_ignored && !may_hold_results(path) => true,
        ByProduct::WhereIgnored | ByProduct::No => is_folder && has_cache_mark(path),
    }
}

/// People's own scripts write to `out` as often as a build does, so it takes a build tool beside it.
fn may_hold_results(path: &Path) -> bool {
    const BUILDS: &[&str] = &[
        "package.json", "tsconfig.json", "CMakeLists.txt", "BUILD.gn", "build.gradle",
        "build.gradle.kts", "pom.xml", "build.mill", "foundry.toml", "Android.bp",
    ];
    path.ends_with("out") && !BUILDS.iter().any(|name| path.with_file_name(name).exists())
}

/// Whether a folder says of itself that it is a cache, or a Python environment.
pub(crate) fn has_cache_mark(folder: &Path) -> bool {
    [classes::CACHE_MARK, "pyvenv.cfg"]
        .iter()
        .any(|mark| folder.join(mark).exists())
}

fn is_linked_worktree(path: &Path, node: &Node) -> bool {
    node.entry.is_folder()
        && path.join(".git").is_file()
        && git::checkout_at(path).is_some_and(|checkout| checkout.is_linked_worktree())
}

pub(super) fn is_off_limits(path: &Path, root: &Path, limits: &Limits) -> bool {
    let is_excluded = |inside| limits.exclude.iter().any(|glob| glob.covers(inside));
    limits.private.iter().any(|folder| path.starts_with(folder))
        || path.strip_prefix(root).is_ok_and(is_excluded)
        // A folder that a call names may hold the project, which is watched already.
        || path == root
        || is_an_order(path)
        || undo::is_draft(path)
}

/// The halt switch and steering notes are orders, not work: an undo must not repeat or lift them.
pub(crate) fn is_an_order(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let is_in_harness = path
        .parent()
        .is_some_and(|folder| folder.ends_with(HARNESS));
    is_in_harness && (name == b"STOP" || name.starts_with(b"STEER."))
}
