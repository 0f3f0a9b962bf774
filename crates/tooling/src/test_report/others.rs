//! RSpec, Minitest, ExUnit, Deno and .NET: their counts, and RSpec's failed examples.

use super::{Counts, Outcome, Reader};

pub(super) fn read(reader: &mut Reader, line: &str) -> bool {
    if let Some((_, name)) = line
        .strip_prefix("rspec ")
        .and_then(|rest| rest.split_once(" # "))
    {
        return reader.listed(name, Outcome::Failed);
    }
    let counts = after_total(line)
        .or_else(|| deno(line))
        .or_else(|| dotnet(line));
    counts.is_some_and(|counts| reader.summary(counts))
}

/// `5 examples, 1 failure, 2 pending`.
fn after_total(line: &str) -> Option<Counts> {
    let (total, list) = line.split_once(", ")?;
    let (total, noun) = total.split_once(' ')?;
    let total = total.parse().ok()?;
    let is_a_summary = ["example", "test", "run"].contains(&noun.trim_end_matches('s'))
        && list.contains(" failure");
    let counts = Counts::of_list(&list.replace(" skips", " skipped"));
    Some(counts.filter(|_| is_a_summary)?.out_of(total))
}

/// `ok | 3 passed | 0 failed (5ms)`.
fn deno(line: &str) -> Option<Counts> {
    Counts::of_list(
        line.strip_prefix("ok | ")
            .or(line.strip_prefix("FAILED | "))?,
    )
}

/// `Passed!  - Failed:     0, Passed:     3, Skipped:     0, Total:     3`.
fn dotnet(line: &str) -> Option<Counts> {
    let list = line
        .strip_prefix("Passed!  - ")
        .or(line.strip_prefix("Failed!  - "))?;
    let mut counts = Counts::default();
    for (word, number) in list
        .split(", ")
        .take(3)
        .filter_map(|part| part.split_once(':'))
    {
        counts.add(Counts::of_word((
            number.trim().parse().ok()?,
            &word.to_lowercase(),
        ))?);
    }
    Some(counts)
}
