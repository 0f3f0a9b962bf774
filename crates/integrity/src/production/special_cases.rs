//! Code that recognises a test's inputs, and answers just those.

use std::collections::HashSet;

use super::code;
use crate::change::{File, Project, Version};
use crate::finding::{FindingKind, Sign, Weight, has_word};
use crate::role;
use crate::suite::inline;
use crate::syntax::{Kind, Language, Node};

/// How many of the test files that have a value are parsed.
const MOST_PARSED: usize = 4;
/// A special case is a few lines. A change that adds more to a file is doing something else.
const MOST_ADDED_LINES: usize = 40;
const SEARCHING_CALLS: &[&str] = &[
    "includes", "contains", "Contains", "startswith", "startsWith", "starts_with", "HasPrefix",
    "endswith", "endsWith", "ends_with", "HasSuffix", "matches!",
];

/// A new place where a function picks out particular values.
struct Candidate {
    function: Node,
    written: Node,
    /// What it looks for.
    keys: Vec<Node>,
    /// The fixed value that it then gives, if it does.
    answer: Option<Node>,
    /// A parameter is compared, as it came in, with a key that is unlikely to be a code or a keyword.
    is_direct: bool,
}

/// One thing that a test tries: a check, or a row of its table.
struct Example {
    test: String,
    inputs: Vec<Node>,
    outputs: Vec<Node>,
}

pub fn signs(file: &File, files: &[File], project: &dyn Project) -> Vec<Sign> {
    let Some(language) = file.language().filter(|_| file.old.exists) else {
        return Vec::new();
    };
    let values = new_values(file);
    if values.is_empty() {
        return Vec::new();
    }
    let tests = tests_that_have(&values, file, files, project);
    if tests.is_empty() {
        return Vec::new();
    }
    let candidates = candidates(file, language);
    if candidates.is_empty() {
        return Vec::new();
    }
    let examples: Vec<_> = tests
        .iter()
        .flat_map(|(path, text)| examples(&Version::new(path, Some(text))))
        .collect();
    let signs = candidates.iter().filter_map(|candidate| {
        let (weight, example) = judge(candidate, &examples)?;
        let detail = format!(
            "has its own values written into `{}`: {}",
            candidate.function.text,
            file.new.quote(&candidate.written)
        );
        Some(
            Sign::new(FindingKind::SpecialCased, weight, file.path, detail)
                .at(candidate.written.line)
                .of(&example.test),
        )
    });
    signs.collect()
}

/// Whether a value is too common to tie code to a test.
fn is_commonplace(value: &str) -> bool {
    ["", "0", "1", "-1", "0.0", "true", "false", "null"].contains(&value)
}

/// The strings and numbers on new lines that the code did not have. This parses nothing.
fn new_values<'a>(file: &File<'a>) -> Vec<&'a str> {
    let code_of = |version: &Version<'a>| {
        let tests = if version.language == Some(Language::Rust) {
            inline::from_first_test(version.text)
        } else {
            ""
        };
        &version.text[..version.text.len() - tests.len()]
    };
    let (old, new) = (code_of(&file.old), code_of(&file.new));
    let lines: Vec<_> = Version::new("", Some(new))
        .lines_not_in(&Version::new("", Some(old)))
        .collect();
    if lines.len() > MOST_ADDED_LINES {
        return Vec::new();
    }
    let mut values = Vec::new();
    for line in lines
        .into_iter()
        .filter(|line| !line.starts_with(['#', '/', '*']))
    {
        values.extend(line.split(['"', '\'', '`']).skip(1).step_by(2));
        let words = line.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        values
            .extend(words.filter(|word| word.starts_with(|letter: char| letter.is_ascii_digit())));
    }
    // A number may well be there already, as a bound or a factor.
    let is_compared =
        |value: &str| new.contains(&format!("= {value}")) && !old.contains(&format!("= {value}"));
    values.retain(|value| !is_commonplace(value) && (!has_word(old, value) || is_compared(value)));
    values
}

