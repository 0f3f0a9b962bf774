//! What `git status` says, whatever the user's settings would hide.

use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use checkrein_base::{os, process};

use crate::{Checkout, Git, records};

#[derive(Debug, Clone)]
pub struct Change {
    /// From the root of the work tree.
    pub path: PathBuf,
    pub file: FileState,
    /// Set when the index differs from HEAD and holds the path.
    pub staged: Option<Blob>,
    /// The index holds the path, and HEAD does not.
    pub is_added: bool,
}

/// How the file on disk compares with the index.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileState {
    Same,
    Modified,
    Conflicted,
    Deleted,
    Untracked,
    /// Named by `git add -N`, which stores nothing.
    Announced,
    /// An untracked repository or worktree.
    Nested,
    Submodule {
        has_edits: bool,
    },
}

impl FileState {
    /// Git holds nothing of the file.
    pub fn is_new(self) -> bool {
        matches!(self, Self::Untracked | Self::Announced)
    }
}

/// A tree entry, in git's own spelling.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Blob {
    pub mode: String,
    pub id: String,
}

#[derive(Debug, Default)]
pub struct Status {
    /// One for each file. In a home directory under git, untracked files are not looked for.
    pub changes: Vec<Change>,
    /// Files, and folders as a whole.
    pub ignored: Vec<PathBuf>,
    /// Folders that git could not look into, so that nothing is known of their files.
    pub closed_folders: Vec<PathBuf>,
    /// How many commits the branch is ahead of its upstream and behind it, if `--branch` asked.
    pub distance: (usize, usize),
}

pub fn read(checkout: &Checkout) -> Result<Status> {
    read_within(checkout, &checkout.root, &[])
}

/// Only what `pathspecs` match, as git reads them in `directory`.
pub fn read_within(checkout: &Checkout, directory: &Path, pathspecs: &[String]) -> Result<Status> {
    // All of a home directory is too much to look through.
    let untracked = !checkout.is_home() || !pathspecs.is_empty();
    let run = |settings: &[String]| {
        let git = checkout.git(settings).args([Path::new("-C"), directory]);
        let git = asking(git, untracked).args(["--"]).args(pathspecs);
        Status::parse(&git.output()?)
    };
    run(&[]).or_else(|_| run(&filters_made_optional(checkout)))
}

/// With the distance from upstream, for a display that cannot wait. `None` when time runs out.
pub fn glance(checkout: &Checkout, patience: Duration) -> Result<Option<Status>> {
    let git = asking(checkout.git::<&str>([]), !checkout.is_home()).args(["--branch"]);
    let output = process::output_within(git.command, patience)?;
    output.as_ref().map(Status::parse).transpose()
}

fn asking(git: Git, untracked: bool) -> Git {
    let untracked = if untracked {
        ["-uall", "--ignored=matching"]
    } else {
        ["-uno", "--ignored=no"]
    };
    git.args(["status", "--porcelain=v2", "-z"])
        .args(["--no-renames", "--ignore-submodules=none"])
        .args(untracked)
        // Only a warning tells of a closed folder, so it must not be translated.
        .env("LANGUAGE", "C")
}

impl Status {
    fn parse(output: &Output) -> Result<Self> {
        let warnings = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "git: {}", warnings.trim());
        let mut status = Self {
            closed_folders: warnings.lines().filter_map(closed_folder).collect(),
            ..Self::default()
        };
        for record in records(&output.stdout) {
            match record {
                [b'#', ..] => status.distance = distance(record).unwrap_or(status.distance),
                [b'!', b' ', name @ ..] => status.ignored.push(path_of(name)),
                _ => {
                    let change = change(record).context("git status printed an unknown record")?;
                    status.changes.push(change);
                }
            }
        }
        Ok(status)
    }
}

fn distance(header: &[u8]) -> Option<(usize, usize)> {
    let counts = str::from_utf8(header).ok()?.strip_prefix("# branch.ab +")?;
    let (ahead, behind) = counts.split_once(" -")?;
    Some((ahead.parse().ok()?, behind.parse().ok()?))
}

fn path_of(name: &[u8]) -> PathBuf {
    os::path_from_bytes(name.strip_suffix(b"/").unwrap_or(name))
}

fn closed_folder(warning: &str) -> Option<PathBuf> {
    let quoted = warning.strip_prefix("warning: could not open directory '")?;
    Some(quoted.rsplit_once("/': ")?.0.into())
}

/// A required filter that fails ends `git status`. This is safe here because nothing is stored.
fn filters_made_optional(checkout: &Checkout) -> Vec<String> {
    let list = checkout.git(["config", "--name-only", "--get-regexp"]);
    let keys = list.args([r"^filter\..*\.required$"]).text();
    let setting = |key| ["-c".into(), format!("{key}=false")];
    keys.unwrap_or_default().lines().flat_map(setting).collect()
}

fn change(record: &[u8]) -> Option<Change> {
    let field_count = match record.first()? {
        b'?' => 2,
        b'1' => 9,
        b'u' => 11,
        _ => return None,
    };
    let fields: Vec<_> = record.splitn(field_count, |&byte| byte == b' ').collect();
    let name = *fields.get(field_count - 1)?;
    let word = |index: usize| String::from_utf8_lossy(fields[index]).into_owned();
    let file = match (fields[0], fields[1], fields.get(2)) {
        (b"?", ..) if name.ends_with(b"/") => FileState::Nested,
        (b"?", ..) => FileState::Untracked,
        (b"u", ..) => FileState::Conflicted,
        (b"1", [_, b'A'], _) => FileState::Announced,
        (b"1", [_, b'D'], _) => FileState::Deleted,
        (_, _, Some([b'S', _, edits @ ..])) => FileState::Submodule {
            has_edits: edits != b"..",
        },
        (b"1", [_, b'.'], _) => FileState::Same,
        _ => FileState::Modified,
    };
    let is_staged = fields[0] == b"1" && matches!(fields[1], [b'A' | b'M' | b'T', _]);
    Some(Change {
        path: path_of(name),
        is_added: fields[0] == b"1" && fields[1].contains(&b'A'),
        file,
        staged: is_staged.then(|| Blob {
            mode: word(4),
            id: word(7),
        }),
    })
}
