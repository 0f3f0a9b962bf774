//! Where the guards get a project's secret values from. Only the paths of their files are stored.

use std::path::PathBuf;

use checkrein_guard::Situation;
use checkrein_guard::secrets::{Files, Known, Survey};
use checkrein_runtime::Result;
use checkrein_runtime::state::{Folder, Record};

use crate::secret_settings::SecretSettings;

/// The secret files in the project's folders. Finding them takes too long to do at every call.
const DEEPER_FILES: Record<Vec<PathBuf>> = Record::new("secret-files");
const SURVEY: Record<Survey> = Record::new("secret-survey");
const DEEPEST: usize = 6;

/// The values to keep from the agent, with the settings that a project has by default.
pub fn with_known<T>(situation: &Situation, work: impl FnOnce(&Known) -> T) -> T {
    let files = SecretSettings::default().files(
        situation
            .roots
            .first()
            .unwrap_or(&situation.shell.directory),
    );
    work(&known(&files, situation))
}

pub(crate) fn known<'a>(files: &'a Files, situation: &Situation) -> Known<'a> {
    Known::gather(
        files,
        &deeper_files(files, situation),
        &situation.shell.home,
        &situation.shell.environment,
    )
}

/// As they were noted at the last prompt, and those beside the agent's shell as they are now.
pub(crate) fn deeper_files(files: &Files, situation: &Situation) -> Vec<PathBuf> {
    let noted = Folder::project(&files.root).and_then(|state| state.read(&DEEPER_FILES));
    let mut paths = noted.unwrap_or_default();
    if situation.shell.directory != files.root {
        paths.splice(..0, files.suspects_below(&situation.shell.directory, 0));
    }
    paths
}

pub(crate) fn note_deeper_files(files: &Files) -> Result<()> {
    let state = Folder::project(&files.root)?;
    let earlier = state.read(&SURVEY).unwrap_or_default();
    let mut survey = earlier.clone();
    let mut paths = files.survey(&files.root, DEEPEST, &mut survey);
    if survey != earlier {
        state.write(&SURVEY, &survey)?;
    }
    paths.retain(|path| path.parent() != Some(&files.root) && path.to_str().is_some());
    if state.read(&DEEPER_FILES).unwrap_or_default() != paths {
        state.write(&DEEPER_FILES, &paths)?;
    }
    Ok(())
}
