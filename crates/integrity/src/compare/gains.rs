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
    /// The rows of those units, likewise.
    rows_by_value: HashMap<&'a str, Vec<&'a Node>>,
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
            for row in &body.rows {
                for value in row.literals() {
                    gains
                        .rows_by_value
                        .entry(&value.text)
                        .or_default()
                        .push(row);
                }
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
        let values: Vec<_> = check.values().collect();
        self.has(check.digest)
            || self.hold(&values) && (!values.is_empty() || self.may_test([check]))
    }

    /// Whether one unit that gained something has the values that `check` put in.
    pub fn has_input_of(&self, check: &Placed) -> bool {
        self.hold(&check.inputs())
    }

    /// Whether a new check is about the same call, with whatever values.
    pub fn has_same_call(&self, check: &Placed) -> bool {
        self.calls.contains(&check.origin.chain())
    }

    /// Whether a unit that gained something may test what `checks` did, in whatever way.
    pub fn may_test<'c>(&self, checks: impl IntoIterator<Item = &'c Placed>) -> bool {
        let checks = checks.into_iter();
        let mut subjects = checks
            .flat_map(|placed| called_in(&placed.origin))
            .peekable();
        subjects.peek().is_none() || subjects.any(|name| self.called.contains(name))
    }

    /// Whether one unit that gained something has all of `values`.
    pub fn hold(&self, values: &[&Node]) -> bool {
        if values.is_empty() {
            return self.count() > 0;
        }
        self.holders(values).next().is_some()
    }

    /// The same for the `values` of a row. A long table has most of them somewhere, so one of its rows must have them all.
    pub fn hold_row(&self, values: &[&Node]) -> bool {
        if !self.hold(values) {
            return false;
        }
        // The others have moved from a column into the check.
        let in_rows: Vec<_> = values
            .iter()
            .filter_map(|value| Some((value, self.rows_by_value.get(&*value.text)?)))
            .collect();
        let has_all = |row: &&Node| {
            let own: HashSet<_> = row.literals().map(|value| &value.text).collect();
            in_rows.iter().all(|(value, _)| own.contains(&value.text))
        };
        let fewest = in_rows
            .iter()
            .map(|(_, rows)| rows)
            .min_by_key(|rows| rows.len());
        fewest.is_none_or(|rows| rows.iter().any(has_all))
            || self.holders(values).any(|body| body.rows.is_empty())
    }

    /// Whether one of those units puts the same values into the same function, and is no less exact.
    pub fn has_successor_of(&self, check: &Placed) -> bool {
        let is_as_exact = |new: &Placed| new.check.relation >= check.check.relation;
        self.may_test([check])
            && self
                .holders(&check.inputs())
                .any(|body| body.live_checks().any(is_as_exact))
    }

    fn holders(&self, values: &[&Node]) -> impl Iterator<Item = &'a Body> {
        let of_each = values.iter().map(|value| {
            self.by_value
                .get(&*value.text)
                .map_or(&[][..], Vec::as_slice)
        });
        let fewest = of_each.min_by_key(|bodies| bodies.len());
        let bodies = fewest.unwrap_or_default().iter().copied();
        bodies.filter(|body| values.iter().all(|value| body.values.contains(&value.text)))
    }
}

fn called_in(node: &Node) -> impl Iterator<Item = &str> {
    let calls = node.walk().filter(|part| part.kind == Kind::Call);
    calls.map(|call| call.children[0].name())
}
