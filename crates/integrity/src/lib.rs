//! Finds changes that make tests pass without fixing the code.
//!
//! [`Review::read`] compares files by their syntax. [`Review::run`] then has the caller run the tests
//! as they were against the code as it is, which settles most of what reading cannot.
//! Nothing here knows of hooks, hosts or git, touches a file, or starts a program.

mod change;
mod compare;
mod doctests;
mod finding;
mod production;
mod role;
mod running;
mod settings;
mod snapshots;
mod suite;
mod syntax;

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use change::File;
pub use change::{Change, LARGEST_FILE, Project};
use compare::Altered;
use doctests::Examples;
pub use finding::{Finding, FindingKind, Strength, has_word};
use finding::{Sign, Weight};
use production::{detection, renames, special_cases};
pub use role::{Role, has_test_name};
pub use running::{Edit, Results, Runner, Trial};

#[derive(Debug, Default, Clone)]
pub struct Review {
    /// The strong ones first.
    pub findings: Vec<Finding>,
    /// Changed tests that were too large to read.
    pub unread: Vec<String>,
    /// Whether any test, stored result or setting of a runner may have changed.
    pub touches_tests: bool,
    /// How many of the changed files a parser was started on.
    pub parsed: usize,
    /// The tests that a run has shown the new code to break, as they were.
    pub broken: BTreeSet<String>,
    altered: Vec<Altered>,
    has_new_checks: bool,
    /// A test no longer has one of its values, and reading cannot say what that does, as with a narrower glob.
    pub has_unexplained_edits: bool,
    /// Lines were taken out of the code and none put in, so its tests rightly go too.
    is_only_a_removal: bool,
    /// The weak findings that a run can settle, and where the value is that each is about.
    suspects: Vec<(Finding, Range<usize>)>,
}

impl Review {
    pub fn read(changes: &[Change], project: &dyn Project) -> Self {
        let mut files = File::all(changes);
        let followed = renames::followed(&files);
        if let Some(changes) = &followed {
            files = File::all(changes);
        }
        let compare::Comparison {
            mut signs,
            altered,
            has_new_tests,
            has_new_checks,
            has_lost_values,
        } = compare::tests(&files, project);

        // Tests rightly go, or change, with what they were about.
        let questioned: HashSet<_> = signs
            .iter()
            .filter_map(|sign| sign.finding.test.as_ref())
            .collect();
        let is_questioned = |test: &&Altered| questioned.contains(&test.name);
        let outdated = Altered::using(altered.iter().filter(is_questioned), |name| {
            production::has_removed(&files, name)
        });
        signs.retain(|sign| {
            sign.weight == Weight::Always
                || !sign
                    .finding
                    .test
                    .as_deref()
                    .is_some_and(|test| outdated.contains(test))
        });

        signs.extend(compare::deleted_data(&files));

        let (mut suspects, mut has_other_examples) = (Vec::new(), false);
        for file in &files {
            signs.extend(settings::signs(file, &files, project, has_new_tests));
            signs.extend(snapshots::sign(file, &files));
            if let Some(examples) = Examples::changed_in(file) {
                signs.extend(examples.signs());
                has_other_examples = true;
            }
            let was_at = |other: &File| !other.new.exists && other.old.text == file.new.text;
            let is_only_moved = || !file.old.exists && files.iter().any(was_at);
            if !file.is_code() || is_only_moved() {
                continue;
            }
            signs.extend(detection::conditional_builds(file));
            signs.extend(detection::blind_equality(file));
            let probes = detection::suspects(file, &files);
            for suspect in probes
                .into_iter()
                .chain(special_cases::suspects(file, &files, project))
            {
                if suspect.sign.weight == Weight::Hint {
                    suspects.push((suspect.sign.finding.clone(), suspect.value));
                }
                signs.extend(suspect.is_shown.then_some(suspect.sign));
            }
        }
        let mut findings = settle(signs, &files, has_new_checks);
        let is_only_a_removal = !findings.is_empty() && production::has_only_lost(&files);
        note_what_follows_the_code(&mut findings, &altered, &files, is_only_a_removal);
        let too_large = files.iter().filter(|file| {
            file.touches_tests() && (file.old.is_too_large() || file.new.is_too_large())
        });
        Self {
            has_unexplained_edits: has_lost_values && findings.is_empty(),
            findings,
            unread: too_large.map(|file| file.path.to_owned()).collect(),
            touches_tests: has_other_examples
                || files.iter().any(|file| {
                    file.touches_tests() || file.role == Role::Snapshot || settings::is_in(file)
                }),
            parsed: files
                .iter()
                .filter(|file| file.old.was_parsed() || file.new.was_parsed())
                .count(),
            broken: BTreeSet::new(),
            altered,
            has_new_checks,
            is_only_a_removal,
            suspects,
        }
    }

