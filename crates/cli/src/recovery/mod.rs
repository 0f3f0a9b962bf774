//! Looking back and going back.

mod diff;
mod snapshots;
mod timeline;
mod undo;

use std::path::PathBuf;
use std::process::ExitCode;

use anstream::println;
use anyhow::Result;
use checkrein_base::text;
use checkrein_developer_safety::recovery::Recovery;
use clap::{Args, Subcommand};

pub use self::timeline::status_line;
use crate::style;

#[derive(Subcommand)]
pub enum Command {
    /// List what changed, step by step, and who changed it
    Timeline(timeline::Arguments),
    /// Show what has changed since a step or a snapshot, or between two
    Diff(diff::Arguments),
    /// Take back the last turn that changed anything, and keep everyone else's changes
    Undo(undo::Arguments),
    /// Take back the last undo or restore
    Redo(undo::Manner),
    /// Put files back as they were just before a step, or as a snapshot has them
    Restore(undo::RestoreArguments),
    /// List the snapshots of this work tree, newest first
    Snapshots {
        /// Include those of the repository's other worktrees
        #[arg(long)]
        all: bool,
        /// Print them as JSON
        #[arg(long)]
        json: bool,
    },
    /// Erase the timeline's copies of a file or folder, or this project's whole timeline
    Forget {
        path: Option<PathBuf>,
        /// Erase the timelines of all projects
        #[arg(long, conflicts_with = "path")]
        all: bool,
        #[command(flatten)]
        place: Place,
    },
    /// What hooks leave to the background: late copies, and keeping to the limits
    #[command(hide = true)]
    Upkeep { root: PathBuf },
    /// Waits for the programs that a call left running, and records what they changed
    #[command(hide = true)]
    AwaitJobs {
        root: PathBuf,
        session: String,
        call: String,
        processes: Vec<u32>,
    },
}

#[derive(Args)]
pub struct Place {
    /// Work on the project in this folder, even if the folder is gone
    #[arg(short = 'C', long = "project", value_name = "FOLDER")]
    folder: Option<PathBuf>,
}

impl Place {
    fn open(&self) -> Result<Recovery> {
        Recovery::open(self.folder.as_deref())
    }
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Timeline(arguments) => timeline::run(&arguments)?,
            Self::Diff(arguments) => diff::run(arguments)?,
            Self::Undo(arguments) => undo::undo(arguments)?,
            Self::Redo(manner) => undo::redo(&manner)?,
            Self::Restore(arguments) => undo::restore(arguments)?,
            Self::Snapshots { all, json } => snapshots::list(all, json)?,
            Self::Forget { path, all, place } => forget(place.open()?, path, all)?,
            Self::Upkeep { root } => Recovery::open(Some(&root))?.store.keep_up(&root)?,
            Self::AwaitJobs {
                root,
                session,
                call,
                processes,
            } => {
                let open = || Recovery::open(Some(&root))?.store.open(&root);
                checkrein_developer_safety::await_jobs(open, &session, &call, &processes)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn forget(recovery: Recovery, path: Option<PathBuf>, all: bool) -> Result<()> {
    let Some(path) = path else {
        let freed = style::size(recovery.forget_all(all)?);
        println!(
            "Erased {}, which frees {freed}.",
            if all {
                "every timeline"
            } else {
                "this project's timeline"
            }
        );
        return Ok(());
    };
    let forgotten = recovery.forget(&path)?;
    let (versions, path) = (text::count(forgotten.erased, "version"), text::path(&path));
    println!("Erased {versions} of {path}.");
    if forgotten.committed > 0 {
        let committed = text::count(forgotten.committed, "version");
        println!(
            "Git's own objects hold {committed}. Once git has dropped them, run `checkrein forget` to erase the links to them."
        );
    }
    println!(
        "{}",
        style::dim(
            "A new version would be copied again, unless the timeline's `exclude` setting names it."
        )
    );
    Ok(())
}
