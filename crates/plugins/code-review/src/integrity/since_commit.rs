//! A work tree, compared with a commit.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use checkrein_git::{Checkout, records};
use checkrein_integrity::Change;

use super::comparison::{Comparison, LARGEST_READ, content_now, placeholder, text_of};
use crate::testing::is_installed;

const EXECUTABLE: &str = "100755";

pub struct SinceCommit<'a> {
    checkout: &'a Checkout,
    /// `None` before the first commit.
    pub base: Option<String>,
    changes: Vec<Change>,
    /// The mode and object of each changed file that the commit has.
    earlier: BTreeMap<String, (String, String)>,
    untracked: Vec<String>,
    paths: OnceCell<Vec<String>>,
}

impl<'a> SinceCommit<'a> {
    /// Compares with where HEAD and `revision` part, so that what others added there since is left
    /// out. With no revision, compares with HEAD.
    pub fn new(checkout: &'a Checkout, revision: Option<&str>) -> Result<Self> {
        let base = match revision {
            Some(revision) => Some(fork_point(checkout, revision)?),
            None => checkout.head().map(|head| head.to_string()),
        };
        let mut others = vec!["ls-files", "-z", "--others", "--exclude-standard"];
        others.extend(base.is_none().then_some("--cached"));
        let (differences, untracked) = std::thread::scope(|scope| {
            let untracked = scope.spawn(|| checkout.git(others).bytes());
            let diff = [
                "diff-index", "--raw", "-z", "--no-renames", "--ignore-submodules",
            ];
            let differences = base
                .as_ref()
                .map(|base| checkout.git(diff).args([base, "--"]).bytes());
            (differences.transpose(), untracked.join())
        });
        let mut untracked = names(&untracked.map_err(|_| anyhow!("cannot list the new files"))??);
        let mut installed = BTreeMap::new();
        untracked.retain(|path| {
            path.split_once('/').is_none_or(|(top, _)| {
                let look = || is_installed(&checkout.root.join(top));
                !*installed.entry(top.to_owned()).or_insert_with(look)
            })
        });
        let mut changed = BTreeSet::from_iter(untracked.iter().cloned());
        let mut earlier = BTreeMap::new();
        for entry in names(&differences?.unwrap_or_default()).chunks_exact(2) {
            let fields: Vec<_> = entry[0].trim_start_matches(':').split(' ').collect();
            if let [mode, _, object, ..] = fields[..]
                && mode.starts_with("100")
            {
                earlier.insert(entry[1].clone(), (mode.to_owned(), object.to_owned()));
            }
            changed.insert(entry[1].clone());
        }
        let mut old = contents(checkout, &earlier)?;
        let changes = changed.into_iter().map(|path| {
            let (old, new) = (old.remove(&path), content_now(&checkout.root, &path)?);
            Ok(Change { path, old, new })
        });
        let mut changes: Vec<_> = changes.collect::<Result<_>>()?;
        changes.retain(|change| change.old != change.new);
        Ok(Self {
            checkout,
            base,
            changes,
            earlier,
            untracked,
            paths: OnceCell::new(),
        })
    }
}

impl SinceCommit<'_> {
    pub fn retain(&mut self, is_wanted: impl Fn(&Path) -> bool) {
        self.changes
            .retain(|change| is_wanted(&self.checkout.root.join(&change.path)));
    }
}

impl Comparison for SinceCommit<'_> {
    fn root(&self) -> &Path {
        &self.checkout.root
    }

    fn changes(&self) -> &[Change] {
        &self.changes
    }

    fn paths(&self) -> Result<&[String]> {
        if let Some(paths) = self.paths.get() {
            return Ok(paths);
        }
        let mut paths = names(
            &self
                .checkout
                .git(["ls-files", "-z", "--recurse-submodules"])
                .bytes()?,
        );
        paths.extend(self.untracked.iter().cloned());
        let deleted = self.changes.iter().filter(|change| change.new.is_none());
        let deleted: BTreeSet<_> = deleted.map(|change| &change.path).collect();
        paths.retain(|path| !deleted.contains(path));
        Ok(self.paths.get_or_init(|| paths))
    }

    fn earlier(&self, path: &str) -> Result<Option<(Vec<u8>, bool)>> {
        let Some((mode, object)) = self.earlier.get(path) else {
            return Ok(None);
        };
        let read = self
            .checkout
            .git(["cat-file", "--filters", &format!("--path={path}"), object]);
        Ok(Some((read.bytes()?, mode == EXECUTABLE)))
    }
}

fn fork_point(checkout: &Checkout, revision: &str) -> Result<String> {
    let found = checkout
        .git(["merge-base", "--end-of-options", revision, "HEAD"])
        .text();
    found.map_err(|_| {
        anyhow!("{revision:?} is no commit that shares history with HEAD; a shallow clone needs `git fetch --unshallow` first")
    })
}

fn names(output: &[u8]) -> Vec<String> {
    records(output)
        .map(|name| String::from_utf8_lossy(name).into_owned())
        .collect()
}

/// The text of each of `files` in the commit, by its path.
fn contents(
    checkout: &Checkout,
    files: &BTreeMap<String, (String, String)>,
) -> Result<BTreeMap<String, String>> {
    let repository = checkout.repository().ok();
    let objects = repository
        .as_ref()
        .and_then(|repository| repository.odb().ok());
    let read = |object: &str| -> Result<String> {
        let stored = objects.as_ref().zip(checkrein_git::object_id(object).ok());
        let size = stored.and_then(|(objects, id)| objects.read_header(id).ok());
        if size.is_some_and(|(size, _)| size as u64 > LARGEST_READ) {
            return Ok(placeholder(object));
        }
        // git itself fetches what a partial clone lacks.
        match stored.and_then(|(objects, id)| objects.read(id).ok()) {
            Some(blob) => Ok(text_of(blob.data())),
            None => Ok(text_of(
                &checkout.git(["cat-file", "blob", object]).bytes()?,
            )),
        }
    };
    let texts = files.iter().map(|(path, (_, object))| {
        Ok((
            path.clone(),
            read(object).with_context(|| format!("cannot read the earlier {path}"))?,
        ))
    });
    texts.collect()
}
