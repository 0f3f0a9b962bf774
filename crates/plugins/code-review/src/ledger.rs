//! The stored evidence of one repository, which its worktrees, its sessions and both hooks share.
//!
//! Users keep this between releases: add fields with defaults, and never change one.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use checkrein_base::{secrets, text};
use checkrein_runtime::Result;
use checkrein_runtime::state::Folder;
use checkrein_runtime::state::Record;
use checkrein_snapshots::Contents;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::tree::Tree;

const RECORD: Record<Stored> = Record::new("evidence");
const TREES: &str = "evidence-trees";
const MOST_ENTRIES: usize = 10_000;
const MOST_PER_SUBJECT: usize = 8;
/// Older evidence still holds on a tree with the same digest.
const MOST_TREES: usize = 32;

/// Both lists have the newest first.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    runs: Vec<Run>,
    reads: Vec<Read>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    /// What it is evidence for: see [`command_subject`] and [`task_subject`].
    pub subject: String,
    /// With secrets masked.
    pub command: String,
    pub passed: bool,
    pub time: DateTime<Utc>,
    /// The digest of the tree just after it.
    pub tree: String,
    /// The tests that its output named as failing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Read {
    pub path: PathBuf,
    pub session: String,
    pub time: DateTime<Utc>,
    /// The digest of the file's bytes.
    pub content: String,
    /// The first and last line of each part that was read.
    pub lines: Vec<(u64, u64)>,
    pub whole: bool,
}

#[derive(Debug)]
pub enum Standing<'a> {
    /// The newest run on this very tree, which passed or failed.
    Current(&'a Run),
    /// The newest pass, and the files that have changed since, if they are still known.
    Stale(&'a Run, Vec<PathBuf>),
    Missing,
}

/// The evidence, as it stands for one tree.
pub struct Ledger {
    pub tree: Tree,
    folder: Folder,
    runs: HashMap<String, Vec<Run>>,
    reads: HashMap<PathBuf, Vec<Read>>,
    changes: RefCell<HashMap<String, Option<Vec<PathBuf>>>>,
}

pub fn command_subject(tree: &Tree, directory: &Path, command: &str) -> String {
    text::digest(format!("command\0{}\0{command}", tree.relative(directory)))
}

pub fn task_subject(tree: &Tree, directory: &Path, plan: &str, title: &str) -> String {
    text::digest(format!(
        "task\0{}\0{plan}\0{title}",
        tree.relative(directory)
    ))
}

impl Run {
    pub fn new(subject: String, command: &str, passed: bool) -> Self {
        Self {
            subject,
            command: secrets::mask(&text::shorten(command, 1_000)),
            passed,
            time: Utc::now(),
            ..Self::default()
        }
    }
}

impl Stored {
    fn add_runs(&mut self, mut runs: Vec<Run>) {
        // Only test-gate reads the names, and a later run by the agent must not wipe them.
        for run in &mut runs {
            let is_same = |it: &&Run| it.subject == run.subject && it.tree == run.tree;
            if !run.passed
                && run.failures.is_empty()
                && let Some(same) = self.runs.iter().find(is_same)
            {
                run.failures.clone_from(&same.failures);
            }
        }
        self.runs.splice(..0, runs);
        let mut trees = HashMap::<_, HashSet<_>>::new();
        self.runs.retain(|run| {
            let seen = trees.entry(run.subject.clone()).or_default();
            seen.insert(run.tree.clone()) && seen.len() <= MOST_PER_SUBJECT
        });
        self.runs.truncate(MOST_ENTRIES);
    }
}

impl Read {
    /// The file has `total` lines.
    fn add_lines(&mut self, lines: RangeInclusive<u64>, total: u64) {
        text::add_lines(&mut self.lines, *lines.start(), *lines.end());
        let (first, last) = self.lines[0];
        self.whole |= first <= 1 && last >= total;
    }
}

impl Ledger {
    pub fn open(tree: Tree) -> Result<Self> {
        let folder = Folder::project(tree.main_root())?;
        let stored: Stored = folder.read(&RECORD)?;
        let (mut runs, mut reads) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for run in stored.runs {
            runs.entry(run.subject.clone()).or_default().push(run);
        }
        for read in stored.reads {
            reads.entry(read.path.clone()).or_default().push(read);
        }
        // Were evidence impossible to record, asking for it would hold the agent for ever.
        drop(folder.lock(RECORD.name())?);
        let changes = RefCell::default();
        Ok(Self {
            tree,
            folder,
            runs,
            reads,
            changes,
        })
    }

    pub fn standing(&self, subject: &str) -> Result<Standing<'_>> {
        let mut standing = Standing::Missing;
        for run in self.runs.get(subject).into_iter().flatten() {
            match self.changed_since(&run.tree)? {
                Some(changed) if changed.is_empty() => return Ok(Standing::Current(run)),
                changed if run.passed && matches!(standing, Standing::Missing) => {
                    standing = Standing::Stale(run, changed.unwrap_or_default());
                }
                _ => {}
            }
        }
        Ok(standing)
    }

    /// The newest run on an earlier state of the tree.
    pub fn run_on(&self, earlier: &Contents, subject: &str) -> Option<&Run> {
        let digest = earlier.digest();
        self.runs
            .get(subject)?
            .iter()
            .find(|run| run.tree == digest)
    }

    /// Newest first, one for each session.
    pub fn reads_of(&self, file: &Path) -> &[Read] {
        self.reads.get(file).map_or(&[], Vec::as_slice)
    }

    /// Whether a run with this tree `digest` was made on the tree as it is now.
    pub fn is_current(&self, digest: &str) -> bool {
        matches!(self.changed_since(digest), Ok(Some(changed)) if changed.is_empty())
    }

    fn changed_since(&self, digest: &str) -> Result<Option<Vec<PathBuf>>> {
        if let Some(known) = self.changes.borrow().get(digest) {
            return Ok(known.clone());
        }
        let changed = if digest == self.tree.contents()?.digest() {
            Some(Vec::new())
        } else {
            let earlier: Option<Contents> = self
                .folder
                .child(TREES)
                .read(&Record::named(digest.to_string()))?;
            earlier.and_then(|earlier| self.tree.changed_since(&earlier).ok())
        };
        self.changes
            .borrow_mut()
            .insert(digest.to_owned(), changed.clone());
        Ok(changed)
    }
}

