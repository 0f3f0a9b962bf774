//! Which of the changes in the timeline are text that the agent wrote.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use checkrein_git::Checkout;
use checkrein_runtime::{Context, Result};
use checkrein_shell::Options;
use checkrein_timeline::{By, Change, Kind, Query, Step, Timeline};
use checkrein_tooling::manifest;

use super::file;

/// How this hook's own writes are called in the timeline.
pub const LABEL: &str = "the formatter";
/// How far back the agent's run of changes to one file is followed.
const MOST_STEPS: usize = 200;
/// These write files as someone committed them.
const GIT_BRINGERS: &[&str] = &[
    "checkout", "switch", "pull", "merge", "rebase", "reset", "restore", "stash", "cherry-pick",
    "revert", "am", "clone", "worktree", "submodule",
];
/// How the names start of what makes a check run a folder's own code.
const CODE_FOR_CHECKS: &[&str] = &[
    "package.json", "composer.json", ".pre-commit-config.", ".claude", "node_modules", "vendor",
    ".venv", "venv", "eslint.config.", ".eslintrc", "prettier.config.", ".prettierrc",
    "stylelint.config.", ".stylelintrc", "rust-toolchain",
];

/// The files that the agent wrote in the matching steps, and that nobody has changed since.
pub fn written(context: &Context, timeline: &Timeline, query: Query) -> Result<BTreeSet<PathBuf>> {
    let mut files = BTreeSet::new();
    for step in timeline.steps(&Query {
        session: Some(context.event.session.clone()),
        by: Some(By::Agent),
        ..query
    })? {
        for change in own_changes(&step) {
            if timeline.entry_now(&change.path)? == change.after {
                files.insert(change.path.clone());
            }
        }
    }
    set_newcomers_aside(context, timeline, &mut files)?;
    Ok(files)
}

/// What `path` held before the agent began to write in it. `None` if all of it is the agent's.
pub fn original(timeline: Option<&Timeline>, path: &Path) -> Result<Option<Vec<u8>>> {
    let Some(timeline) = timeline else {
        return Ok(committed(path));
    };
    let history = timeline.steps(&Query {
        path: Some(path.to_owned()),
        last: Some(MOST_STEPS),
        ..Query::default()
    })?;
    let agents = || history.iter().rev().take_while(|step| step.by == By::Agent);
    if agents().count() == history.len()
        && history
            .first()
            .is_none_or(|step| step.call.as_deref() == Some(LABEL))
    {
        // The timeline began after the agent's first edit.
        return Ok(committed(path));
    }
    let mut entry = timeline.entry_now(path)?;
    for step in agents() {
        let Some(change) = step.files.first() else {
            continue;
        };
        if change.before.is_some() && !is_brought(step, change) {
            entry = change.before;
            continue;
        }
        let whole = timeline.step(step.number)?;
        if own_changes(&whole).any(|own| own.path == path) {
            // A file that was moved and edited in one call is still the old one.
            let mut gone = whole.files.iter().filter(|other| {
                other.after.is_none() && other.path.extension() == path.extension()
            });
            entry = gone
                .next()
                .filter(|_| gone.next().is_none())
                .and_then(|other| other.before);
        }
        break;
    }
    let file = entry.filter(|entry| entry.kind == Kind::File);
    Ok(file.and_then(|entry| timeline.read(&entry).ok()))
}

/// Leaves out links, files that only moved or changed their mode, and what git brought.
fn own_changes(step: &Step) -> impl Iterator<Item = &Change> {
    let earlier: HashSet<_> = step
        .files
        .iter()
        .filter_map(|change| Some(change.before?.id))
        .collect();
    let in_doubt: HashSet<_> = step.in_doubt().collect();
    step.files.iter().filter(move |change| {
        let is_new_text = change
            .after
            .is_some_and(|entry| entry.kind == Kind::File && !earlier.contains(&entry.id));
        is_new_text && !is_brought(step, change) && !in_doubt.contains(&change.path)
    })
}

/// Whether git wrote the file, as in a checkout or a merge.
fn is_brought(step: &Step, change: &Change) -> bool {
    let call = step.call.as_deref().unwrap_or_default();
    let runs_git = |verbs: &[&str]| {
        call.split("git ").skip(1).any(|rest| {
            let words: Vec<_> = rest.split_whitespace().take(6).map(str::to_owned).collect();
            let (_, command) = Options::leading(&words, &["-C", "-c"]);
            command
                .first()
                .is_some_and(|verb| verbs.contains(&verb.trim_end_matches([';', ')'])))
        })
    };
    // A script, or a tool such as gh, shows only by what it did to the repository.
    let brings = runs_git(GIT_BRINGERS)
        || !step.git.is_empty() && !runs_git(&["add", "commit", "mv", "rm", "init"]);
    let name = change
        .path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    brings && (!call.contains(&*name) || is_in_git(change))
}

fn is_in_git(change: &Change) -> bool {
    let checkout = Checkout::of_project(&change.path).zip(change.after);
    checkout.is_some_and(|(checkout, entry)| {
        checkout
            .git(["cat-file", "-e", &entry.id.to_string()])
            .bytes()
            .is_ok()
    })
}

fn committed(path: &Path) -> Option<Vec<u8>> {
    let checkout = Checkout::of_project(path)?;
    let inside = checkrein_shell::paths::to_word(path.strip_prefix(&checkout.root).ok()?);
    checkout
        .git(["cat-file", "--filters", &format!("HEAD:{inside}")])
        .bytes()
        .ok()
}

/// Takes out the files of this turn's new folders that bring scripts or tools of their own, as an
/// unpacked download does.
fn set_newcomers_aside(
    context: &Context,
    timeline: &Timeline,
    files: &mut BTreeSet<PathBuf>,
) -> Result<()> {
    let Some(turn) = timeline.turn(&context.event.session)? else {
        return Ok(());
    };
    let above = files.iter().flat_map(|file| file.ancestors().skip(1));
    let is_inside =
        |folder: &&Path| folder.starts_with(timeline.root()) && *folder != timeline.root();
    let mut newcomers = Vec::<PathBuf>::new();
    for folder in BTreeSet::from_iter(above.filter(is_inside)) {
        if !newcomers.iter().any(|outer| folder.starts_with(outer))
            && brings_code(folder)
            && timeline.entry_at(turn.start, folder)?.is_none()
        {
            let name = file::name(context, folder);
            context.notify_once(format!(
                "project-checks left {name} alone, as it is new and has scripts or tools of its own"
            ));
            newcomers.push(folder.to_owned());
        }
    }
    files.retain(|file| !newcomers.iter().any(|folder| file.starts_with(folder)));
    Ok(())
}

fn brings_code(folder: &Path) -> bool {
    let mut names = manifest::names(folder)
        .into_iter()
        .map(|name| name.to_lowercase());
    names.any(|name| {
        let is_named =
            |start: &str| name == start || start.contains(['.', '-']) && name.starts_with(start);
        CODE_FOR_CHECKS.iter().copied().any(is_named)
    })
}
