use std::process::ExitCode;

use anstream::{eprintln, println};
use anyhow::Result;
use checkrein_base::text;
use checkrein_developer_safety::COMMAND_GUARD;
use checkrein_developer_safety::guard_history::Past;
use checkrein_developer_safety::guard_settings::GuardSettings;
use checkrein_git::Project;
use checkrein_guard::secrets::{Known, SecretJudge};
use checkrein_guard::{Finding, Judge, Judgement, Language, Situation};
use checkrein_masking::{SECRET_GUARD, SecretSettings, deeper_files, with_known};
use checkrein_runtime::settings;
use clap::Args;

use crate::style;

#[derive(Args)]
pub struct Arguments {
    /// The command line, quoted as one argument, or `-` to read it from standard input
    #[arg(allow_hyphen_values = true)]
    command: String,
    /// Read it as PowerShell
    #[arg(long)]
    powershell: bool,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let command = match arguments.command.as_str() {
        "-" => std::io::read_to_string(std::io::stdin())?,
        command => command.to_owned(),
    };
    let project = Project::here()?;
    let loaded = settings::load(&COMMAND_GUARD, &project);
    for problem in &loaded.problems {
        eprintln!(
            "{} {}",
            style::warning("warning:"),
            text::printable(problem)
        );
    }
    let situation = loaded.parse::<GuardSettings>()?.situation(&project)?;
    let history = Past::for_explaining(&project);
    let mut judge = Judge::new(&situation, &history);
    let language = if arguments.powershell {
        Language::PowerShell
    } else {
        Language::Bash
    };
    judge.line(&command, language);
    let mut judgement = judge.finish();
    judgement
        .findings
        .extend(secret_findings(&command, language, &situation, &project)?);
    // The line is shown as expanded, which may have a secret in it by then.
    with_known(&project, |known| {
        print_steps(&judgement, &project, known);
        print_verdict(&judgement, known);
    })?;
    if loaded.enabled == Some(false) {
        println!(
            "{}",
            style::warning("But command-guard is switched off here.")
        );
    }
    Ok(if judgement.findings.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn secret_findings(
    command: &str,
    language: Language,
    situation: &Situation,
    project: &Project,
) -> Result<Vec<Finding>> {
    let loaded = settings::load(&SECRET_GUARD, project);
    if loaded.enabled == Some(false) {
        return Ok(Vec::new());
    }
    let files = loaded.parse::<SecretSettings>()?.files(project.root());
    let deeper_files = || deeper_files(&files, project);
    let mut judge = SecretJudge::new(situation, &files, &deeper_files);
    judge.line(command, language);
    Ok(judge.finish().findings)
}

fn print_steps(judgement: &Judgement, project: &Project, known: &Known) {
    let brief = |line: String| text::one_line(&text::shorten(&known.mask(&line), 200));
    for (call, effects) in &judgement.steps {
        let indent = "  ".repeat(call.via.len());
        let place = match &call.directory {
            Some(directory) if *directory == project.dir => String::new(),
            Some(directory) => style::dim(format!(
                "  in {}",
                checkrein_guard::show(&text::path(directory))
            )),
            None => style::dim("  on another machine or in a container"),
        };
        println!("{indent}{}{place}", brief(call.to_string()));
        effects
            .iter()
            .for_each(|effect| println!("{indent}  {}", style::dim(brief(format!("- {effect}")))));
    }
    if !judgement.steps.is_empty() {
        println!();
    }
}

fn print_verdict(judgement: &Judgement, known: &Known) {
    match (judgement.findings.is_empty(), judgement.is_final()) {
        (true, _) => println!("{}", style::good("Passes.")),
        (_, true) => println!("{}", style::bad("Always refused.")),
        (_, false) => println!(
            "{}",
            style::warning("Asked about if a person is there, and otherwise refused.")
        ),
    }
    judgement
        .findings
        .iter()
        .for_each(|finding| println!("{}", text::printable(&known.mask(&finding.to_string()))));
}
