//! Reads each kind of settings file into [`Selections`].

use serde_json::Value;

use super::{Selection, Selections, commands};
use crate::change::Version;
use crate::role;
use crate::syntax::{Kind, Node};

/// The name under which a file's own settings go, as against its scripts.
pub const SETTINGS: &str = "";

const INCLUDING_KEYS: &[&str] = &[
    "testpaths", "python_files", "include", "testMatch", "testRegex", "spec", "roots", "files",
];
const EXCLUDING_KEYS: &[&str] = &[
    "norecursedirs", "collect_ignore", "collect_ignore_glob", "exclude", "ignore", "testIgnore",
    "testPathIgnorePatterns", "modulePathIgnorePatterns",
];
const FILTERING_KEYS: &[&str] = &[
    "testNamePattern", "grep", "fgrep", "grepInvert", "default-filter",
];
/// Beneath these, `include` and `exclude` are not about which tests run.
const OTHER_SECTIONS: &[&str] = &[
    "coverage", "deps", "optimizeDeps", "typecheck", "build", "server", "plugins", "benchmark",
    "esbuild",
];

pub fn read(version: &Version) -> Selections {
    let text = version.text.trim_start_matches('\u{feff}');
    let mut selections = Selections::new();
    let mut settings = Selection::default();
    match role::file_name(version.path) {
        "package.json" => {
            let package: Value = serde_json::from_str(text).unwrap_or_default();
            for runner in ["jest", "mocha", "ava"] {
                json(&package[runner], &mut settings);
            }
            selections = package_scripts(&package);
        }
        "Cargo.toml" => settings.filters = cargo(&toml(text)),
        "pyproject.toml" => {
            let section = &toml(text)["tool"]["pytest"];
            json(section, &mut settings);
            json(&section["ini_options"], &mut settings);
        }
        "nextest.toml" => json(&toml(text)["profile"]["default"], &mut settings),
        name if name.ends_with(".toml") => json(&toml(text)["pytest"], &mut settings),
        name if name.ends_with(".ini") || name == "setup.cfg" => {
            ini(text, &mut settings);
            selections = script_lines(text);
        }
        name if name.ends_with(".json") || name == ".mocharc" => {
            json(
                &serde_json::from_str(text).unwrap_or_default(),
                &mut settings,
            );
        }
        _ => match version.root() {
            Some(root) => program(root, &mut settings),
            None => selections = script_lines(text),
        },
    }
    selections.insert(SETTINGS.into(), settings);
    selections
}

fn set(settings: &mut Selection, key: &str, values: Vec<String>) {
    let is_default = |prefix: &str| {
        values
            .iter()
            .any(|value| value.trim_end_matches(['*', '_']) == prefix)
    };
    match key {
        "addopts" => {
            let words = match &values[..] {
                [line] => shlex::split(line).unwrap_or_default(),
                _ => values,
            };
            settings.add(commands::of_arguments(&words));
        }
        "python_functions" if is_default("test") => {}
        "python_classes" if is_default("Test") => {}
        // It narrows `testpaths` further, so it cannot go in the same list.
        "python_files" if values.iter().any(|value| value.contains('*')) => {}
        "python_files" | "python_functions" | "python_classes" => {
            settings.filters.push(format!("{key} {}", values.join(" ")))
        }
        _ if FILTERING_KEYS.contains(&key) => {
            settings.filters.push(format!("{key} {}", values.join(" ")))
        }
        _ if INCLUDING_KEYS.contains(&key) => settings.included.extend(values),
        _ if EXCLUDING_KEYS.contains(&key) => settings.excluded.extend(values),
        _ => {}
    }
}

fn json(section: &Value, settings: &mut Selection) {
    for (key, value) in section.as_object().into_iter().flatten() {
        let items = value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice);
        set(
            settings,
            key,
            items
                .iter()
                .filter_map(|item| item.as_str().map(str::to_owned))
                .collect(),
        );
    }
}

/// A file that does not parse selects nothing, and its runner will say so.
fn toml(text: &str) -> Value {
    toml::from_str(text).unwrap_or_default()
}

/// pytest's section. A value goes on over any indented lines.
fn ini(text: &str, settings: &mut Selection) {
    let mut entries: Vec<(&str, String)> = Vec::new();
    let mut is_pytest = false;
    for line in text
        .lines()
        .filter(|line| !line.trim_start().starts_with(['#', ';']))
    {
        if line.starts_with('[') {
            is_pytest = ["[pytest]", "[tool:pytest]"].contains(&line.trim());
        } else if !is_pytest {
        } else if let Some((_, value)) =
            entries.last_mut().filter(|_| line.starts_with([' ', '\t']))
        {
            value.push_str(line);
        } else if let Some((key, value)) = line.split_once('=') {
            entries.push((key.trim(), value.to_owned()));
        }
    }
    for (key, value) in entries {
        set(settings, key, shlex::split(&value).unwrap_or_default());
    }
}

