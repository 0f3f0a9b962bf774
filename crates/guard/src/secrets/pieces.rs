//! Finds values that a program has cut up, laid out or encoded.
//!
//! Every spelling of a value is compared with the text, both without their layout. What they have in
//! common is a piece. A piece that could be ordinary text counts only beside one that could not.

use std::ops::Range;

use super::encodings;
use super::squeezed::Squeezed;

/// Pieces are looked up by so many letters, and hold at least so many bytes of the value.
const KEY: usize = 4;
/// A shorter piece could be anyone's, though beside an ellipsis one of `SHORTEST_CUT` bytes could not.
const SHORTEST: usize = 8;
const SHORTEST_CUT: usize = 6;
/// So many of its bytes must be outside of words and numbers.
const FEWEST_RANDOM: usize = 6;
/// About a line of a dump, in letters.
const NEAR: usize = 100;
const ELLIPSES: &[&str] = &["...", "…", "[…]"];
/// A provider's prefix ends in `-` or `_` within so many characters.
const LONGEST_PREFIX: usize = 16;
const BUCKET_BITS: u32 = 14;

/// The spellings of some values, ready to be searched for.
#[derive(Debug)]
pub struct Index {
    values: Vec<Value>,
    spellings: Vec<Spelling>,
    /// For each bucket, its last entry. Entries count from 1.
    buckets: Vec<u32>,
    entries: Vec<Entry>,
}

#[derive(Debug)]
struct Value {
    /// For each byte, whether it is outside of words and numbers.
    is_random: Vec<bool>,
    /// The length of its provider's prefix, which manuals show before an ellipsis.
    public: usize,
}

#[derive(Debug)]
struct Spelling {
    value: usize,
    letters: Vec<u8>,
    /// The fewest letters that make a piece.
    shortest: usize,
    is_encoded: bool,
}

#[derive(Debug)]
struct Entry {
    spelling: usize,
    offset: usize,
    /// The entry before it in its bucket.
    earlier: u32,
}

struct Piece<'i> {
    spelling: &'i Spelling,
    /// In the spelling's letters, and in the text's.
    part: Range<usize>,
    place: Range<usize>,
}

impl Index {
    pub fn new<'v>(values: impl Iterator<Item = &'v str>) -> Self {
        let mut index = Self {
            values: Vec::new(),
            spellings: Vec::new(),
            buckets: vec![0; 1 << BUCKET_BITS],
            entries: Vec::new(),
        };
        for value in values {
            index.values.push(Value::new(value));
            for spelling in encodings::as_text(value) {
                index.add(&spelling, false);
            }
            for spelling in encodings::as_bytes(value) {
                index.add(&spelling, true);
            }
        }
        index
    }

    fn add(&mut self, spelling: &str, is_encoded: bool) {
        let (value, letters) = (self.values.len() - 1, Squeezed::new(spelling).letters);
        if letters.len() < SHORTEST_CUT {
            return;
        }
        let shortest = KEY.max(KEY * letters.len() / self.values[value].is_random.len());
        // Every piece holds one of these keys.
        for (offset, key) in letters.windows(KEY).enumerate().step_by(shortest - KEY + 1) {
            let last = &mut self.buckets[bucket(key)];
            self.entries.push(Entry {
                spelling: self.spellings.len(),
                offset,
                earlier: *last,
            });
            *last = self.entries.len() as u32;
        }
        self.spellings.push(Spelling {
            value,
            letters,
            shortest,
            is_encoded,
        });
    }

    /// Each part of `text` that gives some of a value away, with that value's number. They may overlap.
    pub fn find(&self, text: &str) -> Vec<(Range<usize>, usize)> {
        let text = Squeezed::new(text);
        let mut pieces = self.pieces(&text.letters);
        pieces.sort_by_key(|piece| (piece.spelling.value, piece.place.start));
        let are_together = |one: &Piece, next: &Piece| {
            one.spelling.value == next.spelling.value && next.place.start <= one.place.end + NEAR
        };
        let mut found = Vec::new();
        for group in pieces.chunk_by(are_together) {
            let value = group[0].spelling.value;
            let wholes = group.iter().filter_map(|piece| piece.whole(&text));
            let mut places: Vec<_> = wholes.flatten().collect();
            let is_telling = |piece: &Piece| piece.is_telling(&self.values[value], &text);
            if !places.is_empty() || group.iter().any(is_telling) {
                places.extend(group.iter().map(|piece| piece.place.clone()));
                found.extend(places.iter().map(|place| (text.source(place), value)));
            }
        }
        found
    }

    fn pieces(&self, text: &[u8]) -> Vec<Piece<'_>> {
        let mut pieces = Vec::new();
        for (at, key) in text.windows(KEY).enumerate() {
            let mut next = self.buckets[bucket(key)];
            while next != 0 {
                let entry = &self.entries[next as usize - 1];
                pieces.extend(Piece::at(
                    &self.spellings[entry.spelling],
                    entry.offset,
                    text,
                    at,
                ));
                next = entry.earlier;
            }
        }
        pieces
    }
}

impl<'i> Piece<'i> {
    /// What the spelling around `offset` has in common with the text around `at`, unless an earlier key found it.
    fn at(spelling: &'i Spelling, offset: usize, text: &[u8], at: usize) -> Option<Self> {
        let step = spelling.shortest - KEY + 1;
        let (start, rest) = spelling.letters.split_at(offset);
        let before = alike(start.iter().rev().take(step), text[..at].iter().rev());
        if before == step {
            return None;
        }
        let after = alike(rest.iter(), text[at..].iter());
        (after >= KEY && before + after >= spelling.shortest).then(|| Self {
            spelling,
            part: offset - before..offset + after,
            place: at - before..at + after,
        })
    }

