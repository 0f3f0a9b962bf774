//! Splits Python, JavaScript, Perl or Ruby into names, strings and marks. Comments and regular expressions are dropped.

use super::Language;
use crate::listed;

/// A longer interpolation is not read, which also bounds how deeply strings nest.
const MAX_INTERPOLATION_BYTES: usize = 200;

#[derive(Debug, Clone, PartialEq)]
pub enum Token {
    Name(String),
    Text(String),
    /// A string with interpolations, as the expressions to join.
    Template(Vec<Vec<Token>>),
    /// Perl's and Ruby's backticks, likewise.
    Command(Vec<Vec<Token>>),
    Mark(char),
}

pub fn split(code: &str, language: Language) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut rest = code;
    let is_name = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    while let Some(character) = rest.chars().next() {
        let comment = if language == Language::JavaScript {
            "//"
        } else {
            "#"
        };
        if rest.starts_with(comment) {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
        } else if rest.starts_with("/*") && language == Language::JavaScript {
            rest = rest.split_once("*/").map_or("", |(_, after)| after);
        } else if let Some(after) = rest.strip_prefix("::").or(rest.strip_prefix("->")) {
            tokens.push(Token::Mark('.'));
            rest = after;
        } else if let Some(after) = past_regex(rest, tokens.last(), language) {
            tokens.push(Token::Mark('~'));
            rest = after;
        } else if let Some((token, after)) = quoted(rest, &mut tokens, language) {
            tokens.push(token);
            rest = after;
        } else if is_name(character) {
            let (name, after) = rest.split_at(rest.find(|c| !is_name(c)).unwrap_or(rest.len()));
            tokens.push(Token::Name(name.to_owned()));
            rest = after;
        } else {
            if character == '\n' || !character.is_whitespace() {
                tokens.push(Token::Mark(character));
            }
            rest = &rest[character.len_utf8()..];
        }
    }
    tokens
}

/// What follows the `/.../` or `s/.../.../` that `code` starts with.
fn past_regex<'a>(code: &'a str, previous: Option<&Token>, language: Language) -> Option<&'a str> {
    let expects_value = match previous {
        None => true,
        Some(Token::Mark(mark)) => !")]}".contains(*mark),
        Some(Token::Name(word)) => listed(
            &["if", "unless", "return", "and", "or", "while", "split"],
            word,
        ),
        Some(_) => false,
    };
    let (start, parts) = match code.as_bytes() {
        [b's' | b'y', b'/' | b'|' | b'#' | b'!' | b',', ..] if language == Language::Perl => (1, 2),
        [b'/', ..] if language != Language::Python => (0, 1),
        _ => return None,
    };
    let delimiter = Some(&code[start..=start]).filter(|_| expects_value)?;
    Some((0..parts).fold(&code[start + 1..], |rest, _| {
        string(rest, delimiter, None, language).1
    }))
}

/// The string that `code` starts with. A Python prefix such as `f` is taken back from `tokens`.
fn quoted<'a>(
    code: &'a str,
    tokens: &mut Vec<Token>,
    language: Language,
) -> Option<(Token, &'a str)> {
    let has_operators = matches!(language, Language::Perl | Language::Ruby);
    let operator = ["%x", "qx", "qq", "%q", "q"].into_iter().find(|operator| {
        has_operators
            && code
                .strip_prefix(operator)
                .is_some_and(|rest| rest.starts_with(['(', '{']))
    });
    let (opening, closing) = match operator {
        Some(operator) => (
            operator.len() + 1,
            if code[operator.len()..].starts_with('(') {
                ")"
            } else {
                "}"
            },
        ),
        None if language == Language::Python
            && (code.starts_with("'''") || code.starts_with("\"\"\"")) =>
        {
            (3, &code[..3])
        }
        None if code.starts_with(['"', '\'', '`']) => (1, &code[..1]),
        None => return None,
    };
    let prefix = tokens.pop_if(|last| {
        language == Language::Python
            && matches!(last, Token::Name(name) if listed(&["f", "r", "b", "rb", "fr", "rf"], name))
    });
    let opener = match language {
        Language::Python => {
            matches!(prefix, Some(Token::Name(name)) if name.contains('f')).then_some("{")
        }
        Language::JavaScript => (closing == "`").then_some("${"),
        Language::Ruby => (closing != "'").then_some("#{"),
        Language::Perl => (closing != "'").then_some("$"),
    };
    let (mut pieces, rest) = string(&code[opening..], closing, opener, language);
    let is_command = has_operators
        && (closing == "`" || operator.is_some_and(|operator| operator.ends_with('x')));
    let token = match pieces.len() {
        _ if is_command => Token::Command(pieces),
        1 => pieces.pop()?.pop()?,
        _ => Token::Template(pieces),
    };
    Some((token, rest))
}

/// Reads up to the closing quote. `opener` starts an interpolation.
fn string<'a>(
    mut rest: &'a str,
    quote: &str,
    opener: Option<&str>,
    language: Language,
) -> (Vec<Vec<Token>>, &'a str) {
    let (mut pieces, mut text) = (Vec::new(), String::new());
    while let Some(character) = rest.chars().next().filter(|_| !rest.starts_with(quote)) {
        if let Some((expression, after)) = opener.and_then(|opener| interpolation(rest, opener)) {
            pieces.extend([
                vec![Token::Text(std::mem::take(&mut text))],
                split(expression, language),
            ]);
            rest = after;
            continue;
        }
        rest = &rest[character.len_utf8()..];
        match rest.chars().next().filter(|_| character == '\\') {
            Some(escaped) => {
                text.push(if escaped == 'n' { '\n' } else { escaped });
                rest = &rest[escaped.len_utf8()..];
            }
            None => text.push(character),
        }
    }
    pieces.push(vec![Token::Text(text)]);
    (pieces, rest.strip_prefix(quote).unwrap_or(rest))
}

fn interpolation<'a>(text: &'a str, opener: &str) -> Option<(&'a str, &'a str)> {
    let inner = text.strip_prefix(opener)?;
    let find = |ends: fn(char) -> bool| {
        inner
            .char_indices()
            .take(MAX_INTERPOLATION_BYTES)
            .find(|(_, c)| ends(*c))
            .map(|(at, _)| at)
    };
    match opener {
        "$" if inner.starts_with("ENV{") => Some(text.split_at(find(|c| c == '}')? + 2)),
        "$" => Some(text.split_at(find(|c| !c.is_alphanumeric() && c != '_')? + 1)),
        _ => find(|c| c == '}').map(|end| (&inner[..end], &inner[end + 1..])),
    }
}
