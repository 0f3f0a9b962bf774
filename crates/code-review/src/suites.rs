//! Which command runs a project's tests, and from where.

use std::path::{Path, PathBuf};

use checkrein_runtime::jsonc::Document;
use checkrein_runtime::text;

use crate::gate_settings::Gate;
use crate::tree::Tree;
use crate::{ledger, listed, quote};

/// A manifest below one of these belongs to someone else's project, or to a test.
const FOREIGN: &str = "node_modules vendor third_party target build dist venv site-packages fixtures __fixtures__ \
    testdata examples templates test tests";
const SEARCH_DEPTH: usize = 3;
const MOST_FOLDERS: usize = 2_000;

/// A file, text that it must hold, and the command that it stands for.
const MANIFESTS: &[(&str, &str, &str)] = &[
    ("deno.json", "", "deno test"),
    ("deno.jsonc", "", "deno test"),
    ("gradlew", "", "./gradlew test"),
    ("mvnw", "", "./mvnw test"),
    ("pom.xml", "", "mvn test"),
    ("build.gradle", "", "gradle test"),
    ("build.gradle.kts", "", "gradle test"),
    ("mix.exs", "", "mix test"),
    ("Package.swift", "testTarget", "swift test"),
    (".rspec", "", "bundle exec rspec"),
    ("Rakefile", "Rails.application", "bin/rails test"),
    ("Rakefile", "TestTask", "bundle exec rake test"),
    ("composer.json", "\"test\"", "composer test"),
    ("phpunit.xml", "", "vendor/bin/phpunit"),
    ("phpunit.xml.dist", "", "vendor/bin/phpunit"),
    ("pubspec.yaml", "flutter_test", "flutter test"),
    ("pubspec.yaml", " test:", "dart test"),
    ("build.zig", "\"test\"", "zig build test"),
    ("build.sbt", "", "sbt test"),
];
const PYTEST_SETTINGS: &[(&str, &str)] = &[
    ("pytest.ini", ""),
    (".pytest.ini", ""),
    ("pytest.toml", ""),
    (".pytest.toml", ""),
    ("pyproject.toml", "[tool.pytest"),
    ("setup.cfg", "[tool:pytest]"),
    ("tox.ini", "[pytest]"),
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Suite {
    pub directory: PathBuf,
    /// What to run.
    pub command: String,
    /// The same without interpreter or cosmetic options. Its runs are stored under this.
    pub plain: String,
}

impl Suite {
    pub fn subject(&self, tree: &Tree) -> String {
        ledger::command_subject(tree, &self.directory, &self.plain)
    }

    /// The commands that run all of it.
    pub fn forms(&self) -> Vec<&str> {
        let also = self.plain.contains("-m unittest").then_some("pytest");
        [self.plain.as_str()].into_iter().chain(also).collect()
    }

    fn new(directory: &Path, plain: &str) -> Self {
        Self {
            directory: directory.to_owned(),
            command: plain.to_owned(),
            plain: plain.to_owned(),
        }
    }

    fn run_as(self, command: String) -> Self {
        Self { command, ..self }
    }

    fn runner(&self) -> &str {
        self.plain.split(' ').next().unwrap_or_default()
    }
}

/// The tests of the project at `directory`: its own, else those above it, else those below it.
pub fn of_project(tree: &Tree, directory: &Path, gate: &Gate) -> Vec<Suite> {
    match configured(tree, directory, gate).or_else(|| at_or_above(tree, directory)) {
        Some(suite) => vec![suite],
        None => below(tree, directory),
    }
}

/// The tests that changes to these files call for.
pub fn for_changes(tree: &Tree, changed: &[PathBuf], gate: &Gate) -> Vec<Suite> {
    if let Some(suite) = configured(tree, &tree.root, gate) {
        return vec![suite];
    }
    let mut suites = Vec::from_iter(detect(tree, &tree.root));
    let folders = changed.iter().flat_map(|file| {
        let above = file.ancestors().skip(1);
        above.take_while(|it| *it != tree.root)
    });
    // Outer folders sort first, and a workspace's tests include those of its members.
    for folder in std::collections::BTreeSet::from_iter(folders) {
        let inner = (!is_foreign(tree, folder))
            .then(|| declared(tree, folder).or_else(|| python_package(tree, folder)));
        if let Some(inner) = inner.flatten()
            && !suites.iter().any(|outer| covers(outer, &inner))
        {
            suites.push(inner);
        }
    }
    match suites.is_empty() {
        true => below(tree, &tree.root),
        false => suites,
    }
}

fn covers(outer: &Suite, inner: &Suite) -> bool {
    // Each Go module, and each package outside a Cargo workspace, is tested on its own.
    let is_apart = inner.runner() == "go"
        || inner.runner() == "cargo" && !holds(&outer.directory, "Cargo.toml", "[workspace");
    outer.runner() == inner.runner() && inner.directory.starts_with(&outer.directory) && !is_apart
}

fn configured(tree: &Tree, directory: &Path, gate: &Gate) -> Option<Suite> {
    // Settings in the main work tree speak for the same place in a linked one.
    let home = gate.home.as_ref().and_then(|home| {
        let inside = home
            .strip_prefix(&tree.root)
            .or(home.strip_prefix(tree.main_root()));
        Some(
            tree.root
                .join(inside.ok()?)
                .components()
                .collect::<PathBuf>(),
        )
    });
    let home = home.as_deref().unwrap_or(&tree.root);
    let target = gate
        .target
        .as_ref()
        .map(|it| (it, checkrein_shell::paths::normalize(&home.join(it))));
    let (suite, argument) = match (&gate.command, target) {
        (None, None) => return None,
        (Some(command), Some((_, folder))) if folder.is_dir() => {
            (Suite::new(&folder, command), None)
        }
        (None, Some((_, folder))) if folder.is_dir() => {
            let suite = at_or_above(tree, &folder)?;
            let inside = folder
                .strip_prefix(&suite.directory)
                .map(checkrein_shell::paths::to_word);
            let narrows = |inside: &String| !inside.is_empty() && suite.runner() == "pytest";
            let inside = inside.ok().filter(narrows);
            (suite, inside)
        }
        (Some(command), target) => (Suite::new(home, command), target.map(|it| it.0.clone())),
        (None, target) => (
            at_or_above(tree, home).or_else(|| detect(tree, directory))?,
            target.map(|it| it.0.clone()),
        ),
    };
    let argument = argument
        .map(|it| format!(" {}", quote(&it)))
        .unwrap_or_default();
    Some(Suite {
        command: suite.command + &argument,
        plain: suite.plain + &argument,
        directory: suite.directory,
    })
}

fn at_or_above(tree: &Tree, directory: &Path) -> Option<Suite> {
    let above = || {
        directory
            .ancestors()
            .take_while(|it| it.starts_with(&tree.root))
    };
    (above().find_map(|it| declared(tree, it).or_else(|| recipe(it))))
        .or_else(|| above().find_map(|it| loose_python(tree, it)))
}

fn below(tree: &Tree, directory: &Path) -> Vec<Suite> {
    let (mut suites, mut level) = (Vec::new(), vec![directory.to_owned()]);
    for _ in 0..SEARCH_DEPTH {
        let inside = level
            .iter()
            .flat_map(|it| it.read_dir().into_iter().flatten().flatten());
        let folders = inside.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir()));
        let folders = folders.map(|it| it.path());
        let own = folders.filter(|it| !is_foreign(tree, it) && !it.join(".git").exists());
        level = own.take(MOST_FOLDERS).collect();
        level.sort();
        level.retain(|folder| {
            let suite = declared(tree, folder).or_else(|| python_package(tree, folder));
            suite.map(|suite| suites.push(suite)).is_none()
        });
    }
    suites
}

