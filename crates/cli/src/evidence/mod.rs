mod check;
mod report;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use checkrein_base::text;
use checkrein_git::Project;
use checkrein_plans::PlanFile;
use clap::{Args, Subcommand};

#[derive(Subcommand)]
pub enum Command {
    /// Show each task of the plan with its proof, and whether that still holds
    Evidence(Evidence),
}

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Evidence {
    #[command(subcommand)]
    action: Option<Action>,
    /// Only this plan, by its file name or its slug
    #[arg(long, value_name = "NAME")]
    plan: Option<String>,
    /// Print a table for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Run a check, and record its result as a task's evidence
    Run {
        /// The plan that has the task, by its file name or its slug
        #[arg(long, value_name = "NAME")]
        plan: Option<String>,
        /// The task's number, or its title, or a part that no other title has
        task: String,
        /// A program and its arguments, or one quoted line for the shell
        #[arg(last = true, required = true)]
        command: Vec<String>,
    },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let (Self::Evidence(evidence), project) = (self, Project::here()?);
        if let Some(Action::Run {
            plan,
            task,
            command,
        }) = evidence.action
        {
            return check::run(&project, &plans(&project, plan)?, &task, &command);
        }
        let report = report::Report::of(&project, &plans(&project, evidence.plan)?)?;
        match (evidence.markdown, evidence.json) {
            (true, _) => report.print_markdown(),
            (_, true) => report.print_json(),
            _ => report.print(),
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn plans(project: &Project, name: Option<String>) -> Result<Vec<PlanFile>> {
    let mut plans = checkrein_plans::find(project);
    let expected = text::path(&project.harness().join("PLAN.md"));
    ensure!(
        !plans.is_empty(),
        "there is no plan; write one in {expected}"
    );
    if let Some(name) = name {
        let all = text::list(plans.iter().map(|it| text::path(&it.path)), 10);
        plans.retain(|it| it.path.ends_with(&name) || it.slug.as_ref() == Some(&name));
        ensure!(
            !plans.is_empty(),
            "no plan is called {name:?}; the plans are {all}"
        );
    }
    Ok(plans)
}
