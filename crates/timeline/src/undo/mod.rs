//! Taking steps back. An undo is planned whole before anything changes, and is itself a step.

mod apply;
mod brought;
mod builds;
mod commits;
mod databases;
mod fetched;
mod files;
mod head_log;
mod merges;
pub(crate) mod partial;
mod remains;
mod renames;
mod repositories;
mod select;
mod set_facts;
mod stashed;
mod swept;
mod switches;
mod tidied;
mod worktrees;
mod write;

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use checkrein_base::files::Lock;

use self::commits::OwnCommits;
use self::repositories::RepositoryPlan;
pub use self::worktrees::MADE_A_WORKTREE;
pub(crate) use self::write::{is_draft, write_entry};
use crate::doubt::Doubt;
use crate::{Change, Entry, GitChange, Query, Step, Timeline, covers};

#[derive(Debug, Clone, Default)]
pub enum Target {
    /// The agent's steps in the last turn that changed anything and is not undone. With
    /// [`OnProblem::Force`], first what the last undo left alone.
    #[default]
    LastTurn,
    /// All from this step on, but for what was changed outside.
    To(i64),
    Step(i64),
    Session(String),
    /// The last undo.
    Redo,
    /// These paths, or all, as they were just before this step, whoever has changed them since.
    Restore(i64, Vec<PathBuf>),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum OnProblem {
    /// Change nothing.
    #[default]
    Stop,
    /// Leave those paths, and do the rest.
    Skip,
    /// Take the earlier version of a file that others have changed too. Theirs stays in the timeline.
    Force,
}

#[derive(Debug, Clone, Default)]
pub struct Request {
    pub target: Target,
    pub files_only: bool,
    pub on_problem: OnProblem,
    /// The person's answer to a doubt: these paths are theirs, and all else is the agent's.
    pub keep: Vec<PathBuf>,
    /// The session of the agent that asks. It may take back only its own steps.
    pub agent: Option<String>,
}

#[derive(Default)]
pub struct Plan {
    /// The steps that it takes back.
    pub steps: Vec<Step>,
    /// From what is there now to what will be.
    pub files: Vec<Change>,
    /// Those of `files` in which other people's edits are kept.
    pub merged: Vec<PathBuf>,
    /// What cannot be put back. With any, nothing is done unless the request says to skip them.
    pub problems: Vec<Problem>,
    /// What stays as it is by design, and why.
    pub notes: Vec<String>,
    /// It is the rest of an earlier undo that was cut short.
    pub is_resumed: bool,
    /// The undo, in words for the timeline.
    pub title: String,
    /// Everyone's steps, from the first of `steps` on.
    since: Vec<Step>,
    /// Its steps count as undone, but some of their work was left or has come back, as from a stash.
    is_repeat: bool,
    /// What changed while the person was seen at work, each with how.
    signs: HashMap<PathBuf, String>,
    /// The changes that stay with the commits that they came with, each by its step.
    brought: HashSet<(i64, PathBuf)>,
    /// Where a step changed a file in other ways too, what that file goes back to.
    with_brought: HashMap<(i64, PathBuf), Entry>,
    /// The files in which the two could not be told apart.
    partly_brought: HashSet<PathBuf>,
    /// What its steps committed. Empty unless others have made steps since.
    commits: Vec<OwnCommits>,
    left_in_stash: stashed::LeftInStash,
    /// The worktrees that its steps made, and that are gone again.
    passing: Vec<PathBuf>,
    repositories: Vec<RepositoryPlan>,
    kind: String,
    flips: Vec<i64>,
    request: Request,
    /// Held from planning to the end, so that two undos never interleave.
    lock: Option<Lock>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub path: PathBuf,
    pub cause: Cause,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cause {
    /// Someone else has changed it too, and the two cannot be told apart.
    Conflict,
    /// Someone changed the agent's work, and a later step did away with both.
    EditedBetween,
    /// It changed during a command, while the person was seen at work in this way.
    MaybeThePersons(String),
    /// The person asked for it to stay.
    Kept,
    /// The version to put back was never copied, or has been forgotten.
    NotHeld,
    /// What is there now could not be copied, and would be lost.
    WouldBeLost,
    /// Something else stands where it, or a folder above it, would go.
    InTheWay,
    /// This program has it open, and would go on using the version that is replaced.
    InUse(String),
    /// Someone has switched away from this branch.
    OtherBranch(String),
}

impl Timeline {
    /// Looks at the project, and works out what `request` would do.
    pub fn plan(&self, request: Request) -> Result<Plan> {
        let lock = Lock::acquire(&self.folder.join("undo.lock"), Duration::from_secs(60))?;
        self.look()?;
        let mut plan = self.atomically(|| {
            if let Some(plan) = self.resume()? {
                ensure!(
                    request.agent.is_none(),
                    "an undo was cut short, and only the user can finish it"
                );
                return Ok(plan);
            }
            let mut plan = self.select(request)?;
            plan.since = self.steps(&Query {
                from_step: Some(plan.steps.first().map_or(i64::MAX, |step| step.number)),
                ..Query::default()
            })?;
            if !matches!(plan.request.target, Target::Restore(..)) {
                plan.commits = self.own_commits(&plan)?;
                worktrees::leave_out_passing(&mut plan);
            }
            self.plan_repositories(&mut plan)?;
            self.plan_files(&mut plan)?;
            self.bring_back_tidied(&mut plan)?;
            self.check_branches(&mut plan)?;
            let has_rest = plan.steps.iter().any(|step| !step.left_alone.is_empty());
            ensure!(
                !plan.is_repeat || !plan.changes_nothing() || has_rest && plan.is_blocked(),
                "that is undone already"
            );
            self.note_brought(&mut plan)?;
            self.note_what_stays(&mut plan);
            self.note_builds(&mut plan)?;
            self.note_swept_away(&mut plan);
            self.note_fetched(&mut plan);
            // A mistyped name would have the file that was meant taken back.
            for kept in &plan.request.keep {
                let since = Query {
                    from_step: plan.steps.first().map(|step| step.number),
                    path: Some(kept.clone()),
                    last: Some(1),
                    ..Query::default()
                };
                let mut problems = plan.problems.iter();
                ensure!(
                    problems.any(|problem| covers(kept, &problem.path))
                        || !self.steps(&since)?.is_empty(),
                    "nothing was changed, as there is no change to {} to keep",
                    self.shown(kept)
                );
            }
            Ok(plan)
        })?;
        plan.lock = Some(lock);
        Ok(plan)
    }
}

impl Plan {
    /// From what each repository's facts are now to what they will be.
    pub fn git(&self) -> impl Iterator<Item = GitChange> {
        self.repositories.iter().flat_map(RepositoryPlan::changes)
    }

