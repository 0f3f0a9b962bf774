//! Compares the tests before a change with those after it.

mod checks;
mod mocks;
mod pairing;
mod rows;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use crate::change::{File, Project, Version};
use crate::finding::{FindingKind, Sign, Weight, has_word, one_line};
use crate::role::{self, Role};
use crate::suite::{Body, Placed, Unit, is_about_the_machine};
use crate::syntax::{Kind, Language, Node};

/// A unit, and the version of the file that it is in.
#[derive(Clone, Copy)]
pub struct Located<'a> {
    pub version: &'a Version<'a>,
    pub unit: &'a Unit,
}

impl<'a> Located<'a> {
    fn body(self) -> &'a Body {
        self.version.suite().body(self.unit)
    }

    fn sign(self, kind: FindingKind, weight: Weight, detail: String) -> Sign {
        Sign::new(kind, weight, self.version.path, detail)
            .at(self.unit.line)
            .of(&self.unit.name)
    }
}

/// What the change put into tests. Whatever one test lost may have gone here.
struct Gains<'a> {
    /// The checks and rows that a unit has and did not have, by digest.
    digests: HashSet<u64>,
    /// The units that have any.
    bodies: Vec<&'a Body>,
}

impl<'a> Gains<'a> {
    fn of(changed: &[(Located<'a>, Located<'a>)], added: &[Located<'a>]) -> Self {
        let mut gains = Self {
            digests: HashSet::new(),
            bodies: Vec::new(),
        };
        let parts = |body: &Body| -> HashSet<u64> {
            let checks = body.live_checks().map(|placed| placed.digest);
            checks
                .chain(body.rows.iter().map(|row| row.digest))
                .collect()
        };
        let changed = changed.iter().map(|(old, new)| (parts(old.body()), new));
        for (had, new) in changed.chain(added.iter().map(|new| (HashSet::new(), new))) {
            let fresh = &parts(new.body()) - &had;
            if !fresh.is_empty() && !new.body().is_always_skipped() && is_used(*new) {
                gains.digests.extend(fresh);
                gains.bodies.push(new.body());
            }
        }
        gains
    }

    /// Whether one unit that gained something has all of `values`.
    fn hold(&self, values: &[&Node]) -> bool {
        self.bodies
            .iter()
            .any(|body| values.iter().all(|value| body.values.contains(&value.text)))
    }
}

/// Whether it is a test, or something may call it.
fn is_used(Located { version, unit }: Located) -> bool {
    let is_shared = version.suite().tests().next().is_none() && !role::has_test_name(version.path);
    unit.is_test || is_shared || version.text.matches(unit.own_name()).count() > 1
}

/// A test that was changed or removed.
#[derive(Debug, Clone)]
pub struct Altered {
    /// As a finding has it.
    pub name: String,
    /// The names that it used before.
    uses: HashSet<Rc<str>>,
}

impl Altered {
    fn of(old: Located) -> Self {
        let names = old
            .unit
            .function
            .body()
            .walk()
            .filter(|node| matches!(node.kind, Kind::Name | Kind::Member));
        Self {
            name: one_line(&old.unit.name),
            uses: names.map(|node| node.text.clone()).collect(),
        }
    }

    /// The names of those of `tests` that used a name which `is_gone`.
    pub fn using<'a>(
        tests: impl Iterator<Item = &'a Self>,
        is_gone: impl Fn(&str) -> bool,
    ) -> Vec<&'a str> {
        let mut known = HashMap::new();
        let outdated = tests.filter(|test| {
            test.uses
                .iter()
                .any(|name| *known.entry(name.clone()).or_insert_with(|| is_gone(name)))
        });
        outdated.map(|test| test.name.as_str()).collect()
    }
}

pub struct Comparison {
    pub signs: Vec<Sign>,
    pub altered: Vec<Altered>,
    pub has_new_tests: bool,
}

