//! What a test runner said: how many tests ran, which failed and why, and what did not build.
//!
//! One command may start several runners, so each line is offered to every runner's reader.

mod cargo;
mod go;
mod javascript;
mod junit;
mod others;
mod python;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use checkrein_base::text;
use serde::{Deserialize, Serialize};

/// Longer lines are data that a test printed, unless they are a whole report in JSON.
const LONGEST_LINE: usize = 2_000;
const PATH_END: usize = 12;
const MOST_DETAIL_BYTES: usize = 16 << 10;
/// Each returns whether the line was its own.
const READERS: &[fn(&mut Reader, &str) -> bool] = &[
    cargo::read,
    go::read,
    python::read,
    javascript::read,
    others::read,
];

/// Names are the runner's own. Most runners name passed and skipped tests only when verbose.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TestReport {
    pub passed: BTreeSet<String>,
    pub failed: BTreeSet<String>,
    pub skipped: BTreeSet<String>,
    /// Files and packages that did not build or load.
    pub broken: BTreeSet<String>,
    /// From the runner's own summary.
    pub counts: Option<Counts>,
    /// For each name in `failed` and `broken`, a digest of what was said about it, less line
    /// numbers, times and stack frames. Equal digests mean the same failure.
    pub causes: BTreeMap<String, String>,
    /// The same for the whole output, for a failure that names nothing. Empty if there was no output.
    pub whole_cause: String,
    said_passed: bool,
    said_failed: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    pub passed: u64,
    pub failed: u64,
    /// With those that are still to be written.
    pub skipped: u64,
    /// They failed, and are marked as expected to.
    pub xfailed: u64,
    /// Left out by a filter.
    pub deselected: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Passed,
    Failed,
    Skipped,
    Broken,
}

#[derive(Default)]
struct Reader {
    report: TestReport,
    details: BTreeMap<String, String>,
    /// The test that unrecognised lines are about.
    subject: Option<String>,
    /// unittest gives its total on a line before its verdict.
    unittest_total: Option<u64>,
    pytest: python::Errors,
    go: go::State,
    javascript: javascript::State,
}

impl TestReport {
    /// Reads a runner's text or JSON output, whole or cut, or a JUnit XML report.
    pub fn read(output: &str) -> Self {
        let mut reader = Reader::default();
        let output = text::printable(output);
        if !junit::read(&mut reader, &output) {
            output.lines().for_each(|line| reader.line(line.trim_end()));
        }
        let lines = output.lines().filter(|line| !is_stack_frame(line.trim()));
        let lasting: String = lines
            .flat_map(str::split_whitespace)
            .map(lasting_part)
            .collect();
        TestReport {
            whole_cause: if lasting.is_empty() {
                lasting
            } else {
                text::digest(lasting)
            },
            ..reader.finish()
        }
    }

    /// Adds another report of the same run.
    pub fn merge(&mut self, other: Self) {
        self.passed.extend(other.passed);
        self.failed.extend(other.failed);
        self.skipped.extend(other.skipped);
        self.broken.extend(other.broken);
        self.causes.extend(other.causes);
        self.said_passed |= other.said_passed;
        self.said_failed |= other.said_failed;
        if let Some(counts) = other.counts {
            self.counts.get_or_insert_default().add(counts);
        }
    }

    /// Whether a runner's summary says that the run passed, and nothing says otherwise.
    pub fn shows_pass(&self) -> bool {
        self.said_passed && !self.shows_failure()
    }

    pub fn shows_failure(&self) -> bool {
        self.said_failed || !self.failed.is_empty() || !self.broken.is_empty()
    }

    /// Whether a summary says that no test was carried out.
    pub fn ran_nothing(&self) -> bool {
        self.counts.is_some_and(|counts| counts.ran() == 0) && self.broken.is_empty()
    }
}

impl Counts {
    pub fn ran(&self) -> u64 {
        self.passed.saturating_add(self.failed)
    }

    fn add(&mut self, other: Self) {
        self.passed = self.passed.saturating_add(other.passed);
        self.failed = self.failed.saturating_add(other.failed);
        self.skipped = self.skipped.saturating_add(other.skipped);
        self.xfailed = self.xfailed.saturating_add(other.xfailed);
        self.deselected = self.deselected.saturating_add(other.deselected);
    }

    /// Reads a list such as `2 failed, 1 passed | 3 skipped`. `None` if it counts no tests.
    fn of_list(list: &str) -> Option<Self> {
        let mut counts = None;
        for part in list.split([',', ';', '|']) {
            let mut words = part.split_whitespace();
            let number = words.next().and_then(|word| word.parse().ok());
            if let Some(one) = number.zip(words.next()).and_then(Self::of_word) {
                counts.get_or_insert_with(Self::default).add(one);
            }
        }
        counts
    }

    fn of_word((number, word): (u64, &str)) -> Option<Self> {
        let mut counts = Self::default();
        *match word {
            "passed" | "pass" | "passing" | "xpassed" => &mut counts.passed,
            "failed" | "fail" | "failing" | "failure" | "failures" | "error" | "errors"
            | "cancelled" | "timed" => &mut counts.failed,
            "skipped" | "skip" | "ignored" | "pending" | "todo" => &mut counts.skipped,
            "xfailed" => &mut counts.xfailed,
            "deselected" | "filtered" | "excluded" => &mut counts.deselected,
            _ => return None,
        } = number;
        Some(counts)
    }

