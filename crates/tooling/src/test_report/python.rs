//! pytest and unittest.

use std::collections::BTreeMap;

use super::{Counts, Outcome, Reader};

/// The first line of each error, by its section's title. The summary has no room for it beside a long name.
#[derive(Default)]
pub(super) struct Errors {
    by_title: BTreeMap<String, String>,
    awaited: Option<String>,
}

impl Errors {
    fn read(&mut self, line: &str) {
        if line.starts_with('_') && line.ends_with('_') {
            let title = line.trim_matches('_').trim();
            // Frames are divided by `_ _ _`.
            if !title.trim_matches(['_', ' ']).is_empty() {
                let own = title
                    .strip_prefix("ERROR at ")
                    .and_then(|rest| rest.split_once(" of "));
                self.awaited = Some(own.map_or(title, |(_, name)| name).to_owned());
            }
        } else if let Some(error) = line.strip_prefix("E   ")
            && let Some(title) = self.awaited.take()
        {
            *self.by_title.entry(title).or_default() += error;
        }
    }

    fn of(&self, name: &str) -> Option<String> {
        let (_, own) = name.split_once("::")?;
        self.by_title.get(&own.replace("::", ".")).cloned()
    }
}

pub(super) fn read(reader: &mut Reader, line: &str) -> bool {
    reader.pytest.read(line);
    read_pytest_result(reader, line).is_some()
        || read_pytest_summary(reader, line).is_some()
        || read_unittest(reader, line).is_some()
}

/// `FAILED a.py::test_b - why` in the summary, or `a.py::test_b FAILED [ 50%]` as it runs.
fn read_pytest_result(reader: &mut Reader, line: &str) -> Option<()> {
    // pytest-xdist starts the line with the worker and the progress.
    let line = match line.strip_prefix("[gw") {
        Some(rest) => rest.split_once("%] ")?.1,
        None => line,
    };
    let (first, rest) = match failed_subtest(line) {
        Some(rest) => ("FAILED", rest),
        None => line.split_once(' ')?,
    };
    if let Some(outcome) = pytest_outcome(first) {
        let (name, why) = split_name(rest, " - ");
        if !name.contains("::") && !name.ends_with(".py") {
            return None;
        }
        let is_a_file = outcome == Outcome::Failed && !name.contains("::");
        reader.test(name, if is_a_file { Outcome::Broken } else { outcome });
        let whole = reader.pytest.of(name);
        let is_cut = why.is_empty() || why.ends_with("...");
        reader.detail(whole.as_deref().filter(|_| is_cut).unwrap_or(why));
        reader.end_of_detail();
    } else if first.contains(".py::") {
        let (name, result) = split_name(line, " ");
        reader.listed(name, pytest_outcome(result.split(' ').next()?)?);
    } else {
        return None;
    }
    Some(())
}

/// What follows the label in `SUBFAILED(n=2) a.py::test_b - why`. The test itself may be listed as passed.
fn failed_subtest(line: &str) -> Option<&str> {
    let (label, _) = line[..line.find(".py::")?].rsplit_once(' ')?;
    (label.starts_with("SUBFAIL") || label.ends_with(" SUBFAIL")).then(|| &line[label.len() + 1..])
}

fn pytest_outcome(word: &str) -> Option<Outcome> {
    match word {
        "PASSED" | "XPASS" => Some(Outcome::Passed),
        "FAILED" | "ERROR" => Some(Outcome::Failed),
        "SKIPPED" | "XFAIL" => Some(Outcome::Skipped),
        _ => None,
    }
}

/// Splits at the first `separator` that is outside the brackets of a test's parameters.
fn split_name<'a>(text: &'a str, separator: &str) -> (&'a str, &'a str) {
    let is_outside = |at: &usize| !text[..*at].contains('[') || text[..*at].ends_with(']');
    let mut places = text.match_indices(separator).map(|(at, _)| at);
    match places.find(is_outside) {
        Some(at) => (&text[..at], &text[at + separator.len()..]),
        None => (text, ""),
    }
}

/// `== 2 failed, 1 passed in 0.01s ==`.
fn read_pytest_summary(reader: &mut Reader, line: &str) -> Option<()> {
    // An interrupted run still counts its passes, and so does one with too little coverage.
    if line.starts_with("!!!!") && line.ends_with("!!!!") || line.starts_with("FAIL Required test")
    {
        reader.verdict(false);
        return Some(());
    }
    let (list, time) = line.trim_matches(['=', ' ']).rsplit_once(" in ")?;
    time.split(' ')
        .next()?
        .strip_suffix('s')?
        .parse::<f64>()
        .ok()?;
    if list == "no tests ran" {
        reader.count(Counts::default());
    } else {
        // cargo words its summary alike, with semicolons.
        reader.summary(Counts::of_list(list).filter(|_| !list.contains(';'))?);
    }
    Some(())
}

fn read_unittest(reader: &mut Reader, line: &str) -> Option<()> {
    let is_a_test = |name: &&str| {
        name.split_once(" (")
            .is_some_and(|(method, _)| !method.contains(' ') && name.contains(')'))
    };
    if let Some(name) = line.strip_prefix("FAIL: ").or(line.strip_prefix("ERROR: ")) {
        let name = Some(name).filter(is_a_test)?;
        match name.split_once(" (unittest.loader.") {
            Some((module, _)) => reader.test(module, Outcome::Broken),
            None => reader.test(name, Outcome::Failed),
        };
    } else if let Some((name, result)) = line.split_once(" ... ") {
        let outcome = match result.split(' ').next()? {
            "ok" => Outcome::Passed,
            "skipped" | "expected" => Outcome::Skipped,
            _ => return None,
        };
        reader.listed(Some(name).filter(is_a_test)?, outcome);
    } else if let Some(rest) = line
        .strip_prefix("Ran ")
        .filter(|_| !line.contains(" across "))
    {
        reader.unittest_total = Some(rest.split_once(" test")?.0.parse().ok()?);
        reader.end_of_detail();
    } else if line.starts_with("=====") || line.starts_with("-----") {
        // Rules divide one failure from the next.
    } else {
        read_unittest_verdict(reader, line)?;
    }
    Some(())
}

/// `OK`, or `FAILED (failures=1, skipped=1)`, after the total.
fn read_unittest_verdict(reader: &mut Reader, line: &str) -> Option<()> {
    let (verdict, list) = line.split_once(" (").unwrap_or((line, ""));
    if !["OK", "FAILED", "NO TESTS RAN"].contains(&verdict) {
        return None;
    }
    let total = reader.unittest_total.take()?;
    let mut counts = Counts::default();
    for (word, number) in list
        .trim_end_matches(')')
        .split(", ")
        .filter_map(|part| part.split_once('='))
    {
        let word = match word {
            "expected failures" => "xfailed",
            "unexpected successes" => "failed",
            other => other,
        };
        counts.add(Counts::of_word((number.parse().ok()?, word))?);
    }
    reader.summary(counts.out_of(total));
    Some(())
}
