//! Consent for a project's files to run commands or loosen a hook.
//!
//! A file that the person made is consent. One that may have come with a clone or a download needs
//! `checkrein trust`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use checkrein_base::paths::real;
use checkrein_base::{os, text};
use checkrein_git::{Checkout, records};
use serde::{Deserialize, Serialize};

use crate::state::{Folder, Record};

const RECORD: Record<Trust> = Record::new("trust");

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Trust {
    /// Repositories with their worktrees, and other directories with everything below them.
    directories: BTreeSet<PathBuf>,
    /// Files that were found to be written here, or that the person had the command make.
    made_here: BTreeSet<OwnFile>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct OwnFile {
    repository: PathBuf,
    /// Tells the repository from a later clone at the same path.
    created: Option<SystemTime>,
    path: PathBuf,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// In a repository, and untracked.
    Person,
    /// Tracked, or reached through something that is.
    Repository,
    OutsideGit,
}

/// `file` lies directly in a project's `.harness/` or `.claude/`.
pub fn has_consent(file: &Path) -> bool {
    let trust = read();
    if trust.covering(home(file)).is_some() {
        return true;
    }
    if OwnFile::new(file).is_some_and(|own| trust.made_here.contains(&own)) {
        return true;
    }
    let made_here = is_made_here(file).unwrap_or(false);
    if made_here {
        // If this cannot be stored, the question is asked again next time.
        let _ = note_own(file);
    }
    made_here
}

fn is_made_here(file: &Path) -> Result<bool> {
    if is_unpacked(&file.metadata()?) {
        return Ok(false);
    }
    match origin(file)? {
        Origin::Person => Ok(true),
        Origin::Repository => is_added_here(file),
        Origin::OutsideGit => Ok(false),
    }
}

/// Unpacking gives a file the time that the archive names, which cannot be the time that it was
/// really written here. That holds even if the archive brings a `.git` that vouches for the file.
fn is_unpacked(file: &std::fs::Metadata) -> bool {
    /// Editors write a draft and then rename it.
    const SAVING: Duration = Duration::from_secs(5);
    let (Ok(modified), Some(changed)) = (file.modified(), os::changed_at(file)) else {
        return true;
    };
    // macOS moves a file's birth back along with its time of modification.
    let born = file.created().ok().filter(|_| !cfg!(target_os = "macos"));
    modified < born.unwrap_or(changed - SAVING) || modified > changed + SAVING
}

/// Whether a tracked file got into git by the person's own `git add`: every commit that adds it, on
/// any branch, is one that this repository's reflog shows being made.
fn is_added_here(file: &Path) -> Result<bool> {
    let checkout = Checkout::discover(home(file)).context("the file's repository is gone")?;
    let inside = file.strip_prefix(&checkout.root)?;
    // What is tracked may be a link, a submodule or another spelling, and not this very file.
    let exact = checkout.git(["--literal-pathspecs", "ls-files", "--"]);
    if real(file) != file || exact.args([inside]).bytes()?.is_empty() {
        return Ok(false);
    }
    let commits_that_add = |among: &[&str]| {
        let log = checkout.git(["log", "--no-show-signature", "--format=%H %gs", "-s"]);
        let log = log.args([
            "--diff-filter=A", "--no-renames", "--no-follow", "--root", "-c",
        ]);
        let mut pathspec = std::ffi::OsString::from(":(icase,literal)");
        pathspec.push(inside);
        let log = log.args(["--ignore-missing"]).args(among).args(["--"]);
        log.args([pathspec])
            .env("GIT_LITERAL_PATHSPECS", "0")
            .text()
    };
    let reflog = commits_that_add(&["--walk-reflogs", "HEAD"])?;
    let made_here: BTreeSet<_> = (reflog.lines())
        .filter_map(|line| line.split_once(' '))
        .filter(|(_, deed)| deed.starts_with("commit") || deed.contains("(pick): "))
        .map(|(commit, _)| commit)
        .collect();
    // This spares a clone, which is asked about at every call, the walk through its history.
    let in_head = checkout.git(["--literal-pathspecs", "ls-tree", "HEAD", "--"]);
    if made_here.is_empty() && !in_head.args([inside]).output()?.stdout.is_empty() {
        return Ok(false);
    }
    let history = [
        "--branches", "--tags", "--remotes", "HEAD", "ORIG_HEAD", "FETCH_HEAD",
    ];
    let all = commits_that_add(&[&["--full-history"], &history[..]].concat())?;
    let mut commits = reflog
        .lines()
        .chain(all.lines())
        .filter_map(|line| line.split(' ').next());
    Ok(commits.all(|commit| commit.is_empty() || made_here.contains(commit)))
}

/// Gives the same consent to hooks whose `XDG_STATE_HOME` is `state_home`.
pub fn copy_to(state_home: &Path) -> Result<()> {
    let copy = Folder::user_below(state_home);
    os::create_private_dir(copy.path())?;
    copy.write(&RECORD, &read())
}

/// Remembers that the person made `file`, which outside git nothing else can show.
pub fn note_own(file: &Path) -> Result<()> {
    let own = OwnFile::new(file).context("the file's project is gone")?;
    change(|trust| {
        trust.made_here.retain(|own| own.repository.exists());
        trust.made_here.insert(own);
    })
}

/// Where `file`, directly in a project's `.harness/` or `.claude/`, came from.
pub fn origin(file: &Path) -> Result<Origin> {
    // Below a home directory under git, a download is untracked too.
    let checkout = Checkout::discover(home(file));
    let Some(checkout) =
        checkout.filter(|checkout| !checkout.is_home() || checkout.root == home(file))
    else {
        return Ok(Origin::OutsideGit);
    };
    // A folder that git ignores may hold a download, in which everything is untracked.
    if home(file) != checkout.root && checkout.ignores(home(file))? {
        return Ok(Origin::OutsideGit);
    }
    // The resolved path is where a link leads, and how a file system that folds names spells it.
    for path in [file, &real(file)] {
        if let Ok(inside) = path.strip_prefix(&checkout.root)
            && is_tracked(&checkout, inside)?
        {
            return Ok(Origin::Repository);
        }
    }
    Ok(Origin::Person)
}

/// Whether git has `path`, or a link or submodule on the way to it, in any letter case.
fn is_tracked(checkout: &Checkout, path: &Path) -> Result<bool> {
    let top = path.iter().next().context("the file has no name")?;
    let mut pathspec = std::ffi::OsString::from(":(icase,literal)");
    pathspec.push(top);
    // Git is asked, because libgit2 would double the size of every hook.
    let staged = checkout.git(["ls-files", "-z", "--"]).args([&pathspec]);
    let mut listed = staged.env("GIT_LITERAL_PATHSPECS", "0").bytes()?;
    // Emptying the index for a moment, as people do to apply .gitignore anew, makes no file theirs.
    listed.extend(committed_below(checkout, Path::new(top))?);
    let path = folded(path);
    Ok(records(&listed).any(|entry| path.starts_with(folded(&os::path_from_bytes(entry)))))
}

/// What HEAD has at or below `top`, in any letter case. No other folder of a large tree is read.
fn committed_below(checkout: &Checkout, top: &Path) -> Result<Vec<u8>> {
    let list = || checkout.git(["ls-tree", "-z", "--name-only"]);
    let has_no_commit = || {
        let head = checkout.git(["rev-parse", "-q", "--verify", "HEAD"]);
        head.output().is_ok_and(|ran| ran.status.code() == Some(1))
    };
    let names = match list().args(["HEAD"]).bytes() {
        Err(_) if has_no_commit() => Vec::new(),
        names => names?,
    };
    let names = records(&names).map(os::path_from_bytes);
    let alike: Vec<_> = names.filter(|name| folded(name) == folded(top)).collect();
    if alike.is_empty() {
        return Ok(Vec::new());
    }
    list().args(["-r", "HEAD", "--"]).args(alike).bytes()
}

fn folded(path: &Path) -> PathBuf {
    path.to_string_lossy().to_lowercase().into()
}

/// What to tell the person about a file without consent.
pub fn remedy(file: &Path) -> String {
    format!(
        "{} may have come with a clone or a download, so it cannot run commands or loosen a hook. \
         Read it, and if you agree with it, run `checkrein trust` in {}",
        text::path(file),
        text::path(home(file)),
    )
}

/// Trusts `directory`, or the whole repository if it lies in one. Returns what was trusted.
pub fn grant(directory: &Path) -> Result<PathBuf> {
    let scope = scope(directory);
    change(|trust| trust.directories.insert(scope.clone()))?;
    Ok(scope)
}

/// Withdraws all consent at or below `directory`, or its repository. Returns whether there was any.
pub fn revoke(directory: &Path) -> Result<bool> {
    let scope = scope(directory);
    change(|trust| {
        let before = trust.directories.len() + trust.made_here.len();
        trust
            .directories
            .retain(|trusted| !trusted.starts_with(&scope));
        trust
            .made_here
            .retain(|own| !own.repository.starts_with(&scope));
        before > trust.directories.len() + trust.made_here.len()
    })
}

/// The trusted directory that covers `directory`.
pub fn covering(directory: &Path) -> Option<PathBuf> {
    read().covering(directory)
}

pub fn directories() -> BTreeSet<PathBuf> {
    read().directories
}

impl Trust {
    fn covering(&self, directory: &Path) -> Option<PathBuf> {
        if self.directories.is_empty() {
            return None;
        }
        let own = scope(directory);
        // Trust in a repository does not pass to a stranger's clone inside it.
        let covers = |trusted: &&PathBuf| {
            let is_repository = || {
                Checkout::discover(trusted)
                    .is_some_and(|checkout| checkout.root == **trusted && !checkout.is_home())
            };
            own == **trusted || own.starts_with(trusted) && !is_repository()
        };
        self.directories.iter().find(covers).cloned()
    }
}

impl OwnFile {
    fn new(file: &Path) -> Option<Self> {
        let (root, repository) = match Checkout::discover(home(file)) {
            Some(checkout) => (checkout.root, checkout.common_dir),
            None => (home(file).to_owned(), home(file).to_owned()),
        };
        Some(Self {
            path: file.strip_prefix(root).ok()?.to_owned(),
            created: repository.metadata().ok()?.created().ok(),
            repository,
        })
    }
}

fn scope(directory: &Path) -> PathBuf {
    let directory = real(directory);
    match Checkout::discover(&directory) {
        // A home directory under git holds other people's projects too.
        Some(checkout) if checkout.is_home() => directory,
        Some(checkout) if checkout.is_linked_worktree() => checkout
            .main_root()
            .unwrap_or(&checkout.common_dir)
            .to_owned(),
        Some(checkout) => checkout.root,
        None => directory,
    }
}

pub(crate) fn home(file: &Path) -> &Path {
    file.ancestors().nth(2).unwrap_or(file)
}

fn read() -> Trust {
    Folder::user()
        .and_then(|state| state.read(&RECORD))
        .unwrap_or_default()
}

fn change<T>(edit: impl FnOnce(&mut Trust) -> T) -> Result<T> {
    Folder::user()?.update(&RECORD, edit)
}
