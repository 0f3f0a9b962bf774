//! Which command runs a project's tests, and from where.

mod manifests;
mod python;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use checkrein_base::text::{self, listed};
use checkrein_shell::paths;
use checkrein_tooling::{quote, upward};

use self::manifests::{beside, declared, is_cargo_workspace, recipe, test_script};
use crate::gate_settings::Gate;
use crate::ledger;
use crate::work_tree::WorkTree;

/// A manifest below one of these belongs to someone else's project, or to a test.
const FOREIGN: &[&str] = &[
    "node_modules", "vendor", "third_party", "target", "build", "dist", "venv", "site-packages",
    "fixtures", "__fixtures__", "testdata", "examples", "templates", "test", "tests",
];
const SEARCH_DEPTH: usize = 3;
const MOST_FOLDERS: usize = 2_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Suite {
    pub directory: PathBuf,
    /// What to run.
    pub command: String,
    /// The same without interpreter or cosmetic options. Its runs are stored under this.
    pub plain: String,
}

impl Suite {
    pub fn subject(&self, tree: &WorkTree) -> String {
        ledger::command_subject(tree, &self.directory, &self.plain)
    }

    /// The command, and where it runs.
    pub fn name(&self) -> String {
        format!("`{}` in {}", self.command, text::path(&self.directory))
    }

    /// The commands that run all of it. Those that `line` cannot hold are not looked for.
    pub fn forms(&self, line: &str) -> Vec<String> {
        let other = match self.plain.as_str() {
            "npm test" => test_script(&self.directory),
            "pytest" if line.contains("pytest") => {
                python::only_folder(&self.directory).map(|folder| format!("pytest {folder}"))
            }
            plain => plain.contains("-m unittest").then(|| "pytest".into()),
        };
        // Every package manager's form matches, and the person should read the project's own.
        let own = if self.plain == "npm test" {
            &self.command
        } else {
            &self.plain
        };
        [own.clone()].into_iter().chain(other).collect()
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

    fn with_argument(self, argument: &str) -> Self {
        let argument = quote(argument);
        Self {
            command: format!("{} {argument}", self.command),
            plain: format!("{} {argument}", self.plain),
            ..self
        }
    }

    fn runner(&self) -> &str {
        self.plain.split(' ').next().unwrap_or_default()
    }
}

/// The tests of the project at `directory`: its own, else those above it, else those below it.
pub fn of_project(tree: &WorkTree, directory: &Path, gate: &Gate) -> Vec<Suite> {
    match configured(tree, directory, gate).or_else(|| at_or_above(tree, directory)) {
        Some(suite) => vec![suite],
        None => below(tree, directory),
    }
}

/// The tests that changes to these files call for.
pub fn for_changes(tree: &WorkTree, changed: &[PathBuf], gate: &Gate) -> Vec<Suite> {
    if let Some(suite) = configured(tree, &tree.root, gate) {
        return vec![suite];
    }
    let mut suites = Vec::from_iter(detect(tree, &tree.root));
    for (suite, extensions) in beside(tree, &tree.root) {
        let is_its = |file: &PathBuf| {
            let extension = file.extension().unwrap_or_default().to_string_lossy();
            let mut above = file.ancestors().take_while(|folder| *folder != tree.root);
            extensions.contains(&&*extension)
                && !above.any(|folder| of_package(tree, folder).is_some())
        };
        if !suites.contains(&suite) && changed.iter().any(is_its) {
            suites.push(suite);
        }
    }
    let folders = changed.iter().flat_map(|file| {
        let above = file.ancestors().skip(1);
        above.take_while(|folder| *folder != tree.root)
    });
    // Outer folders sort first, and a workspace's tests include those of its members.
    for folder in BTreeSet::from_iter(folders) {
        if !is_foreign(tree, folder)
            && let Some(inner) = of_package(tree, folder)
            && !suites.iter().any(|outer| covers(outer, &inner))
        {
            suites.push(inner);
        }
    }
    if suites.is_empty() {
        below(tree, &tree.root)
    } else {
        suites
    }
}

/// Every suite that starts in `directory` itself.
pub fn starting_in(tree: &WorkTree, directory: &Path) -> Vec<Suite> {
    let others = beside(tree, directory).into_iter().map(|(suite, _)| suite);
    others.chain(of_package(tree, directory)).collect()
}

fn covers(outer: &Suite, inner: &Suite) -> bool {
    // Each Go module, and each package outside a Cargo workspace, is tested on its own.
    let is_apart = inner.runner() == "go"
        || inner.runner() == "cargo"
            && (!is_cargo_workspace(&outer.directory) || is_cargo_workspace(&inner.directory));
    outer.runner() == inner.runner() && inner.directory.starts_with(&outer.directory) && !is_apart
}

fn configured(tree: &WorkTree, directory: &Path, gate: &Gate) -> Option<Suite> {
    let home = gate.home.as_ref().and_then(|home| tree.same_place(home));
    let home = home.as_deref().unwrap_or(&tree.root);
    let Some(target) = &gate.target else {
        return Some(Suite::new(home, gate.command.as_ref()?));
    };
    let folder = paths::normalize(&home.join(target));
    match (&gate.command, folder.is_dir()) {
        (Some(command), true) => Some(Suite::new(&folder, command)),
        (Some(command), false) => Some(Suite::new(home, command).with_argument(target)),
        (None, true) => of_folder(tree, &folder),
        (None, false) => {
            let suite = at_or_above(tree, home).or_else(|| detect(tree, directory))?;
            Some(suite.with_argument(target))
        }
    }
}

/// The suite that holds `folder`. pytest alone can be kept to it.
fn of_folder(tree: &WorkTree, folder: &Path) -> Option<Suite> {
    let suite = at_or_above(tree, folder)?;
    let inside = paths::to_word(folder.strip_prefix(&suite.directory).ok()?);
    Some(if !inside.is_empty() && suite.runner() == "pytest" {
        suite.with_argument(&inside)
    } else {
        suite
    })
}

fn at_or_above(tree: &WorkTree, directory: &Path) -> Option<Suite> {
    let above = || upward(directory, &tree.root);
    above()
        .find_map(|folder| declared(tree, folder).or_else(|| recipe(folder)))
        .or_else(|| above().find_map(|folder| python::loose(tree, folder)))
}

fn below(tree: &WorkTree, directory: &Path) -> Vec<Suite> {
    let (mut suites, mut level) = (Vec::new(), vec![directory.to_owned()]);
    for _ in 0..SEARCH_DEPTH {
        let inside = level
            .iter()
            .flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
        let folders = inside.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        let folders = folders.map(|entry| entry.path());
        let own =
            folders.filter(|folder| !is_foreign(tree, folder) && !folder.join(".git").exists());
        level = own.take(MOST_FOLDERS).collect();
        level.sort();
        for folder in std::mem::take(&mut level) {
            match of_package(tree, &folder) {
                Some(suite) => suites.push(suite),
                None => level.push(folder),
            }
        }
    }
    suites
}

fn is_foreign(tree: &WorkTree, folder: &Path) -> bool {
    let relative = tree.relative(folder);
    relative
        .split('/')
        .any(|name| name.starts_with('.') || listed(FOREIGN, name))
}

fn detect(tree: &WorkTree, directory: &Path) -> Option<Suite> {
    declared(tree, directory)
        .or_else(|| recipe(directory))
        .or_else(|| python::loose(tree, directory))
}

fn of_package(tree: &WorkTree, directory: &Path) -> Option<Suite> {
    declared(tree, directory).or_else(|| python::of_package(tree, directory))
}
