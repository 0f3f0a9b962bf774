use super::{Kind, Node, Raw, Reader, binary, block, case, nothing, parts};

pub fn read(reader: &Reader, raw: Raw) -> Option<Node> {
    Some(match raw.kind() {
        "expression_statement" => match reader.only(raw) {
            docstring if docstring.kind == Kind::Text => nothing(),
            expression => expression,
        },
        "string" if parts(raw).iter().all(|part| part.kind() != "interpolation") => {
            reader.string(raw)
        }
        "string_start" | "string_end" => nothing(),
        "string_content" => Node::leaf(Kind::Text, reader.text(raw)),
        "concatenated_string" => {
            let pieces = reader.children(raw);
            if pieces.iter().any(|piece| piece.kind != Kind::Text) {
                return Some(Node::new(Kind::Other, "string", pieces));
            }
            Node::leaf(
                Kind::Text,
                &pieces.iter().map(|piece| &*piece.text).collect::<String>(),
            )
        }
        "attribute" => reader.member(raw, "object", "attribute"),
        "keyword_argument" | "default_parameter" | "typed_default_parameter" => {
            reader.fields(Kind::Pair, raw, &["name", "value"])
        }
        "typed_parameter" | "decorator" | "with_item" | "as_pattern" | "case_pattern" => {
            reader.only(raw)
        }
        "list" | "tuple" | "set" | "dictionary" | "expression_list" | "pattern_list"
        | "tuple_pattern" => reader.list(Some(raw)),
        "comparison_operator" => binary(reader.field_text(raw, "operators"), reader.children(raw)),
        "conditional_expression" => {
            let [chosen, condition, otherwise] =
                <[Node; 3]>::try_from(reader.children(raw)).ok()?;
            Node::of(Kind::If, vec![condition, chosen, otherwise])
        }
        "function_definition" | "lambda" => reader.function(raw),
        "class_definition" => reader.group(raw, "name"),
        "decorated_definition" => {
            let mut decorators = reader.children(raw);
            let definition = decorators.pop().filter(|last| last.children.len() == 3)?;
            let mut children = definition.children.to_vec();
            children[0] = Node::of(Kind::List, decorators);
            definition.with_children(children)
        }
        "if_statement" => branches(reader, raw),
        "elif_clause" => reader.branch(raw),
        "match_statement" => {
            let subject = reader.field(raw, "subject");
            let clauses = parts(raw.child_by_field_name("body")?).into_iter();
            let cases = clauses.map(|clause| {
                case(
                    &subject,
                    vec![reader.only(clause)],
                    vec![reader.field(clause, "consequence")],
                )
            });
            block(cases.collect())
        }
        "for_statement" => reader.fields(Kind::Loop, raw, &["left", "right", "body"]),
        "try_statement" => Node::of(Kind::Try, reader.children(raw)),
        "except_clause" => {
            let mut caught = reader.children(raw);
            let body = caught.pop()?;
            Node::of(Kind::Catch, vec![Node::of(Kind::List, caught), body])
        }
        "with_statement" => {
            let managers = reader.list(parts(raw).first().copied());
            Node::of(Kind::With, vec![managers, reader.field(raw, "body")])
        }
        "assert_statement" => Node::of(Kind::Assert, vec![reader.only(raw)]),
        "import_statement" | "import_from_statement" => {
            Node::of(Kind::Import, reader.children(raw))
        }
        _ => return None,
    })
}

/// The `elif`s and the `else` stand side by side in the second branch, so a long chain is not deep.
fn branches(reader: &Reader, raw: Raw) -> Node {
    let mut cursor = raw.walk();
    let others = raw.children_by_field_name("alternative", &mut cursor);
    let otherwise = block(others.map(|clause| reader.read(clause)).collect());
    let (condition, body) = (
        reader.field(raw, "condition"),
        reader.field(raw, "consequence"),
    );
    Node::of(Kind::If, vec![condition, body, otherwise])
}