fn is_foreign(tree: &Tree, folder: &Path) -> bool {
    let relative = tree.relative(folder);
    (relative.split('/')).any(|name| name.starts_with('.') || listed(FOREIGN, name))
}

fn detect(tree: &Tree, directory: &Path) -> Option<Suite> {
    (declared(tree, directory).or_else(|| recipe(directory)))
        .or_else(|| loose_python(tree, directory))
}

/// What a manifest in `directory` says.
fn declared(tree: &Tree, directory: &Path) -> Option<Suite> {
    let has = |file, text| holds(directory, file, text);
    if PYTEST_SETTINGS.iter().any(|(file, text)| has(file, text)) {
        return Some(pytest(tree, directory));
    }
    if has("Cargo.toml", "") {
        // Beside a package, a workspace's other members are left out unless asked for.
        let whole = has("Cargo.toml", "[workspace") && has("Cargo.toml", "[package]");
        let plain = if whole {
            "cargo test --workspace"
        } else {
            "cargo test"
        };
        return Some(Suite::new(directory, plain).run_as(format!("{plain} --no-fail-fast")));
    }
    if has("go.mod", "") {
        return Some(Suite::new(directory, "go test ./..."));
    }
    let listed = MANIFESTS.iter().find(|(file, text, _)| has(file, text));
    let is_dotnet = |name: &String| [".sln", ".slnx"].iter().any(|it| name.ends_with(it));
    (package(tree, directory))
        .or_else(|| listed.map(|(.., command)| Suite::new(directory, command)))
        .or_else(|| {
            (names(directory).iter().any(is_dotnet)).then(|| Suite::new(directory, "dotnet test"))
        })
}

