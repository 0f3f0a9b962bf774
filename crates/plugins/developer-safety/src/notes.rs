//! Steering notes: finding one, waiting until it is whole, and taking it exactly once.

use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, bail, ensure};
use checkrein_base::files::{self, Lock};
use checkrein_base::paths::HARNESS;
use checkrein_base::{os, text};
use checkrein_git::Project;
use checkrein_runtime::Event;
use checkrein_runtime::hosts::transcript;
use checkrein_runtime::state::{Folder, Record};
use checkrein_runtime::trust::{self, Origin};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::runs::{self, Ending};

pub const FILE: &str = "STEER.md";
/// A note that has not changed for this long is taken to be whole.
const QUIET: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(4);
/// Far more than the model is given at once. The rest of a longer note stays in its file.
const READ_LIMIT: u64 = 1 << 20;

const LAST_DELIVERY: Record<Option<Delivery>> = Record::new("last-note");

#[derive(Serialize, Deserialize)]
struct Delivery {
    archive: PathBuf,
    session: String,
    host_process: Option<u32>,
    transcript: PathBuf,
    time: DateTime<Utc>,
}

/// The notes that wait for this project's agent, nearest first.
pub fn waiting(project: &Project) -> impl Iterator<Item = PathBuf> {
    let is_empty = |note: &Path| {
        note.symlink_metadata()
            .is_ok_and(|metadata| metadata.is_file() && metadata.len() == 0)
    };
    project
        .find_all(Path::new(HARNESS).join(FILE))
        .filter(move |note| !is_empty(note))
}

/// The words that the agent will be given next, or why the note that waits is held back.
pub fn next(project: &Project) -> Result<Option<String>> {
    let mut held_back = None;
    for note in waiting(project) {
        match check_origin(&note).and_then(|()| read(&note)) {
            Ok(words) if words.is_empty() => {}
            Ok(words) => return Ok(Some(words)),
            Err(error) => held_back = held_back.or(Some(error)),
        }
    }
    held_back.map_or_else(|| unheard(project), Err)
}

/// Fails unless the person themselves put `note` there.
pub fn check_origin(note: &Path) -> Result<()> {
    let name = text::path(note);
    if note
        .symlink_metadata()
        .is_ok_and(|metadata| !metadata.is_file())
    {
        bail!("{name} is a link or a folder, so it is not delivered; replace it with a plain file");
    }
    ensure!(
        trust::origin(note)? != Origin::Repository,
        "{name} is tracked by git, or lies behind something that is, so it may have come with a \
         clone and is not delivered; untrack it with `git rm --cached`, and commit that"
    );
    Ok(())
}

