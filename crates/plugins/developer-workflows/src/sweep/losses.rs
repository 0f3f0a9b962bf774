//! Everything that would be lost with a worktree.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use checkrein_base::{classes, os, text};
use checkrein_git::{Checkout, Git, Worktree, records, status};
use checkrein_runtime::Result;

use super::is_host_branch;

/// What git keeps for one worktree alone, and what each means.
const OWN_STATE: &[(&str, &str)] = &[
    ("MERGE_HEAD", "a merge is under way"),
    ("rebase-merge", "a rebase is under way"),
    ("rebase-apply", "a rebase is under way"),
    ("CHERRY_PICK_HEAD", "a cherry-pick is under way"),
    ("REVERT_HEAD", "a revert is under way"),
    ("sequencer", "a cherry-pick or a revert is under way"),
    ("BISECT_LOG", "a bisection is under way"),
    ("modules", "it has submodules, with commits of their own"),
];

/// Filters that give the file back whole on checkout.
const LOSSLESS_FILTERS: &[&str] = &["lfs", "git-crypt", "crypt"];
/// As deep as `node_modules/@scope/package`.
const DEEPEST_REPOSITORY: usize = 2;
const MOST_COMPARED_BYTES: u64 = 1 << 20;

pub struct Tree<'a> {
    repository: &'a Checkout,
    git_dir: &'a Path,
    /// `None` when its folder is gone.
    files: Option<Checkout>,
    pub branch: Option<String>,
}

impl<'a> Tree<'a> {
    pub fn open(repository: &'a Checkout, worktree: &'a Worktree, is_gone: bool) -> Result<Self> {
        let files = Checkout::discover(&worktree.root)
            .filter(|checkout| checkout.git_dir == worktree.git_dir);
        ensure!(
            is_gone || files.is_some(),
            "its folder is no longer this worktree"
        );
        let mut tree = Self {
            repository,
            git_dir: &worktree.git_dir,
            files,
            branch: None,
        };
        let head = tree.git(["symbolic-ref", "-q", "HEAD"]).text().ok();
        tree.branch = head.and_then(|head| Some(head.strip_prefix("refs/heads/")?.to_owned()));
        Ok(tree)
    }

    /// The first reason to keep it, other than the commits that lead to its HEAD.
    pub fn loss(&self, main: &Path) -> Result<Option<String>> {
        if let Some((_, meaning)) = OWN_STATE
            .iter()
            .find(|state| self.git_dir.join(state.0).exists())
        {
            return Ok(Some((*meaning).into()));
        }
        let found = |what: &str, paths: Vec<PathBuf>| {
            let names = text::list(paths.iter().map(|path| text::path(path)), 3);
            (!paths.is_empty()).then(|| format!("it has {what} ({names})"))
        };
        let in_files = match &self.files {
            Some(files) => {
                let status = status::read(files)?;
                let changed = status.changes.into_iter().map(|change| change.path);
                found("uncommitted files", changed.collect())
                    .or(found("content that a git filter strips", stripped(files)?))
                    .or(found(
                        "ignored files",
                        that_matter(status.ignored, files, main),
                    ))
                    .or(found(
                        "files that git is told not to check",
                        unchecked(files)?,
                    ))
            }
            None => {
                let staged =
                    self.git(["diff-index", "--cached", "--name-only", "-z", "HEAD", "--"]);
                found(
                    "staged files",
                    records(&staged.bytes()?).map(os::path_from_bytes).collect(),
                )
            }
        };
        match in_files {
            None => self.commits_left_behind(),
            loss => Ok(loss),
        }
    }

    pub fn other_branch_with_head(&self) -> Result<Option<String>> {
        let branches = self.other_branches(&["--contains", "HEAD"])?;
        let short = |name: &String| name.splitn(3, '/').last().map(text::one_line);
        Ok(branches.first().and_then(short))
    }

    pub fn own_commits(&self) -> Result<usize> {
        let others = self.other_branches(&[])?.into_iter();
        let input: String = others.map(|name| format!("^{name}\n")).collect();
        let count = self.git(["rev-list", "--count", "--stdin", "HEAD", "--"]);
        Ok(count.input(input).text()?.parse()?)
    }

    /// Those that will last: not the host's own, which a sweep deletes, nor snapshots, which expire.
    fn other_branches(&self, filter: &[&str]) -> Result<Vec<String>> {
        let listed = self.git([
            "for-each-ref",
            "--format=%(if)%(symref)%(then)%(else)%(refname)%(end)",
        ]);
        let listed = listed
            .args(filter)
            .args(["refs/heads", "refs/remotes"])
            .text()?;
        let lasts = |name: &&str| match name.strip_prefix("refs/heads/") {
            Some(name) => {
                Some(name) != self.branch.as_deref()
                    && !is_host_branch(name)
                    && !name.starts_with("auto-save/")
            }
            None => !name.is_empty(),
        };
        Ok(listed.lines().filter(lasts).map(str::to_owned).collect())
    }

