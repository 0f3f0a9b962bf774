//! What nobody should wait for: the copies that a look had no time for, and keeping to the limits.

mod garbage;

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use checkrein_base::files::Lock;
use rusqlite::params;

use crate::database::{self, is_damage, now};
use crate::git::mirror::Mirror;
use crate::look::{PROJECT, STRAYS, child};
use crate::{Gap, Query, Store, Timeline, Wait};

const DAY_MICROSECONDS: i64 = 24 * 60 * 60 * 1_000_000;
/// So many small files are copied at once, before other processes get their turn.
const BATCH_FILES: usize = 200;
const BATCH_FILE_BYTES: u64 = 256 << 10;
const PATIENCE: Duration = Duration::from_secs(600);

/// What [`Timeline::forget`] did.
#[derive(Debug, PartialEq, Eq)]
pub struct Forgotten {
    pub erased: usize,
    /// Versions that a repository has committed, which only git can erase.
    pub committed: usize,
}

impl Timeline {
    /// Whether [`Store::keep_up`] should be run, now that this process has looked. With `thoroughly`
    /// the limits are checked too, which costs a little.
    pub fn needs_upkeep(&self, thoroughly: bool) -> Result<bool> {
        if self.wants_upkeep.take() {
            return Ok(true);
        }
        if !thoroughly {
            return Ok(false);
        }
        let tidied = self.value("SELECT tidied FROM bounds", [])?.unwrap_or(0);
        Ok(now() - tidied > DAY_MICROSECONDS
            || self.store.room() < self.store.limits.max_bytes / 8
            || !self.gaps_of_kind(Gap::Waiting)?.is_empty())
    }

    /// Erases every copy of what is, or ever was, at or below `path`. The steps stay.
    pub fn forget(&self, path: &Path) -> Result<Forgotten> {
        let _lock = self.store.lock_upkeep(PATIENCE)?;
        self.database.execute_batch("PRAGMA secure_delete = ON")?;
        let forgotten = self.atomically(|| {
            let steps = self.steps(&Query {
                path: Some(path.to_owned()),
                ..Query::default()
            })?;
            let changes = self.changes_of(&Vec::from_iter(steps.iter().map(|step| step.number)))?;
            let changes = changes
                .iter()
                .filter(|(_, change)| crate::covers(path, &change.path));
            let present = self.nodes_below(PROJECT, &self.root)?;
            let strays = self.listing(STRAYS, &self.root)?.unwrap_or_default().nodes;
            let strays = strays
                .into_iter()
                .map(|(name, node)| (child(&self.root, &name), node));
            let strays = Vec::from_iter(strays);
            let versions =
                changes.flat_map(|(_, change)| change.before.into_iter().chain(change.after));
            let versions = versions.chain(
                present
                    .iter()
                    .chain(&strays)
                    .filter(|(file, _)| crate::covers(path, file))
                    .map(|(_, node)| node.entry),
            );
            let versions = versions
                .filter(|entry| entry.size > 0)
                .map(|entry| self.actual(entry.id));
            let ids: std::collections::HashSet<_> = versions.collect::<Result<_>>()?;
            let mut erased = 0;
            for id in &ids {
                erased += self.execute("DELETE FROM contents WHERE id = ?", [id])?;
            }
            // A copy under another name is the same secret.
            for (file, node) in present.iter().filter(|(_, node)| node.entry.size > 0) {
                if ids.contains(&self.actual(node.entry.id)?) && !self.holds(&node.entry)? {
                    self.note_gap(file, node.entry.id, node.entry.size, Gap::Forgotten)?;
                }
            }
            self.drop_unused_chunks()?;
            let committed = ids.into_iter().filter(|&id| self.is_mirrored(id)).count();
            Ok(Forgotten { erased, committed })
        })?;
        // Pages that were freed earlier may hold it too.
        self.database.execute_batch("VACUUM")?;
        self.empty_the_log();
        Ok(forgotten)
    }

