//! JSON as people save it: with comments, trailing commas, a byte-order mark or in UTF-16, and with
//! every mistake traced back to its line.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use crate::text;

const SIZE_LIMIT: u64 = 1 << 20;

#[derive(Debug, Clone)]
pub struct Document {
    pub path: PathBuf,
    pub text: String,
    /// An empty object when the file is empty.
    pub value: Value,
}

/// One step down into a document.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    Key(String),
    Index(usize),
}

/// Why a value does not fit its type, and where inside it.
#[derive(Debug)]
pub struct Misfit {
    pub at: Vec<Step>,
    pub cause: String,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(path, text::read(path, SIZE_LIMIT)?)
    }

    pub fn parse(path: &Path, text: String) -> Result<Self> {
        let place = |offset| format!("{}:{}", text::path(path), line_at(&text, offset));
        let root = syntax_tree(&text).map_err(|error| {
            let offset = error.range().start;
            let cause = match text.get(offset..).and_then(|rest| rest.chars().next()) {
                _ if text.contains('\0') => "NUL bytes; save the file as UTF-8".into(),
                Some('“' | '”' | '‘' | '’') => "a curly quote; type \" instead".into(),
                _ => error.kind().to_string(),
            };
            anyhow!("{}: {cause}", place(offset))
        })?;
        if let Some(key) = root.as_ref().and_then(repeated_key) {
            bail!("{}: {:?} is set twice", place(key.start()), key.as_str());
        }
        let value = root.map_or_else(|| Value::Object(Default::default()), Value::from);
        Ok(Self {
            path: path.to_owned(),
            text,
            value,
        })
    }

    pub fn deserialize<T: DeserializeOwned>(&self) -> Result<T> {
        fit(&self.value).map_err(|misfit| anyhow!(self.complaint(&misfit.at, &misfit.cause)))
    }

    /// `file:line: key: cause`.
    pub fn complaint(&self, at: &[Step], cause: &str) -> String {
        let key = matches!(at, [Step::Key(_), ..]).then(|| format!("{}: ", Step::path(at)));
        let (file, line) = (text::path(&self.path), self.line(at));
        format!("{file}:{line}: {}{cause}", key.unwrap_or_default())
    }

    /// The line of the value at `at`, or of the nearest one around it that exists.
    pub fn line(&self, at: &[Step]) -> usize {
        let Ok(Some(root)) = syntax_tree(&self.text) else {
            return 1;
        };
        let (mut node, mut offset) = (&root, root.start());
        for step in at {
            let next = match step {
                Step::Key(key) => node
                    .as_object()
                    .and_then(|object| object.get(key))
                    .map(|property| (&property.value, property.start())),
                Step::Index(index) => node
                    .as_array()
                    .and_then(|array| array.elements.get(*index))
                    .map(|element| (element, element.start())),
            };
            let Some(next) = next else { break };
            (node, offset) = next;
        }
        line_at(&self.text, offset)
    }
}

impl Step {
    /// As in `hooks.Stop[0]`.
    pub fn path(steps: &[Self]) -> String {
        let spell = |step: &Self| match step {
            Self::Key(name) => format!(".{name}"),
            Self::Index(index) => format!("[{index}]"),
        };
        let path: String = steps.iter().map(spell).collect();
        path.strip_prefix('.').unwrap_or(&path).to_owned()
    }
}

impl From<&str> for Step {
    fn from(key: &str) -> Self {
        Self::Key(key.to_owned())
    }
}

pub fn fit<T: DeserializeOwned>(value: &Value) -> Result<T, Misfit> {
    serde_path_to_error::deserialize(value).map_err(|error| Misfit {
        at: error
            .path()
            .iter()
            .filter_map(|segment| match segment {
                Segment::Seq { index } => Some(Step::Index(*index)),
                Segment::Map { key } => Some(key.as_str().into()),
                _ => None,
            })
            .collect(),
        cause: error.inner().to_string(),
    })
}

/// For text that may be anything. `None` if it is not JSON.
pub fn value_of(text: &str) -> Option<Value> {
    syntax_tree(text).ok()?.map(Value::from)
}

fn syntax_tree(text: &str) -> Result<Option<ast::Value<'_>>, jsonc_parser::errors::ParseError> {
    // The other liberties stay off, so that a slip is reported instead of guessed at.
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    Ok(jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options)?.value)
}

fn repeated_key<'a, 'text>(node: &'a ast::Value<'text>) -> Option<&'a ast::ObjectPropName<'text>> {
    let mut seen = std::collections::BTreeSet::new();
    match node {
        ast::Value::Array(array) => array.elements.iter().find_map(repeated_key),
        ast::Value::Object(object) => object.properties.iter().find_map(|property| {
            if seen.insert(property.name.as_str()) {
                repeated_key(&property.value)
            } else {
                Some(&property.name)
            }
        }),
        _ => None,
    }
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + text
        .bytes()
        .take(offset)
        .filter(|&byte| byte == b'\n')
        .count()
}

/// The text of `value`. Empty if it is no string.
pub fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// The items of `value`. None if it is no list.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
