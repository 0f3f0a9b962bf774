//! An index of our own, so that the user's is never locked or changed.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use checkrein_base::{files, os};
use checkrein_git::status::Blob;
use checkrein_git::{Checkout, Git, object_id, records};
use git2::Oid;
use tempfile::TempDir;

const PREFIX: &str = "index-";
const ABANDONED_AFTER: Duration = Duration::from_secs(60 * 60);

/// Each has a folder of its own, so a lock left by a killed git blocks no later one.
pub(crate) struct ScratchIndex<'a> {
    checkout: &'a Checkout,
    folder: TempDir,
}

/// Our corner of a work tree's git directory.
pub(crate) fn private_folder(checkout: &Checkout) -> io::Result<PathBuf> {
    let folder = checkout.git_dir.join("checkrein");
    fs_err::create_dir_all(&folder).map(|()| folder)
}

impl<'a> ScratchIndex<'a> {
    pub fn empty(checkout: &'a Checkout) -> Result<Self> {
        let parent = private_folder(checkout)?;
        for entry in fs_err::read_dir(&parent)?.flatten() {
            if entry.file_name().to_string_lossy().starts_with(PREFIX)
                && files::age(&entry.path()).is_some_and(|age| age > ABANDONED_AFTER)
            {
                let _ = fs_err::remove_dir_all(entry.path());
            }
        }
        let folder = TempDir::with_prefix_in(PREFIX, parent)
            .map_err(|error| io::Error::from(error.kind()))?;
        Ok(Self { checkout, folder })
    }

    /// A copy keeps git's record of unchanged files, force-added ones and the sparse cone.
    pub fn copy(checkout: &'a Checkout) -> Result<Self> {
        let index = Self::empty(checkout)?;
        let mut original = match fs_err::File::open(checkout.git_dir.join("index")) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(index),
            opened => opened?.into_file(),
        };
        let mut copy = fs_err::File::create(index.path())?.into_file();
        io::copy(&mut original, &mut copy)?;
        // git compares this time with its entries' to spot an edit made in the same instant.
        copy.set_modified(original.metadata()?.modified()?)?;
        Ok(index)
    }

    pub fn git<S: AsRef<OsStr>>(&self, arguments: impl IntoIterator<Item = S>) -> Git {
        let settings = [
            // This would leave a shared index file in the repository.
            "core.splitIndex=false",
            // Exact line endings are stored apart, so a conversion loses nothing.
            "core.safecrlf=false", "index.skipHash=true",
        ];
        let settings = settings.into_iter().flat_map(|setting| ["-c", setting]);
        self.checkout
            .git(settings)
            .args(arguments)
            .env("GIT_INDEX_FILE", self.path())
    }

    pub fn put<'b>(&self, entries: impl IntoIterator<Item = (&'b Path, &'b Blob)>) -> Result<()> {
        let mut input = Vec::new();
        for (path, Blob { mode, id }) in entries {
            input.extend(format!("{mode} {id}\t").bytes());
            input.extend(path_list([path]));
        }
        let update = self.git(["update-index", "-z", "--replace", "--index-info"]);
        update.input(input).bytes().map(drop)
    }

    /// Whenever it writes an index, git re-reads the files that may have changed within the instant of
    /// their record, and dies if a required filter fails. Without a record it leaves them be.
    pub fn forget_stats(&self, paths: &[PathBuf]) -> Result<()> {
        let paths: HashSet<_> = paths
            .iter()
            .map(|path| path.as_os_str().as_encoded_bytes())
            .collect();
        let entries = self.git(["ls-files", "--stage", "-z"]).bytes()?;
        let entries = entries.split_inclusive(|&byte| byte == 0).filter(|entry| {
            let path = entry.splitn(2, |&byte| byte == b'\t').nth(1);
            path.is_some_and(|path| paths.contains(&path[..path.len() - 1]))
        });
        let update = self.git(["update-index", "-z", "--index-info"]);
        update
            .input(entries.collect::<Vec<_>>().concat())
            .bytes()
            .map(drop)
    }

    /// The entries whose file is missing, or holds something else.
    pub fn differing_files(&self) -> Result<HashSet<PathBuf>> {
        self.git(["update-index", "-q", "--refresh"]).bytes()?;
        let differing = self.git(["diff-files", "--name-only", "-z"]).bytes()?;
        Ok(records(&differing).map(os::path_from_bytes).collect())
    }

    pub fn write_tree(&self) -> Result<Oid> {
        // A partial clone would otherwise fetch every blob that it lacks.
        object_id(&self.git(["write-tree", "--missing-ok"]).text()?)
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join("index")
    }
}

/// Paths as git's `-z --stdin` takes them.
pub(crate) fn path_list<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Vec<u8> {
    let mut list = Vec::new();
    for path in paths {
        list.extend(path.as_ref().as_os_str().as_encoded_bytes());
        list.push(0);
    }
    list
}
