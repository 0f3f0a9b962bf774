use checkrein_hook_authoring::manual::{self, Entry};
use clap::Args;
use serde_json::json;

use super::Report;
use crate::style;

#[derive(Args)]
pub struct Arguments {
    /// Words to look for. One of events, fields, codes, recipes or pitfalls lists them all
    #[arg(required = true)]
    query: Vec<String>,
}

pub fn run(arguments: &Arguments) -> Report {
    let entries = manual::search(&arguments.query.join(" "));
    let show = |entry: &Entry| {
        format!(
            "{} {}\n  {}",
            style::good(&entry.title),
            style::dim(entry.kind),
            entry.text.replace('\n', "\n  ")
        )
    };
    let mut lines: Vec<_> = entries.iter().map(show).collect();
    if entries.is_empty() {
        lines.push("Nothing matches. Try events, fields, codes, recipes or pitfalls.".into());
    }
    Report::new(!entries.is_empty(), json!({"entries": entries}), lines)
}
