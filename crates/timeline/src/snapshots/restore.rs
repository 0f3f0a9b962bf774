//! Putting the files back as a snapshot has them. Only a file that the present snapshot holds, as
//! it now is, is ever overwritten or removed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use checkrein_base::{os, text};
use checkrein_git::status::Blob;
use checkrein_git::{Checkout, object_id, records};
use git2::{Oid, Repository};

use crate::snapshots::scratch_index::{ScratchIndex, path_list};
use crate::snapshots::{GapKind, Options, Saved, Snapshot, save};

#[derive(Debug)]
pub struct Restored {
    /// How things stood just before.
    pub before: Saved,
    pub written: Vec<PathBuf>,
    pub removed: Vec<PathBuf>,
    /// They differ from the snapshot, but changing them would lose something.
    pub left_alone: Vec<PathBuf>,
    /// The snapshot skipped them, and they have gone since.
    pub missing: Vec<PathBuf>,
    /// Why some files could not be changed. The others were.
    pub failures: Vec<String>,
}

struct Difference {
    path: PathBuf,
    is_there: bool,
    wanted: Option<Blob>,
}

/// Restores all files, or those at or below `paths`, which start from the root of the work tree.
pub fn restore(
    checkout: &Checkout,
    target: &Snapshot,
    paths: &[PathBuf],
    why: &str,
    options: &Options,
) -> Result<Restored> {
    let before = save(checkout, why, options)
        .context("nothing was restored, as the present cannot be saved")?;
    let repository = checkout.repository()?;
    let present = before.snapshot.trees;
    for path in paths.iter().filter(|path| !path.as_os_str().is_empty()) {
        let is_in = |tree| entry(&repository, tree, path).is_some();
        ensure!(
            is_in(target.trees.files) || is_in(present.files),
            "{} holds no {}",
            target.name,
            text::path(path)
        );
    }
    let is_asked =
        |file: &Path| paths.is_empty() || paths.iter().any(|path| file.starts_with(path));
    let mut differences = differences(checkout, present.exact(), target.trees.exact())?;
    let forerunners = forerunners(checkout, present.files, target)?;
    differences.retain(|difference| {
        is_asked(&difference.path) && !crate::look::is_an_order(&difference.path)
    });
    let mut unheld = unheld(checkout, &repository, present.files, &differences)?;
    for gap in &before.gaps {
        // Naming such a file is consent to lose what its filter strips.
        if gap.kind == GapKind::Filtered && !paths.contains(&gap.path) {
            unheld.insert(gap.path.clone());
        }
    }
    let (spared, differences): (Vec<_>, Vec<_>) = differences.into_iter().partition(|difference| {
        let was_skipped = target
            .skipped
            .iter()
            .any(|path| difference.path.starts_with(path));
        unheld.contains(&difference.path)
            || forerunners.contains(&difference.path)
            || (difference.wanted.is_none() && was_skipped)
    });
    let mut restored = Restored {
        before,
        written: Vec::new(),
        removed: Vec::new(),
        left_alone: spared
            .into_iter()
            .map(|difference| difference.path)
            .collect(),
        missing: Vec::new(),
        failures: Vec::new(),
    };
    // With the old ignore rules back, a file that was only ignored then is not taken for a new one.
    let (rules, rest): (Vec<_>, Vec<_>) = differences
        .into_iter()
        .partition(|difference| difference.path.ends_with(".gitignore"));
    for step in [rules, rest] {
        // From here on files change, so the caller must learn what did, and how to go back.
        let removed = restored.remove(checkout, &step);
        let done = removed.and_then(|()| restored.write(checkout, &repository, target, &step));
        restored
            .failures
            .extend(done.err().map(|error| format!("{error:#}")));
        if !restored.failures.is_empty() {
            break;
        }
    }
    let is_held = |path: &&PathBuf| entry(&repository, target.trees.files, path).is_some();
    let unrestored = restored.left_alone.iter().filter(is_held);
    let unrestored: Vec<_> = unrestored
        .map(|path| format!("{} was left alone", text::path(path)))
        .collect();
    restored.failures.extend(unrestored);
    let is_gone =
        |path: &&PathBuf| is_asked(path) && checkout.root.join(path).symlink_metadata().is_err();
    restored.missing = target.skipped.iter().filter(is_gone).cloned().collect();
    Ok(restored)
}

