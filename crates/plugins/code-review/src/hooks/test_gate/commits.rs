//! Whether the turn's commits pass, where the files that were tested differ from them.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Instant, UNIX_EPOCH};

use checkrein_base::text;
use checkrein_git::{Checkout, records, reflog};
use checkrein_integrity::Edit;
use checkrein_runtime::Result;
use serde::{Deserialize, Serialize};

use super::findings::{Red, RedCommit};
use super::memory::Start;
use super::verdict::{Examination, run_of};
use crate::files::Files;
use crate::integrity::{Comparison, SinceCommit, Trials};
use crate::ledger::Run;
use crate::suites::{self, Suite};
use crate::testing::{Ran, Verdict};

const MOST_FILES: usize = 100;

/// A commit that fails the tests for want of changes that are only in the working files.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FailedCommit {
    pub root: PathBuf,
    pub id: String,
    /// Those with the changes, from the root.
    pub files: Vec<String>,
    /// In words for the person.
    pub cause: String,
}

impl FailedCommit {
    /// Whether it is still checked out, and no later commit has touched those files.
    pub fn stands(&self) -> bool {
        let Some(checkout) = Checkout::of_project(&self.root) else {
            return false;
        };
        // Both answer "no" with 1. Any other failure is no answer.
        let denies = |git: checkrein_git::Git| {
            git.output()
                .is_ok_and(|output| output.status.code() == Some(1))
        };
        let diff = [
            "--literal-pathspecs", "diff-tree", "-r", "--quiet", &self.id, "HEAD", "--",
        ];
        !denies(checkout.git(["merge-base", "--is-ancestor", &self.id, "HEAD"]))
            && !denies(checkout.git(diff).args(&self.files))
    }
}

/// The commits that the turn made, and what they leave out.
struct Commits<'a> {
    checkout: &'a Checkout,
    head: String,
    /// The commit that the first of them was made on.
    base: Option<String>,
    since_head: SinceCommit<'a>,
    /// The files that they changed.
    committed: BTreeSet<String>,
    /// The files in which the turn's own work differs from them.
    left_out: BTreeSet<String>,
    /// The turn found all of those as they are now.
    are_as_found: bool,
}

