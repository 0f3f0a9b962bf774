use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use checkrein_base::text;
use checkrein_git::Project;
use checkrein_runtime::journal::{self, Deed, Entry, Reader, Severity};
use chrono::{Local, NaiveDate};
use clap::Args;

use crate::style;

#[derive(Args)]
pub struct Arguments {
    /// Keep printing new entries
    #[arg(short, long)]
    follow: bool,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    /// Show every project, not only this one and those below it
    #[arg(long)]
    all: bool,
    /// Show one hook's entries alone
    #[arg(long, value_name = "NAME")]
    hook: Option<String>,
    /// Show a summary of each session, by day
    #[arg(long, conflicts_with = "hook")]
    sessions: bool,
    /// How many of the newest entries to show [default: 50, or all with --json]
    #[arg(short = 'n', long, value_name = "COUNT")]
    lines: Option<usize>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let project = (!arguments.all).then(Project::here).transpose()?;
    let project = project.as_ref().map(journal::project_name);
    let is_wanted = |entry: &Entry| {
        project
            .as_ref()
            .is_none_or(|project| entry.concerns(project))
            && arguments
                .hook
                .as_ref()
                .is_none_or(|hook| entry.hook == *hook)
            && (!arguments.sessions || entry.outcome == Deed::Summary)
    };
    let default = if arguments.json { usize::MAX } else { 50 };
    let mut reader = Reader::at_end()?;
    let mut entries = (reader.earlier(project.as_deref())?)
        .filter(|entry| entry.as_ref().map_or(true, is_wanted))
        .take(arguments.lines.unwrap_or(default))
        .collect::<Result<Vec<_>>>()?;
    entries.reverse();
    if entries.is_empty() && !arguments.follow && !arguments.json {
        anstream::eprintln!("The journal has nothing for this project. --all shows every project.");
    }
    let mut day = None;
    loop {
        for entry in entries.drain(..).filter(is_wanted) {
            let line = if arguments.json {
                serde_json::to_string(&entry)?
            } else if arguments.sessions {
                describe_session(&entry, arguments.all, &mut day)
            } else {
                describe(&entry, arguments.all)
            };
            writeln!(anstream::stdout(), "{line}")?;
        }
        if !arguments.follow {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(200));
        reader.read(|entry| entries.push(entry))?;
    }
}

fn describe(entry: &Entry, with_project: bool) -> String {
    let time = entry.time.with_timezone(&Local).format("%Y-%m-%d %H:%M:%S");
    let outcome = format!("{:<10}", text::one_line(&entry.outcome.to_string()));
    let outcome = match entry.outcome.severity() {
        Severity::Trouble => style::bad(outcome),
        Severity::Warning => style::warning(outcome),
        Severity::Success => style::good(outcome),
        Severity::Neutral => outcome,
    };
    let mut place = format!("{time} {:<8.8}", text::one_line(&entry.session));
    if with_project {
        place += &format!(" {}", text::one_line(&entry.project));
    }
    let reason = text::printable(&entry.reason)
        .trim_end()
        .replace('\n', "\n    ");
    format!(
        "{} {:<15} {outcome} {reason}",
        style::dim(place),
        entry.hook
    )
}

/// A session's summary, under a heading if it is the first of its day.
fn describe_session(entry: &Entry, with_project: bool, day: &mut Option<NaiveDate>) -> String {
    let ended = entry.time.with_timezone(&Local);
    let heading = if day.replace(ended.date_naive()) == *day {
        String::new()
    } else {
        ended.format("%Y-%m-%d, %A\n").to_string()
    };
    let mut place = format!(
        "{} {:<8.8}",
        ended.format("%H:%M"),
        text::one_line(&entry.session)
    );
    if with_project {
        place += &format!(" {}", text::one_line(&entry.project));
    }
    let summary = text::printable(&entry.reason).replace('\n', "\n        ");
    format!("{heading}  {} {summary}", style::dim(place))
}
