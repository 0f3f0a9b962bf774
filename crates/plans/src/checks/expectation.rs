//! How a plan says that a command should end, and what it should print.

use super::commands::has_placeholder;
use super::prose::{self, PASSING, Span};
use super::{Check, Checks, Ending, Output, Passage, Reason};
use crate::marks::Label;

/// After one of these, a span is output.
pub(super) const PRINTING: &[&str] = &[
    "prints", "print", "printing", "outputs", "output", "returns", "return", "returning", "shows",
    "show", "says", "say", "contains", "contain", "containing", "includes", "include", "reports",
    "gives", "logs", "reads", "displays", "expect", "expects", "expected", "expecting", "→", "->",
    "=>",
];
/// Words that may stand between a command and its output without changing the subject.
const LINKING: &[&str] = &[
    "and", "it", "which", "should", "must", "now", "still", "then", "exactly", "passes",
    "succeeds", "exits", "fails", "with", "code", "status", "non-zero", "does", "stdout", "its",
    "the", "that", "only", "pass", "is", "be",
];
const NEGATING: &[&str] = &[
    "no", "not", "never", "without", "zero", "0", "doesn't", "longer",
];
const NO_MATCH: &[&str] = &[
    " nothing", " empty", " no match", " no hit", " no result", " no output", " no line",
    " no occurrence", " not match", " not find", " not return", " 0 hit", " 0 match", " 0 result",
    " zero ",
];
/// With one of these, "fails" says when the command would fail, and not that it must.
const CONDITIONS: &[&str] = &[
    "if", "unless", "when", "whenever", "before", "first", "until", "without", "now", "today",
    "currently", "passes", "after",
];
const GREEN: &[&str] = &[
    "pass", "passes", "passed", "passing", "green", "succeeds", "success", "ok", "clean",
];
const RED: &[&str] = &[
    "fail", "fails", "failed", "failing", "failure", "failures", "red",
];
const MENDING: &[&str] = &["fix", "fixes", "resolve", "address", "any"];
const ROUGHLY: &[&str] = &["similar", "like", "e.g", "roughly", "approximately", "or"];
const MOST_LINES: usize = 10;

/// Reads what a sentence goes on to say of the latest check. `spans` starts with the command's own.
pub(super) fn apply_following(spans: &[Span], label: Label, checks: &mut Checks) {
    let Some(check) = checks.commands.last_mut() else {
        return;
    };
    let after = spans[0].after.lines().next().unwrap_or_default();
    let said = prose::clause(after);
    let counts_none = spans
        .get(1)
        .is_some_and(|next| next.text == "0" && introduces_output(after).is_some());
    if invert_empty_search(check, if counts_none { " 0" } else { &said }) {
        return;
    }
    let line_parts = spans.iter().take(8).map(|span| span.after);
    let line: String = line_parts.collect::<Vec<_>>().join(" ");
    let line = line.lines().next().unwrap_or_default();
    let is_conditional = prose::words(line).any(|word| CONDITIONS.contains(&&*word));
    if let Some(ending) = stated_failure(&said).filter(|_| !is_conditional) {
        check.ending = ending;
    } else if label != Label::Verification && is_red(after) == Some(true) && !line.contains(" if ")
    {
        let said = spans.iter().skip(1).take(8);
        let said = said.flat_map(|span| ["`", span.text, "`", span.after]);
        return expect_failure(
            &(spans[0].after.to_owned() + &said.collect::<String>()),
            checks,
        );
    } else if prose::words(&said).any(|word| RED.contains(&&*word)) && is_conditional {
        return;
    }
    if says_nothing_is_printed(&said) {
        check.outputs.push(Output::Nothing);
    }
    match introduces_output(spans[0].after) {
        Some(is_wanted) if spans.len() > 1 => add_outputs(&spans[1..], is_wanted, checks),
        _ => add_unmarked_output(after, checks),
    }
}

