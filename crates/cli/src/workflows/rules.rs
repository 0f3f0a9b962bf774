use std::io::Write;
use std::process::ExitCode;

use anstream::println;
use anyhow::Result;
use checkrein_developer_workflows::rules::Pack;
use checkrein_developer_workflows::rules::listing::{Listed, Listing};
use checkrein_git::Project;

use crate::style;

pub fn list(as_json: bool) -> Result<ExitCode> {
    let listing = Listing::of(&Project::here()?)?;
    let status = ExitCode::from(u8::from(!listing.problems.is_empty()));
    if as_json {
        println!("{}", serde_json::to_string_pretty(&listing)?);
    } else {
        print_table(listing.rules);
        for problem in listing.problems {
            crate::error::show(&anyhow::anyhow!(problem));
        }
    }
    Ok(status)
}

pub fn print_pack(name: &str) -> Result<()> {
    let pack: Pack = serde_json::from_value(name.into())?;
    Ok(std::io::stdout().write_all(pack.source().as_bytes())?)
}

fn print_table(rules: Vec<Listed>) {
    if rules.is_empty() {
        println!(
            "No rules apply here. Add rules or packs under \"workflow-rules\" in .harness/config.json."
        );
        return;
    }
    let mut table = vec![
        ["NAME", "EVENT", "ACTION", "FREQUENCY", "STATE"]
            .map(String::from)
            .to_vec(),
    ];
    for rule in rules {
        let state = if rule.is_active() {
            style::good(&rule.state)
        } else {
            style::warning(&rule.state)
        };
        table.push(vec![
            rule.name, rule.event, rule.action, rule.frequency, state,
        ]);
    }
    style::table(&table);
}
