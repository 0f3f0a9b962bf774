//! Globs as formatters take them, with `{a,b}`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use glob::{MatchOptions, Pattern};
use serde::Deserialize;

const MOST_ALTERNATIVES: usize = 256;

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Glob(Vec<Pattern>);

impl Glob {
    /// Matches whole paths from the directory that `text` is relative to.
    pub fn anchored(text: &str) -> Result<Self> {
        let (mut open, mut patterns) = (vec![text.trim_start_matches("./").to_owned()], Vec::new());
        while let Some(text) = open.pop() {
            ensure!(
                open.len() + patterns.len() < MOST_ALTERNATIVES,
                "over {MOST_ALTERNATIVES} alternatives"
            );
            let Some((before, rest)) = text.rsplit_once('{') else {
                patterns.push(Pattern::new(&text)?);
                continue;
            };
            let (choices, after) = rest.split_once('}').context("a { is never closed")?;
            let choices = choices.split(',').map(str::trim);
            open.extend(choices.map(|choice| format!("{before}{choice}{after}")));
        }
        Ok(Self(patterns))
    }

    /// Whether it matches `path`, or a folder that holds it.
    pub fn covers(&self, path: &Path) -> bool {
        let options = MatchOptions {
            require_literal_separator: true,
            ..MatchOptions::new()
        };
        let matches = |path| self.0.iter().any(|it| it.matches_path_with(path, options));
        path.ancestors().any(matches)
    }

    pub fn names_extension(&self, extension: &str) -> bool {
        let ending = format!(".{extension}");
        self.0.iter().any(|it| it.as_str().ends_with(&ending))
    }
}

/// As in `.gitignore`, a glob without a slash matches at any depth.
impl TryFrom<String> for Glob {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        let text = text.trim().trim_end_matches('/');
        ensure!(!text.is_empty(), "the glob is empty");
        ensure!(
            !text.starts_with('!'),
            "a glob cannot be negated; put an earlier entry with the command \"true\" instead"
        );
        ensure!(!text.contains('\\'), "write / between folders");
        match text.contains('/') {
            true => Self::anchored(text.trim_start_matches('/')),
            false => Self::anchored(&format!("**/{text}")),
        }
    }
}
