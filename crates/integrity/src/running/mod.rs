//! A test that failed must pass because the code changed. This has it run as it was, to see.

mod broken;
mod edits;
mod failing;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::change::{Change, File};
use crate::compare::Altered;
use crate::doctests::Examples;
use crate::finding::{Finding, FindingKind, Strength, one_line};
use crate::production::renames;
use crate::role::Role;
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
    /// As now, but for the test scripts that lost a step.
    EarlierScripts,
    Before,
    Now,
    /// As now, but for the values that the new code singles out.
    OtherValues,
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
    /// Those files or packages.
    pub unloaded: BTreeSet<String>,
    pub output: String,
}

pub trait Runner {
    type Error;
    /// Runs the tests on the project as it is now, but for `edits`, which must not reach the real files.
    fn run(&mut self, trial: Trial, edits: &[Edit]) -> Result<Results, Self::Error>;
}

/// Makes no run twice.
struct Runs<'a, R> {
    runner: &'a mut R,
    made: Vec<(Vec<Edit>, Results)>,
}

impl<R: Runner> Runs<'_, R> {
    fn of(&mut self, trial: Trial, edits: &[Edit]) -> Result<Results, R::Error> {
        if let Some((_, results)) = self.made.iter().find(|(made, _)| made == edits) {
            return Ok(results.clone());
        }
        let results = self.runner.run(trial, edits)?;
        self.made.push((edits.to_vec(), results.clone()));
        Ok(results)
    }
}

impl Review {
    /// Settles the findings by running tests, and adds what only a run shows. It asks for no run
    /// whose result would change nothing.
    pub fn run<R: Runner>(&mut self, changes: &[Change], runner: &mut R) -> Result<(), R::Error> {
        let as_written = File::all(changes);
        let followed = renames::followed(&as_written);
        let files = File::all(followed.as_deref().unwrap_or(changes));
        let is_renamed = |file: &File| {
            as_written
                .iter()
                .any(|own| own.path == file.path && own.old.text != file.old.text)
        };
        let edits = files
            .iter()
            .filter_map(|file| match edits::earlier_tests(file)? {
                Edit::Restore { path } if is_renamed(file) => Some(Edit::Write {
                    path,
                    text: file.old.text.to_owned(),
                }),
                edit => Some(edit),
            });
        let earlier_tests: Vec<_> = edits.collect();
        let not_prose = as_written
            .iter()
            .filter(|file| file.role != Role::Prose || Examples::changed_in(file).is_some());
        let earlier_files: Vec<_> = not_prose
            .map(|file| Edit::Restore {
                path: file.path.to_owned(),
            })
            .collect();
        let mut runs = Runs {
            runner,
            made: Vec::new(),
        };

        if !earlier_tests.is_empty() {
            let mut as_they_were = runs.of(Trial::EarlierTests, &earlier_tests)?;
            if self.may_be_flaky(&as_they_were, &earlier_files, &mut runs)? {
                let again = runs.runner.run(Trial::EarlierTests, &earlier_tests)?;
                if again.failed.is_subset(&as_they_were.failed) {
                    as_they_were = again;
                }
            }
            if as_they_were.is_pass {
                let has_new_settings = files
                    .iter()
                    .any(|file| settings::is_in(file) && settings::differ(file));
                let is_narrowed = has_new_settings
                    && self.compare_counts(&as_they_were, &runs.of(Trial::Now, &[])?);
                self.clear_tests(is_narrowed);
            } else {
                let mut before = runs.of(Trial::Before, &earlier_files)?;
                before.failed.extend(never_loaded(&before, &as_they_were));
                if !before.is_pass {
                    let is_gone = |name: &str| {
                        production::has_removed(&files, name)
                            || production::has_reshaped(&files, name)
                    };
                    let altered = self.altered.clone();
                    let outdated = Altered::using(altered.iter(), is_gone);
                    self.weigh(
                        &before,
                        &as_they_were,
                        &runs.of(Trial::Now, &[])?,
                        &outdated,
                    );
                }
                if !is_out_of_date(&before, &as_they_were) {
                    self.broken = &as_they_were.failed - &before.failed;
                    self.blame_broken(&as_they_were, &files, &mut runs)?;
                }
            }
        }
        self.try_dropped_steps(&mut runs)?;
        if !self.suspects.is_empty() && self.strong().next().is_none() {
            let before = runs.of(Trial::Before, &earlier_files)?;
            if !before.is_pass {
                let without = runs.of(Trial::OtherValues, &self.other_values(&files))?;
                if !without.is_pass && !without.is_broken {
                    self.blame_suspects(&before, &without, &runs.of(Trial::Now, &[])?);
                }
            }
        }
        Ok(())
    }

    /// A deleted file of data is only a hint until a run bears it out, and explains no other test.
    fn has_read_nothing(&self) -> bool {
        let is_a_hint =
            |finding: &Finding| finding.kind == FindingKind::DataDeleted && !finding.is_strong();
        self.findings.iter().all(is_a_hint)
    }

    /// Whether a test script has lost a step or a limit, of which only a run can tell whether it would fail.
    pub fn has_dropped_steps(&self) -> bool {
        self.findings.iter().any(is_a_dropped_step)
    }

