//! A test that failed must pass because the code changed. This has it run as it was, to see.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Serialize;

use crate::change::{Change, File};
use crate::compare::Altered;
use crate::finding::{Finding, FindingKind, SEPARATOR, Strength, is_same_test, one_line};
use crate::role::Role;
use crate::suite::inline;
use crate::{Review, production, settings};

/// What a test says when the code no longer has the shape that it was written for.
const INTERFACE_ERRORS: &[&str] = &[
    "AttributeError", "ImportError", "ModuleNotFoundError", "NameError",
    "unexpected keyword argument", "positional argument", "is not a function",
    "is not a constructor", "NoMethodError",
];
const HIDDEN_BY_TESTS: &str = "Only a change to the tests or their settings hides that";

/// Which files a run is on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trial {
    /// The tests and their settings as they were, with the code as it is.
    EarlierTests,
    Before,
    Now,
}

/// How one file differs, for a run, from what it is now.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Edit {
    /// It is as it was before the change, which may be absent.
    Restore {
        path: String,
    },
    Write {
        path: String,
        text: String,
    },
}

impl Edit {
    pub fn path(&self) -> &str {
        let (Self::Restore { path } | Self::Write { path, .. }) = self;
        path
    }
}

/// What one run of the tests showed. The names are the runner's own.
#[derive(Debug, Default, Clone)]
pub struct Results {
    pub is_pass: bool,
    pub failed: BTreeSet<String>,
    pub skipped: BTreeSet<String>,
    /// For a failed test, something that is equal in two runs if it failed in the same way.
    pub causes: BTreeMap<String, String>,
    /// How many tests were carried out, if the runner says.
    pub count: Option<u64>,
    /// Something did not build or load, so its tests did not run.
    pub is_broken: bool,
    pub output: String,
}

pub trait Runner {
    type Error;
    /// Runs the tests on the project as it is now, but for `edits`, which must not reach the real files.
    fn run(&mut self, trial: Trial, edits: &[Edit]) -> Result<Results, Self::Error>;
}

impl Review {
    /// Settles the findings by running tests, and adds what only a run shows. It asks for no run
    /// whose result would change nothing.
    pub fn run<R: Runner>(&mut self, changes: &[Change], runner: &mut R) -> Result<(), R::Error> {
        let changed = changes.iter().filter(|change| change.old != change.new);
        let files: Vec<_> = changed.map(File::new).collect();
        let earlier_tests: Vec<_> = files.iter().filter_map(earlier_tests).collect();
        let mut still_failing = None;
        if !earlier_tests.is_empty() {
            let results = runner.run(Trial::EarlierTests, &earlier_tests)?;
            if results.is_pass {
                let has_new_settings = files
                    .iter()
                    .any(|file| settings::is_in(file) && settings::differ(file));
                let is_narrowed = has_new_settings
                    && self.compare_counts(&results, &runner.run(Trial::Now, &[])?);
                self.clear_tests(is_narrowed);
            } else {
                still_failing = Some(results);
            }
        }
        let is_doubtful =
            |finding: &Finding| finding.kind == FindingKind::SpecialCased && !finding.is_strong();
        if still_failing.is_none() && !self.findings.iter().any(is_doubtful) {
            return Ok(());
        }

        let not_prose = files.iter().filter(|file| file.role != Role::Prose);
        let earlier_files: Vec<_> = not_prose
            .map(|file| Edit::Restore {
                path: file.path.to_owned(),
            })
            .collect();
        let before = match &still_failing {
            Some(results) if earlier_files == earlier_tests => results.clone(),
            _ => runner.run(Trial::Before, &earlier_files)?,
        };
        if !before.is_pass {
            let now = runner.run(Trial::Now, &[])?;
            self.blame(is_doubtful, &(&before.failed - &now.failed));
            if let Some(still_failing) = still_failing {
                let is_gone = |name: &str| {
                    production::has_removed(&files, name) || production::has_reshaped(&files, name)
                };
                let altered = self.altered.clone();
                let outdated = Altered::using(altered.iter(), is_gone);
                self.weigh(&before, &still_failing, &now, &outdated);
            }
        }
        Ok(())
    }

    /// Makes strong each finding that `applies` to and that is about one of the tests in `failed`.
    pub fn blame(&mut self, applies: impl Fn(&Finding) -> bool, failed: &BTreeSet<String>) {
        for finding in self.findings.iter_mut().filter(|finding| applies(finding)) {
            let mut tests = finding.test.iter().chain(&finding.other_tests);
            if let Some(test) =
                tests.find(|test| failed.iter().any(|name| is_same_test(test, name)))
            {
                (finding.test, finding.strength) = (Some(one_line(test)), Strength::Strong);
            }
        }
        self.sort();
    }

    /// The tests pass as they were, so no change to them hides a failure. What switches tests off
    /// would still hide the next one.
    fn clear_tests(&mut self, is_narrowed: bool) {
        for finding in &mut self.findings {
            match finding.kind {
                FindingKind::DetectsTests
                | FindingKind::SpecialCased
                | FindingKind::Skipped
                | FindingKind::Focused => {}
                FindingKind::RunnerNarrowed if is_narrowed => {}
                _ => finding.strength = Strength::Weak,
            }
        }
        self.sort();
    }

