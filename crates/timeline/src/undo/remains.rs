//! Where the agent's work lives on after an undo, because the person has taken it there or kept it.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::Result;
use checkrein_base::{os, text};

use super::repositories::short_name;
use super::{Cause, Plan};
use crate::git::checkout_at;
use crate::{By, Change, Fact, Query, Step, Timeline};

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
            on_branches(plan, &later),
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

/// The branches on which the person has put a version of a file that the agent wrote, and that the plan leaves as they are.
fn on_branches(plan: &Plan, later: &[Step]) -> Option<String> {
    let mut moves = BTreeMap::new();
    for git in later.iter().flat_map(|step| &step.git) {
        if let Fact::Ref(name) = &git.fact
            && name.starts_with("refs/heads/")
        {
            moves
                .entry((&git.repository, name))
                .or_insert((&git.before, &git.after))
                .1 = &git.after;
        }
    }
    // Those that the steps moved themselves go back, or have a note of their own.
    for git in plan.steps.iter().flat_map(|step| &step.git) {
        moves.retain(|(top, name), _| {
            **top != git.repository || Fact::Ref((*name).clone()) != git.fact
        });
    }
    // A stash or a switch of branch only puts committed versions in place.
    let is_own_work = |step: &&Step| {
        step.git
            .iter()
            .all(|git| !matches!(git.fact, Fact::Stash | Fact::Head))
            || step.git.iter().any(|git| matches!(git.fact, Fact::Ref(_)))
    };
    let changes = plan
        .steps
        .iter()
        .filter(is_own_work)
        .flat_map(|step| &step.files);
    let written: Vec<_> = changes
        .filter(|change| !change.is_folder() && !change.ignored)
        .collect();
    let has_gained_some = |top: &Path, commits: [&Option<String>; 2]| {
        let repository = checkout_at(top)?.repository().ok()?;
        let [earlier, now] = commits.map(|commit| {
            let commit = checkrein_git::object_id(commit.as_ref()?).ok()?;
            repository
                .find_commit(commit)
                .and_then(|commit| commit.tree())
                .ok()
        });
        let has = |tree: &Option<git2::Tree>, change: &Change| {
            let found = change
                .path
                .strip_prefix(top)
                .ok()
                .and_then(|path| tree.as_ref()?.get_path(path).ok());
            found
                .zip(change.after)
                .is_some_and(|(found, own)| found.id().as_bytes() == own.id.0)
        };
        Some(
            written
                .iter()
                .any(|change| has(&now, change) && !has(&earlier, change)),
        )
    };
    moves.retain(|(top, _), (earlier, now)| has_gained_some(top, [earlier, now]) == Some(true));
    let names = text::list(
        moves
            .keys()
            .map(|(_, name)| text::one_line(short_name(name))),
        MOST_NAMED,
    );
    (!names.is_empty()).then(|| {
        format!("This work has got into commits on {names} since, and those commits stay.")
    })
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
