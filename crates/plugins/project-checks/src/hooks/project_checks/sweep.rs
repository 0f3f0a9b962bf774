//! Checking all that a command or a turn changed, and wording the result.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use checkrein_base::text;
use checkrein_runtime::{Context, Deed, Outcome, Result};

use super::file;
use super::turn::{State, Turn};
use crate::run::Report;
use crate::{Occasion, StillFailing};

/// No further file is started after this, so that the hooks which wait for this one still do.
const TIME_FOR_ALL: Duration = Duration::from_secs(120);
const MOST_SHOWN: usize = 8;
const OUTPUT_LIMIT: usize = 7_000;

#[derive(Default)]
pub struct Sweep {
    files: Vec<Swept>,
    /// The names of the files that there was no time for.
    unreached: Vec<String>,
}

struct Swept {
    path: PathBuf,
    name: String,
    report: Report,
    /// The model has already seen this text fail.
    is_known: bool,
}

impl Sweep {
    pub fn run(
        context: &Context,
        timeline: &file::Observed,
        turn: &Turn,
        paths: BTreeSet<PathBuf>,
        occasion: Occasion,
    ) -> Result<Self> {
        let (mut sweep, started) = (Self::default(), Instant::now());
        for path in paths {
            let (state, name) = (turn.state_of(&path), file::name(context, &path));
            if state == Some(State::Settled) {
                continue;
            }
            let has_hung = sweep
                .files
                .last()
                .is_some_and(|swept| swept.report.timed_out);
            if has_hung || started.elapsed() > TIME_FOR_ALL {
                sweep.unreached.push(name);
            } else if let Some(report) = file::check(context, timeline, &path, occasion)? {
                let is_known = state == Some(State::Reported);
                sweep.files.push(Swept {
                    path,
                    name,
                    report,
                    is_known,
                });
            }
        }
        Ok(sweep)
    }

    pub fn reports(&self) -> impl Iterator<Item = (&Path, &Report)> {
        self.files
            .iter()
            .map(|swept| (swept.path.as_path(), &swept.report))
    }

    /// With whether it keeps the turn going. The person is told of a failure that the model has
    /// seen, or that may not be sent back.
    pub fn outcome(&self, mut may_send_back: impl FnMut(&Path) -> bool) -> (Outcome, bool) {
        let failing = self
            .files
            .iter()
            .filter(|swept| !swept.report.failures.is_empty());
        let (to_mend, still_failing): (Vec<_>, Vec<_>) =
            failing.partition(|swept| !swept.is_known && may_send_back(&swept.path));
        let for_user = self.for_user(&still_failing);
        let outcome = if !to_mend.is_empty() {
            Outcome::keep_going(self.complaint("this turn", &to_mend))
        } else if self
            .files
            .iter()
            .any(|swept| swept.report.trouble.is_some())
        {
            Outcome::error(&for_user)
        } else if for_user.is_empty() {
            self.journal_entry()
        } else if !still_failing.is_empty() {
            let file = |swept: &&Swept| (swept.path.clone(), swept.report.digest.clone());
            let files = still_failing.iter().map(file).collect();
            Outcome::silent()
                .record(Deed::Flagged, &for_user)
                .details(&StillFailing { files })
        } else {
            Outcome::silent()
        };
        let outcome = if for_user.is_empty() {
            outcome
        } else {
            outcome.tell_user(for_user)
        };
        (outcome, !to_mend.is_empty())
    }

    pub fn rewritten(&self) -> Vec<String> {
        let files = self.files.iter().filter(|swept| swept.report.rewrote);
        files.map(|swept| swept.name.clone()).collect()
    }

    fn for_user(&self, still_failing: &[&Swept]) -> String {
        let trouble = self
            .files
            .iter()
            .filter_map(|swept| swept.report.trouble.clone());
        let mut lines: BTreeSet<_> = trouble.collect();
        let still_failing = still_failing
            .iter()
            .map(|swept| swept.name.clone())
            .collect();
        for (what, names) in [
            ("rewrote", &self.rewritten()),
            ("still failing:", &still_failing),
            ("no time was left for", &self.unreached),
        ] {
            if !names.is_empty() {
                lines.insert(format!("{what} {}", text::list(names, 10)));
            }
        }
        let lines = lines.iter().map(|line| format!("project-checks: {line}"));
        lines.collect::<Vec<_>>().join("\n")
    }

    /// The answer to a command, whose rewrites and failures the model hears of at once.
    pub fn outcome_for_model(&self) -> Outcome {
        let failing: Vec<_> = self
            .files
            .iter()
            .filter(|file| !file.report.failures.is_empty())
            .collect();
        let trouble = BTreeSet::from_iter(
            self.files
                .iter()
                .filter_map(|file| file.report.trouble.as_ref()),
        );
        let rewritten = self.rewritten();
        let outcome = if !failing.is_empty() {
            Outcome::object(self.complaint("that command", &failing))
        } else if !rewritten.is_empty() {
            let outcome = Outcome::silent().record(Deed::Rewrote, text::list(&rewritten, 10));
            outcome.tell_model(file::rewrote(&rewritten))
        } else {
            self.journal_entry()
        };
        let notices = trouble
            .iter()
            .map(|trouble| format!("project-checks: {trouble}"));
        notices.fold(outcome, Outcome::tell_user)
    }

    fn journal_entry(&self) -> Outcome {
        let missing: BTreeSet<_> = self
            .files
            .iter()
            .flat_map(|swept| &swept.report.missing)
            .collect();
        let skipped: BTreeSet<_> = self
            .files
            .iter()
            .flat_map(|file| &file.report.skipped)
            .collect();
        if !skipped.is_empty() {
            Outcome::silent().record(Deed::Skipped, text::list(skipped, 5))
        } else if !missing.is_empty() {
            let reason = format!("not installed: {}", text::list(missing, 10));
            Outcome::silent().record(Deed::Skipped, reason)
        } else if !self.files.is_empty() {
            Outcome::silent().record(Deed::Passed, text::count(self.files.len(), "file"))
        } else {
            Outcome::silent()
        }
    }

    fn complaint(&self, when: &str, to_mend: &[&Swept]) -> String {
        let (shown, rest) = to_mend.split_at(to_mend.len().min(MOST_SHOWN));
        let mut parts = vec![format!(
            "project-checks: files that changed in {when} fail the project's checks. \
             Mend them, or say why they should stay as they are."
        )];
        let room = OUTPUT_LIMIT / shown.len();
        parts.extend(
            shown
                .iter()
                .map(|swept| file::failures(&swept.name, &swept.report, room)),
        );
        let (rest, rewritten) = (
            text::list(rest.iter().map(|swept| &swept.name), 20),
            self.rewritten(),
        );
        parts.extend((!rest.is_empty()).then(|| format!("These fail too: {rest}")));
        parts.extend((!rewritten.is_empty()).then(|| file::rewrote(&rewritten)));
        parts.join("\n\n")
    }
}
