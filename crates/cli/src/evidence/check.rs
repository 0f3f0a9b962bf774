//! `checkrein evidence run`.

use std::process::{Command, ExitCode};

use anstream::eprintln;
use anyhow::{Context, Result, bail, ensure};
use checkrein_code_review::changes::Item;
use checkrein_code_review::ledger::{self, Run};
use checkrein_code_review::proof::Site;
use checkrein_code_review::shell_line::{self, Line};
use checkrein_code_review::{quote, shell};
use checkrein_plans::PlanFile;
use checkrein_runtime::project::Project;
use checkrein_runtime::text;

use super::report;
use crate::style;

pub fn run(
    project: &Project,
    plans: &[PlanFile],
    task: &str,
    words: &[String],
) -> Result<ExitCode> {
    let item = find(plans, task)?;
    let (typed, mut command) = match words {
        [line] if !project.dir.join(line).is_file() => (line.clone(), shell(line)),
        _ => {
            let mut command = Command::new(&words[0]);
            command.args(&words[1..]);
            (
                Vec::from_iter(words.iter().map(|it| quote(it))).join(" "),
                command,
            )
        }
    };
    let site = Site::of(&item.plan, project);
    let (line, wanted) = (
        Line::started_in(&typed, &project.dir),
        site.wanted([&item].into_iter()),
    );
    let found = wanted
        .into_iter()
        .filter_map(|it| Some((line.find(&it.command, &it.directory)?, it.subject)));
    let found: Vec<_> = found.collect();
    ensure!(
        !found.is_empty() || shell_line::can_fail(&typed),
        "`{typed}` succeeds whether or not the task is done, so it proves nothing"
    );

    let status = command
        .status()
        .with_context(|| format!("cannot run {}", words[0]))?;
    let all: Vec<_> = found.iter().map(|it| &it.0).collect();
    let counted = found.iter().filter(|(it, _)| match status.success() {
        true => line.leaves_the_tree(it, &all),
        false => line.is_only(it),
    });
    let subjects = counted
        .map(|it| it.1.clone())
        .chain([site.task_subject(&item)]);
    let runs = subjects.map(|subject| Run::new(subject, &typed, status.success()));
    ledger::record_runs(&site.tree, site.tree.contents()?, runs.collect())?;

    if !status.success() {
        eprintln!(
            "{} the check for {} ended with {status}",
            style::bad("failed:"),
            item.name()
        );
        return Ok(ExitCode::from(
            status.code().and_then(|it| it.try_into().ok()).unwrap_or(1),
        ));
    }
    let proofs = site.proofs(&site.ledger()?, &item, None)?;
    let lacking: Vec<_> = proofs.iter().filter(|it| !it.holds()).collect();
    let needs = text::list(
        lacking
            .iter()
            .map(|it| report::describe(it, &site.directory, text::one_line)),
        10,
    );
    ensure!(
        lacking.is_empty(),
        "the check passed, but {} asks for: {needs}",
        item.name()
    );
    eprintln!("{} {}", style::good("proven:"), item.name());
    Ok(ExitCode::SUCCESS)
}

fn find(plans: &[PlanFile], task: &str) -> Result<Item> {
    let mut all = Vec::new();
    for plan in plans {
        let items = Item::all(&plan.path, &plan.read()?);
        all.extend(report::numbers(&items).into_iter().zip(items));
    }
    let lowered = task.to_lowercase();
    type Way<'a> = &'a dyn Fn(&str, &Item) -> bool;
    let ways: [Way; 3] = [
        &|number, _| !number.is_empty() && number == task,
        &|_, item| item.title == task,
        &|_, item| task.parse::<u64>().is_err() && item.title.to_lowercase().contains(&lowered),
    ];
    for is_meant in ways {
        let mut meant: Vec<_> = all
            .iter()
            .filter(|(number, item)| is_meant(number, item))
            .map(|it| &it.1)
            .collect();
        if meant.iter().any(|it| it.plan_name() == "PLAN.md") {
            meant.retain(|it| it.plan_name() == "PLAN.md");
        }
        // Tasks with one title share their checks.
        meant.dedup_by_key(|it| (&it.plan, &it.title));
        match meant[..] {
            [] => {}
            [item] => return Ok(item.clone()),
            _ => {
                let names = meant
                    .iter()
                    .map(|it| format!("{} in {}", it.name(), it.plan_name()));
                bail!(
                    "{task:?} could be {}; give the whole title, or --plan",
                    text::list(names, 5)
                );
            }
        }
    }
    bail!("no task is called {task:?}; `checkrein evidence` lists them")
}
