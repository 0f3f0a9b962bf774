//! One line of JSON for everything that a hook did, in numbered files of which the newest are kept.

use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use checkrein_base::files::Backwards;
use checkrein_base::{secrets, text};
use checkrein_git::Project;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Details;
use crate::state::Folder;

pub use checkrein_hosts::{Deed, Severity};

/// Follows a hook's name in the notice that it failed.
pub(crate) const DID_NOTHING: &str = " did nothing: ";
const SEGMENT_BYTES: u64 = 4 << 20;
const SEGMENTS_KEPT: usize = 16;
const TEXT_LIMIT: usize = 2_000;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    pub time: DateTime<Utc>,
    pub session: String,
    /// The host's id for the prompt that began the turn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subagent: Option<String>,
    /// The host's id for the tool call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    /// For a call that a hook refused, asked about or let through once: the command, or the tool and its file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    pub hook: String,
    /// The host's name for the event. Empty when the person ran a command.
    pub event: String,
    pub outcome: Deed,
    pub reason: String,
    pub project: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) details: Option<Value>,
}

impl Entry {
    pub fn new(hook: &str, outcome: Deed, reason: impl Into<String>, project: &Project) -> Self {
        Self {
            time: Utc::now(),
            session: String::new(),
            turn: None,
            subagent: None,
            call: None,
            subject: None,
            hook: hook.to_owned(),
            event: String::new(),
            outcome,
            reason: reason.into(),
            project: project_name(project),
            details: None,
        }
    }

    pub fn with_details(self, details: &impl Details) -> Self {
        Self {
            details: serde_json::to_value(details).ok(),
            ..self
        }
    }

    /// `None` if another hook wrote this entry, or it has no such details.
    pub fn details<T: Details>(&self) -> Option<T> {
        let stored = self.details.as_ref().filter(|_| self.hook == T::HOOK)?;
        T::deserialize(stored).ok()
    }

    /// Whether its hook could not do its work.
    pub fn is_breakdown(&self) -> bool {
        let is_about_failure = self
            .reason
            .strip_prefix(&self.hook)
            .is_some_and(|rest| rest.starts_with(DID_NOTHING));
        self.outcome == Deed::Failed || (self.outcome == Deed::Notice && is_about_failure)
    }

    /// Whether it is about the project with this [`project_name`], one below it, or every project.
    pub fn concerns(&self, project: &str) -> bool {
        self.project.is_empty() || Path::new(&self.project).starts_with(project)
    }
}

/// How the journal names a project: the same from all its worktrees.
pub fn project_name(project: &Project) -> String {
    let main = project
        .checkout
        .as_ref()
        .and_then(|checkout| checkout.main_root());
    main.unwrap_or(project.root()).display().to_string()
}

pub fn append(mut entry: Entry) -> Result<()> {
    entry.reason = storable(&entry.reason);
    entry.subject = entry.subject.as_deref().map(storable);
    entry.details.iter_mut().for_each(mask_details);
    let mut line = serde_json::to_vec(&entry)?;
    line.push(b'\n');

    let folder = folder()?;
    let _lock = folder.lock("append")?;
    let numbers = segments(&folder);
    let mut number = numbers.last().copied().unwrap_or(1);
    if segment(&folder, number)
        .metadata()
        .is_ok_and(|file| file.len() >= SEGMENT_BYTES)
    {
        number += 1;
        for &old in numbers.iter().rev().skip(SEGMENTS_KEPT - 1) {
            fs_err::remove_file(segment(&folder, old))?;
        }
    }
    let mut options = fs_err::OpenOptions::new();
    #[cfg(unix)]
    fs_err::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options
        .create(true)
        .read(true)
        .append(true)
        .open(segment(&folder, number))?;
    // A writer that was killed may have left half a line, which must not swallow this one.
    let mut last = [b'\n'];
    if file.seek(SeekFrom::End(-1)).is_ok() {
        file.read_exact(&mut last)?;
    }
    if last != [b'\n'] {
        line.insert(0, b'\n');
    }
    Ok(file.write_all(&line)?)
}

