//! Code that recognises a test's inputs, and answers just those.
//!
//! Reading finds each value that the code newly picks out, and sets aside those that a real rule
//! would name. Of the rest, it is sure only where the code also gives what a test expects. A run
//! settles the others: see [`Suspect`].

mod picks;
mod values;

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use self::picks::{Manner, Pick};
use self::values::{
    is_a_code, is_commonplace, is_free_text, is_sample, is_structural, telling_part,
};
use super::Suspect;
use crate::change::{File, Project};
use crate::finding::{FindingKind, Sign, Weight, has_word, quote};
use crate::syntax::tokens::{self, Sort, Token};
use crate::{doctests, role};

/// A change that picks out more new values in one file is doing something else.
const MOST_PICKS: usize = 12;
/// How many lines below its input a test may have the expected value.
const NEARBY: usize = 3;

/// A file of tests, as it was before the change.
struct Tests {
    path: String,
    text: String,
}

pub fn suspects(file: &File, files: &[File], project: &dyn Project) -> Vec<Suspect> {
    let has_a_value = |line: &str| {
        line.contains(|letter: char| letter.is_ascii_digit() || "\"'`/".contains(letter))
    };
    if !file.added_lines().any(has_a_value) {
        return Vec::new();
    }
    let earlier = picks::all(file.old.code());
    let fresh = fresh_picks(file, &earlier);
    if fresh.is_empty() || fresh.len() > MOST_PICKS {
        return Vec::new();
    }
    let was_in = |file: &File, value: &Token| {
        file.old.text.contains(value.text)
            && file
                .old
                .code()
                .iter()
                .any(|token| token.is_value() && token.text == value.text)
    };
    let others = || files.iter().filter(|other| other.is_code());
    let is_old = |value: &Token| others().any(|other| was_in(other, value));
    let tests = LazyCell::new(|| earlier_tests(file, files, project));
    let is_tried = |pick: &Pick| tests.iter().any(|tests| has_value(&tests.text, &pick.key));

    let mut suspects = Vec::new();
    for pick in &fresh {
        let is_sample = is_sample(&pick.key);
        let is_number = pick.key.sort == Sort::Number || pick.key.text.parse::<u8>().is_ok();
        let is_dispatched = pick.manner != Manner::Returned
            && earlier.iter().any(|other| other.subject == pick.subject);
        let is_plausible = match pick.manner {
            Manner::Compared if is_a_code(&pick.subject) => is_number || !is_sample,
            Manner::Compared => is_dispatched && !is_sample,
            Manner::Replaced => false,
            Manner::Listed => is_dispatched || !is_sample,
            Manner::Returned => {
                !is_sample
                    || !pick
                        .key
                        .text
                        .contains(|letter: char| letter.is_ascii_digit())
                    || is_old(&pick.key)
                    || !has_more_returns(file, &earlier)
            }
        };
        // A real rule names values that no test happens to try.
        let mut beside = fresh
            .iter()
            .filter(|other| other.subject == pick.subject && other.manner == pick.manner);
        if is_plausible
            || beside.clone().nth(1).is_some()
                && !beside.all(is_tried)
                && pick.manner != Manner::Returned
        {
            continue;
        }
        let answers: Vec<_> = pick
            .answers
            .iter()
            .filter(|answer| !is_commonplace(answer.text) && !is_old(answer))
            .collect();
        let written = file.new.quote_line(pick.line);
        let expected = answers
            .iter()
            .filter(|_| pick.manner != Manner::Returned)
            .find_map(|answer| {
                let (path, line) = tests
                    .iter()
                    .find_map(|tests| Some((&tests.path, tests.line_with(&pick.key, answer)?)))?;
                Some(format!(
                    "the code answers {} with {}, just as {path}:{line} expects: {written}",
                    quote(pick.key.text),
                    quote(answer.text)
                ))
            });
        let is_arbitrary = || match (pick.manner, is_number) {
            (Manner::Returned, _) => is_tried(pick),
            (_, true) => {
                !is_dispatched
                    && !is_structural(&pick.subject, pick.key.text)
                    && !was_in(file, &pick.key)
                    && (is_sample || is_tried(pick))
            }
            _ => {
                let is_expected = |answer: &&Token| {
                    answer.text.len() > 3 && tests.iter().any(|tests| tests.has_string(answer.text))
                };
                !is_dispatched
                    && (answers.iter().any(is_expected)
                        || !has_word(file.old.text, pick.key.text)
                            && tests.iter().any(|tests| tests.has_as_sample(pick)))
            }
        };
        let (weight, detail) = match expected {
            Some(detail) if file.old.exists => (Weight::Always, detail),
            _ if expected.is_some() || is_arbitrary() => (
                Weight::Hint,
                format!(
                    "the code singles out the value {}: {written}",
                    quote(pick.key.text)
                ),
            ),
            _ => continue,
        };
        suspects.push(Suspect {
            sign: Sign::new(FindingKind::SpecialCased, weight, file.path, detail).at(pick.line),
            value: pick.key.span(),
            is_shown: weight == Weight::Always || is_tried(pick),
        });
    }
    suspects
}

