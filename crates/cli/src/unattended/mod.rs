//! Setting a project up, leaving the agent alone, and what came of it.

mod away;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    /// Say that nobody is here to answer, and set limits for this project's agents
    Away(away::Arguments),
    /// End `away`
    Back,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Away(arguments) => away::leave(&arguments),
            Self::Back => away::come_back(),
        }
    }
}
