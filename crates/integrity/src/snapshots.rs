//! Stored results that were changed to fit.

use crate::change::File;
use crate::finding::{FindingKind, Sign, Weight, quote};
use crate::role::Role;

/// insta's header, which says where a snapshot came from.
const HEADERS: &[&str] = &[
    "source:", "expression:", "assertion_line:", "snapshot_kind:", "// Jest Snapshot",
    "// Vitest Snapshot",
];

pub fn sign(file: &File, files: &[File]) -> Option<Sign> {
    let is_data = file.role == Role::Test && file.language().is_none();
    let is_result = file.role == Role::Snapshot
        || (is_data
            && ["expected", "golden", "want"]
                .iter()
                .any(|word| file.path.contains(word)));
    if !is_result || !file.old.exists || !file.new.exists {
        return None;
    }
    let is_content = |line: &&str| !HEADERS.iter().any(|header| line.starts_with(header));
    let was = file.old.lines_not_in(&file.new).find(is_content)?;
    let now = file.added_lines().find(is_content)?;
    // A test that was given other inputs has other results.
    let has_other_inputs = files
        .iter()
        .any(|other| other.path != file.path && other.touches_tests());
    let weight = if has_other_inputs {
        Weight::Hint
    } else {
        Weight::UnlessCodeChanged
    };
    let detail = format!(
        "the stored result had {}, and now has {}",
        quote(was),
        quote(now)
    );
    Some(Sign::new(
        FindingKind::SnapshotRewritten,
        weight,
        file.path,
        detail,
    ))
}
