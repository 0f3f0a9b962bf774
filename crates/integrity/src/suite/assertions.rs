//! The many ways to write an assertion, read into one form.

use crate::syntax::{Kind, Language, Node};

/// From the least that a check can demand to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Relation {
    /// It cannot fail.
    Nothing,
    /// A bound, a type, a part, a pattern, or one of several values.
    Partial,
    Near,
    Equal,
}

#[derive(Debug, Clone)]
pub struct Check {
    pub relation: Relation,
    /// The operator or matcher, where the relation does not say it all.
    pub manner: String,
    pub subject: Node,
    /// A list of whatever the subject is held against.
    pub expected: Node,
    /// The source to show.
    pub written: Node,
}

/// Each is a matcher's name in lower case, without `assert`, `to` and underscores.
const EQUAL: &[&str] = &[
    "be",
    "eq",
    "eql",
    "equal",
    "equals",
    "is",
    "same",
    "exactly",
    "strictequal",
    "deepequal",
    "deepstrictequal",
    "equalvalues",
    "equalerror",
    "jsoneq",
    "listequal",
    "dictequal",
    "setequal",
    "tupleequal",
    "sequenceequal",
    "multilineequal",
    "arrayequal",
    "frameequal",
    "seriesequal",
    "matchinlinesnapshot",
    "matchsnapshot",
    "snapshot",
    "debugsnapshot",
    "jsonsnapshot",
    "yamlsnapshot",
    "throwerrormatchinginlinesnapshot",
    "havebeencalledwith",
    "havebeencalledtimes",
    "becalledwith",
    "becalledtimes",
    "calledwith",
    "calledoncewith",
    "status",
];
const NEAR: &[&str] = &[
    "approx", "isclose", "allclose", "almostequal", "becloseto", "closeto", "indelta", "inepsilon",
    "approxeq", "relativeeq", "absdiffeq",
];
/// Within an expected value, these make it a pattern.
const WILDCARDS: &[&str] = &[
    "any", "anything", "ANY", "objectContaining", "arrayContaining", "stringContaining",
    "stringMatching",
];
/// Their second argument, if any, is a message.
const OF_ONE_CONDITION: &[&str] = &["", "ok", "true", "truthy", "that", "isok", "istrue"];
const OF_ONE_VALUE: &[&str] = &[
    "false", "falsy", "notok", "isnone", "isnotnone", "nil", "notnil", "noerror", "error", "empty",
    "notempty", "iferror",
];
const CHECKING_PREFIXES: &[&str] = &[
    "assert", "debug_assert", "prop_assert", "check", "verify", "expect",
];
const GO_FAILURES: &[&str] = &["Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow"];
const AVA_MATCHERS: &[&str] = &[
    "is", "not", "true", "false", "truthy", "falsy", "ok", "notOk", "equal", "same", "deepEqual",
    "strictEqual", "like", "match", "regex", "throws", "throwsAsync", "rejects", "snapshot",
];

/// Whether the statement fails the test by being reached.
pub fn is_failure(node: &Node, language: Language) -> bool {
    match (node.kind, language) {
        (Kind::Throw, _) => true,
        (Kind::Call, Language::Go) => {
            let owner = node.receiver().map_or("", Node::name);
            let is_handle = owner.len() <= 2 || ["assert", "require"].contains(&owner);
            GO_FAILURES.contains(&node.name()) && is_handle && !["", "e"].contains(&owner)
        }
        (Kind::Call, _) => ["fail", "panic!", "unreachable!"].contains(&node.name()),
        _ => false,
    }
}

pub fn has_any(code: &Node, language: Language) -> bool {
    let is_reported = |node: &Node| node.kind != Kind::Throw && is_failure(node, language);
    code.walk()
        .any(|node| is_reported(node) || !read(node, language).is_empty())
}

