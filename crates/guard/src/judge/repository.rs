//! What a repository holds that is saved nowhere else. Git is asked only when a call could lose some of it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use checkrein_git::Checkout;
use checkrein_git::status::{self, FileState};
use checkrein_shell::hole;

use super::target::{Target, real};
use crate::effects::Action;
use crate::effects::git::settings::runs_program;

/// A file or folder that differs from the last commit.
#[derive(Debug, Clone)]
pub struct Entry {
    pub path: PathBuf,
    state: State,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum State {
    Ignored,
    Untracked,
    /// The file differs from the index.
    Unstaged,
    Staged,
    /// A deletion or a conflict, which holds nothing that git cannot make again.
    Repeatable,
}

impl Entry {
    pub fn is_ignored(&self) -> bool {
        self.state == State::Ignored
    }

    pub fn is_untracked(&self) -> bool {
        self.state == State::Untracked
    }

    pub fn is_unstaged(&self) -> bool {
        self.state == State::Unstaged
    }

    pub fn is_changed(&self) -> bool {
        matches!(self.state, State::Unstaged | State::Staged)
    }

    pub fn submodule(&self) -> Option<Checkout> {
        let is_tracked_folder = self.is_changed() && self.path.is_dir();
        is_tracked_folder.then(|| checkout_at(&self.path))?
    }
}

/// What the line itself has done to a checkout so far.
#[derive(Debug, Clone, Default)]
pub struct Progress {
    /// The branch that it has switched to.
    pub branch: Option<String>,
    pub aliases: HashMap<String, String>,
    /// Where every change is in the index.
    pub staged: Covered,
    /// Where a commit or a stash has the changes to tracked files.
    pub changes_saved: Covered,
    pub untracked_saved: Covered,
    pub stashed: bool,
    /// A stash has been applied, so there may be changes that git does not show yet.
    pub unstashed: bool,
    pub committed: bool,
    /// Commits of the branch have been replaced.
    pub rewritten: bool,
    /// A new branch or tag holds the current commit.
    pub head_kept: bool,
    /// Other commits that one holds.
    pub kept: Vec<String>,
}

/// Files, and folders with all that is in them.
#[derive(Debug, Clone, Default)]
pub struct Covered(Vec<PathBuf>);

impl Covered {
    pub fn has(&self, path: &Path) -> bool {
        self.0.iter().any(|covered| path.starts_with(covered))
    }
}

/// `None` if git cannot tell.
type Status = Option<Rc<[Entry]>>;

#[derive(Default)]
pub struct Repositories {
    roots: Vec<PathBuf>,
    /// By directory and pathspecs.
    statuses: RefCell<HashMap<(PathBuf, Vec<String>), Status>>,
    progress: HashMap<PathBuf, Progress>,
}

impl Repositories {
    pub fn new(roots: &[PathBuf]) -> Self {
        Self {
            roots: roots.to_vec(),
            ..Self::default()
        }
    }

    /// What a change to the target would reach. `None` if git cannot tell.
    pub fn at(&self, checkout: &Checkout, target: &Target, recursive: bool) -> Option<Vec<Entry>> {
        let reached = |entry: &Entry| {
            let holds_target = target.known.starts_with(&entry.path);
            let is_reached = if target.is_exact() {
                holds_target || entry.path.starts_with(&target.path)
            } else {
                target.may_be(&entry.path, recursive)
            };
            // Git names an ignored folder, and not what is in it.
            let path = if holds_target && entry.is_ignored() {
                &target.path
            } else {
                &entry.path
            };
            is_reached.then(|| Entry {
                path: path.clone(),
                ..*entry
            })
        };
        Some(
            self.status(checkout, &checkout.root, Vec::new())?
                .iter()
                .filter_map(reached)
                .collect(),
        )
    }

