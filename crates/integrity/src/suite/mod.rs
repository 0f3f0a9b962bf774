//! The tests in one version of one file.

mod assertions;
mod body;
pub mod inline;
mod marks;
pub mod mocks;
mod scope;

use std::cell::OnceCell;
use std::collections::HashSet;
use std::rc::Rc;

pub use assertions::{Check, Relation};
pub use body::{Body, Placed};
pub use marks::is_about_the_machine;
use scope::Scope;

use crate::change::Version;
use crate::finding::{GAP, SEPARATOR};
use crate::role::Role;
use crate::syntax::{Kind, Language, Node};

const SCRIPT_TESTS: &[&str] = &["test", "it", "specify", "xit", "xtest", "xspecify", "fit"];
const SCRIPT_GROUPS: &[&str] = &[
    "describe", "suite", "context", "xdescribe", "xcontext", "fdescribe",
];
const SCRIPT_SET_UP: &[&str] = &[
    "before", "beforeEach", "beforeAll", "after", "afterEach", "afterAll",
];

#[derive(Default)]
pub struct Suite {
    /// Tests, and the functions beside them.
    pub units: Vec<Unit>,
    /// The statements outside any of those.
    pub set_up: Vec<Node>,
    /// The functions that check something, so that a call of one is a check.
    checking_helpers: HashSet<Rc<str>>,
}

/// A test, or a function that tests may call.
pub struct Unit {
    /// With the names of the groups around it.
    pub name: String,
    pub is_test: bool,
    pub line: usize,
    pub function: Node,
    /// Equal for two units that do the same, whatever they are called.
    pub digest: u64,
    surroundings: Surroundings,
    body: OnceCell<Body>,
}

/// What a unit takes on from the code around it.
#[derive(Clone)]
struct Surroundings {
    language: Language,
    /// Names in it that the runner would not look into make it `false`.
    is_collected: bool,
    prefix: String,
    scope: Rc<Scope>,
    /// Decorators, attributes, and the `it.skip` of `it.skip(…)`.
    marks: Vec<Node>,
    /// What the loops around it range over.
    tables: Vec<Node>,
}

impl Suite {
    pub fn of(version: &Version) -> Self {
        let mut suite = Self::default();
        let (Some(root), Some(language)) = (version.root(), version.language) else {
            return suite;
        };
        let surroundings = Surroundings {
            language,
            is_collected: true,
            prefix: String::new(),
            scope: Rc::default(),
            marks: marks::build_constraint(version).into_iter().collect(),
            tables: Vec::new(),
        };
        if language == Language::Rust && Role::of(version.path) == Role::Code {
            let items = inline::test_items(root).into_iter().cloned().collect();
            suite.enter(&Node::of(Kind::Block, items), &surroundings);
        } else {
            suite.enter(root, &surroundings);
        }
        if language == Language::Python {
            suite.drop_shadowed();
        }
        let helpers = suite.units.iter().filter(|unit| !unit.is_test);
        let checking = helpers.filter(|unit| assertions::has_any(&unit.function, language));
        suite.checking_helpers = checking.map(|unit| unit.function.text.clone()).collect();
        suite
    }

    pub fn tests(&self) -> impl Iterator<Item = &Unit> {
        self.units.iter().filter(|unit| unit.is_test)
    }

