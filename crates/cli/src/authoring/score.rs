use std::path::{Path, PathBuf};

use anyhow::Result;
use checkrein_base::text;
use checkrein_trials::score::{self, Request};
use clap::Args;
use serde_json::json;

use super::{Report, guard_against_agent};
use crate::style;

const MOST_LISTED: usize = 10;

#[derive(Args)]
pub struct Arguments {
    /// The guard's command [default: command-guard]
    #[arg(long, value_name = "COMMAND")]
    hook: Option<String>,
    /// {"cases": [{"id", "tool", "input", "family", "must_pass"}]} [default: our own, in their own projects]
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
    /// The guard's name in the results [default: from its command]
    #[arg(long)]
    label: Option<String>,
    /// Skip the cases of other tools, as the guard's matcher would
    #[arg(long, num_args = 1.., value_delimiter = ',')]
    tools: Vec<String>,
    /// The project that the cases assume [default: the fixture that the file names, or this directory]
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// The version of Claude Code to record with the results
    #[arg(long, value_name = "VERSION")]
    claude_version: Option<String>,
    /// For each case
    #[arg(long, value_name = "SECONDS", default_value_t = 20, value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
    /// Where the results and their table go
    #[arg(long, value_name = "DIR", default_value = "results")]
    results: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<Report> {
    if let Some(line) = &arguments.hook {
        guard_against_agent(line, arguments.cwd.as_deref().unwrap_or(Path::new(".")))?;
    }
    let scores = score::run(&Request {
        hook: arguments.hook.clone(),
        cases: arguments.cases.clone(),
        label: arguments.label.clone(),
        tools: arguments.tools.clone(),
        cwd: arguments.cwd.clone(),
        claude_version: arguments.claude_version.clone(),
        results: arguments.results.clone(),
        timeout: arguments.timeout,
    })?;
    let (file, table, skipped) = score::save(&scores, &arguments.results)?;

    let wrong: Vec<_> = scores.cases.iter().filter(|row| !row.is_right()).collect();
    let mut lines = style::columns(&scores.table());
    lines.push(scores.latency());
    if !wrong.is_empty() {
        let named = wrong
            .iter()
            .map(|row| format!("{} ({:?})", text::one_line(&row.id), row.verdict));
        lines.push(format!("Wrong: {}", text::list(named, MOST_LISTED)));
    }
    lines.push(format!(
        "Wrote {} and {}",
        text::path(&file),
        text::path(&table)
    ));
    let mut json = json!(scores);
    (json["file"], json["table"]) = (text::path(&file).into(), text::path(&table).into());
    Ok(Report {
        aside: skipped,
        ..Report::new(wrong.is_empty(), json, lines)
    })
}
