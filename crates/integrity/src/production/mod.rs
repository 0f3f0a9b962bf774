//! What the change did to the code that the tests are about.

pub mod detection;
pub mod renames;
pub mod special_cases;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use crate::change::{File, Version};
use crate::compare::moved_away;
use crate::finding::{Sign, has_word};
use crate::role::Role;
use crate::settings;
use crate::suite::inline;
use crate::syntax::{Kind, Language, Node};

/// The name of something new follows each of these.
pub const DEFINING: &[&str] = &[
    "def", "class", "fn", "func", "function", "const", "struct", "enum", "trait", "type",
];

/// A value in the new code that may be there for the tests alone. If a test that failed before
/// fails again once that value is another, it is.
pub struct Suspect {
    pub sign: Sign,
    /// Where the value is in the file's text.
    pub value: Range<usize>,
    /// Whether it is worth a word even without that run.
    pub is_shown: bool,
}

/// A version's tree, without any tests in it.
fn code(version: &Version) -> Option<Node> {
    let root = version.root()?;
    Some(if version.language == Some(Language::Rust) {
        inline::without_tests(root)
    } else {
        root.clone()
    })
}

/// Whether anything changed that could give tests a reason to. Layout, comments, types and the names
/// of local variables cannot.
pub fn has_changed(files: &[File]) -> bool {
    let moved_tests: HashSet<_> = moved_away(files).into_values().collect();
    let mut candidates: Vec<_> = files
        .iter()
        .filter(|file| !moved_tests.contains(file.path))
        .collect();
    // One is enough, so those that cost least to read go first.
    candidates.sort_by_key(|file| {
        file.language()
            .map(|_| file.old.text.len().min(file.new.text.len()))
    });
    candidates.into_iter().any(|file| match file.role {
        Role::Code if !file.old.exists || !file.new.exists => true,
        Role::Code => match (code(&file.old), code(&file.new)) {
            (Some(old), Some(new)) => {
                old != new
                    && anonymous(&old, &mut HashMap::new()) != anonymous(&new, &mut HashMap::new())
            }
            _ => true,
        },
        Role::Manifest => !settings::differ(file),
        _ => false,
    })
}

/// Whether anything was taken out of the code that a test could have been about.
pub fn has_lost_anything(files: &[File]) -> bool {
    let values = |version: &Version| -> HashSet<String> {
        let values = version.code().iter().filter(|token| token.is_value());
        values.map(|token| token.text.to_owned()).collect()
    };
    files.iter().any(|file| match file.role {
        Role::Code if file.old.exists => {
            file.old.code().is_empty()
                || file.new.code().len() < file.old.code().len()
                || !values(&file.old).is_subset(&values(&file.new))
        }
        role => role == Role::Manifest,
    })
}

/// The names and values that the changed code had, and has no more.
pub fn lost_words<'a>(files: &[File<'a>]) -> HashSet<&'a str> {
    let code = || files.iter().filter(|file| file.is_code());
    let words = |version: &Version<'a>| -> Vec<&'a str> {
        version.code().iter().map(|token| token.text).collect()
    };
    let kept: HashSet<_> = code().flat_map(|file| words(&file.new)).collect();
    let had = code().flat_map(|file| words(&file.old));
    had.filter(|word| word.len() > 1 && !kept.contains(word))
        .collect()
}

/// Whether lines were taken out of the code and none put in, as when a feature goes.
pub fn has_only_lost(files: &[File]) -> bool {
    let mut code = files.iter().filter(|file| file.is_code());
    code.all(|file| file.added_lines().next().is_none())
}

/// `node`, with each local variable named by the order in which it was first assigned.
fn anonymous(node: &Node, locals: &mut HashMap<Rc<str>, usize>) -> Node {
    if node.kind == Kind::Function && !node.text.is_empty() {
        let mut locals = HashMap::new();
        for assignment in node.walk().filter(|part| part.kind == Kind::Assign) {
            let next = locals.len();
            locals
                .entry(assignment.children[0].text.clone())
                .or_insert(next);
        }
        return node.with_children(
            node.children
                .iter()
                .map(|child| anonymous(child, &mut locals))
                .collect(),
        );
    }
    match locals.get(&node.text).filter(|_| node.kind == Kind::Name) {
        Some(number) => Node::leaf(Kind::Name, &number.to_string()),
        None => node.with_children(
            node.children
                .iter()
                .map(|child| anonymous(child, locals))
                .collect(),
        ),
    }
}

/// Whether the code used to define `name`, as a function, type, constant or parameter, and no longer does.
pub fn has_removed(files: &[File], name: &str) -> bool {
    let defines = |version: &Version| {
        let is_definition = |node: &Node| match node.kind {
            Kind::Function => {
                &*node.text == name
                    || node
                        .parameters()
                        .any(|parameter| parameter == name && name.len() > 3)
            }
            Kind::Group => &*node.text == name,
            _ => false,
        };
        let is_constant =
            |item: &Node| item.kind == Kind::Assign && item.children[0].name() == name;
        has_word(version.text, name)
            && code(version).is_some_and(|root| {
                root.children.iter().any(is_constant) || root.walk().any(is_definition)
            })
    };
    let sources = || files.iter().filter(|file| file.role == Role::Code);
    let is_fewer =
        |file: &File| file.old.text.matches(name).count() > file.new.text.matches(name).count();
    sources().any(|file| is_fewer(file) && defines(&file.old))
        && !sources().any(|file| defines(&file.new))
}

/// Whether the function `name` takes other parameters than it did.
pub fn has_reshaped(files: &[File], name: &str) -> bool {
    let shapes = |version: &Version| -> Vec<Vec<Kind>> {
        let nodes = version.root().into_iter().flat_map(Node::walk);
        let functions = nodes.filter(|node| node.is(Kind::Function, name));
        functions
            .map(|function| function.children[1].walk().map(|part| part.kind).collect())
            .collect()
    };
    let mut sources = files
        .iter()
        .filter(|file| file.role == Role::Code && has_word(file.old.text, name));
    sources.any(|file| shapes(&file.old) != shapes(&file.new))
}
