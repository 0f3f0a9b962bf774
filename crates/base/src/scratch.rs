//! A temporary folder for copies of the user's files, which can hold secrets.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::time::Duration;

use tempfile::TempDir;

const PREFIX: &str = "checkrein-";
const LOCK: &str = "in-use.lock";
/// Release 0.1.0 made these with no lock, and could leave them behind.
const UNLOCKED_PREFIX: &str = "checkrein-before-";
const LONGEST_RUN: Duration = Duration::from_secs(60 * 60);

/// Only the user can enter it, and it is removed however this process ends. What a power cut
/// leaves is removed when the next one is made.
pub struct Scratch {
    path: PathBuf,
    remover: Option<Child>,
    // Windows removes no folder with an open file, so the lock is dropped first.
    _lock: File,
    _folder: TempDir,
}

impl Scratch {
    /// In the system's temporary directory, with `purpose` in its name.
    pub fn new(purpose: &str) -> io::Result<Self> {
        Self::inside(&std::env::temp_dir(), purpose)
    }

    pub fn inside(parent: &Path, purpose: &str) -> io::Result<Self> {
        remove_abandoned(parent);
        let prefix = format!("{PREFIX}{purpose}-");
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix(&prefix).tempdir_in(parent)?;
        let path = dunce::canonicalize(folder.path())?;
        // It gets its name only once it is held, so that no one finds it free.
        let lock = tempfile::NamedTempFile::new_in(&path)?;
        lock.as_file().lock()?;
        Ok(Self {
            _lock: lock.persist(path.join(LOCK))?,
            remover: start_remover(&path),
            path,
            _folder: folder,
        })
    }

    /// With links resolved.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Some(remover) = &mut self.remover {
            // Waiting closes its input first.
            let _ = remover.wait();
        }
    }
}

/// A process that removes `folder` when its input closes, as it does even if we are killed.
#[cfg(unix)]
fn start_remover(folder: &Path) -> Option<Child> {
    use std::process::{Command, Stdio};
    const SCRIPT: &str = r#"trap '' HUP INT TERM; read -r _
        rm -rf -- "$1" || { chmod -R u+rwx -- "$1"; rm -rf -- "$1"; }"#;
    let mut command = Command::new("/bin/sh");
    command.args(["-c", SCRIPT, "sh"]).arg(folder);
    command.current_dir("/").stdin(Stdio::piped());
    command.stdout(Stdio::null()).stderr(Stdio::null());
    crate::os::detached(&mut command).spawn().ok()
}

#[cfg(not(unix))]
fn start_remover(_: &Path) -> Option<Child> {
    None
}

fn remove_abandoned(parent: &Path) {
    for entry in std::fs::read_dir(parent).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let name = name.to_string_lossy();
        if !name.starts_with(PREFIX) || !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            continue;
        }
        let (folder, lock) = (entry.path(), entry.path().join(LOCK));
        let is_abandoned = if lock.is_file() {
            File::open(lock).is_ok_and(|file| file.try_lock().is_ok())
        } else {
            name.starts_with(UNLOCKED_PREFIX)
                && crate::files::age(&folder).is_some_and(|age| age > LONGEST_RUN)
        };
        if is_abandoned {
            let _ = std::fs::remove_dir_all(folder);
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn a_new_folder_clears_away_abandoned_ones_and_no_others() {
        let parent = TempDir::new().unwrap();
        let in_use = Scratch::inside(parent.path(), "before").unwrap();
        let old = |name: &str, file: &str| {
            let folder = parent.path().join(name);
            fs_err::create_dir(&folder).unwrap();
            fs_err::write(folder.join(file), "").unwrap();
            let long_ago = SystemTime::now() - 2 * LONGEST_RUN;
            File::open(&folder).unwrap().set_modified(long_ago).unwrap();
            folder
        };
        let after_power_cut = old("checkrein-test-a1b2c3", LOCK);
        let from_first_release = old("checkrein-before-a1b2c3", ".env");
        let a_download = old("checkrein-0.1.0", "README.md");

        let new = Scratch::inside(parent.path(), "before").unwrap();
        assert!(!after_power_cut.exists() && !from_first_release.exists());
        assert!(a_download.exists() && in_use.path().exists());
        let path = new.path().to_owned();
        drop(new);
        assert!(!path.exists());
    }
}
