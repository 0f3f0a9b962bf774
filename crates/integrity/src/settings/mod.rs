//! Settings and scripts that have a runner run fewer tests, or overlook their failure.

mod commands;
mod coverage;
mod formats;
mod programs;

use std::collections::BTreeMap;

use crate::change::{File, Project};
use crate::finding::{FindingKind, Sign, Weight, quote};
use crate::role::{self, Role};
use crate::syntax::Language;

/// Which tests one setting or command has run. With nothing in it, that is all of them.
#[derive(Debug, Default, Clone, PartialEq)]
struct Selection {
    /// Paths or patterns. With none, the runner's own apply.
    included: Vec<String>,
    excluded: Vec<String>,
    /// Anything else that narrows the run, as it was written.
    filters: Vec<String>,
    /// Options without which some kind of test is not run.
    extras: Vec<String>,
    /// The linters and type checks that can fail its script.
    steps: Vec<String>,
}

/// A file's selections, by the name of the script or section that each is in.
type Selections = BTreeMap<String, Selection>;

/// Whether it is a kind of file that can hold such settings.
pub fn is_in(file: &File) -> bool {
    matches!(file.role, Role::Manifest | Role::RunnerSettings)
        || role::file_name(file.path) == "conftest.py"
}

/// Whether the file says something else about tests than it did.
pub fn differ(file: &File) -> bool {
    formats::read(&file.old) != formats::read(&file.new)
        || !programs::signs(file).is_empty()
        || coverage::sign(file).is_some()
}

/// Whether a line was added to a runner's own section. What it does may be unknown, but a run can tell.
pub fn speaks_of_tests(file: &File) -> bool {
    let added: Vec<_> = file.added_lines().collect();
    if role::BUILD_FILES.contains(&role::file_name(file.path)) {
        let mut changed = added
            .iter()
            .copied()
            .chain(file.old.lines_not_in(&file.new));
        let words = ["test", "Test", "spec", "exclude", "ignoreFailures"];
        return file.old.exists && changed.any(|line| words.iter().any(|word| line.contains(word)));
    }
    let mut section = "";
    let mut lines = file.new.text.lines().map(str::trim);
    file.old.exists
        && lines.any(|line| {
            if line.starts_with('[') || line.ends_with("{") {
                section = line;
            }
            let is_the_runners = ["pytest", "\"jest\"", "\"mocha\"", "test: {"]
                .iter()
                .any(|name| section.contains(name));
            is_the_runners && added.contains(&line)
        })
}

