//! What changed between two moments.

use std::borrow::Cow;
use std::path::PathBuf;

use anyhow::{Result, bail};
use checkrein_git::Project;
use checkrein_timeline::snapshots::{self, Snapshot};
use checkrein_timeline::{By, Change, Query, Timeline, without_secrets};

use super::{Moment, Recovery};

pub struct Diff<'a> {
    /// The moments, in words: "since step 4".
    pub span: String,
    /// No moment was asked for, and it starts before the latest turn, which has left no change.
    pub is_of_an_earlier_turn: bool,
    /// With no moment asked for, the files in it that someone else has changed.
    pub not_the_agents: Vec<String>,
    project: &'a Project,
    source: Source<'a>,
}

enum Source<'a> {
    Steps(&'a Timeline, Vec<Change>),
    Trees(&'a checkrein_git::Checkout, [String; 2], Vec<PathBuf>),
}

pub struct FileStat {
    pub path: String,
    /// Lines added and removed. `None` if it is not text.
    pub lines: Option<(usize, usize)>,
}

impl Recovery {
    /// `words` are up to two moments and then paths. Without a moment it is the start of the last
    /// turn that changed anything, and without a second it is now.
    pub fn diff(
        &self,
        words: &[String],
        mut paths: Vec<PathBuf>,
        step: Option<i64>,
    ) -> Result<Diff<'_>> {
        if let Some(timeline) = &self.timeline {
            timeline.look()?;
        }
        let mut moments = Vec::new();
        for (position, word) in words.iter().enumerate() {
            let may_be_moment = moments.len() == position && position < 2 && step.is_none();
            match may_be_moment.then(|| self.moment(word)) {
                Some(Ok(moment)) => moments.push(moment),
                Some(Err(error)) if !self.is_known(word.as_ref())? => return Err(error),
                _ => paths.push(word.into()),
            }
        }
        if let Some(step) = step {
            self.timeline()?.step(step)?;
            moments = vec![Moment::Step(step), Moment::Step(step)];
        }
        if moments.is_empty() {
            match self.last_turn_start()? {
                Moment::Step(first) if first != i64::MAX => return self.diff_turn(first, &paths),
                start => moments.push(start),
            }
        }
        match &moments[..] {
            [Moment::Step(first)] => self.diff_steps(*first, None, &paths),
            [Moment::Step(first), Moment::Step(last)] => {
                self.diff_steps(*first.min(last), Some(*first.max(last)), &paths)
            }
            [Moment::Snapshot(then)] => self.diff_snapshots(then, None, &paths),
            [Moment::Snapshot(then), Moment::Snapshot(later)] => {
                self.diff_snapshots(then, Some(later), &paths)
            }
            _ => bail!("give two steps or two snapshots, not one of each"),
        }
    }

    fn last_turn_start(&self) -> Result<Moment> {
        if let Some(snapshot) = self.marked_turn_start()? {
            return Ok(Moment::Snapshot(Box::new(snapshot)));
        }
        let Some(timeline) = &self.timeline else {
            return self.moment("latest");
        };
        let first = timeline.last_turn(None)?.first().map(|step| step.number);
        Ok(Moment::Step(first.unwrap_or(i64::MAX)))
    }

    /// Whether it is there, or was.
    pub(super) fn is_known(&self, path: &std::path::Path) -> Result<bool> {
        let query = Query {
            path: Some(self.absolute(path)),
            last: Some(1),
            ..Query::default()
        };
        let steps = self
            .timeline
            .as_ref()
            .map(|timeline| timeline.steps(&query))
            .transpose()?;
        Ok(self.absolute(path).symlink_metadata().is_ok()
            || steps.is_some_and(|steps| !steps.is_empty()))
    }

    /// From the `first` step of the last turn that changed anything.
    fn diff_turn(&self, first: i64, paths: &[PathBuf]) -> Result<Diff<'_>> {
        let (timeline, mut diff) = (self.timeline()?, self.diff_steps(first, None, paths)?);
        let latest = timeline.latest_turn()?.map(|turn| turn.number);
        diff.is_of_an_earlier_turn = timeline.step(first)?.turn < latest;
        let paths: Vec<_> = paths.iter().map(|path| self.absolute(path)).collect();
        let others = timeline.changes(&Query {
            from_step: Some(first),
            by: Some(By::Outside),
            ..Query::default()
        })?;
        let others = others
            .iter()
            .filter(|change| Self::is_asked_for(change, &paths));
        diff.not_the_agents = others.map(|change| timeline.shown(&change.path)).collect();
        Ok(diff)
    }

    fn is_asked_for(change: &Change, paths: &[PathBuf]) -> bool {
        !change.is_folder()
            && (paths.is_empty()
                || paths
                    .iter()
                    .any(|path| checkrein_timeline::covers(path, &change.path)))
    }

    fn diff_steps(&self, first: i64, last: Option<i64>, paths: &[PathBuf]) -> Result<Diff<'_>> {
        let timeline = self.timeline()?;
        let mut changes = timeline.changes(&Query {
            from_step: Some(first),
            to_step: last,
            ..Query::default()
        })?;
        let paths: Vec<_> = paths.iter().map(|path| self.absolute(path)).collect();
        changes.retain(|change| Self::is_asked_for(change, &paths));
        let span = match last {
            None if first == i64::MAX => "that is left to undo".into(),
            None => format!("since just before step {first}"),
            Some(last) if last == first => format!("in step {first}"),
            Some(last) => format!("in steps {first} to {last}"),
        };
        let source = Source::Steps(timeline, changes);
        Ok(Diff::new(&self.project, span, source))
    }

    fn diff_snapshots(
        &self,
        then: &Snapshot,
        later: Option<&Snapshot>,
        paths: &[PathBuf],
    ) -> Result<Diff<'_>> {
        let checkout = self.checkout()?;
        let (tree, span) = match later {
            Some(later) => (
                later.trees.files,
                format!("between {} and {}", then.name, later.name),
            ),
            None => (
                snapshots::capture(checkout, &self.options()?)?.trees.files,
                format!("since {}", then.name),
            ),
        };
        let trees = [then.trees.files, tree].map(|tree| tree.to_string());
        let source = Source::Trees(checkout, trees, self.inside_checkout(paths)?);
        Ok(Diff::new(&self.project, span, source))
    }
}

