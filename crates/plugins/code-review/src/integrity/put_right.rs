//! Which findings no longer stand, since their turn was undone or their file was put back.

use std::path::Path;

use anyhow::Result;
use checkrein_timeline::{By, Entry, Query, Step, Timeline};

use super::record::Noted;
use crate::files::Files;

/// Marks them as undone. `findings` are oldest first.
pub(super) fn mark(findings: &mut [Noted], directory: &Path) -> Result<()> {
    if findings.iter().all(|noted| noted.is_undone) {
        return Ok(());
    }
    let Files { timeline, tree, .. } = Files::as_last_seen(directory)?;
    let is_same_turn = |one: &Noted, other: &Noted| {
        (&one.session, one.turn_began) == (&other.session, other.turn_began)
    };
    for turn in findings.chunk_by_mut(is_same_turn) {
        let mut steps = timeline.steps(&Query {
            session: Some(turn[0].session.clone()),
            by: Some(By::Agent),
            from_time: Some(turn[0].turn_began),
            ..Query::default()
        })?;
        steps.retain(|step| step.time <= turn[turn.len() - 1].time && !step.files.is_empty());
        let is_undone = !steps.is_empty()
            && steps
                .iter()
                .all(|step| step.undone && step.left_alone.is_empty());
        let (mut read, from_runs): (Vec<_>, Vec<_>) = turn
            .iter_mut()
            .partition(|noted| !noted.finding.file.is_empty());
        for noted in &mut read {
            let file = tree.root.join(&noted.finding.file);
            noted.is_undone |= is_undone || is_put_back(&timeline, &steps, &file);
        }
        // What a run showed goes with what reading found.
        let is_all_right =
            is_undone || !read.is_empty() && read.iter().all(|noted| noted.is_undone);
        for noted in from_runs {
            noted.is_undone |= is_all_right;
        }
    }
    Ok(())
}

/// Whether `steps` left `file` changed, and it has since been put back, whatever was edited after that.
fn is_put_back(timeline: &Timeline, steps: &[Step], file: &Path) -> bool {
    let changes = steps.iter().flat_map(|step| &step.files);
    let changes: Vec<_> = changes.filter(|change| change.path == file).collect();
    let (Some(first), Some(last)) = (changes.first(), changes.last()) else {
        return false;
    };
    let is_now = |entry: Option<Entry>| match entry {
        Some(entry) => timeline
            .read(&entry)
            .is_ok_and(|content| fs_err::read(file).is_ok_and(|now| now == content)),
        None => !file.exists(),
    };
    let stayed_as_before = || {
        let later = timeline.steps(&Query {
            from_step: steps.last().map(|step| step.number + 1),
            path: Some(file.to_owned()),
            ..Query::default()
        });
        // An undo that was taken back has put nothing right, and neither has a stash that was applied again.
        let standing = later.into_iter().flatten().filter(|step| !step.undone);
        let mut versions = standing
            .flat_map(|step| step.files)
            .map(|change| change.after);
        versions.rfind(|version| [first.before, last.after].contains(version)) == Some(first.before)
    };
    // No hook may have looked since the person last changed it.
    !is_now(last.after) && (is_now(first.before) || stayed_as_before())
}
