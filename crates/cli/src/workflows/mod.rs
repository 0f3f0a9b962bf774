//! Rules, the sweep of worktrees, and the status line.

mod rules;
mod statusline;

use std::process::ExitCode;

use anstream::println;
use anyhow::Result;
use checkrein_developer_workflows::sweep::{self, Fate};
use checkrein_git::Project;
use clap::Subcommand;

use crate::style;

#[derive(Subcommand)]
pub enum Command {
    /// List and check the workflow rules that apply here
    Rules {
        /// Print them as JSON
        #[arg(long)]
        json: bool,
        /// Print a shipped pack's rules instead, to read or to copy
        #[arg(long, value_name = "NAME", conflicts_with = "json")]
        pack: Option<String>,
    },
    /// Remove the host's abandoned worktrees, if nothing would be lost
    Sweep {
        /// Say what would happen to each worktree, and why
        #[arg(long)]
        dry_run: bool,
    },
    /// Print Claude Code's status line, from the JSON that it sends
    Statusline {
        /// Register it in your Claude Code settings instead
        #[arg(long)]
        install: bool,
        /// Replace another status line
        #[arg(long, requires = "install")]
        force: bool,
        /// Take it out of your Claude Code settings
        #[arg(long, conflicts_with = "install")]
        uninstall: bool,
    },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Rules {
                pack: Some(name), ..
            } => rules::print_pack(&name)?,
            Self::Rules { json, .. } => return rules::list(json),
            Self::Sweep { dry_run } => sweep(dry_run)?,
            Self::Statusline {
                install: true,
                force,
                ..
            } => statusline::install(force)?,
            Self::Statusline {
                uninstall: true, ..
            } => statusline::uninstall()?,
            Self::Statusline { .. } => statusline::print()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn sweep(dry_run: bool) -> Result<()> {
    let findings = sweep::on_request(&Project::here()?, dry_run)?;
    if findings.is_empty() {
        println!("This repository has no linked worktrees.");
    }
    for finding in findings {
        let fate = match finding.fate {
            Fate::Removed if dry_run => style::good("would remove"),
            Fate::Removed => style::good("removed"),
            Fate::Reported => style::warning("kept"),
            Fate::Left => style::dim("left"),
        };
        println!("{fate} {finding}");
    }
    Ok(())
}
