//! Jest, Vitest, Node's own runner, Mocha, Bun and anything that prints TAP.

use serde_json::Value;

use super::{Counts, Outcome, Reader, without_time};

const SCRIPT_ENDINGS: &[&str] = &[".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"];
const JEST_NOTICES: &[&str] = &["Console", "Validation Warning", "Deprecation Warning"];

#[derive(Default)]
pub(super) struct State {
    /// Within Jest's output for one file, that file.
    jest_file: Option<String>,
    /// The `describe` blocks around the next test in Jest's list, each with its indentation.
    jest_groups: Vec<(usize, String)>,
    /// Jest lists a file's tests first, and explains its failures afterwards.
    is_in_jest_list: bool,
    /// Node's summary has begun.
    has_total: bool,
    /// Mocha explains its failures after it has counted them.
    is_after_mocha_count: bool,
    /// The start of a failed test's name, which Mocha spreads over several lines.
    mocha_name: Option<String>,
}

pub(super) fn read(reader: &mut Reader, line: &str) -> bool {
    let trimmed = line.trim_start();
    read_summary(reader, trimmed).is_some()
        || read_mocha_failure(reader, trimmed).is_some()
        || read_tap(reader, trimmed).is_some()
        || read_vitest(reader, line).is_some()
        || read_jest(reader, line).is_some()
        || read_marked(reader, trimmed).is_some()
}

fn read_summary(reader: &mut Reader, line: &str) -> Option<()> {
    if let Some(list) = line
        .strip_prefix("Test Suites:")
        .or(line.strip_prefix("Test Files "))
    {
        // Only this line tells of a file that did not load, so only it can show a pass.
        reader.verdict(Counts::of_list(list)?.failed == 0);
        reader.javascript = State::default();
    } else if let Some(list) = line.strip_prefix("Tests:").or(line.strip_prefix("Tests  ")) {
        let is_empty = matches!(list.trim(), "0 total" | "no tests");
        reader.count(Counts::of_list(list).or(is_empty.then(Counts::default))?);
    } else if line.starts_with("No tests found") || line.starts_with("No test files found") {
        reader.count(Counts::default());
    } else if line.starts_with("Errors  ") || line.starts_with("Jest: \"") {
        reader.verdict(false);
    } else if let Some(rest) = line.strip_prefix("# ").or(line.strip_prefix("ℹ ")) {
        let (word, number) = rest.split_once(' ')?;
        let number = number.trim().parse().ok()?;
        reader.javascript.has_total |= word == "tests";
        let counts = Counts::of_word((number, word))?;
        if word == "fail" && reader.javascript.has_total {
            reader.verdict(number == 0);
        }
        reader.count(counts);
    } else {
        // Mocha's `3 passing (2ms)` and Bun's `3 pass`.
        let (number, word) = without_time(line).split_once(' ')?;
        let counts = Counts::of_word((number.parse().ok()?, word))?;
        match word {
            "passing" | "failing" | "fail" => reader.summary(counts),
            "pending" | "pass" | "skip" | "todo" => reader.count(counts),
            _ => return None,
        };
        reader.javascript.is_after_mocha_count |= word == "failing";
    }
    Some(())
}

/// `1) sum`, and then `carries:` on a line of its own.
fn read_mocha_failure(reader: &mut Reader, line: &str) -> Option<()> {
    let state = &mut reader.javascript;
    let name = match state.mocha_name.take() {
        Some(start) => format!("{start} {line}"),
        None => {
            let (number, name) = line
                .split_once(") ")
                .filter(|_| state.is_after_mocha_count)?;
            number.parse::<u64>().ok()?;
            name.to_owned()
        }
    };
    match name.strip_suffix(':') {
        Some(name) => drop(reader.test(name, Outcome::Failed)),
        None if line.is_empty() => {}
        None => state.mocha_name = Some(name),
    }
    Some(())
}

fn read_tap(reader: &mut Reader, line: &str) -> Option<()> {
    if line.starts_with("# Subtest: ") || line == "..." || line.starts_with("1..") {
        reader.end_of_detail();
        return Some(());
    }
    let passing = line.strip_prefix("not ").unwrap_or(line);
    let (number, name) = passing.strip_prefix("ok ")?.split_once(' ')?;
    number.parse::<u64>().ok()?;
    let outcome = if passing == line {
        Outcome::Passed
    } else {
        Outcome::Failed
    };
    node_test(reader, name.trim_start_matches("- "), outcome);
    Some(())
}

/// Node reports a file that did not load as a failed test with the file's name.
fn node_test(reader: &mut Reader, name: &str, outcome: Outcome) -> bool {
    let (name, remark) = name.split_once(" # ").unwrap_or((name, ""));
    let (name, remark) = (without_time(name), remark.to_lowercase());
    let is_a_file = SCRIPT_ENDINGS.iter().any(|ending| name.ends_with(ending))
        && (name.starts_with('/') || !name.contains(' '));
    if remark.starts_with("skip") || remark.starts_with("todo") {
        reader.test(name, Outcome::Skipped)
    } else if is_a_file && outcome == Outcome::Failed {
        // All that is said of it is "test failed", which tells no cause from another.
        reader.listed(name, Outcome::Broken)
    } else {
        reader.test(name, outcome)
    }
}

