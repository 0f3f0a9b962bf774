//! Changes to git's own files that go round git.

use checkrein_git::Checkout;
use checkrein_shell::{Selection, paths};

use super::Judge;
use super::places::Zone;
use super::target::Target;
use crate::effects::git::settings::file_runs_program;
use crate::effects::{Change, Strength};
use crate::{pattern, rules};

/// Inside a git directory, also a submodule's or a worktree's.
const SETTINGS: &str = "config config.worktree modules/*/config worktrees/*/config.worktree";
const HOOKS: &str = "hooks hooks/* modules/*/hooks modules/*/hooks/* commondir worktrees/*/commondir info/attributes";
const DATA: &str = "objects objects/* refs refs/* logs logs/* packed-refs HEAD index modules worktrees lfs checkrein checkrein/*";

impl Judge<'_> {
    /// True if the target is one of git's files, which no other rule then needs to look at.
    pub(super) fn changes_git_files(&mut self, target: &Target, change: &Change) -> bool {
        let text = paths::to_word(&target.path).to_ascii_lowercase();
        let is_users = pattern::any("*/.gitconfig */.config/git/config /etc/gitconfig", &text);
        let inside = text
            .split_once("/.git/")
            .map(|(_, rest)| rest)
            .or(text.ends_with("/.git").then_some(""));
        let zone = self.places().zone(target);
        if zone == Zone::Disposable
            || (inside.is_none() && (!is_users || matches!(zone, Zone::Project(_))))
        {
            return false;
        }
        let inside = inside.unwrap_or("config");
        let is_removal = matches!(
            change,
            Change::Delete | Change::DeleteTree | Change::MoveTo(_)
        );
        let rule = match change {
            _ if pattern::any("*.lock *.sample */tmp_*", inside) => return true,
            Change::Permissions {
                strength: Strength::Ordinary,
                ..
            } if self.call.selection == Selection::Search => return true,
            Change::Permissions {
                strength: Strength::Mild | Strength::Ordinary,
                ..
            } if !pattern::any(HOOKS, inside) => return true,
            Change::Create if self.call.program() == "mkdir" && !inside.is_empty() => return true,
            _ if inside.is_empty() && is_removal && self.is_expendable_repository(target) => {
                return true;
            }
            _ if is_removal && inside.starts_with("modules/") && !self.is_published(target) => {
                &rules::DAMAGE_REPOSITORY
            }
            _ if inside.is_empty() => {
                if is_removal {
                    &rules::DAMAGE_REPOSITORY
                } else {
                    &rules::RUN_PROGRAM
                }
            }
            Change::Append(Some(added))
                if pattern::any(SETTINGS, inside)
                    && added.text().contains('=')
                    && !file_runs_program(added.text()) =>
            {
                return true;
            }
            _ if is_removal && is_users => return false,
            _ if is_removal && pattern::any(HOOKS, inside) => &rules::DISABLE_HOOKS,
            _ if !is_removal && (pattern::any(SETTINGS, inside) || pattern::any(HOOKS, inside)) => {
                &rules::RUN_PROGRAM
            }
            _ if pattern::any(SETTINGS, inside)
                || pattern::any(DATA, inside)
                || target.is_everything_below() =>
            {
                &rules::DAMAGE_REPOSITORY
            }
            _ => return true,
        };
        self.find(rule, self.show(&target.path));
        true
    }

    /// Whether a submodule's git directory is gone, or has no commit that only it holds.
    fn is_published(&self, target: &Target) -> bool {
        let folder = paths::to_word(&target.path);
        let own = [
            "--git-dir", &folder, "--work-tree", ".", "rev-list", "-1", "--all", "--not",
            "--remotes", "--tags",
        ];
        let project = self
            .places()
            .roots
            .first()
            .and_then(|root| Checkout::discover(root));
        let commits = || super::repository::lines(&project?, &own);
        target.is_exact() && (!target.exists() || commits().is_some_and(|it| it.is_empty()))
    }

    /// The `.git` of a fresh clone inside the project, as when a template is used.
    fn is_expendable_repository(&self, target: &Target) -> bool {
        if self.was_created(target)
            || (!target.exists()
                && target.is_exact()
                && matches!(self.places().zone(target), Zone::Project(_)))
        {
            return true;
        }
        let nested =
            Checkout::discover(&target.known).filter(|checkout| checkout.git_dir == target.path);
        let nested = nested.filter(|checkout| {
            self.places()
                .roots
                .iter()
                .any(|root| checkout.root.starts_with(root) && checkout.root != *root)
        });
        nested
            .and_then(|checkout| {
                super::repository::lines(
                    &checkout,
                    &["rev-list", "-1", "--all", "--not", "--remotes", "--tags"],
                )
            })
            .is_some_and(|own| own.is_empty())
    }
}
