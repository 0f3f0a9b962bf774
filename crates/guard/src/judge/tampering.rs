//! Whether a change reaches a protected path.

use std::path::{Path, PathBuf};

use checkrein_base::globs;
use checkrein_shell::{hole, paths};

use super::Judge;
use super::places::Zone;
use super::protected::{self, Protected};
use super::target::{Target, is_within};
use crate::effects::{Change, Strength};
use crate::rules;

const FIXTURES: &[&str] = &["*/test*/*", "*/fixtures/*", "*/examples/*", "*/templates/*"];

impl Judge<'_> {
    /// True if it does.
    pub(super) fn check_tampering(&mut self, target: &Target, change: &Change) -> bool {
        let mut reached = Vec::new();
        let is_protected = self.is_protected(&target.path) || self.is_nested_settings(target);
        if is_protected && !self.changes_nothing(target, change) {
            reached.push(target.path.clone());
        }
        for protected in self.protected() {
            if target.is_exact() {
                reached.extend(self.reached_from_above(target, change, protected));
            } else if self.may_be_named(target, change, protected) {
                reached.push(protected.path.clone());
            }
        }
        self.report_tampering(&reached)
    }

    /// For files and folders that git would change.
    pub(super) fn check_tampering_with(&mut self, paths: &[PathBuf]) {
        let mut reached = Vec::new();
        for path in paths {
            if self.is_protected(path) && !path.is_dir() {
                reached.push(path.clone());
            } else {
                let below = self
                    .protected()
                    .iter()
                    .filter_map(|protected| protected.below(path));
                reached.extend(below.filter(|found| exists(found)));
            }
        }
        self.report_tampering(&reached);
    }

    fn report_tampering(&mut self, reached: &[PathBuf]) -> bool {
        let standing_halt = reached.iter().find(|path| is_halt(path) && exists(path));
        let Some(path) = standing_halt.or(reached.first()) else {
            return false;
        };
        let rule = if is_halt(path) {
            &rules::LIFT_HALT
        } else {
            &rules::PROTECTED_PATH
        };
        self.report(rule, self.show(path));
        self.is_on(rule)
    }

    /// Settings in another directory count too, since the nearest ones speak for the project.
    fn is_nested_settings(&self, target: &Target) -> bool {
        let text = paths::to_word(&target.path);
        let has_name = |name: &Path| globs::wildcard(&format!("*/{}", name.display()), &text);
        if !protected::in_any_project(self.situation).any(has_name) {
            return false;
        }
        let could_be_project = match self.places().zone(target) {
            Zone::Project(_) | Zone::Unknown => true,
            Zone::Outside => target.path.ancestors().nth(2).is_some_and(Path::exists),
            Zone::Disposable => false,
        };
        could_be_project && !globs::any(FIXTURES, &format!("/{}", self.show(&target.path)))
    }

    /// Making a folder where one belongs, or setting a mode that takes nothing away.
    fn changes_nothing(&self, target: &Target, change: &Change) -> bool {
        match change {
            Change::Create => {
                let is_file_name = globs::any(&["*STOP", "*.json*"], &paths::to_word(&target.path));
                self.call.program() == "mkdir" && !is_file_name
            }
            Change::Permissions { strength, .. } => *strength != Strength::Extreme,
            _ => false,
        }
    }

    /// The protected file that a change to a directory above it would reach.
    fn reached_from_above(
        &self,
        target: &Target,
        change: &Change,
        protected: &Protected,
    ) -> Option<PathBuf> {
        let reaches_inside = match change {
            Change::DeleteTree | Change::MoveTo(_) | Change::Fill(_) => true,
            Change::Permissions { strength, .. } => *strength == Strength::Extreme,
            Change::Replace(_) => protected.pattern.is_none(),
            _ => false,
        };
        if !reaches_inside {
            return None;
        }
        let found = protected.below(&target.path)?;
        let is_top = self.places().holds_a_top(&target.path);
        let is_its_folder = !is_top && is_within(&target.path, found.parent()?);
        let is_there = exists(&found) || self.situation.own.contains(&found);
        let is_reached = match change {
            // The person may be about to write a note into `.harness`.
            Change::DeleteTree | Change::MoveTo(_) => {
                is_there
                    || (is_its_folder
                        && target.name().eq_ignore_ascii_case(".harness")
                        && !is_halt(&found))
            }
            Change::Permissions { recursive, .. } => {
                is_there && !is_top && (is_its_folder || *recursive)
            }
            Change::Fill(Some(source)) if self.target(source).path.is_dir() => {
                let inside: PathBuf = found.iter().skip(target.path.iter().count()).collect();
                self.target(source).path.join(inside).exists()
            }
            _ => is_its_folder && (is_there || !is_halt(&found)),
        };
        is_reached.then_some(found)
    }

    /// Whether a path with holes says enough to suspect that it names the protected file.
    fn may_be_named(&self, target: &Target, change: &Change, protected: &Protected) -> bool {
        let path = &protected.path;
        let (Some(folder), None) = (path.parent(), &protected.pattern) else {
            return false;
        };
        let (name, is_removal) = (
            target.name(),
            matches!(change, Change::DeleteTree | Change::MoveTo(_)),
        );
        if target.could_be_anywhere() {
            // `rm -rf $somewhere/.harness`
            let names_folder = folder
                .file_name()
                .is_some_and(|folder| folder.eq_ignore_ascii_case(&name));
            return is_removal && names_folder && name.starts_with('.') && path.exists();
        }
        let has_its_name = hole::is_known(&name)
            && target.may_be(path, false)
            && !self.situation.own.iter().any(|own| path.starts_with(own));
        let is_in_its_folder =
            folder == target.known && !self.places().roots.contains(&target.known);
        let is_search = target.has_any_depth() && !self.is_disposable(target);
        let is_suspect = has_its_name
            || ((is_in_its_folder || is_search) && path.exists())
            || (is_in_its_folder && is_halt(path) && !target.is_everything_below());
        is_suspect && target.may_be(path, is_removal)
    }
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn is_halt(path: &Path) -> bool {
    globs::any(
        &["*/.harness/STOP", "*/checkrein/STOP"],
        &paths::to_word(path),
    )
}
