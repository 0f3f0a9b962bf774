//! What the agent's own test runs showed, whichever command it used and whichever tests it picked.

use std::collections::BTreeSet;
use std::path::PathBuf;

use checkrein_base::{secrets, text};
use checkrein_runtime::state::{Folder, Record};
use checkrein_runtime::{Context, Result};
use checkrein_timeline::{Point, Timeline};
use checkrein_tooling::{Counts, TestReport};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::ledger::Run;

const RECORD: Record<Vec<Sighting>> = Record::new("test-runs");
const MOST_SIGHTINGS: usize = 200;
const MOST_NAMES: usize = 100;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sighting {
    /// The root of the timeline that `point` is in.
    pub root: PathBuf,
    pub point: Point,
    pub time: DateTime<Utc>,
    /// Empty for a run that passed, or of which only the counts were shown.
    pub failed: Vec<String>,
    pub command: String,
    pub counts: Option<Counts>,
}

impl Sighting {
    /// `None` for a failure that names no test.
    pub fn of(run: &Run) -> Option<Self> {
        let (root, point) = run.point.clone()?;
        (run.passed || !run.failures.is_empty()).then(|| Self {
            root,
            point,
            time: run.time,
            failed: run.failures.clone(),
            command: run.command.clone(),
            counts: run.counts,
        })
    }

    pub fn is_red(&self) -> bool {
        !self.failed.is_empty() || has_failures(self.counts)
    }

    pub fn may_fail_any(&self, tests: &BTreeSet<String>) -> bool {
        let is_nameless = self.failed.is_empty() && self.is_red();
        is_nameless || self.failed.iter().any(|name| tests.contains(name))
    }
}

fn has_failures(counts: Option<Counts>) -> bool {
    counts.is_some_and(|counts| counts.failed > 0)
}

/// Whether test-integrity is at work in this session, and so has a use for them.
pub fn are_wanted(context: &Context) -> bool {
    let session = context.session();
    session.is_ok_and(|session| session.has(&super::MEMORY))
}

/// Keeps what `output` says of tests, if it is a runner's.
pub fn note<'a>(
    context: &Context,
    output: &str,
    timeline: impl FnOnce() -> Result<&'a Timeline>,
) -> Result<()> {
    let report = TestReport::read(output);
    if report.failed.is_empty() && !has_failures(report.counts) && !report.shows_pass() {
        return Ok(());
    }
    let (timeline, names) = (timeline()?, report.failed.iter().take(MOST_NAMES));
    let command = context.event.call().map(|call| call.summary());
    let sighting = Sighting {
        root: timeline.root().to_owned(),
        point: timeline.now()?,
        time: Utc::now(),
        failed: names
            .map(|name| secrets::mask(&text::shorten(name, 500)))
            .collect(),
        command: secrets::masked_excerpt(&command.unwrap_or_default(), 200),
        counts: report.counts,
    };
    context.session()?.update(&RECORD, |all| {
        all.push(sighting);
        all.drain(..all.len().saturating_sub(MOST_SIGHTINGS));
    })
}

/// The oldest first.
pub fn all(session: &str) -> Result<Vec<Sighting>> {
    Folder::session(session)?.read(&RECORD)
}
