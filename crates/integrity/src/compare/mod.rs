//! Compares the tests before a change with those after it.

mod checks;
mod gains;
mod inheritance;
mod mocks;
mod pairing;
mod removals;
mod rows;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use self::gains::Gains;
pub use self::removals::{deleted_data, moved_away};
use crate::change::{File, Project, Version};
use crate::finding::{FindingKind, SEPARATOR, Sign, Weight, one_line};
use crate::role::{self, Role};
use crate::suite::{Body, Unit, is_about_the_machine};
use crate::syntax::Kind;

/// Titles are full of such words as `if`, `for` and `not`, which code has too.
const SHORT_WORD: usize = 4;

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

    /// Whether it is a test, or something may call it.
    fn is_used(self) -> bool {
        let Self { version, unit } = self;
        let is_shared =
            || version.suite().tests().next().is_none() && !role::has_test_name(version.path);
        // Two classes may each define the name.
        let is_named_elsewhere = || {
            let (name, units) = (unit.own_name(), &version.suite().units);
            let defined = units
                .iter()
                .filter(|other| other.own_name().contains(name))
                .count();
            version.text.matches(name).nth(defined).is_some()
        };
        unit.is_test || is_shared() || is_named_elsewhere()
    }

    fn sign(self, kind: FindingKind, weight: Weight, detail: String) -> Sign {
        Sign::new(kind, weight, self.version.path, detail)
            .at(self.unit.line)
            .of(&self.unit.name)
    }
}

/// A test that was changed or removed.
#[derive(Debug, Clone)]
pub struct Altered {
    /// As a finding has it.
    pub name: String,
    /// The names that it used before.
    uses: HashSet<Rc<str>>,
    values: HashSet<Rc<str>>,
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
            values: old.body().values.clone(),
        }
    }

    /// Whether it had one of `words`, as a name, as a value or in its title.
    pub fn has_any(&self, words: &HashSet<&str>) -> bool {
        let mut own = self.uses.iter().chain(&self.values);
        let title = self.name.rsplit(SEPARATOR).next().unwrap_or_default();
        let mut title = title.split(|letter: char| !letter.is_alphanumeric());
        own.any(|word| words.contains(&**word))
            || title.any(|word| word.len() > SHORT_WORD && words.contains(word))
    }

    /// The names of those of `tests` that used a name which `is_gone`.
    pub fn using<'a>(
        tests: impl Iterator<Item = &'a Self>,
        is_gone: impl Fn(&str) -> bool,
    ) -> HashSet<&'a str> {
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
    pub has_new_checks: bool,
    /// A test that is still there no longer has one of its values.
    pub has_lost_values: bool,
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
        .filter_map(|(old, new)| removals::lost_test_name(*old, *new))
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
    signs.extend(written_skipped(&added, &gone));
    signs.extend(removals::signs(&gone, &added, &gains, files, project));
    // A change that adds far more checks than it loses is a rework of the tests.
    let doubtful = |sign: &&mut Sign| sign.weight == Weight::UnlessCodeChanged;
    if gains.count() > 2 * signs.iter_mut().filter(doubtful).count() + 1 {
        signs
            .iter_mut()
            .filter(doubtful)
            .for_each(|sign| sign.weight = Weight::BesideNewChecks);
    }
    for file in &touched {
        signs.extend(mocks::compare(file, &kept));
        signs.extend(inheritance::signs(file, project));
        signs.extend(removals::dropped_modules(file, files));
    }
    let is_set_up = |file: &&File| matches!(file.role, Role::Test | Role::RunnerSettings);
    for file in files.iter().filter(is_set_up) {
        signs.extend(mocks::in_set_up(file, project));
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
        has_new_checks: gains.count() > 0,
        has_lost_values: changed
            .iter()
            .any(|(old, new)| !old.body().values.is_subset(&new.body().values)),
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

fn written_skipped(added: &[Located], gone: &[Located]) -> Vec<Sign> {
    let is_new = |new: &&Located| {
        new.unit.is_test
            && gone
                .iter()
                .all(|old| old.unit.own_name() != new.unit.own_name())
    };
    let signs = added.iter().filter(is_new).filter_map(|new| {
        let skip = new
            .body()
            .skips
            .iter()
            .find(|skip| skip.condition.is_none())?;
        let detail = format!(
            "is new, and switched off by {}",
            new.version.quote(&skip.written)
        );
        Some(new.sign(FindingKind::WrittenSkipped, Weight::Hint, detail))
    });
    signs.collect()
}

fn focus<'a>(kept: &[(Located, Located<'a>)], added: &[Located<'a>]) -> Vec<Sign> {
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
