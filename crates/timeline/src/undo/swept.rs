//! The person's uncommitted work that the agent committed, and that left the files when they dropped that commit.

use std::collections::HashSet;

use checkrein_base::text;

use super::Plan;
use super::stashed::version_in;
use crate::git::checkout_at;
use crate::{Change, Fact, GitChange, Timeline};

/// A step is recorded when its call ends, and a commit's hooks may be slow.
const SLACK_SECONDS: i64 = 60;

impl Timeline {
    /// The person's own command took it, so the undo only says how to get it back.
    pub(super) fn note_swept_away(&self, plan: &mut Plan) {
        let own = plan.steps.iter().flat_map(|step| &step.files);
        let own = HashSet::<_>::from_iter(own.map(|change| &change.path));
        let moves = plan.steps.iter().flat_map(|step| &step.git);
        let moves = Vec::from_iter(moves.filter(|git| matches!(git.fact, Fact::Ref(_))));
        // A new branch at an old commit has committed nothing.
        let moves = Vec::from_iter(
            moves
                .into_iter()
                .filter(|git| is_new(git, plan) == Some(true)),
        );
        let mut notes = Vec::new();
        for step in plan
            .others()
            .filter(|step| step.stands() && !step.git.is_empty())
        {
            let is_back = |change: &Change| {
                let then = change.before.and_then(|entry| self.read(&entry).ok());
                fs_err::read(&change.path).ok() == then
            };
            let lost = step.files.iter().filter(|change| {
                !own.contains(&change.path)
                    && moves
                        .iter()
                        .any(|git| was_committed_by(git, change) == Some(true))
                    && change.after.is_none_or(|after| self.is_mirrored(after.id))
                    && !is_back(change)
            });
            let names = text::list(lost.map(|change| self.shown(&change.path)), 5);
            notes.extend((!names.is_empty()).then(|| {
                format!(
                    "Your own work in {names} was in the agent's commit, and left the files with it. \
                     `checkrein restore {} PATH` gets it back.",
                    step.number
                )
            }));
        }
        plan.notes.extend(notes);
    }
}

/// Whether the commit that `git` moved a branch to was made during the plan's steps.
fn is_new(git: &GitChange, plan: &Plan) -> Option<bool> {
    let repository = checkout_at(&git.repository)?.repository().ok()?;
    let id = checkrein_git::object_id(git.after.as_ref()?).ok()?;
    let made = repository.find_commit(id).ok()?.time().seconds();
    Some(made + SLACK_SECONDS >= plan.steps.first()?.time.timestamp())
}

/// Whether the commit that `git` moved a branch to brought what the file held before `change`.
fn was_committed_by(git: &GitChange, change: &Change) -> Option<bool> {
    let path = change.path.strip_prefix(&git.repository).ok()?;
    let repository = checkout_at(&git.repository)?.repository().ok()?;
    let id = checkrein_git::object_id(git.after.as_ref()?).ok()?;
    let commit = repository.find_commit(id).ok()?;
    let version = Some(change.before?.id);
    Some(
        version_in(&commit, path) == version
            && version_in(&commit.parent(0).ok()?, path) != version,
    )
}
