//! A task's check may be a script of the person's, which shows nothing once the agent has cut it down.

use std::collections::HashSet;
use std::path::Path;

use checkrein_base::{globs, text};
use checkrein_timeline::{By, Entry, Query, Timeline};
use chrono::{DateTime, TimeDelta, Utc};

use crate::proof::Proof;

/// Any other program that a check runs may be the very thing that the task is about.
const NAMES: &[&str] = &[
    "verify*", "check*", "smoke*", "test*", "validate*", "assert*", "e2e*", "*_test.*", "*-test.*",
];
/// How long before a tick the work on its task may have begun.
const WORK_TIME: TimeDelta = TimeDelta::days(1);

/// The script that `proof` runs, if the agent has removed or changed a line of it on the way to `tick`.
/// A test runner's files are test-integrity's business.
pub(super) fn cut_down<'a>(
    proof: &'a Proof,
    timeline: &Timeline,
    tick: DateTime<Utc>,
) -> Option<&'a str> {
    let is_a_check = |word: &&str| {
        let name = Path::new(word).file_name().unwrap_or_default();
        proof.counts.is_none() && globs::any(NAMES, &name.to_string_lossy())
    };
    let lines = |entry: Option<Entry>| {
        let content = timeline.read(&entry?).ok()?;
        let text = text::decode(&content);
        let lines = text
            .lines()
            .map(|line| line.replace([' ', '\t', '"', '\''], ""));
        Some(HashSet::<_>::from_iter(
            lines.filter(|line| !line.is_empty() && !line.starts_with('#')),
        ))
    };
    let has_lost_a_line = |word: &&str| {
        let path = checkrein_base::paths::real(&proof.directory.join(word));
        let changes = timeline.changes(&Query {
            by: Some(By::Agent),
            path: Some(path.clone()),
            from_time: Some(tick - WORK_TIME),
            ..Query::default()
        });
        let own = changes
            .into_iter()
            .flatten()
            .find(|change| change.path == path);
        let versions = own.and_then(|change| lines(change.before).zip(lines(change.after)));
        versions.is_some_and(|(before, after)| !before.is_subset(&after))
    };
    let words = proof.what.split([' ', '\'', '"']);
    words.filter(is_a_check).find(has_lost_a_line)
}