/// Waits until nobody is writing `note`. False if it is gone, or still being written.
pub fn settle(note: &Path) -> bool {
    let started = Instant::now();
    let (mut last_seen, mut unchanged_since) = (None, started);
    while let Ok(metadata) = note.symlink_metadata() {
        let seen = Some((metadata.len(), metadata.modified().ok()));
        if seen != last_seen {
            (last_seen, unchanged_since) = (seen, Instant::now());
        }
        // The second clock covers a file server whose time is ahead of ours.
        let quiet = files::age(note)
            .unwrap_or_default()
            .max(unchanged_since.elapsed());
        if quiet >= QUIET && !os::is_being_written(note) {
            return true;
        }
        if started.elapsed() > PATIENCE {
            break;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    false
}

/// The text of a note. Empty if it is gone.
pub fn read(note: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    match fs_err::File::open(note) {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        opened => drop(opened?.take(READ_LIMIT).read_to_end(&mut bytes)?),
    }
    Ok(text::printable(&text::decode(&bytes)).trim().to_owned())
}

/// Moves `note` to its archive and returns that, or `None` if another hook took it first.
pub fn claim(note: &Path) -> Result<Option<PathBuf>> {
    // The rename alone decides between hooks. The lock only keeps `add` from copying a claimed note.
    let _lock = lock();
    let second = Utc::now().format("%Y%m%dT%H%M%SZ");
    for number in 1.. {
        let archive = note.with_file_name(match number {
            1 => format!("STEER.consumed-{second}.md"),
            _ => format!("STEER.consumed-{second}-{number}.md"),
        });
        match fs_err::File::create_new(&archive) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
            reserved => drop(reserved?),
        }
        let Err(error) = fs_err::rename(note, &archive) else {
            return Ok(Some(archive));
        };
        fs_err::remove_file(&archive)?;
        ensure!(error.kind() == ErrorKind::NotFound, error);
        break;
    }
    Ok(None)
}

/// Adds `words` to the note in `harness`, in one step.
pub fn add(harness: &Path, words: &str) -> Result<PathBuf> {
    ensure!(!words.trim().is_empty(), "the note is empty");
    fs_err::create_dir_all(harness)?;
    crate::unstaged::exclude(harness);
    let note = harness.join(FILE);
    check_origin(&note)?;
    let _lock = lock()?;
    let mut draft = tempfile::Builder::new()
        .prefix("STEER.")
        .tempfile_in(harness)?;
    if note.exists() {
        write!(draft, "{}\n\n", text::read(&note, READ_LIMIT)?.trim_end())?;
    }
    writeln!(draft, "{}", words.trim_end())?;
    // It arrives whole, so no hook needs to wait for it to settle.
    draft.as_file().set_modified(SystemTime::now() - QUIET)?;
    draft.persist(&note)?;
    Ok(note)
}

/// A note is handed to the host, and the turn may end or the prompt be refused before the model reads it.
pub(crate) fn remember_delivery(project: &Project, event: &Event, archive: &Path) -> Result<()> {
    let delivery = event.transcript.clone().map(|transcript| Delivery {
        archive: archive.to_owned(),
        session: event.session.clone(),
        host_process: event.host_process,
        transcript,
        time: Utc::now(),
    });
    Folder::project(project.main_root())?.write(&LAST_DELIVERY, &delivery)
}

/// The words of the last note, if its turn ended before the model read it.
fn unheard(project: &Project) -> Result<Option<String>> {
    let Some(last) = Delivery::last(project) else {
        return Ok(None);
    };
    let turn = runs::latest_turn(&last.session)?;
    let is_over = turn.map_or(last.is_host_gone(), |turn| turn.ending != Ending::Running);
    if is_over { last.unheard() } else { Ok(None) }
}

/// For the person's prompt in `session`: such a note waits again, unless another session may yet read it.
pub(crate) fn put_back_if_unheard(project: &Project, session: &str) -> Result<()> {
    let is_over = |last: &Delivery| last.session == session || last.is_host_gone();
    let Some(last) = Delivery::last(project).filter(is_over) else {
        return Ok(());
    };
    if let (Some(words), Some(harness)) = (last.unheard()?, last.archive.parent()) {
        let later = read(&harness.join(FILE))?;
        if later.is_empty() {
            add(harness, &words)?;
        } else {
            add(
                harness,
                &format!("Before that, they had written:\n\n{words}"),
            )?;
        }
    }
    Folder::project(project.main_root())?.remove(&LAST_DELIVERY)
}

impl Delivery {
    /// Without state, none was remembered.
    fn last(project: &Project) -> Option<Self> {
        Folder::project(project.main_root())
            .ok()?
            .read(&LAST_DELIVERY)
            .ok()?
    }

    fn is_host_gone(&self) -> bool {
        self.host_process.is_none_or(os::has_ended)
    }

    fn unheard(&self) -> Result<Option<String>> {
        let is_unheard = transcript::is_unanswered(&self.transcript, self.time);
        let words = is_unheard.then(|| read(&self.archive)).transpose()?;
        Ok(words.filter(|words| !words.is_empty()))
    }
}

fn lock() -> Result<Lock> {
    Folder::user()?.lock("steering-notes")
}
