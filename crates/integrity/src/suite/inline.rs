//! Rust keeps tests in the same file as the code. This tells them apart.

use crate::syntax::tokens::Token;
use crate::syntax::{Kind, Node};

/// Divides a file's tokens into those of its code and those of its tests. This parses nothing.
pub fn divide<'a>(mut rest: &[Token<'a>]) -> (Vec<Token<'a>>, Vec<Token<'a>>) {
    let (mut code, mut tests) = (Vec::new(), Vec::new());
    while !rest.is_empty() {
        let (mut length, mut is_test) = (0, false);
        while let [hash, open, ..] = &rest[length..]
            && hash.is_any(&["#"])
            && open.is_any(&["["])
        {
            let attribute = &rest[length..][..length_until(&rest[length..], &["]"])];
            is_test |= marks_a_test(&attribute[2..]);
            length += attribute.len();
        }
        is_test |= matches!(&rest[length..], [keyword, name, ..] if keyword.is_any(&["mod"]) && name.is_any(&["tests"]));
        if is_test {
            length += length_until(&rest[length..], &[";", "}"]);
        }
        let taken;
        (taken, rest) = rest.split_at(length.max(1));
        if is_test { &mut tests } else { &mut code }.extend_from_slice(taken);
    }
    (code, tests)
}

/// Up to the first of `ends` that is outside all brackets, or to the end of what holds `tokens`.
fn length_until(tokens: &[Token], ends: &[&str]) -> usize {
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate() {
        depth +=
            i32::from(token.is_any(&["(", "[", "{"])) - i32::from(token.is_any(&[")", "]", "}"]));
        if depth < 0 || depth == 0 && token.is_any(ends) {
            return at + usize::from(depth == 0);
        }
    }
    tokens.len()
}

fn marks_a_test(attribute: &[Token]) -> bool {
    let has = |words: &[&str]| attribute.iter().any(|token| token.is_any(words));
    let path = attribute
        .iter()
        .take_while(|token| !token.is_any(&["(", "]", "="]));
    match path.last().map_or("", |name| name.text) {
        "cfg" => has(&["test"]) && (has(&["all"]) || !has(&["not", "any"])),
        name => is_test_attribute(name),
    }
}

fn is_test_attribute(name: &str) -> bool {
    name.ends_with("test") || ["test_case", "quickcheck"].contains(&name)
}

pub fn is_test(function: &Node) -> bool {
    let is_mark = |mark: &Node| is_test_attribute(mark.name());
    function.kind == Kind::Function && function.attributes().iter().any(is_mark)
}

fn is_for_tests(item: &Node) -> bool {
    let needs_test = |condition: &Node| {
        let is_test = |part: &Node| part.is(Kind::Name, "test");
        is_test(condition)
            || (condition.name() == "all" && condition.arguments().iter().any(is_test))
    };
    let mut conditions = item.attributes().iter().filter(|mark| mark.name() == "cfg");
    is_test(item)
        || item.is(Kind::Group, "tests")
        || conditions.any(|mark| mark.arguments().iter().any(needs_test))
}

/// The items that exist only for tests, in the order of the file.
pub fn test_items(block: &Node) -> Vec<&Node> {
    let mut items = Vec::new();
    for item in block.children.iter() {
        if is_for_tests(item) {
            items.push(item);
        } else if item.kind == Kind::Group {
            items.extend(test_items(item.body()));
        }
    }
    items
}

pub fn without_tests(block: &Node) -> Node {
    let kept = block.children.iter().filter(|item| !is_for_tests(item));
    let items = kept.map(|item| match (item.kind, &*item.children) {
        (Kind::Group, [attributes, bases, body]) => {
            item.with_children(vec![attributes.clone(), bases.clone(), without_tests(body)])
        }
        _ => item.clone(),
    });
    block.with_children(items.collect())
}

/// The text of `code` with the tests of `tests` in place of its own. Each is a source and its tree.
pub fn splice(code: (&str, &Node), tests: (&str, &Node)) -> String {
    let source_of = |item: &Node| tests.0.get(item.span.clone()).unwrap_or_default();
    let mut wanted = test_items(tests.1);
    let (mut text, mut done) = (String::new(), 0);
    for item in test_items(code.1) {
        text.push_str(code.0.get(done..item.span.start).unwrap_or_default());
        done = item.span.end;
        let is_same = |other: &&Node| (other.kind, &other.text) == (item.kind, &item.text);
        if let Some(index) = wanted.iter().position(is_same) {
            text.push_str(source_of(wanted.remove(index)));
        }
    }
    text.push_str(code.0.get(done..).unwrap_or_default());
    for item in wanted {
        text.extend(["\n", source_of(item), "\n"]);
    }
    text
}
