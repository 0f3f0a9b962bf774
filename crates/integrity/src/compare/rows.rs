//! What became of each row in a test's table.

use std::collections::{HashMap, HashSet};

use super::{Gains, Located};
use crate::finding::{FindingKind, Sign, Weight};
use crate::syntax::{Kind, Node};

/// The fields that only describe a row.
const LABELS: &[&str] = &[
    "name", "id", "desc", "description", "title", "label", "msg", "reason", "marks",
];
/// How the names of a row's expected values begin.
const EXPECTED: &[&str] = &["out", "expect", "want", "result", "err"];

pub(super) fn compare(old: Located, new: Located, gains: &Gains) -> Vec<Sign> {
    let (before, after) = (old.body(), new.body());
    if after.checks.is_empty() {
        return Vec::new();
    }
    let digests = |rows: &[Node]| -> HashSet<u64> { rows.iter().map(|row| row.digest).collect() };
    let (had, has) = (digests(&before.rows), digests(&after.rows));
    let first_value = |row: &Node| values(row).first().map(|value| value.digest);
    let fresh = after.rows.iter().filter(|row| !had.contains(&row.digest));
    let fresh: HashMap<_, _> = fresh.rev().map(|row| (first_value(row), row)).collect();
    let mut signs = Vec::new();
    for row in before
        .rows
        .iter()
        .filter(|row| !has.contains(&row.digest) && !lives_on(row, gains))
    {
        let was = old.version.quote(row);
        signs.push(match fresh.get(&first_value(row)) {
            Some(other) => {
                let detail = format!(
                    "had the row {was}, which is now {}",
                    new.version.quote(other)
                );
                let kind = if expects_the_same(row, other) {
                    FindingKind::InputChanged
                } else {
                    FindingKind::ExpectationRewritten
                };
                new.sign(kind, Weight::UnlessCodeChanged, detail)
                    .at(other.line)
            }
            None => {
                let is_reworked = after.rows.len() > before.rows.len()
                    || (after.rows.is_empty() && gains.count() > 0);
                let weight = if is_reworked {
                    Weight::Hint
                } else {
                    Weight::UnlessCodeChanged
                };
                new.sign(
                    FindingKind::RowDropped,
                    weight,
                    format!("lost the row {was}"),
                )
            }
        });
    }
    if let Some(filter) = after
        .filters
        .get(before.filters.len())
        .filter(|_| !before.rows.is_empty())
    {
        let filter = new.version.quote(filter);
        // A choice by position follows from no change to the code. A row that is outdated gets deleted.
        let is_by_position = filter.contains("slice(") || filter.contains("[:");
        let weight = if is_by_position {
            Weight::Always
        } else {
            Weight::UnlessCodeChanged
        };
        let detail = format!("now leaves rows out, by {filter}");
        signs.push(new.sign(FindingKind::RowDropped, weight, detail));
    }
    signs
}

/// What a row expects is in the fields that are named so or, with no names, in its last cell.
fn expects_the_same(row: &Node, other: &Node) -> bool {
    let expected = |row: &Node| {
        let is_so_named = |cell: &&Node| {
            let name = || cell.children[0].text.to_lowercase();
            cell.kind == Kind::Pair && EXPECTED.iter().any(|start| name().starts_with(start))
        };
        let last = row.children.last().filter(|cell| cell.kind != Kind::Pair);
        let cells = row.children.iter().filter(is_so_named).chain(last);
        Vec::from_iter(cells.map(|cell| cell.digest))
    };
    let is_flat = |row: &Node| row.kind != Kind::Pair && row.children.len() > 2;
    is_flat(row) && !expected(row).is_empty() && expected(row) == expected(other)
}

pub(super) fn lives_on(row: &Node, gains: &Gains) -> bool {
    gains.has(row.digest) || gains.hold_row(&values(row))
}

fn values(row: &Node) -> Vec<&Node> {
    // In a map of rows, the key is the row's name.
    if let (Kind::Pair, [_, cells]) = (row.kind, &*row.children)
        && cells.kind == Kind::List
    {
        return values(cells);
    }
    if row.is_literal() {
        return vec![row];
    }
    let is_label = |cell: &&Node| {
        cell.kind == Kind::Pair && LABELS.contains(&&*cell.children[0].text.to_lowercase())
    };
    row.children
        .iter()
        .filter(|cell| !is_label(cell))
        .flat_map(Node::literals)
        .collect()
}
