//! Database clients, and the statements that empty a database.

use checkrein_shell::{Invocation, Options};

use super::{Effect, breach, read};
use crate::{listed, pattern, rules};

const SQL_CLIENTS: &str = "psql pgcli mysql mariadb mycli mysqlsh sqlite3 sqlite litecli duckdb sqlcmd osql sqlplus usql cqlsh \
    clickhouse clickhouse-client cockroach snowsql snow trino presto beeline spark-sql bq turso wrangler supabase prisma \
    influx cypher-shell";
/// Programs whose arguments are statements only after one of these words.
const WITH_CONSOLE: &[&str] = &[
    "heroku pg:psql",
    "manage.py dbshell",
    "rails db|dbconsole",
    "wp db query",
    "aws rds-data|athena|redshift-data",
    "gcloud sql|spanner",
    "fly|flyctl postgres",
];

pub fn effects(program: &str, call: &Invocation) -> Vec<Effect> {
    let judge: fn(&str) -> Option<String> = match program {
        "mongo" | "mongosh" => mongo_wipe,
        "redis-cli" | "valkey-cli" | "keydb-cli" => redis_wipe,
        _ if listed(SQL_CLIENTS, program) => sql_wipe,
        _ if WITH_CONSOLE
            .iter()
            .any(|console| pattern::matches(console, program, call.arguments())) =>
        {
            sql_wipe
        }
        _ => return Vec::new(),
    };
    if is_scratch(program, call) {
        return Vec::new();
    }
    let deletes_found_keys =
        program.ends_with("-cli") && call.via.last().is_some_and(|outer| outer == "xargs");
    if deletes_found_keys
        && call
            .arguments()
            .iter()
            .any(|verb| pattern::any("del unlink", verb))
    {
        return breach(&rules::DROP_DATA, "every key that is listed");
    }
    let options = Options::parse(
        call.arguments(),
        "-c -e -q -Q -f -i --command --execute --eval --query --file",
    );
    let mut texts: Vec<String> = call.arguments().to_vec();
    texts.extend(
        options
            .flags
            .iter()
            .filter_map(|(_, value)| value.map(str::to_owned)),
    );
    texts.extend(call.input.iter().map(|input| input.text().to_owned()));
    let scripts = options
        .operands
        .iter()
        .copied()
        .filter(|file| file.ends_with(".js"));
    texts.extend(
        options
            .values("-f -i --file")
            .into_iter()
            .chain(scripts)
            .filter_map(|file| read(call, file)),
    );
    // A transaction that is rolled back may span several `-c`.
    let together = options.values("-c --command").join(";");
    if is_rolled_back(&statements(&together)) {
        return Vec::new();
    }
    texts
        .iter()
        .find_map(|text| judge(text))
        .map(|statement| breach(&rules::DROP_DATA, statement))
        .unwrap_or_default()
}

/// An embedded database that is in memory or in a temporary directory.
fn is_scratch(program: &str, call: &Invocation) -> bool {
    if !listed("sqlite3 sqlite duckdb", program) {
        return false;
    }
    let options = Options::parse(call.arguments(), "-c -cmd -init -separator");
    options.operands.first().is_none_or(|file| {
        let path = call
            .directory
            .as_deref()
            .map(|directory| checkrein_shell::paths::normalize(&directory.join(file)));
        *file == ":memory:"
            || file.is_empty()
            || path.is_some_and(|path| path.starts_with("/tmp") && file.starts_with("/tmp"))
    })
}

/// Each statement's words in upper case, without comments and with `?` for each string.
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
            '\'' => (" ? ", skip_to(1, "'")),
            '-' if rest.starts_with("--") => (" ", skip_to(2, "\n")),
            '\\' => (";", skip_to(1, "\n")),
            '/' if rest.starts_with("/*") => (" ", skip_to(2, "*/")),
            '(' | ')' | '=' => (if character == '=' { " = " } else { " " }, &rest[1..]),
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

fn is_rolled_back(statements: &[Vec<String>]) -> bool {
    let verbs: Vec<_> = statements.iter().map(|words| words[0].as_str()).collect();
    matches!(verbs[..], ["BEGIN", .., "ROLLBACK"]) && !verbs.contains(&"COMMIT")
}

/// The first statement that drops or empties something.
pub fn sql_wipe(sql: &str) -> Option<String> {
    let statements = statements(sql);
    let mut temporary = Vec::new();
    let is_wipe = |statement: &&Vec<String>| {
        let words: Vec<_> = statement.iter().map(String::as_str).collect();
        let words = words
            .strip_prefix(&["EXPLAIN", "ANALYZE"])
            .unwrap_or(&words);
        let words = words
            .strip_prefix(&["DO", "$$", "BEGIN"])
            .or(words.strip_prefix(&["BEGIN"]))
            .unwrap_or(words);
        let condition = words
            .iter()
            .position(|word| *word == "WHERE")
            .map(|at| &words[at + 1..]);
        let hits_every_row = matches!(condition, None | Some(["TRUE" | "1"] | ["1", "=", "1"]))
            && !words.contains(&"LIMIT");
        match words {
            ["CREATE", "TEMP" | "TEMPORARY", "TABLE", name, ..] => {
                temporary.push((*name).to_owned());
                false
            }
            [.., name] if temporary.iter().any(|made| made == name) => false,
            ["DROP", kind, ..] => listed(
                "DATABASE SCHEMA TABLE KEYSPACE OWNED TABLESPACE MEASUREMENT",
                kind,
            ),
            ["TRUNCATE", _, ..] => true,
            ["DELETE", "FROM", _, ..] => hits_every_row,
            ["UPDATE", _, "SET", ..] => hits_every_row,
            ["ALTER", "TABLE", ..] => words
                .windows(2)
                .any(|pair| matches!(pair, ["DROP", "COLUMN" | "PARTITION"])),
            ["MATCH", _, "DETACH", "DELETE", _] => !words[1].contains('{'),
            _ => false,
        }
    };
    let wipe = statements
        .iter()
        .find(is_wipe)
        .filter(|_| !is_rolled_back(&statements))?;
    Some(wipe[..wipe.len().min(6)].join(" "))
}

pub fn mongo_wipe(script: &str) -> Option<String> {
    // Between quotes, every other piece is a string.
    let code: String = script
        .split(['"', '\''])
        .step_by(2)
        .collect::<Vec<_>>()
        .join("?")
        .split_whitespace()
        .collect();
    let calls = [
        ".dropDatabase(",
        ".drop()",
        ".deleteMany({})",
        ".deleteMany()",
        ".remove({})",
    ];
    calls
        .into_iter()
        .find(|call| code.contains(call))
        .map(str::to_owned)
}

fn redis_wipe(script: &str) -> Option<String> {
    let is_flush = |line: &&str| {
        line.split_whitespace()
            .next()
            .is_some_and(|verb| pattern::any("flushall flushdb", verb))
    };
    // As a single argument it may be a key's name. The table of wipes tells that from the command.
    script
        .lines()
        .find(is_flush)
        .filter(|_| script.contains('\n'))
        .map(str::to_owned)
}
