//! Records evidence from what the host reports after a call.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::SystemTime;

use checkrein_base::paths::real;
use checkrein_base::text;
use checkrein_plans::PlanFile;
use checkrein_runtime::{Call, Context, Result, Status, Tool, ToolResult};
use checkrein_timeline::Timeline;

use crate::changes::Item;
use crate::hooks::test_gate::memory;
use crate::hooks::test_integrity::sightings;
use crate::ledger;
use crate::shell_line::Line;
use crate::site::Site;

const LARGEST_READ: u64 = 16 << 20;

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
    // What `cat` shows of an old log is no run.
    if !line.only_reads() && sightings::are_wanted(context) {
        sightings::note(context, &result.output, || observed.timeline())?;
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
        // While it was in the background, the agent was free to change the files.
        let was_in_background = matches!(
            context.event.tool(),
            Some(Tool::Shell {
                background: true,
                ..
            })
        );
        if was_in_background || line.only_checks(&wanted) {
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
    if result.status != Status::Succeeded {
        return Ok(());
    }
    let resolved = real(file);
    for (site, items) in sites(context, items) {
        let mut entries = items.iter().flat_map(|item| &item.requirement.files);
        if !entries.any(|entry| site.includes(entry, file) || site.includes(entry, &resolved)) {
            continue;
        }
        let lines = match (&result.lines_read, &result.shown) {
            (Some(read), _) => Some(read.lines.clone()),
            (None, Some(shown)) => {
                let text = text::read(&resolved, LARGEST_READ).ok();
                text.and_then(|text| lines_shown(&text, shown))
            }
            (None, None) => None,
        };
        if lines.is_some() || is_whole_without_lines(call, result, &resolved) {
            ledger::record_read(&site.tree, &context.event.session, &resolved, lines)?;
        }
    }
    Ok(())
}

/// A picture or a notebook has no lines. It is whole unless the call says more than its path.
fn is_whole_without_lines(call: &Call, result: &ToolResult, file: &Path) -> bool {
    let is_part = call.input.as_object().is_some_and(|input| input.len() > 1);
    let is_binary = || fs_err::read(file).is_ok_and(|bytes| bytes.contains(&0));
    matches!(call.tool, Tool::Read { .. }) && !is_part && (result.shown.is_none() || is_binary())
}

/// The lines of `file` that are in `shown`, if that holds all of them or is one stretch of them.
fn lines_shown(file: &str, shown: &str) -> Option<RangeInclusive<u64>> {
    let (file, shown): (Vec<_>, Vec<_>) = (file.lines().collect(), shown.lines().collect());
    if shown.join("\n").contains(file.join("\n").trim_end()) {
        return Some(1..=file.len() as u64);
    }
    let start = file
        .windows(shown.len().max(1))
        .position(|part| part == shown)?;
    let end = start + shown.len();
    // A host may drop the empty lines at the end.
    let empty = file[end..]
        .iter()
        .take_while(|line| line.is_empty())
        .count();
    Some(start as u64 + 1..=(end + empty) as u64)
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

#[cfg(test)]
mod tests {
    use super::lines_shown;

    #[test]
    fn only_lines_that_were_shown_count_as_read() {
        let file = "one\r\ntwo\r\n\r\nfour\r\n";
        for (shown, lines) in [
            ("before\none\ntwo\n\nfour\nafter", Some(1..=4)),
            ("one\ntwo", Some(1..=3)),
            ("four\n", Some(4..=4)),
            ("File too large to read at once", None),
            ("", None),
        ] {
            assert_eq!(lines_shown(file, shown), lines, "{shown}");
        }
    }
}
