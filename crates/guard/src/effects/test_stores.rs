//! Databases, containers and clouds that exist for tests, and so are emptied all the time.

use checkrein_base::globs;
use checkrein_shell::{Invocation, Options, listed};

/// A plain `test` is not here: it is many a client's default, and fills with real data.
const DATABASE_NAMES: &[&str] = &[
    "*_test", "*-test", "test_*", "testdb", "*_testing", "*_e2e", "scratch*", "tmp_*",
];
const NAME_PARTS: &[&str] = &["test", "tests", "testing", "e2e", "scratch"];
const CLIENT_OPTIONS: &[&str] = &[
    "-d", "-D", "-U", "-u", "-h", "-c", "-e", "-f", "--dbname", "--database", "--username",
    "--user", "--host", "--command", "--execute", "--eval", "--file",
];

/// For a database's name, or its URL.
pub fn is_test_database(name: &str) -> bool {
    let address = name.split('?').next().unwrap_or(name);
    let last = address.rsplit('/').next().unwrap_or(address);
    (globs::any(DATABASE_NAMES, last) && !last.contains(['.', ' ']))
        || globs::any(&["file:/tmp/*", "sqlite:*/tmp/*", "*:memory:"], address)
}

/// Whether the call says that it acts on such a store.
pub fn is_named_by(program: &str, call: &Invocation) -> bool {
    let values = |names: &[&str]| Options::parse(call.arguments(), names).values(names);
    let has_test_name = |names: &[&str]| {
        let is_test = |name: &&str| {
            let mut parts = name.split(|letter: char| !letter.is_ascii_alphanumeric());
            parts.any(|part| listed(NAME_PARTS, part))
        };
        values(names).last().is_some_and(is_test)
    };
    let is_set = |name: &str| {
        let given = |word: &String| word.strip_prefix(name) == Some("=test");
        matches!(call.variable(name), Some("test" | "testing"))
            || call.arguments().iter().any(given)
    };
    match program {
        "psql" | "pg_restore" | "dropdb" | "mysql" | "mariadb" | "mysqladmin" | "mongo"
        | "mongosh" => {
            let options = Options::parse(call.arguments(), CLIENT_OPTIONS);
            let named = options.value(&["-d", "-D", "--dbname", "--database"]);
            named
                .or(options.operands.last().copied())
                .is_some_and(is_test_database)
        }
        "docker" | "docker-compose" | "podman" | "podman-compose" => {
            has_test_name(&["-p", "--project-name"])
                || (has_test_name(&["-f", "--file"])
                    && values(&["-f", "--file"]).len() == 1
                    && call.arguments().iter().any(|word| word == "down"))
        }
        "kind" | "minikube" => has_test_name(&["--name", "-p", "--profile"]),
        "aws" => values(&["--endpoint-url"])
            .iter()
            .any(|address| globs::any(&["*//localhost*", "*//127.0.0.1*"], address)),
        "wrangler" => call.arguments().iter().any(|word| word == "--local"),
        // Without `.env.testing`, Laravel falls back on the database in `.env`.
        "artisan" | "sail" => {
            let has = |name| {
                call.directory
                    .as_ref()
                    .is_some_and(|directory| directory.join(name).exists())
            };
            (has_test_name(&["--env"]) || is_set("APP_ENV"))
                && (has(".env.testing") || !has(".env"))
        }
        "console" => has_test_name(&["--env", "-e"]) || is_set("APP_ENV"),
        "sequelize" | "sequelize-cli" | "knex" => has_test_name(&["--env"]) || is_set("NODE_ENV"),
        _ => {
            is_set("RAILS_ENV")
                || is_set("MIX_ENV")
                || call.variable("DATABASE_URL").is_some_and(is_test_database)
        }
    }
}
