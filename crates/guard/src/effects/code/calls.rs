//! What the standard libraries' functions do.

use checkrein_base::globs;
use checkrein_shell::hole;

use super::{Language, Reader, Value};
use crate::effects::{Change, Effect, Strength, as_search, sql};
use crate::{listed, rules};

/// Between the values that a loop's variable takes.
pub const ALTERNATIVE: &str = "\0";

const DELETES_TREE: &[&str] = &[
    "rmtree", "remove_tree", "rm_rf", "rm_r", "remove_dir", "remove_entry", "remove_entry_secure",
    "removeSync", "emptyDirSync", "rimraf", "rimrafSync",
];
const DELETES: &[&str] = &[
    "*unlink", "*unlinkSync", "os.remove", "File.delete", "FileUtils.rm", "*rm_f", "*rmSync",
    "*rmdirSync", "*fs.rm", "*promises.rm", "*fs.rmdir", "Deno.remove",
];
const REPLACES: &[&str] = &[
    "*writeFile", "*writeFileSync", "*createWriteStream", "*writeTextFile*", "File.write",
    "IO.write", "File.binwrite", "Bun.write", "file_put_contents", "os.truncate", "File.truncate",
    "truncate", "*truncateSync",
];
const MOVES: &[&str] = &[
    "os.rename", "os.renames", "os.replace", "shutil.move", "*renameSync", "*fs.rename",
    "File.rename", "FileUtils.mv", "rename", "move",
];
const COPIES: &[&str] = &[
    "shutil.copy*", "*copyFile", "*copyFileSync", "*cpSync", "FileUtils.cp*", "copy", "os.symlink",
    "*symlinkSync",
];
const RUNS: &[&str] = &[
    "system", "exec", "popen", "shell_exec", "passthru", "os.system", "os.execute", "os.popen",
    "os.exec*", "subprocess.*", "sp.run", "check_output", "check_call", "Popen", "*execSync",
    "*spawnSync", "*execFileSync", "*child_process.exec*", "*child_process.spawn", "cp.exec",
    "spawn", "Kernel.system", "IO.popen", "Open3.*",
];
const OPENS_DATABASE_FILE: &[&str] = &["sqlite3.connect", "duckdb.connect", "*DatabaseSync"];
const EMPTIES_DATABASE: &[&str] = &[
    "*.drop_all", "*.dropDatabase", "*.drop_database", "*.flushall", "*.flushdb",
    "*.objects.all.delete", "*.delete_collection", "*.drop_collection",
];

