//! `go test`, plain, verbose or as JSON.

use serde_json::Value;

use super::{Counts, Outcome, Reader, without_time};

/// Go prints no totals, and names the tests that pass only when verbose.
#[derive(Default)]
pub(super) struct State {
    counts: Counts,
    is_verbose: bool,
    packages_with_tests: u64,
    packages_without: u64,
}

pub(super) fn read(reader: &mut Reader, line: &str) -> bool {
    let words: Vec<_> = line.split_whitespace().take(3).collect();
    match words[..] {
        ["===", "RUN" | "CONT" | "NAME", name] => {
            // A verbose run logs what went wrong before it says that the test failed.
            reader.go.is_verbose = true;
            reader.subject = Some(name.to_owned());
            true
        }
        ["===", "PAUSE", _] => true,
        ["---", status, _] => {
            let counts = &mut reader.go.counts;
            let (outcome, count) = match status {
                "PASS:" => (Outcome::Passed, &mut counts.passed),
                "FAIL:" => (Outcome::Failed, &mut counts.failed),
                "SKIP:" => (Outcome::Skipped, &mut counts.skipped),
                _ => return false,
            };
            *count += 1;
            let name = line.split_once(": ").map_or(line, |(_, name)| name);
            reader.test(without_time(name), outcome);
            // A test whose subtests failed has nothing else said about it.
            reader.detail("failed");
            true
        }
        ["FAIL"] => reader.verdict(false),
        ["FAIL", package, ..] if line.starts_with("FAIL\t") => {
            let crashed = reader.go.counts.failed == 0;
            if line.ends_with(" failed]") || crashed {
                reader.test(package, Outcome::Broken);
            }
            reader.verdict(false)
        }
        ["ok" | "?", _, _] if line.starts_with("ok  \t") || line.starts_with("?   \t") => {
            if line.contains("[no test") {
                reader.go.packages_without += 1;
                return true;
            }
            reader.go.packages_with_tests += 1;
            reader.verdict(true)
        }
        _ => false,
    }
}

/// Each event carries a line of the verbose output.
pub(super) fn read_json(reader: &mut Reader, line: &str) -> bool {
    if !line.contains("\"Action\":") {
        return false;
    }
    let event: Value = serde_json::from_str(line).unwrap_or_default();
    if let Some(output) = event["Output"].as_str()
        && !read(reader, output.trim_end())
    {
        reader.detail(output);
    }
    event["Action"].is_string()
}

pub(super) fn finish(reader: &mut Reader) {
    let go = &reader.go;
    if go.is_verbose || go.packages_without > 0 && go.packages_with_tests + go.counts.failed == 0 {
        reader.count(go.counts);
    }
}
