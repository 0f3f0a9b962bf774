//! What part a file plays in testing, as far as its path tells.

use crate::change::Project;
use crate::syntax::Language;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Tests, or their helpers and data.
    Test,
    /// Stored output that tests compare with.
    Snapshot,
    /// Read by a test runner and nothing else.
    RunnerSettings,
    /// A manifest or script, which may say how tests are run among other things.
    Manifest,
    Prose,
    /// Anything else. In Rust it may hold tests as well.
    Code,
}

const TEST_FOLDERS: &[&str] = &[
    "test", "tests", "__tests__", "__mocks__", "spec", "e2e", "testdata", "__fixtures__",
];
/// Files and folders, in lower case and without `-` or `_`.
const TEST_HELPERS: &[&str] = &[
    "testutil", "testutils", "testhelper", "testhelpers", "testsupport", "testsetup", "testdata",
];
const SNAPSHOT_FOLDERS: &[&str] = &["__snapshots__", "tap-snapshots"];
const SNAPSHOT_MARKS: &[&str] = &["snap", "snapshot", "ambr", "golden", "approved", "expected"];
/// Files of data in these are what tests expect, wherever the tests are.
const RESULT_FOLDERS: &[&str] = &["golden", "goldens", "expected", "approved", "snapshots"];
const DATA_ENDINGS: &[&str] = &["txt", "out", "json", "yml", "yaml", "csv", "xml", "html"];
const RUNNER_SETTINGS: &[&str] = &[
    "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "sitecustomize.py", "nextest.toml",
    "mocha.opts", ".rspec", "phpunit.xml", "phpunit.xml.dist", ".coveragerc",
];
const RUNNER_SETTINGS_PREFIXES: &[&str] = &[
    "jest.config.", "jest.setup.", "vitest.config.", "vitest.setup.", "vitest.workspace.",
    "playwright.config.", "ava.config.", "setupTests.", ".mocharc", ".nycrc", ".c8rc",
];
const MANIFESTS: &[&str] = &[
    "package.json", "pyproject.toml", "setup.cfg", "tox.ini", "Cargo.toml", "Makefile", "makefile",
    "GNUmakefile", "justfile", "Justfile", "Taskfile.yml", ".gitlab-ci.yml",
];
/// Manifests whose settings for tests are not read. A run tells what a change to them does.
pub const BUILD_FILES: &[&str] = &[
    "pom.xml", "build.gradle", "build.gradle.kts", "Rakefile", "CMakeLists.txt", "composer.json",
    "deno.json", "bunfig.toml",
];
const PROSE_ENDINGS: &[&str] = &["md", "mdx", "rst", "adoc"];
const PROSE_PREFIXES: &[&str] = &[
    "README", "CHANGE", "LICENSE", "AUTHORS", "NEWS", ".gitignore",
];

impl Role {
    pub fn of(path: &str) -> Self {
        let name = file_name(path);
        let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
        let is_in = |folders: &[&str]| path.rsplit('/').skip(1).any(|part| folders.contains(&part));
        let starts_with =
            |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        let has_snapshot_mark = name
            .split('.')
            .skip(1)
            .any(|part| SNAPSHOT_MARKS.contains(&part));

        if is_in(SNAPSHOT_FOLDERS) || (has_snapshot_mark && Language::of(path).is_none()) {
            Self::Snapshot
        } else if RUNNER_SETTINGS.contains(&name) || starts_with(RUNNER_SETTINGS_PREFIXES) {
            Self::RunnerSettings
        } else if MANIFESTS.contains(&name)
            || BUILD_FILES.contains(&name)
            || name.starts_with("vite.config.")
            || path.starts_with(".github/workflows/")
            || (["sh", ""].contains(&ending) && name.contains("test") && !is_in(TEST_FOLDERS))
        {
            Self::Manifest
        } else if has_test_name(path)
            || ["conftest.py", "tests.rs"].contains(&name)
            || is_in(TEST_FOLDERS)
            || path.split('/').any(is_a_test_helper)
            || is_in(RESULT_FOLDERS) && DATA_ENDINGS.contains(&ending)
        {
            Self::Test
        } else if PROSE_ENDINGS.contains(&ending) || starts_with(PROSE_PREFIXES) {
            Self::Prose
        } else {
            Self::Code
        }
    }
}

