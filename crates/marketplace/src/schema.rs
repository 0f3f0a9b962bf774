//! The JSON Schema of each settings file.

use checkrein_runtime::{Hook, Role};
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

pub fn settings() -> Value {
    let mut properties = Map::from_iter([("$schema".into(), json!({"type": "string"}))]);
    properties.extend(crate::hooks().map(|hook| (hook.name.into(), section(hook))));
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "checkrein settings",
        "type": "object",
        "properties": properties,
    })
}

pub fn project_checks() -> Value {
    let generator = SchemaSettings::draft07().into_generator();
    (generator.into_root_schema_for::<checkrein_project_checks::config::Config>()).to_value()
}

pub fn section(hook: &Hook) -> Value {
    let inlined = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut section = (hook.settings.schema)(&mut inlined.into_generator()).to_value();
    section["description"] = hook.summary.into();
    section["properties"]["enabled"] = json!({
        "description": "Whether the hook runs.",
        "type": "boolean",
        "default": hook.role != Role::OptIn,
    });
    section
}
