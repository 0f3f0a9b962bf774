//! The commits that a plan's steps made, as opposed to those that they pulled or only gave a name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use git2::{Commit, Oid, Repository};

use super::Plan;
use crate::git::checkout_at;
use crate::{Id, Timeline};

/// Those on one branch.
pub(super) struct OwnCommits {
    pub branch: String,
    /// The step that made the last of them.
    pub step: i64,
    top: PathBuf,
    repository: Repository,
    /// The commit that the first was made on.
    base: Oid,
    tip: Oid,
}

impl Timeline {
    pub(super) fn own_commits(&self, plan: &Plan) -> Result<Vec<OwnCommits>> {
        if plan.others().next().is_none() {
            return Ok(Vec::new());
        }
        let mut tips = BTreeMap::new();
        for step in &plan.steps {
            for git in &step.git {
                if let (Some(branch), Some(tip)) = (git.fact.branch(), &git.after) {
                    tips.insert((git.repository.as_path(), branch), (step.number, tip));
                }
            }
        }
        let mut all = Vec::new();
        for ((top, branch), (step, tip)) in tips {
            let mut earlier = self.facts_now(top)?;
            let since = plan.since.iter().flat_map(|step| &step.git).rev();
            for git in since.filter(|git| git.repository == top) {
                earlier.insert(git.fact.clone(), git.before.clone().unwrap_or_default());
            }
            let earlier = earlier.values().flat_map(|id| checkrein_git::object_id(id));
            all.extend(OwnCommits::up_to(top, branch, step, tip, earlier));
        }
        Ok(all)
    }
}

impl OwnCommits {
    /// `earlier` are the commits that branches and tags named before the steps.
    fn up_to(
        top: &Path,
        branch: &str,
        step: i64,
        tip: &str,
        earlier: impl Iterator<Item = Oid>,
    ) -> Option<Self> {
        let checkout = checkout_at(top)?;
        let repository = checkout.repository().ok()?;
        let tip = checkrein_git::object_id(tip).ok()?;
        let made_here = checkrein_git::reflog::commits_made(&checkout);
        let is_made_here = |id: &Oid| {
            let made = made_here.as_ref();
            made.is_none_or(|made| made.contains(&id.to_string()))
        };
        let mut walk = repository.revwalk().ok()?;
        walk.simplify_first_parent().ok()?;
        walk.push(tip).ok()?;
        for id in earlier {
            // It may have been pruned since.
            let _ = walk.hide(id);
        }
        let first = walk.flatten().take_while(is_made_here).last()?;
        let base = repository.find_commit(first).ok()?.parent_id(0).ok()?;
        Some(Self {
            branch: branch.to_owned(),
            step,
            top: top.to_owned(),
            repository,
            base,
            tip,
        })
    }

    /// The file before them and after them, if they changed it.
    pub fn versions(&self, path: &Path) -> Option<[Option<Id>; 2]> {
        let path = path.strip_prefix(&self.top).ok()?;
        let [base, tip] = [self.base, self.tip].map(|id| self.repository.find_commit(id).ok());
        let versions = [version_in(&base?, path), version_in(&tip?, path)];
        (versions[0] != versions[1]).then_some(versions)
    }

    /// Whether the present branch has them.
    pub fn are_checked_out(&self) -> bool {
        let head = self.repository.refname_to_id("HEAD");
        head.is_ok_and(|head| self.repository.merge_base(head, self.tip) == Ok(self.tip))
    }
}

pub(super) fn version_in(commit: &Commit, path: &Path) -> Option<Id> {
    let entry = commit.tree().ok()?.get_path(path).ok()?;
    Id::parse(&entry.id().to_string()).ok()
}

pub(super) fn commit_named<'a>(repository: &'a Repository, id: &str) -> Option<Commit<'a>> {
    let id = checkrein_git::object_id(id).ok()?;
    repository.find_commit(id).ok()
}
