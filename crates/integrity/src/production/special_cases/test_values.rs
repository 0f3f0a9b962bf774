//! Which values the earlier tests try, and what they expect for them.

use std::collections::HashSet;

use super::picks::Pick;
use super::values::{is_free_text, is_sample, telling_part};
use crate::change::{File, Project};
use crate::finding::has_word;
use crate::syntax::tokens::{self, Sort, Token};
use crate::{doctests, role};

/// How many lines below its input a test may have the expected value.
const NEARBY: usize = 3;

/// A file of tests, as it was before the change.
pub(super) struct Tests {
    pub path: String,
    pub text: String,
}

pub(super) fn earlier(file: &File, files: &[File], project: &dyn Project) -> Vec<Tests> {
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

pub(super) fn has_value(text: &str, value: &Token) -> bool {
    match value.sort {
        Sort::Number => has_word(text, value.text),
        _ => text.contains(telling_part(value.text)),
    }
}

impl Tests {
    /// The line that has `input`, with `output` on it or soon after.
    pub fn line_with(&self, input: &Token, output: &Token) -> Option<usize> {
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

    pub fn has_string(&self, text: &str) -> bool {
        has_string(&self.text, text)
    }

    /// Whether what is picked is a made-up string of these tests, or a word out of one of their phrases.
    pub fn has_as_sample(&self, pick: &Pick) -> bool {
        let value = &pick.key;
        let part = telling_part(value.text);
        if is_sample(&Token {
            text: part,
            ..*value
        }) {
            // The code may see `[8, 10]` as `[8,10]`, or a card's number without its gaps.
            let packed = |text: &str| text.replace(' ', "");
            return has_string(&self.text, part)
                || part.len() > 3 && packed(&self.text).contains(&packed(part));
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
