//! Reads from git's log of HEAD what a step took in that was not the agent's own work.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use checkrein_git::Checkout;
use git2::{Oid, Repository};

use crate::{By, GitChange, Query, Timeline};

/// How the entries begin that take in commits which were there already.
const BRINGERS: &[&str] = &["pull", "merge", "rebase", "checkout", "commit (merge)"];

/// A file's content before and after. A zero id is no file.
pub(super) type Stretch = [Oid; 2];

impl Timeline {
    /// What git brought as HEAD went from `old` to `new`, the first time since `began`. A path has one stretch
    /// for each time that it was brought to, between new commits.
    pub(super) fn brought(
        &self,
        checkout: &Checkout,
        old: Oid,
        new: Oid,
        began: i64,
    ) -> Result<HashMap<PathBuf, Vec<Stretch>>> {
        let repository = checkout.repository()?;
        let log = repository.reflog("HEAD")?;
        let entries = log
            .iter()
            .rev()
            .filter(|entry| entry.committer().when().seconds() >= began);
        let entries: Vec<_> = entries.skip_while(|entry| entry.id_old() != old).collect();
        let all = differences(&repository, old, new)?;
        let Some(end) = entries.iter().position(|entry| entry.id_new() == new) else {
            // Without git's log, any of it may have been brought.
            return Ok(all.into_keys().map(|path| (path, Vec::new())).collect());
        };
        let mut taken_in = HashMap::<_, Vec<Stretch>>::new();
        for entry in &entries[..=end] {
            let message = entry.message_bytes().unwrap_or_default();
            let starts = |start: &&str| message.starts_with(start.as_bytes());
            let (from, to) = (entry.id_old(), entry.id_new());
            // As in `git reset --hard origin/main`. Any other reset takes commits away.
            let catches_up = starts(&"reset") && repository.graph_descendant_of(to, from)?;
            if !BRINGERS.iter().any(starts) && !catches_up
                || (starts(&"merge") || catches_up) && self.are_the_agents(checkout, from, to)?
            {
                continue;
            }
            let mut differences = differences(&repository, from, to)?;
            if starts(&"commit (merge)") {
                leave_out_edits(&repository, to, &mut differences)?;
            }
            for (path, ids) in differences {
                let stretches = taken_in.entry(path).or_default();
                match stretches.last_mut() {
                    Some(last) if last[1] == ids[0] => last[1] = ids[1],
                    _ => stretches.push(ids),
                }
            }
        }
        taken_in.retain(|path, stretches| {
            stretches.retain(|[old, new]| old != new);
            all.contains_key(path) && !stretches.is_empty()
        });
        Ok(taken_in)
    }

    /// Whether an agent made here each commit that `new` has and `old` lacks.
    fn are_the_agents(&self, checkout: &Checkout, old: Oid, new: Oid) -> Result<bool> {
        let repository = checkout.repository()?;
        let made_here = checkrein_git::reflog::commits_made(checkout).unwrap_or_default();
        let mut walk = repository.revwalk()?;
        walk.push_range(&format!("{old}..{new}"))?;
        for id in walk {
            let commit = repository.find_commit(id?)?;
            let (id, time) = (commit.id(), commit.time().seconds());
            if commit.parent_count() > 1 {
                continue;
            }
            if !made_here.contains(&id.to_string()) {
                return Ok(false);
            }
            let since = self.steps(&Query {
                from_time: chrono::DateTime::from_timestamp(time, 0),
                ..Query::default()
            })?;
            let reaches_it = |git: &GitChange| {
                let tip = git.fact.branch().and(git.after.as_ref());
                let tip = tip.and_then(|tip| checkrein_git::object_id(tip).ok());
                tip.is_some_and(|tip| {
                    tip == id || repository.graph_descendant_of(tip, id) == Ok(true)
                })
            };
            match since.iter().find(|step| step.git.iter().any(reaches_it)) {
                Some(first)
                    if first.by == By::Agent && self.earliest_start(first, None)? <= time => {}
                _ => return Ok(false),
            }
        }
        Ok(true)
    }
}

/// A merge that was committed by hand may have other edits in it. Only those to a conflict belong to it.
fn leave_out_edits(
    repository: &Repository,
    merge: Oid,
    differences: &mut HashMap<PathBuf, Stretch>,
) -> Result<()> {
    let merge = repository.find_commit(merge)?;
    let index = repository.merge_commits(&merge.parent(0)?, &merge.parent(1)?, None)?;
    for (path, [_, new]) in differences {
        if (1..=3).all(|side| index.get_path(path, side).is_none()) {
            *new = index
                .get_path(path, 0)
                .map_or(Oid::ZERO_SHA1, |entry| entry.id);
        }
    }
    Ok(())
}

fn differences(repository: &Repository, old: Oid, new: Oid) -> Result<HashMap<PathBuf, Stretch>> {
    let tree = |commit| repository.find_commit(commit)?.tree();
    let diff = repository.diff_tree_to_tree(Some(&tree(old)?), Some(&tree(new)?), None)?;
    let difference = |delta: git2::DiffDelta| {
        let (old, new) = (delta.old_file(), delta.new_file());
        Some((new.path()?.to_owned(), [old.id(), new.id()]))
    };
    Ok(diff.deltas().filter_map(difference).collect())
}
