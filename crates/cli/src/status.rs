use anstream::println;
use anyhow::Result;
use checkrein_base::jsonc::Document;
use checkrein_base::text;
use checkrein_developer_safety::{KILL_SWITCH, notes};
use checkrein_git::Project;
use checkrein_runtime::{halt, settings, trust};

use crate::style;

pub fn run() -> Result<()> {
    let project = Project::here()?;
    println!("Project   {}", text::path(project.root()));
    println!("Agent     {}", agent(&project));
    println!("Note      {}", note(&project));
    println!("Snapshot  {}", snapshot(&project));
    println!("Trust     {}\n", consent(&project));

    for line in crate::authoring::doctor::protection::table_for(&project) {
        println!("{line}");
    }
    println!(
        "{}",
        style::dim("`checkrein doctor` also asks each host, and tries each hook.")
    );
    let mut problems = unknown_hooks(&project);
    for hook in checkrein_marketplace::hooks() {
        for problem in settings::load(hook, &project).problems {
            if !problems.contains(&problem) {
                problems.push(problem);
            }
        }
    }
    for problem in problems {
        println!(
            "{} {}",
            style::warning("settings:"),
            text::printable(&problem)
        );
    }
    Ok(())
}

fn agent(project: &Project) -> String {
    let Some(halt) = halt::find(project) else {
        return style::good("not halted");
    };
    let reason = halt
        .reason()
        .map(|reason| format!(": {}", text::one_line(&reason)));
    let state = match settings::load(&KILL_SWITCH, project).enabled {
        Some(false) => "not halted, as kill-switch is off, though asked to be",
        _ => "HALTED",
    };
    format!(
        "{} by {}{}",
        style::bad(state),
        text::path(&halt.file),
        reason.unwrap_or_default()
    )
}

fn note(project: &Project) -> String {
    let Some(note) = notes::waiting(project).next() else {
        return "none".into();
    };
    match notes::check_origin(&note).and_then(|()| notes::read(&note)) {
        Ok(words) if words.is_empty() => "none".into(),
        Ok(words) => format!(
            "{}: {:.100}",
            style::warning("waiting"),
            text::one_line(&words)
        ),
        Err(error) => style::bad(format!("{error:#}")),
    }
}

fn snapshot(project: &Project) -> String {
    match project.checkout.as_ref().map(checkrein_snapshots::latest) {
        None => "none, as this is not a git repository".into(),
        Some(Ok(None)) => "none yet".into(),
        Some(Ok(Some(last))) => text::one_line(&format!(
            "{}, {} ({})",
            last.name,
            style::ago(last.time),
            last.why
        )),
        Some(Err(error)) => style::bad(format!("{error:#}")),
    }
}

fn consent(project: &Project) -> String {
    match trust::covering(project.root()) {
        Some(directory) => format!("{} ({})", style::good("trusted"), text::path(&directory)),
        None => {
            "not trusted: only settings that you made yourself can run commands or loosen hooks"
                .into()
        }
    }
}

/// Each hook reports a near miss of its own name. Only the marketplace knows all the names.
pub fn unknown_hooks(project: &Project) -> Vec<String> {
    let files = settings::user_file()
        .into_iter()
        .chain(settings::project_files(project));
    let mut problems = Vec::new();
    for document in files.flat_map(|file| Document::read(&file)) {
        for key in document
            .value
            .as_object()
            .into_iter()
            .flat_map(|it| it.keys())
        {
            if key != "$schema" && checkrein_marketplace::hooks().all(|hook| hook.name != key) {
                problems.push(
                    document.complaint(&[key.as_str().into()], "not one of checkrein's hooks"),
                );
            }
        }
    }
    problems
}
