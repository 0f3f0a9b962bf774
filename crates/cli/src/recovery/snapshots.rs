use std::path::PathBuf;

use anstream::println;
use anyhow::{Result, ensure};
use checkrein_base::text;
use checkrein_developer_safety::recovery::Recovery;
use checkrein_timeline::snapshots::{self, Gap, Restored, Snapshot};
use serde_json::{Value, json};

use super::undo::print_list;
use crate::style;

const FAILURES_LIMIT: usize = 2_000;

pub fn list(all: bool, as_json: bool) -> Result<()> {
    let recovery = Recovery::open(None)?;
    let checkout = recovery.checkout()?;
    let repository = checkout.repository()?;
    let (mut found, mut elsewhere) = (Vec::new(), 0);
    for snapshot in snapshots::list(checkout)? {
        if all || snapshot.belongs_to(checkout) {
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

pub fn undo(recovery: &Recovery, start: &Snapshot, dry_run: bool) -> Result<()> {
    put_back(recovery, start, &[], "undo", dry_run)?;
    let head = recovery.checkout()?.head();
    if let Some(then) = start.head.filter(|&then| Some(then) != head) {
        let then = then.to_string();
        println!(
            "HEAD was at {then:.10} when the turn started. Commits and branches are left as they are."
        );
    }
    Ok(())
}

pub fn put_back(
    recovery: &Recovery,
    target: &Snapshot,
    paths: &[PathBuf],
    deed: &str,
    dry_run: bool,
) -> Result<()> {
    if dry_run {
        let name = target
            .commit
            .map_or_else(|| target.name.clone(), |commit| commit.to_string());
        let files = recovery.diff(&[name], paths.to_vec(), None)?.stats()?;
        print_list(
            "differs   ",
            &Vec::from_iter(files.into_iter().map(|file| file.path)),
        );
        println!(
            "That is what would be put back from {}. Nothing was changed.",
            target.name
        );
        return Ok(());
    }
    let restored = recovery.restore(target, paths, deed)?;
    print_files(&restored);
    let changed = restored.written.len() + restored.removed.len();
    if changed > 0 {
        println!(
            "{} put back from {}",
            text::count(changed, "file"),
            target.name
        );
    }
    if changed == 0 && restored.failures.is_empty() {
        println!("Nothing to put back from {}", target.name);
    } else {
        println!(
            "To take that back: checkrein restore {}",
            restored.before.snapshot.name
        );
    }
    let failures = text::shorten(&restored.failures.join("\n"), FAILURES_LIMIT);
    ensure!(
        failures.is_empty(),
        "not everything was put back:\n{failures}"
    );
    Ok(())
}

fn print_files(restored: &Restored) {
    for (label, files) in [
        (style::good("restored  "), &restored.written),
        (style::warning("removed   "), &restored.removed),
        (style::bad("left alone"), &restored.left_alone),
        (style::bad("missing   "), &restored.missing),
    ] {
        print_list(
            &label,
            &Vec::from_iter(files.iter().map(|file| text::path(file))),
        );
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