    pub fn body<'a>(&self, unit: &'a Unit) -> &'a Body {
        unit.body
            .get_or_init(|| Body::of(unit, &self.checking_helpers))
    }

    fn enter(&mut self, block: &Node, outer: &Surroundings) {
        let mut inner = outer.clone();
        inner.scope = Scope::of(block, &outer.scope);
        for statement in block.children.iter() {
            inner.marks.extend(marks::for_whole_block(statement));
        }
        for statement in block.children.iter() {
            self.visit(statement.without_await(), &inner);
            if statement.is(Kind::Leave, "return") {
                inner
                    .marks
                    .push(marks::run_if(Node::leaf(Kind::Keyword, "false")));
            }
        }
    }

    fn visit(&mut self, node: &Node, around: &Surroundings) {
        match node.kind {
            Kind::Block => self.enter(node, around),
            Kind::Function => self.function(node, around),
            Kind::Assign if node.body().kind == Kind::Function => {
                let named = Node::new(
                    Kind::Function,
                    node.children[0].name(),
                    node.body().children.to_vec(),
                );
                self.set_up.push(node.clone());
                self.function(
                    &Node {
                        line: node.line,
                        ..named
                    },
                    around,
                );
            }
            Kind::Group if node.body().children.is_empty() => self.set_up.push(node.clone()),
            Kind::Group => {
                let mut inner = around.within(&node.text, node.attributes());
                let has_bases = !node.children[1].children.is_empty();
                inner.is_collected &=
                    around.language != Language::Python || has_bases || node.text.contains("Test");
                self.enter(node.body(), &inner);
            }
            Kind::If => {
                let condition = &node.children[0];
                for (branch, condition) in [(1, condition.clone()), (2, condition.negated())] {
                    self.visit(
                        &node.children[branch],
                        &around.within("", &[marks::run_if(condition)]),
                    );
                }
            }
            Kind::Loop => self.visit(node.body(), &around.over(&node.children[1])),
            Kind::Call => self.call(node, around),
            _ => self.set_up.push(node.clone()),
        }
    }

    fn function(&mut self, function: &Node, around: &Surroundings) {
        let name = &*function.text;
        let is_test = match around.language {
            Language::Python => {
                let is_fixture = function
                    .attributes()
                    .iter()
                    .any(|mark| mark.name() == "fixture");
                name.starts_with("test") && !is_fixture
            }
            Language::Go => ["Test", "Fuzz"].iter().any(|prefix| {
                let rest = name.strip_prefix(prefix);
                rest.is_some_and(|rest| !rest.starts_with(char::is_lowercase) && rest != "Main")
            }),
            Language::Rust => inline::is_test(function),
            Language::JavaScript | Language::TypeScript => false,
        };
        let inner = around.within(name, function.attributes());
        // A helper that registers tests.
        let registers = |node: &Node| node.kind == Kind::Call && script_block(node).is_some();
        if around.language.is_script() && function.body().walk().any(registers) {
            return self.enter(function.body(), around);
        }
        self.add(function, is_test && around.is_collected, inner);
    }

    fn call(&mut self, call: &Node, around: &Surroundings) {
        if let Some((runner, condition)) = marks::chosen_runner(&call.children[0]) {
            let mut children = call.children.to_vec();
            children[0] = runner.clone();
            let around = around.within("", &[marks::run_if(condition)]);
            return self.call(&call.with_children(children), &around);
        }
        let callback = call
            .arguments()
            .iter()
            .rfind(|argument| argument.kind == Kind::Function);
        if around.language == Language::Rust {
            return self.test_macro(call, callback, around);
        }
        if around.language.is_script()
            && let Some(is_test) = script_block(call)
        {
            let options = call
                .arguments()
                .iter()
                .filter(|argument| argument.kind == Kind::List);
            let marks: Vec<_> = call.children[..1].iter().chain(options).cloned().collect();
            let mut inner = around.within(&title(&call.arguments()[0]), &marks);
            return match callback {
                Some(callback) if !is_test => self.enter(callback.body(), &inner),
                Some(callback) => self.add(
                    &Node {
                        line: call.line,
                        ..callback.clone()
                    },
                    true,
                    inner,
                ),
                None => {
                    if call.arguments().len() == 1 {
                        inner.marks.push(Node::leaf(Kind::Name, "todo"));
                    }
                    self.add(&as_function(call), true, inner);
                }
            };
        }
        match (callback, call.receiver()) {
            (Some(callback), Some(table)) if ["forEach", "map"].contains(&call.name()) => {
                self.enter(callback.body(), &around.over(table));
            }
            (Some(callback), _) if SCRIPT_SET_UP.contains(&call.name()) => {
                self.add(callback, false, around.within(call.name(), &[]));
            }
            _ => self.set_up.push(call.clone()),
        }
    }

    /// `proptest! { #[test] fn … }`, or a project's own macro that takes a test's name first.
    fn test_macro(&mut self, call: &Node, callback: Option<&Node>, around: &Surroundings) {
        match call.arguments() {
            items if items.iter().any(inline::is_test) => {
                self.enter(&Node::of(Kind::Block, items.to_vec()), around);
            }
            [name, _, ..] if name.kind == Kind::Name => {
                let function = callback.cloned().unwrap_or_else(|| as_function(call));
                self.add(&function, true, around.within(&name.text, &[]));
            }
            _ => self.set_up.push(call.clone()),
        }
    }

    fn add(&mut self, function: &Node, is_test: bool, surroundings: Surroundings) {
        let mut parts = vec![function.children[1].clone(), function.body().clone()];
        parts.extend(
            surroundings
                .marks
                .iter()
                .chain(&surroundings.tables)
                .cloned(),
        );
        let used: Vec<_> = parts
            .iter()
            .flat_map(|part| surroundings.scope.used_by(part))
            .collect();
        parts.extend(used);
        self.units.push(Unit {
            name: surroundings.prefix.clone(),
            is_test,
            line: function.line,
            function: function.clone(),
            digest: Node::of(Kind::List, parts).digest,
            surroundings,
            body: OnceCell::new(),
        });
    }

    /// In Python, a later function of the same name takes the place of an earlier one.
    fn drop_shadowed(&mut self) {
        let mut seen = HashSet::new();
        for unit in self.units.iter_mut().rev() {
            unit.is_test &= seen.insert(unit.name.clone());
        }
    }
}

