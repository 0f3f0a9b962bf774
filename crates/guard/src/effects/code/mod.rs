//! Reads inline code just far enough to see which files it changes and which commands it runs.
//!
//! One loose grammar serves all the languages: names, strings, calls, lists, concatenation and assignment. What it does
//! not understand is a hole.

mod bindings;
mod calls;
mod contents;
pub mod tokens;

use std::collections::HashMap;
use std::mem::take;

use checkrein_base::globs;
use checkrein_shell::hole;
use tokens::Token;

use super::{Content, Effect};

const MAX_DEPTH: usize = 48;

/// No path or command is longer.
const MAX_VALUE_BYTES: usize = 1 << 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Python,
    JavaScript,
    Perl,
    Ruby,
}

#[derive(Debug, Clone)]
enum Value {
    Text(String),
    List(Vec<String>),
    /// A module, a function or anything else that is only known by its dotted name.
    Named(String),
    /// A text that holds what the code has read.
    Read(Vec<Content>, String),
}

impl Value {
    fn unknown() -> Self {
        Self::Text(hole::unknown())
    }

    /// As the key of a field, which needs no quotes in JavaScript.
    fn label(&self) -> String {
        match self {
            Self::Named(name) => name.clone(),
            other => other.text(),
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Text(text) | Self::Read(_, text) if text.len() <= MAX_VALUE_BYTES => text.clone(),
            Self::Named(name) if globs::any(&["*.HOME", "Dir.home"], name) => "~".to_owned(),
            Self::Named(name) if name == "Dir.pwd" => ".".to_owned(),
            Self::Named(name) => hole::derived_from(name),
            _ => hole::unknown(),
        }
    }
}

struct Reader<'a> {
    tokens: &'a [Token],
    language: Language,
    parameters: &'a [String],
    variables: HashMap<String, Value>,
    effects: Vec<Effect>,
    /// Whether its database, if it has one, is in memory.
    in_memory: bool,
    /// The file that it has opened as its database.
    database: Option<String>,
    /// It loops over what it fetches and creates nothing, so what it deletes there is not its own.
    loops_over_fetched: bool,
    /// The files that it has read or tested for. Writing one of those is an edit.
    seen_files: Vec<String>,
    /// Where the code has changed directory to, or empty.
    directory: String,
    /// How many more times it may search ahead for a function's calls.
    searches_left: usize,
    depth: usize,
}

pub fn effects(code: &str, language: Language, parameters: &[String]) -> Vec<Effect> {
    let tokens = tokens::split(code, language);
    let in_memory = code.contains(":memory:");
    let mut reader = Reader {
        tokens: &tokens,
        language,
        parameters,
        variables: HashMap::new(),
        effects: Vec::new(),
        in_memory,
        database: None,
        loops_over_fetched: calls::loops_over_fetched(code),
        seen_files: Vec::new(),
        directory: String::new(),
        searches_left: 32,
        depth: 0,
    };
    while !reader.tokens.is_empty() {
        reader.statement();
    }
    reader.effects
}

/// Perl and Ruby call a function without parentheses.
fn starts_arguments(function: &str, next: &Token) -> bool {
    match next {
        Token::Text(_) | Token::Template(_) => true,
        Token::Name(_) => globs::any(
            &[
                "unlink", "rmtree", "remove_tree", "system", "exec", "open", "rename",
                "FileUtils.*", "File.*", "puts", "print", "echo",
            ],
            function,
        ),
        _ => false,
    }
}

impl<'a> Reader<'a> {
    fn take(&mut self, mark: char) -> bool {
        let found = self.tokens.first() == Some(&Token::Mark(mark));
        self.tokens = &self.tokens[usize::from(found)..];
        found
    }

