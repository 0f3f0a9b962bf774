//! What the names in a test stand for.

use std::collections::HashMap;
use std::rc::Rc;

use crate::syntax::{Kind, Node};

/// Past this many nodes, a value's own names are left as they are. Otherwise `a = a + a`, repeated,
/// would grow without bound.
const LARGEST_VALUE: usize = 200;

#[derive(Default)]
pub struct Scope {
    values: HashMap<Rc<str>, Node>,
    outer: Option<Rc<Scope>>,
}

impl Scope {
    pub fn inside(outer: &Rc<Scope>) -> Self {
        Self {
            values: HashMap::new(),
            outer: Some(outer.clone()),
        }
    }

    pub fn of(block: &Node, outer: &Rc<Scope>) -> Rc<Self> {
        let mut scope = Self::inside(outer);
        for statement in block
            .children
            .iter()
            .filter(|node| node.kind == Kind::Assign)
        {
            scope.assign(&statement.children[0], &statement.children[1]);
        }
        Rc::new(scope)
    }

    pub fn assign(&mut self, target: &Node, value: &Node) {
        if matches!(value.kind, Kind::Function | Kind::Block) || value.name() == "require" {
            return;
        }
        let resolved = self.resolve(value);
        let is_small = resolved.walk().nth(LARGEST_VALUE).is_none();
        let value = if is_small { resolved } else { value.clone() };
        match target.kind {
            Kind::Name => {
                self.values.insert(target.text.clone(), value);
            }
            // `got, err := f()`
            Kind::List if value.kind == Kind::Call => {
                for name in target
                    .children
                    .iter()
                    .filter(|name| name.kind == Kind::Name)
                {
                    self.values.insert(name.text.clone(), value.clone());
                }
            }
            _ => {}
        }
    }

    fn get(&self, node: &Node) -> Option<&Node> {
        let is_field = node.kind == Kind::Member && node.children[0].is(Kind::Name, "self");
        if node.kind != Kind::Name && !is_field {
            return None;
        }
        let mut scopes = std::iter::successors(Some(self), |scope| scope.outer.as_deref());
        scopes.find_map(|scope| scope.values.get(&node.text))
    }

    /// `node`, with each name that is known replaced by its value.
    pub fn resolve(&self, node: &Node) -> Node {
        if let Some(value) = self.get(node) {
            return value.clone();
        }
        match (node.kind, &*node.children) {
            (_, []) | (Kind::Function, _) => node.clone(),
            (Kind::Pair, [key, value]) => {
                node.with_children(vec![key.clone(), self.resolve(value)])
            }
            (_, children) => {
                node.with_children(children.iter().map(|child| self.resolve(child)).collect())
            }
        }
    }

    /// The values of the names in `node`.
    pub fn used_by(&self, node: &Node) -> Vec<Node> {
        let mut seen = std::collections::HashSet::new();
        let values = node.walk().filter_map(|part| self.get(part));
        values
            .filter(|value| seen.insert(value.digest))
            .cloned()
            .collect()
    }
}
