//! What Claude Code's payloads say has happened.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result};
use checkrein_base::jsonc::{items, string};
use serde_json::Value;

use super::contract::{CONTRACT, TOOLS};
use super::{env, transcript};
use crate::transcript::EarlyEnd;
use crate::{
    Action, AnsweredCall, BackgroundTask, Call, Hook, HostEvent, Language, LinesRead, ListedTask,
    Moment, Replacement, SessionSource, Status, TaskKind, Tool, ToolKind, ToolResult, What,
    nonempty,
};

/// Whether a task's notification is of one that the host, a signal or `timeout` has ended.
fn was_stopped(notification: &str) -> bool {
    let after = notification.rsplit_once("exit code ").map(|(_, rest)| rest);
    let digits = after.and_then(|rest| rest.split(|letter: char| !letter.is_ascii_digit()).next());
    let code = digits.and_then(|digits| digits.parse::<u32>().ok());
    notification.contains("<status>killed</status>")
        || code.is_some_and(|code| code > 128 || code == 124)
}

pub(super) fn what(
    at: &HostEvent,
    payload: &mut Value,
    cwd: Option<&PathBuf>,
    hook: &Hook,
) -> Result<What> {
    let continued = payload["stop_hook_active"] == true;
    Ok(match at.moments[0] {
        Moment::SessionStart => What::SessionStart(match payload["source"].as_str() {
            Some("resume" | "fork") => SessionSource::Resume,
            Some("clear") => SessionSource::Clear,
            Some("compact") => SessionSource::Compaction,
            _ => SessionSource::Startup,
        }),
        Moment::Prompt => {
            let text = string(&payload["prompt"]);
            let is_notification = text.starts_with("<task-notification>");
            let has_finished = is_notification && !was_stopped(&text);
            let call = text.split_once("<tool-use-id>").filter(|_| has_finished);
            What::Prompt {
                from_person: !is_notification && !is_from_agent(&text),
                finished_call: call.and_then(|(_, rest)| Some(rest.split_once('<')?.0.to_owned())),
                text,
            }
        }
        Moment::BeforeTool => What::BeforeTool(call(payload, cwd)?),
        Moment::AfterTool | Moment::ToolFailed => {
            let call = call(payload, cwd)?;
            let result = result(at, &call, payload);
            What::AfterTool(call, result)
        }
        Moment::BatchEnd => What::BatchEnd {
            calls: items(&payload["tool_calls"])
                .iter()
                .map(|call| string(&call["tool_use_id"]))
                .collect(),
            answered: items(&payload["tool_calls"])
                .iter()
                .filter(|call| call.is_object())
                .map(|call| answered(call.clone(), cwd))
                .collect(),
        },
        Moment::Question if at.name == "Notification" => {
            let kind = string(&payload["notification_type"]);
            if ["permission_prompt", "elicitation_dialog"].contains(&kind.as_str()) {
                What::Question {
                    subject: None,
                    waits: true,
                }
            } else {
                What::Unknown
            }
        }
        Moment::Question => {
            let asked = [
                &payload["message"],
                &payload["tool_input"]["questions"][0]["question"],
            ];
            let asked = asked.into_iter().find_map(nonempty);
            let subject = match asked {
                Some(question) => question,
                None => call(payload, cwd)?.as_request(),
            };
            What::Question {
                subject: Some(subject),
                waits: env::CLAUDE_CODE_SESSION_ATTENDED.text().as_deref() != Some("0"),
            }
        }
        Moment::TurnEnd => What::TurnEnd {
            continued,
            background: items(&payload["background_tasks"])
                .iter()
                .filter(|task| task["status"] == "running")
                .map(background_task)
                .collect(),
            last_message: string(&payload["last_assistant_message"]),
        },
        Moment::TurnFailed
            if payload["error"] == "unknown" && payload["last_assistant_message"].is_string() =>
        {
            What::TurnFailed {
                error: checkrein_base::secrets::masked_excerpt(
                    &string(&payload["last_assistant_message"]),
                    200,
                ),
            }
        }
        Moment::TurnFailed => What::TurnFailed {
            error: string(&payload["error"]),
        },
        Moment::SubagentStart => What::SubagentStart,
        // Compaction runs as a subagent with no type.
        Moment::SubagentEnd if payload["agent_type"] == "" => What::Unknown,
        Moment::SubagentEnd => What::SubagentEnd { continued },
        Moment::BeforeCompaction => What::BeforeCompaction,
        Moment::SessionEnd
            if !hook.listens_to(Moment::SessionEnd)
                && let Some(file) = nonempty(&payload["transcript_path"])
                && let Some(EarlyEnd::ApiError(error)) = transcript::early_end(file.as_ref()) =>
        {
            What::TurnFailed { error }
        }
        Moment::SessionEnd => What::SessionEnd {
            reason: string(&payload["reason"]),
        },
        Moment::BeforeModel => What::Unknown,
    })
}

