//! Records evidence from what the host reports after a call.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::SystemTime;

use checkrein_base::paths::real;
use checkrein_plans::PlanFile;
use checkrein_runtime::{Call, Context, Result, Status, ToolResult};
use checkrein_timeline::Timeline;

use crate::changes::Item;
use crate::hooks::test_gate::memory;
use crate::ledger;
use crate::shell_line::Line;
use crate::site::Site;

/// Puts the event into the timeline once, and only if that is needed.
pub struct Observed<'a> {
    pub context: &'a Context,
    timeline: OnceCell<Timeline>,
}

impl<'a> Observed<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self {
            context,
            timeline: OnceCell::new(),
        }
    }

    pub fn timeline(&self) -> Result<&Timeline> {
        if let Some(timeline) = self.timeline.get() {
            return Ok(timeline);
        }
        let timeline = checkrein_observer::observe(self.context)?;
        let timeline = timeline.ok_or_else(|| anyhow::anyhow!("the host named no directory"))?;
        Ok(self.timeline.get_or_init(|| timeline))
    }
}

pub fn run(observed: &Observed, line: &Line, result: &ToolResult, items: &[Item]) -> Result<()> {
    let context = observed.context;
    let started = SystemTime::now() - context.elapsed() - result.duration.unwrap_or_default();
    let mut sites = sites(context, items);
    if context.session()?.has(&memory::RECORD) && !line.only_reads() {
        memory::note_visits(context, &line.places())?;
        let root = context.project.root();
        if sites.iter().all(|(site, _)| site.directory != root) {
            sites.push((Site::at(root.to_owned()), Vec::new()));
        }
    }
    if matches!(result.status, Status::Running | Status::Unreported) {
        return Ok(());
    }
    for (site, items) in &sites {
        let wanted = site.wanted(items.iter().copied(), line);
        let succeeded = result.status == Status::Succeeded;
        let runs = line.runs(&wanted, succeeded, result.exit_code, &result.output);
        if runs.is_empty() {
            continue;
        }
        // The look that follows must not take this call's changes for someone else's.
        observed.timeline()?;
        let ledger = site.ledger()?;
        if line.only_checks(&wanted) {
            ledger::record_runs_started(&ledger, started, runs)?;
        } else {
            // What it changed, it changed before the check.
            ledger::record_runs(&ledger.files, runs)?;
        }
    }
    Ok(())
}

pub fn read(
    context: &Context,
    call: &Call,
    file: &Path,
    result: &ToolResult,
    items: &[Item],
) -> Result<()> {
    // A picture or a notebook has no lines. It is whole unless the call says more than its path.
    let is_part =
        result.lines_read.is_none() && call.input.as_object().is_some_and(|input| input.len() > 1);
    if result.status != Status::Succeeded || is_part {
        return Ok(());
    }
    let resolved = real(file);
    for (site, items) in sites(context, items) {
        let mut entries = items.iter().flat_map(|item| &item.requirement.files);
        if entries.any(|entry| site.includes(entry, file) || site.includes(entry, &resolved)) {
            let lines = result.lines_read.as_ref().map(|read| read.lines.clone());
            ledger::record_read(&site.tree, &context.event.session, &resolved, lines)?;
        }
    }
    Ok(())
}

fn sites<'a>(context: &Context, items: &'a [Item]) -> Vec<(Site, Vec<&'a Item>)> {
    let mut homes = BTreeMap::<_, Vec<_>>::new();
    for tasks in items.chunk_by(|first, second| first.plan == second.plan) {
        let home = PlanFile::named(&tasks[0].plan).home().to_owned();
        homes.entry(home).or_default().extend(tasks);
    }
    let site = |items: Vec<&'a Item>| (Site::of(&items[0].plan, &context.project), items);
    homes.into_values().map(site).collect()
}
