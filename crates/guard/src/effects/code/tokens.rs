//! Splits Python, JavaScript, Perl or Ruby into names, strings and marks. Comments are dropped.

use checkrein_shell::hole;

use super::Language;

#[derive(Debug, Clone, PartialEq)]
pub enum Token {
    Name(String),
    /// With a hole for each interpolation.
    Text(String),
    /// Perl's and Ruby's backticks.
    Command(String),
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
        } else if let Some((text, after)) = ["%x(", "qx(", "%x{", "qx{"]
            .iter()
            .find_map(|opener| rest.strip_prefix(opener)?.split_once([')', '}']))
        {
            tokens.push(Token::Command(text.to_owned()));
            rest = after;
        } else if matches!(character, '"' | '\'' | '`') {
            let prefix = tokens.pop_if(|last| {
                language == Language::Python
                    && matches!(last, Token::Name(name) if crate::listed("f r b rb fr rf", name))
            });
            let opener = match language {
                Language::Python => {
                    matches!(prefix, Some(Token::Name(name)) if name.contains('f')).then_some("{")
                }
                Language::JavaScript => (character == '`').then_some("${"),
                Language::Ruby => (character != '\'').then_some("#{"),
                Language::Perl => (character != '\'').then_some("$"),
            };
            let triple = character.to_string().repeat(3);
            let quote = if language == Language::Python && rest.starts_with(&triple) {
                &triple[..]
            } else {
                &triple[..1]
            };
            let text;
            (text, rest) = string(&rest[quote.len()..], quote, opener);
            tokens.push(if character == '`' && language != Language::JavaScript {
                Token::Command(text)
            } else {
                Token::Text(text)
            });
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

/// Reads up to the closing quote. `opener` starts an interpolation.
fn string<'a>(mut rest: &'a str, quote: &str, opener: Option<&str>) -> (String, &'a str) {
    let mut text = String::new();
    while let Some(character) = rest.chars().next() {
        if let Some(after) = rest.strip_prefix(quote) {
            return (text, after);
        }
        if let Some(inner) = opener.and_then(|opener| rest.strip_prefix(opener)) {
            let end = match opener {
                Some("$") if !inner.starts_with("ENV{") => {
                    inner.find(|c: char| !c.is_alphanumeric() && c != '_')
                }
                _ => inner.find('}').map(|at| at + 1),
            };
            let (expression, after) = inner.split_at(end.unwrap_or(inner.len()));
            text.push(if crate::pattern::any("*HOME* *home()*", expression) {
                '~'
            } else {
                hole::UNKNOWN
            });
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
    (text, rest)
}
