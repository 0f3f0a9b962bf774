//! Whether what a tool did, or said, is about the lines that the agent wrote.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::Result;
use git2::{DiffOptions, Patch};

/// `edited` is what the agent made of `original`, and `rewritten` what a tool made of that.
pub(crate) fn keeps_to_the_edit(original: &[u8], edited: &[u8], rewritten: &[u8]) -> Result<bool> {
    let own: Vec<_> = hunks(original, edited)?
        .into_iter()
        .map(|(_, new)| new)
        .collect();
    let is_own = |lines: &Range<u32>| {
        own.iter()
            .any(|own| own.start <= lines.start && lines.end <= own.end)
    };
    Ok(hunks(edited, rewritten)?.iter().all(|(old, _)| is_own(old)))
}

/// Whether each line of a tool's output is in its `earlier` output as often. An edit moves line
/// numbers, and with them the columns of a table.
pub(crate) fn says_nothing_new(earlier: &str, now: &str) -> bool {
    let tally = |output: &str| {
        let mut tally = HashMap::<String, usize>::new();
        for line in output.lines() {
            let words = line.split(|letter: char| !letter.is_alphanumeric());
            let words = words.filter(|word| word.contains(char::is_alphabetic));
            *tally.entry(Vec::from_iter(words).join(" ")).or_default() += 1;
        }
        tally.remove("");
        tally
    };
    let earlier = tally(earlier);
    tally(now)
        .iter()
        .all(|(line, count)| earlier.get(line) >= Some(count))
}

/// The lines of each difference, before and after. An empty range is the place between two lines.
fn hunks(old: &[u8], new: &[u8]) -> Result<Vec<(Range<u32>, Range<u32>)>> {
    let mut options = DiffOptions::new();
    options.context_lines(0).force_text(true);
    let patch = Patch::from_buffers(old, None, new, None, Some(&mut options))?;
    let range = |start: u32, count: u32| {
        let start = start + u32::from(count == 0);
        start..start + count
    };
    let hunk = |index| {
        let (hunk, _) = patch.hunk(index)?;
        Ok((
            range(hunk.old_start(), hunk.old_lines()),
            range(hunk.new_start(), hunk.new_lines()),
        ))
    };
    (0..patch.num_hunks()).map(hunk).collect()
}

#[cfg(test)]
mod tests {
    use super::keeps_to_the_edit;

    #[test]
    fn a_change_to_any_other_line_is_noticed() {
        let lines = |letters: &str| letters.replace(' ', "\n") + "\n";
        for (rewritten, keeps) in [
            ("a b X d", true),
            ("a b X Y d", true),
            ("a b _ x _ d", true),
            ("a b d", true),
            ("a B X d", false),
            ("a _ b X d", false),
            ("b X d", false),
        ] {
            let [original, edited, rewritten] = ["a b c d", "a b x d", rewritten].map(lines);
            let kept =
                keeps_to_the_edit(original.as_bytes(), edited.as_bytes(), rewritten.as_bytes());
            assert_eq!(kept.unwrap(), keeps, "{rewritten}");
        }
    }
}
