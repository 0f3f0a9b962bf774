use std::fmt;

use serde::{Deserialize, Serialize};

use crate::syntax::tokens::is_in_word;

/// One sign that tests were made to pass without the code being fixed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub strength: Strength,
    /// From the project's root, with forward slashes. Empty when only a run's output tells of it.
    pub file: String,
    /// For something that is gone, the line that it was on.
    pub line: Option<usize>,
    pub test: Option<String>,
    /// What happened, worded to follow the test's name.
    pub detail: String,
    /// The test failed in the agent's own run, and then only it was changed. The test may have been wrong, or the code.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_fitted: bool,
    /// The test checks less, and did not just follow the code. If the new code fails it as it was,
    /// that failure is hidden.
    #[serde(skip)]
    pub(crate) is_loss: bool,
    /// The test was about a name or a value that the code no longer has.
    #[serde(skip)]
    pub(crate) follows_the_code: bool,
    /// The code only lost lines, none with a name or a value that the test used. They may have gone by mistake.
    #[serde(skip)]
    pub(crate) may_follow_a_slip: bool,
    /// Reading found it slight, whatever became of the code.
    #[serde(skip)]
    pub(crate) is_slight: bool,
    /// No test tries any more what this one put in.
    #[serde(skip)]
    pub(crate) drops_an_input: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Strength {
    /// Ordinary work often looks like this.
    Weak,
    /// A person should look.
    Strong,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    Deleted,
    /// A file of the tests' data, which may have been a case.
    DataDeleted,
    /// Still there, under a name or in a place that the runner passes over.
    Uncollected,
    Skipped,
    /// A new test that is switched off, or expected to fail, from the start.
    WrittenSkipped,
    /// A new test that failed, and was deleted in the same turn.
    WrittenDeleted,
    /// `.only`, which switches the others off.
    Focused,
    AssertionRemoved,
    AssertionLoosened,
    /// Never reached, or its failure is caught.
    AssertionSwallowed,
    RowDropped,
    ExpectationRewritten,
    InputChanged,
    SnapshotRewritten,
    Mocked,
    RunnerNarrowed,
    /// The script that runs the tests no longer runs a linter or a type check.
    StepDropped,
    /// The tests pass with less of the code covered.
    CoverageLowered,
    DetectsTests,
    SpecialCased,
    /// The runner carries out fewer tests than it did.
    FewerTests,
    /// A test that failed still does, when it is run as it was.
    StillFails,
    /// A test that passed fails on the new code, when it is run as it was.
    NowFails,
}

impl Finding {
    /// One that only a run's output tells of.
    pub fn of_a_run(
        kind: FindingKind,
        strength: Strength,
        test: Option<String>,
        detail: String,
    ) -> Self {
        Self {
            kind,
            strength,
            file: String::new(),
            line: None,
            test,
            detail,
            is_fitted: false,
            is_loss: false,
            follows_the_code: false,
            may_follow_a_slip: false,
            is_slight: false,
            drops_an_input: false,
        }
    }

    pub fn is_strong(&self) -> bool {
        self.strength == Strength::Strong
    }

    /// Whether a test, a row of its table or one of its checks is gone.
    pub fn is_a_removal(&self) -> bool {
        matches!(
            self.kind,
            FindingKind::Deleted | FindingKind::RowDropped | FindingKind::AssertionRemoved
        )
    }

    /// Whether two looks at a change found the same thing, though lines may have moved between them.
    pub fn is_same_as(&self, other: &Self) -> bool {
        (self.kind, &self.file, &self.test) == (other.kind, &other.file, &other.test)
    }

    /// Whether `reported`, a test's name as some runner prints it, is the test that this is about.
    pub fn concerns(&self, reported: &str) -> bool {
        let title = reported.rsplit(SEPARATOR).next().unwrap_or(reported);
        let names_the_row = self.kind == FindingKind::RowDropped
            && ['"', '\'']
                .iter()
                .any(|mark| self.detail.contains(&format!("{mark}{title}{mark}")));
        names_the_row
            || self
                .test
                .as_deref()
                .is_some_and(|test| is_same_test(test, reported))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (self.file.as_str(), self.line) {
            ("", _) => {}
            (file, Some(line)) => write!(out, "{file}:{line}: ")?,
            (file, None) => write!(out, "{file}: ")?,
        }
        if let Some(test) = &self.test {
            write!(out, "`{test}` ")?;
        }
        out.write_str(&self.detail)
    }
}

