//! What the stash holds.

use std::path::{Path, PathBuf};

use checkrein_base::{classes, os};
use git2::{Commit, FileMode, Repository, TreeWalkMode, TreeWalkResult};

use crate::Checkout;

const REFERENCE: &str = "refs/stash";
/// A stash's parents are the commit that it was made on, the index, and any untracked files.
const UNTRACKED: usize = 2;

/// The untracked files in any stash that are `wanted`, each with its content.
pub fn untracked_files(
    checkout: &Checkout,
    is_wanted: impl Fn(&Path) -> bool,
) -> Vec<(PathBuf, Vec<u8>)> {
    let mut files = Vec::new();
    // Starting libgit2 would be a large share of a hook's time.
    let has_stash = checkout.common_dir.join("logs").join(REFERENCE).exists();
    let Some(Ok(repository)) = has_stash.then(|| checkout.repository()) else {
        return files;
    };
    let stashes = all(&repository).unwrap_or_default();
    for tree in stashes
        .iter()
        .flat_map(|stash| stash.parent(UNTRACKED)?.tree())
    {
        // A stash that cannot be read here cannot be printed by git either.
        let _ = tree.walk(TreeWalkMode::PreOrder, |folder, entry| {
            let name = os::path_from_bytes(entry.name_bytes());
            if classes::is_dependency_folder(name.as_os_str()) {
                return TreeWalkResult::Skip;
            }
            let path = checkout.root.join(folder).join(name);
            if is_wanted(&path)
                && let Ok(blob) = repository.find_blob(entry.id())
            {
                files.push((path, blob.content().to_vec()));
            }
            TreeWalkResult::Ok
        });
    }
    files
}

/// The ids of the stashes that hold something which the working files do not. `None` if that cannot be told.
pub fn unapplied(checkout: &Checkout) -> Option<Vec<String>> {
    let repository = checkout.repository().ok()?;
    let mut ids = Vec::new();
    for stash in all(&repository).ok()? {
        if !is_applied(&repository, &checkout.root, &stash).ok()? {
            ids.push(stash.id().to_string());
        }
    }
    Some(ids)
}

fn all(repository: &Repository) -> Result<Vec<Commit<'_>>, git2::Error> {
    let log = repository.reflog(REFERENCE)?;
    let ids = log.iter().map(|entry| entry.id_new());
    ids.map(|id| repository.find_commit(id)).collect()
}

fn is_applied(repository: &Repository, root: &Path, stash: &Commit) -> Result<bool, git2::Error> {
    let base = stash.parent(0)?.tree()?;
    let mut parts = vec![
        (Some(&base), stash.tree()?),
        (Some(&base), stash.parent(1)?.tree()?),
    ];
    if stash.parent_count() > UNTRACKED {
        parts.push((None, stash.parent(UNTRACKED)?.tree()?));
    }
    for (before, after) in parts {
        for change in repository
            .diff_tree_to_tree(before, Some(&after), None)?
            .deltas()
        {
            let file = change.new_file();
            let stashed = repository.find_blob(file.id()).ok();
            let path = root.join(file.path().unwrap_or(Path::new("")));
            let is_program = file.mode() == FileMode::BlobExecutable;
            if file.exists() != stashed.is_some()
                || os::is_executable(&path) == Some(!is_program)
                || fs_err::read(path).ok().as_deref() != stashed.as_ref().map(git2::Blob::content)
            {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
