//! The files, or the waiver, on an Evidence line.

use checkrein_runtime::text::listed;

/// Written where no evidence has been chosen yet.
const PLACEHOLDERS: &str = "n/a tbd todo";

/// The reason that follows `none`.
pub(super) fn waiver(line: &str) -> Option<&str> {
    let marks = ['`', '*', '_'];
    let (word, rest) = line.trim_start_matches(marks).split_at_checked(4)?;
    let rest = rest.trim_start_matches(marks);
    // `none.txt` and `none-found.log` are files.
    let mut after = rest.chars();
    let is_a_name = match after.next() {
        Some('.' | '-' | '/') => after.next().is_some_and(char::is_alphanumeric),
        other => other.is_some_and(char::is_alphanumeric),
    };
    let reason = rest.trim_matches(|it: char| !it.is_alphanumeric());
    (word.eq_ignore_ascii_case("none") && !is_a_name).then_some(reason)
}

pub(super) fn entries(line: &str) -> Vec<String> {
    let mut entries = Vec::new();
    // Every other piece is in backticks, where a name may hold spaces.
    for (position, piece) in line.split('`').enumerate() {
        if position % 2 == 1 {
            let names = piece.split(", ").map(str::trim);
            entries.extend(names.filter(|it| !it.is_empty()).map(str::to_owned));
            continue;
        }
        for group in piece.split([',', ';']) {
            let is_remark = |word: &&str| listed("— – - --", word) || word.starts_with(['(', '—']);
            let words: Vec<_> = group
                .split_whitespace()
                .take_while(|it| !is_remark(it))
                .collect();
            // A bare word is a file's name only on its own. Among others it is prose.
            let is_alone = words.len() == 1 && (piece.contains(',') || !line.contains('`'));
            entries.extend(words.iter().filter_map(|word| path(word, is_alone)));
            if group.split_whitespace().any(|it| is_remark(&it)) {
                return entries;
            }
        }
    }
    entries
}

fn path(word: &str, is_alone: bool) -> Option<String> {
    // A Markdown link names its target.
    let target = word
        .split_once("](")
        .map(|it| it.1.trim_end_matches([')', '.']));
    let name = target.unwrap_or(word).trim_end_matches('.');
    let is_path = is_alone
        || name.contains(['.', '/', '*'])
        || listed("Makefile Dockerfile LICENSE README", name);
    (is_path && !name.is_empty() && !listed(PLACEHOLDERS, &name.to_lowercase()))
        .then(|| name.replace("\\_", "_").replace("\\*", "*"))
}