    pub fn changes_nothing(&self) -> bool {
        self.files.is_empty() && self.git().next().is_none()
    }

    /// Whether it would change nothing, and has no step to mark as undone either.
    pub fn is_idle(&self) -> bool {
        let has_no_mark = match self.request.target {
            Target::Restore(..) => true,
            Target::To(_) => !self.steps.iter().any(Step::stands),
            _ => false,
        };
        has_no_mark && self.changes_nothing() && !self.is_resumed
    }

    /// Those of its files that the person may have saved during a long call, though nobody was seen.
    pub fn uncertain_files(&self) -> Vec<&Path> {
        let doubts = self.steps.iter().map(|step| &step.doubt);
        let unseen = doubts.filter(|doubt| doubt.sign.is_none());
        let uncertain: HashSet<_> = unseen.flat_map(Doubt::paths).collect();
        let paths = self.files.iter().map(|change| &change.path);
        paths
            .filter(|path| uncertain.contains(path))
            .map(PathBuf::as_path)
            .collect()
    }

    /// Whether its problems stop it.
    pub fn is_blocked(&self) -> bool {
        let mut causes = self.problems.iter().map(|problem| &problem.cause);
        causes.any(|cause| *cause != Cause::Kept)
            && self.request.on_problem != OnProblem::Skip
            && !self.is_resumed
    }

    /// Why `path` must be left as it is for the person's sake, if it must.
    fn reason_to_leave(&self, path: &Path) -> Option<Cause> {
        let request = &self.request;
        if request.keep.iter().any(|kept| covers(kept, path)) {
            return Some(Cause::Kept);
        }
        let is_answered = !request.keep.is_empty()
            || request.on_problem == OnProblem::Force
            || matches!(request.target, Target::Restore(..));
        let sign = self.signs.get(path).filter(|_| !is_answered)?;
        Some(Cause::MaybeThePersons(sign.clone()))
    }

    fn step_numbers(&self) -> Vec<i64> {
        self.steps.iter().map(|step| step.number).collect()
    }

    /// The steps since its first that it does not take back.
    fn others(&self) -> impl Iterator<Item = &Step> {
        let own: HashSet<_> = self.steps.iter().map(|step| step.number).collect();
        self.since
            .iter()
            .filter(move |step| !own.contains(&step.number))
    }

    fn add_problem(&mut self, path: impl Into<PathBuf>, cause: Cause) {
        let path = path.into();
        self.problems.push(Problem { path, cause });
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Conflict => write!(formatter, "was changed again since, in the same place"),
            Self::EditedBetween => write!(
                formatter,
                "had an edit that was not the agent's, before the agent moved, removed or reset it"
            ),
            Self::MaybeThePersons(sign) => write!(
                formatter,
                "may hold an edit of yours: it changed during a command, while {sign}"
            ),
            Self::Kept => write!(formatter, "is kept, as you asked"),
            Self::NotHeld => write!(formatter, "has no copy of its earlier version"),
            Self::WouldBeLost => write!(
                formatter,
                "could not be copied as it is now, and would be lost"
            ),
            Self::InTheWay => write!(formatter, "has something else in its way"),
            Self::InUse(program) => write!(formatter, "is open in {program}"),
            Self::OtherBranch(branch) => write!(
                formatter,
                "is no longer on {branch}, where the agent left it"
            ),
        }
    }
}
