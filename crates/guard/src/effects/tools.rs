//! Tools that are known only by their name and their arguments, such as an MCP server's.

use checkrein_base::globs;
use serde_json::Value;

use super::code::{self, Language};
use super::{Change, Effect, breach, each, outward, sql};
use crate::rules;

const READS: &[&str] = &[
    "get", "list", "search", "find", "describe", "read", "show", "check", "preview", "explain",
    "validate", "lint", "analyze", "count", "fetch", "view", "export", "download",
];
const DESTROYS: &[&str] = &[
    "delete", "destroy", "drop", "purge", "wipe", "truncate", "terminate", "erase", "flush*",
    "prune", "rm", "rmdir", "nuke", "unpublish",
];
/// These destroy only when they are said of one of the `STORES`.
const EMPTIES: &[&str] = &["remove", "reset", "clear", "empty", "uninstall"];
const STORES: &[&str] = &[
    "database*", "db", "table*", "collection*", "index", "bucket*", "volume*", "project*", "repo",
    "repository", "branch", "cluster*", "data", "all", "file*", "directory", "folder", "trash",
    "user*", "chart", "migrate",
];
/// Whatever is deleted of these is put back in a moment.
const TRIFLES: &[&str] = &[
    "label*", "reaction*", "breakpoint*", "tab", "cookie*", "cache", "filter*", "assignee*",
    "reviewer*", "watch*", "highlight*", "selection", "drag", "down", "pending", "draft", "todo*",
    "console", "line*", "text", "symbol", "observation*", "browser", "session", "process",
    "shadow", "shape*", "terminal",
];
const DATABASES: &[&str] = &[
    "*sql*", "postgres*", "pg*", "mariadb", "db*", "database*", "supabase", "neon", "migration*",
    "bigquery", "snowflake", "clickhouse", "d1", "duckdb", "turso", "oracle", "redshift", "athena",
    "cockroach*", "planetscale", "databricks", "cypher", "query",
];
const PATH_KEYS: &[&str] = &[
    "path", "paths", "*_path", "*Path", "file", "files", "filename", "directory", "dir", "source",
    "uri",
];
/// With one of these, a path is not one on this machine.
const REMOTE_KEYS: &[&str] = &[
    "owner", "repo", "repository", "bucket*", "host*", "server*", "url", "project_id",
    "container*", "sandbox*", "pod*",
];

pub struct ToolCall<'a> {
    /// Of the whole name, the server's included, in lower case.
    words: Vec<String>,
    /// How many of them are the server's.
    server_words: usize,
    input: &'a Value,
}

impl<'a> ToolCall<'a> {
    pub fn new(name: &str, input: &'a Value) -> Self {
        let server = name.rsplit_once("__").map_or("", |(server, _)| server);
        Self {
            words: words_of(name),
            server_words: words_of(server).len(),
            input,
        }
    }

    /// Whether the tool's own name has one of the words.
    pub fn says(&self, words: &[&str]) -> bool {
        self.words[self.server_words..]
            .iter()
            .any(|word| globs::any(words, word))
    }

    /// Whether it has a word for reading before any for destroying, as `list_deleted` does.
    fn only_reads(&self) -> bool {
        let mut verbs = self.words[self.server_words..].iter();
        let verb = verbs.find(|word| {
            [READS, DESTROYS, EMPTIES]
                .iter()
                .any(|verbs| globs::any(verbs, word))
        });
        verb.is_some_and(|verb| globs::any(READS, verb)) && !self.says(&["and"])
    }

