use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use anstream::{eprintln, println};
use anyhow::Result;
use checkrein_base::text;
use checkrein_developer_safety::recovery::FileStat;
use clap::Args;

use super::Place;
use crate::style;

#[derive(Args)]
pub struct Arguments {
    /// Up to two steps or snapshots, and then paths [default: the start of the last turn that changed anything]
    #[arg(value_name = "FROM [TO] [PATH]")]
    words: Vec<String>,
    /// Paths that could be taken for a step or a snapshot
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Show this step alone
    #[arg(long)]
    step: Option<i64>,
    /// Show only the files, and how much each changed
    #[arg(long)]
    stat: bool,
    #[command(flatten)]
    place: Place,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let recovery = arguments.place.open()?;
    let diff = recovery.diff(&arguments.words, arguments.paths, arguments.step)?;
    let has_changes = if arguments.stat {
        print_stats(&diff.stats()?)
    } else {
        print_patch(&diff.patch()?)?
    };
    if !has_changes {
        eprintln!("Nothing has changed {}", diff.span);
    } else if diff.is_of_an_earlier_turn {
        eprintln!(
            "The last prompt has left no change, so this is from an earlier one, {}",
            diff.span
        );
    }
    if has_changes && !diff.not_the_agents.is_empty() {
        let files = text::list(&diff.not_the_agents, 5);
        eprintln!(
            "This includes changes that the agent did not make, which an undo keeps: {files}"
        );
    }
    Ok(())
}

fn print_stats(files: &[FileStat]) -> bool {
    let width = files.iter().map(|file| file.path.chars().count()).max();
    for FileStat { path, lines } in files {
        let amount = match lines {
            Some((added, removed)) => format!(
                "{} {}",
                style::good(format!("+{added}")),
                style::bad(format!("-{removed}"))
            ),
            None => "binary".into(),
        };
        println!(" {path:0$} | {amount}", width.unwrap_or(0).min(60));
    }
    if !files.is_empty() {
        println!(" {} changed", text::count(files.len(), "file"));
    }
    !files.is_empty()
}

fn print_patch(patch: &[u8]) -> Result<bool> {
    // A pipe gets a patch that applies. A terminal gets none of the files' own escape sequences.
    if !std::io::stdout().is_terminal() {
        std::io::stdout().write_all(patch)?;
        return Ok(!patch.is_empty());
    }
    for line in text::printable(&String::from_utf8_lossy(patch)).lines() {
        match line.chars().next() {
            Some('+') => println!("{}", style::good(line)),
            Some('-') => println!("{}", style::bad(line)),
            Some(' ') => println!("{line}"),
            _ => println!("{}", style::dim(line)),
        }
    }
    Ok(!patch.is_empty())
}
