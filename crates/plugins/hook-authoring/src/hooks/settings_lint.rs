//! Tells the agent at once when its edit breaks a hooks file.

use checkrein_base::text;
use checkrein_runtime::{Context, Outcome, Result, Tool};

use crate::{Finding, hooks_file, lint};

const MOST_SHOWN: usize = 12;

pub fn decide(context: &Context) -> Result<Outcome> {
    let changed = context
        .event
        .tool()
        .into_iter()
        .flat_map(Tool::changed_paths);
    let files = changed.filter(|path| hooks_file::is_hooks_file(path) && path.exists());
    let outcomes: Result<Vec<_>> = files.map(|file| check(context, file)).collect();
    Ok(outcomes?
        .into_iter()
        .reduce(Outcome::and)
        .unwrap_or_default())
}

fn check(context: &Context, file: &std::path::Path) -> Result<Outcome> {
    let mut findings = lint::lint(&hooks_file::find(file, None)?);
    // An error stands until it is mended. A warning may have been weighed, so it is given once.
    let session = context.session();
    let is_news = |finding: &Finding| {
        let key = format!("settings-lint {} {}", file.display(), finding.message);
        session
            .as_ref()
            .map_or(true, |session| session.first_time(&key).unwrap_or(true))
    };
    findings.retain(|finding| finding.is_error() || is_news(finding));
    if findings.is_empty() {
        return Ok(Outcome::silent());
    }
    findings.sort_by_key(|finding| !finding.is_error());
    let shown: Vec<_> = findings
        .iter()
        .take(MOST_SHOWN)
        .map(Finding::to_string)
        .collect();
    let report = format!(
        "{} has {} after this edit:\n{}\nMend what you caused, and tell the user of the rest. `checkrein lint` checks again.",
        text::path(file),
        text::count(findings.len(), "finding"),
        shown.join("\n"),
    );
    Ok(if findings[0].is_error() {
        Outcome::object(report)
    } else {
        Outcome::silent().tell_model(report)
    })
}
