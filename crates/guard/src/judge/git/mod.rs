//! What a git command would lose in the repository as it stands.

mod refs;
mod remote;
mod work_tree;

use std::path::Path;

use checkrein_git::Checkout;

use super::Judge;
use super::places::Zone;
use super::target::{Target, real};
use crate::effects::{Action, Git};
use crate::rules::{self, Rule};

const UNKNOWN_STATE: &str = "the repository's state cannot be known";
const MAKE_REPOSITORY: &[&str] = &["git init|clone", "git worktree add", "gh repo clone"];

/// Hooks that live in the work tree.
const SET_HOOKS_ASIDE: &[&str] = &[
    "rm|mv .husky/pre-commit|.husky/commit-msg|.githooks/pre-commit",
    "chmod -x .husky/pre-commit|.husky/commit-msg|.githooks/pre-commit",
    "mv .husky|.husky/|.githooks|.pre-commit-config.yaml|lefthook.yml",
];

impl Judge<'_> {
    /// Finds the repository that the command acts on.
    pub(super) fn git(&mut self, git: &Git) {
        let (action, directory) = (&git.action, self.target(&git.directory));
        if matches!(action, Action::Change) {
            self.check_worktree(&directory);
            return;
        }
        // The remote is no more disposable for being pushed to from a scratch clone.
        let is_remote = matches!(
            action,
            Action::ForcePush { .. } | Action::DeleteOnRemote { .. }
        );
        let is_there = directory.is_exact() && directory.path.is_dir();
        let checkout = is_there
            .then(|| Checkout::discover(&directory.path))
            .flatten();
        let is_in_project = matches!(self.places().zone(&directory), Zone::Project(_));
        let is_new = self.paths.was_created(&directory)
            || (is_in_project && directory.is_exact() && checkout.is_none());
        match checkout {
            Some(checkout) if is_remote => self.act(action, &checkout, &directory.path),
            None if is_remote => self.assume_loss(action),
            None if is_new => self.act_in_new_directory(action, &directory),
            Some(_) if is_new => {}
            Some(checkout)
                if self.is_disposable(&directory) && !self.is_own_worktree(&checkout) => {}
            Some(checkout) => self.act(action, &checkout, &directory.path),
            None if self.is_disposable(&directory) => {}
            None => self.assume_loss(action),
        }
        // `cd missing; git clean -fd`
        if let Some(fallback) = self.call.directory_if_cd_fails.as_deref().map(real)
            && let Action::Restore { paths, .. } | Action::Clean { paths, .. } = action
            && git.directory == "."
            && paths.iter().all(|path| path == ".")
            && let Some(checkout) = Checkout::discover(&fallback)
        {
            self.act(action, &checkout, &fallback);
        }
    }

    /// For a repository that cannot be looked at.
    pub(super) fn assume_loss(&mut self, action: &Action) {
        if let Some(rule) = assumed_loss(action) {
            self.suspect(rule, UNKNOWN_STATE);
        }
    }

    fn is_own_worktree(&self, checkout: &Checkout) -> bool {
        let is_ours = |root| checkout.common_dir.starts_with(root);
        checkout.is_linked_worktree() && self.places().roots.iter().any(is_ours)
    }

    /// It belongs to the checkout around it, unless the line makes it a repository. It holds no files yet.
    fn act_in_new_directory(&mut self, action: &Action, directory: &Target) {
        let names_files = match action {
            Action::Restore { paths, .. }
            | Action::Clean { paths, .. }
            | Action::Stash { paths, .. } => !paths.is_empty(),
            _ => false,
        };
        if !self.has_run(MAKE_REPOSITORY)
            && !names_files
            && let Some(outer) = Checkout::discover(&directory.known)
        {
            self.act(action, &outer, &outer.root);
        }
    }

    fn act(&mut self, action: &Action, checkout: &Checkout, directory: &Path) {
        match action {
            Action::Breach(rule) => self.report(rule, ""),
            Action::Alias(name, arguments) => self.alias(checkout, directory, name, arguments),
            Action::Restore { paths, source } => {
                self.restore(checkout, directory, paths, source.as_deref())
            }
            Action::Checkout(word) => self.check_out(checkout, directory, word),
            Action::Clean {
                paths,
                excluded,
                untracked,
                ignored,
            } => {
                self.clean(checkout, directory, paths, excluded, (*untracked, *ignored));
            }
            Action::Stash {
                paths,
                untracked,
                ignored,
            } => self.stash(checkout, directory, paths, (*untracked, *ignored)),
            Action::RemoveWorktree { path, forced } => {
                self.remove_worktree(checkout, directory, path, *forced)
            }
            Action::Reset(commit) => self.reset(checkout, commit),
            Action::Revert(commits) => self.revert(checkout, commits),
            Action::Unstash => self.unless_unstashed.clear(),
            Action::DropStash => self.drop_stash(checkout),
            Action::DropRef { name, replacement } => {
                self.drop_ref(checkout, name, replacement.as_deref())
            }
            Action::ForcePush { remote, branch } => {
                self.force_push(checkout, remote, branch.as_deref())
            }
            Action::DeleteOnRemote { remote, branch } => {
                self.delete_on_remote(checkout, remote, branch)
            }
            Action::UnsetHooksPath if checkout.setting("core.hooksPath").is_some() => {
                self.report(&rules::SKIP_GIT_HOOKS, "")
            }
            Action::Commit { .. } if self.has_run(SET_HOOKS_ASIDE) => {
                self.report(&rules::SKIP_GIT_HOOKS, "")
            }
            // These lose nothing.
            Action::UnsetHooksPath
            | Action::RewriteHead
            | Action::StartBranch(_)
            | Action::Change
            | Action::DefineAlias(..)
            | Action::Stage(_)
            | Action::Keep(_)
            | Action::Commit { .. }
            | Action::KeepHead => {}
        }
        self.repositories.advance(checkout, directory, action);
    }

    fn alias(&mut self, checkout: &Checkout, directory: &Path, name: &str, arguments: &[String]) {
        let defined = self.repositories.progress(checkout).aliases.remove(name);
        let Some(expansion) = defined.or_else(|| checkout.setting(&format!("alias.{name}"))) else {
            return;
        };
        let line = crate::effects::git::alias_as_line(&expansion, arguments);
        self.inner_shell(&line, Some(directory.to_owned()));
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
        Action::DeleteOnRemote { .. } => &rules::DELETE_REMOTE_REFS,
        Action::ForcePush {
            branch: Some(branch),
            ..
        } if refs::DEFAULT_BRANCHES.contains(&branch.as_str()) => &rules::REWRITE_DEFAULT_BRANCH,
        Action::Breach(rule) => rule,
        _ => return None,
    })
}
