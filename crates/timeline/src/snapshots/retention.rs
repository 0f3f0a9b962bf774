//! Which snapshots are dropped. A work tree only ever evicts its own.

use anyhow::Result;
use checkrein_base::os;
use checkrein_git::Checkout;
use chrono::{NaiveDateTime, TimeDelta, Utc};
use git2::Repository;

use crate::snapshots::store::{self, BRANCHES};
use crate::snapshots::{Options, Snapshot, snapshot, turn_start};

/// Beyond the newest few, a snapshot is kept for this long.
const YOUNG: TimeDelta = TimeDelta::days(7);
/// However young they are.
const MOST: usize = 1_000;
const OF_REMOVED_WORKTREE: TimeDelta = TimeDelta::days(90);

/// `references` are the newest first.
pub(crate) fn prune(
    checkout: &Checkout,
    repository: &Repository,
    references: Vec<String>,
    options: &Options,
) -> Result<()> {
    let is_young = |reference: &String| {
        let second = snapshot::stamp_of(reference)
            .split('-')
            .next()
            .unwrap_or_default();
        NaiveDateTime::parse_from_str(second, store::SECOND)
            .is_ok_and(|time| Utc::now() - time.and_utc() < YOUNG)
    };
    // The names tell that nothing is due, so no commit need be read.
    if references.len() <= options.keep
        || references.len() <= MOST && references.iter().all(is_young)
    {
        return Ok(());
    }
    let own = snapshot::worktree_name(checkout);
    let undo_target = turn_start(checkout)
        .ok()
        .flatten()
        .and_then(|start| start.commit);
    let mut own_seen = 0;
    for reference in references {
        let Ok(snapshot) = Snapshot::read(repository, &reference) else {
            continue;
        };
        let age = Utc::now() - snapshot.time;
        let expired = match snapshot.worktree.as_deref() {
            Some(worktree) if worktree == own => {
                own_seen += 1;
                own_seen > options.keep.max(1) && (age > YOUNG || own_seen > MOST.max(options.keep))
            }
            None | Some(".") => false,
            Some(other) => {
                age > OF_REMOVED_WORKTREE
                    && !checkout.common_dir.join("worktrees").join(other).exists()
            }
        };
        if expired && snapshot.commit != undo_target {
            let mut delete = if reference.starts_with(BRANCHES) {
                // This form refuses a branch that is checked out.
                checkout.git(["branch", "-D", &snapshot.name])
            } else {
                checkout.git(["update-ref", "-d", &reference])
            };
            os::detached(&mut delete.command);
            delete.output()?;
        }
    }
    Ok(())
}
