//! Others' switches of branch. On another branch the files are other files, and taking the steps
//! back would only dirty them.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Cause, Plan, Target, merges};
use crate::git::checkout_at;
use crate::{Fact, GitChange, Step, Timeline};

impl Timeline {
    pub(super) fn check_branches(&self, plan: &mut Plan) -> Result<()> {
        if plan.request.files_only || matches!(plan.request.target, Target::Restore(..)) {
            return Ok(());
        }
        let own: HashSet<_> = plan.step_numbers().into_iter().collect();
        let is_own = |step: &Step| own.contains(&step.number);
        let moved: HashSet<_> = plan.git().map(|git| (git.repository, git.fact)).collect();
        // A call that commits on a branch and leaves it again shows no change to these files.
        let others = plan.others().flat_map(|step| &step.files);
        let is_committed = |path: &&PathBuf| {
            let mut branches = plan.commits.iter();
            branches.any(|commits| commits.versions(path).is_some())
        };
        let mut files = HashSet::from_iter(others.map(|change| &change.path).filter(is_committed));
        let mut moved_so_far = HashSet::new();
        let mut left = BTreeMap::new();
        // Each stretch is either the plan's steps, or what others did between or after them.
        for steps in plan.since.chunk_by(|one, next| is_own(one) == is_own(next)) {
            if is_own(&steps[0]) {
                files.extend(
                    steps
                        .iter()
                        .flat_map(|step| &step.files)
                        .map(|change| &change.path),
                );
                let git = steps.iter().flat_map(|step| &step.git);
                let facts = git.map(|git| (git.repository.clone(), git.fact.clone()));
                moved_so_far.extend(facts.filter(|fact| moved.contains(fact)));
            } else {
                let goes_on = own.iter().any(|number| *number > steps[0].number);
                left.extend(self.branches_left(steps, &files, &moved_so_far, goes_on)?);
            }
        }
        for (top, branch) in left {
            plan.files.retain(|change| !change.path.starts_with(&top));
            plan.repositories
                .retain(|repository| repository.top.0 != top);
            plan.add_problem(top, Cause::OtherBranch(branch));
        }
        Ok(())
    }

    /// Each repository in which `steps` left a branch and did not return, with that branch. It counts if
    /// the switch changed one of `files`, or if the branch is among those that are to be `moved` back.
    /// Where the plan `goes_on` after them, it may do so on a branch that has all the commits of the one that was left.
    fn branches_left(
        &self,
        steps: &[Step],
        files: &HashSet<&PathBuf>,
        moved: &HashSet<(PathBuf, Fact)>,
        goes_on: bool,
    ) -> Result<Vec<(PathBuf, String)>> {
        let leaves_a_moved_branch = |switch: &GitChange| {
            let left = switch.before.clone().map(Fact::Ref);
            left.is_some_and(|left| moved.contains(&(switch.repository.clone(), left)))
        };
        let (mut first_switches, mut last_heads) = (BTreeMap::new(), BTreeMap::new());
        for step in steps {
            // A rebase ends with a switch back to its branch.
            let ends_a_rebase = step.stands() && step.git.iter().any(merges::ends_one);
            // A switch that carries uncommitted files along as they are does no harm.
            let changes_them = step.files.iter().any(|change| files.contains(&change.path));
            for switch in step.git.iter().filter(|git| git.fact == Fact::Head) {
                last_heads.insert(&switch.repository, &switch.after);
                if !ends_a_rebase && (changes_them || leaves_a_moved_branch(switch)) {
                    first_switches.entry(&switch.repository).or_insert(switch);
                }
            }
        }
        let mut left = Vec::new();
        for (top, switch) in first_switches {
            let (Some(then), Some(last)) = (&switch.before, last_heads[top]) else {
                continue;
            };
            let facts = self.facts_now(top)?;
            let commit =
                |head: &String| facts.get(&Fact::Ref(head.clone())).unwrap_or(head).clone();
            if goes_on && contains(top, &commit(last), &commit(then)) == Some(true) {
                continue;
            }
            if commit(last) != commit(then) || last != then && leaves_a_moved_branch(switch) {
                let branch = then.strip_prefix("refs/heads/").unwrap_or(then);
                left.push((top.clone(), branch.to_owned()));
            }
        }
        Ok(left)
    }
}

pub(super) fn is_a_switch(step: &Step) -> bool {
    step.git.iter().any(|git| git.fact == Fact::Head)
}

fn contains(top: &Path, tip: &str, commit: &str) -> Option<bool> {
    let [tip, commit] = [tip, commit].map(|id| checkrein_git::object_id(id).ok());
    let checkout = checkout_at(top)?;
    let repository = checkout.repository().ok()?;
    Some(repository.merge_base(tip?, commit?).ok()? == commit?)
}
