//! One thing that a task needs, held against the ledger.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use checkrein_base::text;
use checkrein_plans::{Check, Ending, Output};
use checkrein_runtime::Result;
use checkrein_tooling::Counts;
use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::ledger::{self, Ledger, Run, Standing};

/// `checkrein evidence --json` prints these.
#[derive(Debug, Clone, Serialize)]
pub struct Proof {
    pub kind: Kind,
    /// The command to run, the file to read, or the reason for needing neither.
    pub what: String,
    /// Where a command is run, or a file's path starts.
    pub directory: PathBuf,
    pub state: State,
    pub time: Option<DateTime<Utc>>,
    /// The digest of the files that a command was run on.
    pub tree: Option<String>,
    /// The files that have changed since, where they are known.
    pub changed: Rc<[String]>,
    /// What the command must do, if that is not just to pass: "fail at first".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counts: Option<Counts>,
    /// Only a run from before the work was done can show it.
    #[serde(skip)]
    pub is_of_the_past: bool,
    /// The error that such a run must show.
    #[serde(skip)]
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Verification,
    Tests,
    Check,
    File,
    Waiver,
    /// Another step of the same task has the check.
    OtherStep,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Holds,
    Stale,
    Failed,
    /// It ended or printed otherwise than the plan expects.
    Unexpected,
    NoTests,
    PartlyRead,
    Missing,
    NoSuchFile,
    TooManyFiles,
    /// Running the plan's checks cannot show it.
    NotRepeatable,
}

impl Proof {
    pub fn new(kind: Kind, what: &str, directory: &Path, state: State) -> Self {
        Self {
            kind,
            what: what.to_owned(),
            directory: directory.to_owned(),
            state,
            time: None,
            tree: None,
            changed: Rc::default(),
            expected: None,
            counts: None,
            is_of_the_past: false,
            reason: None,
        }
    }

    pub fn holds(&self) -> bool {
        self.state == State::Holds
    }

    /// Its state in words, with the counts of its run or what has changed since.
    /// Each file's name is as `show` gives it.
    pub(crate) fn standing(&self, show: fn(&str) -> String) -> String {
        let word = match self.state {
            State::Holds if self.kind == Kind::Waiver => "waived",
            State::Holds if self.kind == Kind::OtherStep => "none needed",
            State::Holds if self.kind == Kind::Tests => "the suite passes",
            State::Holds => "holds",
            State::Stale => "stale",
            State::Failed => "failed",
            State::Unexpected => "not as expected",
            State::NoTests => "ran no tests",
            State::PartlyRead => "partly read",
            State::Missing => "missing",
            State::NoSuchFile => "no such file",
            State::TooManyFiles => "too many files",
            State::NotRepeatable => "cannot be shown by a run",
        };
        if !self.changed.is_empty() {
            return format!(
                "{word}: {} changed",
                text::list(self.changed.iter().map(|file| show(file)), 2)
            );
        }
        self.counts
            .map_or(word.into(), |counts| format!("{word} ({counts})"))
    }

    /// For a command that must pass.
    pub fn of_run(
        ledger: &Ledger,
        subject: &str,
        kind: Kind,
        command: &str,
        directory: &Path,
    ) -> Result<Self> {
        let mut proof = Self::new(kind, command, directory, State::Missing);
        proof.judge(ledger, subject, &Check::default())?;
        Ok(proof)
    }

    pub fn of_check(
        ledger: &Ledger,
        subject: &str,
        check: &Check,
        command: &str,
        directory: &Path,
    ) -> Result<Self> {
        let mut proof = Self::new(Kind::Verification, command, directory, State::Missing);
        proof.reason = check.outputs.iter().find_map(|output| match output {
            Output::Error(reason) => Some(reason.to_string()),
            _ => None,
        });
        let is_plain = check.ending == Ending::Succeeds && check.outputs.is_empty();
        proof.expected = (!is_plain).then(|| check.expectation());
        proof.is_of_the_past = check.ending == Ending::FailsAtFirst;
        proof.judge(ledger, subject, check)?;
        Ok(proof)
    }

    fn judge(&mut self, ledger: &Ledger, subject: &str, check: &Check) -> Result<()> {
        let mut failures = ledger
            .runs_of(subject)
            .iter()
            .filter(|run| run.really_failed());
        let as_expected = failures
            .clone()
            .find(|run| state_of(run, check) == State::Holds);
        let failure = as_expected.or(failures.next());
        let (run, state) = match (ledger.standing(subject)?, failure, check.ending) {
            (_, Some(run), Ending::FailsAtFirst) => (run, state_of(run, check)),
            (Standing::Current(run), ..) => (run, state_of(run, check)),
            (Standing::Stale(run, changed), _, Ending::Succeeds) => {
                self.changed = changed;
                (run, State::Stale)
            }
            (_, Some(run), Ending::Fails(_)) => (run, State::Stale),
            _ => return Ok(()),
        };
        if self.kind == Kind::Check {
            self.what.clone_from(&run.command);
        }
        (self.state, self.counts) = (state, run.counts);
        (self.time, self.tree) = (Some(run.time), Some(run.tree.clone()));
        Ok(())
    }
}

/// Whether `run` did what `check` asks, whichever files it was on.
fn state_of(run: &Run, check: &Check) -> State {
    let has_status = |code: u8| run.code.is_none_or(|own| own == i32::from(code));
    match check.ending {
        Ending::Succeeds if !run.passed => return State::Failed,
        Ending::Succeeds if run.ran_no_tests() => return State::NoTests,
        Ending::Succeeds => {}
        Ending::FailsAtFirst if run.ran_no_tests() && run.broken.is_empty() => {
            return State::NoTests;
        }
        Ending::FailsAtFirst if run.really_failed() => {}
        Ending::Fails(None) if run.really_failed() => {}
        Ending::Fails(Some(code)) if !run.passed && has_status(code) => {}
        Ending::Fails(_) | Ending::FailsAtFirst => return State::Unexpected,
    }
    let mut state = State::Holds;
    for output in &check.outputs {
        match run.outputs.get(&ledger::output_key(output)) {
            Some(true) => {}
            Some(false) => return State::Unexpected,
            // The plan did not expect it yet, or other commands printed too.
            None => state = State::Missing,
        }
    }
    state
}
