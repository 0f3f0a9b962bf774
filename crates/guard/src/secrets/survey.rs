//! Searches a project's folders for the files that may be secret.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use checkrein_base::classes::{self, ByProduct};
use checkrein_base::{os, text};
use checkrein_git::Checkout;
use serde::{Deserialize, Serialize};

use super::files::{Files, settings_of};

/// What lies among more is data, and not settings.
const MOST_IN_A_FOLDER: usize = 200;

/// What a search for secret files saw in each folder.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Survey {
    settings: String,
    folders: BTreeMap<PathBuf, Seen>,
}

impl Survey {
    pub fn entries(&self) -> usize {
        self.folders.values().map(|seen| seen.entries).sum()
    }
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
struct Seen {
    changed: Option<SystemTime>,
    entries: usize,
    suspects: Vec<PathBuf>,
    /// Those that only their content could give away.
    settings: Vec<PathBuf>,
    /// Deep files in the same formats. There may be very many, so only those that git ignores join `settings`.
    #[serde(skip)]
    unlikely: Vec<PathBuf>,
    folders: Vec<PathBuf>,
}

impl Files {
    /// The files with secrets that only their content, and git's ignoring or not yet having it, give away.
    pub fn private_settings(&self, survey: &mut Survey) -> Vec<PathBuf> {
        let folders = survey.folders.values_mut();
        let unlikely = Vec::from_iter(folders.flat_map(|seen| seen.unlikely.drain(..)));
        let ignored =
            Checkout::discover(&self.root).map(|checkout| checkout.with_an_ignore_rule(&unlikely));
        // If git cannot say, each is looked into.
        for path in ignored.map_or(Vec::new(), |ignored| ignored.unwrap_or(unlikely)) {
            if let Some(seen) = path
                .parent()
                .and_then(|folder| survey.folders.get_mut(folder))
            {
                seen.settings.push(path);
            }
        }
        let candidates = survey.folders.values().flat_map(|seen| &seen.settings);
        let has_one_typed_in = |path: &Path| {
            settings_of(path)
                .iter()
                .any(|setting| self.is_typed_in(path, setting))
        };
        candidates
            .filter(|path| self.has_a_named_credential(path))
            .filter(|path| super::is_ignored(path) || has_one_typed_in(path))
            .cloned()
            .collect()
    }

    /// The files in `folder` itself whose names are a reason to look.
    pub fn suspects_in(&self, folder: &Path) -> Vec<PathBuf> {
        self.read_folder(folder, None, usize::MAX).suspects
    }

    /// The same at any depth, among the `limit` shallowest entries.
    pub fn suspects_below(&self, folder: &Path, limit: usize) -> Vec<PathBuf> {
        self.survey(folder, limit, &mut Survey::default())
    }

    /// The same, reading only the folders that have changed since `survey` was made, and renewing it.
    pub fn survey(&self, folder: &Path, limit: usize, survey: &mut Survey) -> Vec<PathBuf> {
        let settings = text::digest(format!("{self:?}"));
        let mut earlier = std::mem::replace(
            survey,
            Survey {
                settings,
                folders: BTreeMap::new(),
            },
        );
        if earlier.settings != survey.settings {
            earlier.folders.clear();
        }
        let (mut found, mut walked) = (Vec::new(), 0);
        let mut open = VecDeque::from([folder.to_owned()]);
        while let Some(folder) = open.pop_front().filter(|_| walked < limit) {
            let changed = folder.metadata().ok().as_ref().and_then(os::changed_at);
            let known = earlier
                .folders
                .remove(&folder)
                .filter(|known| changed.is_some() && known.changed == changed);
            let seen = known.unwrap_or_else(|| self.read_folder(&folder, changed, limit));
            walked += seen.entries;
            found.extend(seen.suspects.iter().cloned());
            open.extend(seen.folders.iter().cloned());
            if [&folder]
                .into_iter()
                .chain(&seen.suspects)
                .chain(&seen.settings)
                .chain(&seen.folders)
                .all(|path| path.to_str().is_some())
            {
                survey.folders.insert(folder, seen);
            }
        }
        found
    }

    fn read_folder(&self, folder: &Path, changed: Option<SystemTime>, limit: usize) -> Seen {
        // File times are coarse, so a folder that has only just changed could change again unseen.
        let is_settled = |time: &SystemTime| time.elapsed().is_ok_and(|age| age.as_secs() >= 2);
        let mut seen = Seen {
            changed: changed.filter(is_settled),
            ..Seen::default()
        };
        for entry in folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .take(limit)
        {
            seen.entries += 1;
            let name = entry.file_name();
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let path = entry.path();
                if self.is_suspect(&path) || self.has_a_plain_name(&path) {
                    seen.suspects.push(path);
                } else if seen.settings.len() + seen.unlikely.len() < MOST_IN_A_FOLDER
                    && classes::may_be_settings(self.inside(&path))
                {
                    let inside = self.inside(&path);
                    if classes::is_near_the_top(inside) || classes::speaks_of_settings(inside) {
                        seen.settings.push(path);
                    } else if path.to_str().is_some() {
                        seen.unlikely.push(path);
                    }
                }
            } else if name != ".git" && classes::by_product(&name, true) == ByProduct::No {
                seen.folders.push(entry.path());
            } else if classes::is_build_folder(&name) {
                // People give such a name to a folder of source too.
                let variables = entry.path().join(".env");
                seen.suspects
                    .extend(variables.is_file().then_some(variables));
            }
        }
        seen
    }
}
