//! No hook is called while a command runs. So a turn with a time limit has a process of its own
//! that ends the commands which run on past it. `watchdog` then ends the turn in the usual way.

use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;
use checkrein_base::{os, text};
use checkrein_git::Project;
use checkrein_runtime::away;
use checkrein_runtime::journal::{self, Deed, Entry};
use checkrein_runtime::settings::{self, Loaded};
use checkrein_runtime::state::Folder;
use chrono::{TimeDelta, Utc};

use crate::WATCHDOG;
use crate::commands::Agents;
use crate::limits::{self, Limit, Unit};
use crate::runs::{self, Ending, Turn, WATCH};

/// `watchdog` is the timer when it has this argument, followed by a session's id.
pub const FLAG: &str = "--timer";
const LOCK: &str = "watchdog-timer";
const INTERVAL: Duration = Duration::from_secs(2);
const LONGEST_GRACE_SECONDS: u64 = 60;
/// Where a host's death cannot be seen, the timer gives up this long after the limit.
const WATCH_ON_SECONDS: u64 = 60 * 60;

/// Starts the timer of the session `id`, if its turn needs one and has none.
pub(crate) fn start(id: &str, project: &Project, settings: &Loaded) -> Result<()> {
    let session = Folder::session(id)?;
    if let Some(watch) = session.read(&WATCH)?
        && watch.turn.ending == Ending::Running
        && time_limit(&watch.turn, project, settings)?.is_some()
        && !session.is_locked(LOCK)
    {
        let mut timer = Command::new(&watch.program);
        timer.args([FLAG, id]).current_dir(session.path());
        timer
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        os::detached(&mut timer).spawn()?;
    }
    Ok(())
}

/// Lasts as long as the session's turn does. The limit is read again each time, since it can change.
pub fn run(id: &str) -> Result<()> {
    let _only_one = Folder::session(id)?.lock_within(LOCK, INTERVAL)?;
    while let Some(turn) = runs::latest_turn(id)?.filter(|turn| turn.ending == Ending::Running) {
        let project = Project::locate(std::slice::from_ref(&turn.root));
        let settings = settings::load(&WATCHDOG, &project);
        let limit = time_limit(&turn, &project, &settings)?;
        let Some(limit) =
            limit.filter(|limit| limit.used.saturating_sub(limit.most) < WATCH_ON_SECONDS)
        else {
            break;
        };
        // A short command, such as a commit, is better finished than cut off.
        let grace = limit.most.div_ceil(10).min(LONGEST_GRACE_SECONDS);
        if limit.used >= limit.most.saturating_add(grace) {
            end_commands(&turn, &project, &limit, TimeDelta::seconds(grace as i64))?;
        }
        std::thread::sleep(INTERVAL);
    }
    Ok(())
}

/// The one that is reached first.
fn time_limit(turn: &Turn, project: &Project, settings: &Loaded) -> Result<Option<Limit>> {
    let all = limits::all(settings, Some(turn), away::find(project)?.as_ref());
    let on_time = all.into_iter().filter(|limit| limit.unit == Unit::Seconds);
    let first = on_time.min_by_key(|limit| i128::from(limit.most) - i128::from(limit.used));
    Ok(first.filter(|_| settings.enabled != Some(false)))
}

fn end_commands(turn: &Turn, project: &Project, limit: &Limit, grace: TimeDelta) -> Result<()> {
    let agent = Agents::of_turn(turn, Utc::now() - grace);
    let running = agent.running()?;
    if running.is_empty() {
        return Ok(());
    }
    let commands = running.iter().filter(|process| process.is_leaf);
    let commands = text::list(commands.map(|process| format!("`{}`", process.command)), 3);
    let reason = format!("Ended {commands}, which ran on past {limit}");
    let mut entry = Entry::new(WATCHDOG.name, Deed::Stopped, reason, project);
    entry.session.clone_from(&turn.session);
    // Written first, since the host may exit, and a report be asked for, as soon as they end.
    let written = journal::append(entry);
    agent.end().and(written)
}
