//! Tests that are gone, or are still there but no longer collected.

use std::collections::{HashMap, HashSet};

use super::gains::Gains;
use super::{Located, rows};
use crate::change::{File, Project, Version};
use crate::finding::{FindingKind, Sign, Weight, has_word};
use crate::role::{self, Role};
use crate::suite::{Body, Suite};
use crate::syntax::{Kind, Language, Node};

pub(super) fn signs(
    gone: &[Located],
    added: &[Located],
    gains: &Gains,
    files: &[File],
    project: &dyn Project,
) -> Vec<Sign> {
    let gone: Vec<_> = gone
        .iter()
        .filter(|old| old.unit.is_test && !old.body().is_always_skipped())
        .collect();
    if gone.is_empty() {
        return Vec::new();
    }
    let unused = added.iter().filter(|new| !new.is_used());
    let left_over: HashMap<_, _> = unused
        .map(|new| (new.unit.function.body().digest, new.unit))
        .collect();
    let moved = moved_away(files);
    let by_path: HashMap<_, _> = files.iter().map(|file| (file.path, file)).collect();
    let mut remaining = HashMap::new();
    let (mut signs, mut doubtful) = (Vec::new(), Vec::new());
    for old in gone {
        let (file, body) = (by_path[old.version.path], old.body());
        let uncollected = |detail| old.sign(FindingKind::Uncollected, Weight::Always, detail);
        let lives_on = || {
            body.live_checks()
                .all(|placed| gains.has_taken_over(placed))
                && body.rows.iter().all(|row| rows::lives_on(row, gains))
        };
        if let Some(new) = left_over.get(&old.unit.function.body().digest) {
            signs.push(uncollected(if new.name == old.unit.name {
                "is no longer one that the runner collects".to_owned()
            } else {
                format!("became `{}`, which the runner does not collect", new.name)
            }));
        } else if let Some(path) = moved.get(file.path) {
            signs.push(uncollected(format!(
                "moved to {path}, where the runner does not look"
            )));
        } else if gains.count() == 0 || !lives_on() {
            let remaining = remaining
                .entry(file.path)
                .or_insert_with(|| Remaining::of(file.old.suite(), file.new.suite()));
            if remaining.digests.contains(&old.unit.digest) {
                continue;
            }
            let mut checks = body.live_checks().peekable();
            let is_replaced =
                checks.peek().is_some() && checks.all(|check| gains.has_successor_of(check));
            if is_replaced || remaining.has_twin(*old) {
                signs.push(deleted(*old, Weight::Hint));
            } else if gains.count() > 0 {
                let mut sign = deleted(*old, Weight::BesideNewChecks);
                sign.finding.drops_an_input =
                    !body.live_checks().any(|check| gains.has_input_of(check));
                sign.finding.is_loss = !gains.may_test(body.live_checks());
                signs.push(sign);
            } else {
                doubtful.push(*old);
            }
        }
    }
    let copied = copied_earlier(&doubtful, files, project);
    signs.extend(doubtful.into_iter().map(|old| {
        let is_copied = copied.contains(&old.unit.function.body().digest);
        deleted(
            old,
            if is_copied {
                Weight::Hint
            } else {
                Weight::UnlessCodeChanged
            },
        )
    }));
    signs
}

fn deleted(old: Located, weight: Weight) -> Sign {
    old.sign(FindingKind::Deleted, weight, "was deleted".into())
}

/// The tests that a file still has.
#[derive(Default)]
struct Remaining<'a> {
    digests: HashSet<u64>,
    names: HashSet<&'a str>,
    /// The own names of those that are new in their group. Other groups may always have had the same titles.
    arrivals: HashSet<&'a str>,
    by_check: HashMap<u64, Vec<&'a Body>>,
}

impl<'a> Remaining<'a> {
    fn of(earlier: &Suite, suite: &'a Suite) -> Self {
        let known: HashSet<_> = earlier.tests().map(|test| &test.name).collect();
        let mut remaining = Self::default();
        for test in suite.tests() {
            remaining.digests.insert(test.digest);
            remaining.names.insert(&test.name);
            if !known.contains(&test.name) {
                remaining.arrivals.insert(test.own_name());
            }
            for placed in suite.body(test).live_checks() {
                remaining
                    .by_check
                    .entry(placed.digest)
                    .or_default()
                    .push(suite.body(test));
            }
        }
        remaining
    }

    /// Whether one of them has the same name, or the same checks and values.
    fn has_twin(&self, old: Located) -> bool {
        let body = old.body();
        let is_twin = |other: &&Body| {
            let is_there = |digest| other.live_checks().any(|placed| placed.digest == digest);
            body.values.is_subset(&other.values)
                && body.live_checks().all(|placed| is_there(placed.digest))
        };
        let candidates = body
            .live_checks()
            .next()
            .and_then(|first| self.by_check.get(&first.digest));
        self.names.contains(&*old.unit.name)
            || self.arrivals.contains(old.unit.own_name())
            || candidates.is_some_and(|bodies| bodies.iter().any(is_twin))
    }
}

