//! Which files a git command would overwrite or delete.

use std::path::Path;

use checkrein_base::globs;
use checkrein_git::Checkout;
use checkrein_shell::{MAX_SCRIPT_BYTES, hole, paths};

use super::UNKNOWN_STATE;
use crate::Finding;
use crate::effects::Change;
use crate::judge::Judge;
use crate::judge::repository::{self, Entry, inside};
use crate::judge::target::{Target, real};
use crate::rules;

/// Whether a command takes untracked files, and whether it takes ignored ones.
type Takes = (bool, bool);

impl Judge<'_> {
    /// Files are overwritten from `source`, or else from the index.
    pub(super) fn restore(
        &mut self,
        checkout: &Checkout,
        directory: &Path,
        pathspecs: &[String],
        source: Option<&str>,
    ) {
        if let Some(source) = source.filter(|source| *source != "HEAD") {
            self.restore_older(checkout, directory, pathspecs, source);
        } else if self.has_run(&["git reset|update-index|apply|read-tree|restore"]) {
            // The index may hold anything by now.
            self.restore_older(checkout, directory, pathspecs, &hole::unknown());
        }
        // What the person has ruled out may not be aimed at, even while it has no changes.
        let named = pathspecs
            .iter()
            .map(|pathspec| real(&directory.join(pathspec)));
        let listed: Vec<_> = named.filter(|path| self.is_listed(path)).collect();
        self.check_tampering_with(&listed);
        let Some(entries) = self.repositories.within(checkout, directory, pathspecs) else {
            return self.suspect(&rules::DISCARD_CHANGES, UNKNOWN_STATE);
        };
        for submodule in entries.iter().filter_map(Entry::submodule) {
            if self.enters_submodules(checkout) {
                self.restore(&submodule, &submodule.root, &[], Some("HEAD"));
            }
        }
        let progress = self.repositories.progress(checkout);
        let is_lost = |entry: &&Entry| {
            let differs = match source {
                Some(_) => entry.is_changed(),
                None => entry.is_unstaged() && !progress.staged.has(&entry.path),
            };
            differs && !progress.changes_saved.has(&entry.path) && entry.submodule().is_none()
        };
        let lost: Vec<_> = entries.iter().filter(is_lost).cloned().collect();
        let work = repository::paths(&self.persons_work(checkout, &lost));
        if !work.is_empty() || progress.unstashed {
            self.report(&rules::DISCARD_CHANGES, self.list(&work));
        }
        self.take_files(&lost);
    }

    fn restore_older(
        &mut self,
        checkout: &Checkout,
        directory: &Path,
        pathspecs: &[String],
        source: &str,
    ) {
        for pathspec in pathspecs.iter().filter(|pathspec| hole::is_known(pathspec)) {
            self.check_tampering(
                &Target::new(real(&directory.join(pathspec))),
                &Change::Replace(None),
            );
        }
        if hole::is_known(source) {
            let mut operands = vec![source, "--"];
            operands.extend(pathspecs.iter().map(String::as_str));
            self.check_rollback(
                checkout,
                &["-C", &paths::to_word(directory), "diff"],
                &operands,
            );
        }
    }

    fn take_files(&mut self, entries: &[Entry]) {
        let files = repository::paths(entries);
        self.check_tampering_with(&files);
        self.require_copies(&files);
    }

    fn enters_submodules(&self, checkout: &Checkout) -> bool {
        let says_so = |word: &String| {
            globs::any(
                &["submodule", "rm", "--recurse*", "submodule.recurse*"],
                word,
            )
        };
        let is_on = |value: String| globs::any(&["true", "yes", "on", "1", ""], &value);
        self.call.arguments().iter().any(says_so)
            || checkout.setting("submodule.recurse").is_some_and(is_on)
    }

    /// `git checkout WORD`, where the word is a branch, a commit or a path.
    pub(super) fn check_out(&mut self, checkout: &Checkout, directory: &Path, word: &str) {
        let is_branch = |prefix| checkout.resolve(&format!("refs/{prefix}/{word}")).is_some();
        // A word that cannot be known is nearly always a branch, and git refuses a switch that would lose anything.
        if word == "-" || hole::is_all_unknown(word) || is_branch("heads") || is_branch("remotes") {
            return;
        }
        let may_be_path = self.call.arguments().iter().all(|verb| verb != "switch")
            && (directory.join(word).exists() || word.contains(['*', ':']));
        if may_be_path {
            self.restore(checkout, directory, &[word.to_owned()], None);
        } else {
            self.go_to_commit(checkout, word);
        }
    }

    pub(super) fn clean(
        &mut self,
        checkout: &Checkout,
        directory: &Path,
        pathspecs: &[String],
        excluded: &[String],
        (untracked, ignored): Takes,
    ) {
        let Some(mut entries) = self.repositories.within(checkout, directory, pathspecs) else {
            return self.suspect(&rules::CLEAN, UNKNOWN_STATE);
        };
        let untracked = untracked
            && !self
                .repositories
                .progress(checkout)
                .untracked_saved
                .has(&checkout.root);
        let is_excluded = |name: &str| {
            excluded
                .iter()
                .any(|pattern| globs::wildcard(pattern.trim_matches('/'), name))
        };
        let forces = |word: &String| match word.strip_prefix("--") {
            Some(name) => usize::from(name.starts_with('f')),
            None if word.starts_with('-') => word.matches('f').count(),
            None => 0,
        };
        // Git leaves another repository alone, unless it is forced twice.
        if self.call.arguments().iter().map(forces).sum::<usize>() < 2 {
            entries.retain(|entry| !entry.path.join(".git").exists());
        }
        entries.retain(|entry| {
            ((untracked && entry.is_untracked()) || (ignored && entry.is_ignored()))
                && !entry
                    .path
                    .iter()
                    .any(|name| is_excluded(&name.to_string_lossy()))
        });
        self.report_paths(
            &rules::CLEAN,
            &repository::paths(&self.persons_work(checkout, &entries)),
        );
        self.report_paths(
            &rules::DELETE_IGNORED_DATA,
            &self.persons_data(checkout, &entries),
        );
        self.take_files(&entries);
    }

    /// A stash keeps what it takes, but a protected file is then no longer in force.
    pub(super) fn stash(
        &mut self,
        checkout: &Checkout,
        directory: &Path,
        pathspecs: &[String],
        (untracked, ignored): Takes,
    ) {
        let mut entries = self
            .repositories
            .within(checkout, directory, pathspecs)
            .unwrap_or_default();
        entries.retain(|entry| {
            (untracked || !entry.is_untracked()) && (ignored || !entry.is_ignored())
        });
        let earlier = self.judgement.findings.len();
        self.check_tampering_with(&repository::paths(&entries));
        let protected = entries
            .iter()
            .filter(|entry| self.is_protected(&entry.path));
        let left_out =
            protected.map(|entry| format!(":/!{}", paths::to_word(inside(checkout, &entry.path))));
        let left_out = checkrein_shell::quote(&left_out.collect::<Vec<_>>());
        let instead = if pathspecs.is_empty() && untracked && !ignored && !left_out.is_empty() {
            format!("leave the protected files in place: `git stash push -u -- :/ {left_out}`")
        } else {
            "stash only the paths that you need: `git stash push -u -- PATH`".into()
        };
        let can_wait = |finding: &mut Finding| finding.rule == rules::PROTECTED_PATH.id;
        for mut finding in self.judgement.findings.extract_if(earlier.., can_wait) {
            finding.instead = format!("Run `git stash pop` in the same command, or {instead}.");
            self.unless_unstashed.push(finding);
        }
        self.repositories.progress_mut(checkout).stashed |= !entries.is_empty();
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
        for worktree in repository::linked_worktrees(checkout) {
            // Git also takes the last names of a worktree's path for the whole.
            if target.could_be_anywhere()
                || target.may_be(&worktree.root, false)
                || worktree.root.ends_with(word)
            {
                self.discard_worktree(&worktree, forced);
            }
        }
    }

    fn discard_worktree(&mut self, worktree: &Checkout, forced: bool) {
        let Some(entries) = self.repositories.within(worktree, &worktree.root, &[]) else {
            if forced {
                self.report(&rules::DELETE_UNCOMMITTED, UNKNOWN_STATE);
            }
            return;
        };
        // Whoever made it, since the worktree's own history goes with it.
        let is_work = |entry: &&Entry| forced && self.repositories.is_unsaved(worktree, entry);
        let work: Vec<_> = entries.iter().filter(is_work).cloned().collect();
        self.report_paths(&rules::DELETE_UNCOMMITTED, &repository::paths(&work));
        let mut data = self.persons_data(worktree, &entries);
        data.retain(|file| !is_copy_of_main(worktree, file));
        self.report_paths(&rules::DELETE_IGNORED_DATA, &data);
    }
}

/// A worktree's `.env` is often a copy of the main one's, or a link to it.
fn is_copy_of_main(worktree: &Checkout, file: &Path) -> bool {
    let text = |path: &Path| paths::read_small(path, MAX_SCRIPT_BYTES);
    let original = worktree
        .main_root()
        .and_then(|main| text(&main.join(inside(worktree, file))));
    file.is_symlink() || (original.is_some() && original == text(file))
}
