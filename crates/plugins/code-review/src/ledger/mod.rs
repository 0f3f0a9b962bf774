//! The stored evidence of one repository, which its worktrees, its sessions and both hooks share.
//!
//! Users keep this between releases: add fields with defaults, and never change one.

mod read;
mod run;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use checkrein_base::{os, text};
use checkrein_runtime::Result;
use checkrein_runtime::state::Record;
use checkrein_timeline::{By, Point, Query};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

pub use self::read::{Read, record_read};
pub use self::run::{Run, output_key};
use crate::files::Files;
use crate::work_tree::WorkTree;

const RECORD: Record<Stored> = Record::new("evidence");
const MOST_ENTRIES: usize = 10_000;
const MOST_PER_SUBJECT: usize = 8;
/// Enough to hold whatever was changed while one command ran.
const RECENT_STEPS: usize = 20;
const MOST_NAMES: usize = 200;

/// Each list has the newest first.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    runs: Vec<Run>,
    reads: Vec<Read>,
    ticks: Vec<Tick>,
}

/// A tick that was accepted.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tick {
    /// See [`task_subject`].
    pub subject: String,
    pub time: DateTime<Utc>,
    pub point: Option<(PathBuf, Point)>,
    /// No file had changed since the tick before it.
    pub nothing_changed: bool,
    pub session: Option<String>,
}

#[derive(Debug)]
pub enum Standing<'a> {
    /// The newest run on this very tree, which passed or failed.
    Current(&'a Run),
    /// The newest pass, and the files that have changed since, if they are still known.
    Stale(&'a Run, Rc<[String]>),
    Missing,
}

/// The evidence, as it stands for one state of one work tree.
pub struct Ledger {
    pub files: Files,
    runs: HashMap<String, Vec<Run>>,
    reads: HashMap<PathBuf, Vec<Read>>,
    ticks: HashMap<String, Tick>,
    /// By a run's digest, what has changed since.
    changes: RefCell<HashMap<String, Option<Rc<[String]>>>>,
}

pub fn command_subject(tree: &WorkTree, directory: &Path, command: &str) -> String {
    text::digest(format!("command\0{}\0{command}", tree.relative(directory)))
}

pub fn task_subject(tree: &WorkTree, directory: &Path, plan: &str, title: &str) -> String {
    let directory = tree.relative(directory);
    text::digest(format!("task\0{directory}\0{plan}\0{title}"))
}

impl Stored {
    fn add_runs(&mut self, runs: Vec<Run>) {
        self.runs.splice(..0, runs);
        let (mut trees, mut with_failure) = (HashMap::<_, HashSet<_>>::new(), HashSet::new());
        self.runs.retain(|run| {
            let seen = trees.entry(run.subject.clone()).or_default();
            // A plan may ask that a test was seen to fail, so the latest failure with each error stays.
            let is_latest_failure = run.really_failed()
                && with_failure.insert((run.subject.clone(), run.outputs.clone()));
            seen.insert(run.tree.clone()) && seen.len() <= MOST_PER_SUBJECT || is_latest_failure
        });
        self.runs.truncate(MOST_ENTRIES);
    }
}

impl Ledger {
    pub fn open(files: Files) -> Result<Self> {
        let folder = files.tree.state()?;
        let stored = folder.read(&RECORD)?;
        let (mut runs, mut reads) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for run in stored.runs {
            runs.entry(run.subject.clone()).or_default().push(run);
        }
        for read in stored.reads {
            reads.entry(read.path.clone()).or_default().push(read);
        }
        let ticks = stored
            .ticks
            .into_iter()
            .map(|tick| (tick.subject.clone(), tick));
        // Were evidence impossible to record, asking for it would hold the agent for ever.
        drop(folder.lock(RECORD.name())?);
        Ok(Self {
            files,
            runs,
            reads,
            ticks: ticks.collect(),
            changes: RefCell::default(),
        })
    }

    pub fn standing(&self, subject: &str) -> Result<Standing<'_>> {
        let mut standing = Standing::Missing;
        for run in self.runs_of(subject) {
            match self.changed_since(run)? {
                Some(changed) if changed.is_empty() => return Ok(Standing::Current(run)),
                changed
                    if run.passed
                        && matches!(standing, Standing::Missing)
                        && !self.is_of_undone_work(run)? =>
                {
                    standing = Standing::Stale(run, changed.unwrap_or_default());
                }
                _ => {}
            }
        }
        Ok(standing)
    }

    /// Newest first.
    pub fn runs_of(&self, subject: &str) -> &[Run] {
        self.runs.get(subject).map_or(&[], Vec::as_slice)
    }

    /// Newest first, one for each session.
    pub fn reads_of(&self, file: &Path) -> &[Read] {
        self.reads.get(file).map_or(&[], Vec::as_slice)
    }

    pub fn tick_of(&self, subject: &str) -> Option<&Tick> {
        self.ticks.get(subject)
    }

    /// Stores that the tasks with these subjects are ticked now.
    pub fn record_ticks(&self, session: &str, subjects: Vec<String>) -> Result<()> {
        let (files, subjects) = (&self.files, HashSet::<_>::from_iter(subjects));
        let others = self
            .ticks
            .values()
            .filter(|tick| !subjects.contains(&tick.subject));
        let previous = others.filter_map(|tick| self.point_here(&tick.point)).max();
        let is_untouched = files
            .changed_since(previous)
            .is_ok_and(|changed| changed.is_empty());
        let tick = Tick {
            time: Utc::now(),
            point: Some((files.timeline.root().to_owned(), files.now)),
            nothing_changed: is_untouched,
            session: Some(session.to_owned()),
            ..Tick::default()
        };
        files.tree.state()?.update(&RECORD, |stored| {
            stored
                .ticks
                .retain(|tick| !subjects.contains(&tick.subject));
            let new = subjects.into_iter().map(|subject| Tick {
                subject,
                ..tick.clone()
            });
            stored.ticks.splice(..0, new);
            stored.ticks.truncate(MOST_ENTRIES);
        })
    }

    /// `None` if the files differ in ways that are no longer known.
    fn changed_since(&self, run: &Run) -> Result<Option<Rc<[String]>>> {
        if !run.untested.is_empty() {
            return Ok(Some(run.untested.as_slice().into()));
        }
        if let Some(known) = self.changes.borrow().get(&run.tree) {
            return Ok(known.clone());
        }
        let files = &self.files;
        let changed = if run.tree == files.digest()? {
            Some(Rc::default())
        } else {
            self.point_here(&run.point).and_then(|point| {
                let changed = files.changed_since(Some(point)).ok()?;
                // A timeline that was erased counts its moments from the start again.
                let is_sound = !changed.is_empty() || files.digest_at(point).ok()? == run.tree;
                is_sound.then(|| {
                    changed
                        .iter()
                        .map(|path| files.tree.relative(path))
                        .collect()
                })
            })
        };
        self.changes
            .borrow_mut()
            .insert(run.tree.clone(), changed.clone());
        Ok(changed)
    }

    /// Such a pass says nothing of a second attempt at the task.
    fn is_of_undone_work(&self, run: &Run) -> Result<bool> {
        let Some(point) = self.point_here(&run.point) else {
            return Ok(false);
        };
        self.files.timeline.is_last_undone(&Query {
            until: Some(point),
            ..Query::default()
        })
    }

    fn point_here(&self, stored: &Option<(PathBuf, Point)>) -> Option<Point> {
        let (root, point) = stored.as_ref()?;
        (root == self.files.timeline.root()).then_some(*point)
    }
}

