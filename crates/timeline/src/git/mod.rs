//! The repositories in a project: their facts, and a mirror of each.

pub(crate) mod committed;
pub(crate) mod copier;
pub(crate) mod encrypted;
pub(crate) mod facts;
pub(crate) mod mirror;

use std::collections::{BTreeSet, HashMap};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use checkrein_base::os;
use checkrein_git::Checkout;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use self::facts::{ELSEWHERE, Facts};
pub use self::facts::{Fact, GitChange};
use crate::database::{self, Packed, below, bytes};
use crate::look::removed_at;
use crate::{Id, Timeline, Wait, entry};

/// A repository as the last look saw it.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct State {
    pub facts: Facts,
    /// While these stand, so do the facts and the mirror, and git need not be run. 0 matches nothing.
    facts_stamp: u64,
    mirror_stamp: u64,
    index_stamp: u64,
}

impl State {
    pub fn has_other_index(&self, checkout: &Checkout) -> bool {
        self.index_stamp != stamp_of(&checkout.git_dir.join("index"))
    }
}

impl Timeline {
    /// Those whose top is at or below `folder`.
    pub(crate) fn repositories(
        &self,
        owner: i64,
        folder: &Path,
    ) -> Result<HashMap<PathBuf, State>> {
        let (first, last) = below(folder);
        let rows = self.rows(
            "SELECT root, state FROM repositories WHERE owner = ? AND (root = ? OR root >= ? AND root < ?)",
            params![owner, bytes(folder), first, last],
            |row| Ok((database::path(row, 0)?, row.get::<_, Packed<_>>(1)?.0)),
        )?;
        Ok(rows.into_iter().collect())
    }

    /// Changes with the HEAD, branches or index of the repository at `top`, as of the last look.
    pub fn repository_digest(&self, top: &Path) -> Result<Id> {
        let state = self
            .repositories(crate::look::PROJECT, top)?
            .remove(top)
            .unwrap_or_default();
        Ok(Id::of(&postcard::to_stdvec(&state.facts)?))
    }

    /// `found` are the folders that have a `.git`, with whether what each held before is known.
    pub(crate) fn look_at_repositories(
        &self,
        owner: i64,
        found: &[(PathBuf, bool)],
        mut known: HashMap<PathBuf, State>,
        wait: Wait,
    ) -> Result<Vec<(GitChange, SystemTime)>> {
        let mut changes = Vec::new();
        for (top, is_known) in found {
            let old = known.remove(top);
            let (new, time) = self.look_at_repository(top, old.as_ref(), wait)?;
            if old.as_ref() == Some(&new) {
                continue;
            }
            // What git could never read before has not changed by becoming readable.
            let has_past = old
                .as_ref()
                .map_or(*is_known, |old| old.facts.contains_key(&Fact::Head));
            if has_past {
                let differences = differences(top, &old.unwrap_or_default().facts, &new.facts);
                changes.extend(differences.into_iter().map(|change| (change, time)));
            }
            let sql = "INSERT OR REPLACE INTO repositories VALUES (?, ?, ?)";
            self.execute(sql, params![owner, bytes(top), Packed(new)])?;
        }
        for (top, old) in known {
            let is_gone = top.join(".git").symlink_metadata().is_err_and(|error| {
                matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
            });
            if is_gone {
                let time = removed_at(&top);
                let differences = differences(&top, &old.facts, &Facts::new());
                changes.extend(differences.into_iter().map(|change| (change, time)));
            }
            let sql = "DELETE FROM repositories WHERE owner = ? AND root = ?";
            self.execute(sql, params![owner, bytes(&top)])?;
        }
        Ok(changes)
    }

    /// Its state, and when that last changed.
    fn look_at_repository(
        &self,
        top: &Path,
        old: Option<&State>,
        wait: Wait,
    ) -> Result<(State, SystemTime)> {
        let mut state = old.cloned().unwrap_or_default();
        let Some(checkout) = checkout_at(top) else {
            state.facts.insert(Fact::Damaged, String::new());
            state.facts_stamp = 0;
            return Ok((state, removed_at(&top.join(".git"))));
        };
        let stamps = Stamps::of(&checkout);
        if stamps.facts == 0 || stamps.facts != state.facts_stamp {
            let name = self.mirror_name(&checkout)?.to_string();
            match self.read_facts(&checkout) {
                Ok(facts) => {
                    state.facts = facts;
                    state.facts.insert(Fact::Repository, name);
                    state.facts_stamp = stamps.facts;
                }
                Err(error) if error.is::<rusqlite::Error>() => return Err(error),
                Err(_) => {
                    state.facts.insert(Fact::Damaged, String::new());
                    state.facts_stamp = 0;
                }
            }
        }
        state.index_stamp = stamp_of(&checkout.git_dir.join("index"));
        let is_stale = stamps.mirror == 0 || stamps.mirror != state.mirror_stamp;
        // The mirror of a damaged repository is what mends it.
        if is_stale && !state.facts.contains_key(&Fact::Damaged) {
            let is_whole = self.update_mirrors(&checkout, wait)?;
            state.mirror_stamp = if is_whole { stamps.mirror } else { 0 };
        }
        if wait == Wait::BeforeCall && !state.facts.contains_key(&Fact::Damaged) {
            self.hold_keys(&checkout)?;
        }
        Ok((state, stamps.changed))
    }