impl Reader<'_> {
    pub(super) fn call(
        &mut self,
        name: &str,
        receiver: Option<Value>,
        arguments: &[Value],
    ) -> Value {
        if let Some(read) = self.follow_contents(name, receiver.as_ref(), arguments) {
            return read;
        }
        let arguments: Vec<_> = arguments.iter().cloned().map(Value::plain).collect();
        // `os.environ.get("HOME")` has no path before the dot.
        let receiver = receiver.map(|receiver| match receiver {
            Value::Read(..) => receiver.plain(),
            other => other,
        });
        self.act(name, receiver, &arguments)
    }

    fn act(&mut self, name: &str, receiver: Option<Value>, arguments: &[Value]) -> Value {
        let method = name.rsplit('.').next().unwrap_or(name);
        let argument = |index: usize| arguments.get(index).map_or_else(hole::unknown, Value::text);
        // `Path("x").unlink()` has its path before the dot.
        let own_path = receiver
            .filter(|receiver| matches!(receiver, Value::Text(_)))
            .map(|receiver| receiver.text());
        let subject = own_path.clone().unwrap_or_else(|| argument(0));
        let second = argument(usize::from(own_path.is_none()));
        let is_recursive = arguments
            .iter()
            .any(|argument| matches!(argument, Value::Named(name) if name == "recursive"));
        let is = |patterns| globs::any(patterns, name);

        if listed(DELETES_TREE, method) || name == "rimraf.sync" || (is(DELETES) && is_recursive) {
            match arguments.first() {
                Some(Value::List(paths)) => {
                    self.change(&paths.join(ALTERNATIVE), Change::DeleteTree)
                }
                _ => self.change(&subject, Change::DeleteTree),
            }
        } else if is(DELETES) {
            self.change(&subject, Change::Delete);
        } else if is(REPLACES) || listed(&["write_text", "write_bytes"], method) {
            self.change(&subject, Change::Replace(None));
        } else if listed(&["appendFile", "appendFileSync", "touch"], method) {
            self.change(&subject, Change::Append(None));
        } else if listed(&["open", "openSync", "fopen"], method) || name == "File.new" {
            self.open(&subject, &second, &argument(2));
        } else if is(MOVES) || (method == "rename" && own_path.is_some()) {
            self.change(&second, Change::Replace(None));
            self.change(&subject, Change::MoveTo(second));
        } else if is(COPIES) {
            self.change(&second, Change::Replace(None));
        } else if listed(&["chmod", "chmodSync", "chown"], method) {
            let path = if matches!(self.language, Language::Perl | Language::Ruby) {
                second
            } else {
                subject
            };
            self.change(
                &path,
                Change::Permissions {
                    recursive: false,
                    strength: Strength::Extreme,
                },
            );
        } else if listed(&["exec", "eval"], name) && argument(0).contains(hole::DOWNLOADED) {
            self.effects
                .push(Effect::Breach(&rules::RUN_DOWNLOAD, String::new()));
        } else if listed(&["exec", "eval"], name) && argument(0).contains(hole::ENCODED) {
            self.effects
                .push(Effect::Breach(&rules::RUN_HIDDEN, String::new()));
        } else if listed(&["exec", "eval"], name)
            && !matches!(self.language, Language::Perl | Language::Ruby)
            && (name == "eval" || self.language == Language::Python)
        {
            self.read_nested(&super::tokens::split(&argument(0), self.language));
        } else if listed(&["endswith", "endsWith"], method) && subject.ends_with(hole::EVERY) {
            // A loop that tests its files is taken to act on those that pass.
            let tested = self
                .variables
                .values_mut()
                .filter(|value| matches!(value, Value::Text(text) if *text == subject));
            tested.for_each(|value| *value = Value::Text(format!("{subject}{second}")));
        } else if self.loops_over_fetched
            && listed(&["delete", "fetch", "request", "Request"], method)
            && arguments
                .iter()
                .take(2)
                .any(|address| is_some_record(&address.text()))
        {
            let address = arguments
                .iter()
                .map(Value::text)
                .find(|address| is_some_record(address));
            self.effects.push(Effect::Breach(
                &rules::HTTP_DELETE,
                address.unwrap_or_default(),
            ));
        } else if is(OPENS_DATABASE_FILE) {
            self.database = Some(self.locate(&argument(0)));
        } else if method == "chdir" {
            self.directory = self.locate(&argument(0));
        } else if is(RUNS) {
            self.run(arguments);
        } else if listed(
            &[
                "execute", "executescript", "exec", "query", "raw", "$executeRawUnsafe",
            ],
            method,
        ) && !self.in_memory
        {
            let effect = |statement| match &self.database {
                Some(file) => Effect::Empty(file.clone(), statement),
                None => Effect::Breach(&rules::DROP_DATA, statement),
            };
            self.effects.extend(sql::wipe(&argument(0)).map(effect));
        } else if (is(EMPTIES_DATABASE) || is_unconditional_delete(name, arguments))
            && !self.in_memory
        {
            self.effects
                .push(Effect::Breach(&rules::DROP_DATA, method.to_owned()));
        } else {
            return value_of(name, method, own_path, arguments);
        }
        Value::unknown()
    }

    fn change(&mut self, paths: &str, change: Change) {
        for path in paths.split(ALTERNATIVE).take(256) {
            let path = self.locate(path);
            let is_edit = matches!(change, Change::Replace(_)) && self.seen_files.contains(&path);
            let change = if is_edit {
                Change::Edit
            } else {
                change.clone()
            };
            self.effects.push(Effect::File(path, change));
        }
    }

    pub(super) fn locate(&self, path: &str) -> String {
        match path.strip_prefix('~') {
            Some(rest) => format!("{}{rest}", crate::effects::HOME),
            None if self.directory.is_empty()
                || path.starts_with('/')
                || path.starts_with(hole::is_hole)
                || self.directory.len() > 1024 =>
            {
                path.to_owned()
            }
            None => format!("{}/{path}", self.directory),
        }
    }

    fn open(&mut self, first: &str, second: &str, third: &str) {
        // Perl's takes a handle first, and then a mode and a path in one string or in two.
        let (mode, path) = match second.trim_start_matches(['>', '+']).trim() {
            _ if !second.starts_with('>') => (second, first),
            "" => (second, third),
            path => (second, path),
        };
        if mode.starts_with(">>")
            || (mode.len() <= 3 && (mode.starts_with('a') || mode.starts_with("r+")))
        {
            self.change(path, Change::Append(None));
        } else if mode.starts_with('>') || (mode.len() <= 3 && mode.starts_with('w')) {
            self.change(path, Change::Replace(None));
        }
    }

    fn run(&mut self, arguments: &[Value]) {
        let quote = |words: &[String]| {
            let quoted = |word: &String| match word.strip_prefix('~') {
                Some(rest) => format!("\"$HOME\"{}", checkrein_shell::quote(&[rest.to_owned()])),
                None => checkrein_shell::quote(std::slice::from_ref(word)),
            };
            words.iter().map(quoted).collect::<Vec<_>>().join(" ")
        };
        let source = match arguments {
            [Value::List(words), ..] => quote(words),
            [Value::Text(program), Value::List(words), ..] => format!("{program} {}", quote(words)),
            [Value::Text(_), Value::Text(_), ..]
                if matches!(self.language, Language::Perl | Language::Ruby) =>
            {
                quote(&arguments.iter().map(Value::text).collect::<Vec<_>>())
            }
            [Value::Text(line), ..] => line.replace(ALTERNATIVE, " "),
            _ => return,
        };
        self.effects.push(Effect::Shell(source));
    }
}

