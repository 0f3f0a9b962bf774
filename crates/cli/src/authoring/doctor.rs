use std::io::Read;
use std::process::ExitCode;

use anyhow::Result;
use checkrein_base::text;
use checkrein_doctor::Diagnosis;
use checkrein_git::Project;
use checkrein_runtime::{Hook, State, halt};
use clap::Args;

use super::Report;
use crate::{status, style};

#[derive(Args)]
pub struct Arguments {
    /// Apply the safe remedies, through the host's own commands
    #[arg(long)]
    fix: bool,
}

pub fn run(arguments: &Arguments) -> Result<Report> {
    let project = Project::here()?;
    let diagnosis = checkrein_doctor::examine(&project, arguments.fix)?;
    let ran = |command: &String| format!("{} {}", style::good("ran"), text::one_line(command));
    let mut lines: Vec<_> = diagnosis.fixed.iter().map(ran).collect();
    lines.extend(hosts(&diagnosis));
    lines.extend(plugins(&diagnosis));
    lines.push(String::new());
    lines.extend(status::table(&diagnosis.hooks));
    if let Some(halt) = halt::find(&project) {
        lines.push(style::warning(format!(
            "The agent is halted by {}.",
            text::path(&halt.file)
        )));
    }
    for finding in &diagnosis.findings {
        let (message, remedy) = (
            text::one_line(&finding.message),
            text::one_line(&finding.remedy),
        );
        lines.push(format!(
            "{} {message}\n  remedy: {remedy}",
            style::bad(finding.code)
        ));
    }
    lines.push(verdict(&diagnosis));
    Ok(Report::new(
        diagnosis.findings.is_empty(),
        serde_json::to_value(&diagnosis)?,
        lines,
    ))
}

pub fn at_session_start(host: checkrein_hosts::Dialect) -> ExitCode {
    let mut payload = Vec::new();
    let _ = std::io::stdin().take(1 << 20).read_to_end(&mut payload);
    anstream::print!(
        "{}",
        checkrein_doctor::at_session_start(host, &payload).unwrap_or_default()
    );
    ExitCode::SUCCESS
}

fn hosts(diagnosis: &Diagnosis) -> impl Iterator<Item = String> {
    diagnosis.hosts.iter().map(|found| {
        let is_in_use = diagnosis
            .plugins
            .iter()
            .any(|plugin| plugin.host == found.host);
        let version = match &found.version {
            Some(version) => version,
            None if is_in_use => "version unknown, as its command is not on the PATH",
            None => "not found",
        };
        format!("{}: {}", found.host.title(), text::one_line(version))
    })
}

fn plugins(diagnosis: &Diagnosis) -> Vec<String> {
    if diagnosis.plugins.is_empty() {
        return Vec::new();
    }
    let mut rows = vec![
        ["Plugin", "Host", "Version", "State", "Hooks that fired"]
            .map(String::from)
            .to_vec(),
    ];
    for plugin in &diagnosis.plugins {
        let state = if plugin.enabled {
            style::good("enabled")
        } else {
            style::warning("disabled")
        };
        let (host, version) = (plugin.host.title().into(), text::one_line(&plugin.version));
        rows.push(vec![
            plugin.name.into(),
            host,
            version,
            state,
            plugin.fired.join(", "),
        ]);
    }
    style::columns(&rows)
}

fn verdict(diagnosis: &Diagnosis) -> String {
    if !diagnosis.findings.is_empty() {
        return text::count(diagnosis.findings.len(), "finding");
    }
    let is_on = |hook: &&Hook| {
        let mut rows = diagnosis.hooks.iter();
        rows.any(|row| row.hook.name == hook.name && row.state == State::On)
    };
    let on = checkrein_marketplace::hooks().filter(is_on).count();
    let all = checkrein_marketplace::hooks().count();
    style::good(format!("No findings. {on} of {all} hooks are on here."))
}
