//! Works out what each repository should go back to, and whether it may.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use checkrein_base::text;
use checkrein_git::Checkout;
use serde::{Deserialize, Serialize};

use super::{Cause, Plan, Target, merges};
use crate::database::StoredPath;
use crate::git::checkout_at;
use crate::git::facts::{ELSEWHERE, Facts, SETTINGS};
use crate::{Change, Entry, Fact, GitChange, Id, Kind, Timeline};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct RepositoryPlan {
    pub top: StoredPath,
    pub now: Facts,
    pub wanted: Facts,
    /// The facts that the steps changed. In a rebuilt repository they are set even if `now` lacks them too.
    pub touched: BTreeSet<Fact>,
}

impl RepositoryPlan {
    pub fn changes(&self) -> impl Iterator<Item = GitChange> {
        let differing = self
            .touched
            .iter()
            .filter(|fact| self.now.get(fact) != self.wanted.get(fact));
        differing.map(|fact| GitChange {
            repository: self.top.0.clone(),
            fact: fact.clone(),
            before: self.now.get(fact).cloned(),
            after: self.wanted.get(fact).cloned(),
        })
    }

    /// The repository that is there now goes.
    pub fn is_removed(&self) -> bool {
        self.now.contains_key(&Fact::Repository) && self.differs(&Fact::Repository)
    }

    /// The mirror that it must be rebuilt or mended from, if it must.
    pub fn rebuilt_from(&self) -> Option<&String> {
        let is_mended = self.now.contains_key(&Fact::Damaged) && self.differs(&Fact::Damaged);
        let name = self.wanted.get(&Fact::Repository);
        name.filter(|_| is_mended || self.differs(&Fact::Repository))
    }

    /// The part that brings stashes back. Once the files have gone back, their work is nowhere else.
    fn only_dropped_stashes(&self) -> Option<Self> {
        let [now, wanted] = [&self.now, &self.wanted].map(|facts| {
            Vec::from_iter(
                facts
                    .get(&Fact::Stash)
                    .into_iter()
                    .flat_map(|list| list.lines()),
            )
        });
        if self.differs(&Fact::Repository) || wanted.iter().all(|stash| now.contains(stash)) {
            return None;
        }
        let later = now.iter().filter(|stash| !wanted.contains(stash));
        let stashes: Vec<_> = wanted.iter().chain(later).copied().collect();
        let mut plan = Self {
            wanted: self.now.clone(),
            touched: [Fact::Stash].into(),
            ..self.clone()
        };
        plan.wanted.insert(Fact::Stash, stashes.join("\n"));
        Some(plan)
    }

    fn differs(&self, fact: &Fact) -> bool {
        self.now.get(fact) != self.wanted.get(fact)
    }
}