    /// For a runner that gives the total in place of the passes.
    fn out_of(self, total: u64) -> Self {
        let passed = total
            .saturating_sub(self.failed)
            .saturating_sub(self.skipped)
            .saturating_sub(self.xfailed);
        Self { passed, ..self }
    }
}

impl fmt::Display for Counts {
    /// "12 passed, 1 skipped".
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} passed", self.passed)?;
        for (number, word) in [
            (self.failed, "failed"),
            (self.skipped, "skipped"),
            (self.xfailed, "expected to fail"),
            (self.deselected, "deselected"),
        ] {
            if number > 0 {
                write!(formatter, ", {number} {word}")?;
            }
        }
        Ok(())
    }
}

impl Reader {
    fn line(&mut self, line: &str) {
        if line.starts_with("{\"")
            && (go::read_json(self, line) || javascript::read_json(self, line))
        {
            return;
        }
        if line.len() > LONGEST_LINE || !READERS.iter().any(|read| read(self, line)) {
            self.detail(line);
        }
    }

    /// Records a test. The lines that follow a failure are taken to be about it.
    fn test(&mut self, name: &str, outcome: Outcome) -> bool {
        let (report, name) = (&mut self.report, name.trim());
        let names = match outcome {
            Outcome::Passed => &mut report.passed,
            Outcome::Failed => &mut report.failed,
            Outcome::Skipped => &mut report.skipped,
            Outcome::Broken => &mut report.broken,
        };
        names.insert(name.to_owned());
        self.subject =
            matches!(outcome, Outcome::Failed | Outcome::Broken).then(|| name.to_owned());
        true
    }

    /// Records a test in a list, where what follows is about something else.
    fn listed(&mut self, name: &str, outcome: Outcome) -> bool {
        self.test(name, outcome);
        self.end_of_detail()
    }

    fn end_of_detail(&mut self) -> bool {
        self.subject = None;
        true
    }

    fn detail(&mut self, line: &str) {
        let Some(subject) = &self.subject else {
            return;
        };
        let details = self.details.entry(subject.clone()).or_default();
        if details.len() < MOST_DETAIL_BYTES && !is_stack_frame(line.trim()) {
            for word in line.split_whitespace() {
                details.push_str(lasting_part(word));
            }
        }
    }

    /// Records the summary that ends a run.
    fn summary(&mut self, counts: Counts) -> bool {
        self.verdict(counts.failed == 0);
        self.count(counts)
    }

    fn count(&mut self, counts: Counts) -> bool {
        self.report.counts.get_or_insert_default().add(counts);
        self.report.said_failed |= counts.failed > 0;
        self.end_of_detail()
    }

    fn verdict(&mut self, passed: bool) -> bool {
        self.report.said_passed |= passed;
        self.report.said_failed |= !passed;
        self.end_of_detail()
    }

    fn finish(mut self) -> TestReport {
        go::finish(&mut self);
        let mut report = self.report;
        // Tests in different files can share a name.
        report.passed.retain(|name| !report.failed.contains(name));
        for name in report.failed.iter().chain(&report.broken) {
            if let Some(details) = self.details.get(name).filter(|text| !text.is_empty()) {
                report.causes.insert(name.clone(), text::digest(details));
            }
        }
        report
    }
}

/// A frame, or a numbered line of source. Both move when unrelated code does.
fn is_stack_frame(line: &str) -> bool {
    const STARTS: &[&str] = &["at ", "❯ ", "File \"", "# ./", "|", "duration_ms:"];
    let numbered = line.trim_start_matches(['>', ' ']);
    let after_number = numbered.trim_start_matches(|letter: char| letter.is_ascii_digit());
    STARTS.iter().any(|start| line.starts_with(start))
        || after_number != numbered && after_number.trim_start().starts_with('|')
        || after_number != line && after_number.starts_with(": ") && line.contains("::")
}

/// `word` without what differs between two runs that fail alike: a position, an address, a time or
/// a thread's number.
fn lasting_part(word: &str) -> &str {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let bare = word.trim_matches(['(', ')', '[', ']', ',']);
    let unit = bare.trim_start_matches(|letter| is_digit(letter) || letter == '.');
    if unit != bare
        && (matches!(unit, "s" | "ms") || unit.is_empty() && word == format!("({bare})"))
    {
        return "";
    }
    // pytest cuts the middle out of a long string, and a path is longer on a copy of the project.
    if word.starts_with("'/") {
        return &word[word.floor_char_boundary(word.len().saturating_sub(PATH_END))..];
    }
    if let Some((before, _)) = word.split_once("0x") {
        return before;
    }
    match word.split_once(':') {
        Some((file, rest)) if file.contains(['.', '/']) && rest.starts_with(is_digit) => file,
        _ => word,
    }
}

/// `text` without a time at its end: `(3 ms)`, `(0.01s)`, `[2.00ms]` or `5ms`.
fn without_time(text: &str) -> &str {
    let is_time = |time: &str| {
        let unit = time.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
        unit != time && matches!(unit.trim_end_matches([')', ']']).trim(), "s" | "ms")
    };
    let mut splits = [" (", " [", " "]
        .into_iter()
        .filter_map(|opening| text.rsplit_once(opening));
    splits
        .find(|(_, time)| is_time(time))
        .map_or(text, |(name, _)| name)
}
