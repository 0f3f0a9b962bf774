//! Files each change under the call that made it.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use checkrein_base::classes;

use super::build_folders::{LOGS, is_a_record};
use super::compare::Dated;
use super::editors::Saves;
use crate::calls::mentions;
use crate::database::StoredPath;
use crate::{By, Change, GitChange, OpenCall, Timeline};

pub(super) struct Recorder<'a> {
    timeline: &'a Timeline,
    calls: Vec<OpenCall>,
    /// The call whose end is the reason for this look.
    ending: Option<i64>,
    /// Paths that only this call watches have no history of changes made outside.
    only: Option<i64>,
    outside: Option<i64>,
    saves: OnceCell<Saves>,
    /// The step of what the person saved in an editor, which no call can claim later on.
    saved: Option<i64>,
}

impl<'a> Recorder<'a> {
    pub fn for_project(timeline: &'a Timeline, ending: Option<i64>) -> Result<Self> {
        Ok(Self {
            timeline,
            calls: timeline.open_calls()?,
            ending,
            only: None,
            outside: None,
            saves: OnceCell::new(),
            saved: None,
        })
    }

    pub fn for_call(timeline: &'a Timeline, number: i64) -> Result<Self> {
        let mut recorder = Self::for_project(timeline, Some(number))?;
        recorder.calls.retain(|open| open.number == number);
        recorder.only = Some(number);
        Ok(recorder)
    }

    pub fn record(mut self, files: Vec<Dated<Change>>, git: Vec<Dated<GitChange>>) -> Result<()> {
        for (change, time) in files {
            let step = if self.is_the_persons(&change, time) {
                self.step_of_saves()?
            } else {
                self.step(&change.path, time, false)?
            };
            if let Some(step) = step {
                self.timeline.add_change(step, &change)?;
            }
        }
        for (change, time) in git {
            if let Some(step) = self.step(&change.repository, time, true)? {
                self.timeline.add_git_change(step, &change)?;
            }
        }
        Ok(())
    }

    /// Builds rewrite their files all the time. So a write is a step only if a call makes it, and the file is a
    /// record, was gone, or is named. A removal always is.
    pub fn record_strays(&mut self, changes: Vec<Dated<Change>>) -> Result<()> {
        for (change, time) in changes {
            let (path, calls) = (StoredPath(change.path.clone()), &self.calls);
            let inside = path.0.strip_prefix(&self.timeline.root).unwrap_or(&path.0);
            // A server of the person's may write there at any time.
            let is_logged = inside.iter().any(|name| name == LOGS)
                && calls.iter().all(|open| open.call.by != By::Undo);
            let matters = !is_logged && (change.before.is_none() || is_a_record(&path.0))
                || calls.iter().any(|open| mentions(&open.call.text, &path.0));
            let step = if calls.iter().any(|open| open.watched.contains(&path)) {
                // That call has a look of its own.
                None
            } else if change.after.is_none() {
                self.step(&path.0, time, false)?
            } else if matters && !self.is_the_persons(&change, time) {
                self.step_of_call(&path.0, time, false)?
            } else {
                None
            };
            if let Some(step) = step {
                self.timeline.add_change(step, &change)?;
            }
        }
        Ok(())
    }

    /// Notes the `folders` with no copy that a call removed. The person knows of those that they did.
    pub fn note_removed(&mut self, folders: Vec<Dated<PathBuf>>) -> Result<()> {
        for (path, time) in folders {
            if let Some(step) = self.step_of_call(&path, time, false)? {
                let is_built = path.file_name().is_some_and(classes::is_build_folder);
                let what = if is_built { "build output" } else { "packages" };
                let name = self.timeline.shown(&path);
                self.timeline
                    .add_beyond(step, &format!("removed the {what} in {name}"))?;
            }
        }
        Ok(())
    }

    /// Asked only while a command or a hook runs. A file tool may well write through the editor.
    fn is_the_persons(&self, change: &Change, time: SystemTime) -> bool {
        let is_a_program = |open: &OpenCall| open.reaches_the_project() || open.is_rework;
        let is_a_tools =
            |open: &OpenCall| !is_a_program(open) && open.claim(&change.path, time).is_some();
        self.calls.iter().any(is_a_program)
            && !self.calls.iter().any(is_a_tools)
            && self.saves.get_or_init(Saves::recent).include(change, time)
    }

    fn step_of_saves(&mut self) -> Result<Option<i64>> {
        if self.only.is_none() && self.saved.is_none() {
            self.saved = Some(self.timeline.add_outside_step(None)?);
        }
        Ok(self.saved)
    }

    fn step_of_call(&mut self, path: &Path, time: SystemTime, is_git: bool) -> Result<Option<i64>> {
        let (ending, only) = (self.ending, self.only);
        let claims = self.calls.iter_mut().filter_map(|open| {
            let could = !is_git || open.looks_at_the_project();
            if open.is_background || !could {
                return None;
            }
            let likelihood = if only.is_some() {
                open.ran_at(time).then_some(0)?
            } else {
                open.claim(path, time)?
            };
            Some(((likelihood, Some(open.number) == ending, open.number), open))
        });
        let likeliest = claims.max_by_key(|(rank, _)| *rank);
        likeliest
            .map(|(_, open)| self.timeline.step_of(open))
            .transpose()
    }

    fn step(&mut self, path: &Path, time: SystemTime, is_git: bool) -> Result<Option<i64>> {
        if let Some(step) = self.step_of_call(path, time, is_git)? {
            return Ok(Some(step));
        }
        let ending = self.ending;
        if self.only.is_none() && self.outside.is_none() {
            let jobs = self.calls.iter().filter(|open| open.is_background);
            let background = jobs.max_by_key(|open| Some(open.number) == ending);
            let during = background.map(|open| open.number);
            self.outside = Some(self.timeline.add_outside_step(during)?);
        }
        Ok(self.outside)
    }
}
