//! Removes the worktrees that the host made and a dead process left locked.

mod losses;

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use checkrein_base::paths::real;
use checkrein_base::{os, text};
use checkrein_git::{Checkout, Project, Worktree};
use checkrein_runtime::Result;
use checkrein_runtime::hosts::layout;
use checkrein_runtime::journal::{self, Deed, Entry};
use checkrein_runtime::state::Folder;

#[derive(Debug)]
pub struct Finding {
    pub path: PathBuf,
    pub fate: Fate,
    pub reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// In a dry run, it would be.
    Removed,
    /// Abandoned, but a person must decide.
    Reported,
    /// In use, or not the host's.
    Left,
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}", text::path(&self.path), self.reason)
    }
}

/// A sweep that the person asked for. No hook runs, so it writes the journal itself.
pub fn on_request(project: &Project, dry_run: bool) -> Result<Vec<Finding>> {
    let checkout = project
        .checkout
        .as_ref()
        .context("this is not a git work tree")?;
    let findings = sweep(checkout, project, dry_run)?;
    for finding in &findings {
        if finding.fate == Fate::Removed && !dry_run {
            let hook = crate::WORKTREE_SWEEP.name;
            journal::append(Entry::new(hook, Deed::Swept, finding.to_string(), project))?;
        }
    }
    Ok(findings)
}

/// Judges every linked worktree of `checkout`'s repository, and removes those that can go.
pub fn sweep(checkout: &Checkout, project: &Project, dry_run: bool) -> Result<Vec<Finding>> {
    let has_locks = checkout
        .worktrees()
        .iter()
        .any(|worktree| worktree.lock.is_some());
    let _one_at_a_time = (has_locks && !dry_run)
        .then(|| {
            Folder::project(&checkout.common_dir)?.lock_within("sweep", Duration::from_secs(60))
        })
        .transpose()?;
    let finding = |worktree: Worktree| {
        let (fate, reason) = settle(&worktree, checkout, project, dry_run)
            .unwrap_or_else(|error| (Fate::Reported, text::one_line(&format!("{error:#}"))));
        Finding {
            path: worktree.root,
            fate,
            reason,
        }
    };
    Ok(checkout.worktrees().into_iter().map(finding).collect())
}

fn settle(
    worktree: &Worktree,
    checkout: &Checkout,
    project: &Project,
    dry_run: bool,
) -> Result<(Fate, String)> {
    let main = checkout.main_root().unwrap_or(&checkout.root);
    let is_in_host_folder =
        layout::worktrees().any(|host| worktree.root.starts_with(real(&main.join(host.folder))));
    let Some(lock) = &worktree.lock else {
        return Ok((
            Fate::Left,
            "it is not locked, so no process abandoned it".into(),
        ));
    };
    if !is_in_host_folder && !layout::worktrees().any(|host| lock.starts_with(host.lock)) {
        return Ok((Fate::Left, "the host did not make it".into()));
    }
    let Some(process) = layout::worktrees().find_map(|host| (host.process_in_lock)(lock)) else {
        return Ok((Fate::Reported, "its lock names no process".into()));
    };
    if !os::has_ended(process) {
        return Ok((Fate::Left, format!("process {process} still holds it")));
    }
    let is_ours = project
        .checkouts
        .iter()
        .any(|checkout| checkout.root.starts_with(&worktree.root));
    if is_ours || os::is_worked_in(&worktree.root) {
        return Ok((Fate::Left, "a process is working in it".into()));
    }
    let is_gone = !worktree.root.try_exists()?;
    if is_gone && !is_in_host_folder {
        let reason = "its folder is missing, and may have moved or be on another disk";
        return Ok((Fate::Reported, reason.into()));
    }
    let tree = losses::Tree::open(checkout, worktree, is_gone)?;
    if let Some(loss) = tree.loss(main)? {
        return Ok((Fate::Reported, loss));
    }
    let Some(holder) = tree.other_branch_with_head()? else {
        let commits = text::count(tree.own_commits()?, "commit");
        return Ok((
            Fate::Reported,
            format!("it has {commits} on no other branch"),
        ));
    };
    let state = if is_gone {
        "its folder is gone"
    } else {
        "it is clean"
    };
    let reason = format!("process {process} has ended, {state}, and {holder} has its commits");
    if !dry_run {
        remove(worktree, checkout, lock, tree.branch.as_deref())?;
    }
    Ok((Fate::Removed, reason))
}

/// Nothing is forced, so git makes its own check for changes at the last moment.
fn remove(
    worktree: &Worktree,
    checkout: &Checkout,
    lock: &str,
    branch: Option<&str>,
) -> Result<()> {
    let run = |words: &[&str]| {
        let git = checkout.git(["-c", "status.showUntrackedFiles=all", "worktree"]);
        git.args(words)
            .args([Path::new("--"), &worktree.root])
            .bytes()
    };
    run(&["unlock"])?;
    if let Err(error) = run(&["remove"]) {
        let _ = run(&["lock", "--reason", lock.trim()]);
        return Err(error);
    }
    // A branch that a person named is theirs. One that git will not delete does no harm.
    if let Some(branch) = branch.filter(|name| is_host_branch(name)) {
        checkout.git(["branch", "-D", "--", branch]).output()?;
    }
    Ok(())
}

fn is_host_branch(name: &str) -> bool {
    layout::worktrees().any(|host| name.starts_with(host.branch))
}
