//! Records evidence from what the host reports after a call.

use std::collections::BTreeMap;
use std::path::Path;

use checkrein_base::paths::real;
use checkrein_runtime::{Call, Context, Result, Status, ToolResult};

use crate::changes::Item;
use crate::ledger::{self, Run};
use crate::proof::Site;
use crate::shell_line::Line;
use crate::turn;

/// Returns whether the line, apart from the checks that it ran, could have written to a plan.
pub fn run(context: &Context, line: &Line, result: &ToolResult, items: &[Item]) -> Result<bool> {
    let mut sites = sites(context, items);
    if context.session()?.has(&turn::RECORD) {
        turn::note_visits(context, &line.places())?;
        let root = context.project.root();
        if sites.iter().all(|(site, _)| site.directory != root) {
            sites.push((Site::at(root.to_owned()), Vec::new()));
        }
    }
    let mut found = Vec::new();
    for (site, items) in &sites {
        for wanted in site.wanted(items.iter().copied(), line) {
            found.extend(
                line.find(&wanted.command, &wanted.directory)
                    .map(|it| (site, wanted, it)),
            );
        }
    }
    let all: Vec<_> = found.iter().map(|(.., found)| found).collect();
    let passed = result.status == Status::Succeeded;
    let mut runs = BTreeMap::<_, (_, Vec<_>)>::new();
    for (site, wanted, found) in &found {
        let counts = match result.status {
            Status::Succeeded | Status::Failed | Status::Excused => {
                line.speaks_for(found, &all, passed)
            }
            Status::Running | Status::Unreported => false,
        };
        if counts {
            let (_, runs) = runs
                .entry(&site.tree.root)
                .or_insert((&site.tree, Vec::new()));
            runs.push(Run::new(wanted.subject.clone(), &wanted.command, passed));
        }
    }
    for (tree, runs) in runs.into_values() {
        ledger::record_runs(tree, tree.contents()?, runs)?;
    }
    Ok(line.could_edit_a_plan(&all))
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
        result.lines_read.is_none() && call.input.as_object().is_some_and(|it| it.len() > 1);
    if result.status != Status::Succeeded || is_part {
        return Ok(());
    }
    let resolved = real(file);
    for (site, items) in sites(context, items) {
        let mut entries = items.iter().flat_map(|it| &it.requirement.files);
        if entries.any(|entry| site.includes(entry, file) || site.includes(entry, &resolved)) {
            let lines = result.lines_read.as_ref().map(|it| it.lines.clone());
            ledger::record_read(&site.tree, &context.event.session, &resolved, lines)?;
        }
    }
    Ok(())
}

fn sites<'a>(context: &Context, items: &'a [Item]) -> Vec<(Site, Vec<&'a Item>)> {
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for item in items {
        folders.entry(item.plan.parent()).or_default().push(item);
    }
    let site = |items: Vec<&'a Item>| (Site::of(&items[0].plan, &context.project), items);
    folders.into_values().map(site).collect()
}
