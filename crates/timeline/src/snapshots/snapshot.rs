//! A snapshot as a commit. docs/formats.md gives the format.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use checkrein_base::text;
use checkrein_git::{Checkout, object_id};
use chrono::{DateTime, Utc};
use git2::{ObjectType, Oid, Repository, Tree};

use crate::snapshots::{Capture, Trees};

/// The name of the state of an empty repository.
pub(crate) const NO_COMMIT: &str = "empty";

#[derive(Debug, Clone)]
pub struct Snapshot {
    /// As git and the command line take it: `auto-save/20260101T120000Z`.
    pub name: String,
    pub commit: Option<Oid>,
    /// What HEAD was.
    pub head: Option<Oid>,
    pub time: DateTime<Utc>,
    pub branch: String,
    pub why: String,
    /// `.` for the main work tree. `None` for a commit that checkrein did not make.
    pub worktree: Option<String>,
    pub trees: Trees,
    /// What was there, but is not held.
    pub skipped: Vec<PathBuf>,
}

impl Snapshot {
    pub fn belongs_to(&self, checkout: &Checkout) -> bool {
        self.worktree
            .as_ref()
            .is_none_or(|worktree| *worktree == worktree_name(checkout))
    }

    /// With the staged version of each file that had a different one.
    #[must_use]
    pub fn as_staged(mut self) -> Self {
        if let Some(tree) = self.trees.staged {
            (self.trees.files, self.trees.verbatim) = (tree, None);
        }
        self
    }

    /// How many files differ from what HEAD then was.
    pub fn files_changed(&self, repository: &Repository) -> Result<usize> {
        let head = self
            .head
            .map(|head| repository.find_commit(head)?.tree())
            .transpose()?;
        let files = repository.find_tree(self.trees.staged.unwrap_or(self.trees.files))?;
        count_differences(repository, head.as_ref(), Some(&files))
    }

    pub(crate) fn read(repository: &Repository, reference: &str) -> Result<Self> {
        let commit = repository.refname_to_id(reference)?;
        Ok(Self {
            name: format!("auto-save/{}", stamp_of(reference)),
            ..Self::of_commit(repository, Some(commit))?
        })
    }

    /// Any commit can stand for a state of the files, and so can no commit at all.
    pub(crate) fn of_commit(repository: &Repository, id: Option<Oid>) -> Result<Self> {
        let commit = id.map(|id| repository.find_commit(id)).transpose()?;
        let message = commit
            .as_ref()
            .map(|commit| String::from_utf8_lossy(commit.message_bytes()));
        let message = message.unwrap_or_default();
        let side = |key| trailers(&message, key).next().map(object_id).transpose();
        let tree_of = |side: Option<Oid>| {
            side.map(|id| repository.find_commit(id).map(|commit| commit.tree_id()))
                .transpose()
        };
        let (staged, verbatim) = (side("Staged")?, side("Verbatim")?);
        let subject = message.lines().next().unwrap_or_default();
        let (subject, branch) = subject.rsplit_once(" on branch ").unwrap_or((subject, ""));
        let why = subject.rsplit_once(" at ").map_or(subject, |(why, _)| why);
        let first_parent = commit.as_ref().and_then(|commit| commit.parent_id(0).ok());
        let seconds = commit.as_ref().map_or(0, |commit| commit.time().seconds());
        Ok(Self {
            name: id.map_or(NO_COMMIT.into(), |id| format!("{:.12}", id.to_string())),
            commit: id,
            head: first_parent.filter(|&parent| ![staged, verbatim].contains(&Some(parent))),
            time: DateTime::from_timestamp(seconds, 0).unwrap_or_default(),
            branch: branch.to_owned(),
            why: why.trim_start_matches("auto-save: ").to_owned(),
            worktree: trailers(&message, "Worktree").next().map(str::to_owned),
            trees: Trees {
                staged: tree_of(staged)?,
                verbatim: tree_of(verbatim)?,
                ..Trees::of_commit(repository, id)?
            },
            skipped: trailers(&message, "Skipped")
                .flat_map(serde_json::from_str)
                .collect(),
        })
    }
}

