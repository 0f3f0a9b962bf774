//! The one syntax tree that every language is read into.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::rc::Rc;

/// What a node is. Each comment gives its `text`, then its children.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    /// The name.
    Name,
    /// The string, without its quotes.
    Text,
    /// The digits.
    Number,
    /// `true`, `false` or `null`.
    Keyword,
    /// Nothing; what is called, then the arguments.
    Call,
    /// The member's name; its owner.
    Member,
    /// The operator; both sides.
    Binary,
    /// The operator; the operand.
    Unary,
    /// Nothing; the items of any list, tuple, map or record.
    List,
    /// Nothing; a key or an argument's name, and its value.
    Pair,
    /// The name, if any; a list of attributes, a list of parameters, and the body.
    Function,
    /// A class or module: its name; a list of attributes, a list of bases, and the body.
    Group,
    /// Nothing; the condition and both branches. Each case of a switch is one of these.
    If,
    /// Nothing; the variable, what it ranges over, and the body.
    Loop,
    /// Nothing; the body, then each handler, then what always runs.
    Try,
    /// Nothing; what is caught, and the body.
    Catch,
    /// Python's `with`: nothing; a list of managers, and the body.
    With,
    /// `return`, `continue` or `break`; the value, if any.
    Leave,
    /// Nothing; what is thrown.
    Throw,
    /// Python's statement: nothing; the condition.
    Assert,
    /// Nothing; the target and the value.
    Assign,
    /// Nothing; the module and the names.
    Import,
    /// Nothing; the statements.
    Block,
    /// The grammar's own name for it; its parts.
    Other,
}

