//! Picks the failing tests, and the part that explains them, out of a runner's output.

use checkrein_base::text;
use regex_lite::Regex;

const MOST_NAMES: usize = 200;

/// A line that names a failing test, from pytest, cargo, go, unittest, TAP, node, jest, vitest and RSpec.
const NAME: &str = r"^\s*(?:(?:FAILED|ERROR) (\S+\.py(?:::.+?)?)(?: - .*)?|test (.+) \.\.\. FAILED|--- FAIL: (\S+) .*|(?:FAIL|ERROR): (\w+ \(.+\))|not ok \d+ (?:- )?(.+)|✖ (.+) \([\d.]+m?s\)|● (.+ › .+)|FAIL +(\S+ > .+)|rspec \S+ # (.+))$";
const FIRST_SIGN: &[&str] = &[
    "= FAILURES =", "= ERRORS =", "failures:", "error[", "error:", "FAIL", "not ok", "✖", "●",
    "Traceback",
];
/// Lines without one of these are not worth the pattern's time.
const NAME_SIGNS: &[&str] = &["FAIL", "ERROR", "not ok", "✖", "●", "rspec"];
const NOISE_STARTS: &[&str] = &[
    "Compiling ", "Downloaded ", "ok ", "✔ ", "✓ ", "=== RUN", "--- PASS", "PASS ",
];

pub fn names(output: &str) -> Vec<String> {
    let pattern = Regex::new(NAME).expect("the pattern is valid");
    let may_name =
        |line: &&str| line.len() < 1_000 && NAME_SIGNS.iter().any(|it| line.contains(it));
    let name_in = |line| {
        let name = pattern.captures(line)?.iter().skip(1).flatten().next()?;
        Some(name.as_str().to_owned())
    };
    let mut names = Vec::new();
    for name in output.lines().filter(may_name).filter_map(name_in) {
        if names.len() < MOST_NAMES && !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

/// From the first sign of failure to the end, less the tests that passed. The first failure is
/// kept as it is, and of what follows, the errors.
pub fn excerpt(output: &str, limit: usize) -> String {
    let lines: Vec<_> = output
        .lines()
        .filter(|line| !is_noise(line.trim()))
        .collect();
    let whole = lines.join("\n");
    if text::length(&whole) <= limit / 3 {
        return whole.trim().to_owned();
    }
    let is_sign = |line: &&str| FIRST_SIGN.iter().any(|it| line.contains(it));
    let start = match lines.iter().position(is_sign) {
        Some(first) => first.saturating_sub(5),
        None => lines.len().saturating_sub(60),
    };
    let (mut head, mut rest, mut used) = (String::new(), &lines[start..], 0);
    while let [line, later @ ..] = rest
        && used + text::length(line) < limit / 2
    {
        used += text::length(line) + 1;
        head.extend([line, "\n"]);
        rest = later;
    }
    let tail = checkrein_tooling::excerpt(&rest.join("\n"), limit - used);
    (head + &tail).trim().to_owned()
}

fn is_noise(line: &str) -> bool {
    NOISE_STARTS.iter().any(|it| line.starts_with(it))
        || line.ends_with("... ok")
        || line.contains(" PASSED ")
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
    fn a_later_failure_is_not_crowded_out_by_logging() {
        let log = "working\n".repeat(5_000);
        let output = format!("FAIL: one\nleft: 1\nright: 2\n{log}KeyError: two\n{log}2 failed");
        let part = excerpt(&output, 3_000);
        assert!(part.contains("left: 1\nright: 2") && part.contains("KeyError: two"));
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
