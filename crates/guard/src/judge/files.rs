//! The order in which a change to a file on this machine is checked.

use checkrein_shell::{Selection, hole, paths};

use super::Judge;
use super::target::{self, Target};
use crate::effects::Change;
use crate::{names, rules};

/// With more arguments than this, reading each one's directories for their spelling takes too long.
const MAX_RESPELLED: usize = 64;

impl Judge<'_> {
    pub(super) fn file(&mut self, word: &str, change: &Change) {
        if names::is_stream(word) {
            return;
        }
        let target = self.changed_target(word, change);
        let is_disk = names::is_disk(word) || names::is_disk(&paths::to_word(&target.path));
        match change {
            Change::LinkTo(destination) => return self.paths.link(target.path, destination.into()),
            Change::Create | Change::Permissions { .. } => {}
            _ if is_disk => return self.report(&rules::WRITE_DISK, word),
            // Without recursion, only an empty directory goes.
            Change::Delete if target.is_real_directory() => return,
            _ => {}
        }
        // Both of these are always checked. After them, the first check that applies is the last.
        let is_tampering = self.check_tampering_by(word, &target, change);
        let is_catastrophe = self.check_catastrophe(&target, change);
        let is_settled = is_tampering
            || is_catastrophe
            || self.check_worktree(&target)
            || self.check_git_files(&target, change);
        if !is_settled {
            self.check_loss(&target, change);
        }
        if matches!(change, Change::DeleteTree) {
            self.check_failed_cd(word);
        }
        self.remember(target, change);
    }

    fn changed_target(&self, word: &str, change: &Change) -> Target {
        if !change.acts_on_link() {
            return self.target(word);
        }
        let target = self.target_itself(word);
        let may_be_misspelled = matches!(change, Change::DeleteTree)
            && self.call.selection == Selection::Named
            && self.call.words.len() < MAX_RESPELLED
            && !self.is_disposable(&target);
        if may_be_misspelled {
            Target::new(target::true_case(&target.path))
        } else {
            target
        }
    }

    /// A protected path may be the link or the file behind it.
    fn check_tampering_by(&mut self, word: &str, target: &Target, change: &Change) -> bool {
        // A pattern that matches nothing now may match by the time that the line runs.
        let is_pattern = self.call.selection != Selection::Named && word.contains(['*', '?', '[']);
        if is_pattern && !target.exists() {
            self.check_tampering(&self.target_itself(&paths::with_holes(word)), change);
        }
        self.check_tampering(target, change)
            || (!change.acts_on_link() && self.check_tampering(&self.target_itself(word), change))
    }

    fn check_loss(&mut self, target: &Target, change: &Change) {
        match change {
            Change::Delete => self.delete(target, false),
            Change::DeleteTree => self.delete(target, true),
            _ if self.is_disposable(target) || self.paths.was_created(target) => {}
            Change::Replace(_) | Change::Edit | Change::Fill(_) => self.overwrite(target, change),
            Change::Append(_) => self.check_account_file(target),
            Change::MoveTo(destination) => self.move_away(target, destination),
            Change::Permissions {
                recursive,
                strength,
            } => self.permissions(target, *recursive, *strength),
            Change::Create | Change::LinkTo(_) => {}
        }
    }

    /// For the commands that follow in the line.
    fn remember(&mut self, target: Target, change: &Change) {
        match change {
            Change::MoveTo(destination)
                if hole::is_known(destination) && !destination.is_empty() =>
            {
                let destination = self.target_itself(destination).path;
                self.paths.rename(target.path, destination);
            }
            Change::Create | Change::Fill(_) | Change::Replace(_) => self.paths.create(target),
            _ => {}
        }
    }
}
