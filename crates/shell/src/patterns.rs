//! Patterns as the shells expand them. The host's shell may be bash or zsh, so a pattern matches what it would in either.

use std::fs;
use std::path::Path;

use glob::{MatchOptions, Pattern};

use crate::paths;

/// A pattern with more matches than this is kept as a path with holes.
const MAX_MATCHES: usize = 4096;
/// And so is one that has to look through more entries.
const MAX_ENTRIES: usize = 30_000;
const MAX_ALTERNATIVES: usize = 64;

#[derive(Clone, Copy, Default)]
pub struct Matching {
    pub hidden_too: bool,
    pub any_case: bool,
    /// zsh's `^name` and `*~name`.
    pub extended: bool,
}

/// A shell pattern, in which `*` also matches `/`. One that is malformed matches only itself.
pub fn compile(pattern: &str) -> Pattern {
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

/// Stand for characters that were quoted, or belong to a shell in which they are not special.
const PLAIN: [(char, char); 5] = [
    ('(', '\u{FDE0}'),
    (')', '\u{FDE1}'),
    ('|', '\u{FDE2}'),
    ('^', '\u{FDE3}'),
    ('~', '\u{FDE4}'),
];

/// A pattern in which only `*`, `?` and `[...]` count.
pub fn without_groups(pattern: &str) -> String {
    pattern
        .chars()
        .map(|character| {
            PLAIN
                .iter()
                .find(|pair| pair.0 == character)
                .map_or(character, |pair| pair.1)
        })
        .collect()
}

/// A pattern that matches only `text`.
pub fn escape(text: &str) -> String {
    without_groups(&Pattern::escape(text))
}

fn restored(pattern: &str) -> String {
    pattern
        .chars()
        .map(|character| {
            PLAIN
                .iter()
                .find(|pair| pair.1 == character)
                .map_or(character, |pair| pair.0)
        })
        .collect()
}

/// The words that a pattern expands to in `directory`.
pub fn expand(pattern: &str, directory: &Path, mut matching: Matching) -> Vec<String> {
    let (pattern, qualifiers) = split_qualifiers(pattern);
    matching.hidden_too |= qualifiers.contains('D');
    let (pattern, exception) = pattern
        .split_once('~')
        .filter(|_| matching.extended)
        .unwrap_or((pattern, ""));
    let Some(mut found) = search(pattern, directory, matching) else {
        return vec![paths::with_holes(&restored(pattern))];
    };
    let exceptions: Vec<_> = exception.split('~').flat_map(alternatives).collect();
    found.retain(|word| {
        let Ok(file) = fs::symlink_metadata(paths::join(directory, word)) else {
            return false;
        };
        // Any other qualifier only narrows the list, or sorts it.
        let is_of_kind = match qualifiers
            .trim_start_matches(['N', 'D'])
            .chars()
            .next()
            .filter(|_| !qualifiers.contains(','))
        {
            Some('.') => file.is_file(),
            Some('/') => file.is_dir(),
            Some('@') => file.is_symlink(),
            _ => true,
        };
        is_of_kind
            && !word.is_empty()
            && !exceptions.iter().any(|exception| exception.matches(word))
    });
    found
}

/// zsh's `*(.)` and `*.log(N)`.
fn split_qualifiers(pattern: &str) -> (&str, &str) {
    match pattern
        .strip_suffix(')')
        .and_then(|rest| rest.rsplit_once('('))
    {
        Some((before, qualifiers))
            if !qualifiers.contains(['|', '*'])
                && !before.is_empty()
                && !before.ends_with(['!', '@', '+', '/']) =>
        {
            (before, qualifiers.trim_start_matches("#q"))
        }
        _ => (pattern, ""),
    }
}

/// `None` if there is too much to look at.
fn search(pattern: &str, directory: &Path, matching: Matching) -> Option<Vec<String>> {
    let options = MatchOptions {
        case_sensitive: !matching.any_case,
        require_literal_leading_dot: !matching.hidden_too,
        ..MatchOptions::new()
    };
    let mut seen = 0;
    let mut names_in = |parent: &str| {
        let names = paths::sorted_names(&paths::join(directory, parent));
        seen += names.len() + 1;
        (seen <= MAX_ENTRIES).then_some(names)
    };
    // `**` by itself is everything at any depth.
    let pattern = if pattern == "**" || pattern.ends_with("/**") {
        format!("{pattern}/*")
    } else {
        pattern.to_owned()
    };
    let mut found = vec![String::new()];
    for step in pattern.split_inclusive('/') {
        let (component, slash) = step
            .strip_suffix('/')
            .map_or((step, ""), |component| (component, "/"));
        let negated = component
            .strip_prefix('!')
            .filter(|rest| rest.starts_with('('))
            .or(component.strip_prefix('^').filter(|_| matching.extended));
        if component == "**" || component == "***" {
            let mut next = 0;
            while let Some(parent) = found.get(next).cloned() {
                let folders = names_in(&parent)?
                    .into_iter()
                    .filter(|name| matching.hidden_too || !name.starts_with('.'));
                let is_folder = |word: &String| {
                    fs::symlink_metadata(paths::join(directory, word))
                        .is_ok_and(|file| file.is_dir())
                };
                found.extend(
                    folders
                        .map(|name| format!("{parent}{name}"))
                        .filter(is_folder)
                        .map(|word| word + "/"),
                );
                next += 1;
            }
        } else if negated.is_some() || component.contains(['*', '?', '[', '(']) {
            let (patterns, any) = (alternatives(negated.unwrap_or(component)), compile("*"));
            let is_wanted = |name: &String| {
                let matches = patterns
                    .iter()
                    .any(|pattern| pattern.matches_with(name, options));
                if negated.is_some() {
                    !matches && any.matches_with(name, options)
                } else {
                    matches
                }
            };
            for parent in std::mem::take(&mut found) {
                found.extend(
                    names_in(&parent)?
                        .into_iter()
                        .filter(is_wanted)
                        .map(|name| format!("{parent}{name}{slash}")),
                );
            }
            if found.len() > MAX_MATCHES {
                return None;
            }
        } else {
            for word in &mut found {
                word.push_str(&restored(step));
            }
        }
    }
    Some(found)
}

/// The plain patterns that one with `(a|b)` or `@(a|b)` comes to.
fn alternatives(pattern: &str) -> Vec<Pattern> {
    let (mut pending, mut plain) = (vec![pattern.to_owned()], Vec::new());
    for _ in 0..MAX_ALTERNATIVES * 4 {
        let Some(pattern) = pending.pop() else {
            return plain;
        };
        let group = pattern
            .split_once(')')
            .and_then(|(head, after)| Some((head.rsplit_once('(')?, after)));
        if let Some(((before, choices), after)) = group {
            let choices = choices
                .split('|')
                .take(MAX_ALTERNATIVES)
                .chain(before.ends_with('?').then_some(""));
            pending.extend(choices.map(|choice| {
                format!(
                    "{}{choice}{after}",
                    before.trim_end_matches(['@', '+', '?'])
                )
            }));
        } else {
            plain.push(compile(&restored(&pattern)));
        }
    }
    vec![compile("*")]
}
