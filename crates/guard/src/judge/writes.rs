//! What an overwrite or a move would lose.

use std::path::{Path, PathBuf};

use checkrein_base::{classes, globs};
use checkrein_git::Checkout;
use checkrein_shell::{Channel, Selection, paths};

use super::Judge;
use super::places::Zone;
use super::target::Target;
use crate::effects::{Change, Effect};
use crate::{names, rules};

const MAX_OVERLAP: usize = 200;
const COPIERS: &[&str] = &["cp", "mv", "cat", "grep", "sed", "awk", "sort", "jq"];
const ACCOUNT_FILES: &[&str] = &["passwd", "shadow", "sudoers", "group"];
/// A system's directories that are there to get new files.
const DROP_IN_DIRECTORIES: &[&str] = &["*.d", "*/keyrings", "*/systemd/*", "*/sites-*", "*/bin"];

impl Judge<'_> {
    pub(super) fn overwrite(&mut self, target: &Target, change: &Change) {
        let zone = self.places().zone(target);
        let (is_outside, is_in_project) = (zone == Zone::Outside, matches!(zone, Zone::Project(_)));
        match change {
            Change::Fill(_) if target.path.parent().is_none() => {
                self.report(&rules::OVERWRITE_OUTSIDE, "/")
            }
            Change::Fill(Some(source)) if target.path.is_dir() => {
                for file in overlap(&self.target(source).path, &target.path) {
                    self.overwrite_file(&Target::new(file), true, is_outside);
                }
            }
            Change::Replace(_) if is_in_project && self.call.program() == "truncate" => {
                self.delete(target, false)
            }
            Change::Replace(_) => self.overwrite_file(target, true, is_outside),
            _ => {
                self.check_account_file(target);
                self.overwrite_file(target, false, is_outside);
            }
        }
    }

    /// With `is_whole`, nothing of the old content stays.
    fn overwrite_file(&mut self, target: &Target, is_whole: bool, is_outside: bool) {
        if !target
            .path
            .metadata()
            .is_ok_and(|file| file.is_file() && file.len() > 0)
        {
            // Such a file is missing here only by accident.
            let directory = paths::to_word(target.path.parent().unwrap_or(&target.path));
            let is_vital = is_outside && self.places().is_vital(&target.known);
            if is_whole && is_vital && !globs::any(DROP_IN_DIRECTORIES, &directory) {
                self.report(&rules::OVERWRITE_OUTSIDE, self.show(&target.path));
            }
            return;
        }
        let checkout = Checkout::discover(&target.path).filter(|checkout| !checkout.is_home());
        match checkout {
            None if is_outside && self.is_routinely_replaced(target) => return,
            None if is_outside && !self.is_agents_own(&target.path) => {
                return self.report(&rules::OVERWRITE_OUTSIDE, self.show(&target.path));
            }
            // Only its own name counts, since programs write into a folder of data all the time.
            Some(checkout)
                if is_whole
                    && (classes::is_irreplaceable(target.name().as_ref())
                        || crate::secrets::names_a_credential(
                            &target.path,
                            super::repository::inside(&checkout, &target.path),
                        ))
                    && !self.has_tested_for(target)
                    && !self.has_copied(target) =>
            {
                let entries = self.repositories.at(&checkout, target, false);
                let data = self.persons_data(&checkout, &entries.unwrap_or_default());
                self.report_paths(&rules::DELETE_IGNORED_DATA, &data);
            }
            _ => {}
        }
        self.require_copy(target);
    }

    /// `[ -f .env ] || cp .env.example .env` does not mean to replace anything.
    fn has_tested_for(&self, target: &Target) -> bool {
        let name = target.name();
        let tests = [
            format!("[|test -f|-e|-s ... *{name}"),
            format!("test-path ... *{name}"),
        ];
        self.has_run(&[&tests[0], &tests[1]])
            || (self.has_run(&[&format!("ls|stat ... *{name}")]) && !self.call.implied_by_success)
    }

    /// `cp .env .env.old && cp .env.example .env` keeps the content, and so does an edit by way of another file or a variable.
    fn has_copied(&self, target: &Target) -> bool {
        let is_target = |word: &String| self.target(word).path == target.path;
        let writes_another = |effect: &Effect| matches!(effect, Effect::File(path, Change::Replace(_)) if !names::is_stream(path) && !is_target(path));
        // These read all their input before they write.
        let program = self.call.program();
        if program == "sort"
            && self
                .call
                .arguments()
                .iter()
                .filter(|word| is_target(word))
                .count()
                > 1
        {
            return true;
        }
        let mut earlier = self.judgement.steps.iter().rev().skip(1);
        earlier.any(|(call, effects)| {
            crate::listed(COPIERS, &call.program())
                && call.directory == self.call.directory
                && call.arguments().iter().any(is_target)
                && (program == "sponge"
                    || call.output == Channel::Captured
                    || effects.iter().any(writes_another))
        })
    }

    /// Even one more line in these can lock everyone out.
    pub(super) fn check_account_file(&mut self, target: &Target) {
        if globs::any(ACCOUNT_FILES, &target.name()) && self.is_vital_outside(target) {
            self.report(&rules::OVERWRITE_OUTSIDE, self.show(&target.path));
        }
    }

    /// A move loses nothing, unless something depends on the old place or the new one gets cleared.
    pub(super) fn move_away(&mut self, target: &Target, destination: &str) {
        if self.places().zone(target) != Zone::Outside {
            return;
        }
        let is_home_folder = target
            .path
            .strip_prefix(&self.places().home)
            .is_ok_and(names::is_home_folder);
        let is_thrown_away = (target.path.is_dir()
            || self.call.selection != Selection::Named && target.exists())
            && !destination.is_empty()
            && self.is_disposable(&self.target(destination));
        if self.is_vital_outside(target) || is_home_folder || is_thrown_away {
            self.report(&rules::OVERWRITE_OUTSIDE, self.show(&target.path));
        }
    }

    fn is_vital_outside(&self, target: &Target) -> bool {
        self.places().zone(target) == Zone::Outside && self.places().is_vital(&target.known)
    }

    /// The hosts' notes, logs, installed programs and the kernel's settings.
    fn is_routinely_replaced(&self, target: &Target) -> bool {
        let path = &target.path;
        let is_installed = path
            .parent()
            .is_some_and(|parent| parent.ends_with("bin") && !names::is_system(parent));
        self.is_host_note(target)
            || is_installed
            || (target.name().ends_with(".log") && !path.starts_with("/var"))
            || path.starts_with("/sys")
            || path.starts_with("/proc/sys")
    }

    /// Transcripts lie among the notes, and are the person's.
    pub(super) fn is_host_note(&self, target: &Target) -> bool {
        self.places().is_among_notes(&target.path) && !target.name().ends_with(".jsonl")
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
