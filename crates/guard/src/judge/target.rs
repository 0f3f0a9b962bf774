//! The file that a path really names.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use checkrein_shell::hole;

use crate::pattern;

const MAX_LINKS_FOLLOWED: usize = 40;

/// An absolute path without links, or a pattern for such paths if it has holes.
#[derive(Debug, Clone)]
pub struct Target {
    pub path: PathBuf,
    /// As much of the path as has no hole. Empty if it could be anywhere.
    pub known: PathBuf,
}

impl Target {
    pub fn new(path: PathBuf) -> Self {
        let known = path
            .iter()
            .take_while(|name| hole::is_known(&name.to_string_lossy()))
            .collect();
        Self { path, known }
    }

    pub fn is_exact(&self) -> bool {
        self.path == self.known
    }

    pub fn could_be_anywhere(&self) -> bool {
        self.known.as_os_str().is_empty()
    }

    pub fn exists(&self) -> bool {
        self.path.symlink_metadata().is_ok()
    }

    /// Whether the pattern says nothing about what it selects in its known directory.
    pub fn is_everything_below(&self) -> bool {
        let mut rest = self.path.iter().skip(self.known.iter().count());
        !self.is_exact()
            && rest.all(|name| name == "*" || hole::is_all_unknown(&name.to_string_lossy()))
    }

    pub fn name(&self) -> String {
        self.path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    /// Whether this may be `path`, or with `above` a directory above it. Case is ignored, as some file systems do.
    pub fn may_be(&self, path: &Path, above: bool) -> bool {
        let names: Vec<_> = path.iter().map(OsStr::to_string_lossy).collect();
        // Whether the pattern so far can match the first so many names.
        let mut reached = vec![false; names.len() + 1];
        reached[0] = true;
        for component in self.path.iter().map(OsStr::to_string_lossy) {
            if component.starts_with(hole::ANY_DEPTH) {
                (1..reached.len()).for_each(|index| reached[index] |= reached[index - 1]);
                continue;
            }
            let wildcard = component.replace(hole::is_hole, "*");
            for index in (0..names.len()).rev() {
                reached[index + 1] = reached[index] && pattern::wildcard(&wildcard, &names[index]);
            }
            reached[0] = false;
            if !reached.contains(&true) {
                return false;
            }
        }
        reached[names.len()] || (above && reached.contains(&true))
    }
}

/// `path` is `directory` or below it, whatever the case of its letters.
pub fn is_within(path: &Path, directory: &Path) -> bool {
    let mut names = path.iter();
    directory.iter().all(|wanted| {
        names
            .next()
            .is_some_and(|name| name.eq_ignore_ascii_case(wanted))
    })
}

/// The links and moves that the line has made so far, on top of those on disk.
#[derive(Default)]
pub struct Links {
    links: Vec<(PathBuf, PathBuf)>,
    moves: Vec<(PathBuf, PathBuf)>,
}

impl Links {
    pub fn add(&mut self, link: PathBuf, destination: PathBuf) {
        self.links.push((link, destination));
    }

    /// What happens to a directory under its new name is judged as if it happened under the old.
    pub fn add_move(&mut self, new: PathBuf, old: PathBuf) {
        if old.is_dir() && !new.exists() {
            self.moves.push((new, old));
        }
    }

    /// Resolves `..` and links as the kernel would, and also where the end of the path does not exist yet.
    pub fn resolve(&self, path: &Path, follow_last: bool) -> PathBuf {
        let mut resolved = PathBuf::new();
        let mut rest = path.to_owned();
        let mut followed = 0;
        loop {
            let mut components = rest.components();
            let Some(component) = components.next() else {
                return resolved;
            };
            let mut after = components.as_path().to_owned();
            match component {
                Component::CurDir => {}
                Component::ParentDir if resolved.has_root() => drop(resolved.pop()),
                _ => resolved.push(component),
            }
            let made = |list: &[(PathBuf, PathBuf)]| {
                list.iter()
                    .rfind(|(from, _)| *from == resolved)
                    .map(|(_, to)| to.clone())
            };
            let follows = matches!(component, Component::Normal(_))
                && resolved.has_root()
                && followed < MAX_LINKS_FOLLOWED;
            let link = || {
                (follow_last || !after.as_os_str().is_empty())
                    .then(|| made(&self.links).or_else(|| resolved.read_link().ok()))
                    .flatten()
            };
            if let Some(destination) = follows.then(|| made(&self.moves).or_else(link)).flatten() {
                followed += 1;
                resolved.pop();
                after = destination.join(after);
            }
            rest = after;
        }
    }
}

/// The path as the directories spell it. Where case does not count, `SRC` names `src`.
pub fn true_case(path: &Path) -> PathBuf {
    path.iter().fold(PathBuf::new(), |parent, name| {
        let names = if parent.has_root() {
            checkrein_shell::paths::sorted_names(&parent)
        } else {
            Vec::new()
        };
        let variant = names
            .iter()
            .find(|other| name.eq_ignore_ascii_case(other))
            .filter(|_| !names.iter().any(|other| name == other.as_str()));
        parent.join(variant.map_or(name, OsStr::new))
    })
}

pub fn real(path: &Path) -> PathBuf {
    Links::default().resolve(path, true)
}
