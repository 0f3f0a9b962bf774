//! What differs between two runs of a command although nothing has changed.

/// After a number, these make it a duration.
const TIME_UNITS: &[&str] = &[
    "ns", "us", "µs", "ms", "s", "sec", "secs", "second", "seconds", "m", "min", "mins", "minute",
    "minutes", "h", "hour", "hours",
];
/// The number after one of these is a time or an id.
const LABELS: &[&str] = &[
    "duration", "duration_ms", "elapsed", "id", "pid", "port", "seed", "time", "timestamp",
];
/// A longer word is content, such as an image.
const LONGEST_ID: usize = 64;

/// `output` with `#` for each time and id. Counts stay, since they show progress.
pub fn without_times_and_ids(output: &str) -> String {
    let is_in_word = |character: char| character.is_alphanumeric() || ".:-_".contains(character);
    // A colour may stand between a number and its unit, and may itself depend on the time taken.
    let output = away_from_the_cut(checkrein_base::text::printable(output));
    let mut plain = String::with_capacity(output.len());
    let (mut rest, mut label) = (output.as_str(), "");
    while let Some(start) = rest.find(char::is_alphanumeric) {
        plain.push_str(&rest[..start]);
        rest = &rest[start..];
        let length = rest
            .find(|character| !is_in_word(character))
            .unwrap_or(rest.len());
        let word = rest[..length].trim_end_matches(['.', ':', '-', '_']);
        rest = &rest[word.len()..];
        let is_noise = plain.ends_with("/tmp/") || is_time_or_id(word, label, &plain, rest);
        plain.push_str(if is_noise { "#" } else { word });
        label = word;
    }
    plain + rest
}

/// A command's two streams interleave differently from run to run, even within a line.
pub fn in_no_order(output: &str) -> String {
    let mut letters = Vec::from_iter(output.chars().filter(|letter| !letter.is_whitespace()));
    letters.sort_unstable();
    String::from_iter(letters)
}

/// A host takes the middle out of a long output by counting characters, so a time with one more digit moves the cut.
fn away_from_the_cut(output: String) -> String {
    const LINES_KEPT: usize = 20;
    let is_the_cut = |line: &&str| {
        line.len() < 80
            && line.contains(" truncated")
            && line.contains(char::is_numeric)
            && (line.contains("...") || line.contains('…'))
    };
    let lines: Vec<_> = output.lines().filter(|line| !line.is_empty()).collect();
    let Some(cut) = lines.iter().position(is_the_cut) else {
        return output;
    };
    // The lines on either side of it are partial.
    let start = &lines[..cut.saturating_sub(1).min(LINES_KEPT)];
    let end = &lines[(cut + 2)
        .max(lines.len().saturating_sub(LINES_KEPT))
        .min(lines.len())..];
    [start, end].concat().join("\n")
}

fn is_time_or_id(word: &str, label: &str, before: &str, after: &str) -> bool {
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    if digits == 0 || word.len() > LONGEST_ID {
        return false;
    }
    let is_number = |text: &str| {
        text.bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'.')
    };
    if is_number(word) {
        let next = after
            .trim_start_matches(' ')
            .split(|character: char| !character.is_alphabetic())
            .next();
        return digits >= 10
            || TIME_UNITS.contains(&next.unwrap_or_default())
            || LABELS.iter().any(|known| known.eq_ignore_ascii_case(label))
            // A thread's number, as in Rust's `thread 'main' (123) panicked`.
            || before.ends_with("' (");
    }
    let starts_with_digit = word.starts_with(|first: char| first.is_ascii_digit());
    let mut units = word.split(|character: char| character.is_ascii_digit() || character == '.');
    let is_duration =
        starts_with_digit && units.all(|unit| unit.is_empty() || TIME_UNITS.contains(&unit));
    let is_clock = starts_with_digit && word.contains(':') && digits >= 4;
    is_duration
        || is_clock
        || word.starts_with("0x")
        || ["node:", "pytest-", "127.0.0.1:", "localhost:"]
            .iter()
            .any(|start| word.starts_with(start))
        || word.split(['-', '_', '.', ':']).any(is_random)
}

/// Hexadecimal, or letters and digits that keep taking turns.
fn is_random(part: &str) -> bool {
    let bytes = part.as_bytes();
    let turns = bytes
        .windows(2)
        .filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit())
        .count();
    part.len() >= 7 && (turns >= 3 || (turns >= 1 && bytes.iter().all(u8::is_ascii_hexdigit)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_and_ids_go() {
        for (output, plain) in [
            ("1 failed in 0.12s", "1 failed in #"),
            ("\x1b[32m 8\x1b[2mms\x1b[22m \x1b[33m312ms\x1b[39m", " # #"),
            ("Time: 1.5 s, took 1m30.2s", "Time: # s, took #"),
            ("2026-01-02T03:04:05.678Z error", "# error"),
            ("Fri Jan 2 03:04:05 UTC", "Fri Jan 2 # UTC"),
            ("at 1767323045 pid=4242", "at # pid=#"),
            (
                "request 75e67b37-3e9d-4005-b264-cdd978291b7b.",
                "request #.",
            ),
            ("req_6493cf1a23154077 <A at 0x7f00>", "# <A at #>"),
            (
                "thread 'main' (24382) panicked",
                "thread 'main' (#) panicked",
            ),
            ("/tmp/tmpabcdef/a.py (node:123)", "/tmp/#/a.py (#)"),
        ] {
            assert_eq!(without_times_and_ids(output), plain);
        }
    }

    #[test]
    fn where_the_host_cuts_a_long_output_makes_no_difference() {
        let shown = |time: &str, summary: &str| {
            let lines = (0..400).map(|test| format!("passed case {test} in {time}\n"));
            let all = String::from_iter(lines) + summary;
            let (start, end) = (&all[..2000], &all[all.len() - 2000..]);
            without_times_and_ids(&format!(
                "{start}\n\n... [{} characters truncated] ...\n\n{end}",
                all.len() - 4000
            ))
        };
        assert_eq!(shown("9ms", "3 failed"), shown("10ms", "3 failed"));
        assert_ne!(shown("9ms", "3 failed"), shown("9ms", "2 failed"));
    }

    #[test]
    fn counts_and_names_stay() {
        for output in [
            "12 passed, 3 failed",
            "45% [12/50]",
            "12345678 bytes",
            "page2.html test_10 v1.2.3 migration0042",
            "é ü 3 µ",
        ] {
            assert_eq!(without_times_and_ids(output), output);
        }
    }
}