fn package(tree: &Tree, directory: &Path) -> Option<Suite> {
    let manifest = Document::read(&directory.join("package.json")).ok()?.value;
    (manifest["scripts"]["test"].as_str())
        .filter(|it| !it.is_empty() && !it.contains("no test specified"))?;
    let above = || {
        directory
            .ancestors()
            .take_while(|it| it.starts_with(&tree.root))
    };
    let uses = |name: &str, lock: &str| {
        (manifest["packageManager"].as_str()).is_some_and(|it| it.starts_with(name))
            || above().any(|it| it.join(lock).exists())
    };
    let managers = [
        ("pnpm", "pnpm-lock.yaml"),
        ("yarn", "yarn.lock"),
        ("bun", "bun.lock"),
        ("bun", "bun.lockb"),
    ];
    let manager = managers
        .into_iter()
        .find(|(name, lock)| uses(name, lock) && which::which(name).is_ok());
    let suite = Suite::new(directory, "npm test");
    Some(match manager {
        Some((name, _)) => suite.run_as(format!("{name} run test")),
        None => suite,
    })
}

fn recipe(directory: &Path) -> Option<Suite> {
    let files = [
        ("GNUmakefile", "make"),
        ("Makefile", "make"),
        ("makefile", "make"),
        ("justfile", "just"),
        ("Justfile", "just"),
    ];
    let is_rule = |line: &str| {
        let rule = line
            .split_once(':')
            .filter(|(_, rest)| !rest.starts_with('='));
        line.starts_with(char::is_alphanumeric)
            && rule.is_some_and(|(targets, _)| listed(targets, "test") && !targets.contains('='))
    };
    let has_rule = |file| content(directory, file).is_some_and(|it| it.lines().any(is_rule));
    let (_, program) = files.into_iter().find(|(file, _)| has_rule(file))?;
    Some(Suite::new(directory, &format!("{program} test")))
}

fn python_package(tree: &Tree, directory: &Path) -> Option<Suite> {
    let is_package = ["pyproject.toml", "setup.py", "requirements.txt"]
        .iter()
        .any(|it| holds(directory, it, ""));
    is_package.then(|| loose_python(tree, directory)).flatten()
}

