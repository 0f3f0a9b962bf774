//! After an edit.

use std::cell::OnceCell;
use std::path::Path;

use checkrein_base::paths::real;
use checkrein_runtime::{Context, Deed, Outcome, Result};

use super::{file, turn};
use crate::Occasion;

const OUTPUT_LIMIT: usize = 4_000;

pub fn check_all<'a>(context: &Context, paths: impl Iterator<Item = &'a Path>) -> Result<Outcome> {
    let timeline = OnceCell::new();
    let mut outcomes = Vec::new();
    for path in paths {
        outcomes.push(check(context, &timeline, path)?);
    }
    Ok(outcomes
        .into_iter()
        .reduce(Outcome::and)
        .unwrap_or_default())
}

fn check(context: &Context, timeline: &file::Observed, path: &Path) -> Result<Outcome> {
    let path = real(path);
    let Some(report) = file::check(context, timeline, &path, Occasion::Edit)? else {
        return Ok(Outcome::silent());
    };
    let name = file::name(context, &path);
    if let Err(error) = turn::remember_edit(context, &path, &report) {
        context.notify_once(format!("project-checks cannot keep its notes: {error:#}"));
    }
    let trouble = report
        .trouble
        .as_ref()
        .map(|trouble| format!("project-checks: {trouble}"));
    let outcome = if !report.failures.is_empty() {
        let mut reason = file::failures(&name, &report, OUTPUT_LIMIT);
        let lower = reason.to_lowercase();
        if lower.contains("unused") || lower.contains("never used") {
            reason += "\n\nKeep anything that is unused only until your next edit.";
        }
        let objection = Outcome::object(format!("project-checks: {reason}"));
        trouble.into_iter().fold(objection, Outcome::tell_user)
    } else if let Some(trouble) = trouble {
        Outcome::error(trouble)
    } else if report.deferred {
        let why = "its tools would remove an import, so they run when the turn ends";
        Outcome::silent().record(Deed::Deferred, format!("{name}: {why}"))
    } else {
        let missing = report
            .missing
            .iter()
            .map(|program| format!("not installed: {program}"));
        let gaps: Vec<_> = missing.chain(report.skipped.iter().cloned()).collect();
        let label = if report.rewrote {
            Deed::Rewrote
        } else if report.ran.is_empty() || !report.skipped.is_empty() {
            Deed::Skipped
        } else {
            Deed::Passed
        };
        let deeds = [report.ran.clone(), gaps].concat();
        Outcome::silent().record(label, format!("{name}: {}", deeds.join("; ")))
    };
    Ok(if report.rewrote {
        outcome.tell_model(file::rewrote(&[name]))
    } else {
        outcome
    })
}
