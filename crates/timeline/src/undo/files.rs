//! Works out what each file should become: as it was, with everyone else's edits kept.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use checkrein_base::classes;
use checkrein_base::paths::real;
use checkrein_base::text;
use git2::MergeFileInput;

use super::databases::Since;
use super::{Cause, OnProblem, Plan, Target, merges, stashed};
use crate::contents::hash_file;
use crate::database_files::{covers, database_of};
use crate::doubt::was_made_before;
use crate::git::encrypted;
use crate::look::{Holder, PROJECT, Watch};
use crate::{Change, Entry, Gap, Id, Kind, Timeline, Wait};

const LARGEST_MERGED: u64 = 16 << 20;

/// For each path, its changes in order. Those that follow on from each other are joined.
pub(super) type Runs = BTreeMap<PathBuf, Vec<Change>>;

impl Timeline {
    pub(super) fn plan_files(&self, plan: &mut Plan) -> Result<()> {
        let mut runs = self.runs(plan)?;
        let databases = self.gather_databases(plan, &mut runs)?;
        let present = self.present(&runs)?;
        let renamed = self.renamed_and_edited(plan, &runs, &present)?;
        let takes_all = matches!(plan.request.target, Target::Restore(..));
        let is_forced = plan.request.on_problem == OnProblem::Force;
        let moved_in = self.moved_in(plan)?;
        let mut rebuilt = Vec::new();
        for ((path, runs), now) in runs.iter().zip(present) {
            let mut was_merged = false;
            let database = databases.get(&database_of(path));
            let reverted = if takes_all || database == Some(&Since::Written) {
                None
            } else if database.is_some() {
                Some(runs[0].before)
            } else if let Some(entry) = renamed.get(path) {
                was_merged = entry.is_some();
                Some(*entry)
            } else {
                self.take_back(runs, now, &mut was_merged)?
            };
            let wanted = reverted.unwrap_or(runs[0].before);
            let reason = plan.reason_to_leave(path);
            let is_conflict =
                reverted.is_none() && !takes_all && !is_forced && reason != Some(Cause::Kept);
            let has_new_content = !self.is_same(now, wanted)?;
            if !has_new_content && now.map(|now| now.mode) == wanted.map(|wanted| wanted.mode) {
                if is_conflict {
                    self.keep_edit_between(plan, runs, now, database.is_some())?;
                }
                continue;
            }
            if is_conflict && self.is_scratch_elsewhere(&runs[0]) {
                let path = self.shown(path);
                plan.notes
                    .push(format!("{path} stays, as it was written to since."));
            } else if is_conflict && database.is_none() && self.is_build_output(&runs[0], now) {
                rebuilt.push(self.shown(path));
            } else if is_conflict && database.is_none() && self.was_brought_back(plan, path, now) {
                let path = self.shown(path);
                plan.notes.push(format!(
                    "{path} stays as it was brought back and edited since."
                ));
            } else if is_conflict {
                plan.add_problem(path, Cause::Conflict);
            } else if let Some(cause) = reason {
                plan.add_problem(path, cause);
            } else if reverted.is_none() && has_new_content && !self.holds_if_any(now)? {
                plan.add_problem(path, Cause::WouldBeLost);
            } else {
                plan.merged.extend(was_merged.then(|| path.clone()));
                plan.files.push(Change {
                    path: path.clone(),
                    before: now,
                    after: wanted,
                    ignored: runs[0].ignored,
                });
            }
        }
        if !rebuilt.is_empty() {
            plan.notes.push(format!(
                "Left as it is, since it has changed again, as by a build or a clean: {}. `checkrein restore STEP PATH` gets an earlier version.",
                text::list(rebuilt, 5)
            ));
        }
        self.check_contents(plan, &moved_in)?;
        self.check_databases(plan, &databases);
        check_folders(self, plan);
        Ok(())
    }

