//! Where the agent's work lives on after an undo, because the person has taken it there or kept it.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use checkrein_base::{os, text};
use git2::{Commit, ReflogEntry};

use super::commits::{commit_named, version_in};
use super::{Cause, Plan, Target, merges};
use crate::git::checkout_at;
use crate::{By, Change, Fact, Step, Timeline};

const MOST_NAMED: usize = 5;

impl Timeline {
    pub(super) fn note_what_stays(&self, plan: &mut Plan) {
        plan.notes.extend(brought_back(plan));
        if plan.steps.first().is_none_or(|step| step.by != By::Agent) {
            return;
        }
        let later: Vec<_> = plan
            .others()
            .filter(|step| step.by == By::Outside)
            .collect();
        let notes = [
            self.staged(plan, &later),
            stashed(plan, &later),
            on_branches(plan, &later, &self.root),
            self.in_kept_files(plan),
            self.in_conflict_again(plan, &later),
        ];
        plan.notes.extend(notes.into_iter().flatten());
    }

    /// What the person has staged since is theirs, and stays. Their next commit would bring the change back.
    fn staged(&self, plan: &Plan, later: &[&Step]) -> Option<String> {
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

    /// The steps resolved these, in a merge or a rebase that the person has finished since.
    fn in_conflict_again(&self, plan: &Plan, later: &[&Step]) -> Option<String> {
        let mut changes = later.iter().flat_map(|step| &step.git);
        if !changes.any(merges::ends_one) {
            return None;
        }
        let has_markers = |change: &&Change| {
            let content = change.after.and_then(|entry| self.read(&entry).ok());
            let mut lines = content
                .iter()
                .flat_map(|content| content.split(|byte| *byte == b'\n'));
            lines.any(|line| line.starts_with(b"<<<<<<< "))
        };
        let files = plan.files.iter().filter(has_markers);
        let names = text::list(files.map(|change| self.shown(&change.path)), MOST_NAMED);
        (!names.is_empty()).then(|| {
            format!(
                "The conflict markers are back in {names}. The merge or rebase is over, and its commits stay: resolve them anew, and commit that."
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

/// Going back to before a step also takes back the undos since, which may be of earlier work.
fn brought_back(plan: &Plan) -> Option<String> {
    let Target::To(first) = plan.request.target else {
        return None;
    };
    let earlier = plan.flips.iter().filter(|step| **step < first);
    let steps = text::list(earlier.map(i64::to_string), MOST_NAMED);
    (!steps.is_empty()).then(|| {
        format!(
            "This also takes back what you undid or redid since, of these earlier steps: {steps}."
        )
    })
}

/// The branches that the person has put the agent's work on, and that will still have it.
fn on_branches(plan: &Plan, later: &[&Step], root: &PathBuf) -> Option<String> {
    let elsewhere = moved_in_other_worktrees(root, plan.steps.first()?).unwrap_or_default();
    let mut moves = BTreeMap::new();
    for (name, [earlier, now]) in &elsewhere {
        moves.insert((root, name.as_str()), [earlier, now]);
    }
    for git in later.iter().flat_map(|step| &step.git) {
        if let Some(name) = git.fact.branch() {
            let tips = moves.entry((&git.repository, name));
            tips.or_insert([&git.before, &git.after])[1] = &git.after;
        }
    }
    // Those that the steps moved themselves count as they will be. Any that stays has a note of its own.
    let planned: Vec<_> = plan.git().collect();
    for git in plan.steps.iter().flat_map(|step| &step.git) {
        let Some(name) = git.fact.branch() else {
            continue;
        };
        let mut planned = planned.iter();
        let back = planned.find(|back| back.repository == git.repository && back.fact == git.fact);
        if let Some([earlier, _]) = moves.remove(&(&git.repository, name))
            && let Some(back) = back
        {
            moves.insert((&git.repository, name), [earlier, &back.after]);
        }
    }
    moves.retain(|(top, _), tips| has_gained_work(plan, top, *tips) == Some(true));
    let names = text::list(
        moves.keys().map(|(_, name)| text::one_line(name)),
        MOST_NAMED,
    );
    // Git reverts nothing in a file that has uncommitted changes.
    let advice = if plan.files.iter().any(|change| !change.ignored)
        && plan.git().all(|git| git.fact.branch().is_none())
    {
        "Commit what this undo has changed, to take the work out of the present branch."
    } else {
        "`git revert` takes one back."
    };
    (!names.is_empty()).then(|| {
        format!("This work has got into commits on {names} since, and those commits stay. {advice}")
    })
}

/// The branches that other worktrees have checked out, with their tips before `first` and now. No step here records those.
fn moved_in_other_worktrees(
    root: &Path,
    first: &Step,
) -> Option<Vec<(String, [Option<String>; 2])>> {
    let checkout = checkout_at(root)?;
    let repository = checkout.repository().ok()?;
    let linked = checkout.worktrees().into_iter().map(|other| other.root);
    let tops = linked.chain(checkout.main_root().map(Path::to_owned));
    let moved = |top: PathBuf| {
        let name = checkout_at(&top).filter(|_| top != root)?.branch()?;
        let log = repository.reflog(&format!("refs/heads/{name}")).ok()?;
        let is_later =
            |entry: &ReflogEntry| entry.committer().when().seconds() >= first.time.timestamp();
        let tips = [log.iter().rfind(is_later)?.id_old(), log.get(0)?.id_new()];
        Some((name, tips.map(|tip| Some(tip.to_string()))))
    };
    Some(tops.filter_map(moved).collect())
}

/// Whether a branch, between its two `tips`, took in a commit that the plan's steps made, or a change that they made to a file.
fn has_gained_work(plan: &Plan, top: &Path, tips: [&Option<String>; 2]) -> Option<bool> {
    let repository = checkout_at(top)?.repository().ok()?;
    let [earlier, now] = tips.map(|tip| commit_named(&repository, tip.as_ref()?));
    let now = now?;

    let reaches = |tip: &Commit, commit: &Commit| {
        tip.id() == commit.id() || repository.graph_descendant_of(tip.id(), commit.id()) == Ok(true)
    };
    let own = plan.steps.iter().flat_map(|step| &step.git);
    let made = own.filter(|git| git.fact.branch().is_some());
    let mut made = made.filter_map(|git| commit_named(&repository, git.after.as_ref()?));
    if let Some(earlier) = &earlier
        && made.any(|commit| reaches(&now, &commit) && !reaches(earlier, &commit))
    {
        return Some(true);
    }

    // A stash or a switch of branch only puts committed versions in place.
    let is_own_work = |step: &&Step| {
        let facts = || step.git.iter().map(|git| &git.fact);
        !facts().any(|fact| matches!(fact, Fact::Stash | Fact::Head))
            || facts().any(|fact| matches!(fact, Fact::Ref(_)))
    };
    let has = |commit: &Commit, change: &Change| {
        let path = change.path.strip_prefix(top).ok();
        path.and_then(|path| version_in(commit, path)) == change.after.map(|own| own.id)
    };
    let is_gained = |change: &Change| match &earlier {
        Some(earlier) => has(&now, change) && !has(earlier, change),
        // A new branch may lack a file because it never had it.
        None => has(&now, change) && change.after.is_some(),
    };
    let changes = plan
        .steps
        .iter()
        .filter(is_own_work)
        .flat_map(|step| &step.files);
    Some(
        changes
            .filter(|change| !change.is_folder() && !change.ignored)
            .any(is_gained),
    )
}

fn stashed(plan: &Plan, later: &[&Step]) -> Option<String> {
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
