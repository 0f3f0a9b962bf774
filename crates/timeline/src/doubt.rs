//! Changes that are filed as a call's, but may be the person's. The system does not say who wrote a
//! file, so all that can be known is whether they had the chance.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use checkrein_base::{classes, globs, os};
use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::calls::mentions;
use crate::database::{Packed, StoredPath, bytes, unpack};
use crate::git::checkout_at;
use crate::{By, Call, Change, Entry, Fact, GitChange, Kind, OpenCall, Query, Timeline};

/// A person can make and save an edit during a call that takes this long.
const LONG_CALL: Duration = Duration::from_secs(2);
/// A command writes the files that it names at once. Later on, it may only be reading or testing them.
const AT_ONCE: Duration = Duration::from_secs(2);
const LARGEST_EDITED: u64 = 4 << 20;
/// How long before a call a change made outside still shows where a program of the person's writes.
const RECENT: Duration = Duration::from_secs(10 * 60);
/// What Vim and Emacs keep beside a file while it is open.
const EDITORS_OWN: &[&str] = &[".*.swp", ".*.swo", ".*.swx", ".#*", "#*#"];
/// What programs for tables, drawings and notes save as text.
const TEXT_DOCUMENTS: &[&str] = &[
    "*.csv", "*.tsv", "*.svg", "*.drawio", "*.rtf", "*.md", "*.sql", "*.kicad_*",
];

/// How the person, or a program of theirs, was seen at work during a call.
pub struct Sign {
    /// Such as "pycharm was writing files".
    pub words: String,
    pub reach: Could,
    /// It shows the person's own hand, and not a program that writes all day. So it also puts in
    /// doubt what the call set out to change.
    pub is_by_hand: bool,
}

