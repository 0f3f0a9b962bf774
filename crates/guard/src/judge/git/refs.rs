//! Which commits and stashes a git command would drop, and which protected files it would roll back.

use checkrein_base::{globs, text};
use checkrein_git::{Checkout, stash};
use checkrein_shell::hole;

use super::UNKNOWN_STATE;
use crate::judge::Judge;
use crate::judge::repository::lines;
use crate::rules;

const SNAPSHOT_REFS: &[&str] = &["refs/auto-save/*", "refs/heads/auto-save/*"];
pub(super) const DEFAULT_BRANCHES: &[&str] = &["main", "master", "trunk"];

impl Judge<'_> {
    pub(super) fn reset(&mut self, checkout: &Checkout, commit: &str) {
        self.go_to_commit(checkout, commit);
        let progress = self.repositories.progress(checkout);
        if !progress.head_kept {
            let branch = progress.branch.map(|branch| format!("refs/heads/{branch}"));
            self.drop_ref(checkout, branch.as_deref().unwrap_or("HEAD"), Some(commit));
        }
    }

    /// Going to another commit undoes what HEAD has gained since the two parted.
    pub(super) fn go_to_commit(&mut self, checkout: &Checkout, commit: &str) {
        if hole::is_known(commit) && commit != "HEAD" {
            self.check_rollback(checkout, &["diff"], &[&format!("{commit}...HEAD"), "--"]);
        }
    }

    pub(super) fn revert(&mut self, checkout: &Checkout, commits: &[String]) {
        let commits: Vec<_> = commits.iter().map(String::as_str).collect();
        if !commits.is_empty() && commits.iter().all(|commit| hole::is_known(commit)) {
            self.check_rollback(checkout, &["show", "--format=", "--first-parent"], &commits);
        }
    }

    /// `command` and its `operands` show the changes that would be rolled back.
    pub(super) fn check_rollback(
        &mut self,
        checkout: &Checkout,
        command: &[&str],
        operands: &[&str],
    ) {
        let options = [
            "--name-only", "--no-relative", "--no-renames", "--end-of-options",
        ];
        let names = lines(checkout, &[command, &options, operands]).unwrap_or_default();
        let files = names
            .iter()
            .filter(|name| !name.is_empty())
            .map(|name| checkout.root.join(name));
        let protected: Vec<_> = files.filter(|file| self.is_protected(file)).collect();
        self.check_tampering_with(&protected);
    }

    pub(super) fn drop_stash(&mut self, checkout: &Checkout) {
        let progress = self.repositories.progress(checkout);
        // Dropping what has just been applied is `git stash pop` in two steps.
        if progress.unstashed && self.call.arguments().iter().any(|word| word == "drop") {
            return;
        }
        let stashes = lines(checkout, &[&["stash", "list", "--format=%gd %s"]]);
        // An earlier call may have applied them.
        let may_lose_work = || stash::unapplied(checkout).is_none_or(|left| !left.is_empty());
        if progress.stashed || stashes != Some(Vec::new()) && may_lose_work() {
            let mut lost = Vec::from_iter(
                progress
                    .stashed
                    .then(|| "what this line has just stashed".to_owned()),
            );
            if !progress.stashed
                || self
                    .call
                    .arguments()
                    .last()
                    .is_none_or(|last| last != "drop")
            {
                lost.extend(stashes.unwrap_or_default());
            }
            self.report(&rules::DROP_STASH, text::list(lost, 3));
        }
    }

    /// The ref is deleted, or moved to `replacement`.
    pub(super) fn drop_ref(&mut self, checkout: &Checkout, name: &str, replacement: Option<&str>) {
        if globs::any(SNAPSHOT_REFS, name) {
            return self.report(&rules::PROTECTED_PATH, name);
        }
        if !hole::is_known(name) || !replacement.is_none_or(hole::is_known) {
            return self.suspect(&rules::DROP_COMMITS, UNKNOWN_STATE);
        }
        let name = match checkout.branch() {
            Some(branch) if name == "HEAD" => format!("refs/heads/{branch}"),
            _ => name.to_owned(),
        };
        let short = name.trim_start_matches("refs/heads/");
        if replacement.is_none() && DEFAULT_BRANCHES.contains(&short) {
            return self.report(&rules::DROP_COMMITS, format!("the branch {short}"));
        }
        if name.starts_with("refs/remotes/") || checkout.resolve(&name).is_none() {
            return;
        }
        let kept = self.repositories.progress(checkout).kept;
        let kept: Vec<_> = kept.iter().map(String::as_str).collect();
        let only_here = |also_kept: &[&str]| {
            let log = [
                "log", "-4", "--format=%h %s", "--no-show-signature", &name, "--not",
            ];
            let branches = [
                &format!("--exclude={short}"),
                "--exclude=auto-save/*",
                "--branches",
            ];
            let others = ["--tags", "--remotes", "--end-of-options"];
            lines(
                checkout,
                &[&log, &branches, &others, &kept, also_kept, &["--"]],
            )
        };
        // Undoing a commit that the line itself has made would drop the work that was uncommitted before.
        let undoes_own_commit = self.repositories.progress(checkout).committed
            && replacement.is_some_and(|commit| commit.contains(['~', '^', '/']));
        match only_here(replacement.as_slice()) {
            Some(commits) if commits.is_empty() && !undoes_own_commit => {}
            Some(commits) => self.report(&rules::DROP_COMMITS, text::list(commits, 3)),
            // The replacement may be a commit that a fetch has yet to bring.
            None if only_here(&[]) == Some(Vec::new()) => {}
            None => self.suspect(&rules::DROP_COMMITS, &name),
        }
    }
}