impl<'a> Diff<'a> {
    fn new(project: &'a Project, span: String, source: Source<'a>) -> Self {
        Self {
            span,
            project,
            source,
            is_of_an_earlier_turn: false,
            not_the_agents: Vec::new(),
        }
    }

    /// With the values of secrets masked.
    pub fn patch(&self) -> Result<Vec<u8>> {
        let patch = self.patch_without_secret_files()?;
        // A value may have been copied or pasted into any other file.
        let mask = |known: &checkrein_masking::Known| {
            if let Cow::Borrowed(_) = known.mask(&String::from_utf8_lossy(&patch)) {
                return patch.clone();
            }
            let masked = |line: &[u8]| match known.mask(&String::from_utf8_lossy(line)) {
                Cow::Owned(masked) => masked.into_bytes(),
                Cow::Borrowed(_) => line.to_vec(),
            };
            patch
                .split_inclusive(|&byte| byte == b'\n')
                .flat_map(masked)
                .collect()
        };
        match &self.source {
            Source::Steps(timeline, _) => checkrein_masking::with_ever_known(
                self.project,
                |path| timeline.versions_of(path),
                mask,
            ),
            Source::Trees(..) => checkrein_masking::with_known(self.project, mask),
        }
    }

    fn patch_without_secret_files(&self) -> Result<Vec<u8>> {
        match &self.source {
            Source::Steps(timeline, changes) => {
                let patches: Result<Vec<_>> = changes
                    .iter()
                    .map(|change| timeline.patch(change))
                    .collect();
                Ok(patches?.concat())
            }
            Source::Trees(..) => Ok(without_secrets(&self.ask_git(&["-M", "--patch"])?)),
        }
    }

    pub fn stats(&self) -> Result<Vec<FileStat>> {
        if let Source::Steps(timeline, changes) = &self.source {
            let stat = |change: &Change| {
                let (path, lines) = (
                    timeline.shown(&change.path),
                    timeline.lines_changed(change)?,
                );
                Ok(FileStat { path, lines })
            };
            return changes.iter().map(stat).collect();
        }
        let stat = |record: &[u8]| {
            let record = String::from_utf8_lossy(record);
            let mut fields = record.splitn(3, '\t');
            let (added, removed) = (fields.next()?.parse().ok(), fields.next()?.parse().ok());
            Some(FileStat {
                path: checkrein_base::text::one_line(fields.next()?),
                lines: added.zip(removed),
            })
        };
        let output = self.ask_git(&["--numstat", "-z"])?;
        Ok(checkrein_git::records(&output).filter_map(stat).collect())
    }

    fn ask_git(&self, options: &[&str]) -> Result<Vec<u8>> {
        let Source::Trees(checkout, trees, paths) = &self.source else {
            return Ok(Vec::new());
        };
        let git = checkout.git(["--literal-pathspecs", "-c", "core.quotePath=false"]);
        let git = git
            .args(["diff-tree", "-r", "--textconv"])
            .args(options)
            .args(trees);
        git.args(["--"])
            .args(
                paths
                    .iter()
                    .map(|path| std::path::Path::new(".").join(path)),
            )
            .bytes()
    }
}
