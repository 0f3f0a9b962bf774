//! Follows what code reads, from a file or the environment, to where it prints or sends it.
//!
//! Only what arrives whole is followed. Anything that is picked out of it, or tested, is an ordinary unknown value.

use checkrein_base::globs;
use checkrein_shell::hole;

use super::tokens::Token;
use super::{Reader, Value};
use crate::effects::{Content, Effect};
use crate::listed;

const READS: &[&str] = &[
    "*read_text", "*read_bytes", "*readFile", "*readFileSync", "*readTextFile*",
    "*createReadStream", "File.read*", "IO.read*", "Bun.file", "file_get_contents",
];
/// These give the same content in another form, as a method of it or a function.
const KEEPS: &[&str] = &[
    "read", "readlines", "splitlines", "strip", "rstrip", "trim", "decode", "encode", "toString",
    "text", "hex", "items", "values", "entries", "str", "repr", "dict", "dumps", "stringify",
    "b64encode", "base64_encode", "from",
];
const PARSES: &[&str] = &["load", "loads", "safe_load", "parse"];
const PRINTS: &[&str] = &[
    "print", "*pprint", "console.*", "*std*.write", "puts", "pp", "echo", "print_r", "var_dump",
];
const SENDS: &[&str] = &[
    "*.post", "*.put", "*.patch", "*urlopen", "*.Request", "fetch", "*.sendall",
];
/// What a request is given under one of these names is being used.
const CREDENTIAL_ARGUMENTS: &[&str] = &["headers", "auth", "cert", "tls", "ca", "verify", "pfx"];

impl Value {
    fn of(content: Content) -> Self {
        Self::Read(vec![content], hole::unknown())
    }

    /// `text`, which holds whatever the `parts` have read.
    pub(super) fn made_of(parts: &[Value], text: String) -> Self {
        let contents: Vec<_> = parts.iter().flat_map(Self::contents).take(64).collect();
        if contents.is_empty() {
            Self::Text(text)
        } else {
            Self::Read(contents, text)
        }
    }

    pub(super) fn variable(name: &str) -> Self {
        Self::of(Content::Variable(name.to_owned()))
    }

    pub(super) fn contents(&self) -> Vec<Content> {
        match self {
            Self::Read(contents, _) => contents.clone(),
            Self::Named(name) if is_environment(name) => vec![Content::Environment],
            Self::Named(name) if name == "dotenv.config.parsed" => {
                vec![Content::Settings(".env".to_owned())]
            }
            Self::Named(name) => {
                let variable = name.strip_prefix("process.env.");
                let variable = variable.filter(|name| !name.contains('.') && *name != "HOME");
                Vec::from_iter(variable.map(|name| Content::Variable(name.to_owned())))
            }
            _ => Vec::new(),
        }
    }

    /// The same value, no longer followed.
    pub(super) fn plain(self) -> Self {
        if self.contents().is_empty() {
            self
        } else {
            Self::Text(self.text())
        }
    }

    /// As the argument or the field of this name.
    pub(super) fn named(self, name: &str) -> Self {
        if listed(CREDENTIAL_ARGUMENTS, name) {
            self.plain()
        } else {
            self
        }
    }
}

pub(super) fn is_environment(name: &str) -> bool {
    listed(&["os.environ", "process.env", "ENV"], name)
}

impl Reader<'_> {
    /// Whether the value just read is used as it is, and is not one side of a test or the like.
    pub(super) fn is_at_end_of_value(&self) -> bool {
        match self.tokens.first() {
            Some(Token::Mark(mark)) => ",;:)]}\n".contains(*mark),
            Some(Token::Name(word)) => word == "as",
            next => next.is_none(),
        }
    }

    /// What a loop's variable stands for. Settings give their keys, and a loop with a test takes only some lines.
    pub(super) fn each_of(&self, value: Value) -> Value {
        let is_text = |content: &Content| matches!(content, Content::File(_));
        let is_test = |token: &Token| matches!(token, Token::Name(word) if word == "if");
        match &value {
            Value::Read(contents, _)
                if contents.iter().all(is_text) && !self.tokens.iter().any(is_test) =>
            {
                value
            }
            _ => value.plain(),
        }
    }

    /// Notes what the call gives away. If it returns something that has been read, that is its value.
    pub(super) fn follow_contents(
        &mut self,
        name: &str,
        receiver: Option<&Value>,
        arguments: &[Value],
    ) -> Option<Value> {
        let method = name.rsplit('.').next().unwrap_or(name);
        let first = arguments.first().map(Value::text);
        let given = || arguments.iter().flat_map(Value::contents);
        if globs::any(PRINTS, name) {
            self.effects.extend(given().map(Effect::Print));
        } else if globs::any(SENDS, name) && !first.as_deref().is_some_and(is_this_machine) {
            self.effects.extend(given().map(Effect::Send));
        } else if listed(&["os.system", "system", "passthru"], name) {
            self.effects
                .extend(first.clone().map(Content::Output).map(Effect::Print));
        }

        let (path, options) = match receiver {
            Some(Value::Text(path)) => (Some(path.clone()), arguments),
            _ => (first, arguments.get(1..).unwrap_or_default()),
        };
        let is_for_writing = |mode: &Value| mode.text().starts_with(['w', 'a', 'x', '>']);
        let subject = [receiver, arguments.first()]
            .into_iter()
            .flatten()
            .map(Value::contents)
            .find(|contents| !contents.is_empty());
        let content = match method {
            "getenv" | "get" if method == "getenv" || name.contains("environ.") => {
                Content::Variable(path.filter(|name| name != "HOME")?)
            }
            "config" if name == "dotenv.config" && arguments.is_empty() => {
                return Some(Value::Named(name.to_owned()));
            }
            "dotenv_values" => Content::Settings(self.locate(path.as_deref().unwrap_or(".env"))),
            "require" => {
                Content::Settings(self.locate(&path.filter(|path| path.ends_with(".json"))?))
            }
            "open" if !options.iter().any(is_for_writing) => Content::File(self.locate(&path?)),
            _ if globs::any(READS, name) => Content::File(self.locate(&path?)),
            _ if listed(KEEPS, method) || listed(PARSES, method) => {
                let converted = subject?.into_iter().map(|content| match content {
                    Content::File(path) if listed(PARSES, method) => Content::Settings(path),
                    Content::Settings(path) if method != "dict" => Content::File(path),
                    other => other,
                });
                return Some(Value::Read(converted.collect(), hole::unknown()));
            }
            "exists" | "existsSync" | "isfile" | "is_file" => {
                self.seen_files.push(self.locate(&path?));
                return None;
            }
            _ => return None,
        };
        if let Content::File(path) = &content {
            self.seen_files.push(path.clone());
        }
        Some(Value::of(content))
    }
}

fn is_this_machine(address: &str) -> bool {
    globs::any(&["*://localhost*", "*://127.0.0.1*"], address)
}