fn read_vitest(reader: &mut Reader, line: &str) -> Option<()> {
    if line.starts_with('⎯') {
        reader.end_of_detail();
    } else if let Some(name) = line.strip_prefix(" FAIL  ") {
        match name.split_once(" [ ").filter(|_| name.ends_with(" ]")) {
            Some((file, _)) => reader.test(file, Outcome::Broken),
            None => reader.test(
                Some(name).filter(|name| name.contains(" > "))?,
                Outcome::Failed,
            ),
        };
    } else {
        let (mark, name) = line.strip_prefix(' ')?.split_once(' ')?;
        let outcome = match mark {
            "✓" => Outcome::Passed,
            "×" => Outcome::Failed,
            "↓" => Outcome::Skipped,
            _ => return None,
        };
        // Without ` > `, the line is about a whole file.
        if name.contains(" > ") {
            reader.listed(without_time(name), outcome);
        }
    }
    Some(())
}

fn read_jest(reader: &mut Reader, line: &str) -> Option<()> {
    let trimmed = line.trim_start();
    let state = &mut reader.javascript;
    if let Some(file) = trimmed
        .strip_prefix("FAIL ")
        .or(trimmed.strip_prefix("PASS "))
    {
        state.jest_file = Some(
            without_time(file.trim())
                .trim_start_matches("./")
                .to_owned(),
        );
        (state.jest_groups, state.is_in_jest_list) = (Vec::new(), true);
        reader.end_of_detail();
        return Some(());
    }
    if line == "Summary of all failing tests" {
        // It repeats each failure, and only in a run of many files.
        reader.details.clear();
        reader.end_of_detail();
        return Some(());
    }
    if let Some(name) = line.strip_prefix("  ● ") {
        state.is_in_jest_list = false;
        if name == "Test suite failed to run" {
            let file = state.jest_file.clone();
            reader.test(file.as_deref().unwrap_or(name), Outcome::Broken);
        } else if JEST_NOTICES
            .iter()
            .any(|notice| name.trim_end_matches(':') == *notice)
        {
            reader.end_of_detail();
        } else {
            reader.test(name, Outcome::Failed);
        }
        return Some(());
    }
    let indentation = line.len() - trimmed.len();
    state.is_in_jest_list &= indentation > 0;
    if !state.is_in_jest_list {
        return None;
    }
    state.jest_groups.retain(|(outer, _)| *outer < indentation);
    let (outcome, name) = match trimmed.split_once(' ') {
        Some(("✓" | "√", name)) => (Outcome::Passed, name),
        Some(("✕" | "×", name)) => (Outcome::Failed, name),
        Some(("○" | "✎", rest)) => (Outcome::Skipped, rest.split_once(' ')?.1),
        _ => {
            state.jest_groups.push((indentation, trimmed.to_owned()));
            return Some(());
        }
    };
    let groups = state.jest_groups.iter().map(|(_, group)| group.as_str());
    let name = groups
        .chain([without_time(name)])
        .collect::<Vec<_>>()
        .join(" › ");
    reader.listed(&name, outcome);
    Some(())
}

/// The marks of Node's own reporter, Mocha and Bun.
fn read_marked(reader: &mut Reader, line: &str) -> Option<()> {
    let (mark, name) = line.split_once(' ')?;
    let is_timed = without_time(name) != name;
    match mark {
        "✔" | "(pass)" => node_test(reader, name, Outcome::Passed),
        "✖" if is_timed => node_test(reader, name, Outcome::Failed),
        "(fail)" => reader.listed(without_time(name), Outcome::Failed),
        "﹣" | "(skip)" | "(todo)" => node_test(reader, name, Outcome::Skipped),
        "▶" => reader.end_of_detail(),
        "test" if name.starts_with("at ") => reader.end_of_detail(),
        _ => return None,
    };
    Some(())
}

/// Jest's `--json`, and Vitest's `--reporter=json`.
pub(super) fn read_json(reader: &mut Reader, line: &str) -> bool {
    if !line.contains("\"numTotalTests\":") {
        return false;
    }
    let report: Value = serde_json::from_str(line).unwrap_or_default();
    let Some(files) = report["testResults"].as_array() else {
        return false;
    };
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let mut counts = Counts::default();
    for file in files {
        let tests = list(&file["assertionResults"]);
        if tests.is_empty() && file["status"] == "failed" {
            reader.test(file["name"].as_str().unwrap_or_default(), Outcome::Broken);
            let message = file["message"].as_str().unwrap_or_default();
            message.lines().for_each(|line| reader.detail(line));
        }
        for test in tests {
            let (outcome, count) = match test["status"].as_str() {
                Some("passed") => (Outcome::Passed, &mut counts.passed),
                Some("failed") => (Outcome::Failed, &mut counts.failed),
                _ => (Outcome::Skipped, &mut counts.skipped),
            };
            *count += 1;
            let mut titles = list(&test["ancestorTitles"]);
            titles.push(test["title"].clone());
            let titles: Vec<_> = titles.iter().filter_map(Value::as_str).collect();
            reader.test(&titles.join(" › "), outcome);
            for message in list(&test["failureMessages"])
                .iter()
                .filter_map(Value::as_str)
            {
                message.lines().for_each(|line| reader.detail(line));
            }
        }
    }
    // Jest has printed its summary as text too.
    reader.report.counts = Some(counts);
    reader.verdict(report["success"] == true)
}
