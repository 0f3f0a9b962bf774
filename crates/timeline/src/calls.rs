//! The calls that are running, and which of them a change belongs to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::database::{Packed, StoredPath};
use crate::{By, Sign, Timeline, Wait};

/// How the id starts of a call that is a hook's own work.
pub const HOOKS_OWN: &str = "hook ";
/// Other hooks rework the few files of an edit, not the many of a script.
const MOST_REWORKED: i64 = 20;
/// They do so at once, although the other calls of the same reply may take minutes.
const REWORK_TIME: Duration = Duration::from_secs(10);
const REPORT_PATIENCE: Duration = Duration::from_secs(60);
const ABANDONED_AFTER: Duration = Duration::from_secs(2 * 24 * 60 * 60);

/// A tool call, or a hook's or an undo's own work.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Call {
    pub by: By,
    pub session: String,
    pub subagent: Option<String>,
    pub id: String,
    /// For the person to read. The caller masks its secrets.
    pub text: String,
    pub reach: Reach,
    /// What it does that no undo can take back.
    pub beyond: Vec<String>,
    pub aims: Aims,
    /// What each of the person's programs had written when it began, by their process ids.
    pub writers: BTreeMap<u32, Written>,
}

/// What a call plainly sets out to do. What it did is seen afterwards, and this only helps to tell whose that is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Aims {
    /// To write the files that it names, and not just to read or test them.
    pub writes: bool,
    /// To delete files, perhaps without naming each.
    pub deletes: bool,
    /// To have git do more than look.
    pub moves_git: bool,
    /// To leave programs running of which the host knows nothing, as `&` does.
    pub leaves_jobs: bool,
}

/// Bytes that a process has sent to a disk. Only the difference between two counts means anything.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Written {
    pub own: i64,
    /// For a shell: those of the commands that it has run.
    pub by_commands: i64,
    /// How often a shell has read anything, such as a key.
    pub reads: u64,
    /// If the process ends, no other count shows what it wrote.
    pub is_only_count: bool,
}

/// What a call could change, apart from the paths that it names.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reach {
    /// Nothing. Those paths are held whatever they are, by-products too.
    NamedPaths,
    /// Anything in the project.
    #[default]
    Project,
    /// The same, but it runs in another work tree, so any call that runs here is the likelier author.
    FromElsewhere,
}

/// What is known of how a call ended.
#[derive(Debug, Clone, Copy, Default)]
pub struct Ending {
    /// When it began to run, if that was well after it was announced, as behind a permission prompt.
    pub started: Option<SystemTime>,
    /// Its end was not reported: it was refused or interrupted, or the report is yet to come.
    pub is_unreported: bool,
    pub may_have_failed: bool,
    /// It goes on in the background.
    pub is_background: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OpenCall {
    #[serde(skip)]
    pub(crate) number: i64,
    pub call: Call,
    pub announced: SystemTime,
    pub is_background: bool,
    /// It has had its last look, and stays only in case its report is yet to come.
    pub is_settled: bool,
    pub(crate) named: BTreeSet<StoredPath>,
    /// Those of `named` that it has listings of its own for.
    pub(crate) watched: BTreeSet<StoredPath>,
    pub(crate) turn: Option<i64>,
    pub(crate) step: Option<i64>,
    /// Its agent has gone on to another call.
    pub is_superseded: bool,
    /// It stands for what other hooks do to the files of a call that is over.
    pub(crate) is_rework: bool,
    not_before: Option<SystemTime>,
    not_after: Option<SystemTime>,
}

impl Timeline {
    /// Looks at whatever `call` could change, and from now on takes changes there for its own.
    pub fn begin_call(&self, call: Call, named: &[PathBuf]) -> Result<()> {
        self.atomically(|| {
            let mut open = self.new_call(call, named)?;
            if open.reaches_the_project() {
                self.look_at_project(Wait::BeforeCall, None)?;
                let turn = self.turn(&open.call.session)?;
                self.find_strays(turn.map(|turn| turn.number))?;
            }
            self.look_at_named_before(&mut open)?;
            self.start(&mut open)
        })
    }

    /// Opens a call whose beginning no hook announced. What it changed is told by the files' times.
    pub fn begin_call_late(&self, call: Call, named: &[PathBuf]) -> Result<()> {
        self.atomically(|| self.start(&mut self.new_call(call, named)?))
    }

    /// Records what a call changed. Nothing happens if it is not open.
    pub fn end_call(&self, session: &str, id: &str, ending: Ending) -> Result<()> {
        self.end_call_asking(session, id, ending, |_, _| Vec::new())
    }

