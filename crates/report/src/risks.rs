//! What the run did to files that git's own status would not make the person look at.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use anyhow::Result;
use checkrein_base::{classes, os, text};
use checkrein_git::{Project, records};
use checkrein_timeline::{Entry, Fact, Timeline};

use crate::changes::{Changes, File};
use crate::run::Run;
use crate::{Need, Report, set_aside};

const LARGEST_SEARCHED: u64 = 1 << 20;
const MOST_SEARCHED: usize = 1_000;

pub fn add(report: &mut Report, project: &Project, _: &Run) -> Result<()> {
    let changes = &report.changes;
    if !changes.undone {
        report.needs_you.extend(lost_values(changes));
        report.needs_you.extend(lost_files(changes, project));
        report.needs_you.extend(exposed_values(changes, project)?);
    }
    for (timeline, steps) in &changes.steps {
        report
            .needs_you
            .extend(set_aside::needs(timeline, steps, &changes.commits)?);
    }
    Ok(())
}

fn is_ignored_secret(file: &File) -> bool {
    file.ignored && classes::has_secret_name(Path::new(&file.path))
}

fn lost_values(changes: &Changes) -> Option<Need> {
    let has_lost = |file: &&File| {
        is_ignored_secret(file)
            && (file.change == "removed" || file.lines.is_some_and(|(_, removed)| removed > 0))
    };
    let names = text::list(
        changes.files.iter().filter(has_lost).map(|file| &file.path),
        3,
    );
    (!names.is_empty()).then(|| Need {
        text: format!("The agent removed or replaced values in {names}, of which git has no copy"),
        command: Some("checkrein timeline".into()),
    })
}

/// Files from before the run that were in no commit, and were not just moved.
fn lost_files(changes: &Changes, project: &Project) -> Option<Need> {
    let versions = || changes.files.iter().map(|file| (file, &file.source.1));
    let kept: HashSet<_> = versions()
        .filter_map(|(_, change)| Some(change.after?.id))
        .collect();
    let mut lost: Vec<_> = versions()
        .filter(|(_, change)| {
            change.after.is_none() && change.before.is_some_and(|entry| !kept.contains(&entry.id))
        })
        .filter(|(file, _)| {
            !is_ignored_secret(file) && !classes::is_leftover(Path::new(&file.path))
        })
        .collect();
    let checkout = project.checkout.as_ref().filter(|_| !lost.is_empty())?;
    // A commit or a switch of branches removes files too, so each commit that was left behind counts.
    let moves = changes
        .steps
        .iter()
        .flat_map(|(_, steps)| steps)
        .flat_map(|step| &step.git);
    // What the agent left in the stash has a line of its own.
    let stashes = moves.clone().filter(|change| change.fact == Fact::Stash);
    let stash = stashes.clone().next().zip(stashes.last());
    let untracked = stash
        .filter(|(first, last)| first.before != last.after)
        .map(|_| "refs/stash^3");
    let mut seen = BTreeSet::new();
    let first_moves = moves.filter(|change| {
        matches!(change.fact, Fact::Head | Fact::Ref(_)) && seen.insert(&change.fact)
    });
    let mut committed = HashSet::new();
    for commit in first_moves
        .filter_map(|change| change.before.as_deref())
        .chain(["HEAD"])
        .chain(untracked)
    {
        // It fails for a branch that has no commit, or is gone.
        let listing = checkout
            .git(["ls-tree", "-rz", "--name-only", commit])
            .bytes();
        committed.extend(records(&listing.unwrap_or_default()).map(os::path_from_bytes));
    }
    lost.retain(|(_, change)| {
        // A submodule is listed as one entry.
        change
            .path
            .strip_prefix(&checkout.root)
            .is_ok_and(|path| !path.ancestors().any(|above| committed.contains(above)))
    });
    let names = text::list(lost.iter().map(|(file, _)| &file.path), 3);
    (!names.is_empty()).then(|| Need {
        text: format!("The agent removed {names}, which you had not committed"),
        command: Some("checkrein timeline".into()),
    })
}

/// Secret values that have got into files which git would commit.
fn exposed_values(changes: &Changes, project: &Project) -> Result<Option<Need>> {
    let read = |timeline: &Timeline, entry: Option<Entry>| {
        let content = timeline
            .read(&entry.filter(|entry| entry.size <= LARGEST_SEARCHED)?)
            .ok()?;
        Some(text::decode(&content).to_string())
    };
    let shared: Vec<_> = changes
        .files
        .iter()
        .filter(|file| !file.ignored && file.source.1.path.starts_with(project.own_root()))
        .take(MOST_SEARCHED)
        .collect();
    if shared.is_empty() || project.checkout.is_none() {
        return Ok(None);
    }
    let names = checkrein_masking::with_known(project, |known| {
        let is_exposed = |file: &&File| {
            let (timeline, change) = (&changes.steps[file.source.0].0, &file.source.1);
            let has_one =
                |entry| read(timeline, entry).is_some_and(|text| known.name_in(&text).is_some());
            has_one(change.after) && !has_one(change.before)
        };
        text::list(
            shared.into_iter().filter(is_exposed).map(|file| &file.path),
            3,
        )
    })?;
    Ok((!names.is_empty()).then(|| Need {
        text: format!("The agent put a secret value into {names}, which git does not ignore"),
        command: None,
    }))
}
