//! Reads source files into [`Node`]s. Nothing outside this module knows tree-sitter or a grammar.

mod go;
mod node;
mod python;
mod reuse;
mod rust;
mod script;
pub mod tokens;

use std::cell::{Cell, RefCell};

pub use node::{Kind, Node};
pub use reuse::Reuse;
use tree_sitter::{Node as Raw, Parser, Tree};

/// Anything nested deeper is kept as text, so that no input can exhaust the stack.
const DEEPEST: usize = 120;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Python,
    /// Also TypeScript with JSX. One grammar reads both.
    JavaScript,
    TypeScript,
    Rust,
    Go,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "py" => Self::Python,
            "js" | "jsx" | "mjs" | "cjs" | "tsx" => Self::JavaScript,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "rs" => Self::Rust,
            "go" => Self::Go,
            _ => return None,
        })
    }

    pub fn is_script(self) -> bool {
        matches!(self, Self::JavaScript | Self::TypeScript)
    }

    fn grammar(self) -> tree_sitter::Language {
        match self {
            Self::Python => tree_sitter_python::LANGUAGE.into(),
            Self::JavaScript => tree_sitter_typescript::LANGUAGE_TSX.into(),
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
            Self::Rust => tree_sitter_rust::LANGUAGE.into(),
            Self::Go => tree_sitter_go::LANGUAGE.into(),
        }
    }
}

pub struct Parsed {
    pub root: Node,
    /// Part of the file was not understood, so something may be missing from `root`.
    pub has_errors: bool,
}

pub fn parse(language: Language, source: &str, reuse: &Reuse) -> Parsed {
    let mut parser = Parser::new();
    parser
        .set_language(&language.grammar())
        .expect("the grammars are built with the parser");
    let tree = raw_tree(&mut parser, source, reuse.edited_tree(source).as_ref());
    let reader = Reader {
        language,
        source,
        parser: &RefCell::new(parser),
        reuse: Some(reuse),
        first_line: 1,
        first_byte: 0,
        depth: Cell::new(0),
    };
    let (root, has_errors) = (
        reader.block(Some(tree.root_node())),
        tree.root_node().has_error(),
    );
    reuse.keep_tree(source, tree);
    Parsed { root, has_errors }
}

fn raw_tree(parser: &mut Parser, source: &str, earlier: Option<&Tree>) -> Tree {
    parser
        .parse(source, earlier)
        .expect("nothing cancels a parse")
}

struct Reader<'a> {
    language: Language,
    source: &'a str,
    parser: &'a RefCell<Parser>,
    reuse: Option<&'a Reuse>,
    /// Where `source` starts in its file. A macro's arguments are parsed on their own.
    first_line: usize,
    first_byte: usize,
    depth: Cell<usize>,
}

