//! A fingerprint of what a work tree holds, for telling whether anything changed, and what.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use checkrein_base::paths::HARNESS;
use checkrein_base::text;
use checkrein_git::{Checkout, object_id};
use git2::{FileMode, ObjectType, Oid, Repository};
use serde::{Deserialize, Serialize};

use crate::scratch_index::ScratchIndex;
use crate::stamps::Stamps;
use crate::{Options, Trees, capture};

/// Equal when the content is the same, whatever was staged or committed in between. Ignored files
/// and `.harness/` never count.
///
/// What a snapshot skips counts by size and modification time, as does every file outside git.
/// Adding such a file to git gives another fingerprint, but [`Self::changed_since`] omits it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contents {
    tree: Option<String>,
    stamps: Stamps,
}

impl Contents {
    /// Of the whole work tree that holds `directory` or, outside git, of `directory`.
    pub fn of(directory: &Path) -> Result<Self> {
        let Some(checkout) = Checkout::of_project(directory) else {
            let stamps = Stamps::of_folder(directory);
            return Ok(Self { tree: None, stamps });
        };
        let capture = capture(&checkout, &Options::default())?;
        let tree = without_harness(&checkout.repository()?, capture.trees.files)?;
        Ok(Self {
            tree: Some(tree.to_string()),
            stamps: Stamps::of_gaps(&checkout, &capture.gaps)?,
        })
    }

    /// What the work tree held when it was a clean checkout of `commit`.
    pub fn of_commit(checkout: &Checkout, commit: Option<Oid>) -> Result<Self> {
        let repository = checkout.repository()?;
        let files = Trees::of_commit(&repository, commit)?.files;
        Ok(Self {
            tree: Some(without_harness(&repository, files)?.to_string()),
            stamps: Stamps::default(),
        })
    }

    /// What was committed at `time`, or now if that is not known.
    pub fn committed_at(checkout: &Checkout, time: Option<SystemTime>) -> Result<Self> {
        let commit = time.and_then(|time| head_at(checkout, time));
        Self::of_commit(checkout, commit.or_else(|| checkout.head()))
    }

    /// Writes the files whose content is known into `folder`, which is outside the work tree.
    pub fn copy_to(&self, checkout: &Checkout, folder: &Path) -> Result<()> {
        let tree = self
            .tree
            .as_deref()
            .context("no content is kept outside git")?;
        let index = ScratchIndex::empty(checkout)?;
        index.git(["read-tree", tree]).bytes()?;
        let write = index.git(["checkout-index", "--all", "--prefix"]);
        write.args([folder.join("")]).bytes().map(drop)
    }

    /// Twelve characters that are the same in every release.
    pub fn digest(&self) -> String {
        let tree = self.tree.as_deref().unwrap_or_default();
        text::digest(format!("{tree}\0{}", self.stamps.digest()))[..12].to_owned()
    }

    /// Whether there were too many files to look at, so that a change may have gone unseen.
    pub fn is_partial(&self) -> bool {
        self.stamps.is_partial()
    }

    /// Whether there were files in `folder`, an absolute path. This fingerprint is of `directory`.
    pub fn had_folder(&self, folder: &Path, directory: &Path) -> bool {
        let checkout = Checkout::of_project(directory);
        let root = checkout.as_ref().map_or(directory, |it| &it.root);
        let Ok(folder) = folder.strip_prefix(root) else {
            return false;
        };
        let in_tree = || {
            let repository = checkout.as_ref()?.repository().ok()?;
            let tree = repository.find_tree(object_id(self.tree.as_ref()?).ok()?);
            tree.ok()?.get_path(folder).ok().map(drop)
        };
        in_tree().is_some() || self.stamps.has_any_in(folder)
    }

    /// The absolute paths that were added, changed or removed, in order. Both fingerprints are of
    /// `directory`, and this one is fresh.
    pub fn changed_since(&self, earlier: &Self, directory: &Path) -> Result<Vec<PathBuf>> {
        let checkout = Checkout::of_project(directory);
        let root = checkout.as_ref().map_or(directory, |it| &it.root);
        let mut paths: BTreeSet<_> = self.stamps.differences(&earlier.stamps).collect();
        if let Some(checkout) = checkout.as_ref().filter(|_| self.tree != earlier.tree) {
            let repository = checkout.repository()?;
            let tree = |contents: &Self| {
                let find = |id| Ok::<_, anyhow::Error>(repository.find_tree(object_id(id)?)?);
                contents
                    .tree
                    .as_deref()
                    .map(find)
                    .transpose()
                    .context("git no longer holds the earlier state of the files")
            };
            let (old, new) = (tree(earlier)?, tree(self)?);
            let diff = repository.diff_tree_to_tree(old.as_ref(), new.as_ref(), None)?;
            paths.extend(
                diff.deltas()
                    .filter_map(|it| Some(it.new_file().path()?.to_owned())),
            );
        }
        paths.retain(|path| !earlier.stamps.still_holds(root, path));
        Ok(paths.iter().map(|path| root.join(path)).collect())
    }
}

/// What HEAD was at `time`. A work tree that was made later starts from its first commit.
fn head_at(checkout: &Checkout, time: SystemTime) -> Option<Oid> {
    let seconds = time.duration_since(UNIX_EPOCH).ok()?.as_secs() as i64;
    let repository = checkout.repository().ok()?;
    let reflog = repository.reflog("HEAD").ok()?;
    let mut moves = reflog.iter();
    let earlier = moves.find(|entry| entry.committer().when().seconds() < seconds);
    let entry = earlier.or_else(|| reflog.iter().next_back())?;
    Some(entry.id_new())
}

fn without_harness(repository: &Repository, id: Oid) -> Result<Oid> {
    let empty = Oid::hash_object_ext(ObjectType::Tree, b"", repository.object_format())?;
    // A partial clone lacks the trees outside its sparse cone.
    let Ok(tree) = repository.find_tree(id) else {
        return Ok(id);
    };
    let mut replaced = Vec::new();
    for entry in tree.iter().filter(|it| it.kind() == Some(ObjectType::Tree)) {
        let pruned = if entry.name_bytes() == HARNESS.as_bytes() {
            empty
        } else {
            without_harness(repository, entry.id())?
        };
        if pruned != entry.id() {
            replaced.push((entry.name_bytes().to_owned(), pruned));
        }
    }
    if replaced.is_empty() {
        return Ok(id);
    }
    let mut builder = repository.treebuilder(Some(&tree))?;
    for (name, pruned) in replaced {
        if pruned == empty {
            builder.remove(name)?;
        } else {
            builder.insert(name, pruned, FileMode::Tree.into())?;
        }
    }
    Ok(builder.write()?)
}
