//! The shape of a script, reduced to what decides which programs run. Only this module knows the parser.

pub(crate) mod cmd;
mod commands;
pub(crate) mod powershell;
mod visit;
mod words;

use std::borrow::Cow;
use std::rc::Rc;

use shuck_parser::parser::{Parser, ShellDialect};

pub use self::visit::{Node, visit};
use crate::{Access, Cause, MAX_COMMAND_BYTES, MAX_COMMANDS, MAX_NESTING};

const MAX_DEPTH_AS_ZSH: usize = 3;

pub type Block = Vec<Statement>;
pub type Word = Vec<Part>;

#[derive(Debug)]
pub struct Statement {
    pub command: Command,
    pub redirects: Vec<Redirect>,
    pub negated: bool,
    pub background: bool,
    /// An operator in it that `sh` does not have: `[[`, `<<<` or `&>`.
    pub bash_operator: Option<&'static str>,
}

#[derive(Debug)]
pub enum Command {
    Simple {
        assignments: Vec<Assignment>,
        words: Vec<Word>,
    },
    /// `export`, `local` and their like.
    Declare {
        exported: bool,
        local: bool,
        assignments: Vec<Assignment>,
        words: Vec<Word>,
    },
    Group(Block),
    Subshell(Block),
    Pipeline(Block),
    /// `a && b || c`
    Chain(Box<Statement>, Vec<(Link, Statement)>),
    If {
        branches: Vec<(Block, Block)>,
        otherwise: Block,
    },
    For {
        name: String,
        words: Vec<Word>,
        body: Block,
    },
    While {
        condition: Block,
        body: Block,
    },
    Case {
        subject: Word,
        arms: Vec<(Vec<Word>, Block)>,
    },
    Function {
        name: String,
        body: Rc<Statement>,
    },
    /// `[[ ]]` and `(( ))`, as the words that `test` would get.
    Test(Vec<Word>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Link {
    And,
    Or,
}

#[derive(Debug)]
pub struct Assignment {
    pub name: String,
    pub values: Vec<Word>,
    pub array: bool,
    pub append: bool,
}

#[derive(Debug)]
pub enum Redirect {
    File {
        access: Access,
        target: Word,
        standard: bool,
    },
    /// A heredoc or a here-string.
    Text(Word),
}

#[derive(Debug, Clone)]
pub enum Part {
    /// Unquoted text, in which braces, `~` and wildcards count.
    Bare(String),
    Quoted(String),
    Parameter {
        name: String,
        index: Index,
        operation: Operation,
        quoted: bool,
    },
    Output {
        body: Rc<Block>,
        quoted: bool,
    },
    /// `<(...)`, or `>(...)` when not `readable`.
    Process {
        body: Rc<Block>,
        readable: bool,
    },
    /// A value that is not worked out, with the substitutions that run on the way to it.
    Opaque(Word),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Index {
    At(usize),
    From(usize),
}

#[derive(Debug, Clone)]
pub enum Operation {
    None,
    Default {
        value: Word,
        assign: bool,
    },
    Alternative(Word),
    Trim {
        pattern: Word,
        suffix: bool,
        longest: bool,
    },
    Replace {
        pattern: Word,
        replacement: Word,
        all: bool,
    },
    Case {
        upper: bool,
    },
    Indirect,
}

/// The text of a word in which nothing is substituted.
pub fn literal(word: &Word) -> Option<String> {
    let text = |part: &Part| match part {
        Part::Bare(text) | Part::Quoted(text) => Some(text.clone()),
        _ => None,
    };
    word.iter().map(text).collect()
}

pub fn parse(source: &str) -> Result<Block, Cause> {
    parse_at(source, 0)
}

fn parse_at(source: &str, depth: usize) -> Result<Block, Cause> {
    if source.len() > MAX_COMMAND_BYTES {
        return Err(Cause::TooLong);
    }
    if source.matches("$(").count() > MAX_COMMANDS {
        return Err(Cause::TooMuchWork);
    }
    if overflows_parser(source) || stalls_parser(source) {
        return Err(Cause::TooDeep);
    }
    let source = &*mask_escaped_dollars(source);
    let read_as = |source: &str, dialect| {
        let parsed = Parser::with_dialect(source, dialect).parse();
        if parsed.is_err() {
            return Err(Cause::Syntax(parsed.strict_error().to_string()));
        }
        Lowering {
            source,
            depth,
            expansion_depth: 0,
        }
        .block(&parsed.file.body)
    };
    match read_as(source, ShellDialect::Bash) {
        Err(Cause::Syntax(_))
            if depth == 0
                && let Some(mended) = with_heredoc_ends_apart(source) =>
        {
            parse_at(&mended, 1)
        }
        // The host's shell is zsh on macOS, whose patterns and short loops bash rejects. Each level of
        // substitution would try again, so only the outermost do.
        Err(cause @ Cause::Syntax(_)) if depth <= MAX_DEPTH_AS_ZSH && source.contains('(') => {
            let source = &with_groups_marked(source);
            read_as(source, ShellDialect::Bash)
                .or_else(|_| read_as(source, ShellDialect::Zsh))
                .map_err(|_| cause)
        }
        read => read,
    }
}

/// zsh's `(a|b)` as bash's `@(a|b)`. The parser takes it for a subshell in either dialect.
fn with_groups_marked(source: &str) -> String {
    let mut pieces = source.split('(');
    let mut marked = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_group = piece.split_once(')').is_some_and(|(inside, _)| {
            inside.contains('|') && !inside.contains(char::is_whitespace)
        });
        if is_group && !marked.ends_with(['$', '@', '!', '+', '*', '?', '<', '>', '=', '(']) {
            marked.push('@');
        }
        marked.extend(["(", piece]);
    }
    marked
}

/// Bash lets a heredoc's last line close a substitution too, as in `EOF)`. The parser does not.
fn with_heredoc_ends_apart(source: &str) -> Option<String> {
    let delimiter = |after: &str| {
        after
            .trim_start_matches(['-', ' ', '\'', '"'])
            .chars()
            .take_while(|c| c.is_alphanumeric() || *c == '_')
            .collect::<String>()
    };
    let delimiters = source
        .split("<<")
        .skip(1)
        .take(8)
        .map(delimiter)
        .filter(|word| !word.is_empty());
    let mended = delimiters.fold(source.to_owned(), |text, word| {
        text.replace(&format!("\n{word})"), &format!("\n{word}\n)"))
    });
    (mended != source).then_some(mended)
}

/// The parser looks far ahead at each bracket that is open. Not even quoted text has this many.
fn stalls_parser(source: &str) -> bool {
    const MAX_OPEN_BRACKETS: usize = 5_000;
    let mut open = 0_usize;
    source.bytes().any(|byte| {
        match byte {
            b'(' | b'{' => open += 1,
            b')' | b'}' => open = open.saturating_sub(1),
            _ => {}
        }
        open > MAX_OPEN_BRACKETS
    })
}

/// The parser limits its depth everywhere but in nested arithmetic and in runs of `time` or `coproc`.
fn overflows_parser(source: &str) -> bool {
    let mut run = 0;
    let mut words = source
        .split_ascii_whitespace()
        .filter(|word| !matches!(*word, "!" | "-p" | "\\"));
    let has_long_run = (source.contains("time") || source.contains("coproc"))
        && words.any(|word| {
            run = if matches!(word, "time" | "coproc") {
                run + 1
            } else {
                0
            };
            run > MAX_NESTING / 4
        });
    let mut open = 0_usize;
    has_long_run
        || source.split("$((").any(|stretch| {
            open = (open + 1).saturating_sub(stretch.matches("))").count());
            open > MAX_NESTING
        })
}

/// Stands for `\$` while the parser has the text. After a real one its positions drift, and it loses substitutions.
const ESCAPED_DOLLAR: char = '\u{FDDF}';

fn mask_escaped_dollars(source: &str) -> Cow<'_, str> {
    if !source.contains("\\$") {
        return source.into();
    }
    let pairs_apart = source
        .split("\\\\")
        .map(|stretch| stretch.replace("\\$", ESCAPED_DOLLAR.encode_utf8(&mut [0; 4])));
    pairs_apart.collect::<Vec<_>>().join("\\\\").into()
}

/// Turns the parser's tree into ours.
#[derive(Clone, Copy)]
struct Lowering<'a> {
    source: &'a str,
    depth: usize,
    expansion_depth: usize,
}

impl<'a> Lowering<'a> {
    fn deeper(self) -> Result<Self, Cause> {
        if self.depth >= MAX_NESTING {
            Err(Cause::TooDeep)
        } else {
            Ok(Self {
                depth: self.depth + 1,
                ..self
            })
        }
    }

    fn text(self, span: shuck_ast::Span) -> Result<&'a str, Cause> {
        let text = self.source.get(span.start.offset()..span.end.offset());
        text.ok_or_else(|| Cause::Syntax("the parser lost its place".to_owned()))
    }
}

impl From<Command> for Statement {
    fn from(command: Command) -> Self {
        Self {
            command,
            redirects: Vec::new(),
            negated: false,
            background: false,
            bash_operator: None,
        }
    }
}
