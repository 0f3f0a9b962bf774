//! Where hooks get a project's secret values from. Only the paths of their files are stored.

use std::collections::{BTreeSet, HashMap};
use std::env;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use checkrein_git::Project;
use checkrein_guard::secrets::{Copies, Files, Known, Survey, USUAL_FILES};
use checkrein_runtime::state::{Folder, Record};
use checkrein_runtime::{Call, Result, Tool, settings};

use crate::SECRET_GUARD;
use crate::settings::SecretSettings;

/// The secret files in the project's folders. Finding them takes too long to do at every call.
const DEEPER_FILES: Record<Option<Vec<PathBuf>>> = Record::new("secret-files");
const SURVEY: Record<Survey> = Record::new("secret-survey");
const COPIES: Record<Copies> = Record::new("secret-copies");
const MOST_NAMED: usize = 20;
const MOST_SURVEYED: usize = 1_000_000;

/// The values to keep from the agent.
pub fn with_known<T>(project: &Project, work: impl FnOnce(&Known) -> T) -> Result<T> {
    let settings: SecretSettings = settings::load(&SECRET_GUARD, project).parse()?;
    Ok(work(&known(&settings.files(project.root()), project)))
}

/// The same for a record of the past, which may hold a value that has been replaced since.
/// `versions_of` gives a file's earlier contents.
pub fn with_ever_known<T>(
    project: &Project,
    versions_of: impl Fn(&Path) -> Result<Vec<Vec<u8>>>,
    work: impl FnOnce(&Known) -> T,
) -> Result<T> {
    let settings: SecretSettings = settings::load(&SECRET_GUARD, project).parse()?;
    let files = settings.files(project.root());
    let mut paths = BTreeSet::from(USUAL_FILES.map(|name| files.root.join(name)));
    paths.extend(files.suspects_in(&files.root));
    let deeper = deeper_files(&files, project);
    paths.extend(deeper.iter().cloned());
    let mut versions = Vec::new();
    for path in paths {
        let contents = versions_of(&path)?;
        if !contents.is_empty() && (!path.exists() || files.may_become_secret(&path)) {
            versions.extend(contents.into_iter().map(|content| (path.clone(), content)));
        }
    }
    Ok(work(&known_with(&files, &deeper).with_versions(versions)))
}

pub fn known<'a>(files: &'a Files, project: &Project) -> Known<'a> {
    known_with(files, &deeper_files(files, project))
}

/// Also with what was typed into the settings that `call` names. The search for those keeps to likely places.
pub fn known_after<'a>(files: &'a Files, project: &Project, call: &Call) -> Known<'a> {
    let named = match &call.tool {
        Tool::Read { path } => vec![path.clone()],
        Tool::Shell { command, .. } => {
            let words = command.split([' ', '\n', ';', '|', '"', '\'']);
            let paths = words.filter(|word| word.contains('/')).take(MOST_NAMED);
            paths.map(|word| project.dir.join(word)).collect()
        }
        _ => Vec::new(),
    };
    let mut deeper = deeper_files(files, project);
    deeper.extend(
        named
            .into_iter()
            .filter(|path| files.has_a_named_credential(path)),
    );
    known_with(files, &deeper)
}

fn known_with<'a>(files: &'a Files, deeper: &[PathBuf]) -> Known<'a> {
    let variables: HashMap<_, _> = env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect();
    let home = env::home_dir().unwrap_or_default();
    Known::gather(files, deeper, &home, &variables)
}

/// As they were last noted, and those beside and above the agent's shell as they are now.
pub fn deeper_files(files: &Files, project: &Project) -> Vec<PathBuf> {
    let noted = Folder::project(&files.root).and_then(|state| state.read(&DEEPER_FILES));
    let mut paths = match noted {
        Ok(Some(paths)) => paths,
        _ if !is_surveyed(files) => Vec::new(),
        _ => files.suspects_below(&files.root, MOST_SURVEYED),
    };
    if project.dir != files.root {
        paths.extend(files.suspects_in(&project.dir));
    }
    // Programs look upward for their variables, which from a worktree leads to the main checkout's.
    let others = project.homes().iter().filter(|home| **home != files.root);
    paths.extend(others.flat_map(|home| USUAL_FILES.map(|name| home.join(name))));
    paths
}

pub fn note_deeper_files(files: &Files) -> Result<()> {
    if !is_surveyed(files) {
        return Ok(());
    }
    let state = Folder::project(&files.root)?;
    let earlier = state.read(&SURVEY).unwrap_or_default();
    let mut survey = earlier.clone();
    let mut paths = files.survey(&files.root, MOST_SURVEYED, &mut survey);
    paths.retain(|path| path.parent() != Some(&files.root));
    paths.extend(files.private_settings(&mut survey));
    if state.read(&DEEPER_FILES).unwrap_or_default().as_ref() != Some(&paths) {
        // A list that is out of date would be believed, and a missing one is not.
        state
            .write(&DEEPER_FILES, &Some(paths))
            .inspect_err(|_| drop(state.remove(&DEEPER_FILES)))?;
    }
    if survey != earlier {
        state.write(&SURVEY, &survey)?;
    }
    ensure!(
        survey.entries() < MOST_SURVEYED,
        "the project has over {MOST_SURVEYED} files, so values in its deepest secret files are not masked"
    );
    Ok(())
}

pub(crate) fn copies(root: &Path) -> Copies {
    Folder::project(root)
        .and_then(|state| state.read(&COPIES))
        .unwrap_or_default()
}

/// So that a secret file stays one under its new name.
pub fn note_copies(files: &Files, new: Copies) -> Result<()> {
    if new.is_empty() {
        return Ok(());
    }
    Folder::project(&files.root)?.update(&COPIES, |copies| {
        copies.retain(|path, _| path.exists());
        copies.extend(new.into_iter().filter(|(path, _)| path.to_str().is_some()));
    })
}

/// A home directory, or what lies above one, is no project.
fn is_surveyed(files: &Files) -> bool {
    env::home_dir().is_none_or(|home| !home.starts_with(&files.root))
}
