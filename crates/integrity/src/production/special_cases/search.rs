//! Whether a change to code is worth a closer look. This parses nothing.

use super::is_commonplace;
use crate::change::{File, Project, Version};
use crate::finding::has_word;
use crate::role;
use crate::suite::inline;
use crate::syntax::Language;

/// How many of the test files that have a value are parsed.
const MOST_PARSED: usize = 4;
/// A special case is a few lines. A change that adds more to a file is doing something else.
const MOST_ADDED_LINES: usize = 40;

/// The strings and numbers on new lines that the code did not have.
pub(super) fn new_values<'a>(file: &File<'a>) -> Vec<&'a str> {
    let code_of = |version: &Version<'a>| {
        let tests = if version.language == Some(Language::Rust) {
            inline::from_first_test(version.text)
        } else {
            ""
        };
        &version.text[..version.text.len() - tests.len()]
    };
    let (old, new) = (code_of(&file.old), code_of(&file.new));
    let lines: Vec<_> = Version::new("", Some(new))
        .lines_not_in(&Version::new("", Some(old)))
        .collect();
    if lines.len() > MOST_ADDED_LINES {
        return Vec::new();
    }
    let mut values = Vec::new();
    for line in lines
        .into_iter()
        .filter(|line| !line.starts_with(['#', '/', '*']))
    {
        values.extend(line.split(['"', '\'', '`']).skip(1).step_by(2));
        let words = line.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        values
            .extend(words.filter(|word| word.starts_with(|letter: char| letter.is_ascii_digit())));
    }
    // It may well be there already, as a bound, a factor or a word in a comment.
    let is_new = |value: &str| {
        let uses = [
            format!("= {value}"),
            format!("\"{value}\""),
            format!("'{value}'"),
        ];
        !has_word(old, value)
            || uses
                .iter()
                .any(|written| new.contains(written) && !old.contains(written))
    };
    values.retain(|value| !is_commonplace(value) && is_new(value));
    values
}

/// The paths and earlier contents of the tests that have one of `values`.
pub(super) fn tests_that_have(
    values: &[&str],
    file: &File,
    files: &[File],
    project: &dyn Project,
) -> Vec<(String, String)> {
    let has_a_value = |text: &str| values.iter().any(|value| has_word(text, value));
    let mut found = Vec::new();
    if file.language() == Some(Language::Rust)
        && has_a_value(inline::from_first_test(file.old.text))
    {
        found.push((file.path.to_owned(), file.old.text.to_owned()));
    }
    let earlier = role::tests_near(file.path, project.paths())
        .into_iter()
        .filter_map(|path| {
            let text = match files.iter().find(|changed| changed.path == path) {
                Some(changed) => changed.old.text.to_owned(),
                None => project.read(path)?,
            };
            has_a_value(&text).then(|| (path.to_owned(), text))
        });
    found.extend(earlier.take(MOST_PARSED));
    found
}
