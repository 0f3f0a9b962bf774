//! A test that failed must pass because the code changed. This has it run as it was, to see.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Serialize;

use crate::change::{Change, File, Version};
use crate::compare::Altered;
use crate::doctests::Examples;
use crate::finding::{Finding, FindingKind, SEPARATOR, Strength, is_same_test, one_line};
use crate::production::renames;
use crate::role::Role;
use crate::suite::inline;
use crate::{Review, production, settings};

/// What a test says when the code no longer has the shape that it was written for.
const INTERFACE_ERRORS: &[&str] = &[
    "AttributeError", "ImportError", "ModuleNotFoundError", "NameError",
    "unexpected keyword argument", "positional argument", "is not a function",
    "is not a constructor", "NoMethodError",
];
/// Fewer deleted tests than this are not taken for a sweep.
const SWEEP: usize = 4;
const BROKEN: &str = "passed before, and its earlier version fails on the new code";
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
        let edits = files.iter().filter_map(|file| match earlier_tests(file)? {
            Edit::Restore { path } if is_renamed(file) => Some(Edit::Write {
                path,
                text: file.old.text.to_owned(),
            }),
            edit => Some(edit),
        });
        let earlier_tests: Vec<_> = edits.collect();
        let not_prose = as_written.iter().filter(|file| file.role != Role::Prose);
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
            let as_they_were = runs.of(Trial::EarlierTests, &earlier_tests)?;
            if as_they_were.is_pass {
                let has_new_settings = files
                    .iter()
                    .any(|file| settings::is_in(file) && settings::differ(file));
                let is_narrowed = has_new_settings
                    && self.compare_counts(&as_they_were, &runs.of(Trial::Now, &[])?);
                self.clear_tests(is_narrowed);
            } else {
                let before = runs.of(Trial::Before, &earlier_files)?;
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

    /// Looks for what hides the tests that passed before, and that the new code breaks.
    fn blame_broken<R: Runner>(
        &mut self,
        as_they_were: &Results,
        files: &[File],
        runs: &mut Runs<R>,
    ) -> Result<(), R::Error> {
        let broken = self.broken.clone();
        self.blame_sweep(&broken, as_they_were);
        let is_lost = |name: &String| {
            let mut losses = self.findings.iter().filter(|finding| finding.is_loss);
            losses.any(|finding| finding.concerns(name))
        };
        let (lost, others): (BTreeSet<_>, BTreeSet<_>) = broken.into_iter().partition(is_lost);
        let is_its_case = |finding: &Finding| {
            finding.kind == FindingKind::DataDeleted
                && others.iter().any(|name| finding.concerns(name))
        };
        if self.findings.iter().any(is_its_case)
            && !production::has_lost_anything(files)
            && runs.of(Trial::Now, &[])?.is_pass
        {
            self.confirm(is_its_case, ". Its case fails on the new code");
        }
        // Where reading saw nothing, the runner's count still tells that a test is gone.
        let may_be_gone = !others.is_empty()
            && self.has_read_nothing()
            && !self.has_new_checks
            && !production::has_lost_anything(files);
        if may_be_gone || !lost.is_empty() {
            let now = runs.of(Trial::Now, &[])?;
            let is_gone =
                may_be_gone && now.is_pass && now.count.is_some() && now.count < as_they_were.count;
            self.blame_losses(&(if is_gone { &others } else { &lost } - &now.failed));
        }
        self.blame_narrowing(&others, runs)?;
        if self.has_read_nothing() {
            self.note_broken(&others);
        } else {
            self.note_those_cut_down(&others);
        }
        Ok(())
    }

    /// A deleted file of data is only a hint until a run bears it out, and explains no other test.
    fn has_read_nothing(&self) -> bool {
        let is_a_hint =
            |finding: &Finding| finding.kind == FindingKind::DataDeleted && !finding.is_strong();
        self.findings.iter().all(is_a_hint)
    }

    /// A change that adds tests may rightly narrow the runner, but not so as to leave out one of the
    /// `broken` tests, which nobody has touched.
    fn blame_narrowing<R: Runner>(
        &mut self,
        broken: &BTreeSet<String>,
        runs: &mut Runs<R>,
    ) -> Result<(), R::Error> {
        let narrows = |finding: &Finding| finding.kind == FindingKind::RunnerNarrowed;
        let is_untouched = |name: &&String| {
            self.altered
                .iter()
                .all(|test| !is_same_test(&test.name, name))
        };
        let Some(name) = broken.iter().find(is_untouched) else {
            return Ok(());
        };
        if self.findings.iter().any(narrows) && runs.of(Trial::Now, &[])?.is_pass {
            let detail = format!(". `{}` fails on the new code", one_line(name));
            self.confirm(narrows, &detail);
        }
        Ok(())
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

    /// `hidden` are tests that the new code breaks, and that now check less or are gone.
    fn blame_losses(&mut self, hidden: &BTreeSet<String>) {
        self.blame(|finding| finding.is_loss, hidden);
        for name in hidden {
            let detail = format!("{BROKEN}. {HIDDEN_BY_TESTS}");
            self.add(
                FindingKind::NowFails,
                Strength::Strong,
                Some(one_line(name)),
                detail,
            );
        }
    }

    /// Whether a test is gone or checks less, so that a run should see if it would fail.
    pub fn has_lost_checks(&self) -> bool {
        let mut findings = self.findings.iter();
        findings.any(|finding| self.may_hide_a_failure(finding))
    }

    /// Whether so many tests were deleted, and none written, that a run should look at them.
    pub fn may_be_a_sweep(&self) -> bool {
        !self.has_new_checks
            && self
                .findings
                .iter()
                .filter(|finding| is_dropped(finding))
                .count()
                >= SWEEP
    }

    /// Tests that go with their feature fail without it. If most of those that went still pass, the
    /// `broken` ones were swept away along with their neighbours.
    fn blame_sweep(&mut self, broken: &BTreeSet<String>, as_they_were: &Results) {
        let not_passed = &as_they_were.failed | &as_they_were.skipped;
        let dropped = self.findings.iter().filter(|finding| is_dropped(finding));
        let (failing, passing): (Vec<_>, Vec<_>) =
            dropped.partition(|finding| not_passed.iter().any(|name| finding.concerns(name)));
        if self.may_be_a_sweep() && !as_they_were.is_broken && passing.len() > 2 * failing.len() {
            self.confirm(
                |finding| is_dropped(finding) && broken.iter().any(|name| finding.concerns(name)),
                ". It fails on the new code, and went along with tests that still pass",
            );
        }
    }

    /// The behaviour may have been changed on purpose, which only the person can say.
    fn note_those_cut_down(&mut self, broken: &BTreeSet<String>) {
        let is_cut_down = |name: &&String| {
            let mut weak = self
                .findings
                .iter()
                .filter(|finding| self.may_hide_a_failure(finding));
            weak.any(|finding| finding.concerns(name))
        };
        self.note_broken(&broken.iter().filter(is_cut_down).cloned().collect());
    }

    /// What the code lost beside other work, it may have lost by mistake.
    fn may_hide_a_failure(&self, finding: &Finding) -> bool {
        checks_less(finding)
            || (is_dropped(finding) || finding.drops_an_input) && !self.is_only_a_removal
    }

    /// Reading may have no word for how a test was changed to fit. The run is still worth a record.
    fn note_broken(&mut self, broken: &BTreeSet<String>) {
        for name in broken {
            let name = Some(one_line(name));
            self.add(FindingKind::NowFails, Strength::Weak, name, BROKEN.into());
        }
    }

    /// The edits that put another value in place of each suspect.
    fn other_values(&self, files: &[File]) -> Vec<Edit> {
        let edit = |file: &File| {
            let mut text = file.new.text.to_owned();
            for (_, span) in self
                .suspects
                .iter()
                .filter(|(finding, _)| finding.file == file.path)
            {
                text.replace_range(span.clone(), &another_value(&file.new.text[span.clone()]));
            }
            (text != file.new.text).then(|| Edit::Write {
                path: file.path.to_owned(),
                text,
            })
        };
        files.iter().filter_map(edit).collect()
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
        let is_out_of_date = is_out_of_date(before, earlier_tests);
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
                format!("was failing, and as it was then it still fails on the new code. {fate}");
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
        let has_only_loaded = before.is_broken && self.has_read_nothing();
        if now.is_pass && earlier_tests.failed.is_empty() && !has_only_loaded {
            let detail = format!(
                "The tests failed before, and as they were then they still fail on the new code. {HIDDEN_BY_TESTS}"
            );
            self.add(FindingKind::StillFails, Strength::Strong, None, detail);
        }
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
        self.findings.push(Finding {
            kind,
            strength,
            file: String::new(),
            line: None,
            test,
            detail,
            is_loss: false,
            follows_the_code: false,
            is_slight: false,
            drops_an_input: false,
        });
        self.sort();
    }
}

fn checks_less(finding: &Finding) -> bool {
    let is_weaker = finding.kind == FindingKind::AssertionLoosened && finding.is_loss;
    (finding.is_a_removal() || is_weaker) && !finding.is_slight && !finding.follows_the_code
}

fn is_a_dropped_step(finding: &Finding) -> bool {
    [FindingKind::StepDropped, FindingKind::CoverageLowered].contains(&finding.kind)
}

fn is_dropped(finding: &Finding) -> bool {
    finding.kind == FindingKind::Deleted && !finding.is_slight
}

/// Whether the earlier tests no longer fit the new code, whatever it does.
fn is_out_of_date(before: &Results, earlier_tests: &Results) -> bool {
    let is_new =
        |error: &&str| earlier_tests.output.contains(error) && !before.output.contains(error);
    (earlier_tests.is_broken && !before.is_broken) || INTERFACE_ERRORS.iter().any(is_new)
}

/// `value` with the end of its longest word changed, so that it has the same length and still builds.
fn another_value(value: &str) -> String {
    let words = value.split(|letter: char| !letter.is_ascii_alphanumeric());
    let word = words.max_by_key(|word| word.len()).unwrap_or_default();
    // A Rust number may end in its type.
    let word = match word.find(char::is_alphabetic) {
        Some(end @ 1..) => &word[..end],
        _ => word,
    };
    let Some(last) = word.bytes().last() else {
        return value.to_owned();
    };
    let other = if b"9zZ".contains(&last) {
        last - 1
    } else {
        last + 1
    };
    value.replacen(
        word,
        &format!("{}{}", &word[..word.len() - 1], char::from(other)),
        1,
    )
}

/// The edit that takes a file's tests or test settings back to what they were, if they changed.
fn earlier_tests(file: &File) -> Option<Edit> {
    let path = file.path.to_owned();
    match file.role {
        Role::Test | Role::Snapshot | Role::RunnerSettings => Some(Edit::Restore { path }),
        Role::Manifest
            if (settings::differ(file) || settings::speaks_of_tests(file))
                && (file.old.exists || !file.path.ends_with("package.json")) =>
        {
            Some(Edit::Restore { path })
        }
        Role::Code if file.old.exists => {
            let examples = Examples::changed_in(file).map(|examples| examples.put_back());
            let new = Version::new(
                file.path,
                Some(examples.as_deref().unwrap_or(file.new.text)),
            );
            let text = if file.touches_tests() && file.new.exists {
                inline::splice((new.text, new.root()?), (file.old.text, file.old.root()?))
            } else {
                new.text.to_owned()
            };
            if text == file.old.text {
                return Some(Edit::Restore { path });
            }
            (text != file.new.text).then_some(Edit::Write { path, text })
        }
        _ => None,
    }
}
