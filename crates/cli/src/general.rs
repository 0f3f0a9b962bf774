//! The subcommands that belong to no one plugin.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Subcommand};
use clap_complete::Shell;

use crate::{Cli, log, status, trust};

#[derive(Subcommand)]
pub enum Command {
    /// Show the halt, notes, the last snapshot, trust, and which hooks work on which host
    Status,
    /// Show what the hooks did
    Log(log::Arguments),
    /// Let a project's settings run commands and loosen hooks
    Trust(trust::Arguments),
    /// Print a shell's completion script
    Completions { shell: Shell },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Status => status::run()?,
            Self::Log(arguments) => log::run(&arguments)?,
            Self::Trust(arguments) => trust::run(&arguments)?,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "checkrein", &mut script);
                std::io::stdout().write_all(&script)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