/// Stores `capture` as a commit that no ref names yet, and returns its id.
pub(crate) fn commit(
    checkout: &Checkout,
    capture: &Capture,
    why: &str,
    second: &str,
) -> Result<String> {
    let head: Vec<_> = capture.head.iter().map(Oid::to_string).collect();
    let short_head = || format!("{:.7}", head.concat());
    let branch = checkout.branch().unwrap_or_else(short_head);
    let why = text::one_line(why);
    let mut message = format!("auto-save: {why} at {second} on branch {branch}\n\n");
    message += &trailer("Worktree", worktree_name(checkout));
    let mut parents = head.clone();
    let trees = capture.trees;
    for (key, tree) in [("Staged", trees.staged), ("Verbatim", trees.verbatim)] {
        let Some(tree) = tree else { continue };
        let subject = format!("auto-save: {key} versions at {second}\n");
        let side = commit_tree(checkout, tree, &head, subject)?;
        message += &trailer(key, &side);
        parents.push(side);
    }
    for path in capture.skipped() {
        message += &trailer("Skipped", serde_json::json!(path.to_string_lossy()));
    }
    commit_tree(checkout, trees.files, &parents, message)
}

fn commit_tree(
    checkout: &Checkout,
    tree: Oid,
    parents: &[String],
    message: String,
) -> Result<String> {
    let mut git = checkout
        .git(["-c", "i18n.commitEncoding=UTF-8"])
        .args(["commit-tree", "--no-gpg-sign"])
        .args(parents.iter().flat_map(|parent| ["-p", parent]));
    for role in ["AUTHOR", "COMMITTER"] {
        git = git.env(&format!("GIT_{role}_NAME"), "checkrein");
        git = git.env(&format!("GIT_{role}_EMAIL"), "auto-save@checkrein.invalid");
        git.command.env_remove(format!("GIT_{role}_DATE"));
    }
    git.args([tree.to_string()]).input(message).text()
}

fn trailer(key: &str, value: impl std::fmt::Display) -> String {
    format!("Checkrein-{key}: {value}\n")
}

fn trailers<'a>(message: &'a str, key: &str) -> impl Iterator<Item = &'a str> {
    let label = format!("Checkrein-{key}: ");
    message
        .lines()
        .filter_map(move |line| line.strip_prefix(&label))
}

/// The part of a snapshot's name or ref that tells the time.
pub(crate) fn stamp_of(reference: &str) -> &str {
    reference
        .split_once("auto-save/")
        .map_or(reference, |(_, stamp)| stamp)
}

pub(crate) fn worktree_name(checkout: &Checkout) -> String {
    match checkout.git_dir.file_name() {
        Some(name) if checkout.is_linked_worktree() => name.to_string_lossy().into_owned(),
        _ => ".".into(),
    }
}

/// libgit2's own comparison reads every folder, even those that the two trees share.
fn count_differences(
    repository: &Repository,
    old: Option<&Tree>,
    new: Option<&Tree>,
) -> Result<usize> {
    let mut sides = BTreeMap::<_, [_; 2]>::new();
    for (side, tree) in [old, new].into_iter().enumerate() {
        for entry in tree.into_iter().flatten() {
            let is_folder = entry.kind() == Some(ObjectType::Tree);
            let key = (entry.name_bytes().to_owned(), is_folder);
            sides.entry(key).or_default()[side] = Some((entry.id(), entry.filemode()));
        }
    }
    sides.retain(|_, [old, new]| old != new);
    let mut count = 0;
    for ((_, is_folder), versions) in sides {
        count += if is_folder {
            let [old, new] = versions.map(|entry| entry.map(|(id, _)| repository.find_tree(id)));
            count_differences(
                repository,
                old.transpose()?.as_ref(),
                new.transpose()?.as_ref(),
            )?
        } else {
            1
        };
    }
    Ok(count)
}
