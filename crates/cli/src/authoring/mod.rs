//! The subcommands of `hook-authoring`. Each exits 0 when all is well, 1 on findings and 2 on misuse.

mod doctor;
mod generate;
mod lint;
mod recall;
mod score;
mod test;
mod verify;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};
use checkrein_base::paths::real;
use checkrein_developer_safety::COMMAND_GUARD;
use checkrein_developer_safety::guard_settings::GuardSettings;
use checkrein_git::Project;
use checkrein_hook_authoring::Finding;
use checkrein_runtime::settings;
use clap::{Args, Subcommand};
use serde_json::Value;

use crate::style;

#[derive(Subcommand)]
pub enum Command {
    /// Find what would make hooks fail silently, in a settings file, a plugin or a marketplace
    Lint(With<lint::Arguments>),
    /// Fire hooks with the host's payload, and show what the host makes of the answer
    Test(With<test::Arguments>),
    /// Show each hook taking effect in the real Claude Code, Codex or Copilot CLI, at no cost and with no account
    Verify(With<verify::Arguments>),
    /// Score a guard on a file of cases, which are never executed
    Score(With<score::Arguments>),
    /// Print a hooks block for settings.json
    Generate(With<generate::Arguments>),
    /// Check that checkrein is installed, enabled and working
    Doctor(With<doctor::Arguments>),
    /// Search the manual of events, output fields, lint codes, recipes and pitfalls
    Recall(With<recall::Arguments>),
    /// What each plugin runs when a session starts
    #[command(hide = true)]
    Prepare {
        #[arg(default_value = "claude-code")]
        host: checkrein_hosts::Dialect,
        #[arg(hide = true)]
        event: Option<String>,
    },
}

#[derive(Args)]
pub struct With<T: Args> {
    #[command(flatten)]
    own: T,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

/// What a command found, in both of its forms.
struct Report {
    is_well: bool,
    json: Value,
    text: String,
    /// For the person, beside an output that is meant for a file.
    aside: String,
}

impl Report {
    fn new(is_well: bool, mut json: Value, lines: Vec<String>) -> Self {
        if let Some(fields) = json.as_object_mut() {
            fields.shift_insert(0, "ok".into(), is_well.into());
        }
        Self {
            is_well,
            json,
            text: lines.join("\n"),
            aside: String::new(),
        }
    }
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let (report, as_json) = match self {
            Self::Lint(given) => (lint::run(&given.own), given.json),
            Self::Test(given) => (test::run(&given.own), given.json),
            Self::Verify(given) => (verify::run(&given.own), given.json),
            Self::Score(given) => (score::run(&given.own), given.json),
            Self::Generate(given) => (generate::run(&given.own), given.json),
            Self::Doctor(given) => (doctor::run(&given.own), given.json),
            Self::Recall(given) => (Ok(recall::run(&given.own)), given.json),
            Self::Prepare { host, .. } => return Ok(doctor::at_session_start(host)),
        };
        let report = match report {
            Ok(report) => report,
            Err(error) => return Ok(crate::error::exit_with(&error, 2)),
        };
        let printed = if as_json {
            writeln!(std::io::stdout(), "{:#}", report.json)
        } else {
            writeln!(anstream::stdout(), "{}", report.text)
        };
        // A reader that has seen enough does not change the verdict.
        if printed
            .as_ref()
            .is_err_and(|error| error.kind() != std::io::ErrorKind::BrokenPipe)
        {
            printed?;
        }
        if !as_json {
            anstream::eprint!("{}", report.aside);
        }
        Ok(ExitCode::from(u8::from(!report.is_well)))
    }
}

fn show(finding: &Finding) -> String {
    let label = format!("{} {}", finding.severity, finding.code);
    let painted = if finding.is_error() {
        style::bad(&label)
    } else {
        style::warning(&label)
    };
    finding.to_string().replacen(&label, &painted, 1)
}

/// A hook's command is run, so it must not be an agent's way around command-guard.
fn guard_against_agent(command: &str, directory: &Path) -> Result<()> {
    let is_agent = checkrein_hosts::is_under_agent();
    let project = Project::locate(&[real(directory)]);
    let loaded = settings::load(&COMMAND_GUARD, &project);
    if is_agent && loaded.enabled != Some(false) {
        let situation = loaded.parse::<GuardSettings>()?.situation(&project)?;
        if let Some(finding) =
            checkrein_guard::judge_command(command, &situation, &checkrein_guard::AllCopied)
                .findings
                .first()
        {
            bail!(
                "command-guard refuses this command, so it was not run. `checkrein test --sandbox` can run it safely.\n{finding}"
            );
        }
    }
    Ok(())
}
