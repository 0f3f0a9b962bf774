//! What the person saved in an editor. The system does not say who wrote a file, but VS Code and the
//! editors made from it keep a copy of every save, which tells theirs from a running command's.

use std::fs::DirEntry;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::{Change, Id};

/// Where programs keep their data below the home directory, on Linux, macOS and Windows.
const DATA_FOLDERS: &[&str] = &[
    ".config", ".local/share", "Library/Application Support", "AppData/Roaming",
];
const EDITORS: &[&str] = &[
    "Antigravity", "Code", "Code - Insiders", "Code - OSS", "Cursor", "Kiro", "VSCodium",
    "Windsurf", "code-server",
];
/// Their folders on a machine that they reach by SSH, or in WSL or a container.
const REMOTE_EDITORS: &[&str] = &[
    ".antigravity-server/data", ".cursor-server/data", ".kiro-server/data",
    ".vscode-server-insiders/data", ".vscode-server/data", ".vscodium-server/data",
    ".windsurf-server/data",
];
/// An editor makes its copy just after it has written the file.
const COPY_DELAY: Duration = Duration::from_secs(2);
/// A save may overwrite the last one's copy, which leaves the time of their folder as it was.
const OLDEST_FOLDER: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) struct Saves(Vec<Kept>);

struct Kept {
    path: PathBuf,
    size: u64,
    time: SystemTime,
}

impl Saves {
    /// Those of the last day, or somewhat more.
    pub fn recent() -> Self {
        let home = std::env::home_dir().unwrap_or_default();
        let local = DATA_FOLDERS
            .iter()
            .flat_map(|folder| EDITORS.iter().map(|editor| Path::new(folder).join(editor)));
        let editors = local.chain(REMOTE_EDITORS.iter().map(PathBuf::from));
        let histories = editors.map(|editor| home.join(editor).join("User/History"));
        let is_recent = |folder: &Kept| folder.time + OLDEST_FOLDER > SystemTime::now();
        let folders = histories.flat_map(entries).filter(is_recent);
        Self(folders.flat_map(|folder| entries(folder.path)).collect())
    }

    /// Whether an editor saved these very bytes, at the `time` of the change.
    pub fn include(&self, change: &Change, time: SystemTime) -> bool {
        let Some(saved) = change.after.filter(|entry| entry.size > 0) else {
            return false;
        };
        self.0.iter().any(|copy| {
            copy.size == saved.size
                && (time - COPY_DELAY..time + COPY_DELAY).contains(&copy.time)
                && fs_err::read(&copy.path).is_ok_and(|content| Id::of(&content) == saved.id)
        })
    }
}

fn entries(folder: PathBuf) -> impl Iterator<Item = Kept> {
    let read = |entry: DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some(Kept {
            path: entry.path(),
            size: metadata.len(),
            time: metadata.modified().ok()?,
        })
    };
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(read)
}
