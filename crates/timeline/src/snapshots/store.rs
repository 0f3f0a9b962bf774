//! Saving snapshots under refs, and finding them again.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use checkrein_base::files::Lock;
use checkrein_base::os;
use checkrein_git::Checkout;
use chrono::Utc;
use git2::Repository;

use crate::snapshots::scratch_index::private_folder;
use crate::snapshots::snapshot::{self, NO_COMMIT, stamp_of};
use crate::snapshots::{Gap, Options, Snapshot, capture, retention};

const HIDDEN: &str = "refs/auto-save/";
pub(crate) const BRANCHES: &str = "refs/heads/auto-save/";
/// The form of the time in a snapshot's name.
pub(crate) const SECOND: &str = "%Y%m%dT%H%M%SZ";
const LOCK_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub struct Saved {
    /// The present: a new snapshot, the latest one if nothing changed since, or HEAD if all is clean.
    pub snapshot: Snapshot,
    pub is_new: bool,
    pub gaps: Vec<Gap>,
    pub dirty: Vec<std::path::PathBuf>,
}

/// `why` is a few words, such as "stop".
pub fn save(checkout: &Checkout, why: &str, options: &Options) -> Result<Saved> {
    save_within(checkout, None, why, options)
}

/// The same where the caller knows that no file but `only` these can be dirty.
pub fn save_within(
    checkout: &Checkout,
    only: Option<&[String]>,
    why: &str,
    options: &Options,
) -> Result<Saved> {
    // Hooks that fire together would otherwise each store the same tree.
    let _lock = Lock::acquire(&private_folder(checkout)?.join("lock"), LOCK_PATIENCE)?;
    let capture = capture::capture_within(checkout, only, options)?;
    let repository = checkout.repository()?;
    let mut references = references(&repository)?;
    let (snapshot, is_new) = if capture.is_clean {
        (Snapshot::of_commit(&repository, capture.head)?, false)
    } else if let Some(same) = latest_among(&references, &repository, checkout)
        .filter(|latest| latest.trees == capture.trees)
    {
        (same, false)
    } else {
        let second = Utc::now().format(SECOND).to_string();
        let commit = snapshot::commit(checkout, &capture, why, &second)?;
        let prefix = if options.branches { BRANCHES } else { HIDDEN };
        let reference = create_reference(checkout, &references, prefix, &second, &commit)?;
        references.insert(0, reference.clone());
        // The new snapshot is safe by now, and the next one tries again.
        let _ = retention::prune(checkout, &repository, references, options);
        (Snapshot::read(&repository, &reference)?, true)
    };
    Ok(Saved {
        snapshot: Snapshot {
            skipped: capture.skipped(),
            head: capture.head,
            ..snapshot
        },
        is_new,
        gaps: capture.gaps,
        dirty: capture.dirty,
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

pub fn exists(checkout: &Checkout, name: &str) -> bool {
    [HIDDEN, BRANCHES].iter().any(|prefix| {
        checkout
            .resolve(&format!("{prefix}{}", stamp_of(name)))
            .is_some()
    })
}

/// The newest snapshot of this work tree.
pub fn latest(checkout: &Checkout) -> Result<Option<Snapshot>> {
    let repository = checkout.repository()?;
    Ok(latest_among(
        &references(&repository)?,
        &repository,
        checkout,
    ))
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
    let object = repository.revparse_single(wanted);
    let Ok(commit) = object.and_then(|object| object.peel_to_commit()) else {
        bail!("no snapshot is called {wanted}; `checkrein snapshots` lists them");
    };
    Snapshot::of_commit(&repository, Some(commit.id()))
}

/// Newest first.
fn references(repository: &Repository) -> Result<Vec<String>> {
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

fn latest_among(
    references: &[String],
    repository: &Repository,
    checkout: &Checkout,
) -> Option<Snapshot> {
    let mut snapshots = references
        .iter()
        .flat_map(|reference| Snapshot::read(repository, reference));
    snapshots.find(|snapshot| snapshot.belongs_to(checkout))
}

/// Names `id` after `second`, with a number if that name is taken.
fn create_reference(
    checkout: &Checkout,
    references: &[String],
    prefix: &str,
    second: &str,
    id: &str,
) -> Result<String> {
    let last = references
        .iter()
        .map(|reference| age_order(reference))
        .filter_map(|(other, number)| (other == second).then_some(number))
        .max();
    let mut complaint = String::new();
    // Another work tree may take a name first.
    for number in (last.unwrap_or(0) + 1..).take(100) {
        let reference = match number {
            1 => format!("{prefix}{second}"),
            _ => format!("{prefix}{second}-{number}"),
        };
        let mut create = checkout.git(["update-ref", &reference, id, ""]);
        // A git that is killed here would leave a lock in the user's repository.
        os::detached(&mut create.command);
        match create.bytes() {
            Ok(_) => return Ok(reference),
            Err(error) => complaint = error.to_string(),
        }
    }
    bail!("cannot name the snapshot {id}: {complaint}")
}
