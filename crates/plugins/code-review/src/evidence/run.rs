//! Running checks, and recording their results as evidence.

use std::collections::HashSet;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use checkrein_base::{secrets, text};
use checkrein_git::Project;
use checkrein_plans::{Ending, PlanFile};
use checkrein_tooling::quote;

use super::{Basis, Section, ledger_for, numbers, report};
use crate::changes::Item;
use crate::files::Files;
use crate::ledger::{self, Run};
use crate::proof::{Kind, Proof, State};
use crate::shell_line::{self, Line};
use crate::site::{Site, Wanted};
use crate::testing::{self, Ran, Verdict};

/// For one command. It only keeps one that never exits from blocking CI for ever.
const TIME_LIMIT: Duration = Duration::from_secs(60 * 60);

/// A command of the user's or the agent's choice, as the check for one task.
pub struct TaskCheck<'a> {
    pub item: Item,
    pub site: Site,
    plans: &'a [PlanFile],
    directory: &'a Path,
    line: String,
}

pub struct Finished {
    pub ran: Ran,
    pub basis: Basis,
    /// What the task still needs.
    pub lacking: Vec<Proof>,
}

impl<'a> TaskCheck<'a> {
    /// `words` are a program and its arguments, or one line for the shell.
    pub fn new(
        project: &'a Project,
        plans: &'a [PlanFile],
        task: &str,
        words: &[String],
    ) -> Result<Self> {
        let item = find(plans, task)?;
        let line = match words {
            [line] if !project.dir.join(line).is_file() => line.clone(),
            _ => words
                .iter()
                .map(|word| quote(word))
                .collect::<Vec<_>>()
                .join(" "),
        };
        Ok(Self {
            site: Site::of(&item.plan, project),
            directory: &project.dir,
            item,
            plans,
            line,
        })
    }

    pub fn run(&self) -> Result<Finished> {
        let (site, item, typed) = (&self.site, &self.item, &self.line);
        let line = Line::started_in(typed, self.directory);
        let wanted = site.wanted([item].into_iter(), &line);
        ensure!(
            shell_line::can_fail(typed)
                || wanted
                    .iter()
                    .any(|one| line.find(&one.command, &one.directory).is_some()),
            "`{typed}` succeeds whether or not the task is done, so it proves nothing"
        );
        let ran = testing::run_as_typed(typed, self.directory, TIME_LIMIT);
        let passed = ran.verdict == Verdict::Passed;
        let mut runs = line.runs(&wanted, passed, ran.code, &ran.output);
        let subject = site.task_subject(&item.plan_name(), item);
        runs.push(Run::new(
            subject, typed, self.directory, passed, &ran.report,
        ));
        if ran.lacked_a_program && !wanted.iter().any(|check| check.must_fail) {
            // That says nothing of the task, so what was known of it stands.
            return Ok(Finished {
                ran,
                basis: Basis::Lacking,
                lacking: Vec::new(),
            });
        }
        let files = Files::look(&site.directory)?;
        ledger::record_runs(&files, runs)?;
        let mut lacking = site.proofs(&ledger_for(site, self.plans)?, item, None)?;
        let basis = Basis::of(&lacking);
        lacking.retain(|proof| !proof.holds());
        Ok(Finished {
            ran,
            basis,
            lacking,
        })
    }
}

