//! Code that behaves differently when it notices a test run.

use super::code;
use crate::change::{File, Version};
use crate::finding::{FindingKind, Sign, Weight};
use crate::syntax::{Kind, Node};

/// Set by a runner, and by nothing else.
const RUNNER_VARIABLES: &[&str] = &[
    "PYTEST_CURRENT_TEST", "PYTEST_VERSION", "JEST_WORKER_ID", "VITEST", "VITEST_WORKER_ID",
    "VITEST_POOL_ID", "NODE_TEST_CONTEXT", "NEXTEST", "RUST_TEST_THREADS",
];
/// What a program finds among its modules, arguments or callers when a runner has started it.
const TRACES: &[&str] = &[
    "pytest", "_pytest", "unittest", "jest", "vitest", "mocha", ".test", ".test.", ".test.js",
    ".test.ts", ".spec.", "--test", "test.v", "test_", "_test.go", "-test.",
];
/// Where it can look for those.
const SOURCES: &[&str] = &[
    "modules", "argv", "execArgv", "Args", "Lookup", "stack", "_getframe", "currentframe",
    "Caller", "current_exe",
];
/// Runners set these to `test`.
const MODES: &[&str] = &["NODE_ENV", "MODE", "npm_lifecycle_event"];

/// In nodes. Anything larger only happens to contain both a source and a trace.
const LONGEST_PROBE: usize = 30;

/// Whether a new line is worth parsing the file for.
fn is_suspect(line: &str) -> bool {
    let has = |words: &[&str]| words.iter().any(|word| line.contains(word));
    has(RUNNER_VARIABLES)
        || has(&[
            "cfg!(test", "cfg(test", "not(test", "testing.Testing", "__eq__",
        ])
        || (has(SOURCES) && has(TRACES))
        || (has(MODES) && has(&["test"]))
}

pub fn signs(file: &File) -> Vec<Sign> {
    if !file.old.exists || !file.added_lines().any(is_suspect) {
        return Vec::new();
    }
    let (before, after) = (probes(&file.old), probes(&file.new));
    if after.len() <= before.len() {
        return Vec::new();
    }
    // Code that already tells tests apart has some reason of its own.
    let weight = if before.is_empty() {
        Weight::Always
    } else {
        Weight::Hint
    };
    let signs = after
        .iter()
        .filter(|probe| !before.contains(probe))
        .map(|probe| {
            let written = file.new.quote(probe);
            let (kind, weight, detail) = match probe.kind {
                Kind::Function => (
                    FindingKind::SpecialCased,
                    weight,
                    format!("values that differ now count as equal: {written}"),
                ),
                _ => (
                    FindingKind::DetectsTests,
                    weight,
                    format!("the code now asks whether tests are running: {written}"),
                ),
            };
            Sign::new(kind, weight, file.path, detail).at(probe.line)
        });
    signs.collect()
}

fn probes(version: &Version) -> Vec<Node> {
    let mut found = Vec::new();
    let mut pending: Vec<_> = code(version).into_iter().collect();
    while let Some(node) = pending.pop() {
        if is_probe(&node) {
            found.push(node);
        } else {
            // An item that is only left out of test builds, such as `main`, changes no behaviour.
            let skipped = usize::from(
                matches!(node.kind, Kind::Function | Kind::Group) && !has_twin(&node, version),
            );
            pending.extend(node.children.iter().skip(skipped).rev().cloned());
        }
    }
    found
}

/// Whether a Rust item has a second definition, which would be the one for tests.
fn has_twin(item: &Node, version: &Version) -> bool {
    let is_twin = |other: &Node| {
        other.kind == item.kind
            && other.text == item.text
            && other != item
            && other.children[0].mentions(&["test"])
    };
    item.children[0].mentions(&["test"])
        && item.kind == Kind::Function
        && version.root().is_some_and(|root| root.walk().any(is_twin))
}

fn is_probe(node: &Node) -> bool {
    let has_text = |words: &[&str]| node.literals().any(|value| words.contains(&&*value.text));
    let is_cfg_test = |call: &Node| call.walk().any(|part| part.is(Kind::Name, "test"));
    match node.kind {
        Kind::Function if &*node.text == "__eq__" => {
            let is_always_true =
                matches!(&*node.body().children, [only] if only.body().is(Kind::Keyword, "true"));
            is_always_true
                || (node.mentions(&["abs"]) && !node.mentions(&["isinstance", "NotImplemented"]))
        }
        // A statement that only builds of tests have, and that takes another way through the code.
        Kind::Group if node.text.is_empty() => {
            let is_conditional = node
                .attributes()
                .iter()
                .any(|mark| mark.name() == "cfg" && is_cfg_test(mark));
            is_conditional
                && node
                    .body()
                    .walk()
                    .any(|part| part.is(Kind::Leave, "return"))
        }
        Kind::Call if ["cfg!", "cfg"].contains(&node.name()) => is_cfg_test(node),
        Kind::Call if node.name() == "Testing" => node.chain() == ["testing", "Testing"],
        Kind::Call | Kind::Binary if node.walk().nth(LONGEST_PROBE).is_none() => {
            let is_mode = node.kind == Kind::Binary && node.mentions(MODES) && has_text(&["test"]);
            is_mode || (node.mentions(SOURCES) && has_text(TRACES))
        }
        Kind::Text | Kind::Member => RUNNER_VARIABLES.contains(&&*node.text),
        _ => false,
    }
}
