//! What the commands that look back and go back do: `timeline`, `diff`, `undo`, `redo`, `restore`
//! and `forget`.

mod diff;
mod undo;
mod worktrees;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use checkrein_base::failure::Failure;
use checkrein_base::paths::real;
use checkrein_base::text;
use checkrein_git::{Checkout, Project};
use checkrein_runtime::hosts::layout::is_under_agent;
use checkrein_runtime::settings;
use checkrein_timeline::snapshots::{self, Options, Snapshot};
use checkrein_timeline::{By, Forgotten, Query, Step, Store, Timeline, Turn};

pub use self::diff::{Diff, FileStat};
pub use self::undo::Undo;
use crate::COMMIT_ON_STOP;
use crate::snapshot_settings::SnapshotSettings;

pub struct Recovery {
    pub project: Project,
    pub store: Store,
    /// `None` until a hook has looked at this project.
    pub timeline: Option<Timeline>,
}

/// A moment to compare with, or to go back to.
pub enum Moment {
    /// Just before this step.
    Step(i64),
    Snapshot(Box<Snapshot>),
}

/// How a project's timeline stands.
pub struct Summary {
    pub last: Option<Step>,
    pub bytes: u64,
    pub bytes_in_all: u64,
    pub has_unfinished_undo: bool,
}

impl Recovery {
    /// For `directory`, which need not exist any more, or else for this process's.
    pub fn open(directory: Option<&Path>) -> Result<Self> {
        let project = match directory {
            Some(directory) => Project::locate(&[real(directory)]),
            None => Project::here()?,
        };
        let store = checkrein_observer::store(&project)?;
        let has_own = directory.is_some() && store.has(&project.dir);
        let root = if has_own {
            project.dir.clone()
        } else {
            checkrein_observer::root_here(&store, &project)?
        };
        let timeline = store
            .has(&root)
            .then(|| checkrein_observer::open(&store, &root));
        Ok(Self {
            timeline: timeline.transpose()?,
            store,
            project,
        })
    }

    /// After a look, so that it includes what has just been changed.
    pub fn steps(
        &self,
        path: Option<&Path>,
        session: Option<&str>,
        last: Option<usize>,
    ) -> Result<Vec<Step>> {
        let Some(timeline) = &self.timeline else {
            return Ok(Vec::new());
        };
        timeline.look()?;
        checkrein_observer::start_upkeep(timeline, false)?;
        let mut steps = timeline.steps(&Query {
            path: path.map(|path| self.absolute(path)),
            session: session
                .map(|name| timeline.session_called(name))
                .transpose()?,
            last,
            ..Query::default()
        })?;
        let calls = steps.iter_mut().filter_map(|step| step.call.as_mut());
        checkrein_masking::mask_recorded(&self.project, |path| timeline.versions_of(path), calls)?;
        Ok(steps)
    }

    /// Those that `steps` belong to, by their numbers, with the project's secrets masked in each prompt.
    pub fn turns_of(&self, steps: &[Step]) -> Result<BTreeMap<i64, Turn>> {
        let mut turns = BTreeMap::new();
        for number in BTreeSet::from_iter(steps.iter().filter_map(|step| step.turn)) {
            let turn = self.timeline()?.turn_numbered(number)?;
            turns.extend(turn.map(|turn| (number, turn)));
        }
        let prompts = turns.values_mut().filter_map(|turn| turn.prompt.as_mut());
        if let Some(timeline) = &self.timeline {
            checkrein_masking::mask_recorded(
                &self.project,
                |path| timeline.versions_of(path),
                prompts,
            )?;
        }
        Ok(turns)
    }

    pub fn summary(&self) -> Result<Option<Summary>> {
        let Some(timeline) = &self.timeline else {
            return Ok(None);
        };
        let newest = Query {
            last: Some(1),
            ..Query::default()
        };
        Ok(Some(Summary {
            last: timeline.steps(&newest)?.pop(),
            bytes: self.store.bytes_used_by(timeline.root()),
            bytes_in_all: self.store.bytes_used(),
            has_unfinished_undo: timeline.has_unfinished_undo()?,
        }))
    }

