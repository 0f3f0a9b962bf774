//! Whether one work tree's tests pass, and what to say if they do not.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use checkrein_code_review::gate_settings::{self, Gate};
use checkrein_code_review::ledger::{self, Ledger, Run, Standing};
use checkrein_code_review::suites::{self, Suite};
use checkrein_code_review::tree::Tree;
use checkrein_runtime::checkout::Checkout;
use checkrein_runtime::{Context, Result, text};
use checkrein_snapshots::Contents;

use crate::failures;
use crate::runner::{self, Ran};

/// Kept back from the hook's own time limit, to answer in.
const RESERVE: Duration = Duration::from_secs(20);
/// A copy has nothing built, so it gets this much on top of thrice the real run.
const COLD_START: Duration = Duration::from_secs(60);
const OUTPUT_LIMIT: usize = 6_000;

#[derive(Default)]
pub struct Findings {
    pub red: Vec<Red>,
    pub passed: Vec<String>,
    /// In words for the person.
    pub trouble: Vec<String>,
}

pub struct Red {
    /// The command, and where it ran.
    name: String,
    /// `None` when the agent has been shown this very run.
    output: Option<String>,
    failures: Vec<String>,
    /// What failed before the turn, if anything is known to have.
    before: Option<Vec<String>>,
}

/// Tests `tree` if it has changed since `start`, and returns what it then holds. `refused` are
/// the states on which the agent has been held already.
pub fn examine(
    context: &Context,
    gate: &Gate,
    mut tree: Tree,
    start: Option<Contents>,
    started: Option<SystemTime>,
    refused: &[String],
    findings: &mut Findings,
) -> Result<Contents> {
    let changed = match (&start, &tree.checkout) {
        (Some(start), _) => tree.changed_since(start)?,
        (None, Some(checkout)) => changed_unseen(&tree, checkout, started)?,
        (None, None) => vec![tree.root.join("*")],
    };
    if changed.is_empty() && !tree.contents()?.is_partial() {
        return tree.contents().cloned();
    }
    let suites = suites::for_changes(&tree, &changed, gate);
    if suites.is_empty() {
        let root = text::path(&tree.root);
        context.notify_once(format!(
            "test-gate found no tests in {root}; give it a \"command\" in its settings"
        ));
    }
    let root = tree.root.clone();
    for suite in suites {
        if !gate_settings::may_run_in(&context.project, &suite.directory) {
            context.notify_once(format!(
                "{} may have come with a clone or a download, so test-gate runs nothing there. \
                 If you trust its code, run `checkrein trust` in it",
                text::path(&suite.directory)
            ));
            continue;
        }
        let (subject, ledger) = (suite.subject(&tree), Ledger::open(tree)?);
        let name = format!("`{}` in {}", suite.command, text::path(&suite.directory));
        let known = match ledger.standing(&subject)? {
            Standing::Current(run) if !ledger.tree.contents()?.is_partial() => Some(run),
            _ => None,
        };
        let earlier = start
            .as_ref()
            .and_then(|start| ledger.run_on(start, &subject));
        let was_refused = || refused.iter().any(|digest| ledger.is_current(digest));
        if let Some(run) = known.filter(|run| run.passed || was_refused()) {
            if !run.passed {
                let (output, failures) = (None, run.failures.clone());
                let before = earlier
                    .filter(|it| !it.passed)
                    .map(|it| it.failures.clone());
                findings.red.push(Red {
                    name,
                    output,
                    failures,
                    before,
                });
            }
            tree = ledger.tree;
            continue;
        }
        let time_left = || context.time_left().saturating_sub(RESERVE).min(gate.limit);
        let clock = Instant::now();
        let ran = runner::run(&suite, time_left());
        // The run may have left files of its own, and those are no change to test again.
        tree = Tree::around(&root);
        let mut run = Run::new(subject, &suite.command, matches!(ran, Ran::Passed));
        match ran {
            Ran::Trouble(cause) => {
                findings
                    .trouble
                    .push(format!("this turn's changes are untested: {name} {cause}"));
                continue;
            }
            Ran::Passed => findings.passed.push(name),
            Ran::Failed(output) => {
                run.failures = failures::names(&output);
                let before = match (earlier, &start) {
                    (Some(earlier), _) if earlier.passed => None,
                    (Some(earlier), _)
                        if !earlier.failures.is_empty() || tree.checkout.is_none() =>
                    {
                        Some(earlier.failures.clone())
                    }
                    (_, Some(start)) => {
                        let limit = time_left().min(clock.elapsed() * 3 + COLD_START);
                        failures_before(&suite, &tree, start, &output, limit)
                    }
                    (_, None) => None,
                };
                let (output, failures) = (Some(output), run.failures.clone());
                findings.red.push(Red {
                    name,
                    output,
                    failures,
                    before,
                });
            }
        }
        ledger::record_runs(&tree, tree.contents()?, vec![run])?;
    }
    tree.contents().cloned()
}

