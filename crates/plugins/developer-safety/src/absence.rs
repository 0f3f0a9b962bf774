//! Going away and coming back, which only the person may do.

use std::time::Duration;

use anyhow::{Result, ensure};
use checkrein_base::failure::Failure;
use checkrein_git::Project;
use checkrein_runtime::away::{self, Away};
use checkrein_runtime::journal::{self, Deed, Entry};
use checkrein_runtime::{hosts, settings};
use chrono::Utc;

use crate::{WATCHDOG, limits, runs, sessions, timer, unstaged};

const RECENT_SESSIONS: usize = 20;

/// Sets limits that count from now. Those of an absence that already stands are replaced.
pub fn leave(
    project: &Project,
    time: Option<Duration>,
    tokens: Option<u64>,
    calls: Option<u64>,
) -> Result<Away> {
    only_for_the_person("away")?;
    let loaded = settings::load(&WATCHDOG, project);
    ensure!(
        loaded.enabled != Some(false),
        Failure::settings("the settings switch watchdog off, so no limit would hold")
    );
    let main = Project::locate(&[project.main_root().to_owned()]);
    let harness = sessions::harness(&main);
    let root = if main.checkout.is_some() {
        main.main_root()
    } else {
        harness.parent().unwrap_or(&harness)
    };
    // Now, so that this is no change in the middle of the night's timeline.
    unstaged::exclude(&harness);
    let away = away::begin(root, |away| {
        let passed = (Utc::now() - away.since).num_seconds().max(0) as u64;
        away.max_seconds = time.map(|time| passed.saturating_add(time.as_secs()));
        away.max_tokens = tokens.map(|tokens| away.tokens.saturating_add(tokens));
        away.max_calls = calls.map(|calls| away.calls.saturating_add(calls));
        away.reached = None;
    })?;
    for session in runs::sessions(project)?.iter().take(RECENT_SESSIONS) {
        // An agent that is in a long command now. If this fails, its next hook tries again.
        let _ = timer::start(&session.id, project, &loaded);
    }
    let left: Vec<_> = limits::all(&loaded, None, Some(&away))
        .iter()
        .map(|limit| limit.left())
        .collect();
    journal::append(Entry::new(
        WATCHDOG.name,
        Deed::Away,
        left.join(", "),
        project,
    ))?;
    Ok(away)
}

/// `None` if the person was not away.
pub fn come_back(project: &Project) -> Result<Option<Away>> {
    only_for_the_person("back")?;
    let away = away::end(project)?;
    if away.is_some() {
        journal::append(Entry::new(WATCHDOG.name, Deed::Back, "", project))?;
    }
    Ok(away)
}

/// command-guard refuses these commands too, but it cannot read every script.
pub fn only_for_the_person(command: &str) -> Result<()> {
    let message =
        format!("`checkrein {command}` is the person's to run, and this is an agent's shell");
    ensure!(
        !hosts::is_under_agent(),
        Failure::request(message).hint("run it in a terminal of your own")
    );
    Ok(())
}
