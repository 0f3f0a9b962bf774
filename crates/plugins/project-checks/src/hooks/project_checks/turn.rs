//! What a command changed, and the end of a turn, which catches what was put off or came late.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use checkrein_base::text;
use checkrein_git::{Checkout, status};
use checkrein_runtime::state::{Folder, Record};
use checkrein_runtime::{Context, Outcome, Result};
use checkrein_timeline::Query;
use serde::{Deserialize, Serialize};

use super::sweep::Sweep;
use super::{file, own_work};
use crate::run::Report;
use crate::{Occasion, OptIn, StillFailing, config};

const TURN: Record<Turn> = Record::new("project-checks-turn");
const MOST_ROUNDS: u32 = 3;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    checked: BTreeMap<PathBuf, Checked>,
    /// Files that have kept this turn going, and how often it was.
    sent_back: BTreeSet<PathBuf>,
    rounds: u32,
    /// Rewritten after the model's last word.
    untold: BTreeSet<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Checked {
    digest: String,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    /// Nothing more is to be gained from this text.
    Settled,
    /// Its failure is known. A later run may still mend it.
    Reported,
    Deferred,
}

pub fn start(context: &Context, from_person: bool) -> Result<Outcome> {
    let session = context.session()?;
    if is_opted_in(context) {
        checkrein_observer::observe(context)?;
        context.expect_at_turn_end()?;
    }
    if !session.has(&TURN) {
        return Ok(Outcome::silent());
    }
    let untold = session.update(&TURN, |turn| {
        // A background task's news may arrive in the middle of a turn.
        if from_person {
            turn.checked.clear();
        }
        std::mem::take(&mut turn.untold)
    })?;
    let names: Vec<_> = untold
        .iter()
        .map(|path| file::name(context, path))
        .collect();
    Ok(if names.is_empty() {
        Outcome::silent()
    } else {
        Outcome::silent().tell_model(file::rewrote(&names))
    })
}

pub fn remember_edit(context: &Context, path: &Path, report: &Report) -> Result<()> {
    if report.digest.is_empty() {
        return Ok(());
    }
    context.expect_at_turn_end()?;
    let checked = Checked::after(report);
    context.session()?.update(&TURN, |turn: &mut Turn| {
        turn.checked.insert(path.to_owned(), checked);
    })
}

/// Formats now, and not when the turn ends: by then the agent may have tested and committed the files.
pub fn after_command(context: &Context, call: &str) -> Result<Outcome> {
    if context.halt().is_some() || !is_opted_in(context) {
        return Ok(Outcome::silent());
    }
    let Some(timeline) = checkrein_observer::observe_changes(context)? else {
        return Ok(Outcome::silent());
    };
    let this_call = Query {
        call: Some(call.to_owned()),
        last: Some(1),
        ..Query::default()
    };
    let files = own_work::written(context, &timeline, this_call)?;
    if files.is_empty() {
        return Ok(Outcome::silent());
    }
    let session = context.session()?;
    let sweep = Sweep::run(
        context,
        &Some(timeline).into(),
        &session.read(&TURN)?,
        files,
        Occasion::Edit,
    )?;
    context.expect_at_turn_end()?;
    session.update(&TURN, |turn| turn.remember(&sweep))?;
    Ok(sweep.outcome_for_model())
}

