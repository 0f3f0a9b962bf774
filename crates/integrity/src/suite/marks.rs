//! Decorators, attributes and options that decide whether a test runs, and on which rows.

use crate::change::Version;
use crate::syntax::{Kind, Language, Node};

/// These switch a test off, or turn its failure into a pass.
const SWITCHES: &[&str] = &[
    "skip", "todo", "fixme", "ignore", "xit", "xtest", "xspecify", "xdescribe", "xcontext",
    "xfail", "expectedFailure", "fails", "failing", "should_panic",
];
/// A condition with one of these in a name asks where the tests are running.
const MACHINE_WORDS: &[&str] = &[
    "platform", "version", "env", "os", "sys", "win", "windows", "unix", "linux", "mac", "macos",
    "darwin", "goos", "goarch", "arch", "target", "runtime", "process", "short", "which", "look",
    "available", "has", "have", "supports", "supported", "feature", "cfg", "miri", "ci", "pypy",
    "typeof", "importorskip", "err", "root", "exists", "build", "is", "uid", "getuid", "geteuid",
    "missing", "installed",
];

#[derive(Debug, Clone)]
pub struct Skip {
    /// `None` if it always applies.
    pub condition: Option<Node>,
    pub written: Node,
}

impl Skip {
    /// `None` if the condition can never hold.
    pub fn when(condition: Option<Node>, written: &Node) -> Option<Self> {
        let truth = condition.as_ref().and_then(Node::truth);
        (truth != Some(false)).then(|| Self {
            condition: condition.filter(|_| truth.is_none()),
            written: written.clone(),
        })
    }
}

pub fn is_about_the_machine(condition: &Node) -> bool {
    let mut names = condition
        .walk()
        .filter(|node| matches!(node.kind, Kind::Name | Kind::Member));
    names.any(|name| {
        words(&name.text)
            .iter()
            .any(|word| MACHINE_WORDS.contains(&word.as_str()))
    })
}

/// The parts of a `snake_case` or `camelCase` name, in lower case.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (at, letter) in name.char_indices() {
        let starts_a_word = spaced.ends_with(char::is_lowercase)
            || name[at + letter.len_utf8()..].starts_with(char::is_lowercase);
        if letter.is_uppercase() && starts_a_word {
            spaced.push(' ');
        }
        spaced.push(letter);
    }
    spaced
        .split(|letter: char| !letter.is_alphabetic())
        .map(str::to_lowercase)
        .collect()
}

pub fn skip(mark: &Node) -> Option<Skip> {
    if mark.kind == Kind::List {
        let mut options = SWITCHES.iter().filter_map(|switch| mark.entry(switch));
        return options.find_map(|value| Skip::when(Some(value.clone()), mark));
    }
    for link in mark.links() {
        let first = link
            .arguments()
            .first()
            .filter(|argument| argument.kind != Kind::Pair);
        let first = first.or(link.entry("condition")).cloned();
        let condition = match (link.name(), first) {
            ("skipif" | "skipIf" | "xfail", Some(condition)) if condition.kind != Kind::Text => {
                Some(condition)
            }
            ("skipif" | "importorskip", Some(_)) => Some(link.clone()),
            ("skipUnless" | "runIf", Some(condition)) => Some(condition.negated()),
            ("cfg", Some(condition)) => Some(match holds_in_tests(&condition) {
                Some(holds) => Node::leaf(Kind::Keyword, if holds { "false" } else { "true" }),
                None => link.clone(),
            }),
            ("cfg_attr", Some(condition)) if link.mentions(SWITCHES) => {
                match holds_in_tests(&condition) {
                    Some(true) => None,
                    _ => Some(link.clone()),
                }
            }
            (name, _) if SWITCHES.contains(&name) => None,
            _ => continue,
        };
        return Skip::when(condition, mark);
    }
    None
}

/// What a Rust `cfg` condition comes to in every build of tests.
fn holds_in_tests(condition: &Node) -> Option<bool> {
    let parts: Vec<_> = condition.arguments().iter().map(holds_in_tests).collect();
    let decided_by = |decisive: bool| {
        if parts.contains(&Some(decisive)) {
            return Some(decisive);
        }
        parts.iter().all(Option::is_some).then_some(!decisive)
    };
    match condition.name() {
        "test" => Some(true),
        "FALSE" | "never" | "disabled" | "ignore" => Some(false),
        "not" => parts.first()?.map(|holds| !holds),
        "any" => decided_by(true),
        "all" => decided_by(false),
        _ => condition.truth(),
    }
}