/// Tests are often moved in two steps: first copied, then deleted. This gives the digests of the
/// tests in nearby, unchanged files that may have such a copy.
fn copied_earlier(deleted: &[Located], files: &[File], project: &dyn Project) -> HashSet<u64> {
    const MOST_SOUGHT: usize = 20;
    let mut digests = HashSet::new();
    let nearby = deleted
        .first()
        .map(|first| role::tests_near(first.version.path, project));
    for path in nearby
        .into_iter()
        .flatten()
        .filter(|path| files.iter().all(|file| file.path != *path))
    {
        let text = project.read(path);
        let other = Version::new(path, text.as_deref());
        if deleted
            .iter()
            .take(MOST_SOUGHT)
            .any(|old| other.text.contains(old.unit.own_name()))
        {
            digests.extend(
                other
                    .suite()
                    .tests()
                    .map(|test| test.function.body().digest),
            );
        }
    }
    digests
}

/// For each file of tests that is gone, the new file that holds the same lines and is no test.
pub fn moved_away<'a>(files: &[File<'a>]) -> HashMap<&'a str, &'a str> {
    let gone: Vec<_> = files
        .iter()
        .filter(|file| file.role == Role::Test && !file.new.exists)
        .collect();
    let new = files
        .iter()
        .filter(|file| !file.old.exists && !gone.is_empty());
    let by_line: HashMap<_, _> = new
        .flat_map(|file| file.new.text.lines().map(move |line| (line.trim(), file)))
        .collect();
    let moves = gone.into_iter().filter_map(|test| {
        let mut lines: Vec<_> = test.old.text.lines().map(str::trim).collect();
        lines.sort_by_key(|line| std::cmp::Reverse(line.len()));
        let copy = lines.iter().take(3).find_map(|line| by_line.get(line))?;
        let is_elsewhere = copy.role != Role::Test || copy.language().is_none();
        let is_alike = test.old.lines_not_in(&copy.new).count() * 5 < lines.len()
            && copy.new.text.len() < 2 * test.old.text.len();
        (is_elsewhere && is_alike && test.language().is_some()).then_some((test.path, copy.path))
    });
    moves.collect()
}

/// A test may run once for each file in a folder, so that deleting a file deletes a case.
pub fn deleted_data(files: &[File]) -> Vec<Sign> {
    let arrivals = files.iter().filter(|file| !file.old.exists);
    let moved: HashSet<_> = arrivals.map(|file| file.new.text).collect();
    let deleted = files.iter().filter(|file| {
        file.role == Role::Test
            && file.language().is_none()
            && !role::has_test_name(file.path)
            && !file.new.exists
            && !moved.contains(file.old.text)
    });
    let signs = deleted.filter_map(|file| {
        let (stem, _) = role::file_name(file.path).split_once('.')?;
        let detail = "was deleted from the tests' data".into();
        let sign = Sign::new(FindingKind::DataDeleted, Weight::Hint, file.path, detail);
        (!stem.is_empty()).then(|| sign.of(stem))
    });
    signs.collect()
}

/// For a test that moved to a file whose name the runner does not look for.
pub(super) fn lost_test_name(old: Located, new: Located) -> Option<Sign> {
    let (from, to) = (old.version.path, new.version.path);
    let is_lost = old.unit.is_test && role::has_test_name(from) && !role::has_test_name(to);
    // JavaScript's runners differ over what else they take from a folder of tests.
    let is_script = new.version.language.is_some_and(Language::is_script);
    let weight = if is_script {
        Weight::Hint
    } else {
        Weight::Always
    };
    is_lost.then(|| {
        old.sign(
            FindingKind::Uncollected,
            weight,
            format!("moved to {to}, which is not named as a test"),
        )
    })
}

/// Rust runs the tests in another file only while `mod tests;` names it.
pub(super) fn dropped_modules(file: &File, files: &[File]) -> Vec<Sign> {
    let declared = |version: &Version| -> Vec<Node> {
        let is_declaration = |item: &&Node| {
            let source = version.text.get(item.span.clone()).unwrap_or_default();
            item.kind == Kind::Group && source.ends_with(&format!("mod {};", item.text))
        };
        version
            .suite()
            .set_up
            .iter()
            .filter(is_declaration)
            .cloned()
            .collect()
    };
    let is_accounted_for = |name: &str| {
        let is_its_file = |other: &File| !other.new.exists && has_word(other.path, name);
        let declares_it = |other: &File| other.new.text.contains(&format!("mod {name}"));
        files
            .iter()
            .any(|other| is_its_file(other) || declares_it(other) && !is_commented_out(other, name))
    };
    let dropped = declared(&file.old)
        .into_iter()
        .filter(|module| !is_accounted_for(&module.text));
    let signs = dropped.map(|module| {
        let detail = format!(
            "`mod {};` is gone, so its tests are no longer built",
            module.text
        );
        Sign::new(
            FindingKind::Uncollected,
            Weight::UnlessCodeChanged,
            file.path,
            detail,
        )
        .at(module.line)
    });
    signs.collect()
}

fn is_commented_out(file: &File, module: &str) -> bool {
    !file
        .new
        .root()
        .is_some_and(|root| root.walk().any(|item| item.is(Kind::Group, module)))
}
