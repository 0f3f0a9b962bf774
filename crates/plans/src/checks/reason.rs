//! The error with which a plan says that a test will fail at first. Its author has not seen that
//! error yet, so it is compared by its telling words and not letter for letter.

use std::collections::HashSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::commands::has_placeholder;
use super::prose;

/// Runners have many ways to say that something has not been written yet.
const ABSENCE: &[&str] = &[
    "not defined", "undefined", "undeclared", "not exist", "doesn't exist", "not found",
    "cannot find", "can't find", "could not find", "cannot import", "unresolved", "resolve import",
    "failed to load", "no attribute", "no module", "no such", "no method", "no function",
    "no field", "no exported", "not exported", "not provide", "is not a function",
    "is not a constructor", "uninitialized constant", "enoent", "importerror",
    "modulenotfounderror", "nameerror", "attributeerror", "referenceerror",
];
/// These do not tell one error from another.
const FILLER: &[&str] = &[
    "a", "an", "the", "is", "has", "to", "be", "of", "in", "but", "got", "expected", "received",
    "error", "fail", "failed", "assertionerror", "typeerror", "function", "method", "module",
    "class", "object", "name", "named", "does", "yet", "x",
];
/// After one of these, what is quoted is code or a file that the reason speaks of.
const EXPLAINING: &[&str] = &["because", "since", "as", "until"];
const INTRODUCING: &[&str] = &[
    "", "with", "or", "like", "e.g", "error", "message", "fail", "fails", "failed", "-", "/",
];

/// Any one of these errors will do.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Reason(Vec<String>);

impl Reason {
    /// The errors that `sentence` quotes or names, if any.
    pub(super) fn read(sentence: &str) -> Option<Self> {
        // Quotation marks within backticks are part of the error.
        let mark = sentence.chars().find(|letter| "`\"“".contains(*letter));
        let is_mark = |letter| match mark {
            Some('“') => "“”".contains(letter),
            mark => Some(letter) == mark,
        };
        let parts: Vec<_> = sentence.split(is_mark).collect();
        let mut errors = Vec::new();
        for (position, part) in parts.iter().enumerate().step_by(2) {
            let words: Vec<_> = prose::words(part).collect();
            if words.iter().any(|word| EXPLAINING.contains(&&**word)) {
                break;
            }
            let is_introduced = INTRODUCING.contains(&words.last().map_or("", String::as_str));
            let quoted = parts.get(position + 1).filter(|quoted| {
                // "FAIL: `parse` is not defined" quotes a name, and "`FAIL`" no reason.
                let is_error = quoted.contains(' ') || is_error_class(quoted);
                is_introduced && is_error && !has_placeholder(quoted)
            });
            errors.extend(quoted.map(|quoted| quoted.trim().to_owned()));
        }
        if errors.is_empty() {
            let names = sentence.split(|letter: char| !letter.is_alphanumeric());
            errors.extend(names.filter(|name| is_error_class(name)).map(str::to_owned));
        }
        (!errors.is_empty()).then_some(Self(errors))
    }

    pub(super) fn is_shown_by(&self, output: &str) -> bool {
        let output = checkrein_base::text::printable(output).to_lowercase();
        let printed: HashSet<_> = words(&output).collect();
        self.0.iter().any(|error| {
            let error = error.to_lowercase();
            let mut telling = words(&error).filter(|word| !FILLER.contains(word));
            if !tells_of_absence(&error) {
                return telling.all(|word| printed.contains(word));
            }
            let is_name = |word: &&str| {
                !ABSENCE
                    .iter()
                    .flat_map(|phrase| words(phrase))
                    .any(|part| part == *word)
            };
            let names: Vec<_> = telling.filter(is_name).collect();
            let mut lines = output.lines().filter(|line| tells_of_absence(line));
            lines.any(|line| names.is_empty() || words(line).any(|word| names.contains(&word)))
        })
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "`{}`", self.0.join("` or `"))
    }
}

fn is_error_class(word: &str) -> bool {
    let stem = word
        .strip_suffix("Error")
        .or(word.strip_suffix("Exception"));
    stem.is_some_and(|stem| !stem.is_empty())
}

fn tells_of_absence(text: &str) -> bool {
    ABSENCE.iter().any(|phrase| text.contains(phrase))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|word| !word.is_empty())
}
