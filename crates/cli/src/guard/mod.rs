//! The commands of `command-guard`.

mod allow;
mod explain;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    /// Show what command-guard sees in a command, and what it would decide. Nothing is run
    ///
    /// Exits with 1 if the guard would stop the command.
    Explain(explain::Arguments),
    /// Let a call that command-guard refused through, once
    Allow(allow::Arguments),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Explain(arguments) => explain::run(&arguments),
            Self::Allow(arguments) => allow::run(&arguments).map(|()| ExitCode::SUCCESS),
        }
    }
}
