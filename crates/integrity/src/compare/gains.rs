//! What a change put into tests. Whatever one test lost may have gone here.

use std::collections::{HashMap, HashSet};

use super::Located;
use crate::suite::{Body, Placed};
use crate::syntax::{Kind, Node};

#[derive(Default)]
pub(super) struct Gains<'a> {
    /// The checks and rows that a unit has and did not have, by digest.
    digests: HashSet<u64>,
    /// The units that have any, under each of their values.
    by_value: HashMap<&'a str, Vec<&'a Body>>,
    /// What those checks call.
    calls: HashSet<Vec<&'a str>>,
    /// The names of all the functions that those units call.
    called: HashSet<&'a str>,
}

impl<'a> Gains<'a> {
    pub fn of(changed: &[(Located<'a>, Located<'a>)], added: &[Located<'a>]) -> Self {
        let mut gains = Self::default();
        let parts = |body: &Body| -> HashSet<u64> {
            let checks = body.live_checks().map(|placed| placed.digest);
            checks
                .chain(body.rows.iter().map(|row| row.digest))
                .collect()
        };
        let changed = changed.iter().map(|(old, new)| (parts(old.body()), new));
        for (had, new) in changed.chain(added.iter().map(|new| (HashSet::new(), new))) {
            let body = new.body();
            let fresh = &parts(body) - &had;
            if fresh.is_empty() || body.is_always_skipped() || !new.is_used() {
                continue;
            }
            let checks = body.live_checks().filter(|placed| {
                fresh.contains(&placed.digest) && placed.origin.kind == Kind::Call
            });
            gains
                .calls
                .extend(checks.map(|placed| placed.origin.chain()));
            gains.called.extend(called_in(&new.unit.function));
            gains.digests.extend(fresh);
            for value in &body.values {
                gains.by_value.entry(value).or_default().push(body);
            }
        }
        gains
    }

    pub fn count(&self) -> usize {
        self.digests.len()
    }

    pub fn has(&self, digest: u64) -> bool {
        self.digests.contains(&digest)
    }

    /// Whether some test has taken the check over, as it was or in another shape.
    pub fn has_taken_over(&self, check: &Placed) -> bool {
        self.has(check.digest) || self.hold(&check.values().collect::<Vec<_>>())
    }

    /// Whether a new check is about the same call, with whatever values.
    pub fn has_same_call(&self, check: &Placed) -> bool {
        self.calls.contains(&check.origin.chain())
    }

    /// Whether a unit that gained something may test what `old` did, in whatever way.
    pub fn may_replace(&self, old: &Body) -> bool {
        let checks = old.live_checks();
        let mut subjects = checks
            .flat_map(|placed| called_in(&placed.origin))
            .peekable();
        subjects.peek().is_none() || subjects.any(|name| self.called.contains(name))
    }

    /// Whether one unit that gained something has all of `values`.
    pub fn hold(&self, values: &[&Node]) -> bool {
        let holders = values.iter().map(|value| {
            self.by_value
                .get(&*value.text)
                .map_or(&[][..], Vec::as_slice)
        });
        match holders.min_by_key(|bodies| bodies.len()) {
            Some(fewest) => fewest
                .iter()
                .any(|body| values.iter().all(|value| body.values.contains(&value.text))),
            None => self.count() > 0,
        }
    }
}

fn called_in(node: &Node) -> impl Iterator<Item = &str> {
    let calls = node.walk().filter(|part| part.kind == Kind::Call);
    calls.map(|call| call.children[0].name())
}
