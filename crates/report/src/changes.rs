//! What the run did to files and to git, from the timeline.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use checkrein_base::{secrets, text};
use checkrein_developer_safety::runs::{Ending, Turn};
use checkrein_git::{Checkout, Project};
use checkrein_timeline::{By, Change, GitChange, Query, Step, Timeline};
use checkrein_tooling::quote;
use serde::Serialize;

use crate::Report;
use crate::run::Run;
use crate::{moves, swept_in};

/// Past this many files, lines are not counted.
const MOST_MEASURED: usize = 300;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Changes {
    pub files: Vec<File>,
    pub commits: Vec<Commit>,
    /// Files in those commits that the agent did not change in this run, such as the person's unfinished work.
    pub also_committed: BTreeSet<String>,
    /// Those of the files that changed while the person was seen at work. `.git` stands for commits and branches.
    pub may_be_yours: BTreeSet<String>,
    /// What became of HEAD, branches, tags and the stash, such as "switched to night".
    pub git: Vec<String>,
    pub cannot_be_undone: Vec<String>,
    /// The commands that take the rest back, one for each work tree.
    pub undo: Vec<String>,
    /// Whether some of it has been taken back since.
    pub undone: bool,
    /// The files that an undo had to leave as they were.
    pub left_alone: BTreeSet<String>,
    /// An undo has put back files, and has left what the run did in git.
    #[serde(skip)]
    pub(crate) git_stands: bool,
    /// The timeline followed the run, so no files means that none was changed.
    #[serde(skip)]
    pub(crate) were_watched: bool,
    /// Each work tree's timeline, with the run's steps in it.
    #[serde(skip)]
    pub(crate) steps: Vec<(Timeline, Vec<Step>)>,
}

#[derive(Serialize)]
pub struct File {
    /// From the project's top, if it is in the project.
    pub path: String,
    /// "added", "removed" or "changed".
    pub change: &'static str,
    /// By git.
    pub ignored: bool,
    /// Added and removed.
    pub lines: Option<(usize, usize)>,
    /// Which of `Changes::steps` has it, and what became of it there.
    #[serde(skip)]
    pub(crate) source: (usize, Change),
}

#[derive(Serialize)]
pub struct Commit {
    pub id: String,
    pub subject: String,
}

pub fn add(report: &mut Report, project: &Project, run: &Run) -> Result<()> {
    let mut seen = BTreeSet::new();
    for root in run.roots(project)? {
        let there = Project::locate(&[root]);
        let store = checkrein_observer::store(&there)?;
        let root = checkrein_observer::root_here(&store, &there)?;
        if store.has(&root) && seen.insert(root) {
            report
                .changes
                .add(checkrein_observer::here(&there)?, project.own_root(), run)?;
        }
    }
    Ok(())
}

/// Those of the `whole` change to a file, unless someone else changed it between two of the `steps`.
fn own_lines(
    timeline: &Timeline,
    whole: &Change,
    steps: &[Step],
) -> Result<Option<(usize, usize)>> {
    let all = steps.iter().flat_map(|step| &step.files);
    let own: Vec<_> = all.filter(|change| change.path == whole.path).collect();
    if own.windows(2).all(|pair| pair[0].after == pair[1].before) {
        return timeline.lines_changed(whole);
    }
    let mut sum = Some((0, 0));
    for change in own {
        let pair = sum.zip(timeline.lines_changed(change)?);
        sum = pair.map(|(sum, lines)| (sum.0 + lines.0, sum.1 + lines.1));
    }
    Ok(sum)
}