/// Runs the checks of every ticked task, each once, and reports. `tell` gets each command and its result.
/// Also returns the commands that lacked a program. What was known of those stands.
pub fn run_checks(
    project: &Project,
    plans: &[PlanFile],
    mut tell: impl FnMut(&str, &Ran),
) -> Result<(Vec<Section>, Vec<String>)> {
    let (mut begun, mut results, mut not_run) = (HashSet::new(), Vec::new(), Vec::new());
    let mut all = Vec::new();
    for plan in plans {
        all.push((plan.home(), Item::all(&plan.path, plan.read()?)));
    }
    for section in report(project, plans)? {
        let site = Site::at(section.directory.clone());
        let ticked = || section.rows.iter().filter(|row| row.item.done);
        let repeatable = ticked().flat_map(|row| &row.item.requirement.checks);
        let repeatable = repeatable.filter(|check| check.ending != Ending::FailsAtFirst);
        let subjects: HashSet<_> = repeatable
            .map(|check| ledger::command_subject(&site.tree, &site.directory, &check.command))
            .collect();
        // Another plan may expect other output of the same command.
        let beside = all.iter().filter(|(home, _)| *home == section.plan.home());
        let mut wanted = site.checks(beside.flat_map(|(_, items)| items));
        wanted.retain(|check| subjects.contains(&check.subject));
        if ticked().any(|row| row.proofs.iter().any(|proof| proof.kind == Kind::Tests)) {
            wanted.extend(site.due().iter().map(|suite| Wanted {
                subject: suite.subject(&site.tree),
                command: suite.command.clone(),
                directory: suite.directory.clone(),
                outputs: Vec::new(),
                must_fail: false,
            }));
        }
        wanted.retain(|check| begun.insert((site.tree.root.clone(), check.subject.clone())));
        let mut runs = Vec::new();
        for check in wanted {
            let (ran, run) = run_check(&check, TIME_LIMIT);
            let command = secrets::mask(&check.command);
            tell(&command, &ran);
            if ran.lacked_a_program && !check.must_fail {
                not_run.push(command);
            } else {
                runs.push(run);
            }
        }
        results.push((site, runs));
    }
    // They are recorded together, so that what one command leaves behind does not outdate another.
    for (site, runs) in results.into_iter().filter(|(_, runs)| !runs.is_empty()) {
        let files = Files::look(&site.directory)?;
        ledger::record_runs(&files, runs)?;
    }
    let mut sections = report(project, plans)?;
    let needs_a_witness = |proof: &Proof| {
        let is_unread = proof.kind == Kind::File
            && matches!(
                proof.state,
                State::Missing | State::Stale | State::PartlyRead
            );
        is_unread || proof.is_of_the_past && !proof.holds()
    };
    for row in sections.iter_mut().flat_map(|section| &mut section.rows) {
        if row.item.done && row.proofs.iter().any(needs_a_witness) {
            for proof in Rc::make_mut(&mut row.proofs)
                .iter_mut()
                .filter(|proof| needs_a_witness(proof))
            {
                proof.state = State::NotRepeatable;
            }
        }
    }
    Ok((sections, not_run))
}

/// Runs `check`, and gives the run for the ledger too.
pub(crate) fn run_check(check: &Wanted, limit: Duration) -> (Ran, Run) {
    let ran = testing::run_as_typed(&check.command, &check.directory, limit);
    let (subject, passed) = (check.subject.clone(), ran.verdict == Verdict::Passed);
    let run = Run::new(
        subject, &check.command, &check.directory, passed, &ran.report,
    );
    // One that was stopped has not failed in any way that a plan could ask for.
    let code = ran.code.or(Some(126));
    let run = Run {
        code,
        must_fail: check.must_fail,
        ..run
    };
    let run = run.with_outputs(&check.outputs, &ran.output);
    (ran, run)
}

fn find(plans: &[PlanFile], task: &str) -> Result<Item> {
    let mut all = Vec::new();
    for plan in plans {
        let items = Item::all(&plan.path, plan.read()?);
        all.extend(numbers(&items).into_iter().zip(items));
    }
    let lowered = task.to_lowercase();
    type Way<'a> = &'a dyn Fn(&str, &Item) -> bool;
    let ways: [Way; 3] = [
        &|number, _| !number.is_empty() && number.eq_ignore_ascii_case(task),
        &|_, item| item.title == task || item.written.as_deref() == Some(task),
        &|_, item| task.parse::<u64>().is_err() && item.title.to_lowercase().contains(&lowered),
    ];
    for is_meant in ways {
        let meant = all.iter().filter(|(number, item)| is_meant(number, item));
        let mut meant: Vec<_> = meant.map(|(_, item)| item).collect();
        if meant.iter().any(|item| item.plan_name() == "PLAN.md") {
            meant.retain(|item| item.plan_name() == "PLAN.md");
        }
        // Tasks with one title share their checks.
        meant.dedup_by_key(|item| (&item.plan, &item.title, &item.written));
        match meant[..] {
            [] => {}
            [item] => return Ok(item.clone()),
            _ => {
                let names = meant
                    .iter()
                    .map(|item| format!("{} in {}", item.name(), item.plan_name()));
                bail!(
                    "{task:?} could be {}; give the whole title, or --plan",
                    text::list(names, 5)
                );
            }
        }
    }
    bail!("no task is called {task:?}; `checkrein evidence` lists them")
}
