//! What is left of a value when a test runner shortens it, as in `'4be91c07d2a8...c7d5a3f82e6'`.

use std::ops::Range;

/// A shorter piece could be anyone's.
const SHORTEST: usize = 6;
const ELLIPSES: &[&str] = &["...", "…", "[…]"];
/// A provider's prefix ends in `-` or `_` within so many characters.
const LONGEST_PREFIX: usize = 16;

pub fn may_be_in(text: &str) -> bool {
    text.contains("...") || text.contains('…')
}

/// Each start of `value` before an ellipsis in `text`, and each end of it after one. They are in order, and apart.
pub fn find(text: &str, value: &str) -> Vec<Range<usize>> {
    if !value.is_ascii() || value.len() <= SHORTEST {
        return Vec::new();
    }
    // Manuals show a key as its public prefix and an ellipsis.
    let public = value[..LONGEST_PREFIX.min(value.len() - SHORTEST)]
        .rfind(['-', '_'])
        .map_or(0, |at| at + 1);
    let mut pieces = Vec::new();
    for (start, _) in text.match_indices(&value[..public + SHORTEST]) {
        let end = start + alike(text[start..].bytes(), value.bytes());
        if ELLIPSES
            .iter()
            .any(|mark| text[end..].trim_start().starts_with(mark))
        {
            pieces.push(start..end);
        }
    }
    for (at, _) in text.match_indices(&value[value.len() - SHORTEST..]) {
        let end = at + SHORTEST;
        let start = end - alike(text[..end].bytes().rev(), value.bytes().rev());
        if ELLIPSES
            .iter()
            .any(|mark| text[..start].trim_end().ends_with(mark))
        {
            pieces.push(start..end);
        }
    }
    pieces.sort_by_key(|piece| piece.start);
    pieces.dedup_by(|later, earlier| later.start < earlier.end);
    pieces
}

fn alike(one: impl Iterator<Item = u8>, other: impl Iterator<Item = u8>) -> usize {
    one.zip(other)
        .take_while(|(one, other)| one == other)
        .count()
}
