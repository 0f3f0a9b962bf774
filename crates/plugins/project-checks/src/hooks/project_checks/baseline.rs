//! Which files a turn wrote, found from the tree and not from the names of tools.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use checkrein_base::os;
use checkrein_git::status::{self, FileState};
use checkrein_git::{Checkout, records};
use checkrein_runtime::Result;
use checkrein_snapshots::Contents;
use checkrein_tooling::manifest;
use serde::{Deserialize, Serialize};

/// How the names start of what makes a check run a folder's own code.
const CODE_FOR_CHECKS: &str = "package.json composer.json .pre-commit-config. .claude node_modules \
    vendor .venv venv eslint.config. .eslintrc prettier.config. .prettierrc stylelint.config. \
    .stylelintrc rust-toolchain";

/// A work tree, or a folder outside git, as the turn found it.
#[derive(Serialize, Deserialize)]
pub struct Baseline {
    root: PathBuf,
    contents: Contents,
    /// How many entries HEAD's reflog had.
    moves: usize,
    /// Set when `contents` is only what was committed. An older file was dirty before the turn.
    #[serde(default)]
    not_before: Option<SystemTime>,
}

impl Baseline {
    pub fn take(root: &Path) -> Result<Self> {
        Ok(Self {
            root: root.to_owned(),
            contents: Contents::of(root)?,
            moves: moves_before(root, None),
            not_before: None,
        })
    }

    /// For a tree that was not seen when the turn `began`. Unless that time `is_exact`, what has
    /// been committed is taken for older work.
    pub fn reconstruct(root: &Path, began: SystemTime, is_exact: bool) -> Result<Self> {
        let commits_from = is_exact.then_some(began);
        let contents = match Checkout::of_project(root) {
            Some(checkout) => Contents::committed_at(&checkout, commits_from)?,
            None => Contents::default(),
        };
        Ok(Self {
            root: root.to_owned(),
            contents,
            moves: moves_before(root, commits_from),
            not_before: Some(began),
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// What a checkout, a pull or a restore brought is not the turn's work.
    pub fn written_since(&self) -> Result<Vec<PathBuf>> {
        let mut changed = Contents::of(&self.root)?.changed_since(&self.contents, &self.root)?;
        // A new link is no change to the file that it leads to.
        changed.retain(|file| !file.is_symlink() && os::last_written(file) >= self.not_before);
        let (mut written, mut by_checkout) = (Vec::new(), BTreeMap::new());
        for file in changed {
            if let Some(checkout) = Checkout::of_project(&file) {
                if !by_checkout.contains_key(&checkout.root) {
                    by_checkout.insert(checkout.root.clone(), self.own_work(&checkout)?);
                }
                if !by_checkout[&checkout.root].contains(&file) {
                    continue;
                }
            }
            written.push(file);
        }
        Ok(written)
    }

    /// Takes out the files of new folders that bring scripts or tools of their own, as an unpacked
    /// download does, and returns those folders.
    pub fn set_newcomers_aside(&self, files: &mut Vec<PathBuf>) -> Vec<PathBuf> {
        let above = files.iter().flat_map(|file| file.ancestors().skip(1));
        let folders: BTreeSet<_> = above
            .filter(|it| it.starts_with(&self.root) && **it != self.root)
            .collect();
        let mut newcomers = Vec::<PathBuf>::new();
        for folder in folders {
            if !newcomers.iter().any(|outer| folder.starts_with(outer))
                && brings_code(folder)
                && !self.contents.had_folder(folder, &self.root)
            {
                newcomers.push(folder.to_owned());
            }
        }
        files.retain(|file| !newcomers.iter().any(|folder| file.starts_with(folder)));
        newcomers
    }

    /// Uncommitted files, and those of the commits that were made here since.
    fn own_work(&self, checkout: &Checkout) -> Result<BTreeSet<PathBuf>> {
        let mut changes = status::read(checkout)?.changes;
        if checkout.git_dir.join("MERGE_HEAD").exists() {
            changes.retain(|change| change.file != FileState::Same);
        }
        let mut paths: Vec<_> = changes.into_iter().map(|change| change.path).collect();
        if checkout.root == self.root {
            paths.extend(self.committed_since(checkout)?);
        }
        Ok(paths.iter().map(|path| checkout.root.join(path)).collect())
    }

    fn committed_since(&self, checkout: &Checkout) -> Result<Vec<PathBuf>> {
        let repository = checkout.repository()?;
        let reflog = repository.reflog("HEAD")?;
        let moves = reflog.iter().take(reflog.len().saturating_sub(self.moves));
        let commits = moves.filter(|it| {
            it.message_bytes()
                .unwrap_or_default()
                .starts_with(b"commit")
        });
        let commits: String = commits.map(|it| format!("{}\n", it.id_new())).collect();
        if commits.is_empty() {
            return Ok(Vec::new());
        }
        let options = ["-r", "-z", "--root", "--no-commit-id", "--name-only"];
        let list = checkout.git(["diff-tree", "--stdin"]).args(options);
        Ok(records(&list.input(commits).bytes()?)
            .map(os::path_from_bytes)
            .collect())
    }
}

/// How many entries HEAD's reflog had at `time`, or has now.
fn moves_before(root: &Path, time: Option<SystemTime>) -> usize {
    let age = time.and_then(|it| it.duration_since(UNIX_EPOCH).ok());
    let seconds = age.map_or(i64::MAX, |it| it.as_secs() as i64);
    let count = |checkout: Checkout| {
        let repository = checkout.repository().ok()?;
        let reflog = repository.reflog("HEAD").ok()?;
        let times = reflog.iter().map(|it| it.committer().when().seconds());
        Some(times.filter(|&it| it < seconds).count())
    };
    Checkout::discover(root).and_then(count).unwrap_or(0)
}

fn brings_code(folder: &Path) -> bool {
    let mut names = manifest::names(folder)
        .into_iter()
        .map(|it| it.to_lowercase());
    names.any(|name| {
        let is_named = |it: &str| name == it || it.contains(['.', '-']) && name.starts_with(it);
        CODE_FOR_CHECKS.split_whitespace().any(is_named)
    })
}