impl Timeline {
    pub(super) fn plan_repositories(&self, plan: &mut Plan) -> Result<()> {
        if matches!(plan.request.target, Target::Restore(..)) {
            return Ok(());
        }
        let mut by_top = BTreeMap::<PathBuf, Vec<GitChange>>::new();
        for change in self.git_changes_of(&plan.step_numbers())? {
            by_top
                .entry(change.repository.clone())
                .or_default()
                .push(change);
        }
        by_top.retain(|top, _| !plan.passing.contains(top));
        for (top, changes) in by_top {
            let (repository, mut conflicts) = self.take_facts_back(&top, &changes)?;
            let ends = [&repository.now, &repository.wanted];
            conflicts.extend(
                ends.iter()
                    .filter_map(|facts| moved_branch(plan, &repository, facts)),
            );
            conflicts.extend(is_on_a_branch_that_goes(plan, &repository).then_some(Fact::Head));
            let place = if top == self.root {
                String::new()
            } else {
                format!(" in {}", self.shown(&top))
            };
            let has_work = !conflicts.is_empty() || repository.changes().next().is_some();
            let is_rebuilt = repository
                .rebuilt_from()
                .map(|name| self.mirror(name).origin());
            if plan.request.files_only {
                plan.notes.extend(has_work.then(|| {
                    format!("Commits and branches{place} are left as they are, as you asked.")
                }));
                plan.repositories.extend(repository.only_dropped_stashes());
            } else if conflicts.contains(&Fact::Repository) {
                plan.add_problem(top.join(".git"), Cause::InTheWay);
            } else if is_rebuilt
                .is_some_and(|origin| !origin.is_ok_and(|origin| origin.whole_at.is_some()))
            {
                plan.add_problem(top.join(".git"), Cause::NotHeld);
            } else if let Some(reason) = merge_finished_since(plan, &top).or(reason_to_leave(
                &repository, &conflicts, &plan.request.target,
            )?) {
                plan.notes.push(format!(
                    "Commits and branches{place} are left as they are, because {reason}. So are tags and the index."
                ));
                plan.repositories.extend(repository.only_dropped_stashes());
                let earlier = repository
                    .wanted
                    .get(&Fact::Head)
                    .filter(|head| repository.now.get(&Fact::Head) != Some(head));
                if earlier.is_some() {
                    self.leave_in_stash(plan, &top);
                }
                self.keep_what_git_brought(plan, &top, repository.now.clone())?;
                if let Some(branch) = earlier.and_then(|head| head.strip_prefix("refs/heads/"))
                    && !matches!(plan.request.target, Target::Redo)
                {
                    plan.notes.push(format!(
                        "Before the agent switched, you were on the branch {}.",
                        text::one_line(branch)
                    ));
                }
            } else if let Some(cause) = plan.reason_to_leave(&top.join(".git")).filter(|_| has_work)
            {
                plan.add_problem(top.join(".git"), cause);
                self.keep_what_git_brought(plan, &top, repository.now.clone())?;
            } else {
                for fact in conflicts {
                    if let Fact::File(name) = fact {
                        plan.notes.push(format!(
                            ".git/{name}{place} stays, as it was changed again since."
                        ));
                    }
                }
                plan.repositories.extend(
                    repository
                        .changes()
                        .next()
                        .is_some()
                        .then_some(repository.clone()),
                );
            }
        }
        Ok(())
    }

    /// Also returns the facts that someone else has changed since, which stay as they are.
    fn take_facts_back(
        &self,
        top: &Path,
        changes: &[GitChange],
    ) -> Result<(RepositoryPlan, BTreeSet<Fact>)> {
        let now = self.facts_now(top)?;
        let (mut wanted, mut conflicts) = (now.clone(), BTreeSet::new());
        for change in changes.iter().rev() {
            let value = wanted.get(&change.fact).cloned();
            let earlier = if value == change.after || value == change.before {
                change.before.clone()
            } else if change.fact == Fact::Stash {
                merge_stashes(value.as_deref(), change)
            } else if let Some(merged) = self.merge_settings(change, value.as_ref())? {
                Some(merged)
            } else {
                conflicts.insert(change.fact.clone());
                continue;
            };
            match earlier {
                Some(earlier) => wanted.insert(change.fact.clone(), earlier),
                None => wanted.remove(&change.fact),
            };
        }
        let plan = RepositoryPlan {
            top: StoredPath(top.to_owned()),
            touched: changes.iter().map(|change| change.fact.clone()).collect(),
            now,
            wanted,
        };
        Ok((plan, conflicts))
    }

    /// A file of git's settings as it is `now`, less the lines of `change`. `None` if they do not merge.
    fn merge_settings(&self, change: &GitChange, now: Option<&String>) -> Result<Option<String>> {
        if !matches!(&change.fact, Fact::File(name) if SETTINGS.contains(&name.as_str())) {
            return Ok(None);
        }
        let entry = |value: Option<&String>| {
            let (mode, id) = value?.split_once(' ')?;
            Some(Entry {
                kind: Kind::File,
                mode: u32::from_str_radix(mode, 8).ok()?,
                size: 0,
                id: Id::parse(id).ok()?,
            })
        };
        let run = Change {
            path: change.repository.join(".git"),
            before: entry(change.before.as_ref()),
            after: entry(change.after.as_ref()),
            ignored: true,
        };
        let merged = self.merge(&run, entry(now))?;
        Ok(merged.map(|entry| format!("{:o} {}", entry.mode, entry.id)))
    }

