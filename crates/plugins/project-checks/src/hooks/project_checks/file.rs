//! What an edit and the end of a turn both do with a file, and how they word it.

use std::cell::OnceCell;
use std::path::Path;

use checkrein_base::text;
use checkrein_runtime::{Context, Result};
use checkrein_timeline::Timeline;
use checkrein_tooling::excerpt;

use super::own_work;
use crate::run::{self, Report};
use crate::{Occasion, OptIn, Plan};

/// The timeline, once this event is in it. A file that no tool suits starts none.
pub type Observed = OnceCell<Option<Timeline>>;

/// `None` when nothing applies to `file`, whose links are resolved.
pub fn check(
    context: &Context,
    observed: &Observed,
    file: &Path,
    occasion: Occasion,
) -> Result<Option<Report>> {
    let project = &context.project;
    let roots = project
        .checkouts
        .iter()
        .map(|checkout| checkout.root.as_path());
    let is_inside = || {
        roots
            .chain([project.root()])
            .any(|root| file.starts_with(root))
    };
    let Some(directory) = file.parent().filter(|_| file.is_file() && is_inside()) else {
        return Ok(None);
    };
    let opt_in = match OptIn::find(directory, |settings| context.has_consent(settings)) {
        Ok(Some(opt_in)) => opt_in,
        Ok(None) => return Ok(None),
        Err(invalid) => {
            return Ok(Some(Report {
                trouble: Some(format!("{invalid:#}")),
                ..Report::default()
            }));
        }
    };
    let plan = Plan::new(&opt_in, file, occasion);
    for note in &plan.notes {
        context.notify_once(format!("project-checks: {note}"));
    }
    let mut report = match (plan.steps.is_empty(), plan.missing.is_empty()) {
        (true, true) => return Ok(None),
        (true, false) => Report::default(),
        (false, _) => {
            let timeline = observed.get_or_init(|| {
                let timeline = checkrein_observer::observe(context);
                timeline
                    .inspect_err(|error| {
                        context.notify_once(format!(
                            "project-checks cannot read the timeline: {error:#}"
                        ))
                    })
                    .ok()?
            });
            let original = || own_work::original(timeline.as_ref(), file);
            let check = || run::check(&plan, file, occasion, opt_in.config.timeout(), original);
            match timeline {
                Some(timeline) => checkrein_observer::as_agent(
                    context,
                    timeline,
                    own_work::LABEL,
                    Some(&[file.to_owned()]),
                    check,
                )??,
                None => check()?,
            }
        }
    };
    for failure in &mut report.failures {
        failure.output = checkrein_masking::mask(&context.project, &failure.output)?;
    }
    for command in &report.failed_before {
        context.notify_once(format!(
            "project-checks: `{command}` already failed before the agent's edit, and finds nothing new"
        ));
    }
    report.missing.extend(plan.missing);
    report.skipped.extend(plan.left_out);
    Ok(Some(report))
}

/// From the agent's own directory where that is shorter.
pub fn name(context: &Context, file: &Path) -> String {
    text::path(file.strip_prefix(&context.project.dir).unwrap_or(file))
}

pub fn failures(name: &str, report: &Report, limit: usize) -> String {
    let room = limit / report.failures.len().max(1);
    let each = report.failures.iter().map(|failure| {
        let output = excerpt(&failure.output, room);
        format!("`{}` failed on {name}:\n{output}", failure.command)
    });
    let remark = report.left_as_it_was.then(|| {
        format!("{name} was left unformatted, so those line numbers may be off. Mend only what you wrote.")
    });
    each.chain(remark).collect::<Vec<_>>().join("\n\n")
}

pub fn rewrote(names: &[String]) -> String {
    let them = if names.len() == 1 { "it" } else { "them" };
    format!(
        "project-checks rewrote {}. Read {them} again before you edit {them}.",
        text::list(names, 20)
    )
}
