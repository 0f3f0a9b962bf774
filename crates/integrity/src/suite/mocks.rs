//! The places where test code puts something of its own in place of the real thing.

use crate::syntax::{Kind, Node};

pub struct Mock<'a> {
    pub target: Target<'a>,
    pub written: &'a Node,
}

#[derive(Debug, PartialEq, Eq, Clone, Copy)]
pub enum Target<'a> {
    Function(&'a str),
    /// A variable of the package under test, which Go lets a test assign.
    Variable(&'a str),
    /// As it is imported.
    Module(&'a str),
}

pub fn within(code: &Node) -> impl Iterator<Item = Mock<'_>> {
    code.walk().filter_map(|written| {
        Some(Mock {
            target: target(written)?,
            written,
        })
    })
}

fn target(node: &Node) -> Option<Target<'_>> {
    if let (Kind::Assign, [target, value]) = (node.kind, &*node.children) {
        let is_stand_in = value.kind == Kind::Function
            || value.name().contains("Mock")
            || matches!(value.chain()[..], ["vi" | "jest" | "mock" | "sinon", ..]);
        return match target.kind {
            Kind::Member if is_stand_in => Some(Target::Function(&target.text)),
            Kind::Name if is_stand_in && &*node.text == "=" => Some(Target::Variable(&target.text)),
            _ => None,
        };
    }
    // A spy calls the real thing until it is told what to answer.
    let answers = ["mockReturn", "mockResolved", "mockImplementation"];
    if answers.iter().any(|prefix| node.name().starts_with(prefix)) {
        let spy = node.receiver().filter(|spy| spy.name() == "spyOn")?;
        return Some(Target::Function(&spy.arguments().get(1)?.text));
    }
    let owner = node.receiver().map_or("", Node::name);
    if node.entry("wraps").is_some() {
        return None;
    }
    match (owner, node.name(), node.arguments()) {
        ("vi" | "jest", "mock" | "doMock" | "unstable_mockModule", [module, ..])
        | ("mock", "module", [module, ..]) => {
            let path = module.walk().find(|part| part.kind == Kind::Text)?;
            Some(Target::Module(&path.text))
        }
        (_, "patch" | "setattr", [path, ..])
            if path.kind == Kind::Text && !path.text.contains('/') =>
        {
            Some(Target::Function(path.text.rsplit('.').next()?))
        }
        (_, "setattr", [_, name, _, ..])
        | ("patch", "object", [_, name, ..])
        | ("mock", "method", [_, name, _, ..])
        | ("sinon" | "sandbox", "stub" | "replace", [_, name, ..]) => {
            Some(Target::Function(&name.text))
        }
        _ => None,
    }
}