    /// Commits that only this worktree's own refs hold, or that a checkout, a reset or a rebase left in its
    /// reflog. Those that an amend replaced live on in their successors.
    fn commits_left_behind(&self) -> Result<Option<String>> {
        let own_refs = self.git(["for-each-ref", "--format=%(objectname)", "refs/worktree"]);
        let mut tips: Vec<_> = own_refs.text()?.lines().map(str::to_owned).collect();
        let reflog = self.git([
            "log", "-g", "--no-show-signature", "--format=%H %gs", "HEAD", "--",
        ]);
        let reflog = reflog.text()?;
        let moves: Vec<_> = reflog
            .lines()
            .filter_map(|line| line.split_once(' '))
            .collect();
        for pair in moves.windows(2) {
            if pair[0].1.starts_with("checkout:") || pair[0].1.starts_with("reset:") {
                tips.push(pair[1].0.to_owned());
            } else if pair[0].1.contains(" (start): ") {
                tips.extend(self.dropped_by_rebase(pair[1].0)?);
            }
        }
        let mut input: String = tips.iter().map(|tip| format!("{tip}\n")).collect();
        input.extend(
            self.other_branches(&[])?
                .iter()
                .map(|name| format!("^{name}\n")),
        );
        let lost = self.git([
            "rev-list", "--abbrev-commit", "-1", "--stdin", "^HEAD", "--",
        ]);
        let lost = lost.input(input).text()?;
        Ok((!lost.is_empty())
            .then(|| format!("only its reflog or its own refs hold commit {lost}")))
    }

    /// A commit below `tip` whose change HEAD does not have.
    fn dropped_by_rebase(&self, tip: &str) -> Result<Option<String>> {
        let unmatched = self.git([
            "rev-list", "-1", "--cherry-pick", "--right-only", "--no-merges",
        ]);
        let found = unmatched.args([&format!("HEAD...{tip}"), "--"]).text()?;
        Ok(Some(found).filter(|commit| !commit.is_empty()))
    }

    /// Git with this worktree's HEAD and index, whether or not its folder is there.
    fn git<const N: usize>(&self, arguments: [&str; N]) -> Git {
        self.repository.git(arguments).env("GIT_DIR", self.git_dir)
    }
}

fn that_matter(ignored: Vec<PathBuf>, files: &Checkout, main: &Path) -> Vec<PathBuf> {
    let matters = |path: &PathBuf| {
        let here = files.root.join(path);
        let is_cache = |folder: &Path| {
            folder != "" && files.root.join(folder).join(classes::CACHE_MARK).is_file()
        };
        if classes::is_in_by_product(path, false) || path.ancestors().any(is_cache) {
            holds_repository(&here, DEEPEST_REPOSITORY)
        } else {
            !is_copy(&here, &main.join(path))
        }
    };
    ignored.into_iter().filter(matters).collect()
}

/// People clone a dependency in place to work on it.
fn holds_repository(folder: &Path, depth: usize) -> bool {
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    !folder.is_symlink()
        && entries.any(|entry| {
            entry.file_name() == ".git" || (depth > 0 && holds_repository(&entry.path(), depth - 1))
        })
}

/// `git status` shows nothing that a filter strips, such as a notebook's output.
fn stripped(files: &Checkout) -> Result<Vec<PathBuf>> {
    let lossless = LOSSLESS_FILTERS
        .iter()
        .map(|name| format!(":(exclude,attr:filter={name})"));
    let list = files.git(["ls-files", "-z", "--", ":(exclude,attr:!filter)"]);
    let mut paths: Vec<_> = records(&list.args(lossless).bytes()?)
        .map(os::path_from_bytes)
        .collect();
    paths.retain(|path| {
        let stored = files.git(["cat-file", "--filters", &format!(":0:{}", path.display())]);
        fs_err::read(files.root.join(path)).is_ok_and(|here| stored.bytes().ok() != Some(here))
    });
    Ok(paths)
}

/// The host copies some ignored files, such as `.env`, into each worktree.
fn is_copy(file: &Path, original: &Path) -> bool {
    let content = |path: &Path| {
        let metadata = path.symlink_metadata().ok()?;
        (metadata.is_file() && metadata.len() <= MOST_COMPARED_BYTES)
            .then(|| fs_err::read(path).ok())?
    };
    content(file).is_some_and(|bytes| Some(bytes) == content(original))
}

/// `git status` shows no edit to a file marked assume-unchanged or skip-worktree.
fn unchecked(files: &Checkout) -> Result<Vec<PathBuf>> {
    let listed = files.git(["ls-files", "-v", "-z"]).bytes()?;
    let marked = records(&listed).filter(|record| !record.starts_with(b"H "));
    let paths = marked.filter_map(|record| Some(os::path_from_bytes(record.get(2..)?)));
    Ok(paths
        .filter(|path| files.root.join(path).exists())
        .collect())
}