impl Examination<'_> {
    /// Tests HEAD on a private copy, if the turn made it and left the working files otherwise.
    pub fn examine_commits(&mut self, files: &Files, start: Option<&Start>) -> Result<()> {
        // With working files that fail anew, there is no pass to doubt.
        if !self.findings.red.iter().all(Red::is_all_old) {
            return Ok(());
        }
        let commits = match self.commits(files, start) {
            Ok(Some(commits)) => commits,
            Ok(None) => return Ok(()),
            Err(error) => {
                let cause = format!("its commits could not be read ({error:#})");
                self.findings.untested.add(None, cause);
                return Ok(());
            }
        };
        let known = self
            .failed_commits
            .iter()
            .filter(|known| known.id == commits.head);
        let known: Vec<_> = known.cloned().collect();
        if !known.is_empty() {
            self.findings.untested.commits.extend(known);
            return Ok(());
        }
        let touched = commits.committed.union(&commits.left_out);
        let touched: Vec<_> = touched.map(|path| files.tree.root.join(path)).collect();
        for suite in suites::for_changes(&files.tree, &touched, self.gate) {
            if self.may_run(&suite)
                && let Err(error) = self.test_commit(&commits, &suite, files)
            {
                let cause = format!("in commit {:.7}, {} {error:#}", commits.head, suite.name());
                let cause = checkrein_masking::mask(&self.context.project, &cause)?;
                self.findings.untested.add(None, cause);
            }
        }
        Ok(())
    }

    /// `None` if the working files speak for them.
    fn commits<'a>(&self, files: &'a Files, start: Option<&Start>) -> Result<Option<Commits<'a>>> {
        let Some(checkout) = &files.tree.checkout else {
            return Ok(None);
        };
        let Some(head) = checkout.head().map(|head| head.to_string()) else {
            return Ok(None);
        };
        let made = self.commits_made(checkout, &head, start)?;
        let Some(first) = made.last() else {
            return Ok(None);
        };
        let listing = [
            "diff-tree", "--stdin", "--root", "-c", "-r", "-z", "--name-only", "--no-commit-id",
        ];
        let listing = checkout
            .git(listing)
            .input(made.join("\n") + "\n")
            .bytes()?;
        let committed: BTreeSet<_> = records(&listing)
            .map(|path| String::from_utf8_lossy(path).into_owned())
            .collect();
        let mut since_head = SinceCommit::new(checkout, None)?;
        since_head.retain(|path| files.counts(path));
        let changed = start.and_then(|start| files.changed_since(Some(start.point)).ok());
        let was_watched = changed.is_some();
        let changed = BTreeSet::from_iter(changed.unwrap_or_default());
        let has_changed = |path: &String| changed.contains(&checkout.root.join(path));
        let mut left_out = BTreeSet::new();
        for path in since_head.changes().iter().map(|change| &change.path) {
            let is_the_turns = match start {
                _ if committed.contains(path) => true,
                Some(start) if has_changed(path) => {
                    was_as_committed(files, start, &since_head, path)?
                }
                _ => false,
            };
            if is_the_turns {
                left_out.insert(path.clone());
            }
        }
        if left_out.is_empty() {
            return Ok(None);
        }
        let base = checkout.git(["rev-parse", "-q", "--verify", &format!("{first}^")]);
        Ok(Some(Commits {
            base: base.text().ok(),
            are_as_found: was_watched && !left_out.iter().any(has_changed),
            checkout,
            head,
            since_head,
            committed,
            left_out,
        }))
    }

    /// Newest first. What a pull or a switch of branch brought is not among them.
    fn commits_made(
        &self,
        checkout: &Checkout,
        head: &str,
        start: Option<&Start>,
    ) -> Result<Vec<String>> {
        let earlier = start.and_then(|start| start.head.as_deref());
        let began = self
            .began()
            .and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let Some(began) = began.filter(|_| earlier != Some(head)) else {
            return Ok(Vec::new());
        };
        let since = format!("--since=@{} +0000", began.as_secs());
        let listed = checkout
            .git(["rev-list", "--topo-order", "--ignore-missing", &since, head])
            .args(earlier.map(|commit| format!("^{commit}")))
            .text()?;
        let made_here = reflog::commits_made(checkout);
        let is_made_here = |id: &&str| made_here.as_ref().is_none_or(|made| made.contains(*id));
        Ok(listed
            .lines()
            .filter(is_made_here)
            .map(str::to_owned)
            .collect())
    }

    fn test_commit(&mut self, commits: &Commits, suite: &Suite, files: &Files) -> Result<()> {
        let subject = suite.subject(&files.tree);
        let name = format!("{} on commit {:.7}", suite.name(), commits.head);
        let ran = self.run_as_committed(&commits.since_head, &commits.left_out, suite)?;
        if let Verdict::CouldNotRun(cause) = &ran.verdict
            && !ran.lacked_a_program
        {
            anyhow::bail!("{cause}");
        }
        let run = run_of(&subject, suite, &ran);
        if run.passed {
            self.note_pass(&name, &run);
            return Ok(());
        }
        let mut red = Red {
            name,
            output: Some(checkrein_masking::mask(&self.context.project, &ran.output)?),
            run,
            before: None,
        };
        let mut lacks_earlier_work = false;
        if let Some(base) = &commits.base {
            let since_base = SinceCommit::new(commits.checkout, Some(base))?;
            let differs = |path: &String| {
                since_base
                    .changes()
                    .iter()
                    .any(|change| change.path == *path)
            };
            lacks_earlier_work = commits.are_as_found && commits.left_out.iter().all(differs);
            let paths = &commits.committed | &commits.left_out;
            let before = self.run_as_committed(&since_base, &paths, suite)?;
            red.before = Some(run_of(&subject, suite, &before));
        }
        // The copy itself may be the cause, so this is not called an old failure.
        let is_alike = |before: &Run| !before.passed && before.whole_cause == red.run.whole_cause;
        if red.is_all_old() || red.before.as_ref().is_some_and(is_alike) {
            self.findings.trouble.push(format!(
                "{} fails on a private copy, as it does without this turn's commits",
                red.name
            ));
            return Ok(());
        }
        let summary = red.summary().join(" ");
        let left_out = text::list(commits.left_out.iter().map(|path| text::one_line(path)), 5);
        self.findings.untested.commits.push(FailedCommit {
            root: files.tree.root.clone(),
            id: commits.head.clone(),
            files: commits.left_out.iter().take(MOST_FILES).cloned().collect(),
            cause: format!("the changes to {left_out} are not committed, and {summary}"),
        });
        // Work that was uncommitted before the turn is not the agent's to commit.
        if !lacks_earlier_work {
            self.findings.red_commits.push(RedCommit { red, left_out });
        }
        Ok(())
    }

    /// Runs `suite` with `paths` as the commit has them. The person's own uncommitted work in other
    /// files stays in the copy, so that no failure is for want of it.
    fn run_as_committed(
        &self,
        since: &SinceCommit,
        paths: &BTreeSet<String>,
        suite: &Suite,
    ) -> Result<Ran> {
        let changed = since.changes().iter().map(|change| change.path.clone());
        let edits: Vec<_> = changed
            .filter(|path| paths.contains(path))
            .map(|path| Edit::Restore { path })
            .collect();
        let deadline = Instant::now() + self.time_left();
        Trials::new(since, &suite.command, &suite.directory, deadline).run_with(&edits)
    }
}

/// Whether the turn found `path` as HEAD has it, and so with none of the person's work in it.
fn was_as_committed(
    files: &Files,
    start: &Start,
    since_head: &SinceCommit,
    path: &str,
) -> Result<bool> {
    let found = files
        .timeline
        .entry_at(start.point, &files.tree.root.join(path))?;
    let committed = since_head.earlier(path)?;
    Ok(found.map(|entry| entry.id)
        == committed.map(|(bytes, _)| checkrein_timeline::Id::of(&bytes)))
}
