//! What hooks remember: private to the user, safe under parallel hooks and under a kill.
//!
//! A record is a JSON file that is replaced whole, under a lock that the system drops when its
//! holder dies. The folder's name carries the format's version.

use std::borrow::Cow;
use std::fs::File;
use std::io::ErrorKind;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use checkrein_base::files::{Lock, age, write_atomically};
use checkrein_base::{dirs, os, text};
use serde::Serialize;
use serde::de::DeserializeOwned;

const FORMAT: &str = "v1";
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const SESSION_DAYS: u32 = 30;
const GONE_PROJECT_DAYS: u32 = 90;
const LOCK_PATIENCE: Duration = Duration::from_secs(5);
const PROJECT_ROOT: Record<String> = Record::new("project-root");

/// The name of a record, with the type of what it holds.
pub struct Record<T> {
    name: Cow<'static, str>,
    holds: PhantomData<fn() -> T>,
}

impl<T> Record<T> {
    pub const fn new(name: &'static str) -> Self {
        Self {
            name: Cow::Borrowed(name),
            holds: PhantomData,
        }
    }

    /// One of many records of a kind. `name` must be fit for a file's name.
    pub fn named(name: String) -> Self {
        Self {
            name: Cow::Owned(name),
            holds: PhantomData,
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

/// A folder of records. It is made by the first write, so reading leaves no trace.
#[derive(Debug, Clone)]
pub struct Folder {
    path: PathBuf,
    project_root: Option<PathBuf>,
}

impl Folder {
    pub fn user() -> Result<Self> {
        Ok(Self {
            path: dirs::state()?.join(FORMAT),
            project_root: None,
        })
    }

    /// What [`Self::user`] is for a process whose `XDG_STATE_HOME` is `state_home`.
    pub fn user_below(state_home: &Path) -> Self {
        Self {
            path: state_home.join(dirs::NAME).join(FORMAT),
            project_root: None,
        }
    }

    /// Removed 30 days after its last change.
    pub fn session(id: &str) -> Result<Self> {
        Ok(Self::user()?.child("sessions").child(&text::digest(id)))
    }

    /// Removed once `root` is gone and the folder has not changed for 90 days.
    pub fn project(root: &Path) -> Result<Self> {
        let key = text::digest(root.as_os_str().as_encoded_bytes());
        Ok(Self {
            project_root: Some(root.to_owned()),
            ..Self::user()?.child("projects").child(&key)
        })
    }

    pub fn child(&self, name: &str) -> Self {
        Self {
            path: self.path.join(name),
            project_root: None,
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn has<T>(&self, record: &Record<T>) -> bool {
        self.file(record).exists()
    }

    /// What `record` holds, or its default if there is none, or a crash has left it damaged.
    pub fn read<T: DeserializeOwned + Default>(&self, record: &Record<T>) -> Result<T> {
        Ok(self.parse(record)?.unwrap_or_default())
    }

    pub fn write<T: Serialize>(&self, record: &Record<T>, value: &T) -> Result<()> {
        self.create()?;
        write_atomically(&self.file(record), &serde_json::to_vec(value)?)
    }

    /// Reads, edits and writes a record, with no other hook in between.
    pub fn update<T, R>(&self, record: &Record<T>, edit: impl FnOnce(&mut T) -> R) -> Result<R>
    where
        T: Serialize + DeserializeOwned + Default,
    {
        let _lock = self.lock(record.name())?;
        let mut value = self.parse(record)?.unwrap_or_else(|_| {
            let file = self.file(record);
            // Kept for the person to salvage.
            let _ = fs_err::rename(&file, file.with_extension("damaged"));
            T::default()
        });
        let result = edit(&mut value);
        self.write(record, &value)?;
        Ok(result)
    }

    pub fn remove<T>(&self, record: &Record<T>) -> Result<()> {
        match fs_err::remove_file(self.file(record)) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// True for exactly one caller with this `key`, however many ask at once.
    pub fn first_time(&self, key: &str) -> Result<bool> {
        let mark = self.path.join(format!("once-{}", text::digest(key)));
        if mark.exists() {
            return Ok(false);
        }
        self.create()?;
        match fs_err::File::create_new(mark) {
            Ok(_) => Ok(true),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    pub fn lock(&self, name: &str) -> Result<Lock> {
        self.lock_within(name, LOCK_PATIENCE)
    }

    pub fn lock_within(&self, name: &str, patience: Duration) -> Result<Lock> {
        self.create()?;
        Lock::acquire(&self.lock_file(name), patience)
    }

    pub fn is_locked(&self, name: &str) -> bool {
        File::open(self.lock_file(name)).is_ok_and(|file| file.try_lock_shared().is_err())
    }

    pub fn create(&self) -> Result<()> {
        if self.path.is_dir() {
            return Ok(());
        }
        os::create_private_dir(&self.path)
            .with_context(|| format!("cannot create {}", text::path(&self.path)))?;
        if let Some(root) = &self.project_root {
            self.write(&PROJECT_ROOT, &root.display().to_string())?;
        }
        // State grows by new folders, so this is the moment to drop old ones.
        let _ = forget_old_folders();
        Ok(())
    }

    fn parse<T: DeserializeOwned + Default>(
        &self,
        record: &Record<T>,
    ) -> Result<serde_json::Result<T>> {
        match fs_err::read(self.file(record)) {
            Ok(bytes) => Ok(serde_json::from_slice(&bytes)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Ok(T::default())),
            Err(error) => Err(error.into()),
        }
    }

    pub fn file<T>(&self, record: &Record<T>) -> PathBuf {
        self.path.join(format!("{}.json", record.name))
    }

    fn lock_file(&self, name: &str) -> PathBuf {
        self.path.join(format!("{name}.lock"))
    }
}

fn forget_old_folders() -> Result<()> {
    let state = Folder::user()?;
    let stamp = state.path.join("swept");
    if age(&stamp).is_some_and(|age| age < DAY) {
        return Ok(());
    }
    fs_err::write(&stamp, "")?;
    for (kind, days) in [("sessions", SESSION_DAYS), ("projects", GONE_PROJECT_DAYS)] {
        for entry in fs_err::read_dir(state.path.join(kind))
            .into_iter()
            .flatten()
        {
            let folder = state
                .child(kind)
                .child(&entry?.file_name().to_string_lossy());
            if age(&folder.path).is_some_and(|age| age > DAY * days)
                && !Path::new(&folder.read(&PROJECT_ROOT)?).exists()
            {
                fs_err::remove_dir_all(&folder.path)?;
            }
        }
    }
    Ok(())
}
