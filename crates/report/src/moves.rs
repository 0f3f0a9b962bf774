//! Where a run moved git's refs, HEAD and stash.

use std::collections::BTreeMap;
use std::path::PathBuf;

use checkrein_timeline::{Fact, GitChange, Step};

/// Each from its first value to its last.
pub type Moves = BTreeMap<Fact, GitChange>;

/// By repository.
pub fn of<'a>(steps: impl IntoIterator<Item = &'a Step>) -> BTreeMap<PathBuf, Moves> {
    let mut moves = BTreeMap::<_, Moves>::new();
    for change in steps.into_iter().flat_map(|step| &step.git) {
        if matches!(change.fact, Fact::Ref(_) | Fact::Head | Fact::Stash) {
            let of_repository = moves.entry(change.repository.clone()).or_default();
            let whole = of_repository
                .entry(change.fact.clone())
                .or_insert_with(|| change.clone());
            whole.after.clone_from(&change.after);
        }
    }
    moves
}
