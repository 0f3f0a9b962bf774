//! One run of a command.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use checkrein_base::{secrets, text};
use checkrein_plans::Output;
use checkrein_timeline::Point;
use checkrein_tooling::{Counts, TestReport};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::MOST_NAMES;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    /// What it is evidence for: see [`super::command_subject`] and [`super::task_subject`].
    pub subject: String,
    /// With secrets masked.
    pub command: String,
    pub directory: PathBuf,
    pub passed: bool,
    /// The plan asks for a failure, so that is no red test.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub must_fail: bool,
    /// Its exit status, where that is known.
    pub code: Option<i32>,
    pub time: DateTime<Utc>,
    /// The digest of the files that it was made on.
    pub tree: String,
    /// The same files in a timeline: its root, and the moment.
    pub point: Option<(PathBuf, Point)>,
    /// The tests that its output named as failing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<String>,
    /// The files and packages that did not build.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub broken: Vec<String>,
    /// For those two, a digest of why.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub causes: BTreeMap<String, String>,
    /// A digest of all that a failed run printed.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub whole_cause: String,
    pub counts: Option<Counts>,
    /// Whether it printed what a plan expects, by [`output_key`]. The output itself is not kept.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub outputs: BTreeMap<String, bool>,
    /// The files that were written while it ran.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub written: Vec<PathBuf>,
    /// Those of them that it is not known to write itself, and so did not test.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub untested: Vec<String>,
}

pub fn output_key(output: &Output) -> String {
    text::digest(output.to_string())[..12].to_owned()
}

impl Run {
    pub fn new(
        subject: String,
        command: &str,
        directory: &Path,
        passed: bool,
        report: &TestReport,
    ) -> Self {
        let masked = |name: &String| secrets::mask(&text::shorten(name, 500));
        let causes = report.causes.iter().take(2 * MOST_NAMES);
        Self {
            subject,
            command: secrets::mask(&text::shorten(command, 1_000)),
            directory: directory.to_owned(),
            // A script can hide a runner's status, as `jest || true` does.
            passed: passed && report.counts.is_none_or(|counts| counts.failed == 0),
            time: Utc::now(),
            failures: report.failed.iter().take(MOST_NAMES).map(masked).collect(),
            broken: report.broken.iter().take(MOST_NAMES).map(masked).collect(),
            causes: causes
                .map(|(name, cause)| (masked(name), cause.clone()))
                .collect(),
            whole_cause: if passed {
                String::new()
            } else {
                report.whole_cause.clone()
            },
            counts: report.counts,
            ..Self::default()
        }
    }

    /// Notes whether `printed` is what each of `expected` asks for.
    #[must_use]
    pub fn with_outputs<'a>(
        mut self,
        expected: impl IntoIterator<Item = &'a Output>,
        printed: &str,
    ) -> Self {
        let judged = expected
            .into_iter()
            .map(|output| (output_key(output), output.is_met_by(printed)));
        self.outputs = judged.collect();
        self
    }

    /// Whether it failed, and not for want of a program.
    pub fn really_failed(&self) -> bool {
        !self.passed && !matches!(self.code, Some(126 | 127))
    }

    pub fn ran_no_tests(&self) -> bool {
        self.counts.is_some_and(|counts| counts.ran() == 0)
    }
}
