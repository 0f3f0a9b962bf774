//! Paths and patterns as the shell sees them.

use std::fs;
use std::path::{Component, Path, PathBuf};

use glob::{MatchOptions, Pattern};

use crate::hole;

/// A pattern with more matches than this is kept as a path with holes.
const MAX_MATCHES: usize = 4096;

/// The path that `word` names for a program in `directory`. A word that starts with a hole may be absolute.
pub fn join(directory: &Path, word: &str) -> PathBuf {
    if word.starts_with(hole::is_hole) {
        PathBuf::from(word)
    } else {
        directory.join(word)
    }
}

/// Removes `.` and `..` without looking at the file system, as `cd` does.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.has_root() => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}

/// A path as a shell word: with forward slashes on every platform.
pub fn to_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    if cfg!(windows) {
        text.replace('\\', "/")
    } else {
        text.into_owned()
    }
}

/// The text of a regular file of at most `limit` bytes. Opening anything else, such as a FIFO, could block.
pub fn read_small(path: &Path, limit: u64) -> Option<String> {
    fs::metadata(path)
        .ok()
        .filter(|metadata| metadata.is_file() && metadata.len() <= limit)?;
    let bytes = fs::read(path).ok().filter(|bytes| !bytes.contains(&0))?;
    Some(
        String::from_utf8_lossy(&bytes)
            .trim_start_matches('\u{FEFF}')
            .to_owned(),
    )
}

/// A shell pattern, in which `*` also matches `/`. One that is malformed matches only itself.
pub(crate) fn compile(pattern: &str) -> Pattern {
    let mut plain = pattern.replace("[^", "[!");
    while plain.contains("**") {
        plain = plain.replace("**", "*");
    }
    // Matching backtracks at each star.
    if plain.matches('*').count() > 6 {
        plain = "*".to_owned();
    }
    Pattern::new(&plain)
        .or_else(|_| Pattern::new(&Pattern::escape(pattern)))
        .unwrap_or_default()
}

/// The pattern with a hole for each wildcard.
pub fn with_holes(pattern: &str) -> String {
    let mut text = String::new();
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        if character == '[' {
            characters.by_ref().find(|&closing| closing == ']');
        }
        text.push(if matches!(character, '*' | '?' | '[') {
            hole::UNKNOWN
        } else {
            character
        });
    }
    text
}

pub fn sorted_names(directory: &Path) -> Vec<String> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect();
    names.sort();
    names
}

/// The words that a pattern expands to in `directory`.
pub(crate) fn expand(pattern: &str, directory: &Path, hidden_too: bool) -> Vec<String> {
    let options = MatchOptions {
        require_literal_leading_dot: !hidden_too,
        ..MatchOptions::new()
    };
    let mut found = vec![String::new()];
    for (index, component) in pattern.split('/').enumerate() {
        if index > 0 {
            found.iter_mut().for_each(|path| path.push('/'));
        }
        if !component.contains(['*', '?', '[']) && !component.starts_with("!(") {
            found.iter_mut().for_each(|path| path.push_str(component));
            continue;
        }
        // `!(a|b)` is the one extended pattern that is common in deletes.
        let excluded = component
            .strip_prefix("!(")
            .and_then(|rest| rest.strip_suffix(')'));
        let wanted = compile(if excluded.is_some() { "*" } else { component });
        let unwanted: Vec<_> = excluded
            .into_iter()
            .flat_map(|list| list.split('|'))
            .map(compile)
            .collect();
        let mut next = Vec::new();
        for parent in &found {
            let names = sorted_names(&directory.join(parent)).into_iter();
            let names = names.filter(|name| {
                wanted.matches_with(name, options) && !unwanted.iter().any(|p| p.matches(name))
            });
            next.extend(names.map(|name| format!("{parent}{name}")));
            if next.len() > MAX_MATCHES {
                return vec![with_holes(pattern)];
            }
        }
        found = next;
    }
    found.retain(|path| fs::symlink_metadata(directory.join(path)).is_ok());
    found
}
