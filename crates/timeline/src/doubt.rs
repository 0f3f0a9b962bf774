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

/// How the person was seen at work during a call, in words such as "pycharm was writing files", and
/// which files they could have written that way.
pub enum Sign {
    /// Text files, as an editor saves them.
    OfEdits(String),
    OfAnything(String),
    Of(Vec<PathBuf>, String),
}

/// What is in doubt about one step.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Doubt {
    /// The words of its signs. With none, its files are only named.
    pub(crate) sign: Option<String>,
    pub(crate) files: Vec<StoredPath>,
}

impl Timeline {
    /// Notes which changes may be the person's among those of the calls that have not been ended.
    pub fn note_doubts_of_open_calls(
        &self,
        find_signs: impl Fn(&Call, SystemTime) -> Vec<Sign>,
    ) -> Result<()> {
        let is_unended = |open: &OpenCall| !open.is_settled && !open.is_background;
        if self.open_calls()?.iter().any(is_unended) {
            self.look()?;
        }
        for open in self.open_calls()?.into_iter().filter(is_unended) {
            self.note_doubt(&open, false, |start| find_signs(&open.call, start))?;
        }
        Ok(())
    }

    /// Notes which changes of a call that has just ended may be the person's. `find_signs` is asked
    /// only if there are any, and is told when the call began.
    pub(crate) fn note_doubt(
        &self,
        open: &OpenCall,
        was_background: bool,
        find_signs: impl FnOnce(SystemTime) -> Vec<Sign>,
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
        changes.retain(|(_, change)| could_be_anothers(change, &open.call.text, start));
        if changes.is_empty() {
            return Ok(());
        }
        // The program that was seen then may have ended since.
        let seen_earlier = earlier.into_iter().flatten().filter_map(Doubt::into_sign);
        let signs = seen_earlier.chain(find_signs(start));
        let (words, mut doubted) = self.account_for(signs, &changes);
        if words.is_none() && (was_background || start + LONG_CALL <= end) {
            // Nobody was seen, but an editor outside a container, or on a shared folder, never is.
            let is_unnamed = |change: &Change| !mentions(&open.call.text, &change.path);
            let plain = changes
                .iter()
                .filter(|(_, change)| is_small(change) && !change.ignored && is_unnamed(change));
            doubted = plain.collect();
        }
        for number in steps.into_iter().filter(|_| !doubted.is_empty()) {
            let own = doubted.iter().filter(|(step, _)| *step == number);
            let doubt = Doubt {
                sign: words.clone(),
                files: own
                    .map(|(_, change)| StoredPath(change.path.clone()))
                    .collect(),
            };
            let sql = "UPDATE steps SET doubt = ? WHERE number = ?";
            self.execute(sql, params![Packed(doubt), number])?;
        }
        Ok(())
    }

    /// The changes that `signs` could account for, and the words of those signs that add any.
    fn account_for<'a>(
        &self,
        signs: impl Iterator<Item = Sign>,
        changes: &'a [(i64, Change)],
    ) -> (Option<String>, Vec<&'a (i64, Change)>) {
        let (mut said, mut doubted) = (Vec::new(), Vec::new());
        let mut rest: Vec<_> = changes.iter().collect();
        for sign in signs {
            let known = doubted.len();
            doubted.extend(rest.extract_if(.., |(_, change)| match &sign {
                Sign::OfEdits(_) => is_small(change) && self.is_text(change),
                Sign::OfAnything(_) => true,
                Sign::Of(files, _) => files.contains(&change.path),
            }));
            let (Sign::OfEdits(words) | Sign::OfAnything(words) | Sign::Of(_, words)) = sign;
            if doubted.len() > known && !said.contains(&words) {
                said.push(words);
            }
        }
        ((!said.is_empty()).then(|| said.join(" and ")), doubted)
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

    fn into_sign(self) -> Option<Sign> {
        Some(Sign::Of(self.paths().cloned().collect(), self.sign?))
    }
}

/// A command writes the files that it names at once. Later on, it may only be reading or testing them.
/// To take back a removal loses nothing, whoever made it.
fn could_be_anothers(change: &Change, call: &str, start: SystemTime) -> bool {
    let is_late =
        |path: &Path| os::last_written(path).is_some_and(|time| start + LONG_CALL <= time);
    change.after.is_some_and(|entry| entry.kind == Kind::File)
        && (!mentions(call, &change.path) || is_late(&change.path))
}

fn is_small(change: &Change) -> bool {
    change
        .after
        .is_some_and(|entry| entry.size <= LARGEST_EDITED)
}