/// What this turn changed in a work tree that was not seen before it: whatever differs from the
/// commit that it was made from, and was written since the turn began.
fn changed_unseen(
    tree: &Tree,
    checkout: &Checkout,
    started: Option<SystemTime>,
) -> Result<Vec<PathBuf>> {
    let first_commit = || {
        Some(
            checkout
                .repository()
                .ok()?
                .reflog("HEAD")
                .ok()?
                .iter()
                .next_back()?
                .id_new(),
        )
    };
    let base = checkout
        .is_linked_worktree()
        .then(first_commit)
        .flatten()
        .or_else(|| checkout.head());
    let mut changed = tree.changed_since(&Contents::of_commit(checkout, base)?)?;
    // A file system's clock is coarser than the process's.
    let started = started.map(|time| time - Duration::from_secs(1));
    let modified = |path: &Path| {
        path.ancestors()
            .find_map(|it| it.symlink_metadata().ok()?.modified().ok())
    };
    changed.retain(|path| modified(path) >= started);
    Ok(changed)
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
        Ran::Trouble(_) => return None,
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

impl Findings {
    pub fn has_news(&self) -> bool {
        self.red.iter().any(|red| red.output.is_some())
    }

    pub fn for_model(&self) -> String {
        let limit = OUTPUT_LIMIT / self.red.len().max(1);
        let parts = self.red.iter().map(|red| {
            format!(
                "{}\n\n{}",
                red.summary(),
                failures::excerpt(red.output.as_deref().unwrap_or_default(), limit)
            )
        });
        let advice = match self.red.iter().all(Red::is_all_old) {
            true => {
                "If mending that is part of what you were asked, do so. If not, change nothing more and tell the user."
            }
            false => "Fix the cause. The tests run again when you finish.",
        };
        format!(
            "This turn changed the files, and the tests fail.\n\n{}\n\n{advice}",
            Vec::from_iter(parts).join("\n\n")
        )
    }

    pub fn for_user(&self) -> impl Iterator<Item = String> {
        (self.red.iter()).map(|red| format!("the tests are still red. {}", red.summary()))
    }
}

impl Red {
    /// The old failures, and the new.
    fn apart(&self) -> (Vec<&String>, Vec<&String>) {
        (self.failures.iter())
            .partition(|name| self.before.as_ref().is_some_and(|it| it.contains(name)))
    }

    fn is_all_old(&self) -> bool {
        let (old, new) = self.apart();
        new.is_empty()
            && self
                .before
                .as_ref()
                .is_some_and(|it| it.is_empty() || !old.is_empty())
    }

    fn summary(&self) -> String {
        let (old, new) = self.apart();
        let mut lines = vec![format!("{} failed.", self.name)];
        let list = |names: Vec<&String>| text::list(names.iter().map(|it| format!("{it:.120}")), 8);
        if !new.is_empty() {
            let label = if old.is_empty() {
                "Failing"
            } else {
                "New in this turn"
            };
            lines.push(format!("{label}: {}", list(new)));
        }
        if !old.is_empty() {
            lines.push(format!("Already failing before this turn: {}", list(old)));
        } else if self.is_all_old() {
            lines.push("It was already failing before this turn.".into());
        }
        lines.join("\n")
    }
}
