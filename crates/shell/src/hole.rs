//! Text that only a run could tell.
//!
//! A hole is one Unicode noncharacter. Being part of the string, it survives joining, splitting and a second parse
//! by `eval` or `sh -c`, and the known text around it stays usable: `/tmp/run-$$` is still under `/tmp`.

use std::ops::RangeInclusive;

/// Any text.
pub const UNKNOWN: char = '\u{FDD0}';
/// Text that comes from the network.
pub const DOWNLOADED: char = '\u{FDD1}';
/// Text that was decoded, decrypted or unpacked from something unreadable.
pub const ENCODED: char = '\u{FDD2}';
/// Every item of some kind, such as each container that `docker ps -q` lists.
pub const EVERY: char = '\u{FDD3}';
/// The content of a local file that is missing, or too large to read.
pub const UNREAD: char = '\u{FDD4}';
/// Any number of directories, as a component of a path.
pub const ANY_DEPTH: char = '\u{FDD5}';
/// Each stands for what one program prints into a `$(...)`. They are from the end of the private use area.
const LABELS: RangeInclusive<char> = '\u{108000}'..='\u{10FFFD}';

pub(crate) fn label(number: usize) -> Option<char> {
    let mut labels = LABELS;
    labels.nth(number)
}

pub fn is_hole(character: char) -> bool {
    (UNKNOWN..=ANY_DEPTH).contains(&character) || LABELS.contains(&character)
}

pub fn is_known(text: &str) -> bool {
    text.is_ascii() || !text.contains(is_hole)
}

/// Whether there are holes and nothing else but white space.
pub fn is_all_unknown(text: &str) -> bool {
    !text.trim().is_empty()
        && text
            .chars()
            .all(|character| is_hole(character) || character.is_whitespace())
}

pub fn unknown() -> String {
    UNKNOWN.to_string()
}

/// The hole that stands for something computed from `source`, which keeps where that came from.
pub fn derived_from(source: &str) -> String {
    [DOWNLOADED, ENCODED]
        .into_iter()
        .find(|&origin| source.contains(origin))
        .unwrap_or(UNKNOWN)
        .to_string()
}

/// The text as a person should see it.
pub fn show(text: &str) -> String {
    text.replace(
        |hole| hole == UNKNOWN || LABELS.contains(&hole),
        "<unknown>",
    )
    .replace(DOWNLOADED, "<downloaded>")
    .replace(ENCODED, "<encoded>")
    .replace(UNREAD, "<unread file>")
    .replace(EVERY, "<all>")
    .replace(ANY_DEPTH, "**")
}
