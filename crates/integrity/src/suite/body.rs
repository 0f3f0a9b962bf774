//! What one test does: what it checks, on which rows, and what can keep a check from failing it.

use std::collections::HashSet;
use std::rc::Rc;

use super::Unit;
use super::assertions::{self, Check, Relation};
use super::marks::{self, Skip};
use super::scope::Scope;
use crate::syntax::{Kind, Language, Node};

const SKIPPING_CALLS: &[&str] = &[
    "skip", "skipTest", "xfail", "todo", "Skip", "Skipf", "SkipNow", "SkipTest",
];
const SKIPPING_OWNERS: &[&str] = &[
    "t", "b", "tb", "T", "this", "self", "ctx", "context", "pytest", "unittest",
];
/// A Python handler catches a failed assertion if it names one of these, or nothing.
const ASSERTION_ERRORS: &[&str] = &["AssertionError", "Exception", "BaseException"];
/// These expect or absorb the failure of whatever they are given.
const ABSORBING_CALLS: &[&str] = &["throws", "rejects", "catch_unwind", "toThrow", "allSettled"];

#[derive(Default)]
pub struct Body {
    pub checks: Vec<Placed>,
    pub skips: Vec<Skip>,
    pub rows: Vec<Node>,
    /// The calls that cut a table short, such as `cases.slice(0, 2)`.
    pub filters: Vec<Node>,
    /// Every value that it spells out or names, and the names of keyword arguments.
    pub values: HashSet<Rc<str>>,
}

/// A check, where it stands in a test.
pub struct Placed {
    pub check: Check,
    /// The subject, with local names replaced by where they came from.
    pub origin: Node,
    pub reach: Reach,
    pub is_awaited: bool,
    /// Equal for two checks that demand the same of the same subject.
    pub digest: u64,
}

#[derive(Debug, Clone, Default)]
pub struct Reach {
    /// Why the check cannot fail the test, if so.
    pub lost: Option<&'static str>,
    /// It runs only when all of these hold.
    pub conditions: Vec<Node>,
    /// It runs only if the code throws, and the test passes if that does not.
    pub needs_an_error: bool,
}

impl Placed {
    pub fn is_live(&self) -> bool {
        self.reach.lost.is_none() && self.check.relation != Relation::Nothing
    }

    /// The strings that go in or, with none, the other values. Beside strings those are mostly indices and flags.
    pub fn inputs(&self) -> Vec<&Node> {
        let (texts, others): (Vec<_>, Vec<_>) = self
            .origin
            .literals()
            .partition(|value| value.kind == Kind::Text);
        if texts.is_empty() { others } else { texts }
    }

    /// The values that go in, and those that should come out.
    pub fn values(&self) -> impl Iterator<Item = &Node> {
        self.origin.literals().chain(self.check.expected.literals())
    }
}

impl Body {
    pub(super) fn of(unit: &Unit, checking_helpers: &HashSet<Rc<str>>) -> Self {
        let around = &unit.surroundings;
        let mut walker = Walker {
            language: around.language,
            function: &unit.function,
            checking_helpers,
            own_helpers: HashSet::new(),
            scope: Scope::inside(&around.scope),
            body: Self::default(),
            is_awaited: false,
        };
        let marks: Vec<_> = around
            .marks
            .iter()
            .map(|mark| walker.scope.resolve(mark))
            .collect();
        for (mark, written) in marks.iter().zip(&around.marks) {
            // `pytest.mark.skipif(WINDOWS)` is about the machine by that name alone.
            let is_decided = |skip: &Skip| skip.condition.is_none();
            let skip = marks::skip(mark);
            let skip = skip
                .clone()
                .filter(is_decided)
                .or(marks::skip(written))
                .or(skip);
            walker.body.skips.extend(skip);
        }
        for table in marks
            .iter()
            .filter_map(marks::table)
            .chain(around.tables.iter().cloned())
        {
            walker.table(&table);
        }
        walker.visit(unit.function.body(), &Reach::default());

        let mut body = walker.body;
        let used = around.scope.used_by(&unit.function);
        for node in [&unit.function]
            .into_iter()
            .chain(&used)
            .chain(&body.rows)
            .flat_map(Node::walk)
        {
            if node.is_literal() {
                body.values.insert(node.text.clone());
            } else if node.kind == Kind::Pair {
                body.values.insert(node.children[0].text.clone());
            }
        }
        body
    }

