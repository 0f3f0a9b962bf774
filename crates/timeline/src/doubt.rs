//! Changes that are filed as a call's, but may be the person's. The system does not say who wrote a
//! file, so all that can be known is whether they had the chance.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use checkrein_base::os;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::calls::mentions;
use crate::database::{Packed, StoredPath, unpack};
use crate::{Call, Change, Kind, OpenCall, Timeline};

/// A person can make and save an edit during a call that takes this long.
const LONG_CALL: Duration = Duration::from_secs(2);
const LARGEST_EDITED: u64 = 4 << 20;

/// What is in doubt about one step.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Doubt {
    /// How the person was seen at work during the call, such as "pycharm was writing files".
    pub(crate) sign: Option<String>,
    /// Those of its files that an editor could have written.
    pub(crate) files: Vec<StoredPath>,
}

impl Timeline {
    /// Notes which changes may be the person's among those of the calls that have not been ended.
    pub fn note_doubts_of_open_calls(
        &self,
        find_sign: impl Fn(&Call, SystemTime) -> Option<String>,
    ) -> Result<()> {
        let is_unended = |open: &OpenCall| !open.is_settled && !open.is_background;
        if self.open_calls()?.iter().any(is_unended) {
            self.look()?;
        }
        for open in self.open_calls()?.into_iter().filter(is_unended) {
            self.note_doubt(&open, false, |start| find_sign(&open.call, start))?;
        }
        Ok(())
    }

    /// Notes which changes of a call that has just ended may be the person's. `find_sign` is asked
    /// only if there are any, and is told when the call began.
    pub(crate) fn note_doubt(
        &self,
        open: &OpenCall,
        was_background: bool,
        find_sign: impl FnOnce(SystemTime) -> Option<String>,
    ) -> Result<()> {
        if !open.reaches_the_project() || open.step.is_none() && !was_background {
            return Ok(());
        }
        let (start, end) = open.span();
        let sql = "SELECT number, doubt FROM steps WHERE turn = ? AND call_id = ?";
        let rows = self.rows(sql, params![open.turn, open.call.id], |row| {
            Ok((row.get::<_, i64>(0)?, unpack::<Doubt>(row, 1)?))
        })?;
        let (steps, earlier): (Vec<i64>, Vec<_>) = rows.into_iter().unzip();
        let mut changes = self.changes_of(&steps)?;
        changes.retain(|(_, change)| could_be_saved(change, &open.call.text, start));
        if changes.is_empty() {
            return Ok(());
        }
        let seen_earlier = earlier.into_iter().flatten().find_map(|doubt| doubt.sign);
        let sign = seen_earlier.or_else(|| find_sign(start));
        if sign.is_some() {
            changes.retain(|(_, change)| self.is_text(change));
        } else if was_background || start + LONG_CALL <= end {
            // Nobody was seen, but an editor on another machine, or outside a container, never is.
            changes
                .retain(|(_, change)| !change.ignored && !mentions(&open.call.text, &change.path));
        } else {
            return Ok(());
        }
        for number in steps {
            let own = changes.iter().filter(|(step, _)| *step == number);
            let doubt = Doubt {
                sign: sign.clone(),
                files: own
                    .map(|(_, change)| StoredPath(change.path.clone()))
                    .collect(),
            };
            let sql = "UPDATE steps SET doubt = ? WHERE number = ?";
            self.execute(sql, params![Packed(doubt), number])?;
        }
        Ok(())
    }

    /// Without a copy to tell by, it may be.
    fn is_text(&self, change: &Change) -> bool {
        let content = change.after.and_then(|entry| self.read(&entry).ok());
        content.is_none_or(|content| !content.contains(&0))
    }
}

impl Doubt {
    pub(crate) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().map(|path| &path.0)
    }
}

/// A command writes the files that it names at once. Later on, it may only be reading or testing them.
fn could_be_saved(change: &Change, call: &str, start: SystemTime) -> bool {
    let is_late =
        |path: &Path| os::last_written(path).is_some_and(|time| start + LONG_CALL <= time);
    change
        .after
        .is_some_and(|entry| entry.kind == Kind::File && entry.size <= LARGEST_EDITED)
        && (!mentions(call, &change.path) || is_late(&change.path))
}