/// The host may put a line of its own before the message.
fn is_from_agent(prompt: &str) -> bool {
    let mut opening = prompt.lines().filter(|line| !line.is_empty()).take(2);
    opening.any(|line| line.starts_with("<agent-message "))
}

/// One of the calls of a batch.
pub fn answered(mut item: Value, cwd: Option<&PathBuf>) -> AnsweredCall {
    if let Some(input) = item["tool_input"]
        .as_object_mut()
        .filter(|input| input.contains_key("command"))
    {
        input.shift_remove("description");
    }
    let (name, input) = (string(&item["tool_name"]), item["tool_input"].clone());
    let target = string(&input["file_path"]) + &string(&input["command"]);
    let waits = CONTRACT.waiting_tools.contains(&name.as_str())
        || (target.contains("/tasks/") && target.contains(".output"));
    // A call with bad arguments is in the batch too, and may well be repeated.
    let call = call(&mut item, cwd).unwrap_or_else(|_| Call {
        id: string(&item["tool_use_id"]),
        name,
        input,
        tool: Tool::Other,
    });
    let output = match item["tool_response"].take() {
        Value::String(text) => text,
        blocks => blocks.to_string(),
    };
    AnsweredCall {
        call,
        output,
        waits,
    }
}

fn background_task(task: &Value) -> BackgroundTask {
    BackgroundTask {
        id: string(&task["id"]),
        kind: match task["type"].as_str() {
            Some("shell" | "monitor") => TaskKind::Shell,
            Some("subagent") => TaskKind::Subagent,
            _ => TaskKind::Other,
        },
        description: string(&task["description"]),
    }
}

fn call(payload: &mut Value, cwd: Option<&PathBuf>) -> Result<Call> {
    let name = nonempty(&payload["tool_name"]).context("it names no tool")?;
    let input = payload["tool_input"].take();
    let path = || {
        let path = nonempty(&input["file_path"]).or_else(|| nonempty(&input["notebook_path"]));
        let path = path.with_context(|| format!("its {name} call names no file"))?;
        anyhow::Ok(crate::resolve(cwd, &path))
    };
    let tool = match crate::tool_kind(TOOLS, &name) {
        // Monitor can also watch a socket, with no command.
        ToolKind::Shell if name == "Monitor" && input["command"].is_null() => Tool::Other,
        ToolKind::Shell => Tool::Shell {
            command: input["command"]
                .as_str()
                .context("its shell call has no command")?
                .to_owned(),
            language: if name == "PowerShell" {
                Language::PowerShell
            } else {
                Language::Bash
            },
            other_reading: None,
            background: input["run_in_background"] == true || name == "Monitor",
        },
        ToolKind::Read => Tool::Read { path: path()? },
        ToolKind::Write => {
            let content = string(&input["content"]);
            Tool::file(path()?, Action::Write { content })
        }
        ToolKind::Edit => {
            let replacements = match input["edits"].as_array() {
                Some(edits) => edits.iter().filter_map(replacement).collect(),
                None => replacement(&input).into_iter().collect(),
            };
            Tool::file(path()?, Action::Edit { replacements })
        }
        ToolKind::RemoveWorktree if input["action"] == "keep" => Tool::Other,
        ToolKind::RemoveWorktree => Tool::RemoveWorktree {
            discards_work: input["discard_changes"] == true || input["discard_changes"] == "true",
        },
        ToolKind::Agent => Tool::Agent {
            kind: nonempty(&input["subagent_type"]).unwrap_or_else(|| "general-purpose".into()),
            prompt: string(&input["prompt"]),
            isolated: input["isolation"] == "worktree",
        },
        ToolKind::Skill => Tool::Skill {
            name: string(&input["skill"]),
            arguments: string(&input["args"]),
        },
        ToolKind::TaskList => task_list(&input, &payload["tool_response"]),
        ToolKind::Other => Tool::Other,
    };
    let id = string(&payload["tool_use_id"]);
    Ok(Call {
        id,
        name,
        input,
        tool,
    })
}

fn task_list(input: &Value, response: &Value) -> Tool {
    let item = |id: String, item: &Value| ListedTask {
        id,
        title: nonempty(&item["subject"]).or_else(|| nonempty(&item["content"])),
        in_progress: item["status"]
            .as_str()
            .map(|status| status == "in_progress"),
    };
    let todos = input["todos"].as_array();
    let id = nonempty(&input["taskId"]).unwrap_or_else(|| string(&response["task"]["id"]));
    let items = match todos {
        Some(todos) => todos
            .iter()
            .map(|todo| item(string(&todo["content"]), todo))
            .collect(),
        None if response["success"] == false => Vec::new(),
        None => vec![item(id, input)],
    };
    let whole = todos.is_some();
    Tool::TaskList { items, whole }
}