    /// It stays with a repository that an undo has rebuilt.
    pub(crate) fn mirror_name(&self, checkout: &Checkout) -> Result<Id> {
        self.actual(identity(checkout))
    }
}

/// Differs for a repository that has been made again in the same place.
pub(crate) fn identity(checkout: &Checkout) -> Id {
    let folder = checkout.git_dir.symlink_metadata();
    let number = folder.as_ref().map_or(0, entry::identity);
    Id::of(&[bytes(&checkout.root), &number.to_le_bytes()].concat())
}

fn differences(top: &Path, old: &Facts, new: &Facts) -> Vec<GitChange> {
    let all: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let change = |fact: &Fact| GitChange {
        repository: top.to_owned(),
        fact: fact.clone(),
        before: old.get(fact).cloned(),
        after: new.get(fact).cloned(),
    };
    let counts = |change: &GitChange| {
        let mut values = change.before.iter().chain(&change.after);
        change.before != change.after && values.all(|value| value != ELSEWHERE)
    };
    all.into_iter().map(change).filter(counts).collect()
}

struct Stamps {
    facts: u64,
    mirror: u64,
    changed: SystemTime,
}

impl Stamps {
    /// Git replaces a ref by renaming a file, which shows in the time of its folder.
    fn of(checkout: &Checkout) -> Self {
        let (own, common) = (&checkout.git_dir, &checkout.common_dir);
        let mut for_facts = vec![
            own.join("HEAD"),
            own.join("index"),
            own.join("reftable"),
            common.join("reftable"),
            common.join("packed-refs"),
            common.join("objects/pack"),
            common.join("refs/stash"),
            common.join("logs/refs/stash"),
        ];
        for_facts.extend(facts::own_files(checkout).into_iter().map(|(_, path)| path));
        add_folders(&common.join("refs/heads"), &mut for_facts);
        add_folders(&common.join("refs/tags"), &mut for_facts);
        let mut for_mirror = Vec::new();
        add_folders(&common.join("refs"), &mut for_mirror);

        let stamp = |paths: &[PathBuf]| {
            let (mut stamps, mut latest) = (Vec::new(), UNIX_EPOCH);
            for metadata in paths.iter().flat_map(|path| path.symlink_metadata()) {
                stamps.push(entry::stamp(&metadata));
                latest = latest.max(os::changed_at(&metadata).unwrap_or(UNIX_EPOCH));
            }
            let is_fresh = os::is_within_a_tick(latest, SystemTime::now());
            (if is_fresh { 0 } else { entry::mix(stamps) }, latest)
        };
        let ((facts, changed), (others, _)) = (stamp(&for_facts), stamp(&for_mirror));
        let is_settled = facts != 0 && others != 0;
        Self {
            facts,
            mirror: if is_settled {
                entry::mix([facts, others])
            } else {
                0
            },
            // A repository that is moved keeps its files' times.
            changed: changed.max(removed_at(own)),
        }
    }
}

fn add_folders(folder: &Path, folders: &mut Vec<PathBuf>) {
    folders.push(folder.to_owned());
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            add_folders(&entry.path(), folders);
        }
    }
}

pub(crate) fn stamp_of(path: &Path) -> u64 {
    path.symlink_metadata().as_ref().map_or(0, entry::stamp)
}

/// The work tree whose top is exactly `top`.
pub(crate) fn checkout_at(top: &Path) -> Option<Checkout> {
    Checkout::discover(top).filter(|checkout| checkout.root == top)
}

/// The positions of `paths`, by the work tree that holds them.
pub(crate) fn by_checkout(paths: &[&Path]) -> Vec<(Checkout, Vec<usize>)> {
    let mut of_folder = HashMap::new();
    let mut groups: Vec<(Checkout, Vec<usize>)> = Vec::new();
    for (position, path) in paths.iter().enumerate() {
        let folder = path.parent().unwrap_or(path);
        let group = of_folder.entry(folder).or_insert_with(|| {
            let checkout = Checkout::discover(folder)?;
            let known = groups.iter().position(|(other, _)| *other == checkout);
            known.or_else(|| {
                groups.push((checkout, Vec::new()));
                Some(groups.len() - 1)
            })
        });
        if let Some(group) = group {
            groups[*group].1.push(position);
        }
    }
    groups
}

/// The `filter` attribute of each of `paths`, in their order. It is empty where there is none.
pub(crate) fn filters<'a>(
    checkout: &Checkout,
    paths: impl Iterator<Item = &'a Path>,
) -> Result<Vec<String>> {
    let names = paths.flat_map(|path| [checkout.name_of(path), vec![0]].concat());
    let check = checkout.git(["check-attr", "-z", "--stdin", "filter"]);
    let output = check.input(names.collect::<Vec<_>>()).bytes()?;
    let values = output.split(|&byte| byte == 0).skip(2).step_by(3);
    let filter = |value: &[u8]| match value {
        b"unspecified" | b"unset" => String::new(),
        name => String::from_utf8_lossy(name).into_owned(),
    };
    Ok(values.map(filter).collect())
}