    /// Whether it must have come from the value.
    fn is_telling(&self, value: &Value, text: &Squeezed) -> bool {
        let length = value.is_random.len();
        let byte = |letter: usize| letter * length / self.spelling.letters.len();
        let bytes = &value.is_random[byte(self.part.start)..byte(self.part.end)];
        let random = bytes.iter().filter(|is_random| **is_random).count();
        if bytes.len() >= SHORTEST && random >= FEWEST_RANDOM {
            return true;
        }
        // As a test runner shortens it.
        let is_start = self.part.start == 0 && bytes.len() >= value.public + SHORTEST_CUT;
        let is_end = self.part.end == self.spelling.letters.len() && bytes.len() >= SHORTEST_CUT;
        let (before, after) = (
            &text.letters[..self.place.start],
            &text.letters[self.place.end..],
        );
        let mut marks = ELLIPSES.iter().map(|mark| mark.as_bytes());
        marks.any(|mark| is_start && after.starts_with(mark) || is_end && before.ends_with(mark))
    }

    /// The places of the whole value, if this is its first piece and the rest is on the lines around it.
    fn whole(&self, text: &Squeezed) -> Option<Vec<Range<usize>>> {
        let Spelling {
            letters, shortest, ..
        } = self.spelling;
        let (head, mut rest) = (&letters[..self.part.start], &letters[self.part.end..]);
        if head.len() >= *shortest {
            return None;
        }
        // Text is wrapped at the end of a line. In a dump, another column may follow.
        let can_break = |place: &Range<usize>, line: &Range<usize>| {
            self.spelling.is_encoded || place.end == line.end
        };
        let (mut places, mut last) = (Vec::new(), self.place.clone());
        if !head.is_empty() {
            let line = text.line(text.line(last.start, NEAR).start.checked_sub(1)?, NEAR);
            let mut windows = text.letters[line.clone()].windows(head.len());
            let start = line.start + windows.rposition(|window| window == head)?;
            places.push(Some(start..start + head.len()).filter(|place| can_break(place, &line))?);
        }
        while !rest.is_empty() {
            let mut line = text.line(last.end - 1, NEAR);
            if line.start > last.start && last.end - line.start < *shortest {
                // By chance, it has run on into the next line's margin.
                rest = &letters[letters.len() - rest.len() - (last.end - line.start)..];
                last.end = line.start;
                line = text.line(last.end - 1, NEAR);
            }
            if !can_break(&last, &line) || line.end == text.letters.len() {
                return None;
            }
            let next = line.end..text.line(line.end, NEAR).end;
            let common =
                |start: usize| start..start + alike(rest.iter(), text.letters[start..].iter());
            let longest = next.map(common).max_by_key(Range::len)?;
            if longest.len() < rest.len().min(*shortest) {
                return None;
            }
            // A few characters of text could be anyone's, unless only a margin stands before them.
            let margin = text.letters[line.end..longest.start].iter();
            let has_words = margin.filter(|letter| letter.is_ascii_alphabetic()).count() > 1;
            if has_words && longest.len() < SHORTEST && !self.spelling.is_encoded {
                return None;
            }
            rest = &rest[longest.len()..];
            places.push(std::mem::replace(&mut last, longest));
        }
        places.push(last);
        Some(places)
    }
}

impl Value {
    fn new(value: &str) -> Self {
        let value = value.as_bytes();
        let runs =
            value.chunk_by(|one, next| one.is_ascii_alphanumeric() && next.is_ascii_alphanumeric());
        let is_random = runs.flat_map(|run| std::iter::repeat_n(is_random(run), run.len()));
        let mut prefix =
            value[..LONGEST_PREFIX.min(value.len().saturating_sub(SHORTEST_CUT))].iter();
        Self {
            is_random: is_random.collect(),
            public: prefix
                .rposition(|byte| b"-_".contains(byte))
                .map_or(0, |at| at + 1),
        }
    }
}

/// Of one symbol, or a run of letters and digits. Words and numbers seldom change from one kind of character to another.
fn is_random(run: &[u8]) -> bool {
    const LONGEST_WORD: usize = 19;
    let is_change = |pair: &&[u8]| {
        pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
            || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
    };
    let changes = run.windows(2).filter(is_change).count();
    match run.len() {
        1 => !b"-_./:= ".contains(&run[0]),
        2 => true,
        length => changes >= 2 && changes * 5 >= length || length > LONGEST_WORD && is_varied(run),
    }
}

/// Names in camel case have vowels, and filler repeats itself or counts up.
fn is_varied(run: &[u8]) -> bool {
    let vowels = run.iter().filter(|byte| b"aeiouAEIOU".contains(byte));
    let steps = run.windows(2).filter(|pair| pair[0].abs_diff(pair[1]) <= 1);
    vowels.count() * 4 < run.len() && steps.count() * 2 < run.len()
}

fn bucket(key: &[u8]) -> usize {
    let key = u32::from_le_bytes([key[0], key[1], key[2], key[3]]);
    (key.wrapping_mul(0x9e37_79b1) >> (32 - BUCKET_BITS)) as usize
}

fn alike<'a>(one: impl Iterator<Item = &'a u8>, other: impl Iterator<Item = &'a u8>) -> usize {
    one.zip(other)
        .take_while(|(one, other)| one == other)
        .count()
}
