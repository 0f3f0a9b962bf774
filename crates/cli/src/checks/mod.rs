//! `checkrein checks`. Nothing here starts one of the project's programs, so it is safe in a clone.

mod explain;
mod init;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    /// Run the project's formatter or linter on each file that the agent changes
    #[command(subcommand)]
    Checks(Checks),
}

#[derive(Subcommand)]
pub enum Checks {
    /// Opt this project in, and show what was detected
    Init,
    /// Show what would run on a file, without running it
    Explain { file: PathBuf },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Checks(Checks::Init) => init::run(),
            Self::Checks(Checks::Explain { file }) => explain::run(&file),
        }
    }
}