/// Stores `runs`, which began at `started` and have just ended. A file that changed meanwhile was
/// not tested as it now is, unless it is one that the command itself writes each time.
pub fn record_runs_started(ledger: &Ledger, started: SystemTime, mut runs: Vec<Run>) -> Result<()> {
    let files = &ledger.files;
    let is_own = |path: &PathBuf| {
        let mut previous = runs
            .iter()
            .filter_map(|run| ledger.runs_of(&run.subject).first());
        previous.any(|run| run.written.contains(path))
    };
    let latest = Query {
        last: Some(RECENT_STEPS),
        ..Query::default()
    };
    let (mut written, mut untested) = (Vec::new(), Vec::new());
    for step in files.timeline.steps(&latest)? {
        let is_the_runs = step.by == By::Agent && SystemTime::from(step.time) >= started;
        for change in step.files {
            let changed = change.path.symlink_metadata().ok();
            let is_meanwhile =
                changed.and_then(|metadata| os::changed_at(&metadata)) >= Some(started);
            let counts = !change.ignored && !change.is_folder() && files.counts(&change.path);
            if !counts || !is_meanwhile && !is_the_runs {
                continue;
            }
            let is_latest = || {
                files
                    .timeline
                    .entry_now(&change.path)
                    .is_ok_and(|now| now == change.after)
            };
            if is_meanwhile && change.before.is_some() && is_latest() && !is_own(&change.path) {
                untested.push(files.tree.relative(&change.path));
            }
            written.push(change.path);
        }
    }
    written.truncate(MOST_NAMES);
    untested.truncate(MOST_NAMES);
    for run in &mut runs {
        (run.written, run.untested) = (written.clone(), untested.clone());
    }
    record_runs(files, runs)
}

/// Stores `runs` as made on `files`.
pub fn record_runs(files: &Files, mut runs: Vec<Run>) -> Result<()> {
    for run in &mut runs {
        run.tree = files.digest()?.to_owned();
        run.point = Some((files.timeline.root().to_owned(), files.now));
    }
    files
        .tree
        .state()?
        .update(&RECORD, |stored| stored.add_runs(runs))
}

/// The runs since `time` in the repository that holds `directory`, the agent's and test-gate's, oldest first.
pub fn runs_since(directory: &Path, time: DateTime<Utc>) -> Result<Vec<Run>> {
    let stored = WorkTree::around(directory).state()?.read(&RECORD)?;
    Ok(stored
        .runs
        .into_iter()
        .rev()
        .filter(|run| run.time >= time)
        .collect())
}
