//! Runs again the checks of finished tasks, which the work on later tasks has made stale.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use checkrein_base::{os, secrets, text};
use checkrein_plans::PlanFile;
use checkrein_runtime::{Context, Result, away};

use crate::changes::Item;
use crate::evidence::run_check;
use crate::gate_settings::{self, RESERVE};
use crate::ledger::{self, Ledger, Standing};
use crate::proof::{Kind, State};
use crate::shell_line::Line;
use crate::site::{Site, Wanted};
use crate::testing::Verdict;

/// The plans that this session has `worked_on`, and any that another has since the person left.
pub fn plans(
    context: &Context,
    mut worked_on: BTreeSet<PathBuf>,
    all: impl Iterator<Item = PathBuf>,
) -> Result<BTreeSet<PathBuf>> {
    if let Some(away) = away::find(&context.project)? {
        worked_on.extend(all.filter(|plan| os::last_written(plan) >= Some(away.since.into())));
    }
    Ok(worked_on)
}

/// Returns what the person should be told.
pub fn run(context: &Context, plan: &PlanFile) -> Result<Vec<String>> {
    let site = Site::of(&plan.path, &context.project);
    let has_consent =
        site.gate().enabled && gate_settings::may_run_in(&context.project, &site.directory);
    if !has_consent || !plan.path.exists() {
        return Ok(Vec::new());
    }
    let items = Item::all(&plan.path, plan.read()?);
    // Someone who goes through a plan task by task should not wait for every check each time.
    if context.event.attended && items.iter().any(|item| item.is_counted && !item.done) {
        return Ok(Vec::new());
    }
    let ledger = site.ledger()?;
    let stale = stale_checks(&site, &ledger, &items)?;
    if stale.is_empty() || are_tests_red(&site, &ledger)? {
        return Ok(Vec::new());
    }

    let limit = context.time_left().saturating_sub(RESERVE);
    let deadline = Instant::now() + limit.min(site.gate().limit);
    let (mut runs, mut notices) = (Vec::new(), Vec::new());
    for check in &stale {
        let time_left = deadline.saturating_duration_since(Instant::now());
        if time_left == Duration::ZERO {
            break;
        }
        let (timeline, label) = (&ledger.files.timeline, secrets::mask(&check.command));
        let run_it = || run_check(check, time_left);
        let (ran, run) = checkrein_observer::as_agent(context, timeline, &label, None, run_it)?;
        if let Verdict::CouldNotRun(cause) = ran.verdict {
            let notice = format!("`{label}` passed before later changes, and now it {cause}");
            notices.push(checkrein_masking::mask(&context.project, &notice)?);
        } else {
            runs.push(run);
        }
    }
    // They are recorded together, so that what one command leaves behind does not outdate another.
    let files = ledger.files.moved_on()?;
    ledger::record_runs(&files, runs)?;
    notices.extend(broken_tasks(&site, &Ledger::open(files)?, &items)?);
    Ok(notices)
}

/// Each has been run here before, by the agent with the host's permission or by the person.
fn stale_checks(site: &Site, ledger: &Ledger, items: &[Item]) -> Result<Vec<Wanted>> {
    let mut stale = HashSet::new();
    for item in items.iter().filter(|item| item.done) {
        for proof in site.proofs(ledger, item, None)? {
            if proof.kind == Kind::Verification && proof.state == State::Stale {
                stale.insert(proof.what);
            }
        }
    }
    let mut checks = site.checks(items.iter());
    checks.retain(|check| stale.contains(&check.command) && is_repeatable(check));
    Ok(checks)
}

/// Consent to run the tests is none to repeat a request or a deployment.
fn is_repeatable(check: &Wanted) -> bool {
    !checkrein_plans::acts(&check.command)
        && !Line::started_in(&check.command, &check.directory).calls_a_server()
}

/// If so, test-gate has spoken already, and the files are about to change again.
fn are_tests_red(site: &Site, ledger: &Ledger) -> Result<bool> {
    for suite in site.due() {
        let standing = ledger.standing(&suite.subject(&site.tree))?;
        if matches!(standing, Standing::Current(run) if !run.passed) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn broken_tasks(site: &Site, ledger: &Ledger, items: &[Item]) -> Result<Option<String>> {
    let mut broken = Vec::new();
    for item in items.iter().filter(|item| item.done) {
        let mut states = site
            .proofs(ledger, item, None)?
            .into_iter()
            .map(|proof| proof.state);
        if states.any(|state| matches!(state, State::Failed | State::Unexpected | State::NoTests)) {
            broken.push(item.name());
        }
    }
    Ok((!broken.is_empty()).then(|| {
        format!(
            "marked as done, but the check fails on the files as they are now: {}. \
             `checkrein evidence --run` shows why.",
            text::list(broken, 5)
        )
    }))
}
