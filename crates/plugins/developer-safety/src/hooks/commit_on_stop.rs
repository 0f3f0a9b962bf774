//! Saves uncommitted work as a commit that plain git can read.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use checkrein_base::text;
use checkrein_git::Checkout;
use checkrein_runtime::state::{Folder, Record};
use checkrein_runtime::{Context, Deed, Effect, Outcome, Result, Tool, What};
use checkrein_timeline::snapshots::{self, Gap, Options, Saved};
use checkrein_timeline::{By, Id, Point, Query, Timeline};
use serde::{Deserialize, Serialize};

use crate::snapshot_settings::SnapshotSettings;

const TURN_START: &str = "turn start";
/// Asked about more paths than this, git is no faster than it is for all.
const MOST_PATHS: usize = 100;
const LAST_SAVE: Record<Option<LastSave>> = Record::new("last-auto-save");

/// How things stood at the last save, so that the timeline can say what to look at for the next.
#[derive(Serialize, Deserialize)]
struct LastSave {
    point: Point,
    repository: Id,
    options: Options,
    /// The snapshot, if the work tree was dirty.
    name: Option<String>,
    dirty: BTreeSet<String>,
}

pub fn decide(context: &Context) -> Result<Outcome> {
    let project = &context.project;
    let own_worktree = || {
        project
            .checkout
            .iter()
            .filter(|checkout| checkout.is_linked_worktree())
            .collect()
    };
    let all = || project.checkouts.iter().collect();
    let (why, checkouts): (_, Vec<_>) = match &context.event.what {
        _ if context.is_rehearsal() => return Ok(Outcome::silent()),
        What::Prompt { from_person, .. } if *from_person => (TURN_START, all()),
        What::TurnEnd { .. } => ("stop", all()),
        What::TurnFailed { .. } => ("failed turn", all()),
        What::SessionEnd { .. } => ("session end", all()),
        What::SubagentEnd { .. } => ("subagent end", own_worktree()),
        What::BeforeTool(call) if matches!(call.tool, Tool::RemoveWorktree { .. }) => {
            ("worktree removal", own_worktree())
        }
        _ => return Ok(Outcome::silent()),
    };
    if checkouts.is_empty() {
        return Ok(Outcome::silent());
    }
    let options = Options::from(context.settings::<SnapshotSettings>()?);
    // If the timeline fails, its own hook says so, and a snapshot matters all the more.
    let has_timeline = checkrein_observer::hears_every_call(&context.event.session)
        && checkrein_observer::is_on(project);
    let timeline = has_timeline
        .then(|| observe(context).ok())
        .flatten()
        .flatten();
    let (mut outcome, mut made) = (Outcome::silent(), Vec::new());
    for checkout in checkouts {
        let saved = match timeline
            .as_ref()
            .filter(|timeline| covers(timeline, checkout))
        {
            Some(timeline) => forget_needless_mark(context, timeline, checkout)
                .and_then(|()| save_what_changed(timeline, checkout, why, &options)),
            None => save_alone(checkout, why, &options).map(|saved| {
                // With the timeline, what a snapshot leaves out is held there.
                for line in unmentioned_gaps(context, checkout, &saved.gaps) {
                    outcome = std::mem::take(&mut outcome)
                        .tell_user(format!("checkrein snapshot: {line}"));
                }
                Some(saved)
            }),
        };
        match saved {
            Ok(saved) => made.extend(
                saved
                    .filter(|saved| saved.is_new)
                    .map(|saved| saved.snapshot.name),
            ),
            Err(error) => context.notify_once(format!(
                "commit-on-stop could not save {}: {error:#}",
                text::path(&checkout.root)
            )),
        }
    }
    if made.is_empty() {
        return Ok(outcome);
    }
    let gaps = outcome.for_user.as_ref().map(|gaps| format!("\n{gaps}"));
    let reason = format!("{} ({why}){}", made.join(", "), gaps.unwrap_or_default());
    Ok(outcome.record(Deed::Saved, reason))
}

fn observe(context: &Context) -> Result<Option<Timeline>> {
    let timeline = checkrein_observer::observe(context)?;
    // The timeline has no reason of its own to look then.
    if let (Some(timeline), What::SessionEnd { .. }) = (&timeline, &context.event.what) {
        timeline.look()?;
    }
    Ok(timeline)
}

fn covers(timeline: &Timeline, checkout: &Checkout) -> bool {
    timeline.root() == checkout.root && !timeline.is_shared_folder()
}