    /// For a path that is as it was before `runs`. If the last of them made it so, by moving,
    /// removing or resetting the file, then someone else's edit went with it.
    fn keep_edit_between(
        &self,
        plan: &mut Plan,
        runs: &[Change],
        now: Option<Entry>,
        is_a_database: bool,
    ) -> Result<()> {
        let [first, .., last] = runs else {
            return Ok(());
        };
        if !self.is_same(now, last.after)? || self.is_scratch_elsewhere(first) {
            return Ok(());
        }
        if is_a_database {
            // Its files come back together or not at all.
            plan.add_problem(&last.path, Cause::Conflict);
        } else if plan.request.on_problem == OnProblem::Skip {
            let path = self.shown(&last.path);
            plan.notes.push(format!(
                "{path} is back as it was edited between the agent's steps, with the agent's earlier work in it."
            ));
            plan.files.push(Change {
                before: now,
                after: last.before,
                ..last.clone()
            });
        } else {
            plan.add_problem(&last.path, Cause::EditedBetween);
        }
        Ok(())
    }

    /// Such as the log of a server that the agent started.
    fn is_scratch_elsewhere(&self, first: &Change) -> bool {
        first.before.is_none()
            && !first.path.starts_with(&self.root)
            && first
                .path
                .file_name()
                .is_some_and(|name| classes::is_leftover(name.as_ref()))
    }

    /// What the person's own build or clean has done to such a file since is no reason to stop.
    fn is_build_output(&self, change: &Change, now: Option<Entry>) -> bool {
        let Ok(inside) = change.path.strip_prefix(&self.root) else {
            return false;
        };
        let is_left_out = |folder: &Path| {
            let node = self.node(PROJECT, &self.root.join(folder));
            folder.file_name().is_some_and(classes::is_build_folder)
                && !matches!(node, Ok(Some(node)) if node.watch == Watch::All)
        };
        let is_a_program = |entry: Entry| {
            entry.mode & 0o100 != 0 && self.read(&entry).is_ok_and(|content| content.contains(&0))
        };
        change.ignored
            && (now.is_none()
                || classes::may_be_built(inside)
                || inside.ancestors().skip(1).any(is_left_out)
                || inside.extension().is_none() && change.after.is_some_and(is_a_program))
    }

    fn runs(&self, plan: &mut Plan) -> Result<Runs> {
        let mut runs = Runs::new();
        let mut changes = self.changes_of(&plan.step_numbers())?;
        let mut unstashed = self.unstashed_since(plan);
        let stashed_edits = self.edits_in_stashes(plan);
        unstashed.extend(
            stashed_edits
                .iter()
                .map(|(step, edit)| (*step, edit.path.clone())),
        );
        let given_up = merges::given_up(plan);
        changes.retain(|(step, change)| {
            let key = (*step, change.path.clone());
            let is_given_up = given_up
                .get(&change.path)
                .is_some_and(|steps| steps.contains(step));
            let is_in_stash = plan
                .left_in_stash
                .get(&change.path)
                .is_some_and(|(stashed, _)| step < stashed);
            !plan.brought.contains(&key)
                && !is_given_up
                && !is_in_stash
                && !unstashed.contains(&key)
                && !plan.passing.iter().any(|top| change.path.starts_with(top))
        });
        for (step, edit) in stashed_edits {
            let place = changes.iter().position(|(other, _)| *other > step);
            changes.insert(place.unwrap_or(changes.len()), (step, edit));
        }
        for (step, change) in &mut changes {
            stashed::start_from_commit(&plan.left_in_stash, *step, change);
            if let Some(entry) = plan.with_brought.get(&(*step, change.path.clone())) {
                change.before = Some(*entry);
            }
        }
        for change in self.under_present_names(plan, changes) {
            if let Target::Restore(_, paths) = &plan.request.target
                && !paths.is_empty()
                && !paths.iter().any(|path| covers(path, &change.path))
            {
                continue;
            }
            // The person may have set the agent's change aside, as in a stash, and brought it back since.
            let may_be_set_aside = plan.signs.contains_key(&change.path);
            let runs = runs.entry(change.path.clone()).or_default();
            match runs.last_mut() {
                Some(last) if last.after == change.before && !may_be_set_aside => {
                    last.after = change.after;
                }
                _ => runs.push(change),
            }
        }
        Ok(runs)
    }

