//! Splits source text into words, values and marks. That needs no grammar, so it is what reads the
//! code of a change that touches no test, and it serves languages that have no parser here.

use std::ops::Range;

const HASH_COMMENTS: &[&str] = &["py", "rb", "ex", "exs"];
const SLASH_COMMENTS: &[&str] = &[
    "rs", "go", "java", "kt", "cs", "php", "swift", "scala", "dart", "c", "cc", "cpp", "h",
];
const SCRIPTS: &[&str] = &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];
const LONG_MARKS: &[&str] = &[
    "===", "!==", "==", "!=", "=>", "<=", ">=", "&&", "||", ":=", "::", "->",
];
/// After one of these, a slash starts a pattern and divides nothing.
const BEFORE_PATTERNS: &[&str] = &["(", "=", ",", "!", "&&", "||", "?", ":", "=>", "return"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Sort {
    Word,
    Number,
    /// A string or a pattern, without its quotes.
    Text,
    Mark,
}

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub sort: Sort,
    pub text: &'a str,
    pub start: usize,
    pub line: usize,
}

impl Token<'_> {
    pub fn is_value(&self) -> bool {
        matches!(self.sort, Sort::Number | Sort::Text)
    }

    /// Whether it is one of these words or marks, and not a string that says the same.
    pub fn is_any(&self, texts: &[&str]) -> bool {
        !self.is_value() && texts.contains(&self.text)
    }

    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }
}

/// Leaves out comments. A file that is not source code has no tokens.
pub fn read<'a>(path: &str, source: &'a str) -> Vec<Token<'a>> {
    let ending = path.rsplit('.').next().unwrap_or_default();
    let has_hashes = HASH_COMMENTS.contains(&ending);
    let mut tokens = Vec::<Token>::new();
    if !has_hashes && !SLASH_COMMENTS.contains(&ending) && !SCRIPTS.contains(&ending) {
        return tokens;
    }
    let (mut at, mut line) = (0, 1);
    while let Some(first) = source[at..].chars().next() {
        let rest = &source[at..];
        let until = |end: &str| rest.find(end).unwrap_or(rest.len());
        let may_be_pattern = || {
            SCRIPTS.contains(&ending)
                && tokens
                    .last()
                    .is_some_and(|last| last.is_any(BEFORE_PATTERNS))
        };
        let (sort, length, inside) = if first.is_whitespace() {
            (None, rest.len() - rest.trim_start().len(), None)
        } else if rest.starts_with(if has_hashes { "#" } else { "//" }) {
            (None, until("\n"), None)
        } else if !has_hashes && rest.starts_with("/*") {
            (
                None,
                rest.find("*/").map_or(rest.len(), |end| end + 2),
                None,
            )
        } else if first.is_ascii_digit() {
            (Some(Sort::Number), number_length(rest), None)
        } else if ending == "rs"
            && let Some((length, inside)) = raw_string(rest)
        {
            (Some(Sort::Text), length, Some(inside))
        } else if is_in_word(first) {
            (Some(Sort::Word), word_length(rest), None)
        } else if ("\"'`".contains(first) || first == '/' && may_be_pattern())
            && let Some((length, inside)) = quoted(rest, ending)
        {
            (Some(Sort::Text), length, Some(inside))
        } else {
            let long = LONG_MARKS.iter().find(|mark| rest.starts_with(**mark));
            (
                Some(Sort::Mark),
                long.map_or(first.len_utf8(), |mark| mark.len()),
                None,
            )
        };
        let inside = inside.unwrap_or(0..length);
        tokens.extend(sort.map(|sort| Token {
            sort,
            start: at + inside.start,
            text: &rest[inside],
            line,
        }));
        line += rest[..length].bytes().filter(|byte| *byte == b'\n').count();
        at += length;
    }
    tokens
}

pub fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn word_length(text: &str) -> usize {
    text.find(|letter| !is_in_word(letter))
        .unwrap_or(text.len())
}

fn number_length(text: &str) -> usize {
    let whole = word_length(text);
    match text[whole..].strip_prefix('.') {
        Some(rest) if rest.starts_with(|letter: char| letter.is_ascii_digit()) => {
            whole + 1 + word_length(rest)
        }
        _ => whole,
    }
}

/// The length of the string that `text` starts with, and where its content is. `None` if it
/// is not closed.
fn quoted(text: &str, ending: &str) -> Option<(usize, Range<usize>)> {
    let is_triple = text.starts_with("\"\"\"") || text.starts_with("'''");
    let quote = &text[..if is_triple { 3 } else { 1 }];
    // A lifetime, and not a character.
    if ending == "rs"
        && quote == "'"
        && text.chars().nth(2) != Some('\'')
        && !text.starts_with("'\\")
    {
        return None;
    }
    let spans_lines = is_triple || quote == "`" || ending == "rs";
    let has_escapes = ending != "go" || quote != "`";
    let (bytes, mut at) = (text.as_bytes(), quote.len());
    while !bytes.get(at..)?.starts_with(quote.as_bytes()) {
        match bytes.get(at)? {
            b'\n' if !spans_lines => return None,
            b'\\' if has_escapes => at += 2,
            _ => at += 1,
        }
    }
    Some((at + quote.len(), quote.len()..at))
}

/// The same for Rust's `r#"…"#`.
fn raw_string(text: &str) -> Option<(usize, Range<usize>)> {
    let marked = text.strip_prefix("br").or(text.strip_prefix('r'))?;
    let inside = marked.trim_start_matches('#').strip_prefix('"')?;
    let closing = format!("\"{}", &marked[..marked.len() - inside.len() - 1]);
    let opening = text.len() - inside.len();
    let end = opening + inside.find(&closing)?;
    Some((end + closing.len(), opening..end))
}

/// The tokens of each line that has any.
pub fn lines<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = &'t [Token<'a>]> {
    tokens.chunk_by(|left, right| left.line == right.line)
}