fn replacement(edit: &Value) -> Option<Replacement> {
    Some(Replacement {
        old: edit["old_string"].as_str()?.to_owned(),
        new: string(&edit["new_string"]),
        all: edit["replace_all"] == true,
    })
}

/// A failed command is a different event, whose error starts with the exit code. An excused one is marked.
fn result(at: &HostEvent, call: &Call, payload: &mut Value) -> ToolResult {
    let response = &payload["tool_response"];
    let has = |key: &str| !response[key].is_null();
    let status = if at.moments[0] == Moment::ToolFailed || response["interrupted"] == true {
        Status::Failed
    } else if has("backgroundTaskId")
        || response["status"] == "async_launched"
        || matches!(call.tool, Tool::Shell { background, .. } if background)
    {
        Status::Running
    } else if has("exitMeaning") || has("returnCodeInterpretation") {
        Status::Excused
    } else {
        Status::Succeeded
    };
    let lines_read = || {
        let number = |key: &str| response["file"][key].as_u64();
        let first = number("startLine")?;
        Some(LinesRead {
            lines: first..=first.saturating_add(number("numLines")?).saturating_sub(1),
            total: number("totalLines")?,
        })
    };
    let error = payload["error"].as_str().unwrap_or_default();
    let exit_code = error
        .lines()
        .next()
        .and_then(|line| line.strip_prefix("Exit code ")?.parse().ok());
    ToolResult {
        status,
        exit_code,
        output: nonempty(&payload["error"]).unwrap_or_else(|| string(&response["stdout"])),
        duration: payload["duration_ms"].as_u64().map(Duration::from_millis),
        lines_read: lines_read(),
        shown: None,
        agent_id: nonempty(&response["agentId"]),
        response: payload["tool_response"].take(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn decoded(event: &str, mut payload: Value) -> What {
        let (at, hook) = (CONTRACT.event(event).unwrap(), Hook::new("plugin", "hook"));
        what(at, &mut payload, None, &hook).unwrap()
    }

    fn tool(name: &str, input: Value) -> Tool {
        call(&mut json!({"tool_name": name, "tool_input": input}), None)
            .unwrap()
            .tool
    }

    #[test]
    fn only_a_persons_prompt_is_from_the_person() {
        for (prompt, is_persons, call) in [
            ("what is an <agent-message from=x>?", true, None),
            (
                "<agent-message from=\"a1\">\nDone\n</agent-message>",
                false,
                None,
            ),
            (
                "<task-notification>\n<tool-use-id>t1</tool-use-id>",
                false,
                Some("t1"),
            ),
            (
                "<task-notification>\n<tool-use-id>t1</tool-use-id>\n<status>killed</status>",
                false,
                None,
            ),
            (
                "<task-notification>\n<tool-use-id>t1</tool-use-id>failed with exit code 143</summary>",
                false,
                None,
            ),
        ] {
            let What::Prompt {
                from_person,
                finished_call,
                ..
            } = decoded("UserPromptSubmit", json!({"prompt": prompt}))
            else {
                panic!("{prompt}");
            };
            assert_eq!((from_person, finished_call.as_deref()), (is_persons, call));
        }
    }

    #[test]
    fn running_tasks_have_a_kind() {
        let task = |kind, status| json!({"type": kind, "status": status});
        let tasks = [
            task("shell", "running"),
            task("subagent", "completed"),
            task("subagent", "running"),
        ];
        let What::TurnEnd { background, .. } = decoded("Stop", json!({"background_tasks": tasks}))
        else {
            panic!("not the end of a turn");
        };
        let kinds: Vec<_> = background.iter().map(|task| task.kind).collect();
        assert_eq!(kinds, [TaskKind::Shell, TaskKind::Subagent]);
    }

    #[test]
    fn powershell_and_a_worktrees_removal_are_recognised() {
        assert!(matches!(
            tool("PowerShell", json!({"command": "Get-Date"})),
            Tool::Shell {
                language: Language::PowerShell,
                ..
            }
        ));
        assert!(matches!(
            tool(
                "ExitWorktree",
                json!({"action": "remove", "discard_changes": true})
            ),
            Tool::RemoveWorktree {
                discards_work: true
            }
        ));
        assert!(matches!(
            tool("ExitWorktree", json!({"action": "keep"})),
            Tool::Other
        ));
    }
}
