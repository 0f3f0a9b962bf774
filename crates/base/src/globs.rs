//! The one dialect of glob that settings take: `*`, `?`, `[a-z]`, `**` and `{a,b}`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use glob::{MatchOptions, Pattern};
use serde::Deserialize;

use crate::text;

const MOST_ALTERNATIVES: usize = 256;

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Glob {
    alternatives: Vec<Pattern>,
    options: MatchOptions,
}

impl Glob {
    /// As in `.gitignore`, a glob without a slash matches at any depth.
    pub fn new(text: &str) -> Result<Self> {
        let text = text.trim().trim_end_matches('/');
        ensure!(!text.is_empty(), "the glob is empty");
        ensure!(!text.starts_with('!'), "a glob cannot be negated");
        if text.contains('/') {
            Self::anchored(text.trim_start_matches('/'))
        } else {
            Self::anchored(&format!("**/{text}"))
        }
    }

    /// Matches whole paths from the directory that `text` is relative to.
    pub fn anchored(text: &str) -> Result<Self> {
        let compile = |text: &String| {
            Pattern::new(text).map_err(|error| anyhow!("not a valid glob: {}", error.msg))
        };
        let alternatives = expand(text.trim_start_matches("./"))?;
        Ok(Self {
            alternatives: alternatives.iter().map(compile).collect::<Result<_>>()?,
            options: MatchOptions {
                require_literal_separator: true,
                ..MatchOptions::new()
            },
        })
    }

    pub fn ignoring_case(mut self) -> Self {
        self.options.case_sensitive = false;
        self
    }

    /// A wildcard then passes over names that start with a dot.
    pub fn without_hidden(mut self) -> Self {
        self.options.require_literal_leading_dot = true;
        self
    }

    pub fn matches(&self, path: impl AsRef<Path>) -> bool {
        let matches = |pattern: &Pattern| pattern.matches_path_with(path.as_ref(), self.options);
        self.alternatives.iter().any(matches)
    }

    /// Whether it matches `path`, or a folder that holds it.
    pub fn covers(&self, path: &Path) -> bool {
        path.ancestors().any(|path| self.matches(path))
    }

    /// What it matches on disk, below `base`.
    pub fn find(&self, base: &Path) -> impl Iterator<Item = PathBuf> {
        let base = PathBuf::from(Pattern::escape(&base.to_string_lossy()));
        let search = move |pattern: &Pattern| {
            glob::glob_with(&base.join(pattern.as_str()).to_string_lossy(), self.options)
        };
        let searches = self.alternatives.iter().flat_map(search);
        searches.flat_map(Iterator::flatten)
    }

    pub fn names_extension(&self, extension: &str) -> bool {
        let ending = format!(".{extension}");
        let names_it = |pattern: &Pattern| pattern.as_str().ends_with(&ending);
        self.alternatives.iter().any(names_it)
    }
}

impl TryFrom<String> for Glob {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        Self::new(&text)
    }
}

/// `text` once for each choice in its braces. Refuses what other dialects take, and what only
/// looks right, since either would never match.
pub fn expand(text: &str) -> Result<Vec<String>> {
    for (_, character) in outside_brackets(text) {
        match character {
            '\\' => bail!("write / between folders, and no backslashes"),
            '|' => bail!("write alternatives as {{a,b}}"),
            _ if text::is_invisible(character) => bail!(
                "it holds the invisible character U+{:04X}; type it again",
                u32::from(character)
            ),
            _ => {}
        }
    }
    let (mut open, mut expanded) = (vec![text.to_owned()], Vec::new());
    while let Some(text) = open.pop() {
        ensure!(
            open.len() + expanded.len() < MOST_ALTERNATIVES,
            "over {MOST_ALTERNATIVES} alternatives"
        );
        let positions = |wanted| {
            let found = outside_brackets(&text).filter(move |(_, character)| *character == wanted);
            found.map(|(position, _)| position)
        };
        let Some(start) = positions('{').last() else {
            ensure!(positions('}').next().is_none(), "a }} is never opened");
            expanded.push(text);
            continue;
        };
        let end = positions('}').find(|end| *end > start);
        let end = end.context("a { is never closed")?;
        let (before, after) = (&text[..start], &text[end + 1..]);
        let choices = text[start + 1..end].rsplit(',').map(str::trim);
        open.extend(choices.map(|choice| format!("{before}{choice}{after}")));
    }
    Ok(expanded)
}