/// Settings that are a program, as `vitest.config.ts` and `conftest.py` are.
fn program(node: &Node, settings: &mut Selection) {
    let strings = |value: &Node| -> Vec<String> {
        let texts = value
            .literals()
            .filter(|literal| literal.kind == Kind::Text);
        texts.map(|text| text.text.to_string()).collect()
    };
    match (node.kind, &*node.children) {
        (Kind::Pair, [key, _]) if OTHER_SECTIONS.contains(&&*key.text) => {}
        (Kind::Pair, [key, value]) if !value.walk().any(|part| part.kind == Kind::Pair) => {
            set(settings, &key.text, strings(value))
        }
        (Kind::Assign, [name, value]) if name.name().starts_with("collect_ignore") => {
            set(settings, name.name(), strings(value))
        }
        // What depends on a condition is as a rule about the machine.
        (Kind::If | Kind::Function, _) if !node.mentions(&["test"]) => {}
        (_, children) => children.iter().for_each(|child| program(child, settings)),
    }
}

fn cargo(manifest: &Value) -> Vec<String> {
    let mut filters = Vec::new();
    for (section, value) in manifest.as_object().into_iter().flatten() {
        for table in value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice)
        {
            let keys: &[&str] = match section.as_str() {
                "package" => &["autotests"],
                "lib" | "bin" => &["test"],
                "test" => &["test", "harness"],
                _ => &[],
            };
            let name = table
                .get("name")
                .and_then(Value::as_str)
                .filter(|_| section == "test");
            let place = name.map_or(section.as_str(), |name| name);
            let off = keys
                .iter()
                .filter(|key| table.get(**key).and_then(Value::as_bool) == Some(false));
            filters.extend(off.map(|key| format!("{key} = false in {place}")));
            if section == "test" && table.get("required-features").is_some() {
                filters.push(format!("required-features in {place}"));
            }
        }
    }
    filters
}

fn package_scripts(package: &Value) -> Selections {
    let scripts = package["scripts"].as_object().into_iter().flatten();
    let tests = scripts.filter(|(name, _)| name.starts_with("test"));
    let selection = |(name, line): (&String, &Value)| {
        let beside = |prefix| package["scripts"][format!("{prefix}{name}")].as_str();
        let mut selection = script(&[line.as_str()?])?;
        for line in [beside("pre"), beside("post")].into_iter().flatten() {
            selection.steps.extend(commands::steps(line));
        }
        Some((name.clone(), selection))
    };
    tests.filter_map(selection).collect()
}

/// The targets of a Makefile or its like. A file with none counts as one, with the name `test`.
fn script_lines(text: &str) -> Selections {
    let mut targets: Vec<(&str, Vec<&str>)> = vec![("test", Vec::new())];
    for line in text
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'))
    {
        let name = line.split_once(':').map(|(name, _)| name);
        match (
            name.filter(|name| !name.contains([' ', '\t', '='])),
            targets.last_mut(),
        ) {
            (Some(name), _) => targets.push((name, Vec::new())),
            (None, Some((_, lines))) => lines.push(line),
            (None, None) => {}
        }
    }
    let scripts = targets
        .into_iter()
        .filter_map(|(name, lines)| Some((name, script(&lines)?)));
    let is_about_tests = |(name, selection): &(&str, Selection)| {
        name.contains("test") || selection.filters != [RUNS_NOTHING]
    };
    scripts
        .filter(is_about_tests)
        .map(|(name, selection)| (name.to_owned(), selection))
        .collect()
}

const RUNS_NOTHING: &str = "no test runner";

/// What the commands of a script select between them. `None` if it starts programs that are not known here.
fn script(lines: &[&str]) -> Option<Selection> {
    Some(Selection {
        steps: lines
            .iter()
            .flat_map(|line| commands::steps(line))
            .collect(),
        ..tests_of(lines)?
    })
}

fn tests_of(lines: &[&str]) -> Option<Selection> {
    let runs: Vec<_> = lines.iter().flat_map(|line| commands::runs(line)).collect();
    if runs.is_empty() {
        let words: Vec<_> = lines
            .iter()
            .filter_map(|line| shlex::split(line))
            .filter(|words| !words.is_empty())
            .collect();
        let is_idle =
            !words.is_empty() && words.iter().all(|words| commands::always_succeeds(words));
        return is_idle.then(|| Selection {
            filters: vec![RUNS_NOTHING.into()],
            ..Selection::default()
        });
    }
    if runs.contains(&Selection::default()) {
        return Some(Selection::default());
    }
    let takes_every_file = runs.iter().any(|run| run.included.is_empty());
    let mut all = Selection::default();
    runs.into_iter().for_each(|run| all.add(run));
    if takes_every_file {
        all.included.clear();
    }
    Some(all)
}
