//! Work that the run left out of sight, on another branch or in the stash. The hooks that end a turn
//! see only the files that are checked out.

use std::collections::BTreeMap;

use anyhow::Result;
use checkrein_base::text;
use checkrein_git::{Checkout, stash};
use checkrein_timeline::{Fact, GitChange, Query, Step, Timeline};
use checkrein_tooling::quote;

use crate::Need;
use crate::changes::Commit;
use crate::moves::{self, Moves};

const BRANCHES: &str = "refs/heads/";

/// For the run's `steps` in one timeline, and the `commits` that it made.
pub fn needs(timeline: &Timeline, steps: &[Step], commits: &[Commit]) -> Result<Vec<Need>> {
    let steps: Vec<_> = steps.iter().filter(|step| !step.undone).collect();
    let first = steps.iter().find(|step| !step.git.is_empty());
    let (Some(checkout), Some(first)) = (Checkout::discover(timeline.root()), first) else {
        return Ok(Vec::new());
    };
    // The person may have switched branches since the last look.
    timeline.look()?;
    let everyones = timeline.steps(&Query {
        from_step: Some(first.number),
        ..Query::default()
    })?;
    // Each branch that a turn moved, and on which no turn has ended since, with where that turn ended.
    let mut left = BTreeMap::new();
    for turn in steps.chunk_by(|earlier, later| earlier.turn == later.turn) {
        let head = head_after(&checkout, turn[turn.len() - 1], &everyones);
        for change in turn.iter().flat_map(|step| changes_in(&checkout, step)) {
            if let Fact::Ref(name) = &change.fact
                && let Some(branch) = name.strip_prefix(BRANCHES)
            {
                left.insert(branch, head.clone());
            }
        }
        left.remove(head.as_str());
    }
    let unchecked = left
        .iter()
        .filter_map(|(branch, head)| unchecked(&checkout, branch, head, commits));
    let moves = moves::of(steps.iter().copied())
        .remove(&checkout.root)
        .unwrap_or_default();
    Ok(unchecked
        .chain(stashed(&checkout, &moves))
        .chain(rewritten(&checkout, &moves))
        .collect())
}

fn changes_in<'a>(checkout: &Checkout, step: &'a Step) -> impl Iterator<Item = &'a GitChange> {
    step.git
        .iter()
        .filter(|change| change.repository == checkout.root)
}

/// The branch or the commit that was checked out just after `step`.
fn head_after(checkout: &Checkout, step: &Step, everyones: &[Step]) -> String {
    let later = everyones.iter().filter(|later| later.number > step.number);
    let mut changes = later.flat_map(|later| changes_in(checkout, later));
    let switch = changes.find(|change| change.fact == Fact::Head);
    match switch.and_then(|switch| switch.before.as_deref()) {
        Some(head) => head.strip_prefix(BRANCHES).unwrap_or(head).to_owned(),
        None => checkout.branch().unwrap_or_else(|| "HEAD".into()),
    }
}

fn unchecked(checkout: &Checkout, branch: &str, head: &str, commits: &[Commit]) -> Option<Need> {
    // Git fails for a branch that has been deleted since.
    let apart = checkout.git([
        "rev-list",
        &format!("{BRANCHES}{branch}"),
        "--not",
        head,
        "--",
    ]);
    let apart = apart.text().ok()?;
    let is_own = |id: &&str| commits.iter().any(|commit| id.starts_with(&commit.id));
    let count = apart.lines().filter(is_own).count();
    (count > 0).then(|| Need {
        text: format!(
            "The agent left {} on {} and switched away, so checkrein has not tested or reviewed that branch",
            text::count(count, "commit"),
            text::one_line(branch)
        ),
        command: Some(format!("git switch {} && checkrein review --base {}", quote(branch), quote(head))),
    })
}

/// The stashes that the run made, if they are still there and not applied.
fn stashed(checkout: &Checkout, moves: &Moves) -> Option<Need> {
    let moved = moves.get(&Fact::Stash)?;
    let earlier = moved.before.as_deref().unwrap_or_default();
    let later = moved.after.as_deref()?;
    let is_new = |id: &String| later.contains(id) && !earlier.contains(id);
    let has_new = stash::unapplied(checkout).is_none_or(|left| left.iter().any(is_new));
    has_new.then(|| Need {
        text: "The agent stashed changes that are not in your files now".into(),
        command: Some("git stash list".into()),
    })
}

/// The branches that no longer hold the pushed commit on which they began the run.
fn rewritten(checkout: &Checkout, moves: &Moves) -> Vec<Need> {
    let need = |change: &GitChange| {
        let Fact::Ref(name) = &change.fact else {
            return None;
        };
        let (branch, start) = (name.strip_prefix(BRANCHES)?, change.before.as_deref()?);
        let count = |others: &str| {
            checkout
                .git(["rev-list", "--count", start, "--not", others, "--"])
                .text()
                .ok()
        };
        let is_off_the_branch = count(&format!("{BRANCHES}{branch}"))? != "0";
        (is_off_the_branch && count(&format!("--remotes=*/{branch}*"))? == "0").then(|| Need {
            text: format!("The agent rewrote or dropped commits of {} that had been pushed, so it now differs from the remote's", text::one_line(branch)),
            command: Some("git status".into()),
        })
    };
    moves.values().filter_map(need).collect()
}
