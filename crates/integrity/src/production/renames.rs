//! A function that only got another name is still there, and so its tests should be.

use std::collections::HashMap;

use super::DEFINING;
use crate::change::{Change, File, Version};
use crate::finding::has_word;
use crate::syntax::tokens::{self, Sort, Token};

/// The changes, with each such name in the earlier texts replaced by the new one. The earlier tests
/// then fit the new code, both to read and to run. `None` if nothing was renamed.
pub fn followed(files: &[File]) -> Option<Vec<Change>> {
    let tests: Vec<_> = files.iter().filter(|file| file.touches_tests()).collect();
    let mut renames = HashMap::new();
    for file in files
        .iter()
        .filter(|file| file.is_code() && !tests.is_empty())
    {
        let gone = definitions(file.old.code(), file.new.code());
        let fresh = if gone.is_empty() {
            Vec::new()
        } else {
            definitions(file.new.code(), file.old.code())
        };
        for (old, line) in &gone {
            let mut alike = fresh.iter().filter(|(_, other)| other == line);
            let is_only = gone.iter().filter(|(_, other)| other == line).count() == 1;
            if let (Some((new, _)), None, true) = (alike.next(), alike.next(), is_only)
                && tests
                    .iter()
                    .any(|tests| has_word(tests.old.text, old) && has_word(tests.new.text, new))
                && !tests.iter().any(|tests| is_still_used(&tests.new, old))
            {
                renames.insert(*old, *new);
            }
        }
    }
    let follow = |file: &File| Change {
        path: file.path.to_owned(),
        old: file
            .old
            .exists
            .then(|| renamed(file.path, file.old.text, &renames)),
        new: file.new.exists.then(|| file.new.text.to_owned()),
    };
    (!renames.is_empty()).then(|| files.iter().map(follow).collect())
}

/// The word may mean something else there.
fn is_still_used(tests: &Version, name: &str) -> bool {
    let mut all = tests.code().iter().chain(tests.inline_tests());
    all.any(|token| token.is_any(&[name]))
}

/// Each name that `code` defines and `other` does not, with the rest of the line that does so.
fn definitions<'a>(code: &[Token<'a>], other: &[Token]) -> Vec<(&'a str, Vec<&'a str>)> {
    let kept: std::collections::HashSet<_> = tokens::lines(other).filter_map(defined).collect();
    let definitions = tokens::lines(code).filter_map(|line| {
        let name = defined(line).filter(|name| !kept.contains(name))?;
        let rest = line
            .iter()
            .map(|token| token.text)
            .filter(|text| *text != name);
        Some((name, rest.collect()))
    });
    definitions.collect()
}

fn defined<'a>(line: &[Token<'a>]) -> Option<&'a str> {
    let pair = line
        .windows(2)
        .find(|pair| pair[0].is_any(DEFINING) && pair[1].sort == Sort::Word)?;
    Some(pair[1].text)
}

fn renamed(path: &str, source: &str, renames: &HashMap<&str, &str>) -> String {
    let (mut text, mut done) = (String::new(), 0);
    for token in tokens::read(path, source)
        .iter()
        .filter(|token| token.sort == Sort::Word)
    {
        if let Some(name) = renames.get(token.text) {
            text.extend([&source[done..token.start], name]);
            done = token.span().end;
        }
    }
    text + &source[done..]
}
