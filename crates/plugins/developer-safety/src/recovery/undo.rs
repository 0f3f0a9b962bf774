//! Going back, to a step or to a snapshot.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use checkrein_base::failure::Failure;
use checkrein_base::paths::HARNESS;
use checkrein_base::text;
use checkrein_runtime::journal::{self, Entry};
use checkrein_runtime::{Deed, away};
use checkrein_timeline::snapshots::{self, Restored, Snapshot};
use checkrein_timeline::undo::{Plan, Request, Target};
use checkrein_timeline::{By, Timeline, Turn};

use super::{Recovery, last_agent_step};
use crate::TIMELINE;

pub enum Undo {
    Steps(Box<Plan>),
    /// The last turn is known only by the snapshot at its start.
    Snapshot(Box<Snapshot>),
}

impl Recovery {
    /// Works out what `request` would do. If the agent's last step was to remove a worktree, this
    /// goes on in that worktree's timeline.
    pub fn plan(&mut self, mut request: Request) -> Result<Undo> {
        if let Target::Restore(_, paths) = &mut request.target {
            *paths = paths.iter().map(|path| self.absolute(path)).collect();
        }
        request.keep = request
            .keep
            .iter()
            .map(|path| self.absolute(path))
            .collect();
        let mut elsewhere = Vec::new();
        if let Target::LastTurn = request.target {
            // A call's report may be a moment behind.
            self.timeline.as_ref().map(Timeline::look).transpose()?;
            for worktree in self.removed_worktrees()? {
                let own = self
                    .timeline
                    .as_ref()
                    .map(last_agent_step)
                    .transpose()?
                    .flatten();
                let is_idle = self.timeline.as_ref().map_or(Ok(true), |own| {
                    own.last_turn(None).map(|steps| steps.is_empty())
                })?;
                if is_idle || last_agent_step(&worktree)? > own {
                    self.timeline = Some(worktree);
                }
            }
            if let Some(snapshot) = self.marked_turn_start()? {
                return Ok(Undo::Snapshot(Box::new(snapshot)));
            }
            elsewhere = self.check_last_turn_was_here()?;
            self.check_absence_changed_something()?;
        }
        let timeline = self.timeline()?;
        request.agent = checkrein_observer::calling_agent(timeline)?;
        let is_the_persons = request.agent.is_none();
        checkrein_observer::note_doubts(timeline)?;
        let mut plan = timeline.plan(request)?;
        plan.notes.extend(elsewhere);
        for open in timeline.open_calls()? {
            if is_the_persons && open.is_running() && open.call.by == By::Agent {
                plan.notes.push(format!(
                    "`{}` may still be running, and change more. `checkrein stop --now` ends it.",
                    text::excerpt(&open.call.text, 100)
                ));
            }
        }
        checkrein_masking::mask_recorded(
            &self.project,
            |path| timeline.versions_of(path),
            &mut plan.notes,
        )?;
        Ok(Undo::Steps(Box::new(plan)))
    }

    /// A turn that worked only in another worktree must not be passed over for the one before it.
    /// Of one that worked in both, this returns what is to be said about the other.
    fn check_last_turn_was_here(&self) -> Result<Vec<String>> {
        let Some(timeline) = &self.timeline else {
            return Ok(Vec::new());
        };
        let Some(turn) = timeline.latest_turn()? else {
            return Ok(Vec::new());
        };
        let elsewhere = self.work_in_worktrees(timeline, &turn)?;
        if elsewhere.is_empty() || timeline.last_step_time(By::Undo)? >= Some(turn.time) {
            return Ok(Vec::new());
        }
        let failure = Failure::request(format!("nothing was undone. {}", elsewhere.join(" ")));
        match timeline.last_turn(None)?.first() {
            Some(first) if first.turn == Some(turn.number) => Ok(elsewhere),
            Some(first) => bail!(failure.hint(format!(
                "to take back its earlier turn here, run `checkrein undo --to {}`",
                first.number
            ))),
            None => bail!(failure),
        }
    }

    /// Someone who means to undo the night would not want to lose the work from before it.
    fn check_absence_changed_something(&self) -> Result<()> {
        let (Some(timeline), Some(away)) = (&self.timeline, away::latest(&self.project)?) else {
            return Ok(());
        };
        let is_its_turn = |turn: Turn| {
            turn.time >= away.since && away.ended.is_none_or(|ended| turn.time <= ended)
        };
        if !timeline.latest_turn()?.is_some_and(is_its_turn)
            || timeline.last_step_time(By::Undo)? >= Some(away.since)
        {
            return Ok(());
        }
        let steps = timeline.last_turn(None)?;
        if let (Some(first), Some(last)) = (steps.first(), steps.last())
            && last.time < away.since
        {
            bail!(
                Failure::request(
                    "nothing was undone: the agent changed no file while you were away"
                )
                .hint(format!(
                    "to take back its last turn from before that, run `checkrein undo --to {}`",
                    first.number
                ))
            );
        }
        Ok(())
    }

    /// Returns the number of the undo's own step.
    pub fn carry_out(&self, plan: &Plan) -> Result<i64> {
        let timeline = self.timeline()?;
        check_nobody_is_at_work(timeline)?;
        let step = timeline.carry_out(plan)?;
        self.journal(format!("{} (step {step})", plan.title));
        crate::unstaged::exclude_again(&timeline.root().join(HARNESS));
        checkrein_observer::start_upkeep(timeline, false)?;
        Ok(step)
    }

    /// Puts back all files, or those at or below `paths`, as `snapshot` has them.
    pub fn restore(&self, snapshot: &Snapshot, paths: &[PathBuf], deed: &str) -> Result<Restored> {
        let (checkout, paths, options) = (
            self.checkout()?,
            self.inside_checkout(paths)?,
            self.options()?,
        );
        let restore = || {
            snapshots::restore(
                checkout,
                snapshot,
                &paths,
                &format!("before {deed}"),
                &options,
            )
        };
        let title = format!("{deed} to {}", snapshot.name);
        let restored = match &self.timeline {
            Some(timeline) => {
                check_nobody_is_at_work(timeline)?;
                let agent = checkrein_observer::calling_agent(timeline)?;
                ensure!(
                    agent.is_none(),
                    Failure::request(
                        "a snapshot may hold other people's work, so only the user can restore one"
                    )
                    .hint("`checkrein undo --step STEP` takes back a step of your own")
                );
                timeline.record_restore(&title, restore)?
            }
            None => restore()?,
        };
        if !restored.written.is_empty() || !restored.removed.is_empty() {
            self.journal(title);
        }
        Ok(restored)
    }

    fn journal(&self, what: String) {
        // The files are back whether or not it can be journalled.
        let _ = journal::append(Entry::new(
            TIMELINE.name,
            Deed::Restored,
            what,
            &self.project,
        ));
    }
}

/// An agent that asks for the undo itself is waiting for it.
fn check_nobody_is_at_work(timeline: &Timeline) -> Result<()> {
    let caller = checkrein_observer::calling_agent(timeline)?;
    let working = checkrein_observer::agents_at_work(timeline)?;
    if let Some(session) = working
        .iter()
        .find(|session| Some(&session.id) != caller.as_ref())
    {
        let message = format!(
            "nothing was changed, as an agent is still working here (session {})",
            text::short_id(&session.id)
        );
        let hint = "wait for its turn to end, or halt it with `checkrein stop`";
        return Err(Failure::request(message).hint(hint).into());
    }
    Ok(())
}