    /// What each path holds now, with a copy taken. A path need not be one that is watched.
    pub(super) fn present(&self, runs: &Runs) -> Result<Vec<Option<Entry>>> {
        let paths: Vec<_> = runs.keys().map(PathBuf::as_path).collect();
        let mut holder = Holder::new(self, &paths, Wait::Fully)?;
        let mut is_reached_directly = HashMap::new();
        let mut entries = Vec::new();
        for (path, runs) in runs {
            // What lies behind a link is another file.
            let folder = path.parent().unwrap_or(path);
            let is_direct = *is_reached_directly
                .entry(folder)
                .or_insert_with(|| real(folder) == folder);
            let metadata = path.symlink_metadata().ok();
            let metadata = metadata
                .filter(|metadata| is_direct && (metadata.is_symlink() || is_spelled_so(path)));
            let mut entry = metadata.as_ref().and_then(Entry::of);
            if let (Some(entry), Some(metadata)) =
                (entry.as_mut().filter(|entry| !entry.is_folder()), metadata)
            {
                let unread = Id::unread(&metadata);
                entry.id = match holder.hold(path, &metadata)? {
                    Ok(id) => id,
                    Err(Gap::Waiting) => hash_file(fs_err::File::open(path)?, entry.size)?,
                    Err(_) => unread,
                };
                let last_seen = runs.last().and_then(|run| run.after);
                if entry.id != unread && last_seen.is_some_and(|seen| seen.id == unread) {
                    self.set_alias(unread, entry.id)?;
                }
            }
            entries.push(entry);
        }
        Ok(entries)
    }

    /// `now` with each run taken back, the newest first. `None` if one cannot be.
    pub(super) fn take_back(
        &self,
        runs: &[Change],
        mut now: Option<Entry>,
        was_merged: &mut bool,
    ) -> Result<Option<Option<Entry>>> {
        for run in runs.iter().rev() {
            let mut wanted =
                if self.is_same(run.before, run.after)? || self.is_same(now, run.before)? {
                    now
                } else if self.is_same(now, run.after)? {
                    run.before
                } else if let Some(merged) = self.merge(run, now)? {
                    *was_merged = true;
                    Some(merged)
                } else {
                    return Ok(None);
                };
            if let (Some(wanted), Some(now), Some(before), Some(after)) =
                (&mut wanted, now, run.before, run.after)
                && [now.kind, before.kind, after.kind] == [wanted.kind; 3]
            {
                wanted.mode = if now.mode == after.mode {
                    before.mode
                } else {
                    now.mode
                };
            }
            now = wanted;
        }
        Ok(Some(now))
    }

    pub(super) fn merge(&self, run: &Change, now: Option<Entry>) -> Result<Option<Entry>> {
        let read = |entry: Option<Entry>| {
            let entry =
                entry.filter(|entry| entry.kind == Kind::File && entry.size <= LARGEST_MERGED)?;
            self.read(&entry)
                .ok()
                .filter(|content| !content.contains(&0))
        };
        let (Some(base), Some(ours), Some(theirs), Some(now)) =
            (read(run.after), read(now), read(run.before), now)
        else {
            return Ok(None);
        };
        let [base, ours, theirs] = [&base, &ours, &theirs].map(|content| {
            let mut input = MergeFileInput::new();
            input.content(content);
            input
        });
        let merged = git2::merge_file(&base, &ours, &theirs, None)?;
        if !merged.is_automergeable() {
            return Ok(None);
        }
        let content = merged.content();
        let id = if encrypted::among(&[&run.path])?.is_empty() {
            self.put(content)?
        } else {
            self.put_encrypted(&run.path, content.to_vec())?
        };
        let size = content.len() as u64;
        Ok(Some(Entry { id, size, ..now }))
    }

    fn holds_if_any(&self, entry: Option<Entry>) -> Result<bool> {
        entry.map_or(Ok(true), |entry| self.holds(&entry))
    }

    /// Files that are older than the turn which added them, so that it moved them there. Each has
    /// whether the same step removed a file that it may have come from.
    fn moved_in(&self, plan: &Plan) -> Result<HashMap<PathBuf, bool>> {
        let mut moved = HashMap::new();
        for step in &plan.steps {
            let Some(turn) = step
                .turn
                .map(|turn| self.turn_numbered(turn))
                .transpose()?
                .flatten()
            else {
                continue;
            };
            let files = || step.files.iter().filter(|change| !change.is_folder());
            let added = || files().filter(|change| change.before.is_none());
            let names = HashSet::<_>::from_iter(added().map(|change| change.path.file_name()));
            let removed = files().filter(|change| change.after.is_none());
            let removed = HashSet::<_>::from_iter(removed.map(|change| change.path.file_name()));
            let has_a_new_name = !removed.is_subset(&names);
            let replaced =
                HashSet::<_>::from_iter(files().filter_map(|change| Some(change.before?.id)));
            for change in added() {
                if was_made_before(&change.path, turn.time.into()) {
                    // The files of a folder that was moved keep their names.
                    let has_source = removed.contains(&change.path.file_name())
                        || has_a_new_name
                        || change
                            .after
                            .is_some_and(|after| replaced.contains(&after.id));
                    moved.insert(change.path.clone(), has_source);
                }
            }
        }
        Ok(moved)
    }