    /// The same for a call beside which the person may have worked. If it matters, `find_signs` is
    /// asked how they were seen to, since the time that it is given.
    pub fn end_call_asking(
        &self,
        session: &str,
        id: &str,
        ending: Ending,
        find_signs: impl FnOnce(&Call, SystemTime) -> Vec<Sign>,
    ) -> Result<()> {
        self.atomically(|| {
            let Some(mut open) = self.open_call(session, id)? else {
                return Ok(());
            };
            // What a job finds changed is filed as made outside at first, and claimed further down.
            if open.is_background {
                self.look_at_project(Wait::Briefly, Some(open.number))?;
            }
            let was_background = std::mem::take(&mut open.is_background);
            open.not_before = ending.started;
            if was_background {
                open.not_after = None;
            }
            self.save(&open)?;
            if open.looks_at_the_project() && !was_background {
                self.look_at_project(Wait::Briefly, Some(open.number))?;
            }
            self.look_at_named_after(&open)?;
            let mut open = self.open_call(session, id)?.unwrap_or(open);
            if was_background {
                self.claim_steps_made_meanwhile(&open)?;
            }
            self.note_doubt(&open, was_background, |start| find_signs(&open.call, start))?;
            if ending.is_unreported {
                open.is_settled = true;
                return self.stop_call(&open, SystemTime::now());
            }
            let doubt = if ending.may_have_failed {
                "may have "
            } else {
                ""
            };
            for deed in std::mem::take(&mut open.call.beyond) {
                self.add_beyond(self.step_of(&mut open)?, &format!("{doubt}{deed}"))?;
            }
            if ending.is_background {
                (open.is_background, open.is_settled) = (true, false);
                return self.save(&open);
            }
            self.drop_call(&open)
        })
    }

    /// Notes that a call changed nothing after `time`.
    pub fn stop_call(&self, open: &OpenCall, time: SystemTime) -> Result<()> {
        self.save(&OpenCall {
            not_after: open.not_after.or(Some(time)),
            ..open.clone()
        })?;
        self.release_keys()
    }

    /// Closes a call without a look. A background call then claims nothing more.
    pub fn drop_call(&self, open: &OpenCall) -> Result<()> {
        self.execute("DELETE FROM folders WHERE owner = ?", [open.number])?;
        self.execute("DELETE FROM repositories WHERE owner = ?", [open.number])?;
        self.execute("DELETE FROM calls WHERE number = ?", [open.number])?;
        self.release_keys()
    }

    /// Closes a call that never ran. What changed while it waited for permission was someone else's doing.
    pub fn disown_call(&self, open: &OpenCall) -> Result<()> {
        self.execute(
            "UPDATE steps SET author = ?, session = NULL, turn = NULL, subagent = NULL, call_id = NULL,
             call = NULL WHERE number = ?",
            params![By::Outside.name(), open.step],
        )?;
        self.drop_call(open)
    }

    /// Closes the calls that have waited long enough for their reports, and those of long-gone sessions.
    pub fn drop_settled_calls(&self) -> Result<()> {
        let age = |time: SystemTime| time.elapsed().unwrap_or_default();
        for open in self.open_calls()? {
            let has_waited = open.is_settled
                && !open.is_background
                && open.not_after.is_some_and(|end| age(end) > REPORT_PATIENCE);
            if has_waited || age(open.announced) > ABANDONED_AFTER {
                self.drop_call(&open)?;
            }
        }
        Ok(())
    }

    /// Oldest first.
    pub fn open_calls(&self) -> Result<Vec<OpenCall>> {
        self.rows(
            "SELECT number, state FROM calls WHERE state != x''",
            [],
            |row| {
                let Packed(open): Packed<OpenCall> = row.get(1)?;
                let number = row.get(0)?;
                Ok(OpenCall { number, ..open })
            },
        )
    }

    pub fn open_call(&self, session: &str, id: &str) -> Result<Option<OpenCall>> {
        let mut calls = self.open_calls()?.into_iter();
        Ok(calls.rfind(|open| open.call.session == session && open.call.id == id))
    }

    /// Opens a finished call again, so that what other hooks have done to its files
    /// since, such as formatting them, joins its step.
    pub fn add_to_call(&self, session: &str, id: &str) -> Result<()> {
        self.atomically(|| {
            let sql = "SELECT number FROM (SELECT * FROM steps ORDER BY number DESC LIMIT 100)
                       WHERE session = ?1 AND call_id = ?2 AND author = 'agent'
                       AND (SELECT count(*) FROM changes WHERE step = number) <= ?3";
            let Some(step) = self.value(sql, params![session, id, MOST_REWORKED])? else {
                return Ok(());
            };
            let paths = self
                .changes_of(&[step])?
                .into_iter()
                .map(|(_, change)| change);
            let files = paths.filter(|change| !change.is_folder());
            let files: Vec<_> = files.map(|change| change.path).collect();
            let call = Call {
                session: session.to_owned(),
                id: format!("after {id}"),
                reach: Reach::NamedPaths,
                ..Call::default()
            };
            let mut open = self.new_call(call, &files)?;
            (open.step, open.is_rework) = (Some(step), true);
            open.not_after = Some(SystemTime::from(self.step(step)?.time) + REWORK_TIME);
            self.save(&open)?;
            self.end_call(session, &open.call.id, Ending::default())
        })
    }

