//! An agent in a linked worktree stays in it.

use checkrein_git::Checkout;
use checkrein_shell::paths;

use super::Judge;
use super::target::Target;
use crate::{pattern, rules};

/// The plan and its progress are shared by all of a project's worktrees.
const SHARED: &str = ".harness/PLAN*.md .harness/progress*.md";

impl Judge<'_> {
    pub(super) fn leaves_worktree(&mut self, target: &Target) -> bool {
        let own = self
            .places()
            .roots
            .first()
            .and_then(|root| Checkout::discover(root))
            .filter(Checkout::is_linked_worktree);
        let Some(own) = own.filter(|own| {
            !target.could_be_anywhere() && !target.known.starts_with(&own.common_dir)
        }) else {
            return false;
        };
        let other = Checkout::discover(&target.known)
            .filter(|other| other.common_dir == own.common_dir && other.root != own.root);
        let Some(inside) = other.and_then(|other| target.path.strip_prefix(other.root).ok()) else {
            return false;
        };
        if pattern::any(SHARED, &paths::to_word(inside))
            || self
                .situation
                .disabled
                .iter()
                .any(|id| id == rules::LEAVE_WORKTREE.id)
        {
            return false;
        }
        self.find(
            &rules::LEAVE_WORKTREE,
            format!(
                "{}, where its own is {}",
                paths::to_word(&target.path),
                paths::to_word(&own.root.join(inside))
            ),
        );
        true
    }
}
