use std::cell::Cell;

use super::{Kind, Language, Node, Raw, Reader, block, case, parts, raw_tree};

/// What a macro costs towards the limit on depth, since each level parses its text again.
const MACRO_DEPTH: usize = 10;

pub fn read(reader: &Reader, raw: Raw) -> Option<Node> {
    Some(match raw.kind() {
        "string_literal" | "raw_string_literal" | "char_literal" => reader.string(raw),
        "boolean_literal" => Node::leaf(Kind::Keyword, reader.text(raw)),
        "identifier" if reader.text(raw) == "None" => Node::leaf(Kind::Keyword, "null"),
        "field_expression" => reader.member(raw, "value", "field"),
        "scoped_identifier" => reader.member(raw, "path", "name"),
        "generic_function"
        | "reference_expression"
        | "try_expression"
        | "type_cast_expression"
        | "match_pattern"
        | "parameter"
        | "async_block"
        | "unsafe_block" => reader.only(raw),
        "array_expression" | "tuple_expression" | "tuple_pattern" | "or_pattern" => {
            reader.list(Some(raw))
        }
        "struct_expression" => reader.list(raw.child_by_field_name("body")),
        "field_initializer" => reader.fields(Kind::Pair, raw, &["field", "value"]),
        "function_item" | "closure_expression" => reader.function(raw),
        "mod_item" | "struct_item" | "enum_item" | "trait_item" => reader.group(raw, "name"),
        "impl_item" => reader.group(raw, "type"),
        "let_declaration" if raw.child_by_field_name("alternative").is_none() => {
            reader.assign(raw, "pattern", "value")
        }
        "const_item" | "static_item" => reader.assign(raw, "name", "value"),
        "use_declaration" => Node::of(Kind::Import, reader.children(raw)),
        "for_expression" => reader.fields(Kind::Loop, raw, &["pattern", "value", "body"]),
        "match_expression" => {
            let subject = reader.field(raw, "value");
            let arms = parts(raw.child_by_field_name("body")?).into_iter();
            let cases = arms.map(|arm| {
                case(
                    &subject,
                    vec![reader.field(arm, "pattern")],
                    vec![reader.field(arm, "value")],
                )
            });
            block(cases.collect())
        }
        "macro_invocation" => {
            let name = reader.field(raw, "macro");
            invocation(
                reader,
                Node::leaf(Kind::Name, &format!("{}!", name.name())),
                *parts(raw).last()?,
            )
        }
        "attribute_item" => reader.only(raw),
        "inner_attribute_item" => Node::new(Kind::Other, "#!", vec![reader.only(raw)]),
        "attribute" => match raw.child_by_field_name("arguments") {
            Some(tokens) => invocation(reader, reader.only(raw), tokens),
            None => reader.only(raw),
        },
        _ => return None,
    })
}

/// The grammar has attributes beside their item. Here they go into it.
pub fn items(reader: &Reader, raw: Raw) -> Vec<Node> {
    let (mut items, mut attributes) = (Vec::new(), Vec::new());
    let mut start = None;
    for part in parts(raw) {
        let mut item = reader.read(part);
        if part.kind() == "attribute_item" {
            start.get_or_insert(item.span.start);
            attributes.push(item);
            continue;
        }
        if let Some(start) = start.take() {
            let list = Node::of(Kind::List, std::mem::take(&mut attributes));
            item = match item.kind {
                Kind::Function | Kind::Group => item.with_children(vec![
                    list,
                    item.children[1].clone(),
                    item.children[2].clone(),
                ]),
                // Anything else is wrapped in a group without a name.
                _ => Node {
                    line: item.line,
                    span: item.span.clone(),
                    ..Node::of(
                        Kind::Group,
                        vec![list, reader.list(None), block(vec![item])],
                    )
                },
            };
            item.span.start = start;
        }
        items.push(item);
    }
    items
}

/// The grammar leaves a macro's arguments as bare tokens. Most are expressions or items, so they
/// are parsed again as those.
fn invocation(reader: &Reader, name: Node, tokens: Raw) -> Node {
    let text = reader.text(tokens);
    let inner = text
        .get(1..text.len().saturating_sub(1))
        .unwrap_or_default();
    // Names and literals with only commas between them are read as they are.
    let is_plain = |token: Raw| {
        token.kind().ends_with("_literal") || ["identifier", ","].contains(&token.kind())
    };
    let others = tokens
        .children(&mut tokens.walk())
        .filter(|token| !is_plain(*token))
        .count();
    let parsed = if others <= 2 {
        None
    } else {
        // insta marks an inline snapshot with `@`.
        let inner = inner.replace("@\"", " \"").replace("@r", " r");
        reparse(reader, tokens, ("[", &inner, "];"))
            .or_else(|| reparse(reader, tokens, ("{", &inner, "}")))
    };
    let mut children = vec![name];
    children.extend(parsed.unwrap_or_else(|| reader.children(tokens)));
    Node::of(Kind::Call, children)
}

fn reparse(
    reader: &Reader,
    tokens: Raw,
    (open, inner, close): (&str, &str, &str),
) -> Option<Vec<Node>> {
    let source = format!("{open}{inner}{close}");
    let tree = raw_tree(&mut reader.parser.borrow_mut(), &source, None);
    if tree.root_node().has_error() {
        return None;
    }
    let reader = Reader {
        language: Language::Rust,
        source: &source,
        parser: reader.parser,
        reuse: None,
        first_line: reader.first_line + tokens.start_position().row,
        first_byte: reader.first_byte + tokens.start_byte(),
        depth: Cell::new(reader.depth.get() + MACRO_DEPTH),
    };
    Some(reader.only(tree.root_node()).children.to_vec())
}