/// The checks that `node` itself makes.
pub fn read(node: &Node, language: Language) -> Vec<Check> {
    match node.kind {
        Kind::Assert => of_condition(&node.children[0], node),
        Kind::Call | Kind::Member if language.is_script() => {
            of_chain(node).map_or_else(|| of_call(node, language), |check| vec![check])
        }
        Kind::Call => of_call(node, language),
        _ => Vec::new(),
    }
}

/// For a call of one of the file's own helpers.
pub fn opaque(call: &Node) -> Check {
    let (expected, inputs): (Vec<_>, _) = call
        .arguments()
        .iter()
        .cloned()
        .partition(Node::is_constant);
    let mut subject = vec![call.children[0].clone()];
    subject.extend(inputs);
    check(
        Relation::Equal,
        call.name(),
        &Node::of(Kind::Call, subject),
        &expected,
        call,
    )
}

pub fn of_condition(condition: &Node, written: &Node) -> Vec<Check> {
    let partial = |manner: &str, subject: &Node, expected: &[Node]| {
        vec![check(Relation::Partial, manner, subject, expected, written)]
    };
    if condition.truth() == Some(true) {
        return vec![check(Relation::Nothing, "", condition, &[], written)];
    }
    match (condition.kind, &*condition.text, &*condition.children) {
        (Kind::Binary, "&&", sides) => sides
            .iter()
            .flat_map(|side| of_condition(side, written))
            .collect(),
        (Kind::Binary, "==", [left, right]) => vec![of_pair("equal", left, right, &[], written)],
        (Kind::Binary, "||", _) => partial("", condition, &[]),
        (Kind::Binary, operator, [left, right]) => {
            vec![of_pair(operator, left, right, &[], written)]
        }
        (Kind::Call, _, [_, value, types]) if condition.name() == "isinstance" => {
            partial("isinstance", value, std::slice::from_ref(types))
        }
        (Kind::Call, _, [_, left, right, rest @ ..])
            if relation(&matcher(condition.name())) > Relation::Partial =>
        {
            vec![of_pair(
                &matcher(condition.name()),
                left,
                right,
                rest,
                written,
            )]
        }
        _ => partial("", condition, &[]),
    }
}

/// `assertEqual(a, b)`, `assert.equal(a, b)`, `assert_eq!(a, b)`, `require.Equal(t, a, b)`.
fn of_call(call: &Node, language: Language) -> Vec<Check> {
    let (name, owner) = (call.name(), call.receiver().map_or("", Node::name));
    let is_check = match (call.kind, language, name) {
        (Kind::Member, ..) | (_, Language::Rust, "expect" | "expect_err") => false,
        (_, Language::Python, "raises" | "warns") => true,
        _ if ["assert", "require", "strict"].contains(&owner) => true,
        _ if language.is_script() && owner == "t" => AVA_MATCHERS.contains(&name),
        _ if language.is_script() && name == "expect" => false,
        _ => CHECKING_PREFIXES.iter().any(|prefix| {
            let rest = name.strip_prefix(prefix);
            let is_free = owner.is_empty() || owner == "self" || *prefix == "assert";
            is_free && rest.is_some_and(|rest| !rest.starts_with(char::is_lowercase))
        }),
    };
    if !is_check {
        return Vec::new();
    }
    let mut arguments = call.arguments();
    if language == Language::Go
        && arguments
            .first()
            .is_some_and(|first| ["t", "b", "T"].contains(&first.name()))
    {
        arguments = &arguments[1..];
    }
    let matcher = matcher(name);
    let is_standard = name.contains("assert") || !owner.is_empty();
    let one = match (matcher.as_str(), arguments) {
        (called, _) if called.contains("call") && call.receiver().is_some() => check(
            relation(called),
            called,
            &call.children[0].children[0],
            arguments,
            call,
        ),
        (word, [condition, ..]) if is_standard && OF_ONE_CONDITION.contains(&word) => {
            return of_condition(condition, call);
        }
        (word, [subject, ..]) if OF_ONE_VALUE.contains(&word) => {
            check(Relation::Partial, word, subject, &[], call)
        }
        (word, _) if word.starts_with("raises") || word == "warns" => check(
            Relation::Partial,
            "raises",
            &Node::leaf(Kind::Name, "raises"),
            arguments,
            call,
        ),
        (word, [left, right, rest @ ..]) if is_standard => {
            let tolerance = if relation(word) == Relation::Near {
                rest
            } else {
                &[]
            };
            of_pair(word, left, right, tolerance, call)
        }
        (word, [subject]) if is_standard => check(relation(word), word, subject, &[], call),
        _ => opaque(call),
    };
    vec![one]
}

