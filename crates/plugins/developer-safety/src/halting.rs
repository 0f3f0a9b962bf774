//! Setting and lifting the halt.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use checkrein_base::paths::HARNESS;
use checkrein_base::{files, text};
use checkrein_git::Project;
use checkrein_runtime::halt::{self, STOP};
use checkrein_runtime::journal::{self, Deed, Entry};
use checkrein_runtime::state::Folder;
use checkrein_runtime::{Details, settings};
use serde::{Deserialize, Serialize};

use crate::{KILL_SWITCH, sessions, unstaged};

/// In the journal, so that `checkrein resume --all` can find every halted project.
#[derive(Serialize, Deserialize)]
pub(crate) struct Switch {
    pub file: PathBuf,
}

impl Details for Switch {
    const HOOK: &str = KILL_SWITCH.name;
}

/// Whether the settings switch `kill-switch` off, so that a halt stops nothing.
pub fn is_switched_off(project: &Project) -> bool {
    settings::load(&KILL_SWITCH, project).enabled == Some(false)
}

/// Halts `project`, or with `None` every project. Returns the file that does it.
pub fn stop(project: Option<&Project>, reason: &str) -> Result<PathBuf> {
    let switch = if let Some(project) = project {
        // From a linked worktree the halt goes in the main one, where it reaches them all.
        let main = project
            .checkout
            .as_ref()
            .and_then(|checkout| checkout.main_root());
        let main = main.map(|main| Project::locate(&[main.into()]));
        let harness = sessions::harness(main.as_ref().unwrap_or(project));
        fs_err::create_dir_all(&harness)?;
        unstaged::exclude(&harness);
        harness.join(STOP)
    } else {
        Folder::user()?.create()?;
        halt::machine_switch()?
    };
    let is_on = switch.symlink_metadata().is_ok();
    if !is_on {
        // An empty file takes no space, so the halt holds on a full disk.
        fs_err::File::create(&switch)?;
    }
    let from_agent = checkrein_runtime::hosts::is_under_agent();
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
    record(
        Deed::Stopped,
        reason,
        &switch,
        project.unwrap_or(&Project::default()),
    );
    Ok(switch)
}

/// Lifts the project's own halts, or `all` that are known. Returns their files.
pub fn resume(project: &Project, all: bool) -> Result<BTreeSet<PathBuf>> {
    let is_own = |file: &PathBuf| {
        project
            .homes()
            .iter()
            .any(|home| *file == home.join(HARNESS).join(STOP))
    };
    let in_reach = halt::find_all(project).map(|halt| halt.file);
    let mut switches: BTreeSet<_> = in_reach.filter(|file| all || is_own(file)).collect();
    if all {
        switches.extend(journalled_switches()?);
    }
    for switch in &switches {
        lift(switch)?;
        record(Deed::Resumed, "", switch, project);
    }
    Ok(switches)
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
    for entry in journal::newest_first(None)? {
        switches.extend(entry?.details().map(|Switch { file }| file));
    }
    switches.retain(|file| file.ends_with(STOP) && file.symlink_metadata().is_ok());
    Ok(switches)
}

/// A halt works whether or not it can be journalled.
fn record(outcome: Deed, reason: &str, switch: &Path, project: &Project) {
    let reason = if reason.is_empty() {
        text::path(switch)
    } else {
        reason.to_owned()
    };
    let (entry, file) = (
        Entry::new(KILL_SWITCH.name, outcome, reason, project),
        switch.to_owned(),
    );
    let _ = journal::append(entry.with_details(&Switch { file }));
}
