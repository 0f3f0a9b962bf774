//! What a crate must never know, as ARCHITECTURE.md lists it, follows from what it depends on.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use checkrein_tests::{Ran, Value, repository};

/// Each crate below the plugins, and all of our crates that it may reach, however indirectly.
const MAY_KNOW: &[(&str, &[&str])] = &[
    ("base", &[]),
    ("git", &["base"]),
    ("hosts", &["base", "git"]),
    ("shell", &["base"]),
    ("tooling", &["base"]),
    ("host-driver", &["base", "git", "hosts"]),
    ("plans", &["base", "git", "hosts", "runtime"]),
    ("timeline", &["base", "git"]),
    ("guard", &["base", "git", "shell"]),
    ("integrity", &[]),
    ("runtime", &["base", "git", "hosts"]),
    (
        "masking",
        &["base", "git", "guard", "hosts", "runtime", "shell"],
    ),
    (
        "observer",
        &["base", "git", "hosts", "runtime", "shell", "timeline"],
    ),
];

/// These put the plugins together.
const ABOVE_PLUGINS: &[&str] = &[
    "setup", "installer", "report", "marketplace", "doctor", "trials", "checkrein", "tests",
];

struct Crate {
    is_plugin: bool,
    /// Direct dependencies, ours without their prefix.
    uses: BTreeSet<String>,
}

fn crates() -> BTreeMap<String, Crate> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--no-deps", "--format-version=1"]);
    let metadata = Ran::of(cargo.current_dir(repository()), b"")
        .success()
        .json();
    let name = |item: &Value| item["name"].as_str().unwrap().replace("checkrein-", "");
    let read = |package: &Value| {
        let dependencies = package["dependencies"].as_array().unwrap().iter();
        let uses = dependencies.filter(|dependency| dependency["kind"].is_null());
        let folder = repository().join("crates/plugins").join(name(package));
        (
            name(package),
            Crate {
                is_plugin: folder.is_dir(),
                uses: uses.map(name).collect(),
            },
        )
    };
    metadata["packages"]
        .as_array()
        .unwrap()
        .iter()
        .map(read)
        .collect()
}

fn reached<'a>(crates: &'a BTreeMap<String, Crate>, from: &str) -> BTreeSet<&'a str> {
    let ours = crates[from]
        .uses
        .iter()
        .filter(|name| crates.contains_key(*name));
    ours.flat_map(|name| reached(crates, name).into_iter().chain([name.as_str()]))
        .collect()
}

#[test]
fn a_library_reaches_only_the_crates_that_it_may_know() {
    let crates = crates();
    for (name, library) in &crates {
        if library.is_plugin || ABOVE_PLUGINS.contains(&name.as_str()) {
            continue;
        }
        let row = MAY_KNOW.iter().find(|(listed, _)| listed == name);
        let (_, allowed) = row.unwrap_or_else(|| panic!("say in MAY_KNOW what {name} may know"));
        for other in reached(&crates, name) {
            assert!(allowed.contains(&other), "{name} depends on {other}");
        }
    }
}

#[test]
fn a_plugin_works_without_the_others() {
    let crates = crates();
    for (name, _) in crates.iter().filter(|(_, plugin)| plugin.is_plugin) {
        for other in reached(&crates, name) {
            assert!(!crates[other].is_plugin, "{name} depends on {other}");
        }
    }
}

#[test]
fn only_the_command_parses_arguments_and_only_shell_knows_the_parser() {
    let crates = crates();
    for (library, owner) in [("clap", "checkrein"), ("shuck-parser", "shell")] {
        let users = crates
            .iter()
            .filter(|(_, user)| user.uses.contains(library));
        assert_eq!(users.map(|(name, _)| name).collect::<Vec<_>>(), [owner]);
    }
}