    /// The call's step. A call that changes nothing never gets one, and one that runs on after
    /// an undo gets a second, since its first may have been taken back.
    pub(crate) fn step_of(&self, open: &mut OpenCall) -> Result<i64> {
        if let Some(step) = open.step {
            let sql = "SELECT max(number) FROM steps WHERE number > ? AND author = ?";
            let later_undo: Option<i64> = self.value(sql, params![step, By::Undo.name()])?;
            if later_undo.is_none() {
                return Ok(step);
            }
        }
        let step = self.add_step(&open.call, open.turn)?;
        open.step = Some(step);
        self.save(open)?;
        Ok(step)
    }

    /// It has a number, but claims nothing until it is saved.
    pub(crate) fn new_call(&self, call: Call, named: &[PathBuf]) -> Result<OpenCall> {
        Ok(OpenCall {
            number: self.insert("INSERT INTO calls (state) VALUES (x'')", [])?,
            call,
            announced: SystemTime::now(),
            is_background: false,
            named: named.iter().cloned().map(StoredPath).collect(),
            watched: BTreeSet::new(),
            turn: None,
            step: None,
            is_settled: false,
            is_superseded: false,
            is_rework: false,
            not_before: None,
            not_after: None,
        })
    }

    fn start(&self, open: &mut OpenCall) -> Result<()> {
        if open.call.by == By::Agent {
            open.turn = Some(match self.turn(&open.call.session)? {
                Some(turn) => turn.number,
                None => self.begin_turn(&open.call.session, None)?,
            });
        }
        for mut earlier in self.open_calls()? {
            let (call, other) = (&open.call, &earlier.call);
            // A hook that was very late, or a host that names a repeated call alike, announces it anew.
            if (&call.session, &call.id) == (&other.session, &other.id) && !earlier.is_background {
                self.drop_call(&earlier)?;
            } else if (&call.session, &call.subagent) == (&other.session, &other.subagent)
                && !earlier.is_superseded
            {
                earlier.is_superseded = true;
                self.save(&earlier)?;
            }
        }
        open.announced = SystemTime::now();
        self.save(open)
    }

    pub(crate) fn save(&self, open: &OpenCall) -> Result<()> {
        let sql = "UPDATE calls SET state = ? WHERE number = ?";
        self.execute(sql, params![Packed(open), open.number])?;
        Ok(())
    }

    /// A job that runs to its end is taken for the author of what changed while it ran, since the
    /// person's last prompt. A server, which runs for hours beside the person, is stopped instead.
    fn claim_steps_made_meanwhile(&self, open: &OpenCall) -> Result<()> {
        let call = &open.call;
        // A commit is far likelier to be the person's than a build's.
        let runs_git = call.aims.moves_git;
        if !runs_git {
            self.part_files_from_git(open.number)?;
        }
        self.execute(
            "UPDATE steps SET author = ?, session = ?, turn = ?, subagent = ?, call_id = ?, call = ?,
             during = NULL WHERE during = ? AND (? OR number NOT IN (SELECT step FROM git_changes))",
            params![call.by.name(), call.session, open.turn, call.subagent, call.id, call.text, open.number, runs_git],
        )?;
        Ok(())
    }
}

impl OpenCall {
    /// Whether it may still be changing things, in the foreground.
    pub fn is_running(&self) -> bool {
        self.not_after.is_none() && !self.is_background
    }

    pub(crate) fn reaches_the_project(&self) -> bool {
        self.call.reach != Reach::NamedPaths
    }

    /// An undo names all that it changes, but those may be too many to look at one by one.
    pub(crate) fn looks_at_the_project(&self) -> bool {
        self.reaches_the_project() || self.call.by == By::Undo
    }

    /// When it began and ended, as far as is known.
    pub(crate) fn span(&self) -> (SystemTime, SystemTime) {
        let start = self
            .not_before
            .map_or(self.announced, |start| start.max(self.announced));
        (start, self.not_after.unwrap_or_else(SystemTime::now))
    }

    pub(crate) fn ran_at(&self, time: SystemTime) -> bool {
        self.not_before.is_none_or(|start| start <= time)
            && self.not_after.is_none_or(|end| time <= end)
    }

    /// How likely it is that this call changed `path` at `time`: the higher the likelier, or `None`.
    pub(crate) fn claim(&self, path: &Path, time: SystemTime) -> Option<u8> {
        if !self.ran_at(time) {
            return None;
        }
        let is_named = self.names(path);
        match self.call.reach {
            Reach::NamedPaths if !is_named => None,
            _ if self.is_superseded => Some(0),
            Reach::NamedPaths => Some(4),
            _ if is_named => Some(4),
            _ if mentions(&self.call.text, path) => Some(3),
            Reach::Project => Some(2),
            Reach::FromElsewhere => Some(1),
        }
    }

    /// Whether it names `path`, or a path that needs it as a folder.
    fn names(&self, path: &Path) -> bool {
        let mut from_here = self.named.range(StoredPath(path.to_owned())..);
        from_here
            .next()
            .is_some_and(|named| named.0.starts_with(path))
    }
}

/// Whether the text of a call has the file's name in it.
pub(crate) fn mentions(call: &str, path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str());
    name.is_some_and(|name| call.contains(name))
}