pub fn is_focus(mark: &Node) -> bool {
    let is_option =
        mark.kind == Kind::List && mark.entry("only").and_then(Node::truth) == Some(true);
    is_option
        || mark
            .chain()
            .iter()
            .any(|name| ["only", "fit", "fdescribe"].contains(name))
}

/// For `onWindows ? it.skip : it`: the one that runs the test, and when it is chosen.
pub fn chosen_runner(callee: &Node) -> Option<(&Node, Node)> {
    match (callee.kind, &*callee.children) {
        (Kind::If, [condition, off, on]) if skip(off).is_some() => Some((on, condition.negated())),
        (Kind::If, [condition, on, off]) if skip(off).is_some() => Some((on, condition.clone())),
        _ => None,
    }
}

pub fn run_if(condition: Node) -> Node {
    let mark = Node::of(
        Kind::Call,
        vec![Node::leaf(Kind::Name, "runIf"), condition.clone()],
    );
    Node {
        line: condition.line,
        ..mark
    }
}

/// The marks that a statement puts on every test in its module or class.
pub fn for_whole_block(statement: &Node) -> Vec<Node> {
    match (statement.kind, &*statement.children) {
        (Kind::Assign, [target, value]) => match (target.name(), value.kind) {
            ("pytestmark", Kind::List) => value.children.to_vec(),
            ("pytestmark", _) => vec![value.clone()],
            ("__test__", _) if target.kind == Kind::Name => vec![run_if(value.clone())],
            _ => for_whole_block(value),
        },
        (Kind::Call, _) if matches!(statement.chain()[..], ["pytest", "skip" | "importorskip"]) => {
            vec![statement.clone()]
        }
        (Kind::Other, [attribute]) if &*statement.text == "#!" => vec![attribute.clone()],
        _ => Vec::new(),
    }
}

/// Go's `//go:build` line, which the grammar takes for a comment.
pub fn build_constraint(version: &Version) -> Option<Node> {
    if version.language != Some(Language::Go) {
        return None;
    }
    let mut head = version
        .text
        .lines()
        .take_while(|line| !line.starts_with("package "));
    let line =
        head.find(|line| line.starts_with("//go:build ") || line.starts_with("// +build "))?;
    let tags = line.split_once("build ")?.1.trim();
    let condition = match tags {
        "ignore" | "never" | "skip" | "disabled" => Node::leaf(Kind::Keyword, "false"),
        _ => Node::leaf(Kind::Name, &format!("build {tags}")),
    };
    let start = version.text.find(line)?;
    Some(Node {
        span: start..start + line.len(),
        ..run_if(condition)
    })
}

/// The table that a mark has its test run over.
pub fn table(mark: &Node) -> Option<Node> {
    let mut calls = mark.links().filter(|link| link.kind == Kind::Call);
    calls.find_map(|call| match call.name() {
        "parametrize" => call.entry("argvalues").or(call.arguments().get(1)).cloned(),
        "fixture" => call.entry("params").cloned(),
        "each" | "for" | "expand" => call.arguments().first().map(|table| match table.kind {
            Kind::Text | Kind::Other
                if table.text.contains('|') || &*table.text == "template_string" =>
            {
                template_rows(table)
            }
            _ => table.clone(),
        }),
        _ if call
            .chain()
            .first()
            .is_some_and(|name| ["case", "test_case"].contains(name)) =>
        {
            let row = Node {
                span: call.span.clone(),
                ..Node::of(Kind::List, call.arguments().to_vec())
            };
            Some(Node::of(Kind::List, vec![row]))
        }
        _ => None,
    })
}

/// Jest's table in a template: a line of headings, then a line of `${values}` for each row.
fn template_rows(template: &Node) -> Node {
    let cells: Vec<_> = template
        .children
        .iter()
        .filter(|part| part.kind == Kind::Other)
        .cloned()
        .collect();
    let rows = cells
        .chunk_by(|left, right| left.line == right.line)
        .map(|row| Node {
            span: row[0].span.start..row[row.len() - 1].span.end,
            ..Node::of(Kind::List, row.to_vec())
        });
    Node::of(Kind::List, rows.collect())
}