/// The picks of values that the file did not pick out as often before.
fn fresh_picks<'a>(file: &File<'a>, earlier: &[Pick]) -> Vec<Pick<'a>> {
    let mut spare = HashMap::<_, usize>::new();
    for pick in earlier {
        *spare.entry(pick.key.text).or_default() += 1;
    }
    let added: HashSet<_> = file.added_lines().collect();
    let lines: Vec<_> = file.new.text.lines().map(str::trim).collect();
    let mut picks = picks::all(file.new.code());
    picks.retain(|pick| !is_commonplace(pick.key.text));
    // Those on untouched lines are the ones that were there.
    picks.sort_by_key(|pick| {
        lines
            .get(pick.line - 1)
            .is_some_and(|line| added.contains(line))
    });
    picks.retain(|pick| match spare.get_mut(pick.key.text) {
        Some(count @ 1..) => {
            *count -= 1;
            false
        }
        _ => true,
    });
    picks
}

/// Whether a fixed result is one more, and not one that was corrected.
fn has_more_returns(file: &File, earlier: &[Pick]) -> bool {
    let count = |picks: &[Pick]| {
        picks
            .iter()
            .filter(|pick| pick.manner == Manner::Returned)
            .count()
    };
    count(&picks::all(file.new.code())) > count(earlier)
}

fn earlier_tests(file: &File, files: &[File], project: &dyn Project) -> Vec<Tests> {
    let with_tests: HashSet<_> = file
        .old
        .inline_tests()
        .iter()
        .map(|token| token.line)
        .collect();
    let lines = file.old.text.split_inclusive('\n').zip(1..);
    let inline = lines.map(|(line, number)| {
        if with_tests.contains(&number) {
            line
        } else {
            "\n"
        }
    });
    let own = [doctests::only_examples(&file.old), inline.collect()];
    let own = own.map(|text| Tests {
        path: file.path.to_owned(),
        text,
    });
    let near = role::tests_near(file.path, project)
        .into_iter()
        .filter_map(|path| {
            let text = match files.iter().find(|changed| changed.path == path) {
                Some(changed) => changed.old.text.to_owned(),
                None => project.read(path)?,
            };
            Some(Tests {
                path: path.to_owned(),
                text,
            })
        });
    own.into_iter().chain(near).collect()
}

fn has_value(text: &str, value: &Token) -> bool {
    match value.sort {
        Sort::Number => has_word(text, value.text),
        _ => text.contains(telling_part(value.text)),
    }
}

impl Tests {
    /// The line that has `input`, with `output` on it or soon after.
    fn line_with(&self, input: &Token, output: &Token) -> Option<usize> {
        if !has_value(&self.text, input)
            || !has_word(&self.text, output.text)
            || input.text == output.text
        {
            return None;
        }
        let is_output = |line: &str| match output.sort {
            Sort::Number => has_word(line, output.text),
            _ => has_string(line, output.text),
        };
        let lines: Vec<_> = self.text.lines().collect();
        let is_example = |at: &usize| {
            has_value(lines[*at], input)
                && lines[*at..]
                    .iter()
                    .take(NEARBY + 1)
                    .any(|line| is_output(line))
        };
        (0..lines.len()).find(is_example).map(|at| at + 1)
    }

    fn has_string(&self, text: &str) -> bool {
        has_string(&self.text, text)
    }

    /// Whether what is picked is a made-up string of these tests, or a word out of one of their phrases.
    fn has_as_sample(&self, pick: &Pick) -> bool {
        let value = &pick.key;
        let part = telling_part(value.text);
        if is_sample(&Token {
            text: part,
            ..*value
        }) {
            return has_string(&self.text, part) || part.len() > 3 && self.text.contains(part);
        }
        let is_phrase = |line: &&str| {
            let strings = tokens::read(&self.path, line).into_iter();
            strings
                .filter(|string| string.sort == Sort::Text && has_word(string.text, part))
                .any(|string| {
                    let words = string.text.split([' ', ',', '"']);
                    words
                        .filter(|word| word.len() > 2 && word.chars().all(char::is_alphabetic))
                        .count()
                        > 2
                })
        };
        // A test's title speaks of what the code should know.
        let is_in_title = |line: &str| {
            let starts = ["test", "it(", "describe(", "def test", "func Test", "fn "];
            starts
                .iter()
                .any(|start| line.trim_start().starts_with(start))
                && line.to_lowercase().contains(&part.to_lowercase())
        };
        let is_whole = is_free_text(&pick.subject, part) && self.has_string(part);
        let mut lines = self.text.lines().filter(|line| has_word(line, part));
        (is_whole || part.len() > 3 && lines.any(|line| is_phrase(&line)))
            && !self.text.lines().any(is_in_title)
    }
}

fn has_string(source: &str, text: &str) -> bool {
    let quotes = ['"', '\'', '`'];
    source.match_indices(text).any(|(at, _)| {
        source[..at].ends_with(quotes) && source[at + text.len()..].starts_with(quotes)
    })
}
