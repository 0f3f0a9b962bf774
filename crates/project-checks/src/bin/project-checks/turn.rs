//! The start and the end of a turn, which catch what the shell changed and what an edit put off.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use checkrein_project_checks::run::Report;
use checkrein_project_checks::{Occasion, OptIn, config};
use checkrein_runtime::{Context, Outcome, Result, text};
use serde::{Deserialize, Serialize};

use crate::baseline::Baseline;
use crate::file;

/// A list of [`Baseline`]. It is apart from [`TURN`], which every edit rewrites.
const START: &str = "project-checks-start";
const TURN: &str = "project-checks-turn";
/// No further file is started after this, so that the hooks which wait for this one still do.
const TIME_FOR_ALL: Duration = Duration::from_secs(120);
const MOST_ROUNDS: u32 = 3;
const MOST_SHOWN: usize = 8;
const OUTPUT_LIMIT: usize = 7_000;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Turn {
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
enum State {
    /// Nothing more is to be gained from this text.
    Settled,
    /// Its failure is known. A later run may still mend it.
    Reported,
    Deferred,
}

pub fn start(context: &Context, from_person: bool) -> Result<Outcome> {
    let (project, session) = (&context.project, context.session()?);
    if project.find(config::FILE).is_none() && !session.has(TURN) {
        return Ok(Outcome::silent());
    }
    // A background task's news may arrive in the middle of a turn.
    if !from_person && session.has(START) && !session.read::<Turn>(TURN)?.ended {
        return Ok(Outcome::silent());
    }
    session.remove(START)?;
    let mut untold = BTreeSet::new();
    if session.has(TURN) {
        untold = session.update(TURN, |turn: &mut Turn| {
            (turn.checked).retain(|_, it| !from_person && it.state != State::Settled);
            turn.ended = false;
            std::mem::take(&mut turn.untold)
        })?;
    }
    let mut roots = BTreeSet::new();
    let others = project.checkouts.iter().skip(1).map(|it| &it.root);
    for directory in [&project.dir].into_iter().chain(others) {
        match OptIn::find(directory, |settings| context.has_consent(settings)) {
            Ok(opt_in) => roots.extend(opt_in.map(|it| it.found.top().to_owned())),
            Err(invalid) => context.notify_once(format!("project-checks: {invalid:#}")),
        }
    }
    if !roots.is_empty() {
        let baselines = roots.iter().map(|root| Baseline::take(root));
        session.write(START, &baselines.collect::<Result<Vec<_>>>()?)?;
        context.expect_at_turn_end()?;
    }
    let names: Vec<_> = untold.iter().map(|it| file::name(context, it)).collect();
    Ok(match names.is_empty() {
        true => Outcome::silent(),
        false => Outcome::silent().tell_model(file::rewrote(&names)),
    })
}

pub fn remember_edit(context: &Context, path: &Path, report: &Report) -> Result<()> {
    if report.digest.is_empty() {
        return Ok(());
    }
    context.expect_at_turn_end()?;
    let checked = Checked::after(report);
    (context.session()?).update(TURN, |turn: &mut Turn| {
        turn.checked.insert(path.to_owned(), checked);
    })
}

pub fn end(context: &Context, continued: bool, background_work: bool) -> Result<Outcome> {
    let session = context.session()?;
    if !(session.has(START) || session.has(TURN)) || context.halt().is_some() {
        return Ok(Outcome::silent());
    }
    // An agent in the background may be between adding an import and using it.
    let occasion = match background_work {
        true => Occasion::Edit,
        false => Occasion::TurnEnd,
    };
    let mut sweep = Sweep::default();
    let (started, turn) = (Instant::now(), session.read::<Turn>(TURN)?);
    let mut files: BTreeSet<_> = turn.checked.keys().cloned().collect();
    for baseline in session.read::<Vec<Baseline>>(START)? {
        match baseline.written_since() {
            Ok(mut written) => {
                for folder in baseline.set_newcomers_aside(&mut written) {
                    context.notify_once(format!(
"project-checks left {} alone, as it is new and has scripts or tools of its own", file::name(context, &folder)));
                }
                files.extend(written);
            }
            Err(error) => context.notify_once(format!(
                "project-checks cannot tell what the turn changed: {error:#}"
            )),
        }
    }
    for path in files {
        let is_current =
            |it: &&Checked| fs_err::read(&path).is_ok_and(|now| text::digest(now) == it.digest);
        let state = turn
            .checked
            .get(&path)
            .filter(is_current)
            .map(|it| it.state);
        if state == Some(State::Settled) {
            continue;
        }
        let has_hung = sweep.reports.last().is_some_and(|(_, it, _)| it.timed_out);
        if has_hung || started.elapsed() > TIME_FOR_ALL {
            sweep.unreached.push(file::name(context, &path));
        } else if let Some(report) = file::check(context, &path, occasion)? {
            let is_known = state == Some(State::Reported);
            sweep.reports.push((path, report, is_known));
        }
    }
    session.update(TURN, |turn: &mut Turn| {
        if !continued {
            (turn.sent_back, turn.rounds) = Default::default();
        }
        for (path, report, _) in sweep.reports.iter().filter(|it| !it.1.digest.is_empty()) {
            (turn.checked).insert(path.clone(), Checked::after(report));
            turn.untold.extend(report.rewrote.then(|| path.clone()));
        }
        sweep.outcome(context, turn)
    })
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

#[derive(Default)]
struct Sweep {
    /// With whether the model has already seen this text fail.
    reports: Vec<(PathBuf, Report, bool)>,
    unreached: Vec<String>,
}

impl Sweep {
    /// A file keeps a turn going once. If it still fails after that, the person is told.
    fn outcome(&self, context: &Context, turn: &mut Turn) -> Outcome {
        let (mut to_mend, mut still_failing, mut rewritten) = (Vec::new(), Vec::new(), Vec::new());
        let (mut for_user, mut missing) = (BTreeSet::new(), BTreeSet::new());
        for (path, report, is_known) in &self.reports {
            let name = file::name(context, path);
            for_user.extend(report.trouble.clone());
            missing.extend(&report.missing);
            rewritten.extend(report.rewrote.then(|| name.clone()));
            if report.failures.is_empty() {
                continue;
            }
            if !is_known && turn.rounds < MOST_ROUNDS && turn.sent_back.insert(path.clone()) {
                to_mend.push((name, report));
            } else {
                still_failing.push(name);
            }
        }
        let has_trouble = !for_user.is_empty();
        for (what, names) in [
            ("rewrote", &rewritten),
            ("still failing:", &still_failing),
            ("no time was left for", &self.unreached),
        ] {
            for_user
                .extend((!names.is_empty()).then(|| format!("{what} {}", text::list(names, 10))));
        }
        let lines = for_user
            .iter()
            .map(|line| format!("project-checks: {line}"));
        let for_user = lines.collect::<Vec<_>>().join("\n");
        turn.ended = to_mend.is_empty();
        let outcome = if !to_mend.is_empty() {
            turn.rounds += 1;
            turn.untold.clear();
            Outcome::keep_going(complaint(&to_mend, &rewritten))
        } else if has_trouble {
            Outcome::error(&for_user)
        } else if for_user.is_empty() && !missing.is_empty() {
            Outcome::silent().record(
                "skipped",
                format!("not installed: {}", text::list(missing, 10)),
            )
        } else if for_user.is_empty() && !self.reports.is_empty() {
            Outcome::silent().record("passed", text::count(self.reports.len(), "file"))
        } else {
            Outcome::silent()
        };
        match for_user.is_empty() {
            true => outcome,
            false => outcome.tell_user(for_user),
        }
    }
}

fn complaint(to_mend: &[(String, &Report)], rewritten: &[String]) -> String {
    let (shown, rest) = to_mend.split_at(to_mend.len().min(MOST_SHOWN));
    let mut parts = vec![
        "project-checks: files that changed in this turn fail the project's checks. \
         Mend them, or say why they should stay as they are."
            .to_owned(),
    ];
    let room = OUTPUT_LIMIT / shown.len();
    parts.extend((shown.iter()).map(|(name, report)| file::failures(name, report, room)));
    let rest = text::list(rest.iter().map(|(name, _)| name), 20);
    parts.extend((!rest.is_empty()).then(|| format!("These fail too: {rest}")));
    parts.extend((!rewritten.is_empty()).then(|| file::rewrote(rewritten)));
    parts.join("\n\n")
}