impl Changes {
    fn add(&mut self, timeline: Timeline, here: &Path, run: &Run) -> Result<()> {
        let was_cut_off =
            |turn: &Turn| matches!(turn.ending, Ending::Running | Ending::Interrupted);
        if run.turns.iter().any(was_cut_off) {
            // No hook has seen what its last call changed.
            timeline.look()?;
        }
        let by_agent = Query {
            by: Some(By::Agent),
            from_time: Some(run.start),
            ..Query::default()
        };
        let mut steps = Vec::new();
        for session in &run.sessions {
            self.were_watched |= timeline.turn(session)?.is_some() && !timeline.is_shared_folder();
            steps.extend(timeline.steps(&Query {
                session: Some(session.clone()),
                ..by_agent.clone()
            })?);
        }
        let did_something =
            |step: &Step| !(step.files.is_empty() && step.git.is_empty() && step.beyond.is_empty());
        steps.retain(did_something);
        steps.sort_by_key(|step| step.number);
        let calls = steps.iter_mut().filter_map(|step| step.call.as_mut());
        checkrein_masking::mask_recorded(
            &Project::locate(&[timeline.root().to_owned()]),
            |path| timeline.versions_of(path),
            calls,
        )?;
        let (Some(first), Some(last)) = (steps.first(), steps.last()) else {
            return Ok(());
        };
        let changes = timeline.changes(&Query {
            from_step: Some(first.number),
            to_step: Some(last.number),
            session: run
                .sessions
                .first()
                .filter(|_| run.sessions.len() == 1)
                .cloned(),
            ..by_agent
        })?;
        for change in changes.iter().filter(|change| !change.is_folder()) {
            self.files.push(File {
                path: text::path(change.path.strip_prefix(here).unwrap_or(&change.path)),
                change: change.verb(),
                ignored: change.ignored,
                source: (self.steps.len(), change.clone()),
                lines: if changes.len() <= MOST_MEASURED {
                    own_lines(&timeline, change, &steps)?
                } else {
                    None
                },
            });
        }
        let in_doubt = steps.iter().flat_map(Step::in_doubt);
        self.may_be_yours
            .extend(in_doubt.map(|path| text::path(path.strip_prefix(here).unwrap_or(path))));
        let earlier_moves = self.git.len();
        self.add_git(&timeline, &steps, run)?;
        let has_moved = self.git.len() > earlier_moves;
        for step in steps.iter().filter(|step| !step.beyond.is_empty()) {
            let call = text::excerpt(step.call.as_deref().unwrap_or_default(), 100);
            let line = format!("`{call}` {}", step.beyond.join(", "));
            if !self.cannot_be_undone.contains(&line) {
                self.cannot_be_undone.push(line);
            }
        }
        if steps.iter().any(|step| step.undone) {
            let undos = timeline.steps(&Query {
                by: Some(By::Undo),
                from_step: Some(first.number),
                ..Query::default()
            })?;
            self.undone = true;
            let left = steps.iter().flat_map(|step| &step.left_alone);
            self.left_alone
                .extend(left.map(|path| text::path(path.strip_prefix(here).unwrap_or(path))));
            self.git_stands |= has_moved && undos.iter().all(|undo| undo.git.is_empty());
        }
        let can_be_undone =
            |step: &&Step| !(step.undone || step.files.is_empty() && step.git.is_empty());
        if let Some(first) = steps.iter().find(can_be_undone)
            && (!changes.is_empty() || steps.iter().any(|step| !step.git.is_empty()))
        {
            let later = timeline.steps(&Query {
                by: Some(By::Agent),
                from_step: Some(first.number),
                ..Query::default()
            })?;
            let is_anothers = |step: &Step| {
                !step.undone
                    && !step
                        .session
                        .as_ref()
                        .is_some_and(|id| run.sessions.contains(id))
            };
            // Going back to a step would take other sessions' later work with it.
            let mut targets = vec![format!("--to {}", first.number)];
            if later.iter().any(is_anothers) {
                let own = steps.iter().rev().filter(can_be_undone);
                let sessions = own.filter_map(|step| step.session.as_deref());
                targets = sessions
                    .map(|id| format!("--session {}", quote(id)))
                    .collect();
            }
            let place = Some(timeline.root()).filter(|root| *root != here);
            let place = place.map(|root| format!("cd {} && ", quote(&root.to_string_lossy())));
            for target in targets {
                let command = format!(
                    "{}checkrein undo {target}",
                    place.as_deref().unwrap_or_default()
                );
                if !self.undo.contains(&command) {
                    self.undo.push(command);
                }
            }
        }
        self.steps.push((timeline, steps));
        Ok(())
    }

    /// How the agent moved branches, and what they gained. What a pull brought is left out.
    fn add_git(&mut self, timeline: &Timeline, steps: &[Step], run: &Run) -> Result<()> {
        let is_commit = |value: &&String| value.bytes().all(|byte| byte.is_ascii_hexdigit());
        for (repository, moves) in moves::of(steps) {
            let lasting = moves
                .values()
                .filter(|change| change.before != change.after);
            self.git.extend(lasting.map(GitChange::to_string));
            let Some(checkout) = Checkout::discover(&repository) else {
                continue;
            };
            let tips: Vec<_> = moves
                .values()
                .filter_map(|change| change.after.as_ref().filter(is_commit))
                .collect();
            let bases = moves
                .values()
                .filter_map(|change| change.before.as_ref().filter(is_commit));
            if tips.is_empty() {
                continue;
            }
            let since = format!("--max-age={}", run.start.timestamp());
            let log = checkout.git([
                "log", "--no-show-signature", "--ignore-missing", "--reverse", "--format=%H %s",
                &since,
            ]);
            let mut own = String::new();
            let made_here = checkrein_git::reflog::commits_made(&checkout);
            for line in log
                .args(tips)
                .args(["--not"])
                .args(bases)
                .args(["--"])
                .text()?
                .lines()
            {
                let (id, subject) = line.split_once(' ').unwrap_or((line, ""));
                if made_here.as_ref().is_some_and(|made| !made.contains(id)) {
                    continue;
                }
                own += &format!("{id}\n");
                // A worktree's commit may have been merged here too.
                if self.commits.iter().any(|known| id.starts_with(&known.id)) {
                    continue;
                }
                self.commits.push(Commit {
                    id: format!("{id:.8}"),
                    subject: secrets::masked_excerpt(subject, 100),
                });
            }
            if !own.is_empty() {
                self.also_committed
                    .extend(swept_in::files(&checkout, own, timeline, steps)?);
            }
        }
        Ok(())
    }
}
