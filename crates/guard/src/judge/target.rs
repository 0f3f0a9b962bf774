//! The file that a path really names.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use checkrein_base::globs;
use checkrein_shell::{hole, paths};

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

    pub fn is_real_directory(&self) -> bool {
        self.path.symlink_metadata().is_ok_and(|file| file.is_dir())
    }

    pub fn has_any_depth(&self) -> bool {
        self.path.to_string_lossy().contains(hole::ANY_DEPTH)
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
                reached[index + 1] = reached[index] && globs::wildcard(&wildcard, &names[index]);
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

/// What the line has done to the file system so far, on top of what is on disk.
#[derive(Default)]
pub struct Paths {
    created: Vec<PathBuf>,
    /// Each link, and what it points at.
    links: Vec<(PathBuf, PathBuf)>,
    /// Where each moved file or directory will be, and where it is on disk.
    moves: Vec<(PathBuf, PathBuf)>,
}

impl Paths {
    pub fn create(&mut self, target: Target) {
        if target.is_exact() && !target.exists() {
            self.created.push(target.path);
        }
    }

    /// Deleting such a file again loses nothing.
    pub fn was_created(&self, target: &Target) -> bool {
        self.created
            .iter()
            .any(|created| target.path.starts_with(created))
    }

    pub fn link(&mut self, link: PathBuf, destination: PathBuf) {
        self.links.push((link, destination));
    }

    pub fn rename(&mut self, old: PathBuf, new: PathBuf) {
        let earlier = self
            .moves
            .iter()
            .position(|(now, on_disk)| *now == old || *on_disk == old);
        let on_disk = earlier.map_or(old, |index| self.moves.remove(index).1);
        if on_disk != new && on_disk.symlink_metadata().is_ok() {
            self.moves.push((new, on_disk));
        }
    }

    /// What has been moved to the target, or with `recursive` below it, as it is on disk.
    pub fn take_moved_to(&mut self, target: &Target, recursive: bool) -> Vec<Target> {
        let moved = self
            .moves
            .extract_if(.., |(now, _)| target.may_be(now, recursive));
        moved.map(|(_, on_disk)| Target::new(on_disk)).collect()
    }

    /// Resolves `..` and links as the kernel would, and also where the end of the path does not exist yet.
    pub fn resolve(&self, path: &Path, follow_last: bool) -> PathBuf {
        let (mut resolved, mut rest, mut followed) = (PathBuf::new(), path.to_owned(), 0);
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
            if matches!(component, Component::Normal(_))
                && resolved.has_root()
                && followed < MAX_LINKS_FOLLOWED
                && let Some(other) =
                    self.leads_to(&resolved, follow_last || !after.as_os_str().is_empty())
            {
                followed += 1;
                resolved.pop();
                after = other.join(after);
            }
            rest = after;
        }
    }

    /// What happens to a directory under its new name is judged as if it happened under the old.
    fn leads_to(&self, path: &Path, follow_link: bool) -> Option<PathBuf> {
        let find = |pairs: &[(PathBuf, PathBuf)]| {
            Some(pairs.iter().rfind(|(from, _)| from == path)?.1.clone())
        };
        let moved = find(&self.moves).filter(|on_disk| on_disk.is_dir() && !path.exists());
        if moved.is_some() || !follow_link {
            return moved;
        }
        find(&self.links).or_else(|| path.read_link().ok())
    }
}

/// The path as the directories spell it. Where case does not count, `SRC` names `src`.
pub fn true_case(path: &Path) -> PathBuf {
    path.iter().fold(PathBuf::new(), |parent, name| {
        let names = if parent.has_root() {
            paths::sorted_names(&parent)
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
    Paths::default().resolve(path, true)
}
