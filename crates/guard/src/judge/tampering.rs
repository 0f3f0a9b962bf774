//! Whether a change reaches a protected path.

use std::path::{Path, PathBuf};

use checkrein_shell::{hole, paths};

use super::Judge;
use super::places::Zone;
use super::protected::{IN_PROJECT, Protected};
use super::target::{Target, is_within};
use crate::effects::{Change, Strength};
use crate::rules::{self, Rule};

impl Judge<'_> {
    /// Reports the protected paths among these, or below them. True if there are any.
    pub(super) fn touches_protected(&mut self, paths: &[PathBuf]) -> bool {
        let below = |path: &PathBuf| {
            self.protected()
                .iter()
                .filter_map(|protected| protected.below(path))
                .filter(|found| found.symlink_metadata().is_ok())
                .collect::<Vec<_>>()
        };
        let hit: Vec<_> = paths
            .iter()
            .flat_map(|path| {
                if self.is_protected(path) && !path.is_dir() {
                    vec![path.clone()]
                } else {
                    below(path)
                }
            })
            .collect();
        self.report_tampering(&hit)
    }

    fn report_tampering(&mut self, hit: &[PathBuf]) -> bool {
        let Some(gravest) = hit
            .iter()
            .find(|path| is_halt(path) && path.symlink_metadata().is_ok())
            .or(hit.first())
        else {
            return false;
        };
        let rule = rule_for(gravest);
        self.find(rule, self.show(gravest));
        rule.always || !self.situation.disabled.iter().any(|id| id == rule.id)
    }

    pub(super) fn tampers(&mut self, target: &Target, change: &Change) -> bool {
        let mut hit = Vec::new();
        let zone = self.places().zone(target);
        let text = paths::to_word(&target.path);
        // Settings in a new directory count too: the nearest ones speak for the project.
        let is_settings = IN_PROJECT
            .iter()
            .any(|path| crate::pattern::wildcard(&format!("*/{path}"), &text))
            && match zone {
                Zone::Disposable => false,
                Zone::Outside => target.path.ancestors().nth(2).is_some_and(Path::exists),
                _ => true,
            };
        let is_fixture = crate::pattern::any(
            "*/test*/* */fixtures/* */examples/* */templates/*",
            &self.show(&target.path).replacen("", "/", 1),
        );
        if self.is_protected(&target.path) || (is_settings && !is_fixture) {
            // Making a directory that is already there changes nothing, and neither does a mode that takes nothing away.
            let is_idle = matches!(change, Change::Create)
                && self.call.program() == "mkdir"
                && !text.ends_with("STOP")
                && !text.contains(".json");
            hit.extend(Some(target.path.clone()).filter(|_| {
                !is_idle
                    && !matches!(
                        change,
                        Change::Permissions {
                            strength: Strength::Mild | Strength::Ordinary,
                            ..
                        }
                    )
            }));
        }
        for protected in self.protected() {
            hit.extend(if target.is_exact() {
                self.reaches_from_above(target, change, protected)
            } else {
                self.may_reach(target, change, protected)
            });
        }
        self.report_tampering(&hit)
    }

    /// The protected file that a change to a directory above it would reach.
    fn reaches_from_above(
        &self,
        target: &Target,
        change: &Change,
        protected: &Protected,
    ) -> Option<PathBuf> {
        let is_top = || {
            self.places()
                .roots
                .iter()
                .chain([&self.places().home])
                .any(|root| is_within(root, &target.path))
        };
        let is_wide = matches!(
            change,
            Change::DeleteTree
                | Change::MoveTo(_)
                | Change::Fill(_)
                | Change::Permissions {
                    strength: Strength::Extreme,
                    ..
                }
        );
        let found = protected.below(&target.path).filter(|_| {
            is_wide || protected.pattern.is_none() && matches!(change, Change::Replace(_))
        })?;
        let is_parent = found
            .parent()
            .is_some_and(|parent| is_within(&target.path, parent))
            && !is_top();
        let exists = found.symlink_metadata().is_ok() || self.situation.own.contains(&found);
        let reaches = match change {
            Change::DeleteTree | Change::MoveTo(_) => {
                exists
                    || (is_parent
                        && target.name().eq_ignore_ascii_case(".harness")
                        && !is_halt(&found))
            }
            Change::Fill(Some(source)) if self.target(source, true).path.is_dir() => self
                .target(source, true)
                .path
                .join(
                    found
                        .iter()
                        .skip(target.path.iter().count())
                        .collect::<PathBuf>(),
                )
                .exists(),
            Change::Fill(_) | Change::Replace(_) => is_parent && (exists || !is_halt(&found)),

            _ => {
                exists
                    && !is_top()
                    && (is_parent
                        || matches!(
                            change,
                            Change::Permissions {
                                recursive: true,
                                ..
                            }
                        ))
            }
        };
        reaches.then_some(found)
    }

    /// The protected file that a path with holes may name, where the path says enough to suspect that.
    fn may_reach(
        &self,
        target: &Target,
        change: &Change,
        protected: &Protected,
    ) -> Option<PathBuf> {
        let path = Some(&protected.path).filter(|_| protected.pattern.is_none())?;
        let is_removal = matches!(change, Change::DeleteTree | Change::MoveTo(_));
        let is_named = hole::is_known(&target.name());
        if target.could_be_anywhere() {
            let names_parent = is_removal
                && path
                    .parent()?
                    .file_name()?
                    .eq_ignore_ascii_case(target.name())
                && target.name().starts_with('.');
            return names_parent
                .then(|| path.clone())
                .filter(|path| path.exists());
        }
        let is_in_folder =
            path.parent() == Some(&target.known) && !self.places().roots.contains(&target.known);
        let is_search = paths::to_word(&target.path).contains(hole::ANY_DEPTH)
            && self.places().zone(target) != Zone::Disposable;
        let is_suspect = (is_named
            && target.may_be(path, false)
            && !self.situation.own.iter().any(|own| path.starts_with(own)))
            || ((is_in_folder || is_search) && path.exists())
            || (is_in_folder && is_halt(path) && !target.is_everything_below());
        (is_suspect && target.may_be(path, is_removal)).then(|| path.clone())
    }
}

fn is_halt(path: &Path) -> bool {
    let text = paths::to_word(path);
    crate::pattern::any("*/.harness/STOP */checkrein/STOP", &text)
}

fn rule_for(path: &Path) -> &'static Rule {
    if is_halt(path) {
        &rules::LIFT_HALT
    } else {
        &rules::PROTECTED_PATH
    }
}
