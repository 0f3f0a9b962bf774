//! Build output has no copies, so after an undo it may still hold the agent's code.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use checkrein_base::{classes, os, text};

use super::Plan;
use crate::Timeline;
use crate::look::PROJECT;

impl Timeline {
    /// Names the folders of build output, beside or above the plan's files, that were written since its first turn.
    pub(super) fn note_builds(&self, plan: &mut Plan) -> Result<()> {
        let turn = plan.steps.iter().find_map(|step| step.turn);
        let Some(turn) = turn
            .map(|turn| self.turn_numbered(turn))
            .transpose()?
            .flatten()
        else {
            return Ok(());
        };
        let folders = plan
            .files
            .iter()
            .flat_map(|change| change.path.ancestors().skip(1));
        let mut stale = Vec::new();
        for folder in BTreeSet::from_iter(folders.filter(|folder| folder.starts_with(&self.root))) {
            let Some(listing) = self.listing(PROJECT, folder)? else {
                continue;
            };
            for (name, node) in &listing.nodes {
                if node.entry.is_folder() && !node.is_watched() {
                    let name = os::path_from_bytes(name);
                    let path = folder.join(&name);
                    if classes::is_build_folder(name.as_os_str())
                        && was_written(&path, turn.time.into())
                    {
                        stale.push(self.shown(&path));
                    }
                }
            }
        }
        if !stale.is_empty() {
            let names = text::list(stale, 5);
            plan.notes.push(format!(
                "Build output is not put back, and {names} may hold the agent's code. Build again."
            ));
        }
        Ok(())
    }
}

fn was_written(folder: &Path, since: SystemTime) -> bool {
    const MOST_ENTRIES: usize = 10_000;
    let entries = walkdir::WalkDir::new(folder)
        .into_iter()
        .take(MOST_ENTRIES)
        .flatten();
    entries
        .filter_map(|entry| entry.metadata().ok()?.modified().ok())
        .any(|time| time >= since)
}
