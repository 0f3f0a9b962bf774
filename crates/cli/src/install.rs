//! `install` and `uninstall`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anstream::println;
use anyhow::{Result, ensure};
use checkrein_base::{dirs, text};
use checkrein_developer_safety::absence::only_for_the_person;
use checkrein_hosts::claude_code::status_line;
use checkrein_hosts::{Dialect, VERSION};
use checkrein_installer::command::{self, Link};
use checkrein_installer::{Installed, hosts};
use clap::Subcommand;

use crate::{error, style};

#[derive(Subcommand)]
pub enum Command {
    /// Install or update the plugins in every host on this machine, and put the command on the PATH
    Install {
        /// A built clone or an unpacked release, if not the one that this program is part of
        #[arg(long, value_name = "DIR")]
        from: Option<PathBuf>,
    },
    /// Remove the plugins and the command. The timeline, snapshots, trust and the journal stay
    Uninstall,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Install { from } => install(from.as_deref()),
            Self::Uninstall => uninstall().map(|()| ExitCode::SUCCESS),
        }
    }
}

fn install(source: Option<&Path>) -> Result<ExitCode> {
    let _lock = checkrein_installer::lock()?;
    let installed = Installed::copy_from(source)?;
    println!("checkrein {VERSION} is in {}.", text::path(&installed.root));
    let refusal = installed.try_the_halt()?;
    println!(
        "In a scratch project, kill-switch let a call through, and refused the next after `checkrein stop`:"
    );
    for line in text::printable(&refusal).lines() {
        println!("    {}", style::dim(line));
    }

    let present: Vec<_> = Dialect::ALL
        .into_iter()
        .filter(|host| host.is_present())
        .collect();
    let is_complete = in_each(&present, |host| {
        let plugins = hosts::add(host, &installed)?;
        println!("{}: installed {}.", host.title(), plugins.join(", "));
        if let Some(step) = host.left_to_do() {
            println!("    {}", style::warning(step));
        }
        Ok(())
    });
    show_link(command::link(&installed)?);
    if which::which("git").is_err() {
        println!(
            "{}",
            style::warning("git is not on your PATH. Install it: snapshots need it.")
        );
    }
    if !is_complete {
        println!("Next: mend that error, and run `checkrein install` again.");
        return Ok(ExitCode::FAILURE);
    }
    if present.is_empty() {
        let titles = Dialect::ALL.map(Dialect::title).join(", ");
        println!("Found none of {titles}. Next: install one, and run `checkrein install`.");
    } else {
        println!(
            "Next: run `checkrein init` in your project, and start a new agent session there."
        );
    }
    Ok(ExitCode::SUCCESS)
}

fn show_link(link: Link) {
    match link {
        Link::OnPath(link) => println!("The command is {}.", text::path(&link)),
        Link::OffPath(folder) => {
            let folder = folder.to_string_lossy();
            let how = if cfg!(windows) {
                "Add it to Path, under \"Edit environment variables for your account\" in the Start menu.".into()
            } else {
                let quoted = shlex::try_quote(&folder).unwrap_or_default();
                format!(
                    "Run this, and add it to your shell's profile:\n    export PATH={quoted}:\"$PATH\""
                )
            };
            println!(
                "The command is in {folder}, which is {}. {how}",
                style::warning("not on your PATH")
            );
        }
        Link::Taken { by, command } => println!(
            "Left {} alone, as this did not put it there. The installed command is {}.",
            text::path(&by),
            text::path(&command)
        ),
    }
}

fn uninstall() -> Result<()> {
    only_for_the_person("uninstall")?;
    let is_complete = in_each(&Dialect::ALL, |host| {
        if hosts::remove(host)? {
            println!("{}: removed the plugins.", host.title());
        }
        Ok(())
    });
    ensure!(
        is_complete,
        "the binaries and the command stay while a host has the plugins"
    );
    // Settings that cannot be read are no reason to keep the rest.
    if let Err(error) = status_line::uninstall() {
        error::show(&error.context("cannot take the status line out"));
    }
    command::unlink()?;
    Installed::remove()?;
    println!(
        "Uninstalled. Snapshots stay in their repositories, and the timeline, the journal and trust in {}.",
        text::path(&dirs::state()?)
    );
    Ok(())
}

/// Goes on past a host that fails, and returns whether none did.
fn in_each(hosts: &[Dialect], act: impl Fn(Dialect) -> Result<()>) -> bool {
    let mut is_complete = true;
    for &host in hosts {
        if let Err(error) = act(host) {
            error::show(&error.context(host.title()));
            is_complete = false;
        }
    }
    is_complete
}
