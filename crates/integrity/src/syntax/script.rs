//! JavaScript and TypeScript.

use super::{Kind, Node, Raw, Reader, block, case, nothing, parts};

pub fn read(reader: &Reader, raw: Raw) -> Option<Node> {
    Some(match raw.kind() {
        "string" => reader.string(raw),
        "template_string"
            if parts(raw)
                .iter()
                .all(|part| part.kind() != "template_substitution") =>
        {
            reader.string(raw)
        }
        "string_fragment" => Node::leaf(Kind::Text, reader.text(raw)),
        "regex" => Node::leaf(Kind::Text, reader.text(raw).trim_matches('/')),
        "member_expression" => reader.member(raw, "object", "property"),
        "new_expression" => reader.call(raw, "constructor"),
        "array" | "object" | "array_pattern" | "object_pattern" => reader.list(Some(raw)),
        "as_expression" | "satisfies_expression" | "non_null_expression" => reader.only(raw),
        "required_parameter" | "optional_parameter" => match raw.child_by_field_name("value") {
            Some(_) => reader.fields(Kind::Pair, raw, &["pattern", "value"]),
            None => reader.field(raw, "pattern"),
        },
        "function_declaration"
        | "function_expression"
        | "generator_function_declaration"
        | "generator_function"
        | "arrow_function"
        | "method_definition" => reader.function(raw),
        "class_declaration" | "abstract_class_declaration" => reader.group(raw, "name"),
        "lexical_declaration" | "variable_declaration" => block(reader.children(raw)),
        "variable_declarator" => reader.assign(raw, "name", "value"),
        "export_statement" if raw.child_by_field_name("declaration").is_some() => {
            reader.field(raw, "declaration")
        }
        "import_statement" => Node::of(Kind::Import, reader.children(raw)),
        "for_in_statement" => reader.fields(Kind::Loop, raw, &["left", "right", "body"]),
        "for_statement" => {
            let header =
                reader.fields(Kind::Other, raw, &["initializer", "condition", "increment"]);
            Node::of(
                Kind::Loop,
                vec![nothing(), header, reader.field(raw, "body")],
            )
        }
        "try_statement" => Node::of(Kind::Try, reader.children(raw)),
        "catch_clause" => Node::of(
            Kind::Catch,
            vec![reader.list(None), reader.field(raw, "body")],
        ),
        "switch_statement" => switch(reader, raw)?,
        _ => return None,
    })
}

fn switch(reader: &Reader, raw: Raw) -> Option<Node> {
    let subject = reader.field(raw, "value");
    let (mut cases, mut values) = (Vec::new(), Vec::new());
    for clause in parts(raw.child_by_field_name("body")?) {
        let mut body = reader.children(clause);
        if clause.kind() == "switch_case" && !body.is_empty() {
            values.push(body.remove(0));
        }
        // An empty case falls through to the next.
        if !body.is_empty() {
            body.retain(|statement| !statement.is(Kind::Leave, "break"));
            cases.push(case(&subject, std::mem::take(&mut values), body));
        }
    }
    Some(block(cases))
}
