//! The `checkrein` command. Each plugin's subcommands live in a module of their own.

#![allow(
    clippy::print_stdout,
    clippy::print_stderr,
    reason = "this is not a hook"
)]

mod authoring;
mod checks;
mod error;
mod evidence;
mod general;
mod guard;
mod install;
mod log;
mod recovery;
mod review;
mod safety;
mod status;
mod style;
mod trust;
mod unattended;
mod workflows;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Leave a coding agent working, and stay in control
#[derive(Parser)]
#[command(name = "checkrein", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Unattended(unattended::Command),
    #[command(flatten)]
    Safety(safety::Command),
    #[command(flatten)]
    Recovery(recovery::Command),
    #[command(flatten)]
    Guard(guard::Command),
    #[command(flatten)]
    General(general::Command),
    #[command(flatten)]
    Checks(checks::Command),
    #[command(flatten)]
    Evidence(evidence::Command),
    /// Look for tests that were made to pass without a fix, in uncommitted changes or a branch
    Review(review::ReviewArgs),
    #[command(flatten)]
    Workflows(workflows::Command),
    #[command(flatten)]
    Authoring(authoring::Command),
    #[command(flatten)]
    Install(install::Command),
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Unattended(command) => command.run(),
        Command::Safety(command) => command.run(),
        Command::Recovery(command) => command.run(),
        Command::Guard(command) => command.run(),
        Command::General(command) => command.run(),
        Command::Checks(command) => command.run(),
        Command::Evidence(command) => command.run(),
        Command::Review(arguments) => Ok(arguments.run()),
        Command::Workflows(command) => command.run(),
        Command::Authoring(command) => command.run(),
        Command::Install(command) => command.run(),
    };
    if std::io::stdin().is_terminal() {
        // Without this note, an undo may ask about a command that the agent ran meanwhile.
        let _ = checkrein_developer_safety::note_own_writes();
    }
    result.unwrap_or_else(|error| error::exit_with(&error, 1))
}