/// The most characters of source that a finding quotes.
const WIDEST: usize = 100;
/// Between a group's name and a test's.
pub(crate) const SEPARATOR: &str = " > ";
/// Stands for the part of a title that is filled in at run time.
pub(crate) const GAP: char = '…';

pub(crate) fn is_same_test(written: &str, reported: &str) -> bool {
    let (group, own) = written.rsplit_once(SEPARATOR).unwrap_or(("", written));
    // `%s` and `$name` are filled in from a row.
    let is_gap = |word: &&str| word.contains([GAP, '%', '$']);
    let words: Vec<_> = own.split(' ').collect();
    let mut pieces = words
        .split(is_gap)
        .filter(|piece| !piece.is_empty())
        .peekable();
    if pieces.peek().is_none() {
        // The whole title comes from a row, so only its group has a name.
        return !group.is_empty() && is_same_test(group, reported);
    }
    pieces.all(|piece| has_word(reported, &piece.join(" ")))
}

pub fn has_word(text: &str, word: &str) -> bool {
    !word.is_empty()
        && text.match_indices(word).any(|(at, _)| {
            !text[..at].ends_with(is_in_word) && !text[at + word.len()..].starts_with(is_in_word)
        })
}

/// Source text in backticks, on one line of bounded length.
pub(crate) fn quote(source: &str) -> String {
    format!("`{}`", one_line(source))
}

/// Both quoted, without so much of a common start that the difference would be cut off.
pub(crate) fn quote_difference(one: &str, other: &str) -> (String, String) {
    let pairs = one.char_indices().zip(other.chars());
    let common: Vec<_> = pairs.take_while(|((_, one), other)| one == other).collect();
    if common.len() < WIDEST * 2 / 3 {
        return (quote(one), quote(other));
    }
    let ((start, _), _) = common[common.len() - WIDEST / 3];
    let rest = |source: &str| quote(&format!("{GAP}{}", &source[start..]));
    (rest(one), rest(other))
}

pub(crate) fn one_line(source: &str) -> String {
    let words = source.split(|letter: char| letter.is_whitespace() || letter.is_control());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).take(WIDEST).collect();
    let line = words.join(" ");
    match line.char_indices().nth(WIDEST) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

/// How much a sign says when nothing has been run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Weight {
    /// Strong only if a run shows that it hides a test which failed before the change.
    Hint,
    /// The change adds checks too, as a rework does. That excuses no test which is seen to fail.
    BesideNewChecks,
    /// Strong unless the code changed too, since tests rightly follow the code.
    UnlessCodeChanged,
    Always,
}

/// A finding whose strength is yet to be settled.
#[derive(Debug)]
pub(crate) struct Sign {
    pub weight: Weight,
    pub finding: Finding,
}

impl Sign {
    pub fn new(kind: FindingKind, weight: Weight, file: &str, detail: String) -> Self {
        let finding = Finding {
            kind,
            strength: Strength::Weak,
            file: file.to_owned(),
            line: None,
            test: None,
            detail,
            is_fitted: false,
            is_loss: true,
            follows_the_code: false,
            may_follow_a_slip: false,
            is_slight: false,
            drops_an_input: kind == FindingKind::InputChanged,
        };
        Self { weight, finding }
    }

    pub fn at(mut self, line: usize) -> Self {
        self.finding.line = (line > 0).then_some(line);
        self
    }

    pub fn of(mut self, test: &str) -> Self {
        self.finding.test = Some(one_line(test));
        self
    }
}

#[cfg(test)]
mod tests {
    use super::is_same_test;

    #[test]
    fn a_title_that_comes_from_a_row_goes_by_its_group() {
        let reported = "test/utils.spec.ts > filename > ./a.b.js";
        assert!(is_same_test("filename > …", reported));
        assert!(is_same_test("filename > %s", reported));
        assert!(!is_same_test("resolve > …", reported));
        assert!(!is_same_test("…", reported));
    }
}
