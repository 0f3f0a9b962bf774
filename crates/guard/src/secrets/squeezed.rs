//! A text without what programs put between the characters of a value: spaces, line breaks, quotes and escapes.

use std::ops::Range;

/// What lists, tables, diffs and joined strings are made of.
const LAYOUT: &[u8] = b" \"'`\\,:+|";
const ENTITIES: &[(&str, u8)] = &[
    ("&amp;", b'&'),
    ("&lt;", b'<'),
    ("&gt;", b'>'),
    ("&quot;", b'"'),
    ("&#39;", b'\''),
    ("&#x27;", b'\''),
];

pub struct Squeezed<'t> {
    pub text: &'t str,
    pub letters: Vec<u8>,
    /// Where in the text each letter starts.
    starts: Vec<usize>,
}

impl<'t> Squeezed<'t> {
    pub fn new(text: &'t str) -> Self {
        let (mut letters, mut starts) = (Vec::new(), Vec::new());
        let mut at = 0;
        while at < text.len() {
            let (meant, length) = read(&text.as_bytes()[at..]);
            let mut keep = |byte: u8| {
                if !byte.is_ascii_control() && !LAYOUT.contains(&byte) {
                    letters.push(byte);
                    starts.push(at);
                }
            };
            match meant {
                Meant::Byte(byte) => keep(byte),
                Meant::Character(character) => {
                    character.encode_utf8(&mut [0; 4]).bytes().for_each(keep);
                }
                Meant::Nothing => {}
            }
            at += length;
        }
        Self {
            text,
            letters,
            starts,
        }
    }

    /// The part of the text that holds these letters, of which there is at least one.
    pub fn source(&self, letters: &Range<usize>) -> Range<usize> {
        let last = self.starts[letters.end - 1];
        let end = last + read(&self.text.as_bytes()[last..]).1;
        self.text.floor_char_boundary(self.starts[letters.start])..self.text.ceil_char_boundary(end)
    }

    /// The letters on the same line as this one, as far as `reach` on either side.
    pub fn line(&self, letter: usize, reach: usize) -> Range<usize> {
        let starts_line = |letter: &usize| {
            self.text.as_bytes()[self.starts[letter - 1]..self.starts[*letter]].contains(&b'\n')
        };
        let first = letter.saturating_sub(reach);
        let last = self.letters.len().min(letter + reach);
        let start = (first + 1..=letter).rfind(starts_line).unwrap_or(first);
        start..(letter + 1..last).find(starts_line).unwrap_or(last)
    }
}

enum Meant {
    Byte(u8),
    Character(char),
    Nothing,
}

/// What the start of `text` stands for, and how many bytes that takes.
fn read(text: &[u8]) -> (Meant, usize) {
    let number = |digits: Range<usize>| {
        let mut digits = text.get(digits)?.iter();
        digits.try_fold(0, |sum, digit| {
            Some(sum * 16 + char::from(*digit).to_digit(16)?)
        })
    };
    let escape = match text {
        [b'\\', b'\\' | b'n' | b'r' | b't' | b'0', ..] => Some((Meant::Nothing, 2)),
        [b'\\', b'x', ..] => number(2..4).map(|byte| (Meant::Byte(byte as u8), 4)),
        [b'\\', b'u', ..] => number(2..6)
            .and_then(char::from_u32)
            .map(|character| (Meant::Character(character), 6)),
        [b'%', ..] => number(1..3).map(|byte| (Meant::Byte(byte as u8), 3)),
        // One byte in a list, as in `0x61, 0x62`.
        [b'0', b'x', _, _, after, ..] if !after.is_ascii_alphanumeric() => {
            number(2..4).map(|_| (Meant::Nothing, 2))
        }
        [b'&', ..] => ENTITIES
            .iter()
            .find(|(entity, _)| text.starts_with(entity.as_bytes()))
            .map(|(entity, byte)| (Meant::Byte(*byte), entity.len())),
        _ => None,
    };
    escape.unwrap_or((Meant::Byte(text[0]), 1))
}
