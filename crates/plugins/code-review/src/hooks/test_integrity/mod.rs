//! At the end of a turn, compares the tests with how they were. It holds the turn once on strong
//! evidence, and tells the person how that came out.

mod authorship;
pub mod cut_short;
mod examination;
mod messages;
pub mod sightings;
mod unmarked_skips;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use checkrein_base::text;
use checkrein_git::Checkout;
use checkrein_runtime::state::{Folder, Record};
use checkrein_runtime::{Context, Deed, Details, Effect, Outcome, Result, TaskKind, What};
use checkrein_timeline::Point;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use self::examination::Examination;
use crate::files::Files;
use crate::integrity::{Finding, record};

const MEMORY: Record<Memory> = Record::new("test-integrity");

#[derive(Serialize, Deserialize)]
struct Findings {
    findings: Vec<Finding>,
}

impl Details for Findings {
    const HOOK: &str = crate::TEST_INTEGRITY.name;
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Memory {
    /// By work tree, how the turn found it.
    starts: BTreeMap<PathBuf, Start>,
    /// This hook has yet to let the turn end. After an interrupt it stays so, into the next.
    is_open: bool,
    /// What this turn was held over.
    held: Vec<Finding>,
    /// What the person was last told, since another hook can make a turn end several times.
    told: Option<String>,
    /// For a host that cannot show the person anything as a turn ends.
    untold: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Start {
    /// `None` if the timeline did not see the turn begin here.
    point: Option<Point>,
    time: DateTime<Utc>,
    head: Option<String>,
    /// Earlier sessions, whose unreviewed changes this turn answers for too.
    taken_over: Vec<String>,
    /// Each state of the files in which this turn tried to end with failing tests.
    red: BTreeSet<Point>,
    /// The last examination, which stands for as long as no file changes.
    examined: Option<(Point, Vec<Finding>)>,
}

pub fn decide(context: &Context) -> Result<Outcome> {
    match &context.event.what {
        What::Prompt {
            from_person: true, ..
        } => begin(context),
        What::TurnEnd { background, .. } if context.halt().is_none() => {
            // A subagent may be half-way through moving a test. A shell command may be a server.
            if background.iter().any(|task| task.kind != TaskKind::Shell) {
                return Ok(Outcome::silent());
            }
            end(context)
        }
        _ => Ok(Outcome::silent()),
    }
}

fn begin(context: &Context) -> Result<Outcome> {
    let Some(timeline) = checkrein_observer::observe(context)? else {
        return Ok(Outcome::silent());
    };
    context.expect_at_turn_end()?;
    let head = Checkout::of_project(timeline.root()).and_then(|checkout| checkout.head());
    let left_open = crate::left_open::find(context, &timeline, &MEMORY, |other| other.is_open)?;
    let taken_over = left_open.and_then(|(session, mut other)| {
        let mut start = other.starts.remove(timeline.root())?;
        start.taken_over.push(session);
        Some(start)
    });
    let start = taken_over.unwrap_or(Start {
        point: Some(timeline.now()?),
        time: Utc::now(),
        head: head.map(|head| head.to_string()),
        ..Start::default()
    });
    let untold = context.session()?.update(&MEMORY, |memory| {
        let untold = memory.untold.take();
        if !memory.is_open {
            *memory = Memory {
                is_open: true,
                ..Memory::default()
            };
        }
        memory
            .starts
            .entry(timeline.root().to_owned())
            .or_insert(start);
        untold
    })?;
    Ok(untold.iter().fold(Outcome::silent(), Outcome::tell_user))
}

fn end(context: &Context) -> Result<Outcome> {
    let Some(timeline) = checkrein_observer::observe(context)? else {
        return Ok(Outcome::silent());
    };
    let session = context.session()?;
    let mut memory = session.read(&MEMORY)?;
    let began = memory.starts.values().map(|start| start.time).min();
    let time = began
        .or_else(|| context.turn_started().map(Into::into))
        .unwrap_or_else(Utc::now);
    // The agent may have moved to another work tree since the prompt, or a subagent worked in one.
    let sightings = sightings::all(&context.event.session)?;
    let tested = sightings.iter().filter(|seen| seen.time >= time);
    for root in tested.map(|seen| &*seen.root).chain([timeline.root()]) {
        memory.starts.entry(root.to_owned()).or_insert(Start {
            time,
            ..Start::default()
        });
    }

    let (mut findings, mut elsewhere, mut trouble) = (Vec::new(), Vec::new(), Vec::new());
    for (root, start) in memory.starts.iter_mut().filter(|(root, _)| root.is_dir()) {
        let files = if root == timeline.root() {
            Files::as_last_seen(root)?
        } else {
            Files::look(root)?
        };
        let had_findings = start
            .examined
            .as_ref()
            .is_some_and(|(_, found)| !found.is_empty());
        let found = Examination {
            session: &context.event.session,
            project: &context.project,
            call: Some(context),
            files: &files,
            sightings: &sightings,
            trouble: &mut trouble,
        }
        .findings(start)?;
        if had_findings || !memory.held.is_empty() || !found.is_empty() {
            record::replace(root, &context.event.session, start.time, &found)?;
        }
        if root == timeline.root() {
            findings = found;
        } else {
            elsewhere.extend(found.into_iter().map(|finding| (root.clone(), finding)));
        }
    }
    // What was merged from a worktree has been found here too.
    elsewhere.retain(|(_, finding)| !findings.iter().any(|own| own.is_same_as(finding)));
    for (root, mut finding) in elsewhere {
        finding.file = text::path(&root.join(&finding.file));
        findings.push(finding);
    }

    let strong: Vec<_> = findings
        .iter()
        .filter(|finding| finding.is_strong())
        .cloned()
        .collect();
    let holds = !strong.is_empty() && memory.held.is_empty() && context.can(Effect::KeepGoing);
    let news = messages::for_person(&strong, &memory.held, holds, &trouble);
    let is_repeated = news.is_some() && news == memory.told;
    let (mut outcome, deed) = match (holds, strong.is_empty()) {
        (true, _) => (
            Outcome::keep_going(messages::for_model(&strong)),
            Deed::KeptGoing,
        ),
        (_, false) => (Outcome::silent(), Deed::Flagged),
        (_, true) => (Outcome::silent(), Deed::Noted),
    };
    if !is_repeated && (!findings.is_empty() || !memory.held.is_empty()) {
        let summary = messages::for_journal(&findings);
        outcome = outcome.record(deed, summary).details(&Findings {
            findings: findings.clone(),
        });
    }
    if holds {
        memory.held = strong;
    }
    if !context.can(Effect::TellUser) {
        memory.untold = news.clone().filter(|_| !holds);
    }
    (memory.is_open, memory.told) = (holds, news.clone());
    // With nowhere to note that it has held, this fails before it can.
    session.write(&MEMORY, &memory)?;
    for other in memory.starts.values().flat_map(|start| &start.taken_over) {
        Folder::session(other)?.update(&MEMORY, |memory| memory.is_open = false)?;
    }
    Ok(news
        .filter(|_| !is_repeated)
        .iter()
        .fold(outcome, Outcome::tell_user))
}
