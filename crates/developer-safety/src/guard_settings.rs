//! The settings of `command-guard`, and the situation in which it judges a call.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use checkrein_guard::{CustomRule, Situation, rules};
use checkrein_runtime::dirs;
use checkrein_runtime::project::Project;
use checkrein_runtime::settings::Settings;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct GuardSettings {
    /// More files, folders or glob patterns that the agent may not change.
    protect: Vec<ProtectedPath>,
    /// More commands to stop.
    rules: Vec<OwnRule>,
    /// The ids of rules to switch off.
    disable: Vec<RuleId>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct OwnRule {
    /// The name that a refusal gives.
    id: String,
    /// A program and its arguments, such as "make deploy-* !--dry-run".
    command: String,
    /// What the agent is told to do instead.
    reason: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
struct ProtectedPath(String);

impl TryFrom<String> for ProtectedPath {
    type Error = &'static str;

    fn try_from(path: String) -> Result<Self, Self::Error> {
        match path.trim() {
            "" => Err("an empty path would protect the whole project"),
            path => Ok(Self(path.to_owned())),
        }
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
struct RuleId(String);

impl TryFrom<String> for RuleId {
    type Error = String;

    fn try_from(id: String) -> Result<Self, String> {
        match rules::all().find(|rule| rule.id == id) {
            Some(rule) if rule.always => Err(format!("the rule {id} cannot be switched off")),
            Some(_) => Ok(Self(id)),
            None => Err(format!(
                "there is no rule {id:?}; `checkrein explain` names a command's rule"
            )),
        }
    }
}

impl Settings for GuardSettings {
    fn needs_consent(key: &str, _: &Value) -> bool {
        key == "disable"
    }
}

impl GuardSettings {
    pub fn situation(self, project: &Project) -> Result<Situation> {
        let home = env::home_dir().context("there is no home directory")?;
        let directory = if project.dir.as_os_str().is_empty() {
            home.clone()
        } else {
            project.dir.clone()
        };
        let variables = env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let mut roots = vec![project.root().to_owned()];
        roots.extend(
            project
                .checkouts
                .iter()
                .skip(1)
                .map(|checkout| checkout.root.clone()),
        );
        roots.retain(|root| root.is_absolute());
        let mut own = vec![
            dirs::config()?,
            dirs::state()?,
            dirs::data()?,
            home.join(".local/bin/checkrein"),
        ];
        own.extend(own_plugin());
        let shared = [
            "/tmp",
            "/var/tmp",
            "/private/tmp",
            "/private/var/folders",
            "/var/folders",
            "/dev/shm",
        ];
        let custom = |rule: OwnRule| CustomRule {
            id: rule.id,
            command: rule.command,
            reason: rule.reason,
        };
        Ok(Situation {
            shell: checkrein_guard::Context {
                directory,
                home,
                environment: variables.collect(),
            },
            roots,
            homes: project.homes().to_vec(),
            own,
            temporary: shared
                .into_iter()
                .map(PathBuf::from)
                .chain([env::temp_dir()])
                .collect(),
            protect: self.protect.into_iter().map(|path| path.0).collect(),
            custom_rules: self.rules.into_iter().map(custom).collect(),
            disabled: self.disable.into_iter().map(|id| id.0).collect(),
        })
    }
}

/// The plugin that this binary runs from, with its manifests and launcher, or else the binary alone.
fn own_plugin() -> Option<PathBuf> {
    let binary = env::current_exe().ok()?;
    let libexec = binary
        .ancestors()
        .nth(2)
        .filter(|folder| folder.ends_with("libexec"));
    Some(
        libexec
            .and_then(|folder| folder.parent())
            .unwrap_or(&binary)
            .to_owned(),
    )
}
