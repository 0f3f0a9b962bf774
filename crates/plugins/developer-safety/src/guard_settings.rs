//! The settings of `command-guard`.

use anyhow::{Result, ensure};
use checkrein_base::globs::Glob;
use checkrein_base::text;
use checkrein_git::Project;
use checkrein_guard::{CustomRule, Situation, rules};
use checkrein_runtime::settings::Settings;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::guard_situation;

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
    command: CommandPattern,
    /// What the agent is told to do instead.
    reason: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
struct ProtectedPath(String);

impl TryFrom<String> for ProtectedPath {
    type Error = anyhow::Error;

    fn try_from(path: String) -> Result<Self> {
        let path = path.trim().replace('\\', "/");
        ensure!(
            !path.is_empty(),
            "an empty path would protect the whole project"
        );
        Glob::new(&path)?;
        Ok(Self(path))
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
struct CommandPattern(String);

/// Refuses what could never match. Any kind of space separates words.
impl TryFrom<String> for CommandPattern {
    type Error = anyhow::Error;

    fn try_from(command: String) -> Result<Self> {
        let is_stray =
            |character: char| text::is_invisible(character) && !character.is_whitespace();
        let command = command.replace(is_stray, "");
        ensure!(!command.trim().is_empty(), "the command is empty");
        ensure!(
            !command.contains(['\u{2010}', '\u{2011}', '\u{2013}', '\u{2014}', '\u{2212}']),
            "it holds a typographic dash; write - or --"
        );
        ensure!(
            !command.contains([
                '"', '\'', '\u{2018}', '\u{2019}', '\u{201c}', '\u{201d}', '`'
            ]),
            "write the words without quotes, and * for a space inside one"
        );
        ensure!(
            !command
                .split_whitespace()
                .any(|word| ["&&", "||", "|", ";"].contains(&word)),
            "a rule names one program; write one rule for each"
        );
        Ok(Self(
            command.split_whitespace().collect::<Vec<_>>().join(" "),
        ))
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
        let custom = |rule: OwnRule| CustomRule {
            id: rule.id,
            command: rule.command.0,
            reason: rule.reason,
        };
        Ok(Situation {
            protect: self.protect.into_iter().map(|path| path.0).collect(),
            custom_rules: self.rules.into_iter().map(custom).collect(),
            disabled: self.disable.into_iter().map(|id| id.0).collect(),
            ..guard_situation::of(project)?
        })
    }
}
