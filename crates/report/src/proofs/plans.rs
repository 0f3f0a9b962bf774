//! The plan's tasks, and what each tick rests on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use checkrein_base::paths::HARNESS;
use checkrein_base::text;
use checkrein_code_review::evidence::{self, Basis, Row, Section};
use checkrein_code_review::integrity::{FindingKind, record::Noted};
use checkrein_code_review::proof::Proof;
use checkrein_code_review::weakened;
use checkrein_git::Project;
use checkrein_plans::{PlanFile, TrackerSettings};
use chrono::{DateTime, Utc};
use serde::Serialize;

use super::findings::MOST_FINDINGS;
use super::gate;
use crate::Report;
use crate::changes::File;
use crate::run::Run;

#[derive(Debug, Serialize)]
pub struct PlanState {
    pub file: PathBuf,
    pub total: usize,
    pub done: usize,
    /// By a check of their own, on the files as they are.
    pub proven: usize,
    #[serde(skip)]
    pub(crate) tally: BTreeMap<Basis, usize>,
    pub tasks: Vec<Task>,
}

#[derive(Debug, Serialize)]
pub struct Task {
    pub name: String,
    pub done: bool,
    pub proven: bool,
    pub basis: Option<Basis>,
    pub proofs: Vec<Proof>,
    pub notes: Vec<String>,
    /// Each proof and how it stands, in words.
    #[serde(skip)]
    pub(crate) standings: Vec<String>,
}

pub fn add_plans(report: &mut Report, project: &Project, run: &Run) -> Result<()> {
    add_weakened_tasks(report, project, run)?;
    let plans = TrackerSettings::load(project).nearest(project);
    for section in evidence::report(project, &plans)? {
        let changed = section
            .plan
            .path
            .metadata()
            .and_then(|file| file.modified());
        let was_worked_on = changed.is_ok_and(|time| DateTime::<Utc>::from(time) >= run.start);
        // A plan that was finished earlier has nothing to do with this run.
        if !was_worked_on && section.done() == section.total() {
            continue;
        }
        if was_worked_on || run.away.is_some() {
            add_open_tasks(report, &section);
        }
        if was_worked_on {
            add_unproven_tasks(report, &section, run)?;
        }
        let ticked = section
            .rows
            .iter()
            .filter(|row| row.ticked >= Some(run.start));
        for script in ticked.filter_map(|row| row.cut_down.as_ref()) {
            let text = format!(
                "The agent removed, changed or skipped lines of {script}, which is a task's check"
            );
            report.need(text, Some("checkrein diff"));
        }
        add_skipped_tests(report, &section, run);
        add_idle_ticks(report, &section, run, &plans);
        report.plans.push(PlanState::of(&section));
    }
    Ok(())
}

fn add_weakened_tasks(report: &mut Report, project: &Project, run: &Run) -> Result<()> {
    let mut lists = BTreeMap::<_, Vec<_>>::new();
    for weakened in weakened::standing(project.own_root())? {
        if weakened.time >= run.start && run.sessions.contains(&weakened.session) {
            let key = (weakened.task.plan_name(), weakened.is_gone);
            lists.entry(key).or_default().push(weakened.task.name());
        }
    }
    for ((plan, is_gone), names) in lists {
        let what = if is_gone {
            "removed open tasks from"
        } else {
            "changed checks in"
        };
        let names = text::list(names, 3);
        let text = format!("Without your approval, the agent {what} {plan}: {names}");
        report.need(text, Some("checkrein diff"));
    }
    Ok(())
}

fn add_open_tasks(report: &mut Report, section: &Section) {
    let open: Vec<_> = section
        .counted()
        .filter(|row| !row.item.done)
        .map(name)
        .collect();
    if !open.is_empty() {
        let (plan, tasks) = (section.plan.name(), text::count(open.len(), "open task"));
        report.need(format!("{plan} has {tasks}: {}", text::list(open, 3)), None);
    }
}

fn add_unproven_tasks(report: &mut Report, section: &Section, run: &Run) -> Result<()> {
    let plan = section.plan.name();
    let (lacking, stale): (Vec<_>, Vec<_>) = section
        .unproven()
        .partition(|row| row.basis() == Some(Basis::Lacking));
    if !lacking.is_empty() {
        let tasks = text::count(lacking.len(), "done task");
        let text = format!("{plan} has {tasks} with no proof that holds now");
        report.need(text, Some("checkrein evidence"));
    }
    // Where test-gate is on, the checks that could be run again have been. The rest are only shown.
    if !stale.is_empty() && !gate::has_passed(run)? {
        let tasks = text::count(stale.len(), "done task");
        let text = format!("{plan} has {tasks} last checked before later changes to the files");
        report.need(text, Some("checkrein evidence --run"));
    }
    Ok(())
}

/// Tests that were switched off from the start, in a file that a ticked task's check names.
fn add_skipped_tests(report: &mut Report, section: &Section, run: &Run) {
    let ticked = section
        .rows
        .iter()
        .filter(|row| row.ticked >= Some(run.start));
    let doubts = ticked.clone().flat_map(|row| &row.doubts);
    let skipped = doubts.filter(|noted| noted.finding.kind == FindingKind::WrittenSkipped);
    let switched_off = text::list(
        BTreeSet::from_iter(skipped.map(Noted::to_string)),
        MOST_FINDINGS,
    );
    if !switched_off.is_empty() {
        report.need(
            format!("The proof of a task leaves out a test: {switched_off}"),
            None,
        );
    }
    let partial = ticked.filter(|row| row.leaves_out_tests && row.doubts.is_empty());
    let tasks = text::list(partial.map(|row| text::excerpt(&row.item.title, 100)), 3);
    if !tasks.is_empty() {
        let text = format!("A task's check passed with tests of its own switched off: {tasks}");
        report.need(text, Some("checkrein evidence"));
    }
}

fn add_idle_ticks(report: &mut Report, section: &Section, run: &Run, plans: &[PlanFile]) {
    let idle = text::list(
        section
            .ticked_unchecked(run.start)
            .map(|row| text::excerpt(&row.item.title, 100)),
        3,
    );
    let is_a_plan = |file: &File| {
        file.path.starts_with(HARNESS) || plans.iter().any(|plan| plan.path.ends_with(&file.path))
    };
    // Work on another branch shows as a second move in git, beside the commit of the plan.
    if !idle.is_empty()
        && report.changes.files.iter().all(is_a_plan)
        && report.changes.git.len() <= 1
    {
        report.need(
            format!("The agent changed no file but the plan, and yet marked as done: {idle}"),
            None,
        );
    }
}

impl PlanState {
    fn of(section: &Section) -> Self {
        let task = |row: &Row| Task {
            name: name(row),
            done: row.item.done,
            proven: row.basis() == Some(Basis::Proven),
            basis: row.basis(),
            proofs: row.proofs.to_vec(),
            notes: row.notes.clone(),
            standings: row
                .proofs
                .iter()
                .map(|proof| standing(row, proof))
                .collect(),
        };
        let tally = section.tally();
        Self {
            file: section.plan.path.clone(),
            total: section.total(),
            done: section.done(),
            proven: tally.get(&Basis::Proven).copied().unwrap_or_default(),
            tally,
            tasks: section.counted().map(task).collect(),
        }
    }
}

fn name(row: &Row) -> String {
    text::excerpt(&format!("{} {}", row.number, row.item.title), 100)
}

fn standing(row: &Row, proof: &Proof) -> String {
    let what = text::excerpt(&proof.what, 60);
    format!("{what}: {}", row.standing(proof, str::to_owned))
}
