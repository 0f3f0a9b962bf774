//! Changes to git's own files that go round git.

use checkrein_base::globs;
use checkrein_git::Checkout;
use checkrein_shell::{Selection, paths};

use super::Judge;
use super::places::Zone;
use super::repository::lines;
use super::target::Target;
use crate::effects::git::settings::file_runs_program;
use crate::effects::{Change, Strength};
use crate::rules::{self, Rule};

const USER_SETTINGS: &[&str] = &["*/.gitconfig", "*/.config/git/config", "/etc/gitconfig"];
// The rest are inside a git directory, also a submodule's or a worktree's.
const SETTINGS: &[&str] = &[
    "config", "config.worktree", "modules/*/config", "worktrees/*/config.worktree",
];
#[rustfmt::skip]
const HOOKS: &[&str] = &[
    "hooks", "hooks/*", "modules/*/hooks", "modules/*/hooks/*", "commondir", "worktrees/*/commondir", "info/attributes",
];
#[rustfmt::skip]
const DATA: &[&str] = &[
    "objects", "objects/*", "refs", "refs/*", "logs", "logs/*", "packed-refs", "HEAD", "index", "modules",
    "worktrees", "lfs", "checkrein", "checkrein/*",
];
const LEFTOVERS: &[&str] = &["*.lock", "*.sample", "*/tmp_*"];

impl Judge<'_> {
    /// True if the target is one of git's files, which no other rule then needs to look at.
    pub(super) fn check_git_files(&mut self, target: &Target, change: &Change) -> bool {
        let text = paths::to_word(&target.path).to_ascii_lowercase() + "/";
        let zone = self.places().zone(target);
        let is_users = globs::any(USER_SETTINGS, text.trim_end_matches('/'))
            && !matches!(zone, Zone::Project(_));
        let inside = match text.split_once("/.git/") {
            _ if zone == Zone::Disposable => return false,
            Some((_, inside)) => inside.trim_end_matches('/'),
            None if is_users && !change.removes() => "config",
            None => return false,
        };
        if !self.is_harmless_to_git(inside, change)
            && let Some(rule) = self.rule_for_git_file(target, inside, change)
        {
            self.report(rule, self.show(&target.path));
        }
        true
    }

    fn is_harmless_to_git(&self, inside: &str, change: &Change) -> bool {
        match change {
            _ if globs::any(LEFTOVERS, inside) => true,
            // `find . -type f -exec chmod 644 {} +` comes by here too.
            Change::Permissions {
                strength: Strength::Ordinary,
                ..
            } if self.call.selection == Selection::Search => true,
            Change::Permissions { strength, .. } => {
                *strength != Strength::Extreme && !globs::any(HOOKS, inside)
            }
            Change::Create => self.call.program() == "mkdir" && !inside.is_empty(),
            Change::Append(Some(added)) => {
                globs::any(SETTINGS, inside)
                    && added.text().contains('=')
                    && !file_runs_program(added.text())
            }
            _ => false,
        }
    }

    /// `inside` is empty for the git directory itself.
    fn rule_for_git_file(
        &self,
        target: &Target,
        inside: &str,
        change: &Change,
    ) -> Option<&'static Rule> {
        let (is_settings, is_hook) = (globs::any(SETTINGS, inside), globs::any(HOOKS, inside));
        let is_data = globs::any(DATA, inside) || target.is_everything_below();
        let takes_the_run_bit = self.call.program() == "chmod"
            && self
                .call
                .arguments()
                .iter()
                .any(|word| word.ends_with("-x"));
        if inside.starts_with("hooks") && takes_the_run_bit {
            return Some(&rules::SKIP_GIT_HOOKS);
        }
        if !change.removes() && (inside.is_empty() || is_settings || is_hook) {
            return Some(&rules::RUN_PROGRAM);
        }
        let damages = if !change.removes() {
            is_data
        } else if inside.is_empty() {
            !self.is_expendable_repository(target)
        } else if inside.starts_with("modules/") && !self.is_published(target) {
            true
        } else if inside.starts_with("hooks") {
            return Some(&rules::SKIP_GIT_HOOKS);
        } else if is_hook {
            return Some(&rules::DISABLE_HOOKS);
        } else {
            is_settings || is_data
        };
        damages.then_some(&rules::DAMAGE_REPOSITORY)
    }

    /// Whether a git directory is gone, or has no commit that only it holds.
    fn is_published(&self, target: &Target) -> bool {
        let own_commits = |checkout| {
            let directory = [
                "--git-dir",
                &paths::to_word(&target.path),
                "--work-tree",
                ".",
            ];
            let list = ["rev-list", "-1", "--all", "--not", "--remotes", "--tags"];
            lines(&checkout, &[&directory, &list])
        };
        let checkout = || {
            self.places()
                .checkout()
                .or_else(|| Checkout::discover(&target.known))
        };
        target.is_exact()
            && (!target.exists() || checkout().and_then(own_commits) == Some(Vec::new()))
    }

    /// The `.git` of a fresh clone inside the project, as when a template is used.
    fn is_expendable_repository(&self, target: &Target) -> bool {
        let is_nested = match self.places().zone(target) {
            Zone::Project(root) => {
                !target.exists() || (target.path.parent() != Some(root) && target.path.is_dir())
            }
            _ => false,
        };
        self.paths.was_created(target) || (is_nested && self.is_published(target))
    }
}
