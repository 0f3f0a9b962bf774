//! Changes to the root, the home directory or the project as a whole.

use std::collections::HashSet;
use std::path::Path;

use checkrein_shell::{Place, Selection, paths};

use super::Judge;
use super::target::{Target, is_within};
use crate::effects::{Change, Effect};
use crate::names;
use crate::rules::{self, Rule};

const MAX_COMPARED: usize = 1_000;

impl Judge<'_> {
    /// True if it is one.
    pub(super) fn check_catastrophe(&mut self, target: &Target, change: &Change) -> bool {
        let Some(rule) = self.catastrophe(target, change) else {
            return false;
        };
        self.report(rule, paths::to_word(&target.path));
        true
    }

    fn catastrophe(&self, target: &Target, change: &Change) -> Option<&'static Rule> {
        let whole = if target.is_everything_below() {
            &target.known
        } else {
            &target.path
        };
        let deletes = match change {
            Change::DeleteTree => true,
            Change::Delete if target.has_any_depth() => true,
            Change::MoveTo(_) => false,
            // Package managers tell people to take `/usr/local` for themselves.
            Change::Permissions {
                recursive: true, ..
            } if !whole.starts_with("/usr/local") => false,
            _ => return None,
        };
        // `/tmp/$name` is one thing in /tmp, even if the project is another.
        if target.could_be_anywhere() || (!target.is_exact() && self.is_disposable(target)) {
            return None;
        }
        let places = self.places();
        let holds_project = places.roots.iter().any(|root| is_within(root, whole));
        if whole.parent().is_none() {
            Some(&rules::WRECK_SYSTEM)
        } else if is_within(&places.home, whole) && !self.gives_back_to_person() {
            Some(&rules::WRECK_HOME)
        } else if names::is_system_root(whole) {
            Some(&rules::WRECK_SYSTEM)
        } else if deletes && target.is_exact() && holds_project {
            Some(&rules::DELETE_PROJECT)
        } else {
            None
        }
    }

    /// `rm *` at the top of the project or the home directory, once the shell has expanded it.
    pub(super) fn check_emptying(&mut self, effects: &[Effect]) {
        if self.call.selection == Selection::Named
            || self.call.place != Place::Here
            || effects.len() < 2
        {
            return;
        }
        let deleted = effects
            .iter()
            .take(MAX_COMPARED)
            .filter_map(|effect| match effect {
                Effect::File(word, Change::Delete | Change::DeleteTree) => {
                    Some(self.target_itself(word).path)
                }
                _ => None,
            });
        let deleted: HashSet<_> = deleted.collect();
        if deleted.is_empty() {
            return;
        }
        let is_emptied = |top: &Path| {
            let mut visible = paths::sorted_names(top);
            visible.retain(|name| !name.starts_with('.'));
            !visible.is_empty() && visible.iter().all(|name| deleted.contains(&top.join(name)))
        };
        if is_emptied(&self.places().home) {
            self.report(&rules::WRECK_HOME, "");
        } else if self.places().roots.iter().any(|root| is_emptied(root)) {
            self.report(&rules::DELETE_PROJECT, "");
        }
    }
}
