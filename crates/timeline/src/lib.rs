//! The timeline: every change to a project as a step, and the means to take steps back.
//!
//! A *look* compares the disk with what the last look saw. It keeps a copy of whatever is new, and
//! records each difference in the step of the call that was running, or else as made outside.
//! Nothing here predicts what a call will do, or knows a host or a hook.

mod calls;
mod contents;
mod database;
mod database_files;
mod doubt;
mod entry;
mod git;
mod history;
mod look;
mod patch;
mod present;
mod sessions;
pub mod snapshots;
mod step;
mod store;
pub mod undo;
mod upkeep;
mod words;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub use calls::{Aims, Call, Ending, HOOKS_OWN, OpenCall, Reach, Written};
pub use database_files::covers;
pub use doubt::{Could, Sign};
pub use entry::{Change, Entry, Id, Kind};
pub use git::{Fact, GitChange};
pub use history::Query;
pub use look::{Gap, Unheld, Wait};
pub use patch::without_secrets;
pub use sessions::{Session, Turn};
pub use step::{By, Point, Step};
pub use store::{Limits, Store};
pub use upkeep::Forgotten;
pub use words::worth_naming;

/// The history of one work tree, or of one folder outside git. All its paths are absolute.
pub struct Timeline {
    root: PathBuf,
    /// Its own folder in the store.
    folder: PathBuf,
    store: Store,
    database: rusqlite::Connection,
    mirrored_objects: RefCell<Option<git2::Odb<'static>>>,
    wants_upkeep: Cell<bool>,
    copies_of_secrets: OnceCell<HashSet<PathBuf>>,
}

impl Timeline {
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn store(&self) -> &Store {
        &self.store
    }
}
