//! What `git status` says, whatever the user's settings would hide.

use std::path::PathBuf;

use anyhow::{Context, Result};
use checkrein_runtime::checkout::{Checkout, records};
use checkrein_runtime::os;

#[derive(Debug, Clone)]
pub struct Change {
    /// From the root of the work tree.
    pub path: PathBuf,
    pub file: FileState,
    /// Set when the index differs from HEAD and holds the path.
    pub staged: Option<Blob>,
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

/// One entry per file. In a home directory under git, untracked files are not looked for.
pub fn changes(checkout: &Checkout) -> Result<Vec<Change>> {
    let untracked = if checkout.is_home() { "-uno" } else { "-uall" };
    let status = |settings: &[String]| {
        let options = [
            "--porcelain=v2",
            "-z",
            "--no-renames",
            "--ignore-submodules=none",
        ];
        (checkout
            .git(settings)
            .args(["status", untracked])
            .args(options))
        .bytes()
    };
    let output = status(&[]).or_else(|_| status(&filters_made_optional(checkout)))?;
    (records(&output).filter(|record| !record.starts_with(b"#")))
        .map(|record| parse(record).context("git status printed an unknown record"))
        .collect()
}

/// A required filter that fails ends `git status`. This is safe here because nothing is stored.
fn filters_made_optional(checkout: &Checkout) -> Vec<String> {
    let keys = [
        "config",
        "--name-only",
        "--get-regexp",
        r"^filter\..*\.required$",
    ];
    let keys = checkout.git(keys).text().unwrap_or_default();
    (keys
        .lines()
        .flat_map(|key| ["-c".into(), format!("{key}=false")]))
    .collect()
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
        path: os::path_from_bytes(name.strip_suffix(b"/").unwrap_or(name)),
        file,
        staged: is_staged.then(|| Blob {
            mode: word(4),
            id: word(7),
        }),
    })
}
