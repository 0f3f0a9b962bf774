use anstream::println;
use anyhow::{Result, bail};
use checkrein_base::failure::Failure;
use checkrein_base::text;
use checkrein_developer_safety::commands::{Agents, Running};
use checkrein_developer_safety::halting;
use checkrein_git::Project;
use checkrein_runtime::halt;

use crate::style;

const MOST_LISTED: usize = 8;

pub fn stop(reason: &str, all: bool, now: bool) -> Result<()> {
    let project = (!all).then(Project::here).transpose()?;
    let file = halting::stop(project.as_ref(), reason)?;
    let switch = text::path(&file);
    let (scope, flag) = if all {
        (" every project", " --all")
    } else {
        ("", "")
    };
    println!(
        "{}{scope} ({switch}). To carry on: checkrein resume{flag}",
        style::bad("Halted")
    );
    let agents = Agents::of(file.ancestors().nth(2).filter(|_| !all))?;
    if now {
        end_commands(&agents)?;
    } else {
        let running = agents.running()?;
        if !running.is_empty() {
            println!("Still running, until you run `checkrein stop --now{flag}`:");
            list(&running);
        }
    }
    if halting::is_switched_off(&project.unwrap_or_default()) {
        bail!(Failure::settings(
            "the settings switch kill-switch off, so this halt stops no tool"
        ));
    }
    Ok(())
}

fn end_commands(agents: &Agents) -> Result<()> {
    let ended = agents.end()?;
    if !ended.survivors.is_empty() {
        list(&ended.survivors);
        bail!(
            Failure::request("those commands could not be ended")
                .hint("they may run as another user")
        );
    }
    match (ended.asked.len(), ended.forced) {
        (0, _) => println!("The agent was running no command."),
        (_, 0) => println!("Ended:"),
        (_, forced) => println!("Ended, {forced} by force:"),
    }
    list(&ended.asked);
    Ok(())
}

/// The shells around a command say little, so only what they run is listed.
fn list(processes: &[Running]) {
    let leaves: Vec<_> = processes.iter().filter(|process| process.is_leaf).collect();
    for process in leaves.iter().take(MOST_LISTED) {
        println!("  {} {}", style::dim(process.id), process.command);
    }
    if leaves.len() > MOST_LISTED {
        println!("  and {} more", leaves.len() - MOST_LISTED);
    }
}

pub fn resume(all: bool) -> Result<()> {
    let project = if all {
        Project::here().unwrap_or_default()
    } else {
        Project::here()?
    };
    let lifted = halting::resume(&project, all)?;
    for switch in &lifted {
        println!("Removed {}", text::path(switch));
    }
    if let Some(halt) = halt::find(&project) {
        let message = format!("still halted by {}", text::path(&halt.file));
        bail!(Failure::request(message).hint("`checkrein resume --all` lifts that"));
    }
    if lifted.is_empty() {
        println!("The agent was not halted. If its turn has ended, send it a prompt to carry on.");
    } else {
        println!(
            "{} Send the agent a prompt to carry on.",
            style::good("Resumed.")
        );
    }
    Ok(())
}
