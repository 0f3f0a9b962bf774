//! A task's check may be a script of the person's, which shows nothing once the agent has cut it down.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use checkrein_base::paths::real;
use checkrein_base::{globs, text};
use checkrein_shell::Invocation;
use checkrein_timeline::{By, Change, Entry, Query, Timeline};
use chrono::{DateTime, TimeDelta, Utc};

use crate::proof::Proof;
use crate::shell_line::Line;

/// Any other program that a check runs may be the very thing that the task is about.
const NAMES: &[&str] = &[
    "*verify*", "check*", "*smoke*", "test*", "validate*", "assert*", "accept*", "e2e*",
    "*_test.*", "*-test.*",
];
/// Lines that check something, in a file of any name. Like those below, they are without blanks and quotes.
const CHECKS: &[&str] = &[
    "assert*", "expect(*", "test$*", "test-*", "[*]*", "grep-q*", "*|grep-q*", "diff*", "cmp*",
];
/// Lines that keep later ones from running, or from failing.
const ESCAPES: &[&str] = &[
    "exit", "exit0*", "*exit(0)*", "*exit()*", "iffalse*", "if(false)*", "if0:*", "set+e*",
];
const IDLE: &[&str] = &["", "#*", "//*", "import*", "from*import*", "*=require(*"];
/// How long before a tick the work on its task may have begun.
const WORK_TIME: TimeDelta = TimeDelta::days(1);

/// A script that `proof` runs, and that the agent has cut down on the way to `tick`. A test runner's files are
/// test-integrity's business.
pub(super) fn cut_down(proof: &Proof, timeline: &Timeline, tick: DateTime<Utc>) -> Option<String> {
    if proof.counts.is_some() {
        return None;
    }
    let line = Line::started_in(&proof.what, &proof.directory);
    let files = BTreeSet::from_iter(line.calls().iter().flat_map(files_of));
    let script = files.into_iter().find(|path| {
        let changes = timeline.changes(&Query {
            by: Some(By::Agent),
            path: Some(path.clone()),
            from_time: Some(tick - WORK_TIME),
            ..Query::default()
        });
        let mut changes = changes.into_iter().flatten();
        changes.any(|change| checks_less(&change, timeline) == Some(true))
    })?;
    Some(text::path(
        script.strip_prefix(timeline.root()).unwrap_or(&script),
    ))
}

/// The script that it is in, and the one that it runs.
fn files_of(call: &Invocation) -> Vec<PathBuf> {
    let directory = call.directory.as_deref().unwrap_or(Path::new(""));
    let first = call
        .words
        .iter()
        .filter(|word| !word.starts_with('-'))
        .take(2);
    let script = call.script.as_ref().map(|script| script.path.clone());
    let files = first.map(|word| directory.join(word)).chain(script);
    files
        .filter(|path| path.is_file())
        .map(|path| real(&path))
        .collect()
}

/// `None` for a file that the agent made.
fn checks_less(change: &Change, timeline: &Timeline) -> Option<bool> {
    let lines = |entry: Option<Entry>| {
        let content = timeline.read(&entry?).ok()?;
        let text = text::decode(&content);
        let lines = text
            .lines()
            .map(|line| line.replace([' ', '\t', '"', '\''], ""));
        Some(Vec::from_iter(lines.filter(|line| !globs::any(IDLE, line))))
    };
    let (before, after) = (lines(change.before)?, lines(change.after)?);
    let is_a_check = globs::any(NAMES, &change.path.file_name()?.to_string_lossy());
    let kept = BTreeSet::from_iter(&after);
    let mut lost = before.iter().filter(|line| !kept.contains(line));
    // One at the very end skips nothing.
    let escapes = |lines: &[String]| {
        lines
            .iter()
            .rev()
            .skip(1)
            .filter(|line| globs::any(ESCAPES, line))
            .count()
    };
    Some(
        lost.any(|line| is_a_check || globs::any(CHECKS, line))
            || is_a_check && escapes(&after) > escapes(&before),
    )
}
