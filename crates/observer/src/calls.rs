//! A host's tool call, as the timeline takes it.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use checkrein_base::paths::real;
use checkrein_base::{secrets, text};
use checkrein_git::Project;
use checkrein_runtime::{Event, Status, Tool, ToolResult, hosts};
use checkrein_timeline::{Call, Ending, Reach};
use serde_json::Value;

use crate::shell_line;

const LONGEST_TEXT: usize = 2_000;
/// How long after a call's end its report may start, if the host does not wait for it.
const REPORT_DELAY: Duration = Duration::from_secs(5);
/// The same for a call that was not announced, whose start is all that tells it from the person's edits.
const SHORT_REPORT_DELAY: Duration = Duration::from_millis(500);

pub(crate) struct Described {
    pub call: Call,
    pub named: Vec<PathBuf>,
}

pub(crate) fn by_agent(event: &Event) -> Call {
    Call {
        session: event.session.clone(),
        subagent: event.agent.as_ref().map(|agent| agent.id.clone()),
        ..Call::default()
    }
}

/// `None` for a call that changes nothing.
pub(crate) fn describe(
    event: &Event,
    tool_call: &checkrein_runtime::Call,
    project: &Project,
) -> Option<Described> {
    let mut call = Call {
        id: tool_call.id.clone(),
        ..by_agent(event)
    };
    let named = match &tool_call.tool {
        Tool::Shell {
            command, language, ..
        } => {
            let line = shell_line::read(command, *language, &project.dir)?;
            (call.text, call.beyond, call.aims) = (storable(command), line.beyond, line.aims);
            if line.is_confined {
                call.reach = Reach::NamedPaths;
            }
            line.named
        }
        Tool::Files(_) => {
            let paths: Vec<_> = tool_call.tool.changed_paths().collect();
            let shown = paths
                .iter()
                .map(|path| text::path(path.strip_prefix(project.own_root()).unwrap_or(path)));
            call.text = format!("{} {}", tool_call.name, text::list(shown, 5));
            call.reach = Reach::NamedPaths;
            paths.into_iter().flat_map(both_readings).collect()
        }
        Tool::RemoveWorktree { .. } => {
            call.text.clone_from(&tool_call.name);
            Vec::new()
        }
        // A host's own further tools search, fetch or ask. Any other may do anything.
        Tool::Other if !is_built_in(&tool_call.name) => {
            call.text = storable(&format!("{} {}", tool_call.name, tool_call.input));
            let mut strings = Vec::new();
            add_strings(&tool_call.input, &mut strings);
            shell_line::paths_among(strings.into_iter(), &project.dir)
        }
        Tool::Other
        | Tool::Read { .. }
        | Tool::Agent { .. }
        | Tool::Skill { .. }
        | Tool::TaskList { .. } => return None,
    };
    Some(Described { call, named })
}

/// `heard` is when its report arrived.
pub(crate) fn ending(
    event: &Event,
    result: &ToolResult,
    heard: SystemTime,
    was_announced: bool,
) -> Ending {
    let started = |delay| heard.checked_sub(result.duration? + delay);
    // A pipeline, and `||`, report only how their last command did.
    let hides_status =
        matches!(event.tool(), Some(Tool::Shell { command, .. }) if command.contains('|'));
    Ending {
        started: if was_announced {
            // The person may have made edits of their own while the host asked for their permission.
            started(REPORT_DELAY).filter(|_| event.attended)
        } else {
            started(SHORT_REPORT_DELAY)
        },
        is_unreported: false,
        may_have_failed: result.status == Status::Failed || hides_status,
        is_background: result.status == Status::Running,
    }
}

/// A link itself, and what it leads to.
pub(crate) fn both_readings(path: &Path) -> Vec<PathBuf> {
    let itself = path
        .parent()
        .zip(path.file_name())
        .map(|(folder, name)| real(folder).join(name));
    let mut paths: Vec<_> = itself.into_iter().chain([real(path)]).collect();
    paths.dedup();
    paths
}

pub(crate) fn storable(said: &str) -> String {
    // Masked before the last cut, which could otherwise part a secret from what marks it as one.
    let head: String = said.trim().chars().take(8 * LONGEST_TEXT).collect();
    secrets::mask(&text::printable(&head))
        .chars()
        .take(LONGEST_TEXT)
        .collect()
}

fn is_built_in(name: &str) -> bool {
    let mut tools = hosts::all().flat_map(|host| host.contract().tools);
    tools.any(|(known, _)| *known == name)
}

fn add_strings<'a>(value: &'a Value, strings: &mut Vec<&'a str>) {
    match value {
        Value::String(string) => strings.push(string),
        Value::Array(list) => list.iter().for_each(|item| add_strings(item, strings)),
        Value::Object(map) => map.values().for_each(|item| add_strings(item, strings)),
        _ => {}
    }
}