    /// What the pathspecs select, as git reads them in `directory`. `None` if git cannot tell.
    pub fn within(
        &self,
        checkout: &Checkout,
        directory: &Path,
        pathspecs: &[String],
    ) -> Option<Vec<Entry>> {
        let any_depth = format!("{}/", hole::ANY_DEPTH);
        let given = pathspecs.iter().filter(|pathspec| !pathspec.is_empty());
        let patterns = given.map(|pathspec| {
            pathspec
                .replace(&any_depth, "*")
                .replace(hole::is_hole, "*")
        });
        Some(
            self.status(checkout, directory, patterns.collect())?
                .to_vec(),
        )
    }

    fn status(&self, checkout: &Checkout, directory: &Path, pathspecs: Vec<String>) -> Status {
        let mut statuses = self.statuses.borrow_mut();
        let status = statuses.entry((directory.to_owned(), pathspecs));
        let ask = |(_, pathspecs): &(_, Vec<String>)| {
            self.is_safe_to_ask(checkout)
                .then(|| read_status(checkout, directory, pathspecs))?
        };
        status.or_insert_with_key(ask).clone()
    }

    /// Looking at files runs the repository's filters. A call that nobody has approved yet must not start those of a
    /// repository that was, say, unpacked from a download.
    fn is_safe_to_ask(&self, checkout: &Checkout) -> bool {
        let mut own = self
            .roots
            .iter()
            .filter_map(|root| Checkout::discover(root));
        if own.any(|own| own.common_dir == checkout.common_dir) {
            return true;
        }
        let filters = checkout.git([
            "config", "--local", "--includes", "--get-regexp", r"^filter\.",
        ]);
        filters.output().is_ok_and(|filters| {
            let filters = String::from_utf8_lossy(&filters.stdout);
            let mut settings = filters.lines().filter_map(|line| line.split_once(' '));
            !settings.any(|(key, value)| runs_program(key, value))
        })
    }

    pub fn progress(&self, checkout: &Checkout) -> Progress {
        self.progress
            .get(&checkout.root)
            .cloned()
            .unwrap_or_default()
    }

    pub fn progress_mut(&mut self, checkout: &Checkout) -> &mut Progress {
        self.progress.entry(checkout.root.clone()).or_default()
    }

    /// Takes note of an action, for the commands that follow in the line.
    pub fn advance(&mut self, checkout: &Checkout, directory: &Path, action: &Action) {
        let progress = self.progress_mut(checkout);
        let named = |pathspecs: &[String]| match pathspecs {
            [] => vec![checkout.root.clone()],
            // One of these may leave out a part of what the others name.
            _ if pathspecs.iter().any(|word| word.starts_with(':')) => Vec::new(),
            _ => Vec::from_iter(
                pathspecs
                    .iter()
                    .map(|word| checkrein_shell::paths::normalize(&directory.join(word))),
            ),
        };
        match action {
            Action::DefineAlias(name, expansion) => {
                progress.aliases.insert(name.clone(), expansion.clone());
            }
            Action::Checkout(word) if word != "-" && !directory.join(word).exists() => {
                progress.branch = Some(word.clone())
            }
            Action::Stash {
                paths, untracked, ..
            } => {
                progress.changes_saved.0.extend(named(paths));
                if *untracked {
                    progress.untracked_saved.0.extend(named(paths));
                }
            }
            Action::Unstash => {
                (progress.changes_saved, progress.untracked_saved) = Default::default();
                progress.unstashed = true;
            }
            Action::DropStash => progress.unstashed = false,
            Action::Stage(paths) => progress.staged.0.extend(named(paths)),
            Action::Commit { all } => {
                progress
                    .changes_saved
                    .0
                    .extend(all.then(|| checkout.root.clone()));
                progress
                    .changes_saved
                    .0
                    .extend_from_slice(&progress.staged.0);
                progress
                    .untracked_saved
                    .0
                    .extend_from_slice(&progress.staged.0);
                (progress.committed, progress.head_kept) = (true, false);
            }
            Action::KeepHead => progress.head_kept = true,
            Action::Keep(commit) if hole::is_known(commit) => progress.kept.push(commit.clone()),
            Action::StartBranch(name) => {
                (progress.branch, progress.head_kept) = (Some(name.clone()), true)
            }
            Action::RewriteHead => progress.rewritten = true,
            _ => {}
        }
    }