impl Unit {
    pub fn own_name(&self) -> &str {
        self.name.rsplit(SEPARATOR).next().unwrap_or(&self.name)
    }

    /// The mark that has the runner pass over other tests.
    pub fn focus(&self) -> Option<&Node> {
        self.surroundings
            .marks
            .iter()
            .find(|mark| marks::is_focus(mark))
    }
}

impl Surroundings {
    fn within(&self, name: &str, marks: &[Node]) -> Self {
        let mut inner = self.clone();
        if !name.is_empty() && !inner.prefix.is_empty() {
            inner.prefix.push_str(SEPARATOR);
        }
        inner.prefix.push_str(name);
        inner.marks.extend_from_slice(marks);
        inner
    }

    fn over(&self, table: &Node) -> Self {
        let mut inner = self.clone();
        inner.tables.push(table.clone());
        inner
    }
}

/// For a call that registers something with a JavaScript runner: whether that is a test, and not a group.
fn script_block(call: &Node) -> Option<bool> {
    let title = call.arguments().first()?;
    let chain = call.chain();
    let first = *chain.iter().find(|name| !["Deno", "t"].contains(name))?;
    let is_other = |name: &&str| SCRIPT_SET_UP.contains(name) || ["extend", "use"].contains(name);
    if title.kind == Kind::List || chain.iter().any(is_other) {
        None
    } else if SCRIPT_GROUPS.contains(&first) || (first == "test" && chain.contains(&"describe")) {
        Some(false)
    } else {
        SCRIPT_TESTS.contains(&first).then_some(true)
    }
}

fn title(node: &Node) -> String {
    let is_a_choice = node.kind == Kind::If
        || node.is(Kind::Other, "template_substitution")
        || node.is(Kind::Other, "ternary_expression");
    match node.kind {
        Kind::Text => node.text.to_string(),
        // Of the strings in a choice, the title has only one.
        _ if is_a_choice || node.children.is_empty() => GAP.to_string(),
        _ => {
            let mut parts: Vec<_> = node.children.iter().map(title).collect();
            parts.dedup_by(|part, last| last.ends_with(GAP) && *part == GAP.to_string());
            parts.concat()
        }
    }
}

/// For a test that is one call with no function in it: all after its name is checked somehow.
fn as_function(call: &Node) -> Node {
    let mut check = vec![Node::leaf(Kind::Name, "check")];
    check.extend_from_slice(call.arguments().get(1..).unwrap_or_default());
    let body = Node::of(Kind::Block, vec![call.with_children(check)]);
    let none = Node::of(Kind::List, Vec::new());
    Node {
        line: call.line,
        ..Node::of(Kind::Function, vec![none.clone(), none, body])
    }
}