/// Applies an `Expected:` passage to the checks from `first` on.
pub(super) fn apply_stated(passage: &Passage, title: &str, checks: &mut Checks, first: usize) {
    let text = passage.lines.join("\n");
    let text = text.trim();
    let Some(check) = checks.commands[first..].last_mut() else {
        return;
    };
    let spans = prose::spans(text);
    let said = format!(" {}", prose::clause(text).replace('`', ""));
    if invert_empty_search(check, if text.starts_with("`0`") { " 0" } else { &said }) {
        return;
    }
    if let Some(ending @ Ending::Fails(Some(_))) = stated_failure(&said) {
        check.ending = ending;
    } else if is_red(text)
        .or(is_red(title))
        .unwrap_or_else(|| opens_with_an_error(text))
    {
        return expect_failure(text, checks);
    }
    if says_nothing_is_printed(&said) {
        check.outputs.push(Output::Nothing);
    }
    let lead = spans.first().map(|span| span.before);
    match lead.map(|lead| introduces_output(lead).or(lead.is_empty().then_some(true))) {
        // "Expected: `npm test` passes" names the command again.
        Some(Some(_)) if PASSING.contains(&&*spans[0].word_after()) || spans[0].text == "PASS" => {}
        Some(Some(is_wanted)) => add_outputs(&spans, is_wanted, checks),
        _ if text.parse::<f64>().is_ok() => check.outputs.push(Output::Has(text.to_owned())),
        _ if text.starts_with('"') => add_unmarked_output(&format!("prints {text}"), checks),
        _ => add_unmarked_output(text, checks),
    }
    // After a whole sentence, a block is the next thing to do.
    let is_introduced = text.is_empty() || text.ends_with(':');
    if let Some(block) = passage.blocks.first().filter(|_| is_introduced) {
        let lines = block.lines().map(str::trim).filter(|line| !line.is_empty());
        apply_lines(&lines.map(str::to_owned).collect::<Vec<_>>(), checks);
    }
}

/// Has the latest check fail at first, for the reason that the first sentence of `text` gives.
fn expect_failure(text: &str, checks: &mut Checks) {
    let Some(check) = checks.commands.last_mut() else {
        return;
    };
    check.ending = Ending::FailsAtFirst;
    let line = text.lines().next().unwrap_or_default();
    let is_outside_quotes = |at: &usize| line[..*at].matches(['`', '"']).count().is_multiple_of(2);
    let mut ends = line.match_indices(". ").map(|(at, _)| at);
    let end = ends.find(|at| is_outside_quotes(at) && !line[..*at].ends_with("e.g"));
    let sentence = line[..end.unwrap_or(line.len())].trim();
    let mut after_verdict = prose::words(sentence).skip_while(|word| !RED.contains(&&**word));
    if let Some(reason) = Reason::read(sentence) {
        check.outputs.push(Output::Error(reason));
    } else if after_verdict.nth(2).is_some() {
        let why = "any failure counts, since this quotes no error";
        checks.skip(&sentence.replace('`', ""), why);
    }
}

/// Lines that the latest check is shown to print.
pub(super) fn apply_lines(lines: &[String], checks: &mut Checks) {
    if lines.len() > MOST_LINES {
        return checks.skip(&lines[0], "so much output is taken for an example");
    }
    for line in lines {
        add_output(line, true, "", checks);
    }
}

/// Whether the first verdict in `text` is a failure. `None` if it has none.
pub(super) fn is_red(text: &str) -> Option<bool> {
    let outside: String = text.split('`').step_by(2).collect();
    let sentence = outside.split(". ").next().unwrap_or_default();
    let words: Vec<_> = prose::words(sentence).collect();
    words.iter().enumerate().find_map(|(at, word)| {
        let is_in = |list: &[&str], word: &String| list.contains(&word.as_str());
        let is_denied = words[at.saturating_sub(3)..at]
            .iter()
            .any(|word| is_in(NEGATING, word))
            || words[..at].iter().any(|word| is_in(MENDING, word));
        if is_in(GREEN, word) {
            Some(false)
        } else {
            (is_in(RED, word) && !is_denied).then_some(true)
        }
    })
}

/// "compile error", "ImportError" or "`FAIL`".
fn opens_with_an_error(text: &str) -> bool {
    let words: Vec<_> = prose::words(text).take(3).collect();
    let error = words
        .iter()
        .take(2)
        .position(|word| word.ends_with("error"));
    let is_in = |list: &[&str]| words.iter().any(|word| list.contains(&word.as_str()));
    text.starts_with("`FAIL")
        || error.is_some()
            && !text.starts_with('`')
            && !is_in(NEGATING)
            && !is_in(&["handling", "message"])
}

/// A search that finds nothing fails, so it is asked for behind `!`.
fn invert_empty_search(check: &mut Check, said: &str) -> bool {
    let command = &check.command;
    let is_a_search = ["grep ", "rg ", "git grep "]
        .iter()
        .any(|start| command.starts_with(start));
    let is_empty = NO_MATCH.iter().any(|phrase| said.contains(phrase))
        || command.contains(" -c ") && said.ends_with(" 0");
    let is_piped = command
        .split(['"', '\''])
        .step_by(2)
        .any(|part| part.contains(['|', '&', ';']));
    let first = said.split_whitespace().next().unwrap_or_default();
    let inverts = is_a_search && is_empty && !is_piped && !PASSING.contains(&first);
    if inverts {
        check.command.insert_str(0, "! ");
    }
    inverts
}