    /// Whether the entry will still be uncommitted at this point of the line.
    pub fn is_unsaved(&self, checkout: &Checkout, entry: &Entry) -> bool {
        // A stash or a commit out here takes nothing from inside a submodule.
        let progress = self.progress(entry.submodule().as_ref().unwrap_or(checkout));
        (entry.is_changed() && !progress.changes_saved.has(&entry.path))
            || (entry.is_untracked() && !progress.untracked_saved.has(&entry.path))
    }

    /// Whether the file is new or changed in a repository, or else is in a temporary directory.
    pub fn is_uncommitted(&self, file: &Path) -> bool {
        let file = real(file);
        let Some(checkout) = Checkout::discover(&file) else {
            return file.starts_with(real(&std::env::temp_dir()));
        };
        let entries = self.at(&checkout, &Target::new(file.clone()), false);
        entries.is_none_or(|entries| {
            entries
                .iter()
                .any(|entry| entry.path == file && !entry.is_ignored())
        })
    }
}

fn read_status(checkout: &Checkout, directory: &Path, pathspecs: &[String]) -> Status {
    let status = status::read_within(checkout, directory, pathspecs).ok()?;
    let changes = status.changes.into_iter().map(|change| {
        let state = match change.file {
            FileState::Untracked | FileState::Nested => State::Untracked,
            FileState::Modified | FileState::Announced | FileState::Submodule { .. } => {
                State::Unstaged
            }
            FileState::Same | FileState::Deleted if change.staged.is_some() => State::Staged,
            FileState::Same | FileState::Deleted | FileState::Conflicted => State::Repeatable,
        };
        (change.path, state)
    });
    let ignored = status
        .ignored
        .into_iter()
        .map(|path| (path, State::Ignored));
    let entry = |(path, state)| Entry {
        path: checkout.root.join::<PathBuf>(path),
        state,
    };
    Some(changes.chain(ignored).map(entry).collect())
}

pub fn paths(entries: &[Entry]) -> Vec<PathBuf> {
    entries.iter().map(|entry| entry.path.clone()).collect()
}

/// `path` from the top of the checkout.
pub fn inside<'a>(checkout: &Checkout, path: &'a Path) -> &'a Path {
    path.strip_prefix(&checkout.root).unwrap_or(path)
}

/// The lines that git prints for these groups of arguments. `None` if it fails.
pub fn lines(checkout: &Checkout, arguments: &[&[&str]]) -> Option<Vec<String>> {
    let git = checkout.git(["-c", "core.quotePath=false"]);
    let text = git.args(arguments.concat()).text().ok()?;
    Some(text.lines().map(str::to_owned).collect())
}

/// Whether the checkout holds its repository, and that has commits which no remote does.
pub fn is_only_clone(checkout: &Checkout) -> bool {
    let unpushed = ["rev-list", "-1", "--branches", "--not", "--remotes"];
    !checkout.is_linked_worktree()
        && checkout.superproject().is_none()
        && lines(checkout, &[&unpushed]) != Some(Vec::new())
}

/// Those whose folders are still there.
pub fn linked_worktrees(checkout: &Checkout) -> Vec<Checkout> {
    let worktrees = checkout.worktrees().into_iter();
    let checkouts = worktrees.filter_map(|worktree| checkout_at(&real(&worktree.root)));
    checkouts.filter(Checkout::is_linked_worktree).collect()
}

fn checkout_at(root: &Path) -> Option<Checkout> {
    Checkout::discover(root).filter(|checkout| checkout.root == root)
}
