//! Keeping text as text: decoded, free of terminal escapes, and within a host's limits.

use std::borrow::Cow;
use std::path::Path;

use anyhow::{Result, ensure};

/// Past this many UTF-16 units, Claude Code gives the model a file's path instead of the text.
pub const MODEL_LIMIT: usize = 10_000;

/// UTF-8, or the UTF-16 that a byte-order mark announces.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    // A library for this would add its tables of every other encoding, 150 KB, to each hook.
    match bytes {
        [0xff, 0xfe, rest @ ..] => from_utf16(rest, u16::from_le_bytes).into(),
        [0xfe, 0xff, rest @ ..] => from_utf16(rest, u16::from_be_bytes).into(),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => {
            // The strict check is many times faster, which counts for a large payload.
            str::from_utf8(rest).map_or_else(|_| String::from_utf8_lossy(rest), Cow::Borrowed)
        }
    }
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    let (pairs, odd_byte) = bytes.as_chunks();
    let mut units: Vec<_> = pairs.iter().copied().map(unit).collect();
    if !odd_byte.is_empty() {
        units.push(char::REPLACEMENT_CHARACTER as u16);
    }
    String::from_utf16_lossy(&units)
}

/// Reads a file that a person saved, if it is an ordinary one of at most `limit` bytes.
pub fn read(file: &Path, limit: u64) -> Result<String> {
    let metadata = fs_err::metadata(file)?;
    ensure!(metadata.is_file(), "{} is not a file", path(file));
    let kilobytes = limit >> 10;
    ensure!(
        metadata.len() <= limit,
        "{} is over {kilobytes} KB",
        path(file)
    );
    Ok(decode(&fs_err::read(file)?).into_owned())
}

/// `text` with plain line ends, and without colours or anything else that a terminal would obey.
pub fn printable(text: &str) -> String {
    let mut clean = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\x1b' if characters.next_if_eq(&'[').is_some() => {
                while characters
                    .next_if(|next| (' '..='?').contains(next))
                    .is_some()
                {}
                characters.next_if(|next| ('@'..='~').contains(next));
            }
            '\r' if characters.peek() != Some(&'\n') => clean.push('\n'),
            '\n' | '\t' => clean.push(character),
            _ if is_unprintable(character) => {}
            _ => clean.push(character),
        }
    }
    clean
}

/// `text` on one line, with anything unprintable spelled out.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unprintable(character) {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}

pub fn path(path: &Path) -> String {
    one_line(&path.to_string_lossy())
}

/// The length of `text` as the hosts count it.
pub fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

/// `text` within `limit`, cut in the middle, since both its start and its end tend to matter.
pub fn shorten(text: &str, limit: usize) -> String {
    const CUT: &str = "\n[…]\n";
    if length(text) <= limit {
        return text.to_owned();
    }
    let bytes_within = |characters: &mut dyn Iterator<Item = char>| {
        let mut room = limit.saturating_sub(length(CUT)) / 2;
        let fitting = characters.map_while(|character| {
            room = room.checked_sub(character.len_utf16())?;
            Some(character.len_utf8())
        });
        fitting.sum::<usize>()
    };
    let head = bytes_within(&mut text.chars());
    let tail = text.len() - bytes_within(&mut text.chars().rev());
    format!("{}{CUT}{}", &text[..head], &text[tail..])
}

/// "a, b, c and 4 more".
pub fn list<T: AsRef<str>>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(most).collect();
    let shown = shown.iter().map(T::as_ref).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// `list.contains(&word)`, for a word of any string type.
pub fn listed(list: &[&str], word: &str) -> bool {
    list.contains(&word)
}

/// Adds the lines `first` to `last` to `ranges`, which stay sorted, and joined where they touch.
pub fn add_lines(ranges: &mut Vec<(u64, u64)>, first: u64, last: u64) {
    ranges.push((first, last));
    ranges.sort_unstable();
    ranges.dedup_by(|later, earlier| {
        let touches = later.0 <= earlier.1.saturating_add(1);
        if touches {
            earlier.1 = earlier.1.max(later.1);
        }
        touches
    });
}

/// "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "45 s", "12 min", "7 h 05 min".
pub fn duration(seconds: u64) -> String {
    match seconds {
        ..60 => format!("{seconds} s"),
        60..3_600 => format!("{} min", seconds / 60),
        _ if seconds % 3_600 < 60 => format!("{} h", seconds / 3_600),
        _ => format!("{} h {:02} min", seconds / 3_600, seconds % 3_600 / 60),
    }
}

/// "950", "12k", "1.2M".
pub fn amount(number: u64) -> String {
    match number {
        ..10_000 => number.to_string(),
        10_000..999_500 => format!("{}k", (number + 500) / 1_000),
        _ => format!("{:.1}M", number as f64 / 1e6),
    }
}

/// The start of `said` on one line, within `limit` characters.
pub fn excerpt(said: &str, limit: usize) -> String {
    let said = printable(said);
    let line = said.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

/// Enough of a session's id to tell it from the others.
pub fn short_id(id: &str) -> String {
    // A UUID of version 7 starts with the time, and its first eight digits last for a minute.
    let is_by_time = id.get(13..15) == Some("-7");
    one_line(id)
        .chars()
        .take(if is_by_time { 13 } else { 8 })
        .collect()
}

/// A name for `content` that is the same in every release.
pub fn digest(content: impl AsRef<[u8]>) -> String {
    sha1_smol::Sha1::from(content).digest().to_string()
}

/// Whether it looks like a plain space or like nothing. Text copied from a page brings these along.
pub fn is_invisible(character: char) -> bool {
    (character.is_whitespace() && character != ' ')
        || matches!(
            character,
            '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}'
        )
        || is_unprintable(character)
}

/// Control characters, and those that reverse the direction of text.
fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sessions_that_began_in_the_same_minute_have_short_ids_of_their_own() {
        assert_eq!(
            short_id("019a1b2c-3d4e-7f60-8a9b-0c1d2e3f4a5b"),
            "019a1b2c-3d4e"
        );
        assert_eq!(short_id("5f2c9a10-3d4e-4f60-8a9b-0c1d2e3f4a5b"), "5f2c9a10");
    }

    #[test]
    fn a_byte_order_mark_picks_the_encoding_and_what_is_broken_is_marked() {
        let cases: [(&[u8], &str); 7] = [
            (b"\xef\xbb\xbfa", "a"),
            (b"\xff\xfea\0\x3d\xd8\0\xde", "a😀"),
            (b"\xfe\xff\0a\xd8\x3d\xde\0", "a😀"),
            (b"\xff\xfea\0b", "a\u{fffd}"),
            (b"\xff\xfe\x3d\xd8a\0", "\u{fffd}a"),
            (b"caf\xe9", "caf\u{fffd}"),
            (b"", ""),
        ];
        for (bytes, text) in cases {
            assert_eq!(decode(bytes), text);
        }
    }

    #[test]
    fn escapes_never_reach_a_terminal() {
        assert_eq!(
            printable("\x1b[1;31mred\x1b[0m\r\n\x1b]0;x\x07"),
            "red\n]0;x"
        );
        assert_eq!(one_line("a\nb\x1b[2J"), r"a\nb\u{1b}[2J");
    }

    #[test]
    fn shortening_counts_as_the_host_does_and_keeps_both_ends() {
        let short = shorten(&format!("start{}end", "😀".repeat(6_000)), MODEL_LIMIT);
        assert!((MODEL_LIMIT - 4..=MODEL_LIMIT).contains(&length(&short)));
        assert!(short.starts_with("start") && short.ends_with("end"));
    }
}