/// Two nodes are equal when they read the same, whatever their layout, quotes, comments and types.
#[derive(Debug, Clone)]
pub struct Node {
    pub kind: Kind,
    pub text: Rc<str>,
    pub children: Rc<[Node]>,
    pub line: usize,
    pub span: Range<usize>,
    pub digest: u64,
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Node {
    pub fn new(kind: Kind, text: &str, children: Vec<Node>) -> Self {
        let mut hasher = DefaultHasher::new();
        (kind, text).hash(&mut hasher);
        for child in &children {
            hasher.write_u64(child.digest);
        }
        Self {
            kind,
            text: text.into(),
            line: children.first().map_or(0, |child| child.line),
            children: children.into(),
            span: 0..0,
            digest: hasher.finish(),
        }
    }

    pub fn leaf(kind: Kind, text: &str) -> Self {
        Self::new(kind, text, Vec::new())
    }

    pub fn of(kind: Kind, children: Vec<Node>) -> Self {
        Self::new(kind, "", children)
    }

    /// The same node in the same place, with other children.
    pub fn with_children(&self, children: Vec<Node>) -> Self {
        Self {
            line: self.line,
            span: self.span.clone(),
            ..Self::new(self.kind, &self.text, children)
        }
    }

    pub fn is(&self, kind: Kind, text: &str) -> bool {
        self.kind == kind && &*self.text == text
    }

    /// This node and all below it, in the order of the source.
    pub fn walk(&self) -> impl Iterator<Item = &Node> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.children.iter().rev());
            Some(node)
        })
    }

    pub fn contains(&self, part: &Node) -> bool {
        self.walk().any(|node| node == part)
    }

    /// Whether any name or string in it is one of `words`.
    pub fn mentions(&self, words: &[&str]) -> bool {
        self.walk().any(|node| words.contains(&&*node.text))
    }

    pub fn is_literal(&self) -> bool {
        matches!(self.kind, Kind::Text | Kind::Number | Kind::Keyword)
    }

    pub fn literals(&self) -> impl Iterator<Item = &Node> {
        self.walk().filter(|node| node.is_literal())
    }

    /// A value that is written out in full, and so cannot come from the code under test.
    pub fn is_constant(&self) -> bool {
        const WRAPPERS: &[&str] = &["Some", "Ok", "Err", "vec!", "from", "dedent", "Decimal"];
        const CONVERSIONS: &[&str] = &["to_string", "to_owned", "into", "to_vec"];
        match self.kind {
            Kind::List | Kind::Binary | Kind::Unary => self.children.iter().all(Node::is_constant),
            Kind::Pair => self.children[1].is_constant(),
            Kind::Call if CONVERSIONS.contains(&self.name()) => {
                self.receiver().is_some_and(Node::is_constant)
            }
            Kind::Call if WRAPPERS.contains(&self.name()) => {
                self.arguments().iter().all(Node::is_constant)
            }
            _ => self.is_literal(),
        }
    }

    /// What a condition always comes to, where that is plain from its text.
    pub fn truth(&self) -> Option<bool> {
        match (self.kind, &*self.text, &*self.children) {
            (Kind::Keyword, word, _) => Some(word == "true"),
            (Kind::Number, digits, _) => Some(digits != "0"),
            (Kind::Text, text, _) => Some(!text.is_empty()),
            (Kind::Unary, "!", [operand]) => operand.truth().map(|truth| !truth),
            (Kind::Binary, "||" | "&&", [left, right]) => {
                let decisive = &*self.text == "||";
                match (left.truth(), right.truth()) {
                    (left, right) if left == Some(decisive) || right == Some(decisive) => {
                        Some(decisive)
                    }
                    (Some(_), Some(_)) => Some(!decisive),
                    _ => None,
                }
            }
            (Kind::Binary, "==" | "!=", [left, right])
                if left.is_literal() && right.is_literal() =>
            {
                Some((left == right) == (&*self.text == "=="))
            }
            _ => None,
        }
    }

    pub fn negated(&self) -> Node {
        let opposite = match (self.kind, &*self.text) {
            (Kind::Unary, "!") => return self.children[0].clone(),
            (Kind::Binary, "==") => "!=",
            (Kind::Binary, "!=") => "==",
            (Kind::Binary, "||" | "&&") => {
                let operator = if &*self.text == "||" { "&&" } else { "||" };
                let sides = self.children.iter().map(Node::negated).collect();
                return Node::new(Kind::Binary, operator, sides);
            }
            _ => return Node::new(Kind::Unary, "!", vec![self.clone()]),
        };
        Node::new(Kind::Binary, opposite, self.children.to_vec())
    }

    /// The last name in `a.b.c` or `a.b.c(…)`.
    pub fn name(&self) -> &str {
        match self.kind {
            Kind::Call => self.children[0].name(),
            Kind::Name | Kind::Member | Kind::Function | Kind::Group => &self.text,
            _ => "",
        }
    }

    /// Every name in `a.b(…).c(…)`, from the left.
    pub fn chain(&self) -> Vec<&str> {
        let mut names: Vec<_> = (self.links())
            .filter(|link| matches!(link.kind, Kind::Name | Kind::Member))
            .map(|link| &*link.text)
            .collect();
        names.reverse();
        names
    }

    /// `a.b(…).c`, then `a.b(…)`, then `a.b`, then `a`.
    pub fn links(&self) -> impl Iterator<Item = &Node> {
        std::iter::successors(Some(self), |link| {
            matches!(link.kind, Kind::Call | Kind::Member).then(|| &link.children[0])
        })
    }

    /// The `a` of `a.b(…)`.
    pub fn receiver(&self) -> Option<&Node> {
        let callee = self.children.first().filter(|_| self.kind == Kind::Call)?;
        callee
            .children
            .first()
            .filter(|_| callee.kind == Kind::Member)
    }

    /// Empty for anything but a call.
    pub fn arguments(&self) -> &[Node] {
        match self.kind {
            Kind::Call => &self.children[1..],
            _ => &[],
        }
    }

    /// The value of the child `key: value` or `key=value`.
    pub fn entry(&self, key: &str) -> Option<&Node> {
        let mut pairs = self
            .children
            .iter()
            .filter(|child| child.kind == Kind::Pair);
        let pair = pairs.find(|pair| &*pair.children[0].text == key)?;
        Some(&pair.children[1])
    }

    /// Empty for anything but a function or a group.
    pub fn attributes(&self) -> &[Node] {
        match self.kind {
            Kind::Function | Kind::Group => &self.children[0].children,
            _ => &[],
        }
    }

    /// The names of a function's parameters.
    pub fn parameters(&self) -> impl Iterator<Item = &str> {
        let list = self.children.get(1).filter(|_| self.kind == Kind::Function);
        let names = list.into_iter().flat_map(Node::walk);
        names
            .filter(|node| node.kind == Kind::Name)
            .map(|node| &*node.text)
    }

    /// The last child, which is the body of whatever has one.
    pub fn body(&self) -> &Node {
        self.children.last().unwrap_or(self)
    }

    pub fn without_await(&self) -> &Node {
        if self.is(Kind::Unary, "await") {
            &self.children[0]
        } else {
            self
        }
    }
}
