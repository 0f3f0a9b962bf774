//! `cargo test` and cargo-nextest.

use super::{Counts, Outcome, Reader};

const FAILURE_STARTS: &[&str] = &[
    "error: test failed", "error: doctest failed", "error: test run failed",
];

pub(super) fn read(reader: &mut Reader, line: &str) -> bool {
    if let Some(result) = line.strip_prefix("test result: ") {
        let counts = result
            .split_once(". ")
            .and_then(|(_, list)| Counts::of_list(list));
        return counts.is_some_and(|counts| reader.summary(counts));
    }
    if let Some((name, result)) = line
        .strip_prefix("test ")
        .and_then(|rest| rest.split_once(" ... "))
    {
        let outcome = match result.split(',').next() {
            Some("ok") => Outcome::Passed,
            Some("FAILED") => Outcome::Failed,
            Some("ignored") => Outcome::Skipped,
            _ => return false,
        };
        return reader.listed(test_name(name), outcome);
    }
    if let Some(name) = line
        .strip_prefix("---- ")
        .and_then(|rest| rest.strip_suffix(" stdout ----"))
    {
        // `--show-output` prints the same heading for a test that passed.
        let name = test_name(name);
        if reader.report.passed.contains(name) && !reader.report.failed.contains(name) {
            return reader.end_of_detail();
        }
        return reader.test(name, Outcome::Failed);
    }
    if line == "failures:" {
        return reader.end_of_detail();
    }
    if let Some(rest) = line.strip_prefix("error: could not compile `") {
        return reader.listed(rest.split('`').next().unwrap_or(rest), Outcome::Broken);
    }
    if FAILURE_STARTS.iter().any(|start| line.starts_with(start))
        || line.starts_with("error: ") && line.ends_with(" failed:")
    {
        return reader.verdict(false);
    }
    read_nextest(reader, line.trim_start())
}

/// As in `FAIL [   0.075s] (3/3) calc carries`.
fn read_nextest(reader: &mut Reader, line: &str) -> bool {
    let Some((status, rest)) = line.split_once(" [") else {
        return false;
    };
    let Some((_, rest)) = rest.split_once("] ") else {
        return false;
    };
    let name = rest.rsplit(' ').next().unwrap_or(rest);
    match status {
        "PASS" | "LEAK" => reader.test(name, Outcome::Passed),
        "SKIP" => reader.test(name, Outcome::Skipped),
        "FAIL" | "TIMEOUT" | "SIGABRT" | "SIGSEGV" => reader.test(name, Outcome::Failed),
        "Summary" => {
            let counts = rest
                .split_once("run: ")
                .and_then(|(_, list)| Counts::of_list(list));
            counts.is_some_and(|counts| reader.summary(counts))
        }
        _ => false,
    }
}

/// A documentation test's name has its line, which any edit above it changes.
fn test_name(name: &str) -> &str {
    let name = name.trim_end_matches(" - should panic");
    name.split(" (line ").next().unwrap_or(name)
}
