//! Saves and restores a git work tree without touching HEAD, the index or the user's hooks.
//!
//! [`capture`] turns the files into git trees, [`save`] keeps them as a commit under
//! `refs/auto-save/`, and [`restore`] brings them back.

mod capture;
mod ever_ignored;
mod flood;
mod restore;
mod retention;
mod scratch_index;
mod screen;
mod snapshot;
mod store;
mod turn;
mod verbatim;

pub use capture::{Capture, Trees, capture};
pub use restore::{Restored, restore};
pub use screen::{Gap, GapKind};
pub use snapshot::Snapshot;
pub use store::{Saved, exists, find, latest, list, save, save_within};
pub use turn::{forget_turn_start, mark_turn_start, turn_start, turn_start_time};

#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Options {
    /// Keep snapshots as real branches, which `git push --all` publishes.
    pub branches: bool,
    /// Untracked files that are larger than this are skipped.
    pub max_file_bytes: u64,
    /// How many of a work tree's snapshots are kept whatever their age.
    pub keep: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            branches: false,
            max_file_bytes: 10 << 20,
            keep: 50,
        }
    }
}
