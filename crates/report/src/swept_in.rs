//! The person's unfinished work, which an agent's `git commit -a` takes along.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use checkrein_base::{os, paths, text};
use checkrein_git::{Checkout, records};
use checkrein_timeline::{Entry, Step, Timeline};

/// The files in which `commits` hold changes that `steps` did not make. `commits` has an id on each
/// line, the oldest first.
pub fn files(
    checkout: &Checkout,
    commits: String,
    timeline: &Timeline,
    steps: &[Step],
) -> Result<BTreeSet<String>> {
    let mut as_found = BTreeMap::new();
    for change in steps.iter().flat_map(|step| &step.files) {
        as_found.entry(&change.path).or_insert(change.before);
    }
    let list = checkout.git([
        "diff-tree", "--stdin", "-r", "-z", "--root", "--no-commit-id", "--raw",
    ]);
    let listing = list.input(commits.into_bytes()).bytes()?;
    // Each file's object before the first of them, and after the last.
    let mut objects = BTreeMap::new();
    for entry in Vec::from_iter(records(&listing)).chunks_exact(2) {
        let fields = String::from_utf8_lossy(entry[0]);
        if let [_, _, old, new, ..] = Vec::from_iter(fields.split(' '))[..] {
            let both = objects.entry(os::path_from_bytes(entry[1]));
            both.or_insert_with(|| (old.to_owned(), String::new())).1 = new.to_owned();
        }
    }
    let repository = checkout.repository().ok();
    let read = |object: &str| {
        let id = checkrein_git::object_id(object).ok()?;
        Some(repository.as_ref()?.find_blob(id).ok()?.content().to_vec())
    };
    let has_earlier_lines = |found: Entry, (old, new): &(String, String)| {
        let found = timeline.read(&found).unwrap_or_default();
        let [old, new] = [old, new].map(|object| read(object).unwrap_or_default());
        let (old, new) = (lines(&old), lines(&new));
        lines(&found)
            .difference(&old)
            .any(|line| new.contains(line))
    };
    let mut files = BTreeSet::new();
    for (path, objects) in &objects {
        let full = checkout.root.join(path);
        // A folder is a submodule, whose own commits are listed.
        if full.is_dir() || path.starts_with(paths::HARNESS) {
            continue;
        }
        let is_swept_in = as_found
            .get(&full)
            .is_none_or(|found| found.is_some_and(|found| has_earlier_lines(found, objects)));
        files.extend(is_swept_in.then(|| text::path(path)));
    }
    Ok(files)
}

fn lines(content: &[u8]) -> HashSet<&[u8]> {
    let lines = content.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
    lines.filter(|line| !line.is_empty()).collect()
}
