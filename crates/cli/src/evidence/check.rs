//! `checkrein evidence run`.

use std::process::{Command, ExitCode};

use anstream::eprintln;
use anyhow::{Context, Result, bail, ensure};
use checkrein_base::text;
use checkrein_code_review::changes::Item;
use checkrein_code_review::ledger::{self, Run};
use checkrein_code_review::proof::Site;
use checkrein_code_review::shell_line::{self, Line};
use checkrein_git::Project;
use checkrein_plans::PlanFile;
use checkrein_tooling::{quote, shell};

use super::report;
use crate::style;

pub fn run(
    project: &Project,
    plans: &[PlanFile],
    task: &str,
    words: &[String],
) -> Result<ExitCode> {
    let item = find(plans, task)?;
    let (typed, mut command) = command_of(project, words);
    let site = Site::of(&item.plan, project);
    let line = Line::started_in(&typed, &project.dir);
    let wanted = site.wanted([&item].into_iter(), &line).into_iter();
    let found = wanted.filter_map(|it| Some((line.find(&it.command, &it.directory)?, it.subject)));
    let found: Vec<_> = found.collect();
    ensure!(
        !found.is_empty() || shell_line::can_fail(&typed),
        "`{typed}` succeeds whether or not the task is done, so it proves nothing"
    );

    let status = command
        .status()
        .with_context(|| format!("cannot run {}", words[0]))?;
    let all: Vec<_> = found.iter().map(|it| &it.0).collect();
    let counted = found
        .iter()
        .filter(|(it, _)| line.speaks_for(it, &all, status.success()));
    let subjects = counted
        .map(|it| it.1.clone())
        .chain([site.task_subject(&item)]);
    let runs = subjects.map(|subject| Run::new(subject, &typed, status.success()));
    ledger::record_runs(&site.tree, site.tree.contents()?, runs.collect())?;

    let name = item.name();
    if !status.success() {
        let label = style::bad("failed:");
        eprintln!("{label} the check for {name} ended with {status}");
        let code = status.code().and_then(|it| u8::try_from(it).ok());
        return Ok(code.unwrap_or(1).into());
    }
    let proofs = site.proofs(&site.ledger()?, &item, None)?;
    let lacking = proofs.iter().filter(|it| !it.holds());
    let needs = lacking.map(|it| report::describe(it, &site.directory, text::one_line));
    let needs = text::list(needs, 10);
    ensure!(
        needs.is_empty(),
        "the check passed, but {name} asks for: {needs}"
    );
    eprintln!("{} {name}", style::good("proven:"));
    Ok(ExitCode::SUCCESS)
}

/// With how it would be typed. One word that names no file is a line for the shell.
fn command_of(project: &Project, words: &[String]) -> (String, Command) {
    if let [line] = words
        && !project.dir.join(line).is_file()
    {
        return (line.clone(), shell(line));
    }
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    let quoted: Vec<_> = words.iter().map(|it| quote(it)).collect();
    (quoted.join(" "), command)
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
