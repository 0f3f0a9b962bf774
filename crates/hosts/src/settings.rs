//! The type of a hook's settings, which is part of its declaration.

use checkrein_base::jsonc::{self, Misfit};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A hook's settings. Derive with `#[serde(default, deny_unknown_fields, rename_all = "camelCase")]`,
/// and leave out `enabled`, which the runtime reads.
pub trait Settings: DeserializeOwned + JsonSchema {
    /// Whether this would run a command or loosen a hook. A list is asked about entry by entry.
    fn needs_consent(_key: &str, _value: &Value) -> bool {
        false
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NoSettings {}

impl Settings for NoSettings {}

/// A [`Settings`] type, in a form that a declaration can hold.
#[derive(Debug, Clone, Copy)]
pub struct Shape {
    pub schema: fn(&mut SchemaGenerator) -> Schema,
    pub check: fn(&Value) -> Result<(), Misfit>,
    pub needs_consent: fn(&str, &Value) -> bool,
}

impl Shape {
    pub const fn of<T: Settings>() -> Self {
        Self {
            schema: T::json_schema,
            check: |value| jsonc::fit::<T>(value).map(drop),
            needs_consent: T::needs_consent,
        }
    }
}
