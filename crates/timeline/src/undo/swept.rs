//! The person's uncommitted work that the agent committed, and that left the files when they dropped that commit.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use checkrein_base::text;
use git2::Commit;

use super::Plan;
use super::stashed::{commit_named, version_in};
use crate::git::checkout_at;
use crate::{Change, Fact, Timeline};

/// A step is recorded when its call ends, and a commit's hooks may be slow.
const SLACK_SECONDS: i64 = 60;

impl Timeline {
    /// The person's own command took it, so the undo only says how to get it back.
    pub(super) fn note_swept_away(&self, plan: &mut Plan) {
        let own = plan.steps.iter().flat_map(|step| &step.files);
        let own = HashSet::<_>::from_iter(own.map(|change| &change.path));
        let moves = plan.steps.iter().flat_map(|step| &step.git);
        let moves = Vec::from_iter(moves.filter(|git| matches!(git.fact, Fact::Ref(_))));
        let tops = HashSet::<_>::from_iter(moves.iter().map(|git| git.repository.as_path()));
        let open = |top| Some((top, checkout_at(top)?.repository().ok()?));
        let repositories = HashMap::<_, _>::from_iter(tops.into_iter().filter_map(open));
        let commits = Vec::from_iter(moves.iter().filter_map(|git| {
            let top = git.repository.as_path();
            let commit = commit_named(repositories.get(top)?, git.after.as_ref()?)?;
            // A new branch at an old commit has committed nothing.
            let start = plan.steps.first()?.time.timestamp();
            (commit.time().seconds() + SLACK_SECONDS >= start).then_some((top, commit))
        }));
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
                    && commits
                        .iter()
                        .any(|(top, commit)| was_committed_by(top, commit, change) == Some(true))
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

/// Whether `commit`, in the repository at `top`, brought what the file held before `change`.
fn was_committed_by(top: &Path, commit: &Commit, change: &Change) -> Option<bool> {
    let path = change.path.strip_prefix(top).ok()?;
    let version = Some(change.before?.id);
    Some(
        version_in(commit, path) == version && version_in(&commit.parent(0).ok()?, path) != version,
    )
}
