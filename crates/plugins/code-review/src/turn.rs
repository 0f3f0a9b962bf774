//! What test-gate knows about the turn under way.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use checkrein_base::paths::real;
use checkrein_git::Checkout;
use checkrein_runtime::state::Record;
use checkrein_runtime::{Context, Result};
use checkrein_snapshots::Contents;
use serde::{Deserialize, Serialize};

pub const RECORD: Record<Turn> = Record::new("test-gate-turn");

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    pub prompt: Option<String>,
    pub started: Option<SystemTime>,
    /// The gate has yet to let this turn end. After an interrupt it stays so, into the next.
    pub is_open: bool,
    /// Each work tree that the agent has been in, with what it held before, if that was seen.
    pub trees: BTreeMap<PathBuf, Option<Contents>>,
    /// By agent, each refusal of this prompt, as the digests of the trees that it was made on.
    pub refusals: BTreeMap<String, Vec<Vec<String>>>,
    pub held_for_tasks: bool,
    /// The host's task list: titles by id, and the ids that are in progress.
    pub tasks: BTreeMap<String, String>,
    pub in_progress: BTreeSet<String>,
    /// For a host that cannot show the person anything as a turn ends.
    pub untold: Vec<String>,
}

/// The root of the work tree that holds `path`, if that is of a repository that the host named.
/// Consent to run tests reaches no other.
pub fn own_work_tree(context: &Context, path: &Path) -> Option<PathBuf> {
    let checkout = Checkout::of_project(&real(path))?;
    let mut named = context.project.checkouts.iter();
    named
        .any(|it| it.common_dir == checkout.common_dir)
        .then_some(checkout.root)
}

/// Notes the work trees that a shell call has reached into.
pub fn note_visits(context: &Context, places: &[PathBuf]) -> Result<()> {
    let session = context.session()?;
    let turn: Turn = session.read(&RECORD)?;
    let roots = places
        .iter()
        .take(200)
        .filter_map(|it| own_work_tree(context, it));
    let roots: Vec<_> = roots.filter(|it| !turn.trees.contains_key(it)).collect();
    if roots.is_empty() {
        return Ok(());
    }
    session.update(&RECORD, |turn: &mut Turn| {
        for root in roots {
            turn.trees.entry(root).or_default();
        }
    })
}
