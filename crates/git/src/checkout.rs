//! A git work tree, and the one way that checkrein runs git in it.

use std::ffi::OsStr;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, ensure};
use checkrein_base::paths::real;
use checkrein_base::{env, os};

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

    /// Follows `.git` as git does, through two small files. No setting of the repository's can make
    /// that fail, and starting libgit2 would be a large share of an idle hook's time.
    fn at(root: &Path) -> Option<Self> {
        let entry = root.join(".git");
        let named_in = |file: &Path, prefix: &[u8]| {
            let line = fs_err::read(file).ok()?;
            let path = os::path_from_bytes(line.strip_prefix(prefix)?.trim_ascii_end());
            Some(real(&file.parent()?.join(path)))
        };
        let kind = entry.metadata().ok()?;
        let git_dir = if kind.is_file() {
            named_in(&entry, b"gitdir: ")?
        } else {
            entry
        };
        // A repository that cannot be looked into is still there, and questions about it fail.
        let head = git_dir.join("HEAD").symlink_metadata();
        if head.is_err_and(|error| error.kind() != ErrorKind::PermissionDenied) {
            return None;
        }
        let shared = kind.is_file().then(|| git_dir.join("commondir"));
        let shared = shared.and_then(|file| named_in(&file, b""));
        Some(Self {
            root: root.to_owned(),
            common_dir: shared.unwrap_or_else(|| git_dir.clone()),
            git_dir,
        })
    }

    pub fn is_linked_worktree(&self) -> bool {
        self.git_dir != self.common_dir
    }

    /// Whether this is the user's home directory, kept under git for its dotfiles.
    pub fn is_home(&self) -> bool {
        std::env::home_dir().is_some_and(|home| real(&home) == self.root)
    }

    /// A tracked file is never ignored.
    pub fn ignores(&self, path: &Path) -> Result<bool> {
        let check = self.git(["check-ignore", "-q", "--"]).args([path]);
        Ok(check.output()?.status.success())
    }

    /// `path` as git spells it.
    pub fn name_of(&self, path: &Path) -> Vec<u8> {
        let inside = path.strip_prefix(&self.root).unwrap_or(path).as_os_str();
        let slash = |&byte: &u8| {
            if byte == std::path::MAIN_SEPARATOR as u8 {
                b'/'
            } else {
                byte
            }
        };
        inside.as_encoded_bytes().iter().map(slash).collect()
    }

    /// Those of `paths` that an ignore rule covers, whether or not git tracks them.
    pub fn with_an_ignore_rule(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        // The prefix keeps a name that starts with a colon from being read as a pattern.
        let name = |path: &PathBuf| [b"./", &self.name_of(path)[..], b"\0"].concat();
        let check = self.git(["check-ignore", "--no-index", "-z", "--stdin"]);
        let output = check
            .input(Vec::from_iter(paths.iter().flat_map(name)))
            .output()?;
        let names = crate::records(&output.stdout).filter_map(|name| name.strip_prefix(b"./"));
        Ok(names
            .map(|name| self.root.join(checkrein_base::os::path_from_bytes(name)))
            .collect())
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

    /// The current branch, born or not. `None` when HEAD is detached.
    pub fn branch(&self) -> Option<String> {
        let target = self.ask(&["symbolic-ref", "-q", "HEAD"], |repository| {
            let head = repository.find_reference("HEAD").ok()?;
            Some(head.symbolic_target().ok()??.to_owned())
        })?;
        target.strip_prefix("refs/heads/").map(str::to_owned)
    }

    pub fn head(&self) -> Option<git2::Oid> {
        self.resolve("HEAD")
    }

    /// What a ref points at, by its full name. `None` if there is no such ref.
    pub fn resolve(&self, name: &str) -> Option<git2::Oid> {
        let arguments = ["rev-parse", "-q", "--verify", "--end-of-options", name];
        let id = self.ask(&arguments, |repository| {
            Some(repository.refname_to_id(name).ok()?.to_string())
        })?;
        object_id(&id).ok()
    }

    /// The value of one of git's settings, as it is written.
    pub fn setting(&self, key: &str) -> Option<String> {
        self.ask(&["config", "--get", "--", key], |repository| {
            repository.config().ok()?.get_string(key).ok()
        })
    }

    /// libgit2's answer, or git's own in a repository that libgit2 cannot open.
    fn ask(
        &self,
        arguments: &[&str],
        read: impl FnOnce(git2::Repository) -> Option<String>,
    ) -> Option<String> {
        match self.repository() {
            Ok(repository) => read(repository),
            Err(_) => self.git(arguments).text().ok(),
        }
    }

    /// A git command that leaves the user's repository as it finds it.
    pub fn git<S: AsRef<OsStr>>(&self, arguments: impl IntoIterator<Item = S>) -> Git {
        let mut command = Command::new("git");
        command.current_dir(&self.root);
        // Otherwise `status` rewrites the index, and takes its lock from under the user.
        command.arg("--no-optional-locks");
        // Both of these name the user's own programs.
        command.args([
            "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false",
        ]);
        command.args(arguments);
        // A host started from a git hook passes on variables that point at another repository.
        for variable in [
            "GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE",
        ] {
            command.env_remove(variable);
        }
        command.env("GIT_TERMINAL_PROMPT", "0");
        // Through an entry such as `node_modules/.bin`, a clone could supply its own `git`.
        let path = env::PATH.get().unwrap_or_default();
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

/// Extensions that libgit2 refuses, though they change nothing in how refs and objects are read.
const HARMLESS_EXTENSIONS: &[&str] = &[
    "compatobjectformat", "noop-v1", "partialclone", "submodulepathconfig",
];

fn open(root: &Path) -> Result<git2::Repository, git2::Error> {
    static PREPARE: std::sync::Once = std::sync::Once::new();
    // SAFETY: every repository is opened below, after this has finished.
    PREPARE.call_once(|| unsafe {
        // Work must be seen in a checkout that another user owns. libgit2 runs nothing from a
        // repository's settings, and git makes its own check.
        let _ = git2::opts::set_verify_owner_validation(false);
        let _ = git2::opts::set_extensions(HARMLESS_EXTENSIONS);
    });
    git2::Repository::open(root)
}

/// An object's name as git prints it, in either hash.
pub fn object_id(hex: &str) -> Result<git2::Oid> {
    let format = match hex.len() {
        64 => git2::ObjectFormat::Sha256,
        _ => git2::ObjectFormat::Sha1,
    };
    Ok(git2::Oid::from_str_ext(hex, format)?)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_answers_where_libgit2_cannot() {
        let folder = assert_fs::TempDir::new().unwrap();
        let git = |arguments: &[&str]| {
            let mut git = Command::new("git");
            assert!(
                git.args(arguments)
                    .current_dir(&folder)
                    .status()
                    .unwrap()
                    .success()
            );
        };
        git(&["init", "-q", "--initial-branch=work"]);
        git(&["config", "alias.wipe", "reset --hard"]);
        // Git allows a comment here, and libgit2 does not.
        fs_err::create_dir_all(folder.join(".git/info")).unwrap();
        fs_err::write(folder.join(".git/info/grafts"), "# none\n").unwrap();
        let checkout = Checkout::discover(&folder).unwrap();
        assert!(checkout.repository().is_err());
        assert_eq!(checkout.branch().as_deref(), Some("work"));
        assert_eq!(
            checkout.setting("alias.wipe").as_deref(),
            Some("reset --hard")
        );
        assert_eq!(checkout.head(), None);
    }
}
