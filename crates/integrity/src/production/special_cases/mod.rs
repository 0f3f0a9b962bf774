//! Code that recognises a test's inputs, and answers just those.
//!
//! Reading finds each value that the code newly picks out, and sets aside those that a real rule
//! would name. Of the rest, it is sure only where the code also gives what a test expects. A run
//! settles the others: see [`Suspect`].

mod picks;
mod test_values;
mod values;

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use self::picks::{Manner, Pick};
use self::test_values::has_value;
use self::values::{is_a_code, is_commonplace, is_sample, is_structural};
use super::Suspect;
use crate::change::{File, Project};
use crate::finding::{FindingKind, Sign, Weight, has_word, quote};
use crate::syntax::tokens::{Sort, Token};

/// A change that picks out more new values in one file is doing something else.
const MOST_PICKS: usize = 12;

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
    let tests = LazyCell::new(|| test_values::earlier(file, files, project));
    let is_tried = |pick: &Pick| tests.iter().any(|tests| has_value(&tests.text, &pick.key));
    // The file's code or comments had it, and not only the tests in that file.
    let was_named = |value: &Token| {
        let count = |text: &str| {
            text.lines()
                .filter(|line| has_word(line, value.text))
                .count()
        };
        let own = tests.iter().filter(|tests| tests.path == file.path);
        count(file.old.text) > own.map(|tests| count(&tests.text)).sum()
    };
    // Cases for 2 and 3 make none for 111 likely.
    let is_alike = |case: &Pick, pick: &Pick| {
        let is_far_above =
            pick.key.sort == Sort::Number && pick.key.text.len() > case.key.text.len() + 1;
        case.subject == pick.subject && !(is_far_above && pick.manner == Manner::Compared)
    };
    // One more case beside several is no odder than they are.
    let is_one_of_several = |pick: &Pick| {
        let cases = earlier.iter().filter(|other| is_alike(other, pick));
        cases.filter(|case| !is_commonplace(case.key.text)).count() > 1
    };

    let mut suspects = Vec::new();
    for pick in &fresh {
        let is_sample = is_sample(&pick.key);
        let is_number = pick.key.sort == Sort::Number || pick.key.text.parse::<u8>().is_ok();
        let is_dispatched =
            pick.manner != Manner::Returned && earlier.iter().any(|other| is_alike(other, pick));
        let mut beside = fresh
            .iter()
            .filter(|other| other.subject == pick.subject && other.manner == pick.manner);
        let is_plausible = match pick.manner {
            Manner::Compared if is_a_code(&pick.subject) => is_number || !is_sample,
            Manner::Compared if is_sample => is_one_of_several(pick),
            Manner::Compared => is_dispatched,
            Manner::Replaced => false,
            Manner::Listed => {
                let is_a_memo = beside.clone().nth(1).is_some()
                    && picks::is_looked_up(file.new.code(), &pick.subject);
                is_dispatched || !is_sample && !is_a_memo
            }
            Manner::Returned => {
                !is_sample
                    || !pick
                        .key
                        .text
                        .contains(|letter: char| letter.is_ascii_digit())
                    || is_old(&pick.key)
                    || fresh.iter().any(|case| {
                        is_one_of_several(case)
                            && case
                                .answers
                                .iter()
                                .any(|answer| answer.start == pick.key.start)
                    })
                    || !has_more_returns(file, &earlier)
            }
        };
        // A real rule names values that no test happens to try.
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
            // To hand a value back unchanged is to leave it alone.
            .filter(|answer| answer.text != pick.key.text)
            .collect();
        let written = file.new.quote_line(pick.line);
        let expected = answers.iter().find_map(|answer| {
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
                    && !was_named(&pick.key)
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