    /// Drops what has no copy to come from, and what would be lost for good.
    fn check_contents(&self, plan: &mut Plan, moved_in: &HashMap<PathBuf, bool>) -> Result<()> {
        let ids = |side: fn(&Change) -> Option<Entry>| {
            HashSet::<Id>::from_iter(plan.files.iter().filter_map(side).map(|entry| entry.id))
        };
        let (leaving, arriving) = (ids(|change| change.before), ids(|change| change.after));
        for change in std::mem::take(&mut plan.files) {
            let is_moved_back = change
                .before
                .is_some_and(|before| arriving.contains(&before.id));
            let has_source = moved_in
                .get(&change.path)
                .filter(|_| change.after.is_none() && !is_moved_back);
            if change
                .after
                .is_some_and(|after| !leaving.contains(&after.id))
                && !self.holds_if_any(change.after)?
            {
                plan.add_problem(change.path, Cause::NotHeld);
            } else if has_source == Some(&false) {
                let path = self.shown(&change.path);
                plan.notes.push(format!(
                    "{path} stays: it was moved there from a place that is not watched."
                ));
            } else if has_source.is_some() && !self.holds_if_any(change.before)? {
                plan.add_problem(change.path, Cause::WouldBeLost);
            } else {
                plan.files.push(change);
            }
        }
        Ok(())
    }
}

/// Drops what has no folder to go in, and spares the folders that will not be empty.
fn check_folders(timeline: &Timeline, plan: &mut Plan) {
    let planned = plan
        .files
        .iter()
        .map(|change| (change.path.clone(), change.after));
    let mut planned: HashMap<_, _> = planned.collect();
    for repository in plan
        .repositories
        .iter()
        .filter(|repository| repository.is_removed())
    {
        planned.insert(repository.top.0.join(".git"), None);
    }
    let here = std::env::current_dir().unwrap_or_default();
    let (mut kept, mut needed, mut left) = (Vec::new(), HashSet::new(), Vec::new());
    // From the deepest up, so that a folder knows what became of all in it.
    for change in std::mem::take(&mut plan.files).into_iter().rev() {
        let is_no_folder = |path: &Path| match planned.get(path) {
            Some(entry) => entry.is_some_and(|entry| !entry.is_folder()),
            None => path
                .symlink_metadata()
                .is_ok_and(|metadata| !metadata.is_dir()),
        };
        let goes = change.before.is_some_and(|before| before.is_folder())
            && !change.after.is_some_and(|after| after.is_folder());
        let entries = goes
            .then(|| std::fs::read_dir(&change.path))
            .into_iter()
            .flatten()
            .flatten()
            .flatten();
        let staying: Vec<_> = entries
            .map(|entry| entry.path())
            .filter(|path| planned.get(path) != Some(&None))
            .collect();
        let is_in_use =
            goes && (!staying.is_empty() || needed.contains(&change.path) || change.path == here);
        if change.after.is_some()
            && (is_in_use || change.path.ancestors().skip(1).any(is_no_folder))
        {
            planned.remove(&change.path);
            plan.add_problem(change.path, Cause::InTheWay);
        } else if is_in_use {
            planned.remove(&change.path);
            left.retain(|inner: &PathBuf| !inner.starts_with(&change.path));
            left.extend((!staying.is_empty()).then_some(change.path));
        } else {
            if change.after.is_some() {
                needed.extend(change.path.ancestors().skip(1).map(Path::to_owned));
            }
            kept.push(change);
        }
    }
    kept.reverse();
    plan.files = kept;
    if !left.is_empty() {
        let folders = text::list(left.iter().rev().map(|folder| timeline.shown(folder)), 5);
        plan.notes.push(format!(
            "These folders stay, as they hold other files or by-products: {folders}"
        ));
    }
}

/// Where names ignore case, `a` still opens after it was renamed to `A`.
fn is_spelled_so(path: &Path) -> bool {
    cfg!(target_os = "linux") || real(path).file_name() == path.file_name()
}
