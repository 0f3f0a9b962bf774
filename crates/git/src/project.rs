//! Finding the project, and the `.harness/` that the person would expect.

use std::env;
use std::path::{Path, PathBuf};

use checkrein_base::paths::{CHECK_SETTINGS, HARNESS, real};

use crate::Checkout;

#[derive(Debug, Clone, Default)]
pub struct Project {
    /// Where the agent is working, with links resolved. Empty when the host named no directory.
    pub dir: PathBuf,
    /// The work tree that holds `dir`.
    pub checkout: Option<Checkout>,
    /// The work trees of all the directories that the host named, `checkout` first.
    pub checkouts: Vec<Checkout>,
    places: Vec<PathBuf>,
    homes: Vec<PathBuf>,
}

impl Project {
    /// `places` are the directories that the host named, the agent's own first.
    pub fn locate(places: &[PathBuf]) -> Self {
        let mut project = Self::default();
        // What lies in these belongs to no one project below them.
        let shared = [env::home_dir(), Some(env::temp_dir())].map(|dir| dir.map(|dir| real(&dir)));
        let is_shared = |dir: &Path| {
            dir.parent().is_none() || shared.iter().flatten().any(|shared| shared == dir)
        };
        for (position, given) in places.iter().enumerate() {
            if project.places.contains(given) {
                continue;
            }
            let place = real(given);
            let checkout = Checkout::discover(&place);
            let main = checkout.as_ref().and_then(|checkout| {
                let inside = place.strip_prefix(&checkout.root).ok()?;
                Some(checkout.main_root()?.join(inside))
            });
            for start in [Some(&place), main.as_ref()].into_iter().flatten() {
                let above = start.ancestors().skip(1).take_while(|dir| !is_shared(dir));
                for home in [start.as_path()].into_iter().chain(above) {
                    push_new(&mut project.homes, home.components().collect());
                }
            }
            for place in [Some(given.clone()), Some(place.clone()), main] {
                place
                    .into_iter()
                    .for_each(|place| push_new(&mut project.places, place));
            }
            if position == 0 {
                (project.dir, project.checkout) = (place, checkout.clone());
            }
            checkout
                .into_iter()
                .for_each(|checkout| push_new(&mut project.checkouts, checkout));
        }
        project
    }

    /// The project around this process's directory.
    pub fn here() -> anyhow::Result<Self> {
        let directory = anyhow::Context::context(env::current_dir(), "this directory is gone")?;
        Ok(Self::locate(&[directory]))
    }

    /// The top of the work tree. Outside git, the nearest directory with a folder for our settings.
    pub fn root(&self) -> &Path {
        if let Some(checkout) = &self.checkout {
            return &checkout.root;
        }
        let above = || self.homes.iter().filter(|home| self.dir.starts_with(home));
        let marked = |marker| above().find(|home| home.join(marker).is_dir());
        let named = || above().rfind(|home| self.places.contains(home));
        marked(HARNESS)
            .or_else(|| marked(CHECK_SETTINGS))
            .or_else(named)
            .unwrap_or(&self.dir)
    }

    /// [`Self::root`], unless that is a home directory under git. Then it is the agent's own.
    pub fn own_root(&self) -> &Path {
        match &self.checkout {
            Some(checkout) if checkout.is_home() => &self.dir,
            _ => self.root(),
        }
    }

    /// [`Self::own_root`], but the same from all of a repository's worktrees.
    pub fn main_root(&self) -> &Path {
        let main = self.checkout.as_ref().and_then(Checkout::main_root);
        main.unwrap_or(self.own_root())
    }

    /// The directories whose `.harness/` or `.claude/` speak for this project, nearest first: the
    /// agent's own and those above it, then the same in the main work tree and in other roots.
    pub fn homes(&self) -> &[PathBuf] {
        &self.homes
    }

    /// Every `relative` path that exists in one of [`Self::homes`], nearest first.
    pub fn find_all(&self, relative: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
        let paths = self.homes.iter().map(move |home| home.join(&relative));
        paths.filter(|path| path.symlink_metadata().is_ok())
    }

    pub fn find(&self, relative: impl AsRef<Path>) -> Option<PathBuf> {
        self.find_all(relative).next()
    }

    /// The `.harness/` that an agent sees from anywhere in this work tree. It may not exist yet.
    pub fn harness(&self) -> PathBuf {
        let outermost = std::iter::successors(self.checkout.clone(), Checkout::superproject).last();
        let top = outermost
            .as_ref()
            .map_or(self.root(), |checkout| &checkout.root);
        let above = self.homes.iter().filter(|home| top.starts_with(home));
        let existing = above
            .map(|home| home.join(HARNESS))
            .find(|harness| harness.is_dir());
        existing.unwrap_or_else(|| top.join(HARNESS))
    }

    /// Every directory from which a halt reaches the agent, up to the root of the file system.
    pub fn surroundings(&self) -> Vec<&Path> {
        let mut all = Vec::new();
        for directory in self.places.iter().flat_map(|place| place.ancestors()) {
            push_new(&mut all, directory);
        }
        all
    }
}

fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}
