//! What a repository holds that is saved nowhere else. Git is asked only when a call could lose some of it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use checkrein_git::{Checkout, records};

use crate::effects::git::settings::runs_program;

/// A line of `git status`.
#[derive(Debug, Clone)]
pub struct Entry {
    pub path: PathBuf,
    index: u8,
    work_tree: u8,
}

impl Entry {
    pub fn is_ignored(&self) -> bool {
        self.index == b'!'
    }

    pub fn is_untracked(&self) -> bool {
        self.index == b'?'
    }

    pub fn submodule(&self) -> Option<Checkout> {
        let is_tracked_folder = !self.is_ignored() && !self.is_untracked() && self.path.is_dir();
        let checkout = is_tracked_folder.then(|| Checkout::discover(&self.path))??;
        (checkout.root == self.path).then_some(checkout)
    }

    /// The file differs from the index. A deletion or a conflict holds nothing that git cannot make again.
    pub fn is_unstaged(&self) -> bool {
        matches!(self.work_tree, b'M' | b'T') || (self.index, self.work_tree) == (b' ', b'A')
    }

    pub fn is_changed(&self) -> bool {
        self.is_unstaged()
            || (matches!(self.index, b'M' | b'T' | b'A' | b'R' | b'C')
                && !matches!(self.work_tree, b'A' | b'U'))
    }
}

/// What the line itself has done to a checkout so far.
#[derive(Debug, Clone, Default)]
pub struct Progress {
    /// The branch that it has switched to.
    pub branch: Option<String>,
    pub aliases: HashMap<String, String>,
    pub staged: bool,
    pub changes_saved: bool,
    pub untracked_saved: bool,
    pub stashed: bool,
    pub unstashed: bool,
    pub committed: bool,
    pub head_kept: bool,
}

type Status = Option<Rc<Vec<Entry>>>;

#[derive(Default)]
pub struct Repositories {
    roots: Vec<PathBuf>,
    statuses: RefCell<HashMap<(PathBuf, Vec<String>), Status>>,
    pub progress: HashMap<PathBuf, Progress>,
}

impl Repositories {
    pub fn new(roots: &[PathBuf]) -> Self {
        Self {
            roots: roots.to_vec(),
            ..Self::default()
        }
    }

    /// Looking at files runs the repository's filters. A call that nobody has approved yet must not start those of a
    /// repository that was, say, unpacked from a download.
    pub fn is_safe_to_ask(&self, checkout: &Checkout) -> bool {
        let is_own = self
            .roots
            .iter()
            .filter_map(|root| Checkout::discover(root))
            .any(|own| own.common_dir == checkout.common_dir);
        let filters = || {
            checkout
                .git([
                    "config", "--local", "--includes", "--get-regexp", r"^filter\.",
                ])
                .output()
                .ok()
        };
        is_own
            || filters().is_some_and(|listed| {
                let listed = String::from_utf8_lossy(&listed.stdout);
                !listed
                    .lines()
                    .filter_map(|line| line.split_once(' '))
                    .any(|(key, value)| runs_program(key, value))
            })
    }

    /// The whole work tree's. `None` if git cannot tell.
    pub fn status(&self, checkout: &Checkout) -> Status {
        self.status_of(checkout, &checkout.root, &[])
    }

    /// Of the pathspecs, as git reads them in `directory`.
    pub fn status_of(&self, checkout: &Checkout, directory: &Path, pathspecs: &[String]) -> Status {
        let ask = || {
            if !self.is_safe_to_ask(checkout) {
                return None;
            }
            let git = checkout.git(["-C".as_ref(), directory.as_os_str()]);
            let options = [
                "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all",
                "--ignored=matching", "--",
            ];
            let output = git.args(options).args(pathspecs).bytes().ok()?;
            let entry = |record: &[u8]| {
                Some(Entry {
                    path: checkout
                        .root
                        .join(&*String::from_utf8_lossy(record.get(3..)?)),
                    index: record[0],
                    work_tree: record[1],
                })
            };
            Some(Rc::new(records(&output).filter_map(entry).collect()))
        };
        self.statuses
            .borrow_mut()
            .entry((directory.to_owned(), pathspecs.to_vec()))
            .or_insert_with(ask)
            .clone()
    }

    pub fn progress(&self, checkout: &Checkout) -> Progress {
        self.progress
            .get(&checkout.root)
            .cloned()
            .unwrap_or_default()
    }

    /// Whether the entry will still be uncommitted at this point of the line.
    pub fn is_unsaved(&self, checkout: &Checkout, entry: &Entry) -> bool {
        // A stash or a commit out here takes nothing from inside a submodule.
        let progress = self.progress(entry.submodule().as_ref().unwrap_or(checkout));
        (entry.is_changed() && !progress.changes_saved)
            || (entry.is_untracked() && !progress.untracked_saved)
    }

    /// Whether the file is new or changed in a repository, or else is in a temporary directory.
    pub fn is_uncommitted(&self, file: &Path) -> bool {
        let file = super::target::real(file);
        match Checkout::discover(&file) {
            Some(checkout) => self.status(&checkout).is_none_or(|status| {
                status
                    .iter()
                    .any(|entry| entry.path == file && !entry.is_ignored())
            }),
            None => file.starts_with(super::target::real(&std::env::temp_dir())),
        }
    }
}

/// The lines that a git command prints. `None` if it fails.
pub fn lines(checkout: &Checkout, arguments: &[&str]) -> Option<Vec<String>> {
    let text = checkout
        .git(["-c", "core.quotePath=false"])
        .args(arguments)
        .text()
        .ok()?;
    Some(text.lines().map(str::to_owned).collect())
}

/// The roots of the repository's linked worktrees.
pub fn linked_worktrees(checkout: &Checkout) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(checkout.common_dir.join("worktrees"))
        .into_iter()
        .flatten()
        .flatten();
    let root = |entry: std::fs::DirEntry| {
        let link = std::fs::read_to_string(entry.path().join("gitdir")).ok()?;
        Some(super::target::real(
            entry.path().join(link.trim_end()).parent()?,
        ))
    };
    entries.filter_map(root).collect()
}