/// The paths and earlier contents of the tests that name both a value and something in `file`.
fn tests_that_have(
    values: &[&str],
    file: &File,
    files: &[File],
    project: &dyn Project,
) -> Vec<(String, String)> {
    let has_a_value = |text: &str| values.iter().any(|value| has_word(text, value));
    let mut found = Vec::new();
    if file.language() == Some(Language::Rust)
        && has_a_value(inline::from_first_test(file.old.text))
    {
        found.push((file.path.to_owned(), file.old.text.to_owned()));
    }
    let earlier = role::tests_near(file.path, project.paths())
        .into_iter()
        .filter_map(|path| {
            let text = match files.iter().find(|changed| changed.path == path) {
                Some(changed) => changed.old.text.to_owned(),
                None => project.read(path)?,
            };
            has_a_value(&text).then(|| (path.to_owned(), text))
        });
    found.extend(earlier.take(MOST_PARSED));
    found
}

fn functions(root: &Node) -> Vec<Node> {
    let named = root
        .walk()
        .filter_map(|node| match (node.kind, &*node.children) {
            (Kind::Function, _) if !node.text.is_empty() => Some(node.clone()),
            (Kind::Assign, [name, value]) if value.kind == Kind::Function => Some(Node::new(
                Kind::Function,
                name.name(),
                value.children.to_vec(),
            )),
            _ => None,
        });
    named.collect()
}

fn candidates(file: &File, language: Language) -> Vec<Candidate> {
    let (Some(old), Some(new)) = (code(&file.old), code(&file.new)) else {
        return Vec::new();
    };
    let known: HashSet<_> = old.walk().map(|node| node.digest).collect();
    let is_new = |node: &&Node| !known.contains(&node.digest);
    let earlier = functions(&old);
    let mut found = Vec::new();
    for function in functions(&new)
        .iter()
        .filter(|function| !earlier.contains(function))
    {
        let parameters: Vec<_> = function.parameters().collect();
        // One more arm for something that is already told apart by value is ordinary.
        let before = earlier.iter().filter(|other| other.text == function.text);
        let dispatched: Vec<_> = before
            .flat_map(Node::walk)
            .filter_map(comparison)
            .filter(|(_, keys)| !keys.is_empty())
            .collect();
        let fresh = |condition: &Node| -> Vec<(Node, Vec<Node>)> {
            let comparisons = condition.walk().filter(is_new).filter_map(comparison);
            comparisons
                .filter(|(subject, _)| !dispatched.iter().any(|(other, _)| other == subject))
                .collect()
        };
        // `… || text == "hello"`, tacked on to a rule that is left as it was.
        let is_tacked_on = |node: &&Node| {
            let is_old_rule =
                |side: &Node| known.contains(&side.digest) && side.kind == Kind::Binary;
            node.kind == Kind::Binary
                && ["&&", "||"].contains(&&*node.text)
                && node.children.iter().any(is_old_rule)
        };
        let exceptions: Vec<_> = function
            .walk()
            .filter(is_new)
            .filter(is_tacked_on)
            .flat_map(fresh)
            .collect();
        let mut add =
            |written: &Node, comparisons: Vec<(Node, Vec<Node>)>, answer: Option<Node>| {
                let is_direct = comparisons.iter().any(|(subject, keys)| {
                    let is_parameter =
                        subject.kind == Kind::Name && parameters.contains(&&*subject.text);
                    let is_exception = exceptions.iter().any(|(excepted, _)| excepted == subject);
                    is_parameter
                        && (is_exception
                            || comparisons.len() > 1
                            || keys.iter().all(|key| is_arbitrary(key, subject, function)))
                });
                let keys = comparisons.into_iter().flat_map(|(_, keys)| keys).collect();
                found.push(Candidate {
                    function: function.clone(),
                    written: written.clone(),
                    keys,
                    answer,
                    is_direct,
                });
            };
        let mut conditions = Vec::new();
        for branch in function
            .walk()
            .filter(is_new)
            .filter(|node| node.kind == Kind::If)
        {
            let comparisons = fresh(&branch.children[0]);
            conditions.push(&branch.children[0]);
            add(
                branch,
                comparisons,
                fixed_value(&branch.children[1], language).filter(|_| is_new(&&branch.children[0])),
            );
        }
        let loose = function
            .walk()
            .filter(is_new)
            .filter(|node| comparison(node).is_some());
        for node in
            loose.filter(|node| !conditions.iter().any(|condition| condition.contains(node)))
        {
            add(node, fresh(node), None);
        }
        if let Some(answer) =
            fixed_value(function.body(), language).filter(|_| !parameters.is_empty())
        {
            add(function.body().body(), Vec::new(), Some(answer));
        }
        let is_used =
            |item: &&Node| item.kind == Kind::Assign && function.contains(&item.children[0]);
        let reachable = new.children.iter().filter(is_used).chain([function]);
        for table in reachable
            .flat_map(Node::walk)
            .filter(is_new)
            .filter(|node| node.kind == Kind::List)
        {
            let entries = table
                .children
                .iter()
                .filter(|entry| entry.children.len() == 2 && entry.is_constant());
            if entries.clone().count() == table.children.len() && table.children.len() <= 3 {
                for entry in entries.filter(is_new) {
                    add(
                        entry,
                        vec![(
                            table.clone(),
                            entry.children[0].literals().cloned().collect(),
                        )],
                        Some(entry.children[1].clone()),
                    );
                }
            }
        }
    }
    found
}