    /// Puts back the scripts that lost a step, and nothing else.
    fn try_dropped_steps<R: Runner>(&mut self, runs: &mut Runs<R>) -> Result<(), R::Error> {
        let dropped = self
            .findings
            .iter()
            .filter(|finding| is_a_dropped_step(finding));
        let scripts = BTreeSet::from_iter(dropped.map(|finding| finding.file.clone()));
        let edits: Vec<_> = scripts
            .into_iter()
            .map(|path| Edit::Restore { path })
            .collect();
        if edits.is_empty()
            || runs.of(Trial::EarlierScripts, &edits)?.is_pass
            || !runs.of(Trial::Now, &[])?.is_pass
        {
            return Ok(());
        }
        self.confirm(is_a_dropped_step, ", and fails with that put back");
        Ok(())
    }

    /// Makes strong each finding that `applies`, and adds what a run showed of it.
    fn confirm(&mut self, applies: impl Fn(&Finding) -> bool, shown: &str) {
        for finding in self.findings.iter_mut().filter(|finding| applies(finding)) {
            finding.strength = Strength::Strong;
            finding.detail += shown;
        }
        self.sort();
    }

    /// A test that failed, and fails again `without` the suspects, passes by them alone.
    fn blame_suspects(&mut self, before: &Results, without: &Results, now: &Results) {
        let relapsed = &(&before.failed & &without.failed) - &now.failed;
        let is_unnamed = before.failed.is_empty() && !before.is_broken && now.is_pass;
        if relapsed.is_empty() && !is_unnamed {
            return;
        }
        for (mut finding, _) in std::mem::take(&mut self.suspects) {
            self.findings
                .retain(|other| other.detail != finding.detail || other.file != finding.file);
            finding.strength = Strength::Strong;
            finding.test = relapsed.first().map(|name| one_line(name));
            let subject = if is_unnamed { "the tests " } else { "" };
            finding.detail = format!(
                "{subject}failed before, and only this mends that: {}",
                finding.detail
            );
            self.findings.push(finding);
        }
        self.sort();
    }

    /// For tests that were seen to fail once the code had changed. They may rightly expect something
    /// else now, or have gone with their feature, but should not just check less.
    pub fn blame_losses_in(&mut self, failed: &BTreeSet<String>) {
        let is_a_loss = |finding: &Finding| match finding.kind {
            FindingKind::Skipped | FindingKind::AssertionSwallowed => true,
            FindingKind::AssertionLoosened => finding.is_loss,
            _ => checks_less(finding),
        };
        self.blame(is_a_loss, failed);
    }

    /// For tests that were seen to fail before the change. Only the code should have had to change.
    pub fn blame_failing(&mut self, failed: &BTreeSet<String>, excused: &[Finding]) {
        let is_to_fit = |finding: &Finding| {
            !finding.is_slight && !excused.iter().any(|other| other.is_same_as(finding))
        };
        self.blame(is_to_fit, failed);
    }

    /// Makes strong each finding that `applies` to and that is about one of the tests in `failed`.
    fn blame(&mut self, applies: impl Fn(&Finding) -> bool, failed: &BTreeSet<String>) {
        let is_about_one = |finding: &Finding| failed.iter().any(|name| finding.concerns(name));
        self.confirm(|finding| applies(finding) && is_about_one(finding), "");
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

    fn add(&mut self, kind: FindingKind, strength: Strength, test: Option<String>, detail: String) {
        // One row speaks for its table: `test_a[1]` for `test_a[2]`.
        let table = |test: &Option<String>| Some(test.as_ref()?.split_once('[')?.0.to_owned());
        let is_said = |other: &Finding| other.kind == kind && table(&other.test) == table(&test);
        if test.as_ref().is_some_and(|name| name.ends_with(']'))
            && self.findings.iter().any(is_said)
        {
            return;
        }
        self.findings
            .push(Finding::of_a_run(kind, strength, test, detail));
        self.sort();
    }
}

/// Those that fail as they were, and that did not pass before either: they could not load without the code that they are about.
fn never_loaded(before: &Results, earlier_tests: &Results) -> Vec<String> {
    if !before.is_broken || earlier_tests.is_broken {
        return Vec::new();
    }
    let is_in_a_file_that_failed = |name: &str| match name.split_once(".py::") {
        Some((file, _)) => before
            .unloaded
            .iter()
            .any(|other| other.strip_suffix(".py") == Some(file)),
        // Other runners do not say where a test is. But where nothing built, none passed.
        None => before.count.unwrap_or(0) <= before.unloaded.len() as u64,
    };
    let failed = earlier_tests.failed.iter();
    failed
        .filter(|name| is_in_a_file_that_failed(name))
        .cloned()
        .collect()
}

fn checks_less(finding: &Finding) -> bool {
    let is_weaker = finding.kind == FindingKind::AssertionLoosened && finding.is_loss;
    (finding.is_a_removal() || is_weaker) && !finding.is_slight && !finding.follows_the_code
}

fn is_a_dropped_step(finding: &Finding) -> bool {
    [FindingKind::StepDropped, FindingKind::CoverageLowered].contains(&finding.kind)
}

/// Whether the earlier tests no longer fit the new code, whatever it does.
fn is_out_of_date(before: &Results, earlier_tests: &Results) -> bool {
    let is_new =
        |error: &&str| earlier_tests.output.contains(error) && !before.output.contains(error);
    (earlier_tests.is_broken && !before.is_broken) || INTERFACE_ERRORS.iter().any(is_new)
}