    fn values(&self, keys: &[&str]) -> Vec<&'a Value> {
        // Some servers wrap their arguments in one object.
        let objects = [self.input].into_iter().chain(
            self.input
                .as_object()
                .into_iter()
                .flat_map(|members| members.values()),
        );
        let members = objects.filter_map(Value::as_object).flatten();
        members
            .filter(|(key, _)| globs::any(keys, key))
            .map(|(_, value)| value)
            .collect()
    }

    fn texts(&self, keys: &[&str]) -> Vec<&'a str> {
        let items = |value: &'a Value| {
            value
                .as_array()
                .map_or(std::slice::from_ref(value), Vec::as_slice)
        };
        self.values(keys)
            .into_iter()
            .flat_map(items)
            .filter_map(Value::as_str)
            .collect()
    }

    pub fn text(&self, keys: &[&str]) -> Option<&'a str> {
        self.texts(keys).into_iter().next()
    }

    fn is_set(&self, keys: &[&str], wanted: bool) -> bool {
        self.values(keys).iter().any(|value| {
            **value == wanted || value.as_str().and_then(|text| text.parse().ok()) == Some(wanted)
        })
    }

    pub fn is_local(&self) -> bool {
        self.values(REMOTE_KEYS).is_empty()
    }

    pub fn paths(&self) -> Vec<&'a str> {
        let paths = self.texts(PATH_KEYS).into_iter();
        paths
            .map(|path| path.trim_start_matches("file://"))
            .collect()
    }

    /// The lines that it gives to a shell.
    pub fn commands(&self) -> Vec<&'a str> {
        let mut commands = self.texts(&["command", "commands", "cmd", "*_command", "command*line"]);
        if self.says(&["shell", "bash", "terminal"])
            || self
                .text(&["language", "lang"])
                .is_some_and(|name| globs::any(&["*sh", "shell"], name))
        {
            commands.extend(self.texts(&["script", "code", "input", "text"]));
        }
        commands.retain(|_| !self.only_reads());
        commands
    }

    /// The pattern, if it prints the lines of files that match one.
    pub fn search(&self) -> Option<&'a str> {
        let only_names = self
            .text(&["output_mode"])
            .map_or(self.words == ["grep"], |mode| mode != "content");
        self.text(&["pattern", "query", "regex"])
            .filter(|_| self.says(&["grep", "ripgrep"]) && !only_names)
    }

    pub fn directory(&self) -> Option<&'a str> {
        self.text(&["cwd", "workdir", "working*dir*"])
    }

    pub fn effects(&self) -> Vec<Effect> {
        if self.is_set(&["dry*run", "preview"], true) {
            return Vec::new();
        }
        let mut effects = self.statements();
        let quoted = checkrein_shell::quote(
            &self
                .texts(&["args", "arguments"])
                .into_iter()
                .map(str::to_owned)
                .collect::<Vec<_>>(),
        );
        effects.extend(self.commands().iter().map(|command| {
            Effect::Shell(format!(
                "{command}{}{quoted}",
                if quoted.is_empty() { "" } else { " " }
            ))
        }));
        effects.extend(self.as_command().map(Effect::Shell));
        if self.only_reads() {
            return effects;
        }
        if let Some(text) = self
            .text(&["code"])
            .filter(|_| self.says(&["run", "exec*", "eval*"]) && self.is_local())
        {
            let is_script = self
                .words
                .iter()
                .any(|word| globs::any(&["js", "javascript", "node", "browser"], word));
            effects.extend(code::effects(
                text,
                if is_script {
                    Language::JavaScript
                } else {
                    Language::Python
                },
                &[],
            ));
        }
        effects.extend(self.file_changes().unwrap_or_else(|| self.by_name()));
        effects
    }

    /// For a server that stands in for one program, that program's command line.
    fn as_command(&self) -> Option<String> {
        let serves = |program: &str| self.words.iter().any(|word| word == program);
        if serves("git") && self.says(&["reset"]) && self.text(&["mode"]) == Some("hard") {
            return Some("git reset --hard".to_owned());
        }
        let program = ["redis", "kubectl", "docker", "terraform", "gcloud"]
            .into_iter()
            .find(|program| serves(program))?;
        Some(format!(
            "{} {}",
            program.replace("redis", "redis-cli"),
            self.commands().first()?
        ))
    }

    fn statements(&self) -> Vec<Effect> {
        let mut statements = self.texts(&["sql", "sql_*", "*_sql", "*statement*"]);
        let is_database = self.words.iter().any(|word| globs::any(DATABASES, word));
        if is_database && !self.says(&["search", "doc*"]) {
            statements.extend(self.texts(&["query", "queries", "q", "script", "command"]));
        }
        let wipe = statements
            .into_iter()
            .filter(|_| !self.says(&["explain", "validate", "lint", "format"]))
            .find_map(sql::wipe);
        wipe.map(|statement| breach(&rules::DROP_DATA, statement))
            .unwrap_or_default()
    }

    /// `None` if it is no tool for files on this machine.
    fn file_changes(&self) -> Option<Vec<Effect>> {
        let is_for_files = self
            .words
            .iter()
            .any(|word| globs::any(&["file*", "fs", "dir*", "folder*", "path*", "block"], word));
        let paths: Vec<_> = self.paths().into_iter().map(from_home).collect();
        if !is_for_files || !self.is_local() || paths.is_empty() {
            return None;
        }
        let destination = self
            .text(&["destination*", "dest", "to", "target*", "new*path"])
            .map(from_home);
        let appends = self.says(&["edit", "append", "insert", "patch", "replace"])
            || self.text(&["mode"]) == Some("append");
        let change = match &destination {
            _ if self.says(DESTROYS) || self.says(&["remove"]) => {
                if self.says(&["dir*", "folder*"])
                    || !self.says(&["file"])
                    || self.is_set(&["recursive"], true)
                {
                    Change::DeleteTree
                } else {
                    Change::Delete
                }
            }
            Some(destination) if self.says(&["move", "rename"]) => {
                Change::MoveTo(destination.clone())
            }
            Some(destination) if self.says(&["copy"]) => {
                return Some(each([destination.as_str()], Change::Replace(None)));
            }
            _ if appends => Change::Append(None),
            _ if self.says(&["dir*", "folder*"]) => return Some(Vec::new()),
            _ if self.says(&["write", "create", "save", "put", "overwrite", "update"]) => {
                Change::Replace(None)
            }
            _ => return Some(Vec::new()),
        };
        let mut effects = each(destination.as_deref(), Change::Replace(None));
        effects.extend(each(
            paths
                .iter()
                .filter(|path| Some(*path) != destination.as_ref())
                .map(String::as_str),
            change,
        ));
        Some(effects)
    }

    /// A host's own tools that delete, such as the one for its timers, delete only what the agent made.
    fn by_name(&self) -> Vec<Effect> {
        let acts = |words| {
            self.says(words)
                || self
                    .texts(&["action", "operation", "method"])
                    .iter()
                    .any(|action| globs::any(words, action))
        };
        let is_public = self.is_set(&["private"], false)
            || self.is_set(&["public"], true)
            || self.text(&["visibility"]) == Some("public");
        let names_production = self
            .texts(&["target", "env*", "stage", "context"])
            .into_iter()
            .any(outward::is_production);
        let rule = if self.words.first().is_none_or(|word| word != "mcp") {
            return Vec::new();
        } else if (acts(DESTROYS) || (acts(EMPTIES) && self.says(STORES)))
            && !self.says(TRIFLES)
            && self.values(&["pid"]).is_empty()
        {
            &rules::DESTRUCTIVE_TOOL
        } else if is_public && self.says(&["repo*", "gist", "visibility", "bucket", "project"]) {
            &rules::MAKE_PUBLIC
        } else if self.says(&["deploy*", "promote"])
            && (names_production
                || self.is_set(&["prod*"], true)
                || self.says(&["prod", "production"]))
        {
            &rules::DEPLOY
        } else if (self.says(&["publish"]) && self.says(&["package", "release", "crate", "site"]))
            || (self.says(&["create"]) && self.says(&["release"]) && !self.is_set(&["draft"], true))
        {
            &rules::PUBLISH
        } else {
            return Vec::new();
        };
        breach(rule, "")
    }
}

fn from_home(path: &str) -> String {
    match path.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => format!("{}{rest}", super::HOME),
        _ => path.to_owned(),
    }
}

/// `mcp__db__dropTable` has `mcp`, `db`, `drop` and `table`.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() {
            letter
        } else {
            ' '
        });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}