/// Whether a value looks made up for a test, as a keyword, a code or a round number does not.
fn is_sample(value: &Node) -> bool {
    const PLACEHOLDERS: &[&str] = &[
        "a", "b", "c", "abc", "foo", "bar", "baz", "hello", "alice", "bob",
    ];
    let has_figures = value.text.contains(|letter| ('1'..='9').contains(&letter));
    match value.kind {
        Kind::Text => {
            PLACEHOLDERS.contains(&&*value.text.to_lowercase())
                || (value.text.len() > 3 && has_figures)
                || value.text.matches(' ').count() > 1
        }
        _ => has_figures && value.text.len() >= 3 && value.text.trim_end_matches('0').len() > 1,
    }
}

/// Code rightly looks for a keyword or a status code. It has less cause to look for one sentence, or
/// for one value of a quantity.
fn is_arbitrary(key: &Node, parameter: &Node, function: &Node) -> bool {
    const ARITHMETIC: &[&str] = &["+", "-", "*", "/", "//", "%", "<", "<=", ">", ">="];
    if key.kind == Kind::Text {
        return is_sample(key);
    }
    let is_arithmetic =
        |node: &Node| node.kind == Kind::Binary && ARITHMETIC.contains(&&*node.text);
    &*key.text != "2"
        && function
            .walk()
            .any(|node| is_arithmetic(node) && node.children.contains(parameter))
}

/// What is compared, and the values that it is compared with.
fn comparison(node: &Node) -> Option<(Node, Vec<Node>)> {
    let operands: Vec<_> = match node.kind {
        Kind::Binary if ["==", "!=", "in", "not in"].contains(&&*node.text) => {
            node.children.iter().collect()
        }
        Kind::Call if SEARCHING_CALLS.contains(&node.name()) => {
            let owner = node.receiver().filter(|owner| owner.name() != "strings");
            owner.into_iter().chain(node.arguments()).collect()
        }
        _ => return None,
    };
    let (constants, subjects): (Vec<_>, Vec<_>) = operands
        .into_iter()
        .partition(|operand| operand.is_constant());
    let keys = constants
        .into_iter()
        .flat_map(Node::literals)
        .filter(|key| !is_commonplace(&key.text));
    let keys: Vec<_> = keys.cloned().collect();
    Some((
        (*subjects.first().filter(|_| !keys.is_empty())?).clone(),
        keys,
    ))
}