/// What they could have changed that way.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Could {
    AnyFile,
    /// Text files, as an editor saves them.
    Edits,
    /// What is not source code: tables, pictures, drawings and databases.
    Documents,
    /// Records, and whatever git ignores.
    Data,
    /// What takes no new page on the disk: a removal, a move, a change of mode, an append or a new folder.
    Uncounted,
    /// Files in the folders where something was changed outside shortly before.
    WhereItWas,
    /// Of these files, which it has open for writing, the text is surely its own, such as a log. A
    /// database may be anyone's.
    Open(Vec<PathBuf>),
    Git,
    /// Nobody was seen, but nobody could be. That counts for a call that left the time for an edit.
    Unseen,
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
        let ((start, end), call) = (open.span(), &open.call);
        let sql = "SELECT number, doubt FROM steps WHERE turn = ? AND call_id = ?";
        let steps = self.rows(sql, params![open.turn, open.call.id], |row| {
            Ok((row.get::<_, i64>(0)?, unpack::<Doubt>(row, 1)?))
        })?;
        let (mut find_signs, mut signs) = (Some(find_signs), Vec::new());
        for (step, earlier) in steps {
            let changes = self.changes_of(&[step])?.into_iter();
            let mut changes: Vec<_> = changes.map(|(_, change)| change).collect();
            changes.retain(|change| !change.is_folder() || is_new_and_empty(change));
            let repositories = moved(&self.git_changes_of(&[step])?);
            if changes.is_empty() && repositories.is_empty() {
                continue;
            }
            if let Some(find_signs) = find_signs.take() {
                signs = find_signs(start);
                signs.sort_by(|one, other| one.reach.cmp(&other.reach));
            }
            let is_meant = |change: &Change| has_plainly_written(call, &change.path, start);
            self.hand_over(step, call, &mut changes, |change| {
                !is_meant(change) && signs.iter().any(|sign| self.holds_open(sign, change))
            })?;
            // The program that was seen earlier may have ended since.
            let mut doubt = earlier
                .filter(|doubt| doubt.sign.is_some())
                .unwrap_or_default();
            for sign in &signs {
                let mut reached = self.reached(&sign.reach, &changes, start)?;
                reached.retain(|change| sign.is_by_hand || !is_meant(change));
                let mut paths: Vec<_> = reached.iter().map(|change| change.path.clone()).collect();
                if sign.reach == Could::Git && (sign.is_by_hand || !call.aims.moves_git) {
                    paths.extend(repositories.iter().map(|top| top.join(".git")));
                }
                doubt.add(&sign.words, paths);
            }
            if doubt.sign.is_none() && (was_background || start + LONG_CALL <= end) {
                // Nobody was seen, but not every program is watched.
                changes.retain(|change| {
                    // A new file that git ignores is nearly always something that the command made.
                    let is_output = change.ignored && change.before.is_none();
                    is_small(change) && !is_output && !mentions(&call.text, &change.path)
                });
                let paths = changes.into_iter().map(|change| change.path);
                match signs.iter().find(|sign| sign.reach == Could::Unseen) {
                    Some(sign) => doubt.add(&sign.words, paths.collect()),
                    None => doubt.files = paths.map(StoredPath).collect(),
                }
            }
            self.set_doubt(step, doubt)?;
        }
        Ok(())
    }

    /// One look may find both the person's use of git and what the background `job` wrote. Git's part gets a
    /// step of its own, with the files that git has. The others are in doubt, since its filters change some.
    pub(crate) fn part_files_from_git(&self, job: i64) -> Result<()> {
        let sql = "SELECT number FROM steps WHERE during = ? AND number IN (SELECT step FROM git_changes)";
        for number in self.values(sql, [job])? {
            let step = self.step(number)?;
            let checkout = step
                .git
                .first()
                .and_then(|git| checkout_at(&git.repository));
            let repository = checkout.and_then(|checkout| checkout.repository().ok());
            let lacks = |entry: Entry| {
                let id = checkrein_git::object_id(&entry.id.to_string());
                let both = repository.as_ref().zip(id.ok());
                entry.kind == Kind::File && both.is_some_and(|(git, id)| git.find_blob(id).is_err())
            };
            let (own, gits): (Vec<_>, Vec<_>) = step
                .files
                .into_iter()
                .partition(|change| change.after.is_some_and(lacks));
            if own.is_empty() {
                continue;
            }
            let outside = self.move_outside(number, &gits)?;
            self.execute(
                "UPDATE git_changes SET step = ? WHERE step = ?",
                [outside, number],
            )?;
            let mut doubt = Doubt::default();
            doubt.add(
                "you were using git",
                own.into_iter().map(|change| change.path).collect(),
            );
            self.set_doubt(number, doubt)?;
        }
        Ok(())
    }

    /// Gives `changes` of `step` a new step made outside, and returns that.
    fn move_outside(&self, step: i64, changes: &[Change]) -> Result<i64> {
        let outside = self.add_outside_step(None)?;
        for change in changes {
            let sql = "UPDATE changes SET step = ? WHERE step = ? AND path = ?";
            self.execute(sql, params![outside, step, bytes(&change.path)])?;
        }
        Ok(outside)
    }

    fn set_doubt(&self, step: i64, doubt: Doubt) -> Result<()> {
        let sql = "UPDATE steps SET doubt = ? WHERE number = ?";
        self.execute(sql, params![Packed(doubt), step]).map(drop)
    }

    fn holds_open(&self, sign: &Sign, change: &Change) -> bool {
        matches!(&sign.reach, Could::Open(files) if files.contains(&change.path))
            && self.is_text(change)
    }

    /// Moves those of `changes` that are surely not the call's into a step made outside.
    fn hand_over(
        &self,
        step: i64,
        call: &Call,
        changes: &mut Vec<Change>,
        is_a_log: impl Fn(&Change) -> bool,
    ) -> Result<()> {
        let is_theirs = |change: &mut Change| {
            is_a_log(change)
                || is_an_editors_own(&change.path)
                    && !call.aims.deletes
                    && !mentions(&call.text, &change.path)
        };
        let theirs: Vec<_> = changes.extract_if(.., is_theirs).collect();
        if !theirs.is_empty() {
            self.move_outside(step, &theirs)?;
        }
        Ok(())
    }

    fn reached<'a>(
        &self,
        reach: &Could,
        changes: &'a [Change],
        start: SystemTime,
    ) -> Result<Vec<&'a Change>> {
        let those = |is_reached: &dyn Fn(&Change) -> bool| {
            changes.iter().filter(|change| is_reached(change)).collect()
        };
        Ok(match reach {
            Could::AnyFile => those(&|_| true),
            Could::Edits => those(&|change| is_small(change) && self.is_text(change)),
            Could::Documents => those(&|change| {
                let name = change.path.file_name().unwrap_or_default();
                globs::any(TEXT_DOCUMENTS, &name.to_string_lossy())
                    || change.after.is_some() && !(is_small(change) && self.is_text(change))
            }),
            Could::Data => those(&|change| {
                let path = change.path.strip_prefix(&self.root).unwrap_or(&change.path);
                change.ignored || classes::may_hold_records(path)
            }),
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
            Could::Uncounted => {
                let earlier: HashSet<_> = changes
                    .iter()
                    .filter_map(|change| Some(change.before?.id))
                    .collect();
                those(&|change| {
                    change.after.is_none_or(|after| earlier.contains(&after.id))
                        || change.is_folder()
                        || change.before.is_none() && was_made_before(&change.path, start)
                        || self.is_an_append(change)
                })
            }
            Could::Open(_) | Could::Git | Could::Unseen => Vec::new(),
        })
    }

    fn is_an_append(&self, change: &Change) -> bool {
        let read = |entry: Option<Entry>| self.read(&entry.filter(|_| is_small(change))?).ok();
        let versions = read(change.before).zip(read(change.after));
        versions.is_some_and(|(before, after)| after.starts_with(&before))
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

fn has_plainly_written(call: &Call, path: &Path, start: SystemTime) -> bool {
    call.aims.writes
        && mentions(&call.text, path)
        && os::last_written(path).is_none_or(|time| time < start + AT_ONCE)
}

/// The repositories whose commits, branches, index or stash changed.
fn moved(changes: &[GitChange]) -> BTreeSet<PathBuf> {
    // Nobody makes or wrecks a whole repository in passing.
    let is_whole = |change: &GitChange| matches!(change.fact, Fact::Repository | Fact::Damaged);
    if changes.iter().any(is_whole) {
        return BTreeSet::new();
    }
    let moves = changes
        .iter()
        .filter(|change| !matches!(change.fact, Fact::File(_)));
    moves.map(|change| change.repository.clone()).collect()
}

/// A new file that was made before `time` was only moved to where it is.
pub(crate) fn was_made_before(path: &Path, time: SystemTime) -> bool {
    let made = path
        .symlink_metadata()
        .and_then(|metadata| metadata.created());
    // File times come from a coarser clock than ours.
    made.is_ok_and(|made| made + Duration::from_millis(20) < time)
}

/// Any other folder comes and goes with its files.
fn is_new_and_empty(folder: &Change) -> bool {
    let is_empty = |mut entries: std::fs::ReadDir| entries.next().is_none();
    folder.before.is_none() && folder.path.read_dir().is_ok_and(is_empty)
}

fn is_an_editors_own(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    globs::any(EDITORS_OWN, &name.to_string_lossy())
}

fn is_small(change: &Change) -> bool {
    change
        .after
        .is_some_and(|entry| entry.kind == Kind::File && entry.size <= LARGEST_EDITED)
}
