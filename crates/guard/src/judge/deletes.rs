//! What a delete would lose.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use checkrein_git::Checkout;
use checkrein_shell::{Place, Selection, hole, paths};

use super::Judge;
use super::places::Zone;
use super::repository::{self, Entry};
use super::target::{Target, is_within};
use crate::effects::{Change, Effect};
use crate::{names, rules};

const MAX_COMPARED: usize = 1_000;

impl Judge<'_> {
    /// The catastrophes: the root, the home directory or the project as a whole.
    pub(super) fn wrecks(&mut self, target: &Target, change: &Change) -> bool {
        let is_delete = matches!(change, Change::DeleteTree)
            || (matches!(change, Change::Delete)
                && target.path.to_string_lossy().contains(hole::ANY_DEPTH));
        let is_total = is_delete
            || matches!(
                change,
                Change::MoveTo(_)
                    | Change::Permissions {
                        recursive: true,
                        ..
                    }
            );
        let whole = if target.is_everything_below() {
            &target.known
        } else {
            &target.path
        };
        if !is_total || target.could_be_anywhere() {
            return false;
        }
        let places = self.places();
        // `/tmp/$name` is one thing in /tmp, even if the project is another.
        let is_anonymous = !target.is_exact() && places.zone(target) == Zone::Disposable;
        let is_exposed = |change: &Change| {
            !matches!(change, Change::Permissions { .. }) || !whole.starts_with("/usr/local")
        };
        let rule = match () {
            () if is_anonymous || !is_exposed(change) => return false,
            () if whole.parent().is_none() => &rules::WRECK_SYSTEM,
            // People do take their own home directory back with `chown -R`.
            () if is_within(&places.home, whole) && !self.reclaims() => &rules::WRECK_HOME,
            () if names::is_system_root(whole) => &rules::WRECK_SYSTEM,
            () if is_delete
                && target.is_exact()
                && places.roots.iter().any(|root| is_within(root, whole)) =>
            {
                &rules::DELETE_PROJECT
            }
            () => return false,
        };
        self.find(rule, paths::to_word(&target.path));
        true
    }

    /// `rm *` at the top of the project or the home directory, once the shell has expanded it.
    pub(super) fn empties_project(&mut self, effects: &[Effect]) {
        if self.call.selection == Selection::Named
            || self.call.place != Place::Here
            || effects.len() < 2
        {
            return;
        }
        let deleted = |effect: &Effect| match effect {
            Effect::File(word, Change::Delete | Change::DeleteTree) => {
                Some(self.target(word, false).path)
            }
            _ => None,
        };
        let deleted: HashSet<_> = effects
            .iter()
            .take(MAX_COMPARED)
            .filter_map(deleted)
            .collect();
        let is_emptied = |top: &Path| {
            let mut visible = paths::sorted_names(top)
                .into_iter()
                .filter(|name| !name.starts_with('.'))
                .peekable();
            visible.peek().is_some() && visible.all(|name| deleted.contains(&top.join(name)))
        };
        if deleted.is_empty() {
            return;
        }
        if is_emptied(&self.places().home) {
            self.find(&rules::WRECK_HOME, "");
        } else if self.places().roots.iter().any(|root| is_emptied(root)) {
            self.find(&rules::DELETE_PROJECT, "");
        }
    }

    pub(super) fn delete(&mut self, target: &Target, recursive: bool) {
        let is_sweep =
            self.call.selection == Selection::Search || target.name().contains(hole::EVERY);
        if self.was_created(target)
            || (target.path.is_symlink() && !self.places().is_vital(&target.path))
        {
            return;
        }
        match self.places().zone(target) {
            Zone::Project(root) => {
                let inside = target.path.strip_prefix(root).unwrap_or(&target.path);
                self.delete_in_project(target, inside, recursive);
            }
            Zone::Disposable => self.delete_worktrees(target),
            Zone::Unknown if names::is_leftover(Path::new(&target.name())) => {}
            Zone::Unknown if recursive || (is_sweep && target.is_everything_below()) => {
                self.doubt(&rules::DELETE_UNKNOWN, "")
            }
            Zone::Unknown => self.put_project_at_risk(),
            Zone::Outside
                if names::is_generated(&target.path) && !target.path.starts_with("/usr") => {}
            Zone::Outside => {
                let is_named_pattern = self.call.selection != Selection::Named && !target.exists();
                let may_exist = target.exists()
                    || !target.is_exact()
                    || is_named_pattern
                    || self.places().is_vital(&target.path);
                match Checkout::discover(&target.known)
                    .filter(|checkout| !checkout.is_home() && checkout.root != target.path)
                {
                    // One file of another repository is as safe as one of this.
                    Some(checkout) if target.path.is_file() && !is_sweep => {
                        self.delete_in_checkout(target, &checkout, false)
                    }
                    Some(checkout)
                        if target
                            .path
                            .strip_prefix(&checkout.root)
                            .is_ok_and(names::is_leftover) =>
                    {
                        self.delete_in_checkout(target, &checkout, recursive)
                    }
                    _ if !recursive
                        && (!may_exist
                            || crate::pattern::any(
                                "*.lock *.pid *.sock *.tmp",
                                &target.name(),
                            )) => {}
                    _ if target.is_exact() => {
                        self.find(&rules::DELETE_OUTSIDE, self.show(&target.path))
                    }
                    _ => self.doubt(&rules::DELETE_OUTSIDE, self.show(&target.path)),
                }
            }
        }
    }

    pub(super) fn put_project_at_risk(&mut self) {
        if let Some(checkout) = self
            .places()
            .roots
            .first()
            .and_then(|root| Checkout::discover(root))
        {
            self.put_at_risk(&checkout.root);
        }
    }

    fn delete_in_project(&mut self, target: &Target, inside: &Path, recursive: bool) {
        if target.known.symlink_metadata().is_err()
            || (target.is_exact() && !recursive && target.path.is_dir())
        {
            return;
        }
        match Checkout::discover(&target.known) {
            Some(checkout) => self.delete_in_checkout(target, &checkout, recursive),
            // With no repository there is no telling what is saved, and no snapshot.
            None if names::is_leftover(inside) => {}
            None if self.call.selection == Selection::Named && target.path.is_file() => {}
            None if target
                .path
                .read_dir()
                .is_ok_and(|mut entries| entries.next().is_none()) => {}
            None => self.find(
                &rules::DELETE_UNCOMMITTED,
                format!("{} (not in a git repository)", self.show(&target.path)),
            ),
        }
        self.delete_worktrees(target);
    }

    fn delete_in_checkout(&mut self, target: &Target, checkout: &Checkout, recursive: bool) {
        let inside = |path: &'_ Path| path.strip_prefix(&checkout.root).unwrap_or(path).to_owned();
        if names::is_generated(&inside(&target.path)) {
            return;
        }
        let Some(status) = self.repositories.status(checkout) else {
            self.put_at_risk(&checkout.root);
            if recursive {
                self.find(
                    &rules::DELETE_UNCOMMITTED,
                    "git cannot tell what is committed",
                );
            }
            return;
        };
        let is_hit = |entry: &&Entry| {
            if target.is_exact() {
                entry.path.starts_with(&target.path) || target.path.starts_with(&entry.path)
            } else {
                target.may_be(&entry.path, recursive)
            }
        };
        let hit: Vec<_> = status.iter().filter(is_hit).collect();
        let deepest = |entry: &Entry| {
            if target.known.starts_with(&entry.path) {
                target.path.clone()
            } else {
                entry.path.clone()
            }
        };
        let data: Vec<_> = hit
            .iter()
            .filter(|entry| entry.is_ignored())
            .map(|entry| deepest(entry))
            .filter(|path| names::is_irreplaceable(&inside(path)))
            .collect();
        if !data.is_empty() {
            return self.find(&rules::DELETE_IGNORED_DATA, self.listing(&data));
        }
        let unsaved: Vec<_> = hit
            .into_iter()
            .filter(|entry| self.repositories.is_unsaved(checkout, entry))
            .collect();
        if !unsaved.is_empty() {
            self.put_at_risk(&checkout.root);
        }
        for submodule in unsaved.iter().filter_map(|entry| entry.submodule()) {
            self.put_at_risk(&submodule.root);
        }
        let work: Vec<_> = unsaved
            .into_iter()
            .filter(|entry| entry.is_changed() || !names::is_leftover(&inside(&entry.path)))
            .collect();
        self.casualties += if self.call.selection == Selection::Named {
            0
        } else {
            work.len()
        };
        // A file that is named was meant, and the snapshot keeps it. A directory or a search takes more than was looked at.
        let is_unseen = match self.call.selection {
            _ if target.path.is_dir()
                || (recursive && !target.is_exact())
                || target.name().contains(hole::EVERY) =>
            {
                true
            }
            Selection::Named => false,
            Selection::Pattern => {
                self.casualties > 1 && (recursive || work.iter().any(|entry| entry.is_changed()))
            }
            Selection::Search => {
                self.casualties > 1
                    || !target.is_exact()
                    || work.iter().any(|entry| entry.is_changed())
            }
        };
        let paths: Vec<_> = work.iter().map(|entry| entry.path.clone()).collect();
        self.judgement.doomed.extend(paths.iter().cloned());
        if is_unseen && !paths.is_empty() {
            let report = if target.is_exact() {
                Self::find
            } else {
                Self::doubt
            };
            report(self, &rules::DELETE_UNCOMMITTED, self.listing(&paths));
        } else if target.path == checkout.root
            && !checkout.is_linked_worktree()
            && checkout.superproject().is_none()
        {
            let unpushed = repository::lines(
                checkout,
                &["rev-list", "-1", "--branches", "--not", "--remotes"],
            );
            if unpushed.is_none_or(|commits| !commits.is_empty()) {
                self.find(
                    &rules::DAMAGE_REPOSITORY,
                    format!(
                        "{} has commits that no remote holds",
                        self.show(&target.path)
                    ),
                );
            }
        }
    }

    /// A worktree may sit in an ignored or temporary directory, and still hold the only copy of an agent's work.
    fn delete_worktrees(&mut self, target: &Target) {
        let project = self
            .places()
            .roots
            .first()
            .filter(|_| target.path.is_dir())
            .and_then(|root| Checkout::discover(root));
        let worktrees: Vec<PathBuf> = project
            .iter()
            .flat_map(repository::linked_worktrees)
            .collect();
        for root in worktrees
            .iter()
            .filter(|root| root.starts_with(&target.path))
        {
            if let Some(checkout) =
                Checkout::discover(root).filter(|checkout| checkout.root == *root)
            {
                self.delete_in_checkout(&Target::new(root.clone()), &checkout, true);
            }
        }
    }

    /// `cd missing; rm -rf *`
    pub(super) fn after_failed_cd(&mut self, word: &str) {
        let Some(directory) = self
            .call
            .directory_if_cd_fails
            .clone()
            .filter(|_| crate::listed(&["*", "./*", ".", ".*", "*/"], word))
        else {
            return;
        };
        if self
            .places()
            .zone(&Target::new(super::target::real(&directory)))
            != Zone::Disposable
        {
            self.doubt(&rules::DELETE_AFTER_FAILED_CD, paths::to_word(&directory));
        }
    }
}