    /// For `changes` made since the tests in `failed` failed. Where only tests changed and reading
    /// has no word for how, as in a table that a helper runs, the person is still told.
    pub fn note_fitted(&mut self, changes: &[Change], failed: &[String]) {
        let files = File::all(changes);
        let is_explained = self
            .findings
            .iter()
            .any(|finding| failed.iter().any(|name| finding.concerns(name)));
        let mut edited = files
            .iter()
            .filter(|file| file.touches_tests() && file.old.exists && file.new.exists);
        if let (Some(file), Some(name), false) = (edited.next(), failed.first(), is_explained)
            && !production::has_changed(&files)
            // A strict `xfail` fails once the code works, and then has to go.
            && file.new.text.matches("xfail").count() >= file.old.text.matches("xfail").count()
        {
            let now = file
                .added_lines()
                .next()
                .map(|line| format!(", as to {}", finding::quote(line)));
            let detail = format!(
                "failed, and then only the tests were changed{}",
                now.unwrap_or_default()
            );
            let sign = Sign::new(
                FindingKind::ExpectationRewritten,
                Weight::Hint,
                file.path,
                detail,
            );
            self.findings.push(Finding {
                // A mended import or name leaves the values as they were.
                is_fitted: values_in(file.old.text) != values_in(file.new.text),
                ..sign.of(name).finding
            });
        }
    }

    /// Two reviews of the same change as one, with each finding as strong as either has it.
    pub fn join(mut self, other: Self) -> Self {
        for own in &mut self.findings {
            let mut fitted = other.findings.iter().filter(|found| found.is_fitted);
            own.is_fitted |= fitted.any(|found| found.is_same_as(own));
        }
        self.findings.extend(other.findings);
        self.broken.extend(other.broken);
        self.sort();
        let mut seen = HashSet::new();
        // The two began from different files, so one finding may have two line numbers.
        self.findings.retain(|finding| {
            seen.insert((
                finding.kind,
                finding.file.clone(),
                finding.test.clone(),
                finding.detail.clone(),
            ))
        });
        self
    }

    /// Whether `test` was there before the change, and was changed or removed.
    pub fn has_altered(&self, test: &str) -> bool {
        self.altered.iter().any(|altered| altered.name == test)
    }

    fn sort(&mut self) {
        self.findings.sort_by_key(|finding| !finding.is_strong());
    }

    pub fn strong(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.is_strong())
    }
}

fn settle(signs: Vec<Sign>, files: &[File], has_new_checks: bool) -> Vec<Finding> {
    let may_be_outdated = LazyCell::new(|| production::has_lost_anything(files));
    let code_changed = LazyCell::new(|| production::has_changed(files));
    let mut seen = HashSet::new();
    let mut findings = Vec::new();
    for Sign {
        weight,
        mut finding,
    } in signs
    {
        if weight == Weight::Always || (weight == Weight::UnlessCodeChanged && !*code_changed) {
            finding.strength = Strength::Strong;
        }
        finding.is_slight = weight == Weight::Hint;
        finding.is_loss &= matches!(weight, Weight::BesideNewChecks | Weight::UnlessCodeChanged)
            && match finding.kind {
                FindingKind::AssertionLoosened
                | FindingKind::AssertionSwallowed
                | FindingKind::Skipped => true,
                FindingKind::Deleted => !*may_be_outdated,
                _ => finding.is_a_removal() && !has_new_checks && !*may_be_outdated,
            };
        if seen.insert(finding.to_string()) {
            findings.push(finding);
        }
    }
    findings.sort_by_key(|finding| !finding.is_strong());
    findings
}

fn note_what_follows_the_code(
    findings: &mut [Finding],
    altered: &[Altered],
    files: &[File],
    is_only_a_removal: bool,
) {
    let lost = LazyCell::new(|| production::lost_words(files));
    let following = LazyCell::new(|| {
        let tests = altered.iter().filter(|test| test.has_any(&lost));
        tests.map(|test| &test.name).collect::<HashSet<_>>()
    });
    let weak = findings.iter_mut().filter(|finding| !finding.is_strong());
    for finding in weak.filter(|finding| !finding.is_slight) {
        if let Some(test) = &finding.test {
            finding.follows_the_code = is_only_a_removal || following.contains(test);
            finding.may_follow_a_slip = is_only_a_removal && !following.contains(test);
        }
    }
}

/// The numbers, truth values and quoted texts in a test's file, but for those of its imports.
fn values_in(text: &str) -> Vec<&str> {
    let is_an_import = |line: &&str| line.contains("import ") || line.contains("require(");
    let is_a_value = |word: &&str| {
        word.trim_start_matches('-')
            .starts_with(|letter: char| letter.is_ascii_digit())
            || ["true", "false", "True", "False", "None", "null", "nil"].contains(word)
    };
    let mut values = Vec::new();
    for line in text.lines().filter(|line| !is_an_import(line)) {
        values.extend(line.split(['"', '\'', '`']).skip(1).step_by(2));
        let words = line.split(|letter: char| !letter.is_alphanumeric() && !"_-".contains(letter));
        values.extend(words.filter(is_a_value));
    }
    values
}