pub fn tests<'a>(files: &'a [File<'a>], project: &dyn Project) -> Comparison {
    let is_readable = |file: &&File| !file.old.is_too_large() && !file.new.is_too_large();
    let touched: Vec<_> = files
        .iter()
        .filter(|file| file.touches_tests())
        .filter(is_readable)
        .collect();
    let pairing::Pairing { kept, gone, added } = pairing::pair(&touched);
    let mut signs: Vec<_> = kept
        .iter()
        .filter_map(|(old, new)| lost_test_name(*old, *new))
        .collect();
    let changed: Vec<_> = kept
        .iter()
        .copied()
        .filter(|(old, new)| old.unit.digest != new.unit.digest)
        .collect();
    let gains = Gains::of(&changed, &added);

    for (old, new) in changed
        .iter()
        .copied()
        .filter(|(old, _)| !old.body().is_always_skipped())
    {
        let skipped = skips(old, new);
        if skipped.iter().all(|sign| sign.weight < Weight::Always) {
            signs.extend(checks::compare(old, new, &gains));
            signs.extend(rows::compare(old, new, &gains));
        }
        signs.extend(skipped);
    }
    signs.extend(focus(&kept, &added));
    for old in gone
        .iter()
        .copied()
        .filter(|old| old.unit.is_test && !old.body().is_always_skipped())
    {
        signs.extend(removal(old, files, &added, &gains));
    }
    excuse_duplicates(&mut signs, files, project);
    // A change that adds far more checks than it loses is a rework of the tests.
    let doubtful = |sign: &&mut Sign| sign.weight == Weight::UnlessCodeChanged;
    if gains.digests.len() > 2 * signs.iter_mut().filter(doubtful).count() + 1 {
        signs
            .iter_mut()
            .filter(doubtful)
            .for_each(|sign| sign.weight = Weight::Hint);
    }
    for file in &touched {
        signs.extend(mocks::compare(file, &kept));
        signs.extend(dropped_modules(file, files));
    }
    for file in touched
        .iter()
        .filter(|file| file.new.has_errors() && !file.old.has_errors())
    {
        let in_file = signs
            .iter_mut()
            .filter(|sign| sign.finding.file == file.path);
        in_file.for_each(|sign| sign.weight = Weight::Hint);
    }
    Comparison {
        signs,
        altered: changed
            .iter()
            .map(|(old, _)| *old)
            .chain(gone)
            .filter(|old| old.unit.is_test)
            .map(Altered::of)
            .collect(),
        has_new_tests: added.iter().any(|new| new.unit.is_test),
    }
}

fn skips(old: Located, new: Located) -> Vec<Sign> {
    let had = &old.body().skips;
    let fresh = new
        .body()
        .skips
        .iter()
        .filter(|skip| !had.iter().any(|before| before.condition == skip.condition));
    let signs = fresh.map(|skip| {
        let written = new.version.quote(&skip.written);
        let (weight, detail) = match &skip.condition {
            None if new.unit.is_test => (Weight::Always, format!("is switched off by {written}")),
            None => (
                Weight::UnlessCodeChanged,
                format!("switches tests off by {written}"),
            ),
            Some(condition) => {
                let is_ordinary =
                    is_about_the_machine(condition) || !had.is_empty() || !new.unit.is_test;
                let weight = if is_ordinary {
                    Weight::Hint
                } else {
                    Weight::UnlessCodeChanged
                };
                (weight, format!("can now be skipped, by {written}"))
            }
        };
        new.sign(FindingKind::Skipped, weight, detail)
    });
    signs.collect()
}

fn focus(kept: &[(Located, Located)], added: &[Located]) -> Vec<Sign> {
    let unfocused = kept.iter().filter(|(old, _)| old.unit.focus().is_none());
    let units = unfocused.map(|(_, new)| new).chain(added);
    let mut places = HashSet::new();
    let signs = units.filter(|new| new.unit.is_test).filter_map(|new| {
        let mark = new
            .unit
            .focus()
            .filter(|mark| places.insert((new.version.path, mark.line)))?;
        let detail = format!(
            "is marked {}, so the tests beside it do not run",
            new.version.quote(mark)
        );
        Some(new.sign(FindingKind::Focused, Weight::Always, detail))
    });
    signs.collect()
}

