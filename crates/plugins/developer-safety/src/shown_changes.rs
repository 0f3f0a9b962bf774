//! Keeps the host from showing the model a secret file when that changes.
//!
//! Claude Code notes the time of a file that the agent edits or searches. Once the file is newer than that, it sends the
//! model the lines around the change, and calls no hook. So for the moment in which it looks, the file gets a time in the future.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use checkrein_guard::secrets::Files;
use checkrein_runtime::state::{Folder, Record};
use checkrein_runtime::{Context, Result};
use serde::{Deserialize, Serialize};

/// Kept with the project, so that the next session puts the times back if this one is killed.
const RECORD: Record<BTreeMap<PathBuf, Times>> = Record::new("postdated-files");
/// Longer than a session lasts.
const AHEAD: Duration = Duration::from_secs(30 * 24 * 60 * 60);

#[derive(Serialize, Deserialize)]
struct Times {
    real: SystemTime,
    given: SystemTime,
}

pub fn postdate(context: &Context, files: &Files, mut paths: Vec<PathBuf>) {
    paths.retain(|path| context.host_shows_changes_to(path) && files.may_become_secret(path));
    for path in paths.iter().filter(|_| !context.is_rehearsal()) {
        if let Err(error) = postdate_one(files, path) {
            let name = checkrein_base::text::path(path);
            context.notify_once(format!(
                "the host may show the model {name} when that next changes: {error:#}"
            ));
        }
    }
}

fn postdate_one(files: &Files, path: &Path) -> Result<()> {
    // Every file system keeps whole seconds exactly.
    let given = UNIX_EPOCH + Duration::from_secs((UNIX_EPOCH.elapsed()? + AHEAD).as_secs() / 2 * 2);
    Folder::project(&files.root)?.update(&RECORD, |all| {
        let now = path.metadata()?.modified()?;
        let earlier = all.get(path).filter(|times| times.given == now);
        let real = earlier.map_or(now, |times| times.real);
        all.insert(path.to_owned(), Times { real, given });
        Ok(set_time(path, given)?)
    })?
}

/// A file that has been written meanwhile has its own time again.
pub fn put_times_back(files: &Files) -> Result<()> {
    let state = Folder::project(&files.root)?;
    if state.read(&RECORD)?.is_empty() {
        return Ok(());
    }
    state.update(&RECORD, |all| {
        for (path, times) in std::mem::take(all) {
            if path.metadata().and_then(|file| file.modified()).ok() == Some(times.given) {
                set_time(&path, times.real)?;
            }
        }
        Ok(())
    })?
}

fn set_time(path: &Path, time: SystemTime) -> std::io::Result<()> {
    let mut options = std::fs::File::options();
    options
        .read(true)
        .write(cfg!(windows))
        .open(path)?
        .set_modified(time)
}