    fn take_late_copies(&self) -> Result<()> {
        for state in self.repositories(PROJECT, &self.root)? {
            let name = state
                .1
                .facts
                .get(&crate::Fact::Repository)
                .cloned()
                .unwrap_or_default();
            let mirror = self.mirror(&name);
            if let Some(origin) = mirror
                .origin()
                .ok()
                .filter(|origin| origin.whole_at.is_none())
            {
                mirror.update(
                    &origin.git_dir.0,
                    &origin.common_dir.0,
                    self.copier(Wait::Fully),
                )?;
            }
        }
        let mut waiting = self.waiting(&self.root, usize::MAX >> 1)?;
        if waiting.is_empty() {
            return Ok(());
        }
        // One project's present may take half of the room, so that history and others have the rest.
        let mut room = (self.store.limits.max_bytes / 2).saturating_sub(self.present_bytes()?);
        let fitting = waiting.iter().take_while(|file| {
            room.checked_sub(file.size)
                .inspect(|&left| room = left)
                .is_some()
        });
        let too_many = waiting.split_off(fitting.count());
        self.atomically(|| {
            too_many
                .iter()
                .try_for_each(|file| self.note_gap(&file.path, file.id, file.size, Gap::NoRoom))
        })?;
        self.store
            .make_room(&self.root, waiting.iter().map(|file| file.size).sum())?;
        let (small, large) =
            waiting.split_at(waiting.partition_point(|file| file.size <= BATCH_FILE_BYTES));
        for batch in small.chunks(BATCH_FILES) {
            self.atomically(|| self.catch_up(batch, Wait::Fully))?;
            std::thread::sleep(Duration::from_millis(2));
        }
        self.catch_up(large, Wait::Fully)
    }

    /// The size of the project's present files that have a copy in the store.
    fn present_bytes(&self) -> Result<u64> {
        let mut bytes = 0;
        for (_, node) in self.nodes_below(PROJECT, &self.root)? {
            if self.is_stored(self.actual(node.entry.id)?)? {
                bytes += node.entry.size;
            }
        }
        Ok(bytes)
    }

    /// When its oldest step was made or, with none, when it was last used.
    fn age(&self) -> Result<i64> {
        let oldest = self.value("SELECT time FROM steps ORDER BY number LIMIT 1", [])?;
        oldest.map_or_else(|| self.last_used(), Ok)
    }

    pub(crate) fn last_used(&self) -> Result<i64> {
        let sql = "SELECT max(time) FROM (SELECT max(seen) AS time FROM sessions
                   UNION ALL SELECT max(time) FROM steps UNION ALL SELECT created FROM bounds)";
        Ok(self.value(sql, [])?.unwrap_or(0))
    }

    /// Drops the steps up to `last`, and whatever only they needed.
    fn drop_steps(&self, last: i64, expired: i64) -> Result<()> {
        self.atomically(|| {
            let sql = "UPDATE bounds SET tidied = ?2,
                       oldest = max(oldest, coalesce((SELECT max(point) FROM changes WHERE step <= ?1), 0))";
            self.execute(sql, [last, now()])?;
            self.execute("DELETE FROM changes WHERE step <= ?", [last])?;
            self.execute("DELETE FROM git_changes WHERE step <= ?", [last])?;
            self.execute("DELETE FROM steps WHERE number <= ?", [last])?;
            self.execute("DELETE FROM turns WHERE time < ? AND NOT EXISTS (SELECT 1 FROM steps WHERE turn = turns.number)", [expired])?;
            self.execute("DELETE FROM sessions WHERE seen < ?", params![expired])?;
            self.collect_garbage()
        })?;
        self.rows("PRAGMA incremental_vacuum", [], |_| Ok(()))?;
        self.empty_the_log();
        Ok(())
    }
}