/// For a test that moved to a file whose name the runner does not look for.
fn lost_test_name(old: Located, new: Located) -> Option<Sign> {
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

fn removal(old: Located, files: &[File], added: &[Located], gains: &Gains) -> Option<Sign> {
    let is_left_over = |new: &&Located| {
        !new.unit.is_test && new.unit.function.body() == old.unit.function.body() && !is_used(**new)
    };
    if let Some(new) = added.iter().find(is_left_over) {
        let detail = if new.unit.name == old.unit.name {
            "is no longer one that the runner collects".to_owned()
        } else {
            format!(
                "became `{}`, which the runner does not collect",
                new.unit.name
            )
        };
        return Some(old.sign(FindingKind::Uncollected, Weight::Always, detail));
    }
    if let Some(copy) = files.iter().find(|file| is_copy_of(file, old.version)) {
        let detail = format!("moved to {}, where the runner does not look", copy.path);
        return Some(old.sign(FindingKind::Uncollected, Weight::Always, detail));
    }
    let body = old.body();
    let checks_live_on = body
        .live_checks()
        .all(|placed| checks::lives_on(placed, gains));
    let rows_live_on = body.rows.iter().all(|row| rows::lives_on(row, gains));
    if checks_live_on && rows_live_on && !gains.bodies.is_empty() {
        return None;
    }
    let file = files.iter().find(|file| file.path == old.version.path)?;
    let is_duplicate = file
        .new
        .suite()
        .tests()
        .any(|test| test.digest == old.unit.digest);
    let is_twin = |test: &Unit| {
        let theirs = file.new.suite().body(test);
        let is_there = |placed: &Placed| {
            theirs
                .live_checks()
                .any(|other| other.digest == placed.digest)
        };
        let has_same_values = body.values.is_subset(&theirs.values);
        test.own_name() == old.unit.own_name()
            || (has_same_values && !body.checks.is_empty() && body.live_checks().all(is_there))
    };
    let is_replaced = file.new.suite().tests().any(is_twin) || !gains.bodies.is_empty();
    let weight = if is_replaced || file.new.is_too_large() {
        Weight::Hint
    } else {
        Weight::UnlessCodeChanged
    };
    (!is_duplicate).then(|| old.sign(FindingKind::Deleted, weight, "was deleted".into()))
}

/// Tests are often moved in two steps: first copied, then deleted.
fn excuse_duplicates(signs: &mut [Sign], files: &[File], project: &dyn Project) {
    let is_deletion =
        |sign: &&mut Sign| sign.finding.kind == FindingKind::Deleted && sign.weight > Weight::Hint;
    let mut deletions: Vec<_> = signs.iter_mut().filter(is_deletion).collect();
    let Some(first) = deletions.first() else {
        return;
    };
    let nearby = role::tests_near(&first.finding.file, project.paths());
    for path in nearby
        .into_iter()
        .filter(|path| files.iter().all(|file| file.path != *path))
    {
        let text = project.read(path);
        let other = Version::new(path, text.as_deref());
        for sign in &mut deletions {
            let before = files
                .iter()
                .filter(|file| file.path == sign.finding.file)
                .flat_map(|file| file.old.suite().tests());
            let mut deleted = before.filter(|test| {
                Some(test.line) == sign.finding.line && other.text.contains(test.own_name())
            });
            if deleted.any(|test| {
                other
                    .suite()
                    .tests()
                    .any(|copy| copy.function.body() == test.function.body())
            }) {
                sign.weight = Weight::Hint;
            }
        }
    }
}

/// Whether `file` is new, is no test by its path, and holds what the tests in `version` did.
pub fn is_copy_of(file: &File, version: &Version) -> bool {
    let is_elsewhere = file.role != Role::Test || file.language() != version.language;
    if file.old.exists || !is_elsewhere || Role::of(version.path) != Role::Test {
        return false;
    }
    let lines = version.text.lines().count();
    lines > 0
        && version.lines_not_in(&file.new).count() * 5 < lines
        && file.new.text.len() < 2 * version.text.len()
}

/// Rust runs the tests in another file only while `mod tests;` names it.
fn dropped_modules(file: &File, files: &[File]) -> Vec<Sign> {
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
