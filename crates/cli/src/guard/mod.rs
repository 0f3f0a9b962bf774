//! The commands of `command-guard` and `secret-guard`.

mod allow;
mod explain;
mod secrets;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use checkrein_developer_safety::{before_git, failed_output, guard_slow_output};
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    /// Show what the guards see in a command, and what they would decide. Nothing is run
    ///
    /// Exits with 1 if the guard would stop the command.
    Explain(explain::Arguments),
    /// Let a call that a guard refused through, once
    Allow(allow::Arguments),
    /// Show the keys of a secret file, with the values masked
    Secrets(secrets::Arguments),
    /// Mask what a failed command has printed. The agent's shell runs this as it ends
    #[command(hide = true)]
    MaskOutput { project: PathBuf },
    /// Mask what a running command prints. The agent's shell sends its output through this
    #[command(hide = true)]
    MaskStream { project: PathBuf },
    /// Look for secrets in what git is about to take. The agent's shell runs this first
    #[command(hide = true)]
    CheckGit {
        project: PathBuf,
        #[arg(last = true)]
        arguments: Vec<String>,
    },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Explain(arguments) => explain::run(&arguments),
            Self::Secrets(arguments) => secrets::run(&arguments).map(|()| ExitCode::SUCCESS),
            Self::MaskOutput { project } => {
                failed_output::mask(&project).map(|()| ExitCode::SUCCESS)
            }
            Self::MaskStream { project } => {
                guard_slow_output::mask_stream(&project).map(|()| ExitCode::SUCCESS)
            }
            Self::CheckGit { project, arguments } => {
                let Some(refusal) = before_git::check(&project, &arguments)? else {
                    return Ok(ExitCode::SUCCESS);
                };
                eprintln!("{refusal}");
                Ok(before_git::STOPS_GIT.into())
            }
            Self::Allow(arguments) => allow::run(&arguments).map(|()| ExitCode::SUCCESS),
        }
    }
}