    pub fn is_always_skipped(&self) -> bool {
        self.skips.iter().any(|skip| skip.condition.is_none())
    }

    pub fn live_checks(&self) -> impl Iterator<Item = &Placed> {
        self.checks.iter().filter(|placed| placed.is_live())
    }
}

impl Reach {
    fn when(&self, condition: Node) -> Self {
        let mut inner = self.clone();
        match condition.truth() {
            Some(true) => {}
            Some(false) => inner.lost = Some("can never be reached"),
            None => inner.conditions.push(condition),
        }
        inner
    }

    fn losing(&self, why: &'static str) -> Self {
        Self {
            lost: Some(why),
            ..self.clone()
        }
    }
}

struct Walker<'a> {
    language: Language,
    function: &'a Node,
    checking_helpers: &'a HashSet<Rc<str>>,
    /// Those that are defined inside this function, so far.
    own_helpers: HashSet<Rc<str>>,
    scope: Scope,
    body: Body,
    is_awaited: bool,
}

impl Walker<'_> {
    fn visit(&mut self, node: &Node, reach: &Reach) {
        match (node.kind, &*node.children) {
            (Kind::Block, statements) => self.block(statements, reach),
            (Kind::If, [condition, chosen, otherwise]) => {
                self.visit(condition, reach);
                self.branch(chosen, condition.clone(), condition, reach);
                self.branch(otherwise, condition.negated(), condition, reach);
            }
            (Kind::Loop, [_, table, body]) => self.repeat(table, body, reach),
            (Kind::Try, [body, rest @ ..]) => {
                let is_caught = rest.iter().any(|handler| self.absorbs_failures(handler));
                self.visit_unless(is_caught, body, reach);
                let in_handlers = &Reach {
                    needs_an_error: self.passes_without_an_error(node),
                    ..reach.clone()
                };
                for part in rest {
                    self.visit(
                        part,
                        if part.kind == Kind::Catch {
                            in_handlers
                        } else {
                            reach
                        },
                    );
                }
            }
            (Kind::With, [managers, body]) => {
                let earlier = self.body.checks.len();
                self.visit(managers, reach);
                // `with raises(…)` is about the code inside it.
                for placed in &mut self.body.checks[earlier..] {
                    placed.origin = self.scope.resolve(body);
                }
                let is_caught = managers.children.iter().any(|manager| {
                    ["suppress", "raises", "assertRaises"].contains(&manager.name())
                        && manager.mentions(ASSERTION_ERRORS)
                });
                self.visit_unless(is_caught, body, reach);
            }
            (Kind::Assign, [target, value])
                if value.kind == Kind::Function && target.kind == Kind::Name =>
            {
                self.inner_function(&target.text, value, reach);
            }
            (Kind::Assign, [target, value]) => {
                self.visit(value, reach);
                self.scope.assign(target, value);
            }
            (Kind::Function, _) => self.inner_function(&node.text, node, reach),
            (Kind::Unary | Kind::Leave, [operand])
                if ["await", "return"].contains(&&*node.text) =>
            {
                let outer = std::mem::replace(&mut self.is_awaited, true);
                self.visit(operand, reach);
                self.is_awaited = outer;
            }
            (Kind::Throw, [thrown]) if thrown.name() == "SkipTest" => self.skip(node, reach),
            (Kind::Call | Kind::Member | Kind::Assert, _) => self.expression(node, reach),
            (_, children) => children.iter().for_each(|child| self.visit(child, reach)),
        }
    }

    fn visit_unless(&mut self, is_caught: bool, node: &Node, reach: &Reach) {
        if is_caught {
            self.visit(node, &reach.losing("has its failure caught"));
        } else {
            self.visit(node, reach);
        }
    }

    fn block(&mut self, statements: &[Node], reach: &Reach) {
        let mut reach = reach.clone();
        for statement in statements {
            self.visit(statement, &reach);
            if statement.kind == Kind::Leave && reach.lost.is_none() {
                reach = reach.losing("can never be reached");
            } else if statement.kind == Kind::If && self.leaves_quietly(&statement.children[1]) {
                reach = reach.when(statement.children[0].negated());
            } else if self.recovers(statement) {
                reach = reach.losing("has its failure caught");
            }
        }
    }

    fn leaves_quietly(&self, branch: &Node) -> bool {
        let last = if branch.kind == Kind::Block {
            branch.body()
        } else {
            branch
        };
        let passes_on_an_error = last
            .children
            .iter()
            .any(|value| !value.arguments().is_empty());
        last.kind == Kind::Leave && !passes_on_an_error && !self.can_fail(branch)
    }

    /// Go's `defer func() { recover() }()`, which ends a panicking test as a pass.
    fn recovers(&self, statement: &Node) -> bool {
        statement.is(Kind::Other, "defer_statement")
            && statement.mentions(&["recover"])
            && !self.can_fail(statement)
    }

    fn is_a_helper(&self, name: &str) -> bool {
        self.checking_helpers.contains(name) || self.own_helpers.contains(name)
    }

    fn can_fail(&self, code: &Node) -> bool {
        let is_helper = |node: &Node| node.kind == Kind::Call && self.is_a_helper(node.name());
        assertions::has_any(code, self.language)
            || code
                .walk()
                .any(|node| node.kind == Kind::Throw || is_helper(node))
    }

    /// Whether a `try` has checks in its handlers alone, and nothing notices if none of those runs.
    fn passes_without_an_error(&self, attempt: &Node) -> bool {
        const COUNTERS: &[&str] = &["assertions", "hasAssertions", "plan", "done"];
        let is_noted = |node: &Node| matches!(node.kind, Kind::Leave | Kind::Assign);
        let notices = |part: &Node| match part.kind {
            Kind::Catch => part.walk().any(is_noted),
            _ => self.can_fail(part),
        };
        !attempt.children.iter().any(notices) && !self.function.mentions(COUNTERS)
    }

    fn absorbs_failures(&self, handler: &Node) -> bool {
        let [caught, body] = &*handler.children else {
            return false;
        };
        let hands_it_on = |node: &Node| {
            ["done", "reject", "next"].contains(&node.name()) && !node.arguments().is_empty()
        };
        handler.kind == Kind::Catch
            && (caught.children.is_empty() || caught.mentions(ASSERTION_ERRORS))
            && !self.can_fail(body)
            && !body.walk().any(hands_it_on)
    }

    /// `if got != want { t.Error(…) }` is a check that `got == want`.
    fn branch(&mut self, branch: &Node, condition: Node, written: &Node, reach: &Reach) {
        let statements = if branch.kind == Kind::Block {
            &branch.children
        } else {
            std::slice::from_ref(branch)
        };
        let is_failure = |statement: &Node| {
            assertions::is_failure(statement, self.language) && !statement.mentions(&["SkipTest"])
        };
        if statements.iter().any(is_failure) {
            for check in assertions::of_condition(&condition.negated(), written) {
                self.place(check, reach);
            }
        }
        self.visit(branch, &reach.when(condition));
    }

    fn repeat(&mut self, table: &Node, body: &Node, reach: &Reach) {
        let before = self.body.checks.len();
        self.visit(body, reach);
        if self.body.checks.len() > before {
            self.table(table);
        }
    }

    fn table(&mut self, table: &Node) {
        let table = self.scope.resolve(table);
        if let Some(list) = table.walk().find(|node| node.kind == Kind::List) {
            // `pytest.param(…, marks=pytest.mark.skip)` is as good as gone.
            let is_off = |row: &Node| {
                let skip = row.entry("marks").and_then(marks::skip);
                skip.is_some_and(|skip| skip.condition.is_none())
            };
            self.body
                .rows
                .extend(list.children.iter().filter(|row| !is_off(row)).cloned());
        }
        let cuts = |node: &&Node| {
            ["slice", "filter", "take", "skip"].contains(&node.name())
                || (node.kind == Kind::Other
                    && ["slice", "slice_expression", "if_clause"].contains(&&*node.text))
        };
        let mut outside_rows = vec![&table];
        while let Some(node) = outside_rows.pop() {
            if cuts(&node) {
                self.body.filters.push(node.clone());
            } else if node.kind != Kind::List {
                outside_rows.extend(node.children.iter());
            }
        }
    }

    fn inner_function(&mut self, name: &str, function: &Node, reach: &Reach) {
        if !name.is_empty() && assertions::has_any(function, self.language) {
            self.own_helpers.insert(name.into());
        }
        let uses = self
            .function
            .walk()
            .filter(|node| node.is(Kind::Name, name));
        // One that was assigned has its own name among those.
        let own = usize::from(function.text.is_empty());
        let is_plain = function.attributes().is_empty() && !name.is_empty();
        let is_method = self.language.is_script() && own == 0;
        if is_plain
            && !is_method
            && uses.count() <= own
            && function.parameters().all(|name| name != "self")
        {
            self.visit(
                function.body(),
                &reach.losing("is in a function that is never called"),
            );
        } else {
            self.visit(function.body(), reach);
        }
    }

    fn expression(&mut self, node: &Node, reach: &Reach) {
        let owner = node.receiver().map_or("", Node::name);
        let is_rust = self.language == Language::Rust;
        if !is_rust && SKIPPING_CALLS.contains(&node.name()) && SKIPPING_OWNERS.contains(&owner) {
            return self.skip(node, reach);
        }
        if let (Some(table), [callback], "forEach" | "for_each") =
            (node.receiver(), node.arguments(), node.name())
        {
            return self.repeat(table, callback, reach);
        }
        let is_own = node.kind == Kind::Call && ["", "self", "this"].contains(&owner);
        let checks = if is_own && self.is_a_helper(node.name()) {
            vec![assertions::opaque(node)]
        } else {
            assertions::read(node, self.language)
        };
        let is_check = !checks.is_empty();
        for check in checks {
            self.place(check, reach);
        }
        let is_silent_catch = node.name() == "catch"
            && matches!(node.arguments(), [handler] if handler.kind == Kind::Function
                && self.absorbs_failures(&Node::of(Kind::Catch, vec![Node::of(Kind::List, Vec::new()), handler.clone()])));
        let is_caught =
            is_silent_catch || (node.kind == Kind::Call && ABSORBING_CALLS.contains(&node.name()));
        if !is_check {
            return node
                .children
                .iter()
                .for_each(|child| self.visit_unless(is_caught, child, reach));
        }
        // Within a check, only callbacks and earlier links of a request can hold more.
        for link in node.links() {
            let callbacks = link
                .arguments()
                .iter()
                .filter(|argument| argument.kind == Kind::Function);
            callbacks.for_each(|callback| {
                self.visit_unless(is_caught && link.name() != "throws", callback, reach)
            });
            if let Some(earlier) = link.receiver().filter(|_| link.name() == "expect") {
                return self.visit(earlier, reach);
            }
        }
    }

    fn skip(&mut self, written: &Node, reach: &Reach) {
        let conditions = reach.conditions.clone();
        let condition = (!conditions.is_empty()).then(|| Node::of(Kind::List, conditions));
        if reach.lost.is_none() {
            self.body.skips.extend(Skip::when(condition, written));
        }
    }

    fn place(&mut self, mut check: Check, reach: &Reach) {
        let origin = self.scope.resolve(&check.subject);
        let is_against = |expected: &Node, subject: &Node| matches!(&*expected.children, [value] if value.without_await() == subject);
        let is_repeated = is_against(&check.expected, &check.subject);
        check.expected = self.scope.resolve(&check.expected);
        let is_itself =
            is_repeated || (origin.is_constant() && is_against(&check.expected, &origin));
        if check.relation == Relation::Equal && check.manner.is_empty() && is_itself {
            check.relation = Relation::Nothing;
        }
        let manner = format!("{:?} {}", check.relation, check.manner);
        let parts = vec![check.subject.clone(), check.expected.clone()];
        self.body.checks.push(Placed {
            digest: Node::new(Kind::Other, &manner, parts).digest,
            check,
            origin,
            reach: reach.clone(),
            is_awaited: self.is_awaited,
        });
    }
}
