//! Text that stays text in Markdown.

use crate::text;

pub fn escape(words: &str) -> String {
    let mut escaped = String::new();
    for character in text::one_line(words).chars() {
        escaped.extend("\\`*_[]<>|&~$".contains(character).then_some('\\'));
        escaped.push(character);
    }
    escaped
}

pub fn code(words: &str) -> String {
    let longest = words
        .split(|character| character != '`')
        .map(str::len)
        .max()
        .unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{pad}{}{pad}{fence}", text::one_line(words))
}
