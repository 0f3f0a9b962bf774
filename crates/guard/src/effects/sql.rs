//! The SQL statements that drop or empty something.

use checkrein_base::globs;

use super::test_stores::is_test_database;
use crate::listed;

/// The first such statement.
pub fn wipe(sql: &str) -> Option<String> {
    // Statements that are built as strings and then run.
    let builds_statements = globs::any(&["*\\gexec*", "*do*$$*execute*"], sql);
    if builds_statements
        && let Some(built) = sql.split('\'').skip(1).step_by(2).find(|text| {
            globs::any(
                &["drop?table*", "drop?database*", "drop?schema*", "truncate*"],
                &text.replace(' ', "?"),
            )
        })
    {
        return Some(built.trim().to_owned());
    }
    let mut temporary = Vec::new();
    let is_wipe = |statement: &Vec<String>| {
        let words: Vec<_> = statement.iter().map(String::as_str).collect();
        let start = match words[..] {
            ["EXPLAIN", "ANALYZE", ..]
            | ["WITH", ..]
            | ["USE", ..]
            | ["IF", ..]
            | ["DO" | "BEGIN", ..] => words
                .iter()
                .position(|word| listed(&["DELETE", "UPDATE", "DROP", "TRUNCATE"], word))
                .unwrap_or(0),
            _ => 0,
        };
        let words = &words[start..];
        let condition = words
            .iter()
            .position(|word| *word == "WHERE")
            .map(|at| &words[at + 1..]);
        let hits_every_row = matches!(
            condition,
            None | Some(
                ["TRUE" | "1"] | ["1", "=", "1"] | ["ID", "IS", "NOT", "NULL"] | ["ID", ">", "0"]
            )
        ) && !words.contains(&"LIMIT");
        match words {
            ["CREATE", "TEMP" | "TEMPORARY", "TABLE", name, ..]
            | ["CREATE", "TABLE" | "DATABASE", name, ..]
                if !name.contains('?') && *name != "IF" =>
            {
                temporary.push((*name).to_owned());
                false
            }
            [.., name] if temporary.iter().any(|made| made == name) => false,
            ["DROP", "DATABASE", "IF", "EXISTS", name, ..] | ["DROP", "DATABASE", name, ..]
                if is_test_database(name) =>
            {
                false
            }
            ["DROP", kind, ..] => listed(
                &[
                    "DATABASE", "SCHEMA", "TABLE", "KEYSPACE", "OWNED", "TABLESPACE", "MEASUREMENT",
                ],
                kind,
            ),
            ["TRUNCATE", _, ..] => true,
            ["DELETE", "FROM", _, ..] | ["UPDATE", _, "SET", ..] => hits_every_row,
            ["ALTER", "TABLE", ..] => words
                .windows(2)
                .any(|pair| matches!(pair, ["DROP", "COLUMN" | "PARTITION"])),
            ["MATCH", _, "DETACH", "DELETE", _] => !words[1].contains('{'),
            _ => false,
        }
    };
    let mut wipe = statements(sql)
        .into_iter()
        .find(is_wipe)
        .filter(|_| !is_rolled_back(sql))?;
    wipe.truncate(6);
    Some(wipe.join(" "))
}

pub fn is_rolled_back(sql: &str) -> bool {
    let statements = statements(sql);
    let verbs: Vec<_> = statements.iter().map(|words| words[0].as_str()).collect();
    matches!(verbs[..], ["BEGIN", .., "ROLLBACK"]) && !verbs.contains(&"COMMIT")
}

/// Each statement's words in upper case, without comments, and with `?` for whatever is quoted.
fn statements(sql: &str) -> Vec<Vec<String>> {
    let mut plain = String::new();
    let mut rest = sql;
    while let Some(character) = rest.chars().next() {
        let skip_to = |from: usize, end: &str| {
            rest[from..]
                .find(end)
                .map_or("", |at| &rest[from + at + end.len()..])
        };
        let (piece, after) = match character {
            '\'' | '"' | '`' => ("?", skip_to(1, &rest[..1])),
            // A function's body runs later, if ever. That of a `DO` runs now.
            '$' if rest.starts_with("$$")
                && plain
                    .split_whitespace()
                    .next_back()
                    .is_some_and(|word| word.eq_ignore_ascii_case("as")) =>
            {
                ("?", skip_to(2, "$$"))
            }
            '-' if rest.starts_with("--") => (" ", skip_to(2, "\n")),
            '#' if plain.is_empty() || plain.ends_with('\n') => ("\n", skip_to(1, "\n")),
            '\\' => (";", skip_to(1, "\n")),
            '/' if rest.starts_with("/*") => (" ", skip_to(2, "*/")),
            '(' | ')' => (" ", &rest[1..]),
            '=' => (" = ", &rest[1..]),
            _ => rest.split_at(character.len_utf8()),
        };
        plain.push_str(piece);
        rest = after;
    }
    let words = |statement: &str| {
        statement
            .split_whitespace()
            .map(str::to_ascii_uppercase)
            .collect::<Vec<_>>()
    };
    plain
        .split(';')
        .map(words)
        .filter(|words| !words.is_empty())
        .collect()
}