    /// Whether a branch or HEAD is neither where the plan found it nor where it wants it.
    pub(super) fn has_moved_on(&self, plan: &RepositoryPlan) -> Result<bool> {
        let facts = self.facts_now(&plan.top.0)?;
        let is_astray = |(fact, value): (&Fact, &String)| {
            let counts =
                *fact == Fact::Head || matches!(fact, Fact::Ref(_)) && plan.touched.contains(fact);
            counts
                && ![&plan.now, &plan.wanted]
                    .iter()
                    .any(|facts| facts.get(fact) == Some(value))
        };
        Ok(plan.rebuilt_from().is_none() && facts.iter().any(is_astray))
    }

    /// As the last look saw them or, for a repository outside the project, as they are.
    pub(super) fn facts_now(&self, top: &Path) -> Result<Facts> {
        if let Some(state) = self.repositories(crate::look::PROJECT, top)?.remove(top) {
            return Ok(state.facts);
        }
        let Some(checkout) = checkout_at(top) else {
            return Ok(Facts::new());
        };
        let mut facts = self.read_facts(&checkout)?;
        facts.insert(Fact::Repository, self.mirror_name(&checkout)?.to_string());
        Ok(facts)
    }
}

fn merge_finished_since(plan: &Plan, top: &Path) -> Option<String> {
    let own = plan.step_numbers();
    let begun = merges::begun(&plan.since, &own, top);
    let mut ends = begun.iter().map(|merge| *merge.steps.end());
    ends.any(|end| end != i64::MAX && !own.contains(&end))
        .then(|| "the merge or rebase that the agent began has been finished since".into())
}

/// The branch that the plan would switch back to or leave, if others have moved it since. The files that go back are those of its earlier commit.
fn moved_branch(plan: &Plan, repository: &RepositoryPlan, facts: &Facts) -> Option<Fact> {
    let head = facts
        .get(&Fact::Head)
        .filter(|_| repository.differs(&Fact::Head));
    let branch = Fact::Ref(head?.clone());
    let is_about =
        |fact: &Fact, git: &GitChange| git.repository == repository.top.0 && git.fact == *fact;
    let mut own = plan.steps.iter();
    let switch = own.find(|step| step.git.iter().any(|git| is_about(&Fact::Head, git)))?;
    let others = plan.others().filter(|step| step.number > switch.number);
    let moves: Vec<_> = others
        .flat_map(|step| &step.git)
        .filter(|git| is_about(&branch, git))
        .collect();
    (moves.first()?.before != moves.last()?.after).then_some(branch)
}

/// Whether someone has switched to a branch that the steps made, so that HEAD would be left on nothing.
fn is_on_a_branch_that_goes(plan: &Plan, repository: &RepositoryPlan) -> bool {
    let Some(head) = repository.wanted.get(&Fact::Head) else {
        return false;
    };
    let branch = Fact::Ref(head.clone());
    let mut later = plan.others().flat_map(|step| &step.git);
    let first_switch =
        later.find(|git| git.repository == repository.top.0 && git.fact == Fact::Head);
    repository.now.contains_key(&branch)
        && !repository.wanted.contains_key(&branch)
        && first_switch.is_some_and(|switch| switch.before.as_ref() != Some(head))
}

