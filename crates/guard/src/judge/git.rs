//! What a git command would lose in the repository as it stands.

use std::path::Path;

use checkrein_base::text;
use checkrein_git::Checkout;
use checkrein_shell::hole;

use super::Judge;
use super::places::Zone;
use super::repository::{Entry, lines, linked_worktrees};
use super::target::real;
use crate::effects::{Action, Git};
use crate::pattern;
use crate::rules::{self, Rule};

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
                    "show", "--name-only", "--format=", "--no-renames", "--first-parent",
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
                    progress.changes_saved, progress.untracked_saved, progress.unstashed,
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
            Action::RemoveWorktree { path, forced } => {
                self.remove_worktree(checkout, directory, path, *forced)
            }
        }
        self.repositories
            .progress
            .insert(checkout.root.clone(), progress);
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
        Action::RemoveWorktree { forced: true, .. } => &rules::DELETE_UNCOMMITTED,
        Action::Breach(rule) => rule,
        _ => return None,
    })
}
