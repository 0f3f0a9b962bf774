//! Whether one work tree's tests pass.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use checkrein_base::{os, text};
use checkrein_runtime::{Context, Result};
use checkrein_snapshots::Contents;

use super::failures;
use super::findings::{Findings, Red};
use super::runner::{self, Ran};
use crate::gate_settings::{self, Gate};
use crate::ledger::{self, Ledger, Run, Standing};
use crate::suites::{self, Suite};
use crate::tree::Tree;

/// Kept back from the hook's own time limit, to answer in.
const RESERVE: Duration = Duration::from_secs(20);
/// A copy has nothing built, so it gets this much on top of thrice the real run.
const COLD_START: Duration = Duration::from_secs(60);
/// A file system's clock is coarser than the process's.
const CLOCK_SLACK: Duration = Duration::from_secs(1);

/// The end of one turn, which may have changed several work trees.
pub struct Examination<'a> {
    pub context: &'a Context,
    pub gate: &'a Gate,
    pub started: Option<SystemTime>,
    /// The digests of the trees on which the agent has been held already.
    pub refused: Vec<String>,
    pub findings: Findings,
}

impl Examination<'_> {
    /// Tests the work tree at `root` if it has changed since `start`, and returns what it then holds.
    pub fn examine(&mut self, root: &Path, start: Option<Contents>) -> Result<Contents> {
        let mut tree = Tree::around(root);
        let (changed, start) = match start {
            Some(start) => (tree.changed_since(&start)?, Some(start)),
            None => self.reconstruct(&tree)?,
        };
        if changed.is_empty() && !tree.contents()?.is_partial() {
            return tree.contents().cloned();
        }
        let suites = suites::for_changes(&tree, &changed, self.gate);
        if suites.is_empty() {
            let root = text::path(&tree.root);
            self.context.notify_once(format!(
                "test-gate found no tests in {root}; give it a \"command\" in its settings"
            ));
        }
        for suite in suites {
            if self.may_run(&suite) {
                tree = self.test(&suite, Ledger::open(tree)?, start.as_ref())?;
            }
        }
        tree.contents().cloned()
    }

    /// For a tree that was not seen before the turn: what differs from its commit of that time and
    /// was written since. If nothing else differs, that commit is how the turn found it.
    fn reconstruct(&self, tree: &Tree) -> Result<(Vec<PathBuf>, Option<Contents>)> {
        let Some(checkout) = &tree.checkout else {
            return Ok((vec![tree.root.join("*")], None));
        };
        let started = self.started.or_else(|| self.context.turn_started());
        let since_it_was_made = checkout.is_linked_worktree().then_some(UNIX_EPOCH);
        let committed = Contents::committed_at(checkout, started.or(since_it_was_made))?;
        let is_new = |path: &PathBuf| os::last_written(path) >= started.map(|it| it - CLOCK_SLACK);
        let (new, older): (Vec<_>, _) = tree
            .changed_since(&committed)?
            .into_iter()
            .partition(is_new);
        Ok((new, older.is_empty().then_some(committed)))
    }

    fn may_run(&self, suite: &Suite) -> bool {
        let may = gate_settings::may_run_in(&self.context.project, &suite.directory);
        if !may {
            self.context.notify_once(format!(
                "{} may have come with a clone or a download, so test-gate runs nothing there. \
                 If you trust its code, run `checkrein trust` in it",
                text::path(&suite.directory)
            ));
        }
        may
    }

    /// Returns the tree as the tests left it: files of their own are no change to test again.
    fn test(&mut self, suite: &Suite, ledger: Ledger, start: Option<&Contents>) -> Result<Tree> {
        let subject = suite.subject(&ledger.tree);
        let name = format!("`{}` in {}", suite.command, text::path(&suite.directory));
        let earlier = start.and_then(|start| ledger.run_on(start, &subject));
        let failed_earlier = earlier
            .filter(|it| !it.passed)
            .map(|it| it.failures.clone());
        if let Some(run) = self.conclusive_run(&ledger, &subject)? {
            self.findings.red.extend((!run.passed).then(|| Red {
                name,
                output: None,
                failures: run.failures.clone(),
                before: failed_earlier,
            }));
            return Ok(ledger.tree);
        }
        let clock = Instant::now();
        let ran = runner::run(suite, self.time_left());
        let tree = Tree::around(&ledger.tree.root);
        let mut run = Run::new(subject, &suite.command, matches!(ran, Ran::Passed));
        let limit = self.time_left().min(clock.elapsed() * 3 + COLD_START);
        let ran_before = || {
            let copy = start.and_then(|it| runner::run_on_copy(suite, &tree, it, limit).ok());
            matches!(copy, Some(Ran::Passed))
        };
        match ran {
            Ran::Stuck { output, .. } if ran_before() => self.findings.red.push(Red {
                name,
                output: Some(output),
                failures: Vec::new(),
                before: None,
            }),
            Ran::Trouble(cause) | Ran::Stuck { cause, .. } => {
                let notice = format!("this turn's changes are untested: {name} {cause}");
                self.findings.trouble.push(notice);
                return Ok(tree);
            }
            Ran::Passed => self.findings.passed.push(name),
            Ran::Failed(output) => {
                run.failures = failures::names(&output);
                // A failure that the agent ran into names no tests. In git, a copy can.
                let is_enough =
                    |it: &Run| it.passed || !it.failures.is_empty() || tree.checkout.is_none();
                let before = if earlier.is_some_and(is_enough) {
                    failed_earlier
                } else {
                    start.and_then(|it| failures_before(suite, &tree, it, &output, limit))
                };
                self.findings.red.push(Red {
                    name,
                    output: Some(output),
                    failures: run.failures.clone(),
                    before,
                });
            }
        }
        ledger::record_runs(&tree, tree.contents()?, vec![run])?;
        Ok(tree)
    }

    /// A run on this very tree that passed, or whose failure the agent has been held over.
    fn conclusive_run<'l>(&self, ledger: &'l Ledger, subject: &str) -> Result<Option<&'l Run>> {
        let Standing::Current(run) = ledger.standing(subject)? else {
            return Ok(None);
        };
        let was_refused = || self.refused.iter().any(|digest| ledger.is_current(digest));
        let is_conclusive = !ledger.tree.contents()?.is_partial() && (run.passed || was_refused());
        Ok(is_conclusive.then_some(run))
    }

    fn time_left(&self) -> Duration {
        let for_the_hook = self.context.time_left().saturating_sub(RESERVE);
        for_the_hook.min(self.gate.limit)
    }
}

/// Runs the tests on a copy of the tree as it was. A copy can fail for reasons of its own, so only
/// named tests, or the very same output, count.
fn failures_before(
    suite: &Suite,
    tree: &Tree,
    start: &Contents,
    output: &str,
    limit: Duration,
) -> Option<Vec<String>> {
    let mut run = Run::new(suite.subject(tree), &suite.command, false);
    match runner::run_on_copy(suite, tree, start, limit).ok()? {
        Ran::Passed => run.passed = true,
        Ran::Trouble(_) | Ran::Stuck { .. } => return None,
        Ran::Failed(earlier) => {
            run.failures = failures::names(&earlier);
            if run.failures.is_empty() && !failures::read_alike(&earlier, output) {
                return None;
            }
        }
    }
    let failures = (!run.passed).then(|| run.failures.clone());
    // Unrecorded, it is only run again.
    let _ = ledger::record_runs(tree, start, vec![run]);
    failures
}
