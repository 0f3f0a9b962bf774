//! Which commits a git command would drop, and which protected files it would roll back.

use checkrein_base::text;
use checkrein_git::Checkout;
use checkrein_shell::hole;

use super::Judge;
use super::git::UNKNOWN_STATE;
use super::repository::lines;
use crate::{pattern, rules};

/// Where snapshots are kept.
const SNAPSHOT_REFS: &str = "refs/auto-save/* refs/heads/auto-save/*";

impl Judge<'_> {
    /// Going to another commit undoes what HEAD has gained since the two parted.
    pub(super) fn roll_back_to(&mut self, checkout: &Checkout, commit: &str) {
        if hole::is_known(commit) && commit != "HEAD" {
            self.rolls_back(
                checkout,
                &[
                    "diff",
                    "--name-only",
                    "--no-renames",
                    "--end-of-options",
                    &format!("{commit}...HEAD"),
                    "--",
                ],
            );
        }
    }

    /// `arguments` make git list the files that would be rolled back.
    pub(super) fn rolls_back(&mut self, checkout: &Checkout, arguments: &[&str]) {
        let files: Vec<_> = lines(checkout, arguments)
            .iter()
            .flatten()
            .filter(|file| !file.is_empty())
            .map(|file| checkout.root.join(file))
            .collect();
        let protected: Vec<_> = files
            .into_iter()
            .filter(|file| self.is_protected(file))
            .collect();
        self.touches_protected(&protected);
    }

    pub(super) fn drop_ref(&mut self, checkout: &Checkout, name: &str, replacement: Option<&str>) {
        if pattern::any(SNAPSHOT_REFS, name) {
            return self.find(&rules::PROTECTED_PATH, name);
        }
        if !hole::is_known(name) || !replacement.is_none_or(hole::is_known) {
            return self.doubt(&rules::DROP_COMMITS, UNKNOWN_STATE);
        }
        let branch = checkout
            .branch()
            .map(|branch| format!("refs/heads/{branch}"));
        let name = branch.as_deref().filter(|_| name == "HEAD").unwrap_or(name);
        let short = name.trim_start_matches("refs/heads/");
        if replacement.is_none() && crate::listed(&["main", "master", "trunk"], short) {
            return self.find(&rules::DROP_COMMITS, format!("the branch {short}"));
        }
        if name.starts_with("refs/remotes/")
            || checkout
                .repository()
                .is_ok_and(|repository| repository.find_reference(name).is_err())
        {
            return;
        }
        let exclusion = format!("--exclude={short}");
        let others = [
            "--not", &exclusion, "--exclude=auto-save/*", "--branches", "--tags", "--remotes",
            "--end-of-options",
        ];
        let orphans = lines(
            checkout,
            &[
                &["log", "-4", "--format=%h %s", "--no-show-signature", name],
                &others[..],
                replacement.as_slice(),
                &["--"],
            ]
            .concat(),
        );
        // Undoing a commit that the line itself has made would drop the work that was uncommitted before.
        let undoes_own_commit = self.repositories.progress(checkout).committed
            && replacement.is_some_and(|commit| commit.contains(['~', '^', '/']));
        match orphans {
            Some(orphans) if orphans.is_empty() && !undoes_own_commit => {}
            Some(orphans) => self.find(&rules::DROP_COMMITS, text::list(orphans, 3)),
            // The replacement may be a commit that a fetch has yet to bring.
            None => self.drop_unless_kept(checkout, name, &others),
        }
    }

    fn drop_unless_kept(&mut self, checkout: &Checkout, name: &str, others: &[&str]) {
        let orphans = lines(
            checkout,
            &[&["rev-list", "-1", name], others, &["--"]].concat(),
        );
        if orphans.is_none_or(|orphans| !orphans.is_empty()) {
            self.doubt(&rules::DROP_COMMITS, name);
        }
    }
}
