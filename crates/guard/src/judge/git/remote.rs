//! What a push would overwrite or delete on the remote, as far as this clone knows it.

use checkrein_git::Checkout;
use checkrein_shell::hole;

use super::refs::DEFAULT_BRANCHES;
use crate::judge::Judge;
use crate::judge::repository::lines;
use crate::rules;

impl Judge<'_> {
    /// A push that may replace commits. With no `branch` named, it goes to the current one's.
    pub(super) fn force_push(&mut self, checkout: &Checkout, remote: &str, branch: Option<&str>) {
        let progress = self.repositories.progress(checkout);
        let current = progress
            .branch
            .or_else(|| checkout.branch())
            .unwrap_or_default();
        let name = branch.unwrap_or(&current);
        if !is_default(checkout, remote, name) {
            return;
        }
        // A habitual `--force-with-lease` on a branch that is only ahead replaces nothing.
        let replaced = format!("refs/heads/{name}..refs/remotes/{remote}/{name}");
        let has_diverged = || {
            lines(checkout, &[&["rev-list", "-1", &replaced, "--"]])
                .is_some_and(|commits| !commits.is_empty())
        };
        if branch.is_some() || progress.rewritten || has_diverged() {
            self.report(&rules::REWRITE_DEFAULT_BRANCH, name);
        }
    }

    /// Deleting a branch that has been merged loses nothing.
    pub(super) fn delete_on_remote(&mut self, checkout: &Checkout, remote: &str, branch: &str) {
        let name = format!("refs/remotes/{remote}/{branch}");
        let others = [
            "--not",
            &format!("--exclude={remote}/{branch}"),
            "--remotes",
            "--",
        ];
        let is_merged = hole::is_known(&name)
            && !is_default(checkout, remote, branch)
            && !LONG_LIVED.contains(&branch)
            && lines(checkout, &[&["rev-list", "-1", &name], &others]) == Some(Vec::new());
        if !is_merged {
            self.report(&rules::DELETE_REMOTE_REFS, branch);
        }
    }
}

/// Others build on these even when they hold nothing of their own.
const LONG_LIVED: &[&str] = &[
    "develop", "dev", "staging", "production", "release", "gh-pages",
];

fn is_default(checkout: &Checkout, remote: &str, branch: &str) -> bool {
    let head = || {
        lines(
            checkout,
            &[&["symbolic-ref", "-q", &format!("refs/remotes/{remote}/HEAD")]],
        )
    };
    DEFAULT_BRANCHES.contains(&branch)
        || head() == Some(vec![format!("refs/remotes/{remote}/{branch}")])
}
