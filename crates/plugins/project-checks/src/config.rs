//! `.claude/project-checks.json`.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use checkrein_base::globs::Glob;
use checkrein_runtime::settings::{self, Settings};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::template::Template;

pub const FILE: &str = ".claude/project-checks.json";
pub(crate) const LONGEST_TIMEOUT: u64 = 540;

const SKIPPED_EXTENSIONS: &[&str] = &[
    "md", "mdx", "json", "lock", "txt", "csv", "svg", "png", "jpg", "jpeg", "gif", "webp", "ico",
    "pdf", "zip",
];

/// Opts a project in to running its formatter or linter on each file that the agent changes.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[schemars(title = "checkrein project-checks")]
pub struct Config {
    #[serde(rename = "$schema")]
    _schema: String,
    /// Whether anything runs.
    pub enabled: bool,
    /// Replaces detection. `{file}` is the file's path from the project's root. No shell reads it,
    /// but `&&` joins commands.
    #[schemars(with = "Option<String>")]
    pub(crate) command: Option<Template>,
    /// The first entry that matches a file gives its command. Other files get `command`, or detection.
    pub(crate) checks: Vec<Check>,
    /// Extensions to leave alone, besides those of documents, data and images.
    skip_extensions: Vec<String>,
    /// Seconds that one file's commands may take.
    #[schemars(with = "f64", range(min = 0.1, max = LONGEST_TIMEOUT), extend("default" = 60))]
    timeout: Seconds,
    /// The mistakes that were left out, in words for the person.
    #[serde(skip)]
    pub problems: Vec<String>,
    /// Whether a command was among them. Detection is no stand-in for the tool that the person named.
    #[serde(skip)]
    pub(crate) lost_a_command: bool,
}

impl Settings for Config {}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Check {
    /// Such as `*.{ts,tsx}` or `api/**/*.py`. Without a slash, it matches a name in any folder.
    #[schemars(with = "String")]
    pub glob: Glob,
    /// Written like the top-level `command`.
    #[schemars(with = "String")]
    pub command: Template,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "f64")]
struct Seconds(Duration);

impl Config {
    pub fn read(file: &Path) -> Result<Self> {
        let loaded = settings::load_own::<Self>(file)?;
        Ok(Self {
            enabled: loaded.enabled != Some(false),
            lost_a_command: ["command", "checks"]
                .iter()
                .any(|key| loaded.mistaken.contains(*key)),
            problems: loaded.problems.clone(),
            ..loaded.parse()?
        })
    }

    pub fn timeout(&self) -> Duration {
        self.timeout.0
    }

    /// The extension for which `file` is left alone. A glob that spells it out lifts a default.
    pub(crate) fn skipped_extension(&self, file: &Path, glob: Option<&Glob>) -> Option<String> {
        let name = file.file_name()?.to_string_lossy().to_lowercase();
        let defaults = SKIPPED_EXTENSIONS.iter().copied();
        let defaults =
            defaults.filter(|extension| !glob.is_some_and(|glob| glob.names_extension(extension)));
        let own = self.skip_extensions.iter();
        let own = own.map(|extension| extension.trim().trim_start_matches(['*', '.']));
        defaults
            .chain(own)
            .map(|extension| format!(".{}", extension.to_lowercase()))
            .find(|extension| name.ends_with(extension))
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            _schema: String::new(),
            enabled: true,
            command: None,
            checks: Vec::new(),
            skip_extensions: Vec::new(),
            timeout: Seconds(Duration::from_secs(60)),
            problems: Vec::new(),
            lost_a_command: false,
        }
    }
}

impl TryFrom<f64> for Seconds {
    type Error = String;

    fn try_from(seconds: f64) -> Result<Self, String> {
        (0.1..=LONGEST_TIMEOUT as f64)
            .contains(&seconds)
            .then(|| Self(Duration::from_secs_f64(seconds)))
            .ok_or_else(|| format!("expected seconds, from 0.1 to {LONGEST_TIMEOUT}"))
    }
}