/// The characters that are not in a class such as `[{]`, with their positions.
fn outside_brackets(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut class_start = None;
    text.char_indices().filter(move |&(position, character)| {
        match (class_start, character) {
            (None, '[') => class_start = Some(position),
            (None, _) => return true,
            (Some(start), ']') if position > start + 1 => class_start = None,
            (Some(_), _) => {}
        }
        false
    })
}

/// A glob that matches only `text`.
pub fn escape(text: &str) -> String {
    let mut glob = String::new();
    for character in text.chars() {
        if "*?[]{}|\\".contains(character) || text::is_invisible(character) {
            glob.extend(['[', character, ']']);
        } else {
            glob.push(character);
        }
    }
    glob
}

/// For the program's own tables: only `*` is special, and it matches `/` too. ASCII case is
/// ignored, and nothing is allocated.
pub fn wildcard(pattern: &str, text: &str) -> bool {
    let (pattern, text) = (pattern.as_bytes(), text.as_bytes());
    // Most of a table is turned away by its last letter.
    if let (Some(wanted), Some(last)) = (pattern.last(), text.last())
        && *wanted != b'*'
        && !wanted.eq_ignore_ascii_case(last)
    {
        return false;
    }
    let (mut in_pattern, mut in_text) = (0, 0);
    // Where to try again with one more byte given to the last star.
    let mut retry = None;
    while in_text < text.len() {
        match (pattern.get(in_pattern), retry) {
            (Some(b'*'), _) => {
                in_pattern += 1;
                retry = Some((in_pattern, in_text + 1));
            }
            (Some(byte), _) if byte.eq_ignore_ascii_case(&text[in_text]) => {
                (in_pattern, in_text) = (in_pattern + 1, in_text + 1);
            }
            (_, Some((after_star, next))) => {
                let Some(wanted) = pattern.get(after_star) else {
                    return true;
                };
                // Setting this bit makes a capital small. Whatever else it makes equal is compared again.
                let is_like = |byte: &u8| byte | 0x20 == wanted | 0x20;
                let Some(skipped) = text[next..].iter().position(is_like) else {
                    return false;
                };
                (in_pattern, in_text) = (after_star, next + skipped);
                retry = Some((after_star, in_text + 1));
            }
            (_, None) => return false,
        }
    }
    pattern[in_pattern..].iter().all(|byte| *byte == b'*')
}

/// Whether any of `patterns` matches, as in [`wildcard`].
pub fn any(patterns: &[&str], text: &str) -> bool {
    patterns.iter().any(|pattern| wildcard(pattern, text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_covers_what_gitignore_would_and_takes_braces() {
        for (glob, path, expected) in [
            ("*.{lock,sum}", "a/go.sum", true),
            ("*.{lock, sum}", "Cargo.lock", true),
            ("*.{lock,sum}", "go.mod", false),
            ("{src,lib/{a,b}}/*.rs", "lib/b/x.rs", true),
            ("src/*.rs", "src/a/x.rs", false),
            ("src/**/*.rs", "src/a/x.rs", true),
            ("vendor/", "a/vendor/x", true),
            ("[{]a[}]", "{a}", true),
        ] {
            let covers = Glob::new(glob).unwrap().covers(Path::new(path));
            assert_eq!(covers, expected, "{glob} {path}");
        }
    }

    #[test]
    fn a_glob_that_could_never_match_is_refused_with_its_cause() {
        for (glob, cause) in [
            (" ", "the glob is empty"),
            ("!*.md", "a glob cannot be negated"),
            ("*.{a,b", "a { is never closed"),
            ("*.a,b}", "a } is never opened"),
            ("*.(a|b)", "write alternatives as {a,b}"),
            (r"src\*.rs", "write / between folders, and no backslashes"),
            ("[a", "not a valid glob: invalid range pattern"),
            (
                "my\u{a0}notes",
                "it holds the invisible character U+00A0; type it again",
            ),
            (&"{a,b}".repeat(20), "over 256 alternatives"),
        ] {
            assert_eq!(Glob::new(glob).unwrap_err().to_string(), cause);
        }
    }

    #[test]
    fn escaped_text_matches_itself() {
        let name = "[id]/{a,b} *?|\u{a0}.ts";
        assert!(Glob::anchored(&escape(name)).unwrap().matches(name));
    }

    #[test]
    fn a_wildcard_is_any_text() {
        assert!(wildcard("*.tfstate.*", "A.TFSTATE.backup") && wildcard("a*b*", "a/ab"));
        assert!(!wildcard("a*a", "a") && !wildcard("*.env", ".envrc") && !wildcard("", "a"));
    }
}
