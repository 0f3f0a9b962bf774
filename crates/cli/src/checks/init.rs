use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anstream::println;
use anyhow::{Result, ensure};
use checkrein_base::paths::real;
use checkrein_base::{os, text};
use checkrein_git::{Project, records};
use checkrein_project_checks::{Occasion, OptIn, Plan, config};
use checkrein_runtime::trust;

use super::explain;
use crate::style;

const MOST_EXAMPLES: usize = 200;
/// Stand-ins, for a project that has its settings but no code yet.
const MADE_UP: [&str; 5] = ["app.ts", "app.py", "app.rs", "app.go", "app.php"];
const MOST_WALKED: usize = 20_000;

pub fn run() -> Result<ExitCode> {
    let project = Project::here()?;
    let root = project.own_root();
    ensure!(
        std::env::home_dir().is_none_or(|home| real(&home) != root),
        "this is your home directory; run it inside a project"
    );
    let file = root.join(config::FILE);
    if file.symlink_metadata().is_ok() {
        println!("{} already exists.", text::path(&file));
    } else {
        let folder = file.parent().unwrap_or(root);
        ensure!(
            real(folder).starts_with(root),
            "{} is a link that leads out of the project",
            text::path(folder)
        );
        fs_err::create_dir_all(folder)?;
        fs_err::File::create_new(&file)?.write_all(b"{}\n")?;
        trust::note_own(&file)?;
        println!("Created {}", text::path(&file));
        println!(
            "The project's own scripts and tools will now run on the files that an agent changes."
        );
    }
    let (opt_in, obstacle) = explain::settings_for(root)?;
    opt_in.iter().for_each(show_detected);
    let Some(obstacle) = obstacle else {
        return Ok(ExitCode::SUCCESS);
    };
    println!("{} {obstacle}", style::warning("Nothing runs:"));
    Ok(ExitCode::FAILURE)
}

fn show_detected(opt_in: &OptIn) {
    let (mut rows, notes) = detected(opt_in, examples(opt_in));
    if rows.is_empty() {
        (rows, _) = detected(opt_in, MADE_UP.map(PathBuf::from).into());
    }
    println!();
    if rows.is_empty() {
        let example = r#"{"command": "shfmt -w {file}"}"#;
        println!("Nothing was detected. Name a tool in that file, as in {example}.");
    } else {
        rows.insert(0, ["For example", "Runs", "From"].map(String::from).into());
        style::table(&rows);
    }
    explain::print_notes(&notes);
}

/// A row for each kind of file and source of commands, and the notes on what cannot be used.
fn detected(opt_in: &OptIn, examples: Vec<PathBuf>) -> (Vec<Vec<String>>, BTreeSet<String>) {
    let (mut rows, mut notes) = (BTreeMap::new(), BTreeSet::new());
    for example in examples {
        let plan = Plan::new(opt_in, &opt_in.found.root.join(&example), Occasion::Edit);
        notes.extend(plan.notes);
        let commands: Vec<_> = plan.steps.iter().map(ToString::to_string).collect();
        let runs = match (commands.is_empty(), plan.missing.is_empty()) {
            (true, true) => continue,
            (true, false) => "nothing".into(),
            (false, _) => commands.join("; "),
        };
        let row = vec![text::path(&example), runs, text::one_line(&plan.reason)];
        let extension = example.extension().map(ToOwned::to_owned);
        rows.entry((extension, plan.reason)).or_insert(row);
    }
    (rows.into_values().collect(), notes)
}

/// One file of each kind in each of the upper folders, where a monorepo's packages are.
fn examples(opt_in: &OptIn) -> Vec<PathBuf> {
    let root = &opt_in.found.root;
    let listed = opt_in.found.checkout.as_ref().and_then(|checkout| {
        let list = checkout.git(["-C"]).args([root]);
        list.args(["ls-files", "-zco", "--exclude-standard"])
            .bytes()
            .ok()
    });
    let files = match listed {
        Some(listed) => records(&listed).map(os::path_from_bytes).collect(),
        None => walk(root),
    };
    let mut kinds = BTreeMap::new();
    for file in files.into_iter().filter(|it| root.join(it).is_file()) {
        let folders = file.parent().into_iter().flatten();
        let package: PathBuf = folders.take(2).collect();
        let extension = file.extension().map(ToOwned::to_owned);
        kinds
            .entry(extension)
            .or_insert_with(BTreeMap::new)
            .entry(package)
            .or_insert(file);
    }
    let of_each = (MOST_EXAMPLES / kinds.len().max(1)).max(3);
    kinds
        .into_values()
        .flat_map(|packages| packages.into_values().take(of_each))
        .collect()
}

fn walk(root: &Path) -> Vec<PathBuf> {
    let (mut paths, mut next) = (vec![PathBuf::new()], 0);
    while next < paths.len() && paths.len() < MOST_WALKED {
        let folder = paths[next].clone();
        next += 1;
        if folder.ends_with("node_modules") || root.join(&folder).is_symlink() {
            continue;
        }
        let entries = fs_err::read_dir(root.join(&folder)).into_iter().flatten();
        let names = entries.flatten().map(|entry| entry.file_name());
        let visible = names.filter(|name| !name.to_string_lossy().starts_with('.'));
        paths.extend(visible.map(|name| folder.join(name)));
    }
    paths
}
