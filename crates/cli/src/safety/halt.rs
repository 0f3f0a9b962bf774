use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anstream::println;
use anyhow::{Context, Result, bail};
use checkrein_base::paths::HARNESS;
use checkrein_base::{files, text};
use checkrein_developer_safety::{KILL_SWITCH, unstaged};
use checkrein_git::Project;
use checkrein_runtime::halt::{self, STOP};
use checkrein_runtime::journal::{self, Entry, Reader};
use checkrein_runtime::settings;
use checkrein_runtime::state::Folder;
use serde_json::json;

use crate::{sessions, style};

pub fn stop(reason: &str, all: bool) -> Result<()> {
    let (project, switch) = if all {
        Folder::user()?.create()?;
        (Project::default(), halt::machine_switch()?)
    } else {
        let project = Project::here()?;
        // From a linked worktree the halt goes in the main one, where it reaches them all.
        let main = project.checkout.as_ref().and_then(|it| it.main_root());
        let main = main.map(|main| Project::locate(&[main.into()]));
        let harness = sessions::harness(main.as_ref().unwrap_or(&project));
        fs_err::create_dir_all(&harness)?;
        unstaged::exclude(&harness);
        (project, harness.join(STOP))
    };
    let is_on = switch.symlink_metadata().is_ok();
    if !is_on {
        // An empty file takes no space, so the halt holds on a full disk.
        fs_err::File::create(&switch)?;
    }
    let from_agent = checkrein_hosts::is_under_agent();
    let content = if from_agent {
        format!("{}\n{reason}\n", halt::FROM_AGENT)
    } else {
        format!("{reason}\n")
    };
    // An agent never puts its own words in place of the person's.
    let has_news = if from_agent {
        !is_on
    } else {
        !reason.is_empty()
    };
    if has_news && !switch.is_dir() {
        let written = files::write_atomically(&switch, content.as_bytes());
        written.context("halted, but the reason could not be saved")?;
    }
    record("stopped", reason, &switch, &project);
    let (scope, flag) = if all {
        (" every project", " --all")
    } else {
        ("", "")
    };
    println!(
        "{}{scope} ({}). To carry on: checkrein resume{flag}",
        style::bad("Halted"),
        text::path(&switch)
    );
    if settings::load(&KILL_SWITCH, &project).enabled == Some(false) {
        bail!("the settings switch kill-switch off, so this halt stops no tool");
    }
    Ok(())
}

pub fn resume(all: bool) -> Result<()> {
    let project = if all {
        Project::here().unwrap_or_default()
    } else {
        Project::here()?
    };
    let is_own = |file: &PathBuf| {
        project
            .homes()
            .iter()
            .any(|home| *file == home.join(HARNESS).join(STOP))
    };
    let in_reach = halt::find_all(&project).map(|halt| halt.file);
    let mut switches: BTreeSet<_> = in_reach.filter(|file| all || is_own(file)).collect();
    if all {
        switches.extend(journalled_switches()?);
    }
    for switch in &switches {
        lift(switch)?;
        record("resumed", "", switch, &project);
        println!("Removed {}", text::path(switch));
    }
    match halt::find(&project) {
        Some(halt) => bail!(
            "still halted by {}; `checkrein resume --all` lifts that",
            text::path(&halt.file)
        ),
        None if switches.is_empty() => println!("The agent was not halted."),
        None => println!(
            "{} Send the agent a prompt to carry on.",
            style::good("Resumed.")
        ),
    }
    Ok(())
}

/// A folder with files in it is set aside, since they are not ours to delete.
fn lift(switch: &Path) -> std::io::Result<()> {
    if !fs_err::symlink_metadata(switch)?.is_dir() {
        return fs_err::remove_file(switch);
    }
    let aside = format!("lifted-{}", chrono::Utc::now().format("%Y%m%dT%H%M%SZ"));
    fs_err::remove_dir(switch).or_else(|_| fs_err::rename(switch, switch.with_extension(aside)))
}

/// The halts that were set with this command or that have stopped an agent, and still stand.
fn journalled_switches() -> Result<BTreeSet<PathBuf>> {
    let mut switches = BTreeSet::new();
    Reader::default().read(|entry| {
        let details = entry.details.filter(|_| entry.hook == KILL_SWITCH.name);
        switches.extend(details.and_then(|it| it["file"].as_str().map(PathBuf::from)));
    })?;
    switches.retain(|file| file.ends_with(STOP) && file.symlink_metadata().is_ok());
    Ok(switches)
}

/// A halt works whether or not it can be journalled.
fn record(outcome: &str, reason: &str, switch: &Path, project: &Project) {
    let reason = if reason.is_empty() {
        text::path(switch)
    } else {
        reason.to_owned()
    };
    let _ = journal::append(Entry {
        details: Some(json!({"file": switch.to_string_lossy()})),
        ..Entry::new(KILL_SWITCH.name, outcome, reason, project)
    });
}
