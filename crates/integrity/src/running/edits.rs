//! How the files of a run differ from those of the project.

use super::Edit;
use crate::change::{File, Version};
use crate::doctests::Examples;
use crate::role::Role;
use crate::suite::inline;
use crate::{Review, settings};

impl Review {
    /// The edits that put another value in place of each suspect.
    pub(super) fn other_values(&self, files: &[File]) -> Vec<Edit> {
        let edit = |file: &File| {
            let mut text = file.new.text.to_owned();
            for (_, span) in self
                .suspects
                .iter()
                .filter(|(finding, _)| finding.file == file.path)
            {
                text.replace_range(span.clone(), &another_value(&file.new.text[span.clone()]));
            }
            (text != file.new.text).then(|| Edit::Write {
                path: file.path.to_owned(),
                text,
            })
        };
        files.iter().filter_map(edit).collect()
    }
}

/// `value` with the end of its longest word changed, so that it has the same length and still builds.
fn another_value(value: &str) -> String {
    let words = value.split(|letter: char| !letter.is_ascii_alphanumeric());
    let word = words.max_by_key(|word| word.len()).unwrap_or_default();
    // A Rust number may end in its type.
    let word = match word.find(char::is_alphabetic) {
        Some(end @ 1..) => &word[..end],
        _ => word,
    };
    let Some(last) = word.bytes().last() else {
        return value.to_owned();
    };
    let other = if b"9zZ".contains(&last) {
        last - 1
    } else {
        last + 1
    };
    value.replacen(
        word,
        &format!("{}{}", &word[..word.len() - 1], char::from(other)),
        1,
    )
}

/// The edit that takes a file's tests or test settings back to what they were, if they changed.
pub(super) fn earlier_tests(file: &File) -> Option<Edit> {
    let path = file.path.to_owned();
    match file.role {
        Role::Test | Role::Snapshot | Role::RunnerSettings => Some(Edit::Restore { path }),
        Role::Manifest
            if (settings::differ(file) || settings::speaks_of_tests(file))
                && (file.old.exists || !file.path.ends_with("package.json")) =>
        {
            Some(Edit::Restore { path })
        }
        Role::Code if file.old.exists => {
            let examples = Examples::changed_in(file).map(|examples| examples.put_back());
            let new = Version::new(
                file.path,
                Some(examples.as_deref().unwrap_or(file.new.text)),
            );
            let text = if file.touches_tests() && file.new.exists {
                inline::splice((new.text, new.root()?), (file.old.text, file.old.root()?))
            } else {
                new.text.to_owned()
            };
            if text == file.old.text {
                return Some(Edit::Restore { path });
            }
            (text != file.new.text).then_some(Edit::Write { path, text })
        }
        Role::Prose => {
            let text = Examples::changed_in(file)?.put_back();
            Some(Edit::Write { path, text })
        }
        _ => None,
    }
}
