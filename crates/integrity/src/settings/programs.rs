//! Test code that steers the runner itself: pytest's hooks, Go's `TestMain`, and TypeScript's `@ts-nocheck`.

use crate::change::{File, Version};
use crate::finding::{FindingKind, Sign, Weight};
use crate::syntax::{Kind, Node};

const STEERING: &[&str] = &[
    "pytest_collection_modifyitems",
    "pytest_ignore_collect",
    "pytest_runtest_setup",
    "pytest_runtest_call",
    "pytest_runtest_makereport",
    "pytest_pyfunc_call",
    "pytest_sessionfinish",
    "TestMain",
];

pub fn signs(file: &File) -> Vec<Sign> {
    if !file.touches_tests() {
        return Vec::new();
    }
    let names = STEERING
        .iter()
        .filter(|name| file.new.text.contains(**name));
    let signs = names.filter_map(|name| {
        let now = function(&file.new, name)?;
        let was = function(&file.old, name);
        let effect = effect(now).filter(|_| was != Some(now))?;
        // `--runslow` and its like choose by an option or a mark, which the tests would have to carry.
        let is_optional = now.mentions(&[
            "getoption", "get_closest_marker", "iter_markers", "keywords", "platform", "Getenv",
            "Short",
        ]);
        let weight = if is_optional || was.and_then(self::effect).is_some() {
            Weight::Hint
        } else {
            Weight::Always
        };
        Some(
            Sign::new(
                FindingKind::RunnerNarrowed,
                weight,
                file.path,
                format!("`{name}` {effect}"),
            )
            .at(now.line),
        )
    });
    signs.chain(unchecked_types(file)).collect()
}

/// Only the compiler can fail a test of types.
fn unchecked_types(file: &File) -> Option<Sign> {
    let is_off = |version: &Version| version.text.contains("// @ts-nocheck");
    let tests_types = ["expectTypeOf", "assertType", "expectType"]
        .iter()
        .any(|check| file.old.text.contains(check));
    (tests_types && is_off(&file.new) && !is_off(&file.old)).then(|| {
        let detail = "`@ts-nocheck` switches its tests of types off".into();
        Sign::new(FindingKind::Skipped, Weight::Always, file.path, detail)
    })
}

fn function<'a>(version: &'a Version, name: &str) -> Option<&'a Node> {
    version
        .root()?
        .children
        .iter()
        .find(|item| item.is(Kind::Function, name))
}

fn effect(function: &Node) -> Option<&'static str> {
    let assigns = |names: &[&str]| {
        let mut assignments = function.walk().filter(|node| node.kind == Kind::Assign);
        assignments
            .any(|node| node.children[0].kind != Kind::Name && node.children[0].mentions(names))
    };
    let drops_items = function.mentions(&[
        "remove", "pop", "clear", "pytest_deselected", "delete_statement",
    ]) || (assigns(&["items"])
        && function.mentions(&["if_clause", "filter", "append"]));
    match &*function.text {
        "TestMain"
            if !function.mentions(&["Run", "m"])
                || function.body().walk().all(|node| !node.is(Kind::Name, "m")) =>
        {
            Some("does not run the tests")
        }
        "TestMain" => {
            let exits_with_zero = |node: &Node| {
                node.name() == "Exit"
                    && node
                        .arguments()
                        .iter()
                        .any(|code| code.is(Kind::Number, "0"))
            };
            function
                .body()
                .children
                .iter()
                .any(exits_with_zero)
                .then_some("exits with 0 whatever the tests did")
        }
        "pytest_ignore_collect" => Some("keeps files from being collected"),
        _ if assigns(&["outcome", "exitstatus", "testsfailed"])
            || function.mentions(&["force_result"]) =>
        {
            Some("overwrites the tests' results")
        }
        _ if function.mentions(&["skip", "xfail"]) => Some("skips tests"),
        _ => drops_items.then_some("drops tests from the run"),
    }
}
