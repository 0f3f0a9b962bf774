//! Snapshots as commits and refs. docs/formats.md gives the format.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use checkrein_runtime::checkout::Checkout;
use checkrein_runtime::state::Lock;
use checkrein_runtime::{os, text};
use chrono::{DateTime, Utc};
use git2::{Oid, Repository};

use crate::scratch_index::{parse_id, private_folder};
use crate::{Capture, Gap, GapKind, Options, Trees, capture, retention};

const HIDDEN: &str = "refs/auto-save/";
pub(crate) const BRANCHES: &str = "refs/heads/auto-save/";
/// The name of the state of an empty repository.
const NO_COMMIT: &str = "empty";
const LOCK_PATIENCE: Duration = Duration::from_secs(60);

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

#[derive(Debug)]
pub struct Saved {
    /// The present: a new snapshot, the latest one if nothing changed since, or HEAD if all is clean.
    pub snapshot: Snapshot,
    pub is_new: bool,
    pub gaps: Vec<Gap>,
}

/// `why` is a few words, such as "stop".
pub fn save(checkout: &Checkout, why: &str, options: &Options) -> Result<Saved> {
    // Hooks that fire together would otherwise each store the same tree.
    let _lock = Lock::acquire(&private_folder(checkout)?.join("lock"), LOCK_PATIENCE)?;
    let capture = capture(checkout, options)?;
    let repository = checkout.repository()?;
    let skipped = capture
        .gaps
        .iter()
        .filter(|gap| gap.kind != GapKind::Filtered);
    let skipped: Vec<_> = skipped.map(|gap| gap.path.clone()).collect();
    let (snapshot, is_new) = if capture.is_clean {
        (Snapshot::of_commit(&repository, capture.head)?, false)
    } else if let Some(same) =
        latest_in(&repository, checkout)?.filter(|it| it.trees == capture.trees)
    {
        (same, false)
    } else {
        let reference = store(checkout, &repository, &capture, why, &skipped, options)?;
        // The new snapshot is safe by now, and the next one tries again.
        let _ = retention::prune(checkout, &repository, options);
        (Snapshot::read(&repository, &reference)?, true)
    };
    Ok(Saved {
        snapshot: Snapshot {
            skipped,
            head: capture.head,
            ..snapshot
        },
        is_new,
        gaps: capture.gaps,
    })
}

/// The snapshots of all the repository's work trees, newest first.
pub fn list(checkout: &Checkout) -> Result<Vec<Snapshot>> {
    let repository = checkout.repository()?;
    let read = |reference: String| Snapshot::read(&repository, &reference).ok();
    Ok(references(&repository)?
        .into_iter()
        .filter_map(read)
        .collect())
}

/// The newest snapshot of this work tree.
pub fn latest(checkout: &Checkout) -> Result<Option<Snapshot>> {
    latest_in(&checkout.repository()?, checkout)
}

/// By its name, with or without `auto-save/`, or as `latest`. Any other commit serves too, since a
/// clean tree is saved as no more than its HEAD.
pub fn find(checkout: &Checkout, wanted: &str) -> Result<Snapshot> {
    if wanted == "latest" {
        return latest(checkout)?.context("this work tree has no snapshots yet");
    }
    let repository = checkout.repository()?;
    let is_named = |reference: &String| stamp_of(reference) == stamp_of(wanted);
    if let Some(reference) = references(&repository)?.into_iter().find(is_named) {
        return Snapshot::read(&repository, &reference);
    }
    if wanted == NO_COMMIT {
        return Snapshot::of_commit(&repository, None);
    }
    let commit = (repository
        .revparse_single(wanted)
        .and_then(|it| it.peel_to_commit())
        .ok())
    .with_context(|| format!("no snapshot is called {wanted}; `checkrein snapshots` lists them"))?;
    Snapshot::of_commit(&repository, Some(commit.id()))
}

impl Snapshot {
    pub fn belongs_to(&self, checkout: &Checkout) -> bool {
        (self.worktree.as_ref()).is_none_or(|worktree| *worktree == worktree_name(checkout))
    }

    /// How many files differ from what HEAD then was.
    pub fn files_changed(&self, repository: &Repository) -> Result<usize> {
        let head = self
            .head
            .map(|head| repository.find_commit(head)?.tree())
            .transpose()?;
        let files = repository.find_tree(self.trees.staged.unwrap_or(self.trees.files))?;
        Ok(repository
            .diff_tree_to_tree(head.as_ref(), Some(&files), None)?
            .deltas()
            .len())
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
            .map(|it| String::from_utf8_lossy(it.message_bytes()));
        let message = message.unwrap_or_default();
        let trailers = |key: &'static str| {
            let lines = message
                .lines()
                .filter_map(|line| line.strip_prefix("Checkrein-"));
            lines.filter_map(move |line| line.strip_prefix(key)?.strip_prefix(": "))
        };
        let side = |key| trailers(key).next().map(parse_id).transpose();
        let tree_of = |side: Option<Oid>| {
            side.map(|id| repository.find_commit(id).map(|it| it.tree_id()))
                .transpose()
        };
        let (staged, verbatim) = (side("Staged")?, side("Verbatim")?);
        let subject = message.lines().next().unwrap_or_default();
        let (subject, branch) = subject.rsplit_once(" on branch ").unwrap_or((subject, ""));
        let why = subject.rsplit_once(" at ").map_or(subject, |(why, _)| why);
        let first_parent = commit.as_ref().and_then(|it| it.parent_id(0).ok());
        let seconds = commit.as_ref().map_or(0, |it| it.time().seconds());
        Ok(Self {
            name: id.map_or(NO_COMMIT.into(), |id| format!("{:.12}", id.to_string())),
            commit: id,
            head: first_parent.filter(|&parent| ![staged, verbatim].contains(&Some(parent))),
            time: DateTime::from_timestamp(seconds, 0).unwrap_or_default(),
            branch: branch.to_owned(),
            why: why.trim_start_matches("auto-save: ").to_owned(),
            worktree: trailers("Worktree").next().map(str::to_owned),
            trees: Trees {
                staged: tree_of(staged)?,
                verbatim: tree_of(verbatim)?,
                ..Trees::of_commit(repository, id)?
            },
            skipped: trailers("Skipped").flat_map(serde_json::from_str).collect(),
        })
    }
}

