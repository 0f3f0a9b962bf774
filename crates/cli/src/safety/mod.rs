//! Halting and steering.

mod halt;

use std::process::ExitCode;

use anstream::println;
use anyhow::Result;
use checkrein_base::text;
use checkrein_developer_safety::notes;
use checkrein_git::Project;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    /// Halt the agent at its next tool call
    Stop {
        /// What the agent is told. Put `--` before a reason that has a word with a leading dash
        reason: Vec<String>,
        /// Halt every project on this machine
        #[arg(long)]
        all: bool,
        /// Also end the commands that the agent is running, in the background too
        #[arg(long)]
        now: bool,
    },
    /// Lift the halt
    Resume {
        /// Lift the machine's halt, and that of every project known to be halted
        #[arg(long)]
        all: bool,
    },
    /// Send the working agent a note
    Steer {
        #[arg(required = true, allow_hyphen_values = true)]
        text: Vec<String>,
    },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Stop { reason, all, now } => halt::stop(&reason.join(" "), all, now)?,
            Self::Resume { all } => halt::resume(all)?,
            Self::Steer { text } => steer(&text.join(" "))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn steer(words: &str) -> Result<()> {
    let project = Project::here()?;
    let note = notes::add(
        &checkrein_developer_safety::sessions::harness(&project),
        words,
    )?;
    let when = match checkrein_runtime::halt::find(&project) {
        Some(_) => "once the halt is lifted",
        None => "at its next tool call or prompt",
    };
    println!("Noted in {}. The agent gets it {when}.", text::path(&note));
    Ok(())
}
