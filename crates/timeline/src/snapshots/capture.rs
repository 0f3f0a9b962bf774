//! Turning the files of a work tree into git trees.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use checkrein_base::classes;
use checkrein_git::Checkout;
use checkrein_git::status::{self, Blob, Change, FileState, Status};
use git2::{ObjectType, Oid, Repository};

use crate::snapshots::ever_ignored::EverIgnored;
use crate::snapshots::scratch_index::{ScratchIndex, path_list};
use crate::snapshots::screen::{self, Gap, GapKind};
use crate::snapshots::{Options, verbatim};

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
    /// Every path that differs from HEAD or from the index, whether or not it is held.
    pub dirty: Vec<PathBuf>,
}

impl Capture {
    /// What is there, but is not held at all.
    pub(crate) fn skipped(&self) -> Vec<PathBuf> {
        let skipped = self.gaps.iter().filter(|gap| gap.kind != GapKind::Filtered);
        skipped.map(|gap| gap.path.clone()).collect()
    }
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
    capture_within(checkout, None, options)
}

/// The same where the caller knows that no file but `only` these can be dirty.
pub(crate) fn capture_within(
    checkout: &Checkout,
    only: Option<&[String]>,
    options: &Options,
) -> Result<Capture> {
    let pathspecs = only
        .into_iter()
        .flatten()
        .map(|path| format!(":(literal){path}"));
    let status = status::read_within(checkout, &checkout.root, &Vec::from_iter(pathspecs))?;
    let dirty = status
        .changes
        .iter()
        .map(|change| change.path.clone())
        .collect();
    let ignored = EverIgnored::update(checkout, &status)?;
    let (work, mut gaps) = Work::sort_out(checkout, status, &ignored, options);
    let repository = checkout.repository()?;
    let head = repository.refname_to_id("HEAD").ok();
    let committed = Trees::of_commit(&repository, head)?;
    let trees = if work.is_empty() {
        committed
    } else {
        work.write_trees(checkout, &repository, &mut gaps)?
    };
    Ok(Capture {
        is_clean: trees == committed,
        trees,
        head,
        gaps,
        dirty,
    })
}

/// What takes a copy of the user's index to the state of their files.
#[derive(Default)]
struct Work {
    to_add: Vec<PathBuf>,
    to_remove: Vec<PathBuf>,
    /// Changed, but the index has them as they are.
    already_staged: Vec<PathBuf>,
    /// The staged versions that differ from the file.
    staged_apart: Vec<(PathBuf, Blob)>,
}

impl Work {
    fn sort_out(
        checkout: &Checkout,
        status: Status,
        ignored: &EverIgnored,
        options: &Options,
    ) -> (Self, Vec<Gap>) {
        let (mut work, mut untracked, mut gaps) = (Self::default(), Vec::new(), Vec::new());
        for Change {
            path,
            file,
            staged,
            is_added,
        } in status.changes
        {
            if crate::look::is_an_order(&path) {
                continue;
            }
            let is_new = is_added || file.is_new();
            let private = match ignored.covering(&path) {
                Some(entry) if is_new => Some(Gap::new(entry, GapKind::Ignored)),
                _ if is_added && classes::is_secret_file(&checkout.root, &path) => {
                    Some(Gap::new(&path, GapKind::Secret))
                }
                _ => None,
            };
            if let Some(gap) = private {
                if gaps.last() != Some(&gap) {
                    gaps.push(gap);
                }
                if is_added {
                    work.to_remove.push(path);
                }
                continue;
            }
            if let Some(blob) = staged.filter(|_| file != FileState::Same) {
                work.staged_apart.push((path.clone(), blob));
            }
            if matches!(
                file,
                FileState::Nested | FileState::Submodule { has_edits: true }
            ) {
                gaps.push(Gap::new(&path, GapKind::NestedRepository));
            }
            match file {
                FileState::Untracked | FileState::Announced => untracked.push(path),
                FileState::Modified | FileState::Conflicted | FileState::Submodule { .. } => {
                    work.to_add.push(path)
                }
                FileState::Deleted => work.to_remove.push(path),
                FileState::Same => work.already_staged.push(path),
                FileState::Nested => {}
            }
        }
        let (new, skipped) = screen::screen(&checkout.root, untracked, options);
        work.to_add.splice(0..0, new);
        gaps.extend(skipped);
        let closed = status.closed_folders.into_iter();
        gaps.extend(closed.map(|folder| Gap::new(folder, GapKind::Unreadable)));
        if checkout.is_home() {
            gaps.push(Gap::new("", GapKind::Flood));
        }
        (work, gaps)
    }

    fn is_empty(&self) -> bool {
        self.to_add.is_empty() && self.to_remove.is_empty() && self.already_staged.is_empty()
    }

    fn write_trees(
        self,
        checkout: &Checkout,
        repository: &Repository,
        gaps: &mut Vec<Gap>,
    ) -> Result<Trees> {
        let index = ScratchIndex::copy(checkout)?;
        if !add(&index, &self.to_add)? {
            index.forget_stats(&self.to_add)?;
            add_what_can_be(&index, &self.to_add, gaps)?;
        }
        if !self.to_remove.is_empty() {
            let remove = index.git(["update-index", "--force-remove", "-z", "--stdin"]);
            remove.input(path_list(&self.to_remove)).bytes()?;
        }
        let mut trees = Trees::plain(index.write_tree()?);

        let stored = [self.to_add, self.already_staged].concat();
        let converted = verbatim::converted(checkout, repository, trees.files, &stored)?;
        let exact = verbatim::store(checkout, converted, gaps)?;
        if !exact.is_empty() {
            index.put(exact.iter().map(|(path, blob)| (*path, blob)))?;
            trees.verbatim = Some(index.write_tree()?);
        }
        if !self.staged_apart.is_empty() {
            index.put(self.staged_apart.iter().map(|(path, blob)| (&**path, blob)))?;
            trees.staged = Some(index.write_tree()?).filter(|&tree| tree != trees.exact());
        }
        Ok(trees)
    }
}

/// Stores all of `paths`, or none: git gives up at the first file that it cannot read or filter.
fn add(index: &ScratchIndex, paths: &[PathBuf]) -> Result<bool> {
    if paths.is_empty() {
        return Ok(true);
    }
    let update = index.git(["update-index", "--add", "--remove", "--replace"]);
    let update = update.args(["-z", "--stdin"]);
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
