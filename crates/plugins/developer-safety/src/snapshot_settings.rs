//! The settings of `commit-on-stop`, which apply to every snapshot.

use checkrein_runtime::settings::Settings;
use checkrein_timeline::snapshots::Options;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct SnapshotSettings {
    /// Keep snapshots as real branches, which `git push --all` publishes.
    branches: bool,
    /// Skip untracked files that are larger than this.
    max_file_megabytes: u32,
    /// How many of a work tree's snapshots to keep whatever their age.
    keep: usize,
}

impl Default for SnapshotSettings {
    fn default() -> Self {
        let defaults = Options::default();
        Self {
            branches: defaults.branches,
            max_file_megabytes: (defaults.max_file_bytes >> 20) as u32,
            keep: defaults.keep,
        }
    }
}

impl Settings for SnapshotSettings {
    fn needs_consent(key: &str, value: &Value) -> bool {
        let defaults = Self::default();
        match key {
            "branches" => *value == true,
            "keep" => value.as_u64() < Some(defaults.keep as u64),
            _ => value.as_u64() < Some(defaults.max_file_megabytes.into()),
        }
    }
}

impl From<SnapshotSettings> for Options {
    fn from(settings: SnapshotSettings) -> Self {
        Self {
            branches: settings.branches,
            max_file_bytes: u64::from(settings.max_file_megabytes) << 20,
            keep: settings.keep,
        }
    }
}
