//! What a git command would lose in the repository as it stands.

use std::path::{Path, PathBuf};

use checkrein_runtime::checkout::Checkout;
use checkrein_runtime::text;
use checkrein_shell::{hole, paths};

use super::Judge;
use super::places::Zone;
use super::repository::{Entry, lines, linked_worktrees};
use super::target::{Target, real};
use crate::effects::{Action, Change, Git};
use crate::rules::{self, Rule};
use crate::{names, pattern};

pub const UNKNOWN_STATE: &str = "the repository's state cannot be known";

impl Judge<'_> {
    pub(super) fn git(&mut self, git: &Git) {
        let directory = self.target(&git.directory, true);
        if matches!(git.action, Action::Change) {
            self.leaves_worktree(&directory);
            return;
        }
        let checkout = (directory.is_exact() && directory.path.is_dir())
            .then(|| Checkout::discover(&directory.path))
            .flatten();
        let zone = self.places().zone(&directory);
        let is_ours = |checkout: &Checkout| {
            linked_worktrees(checkout).contains(&checkout.root)
                && self
                    .places()
                    .roots
                    .iter()
                    .any(|root| checkout.common_dir.starts_with(root))
        };
        let is_empty = self.was_created(&directory)
            || (matches!(zone, Zone::Project(_)) && directory.is_exact() && checkout.is_none());
        let is_disposable = zone == Zone::Disposable && !checkout.as_ref().is_some_and(is_ours);
        match checkout {
            // A new directory inside a checkout still belongs to it, unless the line makes it a repository.
            None if is_empty
                && !self.makes_repository()
                && let Some(outer) = Checkout::discover(&directory.known) =>
            {
                self.act(&git.action, &outer, &outer.root, true)
            }
            _ if is_disposable || is_empty => {}
            Some(checkout) => self.act(&git.action, &checkout, &directory.path, false),
            None => assumed_loss(&git.action)
                .into_iter()
                .for_each(|rule| self.doubt(rule, UNKNOWN_STATE)),
        }
        let sweeps = matches!(&git.action, Action::Restore { paths, .. } | Action::Clean { paths, .. } if paths.iter().all(|path| path == "."));
        if let Some(fallback) = self
            .call
            .directory_if_cd_fails
            .as_deref()
            .filter(|_| sweeps && git.directory == ".")
            .map(real)
            && let Some(checkout) = Checkout::discover(&fallback)
        {
            self.act(&git.action, &checkout, &fallback, false);
        }
    }

    fn makes_repository(&self) -> bool {
        let makes = |command| {
            self.judgement
                .steps
                .iter()
                .any(|(call, _)| pattern::matches(command, &call.program(), call.arguments()))
        };
        makes("git init|clone") || makes("git worktree add") || makes("gh repo clone")
    }

    /// With `in_new_directory`, paths are relative to a directory that holds nothing yet.
    fn act(
        &mut self,
        action: &Action,
        checkout: &Checkout,
        directory: &Path,
        in_new_directory: bool,
    ) {
        let mut progress = self.repositories.progress(checkout);
        match action {
            Action::Restore { paths, .. }
            | Action::Clean { paths, .. }
            | Action::Stash { paths, .. }
                if in_new_directory && !paths.is_empty() => {}
            Action::Change => {}
            Action::Breach(rule) => self.find(rule, ""),
            Action::DefineAlias(name, expansion) => {
                drop(progress.aliases.insert(name.clone(), expansion.clone()))
            }
            Action::Alias(name, arguments) => {
                let configured = || {
                    checkout
                        .repository()
                        .ok()?
                        .config()
                        .ok()?
                        .get_string(&format!("alias.{name}"))
                        .ok()
                };
                if let Some(expansion) = progress.aliases.get(name).cloned().or_else(configured) {
                    let line = expansion
                        .strip_prefix('!')
                        .map_or_else(|| format!("git {expansion}"), str::to_owned);
                    self.hand_over(
                        &format!("{line} {}", checkrein_shell::quote(arguments)),
                        Some(directory.to_owned()),
                    );
                }
                return;
            }
            Action::Restore { paths, source } => {
                self.restore(checkout, directory, paths, source.as_deref())
            }
            Action::Checkout(word) => {
                self.check_out(checkout, directory, word);
                if word != "-" && !directory.join(word).exists() {
                    progress.branch = Some(word.clone());
                }
            }
            Action::Reset(commit) => {
                self.roll_back_to(checkout, commit);
                let branch = progress
                    .branch
                    .clone()
                    .or_else(|| checkout.branch())
                    .map_or("HEAD".to_owned(), |branch| format!("refs/heads/{branch}"));
                if !progress.head_kept {
                    self.drop_ref(checkout, &branch, Some(commit));
                }
            }
            Action::Revert(commits)
                if !commits.is_empty() && commits.iter().all(|commit| hole::is_known(commit)) =>
            {
                let show = [
                    "show",
                    "--name-only",
                    "--format=",
                    "--no-renames",
                    "--first-parent",
                    "--end-of-options",
                ];
                self.rolls_back(
                    checkout,
                    &[
                        &show[..],
                        &commits.iter().map(String::as_str).collect::<Vec<_>>(),
                    ]
                    .concat(),
                );
            }
            Action::Revert(_) => {}
            Action::Clean {
                paths,
                excluded,
                untracked,
                ignored,
            } => {
                let is_taken = |entry: &Entry| {
                    let is_spared = entry.path.iter().any(|name| {
                        excluded.iter().any(|spared| {
                            pattern::wildcard(spared.trim_matches('/'), &name.to_string_lossy())
                        })
                    });
                    !is_spared
                        && ((*untracked && entry.is_untracked() && !progress.untracked_saved)
                            || (*ignored && entry.is_ignored()))
                };
                self.clean(checkout, directory, paths, is_taken);
            }
            Action::Stash {
                paths,
                untracked,
                ignored,
            } => {
                let is_taken = |entry: &&Entry| {
                    if entry.is_ignored() {
                        *ignored
                    } else {
                        *untracked || !entry.is_untracked()
                    }
                };
                let taken: Vec<_> = self
                    .entries(checkout, directory, paths)
                    .iter()
                    .flatten()
                    .filter(is_taken)
                    .map(|entry| entry.path.clone())
                    .collect();
                self.touches_protected(&taken);
                progress.stashed |= !taken.is_empty();
                progress.changes_saved |= paths.is_empty();
                progress.untracked_saved |= paths.is_empty() && *untracked;
            }
            Action::Unstash => {
                (
                    progress.changes_saved,
                    progress.untracked_saved,
                    progress.unstashed,
                ) = (false, false, true)
            }
            Action::Stage => progress.staged |= directory == checkout.root,
            Action::Commit { all } => {
                progress.changes_saved |= *all || progress.staged;
                progress.untracked_saved |= progress.staged;
                (progress.committed, progress.head_kept) = (true, false);
            }
            Action::KeepHead => progress.head_kept = true,
            // Dropping what has just been applied is `git stash pop` in two steps.
            Action::DropStash
                if progress.unstashed
                    && self.call.arguments().iter().any(|word| word == "drop") =>
            {
                progress.unstashed = false
            }
            Action::DropStash => match lines(checkout, &["stash", "list", "--format=%gd %s"]) {
                Some(stashes) if stashes.is_empty() && !progress.stashed => {}
                stashes => self.find(
                    &rules::DROP_STASH,
                    text::list(stashes.unwrap_or_default(), 3),
                ),
            },
            Action::DropRef { name, replacement } => {
                self.drop_ref(checkout, name, replacement.as_deref())
            }
            Action::RemoveWorktree(word) => self.remove_worktree(checkout, directory, word),
        }
        self.repositories
            .progress
            .insert(checkout.root.clone(), progress);
    }

    fn entries(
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

    fn restore(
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
                "-C",
                &directory,
                "diff",
                "--name-only",
                "--no-relative",
                "--no-renames",
                "--end-of-options",
                source,
                "--",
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

    fn check_out(&mut self, checkout: &Checkout, directory: &Path, word: &str) {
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

    fn clean(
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

    fn remove_worktree(&mut self, checkout: &Checkout, directory: &Path, word: &str) {
        let target = Target::new(real(&paths::join(directory, word)));
        // Git also takes the last components of a worktree's path for its name.
        for root in linked_worktrees(checkout).iter().filter(|root| {
            target.could_be_anywhere() || target.may_be(root, false) || root.ends_with(word)
        }) {
            if let Some(worktree) =
                Checkout::discover(root).filter(|worktree| worktree.root == *root)
            {
                let status = self.repositories.status(&worktree);
                let lost: Vec<_> = status
                    .iter()
                    .flat_map(|status| status.iter())
                    .filter(|entry| self.repositories.is_unsaved(&worktree, entry))
                    .map(|entry| entry.path.clone())
                    .collect();
                if !lost.is_empty() || status.is_none() {
                    self.put_at_risk(root);
                    self.find(&rules::DELETE_UNCOMMITTED, self.listing(&lost));
                }
            }
        }
    }
}

/// The rule that an action breaks if there is something to lose.
fn assumed_loss(action: &Action) -> Option<&'static Rule> {
    Some(match action {
        Action::Restore { .. } => &rules::DISCARD_CHANGES,
        Action::Checkout(word) if word == "." => &rules::DISCARD_CHANGES,
        Action::Clean { .. } => &rules::CLEAN,
        Action::DropStash => &rules::DROP_STASH,
        Action::DropRef {
            replacement: None, ..
        } => &rules::DROP_COMMITS,
        Action::RemoveWorktree(_) => &rules::DELETE_UNCOMMITTED,
        Action::Breach(rule) => rule,
        _ => return None,
    })
}