fn reason_to_leave(
    plan: &RepositoryPlan,
    conflicts: &BTreeSet<Fact>,
    target: &Target,
) -> Result<Option<String>> {
    // In a repository that is to go, whatever would be left is someone else's.
    let left_over = plan
        .wanted
        .keys()
        .filter(|_| !plan.wanted.contains_key(&Fact::Repository));
    for fact in conflicts.iter().chain(left_over) {
        return Ok(Some(match fact {
            Fact::Head => "someone else has switched branches since".into(),
            Fact::Ref(name) if plan.now.get(fact).is_some_and(|value| value == ELSEWHERE) => {
                format!("{} is checked out in another worktree", short_name(name))
            }
            Fact::Ref(name) if !plan.now.contains_key(fact) => {
                format!("{} has been deleted since", short_name(name))
            }
            Fact::Ref(name) => format!(
                "{} has been moved since, by someone else or by a later step",
                short_name(name)
            ),
            Fact::Stash => "someone else has stashed work there".into(),
            Fact::Repository
            | Fact::Damaged
            | Fact::Staged(_)
            | Fact::Overlooked(_)
            | Fact::File(_) => continue,
        }));
    }
    let head = plan
        .wanted
        .get(&Fact::Head)
        .map(|head| Fact::Ref(head.clone()));
    if let Some(fact @ Fact::Ref(name)) = &head
        && plan.now.get(fact).is_some_and(|value| value == ELSEWHERE)
    {
        return Ok(Some(format!(
            "{} is checked out in another worktree",
            short_name(name)
        )));
    }
    // If the work amended a pushed commit, the person who asks for it back wants that too.
    if matches!(target, Target::Redo) {
        return Ok(None);
    }
    let Some(checkout) =
        checkout_at(&plan.top.0).filter(|_| !plan.now.contains_key(&Fact::Damaged))
    else {
        return Ok(None);
    };
    let pushed = pushed_commit(&checkout, plan)?;
    Ok(pushed.map(|commit| format!("commit {commit:.8} has been pushed")))
}

/// `main` for `refs/heads/main`.
fn short_name(name: &str) -> &str {
    name.splitn(3, '/').last().unwrap_or(name)
}

/// A commit that was made here, that a remote has, and that the plan would take off every branch, or off the one that it was pushed from.
/// One that a pull brought is no reason to stay.
fn pushed_commit(checkout: &Checkout, plan: &RepositoryPlan) -> Result<Option<String>> {
    let is_commit = |fact: &Fact, value: &str| matches!(fact, Fact::Ref(_)) && value != ELSEWHERE;
    let mut tips = String::new();
    for change in plan.changes() {
        tips.extend(
            change
                .before
                .filter(|value| is_commit(&change.fact, value))
                .map(|id| id + "\n"),
        );
    }
    if tips.is_empty() {
        return Ok(None);
    }
    let staying = plan
        .wanted
        .iter()
        .filter(|(fact, value)| is_commit(fact, value));
    tips.extend(staying.map(|(_, id)| format!("^{id}\n")));
    let list = |more: &[&str]| {
        checkout
            .git(["rev-list", "--ignore-missing", "--stdin"])
            .args(more)
            .input(tips.clone())
            .text()
    };
    let (leaving, private) = (list(&[])?, list(&["--not", "--remotes"])?);
    let private: HashSet<_> = private.lines().collect();
    let made_here = checkrein_git::reflog::commits_made(checkout);
    let public = leaving.lines().filter(|id| !private.contains(id));
    let mut pushed = public.map(str::to_owned).chain(
        plan.changes()
            .filter_map(|change| pushed_tip(checkout, change)),
    );
    Ok(pushed.find(|id| made_here.as_ref().is_none_or(|made| made.contains(id))))
}

/// The commit that a branch is at, if its upstream is there too and `change` would move it back.
fn pushed_tip(checkout: &Checkout, change: GitChange) -> Option<String> {
    let repository = checkout.repository().ok()?;
    let branch = repository
        .find_branch(change.fact.branch()?, git2::BranchType::Local)
        .ok()?;
    let upstream = branch.upstream().ok()?.get().target()?;
    let wanted = checkrein_git::object_id(&change.after?).ok()?;
    let falls_behind = repository.graph_descendant_of(upstream, wanted).ok()?;
    change
        .before
        .filter(|tip| falls_behind && *tip == upstream.to_string())
}

/// The stashes as they are, less those that `change` added and with those that it dropped.
fn merge_stashes(now: Option<&str>, change: &GitChange) -> Option<String> {
    let [now, before, after] = [now, change.before.as_deref(), change.after.as_deref()]
        .map(|list| Vec::from_iter(list.unwrap_or_default().lines()));
    let earlier = before
        .iter()
        .filter(|stash| now.contains(stash) || !after.contains(stash));
    let later = now
        .iter()
        .filter(|stash| !before.contains(stash) && !after.contains(stash));
    let stashes: Vec<_> = earlier.chain(later).copied().collect();
    (!stashes.is_empty()).then(|| stashes.join("\n"))
}
