//! The start and the end of a turn, which catch what the shell changed and what an edit put off.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use checkrein_base::{os, text};
use checkrein_runtime::state::Record;
use checkrein_runtime::{Context, Outcome, Result};
use serde::{Deserialize, Serialize};

use super::baseline::Baseline;
use super::file;
use super::sweep::Sweep;
use crate::run::Report;
use crate::{Occasion, OptIn, config};

/// A list of [`Baseline`]. It is apart from [`TURN`], which every edit rewrites.
const START: Record<Vec<Baseline>> = Record::new("project-checks-start");
const TURN: Record<Turn> = Record::new("project-checks-turn");
/// How far back a turn is taken to reach when nothing says when it began.
const USUAL_TURN: Duration = Duration::from_secs(10 * 60);
const MOST_ROUNDS: u32 = 3;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    checked: BTreeMap<PathBuf, Checked>,
    /// Files that have kept this turn going, and how often it was.
    sent_back: BTreeSet<PathBuf>,
    rounds: u32,
    ended: bool,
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
    let (project, session) = (&context.project, context.session()?);
    if project.find(config::FILE).is_none() && !session.has(&TURN) {
        return Ok(Outcome::silent());
    }
    // A background task's news may arrive in the middle of a turn.
    if !from_person && session.has(&START) && !session.read(&TURN)?.ended {
        return Ok(Outcome::silent());
    }
    session.remove(&START)?;
    let mut untold = BTreeSet::new();
    if session.has(&TURN) {
        untold = session.update(&TURN, |turn: &mut Turn| {
            turn.checked
                .retain(|_, it| !from_person && it.state != State::Settled);
            turn.ended = false;
            std::mem::take(&mut turn.untold)
        })?;
    }
    let roots = opted_in(context);
    if !roots.is_empty() {
        let baselines = roots.keys().map(|root| Baseline::take(root));
        session.write(&START, &baselines.collect::<Result<Vec<_>>>()?)?;
        context.expect_at_turn_end()?;
    }
    let names: Vec<_> = untold.iter().map(|it| file::name(context, it)).collect();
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

pub fn end(context: &Context, continued: bool, background_work: bool) -> Result<Outcome> {
    let session = context.session()?;
    let has_begun = session.has(&START) || session.has(&TURN);
    if !has_begun && context.project.find(config::FILE).is_none() || context.halt().is_some() {
        return Ok(Outcome::silent());
    }
    let (turn, baselines) = (session.read(&TURN)?, baselines(context)?);
    if !has_begun && baselines.is_empty() {
        return Ok(Outcome::silent());
    }
    let mut files: BTreeSet<_> = turn.checked.keys().cloned().collect();
    files.extend(baselines.iter().flat_map(|it| written(context, it)));
    // An agent in the background may be between adding an import and using it.
    let occasion = if background_work {
        Occasion::Edit
    } else {
        Occasion::TurnEnd
    };
    let sweep = Sweep::run(context, &turn, files, occasion)?;
    session.update(&TURN, |turn: &mut Turn| {
        if !continued {
            (turn.sent_back, turn.rounds) = Default::default();
        }
        for (path, report) in sweep.reports().filter(|(_, it)| !it.digest.is_empty()) {
            turn.checked.insert(path.to_owned(), Checked::after(report));
            turn.untold.extend(report.rewrote.then(|| path.to_owned()));
        }
        let may_hold = turn.rounds < MOST_ROUNDS;
        let (outcome, holds) =
            sweep.outcome(|path| may_hold && turn.sent_back.insert(path.to_owned()));
        turn.ended = !holds;
        if holds {
            turn.rounds += 1;
            turn.untold.clear();
        }
        outcome
    })
}

/// The trees that the host named and that have opted in, each with its settings file.
fn opted_in(context: &Context) -> BTreeMap<PathBuf, PathBuf> {
    let (project, mut roots) = (&context.project, BTreeMap::new());
    let others = project.checkouts.iter().skip(1).map(|it| &it.root);
    for directory in [&project.dir].into_iter().chain(others) {
        match OptIn::find(directory, |settings| context.has_consent(settings)) {
            Ok(opt_in) => roots.extend(opt_in.map(|it| (it.found.top().to_owned(), it.found.file))),
            Err(invalid) => context.notify_once(format!("project-checks: {invalid:#}")),
        }
    }
    roots
}

/// A tree has none yet if the plugin, the opt-in or the agent came to it during the turn.
fn baselines(context: &Context) -> Result<Vec<Baseline>> {
    let session = context.session()?;
    let mut baselines: Vec<Baseline> = session.read(&START)?;
    let mut unseen = opted_in(context);
    unseen.retain(|root, _| baselines.iter().all(|it| it.root() != root));
    if unseen.is_empty() {
        return Ok(baselines);
    }
    let began = context.turn_started();
    for (root, settings) in unseen {
        let lately = SystemTime::now() - USUAL_TURN;
        let guess = os::last_written(&settings).map_or(lately, |opted_in| opted_in.max(lately));
        baselines.push(Baseline::reconstruct(
            &root,
            began.unwrap_or(guess),
            began.is_some(),
        )?);
    }
    session.write(&START, &baselines)?;
    Ok(baselines)
}

fn written(context: &Context, baseline: &Baseline) -> Vec<PathBuf> {
    let mut files = baseline.written_since().unwrap_or_else(|error| {
        context.notify_once(format!(
            "project-checks cannot tell what the turn changed: {error:#}"
        ));
        Vec::new()
    });
    for folder in baseline.set_newcomers_aside(&mut files) {
        let name = file::name(context, &folder);
        context.notify_once(format!(
            "project-checks left {name} alone, as it is new and has scripts or tools of its own"
        ));
    }
    files
}

impl Turn {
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
