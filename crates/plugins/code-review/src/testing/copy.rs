//! A private copy of a work tree, to run its tests on other files than it has now.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use checkrein_base::env;
use checkrein_base::scratch::Scratch;
use checkrein_tooling::TestReport;

use super::{Ran, borrowed};

/// Removed when it is dropped, or this process dies.
pub struct Copy {
    root: PathBuf,
    path: PathBuf,
    _scratch: Scratch,
}

impl Copy {
    /// An empty folder that stands for the work tree at `root`.
    pub fn empty(root: &Path) -> Result<Self> {
        let scratch = Scratch::new("before")?;
        let path = scratch
            .path()
            .join(root.file_name().unwrap_or("project".as_ref()));
        fs_err::create_dir(&path)?;
        Ok(Self {
            root: root.to_owned(),
            path,
            _scratch: scratch,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Adds what tests need and git ignores, where the copy has nothing yet. Dependencies are
    /// linked, and small build output and settings are copied.
    pub fn borrow_ignored(&self) -> Result<()> {
        borrowed::borrow(&self.root, &self.path, None)
    }

    /// The same without what was written after `time`. Fails if the dependencies changed since.
    pub fn borrow_ignored_from_before(&self, time: SystemTime) -> Result<()> {
        borrowed::borrow(&self.root, &self.path, Some(time))
    }

    /// Runs `line` in the copy of `directory`, which is in the real tree. The output speaks of the
    /// real paths.
    pub fn run(&self, line: &str, directory: &Path, limit: Duration) -> Ran {
        let root = self.root.to_string_lossy();
        let names_real_files = |word: &String| word.contains(&*root) && !word.contains("venv/");
        if shlex::split(line)
            .unwrap_or_default()
            .iter()
            .any(names_real_files)
        {
            return Ran::not("names the real files, so it cannot run on a copy".into());
        }
        let inside = directory.strip_prefix(&self.root).unwrap_or(Path::new(""));
        let directory: PathBuf = self.path.join(inside).components().collect();
        let mut command = super::command(line, &directory);
        // An editable install would have the real tree's code tested, and a shared build folder be spoilt.
        command.env(
            "PYTHONPATH",
            std::env::join_paths(self.python_path(&directory)).unwrap_or_default(),
        );
        command.env("CARGO_TARGET_DIR", self.path.join("target"));
        command.envs([
            ("UV_NO_SYNC", "1"),
            ("pnpm_config_verify_deps_before_run", "false"),
        ]);
        let mut ran = super::finish(command, line, limit);
        let copy = self.path.to_string_lossy();
        if ran.output.contains(&*copy) {
            ran.output = ran.output.replace(&*copy, &root);
            let report = TestReport::read(&ran.output);
            if report.counts == ran.report.counts {
                ran.report = report;
            }
        }
        ran
    }

    /// The copy's own packages, before any that are installed.
    fn python_path(&self, directory: &Path) -> Vec<PathBuf> {
        let mut projects = BTreeSet::new();
        let mut level = vec![self.path.clone()];
        for _ in 0..=3 {
            let is_project = |folder: &&PathBuf| {
                ["pyproject.toml", "setup.py"]
                    .iter()
                    .any(|name| folder.join(name).exists())
            };
            projects.extend(level.iter().filter(is_project).cloned());
            let entries = level
                .iter()
                .flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
            let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            level = folders
                .map(|entry| entry.path())
                .filter(|folder| !folder.ends_with("node_modules"))
                .collect();
        }
        let projects = [directory.to_owned()].into_iter().chain(projects);
        let own = projects.flat_map(|project| [project.join("src"), project]);
        let inherited = env::PYTHONPATH.get().unwrap_or_default();
        own.filter(|folder| folder.is_dir())
            .chain(std::env::split_paths(&inherited))
            .collect()
    }
}