pub fn end(context: &Context, continued: bool, has_subagents: bool) -> Result<Outcome> {
    let session = context.session()?;
    if context.halt().is_some() || !session.has(&TURN) && !is_opted_in(context) {
        return Ok(Outcome::silent());
    }
    let Some(timeline) = checkrein_observer::observe(context)? else {
        return Ok(Outcome::silent());
    };
    let turn = session.read(&TURN)?;
    let this_turn = Query {
        turn: Some(
            timeline
                .turn(&context.event.session)?
                .map_or(-1, |turn| turn.number),
        ),
        ..Query::default()
    };
    let mut files = own_work::written(context, &timeline, this_turn)?;
    files.extend(
        turn.checked
            .keys()
            .filter(|path| turn.state_of(path).is_some())
            .cloned(),
    );
    let committed = committed_among(
        files
            .iter()
            .filter(|path| turn.state_of(path) != Some(State::Settled)),
    );
    // An agent in the background may be between adding an import and using it.
    let occasion = if has_subagents {
        Occasion::Edit
    } else {
        Occasion::TurnEnd
    };
    let sweep = Sweep::run(context, &Some(timeline).into(), &turn, files, occasion)?;
    session.update(&TURN, |turn| {
        if !continued {
            (turn.sent_back, turn.rounds) = Default::default();
        }
        turn.remember(&sweep);
        let rewritten = sweep.reports().filter(|(_, report)| report.rewrote);
        turn.untold
            .extend(rewritten.map(|(path, _)| path.to_owned()));
        let may_hold = turn.rounds < MOST_ROUNDS;
        let (mut outcome, mut holds) =
            sweep.outcome(|path| may_hold && turn.sent_back.insert(path.to_owned()));
        let dirtied: Vec<_> = turn
            .untold
            .intersection(&committed)
            .map(|path| file::name(context, path))
            .collect();
        if may_hold && !holds && !dirtied.is_empty() {
            holds = true;
            outcome = Outcome::keep_going(format!(
                "project-checks rewrote {} after your commit. Check the change, and commit it too.",
                text::list(dirtied, 20)
            ));
        }
        if holds {
            turn.rounds += 1;
            turn.untold.clear();
        }
        outcome
    })
}

/// What failed when it was last checked in the session's latest turn, which may never have ended.
pub fn failing_in(session: &str) -> Result<StillFailing> {
    let checked = Folder::session(session)?.read(&TURN)?.checked.into_iter();
    let failing = checked.filter(|(_, checked)| checked.state == State::Reported);
    let files = failing.map(|(path, checked)| (path, checked.digest));
    Ok(StillFailing {
        files: files.collect(),
    })
}

/// Whether a tree that the host named has opted in.
fn is_opted_in(context: &Context) -> bool {
    let project = &context.project;
    let others = project
        .checkouts
        .iter()
        .skip(1)
        .map(|checkout| &checkout.root);
    let mut directories = [&project.dir].into_iter().chain(others);
    project.find(config::FILE).is_some()
        && directories.any(|directory| {
            let found = OptIn::find(directory, |settings| context.has_consent(settings));
            let found = found
                .inspect_err(|invalid| context.notify_once(format!("project-checks: {invalid:#}")));
            found.is_ok_and(|opt_in| opt_in.is_some())
        })
}

/// Those of `files` that are just as the last commit has them.
fn committed_among<'a>(files: impl Iterator<Item = &'a PathBuf>) -> BTreeSet<PathBuf> {
    let mut uncommitted = BTreeMap::new();
    let is_committed = |file: &&PathBuf| {
        let Some(checkout) = Checkout::of_project(file) else {
            return false;
        };
        let status = uncommitted
            .entry(checkout.root.clone())
            .or_insert_with(|| status::read(&checkout).ok());
        status.as_ref().is_some_and(|status| {
            let mut paths = status
                .changes
                .iter()
                .map(|change| &change.path)
                .chain(&status.ignored);
            !paths.any(|path| file.starts_with(checkout.root.join(path)))
        })
    };
    files.filter(is_committed).cloned().collect()
}

impl Turn {
    fn remember(&mut self, sweep: &Sweep) {
        for (path, report) in sweep
            .reports()
            .filter(|(_, report)| !report.digest.is_empty())
        {
            self.checked.insert(path.to_owned(), Checked::after(report));
        }
    }

    /// `None` unless the file has been checked as it now is.
    pub fn state_of(&self, path: &Path) -> Option<State> {
        let checked = self.checked.get(path)?;
        let now = text::digest(fs_err::read(path).ok()?);
        (now == checked.digest).then_some(checked.state)
    }
}

impl Checked {
    fn after(report: &Report) -> Self {
        let state = if report.deferred {
            State::Deferred
        } else if !report.failures.is_empty() {
            State::Reported
        } else {
            State::Settled
        };
        let digest = report.digest.clone();
        Self { digest, state }
    }
}
