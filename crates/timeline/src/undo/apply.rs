//! Carries a plan out. The plan is stored first, so that an undo which is killed halfway is
//! finished by the next one.

use anyhow::{Context, Result, ensure};
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::repositories::RepositoryPlan;
use super::write::{self, Prepared};
use super::{Cause, Plan};
use crate::database::{Packed, StoredPath};
use crate::{By, Call, Change, Ending, Entry, Reach, Timeline};

#[derive(Serialize, Deserialize)]
struct Unfinished {
    kind: String,
    title: String,
    flips: Vec<i64>,
    files: Vec<(StoredPath, Option<Entry>, Option<Entry>, bool)>,
    repositories: Vec<RepositoryPlan>,
}

impl Timeline {
    /// Returns the number of the undo's own step.
    pub fn carry_out(&self, plan: &Plan) -> Result<i64> {
        ensure!(!plan.is_blocked(), "the plan has problems");
        let prepare = || {
            plan.repositories
                .iter()
                .try_for_each(RepositoryPlan::check_locks)?;
            if !plan.is_resumed {
                let sql = "INSERT INTO unfinished VALUES (?)";
                self.atomically(|| self.execute(sql, [Packed(Unfinished::of(plan))]))?;
            }
            // What is held encrypted can be read only with its repository.
            if self.needs_a_filter(plan)? {
                plan.repositories
                    .iter()
                    .try_for_each(|repository| self.swap_repository(repository))?;
            }
            Prepared::new(self, &plan.files)
        };
        let prepared = prepare().inspect_err(|_| {
            if !plan.is_resumed {
                let _ = self.execute("DELETE FROM unfinished", []);
            }
        });
        let prepared = prepared.context("nothing was changed")?;
        self.atomically(|| self.change_and_record(plan, prepared))
            .context("the undo was cut short; run `checkrein undo` to finish it")
    }

    /// Whether an undo was cut short.
    pub fn has_unfinished_undo(&self) -> Result<bool> {
        Ok(self.value("SELECT 1 FROM unfinished", [])?.unwrap_or(false))
    }

    /// Records what `work` changes as a restore, which `redo` takes back.
    pub fn record_restore<T>(&self, title: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let call = Call {
            by: By::Undo,

            id: "restore".into(),
            text: title.to_owned(),
            ..Call::default()
        };
        self.atomically(|| {
            self.begin_call(call.clone(), &[])?;
            let result = work();
            self.end_call(&call.session, &call.id, Ending::default())?;
            Ok(result)
        })?
    }

