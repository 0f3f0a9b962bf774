//! Database clients, and the statements that empty a database.

use checkrein_base::globs;
use checkrein_shell::{Invocation, Options};

use super::code::Language;
use super::code::tokens::{self, Token};
use super::{Effect, breach, read, sql, test_stores};
use crate::pattern::Table;
use crate::{listed, rules};

const SQL_CLIENTS: &[&str] = &[
    "psql", "pgcli", "mysql", "mariadb", "mycli", "mysqlsh", "sqlite3", "sqlite", "litecli",
    "duckdb", "sqlcmd", "osql", "sqlplus", "usql", "cqlsh", "clickhouse", "clickhouse-client",
    "cockroach", "snowsql", "snow", "trino", "presto", "beeline", "spark-sql", "bq", "turso",
    "wrangler", "supabase", "prisma", "influx", "cypher-shell",
];
/// Programs whose arguments are statements only after one of these words.
static WITH_CONSOLE: Table = Table::new(&[
    "heroku pg:psql",
    "manage.py dbshell",
    "rails db|dbconsole",
    "wp db query",
    "aws rds-data|athena|redshift-data",
    "gcloud sql|spanner",
    "fly|flyctl postgres",
]);

pub fn effects(program: &str, call: &Invocation) -> Vec<Effect> {
    let judge: fn(&str) -> Option<String> = match program {
        "mongo" | "mongosh" => mongo_wipe,
        "redis-cli" | "valkey-cli" | "keydb-cli" => redis_wipe,
        _ if listed(SQL_CLIENTS, program) => sql::wipe,
        _ if WITH_CONSOLE.matches(program, call.arguments()) => sql::wipe,
        _ => return Vec::new(),
    };

    let deletes_found_keys = program.ends_with("-cli")
        && (call.via.last().is_some_and(|outer| outer == "xargs")
            || call
                .arguments()
                .iter()
                .any(|key| key.contains(checkrein_shell::hole::EVERY)));
    if deletes_found_keys
        && call
            .arguments()
            .iter()
            .any(|verb| globs::any(&["del", "unlink"], verb))
    {
        return breach(&rules::DROP_DATA, "every key that is listed");
    }
    let options = Options::parse(
        call.arguments(),
        &[
            "-c", "-e", "-q", "-Q", "-f", "-i", "--command", "--execute", "--eval", "--query",
            "--file",
        ],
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
            .values(&["-f", "-i", "--file"])
            .into_iter()
            .chain(scripts)
            .filter_map(|file| read(call, file)),
    );
    // A transaction that is rolled back may span several `-c`.
    let together = options.values(&["-c", "--command"]).join(";");
    if sql::is_rolled_back(&together) {
        return Vec::new();
    }
    let Some(statement) = texts.iter().find_map(|text| judge(text)) else {
        return Vec::new();
    };
    // From a test's database, a client can still drop another.
    if test_stores::is_named_by(program, call) && !statement.starts_with("DROP DATABASE") {
        return Vec::new();
    }
    if !listed(&["sqlite3", "sqlite", "duckdb"], program) {
        return breach(&rules::DROP_DATA, statement);
    }
    let file = Options::parse(call.arguments(), &["-c", "-cmd", "-init", "-separator"])
        .operands
        .into_iter()
        .next();
    file.filter(|file| !file.is_empty() && *file != ":memory:")
        .map(|file| Effect::Empty(file.to_owned(), statement))
        .into_iter()
        .collect()
}

fn mongo_wipe(script: &str) -> Option<String> {
    let without_strings = |token| match token {
        Token::Name(name) => name,
        Token::Mark('\n') => String::new(),
        Token::Mark(mark) => mark.to_string(),
        _ => "?".to_owned(),
    };
    let tokens = tokens::split(script, Language::JavaScript);
    let code: String = tokens.into_iter().map(without_strings).collect();
    let calls = [
        ".dropDatabase(", "dropDatabase:", ".drop()", ".deleteMany({})", ".deleteMany()",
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
            .is_some_and(|verb| globs::any(&["flushall", "flushdb"], verb))
    };
    if script.contains("redis.call") && globs::any(&["*flushall*", "*flushdb*"], script) {
        return Some("FLUSHALL".to_owned());
    }
    // As a single argument it may be a key's name. The table of wipes tells that from the command.
    script
        .lines()
        .find(is_flush)
        .filter(|_| script.contains('\n'))
        .map(str::to_owned)
}
