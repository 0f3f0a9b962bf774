use std::path::Path;
use std::process::ExitCode;

use anstream::println;
use anyhow::{Result, ensure};
use checkrein_base::paths::real;
use checkrein_base::text;
use checkrein_project_checks::{Occasion, Plan, setup};

use crate::style;

pub fn run(file: &Path) -> Result<ExitCode> {
    let file = real(file);
    ensure!(!file.is_dir(), "{} is a directory", text::path(&file));
    let directory = file.parent().unwrap_or(&file);
    let (opt_in, obstacle) = setup::settings_for(directory)?;
    if let Some(obstacle) = &obstacle {
        println!("{} {obstacle}", style::warning("Nothing runs:"));
    }
    let Some(opt_in) = opt_in else {
        return Ok(ExitCode::SUCCESS);
    };
    let plan = Plan::new(&opt_in, &file, Occasion::Edit);
    if plan.steps.is_empty() {
        println!(
            "Nothing runs on this file: {}.",
            text::one_line(&plan.reason)
        );
    } else {
        let when = if obstacle.is_some() {
            "Otherwise, after"
        } else {
            "After"
        };
        println!("{when} an edit, from {}:", text::one_line(&plan.reason));
        let after_edit = lines(&plan);
        println!("{after_edit}");
        let at_end = lines(&Plan::new(&opt_in, &file, Occasion::TurnEnd));
        if at_end != after_edit {
            println!("When the turn ends:\n{at_end}");
        }
        if !plan.missing.is_empty() {
            println!(
                "Not installed: {}",
                text::one_line(&plan.missing.join(", "))
            );
        }
    }
    print_notes(&plan.notes);
    Ok(ExitCode::SUCCESS)
}

pub fn print_notes<'a>(notes: impl IntoIterator<Item = &'a String>) {
    for note in notes {
        println!("{} {}", style::warning("note:"), text::one_line(note));
    }
}

fn lines(plan: &Plan) -> String {
    let lines = plan.steps.iter().map(|step| {
        let mut remarks = format!("# in {}", text::path(&step.directory));
        if step.is_filter {
            remarks += ", on the file's text";
        }
        if step.program().is_none() {
            remarks += ", but it is not installed";
        }
        format!("  {step}  {}", style::dim(remarks))
    });
    lines.collect::<Vec<_>>().join("\n")
}
