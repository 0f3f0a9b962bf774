//! An agent's work in the repository's other worktrees, each of which has a timeline of its own.

use std::time::SystemTime;

use anyhow::Result;
use checkrein_base::text;
use checkrein_git::Checkout;
use checkrein_timeline::undo::MADE_A_WORKTREE;
use checkrein_timeline::{Fact, Query, Step, Timeline, Turn};

use super::Recovery;

impl Recovery {
    /// The worktrees in this project that an agent has removed, and whose timelines can bring them back.
    pub fn removed_worktrees(&self) -> Result<Vec<Timeline>> {
        let (mut removed, top) = (Vec::new(), self.project.own_root());
        for root in self.store.roots() {
            if root.starts_with(top) && root != top && !root.exists() {
                let timeline = checkrein_observer::open(&self.store, &root)?;
                timeline.look()?;
                let steps = timeline.last_turn(None)?;
                let mut changes = steps.iter().flat_map(|step| &step.git);
                if changes
                    .any(|change| change.repository == root && change.fact == Fact::Repository)
                {
                    removed.push(timeline);
                }
            }
        }
        Ok(removed)
    }

    /// For each other worktree that `turn` made or left work in, a sentence that says how to take that back.
    pub(super) fn work_in_worktrees(&self, here: &Timeline, turn: &Turn) -> Result<Vec<String>> {
        let worktrees = self.project.checkout.iter().flat_map(Checkout::worktrees);
        let others = worktrees.filter(|other| other.root != here.root() && other.root.exists());
        let mut sentences = Vec::new();
        for other in others {
            let path = text::path(&other.root);
            let steps = if self.store.has(&other.root) {
                self.store
                    .open(&other.root)?
                    .last_turn(Some(&turn.session))?
            } else {
                Vec::new()
            };
            // Git writes this file once, as it makes the worktree.
            let made = other.git_dir.join("commondir").metadata();
            let made = made.and_then(|file| file.modified());
            if steps.last().is_some_and(|step| step.time >= turn.time) {
                sentences.push(format!(
                    "The agent's last turn worked in the worktree {path}. `checkrein undo` there takes that back."
                ));
            } else if made.is_ok_and(|made| made >= SystemTime::from(turn.time))
                && has_made_a_worktree(here, turn)?
            {
                sentences.push(format!(
                    "The agent's last turn made the worktree {path}. `git worktree remove` takes it away, and leaves its branch."
                ));
            }
        }
        let is_next = |step: &Step| step.turn == Some(turn.number);
        if sentences.is_empty()
            && has_made_a_worktree(here, turn)?
            && !here.last_turn(None)?.first().is_some_and(is_next)
        {
            sentences.push(
                "The agent's last turn worked only in a worktree, which is gone. `git revert` takes back what you have merged from it.".into(),
            );
        }
        Ok(sentences)
    }
}

fn has_made_a_worktree(timeline: &Timeline, turn: &Turn) -> Result<bool> {
    let steps = timeline.steps(&Query {
        turn: Some(turn.number),
        ..Query::default()
    })?;
    let mut deeds = steps.iter().flat_map(|step| &step.beyond);
    Ok(deeds.any(|deed| deed.ends_with(MADE_A_WORKTREE)))
}
