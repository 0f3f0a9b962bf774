//! An agent in a linked worktree stays in it.

use std::path::PathBuf;

use checkrein_base::globs;
use checkrein_git::Checkout;
use checkrein_shell::paths;

use super::Judge;
use super::target::Target;
use crate::rules;

/// The plan and its progress are shared by all of a project's worktrees.
const SHARED: &[&str] = &[".harness/PLAN*.md", ".harness/progress*.md"];

impl Judge<'_> {
    /// True if the target is in another checkout of the same repository.
    pub(super) fn check_worktree(&mut self, target: &Target) -> bool {
        let Some(own) = self.own_counterpart(target) else {
            return false;
        };
        let (other, own) = (paths::to_word(&target.path), paths::to_word(&own));
        self.report(
            &rules::LEAVE_WORKTREE,
            format!("{other}, where its own is {own}"),
        );
        self.is_on(&rules::LEAVE_WORKTREE)
    }

    fn own_counterpart(&self, target: &Target) -> Option<PathBuf> {
        let own = self
            .places()
            .checkout()
            .filter(Checkout::is_linked_worktree)?;
        if target.could_be_anywhere() || target.known.starts_with(&own.common_dir) {
            return None;
        }
        let other = Checkout::discover(&target.known)?;
        let inside = target.path.strip_prefix(&other.root).ok()?;
        let is_sibling = other.common_dir == own.common_dir && other.root != own.root;
        (is_sibling && !globs::any(SHARED, &paths::to_word(inside))).then(|| own.root.join(inside))
    }
}
