//! Python's tests, and the interpreter to run them with.

use std::path::Path;

use checkrein_base::env;
use checkrein_base::text::listed;
use checkrein_shell::paths;
use checkrein_tooling::manifest::{self, toml_has};
use checkrein_tooling::{quote, upward, virtualenv_python};

use super::manifests::holds;
use super::{MOST_FOLDERS, Suite};
use crate::work_tree::WorkTree;

/// A file, and text that it must hold.
const PYTEST_SETTINGS: &[(&str, &str)] = &[
    ("pytest.ini", ""),
    (".pytest.ini", ""),
    ("pytest.toml", ""),
    (".pytest.toml", ""),
    ("setup.cfg", "[tool:pytest]"),
    ("tox.ini", "[pytest]"),
];
/// pytest looks for no tests in these.
const NOT_COLLECTED: &[&str] = &["build", "dist", "node_modules", "venv", "__pycache__"];
const PACKAGE_FILES: &[&str] = &["pyproject.toml", "setup.py", "requirements.txt"];

pub(super) fn has_pytest_settings(directory: &Path) -> bool {
    PYTEST_SETTINGS
        .iter()
        .any(|(file, text)| holds(directory, file, text))
        || toml_has(&directory.join("pyproject.toml"), "tool.pytest")
}

pub(super) fn of_package(tree: &WorkTree, directory: &Path) -> Option<Suite> {
    let is_package = PACKAGE_FILES
        .iter()
        .any(|name| directory.join(name).is_file());
    is_package.then(|| loose(tree, directory)).flatten()
}

/// Tests that no settings announce.
pub(super) fn loose(tree: &WorkTree, directory: &Path) -> Option<Suite> {
    for place in ["tests", "test", "."] {
        let folder = directory.join(place);
        let files = tests_in(&folder);
        let is_unittest = |file: &String| {
            let text = manifest::read(&folder.join(file)).unwrap_or_default();
            file.starts_with("test") && text.contains("TestCase") && !text.contains("pytest")
        };
        let has_tests = |name: &String| !tests_in(&folder.join(name)).is_empty();
        let has_deeper = || place != "." && manifest::names(&folder).iter().any(has_tests);
        if !files.iter().all(is_unittest) || has_deeper() {
            return Some(pytest(tree, directory));
        }
        if !files.is_empty() {
            return Some(unittest(tree, directory, place));
        }
    }
    None
}

/// The one folder of `directory` that holds all its tests, if there is such a folder.
pub(super) fn only_folder(directory: &Path) -> Option<&'static str> {
    let own = ["tests", "test"]
        .into_iter()
        .find(|name| directory.join(name).is_dir())?;
    let mut open = vec![directory.to_owned()];
    for _ in 0..MOST_FOLDERS {
        let Some(folder) = open.pop() else {
            return Some(own);
        };
        if !tests_in(&folder).is_empty() {
            return None;
        }
        let mut names = manifest::names(&folder);
        names.retain(|name| !name.starts_with('.') && !listed(NOT_COLLECTED, name));
        let inside = names.iter().map(|name| folder.join(name));
        open.extend(inside.filter(|path| path.is_dir() && *path != directory.join(own)));
    }
    None
}

fn tests_in(folder: &Path) -> Vec<String> {
    let mut names = manifest::names(folder);
    names.retain(|name| {
        name.ends_with("_test.py") || name.starts_with("test_") && name.ends_with(".py")
    });
    names
}

/// `place` is the folder of `directory` that holds the tests.
fn unittest(tree: &WorkTree, directory: &Path, place: &str) -> Suite {
    let arguments = if holds(directory, "manage.py", "django") {
        "manage.py test".to_owned()
    } else if place == "." || directory.join(place).join("__init__.py").exists() {
        "-m unittest".to_owned()
    } else {
        format!("-m unittest discover -s {place}")
    };
    let python = own_python(tree, directory).unwrap_or_else(|| system_python().into());
    Suite::new(directory, &format!("python {arguments}")).run_as(format!("{python} {arguments}"))
}

pub(super) fn pytest(tree: &WorkTree, directory: &Path) -> Suite {
    let folder_of = |program| Some(which::which(program).ok()?.parent()?.to_owned());
    let program = match (own_python(tree, directory), folder_of("pytest")) {
        (Some(python), _) => format!("{python} -m pytest"),
        // One that was installed apart from Python lacks the path that `-m` would add.
        (None, Some(folder)) if Some(&folder) != folder_of(system_python()).as_ref() => {
            let sets_path = env::PYTHONPATH.get().is_none();
            format!("{}pytest", if sets_path { "PYTHONPATH=. " } else { "" })
        }
        (None, _) => format!("{} -m pytest", system_python()),
    };
    Suite::new(directory, "pytest").run_as(format!("{program} -q --tb=short"))
}

/// The project's own interpreter. A linked worktree borrows that of the main one.
fn own_python(tree: &WorkTree, directory: &Path) -> Option<String> {
    let word = |path: &Path| quote(&paths::to_word(path));
    if let Some(python) = upward(directory, &tree.root).find_map(virtualenv_python) {
        return Some(word(python.strip_prefix(directory).unwrap_or(&python)));
    }
    if let Some(python) = virtualenv_python(&tree.main_root().join(tree.relative(directory))) {
        // An editable install there would have the main work tree's code tested.
        return Some(format!("PYTHONPATH=src {}", word(&python)));
    }
    let uses =
        |tool: &&str| directory.join(format!("{tool}.lock")).exists() && which::which(tool).is_ok();
    ["uv", "poetry", "pdm"]
        .into_iter()
        .find(uses)
        .map(|tool| format!("{tool} run python"))
}

fn system_python() -> &'static str {
    if which::which("python3").is_ok() {
        "python3"
    } else {
        "python"
    }
}
