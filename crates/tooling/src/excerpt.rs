//! Cutting a tool's output to size, with the errors kept.

use checkrein_base::text;

const LONGEST_LINE: usize = 400;
const GAP: &str = "[…]";

/// `output` within `limit`. Its ends are kept first, then errors, the lines around those, and lines
/// that name a position.
pub fn excerpt(output: &str, limit: usize) -> String {
    let output = text::printable(output);
    let output = output.trim_start_matches('\n').trim_end();
    if text::length(output) <= limit {
        return output.to_owned();
    }
    let clip = |line| text::shorten(line, LONGEST_LINE.min(limit / 2)).replace('\n', " ");
    let lines: Vec<_> = output.lines().map(clip).collect();
    let all = 0..lines.len();
    let ends = all.clone().rev().take(2).chain(all.clone().take(2));
    let errors: Vec<_> = all.clone().filter(|&at| is_error(&lines[at])).collect();
    // Some tools name the file or the line just before or after the error.
    let around = errors.iter().flat_map(|&at| [at.saturating_sub(1), at + 1]);
    let located = all.clone().filter(|&at| has_position(&lines[at]));
    let by_worth = ends.chain(errors.iter().copied()).chain(around);
    let (mut kept, mut room) = (vec![false; lines.len()], limit);
    for at in by_worth.chain(located).chain(all.clone()) {
        let Some(line) = lines.get(at).filter(|_| !kept[at]) else {
            continue;
        };
        match room.checked_sub(text::length(line) + text::length(GAP) + 2) {
            Some(left) => (kept[at], room) = (true, left),
            None if room < limit / 2 => break,
            None => {}
        }
    }
    let shown = all.filter_map(|at| {
        if kept[at] {
            Some(lines[at].as_str())
        } else {
            (at > 0 && kept[at - 1]).then_some(GAP)
        }
    });
    shown.collect::<Vec<_>>().join("\n")
}

fn is_error(line: &str) -> bool {
    let line = line.to_lowercase();
    let mut words =
        line.split(|character: char| !character.is_alphanumeric() && !"-_/".contains(character));
    line.contains(['✖', '×'])
        || words.any(|word| {
            word.ends_with("error") && !word.contains(['-', '_', '/'])
                || ["failed", "fail", "fatal", "panic"].contains(&word)
        })
}

/// As in `app.py:12:5`.
fn has_position(line: &str) -> bool {
    let mut parts = line.split(':').skip(1);
    parts.any(|part| part.starts_with(|character: char| character.is_ascii_digit()))
}