    fn statement(&mut self) -> Value {
        if self.bind_names() {
            return Value::Named(String::new());
        }
        let (name, rest, is_loop) = match self.tokens {
            [Token::Name(name), Token::Mark('='), rest @ ..]
                if !matches!(rest.first(), Some(Token::Mark('=' | '>'))) =>
            {
                (name, rest, false)
            }
            [Token::Name(name), Token::Name(word), rest @ ..] if word == "in" || word == "of" => {
                (name, rest, true)
            }
            _ => {
                let value = self.expression();
                if let [Token::Name(word), Token::Name(name), ..] = self.tokens
                    && word == "as"
                {
                    self.variables.insert(name.clone(), value.clone());
                }
                return value;
            }
        };
        self.tokens = rest;
        let value = match self.expression() {
            Value::List(items) if is_loop => Value::Text(items.join(calls::ALTERNATIVE)),
            value if is_loop => self.each_of(value),
            value => value,
        };
        self.variables.insert(name.clone(), value.clone());
        // As a keyword argument, it keeps its name.
        if name == "recursive" {
            Value::Named(name.clone())
        } else if is_loop {
            value.plain()
        } else {
            value.named(name)
        }
    }

    /// Always takes at least one token, if there is one.
    fn expression(&mut self) -> Value {
        let mut value = self.term();
        loop {
            let separator = match () {
                () if self.take('+') || (self.language == Language::Perl && self.take('.')) => "",
                () if self.language == Language::Python && self.take('/') => "/",
                () if self.language == Language::Python
                    && matches!(
                        (&value, self.tokens),
                        (Value::Text(_), [Token::Text(_), ..])
                    ) =>
                {
                    ""
                }
                () if self.is_at_end_of_value() => return value,
                () => return value.plain(),
            };
            let parts = [value, self.term()];
            let text = format!("{}{separator}{}", parts[0].text(), parts[1].text());
            value = Value::made_of(&parts, text);
        }
    }

    fn term(&mut self) -> Value {
        let Some((first, rest)) = self.tokens.split_first() else {
            return Value::unknown();
        };
        if matches!(first, Token::Mark(')' | ']' | '}')) && self.depth > 0 {
            return Value::unknown();
        }
        self.tokens = rest;
        let mut value = match first {
            Token::Text(text) => Value::Text(text.clone()),
            Token::Template(pieces) => self.interpolate(pieces),
            Token::Command(pieces) => {
                let source = self.interpolate(pieces).text();
                self.effects.push(Effect::Shell(source));
                Value::unknown()
            }
            Token::Name(name) => self
                .variables
                .get(name.as_str())
                .cloned()
                .unwrap_or_else(|| Value::Named(name.clone())),
            Token::Mark('[') => {
                Value::List(self.items().iter().take(256).map(Value::text).collect())
            }
            Token::Mark('(') => self
                .items()
                .into_iter()
                .next()
                .unwrap_or_else(Value::unknown),
            Token::Mark('{') => {
                let items = self.items();
                let recursive = items
                    .iter()
                    .find(|item| matches!(item, Value::Named(name) if name == "recursive"));
                return match (recursive, Value::made_of(&items, hole::unknown())) {
                    (Some(recursive), _) => recursive.clone(),
                    (None, read @ Value::Read(..)) => read,
                    _ if items.is_empty() => Value::Named("{}".to_owned()),
                    _ => Value::Named("{...}".to_owned()),
                };
            }
            // A method of something that was not understood, such as a regular expression.
            Token::Mark('.') if let [Token::Name(member), rest @ ..] = self.tokens => {
                self.tokens = rest;
                Value::Named(format!(".{member}"))
            }
            Token::Mark(_) => return Value::Named(String::new()),
        };
        let mut receiver = None;
        loop {
            let takes_bare_arguments = matches!(self.language, Language::Perl | Language::Ruby);
            value = match (self.tokens, value) {
                ([Token::Mark('.'), Token::Name(member), rest @ ..], value)
                    if !member.starts_with('$') =>
                {
                    self.tokens = rest;
                    let name = match &value {
                        Value::Named(name) if name.len() < 200 => format!("{name}.{member}"),
                        _ => format!(".{member}"),
                    };
                    self.bind_callback(member, &value);
                    receiver = Some(value);
                    Value::Named(name)
                }
                ([Token::Mark('('), rest @ ..], Value::Named(name)) => {
                    self.tokens = rest;
                    let arguments = self.items();
                    self.call(&name, receiver.take(), &arguments)
                }
                (
                    [
                        Token::Mark('[' | '{'),
                        key,
                        Token::Mark(']' | '}'),
                        rest @ ..,
                    ],
                    Value::Named(name),
                ) => {
                    self.tokens = rest;
                    self.element(&name, key)
                }
                ([Token::Mark('['), rest @ ..], Value::Read(..)) => {
                    self.tokens = rest;
                    self.items();
                    Value::unknown()
                }
                ([Token::Template(_) | Token::Text(_), ..], Value::Named(name))
                    if name == "$" || name.ends_with(".$") =>
                {
                    let source = self.term().text();
                    self.effects.push(Effect::Shell(source));
                    Value::unknown()
                }
                ([next, ..], Value::Named(name))
                    if takes_bare_arguments
                        && self.depth < MAX_DEPTH
                        && starts_arguments(&name, next) =>
                {
                    self.depth += 1;
                    let mut arguments = vec![self.expression()];
                    while self.take(',') {
                        arguments.push(self.expression());
                    }
                    self.depth -= 1;
                    return self.call(&name, receiver.take(), &arguments);
                }
                (_, Value::Named(name))
                    if self.language == Language::Ruby
                        && calls::is_unconditional_delete(&name, &[]) =>
                {
                    return self.call(&name, None, &[]);
                }
                (_, value) => return value,
            };
        }
    }

