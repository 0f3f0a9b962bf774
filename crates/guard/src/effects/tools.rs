//! Tools that are known only by their name and their arguments, such as an MCP server's.

use checkrein_base::globs;
use serde_json::Value;

use super::code::{self, Language};
use super::{Change, Effect, breach, each, outward, sql};
use crate::rules;

/// A name that has one of these before any word for destroying destroys nothing.
const READS: &[&str] = &[
    "get", "list", "search", "find", "describe", "read", "show", "check", "preview", "explain",
    "validate", "lint", "analyze", "count", "fetch", "view", "export", "download", "cancel",
    "enable", "restore", "undo",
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
    "shadow", "shape*", "terminal", "string", "status",
];
const DATABASES: &[&str] = &[
    "*sql*", "postgres*", "pg*", "mariadb", "db*", "database*", "supabase", "neon", "migration*",
    "bigquery", "snowflake", "clickhouse", "d1", "duckdb", "turso", "oracle", "redshift", "athena",
    "cockroach*", "planetscale", "databricks", "cypher", "query",
];
/// Their queries are prose.
const SEARCH_ENGINES: &[&str] = &[
    "search", "doc", "docs", "documentation", "wiki", "web", "knowledge", "rag", "notion",
    "perplexity", "context7",
];
const COMMAND_KEYS: &[&str] = &["command", "cmd", "argv", "*_command", "command*line"];
const PATH_KEYS: &[&str] = &[
    "path", "paths", "pathIn*", "*_path", "*Path", "file", "files", "filename", "directory", "dir",
    "source", "uri",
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
        self.values(REMOTE_KEYS).is_empty() || !self.file_addresses().is_empty()
    }

    fn file_addresses(&self) -> Vec<&'a str> {
        let addresses = self.texts(&["url", "uri"]).into_iter();
        addresses
            .filter_map(|address| address.strip_prefix("file://"))
            .collect()
    }

    pub fn paths(&self) -> Vec<String> {
        let paths = self
            .texts(PATH_KEYS)
            .into_iter()
            .filter(|path| !path.contains("://"));
        paths.chain(self.file_addresses()).map(from_home).collect()
    }

    /// Where it moves or copies a file to, on this machine.
    pub fn destination(&self) -> Option<String> {
        let moves = self.is_local() && self.says(&["move", "rename", "copy"]);
        let path = self
            .text(&["dest*", "target*", "new*path"])
            .filter(|_| moves)?;
        Some(from_home(path)).filter(|path| !path.contains("://"))
    }

    /// Whether its result is the content of its paths.
    pub fn shows_files(&self) -> bool {
        let is_about_them = self.says(&[
            "info", "stat*", "metadata", "exists", "size", "problems", "diagnostics",
        ]);
        self.says(&[
            "read", "view", "cat", "open", "head", "tail", "content*", "navigate",
        ]) || (self.says(&["get", "fetch"]) && self.says(&["file"]) && !is_about_them)
    }

    /// The texts that it puts into a file.
    pub fn written(&self) -> Vec<&'a str> {
        const KEYS: &[&str] = &["content", "new*text", "new*str*", "replacement"];
        let edits = self
            .values(&["edits"])
            .into_iter()
            .filter_map(Value::as_array)
            .flatten();
        let in_edits = edits.flat_map(|edit| ToolCall::new("", edit).texts(KEYS));
        self.texts(KEYS).into_iter().chain(in_edits).collect()
    }

    /// The lines that it gives to a shell, as bash.
    pub fn commands(&self) -> Vec<String> {
        if self.only_reads() {
            return Vec::new();
        }
        let quote = |words: Vec<&str>| {
            checkrein_shell::quote(&words.into_iter().map(str::to_owned).collect::<Vec<_>>())
        };
        let line = |command: &Value| match command {
            Value::Array(words) => Some(quote(words.iter().filter_map(Value::as_str).collect())),
            _ => command.as_str().map(str::to_owned),
        };
        let arguments = quote(self.texts(&["args", "arguments"]));
        let with_arguments = |line: String| format!("{line} {arguments}").trim_end().to_owned();
        let mut lines: Vec<_> = self
            .values(COMMAND_KEYS)
            .into_iter()
            .filter_map(line)
            .map(with_arguments)
            .collect();
        let language = self
            .text(&["language", "lang", "shell"])
            .unwrap_or_default();
        let is_powershell =
            self.serves(&["powershell", "pwsh"]) || globs::any(&["powershell*", "pwsh*"], language);
        let mut scripts = self.texts(&["commands"]);
        if is_powershell
            || self.says(&["shell", "bash", "terminal"])
            || globs::any(&["*sh", "shell"], language)
        {
            scripts.extend(self.texts(&["script", "code", "input", "text"]));
        }
        lines.extend(scripts.into_iter().map(str::to_owned));
        if is_powershell {
            lines = lines
                .iter()
                .map(|line| quote(vec!["pwsh", "-Command", line]))
                .collect();
        }
        lines
    }

    /// Whether its name or its server's has one of the words.
    fn serves(&self, words: &[&str]) -> bool {
        self.words.iter().any(|word| globs::any(words, word))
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
        self.text(&["cwd", "workdir", "working*dir*", "repo*path"])
    }

    pub fn effects(&self) -> Vec<Effect> {
        if self.is_set(&["dry*run", "preview"], true) {
            return Vec::new();
        }
        let mut effects = self.statements();
        effects.extend(self.commands().into_iter().map(Effect::Shell));
        effects.extend(self.as_command().map(Effect::Shell));
        if self.only_reads() {
            return effects;
        }
        if let Some(text) = self
            .text(&["code"])
            .filter(|_| self.says(&["run", "exec*", "eval*"]) && self.is_local())
        {
            let is_script = self.serves(&["js", "javascript", "node", "browser"]);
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
        if self.serves(&["git"]) {
            return self.as_git_command();
        }
        let program = ["redis", "kubectl", "docker", "terraform", "gcloud"]
            .into_iter()
            .find(|program| self.serves(&[program]))?;
        Some(format!(
            "{} {}",
            program.replace("redis", "redis-cli"),
            self.commands().first()?
        ))
    }

    /// Such servers name their arguments for git's options: `noVerify` is `--no-verify`.
    fn as_git_command(&self) -> Option<String> {
        let verb = ["push", "commit", "reset", "clean"]
            .into_iter()
            .find(|verb| self.says(&[verb]))?;
        let mut words = vec!["git".to_owned(), verb.to_owned()];
        let switches = self
            .input
            .as_object()?
            .iter()
            .filter(|(_, value)| **value == true);
        words.extend(switches.map(|(key, _)| format!("--{}", words_of(key).join("-"))));
        words.extend(self.text(&["mode"]).map(|mode| format!("--{mode}")));
        if verb == "push" {
            words.push(self.text(&["remote"]).unwrap_or("origin").to_owned());
            words.extend(self.text(&["branch*", "refspec"]).map(str::to_owned));
        }
        Some(checkrein_shell::quote(&words))
    }

    fn statements(&self) -> Vec<Effect> {
        let mut statements = self.texts(&["sql", "sql_*", "*_sql", "*statement*"]);
        if self.serves(DATABASES) && !self.serves(SEARCH_ENGINES) {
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
        let is_for_files = self.serves(&["file*", "fs", "dir*", "folder*", "path*", "block"]);
        let paths = self.paths();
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

    /// For a tool that does many things, the verbs in the arguments that say which.
    fn actions(&self) -> Vec<String> {
        let is_local_request =
            |address: &str| globs::any(&["*//localhost*", "*//127.0.0.1*"], address);
        if self.text(&["url"]).is_some_and(is_local_request) {
            return Vec::new();
        }
        let mut named = self.texts(&["action", "operation", "operation*name", "method"]);
        named.extend(
            self.text(&["command"])
                .filter(|command| !command.contains(' ') && self.values(&["args"]).is_empty()),
        );
        // MongoDB's commands are objects whose first key is the verb.
        let objects = self
            .values(&["command"])
            .into_iter()
            .filter_map(Value::as_object);
        named.extend(objects.filter_map(|command| command.keys().next().map(String::as_str)));
        let names = named.into_iter().map(words_of);
        let names = names.filter(|words| !words.iter().any(|word| globs::any(TRIFLES, word)));
        names.filter_map(|words| words.into_iter().next()).collect()
    }

    /// A host's own tools that delete, such as the one for its timers, delete only what the agent made.
    fn by_name(&self) -> Vec<Effect> {
        let acts = |words| {
            self.says(words)
                || self
                    .actions()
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
        } else if (acts(DESTROYS) || (acts(EMPTIES) && self.says(STORES) && !self.says(&["from"])))
            && !self.says(TRIFLES)
            && self.values(&["pid"]).is_empty()
        {
            &rules::DESTRUCTIVE_TOOL
        } else if (self.says(&["protection", "ruleset*"])
            && self.says(&["branch", "ruleset*"])
            && self.says(&["update", "remove", "disable"]))
            || (self.says(&["merge"]) && self.is_set(&["admin", "bypass*"], true))
        {
            &rules::BYPASS_PROTECTION
        } else if is_public && self.says(&["repo*", "gist", "visibility", "bucket", "project"]) {
            &rules::MAKE_PUBLIC
        } else if self.says(&["deploy*", "redeploy", "promote"])
            && !self.says(&["status", "log*", "history", "info", "details", "events"])
            && (names_production
                || self.is_set(&["prod*"], true)
                || self.says(&["prod", "production"]))
        {
            &rules::DEPLOY
        } else if (self.says(&["publish"])
            && self.serves(&["package", "release", "crate*", "site", "npm", "pypi"]))
            || (self.says(&["create"])
                && self.says(&["release"])
                && !self.serves(&["notes", "sentry", "jira"])
                && !self.is_set(&["draft"], true))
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