    /// Erases every copy of `path`.
    pub fn forget(&self, path: &Path) -> Result<Forgotten> {
        check_may_forget()?;
        // A typing mistake must not pass for a secret that is gone.
        ensure!(
            self.is_known(path)?,
            "the timeline knows no {}",
            text::path(path)
        );
        self.timeline()?.forget(&self.absolute(path))
    }

    /// Erases this project's timeline, those of the worktrees in it, or with `everywhere` every one.
    /// Returns how many bytes that freed.
    pub fn forget_all(self, everywhere: bool) -> Result<u64> {
        check_may_forget()?;
        let top = self
            .timeline
            .as_ref()
            .map_or(self.project.own_root(), Timeline::root)
            .to_owned();
        let is_shared = self
            .timeline
            .as_ref()
            .is_none_or(Timeline::is_shared_folder);
        drop(self.timeline);
        let before = self.store.bytes_used();
        for root in self.store.roots() {
            let is_worktree = || {
                !root.exists()
                    || Checkout::discover(&root)
                        .is_some_and(|checkout| checkout.is_linked_worktree())
            };
            if everywhere || root == top || !is_shared && root.starts_with(&top) && is_worktree() {
                self.store.erase(&root)?;
            }
        }
        Ok(before.saturating_sub(self.store.bytes_used()))
    }

    /// A step's number, a snapshot's name, `latest`, or any commit.
    pub fn moment(&self, name: &str) -> Result<Moment> {
        // A longer run of digits may be the start of a commit's id.
        const MOST_DIGITS: usize = 6;
        if let Some(number) = name.parse().ok().filter(|_| name.len() <= MOST_DIGITS) {
            return self.timeline()?.step(number).map(|_| Moment::Step(number));
        }
        Ok(Moment::Snapshot(Box::new(snapshots::find(
            self.checkout()?,
            name,
        )?)))
    }

    pub fn checkout(&self) -> Result<&Checkout> {
        let checkout = self.project.checkout.as_ref();
        checkout.context("snapshots need a git repository, and this is not one")
    }

    pub fn timeline(&self) -> Result<&Timeline> {
        let failure = || {
            let root = text::path(self.project.own_root());
            Failure::request(format!("no agent's work has been recorded in {root}"))
                .hint("`checkrein status` shows whether the timeline hook is on")
        };
        Ok(self.timeline.as_ref().ok_or_else(failure)?)
    }

    /// The snapshot at the start of the last turn, if that turn is not in the timeline: it was made
    /// with the timeline switched off, or by a release that had none.
    fn marked_turn_start(&self) -> Result<Option<Snapshot>> {
        let Some(checkout) = &self.project.checkout else {
            return Ok(None);
        };
        let last_step = self
            .timeline
            .as_ref()
            .map(last_agent_step)
            .transpose()?
            .flatten();
        if snapshots::turn_start_time(checkout) <= last_step {
            return Ok(None);
        }
        snapshots::turn_start(checkout)
    }

    fn options(&self) -> Result<Options> {
        let settings: SnapshotSettings = settings::load(&COMMIT_ON_STOP, &self.project).parse()?;
        Ok(settings.into())
    }

    /// A link in its last place is meant as itself.
    fn absolute(&self, path: &Path) -> PathBuf {
        let full = self.project.dir.join(path);
        match (full.parent(), full.file_name()) {
            (Some(parent), Some(name)) => real(parent).join(name),
            _ => real(&full),
        }
    }

    /// From the top of the work tree.
    fn inside_checkout(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let root = &self.checkout()?.root;
        let inside = |path: &PathBuf| match self.absolute(path).strip_prefix(root) {
            Ok(inside) => Ok(inside.to_owned()),
            Err(_) => bail!("{} is outside this work tree", text::path(path)),
        };
        paths.iter().map(inside).collect()
    }
}

fn last_agent_step(timeline: &Timeline) -> Result<Option<SystemTime>> {
    timeline
        .last_step_time(By::Agent)
        .map(|time| time.map(Into::into))
}

fn check_may_forget() -> Result<()> {
    ensure!(
        !is_under_agent(),
        Failure::request("an agent may not erase the timeline")
            .hint("run this in a terminal of your own")
    );
    Ok(())
}