    fn interpolate(&mut self, pieces: &[Vec<Token>]) -> Value {
        let parts: Vec<_> = pieces.iter().map(|piece| self.read_nested(piece)).collect();
        Value::made_of(&parts, parts.iter().map(Value::text).collect())
    }

    /// Reads code that a string holds, and gives its last value.
    fn read_nested(&mut self, tokens: &[Token]) -> Value {
        let mut value = Value::unknown();
        if self.depth + 8 >= MAX_DEPTH {
            return value;
        }
        let (variables, effects, directory) = (
            take(&mut self.variables),
            take(&mut self.effects),
            take(&mut self.directory),
        );
        let mut inner = Reader {
            tokens,
            variables,
            effects,
            directory,
            database: self.database.clone(),
            seen_files: Vec::new(),
            searches_left: 0,
            depth: self.depth + 8,
            ..*self
        };
        while !inner.tokens.is_empty() {
            if !(inner.take(')') || inner.take(']') || inner.take('}')) {
                let is_first = inner.tokens.len() == tokens.len();
                value = inner.statement();
                if !is_first {
                    value = value.plain();
                }
            }
        }
        (self.variables, self.effects, self.directory) =
            (inner.variables, inner.effects, inner.directory);
        value
    }

    fn element(&self, collection: &str, key: &Token) -> Value {
        match key {
            Token::Text(key) | Token::Name(key) if key == "HOME" => Value::Text("~".to_owned()),
            Token::Text(name) if contents::is_environment(collection) => Value::variable(name),
            Token::Name(index) if collection.ends_with("argv") || collection.ends_with("ARGV") => {
                let position = index
                    .parse::<usize>()
                    .ok()
                    .and_then(|index| index.checked_sub(usize::from(collection.ends_with("argv"))));
                position
                    .and_then(|position| self.parameters.get(position))
                    .map_or_else(Value::unknown, |text| Value::Text(text.clone()))
            }
            _ => Value::unknown(),
        }
    }

    /// The first value of each item, up to the closing bracket. For `key: value` it is the value, if that has been read.
    fn items(&mut self) -> Vec<Value> {
        let mut items = Vec::new();
        if self.depth >= MAX_DEPTH {
            return items;
        }
        self.depth += 1;
        self.bind_comprehension();
        let mut starts_item = true;
        while !(self.tokens.is_empty() || self.take(')') || self.take(']') || self.take('}')) {
            if self.take(',') {
                starts_item = true;
            } else if !starts_item && self.take(':') {
                if let Some(key) = items.last_mut()
                    && let value = self.statement().named(&key.label())
                    && !value.contents().is_empty()
                {
                    *key = value;
                }
            } else if !self.take('\n') {
                let value = self.statement();
                if take(&mut starts_item) {
                    items.push(value);
                }
            }
        }
        self.depth -= 1;
        items
    }
}
