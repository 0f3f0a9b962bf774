mod polling;
mod unread;

use std::path::Path;

use checkrein_base::paths::real;
use checkrein_base::text;
use checkrein_hosts::layout;
use checkrein_runtime::state::Record;
use checkrein_runtime::{Action, Context, FileChange, Outcome, Result, Tool, What};

use crate::settings::AdvisorSettings;

pub fn decide(context: &Context) -> Result<Outcome> {
    let settings: AdvisorSettings = context.settings()?;
    match &context.event.what {
        What::BeforeTool(call) => match &call.tool {
            Tool::Read { path } if layout::is_task_output(path) => {
                polling::check(context, call, path, settings.cooldown_seconds)
            }
            Tool::Files(changes) if settings.unread_edits => {
                let edits = changes
                    .iter()
                    .filter(|change| matches!(change.action, Action::Edit { .. }));
                let check = |edit: &FileChange| {
                    unread::check(context, call, &edit.path, edit.replacements())
                };
                let outcomes: Result<Vec<_>> = edits.map(check).collect();
                Ok(outcomes?
                    .into_iter()
                    .reduce(Outcome::and)
                    .unwrap_or_default())
            }
            _ => Ok(Outcome::silent()),
        },
        What::AfterTool(call, result) if settings.unread_edits => {
            unread::learn(context, call, result).map(|()| Outcome::silent())
        }
        _ => Ok(Outcome::silent()),
    }
}

/// Each agent has its own context, so what one has read says nothing of another.
fn record<T>(context: &Context, kind: &str, file: &Path, detail: &str) -> Record<T> {
    let agent = context.event.agent.as_ref().map_or("", |agent| &agent.id);
    let key = format!("{agent}\0{}\0{detail}", real(file).display());
    Record::named(format!("{kind}-{}", text::digest(key)))
}
