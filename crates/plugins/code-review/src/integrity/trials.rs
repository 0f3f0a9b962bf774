//! Runs tests for a review, on one private copy whose files are swapped between runs.

use std::io::Write;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, bail};
use checkrein_base::os;
use checkrein_integrity::{Edit, Results, Runner, Trial};
use checkrein_tooling::Counts;
use serde::Serialize;

use super::Comparison;
use crate::testing::{Copy, Ran, Verdict};

pub struct Trials<'a> {
    comparison: &'a dyn Comparison,
    command: &'a str,
    directory: &'a Path,
    deadline: Instant,
    copy: Option<Copy>,
    /// The paths at which the copy differs from the real files.
    edited: Vec<String>,
    pub runs: Vec<Run>,
}

#[derive(Debug, Serialize)]
pub struct Run {
    pub command: String,
    pub files: Trial,
    pub passed: bool,
    pub counts: Option<Counts>,
}

impl<'a> Trials<'a> {
    pub fn new(
        comparison: &'a dyn Comparison,
        command: &'a str,
        directory: &'a Path,
        deadline: Instant,
    ) -> Self {
        Self {
            comparison,
            command,
            directory,
            deadline,
            copy: None,
            edited: Vec::new(),
            runs: Vec::new(),
        }
    }

    /// Runs the tests on the files as they are, but for `edits`.
    pub fn run_with(&mut self, edits: &[Edit]) -> Result<Ran> {
        let copy = self.copy.take().map_or_else(|| self.fresh_copy(), Ok)?;
        for path in &self.edited {
            self.reset(&copy, path)?;
        }
        for edit in edits {
            self.apply(&copy, edit)?;
        }
        self.edited = edits.iter().map(|edit| edit.path().to_owned()).collect();
        let time_left = self.deadline.saturating_duration_since(Instant::now());
        let ran = copy.run(self.command, self.directory, time_left);
        self.copy = Some(copy);
        Ok(ran)
    }

    fn fresh_copy(&self) -> Result<Copy> {
        let copy = Copy::empty(self.comparison.root())?;
        for path in self.comparison.paths()? {
            self.reset(&copy, path)?;
        }
        copy.borrow_ignored()?;
        Ok(copy)
    }

    /// Makes `path` in the copy what it is in the real tree. It gets a new time, so that it is built again.
    fn reset(&self, copy: &Copy, path: &str) -> Result<()> {
        let real = self.comparison.root().join(path);
        if let Ok(target) = real.read_link() {
            let inside = target
                .strip_prefix(self.comparison.root())
                .map(|rest| copy.path().join(rest));
            return Ok(os::link(
                inside.as_ref().unwrap_or(&target),
                &clear(copy, path)?,
            )?);
        }
        let place = clear(copy, path)?;
        if real.is_file() {
            fs_err::copy(&real, &place)?;
            let _ = std::fs::File::options()
                .write(true)
                .open(&place)
                .and_then(|file| file.set_modified(std::time::SystemTime::now()));
        }
        Ok(())
    }

    fn apply(&self, copy: &Copy, edit: &Edit) -> Result<()> {
        let content = match edit {
            Edit::Restore { path } => self.comparison.earlier(path)?,
            Edit::Write { text, .. } => Some((text.clone().into_bytes(), false)),
        };
        let place = clear(copy, edit.path())?;
        if let Some((bytes, _is_executable)) = content {
            let mut options = std::fs::File::options();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(
                &mut options,
                if _is_executable { 0o755 } else { 0o644 },
            );
            options
                .write(true)
                .create_new(true)
                .open(place)?
                .write_all(&bytes)?;
        }
        Ok(())
    }
}

/// Makes room at `path` in the copy. Nothing is ever written through a link, which could lead to a real file.
fn clear(copy: &Copy, path: &str) -> Result<std::path::PathBuf> {
    let place = copy.path().join(path);
    let folders: Vec<_> = place
        .ancestors()
        .skip(1)
        .take_while(|folder| *folder != copy.path())
        .collect();
    for folder in folders.into_iter().rev() {
        match folder.symlink_metadata() {
            Ok(metadata) if metadata.is_dir() => continue,
            Ok(_) => fs_err::remove_file(folder)?,
            Err(_) => {}
        }
        fs_err::create_dir(folder)?;
    }
    match place.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs_err::remove_dir_all(&place)?,
        Ok(_) => fs_err::remove_file(&place)?,
        Err(_) => {}
    }
    Ok(place)
}

impl Runner for Trials<'_> {
    type Error = anyhow::Error;

    fn run(&mut self, files: Trial, edits: &[Edit]) -> Result<Results> {
        let ran = self.run_with(edits)?;
        if let Verdict::CouldNotRun(cause) = &ran.verdict
            // A change may well add the first test, or leave none.
            && !ran.report.ran_nothing()
        {
            bail!("`{}` {cause}", self.command);
        }
        let (report, passed) = (ran.report, ran.verdict != Verdict::Failed);
        self.runs.push(Run {
            command: self.command.to_owned(),
            files,
            passed,
            counts: report.counts,
        });
        Ok(Results {
            is_pass: passed,
            count: report.counts.map(|counts| counts.ran()),
            is_broken: !report.broken.is_empty(),
            // What fails without failing the run is as hidden as what is skipped.
            failed: if passed {
                Default::default()
            } else {
                report.failed
            },
            unloaded: report.broken,
            skipped: report.skipped,
            causes: report.causes,
            output: ran.output,
        })
    }
}
