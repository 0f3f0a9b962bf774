//! The rules that apply in a project, each with its state, for `checkrein rules`.

use checkrein_base::text;
use checkrein_git::Project;
use checkrein_runtime::{Result, settings};
use serde::Serialize;

use super::{Frequency, Rule, RuleSet};
use crate::WORKFLOW_RULES;

const ACTIVE: &str = "active";

#[derive(Serialize)]
pub struct Listing {
    pub rules: Vec<Listed>,
    /// Mistakes in the settings, in words for the person.
    pub problems: Vec<String>,
}

#[derive(Serialize)]
pub struct Listed {
    pub name: String,
    pub event: String,
    pub action: String,
    pub frequency: String,
    pub state: String,
}

impl Listing {
    pub fn of(project: &Project) -> Result<Self> {
        let loaded = settings::load(&WORKFLOW_RULES, project);
        let set = RuleSet::new(loaded.parse()?)?;
        let state = |rule: &Rule| match set.missing_value(rule) {
            _ if loaded.enabled == Some(false) => "off: the hook is disabled".into(),
            _ if set.is_off(rule) => "off".into(),
            _ if set.fault(rule, project).is_some() => "broken".into(),
            Some(name) => format!("dormant: set values.{name}"),
            None => ACTIVE.to_owned(),
        };
        Ok(Self {
            rules: set
                .all()
                .map(|rule| Listed::new(rule, state(rule)))
                .collect(),
            problems: [loaded.problems, set.problems(project)].concat(),
        })
    }
}

impl Listed {
    fn new(rule: &Rule, state: String) -> Self {
        let events: Vec<_> = rule
            .trigger
            .event
            .iter()
            .map(|event| event.name())
            .collect();
        Self {
            name: text::one_line(&rule.name),
            event: events.join(", "),
            action: format!("{:?}", rule.action).to_lowercase(),
            frequency: match &rule.frequency {
                Frequency::Always => "always".into(),
                Frequency::Session => "once a session".into(),
                Frequency::Key(_) => "once a key".into(),
                Frequency::Cooldown(span) => format!("every {} s", span.0.as_secs()),
            },
            state,
        }
    }

    pub fn is_active(&self) -> bool {
        self.state == ACTIVE
    }
}
