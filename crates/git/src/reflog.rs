//! Which commits were made in a checkout, and did not come with a pull.

use std::collections::HashSet;

use crate::Checkout;

/// By their full ids. `None` if git keeps no log there.
pub fn commits_made(checkout: &Checkout) -> Option<HashSet<String>> {
    let log = checkout.git([
        "log", "-g", "--no-show-signature", "--format=%H %gs", "HEAD", "--",
    ]);
    let log = log.text().ok().filter(|log| !log.is_empty())?;
    let entries = log.lines().filter_map(|line| line.split_once(' '));
    let made = entries.filter(|(_, deed)| makes_a_commit(deed));
    Some(made.map(|(id, _)| id.to_owned()).collect())
}

/// Whether this entry of the reflog is of a new commit, and not of a move to an existing one.
fn makes_a_commit(deed: &str) -> bool {
    const MOVES: &[&str] = &["checkout", "reset", "clone", "Branch", "checkrein"];
    let action = deed.split(": ").next().unwrap_or(deed);
    let is_move = MOVES.iter().any(|start| action.starts_with(start))
        || ["(start)", "(finish)", "(abort)"]
            .iter()
            .any(|end| action.ends_with(end))
        || deed.to_lowercase().ends_with(": fast-forward");
    !is_move
}
