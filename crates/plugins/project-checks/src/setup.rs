//! Opting a project in, and what would then run there. Nothing here starts one of its programs.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use checkrein_base::failure::Failure;
use checkrein_base::paths::real;
use checkrein_base::{os, text};
use checkrein_git::{Project, records};
use checkrein_runtime::{settings, trust};

use crate::{Found, Occasion, OptIn, PROJECT_CHECKS, Plan, config};

const MOST_EXAMPLES: usize = 200;
/// Stand-ins, for a project that has its settings but no code yet.
const MADE_UP: [&str; 5] = ["app.ts", "app.py", "app.rs", "app.go", "app.php"];
const MOST_WALKED: usize = 20_000;

/// What would run on one kind of file.
pub struct Example {
    pub file: PathBuf,
    /// Empty when the tool is not installed.
    pub commands: Vec<String>,
    /// Where the commands come from.
    pub source: String,
}

/// Makes the settings file in `root`. False if it is there already.
pub fn opt_in(root: &Path) -> Result<bool> {
    let is_home = std::env::home_dir().is_some_and(|home| real(&home) == root);
    ensure!(
        !is_home,
        Failure::request("this is your home directory").hint("run it inside a project")
    );
    let file = root.join(config::FILE);
    if file.symlink_metadata().is_ok() {
        return Ok(false);
    }
    let folder = file.parent().unwrap_or(root);
    ensure!(
        real(folder).starts_with(root),
        "{} is a link that leads out of the project",
        text::path(folder)
    );
    fs_err::create_dir_all(folder)?;
    fs_err::File::create_new(&file)?.write_all(b"{}\n")?;
    trust::note_own(&file)?;
    Ok(true)
}

/// The settings to show, and what keeps them from running.
pub fn settings_for(directory: &Path) -> Result<(Option<OptIn>, Option<String>)> {
    let project = Project::locate(&[directory.to_owned()]);
    if settings::load(&PROJECT_CHECKS, &project).enabled == Some(false) {
        let why = "checkrein's config.json switches project-checks off.";
        return Ok((None, Some(why.into())));
    }
    if let Some(opt_in) = OptIn::find(directory, trust::has_consent)? {
        return Ok((Some(opt_in), None));
    }
    let opt_in = OptIn::find(directory, |_| true)?;
    let obstacle = match &opt_in {
        Some(untrusted) => trust::remedy(&untrusted.found.file),
        None if Found::all(directory).is_empty() => format!(
            "this project has no {}. To opt in, run `checkrein checks init`.",
            config::FILE
        ),
        None => format!("{} says \"enabled\": false.", config::FILE),
    };
    Ok((opt_in, Some(obstacle)))
}

/// An example for each kind of file and source of commands, and notes on what cannot be used.
pub fn survey(opt_in: &OptIn) -> (Vec<Example>, BTreeSet<String>) {
    let (mut found, notes) = detected(opt_in, examples(opt_in));
    if found.is_empty() {
        (found, _) = detected(opt_in, MADE_UP.map(PathBuf::from).into());
    }
    (found, notes)
}

fn detected(opt_in: &OptIn, examples: Vec<PathBuf>) -> (Vec<Example>, BTreeSet<String>) {
    let (mut rows, mut notes) = (BTreeMap::new(), BTreeSet::new());
    for example in examples {
        let plan = Plan::new(opt_in, &opt_in.found.root.join(&example), Occasion::Edit);
        notes.extend(plan.notes);
        let commands: Vec<_> = plan.steps.iter().map(ToString::to_string).collect();
        if commands.is_empty() && plan.missing.is_empty() {
            continue;
        }
        let kind = (
            example.extension().map(ToOwned::to_owned),
            plan.reason.clone(),
        );
        // A script may run one of its tools in some folders only, and the person consents to them all.
        if rows
            .get(&kind)
            .is_none_or(|known: &Example| known.commands.len() < commands.len())
        {
            rows.insert(
                kind,
                Example {
                    file: example,
                    commands,
                    source: plan.reason,
                },
            );
        }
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
    for file in files.into_iter().filter(|file| root.join(file).is_file()) {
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
