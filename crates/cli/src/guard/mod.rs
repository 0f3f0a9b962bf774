//! The commands of `command-guard` and `secret-guard`.

mod allow;
mod explain;
mod secrets;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    /// Show what command-guard sees in a command, and what it would decide. Nothing is run
    ///
    /// Exits with 1 if the guard would stop the command.
    Explain(explain::Arguments),
    /// Let a call that a guard refused through, once
    Allow(allow::Arguments),
    /// Show the keys of a secret file, with the values masked
    Secrets(secrets::Arguments),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Explain(arguments) => explain::run(&arguments),
            Self::Secrets(arguments) => secrets::run(&arguments).map(|()| ExitCode::SUCCESS),
            Self::Allow(arguments) => allow::run(&arguments).map(|()| ExitCode::SUCCESS),
        }
    }
}
