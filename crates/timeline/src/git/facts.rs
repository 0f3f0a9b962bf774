//! A repository's state, as facts that can each be changed, and changed back, alone.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use checkrein_git::{Checkout, records};
use serde::{Deserialize, Serialize};

use crate::{Entry, Timeline};

/// The value of a branch that another worktree has checked out. What happens to it is that one's.
pub(crate) const ELSEWHERE: &str = "elsewhere";
/// Ends the value of a path that is only marked with `git add -N`.
pub(crate) const INTENDED: &str = " intended";
/// Files and folders that all worktrees share.
pub(crate) const SETTINGS: &[&str] = &["config", "hooks", "info/exclude", "info/attributes"];
/// Those of one work tree, above all for an operation that is under way.
pub(super) const OPERATIONS: &[&str] = &[
    "BISECT_LOG", "BISECT_START", "CHERRY_PICK_HEAD", "MERGE_HEAD", "MERGE_MODE", "MERGE_MSG",
    "REBASE_HEAD", "REVERT_HEAD", "SQUASH_MSG", "config.worktree", "info/sparse-checkout",
    "rebase-apply", "rebase-merge", "sequencer",
];

/// How the empty file's id starts, in SHA-1 and in SHA-256.
const EMPTY_BLOBS: [&str; 2] = [" e69de29bb2d1d643", " 473a0f4c3be8a936"];

type IndexDifference = (Vec<u8>, String, String);

pub(crate) type Facts = BTreeMap<Fact, String>;

/// Each variant's comment says what its value is.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Fact {
    /// The name of its mirror, which differs for another repository in the same place.
    Repository,
    /// Empty. It is there while git cannot read the repository.
    Damaged,
    /// A branch's full name, or a commit.
    Head,
    /// What a branch or a tag points at.
    Ref(String),
    /// A line for each stash, the oldest first: its commit and its message.
    Stash,
    /// For a path where the index differs from HEAD, a line for each entry: mode, blob and stage.
    Staged(Vec<u8>),
    /// The mode and content id of a file in the git directory.
    File(String),
    /// For a file whose changes git is told to overlook, the option of `git update-index` that does so.
    Overlooked(Vec<u8>),
}