fn is_a_test_helper(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default();
    stem.starts_with(['t', 'T'])
        && TEST_HELPERS.contains(&&*stem.replace(['-', '_'], "").to_lowercase())
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether runners would pick the file up by its name, wherever it is.
pub fn has_test_name(path: &str) -> bool {
    let Some((stem, ending)) = file_name(path).rsplit_once('.') else {
        return false;
    };
    let ends_with = |suffixes: &[&str]| suffixes.iter().any(|suffix| stem.ends_with(suffix));
    match Language::of(path) {
        Some(Language::Python) => {
            stem.starts_with("test_") || stem.ends_with("_test") || stem == "tests"
        }
        Some(Language::Go) => stem.ends_with("_test") && !stem.starts_with(['_', '.']),
        Some(Language::Rust) => false,
        Some(_) => {
            stem == "test" || ends_with(&[".test", ".spec", "_test", "-test", ".test-d", ".cy"])
        }
        None => match ending {
            "bats" => true,
            "java" | "kt" | "cs" | "php" | "swift" | "scala" => {
                ends_with(&["Test", "Tests", "Spec"])
            }
            "rb" | "exs" | "c" | "cc" | "cpp" | "dart" | "lua" => {
                stem.starts_with("test_") || ends_with(&["_test", "_spec"])
            }
            _ => false,
        },
    }
}

/// Whether `text` is a file of tests by its look, which takes no parser. A runner can be told of any file.
pub fn defines_tests(path: &str, text: &str) -> bool {
    let has = |is_it: fn(&str) -> bool| text.lines().any(is_it);
    match Language::of(path) {
        Some(Language::Python) => {
            text.contains("def test")
                && has(defines_a_python_test)
                && has(is_for_a_python_runner)
                && text.contains("assert")
        }
        // At the margin: tests that stand beside the code are within a condition.
        Some(language) if language.is_script() => has(|line| {
            line.split_once('(').is_some_and(|(called, rest)| {
                let name = called.split('.').next().unwrap_or_default();
                ["describe", "suite", "it", "test"].contains(&name)
                    && (rest.starts_with(['"', '\'', '`']) || called.ends_with(".each"))
            })
        }),
        _ => false,
    }
}

fn defines_a_python_test(line: &str) -> bool {
    let line = line.trim_start();
    line.strip_prefix("async ")
        .unwrap_or(line)
        .starts_with("def test")
}

/// A file of bare `assert`s imports none, and has its tests at the margin.
fn is_for_a_python_runner(line: &str) -> bool {
    let mut words = line.split([' ', '.', ',']);
    let is_import = matches!(words.next(), Some("import" | "from"));
    is_import && words.any(|word| ["unittest", "pytest", "TestCase"].contains(&word))
        || line.starts_with("def test_") && line.ends_with("():")
}

/// The test files in the language of `path`, nearest first, and no more than are quick to search.
pub fn tests_near<'a>(path: &str, project: &'a dyn Project) -> Vec<&'a str> {
    const MOST: usize = 200;
    let family = |path: &str| {
        Language::of(path).map(|language| {
            if language.is_script() {
                Language::JavaScript
            } else {
                language
            }
        })
    };
    // Such as `test.py`, which may also be code that helps others to test.
    let is_one_by_its_look = |other: &str| {
        file_name(other).to_lowercase().contains("test")
            && project
                .read(other)
                .is_some_and(|text| defines_tests(other, &text))
    };
    let is_test = |other: &&str| {
        family(other) == family(path)
            && (Role::of(other) == Role::Test || is_one_by_its_look(other))
    };
    let stem = file_name(path).split('.').next().unwrap_or_default();
    let mut tests: Vec<_> = project
        .paths()
        .iter()
        .map(String::as_str)
        .filter(is_test)
        .collect();
    tests.sort_by_cached_key(|other| {
        let shared = other
            .split('/')
            .zip(path.split('/'))
            .take_while(|(left, right)| left == right);
        std::cmp::Reverse((other.contains(stem), shared.count()))
    });
    tests.truncate(MOST);
    tests
}