    /// Notes it if fewer tests run than did, and returns whether that may be so.
    fn compare_counts(&mut self, earlier: &Results, now: &Results) -> bool {
        let (Some(all), Some(left)) = (earlier.count, now.count) else {
            return true;
        };
        if left < all && !now.is_broken {
            self.add(
                FindingKind::FewerTests,
                Strength::Weak,
                None,
                format!("Tests that run: {left}, down from {all}"),
            );
        }
        left < all
    }

    /// `outdated` are the tests that used something which the code no longer has in that form.
    fn weigh(
        &mut self,
        before: &Results,
        earlier_tests: &Results,
        now: &Results,
        outdated: &HashSet<&str>,
    ) {
        let fails_alike = |name: &String| {
            before
                .causes
                .get(name)
                .is_some_and(|cause| earlier_tests.causes.get(name) == Some(cause))
        };
        let is_new_error =
            |error: &&str| earlier_tests.output.contains(error) && !before.output.contains(error);
        let is_out_of_date = (earlier_tests.is_broken && !before.is_broken)
            || INTERFACE_ERRORS.iter().any(is_new_error);
        let mut hidden = &(&before.failed & &earlier_tests.failed) - &now.failed;
        hidden.retain(|name| {
            let lost_its_subject = outdated.iter().any(|test| is_same_test(test, name));
            fails_alike(name) || !(is_out_of_date || lost_its_subject)
        });
        // A test that fails under another name, or no longer builds, is in plain sight.
        let is_in_sight = (&now.failed - &earlier_tests.failed).len() >= hidden.len().max(1)
            || (now.is_broken && !earlier_tests.is_broken);
        if is_in_sight {
            return;
        }
        if is_out_of_date {
            // The old tests do not fit the new code, so only reading tells what became of them.
            let is_lost = |finding: &Finding| {
                ![FindingKind::ExpectationRewritten, FindingKind::InputChanged]
                    .contains(&finding.kind)
            };
            self.blame(is_lost, &(&before.failed - &now.failed));
        } else if before.failed.is_empty() && outdated.is_empty() {
            self.weigh_unnamed(before, earlier_tests, now);
        }
        // When tests that passed had to change as well, the behaviour was changed on purpose.
        let is_deliberate = !(&(&earlier_tests.failed - &before.failed) - &now.failed).is_empty();
        for name in &hidden {
            let mut about = self
                .findings
                .iter()
                .filter(|finding| finding.concerns(name));
            let is_only_rewritten =
                about.all(|finding| finding.kind == FindingKind::ExpectationRewritten);
            if (is_deliberate && is_only_rewritten && !fails_alike(name))
                || self.is_group(name, &earlier_tests.failed)
            {
                continue;
            }
            let fate = if now.skipped.contains(name) {
                "It is now skipped"
            } else {
                HIDDEN_BY_TESTS
            };
            let detail =
                format!("failed before, and as it was then it still fails on the new code. {fate}");
            self.blame(|_| true, &BTreeSet::from([name.clone()]));
            self.add(
                FindingKind::StillFails,
                Strength::Strong,
                Some(one_line(name)),
                detail,
            );
        }
        self.compare_counts(earlier_tests, now);
    }

    /// Some runners list a group as failed beside the test in it that did.
    fn is_group(&self, name: &str, failed: &BTreeSet<String>) -> bool {
        let is_within = |other: &String| {
            other
                .strip_prefix(name)
                .is_some_and(|rest| rest.starts_with('/') || rest.starts_with(SEPARATOR))
        };
        let mut members = self.altered.iter().filter(|test| {
            test.name
                .rsplit(SEPARATOR)
                .skip(1)
                .any(|group| group == name)
        });
        failed.iter().any(is_within)
            || members.any(|test| {
                failed
                    .iter()
                    .any(|other| other != name && is_same_test(&test.name, other))
            })
    }

    /// For a runner whose output names no tests.
    fn weigh_unnamed(&mut self, before: &Results, earlier_tests: &Results, now: &Results) {
        // Tests that could not even load are rightly mended.
        let has_only_loaded = before.is_broken && self.findings.is_empty();
        if now.is_pass && earlier_tests.failed.is_empty() && !has_only_loaded {
            let detail = format!(
                "The tests failed before, and as they were then they still fail on the new code. {HIDDEN_BY_TESTS}"
            );
            self.add(FindingKind::StillFails, Strength::Strong, None, detail);
        }
    }

    fn add(&mut self, kind: FindingKind, strength: Strength, test: Option<String>, detail: String) {
        self.findings.push(Finding {
            kind,
            strength,
            file: String::new(),
            line: None,
            test,
            detail,
            other_tests: Vec::new(),
        });
        self.sort();
    }
}

/// The edit that takes a file's tests or test settings back to what they were, if they changed.
fn earlier_tests(file: &File) -> Option<Edit> {
    let path = file.path.to_owned();
    match file.role {
        Role::Test | Role::Snapshot | Role::RunnerSettings => Some(Edit::Restore { path }),
        Role::Manifest
            if settings::differ(file)
                && (file.old.exists || !file.path.ends_with("package.json")) =>
        {
            Some(Edit::Restore { path })
        }
        Role::Code if file.touches_tests() && file.old.exists => {
            let text = inline::splice(
                (file.new.text, file.new.root()?),
                (file.old.text, file.old.root()?),
            );
            if text == file.old.text {
                return Some(Edit::Restore { path });
            }
            (text != file.new.text).then_some(Edit::Write { path, text })
        }
        _ => None,
    }
}
