//! Picks the failing tests, and the part that explains them, out of a runner's output.

use checkrein_runtime::text;
use regex_lite::Regex;

const MOST_NAMES: usize = 200;

/// A line that names a failing test, from pytest, cargo, go, unittest, TAP, node, jest, vitest and RSpec.
const NAME: &str = r"^\s*(?:(?:FAILED|ERROR) (\S+\.py(?:::.+?)?)(?: - .*)?|test (.+) \.\.\. FAILED|--- FAIL: (\S+) .*|(?:FAIL|ERROR): (\w+ \(.+\))|not ok \d+ (?:- )?(.+)|✖ (.+) \([\d.]+m?s\)|● (.+ › .+)|FAIL +(\S+ > .+)|rspec \S+ # (.+))$";
const FIRST_SIGN: &[&str] = &[
    "= FAILURES =",
    "= ERRORS =",
    "failures:",
    "error[",
    "error:",
    "FAIL",
    "not ok",
    "✖",
    "●",
    "Traceback",
];

pub fn names(output: &str) -> Vec<String> {
    let pattern = Regex::new(NAME).expect("the pattern is valid");
    let may_name = |line: &&str| {
        line.len() < 1_000
            && ["FAIL", "ERROR", "not ok", "✖", "●", "rspec"]
                .iter()
                .any(|it| line.contains(it))
    };
    let mut names = Vec::new();
    for found in output
        .lines()
        .filter(may_name)
        .filter_map(|line| pattern.captures(line))
    {
        let name = found
            .iter()
            .skip(1)
            .flatten()
            .next()
            .map(|it| it.as_str().to_owned());
        if let Some(name) = name.filter(|it| names.len() < MOST_NAMES && !names.contains(it)) {
            names.push(name);
        }
    }
    names
}

/// From the first sign of failure to the end, less the tests that passed.
pub fn excerpt(output: &str, limit: usize) -> String {
    let is_noise = |line: &&str| {
        let line = line.trim();
        [
            "Compiling ",
            "Downloaded ",
            "ok ",
            "✔ ",
            "✓ ",
            "=== RUN",
            "--- PASS",
            "PASS ",
        ]
        .iter()
        .any(|it| line.starts_with(it))
            || line.ends_with("... ok")
            || line.contains(" PASSED ")
    };
    let lines: Vec<_> = output.lines().filter(|line| !is_noise(line)).collect();
    let whole = lines.join("\n");
    if text::length(&whole) <= limit / 3 {
        return whole.trim().to_owned();
    }
    let first = lines
        .iter()
        .position(|line| FIRST_SIGN.iter().any(|it| line.contains(it)));
    let start = first.map_or(lines.len().saturating_sub(60), |first| {
        first.saturating_sub(5)
    });
    text::shorten(lines[start..].join("\n").trim(), limit)
}

/// Whether two failures that name no test are the same one. Times and counts differ between runs.
pub fn read_alike(a: &str, b: &str) -> bool {
    let letters = |output: &str| output.replace(|it: char| it.is_ascii_digit(), "");
    letters(a) == letters(b)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runner_names_its_failures() {
        for (line, name) in [
            (
                "FAILED tests/test_a.py::test_b[1 2] - assert 1 == 2",
                "tests/test_a.py::test_b[1 2]",
            ),
            ("ERROR tests/test_a.py", "tests/test_a.py"),
            ("test a::b ... FAILED", "a::b"),
            ("    --- FAIL: TestA/b (0.00s)", "TestA/b"),
            ("FAIL: test_a (test_x.T.test_a)", "test_a (test_x.T.test_a)"),
            ("not ok 3 - adds", "adds"),
            ("✖ adds (1.5ms)", "adds"),
            ("  ● sum › adds", "sum › adds"),
            (" FAIL  a.test.ts > adds", "a.test.ts > adds"),
            ("rspec ./spec/a_spec.rb:4 # A adds", "A adds"),
        ] {
            assert_eq!(
                names(&format!(
                    "test c ... ok\n{line}\n{line}\nFAILED (failures=1)\n"
                )),
                [name]
            );
        }
    }

    #[test]
    fn a_failure_is_found_in_the_middle_of_a_flood() {
        let flood = "working\n".repeat(50_000);
        let part = excerpt(&format!("{flood}FAIL: the cause\n{flood}1 failed"), 3_000);
        assert!(
            part.contains("FAIL: the cause") && part.ends_with("1 failed") && part.len() < 3_100
        );
    }
}
