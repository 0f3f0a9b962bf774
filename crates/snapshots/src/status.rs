//! What `git status` says, whatever the user's settings would hide.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use checkrein_base::os;
use checkrein_git::{Checkout, records};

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
    Deleted,
    Untracked,
    /// An untracked repository or worktree.
    Nested,
    Submodule {
        has_edits: bool,
    },
}

/// A tree entry, in git's own spelling.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Blob {
    pub mode: String,
    pub id: String,
}

pub(crate) struct Status {
    pub changes: Vec<Change>,
    /// Files, and folders as a whole.
    pub ignored: Vec<PathBuf>,
    /// Folders that git could not look into, so that nothing is known of their files.
    pub closed_folders: Vec<PathBuf>,
}

/// One entry per file. In a home directory under git, untracked files are not looked for.
pub fn changes(checkout: &Checkout) -> Result<Vec<Change>> {
    Ok(read(checkout)?.changes)
}

pub(crate) fn read(checkout: &Checkout) -> Result<Status> {
    run(checkout, &[]).or_else(|_| run(checkout, &filters_made_optional(checkout)))
}

fn run(checkout: &Checkout, settings: &[String]) -> Result<Status> {
    let untracked = if checkout.is_home() {
        ["-uno", "--ignored=no"]
    } else {
        ["-uall", "--ignored=matching"]
    };
    let output = checkout
        .git(settings)
        .args(["status", "--porcelain=v2", "-z"])
        .args(untracked)
        .args(["--no-renames", "--ignore-submodules=none"])
        // Only a warning tells of a closed folder, so it must not be translated.
        .env("LANGUAGE", "C")
        .output()?;
    let warnings = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "git: {}", warnings.trim());
    let changes: Option<_> = records(&output.stdout)
        .filter(|record| !record.starts_with(b"#") && !record.starts_with(b"!"))
        .map(parse)
        .collect();
    Ok(Status {
        changes: changes.context("git status printed an unknown record")?,
        ignored: records(&output.stdout)
            .filter_map(|record| record.strip_prefix(b"! "))
            .map(path_of)
            .collect(),
        closed_folders: warnings.lines().filter_map(closed_folder).collect(),
    })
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

fn parse(record: &[u8]) -> Option<Change> {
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
        // `git add -N` stores nothing, so the file is as new to git as any other.
        (b"?", ..) | (b"1", [_, b'A'], _) => FileState::Untracked,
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