impl Restored {
    fn remove(&mut self, checkout: &Checkout, differences: &[Difference]) -> Result<()> {
        let doomed = differences
            .iter()
            .filter(|difference| difference.wanted.is_none());
        let doomed: Vec<_> = doomed.map(|difference| &difference.path).collect();
        // The prefix keeps a name that starts with a colon from being read as a pattern.
        let asked = path_list(doomed.iter().map(|path| Path::new(".").join(path)));
        let check = checkout.git(["check-ignore", "--no-index", "-z", "--stdin"]);
        let ignored = check.input(asked).output()?.stdout;
        let ignored: HashSet<_> = records(&ignored).map(os::path_from_bytes).collect();
        for path in doomed {
            if ignored.contains(&Path::new(".").join(path)) {
                self.left_alone.push(path.clone());
            } else if let Err(error) = fs_err::remove_file(checkout.root.join(path)) {
                self.failures.push(error.to_string());
            } else {
                let _ = remove_emptied_folders(&checkout.root, path);
                self.removed.push(path.clone());
            }
        }
        Ok(())
    }

    fn write(
        &mut self,
        checkout: &Checkout,
        repository: &Repository,
        target: &Snapshot,
        differences: &[Difference],
    ) -> Result<()> {
        let mut due = Vec::new();
        for Difference {
            path,
            is_there,
            wanted,
        } in differences
        {
            let Some(blob) = wanted else { continue };
            if *is_there || is_free(&checkout.root, path) {
                due.push((path, blob, checkout.root.join(path).symlink_metadata()));
            } else {
                self.left_alone.push(path.clone());
            }
        }
        if due.is_empty() {
            return Ok(());
        }
        let index = ScratchIndex::empty(checkout)?;
        index.put(due.iter().map(|(path, blob, _)| (path.as_path(), *blob)))?;
        if let Err(error) = index.git(["checkout-index", "--all", "--force"]).bytes() {
            self.failures.push(error.to_string());
            let unwritten = index.differing_files()?;
            due.retain(|(path, ..)| !unwritten.contains(*path));
        }
        self.written
            .extend(due.iter().map(|(path, ..)| (*path).clone()));
        for (path, blob, earlier) in due {
            let file = checkout.root.join(path);
            let converted = entry(repository, target.trees.files, path).as_ref() != Some(blob);
            if converted && target.trees.verbatim.is_some() {
                let exact = repository.find_blob(object_id(&blob.id)?)?;
                fs_err::write(&file, exact.content())?;
            }
            if let Ok(earlier) = earlier {
                keep_private(&file, &earlier)?;
            }
        }
        Ok(())
    }
}

/// Stops at the first folder above `file` that holds anything. A shell that stands in a removed
/// folder stops working, so this process's own stays too.
fn remove_emptied_folders(root: &Path, file: &Path) -> std::io::Result<()> {
    let here = std::env::current_dir().unwrap_or_default();
    file.ancestors()
        .skip(1)
        .map(|folder| root.join(folder))
        .take_while(|folder| *folder != root && *folder != here)
        .try_for_each(std::fs::remove_dir)
}

/// git stores only the executable bit, and would open a private file to all.
#[cfg(unix)]
fn keep_private(file: &Path, earlier: &std::fs::Metadata) -> Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let now = fs_err::symlink_metadata(file)?;
    if now.is_file() && earlier.is_file() {
        let access = earlier.permissions().mode() & 0o666;
        let execute = now.permissions().mode() & (access >> 2) & 0o111;
        fs_err::set_permissions(file, PermissionsExt::from_mode(access | execute))?;
    }
    Ok(())
}

