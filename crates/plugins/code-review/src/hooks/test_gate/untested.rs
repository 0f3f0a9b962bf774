//! Changes that the gate let through with no run in the ledger to show for them, as the journal has them for the report.

use checkrein_runtime::{Deed, Details, Outcome};
use serde::{Deserialize, Serialize};

use super::commits::FailedCommit;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Untested {
    pub suites: Vec<UntestedSuite>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commits: Vec<FailedCommit>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct UntestedSuite {
    /// That of the runs which would settle it. `None` if any would.
    pub subject: Option<String>,
    pub cause: String,
}

impl Details for Untested {
    const HOOK: &str = crate::TEST_GATE.name;
}

impl Untested {
    pub(super) fn add(&mut self, subject: Option<&str>, cause: String) {
        let subject = subject.map(str::to_owned);
        self.suites.push(UntestedSuite { subject, cause });
    }

    pub(super) fn notices(&self) -> Vec<String> {
        let notice =
            |suite: &UntestedSuite| format!("this turn's changes are untested: {}", suite.cause);
        self.suites.iter().map(notice).collect()
    }

    /// Its journal line, in the words that the person is told.
    pub(super) fn to_outcome(&self, notices: &[String], is_red: bool) -> Outcome {
        let deed = if is_red || !self.commits.is_empty() {
            Deed::Flagged
        } else if !self.suites.is_empty() {
            Deed::Untested
        } else {
            return Outcome::silent();
        };
        Outcome::silent()
            .record(deed, notices.join("\n"))
            .details(self)
    }
}
