//! Changes that are filed as a call's, but may be the person's. The system does not say who wrote a
//! file, so all that can be known is whether they had the chance.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use checkrein_base::{globs, os};
use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::calls::mentions;
use crate::database::{Packed, StoredPath, bytes, unpack};
use crate::{By, Call, Change, Fact, GitChange, Kind, OpenCall, Query, Timeline};

/// A person can make and save an edit during a call that takes this long.
const LONG_CALL: Duration = Duration::from_secs(2);
const LARGEST_EDITED: u64 = 4 << 20;
/// How long before a call a change made outside still shows where a program of the person's writes.
const RECENT: Duration = Duration::from_secs(10 * 60);
/// What Vim and Emacs keep beside a file while it is open.
const EDITORS_OWN: &[&str] = &[".*.swp", ".*.swo", ".*.swx", ".#*", "#*#"];

/// How the person, or a program of theirs, was seen at work during a call.
pub struct Sign {
    /// Such as "pycharm was writing files".
    pub words: String,
    pub reach: Could,
}

/// What they could have changed that way.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Could {
    AnyFile,
    /// Text files, as an editor saves them.
    Edits,
    /// Files in the folders where something was changed outside shortly before.
    WhereItWas,
    /// Of these files, which it has open for writing, the text is surely its own, such as a log. A
    /// database may be anyone's.
    Open(Vec<PathBuf>),
    Git,
}

/// What is in doubt about one step.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Doubt {
    /// The words of its signs. With none, its files are only named.
    pub(crate) sign: Option<String>,
    /// A repository's `.git` stands for its commits, branches, index and stash.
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
        let ((start, end), call) = (open.span(), open.call.text.as_str());
        let sql = "SELECT number, doubt FROM steps WHERE turn = ? AND call_id = ?";
        let steps = self.rows(sql, params![open.turn, open.call.id], |row| {
            Ok((row.get::<_, i64>(0)?, unpack::<Doubt>(row, 1)?))
        })?;
        let (mut find_signs, mut signs) = (Some(find_signs), Vec::new());
        for (step, earlier) in steps {
            let changes = self.changes_of(&[step])?.into_iter();
            let mut changes: Vec<_> = changes.map(|(_, change)| change).collect();
            changes.retain(|change| could_be_anothers(change, call, start));
            let repositories = moved_without_git(&self.git_changes_of(&[step])?, call);
            if changes.is_empty() && repositories.is_empty() {
                continue;
            }
            if let Some(find_signs) = find_signs.take() {
                signs = find_signs(start);
                signs.sort_by(|one, other| one.reach.cmp(&other.reach));
            }
            self.hand_over(step, &mut changes, &signs)?;
            // The program that was seen earlier may have ended since.
            let mut doubt = earlier
                .filter(|doubt| doubt.sign.is_some())
                .unwrap_or_default();
            for sign in &signs {
                let reached = self.reached(&sign.reach, &changes, &repositories, start)?;
                doubt.add(&sign.words, reached);
            }
            if doubt.sign.is_none() && (was_background || start + LONG_CALL <= end) {
                // Nobody was seen, but a program outside a container, or on a shared folder, never is.
                changes.retain(|change| {
                    is_small(change) && !change.ignored && !mentions(call, &change.path)
                });
                doubt.files = changes
                    .into_iter()
                    .map(|change| StoredPath(change.path))
                    .collect();
            }
            let sql = "UPDATE steps SET doubt = ? WHERE number = ?";
            self.execute(sql, params![Packed(doubt), step])?;
        }
        Ok(())
    }

    /// Moves those of `changes` that are surely not the call's into a step made outside.
    fn hand_over(&self, step: i64, changes: &mut Vec<Change>, signs: &[Sign]) -> Result<()> {
        let is_theirs = |change: &mut Change| {
            let is_open = |sign: &Sign| matches!(&sign.reach, Could::Open(files) if files.contains(&change.path));
            is_an_editors_own(&change.path) || signs.iter().any(is_open) && self.is_text(change)
        };
        let theirs: Vec<_> = changes.extract_if(.., is_theirs).collect();
        if !theirs.is_empty() {
            let outside = self.add_outside_step(None)?;
            for change in theirs {
                let sql = "UPDATE changes SET step = ? WHERE step = ? AND path = ?";
                self.execute(sql, params![outside, step, bytes(&change.path)])?;
            }
        }
        Ok(())
    }

    fn reached(
        &self,
        reach: &Could,
        changes: &[Change],
        repositories: &BTreeSet<PathBuf>,
        start: SystemTime,
    ) -> Result<Vec<PathBuf>> {
        let those = |is_reached: &dyn Fn(&Change) -> bool| {
            let reached = changes.iter().filter(|change| is_reached(change));
            reached.map(|change| change.path.clone()).collect()
        };
        Ok(match reach {
            Could::AnyFile => those(&|_| true),
            Could::Edits => those(&|change| is_small(change) && self.is_text(change)),
            Could::WhereItWas => {
                let outside = self.changes(&Query {
                    by: Some(By::Outside),
                    from_time: Some((start - RECENT).into()),
                    ..Query::default()
                })?;
                let files = outside.iter().filter(|change| !change.is_folder());
                let folders: BTreeSet<_> = files.map(|change| change.path.parent()).collect();
                those(&|change| folders.contains(&change.path.parent()))
            }
            Could::Open(_) => Vec::new(),
            Could::Git => repositories.iter().map(|top| top.join(".git")).collect(),
        })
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

    /// A sign that puts nothing more in doubt goes unmentioned.
    fn add(&mut self, words: &str, mut paths: Vec<PathBuf>) {
        let known: BTreeSet<_> = self.paths().collect();
        paths.retain(|path| !known.contains(path));
        if paths.is_empty() {
            return;
        }
        self.files.extend(paths.into_iter().map(StoredPath));
        match &mut self.sign {
            Some(said) if said.contains(words) => {}
            Some(said) => *said += &format!(" and {words}"),
            None => self.sign = Some(words.into()),
        }
    }
}

