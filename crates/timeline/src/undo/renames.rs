//! Follows files through renames, be those the agent's or someone else's.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use checkrein_base::text;

use super::files::Runs;
use super::{Plan, Target};
use crate::{By, Change, Entry, Kind, Step, Timeline};

const MOST_NAMED: usize = 5;
/// Limits on the search for a file that was renamed and edited at once.
const MOST_COMPARED: usize = 10_000;
const LARGEST_COMPARED: u64 = 1 << 20;

impl Timeline {
    /// `changes`, which come with their steps' numbers, each for the path where its file is now.
    pub(super) fn under_present_names(
        &self,
        plan: &mut Plan,
        mut changes: Vec<(i64, Change)>,
    ) -> Vec<Change> {
        let is_the_agents = plan.steps.first().is_some_and(|step| step.by == By::Agent);
        if is_the_agents && !matches!(plan.request.target, Target::Restore(..)) {
            // An undo or a redo may have moved a file too.
            let later = Vec::from_iter(plan.others().cloned());
            let mut unfollowed = Vec::new();
            for step in &later {
                unfollowed.extend(self.follow(step, plan, &mut changes));
            }
            unfollowed.retain(|path| !path.exists());
            let names = text::list(unfollowed.iter().map(|path| self.shown(path)), MOST_NAMED);
            if !names.is_empty() {
                plan.notes.push(format!(
                    "Removed since: {names}. If the agent's work there was moved to another file, it stays."
                ));
            }
        }
        changes.into_iter().map(|(_, change)| change).collect()
    }

    /// Applies the renames in `step` to the changes before it. Returns the files that went, and may be among those that came.
    fn follow(&self, step: &Step, plan: &mut Plan, changes: &mut [(i64, Change)]) -> Vec<PathBuf> {
        let is_earlier = |number: i64| number < step.number;
        let earlier = changes.iter().filter(|(number, _)| is_earlier(*number));
        let known: HashSet<_> = earlier.map(|(_, change)| &change.path).collect();
        let (mut went, mut came) = (Vec::new(), Vec::new());
        for change in &step.files {
            match (change.before, change.after, known.contains(&change.path)) {
                (Some(entry), None, true) if entry.kind == Kind::File => {
                    went.push((&change.path, entry))
                }
                // A name that the steps know comes back when their own rename is stashed or reversed.
                (None, Some(entry), false) if entry.kind == Kind::File => {
                    came.push((&change.path, entry))
                }
                _ => {}
            }
        }
        let mut renamed = HashMap::new();
        went.retain(|&(old, entry)| {
            // Empty files are all alike, so they go by their names.
            let is_same = |(new, other): &(&PathBuf, Entry)| {
                other.id == entry.id && (entry.size > 0 || new.file_name() == old.file_name())
            };
            let same = came.iter().enumerate().filter(|(_, file)| is_same(file));
            let best = same.min_by_key(|(_, (new, _))| new.file_name() != old.file_name());
            let Some((index, _)) = best else { return true };
            renamed.insert(old, came.swap_remove(index).0);
            false
        });
        if !went.is_empty() && went.len() * came.len() <= MOST_COMPARED {
            let mut texts: Vec<_> = came.iter().map(|(_, entry)| self.lines_of(entry)).collect();
            went.retain(|&(old, entry)| {
                let Some(index) = most_alike(&self.lines_of(&entry), &texts) else {
                    return true;
                };
                texts.swap_remove(index);
                renamed.insert(old, came.swap_remove(index).0);
                false
            });
        }
        let mut renamed = HashMap::<_, _>::from_iter(
            renamed
                .into_iter()
                .map(|(old, new)| (old.clone(), new.clone())),
        );
        renamed.extend(first_names(&renamed, changes, step.number));
        for (_, change) in changes.iter_mut().filter(|(number, _)| is_earlier(*number)) {
            if let Some(new) = renamed.get(&change.path) {
                if let Some(sign) = plan.signs.get(&change.path).cloned() {
                    plan.signs.insert(new.clone(), sign);
                }
                change.path.clone_from(new);
            }
        }
        went.retain(|_| !came.is_empty());
        went.into_iter().map(|(path, _)| path.clone()).collect()
    }