impl Store {
    /// Drops what is too old, takes the copies that are due for `root`, and keeps to the size limit.
    pub fn keep_up(&self, root: &Path) -> Result<()> {
        // One waits behind the one that is running, and does what that one missed. More are not needed.
        let Ok(next) = Lock::acquire(&self.folder.join("next-upkeep.lock"), Duration::ZERO) else {
            return Ok(());
        };
        let _lock = self.lock_upkeep(PATIENCE)?;
        drop(next);
        if !self.has(root) {
            return Ok(());
        }
        // A `git gc` that no look saw may have left a mirror as the only holder of its packs.
        for mirror in self.folders().flat_map(|folder| Mirror::all_in(&folder)) {
            mirror.forget_size();
        }
        let timeline = self.open(root)?;
        if now()
            - timeline
                .value("SELECT tidied FROM bounds", [])?
                .unwrap_or(0)
            > DAY_MICROSECONDS
        {
            self.drop_expired()?;
        }
        timeline.take_late_copies()?;
        self.make_room(root, 0)
    }

    /// Drops the steps and the whole timelines that are older than the limit.
    pub fn drop_expired(&self) -> Result<()> {
        let expired = self.expired();
        let is_damaged =
            |folder: &Path| database::open(folder).is_err_and(|error| is_damage(&error));
        for folder in self.folders() {
            let age = checkrein_base::files::age(&folder).unwrap_or_default();
            if now() - (age.as_micros() as i64) < expired
                && (folder.extension().is_some() || is_damaged(&folder))
            {
                fs_err::remove_dir_all(folder)?;
            }
        }
        for timeline in self.all() {
            if timeline.last_used()? < expired {
                self.erase(&timeline.root)?;
            } else {
                let last =
                    timeline.value("SELECT max(number) FROM steps WHERE time < ?", [expired])?;
                timeline.drop_steps(last.unwrap_or(0), expired)?;
            }
        }
        Ok(())
    }

    /// Drops history, the oldest first, until `needed` bytes would fit with some to spare. The
    /// present of `root` and its last turn always stay.
    fn make_room(&self, root: &Path, needed: u64) -> Result<()> {
        let target = (self.limits.max_bytes / 4 * 3).saturating_sub(needed);
        if self.bytes_used() <= target {
            return Ok(());
        }
        let mut timelines = self.all();
        for timeline in &timelines {
            timeline.drop_steps(0, self.expired())?;
        }
        while self.bytes_used() > target {
            let ages: Vec<_> = timelines.iter().map(Timeline::age).collect::<Result<_>>()?;
            let Some(oldest) = (0..ages.len()).min_by_key(|&position| ages[position]) else {
                break;
            };
            let timeline = &timelines[oldest];
            let last_turn = if timeline.root == root {
                timeline.last_turn(None)?
            } else {
                Vec::new()
            };
            let kept_from = last_turn.first().map_or(i64::MAX, |step| step.number);
            // A quarter at a time, and whole turns, since half a turn could only be half undone.
            let sql =
                "SELECT min(number) + (max(number) - min(number)) / 4 FROM steps WHERE number < ?";
            match timeline.value::<i64>(sql, [kept_from])? {
                Some(step) => {
                    let sql = "SELECT max(number) FROM steps WHERE turn = (SELECT turn FROM steps WHERE number = ?)";
                    let last = timeline.value(sql, [step])?.unwrap_or(step);
                    timeline.drop_steps(last.min(kept_from - 1), self.expired())?;
                }
                None if timeline.root == root => drop(timelines.remove(oldest)),
                None => self.erase(&timelines.remove(oldest).root)?,
            }
        }
        Ok(())
    }

    fn all(&self) -> Vec<Timeline> {
        self.roots()
            .iter()
            .flat_map(|root| self.open(root))
            .collect()
    }

    fn expired(&self) -> i64 {
        now() - i64::from(self.limits.keep_days) * DAY_MICROSECONDS
    }

    fn lock_upkeep(&self, patience: Duration) -> Result<Lock> {
        Lock::acquire(&self.folder.join("upkeep.lock"), patience)
    }
}