/// "fails", "must fail", "exits with code 2".
fn stated_failure(said: &str) -> Option<Ending> {
    let words: Vec<_> = prose::words(said).collect();
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let words = match &words[..] {
        ["should" | "must" | "command", rest @ ..] => rest,
        all => all,
    };
    match words {
        _ if words.contains(&"no") || words.contains(&"not") => None,
        ["fails" | "fail", ..] => Some(Ending::Fails(None)),
        ["exits" | "exit", rest @ ..] => {
            rest.iter().take(4).find_map(|word| match word.parse() {
                Ok(0) => Some(None),
                Ok(code) => Some(Some(Ending::Fails(Some(code)))),
                Err(_) => {
                    matches!(*word, "non-zero" | "nonzero").then_some(Some(Ending::Fails(None)))
                }
            })?
        }
        _ => None,
    }
}

fn says_nothing_is_printed(said: &str) -> bool {
    let said = said.trim();
    ["no output", "empty output"].contains(&said)
        || ["prints nothing", "outputs nothing", "returns nothing"]
            .iter()
            .any(|phrase| said.ends_with(phrase))
}

/// Whether `between` leads from a command to its output, and if so, whether that output is wanted.
fn introduces_output(between: &str) -> Option<bool> {
    let words: Vec<_> = prose::words(between).collect();
    let is_in = |list: &[&str], word: &String| list.contains(&word.as_str());
    let is_about_it = !between.contains('\n')
        && words.iter().all(|word| {
            [PRINTING, LINKING, NEGATING]
                .iter()
                .any(|list| is_in(list, word))
                || word.parse::<u8>().is_ok()
        });
    let prints = words.iter().any(|word| is_in(PRINTING, word))
        || words.ends_with(&["fails".into(), "with".into()]);
    let is_denied = words
        .iter()
        .any(|word| is_in(NEGATING, word) && word != "0");
    (is_about_it && prints).then_some(!is_denied)
}

/// `spans` starts with the first piece of output.
fn add_outputs(spans: &[Span], is_wanted: bool, checks: &mut Checks) {
    for (position, span) in spans.iter().enumerate() {
        let is_next_command = super::commands::is_command(span.text, span, Label::Verification);
        if position > 0
            && (!prose::only_joins(span.before) || is_next_command || span.word_before() == "or")
        {
            break;
        }
        // "returns `0`" is the exit status.
        let is_status = span.word_before().starts_with("return") && span.text == "0";
        if !is_status {
            add_output(span.text, is_wanted, &span.word_after(), checks);
        }
    }
}

/// `prints "ok"` or `prints 4`.
fn add_unmarked_output(said: &str, checks: &mut Checks) {
    let said = said.trim().trim_end_matches('.');
    let quoted = said
        .split_once(['"', '“'])
        .and_then(|(lead, rest)| Some((lead, rest.split_once(['"', '”'])?)));
    let figure = said.rsplit_once(' ').filter(|(lead, figure)| {
        figure.parse::<f64>().is_ok() && (lead.ends_with("prints") || lead.ends_with("outputs"))
    });
    if let Some((lead, (text, after))) =
        quoted.or(figure.map(|(lead, figure)| (lead, (figure, ""))))
        && let Some(is_wanted) = introduces_output(lead)
    {
        add_output(
            text,
            is_wanted,
            &prose::words(after).next().unwrap_or_default(),
            checks,
        );
    }
}

fn add_output(text: &str, is_wanted: bool, next_word: &str, checks: &mut Checks) {
    let varies = |word: &str| {
        let unit = word
            .trim_matches(['(', ')'])
            .trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
        matches!(word, "N" | "X") || unit.len() < word.len() && matches!(unit, "s" | "ms")
    };
    if has_placeholder(text)
        || text.contains("...")
        || text.split(' ').any(varies)
        || ROUGHLY.contains(&next_word)
    {
        return checks.skip(text, "this output is taken for an example");
    }
    let room = checks
        .commands
        .last_mut()
        .filter(|check| check.outputs.len() < MOST_LINES);
    if let Some(check) = room.filter(|_| !text.trim().is_empty()) {
        let output = if is_wanted {
            Output::Has
        } else {
            Output::Lacks
        };
        check.outputs.push(output(text.trim().to_owned()));
    }
}
