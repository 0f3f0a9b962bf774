use checkrein_base::text;
use checkrein_git::Checkout;
use checkrein_runtime::state::Folder;
use checkrein_runtime::state::Record;
use checkrein_runtime::{Context, Deed, Effect, Outcome, Result, What};
use checkrein_snapshots::{self as snapshots, Gap, Options, Saved};

use crate::snapshot_settings::SnapshotSettings;

const TURN_START: &str = "turn start";

pub fn decide(context: &Context) -> Result<Outcome> {
    let project = &context.project;
    let own_worktree = project
        .checkout
        .iter()
        .filter(|checkout| checkout.is_linked_worktree());
    let all = || project.checkouts.iter().collect();
    let (why, checkouts): (_, Vec<_>) = match context.event.what {
        _ if context.is_rehearsal() => return Ok(Outcome::silent()),
        What::Prompt { from_person, .. } if from_person => (TURN_START, all()),
        What::TurnEnd { .. } => ("stop", all()),
        What::TurnFailed { .. } => ("failed turn", all()),
        What::SessionEnd { .. } => ("session end", all()),
        What::SubagentEnd { .. } => ("subagent end", own_worktree.collect()),
        _ => return Ok(Outcome::silent()),
    };
    let options = Options::from(context.settings::<SnapshotSettings>()?);
    let (mut outcome, mut made) = (Outcome::silent(), Vec::new());
    for checkout in checkouts {
        match save(checkout, why, &options) {
            Ok(saved) => {
                for line in unmentioned_gaps(context, checkout, &saved.gaps) {
                    outcome = outcome.tell_user(format!("checkrein snapshot: {line}"));
                }
                made.extend(saved.is_new.then_some(saved.snapshot.name));
            }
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

fn save(checkout: &Checkout, why: &str, options: &Options) -> Result<Saved> {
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
    const RECORD: Record<std::collections::BTreeSet<String>> = Record::new("snapshot-gaps");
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
