//! Halting, steering and recovering.

mod halt;
mod recover;

use std::path::PathBuf;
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
    /// List the snapshots of this work tree, newest first
    Snapshots {
        /// Include those of the repository's other worktrees
        #[arg(long)]
        all: bool,
        /// Print them as JSON
        #[arg(long)]
        json: bool,
    },
    /// Show what has changed since a snapshot
    Diff {
        /// A name from `checkrein snapshots`, or `latest` [default: the start of the last turn]
        snapshot: Option<String>,
        /// Show only the files, and how much each changed
        #[arg(long)]
        stat: bool,
    },
    /// Put the files back as a snapshot has them, after saving the present
    Restore {
        /// A name from `checkrein snapshots`, or `latest`
        snapshot: String,
        /// Only these files or folders
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// Take the version that was staged, where a file had a different one
        #[arg(long)]
        staged: bool,
    },
    /// Put the files back as they were when the last turn started, after saving the present
    Undo,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Stop { reason, all } => halt::stop(&reason.join(" "), all)?,
            Self::Resume { all } => halt::resume(all)?,
            Self::Steer { text } => steer(&text.join(" "))?,
            Self::Snapshots { all, json } => recover::list(all, json)?,
            Self::Diff { snapshot, stat } => recover::diff(snapshot.as_deref(), stat)?,
            Self::Restore {
                snapshot,
                paths,
                staged,
            } => recover::restore(&snapshot, &paths, staged)?,
            Self::Undo => recover::undo()?,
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
