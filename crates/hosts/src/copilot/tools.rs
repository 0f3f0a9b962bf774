//! Copilot's tool calls. Their names are Claude Code's, and their fields are not.

use anyhow::{Context as _, Result};
use checkrein_base::jsonc::string;
use checkrein_base::text;
use serde_json::Value;

use super::contract::TOOLS;
use crate::{
    Action, Call, Event, Replacement, Status, Tool, ToolKind, ToolResult, nonempty, patch,
};

pub(super) fn call(payload: &mut Value, event: &Event) -> Result<Call> {
    let name = nonempty(&payload["tool_name"]).context("it names no tool")?;
    let input = payload["tool_input"].take();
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
    // The host gives calls no id. This one is the same before and after the call.
    let agent = event.agent.as_ref().map_or("", |agent| &agent.id);
    let id = text::digest(format!("{agent} {name} {input}"));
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

pub(super) fn result(call: &Call, payload: &Value) -> ToolResult {
    let said = string(&payload["tool_result"]["text_result_for_llm"]);
    let (status, output) = match (nonempty(&payload["error"]), &call.tool) {
        (Some(error), _) => (Status::Failed, error),
        (None, Tool::Shell { .. }) => command_result(said),
        (None, Tool::Agent { .. }) if call.input["mode"] == "background" => (Status::Running, said),
        (None, _) => (Status::Succeeded, said),
    };
    ToolResult {
        status,
        output,
        response: payload["tool_result"]["text_result_for_llm"].clone(),
        ..ToolResult::default()
    }
}

/// Every command counts as a success. The host adds a last line that says how it really ended.
fn command_result(said: String) -> (Status, String) {
    let (output, last) = said
        .trim_end()
        .rsplit_once('\n')
        .unwrap_or(("", said.trim_end()));
    let note = last
        .strip_prefix('<')
        .and_then(|last| last.strip_suffix('>'));
    let status = match note.map(|note| note.rsplit_once(" with exit code ")) {
        Some(Some((_, "0"))) => Status::Succeeded,
        Some(Some(_)) => Status::Failed,
        Some(None) if last.contains("background") || last.contains("still running") => {
            Status::Running
        }
        _ => return (Status::Unreported, said),
    };
    (status, output.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commands_status_is_in_the_last_line_alone() {
        for (said, status) in [
            (
                "ok\n<shellId: 0 completed with exit code 0>",
                Status::Succeeded,
            ),
            (
                "<shellId: 0 completed with exit code 0>\n<shellId: 1 completed with exit code 3>",
                Status::Failed,
            ),
            (
                "<command started in background with shellId: s1>",
                Status::Running,
            ),
            ("completed with exit code 0", Status::Unreported),
        ] {
            assert_eq!(command_result(said.into()).0, status, "{said}");
        }
    }
}
