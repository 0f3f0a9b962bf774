//! Settings that are not about hooks, and still keep a file's hooks from running.

use checkrein_base::jsonc::Step;
use checkrein_hosts::claude_code::contract::{PERMISSION_MODES, SETTINGS_TYPES};
use serde_json::Value;

use super::Linter;
use crate::codes::{HOOKS_DISABLED, INVALID_SETTING};

impl Linter<'_> {
    pub(super) fn settings(&mut self) {
        let root = &self.file.document.value;
        for (wanted, keys) in SETTINGS_TYPES {
            for key in *keys {
                let value = root.pointer(&format!("/{}", key.replace('.', "/")));
                if value.is_some_and(|value| kind(value) != *wanted) {
                    let finding = INVALID_SETTING.found(format!("{key} is not {wanted}"));
                    self.report(&steps(key), finding.fix(format!("Make it {wanted}.")));
                }
            }
        }
        if let Some(mode) = root["permissions"]["defaultMode"].as_str()
            && !PERMISSION_MODES.contains(&mode)
        {
            let finding = INVALID_SETTING
                .found(format!("{mode:?} is no permission mode"))
                .suggest(mode, PERMISSION_MODES.iter().copied());
            self.report(&steps("permissions.defaultMode"), finding);
        }
        if root["disableAllHooks"] == true && !self.file.handlers().is_empty() {
            let finding =
                HOOKS_DISABLED.found("disableAllHooks is set, so none of these hooks runs");
            self.report(&steps("disableAllHooks"), finding);
        }
    }
}

fn steps(key: &str) -> Vec<Step> {
    key.split('.').map(Step::from).collect()
}

fn kind(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "true or false",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "an object",
    }
}
