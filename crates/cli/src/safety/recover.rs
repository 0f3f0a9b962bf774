use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use anstream::println;
use anyhow::{Context, Result, ensure};
use checkrein_base::paths::real;
use checkrein_base::text;
use checkrein_developer_safety::COMMIT_ON_STOP;
use checkrein_developer_safety::snapshot_settings::SnapshotSettings;
use checkrein_git::{Checkout, Project};
use checkrein_runtime::Deed;
use checkrein_runtime::journal::{self, Entry};
use checkrein_runtime::settings;
use checkrein_snapshots::{self as snapshots, Gap, Options, Restored, Snapshot};
use serde_json::{Value, json};

use crate::style;

const FILES_SHOWN: usize = 20;
const FAILURES_LIMIT: usize = 2_000;

struct Here {
    project: Project,
    checkout: Checkout,
    options: Options,
}

pub fn list(all: bool, as_json: bool) -> Result<()> {
    let Here { checkout, .. } = Here::find()?;
    let repository = checkout.repository()?;
    let (mut found, mut elsewhere) = (Vec::new(), 0);
    for snapshot in snapshots::list(&checkout)? {
        if all || snapshot.belongs_to(&checkout) {
            found.push((snapshot.files_changed(&repository)?, snapshot));
        } else {
            elsewhere += 1;
        }
    }
    if as_json {
        let objects = found
            .iter()
            .map(|(changed, snapshot)| to_json(snapshot, *changed));
        println!("{:#}", objects.collect::<Value>());
        return Ok(());
    }
    if found.is_empty() {
        println!("This work tree has no snapshots yet.");
    } else {
        let last = if all { "Worktree" } else { "" };
        let heading = ["Snapshot", "Age", "Branch", "Why", "Changed", last];
        let mut rows = vec![heading.map(String::from).to_vec()];
        rows.extend(
            found
                .iter()
                .map(|(changed, snapshot)| to_row(snapshot, *changed, all)),
        );
        style::table(&rows);
    }
    if elsewhere > 0 {
        let hint = format!("--all shows {elsewhere} more, from other worktrees.");
        println!("{}", style::dim(hint));
    }
    Ok(())
}

fn to_json(snapshot: &Snapshot, changed: usize) -> Value {
    json!({
        "name": snapshot.name,
        "commit": snapshot.commit.map(|id| id.to_string()),
        "time": snapshot.time,
        "branch": snapshot.branch,
        "why": snapshot.why,
        "worktree": snapshot.worktree,
        "filesChanged": changed,
        "skipped": snapshot.skipped,
    })
}

fn to_row(snapshot: &Snapshot, changed: usize, with_worktree: bool) -> Vec<String> {
    let worktree = snapshot.worktree.clone().filter(|_| with_worktree);
    let cells = [
        &snapshot.name,
        &style::ago(snapshot.time),
        &snapshot.branch,
        &snapshot.why,
        &text::count(changed, "file"),
        &worktree.unwrap_or_default(),
    ];
    cells.map(|cell| text::one_line(cell)).to_vec()
}

pub fn diff(name: Option<&str>, stat: bool) -> Result<()> {
    let Here {
        checkout, options, ..
    } = Here::find()?;
    let then = match name {
        Some(name) => snapshots::find(&checkout, name)?,
        None => match snapshots::turn_start(&checkout)? {
            Some(turn_start) => turn_start,
            None => snapshots::find(&checkout, "latest")?,
        },
    };
    let now = snapshots::capture(&checkout, &options)?;
    let patch = checkout
        .git(["-c", "core.quotePath=false"])
        .args(["diff-tree", "-r", "-M", "--textconv"])
        .args([if stat { "--stat" } else { "--patch" }])
        .args([then.trees.files, now.trees.files].map(|tree| tree.to_string()))
        .bytes()?;
    if patch.is_empty() {
        anstream::eprintln!("Nothing has changed since {}", then.name);
    }
    // A pipe gets a patch that applies. A terminal gets none of the files' own escape sequences.
    if !std::io::stdout().is_terminal() {
        return Ok(std::io::stdout().write_all(&patch)?);
    }
    for line in text::printable(&String::from_utf8_lossy(&patch)).lines() {
        match line.chars().next() {
            Some('+') => println!("{}", style::good(line)),
            Some('-') => println!("{}", style::bad(line)),
            Some(' ') => println!("{line}"),
            _ => println!("{}", style::dim(line)),
        }
    }
    Ok(())
}