#[cfg(not(unix))]
fn keep_private(_: &Path, _: &std::fs::Metadata) -> Result<()> {
    Ok(())
}

/// Whether a file can be made at `path` without git clearing anything out of the way.
fn is_free(root: &Path, path: &Path) -> bool {
    let is_folder_or_absent = |above: &Path| {
        root.join(above)
            .symlink_metadata()
            .map_or(true, |metadata| metadata.is_dir())
    };
    let file = root.join(path);
    path.ancestors().skip(1).all(is_folder_or_absent)
        && (file.symlink_metadata().is_err() || remove_if_hollow(&file).is_ok())
}

/// Removes a folder that holds nothing but folders.
fn remove_if_hollow(folder: &Path) -> std::io::Result<()> {
    if folder.symlink_metadata()?.is_dir() {
        std::fs::read_dir(folder)?.try_for_each(|entry| remove_if_hollow(&entry?.path()))?;
    }
    std::fs::remove_dir(folder)
}

fn differences(checkout: &Checkout, from: Oid, to: Oid) -> Result<Vec<Difference>> {
    let diff = checkout.git(["diff-tree", "-r", "-z", "--no-renames", "--no-abbrev"]);
    let output = diff.args([from.to_string(), to.to_string()]).bytes()?;
    let mut records = records(&output);
    let mut differences = Vec::new();
    while let (Some(header), Some(path)) = (records.next(), records.next()) {
        let header = String::from_utf8_lossy(header);
        // A submodule's files are not in the snapshot, so there is nothing to put back.
        if let [old_mode, mode, _, id, status] = header.split(' ').collect::<Vec<_>>()[..]
            && old_mode != ":160000"
            && mode != "160000"
        {
            differences.push(Difference {
                path: os::path_from_bytes(path),
                is_there: status != "A",
                wanted: (status != "D").then(|| Blob {
                    mode: mode.to_owned(),
                    id: id.to_owned(),
                }),
            });
        }
    }
    Ok(differences)
}

/// Files that were made before `target`, which has them under no name. They were ignored or skipped
/// then, or were moved in from elsewhere, so they are not new work.
fn forerunners(checkout: &Checkout, present: Oid, target: &Snapshot) -> Result<HashSet<PathBuf>> {
    let added = checkout.git([
        "diff-tree", "-r", "-z", "-M", "--diff-filter=A", "--name-only",
    ]);
    let added = added.args([target.trees.files, present].map(|tree| tree.to_string()));
    let is_older = |path: &PathBuf| {
        let made = checkout
            .root
            .join(path)
            .symlink_metadata()
            .and_then(|file| file.created());
        made.is_ok_and(|made| made < target.time.into())
    };
    Ok(records(&added.bytes()?)
        .map(os::path_from_bytes)
        .filter(is_older)
        .collect())
}

/// Paths where the disk is not what `present` says: outside the sparse cone, marked
/// assume-unchanged, or edited in the last instant.
fn unheld(
    checkout: &Checkout,
    repository: &Repository,
    present: Oid,
    differences: &[Difference],
) -> Result<HashSet<PathBuf>> {
    let held: Vec<_> = differences
        .iter()
        .filter_map(|difference| {
            Some((
                difference.path.as_path(),
                entry(repository, present, &difference.path)?,
            ))
        })
        .filter(|(_, blob)| blob.mode != "40000")
        .collect();
    let index = ScratchIndex::empty(checkout)?;
    index.put(held.iter().map(|(path, blob)| (*path, blob)))?;
    index.differing_files()
}

fn entry(repository: &Repository, tree: Oid, path: &Path) -> Option<Blob> {
    let entry = repository.find_tree(tree).ok()?.get_path(path).ok()?;
    Some(Blob {
        mode: format!("{:o}", entry.filemode()),
        id: entry.id().to_string(),
    })
}