/// A command writes the files that it names at once. Later on, it may only be reading or testing them.
/// To take back a removal loses nothing, whoever made it.
fn could_be_anothers(change: &Change, call: &str, start: SystemTime) -> bool {
    let is_late =
        |path: &Path| os::last_written(path).is_some_and(|time| start + LONG_CALL <= time);
    if is_an_editors_own(&change.path) {
        return !mentions(call, &change.path) && !runs(call, &["rm", "find", "git"]);
    }
    change.after.is_some_and(|entry| entry.kind == Kind::File)
        && (!mentions(call, &change.path) || is_late(&change.path))
}

/// The repositories whose commits, branches, index or stash changed, though the call does not name git.
fn moved_without_git(changes: &[GitChange], call: &str) -> BTreeSet<PathBuf> {
    // Nobody makes or wrecks a whole repository in passing.
    let is_whole = |change: &GitChange| matches!(change.fact, Fact::Repository | Fact::Damaged);
    if runs(call, &["git", "gh"]) || changes.iter().any(is_whole) {
        return BTreeSet::new();
    }
    let moves = changes
        .iter()
        .filter(|change| !matches!(change.fact, Fact::File(_)));
    moves.map(|change| change.repository.clone()).collect()
}

fn runs(call: &str, programs: &[&str]) -> bool {
    let mut words = call.split(|letter: char| !letter.is_alphanumeric());
    words.any(|word| programs.contains(&word))
}

fn is_an_editors_own(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    globs::any(EDITORS_OWN, &name.to_string_lossy())
}

fn is_small(change: &Change) -> bool {
    change
        .after
        .is_some_and(|entry| entry.size <= LARGEST_EDITED)
}
