//! The settings of the `timeline` hook, and the store that they describe.

use anyhow::Result;
use checkrein_base::dirs;
use checkrein_base::globs::Glob;
use checkrein_base::paths::real;
use checkrein_git::Project;
use checkrein_runtime::settings::{self, Settings};
use checkrein_timeline::{Limits, Store};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::TIMELINE;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct TimelineSettings {
    /// The disk that the timelines of all projects may take up together.
    max_megabytes: u32,
    /// How long a step is kept.
    keep_days: u32,
    /// Patterns, as in .gitignore, for paths of which no copy is ever taken.
    #[schemars(with = "Vec<String>")]
    exclude: Vec<Glob>,
}

impl Default for TimelineSettings {
    fn default() -> Self {
        let limits = Limits::default();
        Self {
            max_megabytes: (limits.max_bytes >> 20) as u32,
            keep_days: limits.keep_days,
            exclude: limits.exclude,
        }
    }
}

impl Settings for TimelineSettings {
    /// Less loses work, that of other projects too, and more takes the person's disk.
    fn needs_consent(_: &str, _: &Value) -> bool {
        true
    }
}

pub fn store(project: &Project) -> Result<Store> {
    let settings: TimelineSettings = settings::load(&TIMELINE, project).parse()?;
    let limits = Limits {
        max_bytes: u64::from(settings.max_megabytes) << 20,
        keep_days: settings.keep_days,
        exclude: settings.exclude,
        private: [dirs::state()?, dirs::data()?]
            .map(|folder| real(&folder))
            .into(),
    };
    Ok(Store::new(dirs::state()?.join("timeline"), limits))
}

/// Whether the `timeline` hook is left on. Other hooks look whether or not it is.
pub fn is_on(project: &Project) -> bool {
    settings::load(&TIMELINE, project).enabled != Some(false)
}