/// The journal's entries, newest first. Only as much is read as is taken.
pub fn newest_first(project: Option<&str>) -> Result<impl Iterator<Item = Result<Entry>>> {
    Reader::at_end()?.earlier(project)
}

/// A place in the journal.
#[derive(Debug)]
pub struct Reader {
    segment: u64,
    offset: u64,
}

impl Reader {
    pub fn at_end() -> Result<Self> {
        let folder = folder()?;
        let number = segments(&folder).last().copied().unwrap_or(0);
        let offset = segment(&folder, number)
            .metadata()
            .map_or(0, |file| file.len());
        Ok(Self {
            segment: number,
            offset,
        })
    }

    /// The entries before this place, newest first: all, or those that concern `project`.
    pub fn earlier<'a>(
        &self,
        project: Option<&'a str>,
    ) -> Result<impl Iterator<Item = Result<Entry>> + use<'a>> {
        let (folder, last, offset) = (folder()?, self.segment, self.offset);
        let numbers = segments(&folder)
            .into_iter()
            .rev()
            .filter(move |&number| number <= last);
        let lines = numbers.flat_map(move |number| {
            let end = (number == last).then_some(offset);
            let (lines, error) = match Backwards::open(&segment(&folder, number), end) {
                Ok(lines) => (Some(lines), None),
                Err(error) => (None, Some(Err(error))),
            };
            lines.into_iter().flatten().chain(error)
        });
        // Most lines of other projects are passed over without being parsed.
        let quoted = serde_json::to_string(project.unwrap_or_default())?;
        let entry = move |line: Vec<u8>| {
            let line = String::from_utf8(line).ok()?;
            if !line.contains(&quoted[..quoted.len() - 1]) && !line.contains(r#""project":"""#) {
                return None;
            }
            let entry: Entry = serde_json::from_str(&line).ok()?;
            project
                .is_none_or(|project| entry.concerns(project))
                .then_some(entry)
        };
        Ok(lines.filter_map(move |line| line.map(&entry).map_err(Into::into).transpose()))
    }

    /// Calls `visit` on each entry after this place, oldest first, and moves past them.
    pub fn read(&mut self, mut visit: impl FnMut(Entry)) -> Result<()> {
        let folder = folder()?;
        for number in segments(&folder) {
            if number < self.segment {
                continue;
            }
            if number > self.segment {
                (self.segment, self.offset) = (number, 0);
            }
            let mut file = BufReader::new(fs_err::File::open(segment(&folder, number))?);
            file.seek(SeekFrom::Start(self.offset))?;
            let mut line = Vec::new();
            while file.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
                self.offset += line.len() as u64;
                serde_json::from_slice(&line)
                    .into_iter()
                    .for_each(&mut visit);
                line.clear();
            }
        }
        Ok(())
    }
}

/// Masks before the last cut, which could otherwise part a secret from what marks it as one.
fn storable(said: &str) -> String {
    let head: String = said.chars().take(8 * TEXT_LIMIT).collect();
    let masked = secrets::mask(&text::printable(&head));
    masked.chars().take(TEXT_LIMIT).collect()
}

fn mask_details(value: &mut Value) {
    match value {
        Value::String(said) => *said = storable(said),
        Value::Array(list) => list.iter_mut().for_each(mask_details),
        Value::Object(map) => map.iter_mut().for_each(|(key, value)| {
            if value.is_string() && secrets::is_secret_name(key) {
                *value = secrets::MASK.into();
            }
            mask_details(value);
        }),
        _ => {}
    }
}

fn folder() -> Result<Folder> {
    Ok(Folder::user()?.child("journal"))
}

fn segment(folder: &Folder, number: u64) -> PathBuf {
    folder.path().join(format!("{number:06}.jsonl"))
}

fn segments(folder: &Folder) -> Vec<u64> {
    let files = fs_err::read_dir(folder.path())
        .into_iter()
        .flatten()
        .flatten();
    let mut numbers: Vec<_> = files
        .filter_map(|file| {
            file.file_name()
                .to_str()?
                .strip_suffix(".jsonl")?
                .parse()
                .ok()
        })
        .collect();
    numbers.sort_unstable();
    numbers
}
