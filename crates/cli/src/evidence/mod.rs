mod report;

use std::process::ExitCode;

use anstream::{eprint, eprintln, print};
use anyhow::{Result, ensure};
use checkrein_base::text;
use checkrein_code_review::evidence::{self, Basis, Section, TaskCheck};
use checkrein_code_review::testing::{Ran, Verdict};
use checkrein_git::Project;
use clap::{Args, Subcommand};

use crate::style;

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
    /// Only this plan: the path of any plan, or the name or slug of one in .harness/
    #[arg(long, value_name = "PATH")]
    plan: Option<String>,
    /// Exit with 1 if a ticked task lacks proof
    #[arg(long)]
    check: bool,
    /// First run the checks of the ticked tasks. These are the plan's own commands, so trust it as you would a script
    #[arg(long)]
    run: bool,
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
        /// The plan that has the task, by its path, name or slug
        #[arg(long, value_name = "PATH")]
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
        let (Self::Evidence(options), project) = (self, Project::here()?);
        if let Some(Action::Run {
            plan,
            task,
            command,
        }) = options.action
        {
            let plans = evidence::plans(&project, plan.as_deref())?;
            return check_task(&TaskCheck::new(&project, &plans, &task, &command)?);
        }
        let plans = evidence::plans(&project, options.plan.as_deref())?;
        let (sections, not_run) = if options.run {
            evidence::run_checks(&project, &plans, show_run)?
        } else {
            (evidence::report(&project, &plans)?, Vec::new())
        };
        if options.markdown {
            report::print_markdown(&sections);
        } else if options.json {
            report::print_json(&sections)?;
        } else {
            report::print(&sections);
        }
        ensure!(
            not_run.is_empty(),
            "not checked, as a program is missing: {}",
            text::list(not_run.iter().map(|command| text::one_line(command)), 5)
        );
        if options.check {
            ensure_proven(&sections)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn check_task(check: &TaskCheck) -> Result<ExitCode> {
    let (finished, name) = (check.run()?, check.item.name());
    print!("{}", finished.ran.output);
    if finished.basis == Basis::Proven {
        eprintln!("{} {name}", style::good("proven:"));
        return Ok(ExitCode::SUCCESS);
    }
    if finished.ran.verdict != Verdict::Passed {
        eprintln!(
            "{} the check for {name} {}",
            style::bad("failed:"),
            ending(&finished.ran)
        );
        let code = finished.ran.code.and_then(|code| u8::try_from(code).ok());
        return Ok(code.unwrap_or(1).into());
    }
    if finished.lacking.is_empty() {
        let passed = style::good("passed:");
        eprintln!(
            "{passed} {name} names no check in the plan, so this does not count as its proof"
        );
        return Ok(ExitCode::SUCCESS);
    }
    let describe = |proof| report::describe(proof, &check.site.directory, text::one_line);
    let needs = text::list(finished.lacking.iter().map(describe), 10);
    anyhow::bail!("the check passed, but {name} asks for: {needs}")
}

fn show_run(command: &str, ran: &Ran) {
    eprintln!("{} {}", text::one_line(command), style::dim(ending(ran)));
    if ran.verdict != Verdict::Passed {
        eprint!("{}", checkrein_tooling::excerpt(&ran.output, 4_000) + "\n");
    }
}

fn ending(ran: &Ran) -> String {
    match (&ran.verdict, ran.code) {
        (Verdict::CouldNotRun(cause), _) => cause.clone(),
        (_, Some(code)) => format!("ended with exit status {code}"),
        (_, None) => "crashed".into(),
    }
}

fn ensure_proven(sections: &[Section]) -> Result<()> {
    ensure!(
        sections.iter().any(|section| !section.rows.is_empty()),
        "no task was found, so nothing was checked"
    );
    let unproven: Vec<_> = sections.iter().flat_map(Section::unproven).collect();
    let names = unproven.iter().map(|row| row.item.name());
    ensure!(
        unproven.is_empty(),
        "ticked without proof: {}",
        text::list(names, 10)
    );
    Ok(())
}
