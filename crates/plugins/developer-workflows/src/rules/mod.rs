//! `workflow-rules`: rules that are written in the settings, and the packs of them that we ship.

mod act;
mod captures;
mod check;
mod conditions;
mod firings;
mod format;
pub mod listing;
mod scene;
mod values;

use std::collections::BTreeMap;

use checkrein_runtime::Result;
use checkrein_runtime::settings::Settings;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

pub use act::apply;
pub use format::{Action, Frequency, Rule};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RuleSettings {
    /// The shipped packs of rules to use.
    packs: Vec<Pack>,
    rules: Vec<Rule>,
    /// Texts that rules name as `{{name}}`. A rule that names an empty one is dormant.
    values: BTreeMap<String, String>,
    /// The names of rules to leave out, such as `gsd/context-gate`.
    off: Vec<String>,
}

impl Settings for RuleSettings {
    fn needs_consent(key: &str, entry: &Value) -> bool {
        match key {
            // Asked of the rule as it is read, since JSON can spell one in several ways.
            "rules" => Rule::deserialize(entry).is_ok_and(|rule| rule.run.is_some()),
            "packs" => Pack::deserialize(entry).is_ok_and(Pack::runs_commands),
            // A value can be a command, or leave a rule dormant.
            _ => *entry != json!([]) && *entry != json!({}),
        }
    }
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Pack {
    /// Routing, checkpoints and guards for projects that GSD plans in `.planning/`.
    Gsd,
    /// Runs the value `deployCheck` after a push.
    PostPushVerify,
    /// A reminder to leave main or master.
    MainBranch,
}

impl Pack {
    pub const ALL: [Self; 3] = [Self::Gsd, Self::PostPushVerify, Self::MainBranch];

    /// Its rules and values, in the form of the hook's own settings.
    pub fn source(self) -> &'static str {
        match self {
            Self::Gsd => include_str!("../../packs/gsd.json"),
            Self::PostPushVerify => include_str!("../../packs/post-push-verify.json"),
            Self::MainBranch => include_str!("../../packs/main-branch.json"),
        }
    }

    fn read(self) -> Result<RuleSettings> {
        Ok(serde_json::from_str(self.source())?)
    }

    fn runs_commands(self) -> bool {
        self.source().contains(r#""action": "run""#)
    }
}

/// The packs' rules and the person's own, with the values that they share.
#[derive(Debug, Default)]
pub struct RuleSet {
    pub shipped: Vec<Rule>,
    pub own: Vec<Rule>,
    values: BTreeMap<String, String>,
    off: Vec<String>,
    /// The names of the values that packs declare.
    declared: Vec<String>,
}

impl RuleSet {
    pub fn new(settings: RuleSettings) -> Result<Self> {
        let mut set = Self::default();
        for pack in settings.packs {
            let pack = pack.read()?;
            set.shipped.extend(pack.rules);
            set.declared.extend(pack.values.keys().cloned());
            set.values.extend(pack.values);
        }
        set.values.extend(settings.values);
        (set.own, set.off) = (settings.rules, settings.off);
        Ok(set)
    }

    pub fn all(&self) -> impl Iterator<Item = &Rule> {
        self.shipped.iter().chain(&self.own)
    }

    pub fn is_off(&self, rule: &Rule) -> bool {
        self.off.contains(&rule.name)
    }

    /// The empty value that keeps `rule` dormant.
    pub fn missing_value<'a>(&self, rule: &'a Rule) -> Option<&'a str> {
        let templates = rule.templates().into_iter();
        let mut names = templates.flat_map(|(_, template)| captures::names(template));
        names.find(|name| {
            self.values
                .get(*name)
                .is_some_and(|value| value.trim().is_empty())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pack_needs_consent_exactly_when_it_runs_a_command() {
        for pack in Pack::ALL {
            let rules = pack.read().unwrap().rules;
            let runs = rules.iter().any(|rule| rule.action == Action::Run);
            assert_eq!(pack.runs_commands(), runs, "{pack:?}");
        }
    }
}
