//! Which files a git command would overwrite or delete.

use std::path::{Path, PathBuf};

use checkrein_git::Checkout;
use checkrein_shell::{MAX_SCRIPT_BYTES, hole, paths};

use super::Judge;
use super::git::UNKNOWN_STATE;
use super::repository::{Entry, linked_worktrees};
use super::target::{Target, real};
use crate::effects::Change;
use crate::{names, pattern, rules};

impl Judge<'_> {
    pub(super) fn entries(
        &self,
        checkout: &Checkout,
        directory: &Path,
        pathspecs: &[String],
    ) -> Option<Vec<Entry>> {
        let as_pattern = |pathspec: &String| {
            pathspec
                .replace(&format!("{}/", hole::ANY_DEPTH), "*")
                .replace(hole::is_hole, "*")
        };
        let pathspecs: Vec<_> = pathspecs
            .iter()
            .filter(|pathspec| !pathspec.is_empty())
            .map(as_pattern)
            .collect();
        self.repositories
            .status_of(checkout, directory, &pathspecs)
            .map(|status| status.to_vec())
    }

    pub(super) fn restore(
        &mut self,
        checkout: &Checkout,
        directory: &Path,
        pathspecs: &[String],
        source: Option<&str>,
    ) {
        for pathspec in pathspecs.iter().filter(|pathspec| hole::is_known(pathspec)) {
            self.tampers(
                &Target::new(real(&directory.join(pathspec))),
                &Change::Replace(None),
            );
        }
        if let Some(source) = source.filter(|source| *source != "HEAD" && hole::is_known(source)) {
            let directory = paths::to_word(directory);
            let diff = [
                "-C", &directory, "diff", "--name-only", "--no-relative", "--no-renames",
                "--end-of-options", source, "--",
            ];
            self.rolls_back(
                checkout,
                &[
                    &diff[..],
                    &pathspecs.iter().map(String::as_str).collect::<Vec<_>>(),
                ]
                .concat(),
            );
        }
        let Some(entries) = self.entries(checkout, directory, pathspecs) else {
            return self.doubt(&rules::DISCARD_CHANGES, UNKNOWN_STATE);
        };
        let (submodules, entries): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|it| it.submodule().is_some());
        for submodule in submodules.iter().filter_map(Entry::submodule) {
            if self.enters_submodules(checkout) {
                self.restore(&submodule, &submodule.root, &[], Some("HEAD"));
            }
        }
        let progress = self.repositories.progress(checkout);
        let is_lost = |entry: &&Entry| {
            !progress.changes_saved
                && if source.is_some() {
                    entry.is_changed()
                } else {
                    entry.is_unstaged() && !progress.staged
                }
        };
        let lost: Vec<_> = entries
            .iter()
            .filter(is_lost)
            .map(|entry| entry.path.clone())
            .collect();
        if !lost.is_empty() || progress.unstashed {
            self.put_at_risk(&checkout.root);
            self.find(&rules::DISCARD_CHANGES, self.listing(&lost));
            self.touches_protected(&lost);
        }
    }

    fn enters_submodules(&self, checkout: &Checkout) -> bool {
        let is_configured = || {
            let settings = checkout.repository().ok()?.config().ok()?;
            settings.get_bool("submodule.recurse").ok()
        };
        let says_so =
            |word: &String| pattern::any("submodule rm --recurse* submodule.recurse*", word);
        self.call.arguments().iter().any(says_so) || is_configured() == Some(true)
    }

    pub(super) fn check_out(&mut self, checkout: &Checkout, directory: &Path, word: &str) {
        let repository = checkout.repository().ok();
        let is_branch = |name: String| {
            repository
                .as_ref()
                .is_some_and(|repository| repository.find_reference(&name).is_ok())
        };
        // A word that cannot be known is nearly always a branch, and git refuses a switch that would lose anything.
        if word == "-"
            || hole::is_all_unknown(word)
            || is_branch(format!("refs/heads/{word}"))
            || is_branch(format!("refs/remotes/{word}"))
        {
            return;
        }
        if repository
            .as_ref()
            .is_some_and(|repository| repository.revparse_single(word).is_ok())
            && !word.starts_with(':')
        {
            self.roll_back_to(checkout, word);
        } else if self.call.arguments().iter().all(|verb| verb != "switch")
            && (directory.join(word).exists() || word.contains(['*', ':']))
        {
            self.restore(checkout, directory, &[word.to_owned()], None);
        }
    }

    pub(super) fn clean(
        &mut self,
        checkout: &Checkout,
        directory: &Path,
        pathspecs: &[String],
        is_taken: impl Fn(&Entry) -> bool,
    ) {
        let Some(entries) = self.entries(checkout, directory, pathspecs) else {
            return self.doubt(&rules::CLEAN, UNKNOWN_STATE);
        };
        let inside = |entry: &Entry| {
            entry
                .path
                .strip_prefix(&checkout.root)
                .unwrap_or(&entry.path)
                .to_owned()
        };
        let taken: Vec<_> = entries.into_iter().filter(is_taken).collect();
        let paths = |keep: &dyn Fn(&Entry) -> bool| {
            taken
                .iter()
                .filter(|entry| keep(entry))
                .map(|entry| entry.path.clone())
                .collect::<Vec<PathBuf>>()
        };
        if taken.iter().any(Entry::is_untracked) {
            self.put_at_risk(&checkout.root);
        }
        let work = paths(&|entry| entry.is_untracked() && !names::is_leftover(&inside(entry)));
        let data = paths(&|entry| entry.is_ignored() && names::is_irreplaceable(&inside(entry)));
        for (rule, lost) in [(&rules::CLEAN, work), (&rules::DELETE_IGNORED_DATA, data)] {
            if !lost.is_empty() {
                self.find(rule, self.listing(&lost));
            }
        }
        self.touches_protected(&paths(&|_| true));
    }

    /// Without force git keeps a worktree that has changes, but not one that has ignored files.
    pub(super) fn remove_worktree(
        &mut self,
        checkout: &Checkout,
        directory: &Path,
        word: &str,
        forced: bool,
    ) {
        let target = Target::new(real(&paths::join(directory, word)));
        // Git also takes the last components of a worktree's path for its name.
        let is_named = |root: &&PathBuf| {
            target.could_be_anywhere() || target.may_be(root, false) || root.ends_with(word)
        };
        for root in linked_worktrees(checkout).iter().filter(is_named) {
            let Some(worktree) = Checkout::discover(root).filter(|it| it.root == *root) else {
                continue;
            };
            let status = self.repositories.status(&worktree);
            let paths = |keep: &dyn Fn(&Entry) -> bool| -> Vec<_> {
                let entries = status.iter().flat_map(|it| it.iter());
                entries
                    .filter(|it| keep(it))
                    .map(|it| it.path.clone())
                    .collect()
            };
            let work = paths(&|entry| self.repositories.is_unsaved(&worktree, entry));
            let data = paths(&|entry| is_only_copy(&worktree, entry));
            if forced && (!work.is_empty() || status.is_none()) {
                self.put_at_risk(root);
                self.find(&rules::DELETE_UNCOMMITTED, self.listing(&work));
            }
            if !data.is_empty() {
                self.find(&rules::DELETE_IGNORED_DATA, self.listing(&data));
            }
        }
    }
}

/// A worktree's `.env` is often a copy of the main one's, or a link to it.
fn is_only_copy(worktree: &Checkout, entry: &Entry) -> bool {
    let inside = entry
        .path
        .strip_prefix(&worktree.root)
        .unwrap_or(&entry.path);
    let is_copy = || {
        let text = |path: &Path| paths::read_small(path, MAX_SCRIPT_BYTES);
        Some(text(&entry.path)? == text(&worktree.main_root()?.join(inside))?)
    };
    entry.is_ignored()
        && names::is_irreplaceable(inside)
        && !entry.path.is_symlink()
        && is_copy() != Some(true)
}
