//! Lets go of whatever neither the present nor any step refers to.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use checkrein_base::os;

use crate::contents::chunk_ids;
use crate::database::{self, Packed, unpack};
use crate::git::State;
use crate::git::mirror::{Mirror, objects_in};
use crate::look::Listing;
use crate::{Entry, Fact, Id, Timeline};

#[derive(Default)]
struct InUse {
    contents: HashSet<Id>,
    mirrors: HashSet<String>,
    /// The mirrors of repositories that are still there.
    living: HashSet<String>,
}

impl Timeline {
    pub(super) fn collect_garbage(&self) -> Result<()> {
        // Its plan names content that nothing else may.
        if self.has_unfinished_undo()? {
            return Ok(());
        }
        let mut used = self.in_use()?;
        for (id, actual) in self.rows("SELECT id, actual FROM aliases", [], |row| {
            <(Id, Id)>::try_from(row)
        })? {
            if used.contents.contains(&id) {
                used.contents.insert(actual);
            } else if !used.contents.contains(&actual)
                && !used.mirrors.contains(&actual.to_string())
            {
                self.execute("DELETE FROM aliases WHERE id = ?", [id])?;
            }
        }
        for id in self.values::<Id>("SELECT id FROM contents", [])? {
            if !used.contents.contains(&id) {
                self.execute("DELETE FROM contents WHERE id = ?", [id])?;
            }
        }
        self.release_mirrors(&used)?;
        self.drop_unused_chunks()
    }

    pub(super) fn drop_unused_chunks(&self) -> Result<()> {
        let lists: Vec<Vec<u8>> = self.values("SELECT chunks FROM contents", [])?;
        let used: HashSet<_> = lists.iter().flat_map(|list| chunk_ids(list)).collect();
        for id in self.values::<Id>("SELECT id FROM chunks", [])? {
            if !used.contains(&id) {
                self.execute("DELETE FROM chunks WHERE id = ?", [id])?;
            }
        }
        Ok(())
    }

    fn in_use(&self) -> Result<InUse> {
        let mut used = InUse::default();
        for Packed::<Listing>(listing) in self.values("SELECT listing FROM folders", [])? {
            used.contents
                .extend(listing.nodes.values().map(|node| node.entry.id));
        }
        let sql = "SELECT before FROM changes UNION SELECT after FROM changes";
        let entries = self.rows(sql, [], |row| unpack::<Entry>(row, 0))?;
        used.contents
            .extend(entries.into_iter().flatten().map(|entry| entry.id));

        let sql = "SELECT fact, before FROM git_changes WHERE before IS NOT NULL
                   UNION SELECT fact, after FROM git_changes WHERE after IS NOT NULL";
        let mut facts = self.rows(sql, [], |row| {
            Ok((row.get::<_, Packed<Fact>>(0)?.0, row.get(1)?))
        })?;
        for Packed::<State>(state) in self.values("SELECT state FROM repositories", [])? {
            used.living
                .extend(state.facts.get(&Fact::Repository).cloned());
            facts.extend(state.facts);
        }
        for (fact, value) in facts {
            match fact {
                Fact::Repository => drop(used.mirrors.insert(value)),
                Fact::File(_) => used.contents.extend(value.split(' ').flat_map(Id::parse)),
                _ => {}
            }
        }
        Ok(used)
    }

    /// Removes the mirrors that nothing names, and the objects that git dropped before the oldest
    /// step was made. Content that only they hold is first copied to the store.
    fn release_mirrors(&self, used: &InUse) -> Result<()> {
        let oldest = self.value("SELECT min(time) FROM steps", [])?;
        let oldest = oldest.map_or_else(SystemTime::now, |time| database::time(time).into());
        // A step is recorded at its call's end, and the call may have run `git gc` at its start.
        let oldest =
            oldest - std::time::Duration::from_secs(if self.has_steps()? { 3_600 } else { 0 });
        let (mut going, mut staying) = (Vec::new(), Vec::new());
        for mirror in self.mirrors() {
            let name = mirror
                .folder
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned();
            let objects = mirror.git().join("objects");
            match mirror.origin() {
                Ok(origin)
                    if used.living.contains(&name)
                        && origin.common_dir.0.join("objects").is_dir() =>
                {
                    let original = origin.common_dir.0.join("objects");
                    going.extend(orphans(&objects, &original, oldest));
                    staying.push(original);
                }
                _ if used.mirrors.contains(&name) => staying.push(objects),
                _ => going.push(mirror.folder),
            }
        }
        if going.is_empty() {
            return Ok(());
        }
        let staying = objects_in(staying.into_iter());
        for &id in &used.contents {
            let stays = || {
                let (objects, id) = (staying.as_ref()?, git2::Oid::from_bytes(&id.0).ok()?);
                Some(objects.exists_ext(id, git2::OdbLookupFlags::NO_REFRESH))
            };
            if stays() != Some(true) && self.is_mirrored(id) {
                self.put(&self.read_content(id)?)?;
            }
        }
        self.mirrored_objects.take();
        for path in going {
            fs_err::remove_file(&path).or_else(|_| fs_err::remove_dir_all(&path))?;
        }
        self.mirrors().iter().for_each(Mirror::forget_size);
        Ok(())
    }

    fn has_steps(&self) -> Result<bool> {
        Ok(self
            .value("SELECT 1 FROM steps LIMIT 1", [])?
            .unwrap_or(false))
    }
}

/// The files of the mirror's `objects` that `original` has lacked since before `time`. Removing one
/// link to a file sets the time of change that the others show.
fn orphans(objects: &Path, original: &Path, time: SystemTime) -> Vec<PathBuf> {
    let folders = std::fs::read_dir(objects).into_iter().flatten().flatten();
    let files = folders
        .flat_map(|folder| std::fs::read_dir(folder.path()))
        .flatten()
        .flatten();
    let is_orphan = |file: &PathBuf| {
        let changed = file
            .symlink_metadata()
            .ok()
            .as_ref()
            .and_then(os::changed_at);
        let is_gone = file
            .strip_prefix(objects)
            .is_ok_and(|name| !original.join(name).exists());
        is_gone && changed.is_some_and(|changed| changed < time)
    };
    files.map(|file| file.path()).filter(is_orphan).collect()
}
