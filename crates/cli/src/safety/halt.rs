use anstream::println;
use anyhow::{Result, bail};
use checkrein_base::failure::Failure;
use checkrein_base::text;
use checkrein_developer_safety::{KILL_SWITCH, halting};
use checkrein_git::Project;
use checkrein_runtime::{halt, settings};

use crate::style;

pub fn stop(reason: &str, all: bool) -> Result<()> {
    let project = (!all).then(Project::here).transpose()?;
    let switch = text::path(&halting::stop(project.as_ref(), reason)?);
    let (scope, flag) = if all {
        (" every project", " --all")
    } else {
        ("", "")
    };
    println!(
        "{}{scope} ({switch}). To carry on: checkrein resume{flag}",
        style::bad("Halted")
    );
    if settings::load(&KILL_SWITCH, &project.unwrap_or_default()).enabled == Some(false) {
        bail!(Failure::settings(
            "the settings switch kill-switch off, so this halt stops no tool"
        ));
    }
    Ok(())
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
        println!("The agent was not halted.");
    } else {
        println!(
            "{} Send the agent a prompt to carry on.",
            style::good("Resumed.")
        );
    }
    Ok(())
}
