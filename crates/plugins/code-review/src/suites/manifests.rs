//! The test command that a manifest or a Makefile stands for.

use std::path::Path;

use checkrein_tooling::manifest::{self, toml_has};
use checkrein_tooling::package_manager;

use super::{Suite, python};
use crate::work_tree::WorkTree;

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
const RECIPE_FILES: &[(&str, &str)] = &[
    ("GNUmakefile", "make"),
    ("Makefile", "make"),
    ("makefile", "make"),
    ("justfile", "just"),
    ("Justfile", "just"),
];

/// What a manifest in `directory` says.
pub(super) fn declared(tree: &WorkTree, directory: &Path) -> Option<Suite> {
    let has = |file, text| holds(directory, file, text);
    if python::has_pytest_settings(directory) {
        Some(python::pytest(tree, directory))
    } else if has("Cargo.toml", "") {
        Some(cargo(directory))
    } else if has("go.mod", "") {
        Some(Suite::new(directory, "go test ./..."))
    } else if let Some(suite) = package(tree, directory) {
        Some(suite)
    } else if let Some((.., command)) = MANIFESTS.iter().find(|(file, text, _)| has(file, text)) {
        Some(Suite::new(directory, command))
    } else {
        let is_solution = |name: &String| name.ends_with(".sln") || name.ends_with(".slnx");
        let is_dotnet = manifest::names(directory).iter().any(is_solution);
        is_dotnet.then(|| Suite::new(directory, "dotnet test"))
    }
}

/// The suites that may stand beside the one that is [`declared`], each with its files' extensions.
pub(super) fn beside(tree: &WorkTree, directory: &Path) -> Vec<(Suite, &'static [&'static str])> {
    let has = |file| holds(directory, file, "");
    let go = || Suite::new(directory, "go test ./...");
    let suites = [
        (has("Cargo.toml").then(|| cargo(directory)), &["rs"][..]),
        (has("go.mod").then(go), &["go"]),
        (
            package(tree, directory),
            &[
                "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte",
            ],
        ),
    ];
    let present = |(suite, extensions): (Option<_>, _)| Some((suite?, extensions));
    suites.into_iter().filter_map(present).collect()
}

pub(super) fn recipe(directory: &Path) -> Option<Suite> {
    let is_rule = |line: &str| {
        let rule = line
            .split_once(':')
            .filter(|(_, rest)| !rest.starts_with('='));
        line.starts_with(char::is_alphanumeric)
            && rule.is_some_and(|(targets, _)| {
                targets.split_whitespace().any(|target| target == "test") && !targets.contains('=')
            })
    };
    let has_rule = |file| {
        manifest::read(&directory.join(file)).is_some_and(|content| content.lines().any(is_rule))
    };
    let (_, program) = RECIPE_FILES.iter().find(|(file, _)| has_rule(file))?;
    Some(Suite::new(directory, &format!("{program} test")))
}

/// What `npm test` would start, unless other scripts run with it.
pub(super) fn test_script(directory: &Path) -> Option<String> {
    let scripts = &manifest::package(directory)["scripts"];
    let is_alone = scripts["pretest"].is_null() && scripts["posttest"].is_null();
    scripts["test"]
        .as_str()
        .filter(|_| is_alone)
        .map(Into::into)
}

pub(super) fn is_cargo_workspace(directory: &Path) -> bool {
    toml_has(&directory.join("Cargo.toml"), "workspace")
}

/// Whether `directory` has `file`, with `text` in it.
pub(super) fn holds(directory: &Path, file: &str, text: &str) -> bool {
    let file = directory.join(file);
    file.is_file()
        && (text.is_empty() || manifest::read(&file).is_some_and(|content| content.contains(text)))
}

fn cargo(directory: &Path) -> Suite {
    // Beside a package or `default-members`, a workspace's other members are left out unless asked for.
    let has = |key| toml_has(&directory.join("Cargo.toml"), key);
    let plain = if has("workspace.default-members") || has("workspace") && has("package") {
        "cargo test --workspace"
    } else {
        "cargo test"
    };
    Suite::new(directory, plain).run_as(format!("{plain} --no-fail-fast"))
}

fn package(tree: &WorkTree, directory: &Path) -> Option<Suite> {
    let package = manifest::package(directory);
    let script = package["scripts"]["test"].as_str()?;
    if script.is_empty() || script.contains("no test specified") {
        return None;
    }
    let suite = Suite::new(directory, "npm test");
    let manager = package_manager(directory, &tree.root);
    Some(if manager != "npm" && which::which(manager).is_ok() {
        suite.run_as(format!("{manager} run test"))
    } else {
        suite
    })
}
