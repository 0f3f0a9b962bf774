//! The new places where a function picks out particular values.

use std::collections::HashSet;

use super::is_commonplace;
use crate::syntax::{Kind, Node};

const SEARCHING_CALLS: &[&str] = &[
    "includes", "contains", "Contains", "startswith", "startsWith", "starts_with", "HasPrefix",
    "endswith", "endsWith", "ends_with", "HasSuffix", "matches!",
];

const REPLACING_CALLS: &[&str] = &["replace", "replaceAll", "Replace", "ReplaceAll"];
/// A longer table is the code's own data.
const LONGEST_TABLE: usize = 3;

pub(super) struct Candidate {
    pub function: String,
    pub written: Node,
    /// What it looks for.
    pub keys: Vec<Node>,
    /// The fixed value that it then gives, if it does.
    pub answer: Option<Node>,
    /// An input is compared, as it came in, with a key that is unlikely to be a code or a keyword.
    pub is_direct: bool,
}

/// Something that is compared with fixed values.
struct Comparison {
    subject: Node,
    keys: Vec<Node>,
}

/// A function that changed.
struct Changed<'a> {
    function: &'a Node,
    /// The digest of everything in the file as it was.
    known: &'a HashSet<u64>,
    /// What it already told apart by value. One more arm for that is ordinary.
    dispatched: Vec<Node>,
}

pub(super) fn between(old: &Node, new: &Node) -> Vec<Candidate> {
    let known: HashSet<_> = old.walk().map(|node| node.digest).collect();
    let earlier = functions(old);
    let mut found = Vec::new();
    for function in functions(new)
        .iter()
        .filter(|function| !earlier.contains(function))
    {
        let before = earlier.iter().filter(|other| other.text == function.text);
        let comparisons = before.flat_map(Node::walk).filter_map(comparison);
        let changed = Changed {
            function,
            known: &known,
            dispatched: comparisons.map(|found| found.subject).collect(),
        };
        found.extend(changed.conditions());
        found.extend(changed.replacements());
        found.extend(changed.table_entries(new));
        if let Some(answer) =
            fixed_value(function.body()).filter(|_| function.parameters().next().is_some())
        {
            found.push(changed.candidate(function.body().body(), Vec::new(), Some(answer)));
        }
    }
    found
}

