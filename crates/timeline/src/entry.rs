//! What a path holds.

use std::fmt;
use std::fs::Metadata;
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use checkrein_base::os;
use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};

/// The name of some content: git's name for a blob of these exact bytes. A file that has not been
/// read goes by a name made from its size, time and inode.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Id(pub(crate) [u8; 20]);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    File,
    /// A symbolic link. Its content is its target.
    Link,
    Folder,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub kind: Kind,
    /// The permission bits.
    pub mode: u32,
    pub size: u64,
    pub id: Id,
}

/// What became of a path. `None` is nothing there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    pub path: PathBuf,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
    /// Git ignores it.
    pub ignored: bool,
}

impl Id {
    pub fn of(content: &[u8]) -> Self {
        Self::from_hasher(Self::hasher(content.len() as u64).chain_update(content))
    }

    pub(crate) fn parse(hex: &str) -> anyhow::Result<Self> {
        anyhow::ensure!(hex.len() == 40, "{hex} is not an id");
        Ok(Self(checkrein_git::object_id(hex)?.as_bytes().try_into()?))
    }

    pub(crate) fn hasher(size: u64) -> Sha1 {
        Sha1::new_with_prefix(format!("blob {size}\0"))
    }

    pub(crate) fn from_hasher(hasher: Sha1) -> Self {
        Self(hasher.finalize().into())
    }

    /// It survives a rename, so a file too large to hold can still be moved back.
    pub(crate) fn unread(metadata: &Metadata) -> Self {
        let modified = metadata.modified().map_or(0, nanoseconds);
        let name = format!("unread {} {modified} {}", metadata.len(), inode(metadata));
        Self(Sha1::digest(name).into())
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0
            .iter()
            .try_for_each(|byte| write!(formatter, "{byte:02x}"))
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl Entry {
    /// All but the content's id. `None` for a socket, a pipe or a device.
    pub(crate) fn of(metadata: &Metadata) -> Option<Self> {
        let (kind, mode, size) = if metadata.is_file() {
            (Kind::File, mode(metadata), metadata.len())
        } else if metadata.is_dir() {
            (Kind::Folder, mode(metadata), 0)
        } else if metadata.is_symlink() {
            (Kind::Link, 0o777, 0)
        } else {
            return None;
        };
        let id = Id::default();
        Some(Self {
            kind,
            mode,
            size,
            id,
        })
    }

    pub fn is_folder(&self) -> bool {
        self.kind == Kind::Folder
    }
}

impl Change {
    /// The content before and after.
    pub(crate) fn ids(&self) -> [Option<Id>; 2] {
        [self.before, self.after].map(|entry| entry.map(|entry| entry.id))
    }

    /// Whether it is about a folder alone. The files in it have changes of their own.
    pub fn is_folder(&self) -> bool {
        self.before.iter().chain(&self.after).all(Entry::is_folder)
    }

    /// "added", "removed" or "changed".
    pub fn verb(&self) -> &'static str {
        match (self.before, self.after) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        }
    }
}

/// A number that changes whenever the file does, so that an unchanged file need not be read.
pub(crate) fn stamp(metadata: &Metadata) -> u64 {
    mix([
        metadata.len(),
        metadata.modified().map_or(0, nanoseconds),
        os::changed_at(metadata).map_or(0, nanoseconds),
        inode(metadata),
    ])
}

/// A number that changes when the path names another file or folder than it did.
pub(crate) fn identity(metadata: &Metadata) -> u64 {
    mix([inode(metadata), metadata.created().map_or(0, nanoseconds)])
}

/// The same in every build, which the standard library's hashers do not promise.
pub(crate) fn mix(numbers: impl IntoIterator<Item = u64>) -> u64 {
    numbers.into_iter().fold(1, |mixed, number| {
        (mixed.rotate_left(29) ^ number).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    })
}

fn nanoseconds(time: SystemTime) -> u64 {
    let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    since.as_nanos() as u64
}

#[cfg(unix)]
pub(crate) fn inode(metadata: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(metadata)
}

#[cfg(not(unix))]
pub(crate) fn inode(metadata: &Metadata) -> u64 {
    metadata.created().map_or(0, nanoseconds)
}

#[cfg(unix)]
fn mode(metadata: &Metadata) -> u32 {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o7777
}

#[cfg(not(unix))]
fn mode(metadata: &Metadata) -> u32 {
    let write = if metadata.permissions().readonly() {
        0
    } else {
        0o200
    };
    write | if metadata.is_dir() { 0o555 } else { 0o444 }
}
