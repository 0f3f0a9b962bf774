//! The paths that an agent must leave alone.

use std::path::{Path, PathBuf};

use checkrein_base::classes;
use checkrein_base::globs::{self, Glob};
use checkrein_shell::paths;

use super::Judge;
use super::places::Places;
use super::target::{is_within, real};
use crate::Situation;

const OWN_IN_PROJECT: &[&str] = &[".harness/STOP", ".harness/STEER.md", ".harness/config.json"];

/// The paths that are protected in a project, or in any directory that could become one.
pub fn in_any_project(situation: &Situation) -> impl Iterator<Item = &Path> {
    let hosts = situation.host_settings.iter().map(PathBuf::as_path);
    OWN_IN_PROJECT
        .iter()
        .map(Path::new)
        .chain(hosts.filter(|path| !path.has_root()))
}

pub struct Protected {
    /// For a pattern, as much as has no wildcard.
    pub path: PathBuf,
    /// The rest of it.
    pub pattern: Option<Glob>,
    /// The person has listed it under `protect`.
    is_listed: bool,
}

impl Protected {
    fn holds(&self, path: &Path) -> bool {
        is_within(path, &self.path)
            && self.pattern.as_ref().is_none_or(|pattern| {
                let rest: PathBuf = path.iter().skip(self.path.iter().count()).collect();
                !self.is_incidental(path) && pattern.covers(&rest)
            })
    }

    /// `*.lock` means neither git's own locks nor those that come with a package.
    fn is_incidental(&self, path: &Path) -> bool {
        let found = path.strip_prefix(&self.path).ok().and_then(Path::parent);
        found.is_some_and(|folder| {
            classes::is_in_by_product(folder, false) || folder.iter().any(|name| name == ".git")
        })
    }

    /// The protected files at or below `directory`.
    pub fn below(&self, directory: &Path) -> Option<PathBuf> {
        match &self.pattern {
            Some(pattern)
                if is_within(directory, &self.path) || is_within(&self.path, directory) =>
            {
                pattern
                    .find(&self.path)
                    .find(|path| is_within(path, directory) && !self.is_incidental(path))
            }
            _ => Some(self.path.clone()).filter(|path| is_within(path, directory)),
        }
    }
}

impl Judge<'_> {
    pub(super) fn protected(&self) -> &[Protected] {
        self.protected
            .get_or_init(|| everything(self.situation, self.places()))
    }

    pub(super) fn is_listed(&self, path: &Path) -> bool {
        let mut listed = self
            .protected()
            .iter()
            .filter(|protected| protected.is_listed);
        listed.any(|protected| protected.holds(path))
    }

    pub(super) fn is_protected(&self, path: &Path) -> bool {
        self.protected()
            .iter()
            .any(|protected| protected.holds(path))
    }
}

fn everything(situation: &Situation, places: &Places) -> Vec<Protected> {
    let mut homes = places.roots.clone();
    let others = situation.homes.iter();
    homes.extend(others.filter(|home| !places.roots.contains(home)).cloned());
    let (mut listed, mut patterns) = (Vec::new(), Vec::new());
    for entry in &situation.protect {
        let (bases, entry) = match entry.strip_prefix("~/") {
            Some(rest) => (std::slice::from_ref(&places.home), rest),
            None => (&homes[..], &entry[..]),
        };
        for base in bases {
            // A name such as `[id].tsx` may be meant as it stands.
            listed.push(paths::normalize(&base.join(entry)));
            for alternative in globs::expand(entry).unwrap_or_default() {
                match as_pattern(base, &alternative) {
                    Some(pattern) => patterns.push(pattern),
                    None => listed.push(paths::normalize(&base.join(alternative))),
                }
            }
        }
    }
    let of_hosts = situation.host_settings.iter().filter_map(|path| {
        Some(Protected {
            is_listed: false,
            ..as_pattern(path.parent()?, path.file_name()?.to_str()?)?
        })
    });
    patterns.extend(of_hosts);
    [
        exactly(built_in(situation, &homes), false),
        exactly(listed, true),
        patterns,
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// A protected path may be a link, or lie behind one, as with dotfiles.
fn exactly(paths: Vec<PathBuf>, is_listed: bool) -> Vec<Protected> {
    let resolved: Vec<_> = paths
        .iter()
        .filter(|path| path.exists())
        .map(|path| real(path))
        .collect();
    let protected = |path| Protected {
        path,
        pattern: None,
        is_listed,
    };
    paths.into_iter().chain(resolved).map(protected).collect()
}

fn built_in(situation: &Situation, homes: &[PathBuf]) -> Vec<PathBuf> {
    let mut all = Vec::new();
    for home in homes {
        all.extend(in_any_project(situation).map(|path| home.join(path)));
    }
    all.extend(
        situation
            .host_settings
            .iter()
            .filter(|path| path.has_root())
            .cloned(),
    );
    for own in &situation.own {
        all.extend([own.join("STOP"), own.clone()]);
    }
    all
}

fn as_pattern(base: &Path, entry: &str) -> Option<Protected> {
    let has_wildcard = |text: &str| text.contains(['*', '?', '[']);
    if !has_wildcard(entry) {
        return None;
    }
    let names = Path::new(entry).iter();
    let fixed: PathBuf = names
        .take_while(|name| !has_wildcard(&name.to_string_lossy()))
        .collect();
    let rest = paths::to_word(Path::new(entry).strip_prefix(&fixed).ok()?);
    let pattern = if fixed.as_os_str().is_empty() {
        Glob::new(&rest)
    } else {
        Glob::anchored(&rest)
    };
    Some(Protected {
        path: paths::normalize(&base.join(fixed)),
        pattern: Some(pattern.ok()?.ignoring_case()),
        is_listed: true,
    })
}