pub fn restore(name: &str, paths: &[PathBuf], staged: bool) -> Result<()> {
    let here = Here::find()?;
    let mut target = snapshots::find(&here.checkout, name)?;
    if let Some(tree) = target.trees.staged.filter(|_| staged) {
        (target.trees.files, target.trees.verbatim) = (tree, None);
    }
    let paths: Result<Vec<_>> = paths.iter().map(|path| here.inside(path)).collect();
    here.put_back(&target, &paths?, "restore")
}

pub fn undo() -> Result<()> {
    let here = Here::find()?;
    let target = snapshots::turn_start(&here.checkout)?.context(
        "the start of the last turn was not saved in this work tree; `checkrein snapshots` lists what was",
    )?;
    here.put_back(&target, &[], "undo")?;
    if let Some(then) = target
        .head
        .filter(|&then| Some(then) != here.checkout.head())
    {
        let then = then.to_string();
        println!(
            "HEAD was at {then:.10} when the turn started. Commits and branches are left as they are."
        );
    }
    Ok(())
}

impl Here {
    fn find() -> Result<Self> {
        let project = Project::here()?;
        let settings: SnapshotSettings = settings::load(&COMMIT_ON_STOP, &project).parse()?;
        Ok(Self {
            checkout: project
                .checkout
                .clone()
                .context("snapshots need a git repository, and this is not one")?,
            options: settings.into(),
            project,
        })
    }

    /// `path` from the root of the work tree. A link in its last place is meant as itself.
    fn inside(&self, path: &Path) -> Result<PathBuf> {
        let full = self.project.dir.join(path);
        let full = match (full.parent(), full.file_name()) {
            (Some(parent), Some(name)) => real(parent).join(name),
            _ => real(&full),
        };
        let inside = full
            .strip_prefix(&self.checkout.root)
            .ok()
            .map(Path::to_owned);
        inside.with_context(|| format!("{} is outside this work tree", text::path(path)))
    }

    fn put_back(&self, target: &Snapshot, paths: &[PathBuf], deed: &str) -> Result<()> {
        let why = format!("before {deed}");
        let restored = snapshots::restore(&self.checkout, target, paths, &why, &self.options)?;
        print_files(&restored);
        let changed = restored.written.len() + restored.removed.len();
        if changed > 0 {
            let summary = format!(
                "{} put back from {}",
                text::count(changed, "file"),
                target.name
            );
            println!("{summary}");
            // The files are restored whether or not it can be journalled.
            let entry = Entry::new(COMMIT_ON_STOP.name, Deed::Restored, summary, &self.project);
            let _ = journal::append(entry);
        }
        if changed == 0 && restored.failures.is_empty() {
            println!("Nothing to put back from {}", target.name);
        } else {
            let before = &restored.before.snapshot.name;
            println!("To take that back: checkrein restore {before}");
        }
        let failures = text::shorten(&restored.failures.join("\n"), FAILURES_LIMIT);
        ensure!(
            failures.is_empty(),
            "not everything was put back:\n{failures}"
        );
        Ok(())
    }
}

fn print_files(restored: &Restored) {
    for (label, files) in [
        (style::good("restored  "), &restored.written),
        (style::warning("removed   "), &restored.removed),
        (style::bad("left alone"), &restored.left_alone),
        (style::bad("missing   "), &restored.missing),
    ] {
        for file in files.iter().take(FILES_SHOWN) {
            println!("{label} {}", text::path(file));
        }
        if files.len() > FILES_SHOWN {
            println!("{label} … and {} more", files.len() - FILES_SHOWN);
        }
    }
    if !restored.left_alone.is_empty() {
        println!(
            "A file is left alone when it was ignored at the time, or no snapshot holds what it would lose."
        );
    }
    if !restored.missing.is_empty() {
        println!("What is missing was there at the time, but the snapshot skipped it.");
    }
    for gap in Gap::describe(&restored.before.gaps) {
        println!("{}", style::dim(format!("Untouched, and {gap}")));
    }
}