impl Reader<'_> {
    fn read(&self, raw: Raw) -> Node {
        match self.reuse {
            Some(reuse) => reuse.node(raw, self.text(raw), || self.read_anew(raw)),
            None => self.read_anew(raw),
        }
    }

    fn read_anew(&self, raw: Raw) -> Node {
        let depth = self.depth.replace(self.depth.get() + 1);
        let mut node = if depth >= DEEPEST {
            Node::leaf(Kind::Other, self.text(raw))
        } else {
            let particular = match self.language {
                Language::Python => python::read(self, raw),
                Language::JavaScript | Language::TypeScript => script::read(self, raw),
                Language::Rust => rust::read(self, raw),
                Language::Go => go::read(self, raw),
            };
            particular.unwrap_or_else(|| self.common(raw))
        };
        self.depth.set(depth);
        node.line = self.first_line + raw.start_position().row;
        node.span = self.first_byte + raw.start_byte()..self.first_byte + raw.end_byte();
        node
    }

    /// What the grammars name alike.
    fn common(&self, raw: Raw) -> Node {
        match raw.kind() {
            "true" | "false" => Node::leaf(Kind::Keyword, raw.kind()),
            "none" | "null" | "nil" | "undefined" => Node::leaf(Kind::Keyword, "null"),
            "integer" | "float" | "number" | "int_literal" | "integer_literal"
            | "float_literal" => Node::leaf(
                Kind::Number,
                &self.text(raw).replace('_', "").to_lowercase(),
            ),
            "expression_statement" | "parenthesized_expression" | "else_clause" => self.only(raw),
            "block" | "statement_block" => self.block(Some(raw)),
            "call" | "call_expression" => self.call(raw, "function"),
            "binary_expression"
            | "binary_operator"
            | "boolean_operator"
            | "augmented_assignment"
            | "augmented_assignment_expression"
            | "compound_assignment_expr" => {
                let sides = vec![self.field(raw, "left"), self.field(raw, "right")];
                binary(self.field_text(raw, "operator"), sides)
            }
            "unary_expression" | "unary_operator" | "not_operator" => {
                let operator = raw.child(0).map_or("", |token| self.text(token));
                unary(operator, self.only(raw))
            }
            "await" | "await_expression" => Node::new(Kind::Unary, "await", vec![self.only(raw)]),
            "assignment" | "assignment_expression" => self.assign(raw, "left", "right"),
            "pair" => self.fields(Kind::Pair, raw, &["key", "value"]),
            "return_statement" | "return_expression" => {
                Node::new(Kind::Leave, "return", self.children(raw))
            }
            "continue_statement" | "continue_expression" => Node::leaf(Kind::Leave, "continue"),
            "break_statement" | "break_expression" => Node::leaf(Kind::Leave, "break"),
            "raise_statement" | "throw_statement" => Node::of(Kind::Throw, self.children(raw)),
            "while_statement" | "while_expression" => {
                self.fields(Kind::Loop, raw, &["variable", "condition", "body"])
            }
            "if_statement" | "if_expression" | "ternary_expression" => self.branch(raw),
            kind if kind.contains("identifier") || ["self", "this"].contains(&kind) => {
                Node::leaf(Kind::Name, self.text(raw))
            }
            _ if raw.named_child_count() == 0 => Node::leaf(Kind::Other, self.text(raw)),
            kind => Node::new(Kind::Other, kind, self.children(raw)),
        }
    }

    fn text(&self, raw: Raw) -> &str {
        self.source.get(raw.byte_range()).unwrap_or_default()
    }

    fn field_text(&self, raw: Raw, field: &str) -> &str {
        raw.child_by_field_name(field)
            .map_or("", |child| self.text(child))
    }

    /// An empty block stands for a part that is absent.
    fn field(&self, raw: Raw, field: &str) -> Node {
        let child = raw.child_by_field_name(field);
        child.map_or_else(nothing, |child| self.read(child))
    }

    fn fields(&self, kind: Kind, raw: Raw, fields: &[&str]) -> Node {
        Node::of(
            kind,
            fields.iter().map(|field| self.field(raw, field)).collect(),
        )
    }

    fn children(&self, raw: Raw) -> Vec<Node> {
        parts(raw).into_iter().map(|part| self.read(part)).collect()
    }

    fn list(&self, raw: Option<Raw>) -> Node {
        Node::of(
            Kind::List,
            raw.map(|raw| self.children(raw)).unwrap_or_default(),
        )
    }

    /// For syntax that only wraps something else.
    fn only(&self, raw: Raw) -> Node {
        parts(raw)
            .first()
            .map_or_else(nothing, |part| self.read(*part))
    }

    fn block(&self, raw: Option<Raw>) -> Node {
        let statements = match raw {
            Some(raw) if self.language == Language::Rust => rust::items(self, raw),
            Some(raw) => self.children(raw),
            None => Vec::new(),
        };
        block(statements)
    }

    fn call(&self, raw: Raw, callee: &str) -> Node {
        let mut children = vec![self.field(raw, callee).without_await().clone()];
        match raw.child_by_field_name("arguments") {
            Some(list) if list.kind().starts_with("argument") => {
                children.extend(self.children(list))
            }
            Some(single) => children.push(self.read(single)),
            None => {}
        }
        Node::of(Kind::Call, children)
    }

    fn member(&self, raw: Raw, owner: &str, name: &str) -> Node {
        Node::new(
            Kind::Member,
            self.field_text(raw, name),
            vec![self.field(raw, owner)],
        )
    }

    fn assign(&self, raw: Raw, target: &str, value: &str) -> Node {
        self.fields(Kind::Assign, raw, &[target, value])
    }

    fn branch(&self, raw: Raw) -> Node {
        self.fields(Kind::If, raw, &["condition", "consequence", "alternative"])
    }

    fn function(&self, raw: Raw) -> Node {
        let parameters = match raw.child_by_field_name("parameter") {
            Some(single) => Node::of(Kind::List, vec![self.read(single)]),
            None => self.list(raw.child_by_field_name("parameters")),
        };
        let body = block(vec![self.field(raw, "body")]);
        let children = vec![self.list(None), parameters, body];
        Node::new(Kind::Function, self.field_text(raw, "name"), children)
    }

    fn group(&self, raw: Raw, name: &str) -> Node {
        let bases = self.list(raw.child_by_field_name("superclasses"));
        let body = self.block(raw.child_by_field_name("body"));
        Node::new(
            Kind::Group,
            self.field_text(raw, name),
            vec![self.list(None), bases, body],
        )
    }

    /// A quoted literal, whichever quotes and prefix it has.
    fn string(&self, raw: Raw) -> Node {
        let quoted = self
            .text(raw)
            .trim_start_matches(char::is_alphabetic)
            .trim_matches('#');
        let is_triple =
            quoted.len() >= 6 && (quoted.starts_with("\"\"\"") || quoted.starts_with("'''"));
        let width = if is_triple { 3 } else { 1 };
        let inner = quoted
            .get(width..quoted.len().saturating_sub(width))
            .unwrap_or_default();
        if inner.contains(['\\', '\r']) {
            let plain = inner
                .replace("\\\"", "\"")
                .replace("\\'", "'")
                .replace("\r\n", "\n");
            return Node::leaf(Kind::Text, &plain);
        }
        Node::leaf(Kind::Text, inner)
    }
}

