use super::{Kind, Node, Raw, Reader, binary, block, case, nothing, parts};

pub fn read(reader: &Reader, raw: Raw) -> Option<Node> {
    Some(match raw.kind() {
        "interpreted_string_literal" | "raw_string_literal" | "rune_literal" => reader.string(raw),
        "selector_expression" => reader.member(raw, "operand", "field"),
        "composite_literal" => reader.field(raw, "body"),
        "literal_value" => reader.list(Some(raw)),
        "literal_element" => reader.only(raw),
        "keyed_element" => reader.fields(Kind::Pair, raw, &["key", "value"]),
        "expression_list" if parts(raw).len() == 1 => reader.only(raw),
        "expression_list" => reader.list(Some(raw)),
        "function_declaration" | "method_declaration" | "func_literal" => reader.function(raw),
        "parameter_declaration" => {
            let mut cursor = raw.walk();
            let names = raw.children_by_field_name("name", &mut cursor);
            Node::of(Kind::List, names.map(|name| reader.read(name)).collect())
        }
        "type_spec" => {
            let body = block(vec![reader.field(raw, "type")]);
            let children = vec![reader.list(None), reader.list(None), body];
            Node::new(Kind::Group, reader.field_text(raw, "name"), children)
        }
        "statement_list" | "var_declaration" | "var_spec_list" | "const_declaration"
        | "type_declaration" => reader.block(Some(raw)),
        "var_spec" | "const_spec" => reader.assign(raw, "name", "value"),
        "short_var_declaration" => reader.assign(raw, "left", "right"),
        "assignment_statement" => {
            let sides = vec![reader.field(raw, "left"), reader.field(raw, "right")];
            match reader.field_text(raw, "operator") {
                // The text tells it from a declaration.
                "=" => Node::new(Kind::Assign, "=", sides),
                operator => binary(operator, sides),
            }
        }
        "import_declaration" => Node::of(Kind::Import, reader.children(raw)),
        "if_statement" => {
            let line = reader.first_line + raw.start_position().row;
            block(vec![
                reader.field(raw, "initializer"),
                Node {
                    line,
                    ..reader.branch(raw)
                },
            ])
        }
        "for_statement" => {
            let header = *parts(raw).first()?;
            let (variable, range) = match header.kind() {
                "range_clause" => (reader.field(header, "left"), reader.field(header, "right")),
                "block" => (nothing(), nothing()),
                _ => (nothing(), reader.read(header)),
            };
            Node::of(Kind::Loop, vec![variable, range, reader.field(raw, "body")])
        }
        "expression_switch_statement" => switch(reader, raw),
        _ => return None,
    })
}

fn switch(reader: &Reader, raw: Raw) -> Node {
    let subject = reader.field(raw, "value");
    let mut statements = vec![reader.field(raw, "initializer")];
    for clause in parts(raw)
        .into_iter()
        .filter(|part| part.kind().ends_with("_case"))
    {
        let mut body = reader.children(clause);
        let labels = usize::from(clause.kind() == "expression_case").min(body.len());
        let values = body.drain(..labels).collect();
        statements.push(case(&subject, values, body));
    }
    block(statements)
}