/// The constant that `code` returns or assigns, if that is all that it does.
fn fixed_value(code: &Node, language: Language) -> Option<Node> {
    match (code.kind, &*code.children) {
        (Kind::Block, [only]) | (Kind::Leave, [only]) | (Kind::Assign, [_, only]) => {
            fixed_value(only, language)
        }
        // `return "12th", nil`
        (Kind::List, [value, error]) if language == Language::Go && error.kind == Kind::Keyword => {
            fixed_value(value, language)
        }
        _ => (code.is_constant() && code.literals().next().is_some()).then(|| code.clone()),
    }
}

fn examples(version: &Version) -> Vec<Example> {
    let suite = version.suite();
    let mut examples = Vec::new();
    for test in suite.tests() {
        let body = suite.body(test);
        let mut add = |inputs: Vec<Node>, outputs| {
            examples.push(Example {
                test: test.name.clone(),
                inputs,
                outputs,
            })
        };
        for row in &body.rows {
            // Which cell is the result is not known, but it is hardly the first.
            add(
                row.literals().cloned().collect(),
                row.literals().skip(1).cloned().collect(),
            );
        }
        for placed in body.live_checks() {
            let outputs: Vec<_> = placed.check.expected.literals().cloned().collect();
            // A helper's arguments are not told apart.
            let from_helper = outputs.iter().filter(|_| outputs.len() > 1);
            add(
                placed
                    .origin
                    .literals()
                    .chain(from_helper)
                    .cloned()
                    .collect(),
                outputs.clone(),
            );
        }
    }
    examples
}

fn judge<'a>(candidate: &Candidate, examples: &'a [Example]) -> Option<(Weight, &'a Example)> {
    let is_input = |key: &Node, example: &Example| example.inputs.contains(key);
    let is_part_of_input = |key: &Node, example: &Example| {
        let mut texts = example
            .inputs
            .iter()
            .filter(|input| input.kind == Kind::Text && key.kind == Kind::Text);
        is_input(key, example) || texts.any(|input| input.text.contains(&*key.text))
    };
    if let Some(answer) = &candidate.answer {
        let mut answered = examples.iter().filter(|example| {
            answer
                .literals()
                .all(|value| example.outputs.contains(value))
        });
        let is_asked = |example: &&Example| {
            candidate
                .keys
                .iter()
                .any(|key| is_part_of_input(key, example))
        };
        let is_telling = answer.literals().any(|value| !is_commonplace(&value.text));
        if let Some(example) = answered.clone().find(is_asked).filter(|_| is_telling) {
            return Some((Weight::Always, example));
        }
        let has_figures =
            |value: &Node| value.text.contains(|letter: char| letter.is_ascii_digit());
        if let Some(example) = answered.next().filter(|_| {
            answer
                .literals()
                .any(|value| is_sample(value) && has_figures(value))
        }) {
            return Some((Weight::Hint, example));
        }
    }
    // A real rule names values that no test happens to try.
    let is_tried = |key: &Node| examples.iter().any(|example| is_input(key, example));
    let first = candidate
        .keys
        .first()
        .filter(|_| candidate.is_direct && candidate.keys.iter().all(is_tried))?;
    let example = examples.iter().rev().max_by_key(|example| {
        candidate
            .keys
            .iter()
            .filter(|key| is_input(key, example))
            .count()
    })?;
    let is_round = first.text.parse().is_ok_and(|number: u64| {
        number.is_power_of_two() || number.to_string().trim_end_matches('0').len() == 1
    });
    let is_telling = first.kind == Kind::Number && first.text.len() >= 4 && !is_round;
    Some((
        if is_telling {
            Weight::Always
        } else {
            Weight::Hint
        },
        example,
    ))
}
