//! Untracked files that come in such numbers that they cannot be anyone's work.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::snapshots::Options;

const MOST_FILES: u64 = 2_000;
const MOST_BYTES: u64 = 200 << 20;
/// These hold other people's code.
pub const DEPENDENCY_FOLDERS: &[&str] = &["node_modules", ".venv", "site-packages"];

/// The files that are no part of a flood, and the folders that hold one.
pub(crate) fn drain(
    root: &Path,
    files: Vec<PathBuf>,
    options: &Options,
) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let (mut sized, mut floods) = (Vec::new(), Vec::new());
    for path in files {
        if let Some(folder) = dependency_folder(&path) {
            floods.push(folder.to_owned());
        } else {
            let size = root
                .join(&path)
                .symlink_metadata()
                .map_or(0, |file| file.len());
            // A file that is skipped for its own size adds nothing to its folder's.
            let is_skipped = size > options.max_file_bytes;
            sized.push((path, if is_skipped { 0 } else { size }));
        }
    }
    floods.dedup();
    let most_bytes = MOST_BYTES.max(options.max_file_bytes.saturating_mul(2));
    floods.extend(shed(&mut sized, MOST_FILES, |_| 1));
    floods.extend(shed(&mut sized, most_bytes, |size| size));
    (sized.into_iter().map(|(path, _)| path).collect(), floods)
}

/// Drops the heaviest folders until what is left weighs no more than `limit`, and names them.
fn shed(sized: &mut Vec<(PathBuf, u64)>, limit: u64, weight: fn(u64) -> u64) -> Vec<PathBuf> {
    let mut dropped = Vec::new();
    while sized.iter().map(|(_, size)| weight(*size)).sum::<u64>() > limit {
        let weighed = sized.iter().map(|(path, size)| (&**path, weight(*size)));
        let (folder, whole) = heaviest_folder(weighed.collect());
        sized.retain(|(path, _)| {
            if whole {
                !path.starts_with(&folder)
            } else {
                path.parent() != Some(&folder)
            }
        });
        dropped.push(folder);
    }
    dropped
}

fn dependency_folder(path: &Path) -> Option<&Path> {
    let is_one = |folder: &&Path| DEPENDENCY_FOLDERS.iter().any(|name| folder.ends_with(name));
    path.ancestors().skip(1).filter(is_one).last()
}

/// The narrowest folder that accounts for a flood, and whether that means all below it or only the
/// files directly in it. It follows the heaviest branch for as long as one outweighs the rest.
fn heaviest_folder(mut files: Vec<(&Path, u64)>) -> (PathBuf, bool) {
    let mut folder = PathBuf::new();
    loop {
        let depth = folder.iter().count();
        let mut children = BTreeMap::new();
        for (path, weight) in &files {
            let child = path.parent().and_then(|parent| parent.iter().nth(depth));
            *children.entry(child).or_insert(0) += weight;
        }
        let total: u64 = children.values().sum();
        match children.into_iter().max_by_key(|(_, weight)| *weight) {
            Some((_, weight)) if depth > 0 && weight * 2 <= total => return (folder, true),
            Some((Some(child), _)) => folder.push(child),
            _ => return (folder, false),
        }
        files.retain(|(path, _)| path.starts_with(&folder));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_blamed_on_the_narrowest_folder() {
        let blame = |files: &[(&'static str, u64)]| {
            let (folder, whole) = heaviest_folder(
                files
                    .iter()
                    .map(|(path, weight)| (Path::new(*path), *weight))
                    .collect(),
            );
            (folder.display().to_string(), whole)
        };
        let spread = [("app/main.c", 1), ("app/out/a/x", 5), ("app/out/b/x", 5)];
        assert_eq!(blame(&spread), ("app/out".into(), true));
        assert_eq!(
            blame(&[("x", 5), ("y", 5), ("src/a", 1)]),
            (String::new(), false)
        );
    }
}
