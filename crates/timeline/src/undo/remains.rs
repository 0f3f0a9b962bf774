//! Where the agent's work lives on after an undo, because the person has taken it there or kept it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use checkrein_base::{os, text};

use super::repositories::short_name;
use super::{Cause, Plan};
use crate::{By, Fact, Query, Step, Timeline};

const MOST_NAMED: usize = 5;

impl Timeline {
    pub(super) fn note_what_stays(&self, plan: &mut Plan) -> Result<()> {
        let Some(first) = plan.steps.first().filter(|step| step.by == By::Agent) else {
            return Ok(());
        };
        let later = self.steps(&Query {
            from_step: Some(first.number),
            by: Some(By::Outside),
            ..Query::default()
        })?;
        let notes = [
            self.staged(plan, &later),
            stashed(plan, &later),
            on_other_branches(plan, &later),
            self.in_kept_files(plan),
        ];
        plan.notes.extend(notes.into_iter().flatten());
        Ok(())
    }

    /// What the person has staged since is theirs, and stays. Their next commit would bring the change back.
    fn staged(&self, plan: &Plan, later: &[Step]) -> Option<String> {
        let mut staged = BTreeMap::new();
        for change in later.iter().flat_map(|step| &step.git) {
            if let Fact::Staged(path) = &change.fact {
                let path = change.repository.join(os::path_from_bytes(path));
                staged.insert(path, change.after.is_some());
            }
        }
        let paths = plan.files.iter().map(|change| &change.path);
        let names = paths.filter(|path| staged.get(*path) == Some(&true));
        let names = text::list(names.map(|path| self.shown(path)), MOST_NAMED);
        (!names.is_empty()).then(|| {
            format!(
                "You have staged {names} since, and what is staged stays as it is. Run `git add` again before you commit."
            )
        })
    }

    /// A file may be in doubt for one step, and the agent's alone in another.
    fn in_kept_files(&self, plan: &Plan) -> Option<String> {
        let problems = plan.problems.iter();
        let kept = problems.filter(|problem| problem.cause == Cause::Kept);
        let kept: HashSet<_> = kept.map(|problem| &problem.path).collect();
        let step_of = |step: &Step| {
            let in_doubt: HashSet<_> = step.doubt.paths().collect();
            let mut paths = step.files.iter().map(|change| &change.path);
            let path = paths.find(|path| {
                kept.contains(path) && plan.signs.contains_key(*path) && !in_doubt.contains(path)
            })?;
            Some(format!("{} ({})", step.number, self.shown(path)))
        };
        let steps = text::list(plan.steps.iter().filter_map(step_of), MOST_NAMED);
        (!steps.is_empty()).then(|| {
            format!(
                "What you keep also has the agent's own changes. `checkrein undo --step STEP` takes them back: {steps}."
            )
        })
    }
}

fn on_other_branches(plan: &Plan, later: &[Step]) -> Option<String> {
    let moved = plan.git().filter(|git| matches!(git.fact, Fact::Ref(_)));
    let (own, tips): (BTreeSet<_>, BTreeSet<_>) = moved.map(|git| (git.fact, git.before)).unzip();
    let made_here = plan.steps.iter().flat_map(|step| &step.git);
    let made_here: BTreeSet<_> = made_here.map(|git| &git.after).collect();
    let mut names = BTreeSet::new();
    for git in later.iter().flat_map(|step| &step.git) {
        let Fact::Ref(name) = &git.fact else { continue };
        let name = short_name(name);
        if git.after.is_none() {
            names.remove(name);
        } else if tips.contains(&git.after)
            && made_here.contains(&git.after)
            && !own.contains(&git.fact)
        {
            names.insert(name);
        }
    }
    let names = text::list(names.into_iter().map(text::one_line), MOST_NAMED);
    (!names.is_empty())
        .then(|| format!("You have put the agent's commits on {names} since, where they stay."))
}

fn stashed(plan: &Plan, later: &[Step]) -> Option<String> {
    let stash_of = |step: &Step| step.git.iter().position(|git| git.fact == Fact::Stash);
    let (step, at) = later
        .iter()
        .rev()
        .find_map(|step| Some((step, stash_of(step)?)))?;
    let count = |list: &Option<String>| list.iter().flat_map(|list| list.lines()).count();
    if count(&step.git[at].after) <= count(&step.git[at].before) {
        return None;
    }
    let stashed: HashSet<_> = step.files.iter().map(|change| &change.path).collect();
    let is_in_it = |own: &&Step| {
        own.number < step.number && own.files.iter().any(|file| stashed.contains(&file.path))
    };
    let steps = plan.steps.iter().filter(is_in_it);
    let steps = text::list(steps.map(|own| own.number.to_string()), MOST_NAMED);
    if steps.is_empty() {
        return None;
    }
    Some(format!(
        "You have stashed some of this work since, and the stash stays as it is. \
             Once you have applied it, `checkrein undo --step STEP` takes back each of these: {steps}."
    ))
}
