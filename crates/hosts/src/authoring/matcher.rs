//! A matcher, read as its host reads it.

use crate::Dialect;

#[derive(Debug, Clone, Copy)]
pub struct Syntax {
    /// Whether plain names with `|` or `,` between them are a list, and no regular expression.
    pub has_lists: bool,
    pub expressions: Expressions,
}

#[derive(Debug, Clone, Copy)]
pub enum Expressions {
    JavaScript,
    /// JavaScript's, which must match the whole value.
    WholeJavaScript,
    /// Those of Go and Rust, which cannot look around.
    Linear,
}

pub(crate) enum Matcher {
    Everything,
    Names(Vec<String>),
    JavaScript(regress::Regex),
    Linear(regex_lite::Regex),
}

impl Matcher {
    /// The error is why it is no regular expression.
    pub fn new(dialect: Dialect, text: &str) -> Result<Self, String> {
        let in_list =
            |character: char| character.is_ascii_alphanumeric() || "_-|, ".contains(character);
        let syntax = dialect.authoring().format().matchers;
        match syntax.expressions {
            _ if matches!(text, "" | "*") => Ok(Self::Everything),
            _ if syntax.has_lists && text.chars().all(in_list) => {
                let names = text.split(['|', ',']).map(str::trim);
                Ok(Self::Names(
                    names
                        .filter(|name| !name.is_empty())
                        .map(Into::into)
                        .collect(),
                ))
            }
            Expressions::JavaScript => regress::Regex::new(text)
                .map(Self::JavaScript)
                .map_err(|error| error.to_string()),
            Expressions::WholeJavaScript => regress::Regex::new(&format!("^(?:{text})$"))
                .map(Self::JavaScript)
                .map_err(|error| error.to_string()),
            Expressions::Linear => regex_lite::Regex::new(text)
                .map(Self::Linear)
                .map_err(|error| error.to_string()),
        }
    }

    pub fn matches(&self, value: &str) -> bool {
        match self {
            Self::Everything => true,
            Self::Names(names) => names.iter().any(|name| name == value),
            Self::JavaScript(regex) => regex.find(value).is_some(),
            Self::Linear(regex) => regex.is_match(value),
        }
    }
}

/// A value that `text` matches: its first alternative, or else one of `known`.
pub(crate) fn example<'a>(
    dialect: Dialect,
    text: &str,
    known: impl Iterator<Item = &'a str> + Clone,
) -> Option<String> {
    let matcher = Matcher::new(dialect, text).ok()?;
    let first = text
        .split(['|', ','])
        .next()?
        .replace(".*", "x")
        .replace(".+", "x");
    let first = first.trim_matches(['^', '$', '(', ')', '?', ':', ' ']);
    let exact = known.clone().filter(|name| *name == first);
    let made_up = Some(first).filter(|name| !matches!(*name, "" | "*"));
    let fits = |value: &&str| matcher.matches(value);
    let found = exact.chain(known).find(fits).or(made_up.filter(fits));
    found.map(str::to_owned)
}
