//! The exact bytes of files whose line endings or encoding git converts as it stores them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use checkrein_git::Checkout;
use checkrein_git::status::Blob;
use git2::{ObjectType, Oid, Repository};

use crate::snapshots::scratch_index::path_list;
use crate::snapshots::{Gap, GapKind};

/// Filters that give the file back whole on checkout.
const LOSSLESS_FILTERS: &[&[u8]] = &[b"lfs", b"git-crypt", b"crypt"];
/// As many paths as fit a command line on any system.
const BATCH: usize = 100;

/// Those of `paths` whose bytes are not what `tree` holds, each with its mode.
pub(crate) fn converted<'a>(
    checkout: &Checkout,
    repository: &Repository,
    tree: Oid,
    paths: &'a [PathBuf],
) -> Result<Vec<(&'a Path, i32)>> {
    let tree = repository.find_tree(tree)?;
    let differing = |path: &'a PathBuf| {
        let (entry, file) = (tree.get_path(path).ok()?, checkout.root.join(path));
        file.symlink_metadata()
            .ok()
            .filter(|metadata| metadata.is_file())?;
        let exact = Oid::hash_file_ext(ObjectType::Blob, file, repository.object_format()).ok()?;
        (exact != entry.id()).then(|| (path.as_path(), entry.filemode()))
    };
    Ok(paths.iter().filter_map(differing).collect())
}

/// A filter is never bypassed, since it may be there to encrypt. One that may lose content is
/// added to `gaps` instead.
pub(crate) fn store<'a>(
    checkout: &Checkout,
    mut files: Vec<(&'a Path, i32)>,
    gaps: &mut Vec<Gap>,
) -> Result<Vec<(&'a Path, Blob)>> {
    files.retain(|(path, _)| gaps.iter().all(|gap| gap.path != *path));
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let attributes = checkout
        .git(["check-attr", "-z", "--stdin", "filter"])
        .input(path_list(files.iter().map(|(path, _)| path)))
        .bytes()?;
    let filters = attributes.split(|&byte| byte == 0).skip(2).step_by(3);
    let mut unfiltered = Vec::new();
    for ((path, mode), filter) in files.into_iter().zip(filters) {
        match filter {
            b"unspecified" | b"unset" => unfiltered.push((path, mode)),
            _ if LOSSLESS_FILTERS.iter().any(|name| filter.starts_with(name)) => {}
            _ => gaps.push(Gap::new(path, GapKind::Filtered)),
        }
    }
    let mut exact = Vec::new();
    for batch in unfiltered.chunks(BATCH) {
        let store = checkout.git(["hash-object", "-w", "--no-filters", "--"]);
        let ids = store.args(batch.iter().map(|(path, _)| path)).text()?;
        for ((path, mode), id) in batch.iter().zip(ids.lines()) {
            let (mode, id) = (format!("{mode:o}"), id.to_owned());
            exact.push((*path, Blob { mode, id }));
        }
    }
    Ok(exact)
}