impl Fact {
    /// The short name of the branch that it is about.
    pub(crate) fn branch(&self) -> Option<&str> {
        match self {
            Self::Ref(name) => name.strip_prefix("refs/heads/"),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GitChange {
    /// The top of its work tree.
    pub repository: PathBuf,
    pub fact: Fact,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Timeline {
    /// All but [`Fact::Repository`].
    pub(crate) fn read_facts(&self, checkout: &Checkout) -> Result<Facts> {
        let mut facts = references(checkout)?;
        let head = checkout.head().map(|id| id.to_string());
        let branch = checkout
            .branch()
            .map(|branch| format!("refs/heads/{branch}"));
        facts.extend(staged(checkout, &tree_of(checkout, head.clone())?)?);
        facts.extend(overlooked(checkout)?);
        facts.insert(Fact::Head, branch.or(head).context("HEAD is unreadable")?);
        if facts.remove(&Fact::Ref("refs/stash".into())).is_some() {
            let list = checkout.git([
                "log", "-g", "--no-show-signature", "--format=%H %gs", "refs/stash", "--",
            ]);
            let list = list.text()?;
            facts.insert(
                Fact::Stash,
                list.lines().rev().collect::<Vec<_>>().join("\n"),
            );
        }
        for (name, path) in own_files(checkout) {
            let entry = path
                .symlink_metadata()
                .ok()
                .filter(|metadata| metadata.is_file());
            if let (Some(entry), Ok(content)) =
                (entry.as_ref().and_then(Entry::of), fs_err::read(&path))
            {
                let value = format!("{:o} {}", entry.mode, self.put(&content)?);
                facts.insert(Fact::File(name), value);
            }
        }
        Ok(facts)
    }
}

fn references(checkout: &Checkout) -> Result<Facts> {
    let format =
        "--format=%(objectname) %(refname) %(if)%(HEAD)%(then)%(else)%(worktreepath)%(end)";
    let list = checkout.git([
        "for-each-ref", format, "refs/heads", "refs/tags", "refs/stash",
    ]);
    let mut facts = Facts::new();
    for line in list.text()?.lines() {
        let mut fields = line.splitn(3, ' ');
        let (Some(id), Some(name)) = (fields.next(), fields.next()) else {
            continue;
        };
        // During a rebase HEAD is detached, but the branch is still this work tree's.
        let worktree = fields.next().filter(|path| !path.is_empty());
        let is_elsewhere = worktree.is_some_and(|path| Path::new(path) != checkout.root);
        if !name.starts_with("refs/heads/auto-save/") {
            let value = if is_elsewhere { ELSEWHERE } else { id };
            facts.insert(Fact::Ref(name.to_owned()), value.to_owned());
        }
    }
    Ok(facts)
}

/// Something that git can compare an index with, also before the first commit.
pub(crate) fn tree_of(checkout: &Checkout, head: Option<String>) -> Result<String> {
    match head {
        Some(head) => Ok(head),
        None => checkout
            .git(["hash-object", "-t", "tree", "--stdin"])
            .text(),
    }
}

/// Where the index differs from `tree`: each path, with its entry in the tree and in the index.
pub(crate) fn index_against(checkout: &Checkout, tree: &str) -> Result<Vec<IndexDifference>> {
    let mut differences = diff_index(checkout, tree, "--ita-visible-in-index")?;
    // A file that is marked with `git add -N` shows as an empty one, and only a second question tells them apart.
    let is_empty = |in_index: &str| EMPTY_BLOBS.iter().any(|id| in_index.contains(id));
    if differences
        .iter()
        .any(|(_, _, in_index)| is_empty(in_index))
    {
        let without = diff_index(checkout, tree, "--ita-invisible-in-index")?;
        let without =
            BTreeMap::from_iter(without.iter().map(|(path, _, in_index)| (path, in_index)));
        for (path, _, in_index) in &mut differences {
            if without.get(path) != Some(&&*in_index) {
                let blob = in_index.split(' ').nth(1).unwrap_or_default();
                *in_index = format!("000000 {} 0{INTENDED}", "0".repeat(blob.len()));
            }
        }
    }
    Ok(differences)
}

fn diff_index(checkout: &Checkout, tree: &str, option: &str) -> Result<Vec<IndexDifference>> {
    let output = checkout
        .git([
            "diff-index", "--cached", "-z", "--no-renames", "--no-abbrev",
        ])
        .args([option, "--ignore-submodules=none", tree, "--"])
        .bytes()?;
    let (mut fields, mut differences, mut conflicts) = (records(&output), Vec::new(), None);
    while let (Some(header), Some(path)) = (fields.next(), fields.next()) {
        let header = String::from_utf8_lossy(header);
        let words: Vec<_> = header.trim_start_matches(':').split(' ').collect();
        let [tree_mode, mode, tree_blob, blob, status] = words[..] else {
            anyhow::bail!("git diff-index printed an unknown record");
        };
        let mut in_index = format!("{mode} {blob} 0");
        if status == "U" {
            if conflicts.is_none() {
                conflicts = Some(unmerged(checkout)?);
            }
            // Stage 0 is emptied first, which is how the other stages are put back.
            for stage in conflicts.iter().filter_map(|all| all.get(path)).flatten() {
                in_index = format!("{in_index}\n{stage}");
            }
        }
        differences.push((
            path.to_vec(),
            format!("{tree_mode} {tree_blob} 0"),
            in_index,
        ));
    }
    Ok(differences)
}

fn staged(checkout: &Checkout, tree: &str) -> Result<Facts> {
    let differences = index_against(checkout, tree)?.into_iter();
    Ok(differences
        .map(|(path, _, in_index)| (Fact::Staged(path), in_index))
        .collect())
}

pub(crate) fn is_sparse(checkout: &Checkout) -> bool {
    checkout.git_dir.join("info/sparse-checkout").exists()
        && checkout.setting("core.sparseCheckout").as_deref() == Some("true")
}

/// A sparse checkout has such marks too, but they follow from its patterns.
pub(crate) fn overlooked(checkout: &Checkout) -> Result<Facts> {
    if is_sparse(checkout) {
        return Ok(Facts::new());
    }
    let output = checkout.git(["ls-files", "-v", "-z"]).bytes()?;
    let fact = |record: &[u8]| {
        let (option, path) = match record {
            [b'S' | b's', _, path @ ..] => ("skip-worktree", path),
            [b'h', _, path @ ..] => ("assume-unchanged", path),
            _ => return None,
        };
        Some((Fact::Overlooked(path.to_vec()), option.to_owned()))
    };
    Ok(records(&output).filter_map(fact).collect())
}

fn unmerged(checkout: &Checkout) -> Result<BTreeMap<Vec<u8>, Vec<String>>> {
    let output = checkout.git(["ls-files", "--unmerged", "-z"]).bytes()?;
    let mut stages = BTreeMap::<_, Vec<_>>::new();
    for record in records(&output) {
        let mut halves = record.splitn(2, |&byte| byte == b'\t');
        if let (Some(stage), Some(path)) = (halves.next(), halves.next()) {
            let stage = String::from_utf8_lossy(stage).into_owned();
            stages.entry(path.to_vec()).or_default().push(stage);
        }
    }
    Ok(stages)
}

/// Where the file of a [`Fact::File`] is.
pub(crate) fn file_path(checkout: &Checkout, name: &str) -> PathBuf {
    let is_shared = SETTINGS
        .iter()
        .any(|shared| Path::new(name).starts_with(shared));
    let folder = if is_shared {
        &checkout.common_dir
    } else {
        &checkout.git_dir
    };
    folder.join(name)
}

/// The names and paths of the files that are facts, whether or not they are there.
pub(super) fn own_files(checkout: &Checkout) -> Vec<(String, PathBuf)> {
    let mut files = Vec::new();
    for name in SETTINGS.iter().chain(OPERATIONS) {
        let path = file_path(checkout, name);
        let Ok(entries) = std::fs::read_dir(&path) else {
            files.push(((*name).to_owned(), path));
            continue;
        };
        for entry in entries.flatten() {
            let name = format!("{name}/{}", entry.file_name().display());
            if !name.ends_with(".sample") {
                files.push((name, entry.path()));
            }
        }
    }
    files
}

impl fmt::Display for GitChange {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let short = |name: &str| match name.splitn(3, '/').nth(2) {
            Some(name) => name.to_owned(),
            None => format!("{name:.8}"),
        };
        let words = match (&self.fact, &self.before, &self.after) {
            (Fact::Repository, None, _) => "made a repository".into(),
            (Fact::Repository, _, None) => "removed the repository".into(),
            (Fact::Repository, ..) => "replaced the repository".into(),
            (Fact::Damaged, None, _) => "damaged the repository".into(),
            (Fact::Damaged, ..) => "mended the repository".into(),
            (Fact::Head, _, Some(head)) => format!("switched to {}", short(head)),
            (Fact::Head, ..) => "removed HEAD".into(),
            (Fact::Ref(name), before, after) => {
                let kind = if name.starts_with("refs/tags/") {
                    "tag"
                } else {
                    "branch"
                };
                match (before, after) {
                    (_, None) => format!("deleted {kind} {}", short(name)),
                    (None, Some(id)) => format!("made {kind} {} at {id:.8}", short(name)),
                    (_, Some(id)) => format!("moved {kind} {} to {id:.8}", short(name)),
                }
            }
            (Fact::Stash, before, Some(after))
                if after.starts_with(before.as_deref().unwrap_or_default()) =>
            {
                "added an entry to the stash".into()
            }
            (Fact::Stash, ..) => "changed the stash".into(),
            (Fact::Staged(_) | Fact::Overlooked(_), ..) => "changed the index".into(),
            (Fact::File(name), ..) => {
                format!("changed .git/{}", name.split('/').next().unwrap_or(name))
            }
        };
        formatter.write_str(&words)
    }
}
