//! PowerShell's grammar, from its language specification. A test holds it to `pwsh`'s own parser.
//!
//! What a character means depends on where it stands: `a.b` is a word among a command's arguments, and `$a.b` a
//! member anywhere. So there is no separate list of tokens.

mod arguments;
mod expressions;
mod statements;
mod strings;

use std::rc::Rc;

use crate::{Cause, MAX_COMMAND_BYTES};

/// How deep brackets, operators and members may nest.
const MAX_DEPTH: usize = 100;

pub type Block = Vec<Expression>;

/// Every statement has a value too. Names of variables, types and operators are in lower case.
#[derive(Debug)]
pub enum Expression {
    Text(String),
    /// A string with variables or subexpressions in it.
    Joined(Vec<Expression>),
    Variable(String),
    /// `a, b`, or the statements in `(...)`, `$(...)` or `@(...)`.
    List(Block),
    Table(Vec<(Expression, Expression)>),
    Script(Rc<Script>),
    Type(String),
    /// An operator or a cast.
    Unary(String, Box<Expression>),
    /// Operators of one rank, from the left.
    Binary(Box<Expression>, Vec<(String, Expression)>),
    Member {
        owner: Box<Expression>,
        name: Box<Expression>,
        /// `None` for a property.
        arguments: Option<Vec<Expression>>,
    },
    Index(Box<Expression>, Box<Expression>),
    Assign {
        target: Box<Expression>,
        adds: bool,
        value: Box<Expression>,
    },
    Pipeline(Vec<Stage>),
    /// `a && b`
    All(Block),
    /// Conditions with their bodies. One without a condition is the `else`.
    If(Vec<(Option<Expression>, Block)>),
    /// `foreach`, or with `_` a `switch`.
    Each {
        variable: String,
        items: Box<Expression>,
        body: Block,
    },
    Function(String, Rc<Script>),
    /// `return`, `throw` or `exit`, with its value.
    Leave(Block),
}

#[derive(Debug, Default)]
pub struct Script {
    pub parameters: Vec<Parameter>,
    pub body: Block,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: String,
    pub is_switch: bool,
    pub default: Option<Expression>,
}

#[derive(Debug)]
pub struct Stage {
    /// The command's name, or the value that starts the pipeline.
    pub head: Expression,
    /// `None` for a value.
    pub arguments: Option<Vec<Argument>>,
    pub redirects: Vec<Redirect>,
}

#[derive(Debug)]
pub enum Argument {
    /// `-Name` or `-Name:value`, without the dash.
    Parameter(String, Option<Expression>),
    /// A word that starts without a quote, in which a program's wildcards count.
    Bare(Expression),
    Value(Expression),
    /// `@name`
    Splat(String),
}

#[derive(Debug)]
pub struct Redirect {
    pub target: Expression,
    pub appends: bool,
    /// It takes standard output.
    pub standard: bool,
}

pub fn parse(source: &str) -> Result<Script, Cause> {
    if source.len() > MAX_COMMAND_BYTES {
        return Err(Cause::TooLong);
    }
    let mut parser = Parser {
        rest: source,
        depth: 0,
    };
    let script = parser.script()?;
    if parser.rest.is_empty() {
        Ok(script)
    } else {
        parser.expected("a statement")
    }
}

type Parsed<T> = Result<T, Cause>;

#[derive(Clone, Copy)]
struct Parser<'a> {
    rest: &'a str,
    depth: usize,
}

/// PowerShell takes the quotes and dashes of a word processor for the plain ones.
fn plain(character: char) -> char {
    match character {
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201e}' => '"',
        '\u{2013}'..='\u{2015}' => '-',
        '\r' => '\n',
        other => other,
    }
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Whether a word ends here, among a command's arguments.
fn ends_word(character: Option<char>) -> bool {
    character.is_none_or(|character| character.is_whitespace() || "{}();,|&".contains(character))
}

impl<'a> Parser<'a> {
    fn ahead(&self, distance: usize) -> Option<char> {
        self.rest.chars().nth(distance).map(plain)
    }

    fn peek(&self) -> Option<char> {
        self.ahead(0)
    }

    /// The next character, as it is written.
    fn next(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let character = characters.next();
        self.rest = characters.as_str();
        character
    }

    fn sees(&self, text: &str) -> bool {
        let mut ahead = self
            .rest
            .chars()
            .map(|character| plain(character).to_ascii_lowercase());
        text.chars().all(|wanted| ahead.next() == Some(wanted))
    }

    fn take(&mut self, text: &str) -> bool {
        let found = self.sees(text);
        for _ in text.chars().filter(|_| found) {
            self.next();
        }
        found
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) = self
            .rest
            .split_at(self.rest.len() - self.rest.trim_start_matches(wanted).len());
        taken
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        self.skip_lines();
        if self.take(text) {
            Ok(())
        } else {
            self.expected(&format!("`{text}`"))
        }
    }

    fn expected<T>(&self, what: &str) -> Parsed<T> {
        let place = match self.rest.lines().next() {
            Some(line) => format!("at `{line:.20}`"),
            None => "at the end".to_owned(),
        };
        Err(Cause::Syntax(format!("PowerShell expects {what} {place}")))
    }

    /// Spaces, comments and continued lines.
    fn skip_spaces(&mut self) {
        loop {
            self.take_while(|character| character.is_whitespace() && plain(character) != '\n');
            if self.rest.starts_with("<#")
                && let Some((_, after)) = self.rest.split_once("#>")
            {
                self.rest = after;
            } else if self.take("#") {
                self.take_while(|character| plain(character) != '\n');
            } else if let Some(after) = self.rest.strip_prefix("`\r\n") {
                self.rest = after;
            } else if !self.take("`\n") && !self.take("` ") {
                return;
            }
        }
    }

    fn skip_lines(&mut self) {
        self.skip_spaces();
        while self.take("\n") {
            self.skip_spaces();
        }
    }

    fn deeper(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            Err(Cause::TooDeep)
        } else {
            Ok(())
        }
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        self.deeper()?;
        let parsed = read(self);
        self.depth = depth;
        parsed
    }

    /// Items between commas, up to and with `closer`.
    fn separated<T>(
        &mut self,
        closer: &str,
        read: impl Fn(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        self.skip_lines();
        while !self.take(closer) {
            if !items.is_empty() {
                self.expect(",")?;
                self.skip_lines();
            }
            items.push(read(self)?);
            self.skip_lines();
        }
        Ok(items)
    }
}
