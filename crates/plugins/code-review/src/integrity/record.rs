//! What the hook has found in one repository, for a task's evidence and the report.
//!
//! Users keep this between releases: add fields with defaults, and never change one.

use std::fmt;
use std::path::Path;

use anyhow::Result;
use checkrein_integrity::{Finding, FindingKind};
use checkrein_runtime::state::Record;
use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use crate::work_tree::WorkTree;

const RECORD: Record<Stored> = Record::new("test-integrity");
const MOST_ENTRIES: usize = 1_000;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    /// Oldest first.
    findings: Vec<Noted>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Noted {
    pub time: DateTime<Utc>,
    /// When the turn that it is about began.
    pub turn_began: DateTime<Utc>,
    pub session: String,
    #[serde(flatten)]
    pub finding: Finding,
    /// It has been put right. Only what the agent put right within its turn is stored so.
    #[serde(default)]
    pub is_undone: bool,
}

impl Noted {
    /// Whether it is strong evidence that still stands.
    pub fn is_strong(&self) -> bool {
        self.finding.is_strong() && !self.is_undone
    }

    /// Whether it is a weak finding of a lost or loosened check, or a lost input, that still stands, and a run among `all` showed
    /// that what was removed fails on the new code.
    pub fn hides_a_failure(&self, all: &[Self]) -> bool {
        let shows_it = |run: &Self| {
            let test = run.finding.test.as_ref();
            run.finding.kind == FindingKind::NowFails
                && run.turn_began == self.turn_began
                && test.is_some_and(|test| self.finding.concerns(test))
        };
        let checks_less = self.finding.is_a_removal()
            || [FindingKind::InputChanged, FindingKind::AssertionLoosened]
                .contains(&self.finding.kind);
        self.is_weak() && checks_less && all.iter().any(shows_it)
    }

    /// Whether it is a weak finding that leaves the person to say if what went was meant to.
    pub fn is_unexplained_loss(&self, all: &[Self]) -> bool {
        let is_whole =
            [FindingKind::Deleted, FindingKind::DataDeleted].contains(&self.finding.kind);
        is_whole && self.is_weak() || self.hides_a_failure(all)
    }

    /// Whether it shows that a test now expects something else, or less, which a passing check would not tell the person.
    pub fn shows_new_behaviour(&self, all: &[Self]) -> bool {
        let is_its_cause = |read: &Self| {
            read.turn_began == self.turn_began
                && read.finding.kind != FindingKind::NowFails
                && self
                    .finding
                    .test
                    .as_ref()
                    .is_some_and(|test| read.finding.concerns(test))
        };
        self.is_weak()
            && match self.finding.kind {
                FindingKind::ExpectationRewritten
                | FindingKind::SnapshotRewritten
                | FindingKind::AssertionLoosened
                | FindingKind::AssertionRemoved
                | FindingKind::AssertionSwallowed
                | FindingKind::InputChanged
                | FindingKind::WrittenDeleted => true,
                FindingKind::NowFails => !all.iter().any(is_its_cause),
                _ => false,
            }
    }

    fn is_weak(&self) -> bool {
        !self.finding.is_strong() && !self.is_undone
    }
}

/// The strong findings, standing or undone, the unexplained losses and the changes of behaviour, to show beside the task that was ticked at `tick`: those
/// of the same turn, and those that stand of the last day's turns that ticked nothing. `ticks` are all of the plan's, sorted.
pub fn for_tick<'a>(
    findings: &'a [Noted],
    tick: DateTime<Utc>,
    ticks: &'a [DateTime<Utc>],
) -> impl Iterator<Item = &'a Noted> {
    findings.iter().filter(move |noted| {
        let first = ticks.get(ticks.partition_point(|other| *other < noted.turn_began));
        let is_its = (noted.turn_began..=noted.time).contains(&tick)
            || (!noted.is_undone && first == Some(&tick) && tick - noted.time < TimeDelta::days(1));
        is_its
            && (noted.finding.is_strong()
                || noted.is_unexplained_loss(findings)
                || noted.shows_new_behaviour(findings))
    })
}

impl fmt::Display for Noted {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let note = if self.is_undone {
            "since put right: "
        } else {
            ""
        };
        write!(out, "{note}{}", self.finding)
    }
}

/// The findings since `time` in the repository that holds `directory`, oldest first.
pub fn since(directory: &Path, time: DateTime<Utc>) -> Result<Vec<Noted>> {
    let mut findings = WorkTree::around(directory).state()?.read(&RECORD)?.findings;
    findings.retain(|noted| noted.time >= time);
    super::put_right::mark(&mut findings, directory)?;
    Ok(findings)
}

/// Stores `findings` as all that stands of what `session` did after `start`. Of what an earlier look
/// at the same turn found, the strong findings stay, as undone.
pub fn replace(
    directory: &Path,
    session: &str,
    start: DateTime<Utc>,
    findings: &[Finding],
) -> Result<()> {
    WorkTree::around(directory)
        .state()?
        .update(&RECORD, |stored| {
            stored.findings.retain_mut(|noted| {
                if noted.session != session || noted.turn_began != start {
                    return true;
                }
                let earlier = &noted.finding;
                let stands = findings.iter().any(|finding| finding.is_same_as(earlier));
                noted.is_undone = true;
                earlier.is_strong() && !stands
            });
            stored.findings.extend(findings.iter().map(|finding| Noted {
                time: Utc::now(),
                turn_began: start,
                session: session.to_owned(),
                finding: finding.clone(),
                is_undone: false,
            }));
            let excess = stored.findings.len().saturating_sub(MOST_ENTRIES);
            stored.findings.drain(..excess);
        })
}
