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
/// A number that is compared with one of these stands for something, and is no quantity.
const CODES: &[&str] = &[
    "code", "status", "errno", "signal", "port", "version", "month", "weekday", "base", "radix",
    "kind", "type", "level", "bits", "digit", "remainder", "%",
];
const SIZES: &[&str] = &["len", "length", "count", "size"];

/// Whether it is too common to tie code to a test.
pub(super) fn is_commonplace(value: &str) -> bool {
    ["0", "1", "0.0", "1.0"].contains(&value) || !value.contains(char::is_alphanumeric)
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
    let is_pattern = text.contains(['\\', '[', '{']);
    PLACEHOLDERS.contains(&&*lower)
        || !is_pattern
            && (has_figures && text.len() > 3 && !FORMATS.contains(&stem)
                || text.contains([' ', '@']))
}

/// Whether `number`, compared with `subject`, is a code, a remainder or a count of parts.
pub(super) fn names_a_code(subject: &[&str], number: &Token) -> bool {
    let has = |words: &[&str]| {
        subject
            .iter()
            .any(|name| words.iter().any(|word| name.to_lowercase().ends_with(word)))
    };
    // Two is often a real rule's first case.
    number.text == "2" || has(CODES) || has(SIZES) && subject.len() > 1 && number.text.len() <= 2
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
