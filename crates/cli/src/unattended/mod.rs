//! Setting a project up, leaving the agent alone, and what came of it.

mod away;
mod init;
mod report;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    /// Detect this project's formatter, tests and plan, and turn on what you accept
    Init(init::Arguments),
    /// Say that nobody is here to answer, and set limits for this project's agents
    Away(away::Arguments),
    /// End `away`, and print the report
    Back(report::Format),
    /// Account for the last run. Exits 1 when something needs you
    Report(report::Arguments),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Away(arguments) => away::leave(&arguments),
            Self::Back(format) => away::come_back(&format),
            Self::Init(arguments) => init::run(&arguments),
            Self::Report(arguments) => report::run(arguments),
        }
    }
}
