//! The small types that rules are written with.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Deref;
use std::time::Duration;

use anyhow::{Result, anyhow};
use regex_lite::{Regex, RegexBuilder};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// A regex, in which `^` and `$` match at each line.
// It is compiled when first needed, since most events concern few of the rules.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(from = "String")]
#[schemars(with = "String")]
pub struct Pattern {
    source: String,
    compiled: OnceCell<Result<Regex, regex_lite::Error>>,
}

impl From<String> for Pattern {
    fn from(source: String) -> Self {
        let compiled = OnceCell::new();
        Self { source, compiled }
    }
}

impl Pattern {
    pub fn regex(&self) -> Result<&Regex> {
        if self.source.contains('\u{8}') {
            return Err(anyhow!(r"JSON reads \b as a backspace; write \\b"));
        }
        let compile = || RegexBuilder::new(&self.source).multi_line(true).build();
        let compiled = self.compiled.get_or_init(compile).as_ref();
        compiled.map_err(|error| anyhow!("not a valid regex: {error}"))
    }
}

/// A length of time, such as `90s`, `10m`, `2h` or `1d`.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Span(pub Duration);

impl TryFrom<String> for Span {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let units = [
            ("s", 1),
            ("m", 60),
            ("min", 60),
            ("h", 3_600),
            ("d", 86_400),
        ];
        let seconds = units.into_iter().find_map(|(unit, seconds)| {
            let number: u32 = text.trim().strip_suffix(unit)?.trim().parse().ok()?;
            Some(u64::from(number) * seconds)
        });
        let span = seconds.map(|seconds| Self(Duration::from_secs(seconds)));
        span.ok_or(r#"expected a length of time, such as "90s", "10m", "2h" or "1d""#)
    }
}

/// One value, or a list of which any may match.
#[derive(Debug)]
pub struct Several<T>(Vec<T>);

impl<T> Default for Several<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for Several<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

// An untagged enum would do, but it hides why a value is wrong.
impl<'de, T: DeserializeOwned> Deserialize<'de> for Several<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let values = match Value::deserialize(deserializer)? {
            Value::Array(none) if none.is_empty() => {
                return Err(Error::custom("the list is empty"));
            }
            Value::Array(several) => several,
            one => vec![one],
        };
        let values: Result<_, _> = values.into_iter().map(T::deserialize).collect();
        values.map(Self).map_err(Error::custom)
    }
}

impl<T: JsonSchema> JsonSchema for Several<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("Several{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let one = generator.subschema_for::<T>();
        json_schema!({"anyOf": [one, {"type": "array", "items": one, "minItems": 1}]})
    }
}
