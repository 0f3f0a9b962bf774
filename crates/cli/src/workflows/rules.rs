use std::io::Write;
use std::process::ExitCode;

use anstream::println;
use anyhow::Result;
use checkrein_base::text;
use checkrein_developer_workflows::WORKFLOW_RULES;
use checkrein_developer_workflows::rules::{Frequency, Pack, Rule, RuleSet};
use checkrein_git::Project;
use checkrein_runtime::settings;
use serde_json::json;

use crate::style;

const COLUMNS: [&str; 5] = ["name", "event", "action", "frequency", "state"];
const ACTIVE: &str = "active";

pub fn list(as_json: bool) -> Result<ExitCode> {
    let project = Project::here()?;
    let loaded = settings::load(&WORKFLOW_RULES, &project);
    let set = RuleSet::new(loaded.parse()?)?;
    let problems = [loaded.problems.clone(), set.problems(&project)].concat();
    let state = |rule: &Rule| match set.missing_value(rule) {
        _ if loaded.enabled == Some(false) => "off: the hook is disabled".into(),
        _ if set.is_off(rule) => "off".into(),
        _ if set.fault(rule, &project).is_some() => "broken".into(),
        Some(name) => format!("dormant: set values.{name}"),
        None => ACTIVE.to_owned(),
    };
    let rows: Vec<_> = set.all().map(|rule| row(rule, state(rule))).collect();
    if as_json {
        let object = |row| COLUMNS.into_iter().zip(row).collect::<serde_json::Value>();
        let rules: Vec<_> = rows.into_iter().map(object).collect();
        println!("{:#}", json!({"rules": rules, "problems": problems}));
    } else {
        print_table(rows);
        for problem in &problems {
            crate::error::show(&anyhow::anyhow!("{problem}"));
        }
    }
    Ok(ExitCode::from(u8::from(!problems.is_empty())))
}

pub fn print_pack(name: &str) -> Result<()> {
    let pack: Pack = serde_json::from_value(name.into())?;
    Ok(std::io::stdout().write_all(pack.source().as_bytes())?)
}

fn row(rule: &Rule, state: String) -> [String; 5] {
    let events: Vec<_> = rule
        .trigger
        .event
        .iter()
        .map(|event| event.name())
        .collect();
    let frequency = match &rule.frequency {
        Frequency::Always => "always".into(),
        Frequency::Session => "once a session".into(),
        Frequency::Key(_) => "once a key".into(),
        Frequency::Cooldown(span) => format!("every {} s", span.0.as_secs()),
    };
    let action = format!("{:?}", rule.action).to_lowercase();
    [
        text::one_line(&rule.name),
        events.join(", "),
        action,
        frequency,
        state,
    ]
}

fn print_table(rows: Vec<[String; 5]>) {
    if rows.is_empty() {
        println!(
            "No rules apply here. Add rules or packs under \"workflow-rules\" in .harness/config.json."
        );
        return;
    }
    let mut table = vec![COLUMNS.map(str::to_uppercase).to_vec()];
    for mut row in rows {
        row[4] = match &*row[4] {
            ACTIVE => style::good(ACTIVE),
            other => style::warning(other),
        };
        table.push(row.to_vec());
    }
    style::table(&table);
}