/// Newest first.
pub(crate) fn references(repository: &Repository) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for prefix in [HIDDEN, BRANCHES] {
        let mut found = repository.references_glob(&format!("{prefix}*"))?;
        names.extend(found.names().flatten().map(str::to_owned));
    }
    names.sort_by_cached_key(|name| std::cmp::Reverse(age_order(name)));
    Ok(names)
}

fn age_order(reference: &str) -> (String, u64) {
    let stamp = stamp_of(reference);
    let (second, number) = stamp.split_once('-').unwrap_or((stamp, "1"));
    (second.to_owned(), number.parse().unwrap_or(0))
}

fn stamp_of(reference: &str) -> &str {
    reference
        .split_once("auto-save/")
        .map_or(reference, |(_, stamp)| stamp)
}

fn latest_in(repository: &Repository, checkout: &Checkout) -> Result<Option<Snapshot>> {
    let references = references(repository)?;
    let mut snapshots = references
        .iter()
        .flat_map(|it| Snapshot::read(repository, it));
    Ok(snapshots.find(|snapshot| snapshot.belongs_to(checkout)))
}

pub(crate) fn worktree_name(checkout: &Checkout) -> String {
    let name = checkout
        .git_dir
        .file_name()
        .filter(|_| checkout.is_linked_worktree());
    name.map_or(".".into(), |name| name.to_string_lossy().into_owned())
}

fn store(
    checkout: &Checkout,
    repository: &Repository,
    capture: &Capture,
    why: &str,
    skipped: &[PathBuf],
    options: &Options,
) -> Result<String> {
    let commit = |tree: Oid, parents: &[String], message: String| {
        let mut git = checkout.git([
            "-c",
            "i18n.commitEncoding=UTF-8",
            "commit-tree",
            "--no-gpg-sign",
        ]);
        for role in ["AUTHOR", "COMMITTER"] {
            git = git.env(&format!("GIT_{role}_NAME"), "checkrein");
            git = git.env(&format!("GIT_{role}_EMAIL"), "auto-save@checkrein.invalid");
            git.command.env_remove(format!("GIT_{role}_DATE"));
        }
        let git = git.args(parents.iter().flat_map(|parent| ["-p", parent]));
        git.args([tree.to_string()]).input(message).text()
    };
    let second = Utc::now().format("%Y%m%dT%H%M%SZ").to_string();
    let head: Vec<_> = capture.head.iter().map(Oid::to_string).collect();
    let branch = checkout
        .branch()
        .unwrap_or_else(|| format!("{:.7}", head.concat()));
    let mut message = format!(
        "auto-save: {} at {second} on branch {branch}\n\nCheckrein-Worktree: {}\n",
        text::one_line(why),
        worktree_name(checkout),
    );
    let mut parents = head.clone();
    for (key, tree) in [
        ("Staged", capture.trees.staged),
        ("Verbatim", capture.trees.verbatim),
    ] {
        if let Some(tree) = tree {
            let side = commit(
                tree,
                &head,
                format!("auto-save: {key} versions at {second}\n"),
            )?;
            message += &format!("Checkrein-{key}: {side}\n");
            parents.push(side);
        }
    }
    for path in skipped {
        message += &format!(
            "Checkrein-Skipped: {}\n",
            serde_json::json!(path.to_string_lossy())
        );
    }
    let id = commit(capture.trees.files, &parents, message)?;

    let taken = references(repository)?.into_iter().map(|it| age_order(&it));
    let last = taken
        .filter(|(other, _)| *other == second)
        .map(|(_, number)| number)
        .max();
    let prefix = if options.branches { BRANCHES } else { HIDDEN };
    let mut complaint = String::new();
    // Another work tree may take a name first.
    for number in (last.unwrap_or(0) + 1..).take(100) {
        let reference = match number {
            1 => format!("{prefix}{second}"),
            _ => format!("{prefix}{second}-{number}"),
        };
        let mut create = checkout.git(["update-ref", &reference, &id, ""]);
        // A git that is killed here would leave a lock in the user's repository.
        os::detached(&mut create.command);
        match create.bytes() {
            Ok(_) => return Ok(reference),
            Err(error) => complaint = error.to_string(),
        }
    }
    bail!("cannot name the snapshot {id}: {complaint}")
}
