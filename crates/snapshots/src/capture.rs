//! Turning the files of a work tree into git trees.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use checkrein_runtime::checkout::Checkout;
use git2::{ObjectType, Oid, Repository};

use crate::Options;
use crate::scratch_index::{ScratchIndex, path_list};
use crate::screen::{self, Gap, GapKind};
use crate::status::{self, Blob, FileState};

/// Filters that give the file back whole on checkout.
const LOSSLESS_FILTERS: &[&str] = &["lfs", "git-crypt", "crypt"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Trees {
    /// The files, as `git add` would store them.
    pub files: Oid,
    /// `files`, with the staged version of each file that has a different one.
    pub staged: Option<Oid>,
    /// `files`, with the exact bytes of each file whose line endings or encoding git converted.
    pub verbatim: Option<Oid>,
}

#[derive(Debug, Clone)]
pub struct Capture {
    pub trees: Trees,
    pub head: Option<Oid>,
    /// Nothing differs from HEAD, apart from the gaps.
    pub is_clean: bool,
    pub gaps: Vec<Gap>,
}

impl Trees {
    pub(crate) fn plain(files: Oid) -> Self {
        Self {
            files,
            staged: None,
            verbatim: None,
        }
    }

    /// The trees of `commit`, or of nothing at all.
    pub(crate) fn of_commit(repository: &Repository, commit: Option<Oid>) -> Result<Self> {
        Ok(Self::plain(match commit {
            Some(commit) => repository.find_commit(commit)?.tree_id(),
            None => Oid::hash_object_ext(ObjectType::Tree, b"", repository.object_format())?,
        }))
    }

    pub(crate) fn exact(&self) -> Oid {
        self.verbatim.unwrap_or(self.files)
    }
}

/// Writes objects, but no ref. Only the files that `git status` lists are read.
pub fn capture(checkout: &Checkout, options: &Options) -> Result<Capture> {
    let mut changes = status::changes(checkout)?;
    changes.retain(|change| !screen::is_control_file(&change.path));
    let repository = checkout.repository()?;
    let head = repository.refname_to_id("HEAD").ok();
    let committed = Trees::of_commit(&repository, head)?;

    let paths = |wanted: fn(FileState) -> bool| -> Vec<PathBuf> {
        let matching = changes.iter().filter(|change| wanted(change.file));
        matching.map(|change| change.path.clone()).collect()
    };
    let untracked = paths(|file| file == FileState::Untracked);
    let (mut stored, mut gaps) = screen::screen(&checkout.root, untracked, options);
    stored.extend(paths(|file| {
        matches!(file, FileState::Modified | FileState::Submodule { .. })
    }));
    let nested = paths(|file| {
        matches!(
            file,
            FileState::Nested | FileState::Submodule { has_edits: true }
        )
    });
    gaps.extend(
        nested
            .into_iter()
            .map(|path| Gap::new(path, GapKind::NestedRepository)),
    );
    if checkout.is_home() {
        gaps.push(Gap::new("", GapKind::Flood));
    }

    let mut trees = committed;
    let (deleted, only_staged) = (
        paths(|file| file == FileState::Deleted),
        paths(|file| file == FileState::Same),
    );
    if !(stored.is_empty() && deleted.is_empty() && only_staged.is_empty()) {
        let index = ScratchIndex::copy(checkout)?;
        if !add(&index, &stored)? {
            index.forget_stats(&stored)?;
            add_what_can_be(&index, &stored, &mut gaps)?;
        }
        if !deleted.is_empty() {
            let remove = index.git(["update-index", "--force-remove", "-z", "--stdin"]);
            remove.input(path_list(&deleted)).bytes()?;
        }
        trees.files = index.write_tree()?;

        stored.extend(only_staged);
        let exact = converted(checkout, &repository, trees.files, &stored, &mut gaps)?;
        if !exact.is_empty() {
            index.put(exact.iter().map(|(path, blob)| (*path, blob)))?;
            trees.verbatim = Some(index.write_tree()?);
        }
        let staged: Vec<_> = (changes.iter().filter(|it| it.file != FileState::Same))
            .filter_map(|change| Some((change.path.as_path(), change.staged.as_ref()?)))
            .collect();
        if !staged.is_empty() {
            index.put(staged)?;
            trees.staged = Some(index.write_tree()?).filter(|&tree| tree != trees.exact());
        }
    }
    Ok(Capture {
        is_clean: trees == committed,
        trees,
        head,
        gaps,
    })
}

/// Stores all of `paths`, or none: git gives up at the first file that it cannot read or filter.
fn add(index: &ScratchIndex, paths: &[PathBuf]) -> Result<bool> {
    if paths.is_empty() {
        return Ok(true);
    }
    let update = index.git([
        "update-index",
        "--add",
        "--remove",
        "--replace",
        "-z",
        "--stdin",
    ]);
    let status = update.input(path_list(paths)).output()?.status;
    ensure!(status.code().is_some(), "git was killed");
    Ok(status.success())
}

/// Halves a failure until it has a name.
fn add_what_can_be(index: &ScratchIndex, paths: &[PathBuf], gaps: &mut Vec<Gap>) -> Result<()> {
    match paths {
        _ if add(index, paths)? => {}
        [path] => gaps.push(Gap::new(path, GapKind::Unreadable)),
        _ => {
            let (first, second) = paths.split_at(paths.len() / 2);
            add_what_can_be(index, first, gaps)?;
            add_what_can_be(index, second, gaps)?;
        }
    }
    Ok(())
}

/// Stores the exact bytes of files that git converted. A filter is never bypassed, since it may be
/// there to encrypt; a filter that may lose content is reported instead.
fn converted<'a>(
    checkout: &Checkout,
    repository: &Repository,
    tree: Oid,
    paths: &'a [PathBuf],
    gaps: &mut Vec<Gap>,
) -> Result<Vec<(&'a Path, Blob)>> {
    let tree = repository.find_tree(tree)?;
    let differing = |path: &'a PathBuf| {
        let (entry, file) = (tree.get_path(path).ok()?, checkout.root.join(path));
        file.symlink_metadata().ok().filter(|it| it.is_file())?;
        let exact = Oid::hash_file_ext(ObjectType::Blob, file, repository.object_format()).ok()?;
        let was_stored = gaps.iter().all(|gap| gap.path != *path);
        (exact != entry.id() && was_stored).then(|| (path.as_path(), entry.filemode()))
    };
    let differing: Vec<_> = paths.iter().filter_map(differing).collect();
    if differing.is_empty() {
        return Ok(Vec::new());
    }
    let attributes = (checkout.git(["check-attr", "-z", "--stdin", "filter"]))
        .input(path_list(differing.iter().map(|(path, _)| path)))
        .bytes()?;
    let filters = attributes.split(|&byte| byte == 0).skip(2).step_by(3);
    let mut unfiltered = Vec::new();
    for ((path, mode), filter) in differing.into_iter().zip(filters) {
        match filter {
            b"unspecified" | b"unset" => unfiltered.push((path, mode)),
            _ if LOSSLESS_FILTERS
                .iter()
                .any(|it| filter.starts_with(it.as_bytes())) => {}
            _ => gaps.push(Gap::new(path, GapKind::Filtered)),
        }
    }
    let mut exact = Vec::new();
    // In batches that fit a command line on any system.
    for batch in unfiltered.chunks(100) {
        let store = checkout.git(["hash-object", "-w", "--no-filters", "--"]);
        let ids = store.args(batch.iter().map(|(path, _)| path)).text()?;
        exact.extend(batch.iter().zip(ids.lines()).map(|((path, mode), id)| {
            let (mode, id) = (format!("{mode:o}"), id.to_owned());
            (*path, Blob { mode, id })
        }));
    }
    Ok(exact)
}