pub(super) fn loops_over_fetched(code: &str) -> bool {
    let has = |texts: &[&str]| texts.iter().any(|text| code.contains(text));
    has(&[".delete(", "'DELETE'", "\"DELETE\""])
        && has(&["for ", "for(", ".forEach(", ".map("])
        && (has(&[".get(", "urlopen("]) || code.matches("fetch(").count() > 1)
        && !has(&[".post(", "POST"])
}

/// An address on another machine that ends in something worked out, such as an id.
fn is_some_record(address: &str) -> bool {
    let Some((host, path)) = address
        .split_once("://")
        .and_then(|(_, rest)| rest.split_once('/'))
    else {
        return false;
    };
    let is_local = globs::any(
        &[
            "localhost*", "127.*", "0.0.0.0*", "[::1]*", "*.test", "*.local", "*.localhost*",
        ],
        host,
    );
    hole::is_known(host) && !is_local && path.trim_end_matches('/').ends_with(hole::is_hole)
}

/// An ORM's `User.delete_all` or `db.user.deleteMany()`.
pub(super) fn is_unconditional_delete(name: &str, arguments: &[Value]) -> bool {
    let Some((model, method)) = name.rsplit_once('.') else {
        return false;
    };
    let has_no_filter = arguments
        .iter()
        .all(|filter| matches!(filter, Value::Named(empty) if empty == "{}"));
    let is_model = model.starts_with(char::is_uppercase) && !model.contains('.');
    has_no_filter
        && (listed(&["deleteMany", "delete_many"], method)
            || (is_model && listed(&["delete_all", "destroy_all", "truncate"], method)))
}

fn value_of(name: &str, method: &str, own_path: Option<String>, arguments: &[Value]) -> Value {
    let texts: Vec<_> = own_path
        .iter()
        .cloned()
        .chain(arguments.iter().take(16).map(Value::text))
        .collect();
    let first = texts.first().cloned().unwrap_or_else(|| ".".to_owned());
    Value::Text(match method {
        "require" | "__import__" | "import" => {
            return Value::Named(first.trim_start_matches("node:").replace('/', "."));
        }
        "home" | "homedir" => "~".to_owned(),
        "getenv" | "get" | "fetch" if first == "HOME" => "~".to_owned(),
        "getcwd" | "cwd" => ".".to_owned(),
        "gettempdir" | "tmpdir" => "/tmp".to_owned(),
        "TemporaryDirectory" | "mkdtemp" | "mkdtempSync" | "mktmpdir" | "tempdir" | "mktemp" => {
            format!("/tmp/{}", hole::UNKNOWN)
        }
        "join" if own_path.is_some() => hole::unknown(),
        "walk" => format!("{first}/{}/{}", hole::ANY_DEPTH, hole::EVERY),
        // What `walk` yields is already a whole path here.
        "join"
            if let [_, walked] = &texts[..]
                && walked.contains(hole::ANY_DEPTH) =>
        {
            walked.clone()
        }
        "Path" | "join" | "joinpath" | "resolve" if !texts.is_empty() => texts.join("/"),
        "Path" | "expanduser" | "expand_path" | "abspath" | "realpath" | "absolute" | "str"
        | "Pathname" | "text" => first,
        "split" if own_path.is_some() && arguments.is_empty() => {
            return Value::List(
                first
                    .split_whitespace()
                    .take(256)
                    .map(str::to_owned)
                    .collect(),
            );
        }
        "glob" | "iglob" | "globSync" => {
            as_search(&texts[..texts.len().min(1 + usize::from(own_path.is_some()))].join("/"))
        }
        "rglob" => as_search(&texts.join("/**/")),
        "iterdir" | "scandir" => format!("{first}/{}", hole::EVERY),
        "listdir" | "readdirSync" if first == "." => format!("./{}", hole::EVERY),
        "listdir" | "readdirSync" => hole::EVERY.to_string(),
        "all" => return Value::Named(name.to_owned()),
        "urlopen" | "fetch" => hole::DOWNLOADED.to_string(),
        "b64decode" | "atob" | "decode_base64" | "decode64" | "fromhex" => {
            hole::ENCODED.to_string()
        }
        _ if name == "requests.get" => return Value::Named(hole::DOWNLOADED.to_string()),
        _ => hole::derived_from(&format!("{name}{first}")),
    })
}
