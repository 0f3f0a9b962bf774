//! The settings of `secret-guard`.

use std::path::Path;

use checkrein_base::globs::Glob;
use checkrein_guard::secrets::Files;
use checkrein_hosts::layout;
use checkrein_runtime::settings::Settings;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct SecretSettings {
    /// Globs for more files that are secret, whatever they hold.
    #[schemars(with = "Vec<String>")]
    secret: Vec<Glob>,
    /// Globs for files that only look secret.
    #[schemars(with = "Vec<String>")]
    not_secret: Vec<Glob>,
}

impl Settings for SecretSettings {
    fn needs_consent(key: &str, _: &Value) -> bool {
        key == "notSecret"
    }
}

impl SecretSettings {
    pub fn files(self, root: &Path) -> Files {
        let root = checkrein_base::paths::real(root);
        Files {
            copies: crate::known::copies(&root),
            root,
            secret: self.secret,
            not_secret: self.not_secret,
            host_accounts: layout::account_files().collect(),
        }
    }
}