    /// What both names of a file should hold, if the steps renamed it and someone has edited it since.
    pub(super) fn renamed_and_edited(
        &self,
        plan: &Plan,
        runs: &Runs,
        present: &[Option<Entry>],
    ) -> Result<HashMap<PathBuf, Option<Entry>>> {
        let (mut gone, mut edited, mut rewritten) = (Vec::new(), Vec::new(), Vec::new());
        let file = |entry: &Entry| entry.kind == Kind::File && entry.size > 0;
        for ((path, runs), now) in runs.iter().zip(present) {
            // With one name left alone, the edit would go from the other and arrive nowhere.
            let ([run, later @ ..], None) = (&runs[..], plan.reason_to_leave(path)) else {
                continue;
            };
            if let [earlier @ .., last] = &runs[..]
                && let (Some(before), Some(after)) = (last.before.filter(file), last.after)
                && run.before.is_some()
                && now.is_some_and(|now| now.id == after.id)
            {
                rewritten.push(((last, before, earlier), after));
            }
            // Someone may have edited it under its old name too, between the agent's steps.
            if let ([earlier @ .., last], None) = (&runs[..], now)
                && let (Some(before), None) = (last.before.filter(file), last.after)
                && earlier.first().is_some_and(|first| first.before.is_some())
                && earlier.iter().all(|run| run.after.is_some())
            {
                gone.push((last, before, earlier));
                continue;
            }
            // The agent may have edited, moved or removed it again after that edit.
            let Some(now) = self.take_back(later, *now, &mut false)? else {
                continue;
            };
            match (run.before, run.after, now) {
                (Some(before), None, None) if file(&before) => gone.push((run, before, &[][..])),
                (None, Some(after), Some(now))
                    if file(&now) && (now.id, now.mode) != (after.id, after.mode) =>
                {
                    edited.push((path, after, now))
                }
                _ => {}
            }
        }
        // A stub or a link may have been left under the old name.
        for (old, stub) in rewritten {
            let has_moved = edited.iter().any(|(_, after, _)| after.id == old.1.id);
            if has_moved && most_alike(&self.lines_of(&stub), &[self.lines_of(&old.1)]).is_none() {
                gone.push(old);
            }
        }
        let mut wanted = HashMap::new();
        let may_compare = gone.len() * edited.len() <= MOST_COMPARED;
        let mut texts: Vec<_> = if may_compare && !edited.is_empty() {
            gone.iter()
                .map(|(_, entry, _)| self.lines_of(entry))
                .collect()
        } else {
            vec![HashSet::new(); gone.len()]
        };
        for (new_name, after, now) in edited {
            let same: Vec<_> = (0..gone.len())
                .filter(|at| gone[*at].1.id == after.id)
                .collect();
            let (at, content) = match same[..] {
                [at] => (at, Some(now)),
                [] if may_compare => {
                    let Some(at) = most_alike(&self.lines_of(&after), &texts) else {
                        continue;
                    };
                    let whole = Change {
                        after: Some(after),
                        ..gone[at].0.clone()
                    };
                    (at, self.merge(&whole, Some(now))?)
                }
                _ => continue,
            };
            // The mode goes back too, unless it has been changed since.
            let mode = if now.mode == after.mode {
                gone[at].1.mode
            } else {
                now.mode
            };
            let content = content.map(|entry| Entry { mode, ..entry });
            if content.is_some()
                && let Some(content) = self.take_back(gone[at].2, content, &mut false)?
            {
                texts.swap_remove(at);
                wanted.insert(new_name.clone(), None);
                wanted.insert(gone.swap_remove(at).0.path.clone(), content);
            }
        }
        Ok(wanted)
    }

    /// Whether the agent only removed `path` or moved it away, and someone has brought it back and edited it.
    pub(super) fn was_brought_back(&self, plan: &Plan, path: &Path, now: Option<Entry>) -> bool {
        let is_the_agents = plan.steps.iter().all(|step| step.by == By::Agent);
        let changes = || plan.steps.iter().flat_map(|step| &step.files);
        let own = Vec::from_iter(changes().filter(|change| change.path == path));
        let ([removal], Some(now), true) = (&own[..], now, is_the_agents) else {
            return false;
        };
        let Some(before) = removal.before.filter(|_| removal.after.is_none()) else {
            return false;
        };
        let lines = self.lines_of(&now);
        let is_alike = |entry: &Entry| most_alike(&lines, &[self.lines_of(entry)]).is_some();
        // What came back may be the agent's edited copy, from its new name.
        let gone = changes().filter(|change| !change.is_folder() && !change.path.exists());
        let mut copies = gone
            .filter_map(|change| change.after)
            .filter(|copy| copy.id != before.id);
        is_alike(&before) && !copies.any(|copy| is_alike(&copy))
    }

    pub(super) fn lines_of(&self, entry: &Entry) -> HashSet<String> {
        let content = (entry.size <= LARGEST_COMPARED).then(|| self.read(entry).ok());
        let content = content.flatten().unwrap_or_default();
        let text = text::decode(&content);
        text.lines()
            .filter(|line| !line.trim().is_empty())
            .map(str::to_owned)
            .collect()
    }
}

/// For each file in `renamed` that the steps before `step` had moved there: its first path, and the one that it goes
/// back to. A new name in the same folder is kept, and the move of the folder is taken back.
fn first_names(
    renamed: &HashMap<PathBuf, PathBuf>,
    changes: &[(i64, Change)],
    step: i64,
) -> Vec<(PathBuf, PathBuf)> {
    if renamed.is_empty() {
        return Vec::new();
    }
    let earlier = || changes.iter().filter(|(number, _)| *number < step);
    let went = earlier().filter(|(_, change)| change.after.is_none());
    let went = went.filter_map(|(number, change)| {
        Some((
            (*number, change.before?.id, change.path.file_name()),
            &change.path,
        ))
    });
    let went = HashMap::<_, _>::from_iter(went);
    let first_name = |(number, came): &(i64, Change)| {
        let (entry, new) = (
            came.after.filter(|_| came.before.is_none())?,
            renamed.get(&came.path)?,
        );
        let first = *went.get(&(*number, entry.id, came.path.file_name()))?;
        let name = new
            .file_name()
            .filter(|_| new.parent() == came.path.parent())?;
        Some((first.clone(), first.with_file_name(name)))
    };
    earlier().filter_map(first_name).collect()
}

/// Like git, it takes a file for renamed if more than half of it is the same.
fn most_alike(lines: &HashSet<String>, others: &[HashSet<String>]) -> Option<usize> {
    let shared = others.iter().map(|other| other.intersection(lines).count());
    let is_most =
        |(index, shared): &(usize, usize)| shared * 2 > lines.len().max(others[*index].len());
    let best = shared
        .enumerate()
        .filter(is_most)
        .max_by_key(|(_, shared)| *shared);
    best.map(|(index, _)| index)
}
