//! Picks the part that explains a failure out of a runner's output.

use checkrein_base::text;

const FIRST_SIGN: &[&str] = &[
    "= FAILURES =", "= ERRORS =", "failures:", "error[", "error:", "FAIL", "not ok", "✖", "●",
    "Traceback",
];
const NOISE_STARTS: &[&str] = &[
    "Compiling ", "Downloaded ", "ok ", "✔ ", "✓ ", "=== RUN", "--- PASS", "PASS ", "PASSED ",
    "XFAIL ",
];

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
    let is_sign = |line: &&str| FIRST_SIGN.iter().any(|sign| line.contains(sign));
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
    NOISE_STARTS.iter().any(|start| line.starts_with(start))
        || line.ends_with("... ok")
        || line.contains(" PASSED ")
}

#[cfg(test)]
mod tests {
    use super::*;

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