    fn needs_a_filter(&self, plan: &Plan) -> Result<bool> {
        if plan
            .repositories
            .iter()
            .all(|repository| repository.rebuilt_from().is_none())
        {
            return Ok(false);
        }
        for entry in plan.files.iter().filter_map(|change| change.after) {
            if self.encrypted_as(entry.id)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn swap_repository(&self, repository: &RepositoryPlan) -> Result<()> {
        self.remove_repository(repository)?;
        self.rebuild_repository(repository)
    }

    fn change_and_record(&self, plan: &Plan, prepared: Prepared) -> Result<i64> {
        let call = Call {
            by: By::Undo,
            session: plan.request.agent.clone().unwrap_or_default(),
            id: plan.kind.clone(),
            text: plan.title.clone(),
            reach: Reach::NamedPaths,
            ..Call::default()
        };
        let files = plan.files.iter().map(|change| change.path.clone());
        let tops = plan
            .repositories
            .iter()
            .map(|repository| repository.top.0.clone());
        let mut open = self.new_call(call, &files.chain(tops).collect::<Vec<_>>())?;
        self.look_at_named_before(&mut open)?;
        let step = self.step_of(&mut open)?;

        plan.repositories
            .iter()
            .try_for_each(|repository| self.remove_repository(repository))?;
        prepared.put_in_place()?;
        for repository in &plan.repositories {
            self.rebuild_repository(repository)?;
            self.set_facts(repository, step)?;
        }

        self.end_call(&open.call.session, &open.call.id, Ending::default())?;
        if plan.is_resumed {
            self.record_the_whole(step)?;
        }
        let flips = serde_json::to_string(&plan.flips)?;
        self.execute(
            "UPDATE steps SET flips = ? WHERE number = ?",
            params![flips, step],
        )?;
        let sql =
            "UPDATE steps SET undone = NOT undone WHERE number IN (SELECT value FROM json_each(?))";
        self.execute(sql, [flips])?;
        self.note_left_alone(step, plan)?;
        self.execute("DELETE FROM unfinished", [])?;
        Ok(step)
    }

    /// Makes the step of an undo that was cut short tell the whole of it, so that a redo is whole.
    /// A look has taken the first part for changes made outside.
    fn record_the_whole(&self, step: i64) -> Result<()> {
        let whole = self.unfinished()?.context("the undo's plan is gone")?;
        self.execute("DELETE FROM changes WHERE step = ?", [step])?;
        for (change, now) in self.with_present(whole.files())? {
            if self.is_same(now, change.after)? {
                self.add_change(step, &change)?;
            }
        }
        self.execute("DELETE FROM git_changes WHERE step = ?", [step])?;
        for repository in &whole.repositories {
            if !self.has_moved_on(repository)? {
                repository
                    .changes()
                    .try_for_each(|change| self.add_git_change(step, &change))?;
            }
        }
        Ok(())
    }

    /// The rest of the undo that was cut short, if one was. What has changed since is left alone.
    pub(super) fn resume(&self) -> Result<Option<Plan>> {
        let Some(whole) = self.unfinished()? else {
            return Ok(None);
        };
        let files = whole.files();
        write::remove_old_drafts(files.iter().map(|change| change.path.as_path()));
        let mut plan = Plan {
            is_resumed: true,
            kind: whole.kind,
            title: whole.title,
            flips: whole.flips,
            ..Plan::default()
        };
        for (change, now) in self.with_present(files)? {
            if now.is_none()
                || self.is_same(now, change.before)?
                || self.is_same(now, change.after)?
            {
                plan.files.extend((now != change.after).then_some(Change {
                    before: now,
                    ..change
                }));
            } else {
                plan.add_problem(change.path, Cause::Conflict);
            }
        }
        for repository in whole.repositories {
            if self.has_moved_on(&repository)? {
                plan.add_problem(repository.top.0.join(".git"), Cause::Conflict);
            } else {
                plan.repositories.push(repository);
            }
        }
        Ok(Some(plan))
    }

    fn with_present(&self, changes: Vec<Change>) -> Result<Vec<(Change, Option<Entry>)>> {
        let runs = changes
            .iter()
            .map(|change| (change.path.clone(), Vec::new()));
        let present = self.present(&runs.collect())?;
        Ok(changes.into_iter().zip(present).collect())
    }

    fn unfinished(&self) -> Result<Option<Unfinished>> {
        let packed: Option<Packed<_>> = self.value("SELECT plan FROM unfinished", [])?;
        Ok(packed.map(|packed| packed.0))
    }
}

impl Unfinished {
    fn of(plan: &Plan) -> Self {
        let file = |change: &Change| {
            (
                StoredPath(change.path.clone()),
                change.before,
                change.after,
                change.ignored,
            )
        };
        Self {
            kind: plan.kind.clone(),
            title: plan.title.clone(),
            flips: plan.flips.clone(),
            files: plan.files.iter().map(file).collect(),
            repositories: plan.repositories.clone(),
        }
    }

    fn files(&self) -> Vec<Change> {
        let change = |(path, before, after, ignored): &(StoredPath, _, _, _)| Change {
            path: path.0.clone(),
            before: *before,
            after: *after,
            ignored: *ignored,
        };
        self.files.iter().map(change).collect()
    }
}
