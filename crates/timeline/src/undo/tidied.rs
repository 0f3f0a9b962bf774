//! Branches and stashes that someone deleted because the agent had merged or applied them. An undo takes away the last
//! copy of that work, so it brings them back.

use std::collections::BTreeSet;

use anyhow::Result;

use super::repositories::RepositoryPlan;
use super::{Plan, Target, stashed};
use crate::database::StoredPath;
use crate::git::checkout_at;
use crate::{By, Fact, GitChange, Step, Timeline};

impl Timeline {
    pub(super) fn bring_back_tidied(&self, plan: &mut Plan) -> Result<()> {
        if matches!(plan.request.target, Target::Restore(..) | Target::Redo) {
            return Ok(());
        }
        let mut wanted = Vec::new();
        for step in plan.others().filter(|step| step.by == By::Outside) {
            wanted.extend(applied_stashes(plan, step).unwrap_or_default());
            let deleted = step
                .git
                .iter()
                .filter(|git| is_a_merged_branch(plan, git) == Some(true));
            wanted.extend(deleted.cloned());
        }
        for GitChange {
            repository: top,
            fact,
            before,
            ..
        } in wanted
        {
            if !plan.repositories.iter().any(|planned| planned.top.0 == top) {
                let now = self.facts_now(&top)?;
                plan.repositories.push(RepositoryPlan {
                    top: StoredPath(top.clone()),
                    wanted: now.clone(),
                    now,
                    touched: BTreeSet::new(),
                });
            }
            let mut planned = plan.repositories.iter_mut();
            let (Some(planned), Some(value)) =
                (planned.find(|planned| planned.top.0 == top), before)
            else {
                continue;
            };
            let present = planned.wanted.entry(fact.clone()).or_insert(value.clone());
            if fact == Fact::Stash && !present.contains(&value) {
                *present = format!("{present}\n{value}");
            }
            plan.notes.push(match fact.branch() {
                Some(name) => {
                    format!("The branch {name}, which you deleted once it was merged, is back.")
                }
                None => "The stash that you dropped once it was applied is back.".into(),
            });
            planned.touched.insert(fact);
        }
        Ok(())
    }
}

/// Whether `git` deleted a branch that the steps did not make, and whose commits the plan takes off another.
fn is_a_merged_branch(plan: &Plan, git: &GitChange) -> Option<bool> {
    git.fact.branch().filter(|_| git.after.is_none())?;
    let mut own = plan.steps.iter().flat_map(|step| &step.git);
    let is_the_agents = own.any(|own| own.fact == git.fact && own.before.is_none());
    let repository = checkout_at(&git.repository)?.repository().ok()?;
    let id = |value: &Option<String>| checkrein_git::object_id(value.as_ref()?).ok();
    let tip = id(&git.before)?;
    let has_it = |value: &Option<String>| {
        id(value).is_some_and(|other| repository.merge_base(other, tip) == Ok(tip))
    };
    let moves = Vec::from_iter(plan.git().filter(|back| back.repository == git.repository));
    let loses_it = |back: &GitChange| has_it(&back.before) && !has_it(&back.after);
    Some(!is_the_agents && moves.iter().any(loses_it))
}

/// The stashes from before the plan's steps that `step` dropped, and whose work the plan takes out of the files.
fn applied_stashes(plan: &Plan, step: &Step) -> Option<Vec<GitChange>> {
    let (top, [before, after]) = stashed::stashes(step)?;
    let (_, [at_first, _]) = plan.since.iter().find_map(stashed::stashes)?;
    let repository = checkout_at(top)?.repository().ok()?;
    let is_applied = |stash: &&String| {
        let own = plan.files.iter().map(|change| &change.path);
        // A pop has put the work in the files itself.
        let mut own = own.filter(|path| step.files.iter().all(|popped| popped.path != **path));
        own.any(|path| {
            let inside = path.strip_prefix(top).ok();
            let versions = inside.and_then(|path| stashed::versions_in(&repository, stash, path));
            versions.is_some_and(|[base, kept]| base != kept)
        })
    };
    let dropped = before
        .difference(&after)
        .filter(|stash| at_first.contains(*stash));
    let drop = |stash: &String| GitChange {
        repository: top.to_owned(),
        fact: Fact::Stash,
        before: Some(stash.clone()),
        after: None,
    };
    Some(dropped.filter(is_applied).map(drop).collect())
}
