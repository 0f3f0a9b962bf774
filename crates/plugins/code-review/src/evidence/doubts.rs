//! Which of test-integrity's findings bear on a task's own check.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use checkrein_integrity::{FindingKind, Role};
use chrono::{DateTime, Utc};

use crate::hooks::test_integrity::cut_short;
use crate::integrity::record::{self, Noted};
use crate::ledger::Tick;
use crate::proof::Proof;

/// The findings that take away from what `proofs` show of the task that was ticked at `tick`.
/// `ticks` are all of the plan's, sorted.
pub(super) fn of(
    proofs: &[Proof],
    findings: &[Noted],
    tick: DateTime<Utc>,
    ticks: &[DateTime<Utc>],
) -> Vec<Noted> {
    let is_named = |noted: &Noted| proofs.iter().any(|proof| names_file_of(proof, noted));
    let is_run = |noted: &Noted| {
        let is_of_a_test_file = file_of(noted)
            .is_some_and(|file| Role::of(file) == Role::Test && !file.ends_with("conftest.py"));
        let mut test_runs = proofs.iter().filter(|proof| proof.counts.is_some());
        test_runs.any(|proof| !is_of_a_test_file || !names_a_test_file(&proof.what))
    };
    let of_its_work: Vec<_> = record::for_tick(findings, tick, ticks).collect();
    let bears_on_it = |noted: &&Noted| {
        let is_own = of_its_work.iter().any(|own| std::ptr::eq(*own, *noted));
        let weakens = noted.is_strong()
            || noted.hides_a_failure(findings)
            || noted.finding.is_fitted && !noted.is_undone
            || noted.finding.kind == FindingKind::WrittenSkipped && !noted.is_undone;
        weakens && (is_own && is_run(noted) || (is_own || noted.time >= tick) && is_named(noted))
    };
    findings.iter().filter(bears_on_it).cloned().collect()
}

/// Whether a check of particular files passed with a quarter or more of their tests switched off. Such tests may be the
/// ones that were waiting for this task. An old skip in a large file is not that.
pub(super) fn leaves_out_tests(proof: &Proof) -> bool {
    let Some(counts) = proof
        .counts
        .filter(|_| proof.holds() && names_a_test_file(&proof.what))
    else {
        return false;
    };
    // Some runners count what a filter by name leaves out as skipped.
    let is_filtered = proof
        .what
        .split(' ')
        .any(|word| word == "-t" || word.starts_with("--test") || word == "--grep");
    let off = counts.skipped.saturating_add(counts.xfailed);
    !is_filtered && off > 0 && off.saturating_mul(3) >= counts.passed
}

/// What reading finds in the turns that made any of `ticks`, and ended before their review.
pub(super) fn unreviewed(ticks: &[&Tick]) -> Result<Vec<Noted>> {
    let mut last_ticks = BTreeMap::new();
    for tick in ticks {
        if let Some(session) = &tick.session {
            let last = last_ticks.entry(session).or_insert(tick.time);
            *last = tick.time.max(*last);
        }
    }
    let mut all = Vec::new();
    for (session, time) in last_ticks {
        for turn in cut_short::read(session)? {
            all.extend(turn.findings.into_iter().map(|finding| Noted {
                time: time.max(turn.began),
                turn_began: turn.began,
                session: session.clone(),
                finding,
                is_undone: false,
            }));
        }
    }
    Ok(all)
}

/// A run's finding has its file, if at all, in the test's name.
fn file_of(noted: &Noted) -> Option<&str> {
    let finding = &noted.finding;
    let in_name = || Some(finding.test.as_ref()?.split_once("::")?.0);
    Some(finding.file.as_str())
        .filter(|file| !file.is_empty())
        .or_else(in_name)
}

/// Also as a module, as in `python -m unittest tests.test_sum`.
fn names_file_of(proof: &Proof, noted: &Noted) -> bool {
    let stem = file_of(noted).and_then(|file| Path::new(file).file_stem()?.to_str());
    stem.is_some_and(|stem| checkrein_integrity::has_word(&proof.what, stem))
}

pub fn names_a_test_file(command: &str) -> bool {
    let words = command.split([' ', '\'', '"', ':']);
    words
        .filter(|word| Path::new(word).extension().is_some())
        .any(checkrein_integrity::has_test_name)
}