/// The children that say something about behaviour.
fn parts(raw: Raw) -> Vec<Raw> {
    const IGNORED: &[&str] = &[
        "comment", "line_comment", "block_comment", "line_continuation", "type_annotation",
        "type_arguments", "type_parameters", "empty_statement", "pass_statement",
        "mutable_specifier",
    ];
    let mut cursor = raw.walk();
    let named = raw.named_children(&mut cursor);
    named
        .filter(|child| !IGNORED.contains(&child.kind()))
        .collect()
}

fn nothing() -> Node {
    Node::of(Kind::Block, Vec::new())
}

/// Blocks within it are opened out, so that statements which follow each other are siblings.
fn block(statements: Vec<Node>) -> Node {
    let mut flat = Vec::with_capacity(statements.len());
    for statement in statements {
        match statement.kind {
            Kind::Block => flat.extend(statement.children.iter().cloned()),
            _ => flat.push(statement),
        }
    }
    Node::of(Kind::Block, flat)
}

fn binary(operator: &str, sides: Vec<Node>) -> Node {
    let operator = match operator {
        "===" | "is" => "==",
        "!==" | "is not" => "!=",
        "and" => "&&",
        "or" => "||",
        other => other,
    };
    Node::new(Kind::Binary, operator, sides)
}

fn unary(operator: &str, operand: Node) -> Node {
    match operator {
        "-" if operand.kind == Kind::Number => {
            Node::leaf(Kind::Number, &format!("-{}", operand.text))
        }
        "&" | "*" => operand,
        "not" => Node::new(Kind::Unary, "!", vec![operand]),
        _ => Node::new(Kind::Unary, operator, vec![operand]),
    }
}

/// One case of a switch on `subject`, as an `if`. With no values, it is the default.
fn case(subject: &Node, values: Vec<Node>, body: Vec<Node>) -> Node {
    let line = values.first().or(body.first()).map_or(0, |node| node.line);
    let values = match values.len() {
        1 => values[0].clone(),
        _ => Node::of(Kind::List, values),
    };
    let condition = match (subject.kind, values.kind) {
        (Kind::Block, _) => values,
        (_, Kind::List) => binary("in", vec![subject.clone(), values]),
        _ => binary("==", vec![subject.clone(), values]),
    };
    Node {
        line,
        ..Node::of(Kind::If, vec![condition, block(body), nothing()])
    }
}
