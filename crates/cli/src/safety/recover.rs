use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use anstream::println;
use anyhow::{Context, Result};
use checkrein_developer_safety::COMMIT_ON_STOP;
use checkrein_developer_safety::snapshot_settings::SnapshotSettings;
use checkrein_runtime::checkout::Checkout;
use checkrein_runtime::journal::{self, Entry};
use checkrein_runtime::project::{Project, real};
use checkrein_runtime::{settings, text};
use checkrein_snapshots::{self as snapshots, Gap, Options, Snapshot};
use serde_json::{Value, json};

use crate::style;

const FILES_SHOWN: usize = 20;

struct Here {
    project: Project,
    checkout: Checkout,
    options: Options,
}

pub fn list(all: bool, as_json: bool) -> Result<()> {
    let Here { checkout, .. } = Here::find()?;
    let repository = checkout.repository()?;
    let mut found = snapshots::list(&checkout)?;
    let total = found.len();
    found.retain(|snapshot| all || snapshot.belongs_to(&checkout));
    let heading = [
        "Snapshot",
        "Age",
        "Branch",
        "Why",
        "Changed",
        if all { "Worktree" } else { "" },
    ];
    let (mut rows, mut objects) = (vec![heading.map(String::from).to_vec()], Vec::new());
    for it in &found {
        let changed = it.files_changed(&repository)?;
        let worktree = it.worktree.clone().filter(|_| all).unwrap_or_default();
        let cells = [
            &it.name,
            &style::ago(it.time),
            &it.branch,
            &it.why,
            &text::count(changed, "file"),
            &worktree,
        ];
        rows.push(cells.map(|cell| text::one_line(cell)).to_vec());
        objects.push(json!({
            "name": it.name, "commit": it.commit.map(|id| id.to_string()), "time": it.time,
            "branch": it.branch, "why": it.why, "worktree": it.worktree,
            "filesChanged": changed, "skipped": it.skipped,
        }));
    }
    if as_json {
        println!("{:#}", Value::from(objects));
        return Ok(());
    }
    match found.len() {
        0 => println!("This work tree has no snapshots yet."),
        _ => style::table(&rows),
    }
    if total > found.len() {
        println!(
            "{}",
            style::dim(format!(
                "--all shows {} more, from other worktrees.",
                total - found.len()
            ))
        );
    }
    Ok(())
}

pub fn diff(name: Option<&str>, stat: bool) -> Result<()> {
    let Here {
        checkout, options, ..
    } = Here::find()?;
    let turn_start = if name.is_none() {
        snapshots::turn_start(&checkout)?
    } else {
        None
    };
    let then =
        turn_start.map_or_else(|| snapshots::find(&checkout, name.unwrap_or("latest")), Ok)?;
    let now = snapshots::capture(&checkout, &options)?;
    let patch = (checkout.git([
        "-c",
        "core.quotePath=false",
        "diff-tree",
        "-r",
        "-M",
        "--textconv",
    ]))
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
            checkout: (project.checkout.clone())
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
        for (label, files) in [
            (style::good("restored  "), &restored.written),
            (style::warning("removed   "), &restored.removed),
            (style::bad("left alone"), &restored.left_alone),
        ] {
            (files.iter().take(FILES_SHOWN))
                .for_each(|file| println!("{label} {}", text::path(file)));
            if files.len() > FILES_SHOWN {
                println!("{label} … and {} more", files.len() - FILES_SHOWN);
            }
        }
        if !restored.left_alone.is_empty() {
            println!(
                "A file is left alone when changing it could lose something that no snapshot holds."
            );
        }
        for gap in Gap::describe(&restored.before.gaps) {
            println!("{}", style::dim(format!("Untouched, and {gap}")));
        }
        let changed = restored.written.len() + restored.removed.len();
        if changed == 0 {
            println!("Nothing to put back from {}", target.name);
            return Ok(());
        }
        let summary = format!(
            "{} put back from {}",
            text::count(changed, "file"),
            target.name
        );
        println!(
            "{summary}\nTo take that back: checkrein restore {}",
            restored.before.snapshot.name
        );
        // The files are restored whether or not it can be journalled.
        let _ = journal::append(Entry::new(
            COMMIT_ON_STOP.name,
            "restored",
            summary,
            &self.project,
        ));
        Ok(())
    }
}
