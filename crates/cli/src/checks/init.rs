use std::process::ExitCode;

use anstream::println;
use anyhow::Result;
use checkrein_base::text;
use checkrein_git::Project;
use checkrein_project_checks::{OptIn, config, setup};

use super::explain;
use crate::style;

pub fn run() -> Result<ExitCode> {
    let project = Project::here()?;
    let root = project.own_root();
    let file = text::path(&root.join(config::FILE));
    if setup::opt_in(root)? {
        println!("Created {file}");
        println!(
            "The project's own scripts and tools will now run on the files that an agent changes."
        );
    } else {
        println!("{file} already exists.");
    }
    let (opt_in, obstacle) = setup::settings_for(root)?;
    opt_in.iter().for_each(show_detected);
    let Some(obstacle) = obstacle else {
        return Ok(ExitCode::SUCCESS);
    };
    println!("{} {obstacle}", style::warning("Nothing runs:"));
    Ok(ExitCode::FAILURE)
}

fn show_detected(opt_in: &OptIn) {
    let (examples, notes) = setup::survey(opt_in);
    let mut rows = vec![["For example", "Runs", "From"].map(String::from).into()];
    for example in &examples {
        let runs = if example.commands.is_empty() {
            "nothing".into()
        } else {
            example.commands.join("; ")
        };
        rows.push(vec![
            text::path(&example.file),
            runs,
            text::one_line(&example.source),
        ]);
    }
    println!();
    if examples.is_empty() {
        let example = r#"{"command": "shfmt -w {file}"}"#;
        println!("Nothing was detected. Name a tool in that file, as in {example}.");
    } else {
        style::table(&rows);
    }
    explain::print_notes(&notes);
}