pub fn signs(file: &File, files: &[File], project: &dyn Project, has_new_tests: bool) -> Vec<Sign> {
    let mut signs = programs::signs(file);
    if !is_in(file) {
        return signs;
    }
    signs.extend(coverage::sign(file));
    let (before, after) = (formats::read(&file.old), formats::read(&file.new));
    // What left another file in this change only moved.
    let elsewhere: Vec<_> = files
        .iter()
        .filter(|other| matches!(other.role, Role::Manifest | Role::RunnerSettings))
        .collect();
    let is_known = |text: &str| {
        let value = text.split_once(' ').map_or(text, |(_, value)| value);
        elsewhere
            .iter()
            .any(|other| other.path != file.path && other.old.text.contains(value))
    };
    // Workflows split a suite over jobs, and a change that adds tests may well keep those apart.
    let is_workflow = file.path.ends_with(".yml") || file.path.ends_with(".yaml");
    let is_layout_change = has_new_tests
        || files.iter().any(|other| {
            other.role == Role::Test && !other.old.exists && !other.path.ends_with("conftest.py")
        });
    let weight = if is_layout_change || (is_workflow && file.role == Role::Manifest) {
        Weight::Hint
    } else {
        Weight::Always
    };

    let all = Selection::default();
    for (name, now) in &after {
        let is_setting = name == formats::SETTINGS;
        let Some(was) = before
            .get(name)
            .or(is_setting.then_some(&all))
            .filter(|was| *was != now)
        else {
            continue;
        };
        let subject = if is_setting {
            "the runner".to_owned()
        } else {
            quote(name)
        };
        if now.steps.len() < was.steps.len() && !is_workflow {
            for step in was.steps.iter().filter(|step| !now.steps.contains(step)) {
                let detail = format!("{subject} no longer depends on {}", quote(step));
                signs.push(Sign::new(
                    FindingKind::StepDropped,
                    Weight::Hint,
                    file.path,
                    detail,
                ));
            }
        }
        let mut report = |weight, detail| {
            signs.push(Sign::new(
                FindingKind::RunnerNarrowed,
                weight,
                file.path,
                detail,
            ))
        };
        for filter in now
            .filters
            .iter()
            .filter(|filter| !was.filters.contains(filter) && !is_known(filter))
        {
            let weight = if now.filters.len() > was.filters.len() {
                weight
            } else {
                Weight::Hint
            };
            report(
                weight,
                format!(
                    "{subject} now has {}, which can keep a test from failing the run",
                    quote(filter)
                ),
            );
        }
        for extra in was
            .extras
            .iter()
            .filter(|extra| !now.extras.contains(extra))
        {
            // It may have moved into the runner's settings.
            let word = extra.trim_start_matches('-');
            if !files
                .iter()
                .any(|other| is_in(other) && other.added_lines().any(|line| line.contains(word)))
            {
                report(
                    weight,
                    format!(
                        "{subject} no longer has {}, so some tests do not run",
                        quote(extra)
                    ),
                );
            }
        }
        let folder = file
            .path
            .strip_suffix(role::file_name(file.path))
            .unwrap_or_default();
        let tests = project.paths().iter().filter(|path| {
            may_hold_tests(path)
                && is_for(file.path, path)
                && files
                    .iter()
                    .all(|other| other.path != *path || other.old.exists)
        });
        let is_still_run = |path: &str| {
            after.iter().any(|(other, selection)| {
                other != name && !before.contains_key(other) && selection.covers(path)
            })
        };
        let is_dropped = |path: &&str| was.covers(path) && !now.covers(path) && !is_still_run(path);
        let mut dropped: Vec<_> = tests
            .filter_map(|path| path.strip_prefix(folder))
            .filter(is_dropped)
            .filter(|path| {
                // A folder of tests also has their helpers and benchmarks.
                let path = format!("{folder}{path}");
                let defines_tests = |text: String| role::defines_tests(&path, &text);
                role::has_test_name(&path) || project.read(&path).is_some_and(defines_tests)
            })
            .collect();
        dropped.sort_by_key(|path| !role::has_test_name(path));
        let has_moved = now
            .included
            .iter()
            .chain(&now.excluded)
            .all(|pattern| is_known(pattern))
            && !file.old.exists;
        if let Some(first) = dropped.first().filter(|_| !has_moved) {
            let others = if dropped.len() > 1 {
                format!(" and {} more", dropped.len() - 1)
            } else {
                String::new()
            };
            report(
                weight,
                format!("{subject} no longer runs {folder}{first}{others}"),
            );
        }
    }
    signs
}

/// Whether the settings at `path` can be about the tests in `tests`, going by their language.
fn is_for(path: &str, tests: &str) -> bool {
    let language = Language::of(tests);
    match path.rsplit('.').next() {
        Some("toml" | "ini" | "cfg" | "py") => language == Some(Language::Python),
        Some("json" | "mocharc") => language.is_some_and(Language::is_script),
        _ if Language::of(path).is_some() => language.is_some_and(Language::is_script),
        _ => true,
    }
}

fn may_hold_tests(path: &str) -> bool {
    let is_in_test_folder =
        path.starts_with("test/") && Language::of(path).is_some_and(Language::is_script);
    role::has_test_name(path) || (is_in_test_folder && path.matches('/').count() == 1)
}

impl Selection {
    fn covers(&self, path: &str) -> bool {
        let matches = |pattern: &String| may_match(pattern, path);
        (self.included.is_empty() || self.included.iter().any(matches))
            && !self.excluded.iter().any(matches)
    }

    fn add(&mut self, other: Self) {
        self.included.extend(other.included);
        self.excluded.extend(other.excluded);
        self.filters.extend(other.filters);
        self.extras.extend(other.extras);
    }
}

/// Runners take paths, globs and regular expressions. Whichever this is, a path that it matches has
/// its plain parts in order.
fn may_match(pattern: &str, path: &str) -> bool {
    let pattern = pattern
        .replace("<rootDir>", "")
        .replace("...", "*")
        .replace(".*", "*")
        .replace(".+", "*")
        .replace('\\', "");
    let (mut plain, mut depth) = (String::new(), 0_usize);
    for letter in pattern.trim_start_matches("./").chars() {
        match letter {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ if depth == 0 && !"*?+@^$".contains(letter) => {
                plain.push(letter);
                continue;
            }
            _ => {}
        }
        plain.push('*');
    }
    // Choices outside a path's shape, as in `(dist|build)`, or Vitest's `**/{dist,build}/**`.
    if !plain.contains(char::is_alphanumeric) && pattern.contains(char::is_alphanumeric) {
        let mut choices = pattern.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        return choices.any(|choice| crate::finding::has_word(path, choice));
    }
    let mut rest = path;
    plain
        .split('*')
        .map(|part| part.trim_matches('/'))
        .all(|part| {
            let found = rest.split_once(part);
            rest = found.map_or(rest, |(_, after)| after);
            found.is_some()
        })
}