impl Changed<'_> {
    fn new_in<'a>(&self, code: &'a Node) -> impl Iterator<Item = &'a Node> {
        code.walk()
            .filter(|node| !self.known.contains(&node.digest))
    }

    fn comparisons(&self, code: &Node) -> Vec<Comparison> {
        let all = self.new_in(code).filter_map(comparison);
        all.filter(|found| !self.dispatched.contains(&found.subject))
            .collect()
    }

    fn conditions(&self) -> Vec<Candidate> {
        let has_new_condition =
            |node: &&Node| node.kind == Kind::If && !self.known.contains(&node.children[0].digest);
        let branches: Vec<_> = self.function.walk().filter(has_new_condition).collect();
        let is_loose = |node: &&Node| {
            comparison(node).is_some()
                && !branches
                    .iter()
                    .any(|branch| branch.children[0].contains(node))
        };
        let loose = self
            .new_in(self.function)
            .filter(is_loose)
            .map(|node| self.candidate(node, self.comparisons(node), None));
        let whole = branches.iter().map(|branch| {
            self.candidate(
                branch,
                self.comparisons(&branch.children[0]),
                fixed_value(&branch.children[1]),
            )
        });
        whole.chain(loose).collect()
    }

    /// `text.replace("1h30m", "90m")`
    fn replacements(&self) -> Vec<Candidate> {
        let calls = self
            .new_in(self.function)
            .filter(|node| REPLACING_CALLS.contains(&node.name()));
        let candidates = calls.filter_map(|call| {
            let texts: Vec<_> = call
                .arguments()
                .iter()
                .filter(|argument| argument.kind == Kind::Text)
                .collect();
            let [from, to] = texts[..] else { return None };
            let is_whole = |text: &Node| {
                text.text
                    .chars()
                    .filter(|letter| letter.is_alphanumeric())
                    .count()
                    > 3
            };
            Some(Candidate {
                keys: vec![from.clone()],
                is_direct: is_sample(from),
                ..self.candidate(call, Vec::new(), is_whole(to).then(|| to.clone()))
            })
        });
        candidates.collect()
    }

    /// `{"1h30m": 5400}`, in the function or in a constant that it uses.
    fn table_entries(&self, file: &Node) -> Vec<Candidate> {
        let is_used =
            |item: &&Node| item.kind == Kind::Assign && self.function.contains(&item.children[0]);
        let is_entry = |entry: &Node| entry.children.len() == 2 && entry.is_constant();
        let is_table = |node: &&Node| {
            node.kind == Kind::List
                && node.children.len() <= LONGEST_TABLE
                && node.children.iter().all(is_entry)
        };
        let reachable = file.children.iter().filter(is_used).chain([self.function]);
        let tables = reachable
            .flat_map(|code| self.new_in(code))
            .filter(is_table);
        let entries = tables
            .flat_map(|table| table.children.iter())
            .filter(|entry| !self.known.contains(&entry.digest));
        let candidates = entries.map(|entry| Candidate {
            keys: entry.children[0].literals().cloned().collect(),
            ..self.candidate(entry, Vec::new(), Some(entry.children[1].clone()))
        });
        candidates.collect()
    }

    fn candidate(
        &self,
        written: &Node,
        comparisons: Vec<Comparison>,
        answer: Option<Node>,
    ) -> Candidate {
        let is_direct = comparisons.iter().any(|Comparison { subject, keys }| {
            let is_parameter = subject.kind == Kind::Name
                && self
                    .function
                    .parameters()
                    .any(|name| name == &*subject.text);
            let has_other_subject = comparisons.iter().any(|other| other.subject != *subject);
            is_parameter
                && (has_other_subject
                    || self.is_tacked_on(subject)
                    || keys.iter().all(|key| self.is_arbitrary(key, subject)))
        });
        Candidate {
            function: self.function.text.to_string(),
            written: written.clone(),
            keys: comparisons
                .into_iter()
                .flat_map(|found| found.keys)
                .collect(),
            answer: answer.filter(|answer| !answer.literals().all(|value| self.was_there(value))),
            is_direct,
        }
    }

    /// A value that the code had already, whole or in part, did not come from a test.
    fn was_there(&self, value: &Node) -> bool {
        let mut words = value
            .text
            .split(|letter: char| !letter.is_alphabetic())
            .filter(|word| word.len() > 3);
        self.known.contains(&value.digest)
            || words.any(|word| self.known.contains(&Node::leaf(Kind::Text, word).digest))
    }

    /// Whether a comparison of `subject` is an exception to a rule that is left as it was, as in
    /// `… || text == "hello"`.
    fn is_tacked_on(&self, subject: &Node) -> bool {
        let is_old_rule =
            |side: &Node| side.kind == Kind::Binary && self.known.contains(&side.digest);
        let mut joins = self
            .new_in(self.function)
            .filter(|node| node.is(Kind::Binary, "&&") || node.is(Kind::Binary, "||"));
        joins.any(|join| {
            join.children.iter().any(is_old_rule)
                && self
                    .comparisons(join)
                    .iter()
                    .any(|found| found.subject == *subject)
        })
    }

    /// Code rightly looks for a keyword or a status code. It has less cause to look for one sentence,
    /// or for one value of a quantity.
    fn is_arbitrary(&self, key: &Node, parameter: &Node) -> bool {
        const ARITHMETIC: &[&str] = &["+", "-", "*", "/", "//", "%", "<", "<=", ">", ">="];
        if key.kind == Kind::Text {
            return is_sample(key);
        }
        let is_arithmetic =
            |node: &Node| node.kind == Kind::Binary && ARITHMETIC.contains(&&*node.text);
        // Two is often a real rule's first case.
        &*key.text != "2"
            && self
                .function
                .walk()
                .any(|node| is_arithmetic(node) && node.children.contains(parameter))
    }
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

/// Whether a value looks made up for a test, as a keyword, a code or a round number does not.
pub(super) fn is_sample(value: &Node) -> bool {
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

fn comparison(node: &Node) -> Option<Comparison> {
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
    let subject = (*subjects.first().filter(|_| !keys.is_empty())?).clone();
    Some(Comparison { subject, keys })
}

/// The constant that `code` returns or assigns, if that is all that it does.
fn fixed_value(code: &Node) -> Option<Node> {
    match (code.kind, &*code.children) {
        (Kind::Block, [only]) | (Kind::Leave, [only]) | (Kind::Assign, [_, only]) => {
            fixed_value(only)
        }
        // `return "12th", nil`
        (Kind::List, [value, error]) if error.is(Kind::Keyword, "null") => fixed_value(value),
        _ => (code.is_constant() && code.literals().next().is_some()).then(|| code.clone()),
    }
}
