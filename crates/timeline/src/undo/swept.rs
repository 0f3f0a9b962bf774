//! The person's uncommitted work that the agent committed, and that left the files when they dropped that commit.

use std::collections::HashSet;

use checkrein_base::text;

use super::Plan;
use super::switches::is_a_switch;
use crate::{Change, Timeline};

impl Timeline {
    /// The person's own command took it, so the undo only says how to get it back.
    pub(super) fn note_swept_away(&self, plan: &mut Plan) {
        let own = plan.steps.iter().flat_map(|step| &step.files);
        let own = HashSet::<_>::from_iter(own.map(|change| &change.path));
        let dropped = plan.commits.iter();
        let dropped = Vec::from_iter(dropped.filter(|commits| !commits.are_checked_out()));
        let went_with_them = |change: &Change| {
            let [before, after] = change.ids();
            let mut versions = dropped.iter().map(|commits| commits.versions(&change.path));
            before.is_some() && versions.any(|versions| versions == Some([after, before]))
        };
        let mut notes = Vec::new();
        // After a switch of branch it is still on the other one.
        for step in plan
            .others()
            .filter(|step| step.stands() && !step.git.is_empty() && !is_a_switch(step))
        {
            let is_back = |change: &Change| {
                let then = change.before.and_then(|entry| self.read(&entry).ok());
                fs_err::read(&change.path).ok() == then
            };
            let lost = step.files.iter().filter(|change| {
                !own.contains(&change.path) && went_with_them(change) && !is_back(change)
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
