//! What the run did to files that git's own status would not make the person look at.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use checkrein_base::{classes, os, text};
use checkrein_git::{Project, records};
use checkrein_masking::{Known, keeps_its_values};
use checkrein_observer::PUSHED;
use checkrein_timeline::{Change, Entry, Fact, Timeline};

use crate::changes::{Changes, File};
use crate::run::Run;
use crate::{Need, Report, moves, set_aside};

pub fn add(report: &mut Report, project: &Project, _: &Run) -> Result<()> {
    let changes = &report.changes;
    if !changes.undone {
        report.needs_you.extend(lost_values(changes));
        report.needs_you.extend(lost_files(changes, project));
        report.needs_you.extend(exposed_values(changes, project)?);
    }
    report.needs_you.extend(published_drafts(changes));
    for (timeline, steps) in &changes.steps {
        report
            .needs_you
            .extend(set_aside::needs(timeline, steps, &changes.commits)?);
    }
    Ok(())
}

fn published_drafts(changes: &Changes) -> Option<Need> {
    let mut steps = changes.steps.iter().flat_map(|(_, steps)| steps);
    let has_pushed = steps.any(|step| step.beyond.iter().any(|deed| deed.ends_with(PUSHED)));
    (has_pushed && !changes.also_committed.is_empty()).then(|| Need {
        text: format!(
            "The agent pushed, and its commits hold work of yours in {}",
            text::list(&changes.also_committed, 3)
        ),
        command: None,
    })
}

fn is_ignored_secret(file: &File) -> bool {
    file.ignored && classes::has_secret_name(Path::new(&file.path))
}

fn lost_values(changes: &Changes) -> Option<Need> {
    let is_harmless = |file: &File| {
        let (timeline, change) = (&changes.steps[file.source.0].0, &file.source.1);
        let read =
            |entry: Option<Entry>| Some(text::decode(&timeline.read(&entry?).ok()?).into_owned());
        let versions = read(change.before).zip(read(change.after));
        versions.is_some_and(|(before, after)| keeps_its_values(&change.path, &before, &after))
    };
    let has_lost = |file: &&File| {
        is_ignored_secret(file)
            && !changes.may_be_yours.contains(&file.path)
            && (file.change == "removed" || file.lines.is_some_and(|(_, removed)| removed > 0))
            && !is_harmless(file)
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
        .filter(|(file, _)| !changes.may_be_yours.contains(&file.path))
        .filter(|(file, _)| {
            !is_ignored_secret(file) && !classes::is_leftover(Path::new(&file.path))
        })
        .collect();
    let checkout = project.checkout.as_ref().filter(|_| !lost.is_empty())?;
    let moves = moves::of(changes.steps.iter().flat_map(|(_, steps)| steps))
        .remove(&checkout.root)
        .unwrap_or_default();
    // A commit or a switch of branches removes files too, so each commit that was left behind counts.
    // What the agent left in the stash has a line of its own.
    let left_behind = moves.values().filter_map(|change| match change.fact {
        Fact::Stash => (change.before != change.after).then_some("refs/stash^3"),
        _ => change.before.as_deref(),
    });
    let mut committed = HashSet::new();
    for commit in left_behind.chain(["HEAD"]) {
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
fn exposed_values(changes: &Changes, project: &Project) -> Result<Vec<Need>> {
    let is_shared = |file: &&File| {
        let change = &file.source.1;
        !file.ignored
            && change.path.starts_with(project.own_root())
            && change.after.is_some_and(|entry| !entry.is_folder())
    };
    let shared: Vec<_> = changes.files.iter().filter(is_shared).collect();
    if shared.is_empty() || project.checkout.is_none() {
        return Ok(Vec::new());
    }
    let (mut exposed, mut unread) = (Vec::new(), Vec::new());
    checkrein_masking::with_known(project, |known| {
        for file in shared {
            match gained_value(known, &changes.steps[file.source.0].0, &file.source.1) {
                Ok(name) => exposed.extend(name.map(|name| format!("{} ({name})", file.path))),
                Err(_) => unread.push(&file.path),
            }
        }
    })?;
    let need = |text| Need {
        text,
        command: None,
    };
    let (exposed, unread) = (text::list(exposed, 3), text::list(unread, 3));
    let mut needs = Vec::new();
    if !exposed.is_empty() {
        needs.push(need(format!(
            "The agent put a secret value into {exposed}, which git does not ignore. Take it out"
        )));
    }
    if !unread.is_empty() {
        needs.push(need(format!(
            "There is no copy of {unread} to search for secret values, and git does not ignore it"
        )));
    }
    Ok(needs)
}

/// The name of a secret whose value `change` brought into the file.
fn gained_value<'k>(
    known: &'k Known,
    timeline: &Timeline,
    change: &Change,
) -> Result<Option<&'k str>> {
    let read = |entry: Option<Entry>| entry.map_or(Ok(Vec::new()), |entry| timeline.read(&entry));
    let after = read(change.after)?;
    let after = text::decode(&after);
    if known.name_in(&after).is_none() {
        return Ok(None);
    }
    // One value may have been there all along, so only the lines that differ are compared.
    let before = read(change.before).unwrap_or_default();
    let before = text::decode(&before);
    let only_in = |one: &str, other: &str| {
        let others: HashSet<_> = other.lines().collect();
        let own: Vec<_> = one.lines().filter(|line| !others.contains(line)).collect();
        known.name_in(&own.join("\n"))
    };
    Ok(only_in(&after, &before).filter(|name| only_in(&before, &after) != Some(name)))
}
