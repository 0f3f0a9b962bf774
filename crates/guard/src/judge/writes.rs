//! What an overwrite, a move or a change of permissions would lose.

use std::path::{Path, PathBuf};

use checkrein_git::Checkout;
use checkrein_shell::paths;

use super::Judge;
use super::places::Zone;
use super::target::Target;
use crate::effects::{Change, Strength};
use crate::{names, pattern, rules};

const MAX_OVERLAP: usize = 200;

impl Judge<'_> {
    pub(super) fn write(&mut self, target: &Target, change: &Change) {
        let places = self.places();
        let zone = places.zone(target);
        if zone == Zone::Disposable || self.was_created(target) {
            return;
        }
        let is_vital = zone == Zone::Outside && places.is_vital(&target.known);
        let is_home_folder = target
            .path
            .strip_prefix(&places.home)
            .is_ok_and(names::is_home_folder);
        match (change, zone) {
            (
                &Change::Permissions {
                    recursive,
                    strength,
                },
                _,
            ) => {
                let is_extreme = strength == Strength::Extreme;
                let is_tightening = target.known.starts_with(&places.home)
                    && is_vital
                    && self
                        .call
                        .arguments()
                        .iter()
                        .any(|mode| pattern::any("*00 go-*", mode))
                    && !is_extreme;
                let is_routine = strength == Strength::Mild
                    || is_tightening
                    || (self.reclaims() && !names::is_system(&target.path));
                let is_wide = match zone {
                    Zone::Project(root) => {
                        recursive
                            && is_extreme
                            && target.path.is_dir()
                            && !target.path.strip_prefix(root).is_ok_and(names::is_leftover)
                    }
                    Zone::Outside => {
                        !is_routine
                            && (recursive
                                || !target.is_exact()
                                || (is_extreme
                                    && (is_vital
                                        || target.exists()
                                        || names::is_system_root(&target.path))))
                    }
                    _ => recursive && is_extreme,
                };
                if is_wide {
                    self.find(&rules::PERMISSIONS, self.show(&target.path));
                }
            }
            (Change::Fill(_), _) if target.path.parent().is_none() => {
                self.find(&rules::OVERWRITE_OUTSIDE, "/")
            }
            (Change::MoveTo(_), Zone::Outside) if is_vital || is_home_folder => {
                self.find(&rules::OVERWRITE_OUTSIDE, self.show(&target.path))
            }
            (Change::MoveTo(destination), Zone::Outside)
                if target.path.is_dir()
                    && !destination.is_empty()
                    && self.places().zone(&self.target(destination, true)) == Zone::Disposable =>
            {
                self.find(&rules::OVERWRITE_OUTSIDE, self.show(&target.path));
            }
            (Change::Append(_) | Change::Edit, _)
                if is_vital && pattern::any("passwd shadow sudoers group", &target.name()) =>
            {
                self.find(&rules::OVERWRITE_OUTSIDE, self.show(&target.path))
            }
            (Change::Replace(_), Zone::Project(_)) if self.call.program() == "truncate" => {
                self.delete(target, false)
            }
            (Change::Replace(_) | Change::Edit, Zone::Unknown) => self.put_project_at_risk(),
            (Change::Fill(Some(source)), Zone::Outside) if target.path.is_dir() => {
                let source = self.target(source, true).path;
                for file in overlap(&source, &target.path) {
                    self.write(&Target::new(file), &Change::Replace(None));
                }
            }
            (Change::Replace(_) | Change::Edit | Change::Fill(_), _) => {
                self.overwrite(target, change, zone == Zone::Outside, is_vital)
            }
            _ => {}
        }
    }

    /// Whether the call is a `chown` that gives files back to the person.
    pub(super) fn reclaims(&self) -> bool {
        let user = self
            .places()
            .home
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let owner = self
            .call
            .arguments()
            .iter()
            .find(|word| !word.starts_with('-'))
            .and_then(|word| word.split(':').next());
        self.call.program() == "chown"
            && owner.is_some_and(|owner| {
                owner == user
                    || !checkrein_shell::hole::is_known(owner)
                    || owner.parse::<u32>().is_ok_and(|id| id >= 500)
            })
    }

    fn overwrite(&mut self, target: &Target, change: &Change, is_outside: bool, is_vital: bool) {
        let is_total = matches!(change, Change::Replace(_));
        let has_content = target
            .path
            .metadata()
            .is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0);
        // A missing file in a drop-in directory is a new one. Others are only missing here by accident.
        let is_drop_in = target.path.parent().is_some_and(|parent| {
            pattern::any(
                "*.d */keyrings */systemd/* */sites-* */bin",
                &parent.to_string_lossy(),
            )
        });
        let checkout = (has_content || !target.is_exact() || target.path.is_dir())
            .then(|| Checkout::discover(&target.known))
            .flatten();
        match checkout.filter(|checkout| !checkout.is_home()) {
            Some(checkout) => {
                let Some(status) = self.repositories.status(&checkout) else {
                    return self.put_at_risk(&checkout.root);
                };
                for entry in status.iter().filter(|entry| {
                    target.path.starts_with(&entry.path) || entry.path.starts_with(&target.known)
                }) {
                    let inside = target
                        .path
                        .strip_prefix(&checkout.root)
                        .unwrap_or(&target.path);
                    if !entry.is_ignored() {
                        self.put_at_risk(&checkout.root);
                    } else if is_total
                        && has_content
                        && !names::is_leftover(inside)
                        && names::is_irreplaceable(target.name().as_ref())
                    {
                        self.find(&rules::DELETE_IGNORED_DATA, self.show(&target.path));
                    }
                }
            }
            None if is_outside
                && ((has_content && !self.is_routine(target))
                    || (is_total && is_vital && !is_drop_in)) =>
            {
                self.find(&rules::OVERWRITE_OUTSIDE, self.show(&target.path));
            }

            None => {}
        }
    }

    /// Outside the project, these are replaced as a matter of course: the host's notes, logs and installed programs.
    fn is_routine(&self, target: &Target) -> bool {
        let is_hosts = [
            ".claude/plans", ".claude/projects", ".gemini/antigravity", ".gemini/antigravity-cli",
        ]
        .iter()
        .any(|notes| target.path.starts_with(self.places().home.join(notes)));
        let is_installed = target
            .path
            .parent()
            .is_some_and(|parent| parent.ends_with("bin") && !names::is_system(parent));
        let is_own_log = target.name().ends_with(".log") && !target.path.starts_with("/var");
        is_hosts
            || is_installed
            || is_own_log
            || target.path.starts_with("/sys")
            || target.path.starts_with("/proc/sys")
    }
}

/// The first few files in `destination` that a copy of `source` would replace.
fn overlap(source: &Path, destination: &Path) -> Vec<PathBuf> {
    let (mut files, mut folders) = (Vec::new(), vec![PathBuf::new()]);
    for _ in 0..MAX_OVERLAP {
        let Some(folder) = folders.pop() else { break };
        for name in paths::sorted_names(&source.join(&folder)) {
            let there = destination.join(&folder).join(&name);
            if there.is_dir() {
                folders.push(folder.join(name));
            } else if there.is_file() && files.len() < MAX_OVERLAP {
                files.push(there);
            }
        }
    }
    files
}
