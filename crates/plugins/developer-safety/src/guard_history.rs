//! Answers the guard's questions about the files' past, from snapshots.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use checkrein_base::classes;
use checkrein_git::{Checkout, Project};
use checkrein_guard::History;
use checkrein_runtime::{Context, Result, settings};
use checkrein_snapshots::screen::skipped;

use crate::COMMIT_ON_STOP;
use crate::snapshot_settings::SnapshotSettings;

pub struct Saved<'a> {
    project: &'a Project,
    /// Otherwise it only works out what a snapshot would hold.
    saves: bool,
    /// What each work tree's snapshot left out.
    left_out: RefCell<HashMap<PathBuf, Vec<PathBuf>>>,
}

impl<'a> Saved<'a> {
    pub fn for_hook(context: &'a Context) -> Self {
        Self {
            saves: !context.is_rehearsal(),
            ..Self::for_explaining(&context.project)
        }
    }

    pub fn for_explaining(project: &'a Project) -> Self {
        Self {
            project,
            saves: false,
            left_out: RefCell::default(),
        }
    }

    fn snapshot(&self, checkout: &Checkout) -> Result<Vec<PathBuf>> {
        let options = settings::load(&COMMIT_ON_STOP, self.project)
            .parse::<SnapshotSettings>()?
            .into();
        let gaps = if self.saves {
            checkrein_snapshots::save(checkout, "before a risky call", &options)?.gaps
        } else {
            checkrein_snapshots::capture(checkout, &options)?.gaps
        };
        Ok(skipped(&checkout.root, &gaps).collect())
    }
}

impl History for Saved<'_> {
    fn without_copy(&self, path: &Path) -> Vec<PathBuf> {
        let is_own = |checkout: &Checkout| {
            self.project
                .checkouts
                .iter()
                .any(|own| own.root == checkout.root)
        };
        let Some(checkout) = Checkout::discover(path).filter(is_own) else {
            return Vec::new();
        };
        if path
            .strip_prefix(&checkout.root)
            .is_ok_and(|inside| classes::is_in_by_product(inside, false))
        {
            return Vec::new();
        }
        let mut left_out = self.left_out.borrow_mut();
        let snapshot = || {
            self.snapshot(&checkout)
                .unwrap_or_else(|_| vec![checkout.root.clone()])
        };
        let left_out = left_out
            .entry(checkout.root.clone())
            .or_insert_with(snapshot);
        let overlaps = |other: &&PathBuf| other.starts_with(path) || path.starts_with(other);
        left_out.iter().filter(overlaps).cloned().collect()
    }

    /// A snapshot does not know who made a change.
    fn is_agents_own(&self, _: &Path) -> bool {
        false
    }
}