/// The mark of a turn's start goes once the timeline knows that turn, or a later one that changed anything.
fn forget_needless_mark(context: &Context, timeline: &Timeline, checkout: &Checkout) -> Result<()> {
    let Some(marked) = snapshots::turn_start_time(checkout) else {
        return Ok(());
    };
    let turn = timeline
        .turn(&context.event.session)?
        .filter(|turn| turn.prompt.is_some());
    // The two hooks of one prompt run in either order.
    let is_this_turns =
        turn.is_some_and(|turn| SystemTime::from(turn.time) < marked + Duration::from_secs(5));
    let is_over = !matches!(context.event.what, What::Prompt { .. });
    if is_this_turns && is_over
        || timeline
            .last_step_time(By::Agent)?
            .is_some_and(|time| marked < time.into())
    {
        snapshots::forget_turn_start(checkout)?;
    }
    Ok(())
}

/// Asks git only about the files that were dirty or have changed since. `None` if none has.
fn save_what_changed(
    timeline: &Timeline,
    checkout: &Checkout,
    why: &str,
    options: &Options,
) -> Result<Option<Saved>> {
    let state = Folder::project(&checkout.root)?;
    let (point, repository) = (timeline.now()?, timeline.repository_digest(&checkout.root)?);
    let last = state.read(&LAST_SAVE)?.filter(|last| {
        let is_kept = last
            .name
            .as_ref()
            .is_none_or(|name| snapshots::exists(checkout, name));
        last.repository == repository
            && last.options == *options
            && timeline.store().limits.exclude.is_empty()
            && is_kept
    });
    if last.as_ref().is_some_and(|last| last.point == point) {
        return Ok(None);
    }
    let only = last.and_then(|last| paths_to_ask_about(timeline, last));
    let saved = snapshots::save_within(checkout, only.as_deref(), why, options)?;
    let dirty = saved
        .dirty
        .iter()
        .map(|path| path.to_str().map(str::to_owned));
    let last = dirty
        .take(MOST_PATHS + 1)
        .collect::<Option<_>>()
        .map(|dirty| LastSave {
            point,
            repository,
            options: options.clone(),
            name: Some(saved.snapshot.name.clone()).filter(|name| name.starts_with("auto-save/")),
            dirty,
        });
    state.write(&LAST_SAVE, &last)?;
    Ok(Some(saved))
}

/// `None` if git must look at everything.
fn paths_to_ask_about(timeline: &Timeline, last: LastSave) -> Option<Vec<String>> {
    let since = Query {
        since: Some(last.point),
        path: Some(timeline.root().to_owned()),
        ..Query::default()
    };
    let mut paths = last.dirty;
    for change in timeline
        .changes(&since)
        .ok()?
        .iter()
        .filter(|change| !change.is_folder())
    {
        let path: PathBuf = change.path.strip_prefix(timeline.root()).ok()?.into();
        let is_a_rule = [".gitignore", ".gitattributes", ".git"]
            .iter()
            .any(|name| path.ends_with(name));
        let is_nested = Checkout::discover(change.path.parent()?)?.root != timeline.root();
        if is_a_rule || is_nested || paths.len() > MOST_PATHS {
            return None;
        }
        paths.insert(path.into_os_string().into_string().ok()?);
    }
    (1..=MOST_PATHS)
        .contains(&paths.len())
        .then(|| Vec::from_iter(paths))
}

/// Without a timeline, the snapshot at the start of the turn is where `undo` goes.
fn save_alone(checkout: &Checkout, why: &str, options: &Options) -> Result<Saved> {
    if why != TURN_START {
        return snapshots::save(checkout, why, options);
    }
    snapshots::mark_turn_start(checkout, None)?;
    let saved = snapshots::save(checkout, why, options)?;
    snapshots::mark_turn_start(checkout, Some(&saved.snapshot))?;
    Ok(saved)
}

/// Each gap is named once for as long as it lasts.
fn unmentioned_gaps(context: &Context, checkout: &Checkout, gaps: &[Gap]) -> Vec<String> {
    const RECORD: Record<BTreeSet<String>> = Record::new("snapshot-gaps");
    let key = |gap: &Gap| format!("{:?} {}", gap.kind, gap.path.display());
    let state = Folder::project(&checkout.root);
    if gaps.is_empty() && !state.as_ref().is_ok_and(|state| state.has(&RECORD)) {
        return Vec::new();
    }
    let mentioned = state.and_then(|state| {
        if context.can(Effect::TellUser) {
            state.update(&RECORD, |known| {
                std::mem::replace(known, gaps.iter().map(key).collect())
            })
        } else {
            state.read(&RECORD)
        }
    });
    let mentioned = mentioned.unwrap_or_default();
    Gap::describe(gaps.iter().filter(|gap| !mentioned.contains(&key(gap))))
}
