//! A git work tree, and the one way that checkrein runs git in it.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, ensure};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checkout {
    pub root: PathBuf,
    pub git_dir: PathBuf,
    /// The repository that all its worktrees share.
    pub common_dir: PathBuf,
}

impl Checkout {
    /// The nearest work tree at or above `directory`. Only a `.git` entry makes one, because a
    /// clone can hold a bare repository but never that.
    pub fn discover(directory: &Path) -> Option<Self> {
        directory.ancestors().find_map(Self::at)
    }

    /// The same, less a home directory under git, which is no project's work tree.
    pub fn of_project(directory: &Path) -> Option<Self> {
        Self::discover(directory).filter(|checkout| !checkout.is_home())
    }

    fn at(root: &Path) -> Option<Self> {
        let entry = root.join(".git");
        // Starting libgit2 is a large share of an idle hook's time, so the plain case skips it.
        let (git_dir, common_dir) = if entry.metadata().ok()?.is_dir() {
            entry
                .join("HEAD")
                .exists()
                .then(|| (entry.clone(), entry))?
        } else {
            let repository = open(root).ok()?;
            let real = |path| dunce::canonicalize(path).ok();
            (real(repository.path())?, real(repository.commondir())?)
        };
        Some(Self {
            root: root.to_owned(),
            git_dir,
            common_dir,
        })
    }

    pub fn is_linked_worktree(&self) -> bool {
        self.git_dir != self.common_dir
    }

    /// Whether this is the user's home directory, kept under git for its dotfiles.
    pub fn is_home(&self) -> bool {
        std::env::home_dir().is_some_and(|home| crate::project::real(&home) == self.root)
    }

    /// The main work tree, when this is a linked worktree of a repository that has one.
    pub fn main_root(&self) -> Option<&Path> {
        self.common_dir
            .parent()
            .filter(|_| self.is_linked_worktree() && self.common_dir.ends_with(".git"))
    }

    /// The work tree that this one is a submodule of.
    pub fn superproject(&self) -> Option<Self> {
        let outer = Self::discover(self.root.parent()?)?;
        self.git_dir
            .starts_with(outer.git_dir.join("modules"))
            .then_some(outer)
    }

    /// For reading refs and commits. Whatever reads the index or stores content uses [`Self::git`],
    /// because libgit2 skips filters and would store git-crypt's files in the clear.
    pub fn repository(&self) -> Result<git2::Repository> {
        Ok(open(&self.root)?)
    }

    /// The files and folders that an ignore rule names, from the root. A folder ends in a slash.
    pub fn ignored(&self) -> Result<Vec<PathBuf>> {
        let status = self.git(["status", "--porcelain", "-z", "-uall", "--ignored=matching"]);
        let status = status.bytes()?;
        let names = records(&status).filter_map(|record| record.strip_prefix(b"!! "));
        Ok(names.map(crate::os::path_from_bytes).collect())
    }

    /// The current branch, born or not. `None` when HEAD is detached.
    pub fn branch(&self) -> Option<String> {
        let repository = self.repository().ok()?;
        let head = repository.find_reference("HEAD").ok()?;
        let target = head.symbolic_target().ok()??;
        target.strip_prefix("refs/heads/").map(str::to_owned)
    }

    pub fn head(&self) -> Option<git2::Oid> {
        self.repository().ok()?.refname_to_id("HEAD").ok()
    }

    /// A git command that leaves the user's repository as it finds it.
    pub fn git<S: AsRef<OsStr>>(&self, arguments: impl IntoIterator<Item = S>) -> Git {
        let mut command = Command::new("git");
        command.current_dir(&self.root);
        // Otherwise `status` rewrites the index, and takes its lock from under the user.
        command.arg("--no-optional-locks");
        // Both of these name the user's own programs.
        command.args([
            "-c",
            "core.hooksPath=/dev/null",
            "-c",
            "core.fsmonitor=false",
        ]);
        command.args(arguments);
        // A host started from a git hook passes on variables that point at another repository.
        for variable in [
            "GIT_DIR",
            "GIT_WORK_TREE",
            "GIT_COMMON_DIR",
            "GIT_INDEX_FILE",
        ] {
            command.env_remove(variable);
        }
        command.env("GIT_TERMINAL_PROMPT", "0");
        // Through an entry such as `node_modules/.bin`, a clone could supply its own `git`.
        let path = std::env::var_os("PATH").unwrap_or_default();
        let (absolute, relative): (Vec<_>, Vec<_>) =
            std::env::split_paths(&path).partition(|folder| folder.is_absolute());
        if !relative.is_empty()
            && !absolute.is_empty()
            && let Ok(path) = std::env::join_paths(absolute)
        {
            command.env("PATH", path);
        }
        Git {
            command,
            input: Vec::new(),
        }
    }
}

fn open(root: &Path) -> Result<git2::Repository, git2::Error> {
    // A halt must hold in a checkout that another user owns. libgit2 runs nothing from a
    // repository's settings, and git makes its own check.
    static ANY_OWNER: std::sync::Once = std::sync::Once::new();
    // SAFETY: every repository is opened below, after this has finished.
    ANY_OWNER.call_once(|| drop(unsafe { git2::opts::set_verify_owner_validation(false) }));
    git2::Repository::open(root)
}

#[must_use]
pub struct Git {
    pub command: Command,
    input: Vec<u8>,
}

impl Git {
    pub fn args<S: AsRef<OsStr>>(mut self, arguments: impl IntoIterator<Item = S>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    /// Runs it, whatever its exit status turns out to be.
    pub fn output(mut self) -> Result<Output> {
        let piped = Stdio::piped;
        let command = self.command.stdin(piped()).stdout(piped()).stderr(piped());
        let mut child = command.spawn().context("cannot run git")?;
        let (stdin, input) = (child.stdin.take(), self.input);
        std::thread::scope(|scope| {
            if let Some(mut stdin) = stdin.filter(|_| !input.is_empty()) {
                // If git stops reading, its exit status says why.
                scope.spawn(move || stdin.write_all(&input));
            }
            Ok(child.wait_with_output()?)
        })
    }

    /// Its standard output, or its complaint as the error.
    pub fn bytes(self) -> Result<Vec<u8>> {
        let output = self.output()?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "git: {}", complaint.trim());
        Ok(output.stdout)
    }

    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?)
            .trim_end()
            .to_owned())
    }
}

/// The records of git's `-z` output.
pub fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output
        .split(|&byte| byte == 0)
        .filter(|record| !record.is_empty())
}