/// Stores `runs` as made on `contents`, a state of `tree`.
pub fn record_runs(tree: &Tree, contents: &Contents, mut runs: Vec<Run>) -> Result<()> {
    let (folder, digest) = (Folder::project(tree.main_root())?, contents.digest());
    runs.iter_mut().for_each(|run| run.tree.clone_from(&digest));
    folder.update(&RECORD, |stored: &mut Stored| {
        stored.add_runs(runs);
        let trees = folder.child(TREES);
        trees.write(&Record::named(digest.clone()), contents)?;
        forget_old_trees(&trees, &stored.runs)
    })?
}

fn forget_old_trees(trees: &Folder, runs: &[Run]) -> Result<()> {
    let mut recent = HashSet::new();
    for run in runs {
        if recent.len() < MOST_TREES {
            recent.insert(format!("{}.json", run.tree));
        }
    }
    for entry in fs_err::read_dir(trees.path())?.flatten() {
        if !recent.contains(&*entry.file_name().to_string_lossy()) {
            fs_err::remove_file(entry.path())?;
        }
    }
    Ok(())
}

/// Adds `lines` to what `session` has read of `file`. `None` is a read that did not go by lines.
pub fn record_read(
    tree: &Tree,
    session: &str,
    file: &Path,
    lines: Option<RangeInclusive<u64>>,
) -> Result<()> {
    let bytes = fs_err::read(file)?;
    let content = text::digest(&bytes);
    let total = text::decode(&bytes).lines().count() as u64;
    Folder::project(tree.main_root())?.update(&RECORD, |stored: &mut Stored| {
        let same = |read: &mut Read| read.path == file && read.session == session;
        let earlier = stored.reads.extract_if(.., same).last();
        let mut read = earlier
            .filter(|it| it.content == content)
            .unwrap_or_else(|| Read {
                path: file.to_owned(),
                session: session.to_owned(),
                content,
                ..Read::default()
            });
        read.time = Utc::now();
        match lines {
            // A host that answers "unchanged since you read it" has shown nothing more.
            None => read.whole |= read.lines.is_empty(),
            Some(lines) => read.add_lines(lines, total),
        }
        stored.reads.insert(0, read);
        stored.reads.truncate(MOST_ENTRIES);
    })
}