/// Python tests that no settings announce.
fn loose_python(tree: &Tree, directory: &Path) -> Option<Suite> {
    let is_test = |name: &String| {
        name.ends_with("_test.py") || name.starts_with("test_") && name.ends_with(".py")
    };
    let tests_in = |folder: &Path| {
        names(folder)
            .into_iter()
            .filter(is_test)
            .collect::<Vec<_>>()
    };
    for place in ["tests", "test", "."] {
        let folder = directory.join(place);
        let files = tests_in(&folder);
        let is_unittest = |file: &String| {
            file.starts_with("test")
                && content(&folder, file)
                    .is_some_and(|it| it.contains("TestCase") && !it.contains("pytest"))
        };
        let has_deeper = || {
            place != "."
                && names(&folder)
                    .iter()
                    .any(|it| !tests_in(&folder.join(it)).is_empty())
        };
        if !files.iter().all(is_unittest) || has_deeper() {
            return Some(pytest(tree, directory));
        }
        if !files.is_empty() {
            let arguments = match holds(directory, "manage.py", "django") {
                true => "manage.py test".to_owned(),
                false if place == "." || folder.join("__init__.py").exists() => {
                    "-m unittest".to_owned()
                }
                false => format!("-m unittest discover -s {place}"),
            };
            let python = own_python(tree, directory).unwrap_or_else(|| system_python().into());
            return Some(
                Suite::new(directory, &format!("python {arguments}"))
                    .run_as(format!("{python} {arguments}")),
            );
        }
    }
    None
}

fn pytest(tree: &Tree, directory: &Path) -> Suite {
    let folder_of = |program| Some(which::which(program).ok()?.parent()?.to_owned());
    let program = match (own_python(tree, directory), folder_of("pytest")) {
        (Some(python), _) => format!("{python} -m pytest"),
        // One that was installed apart from Python lacks the path that `-m` would add.
        (None, Some(folder)) if Some(&folder) != folder_of(system_python()).as_ref() => {
            let sets_path = std::env::var_os("PYTHONPATH").is_none();
            format!("{}pytest", if sets_path { "PYTHONPATH=. " } else { "" })
        }
        (None, _) => format!("{} -m pytest", system_python()),
    };
    Suite::new(directory, "pytest").run_as(format!("{program} -q --tb=short"))
}

/// The project's own interpreter. A linked worktree borrows that of the main one.
fn own_python(tree: &Tree, directory: &Path) -> Option<String> {
    let inside = [
        ".venv/bin/python",
        ".venv/Scripts/python.exe",
        "venv/bin/python",
    ];
    let venv = |folder: &Path| {
        inside
            .iter()
            .map(|it| folder.join(it))
            .find(|it| it.exists())
    };
    let word = |path: &Path| quote(&checkrein_shell::paths::to_word(path));
    if let Some(python) = venv(directory).or_else(|| venv(&tree.root)) {
        return Some(word(python.strip_prefix(directory).unwrap_or(&python)));
    }
    if let Some(python) = venv(&tree.main_root().join(tree.relative(directory))) {
        // An editable install there would have the main work tree's code tested.
        return Some(format!("PYTHONPATH=src {}", word(&python)));
    }
    let uses =
        |tool: &&str| directory.join(format!("{tool}.lock")).exists() && which::which(tool).is_ok();
    (["uv", "poetry", "pdm"].into_iter().find(uses)).map(|tool| format!("{tool} run python"))
}

fn system_python() -> &'static str {
    if which::which("python3").is_ok() {
        "python3"
    } else {
        "python"
    }
}

fn holds(directory: &Path, file: &str, text: &str) -> bool {
    directory.join(file).is_file()
        && (text.is_empty() || content(directory, file).is_some_and(|it| it.contains(text)))
}

fn content(directory: &Path, file: &str) -> Option<String> {
    text::read(&directory.join(file), 4 << 20).ok()
}

fn names(directory: &Path) -> Vec<String> {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    entries
        .map(|it| it.file_name().to_string_lossy().into_owned())
        .collect()
}
