//! Copilot's tool calls. Their names are Claude Code's, and their fields are not.

use anyhow::{Context as _, Result};
use checkrein_base::jsonc::string;
use checkrein_base::text;
use chrono::Utc;
use serde_json::Value;

use super::commands::{self, End, Job, SHELL};
use super::contract::TOOLS;
use super::transcript::wait_for;
use crate::{
    Action, Call, Event, Replacement, Status, Tool, ToolKind, ToolResult, nonempty, patch,
};

pub(super) fn call(payload: &mut Value, event: &Event) -> Result<Call> {
    let name = nonempty(&payload["tool_name"]).context("it names no tool")?;
    let input = commands::without_wait(payload["tool_input"].take());
    let tool = match crate::tool_kind(TOOLS, &name) {
        ToolKind::Shell => crate::shell(&input["command"], input["mode"] == "async")?,
        kind @ (ToolKind::Read | ToolKind::Write | ToolKind::Edit) => {
            file_tool(kind, &input, event)?
        }
        ToolKind::Agent => Tool::Agent {
            kind: string(&input["agent_type"]),
            prompt: string(&input["prompt"]),
            isolated: false,
        },
        ToolKind::Skill => Tool::Skill {
            name: string(&input["skill"]),
            arguments: String::new(),
        },
        ToolKind::TaskList => Tool::TaskList {
            items: Vec::new(),
            whole: false,
        },
        ToolKind::RemoveWorktree | ToolKind::Other => Tool::Other,
    };
    let agent = event.agent.as_ref().map_or("", |agent| &agent.id);
    let id = call_id(agent, &name, &input);
    Ok(Call {
        id,
        name,
        input,
        tool,
    })
}

/// Which tool a model gets depends on the model, and several of them are called `Edit`.
fn file_tool(kind: ToolKind, input: &Value, event: &Event) -> Result<Tool> {
    let directory = event.places.first();
    if let Some(text) = [input, &input["input"], &input["patch"]]
        .into_iter()
        .find_map(Value::as_str)
    {
        return patch::read(text, directory);
    }
    let path = nonempty(&input["path"]).context("its call names no file")?;
    let path = crate::resolve(directory, &path);
    if kind == ToolKind::Read || input["command"] == "view" {
        return Ok(Tool::Read { path });
    }
    if kind == ToolKind::Write || input["command"] == "create" {
        let content = string(&input["file_text"]);
        return Ok(Tool::file(path, Action::Write { content }));
    }
    let replacements = vec![Replacement {
        old: string(&input["old_str"]),
        new: string(&input["new_str"]),
        all: false,
    }];
    Ok(Tool::file(path, Action::Edit { replacements }))
}

/// The call that has ended, and its result. Where the agent has just read that a command in the
/// background is over, that command is the call.
pub(super) fn ended(payload: &mut Value, event: &Event) -> Result<(Call, ToolResult)> {
    let call = call(payload, event)?;
    let said = string(&payload["tool_result"]["text_result_for_llm"]);
    let job = finished_job(&call, &said, event);
    let mut result = match (nonempty(&payload["error"]), &call.tool) {
        (Some(error), _) => plain(Status::Failed, error),
        (None, tool) if tool.kind() == ToolKind::Shell || job.is_some() => commands::result(&said),
        (None, Tool::Agent { .. }) if call.input["mode"] == "background" => {
            plain(Status::Running, said)
        }
        (None, _) => plain(Status::Succeeded, said),
    };
    result.shown = Some(result.output.clone());
    result.response = payload["tool_result"]["text_result_for_llm"].take();
    let Some(job) = job else {
        return Ok((call, result));
    };
    result.duration = job
        .started
        .and_then(|time| (Utc::now() - time).to_std().ok());
    let command = Call {
        id: call_id(&job.agent, SHELL, &job.input),
        name: SHELL.into(),
        tool: crate::shell(&job.input["command"], true)?,
        input: job.input,
    };
    Ok((command, result))
}

fn plain(status: Status, output: String) -> ToolResult {
    ToolResult {
        status,
        output,
        ..ToolResult::default()
    }
}

fn finished_job(call: &Call, said: &str, event: &Event) -> Option<Job> {
    let is_read = commands::is_one_of(&["read"], &call.name);
    if !is_read || commands::end_of(said) != Some(End::Finished) {
        return None;
    }
    let (shell, file) = (commands::shell_of(said)?, event.transcript.as_ref()?);
    let job = wait_for(|| commands::jobs(file).find(|job| job.shell == shell));
    job.filter(|job| job.end.is_none())
}

/// The host gives calls no id. This one is the same before and after the call.
pub(super) fn call_id(agent: &str, name: &str, input: &Value) -> String {
    text::digest(format!("{agent} {name} {input}"))
}
