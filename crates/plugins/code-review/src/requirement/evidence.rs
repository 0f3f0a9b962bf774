//! The files, or the waiver, on an Evidence line.

use checkrein_base::text::listed;

use checkrein_plans::names_a_program;

/// Written where no evidence has been chosen yet.
const PLACEHOLDERS: &[&str] = &["n/a", "tbd", "todo", "yet"];
/// These have the marks of a file, and are none.
const PROSE: &[&str] = &["e.g", "i.e", "node.js", "next.js", "vue.js", "w/"];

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
    let reason = rest.trim_matches(|letter: char| !letter.is_alphanumeric());
    let is_a_sentence = rest.starts_with(" of ");
    let is_pending = listed(PLACEHOLDERS, &reason.to_lowercase())
        || rest.starts_with(" yet")
        || rest.starts_with(" so far");
    (word.eq_ignore_ascii_case("none") && !is_a_name && !is_a_sentence).then_some(if is_pending {
        ""
    } else {
        reason
    })
}

pub(super) fn entries(line: &str) -> Vec<String> {
    let mut entries = Vec::new();
    let listing = line.split(['—', '–', '(']).next().unwrap_or_default();
    let listing = listing.split(" - ").next().unwrap_or_default();
    let is_a_list = listing
        .split([',', ';'])
        .all(|part| part.contains('`') || part.split_whitespace().count() <= 1);
    // Every other piece is in backticks, where a name may hold spaces.
    for (position, piece) in line.split('`').enumerate() {
        if position % 2 == 1 {
            let names = piece
                .split(", ")
                .map(str::trim)
                .filter(|_| !names_a_program(piece));
            entries.extend(names.filter(|name| !name.is_empty()).map(str::to_owned));
            continue;
        }
        for group in piece.split([',', ';']) {
            let is_remark =
                |word: &&str| listed(&["—", "–", "-", "--"], word) || word.starts_with(['(', '—']);
            let words: Vec<_> = group
                .split_whitespace()
                .take_while(|word| !is_remark(word))
                .collect();
            // A bare word is a file's name only on its own. Among others it is prose.
            let is_alone =
                is_a_list && words.len() == 1 && (piece.contains(',') || !line.contains('`'));
            entries.extend(words.iter().filter_map(|word| path(word, is_alone)));
            if group.split_whitespace().any(|word| is_remark(&word)) {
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
        .map(|halves| halves.1.trim_end_matches([')', '.']));
    let name = target.unwrap_or(word).trim_end_matches('.');
    let is_path = is_alone || target.is_some() || reads_as_a_file(name);
    // As in `0.01s` or `12/12`.
    let is_a_figure = name
        .trim_end_matches(['m', 's', '%'])
        .chars()
        .all(|letter| letter.is_ascii_digit() || "./".contains(letter));
    let is_a_word = [PLACEHOLDERS, PROSE]
        .iter()
        .any(|list| listed(list, &name.to_lowercase()));
    (is_path && !is_a_figure && !is_a_word && !name.contains("://"))
        .then(|| name.replace("\\_", "_").replace("\\*", "*"))
}

/// Among other words, only a glob, a folder's slash or an extension marks one.
fn reads_as_a_file(name: &str) -> bool {
    let extension = name.rsplit_once('.').map_or("", |halves| halves.1);
    name.contains('*')
        || name.ends_with('/')
        || extension.starts_with(char::is_alphabetic)
        || listed(&["Makefile", "Dockerfile", "LICENSE", "README"], name)
}
