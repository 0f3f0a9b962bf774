//! What test-gate remembers within a session.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use checkrein_base::paths::real;
use checkrein_git::Checkout;
use checkrein_runtime::state::Record;
use checkrein_runtime::{Context, Result};
use checkrein_timeline::Point;
use serde::{Deserialize, Serialize};

use super::commits::FailedCommit;
use crate::files::Files;
use crate::ledger::Run;
use crate::testing::Packages;

pub const RECORD: Record<Memory> = Record::new("test-gate");

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub prompt: Option<String>,
    pub started: Option<SystemTime>,
    /// The gate has yet to let this turn end. After an interrupt it stays so, into the next.
    pub is_open: bool,
    /// Each work tree that the agent has been in, and where its untested changes begin, if the
    /// timeline saw that.
    pub trees: BTreeMap<PathBuf, Option<Start>>,
    /// Another session, whose untested changes this turn tests too.
    pub taken_over: Option<String>,
    /// By agent, each refusal of this prompt, as the digests of the files that it was made on.
    pub refusals: BTreeMap<String, Vec<Vec<String>>>,
    pub held_for_tasks: bool,
    /// Those that this prompt's turn has been held over.
    pub failed_commits: Vec<FailedCommit>,
    /// The host's task list: titles by id, and the ids that are in progress.
    pub tasks: BTreeMap<String, String>,
    pub in_progress: BTreeSet<String>,
    /// For a host that cannot show the person anything as a turn ends.
    pub untold: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Start {
    /// The root of the timeline that `point` is in.
    pub timeline: PathBuf,
    pub point: Point,
    /// The commit that was checked out.
    pub head: Option<String>,
    /// See [`Files::excluded_stamps`].
    pub excluded: String,
    pub packages: Packages,
    pub time: SystemTime,
    /// How suites failed on a copy of those files. A copy can fail for reasons of its own, so
    /// these are no evidence.
    pub on_a_copy: Vec<Run>,
}

impl Start {
    pub fn at(files: &Files) -> Result<Self> {
        let head = files.tree.checkout.as_ref().and_then(Checkout::head);
        Ok(Self {
            head: head.map(|head| head.to_string()),
            timeline: files.timeline.root().to_owned(),
            point: files.now,
            excluded: files.excluded_stamps()?,
            packages: Packages::count(&files.tree.root),
            time: SystemTime::now(),
            on_a_copy: Vec::new(),
        })
    }

    /// If so, no earlier pass holds, and a copy of the earlier files would lack them too.
    pub fn has_lost_packages(&self, files: &Files) -> bool {
        self.packages.are_fewer_now(&files.tree.root)
    }
}

impl Memory {
    pub fn start_counting(&mut self, context: &Context) {
        self.prompt.clone_from(&context.event.prompt_id);
        (self.refusals, self.held_for_tasks) = (BTreeMap::new(), false);
        self.failed_commits.clear();
    }

    pub fn note_failed(&mut self, commits: &[FailedCommit]) {
        self.failed_commits.retain(|known| !commits.contains(known));
        self.failed_commits.extend_from_slice(commits);
    }

    pub fn refusals(&mut self, subagent: Option<&str>) -> &mut Vec<Vec<String>> {
        let agent = subagent.unwrap_or_default().to_owned();
        self.refusals.entry(agent).or_default()
    }
}

/// The root of the work tree that holds `path`, if that is of a repository that the host named.
/// Consent to run tests reaches no other.
pub fn own_work_tree(context: &Context, path: &Path) -> Option<PathBuf> {
    let checkout = Checkout::of_project(&real(path))?;
    let mut named = context.project.checkouts.iter();
    named
        .any(|named| named.common_dir == checkout.common_dir)
        .then_some(checkout.root)
}

/// Notes the work trees that a shell call has reached into.
pub fn note_visits(context: &Context, places: &[PathBuf]) -> Result<()> {
    let session = context.session()?;
    let known = session.read(&RECORD)?.trees;
    let roots = places
        .iter()
        .take(200)
        .filter_map(|place| own_work_tree(context, place));
    let roots: Vec<_> = roots.filter(|root| !known.contains_key(root)).collect();
    if roots.is_empty() {
        return Ok(());
    }
    session.update(&RECORD, |memory| {
        for root in roots {
            memory.trees.entry(root).or_default();
        }
    })
}
