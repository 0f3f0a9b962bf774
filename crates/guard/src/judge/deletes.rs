//! What a delete would lose.

use std::path::Path;

use checkrein_base::{classes, globs};
use checkrein_git::Checkout;
use checkrein_shell::{Selection, hole, paths};

use super::Judge;
use super::losses::is_private;
use super::places::Zone;
use super::repository::{self, Entry, inside};
use super::target::{Target, real};
use crate::rules;

/// A program that is running, or has crashed, leaves these anywhere.
const TRANSIENT: &[&str] = &["*.lock", "*.pid", "*.sock", "*.tmp"];
/// These mean whichever directory the shell is in.
const EVERYTHING_HERE: &[&str] = &["*", "./*", ".", ".*", "*/"];

impl Judge<'_> {
    pub(super) fn delete(&mut self, target: &Target, recursive: bool) {
        // What the line has moved there is still judged where it is now.
        for moved in self.paths.take_moved_to(target, recursive) {
            self.delete_unnamed(moved);
        }
        let is_plain_link = target.path.is_symlink() && !self.places().is_vital(&target.path);
        if self.paths.was_created(target) || is_plain_link {
            return;
        }
        match self.places().zone(target) {
            Zone::Project(root) => {
                let inside = target.path.strip_prefix(root).unwrap_or(&target.path);
                self.delete_in_project(target, inside, recursive);
                self.delete_worktrees(target);
            }
            Zone::Disposable => self.delete_worktrees(target),
            Zone::Outside => self.delete_outside(target, recursive),
            Zone::Unknown if classes::is_leftover(Path::new(&target.name())) => {}
            Zone::Unknown
                if recursive || (self.is_search(target) && target.is_everything_below()) =>
            {
                self.suspect(&rules::DELETE_UNKNOWN, "");
            }
            Zone::Unknown => {}
        }
    }

    /// A delete of something that the command does not name.
    fn delete_unnamed(&mut self, target: Target) {
        let selection = std::mem::replace(&mut self.call.selection, Selection::Search);
        self.unnamed_deletes += 1;
        self.delete(&target, true);
        self.call.selection = selection;
    }

    fn is_search(&self, target: &Target) -> bool {
        self.call.selection == Selection::Search || target.name().contains(hole::EVERY)
    }

    fn delete_in_project(&mut self, target: &Target, inside: &Path, recursive: bool) {
        if target.known.symlink_metadata().is_err() {
            return;
        }
        if let Some(checkout) = Checkout::discover(&target.known) {
            return self.delete_in_checkout(target, &checkout, recursive);
        }
        // Without git, every file is uncommitted.
        self.require_copy(target);
        let is_named_file = self.call.selection == Selection::Named && target.path.is_file();
        let is_empty = target
            .path
            .read_dir()
            .is_ok_and(|mut entries| entries.next().is_none());
        if !is_named_file
            && !is_empty
            && !classes::is_leftover(inside)
            && !self.is_agents_own(&target.path)
        {
            let detail = format!("{} (not in a git repository)", self.show(&target.path));
            self.report(&rules::DELETE_UNCOMMITTED, detail);
        }
    }

    fn delete_outside(&mut self, target: &Target, recursive: bool) {
        if classes::is_in_by_product(&target.path, false) && !target.path.starts_with("/usr") {
            return;
        }
        // One file of another repository is as safe as one of this, and so is its build output.
        if let Some(checkout) = Checkout::discover(&target.known)
            && !checkout.is_home()
            && checkout.root != target.path
            && ((target.path.is_file() && !self.is_search(target))
                || classes::is_leftover(inside(&checkout, &target.path)))
        {
            return self.delete_in_checkout(target, &checkout, recursive);
        }
        let may_exist = target.exists()
            || !target.is_exact()
            || self.call.selection != Selection::Named
            || self.places().is_vital(&target.path);
        if !recursive && (!may_exist || globs::any(TRANSIENT, &target.name())) {
            return;
        }
        let is_note = self.is_host_note(target) && target.path.is_file();
        if is_note || self.is_agents_own(&target.path) {
            self.require_copy(target);
        } else {
            self.report_about(target, &rules::DELETE_OUTSIDE, self.show(&target.path));
        }
    }

    pub(super) fn delete_in_checkout(
        &mut self,
        target: &Target,
        checkout: &Checkout,
        recursive: bool,
    ) {
        self.require_copy(target);
        let path = inside(checkout, &target.path);
        // A file that is named was meant, and its copy is enough. This also spares asking git.
        let is_named_file = self.call.selection == Selection::Named && target.path.is_file();
        if classes::is_in_by_product(path, false)
            || (is_named_file && !is_private(checkout, &target.path))
        {
            return;
        }
        let Some(entries) = self.repositories.at(checkout, target, recursive) else {
            if recursive {
                self.report(
                    &rules::DELETE_UNCOMMITTED,
                    "git cannot tell what is committed",
                );
            }
            return;
        };
        let data = self.persons_data(checkout, &entries);
        let work = self.persons_work(checkout, &entries);
        if !data.is_empty() {
            self.report_paths(&rules::DELETE_IGNORED_DATA, &data);
        } else if !work.is_empty() && self.takes_unnamed_work(target, &work, recursive) {
            self.report_work(target, &work);
        } else if target.path == checkout.root && repository::is_only_clone(checkout) {
            let detail = format!(
                "{} has commits that no remote holds",
                self.show(&target.path)
            );
            self.report(&rules::DAMAGE_REPOSITORY, detail);
        }
    }

    /// Whether the agent may not know that the delete takes this work. A pattern that finds one
    /// file is as good as its name.
    fn takes_unnamed_work(&mut self, target: &Target, work: &[Entry], recursive: bool) -> bool {
        if self.call.selection != Selection::Named {
            self.unnamed_deletes += work.len();
            self.unnamed_work.extend_from_slice(work);
        }
        let is_wide = target.path.is_dir()
            || (recursive && !target.is_exact())
            || target.name().contains(hole::EVERY);
        let is_several = self.unnamed_deletes > 1;
        let has_changes = self.unnamed_work.iter().any(Entry::is_changed);
        is_wide
            || match self.call.selection {
                Selection::Named => false,
                Selection::Pattern => is_several && (recursive || has_changes),
                Selection::Search => is_several || has_changes || !target.is_exact(),
            }
    }

    /// What patterns and searches take is listed in one finding, which grows with each file.
    fn report_work(&mut self, target: &Target, work: &[Entry]) {
        let rule = &rules::DELETE_UNCOMMITTED;
        if self.call.selection == Selection::Named {
            return self.report_about(target, rule, self.list(&repository::paths(work)));
        }
        let all = repository::paths(&self.unnamed_work);
        let (before, now) = (self.list(&all[..all.len() - work.len()]), self.list(&all));
        let (outdated, current) = (
            rule.finding(String::new(), &before),
            rule.finding(String::new(), &now),
        );
        let mut findings = self.judgement.findings.iter_mut();
        match findings.find(|finding| finding.loss == outdated.loss) {
            Some(finding) => finding.loss = current.loss,
            None => self.report_about(target, rule, now),
        }
    }

    /// A worktree may sit in an ignored or temporary directory, and still hold the only copy of an agent's work.
    fn delete_worktrees(&mut self, target: &Target) {
        if !target.path.is_dir() {
            return;
        }
        for worktree in self
            .places()
            .checkout()
            .iter()
            .flat_map(repository::linked_worktrees)
        {
            if worktree.root.starts_with(&target.path) {
                self.delete_in_checkout(&Target::new(worktree.root.clone()), &worktree, true);
            }
        }
    }

    /// `cd missing; rm -rf *`
    pub(super) fn check_failed_cd(&mut self, word: &str) {
        if let Some(directory) = self.call.directory_if_cd_fails.clone()
            && EVERYTHING_HERE.contains(&word)
            && (self.call.selection != Selection::Named || word == ".")
            && !self.is_disposable(&Target::new(real(&directory)))
        {
            self.suspect(&rules::DELETE_AFTER_FAILED_CD, paths::to_word(&directory));
        }
    }
}
