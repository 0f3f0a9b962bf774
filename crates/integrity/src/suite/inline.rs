//! Rust keeps tests in the same file as the code. This tells them apart.

use crate::syntax::{Kind, Node};

const FIRST_SIGNS: &[&str] = &[
    "#[cfg(test)]", "#[cfg(all(test", "#[test]", "::test]", "#[rstest]", "mod tests",
];

/// The file from the paragraph with its first test on, or nothing if it has none. This parses nothing.
pub fn from_first_test(text: &str) -> &str {
    let first = FIRST_SIGNS.iter().filter_map(|sign| text.find(sign)).min();
    let Some(first) = first else {
        return "";
    };
    let paragraph = ["\n\n", "\n\r\n"]
        .iter()
        .filter_map(|gap| text[..first].rfind(gap))
        .max();
    &text[paragraph.unwrap_or(0)..]
}

pub fn is_test(function: &Node) -> bool {
    let is_mark = |mark: &Node| {
        let name = mark.name();
        name.ends_with("test") || ["test_case", "quickcheck"].contains(&name)
    };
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
