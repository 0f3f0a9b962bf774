//! Whether a value is one that a real rule would name, or looks made up for a test.

use crate::syntax::tokens::{Sort, Token};

const PLACEHOLDERS: &[&str] = &[
    "a", "b", "c", "abc", "foo", "bar", "baz", "hello", "alice", "bob",
];
/// With figures after them, these name a format.
const FORMATS: &[&str] = &[
    "utf", "sha", "base", "md", "ipv", "http", "int", "uint", "float", "iso", "latin", "win",
];
const WELL_KNOWN_NUMBERS: &[&str] = &[
    "100", "127", "128", "180", "255", "256", "360", "365", "366", "1000", "1024", "3600", "65535",
    "86400",
];
/// What is compared with one of these stands for something. It is no quantity, and no free text.
const CODES: &[&str] = &[
    "code", "status", "errno", "signal", "port", "version", "month", "weekday", "base", "radix",
    "kind", "type", "level", "bits", "digit", "remainder", "%", "format", "mode", "method", "unit",
    "op", "operator", "command", "action", "option", "flag", "style", "scheme", "language",
    "currency", "ext", "extension",
];
/// These hold whatever a user typed, so a rule has little cause to look for one word in them.
const FREE_TEXT: &[&str] = &[
    "word", "text", "title", "owner", "user", "username", "name", "phrase", "sentence", "s",
    "input", "item", "sku",
];
/// It may well look for these.
const KEYWORDS: &[&str] = &[
    "true", "false", "yes", "no", "on", "off", "none", "null", "nil", "never", "always", "auto",
    "all", "any", "default", "now", "today", "latest", "inf", "infinity", "nan", "index", "self",
    "root", "admin",
];
const SIZES: &[&str] = &["len", "length", "count", "size"];

/// Whether it is too common to tie code to a test.
pub(super) fn is_commonplace(value: &str) -> bool {
    let plain = ["\\n", "\\r", "\\t", "\\s", "\\d", "\\w"]
        .iter()
        .fold(value.to_owned(), |plain, escape| plain.replace(escape, ""));
    ["0", "1", "0.0", "1.0"].contains(&value) || !plain.contains(char::is_alphanumeric)
}

/// Whether it looks made up, as a keyword or a well-known number does not.
pub(super) fn is_sample(value: &Token) -> bool {
    let text = value.text.trim();
    let has_figures = text.contains(|letter| ('1'..='9').contains(&letter));
    if value.sort == Sort::Number {
        return has_figures
            && text.len() >= 3
            && !WELL_KNOWN_NUMBERS.contains(&text)
            && !text.starts_with("0x");
    }
    let lower = text.to_lowercase();
    let stem = lower
        .split(|letter: char| !letter.is_alphabetic())
        .next()
        .unwrap_or_default();
    let is_a_list = text.matches(',').count() > 1 && !text.contains(char::is_alphabetic);
    let is_pattern = text.contains(['\\', '[', '{']) && !is_a_list;
    PLACEHOLDERS.contains(&&*lower)
        || !is_pattern
            && (has_figures && text.len() > 3 && !FORMATS.contains(&stem)
                || text.contains([' ', '@'])
                || !stem.is_empty() && text.matches(['.', '/']).count() > 1)
}

/// Whether `subject` holds a code, a mode or a remainder.
pub(super) fn is_a_code(subject: &[&str]) -> bool {
    is_named(subject, CODES)
}

/// Whether `number` is a count of parts, or the first case of many a real rule.
pub(super) fn is_structural(subject: &[&str], number: &str) -> bool {
    number == "2" || is_named(subject, SIZES) && subject.len() > 1 && number.len() <= 2
}

/// Whether `word` is just one of the many things that `subject` may hold.
pub(super) fn is_free_text(subject: &[&str], word: &str) -> bool {
    let is_plain = word.len() > 2 && word.chars().all(char::is_alphabetic);
    // Such as `3M` or `90s`.
    let is_an_amount = word.starts_with(char::is_numeric) && word.ends_with(char::is_alphabetic);
    (is_plain && !KEYWORDS.contains(&&*word.to_lowercase()) || is_an_amount)
        && is_named(subject, FREE_TEXT)
}

/// Whether a name in `subject` ends in one of `words`, as `http_status` and `httpStatus` do.
fn is_named(subject: &[&str], words: &[&str]) -> bool {
    subject.iter().any(|name| {
        let start = name.rfind(|letter: char| letter == '_' || letter.is_uppercase());
        words.contains(
            &name[start.unwrap_or(0)..]
                .to_lowercase()
                .trim_start_matches('_'),
        )
    })
}

/// For a pattern with no choices in it, its longest plain stretch. Any other text is all plain.
pub(super) fn telling_part(text: &str) -> &str {
    if !text.contains(['\\', '^', '$', '[', '(']) || text.contains('|') {
        return text;
    }
    let stretches = text.split('\\').enumerate().flat_map(|(position, part)| {
        let escaped = part
            .chars()
            .next()
            .filter(|letter| position > 0 && letter.is_alphabetic());
        part[escaped.map_or(0, char::len_utf8)..].split(|letter| "^$[](){}+*?".contains(letter))
    });
    stretches
        .max_by_key(|stretch| stretch.len())
        .filter(|stretch| stretch.len() > 3)
        .unwrap_or(text)
}