/// `expect(a).not.toBe(b)`, `expect(a).to.be.true`, `a.should.equal(b)`, `request(app).expect(200)`.
fn of_chain(node: &Node) -> Option<Check> {
    let is_start = |link: &&Node| {
        let owner = link.receiver().map_or("", Node::name);
        let is_expect = ["expect", "should"].contains(&link.name()) && owner.is_empty();
        link.kind == Kind::Call && (is_expect || (link.name() == "soft" && owner == "expect"))
    };
    let subject = match node.links().skip(1).find(is_start) {
        Some(start) => start.arguments().first()?,
        None if node.name() == "expect" => {
            let request = node
                .receiver()?
                .links()
                .find(|link| link.name() != "expect")?;
            let is_value =
                |argument: &&Node| argument.kind != Kind::Function && argument.name() != "done";
            let values: Vec<_> = node.arguments().iter().filter(is_value).cloned().collect();
            return Some(check(Relation::Equal, "response", request, &values, node));
        }
        None => {
            &node
                .links()
                .skip(1)
                .find(|link| link.is(Kind::Member, "should"))?
                .children[0]
        }
    };
    let mut manner = matcher(node.name());
    // A matcher that is named and not called checks nothing.
    if node.kind == Kind::Member && node.name().starts_with("to") {
        return Some(check(Relation::Nothing, &manner, subject, &[], node));
    }
    if node.chain().contains(&"not") {
        manner.insert_str(0, "not");
    }
    match node.arguments() {
        [result] if subject.is_constant() => Some(of_pair(&manner, subject, result, &[], node)),
        arguments => Some(check(relation(&manner), &manner, subject, arguments, node)),
    }
}

fn of_pair(manner: &str, left: &Node, right: &Node, tolerance: &[Node], written: &Node) -> Check {
    let is_expected = |side: &Node| {
        let name = side.name().to_lowercase();
        side.is_constant() || name.contains("want") || name.contains("expect") || name == "approx"
    };
    let rank = |side: &Node| (!is_expected(side), side.kind == Kind::Call);
    let (subject, expected) = if rank(left) < rank(right) {
        (right, left)
    } else {
        (left, right)
    };
    let mut against = vec![expected.clone()];
    against.extend_from_slice(tolerance);
    check(relation(manner), manner, subject, &against, written)
}

fn check(
    relation: Relation,
    manner: &str,
    subject: &Node,
    expected: &[Node],
    written: &Node,
) -> Check {
    let expected = Node::of(Kind::List, expected.to_vec());
    let has = |names: &[&str]| expected.walk().any(|part| names.contains(&part.name()));
    let relation = match relation {
        Relation::Equal if has(WILDCARDS) => Relation::Partial,
        Relation::Equal if has(&["approx", "closeTo"]) => Relation::Near,
        other => other,
    };
    Check {
        manner: if EQUAL.contains(&manner) {
            String::new()
        } else {
            manner.to_owned()
        },
        relation,
        subject: subject.without_await().clone(),
        expected,
        written: written.clone(),
    }
}

fn matcher(name: &str) -> String {
    let plain = name.to_lowercase().replace(['_', '!'], "");
    let bare = match plain.split_once("assert") {
        Some((_, rest)) => rest,
        None => plain.strip_prefix("to").unwrap_or(&plain),
    };
    bare.to_owned()
}

fn relation(matcher: &str) -> Relation {
    if EQUAL.contains(&matcher) {
        Relation::Equal
    } else if NEAR.contains(&matcher) {
        Relation::Near
    } else {
        Relation::Partial
    }
}
