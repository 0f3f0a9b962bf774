//! How Copilot's commands end. It leaves any that takes over 30 seconds running, and then says how
//! that one ended only in the result of another tool, or in the transcript.

use std::collections::HashMap;
use std::path::Path;

use checkrein_base::jsonc::string;
use chrono::{DateTime, Utc};
use serde_json::Value;

use super::tools::call_id;
use crate::transcript::{newest_with, time_of};
use crate::{Call, SlowOutput, Status, Tool, ToolResult};

/// The name that hooks get for either shell.
pub(super) const SHELL: &str = "Bash";
/// About 500 calls.
const MOST_LINES: usize = 5_000;
/// The argument that says after how many seconds a command is left running, and the most that it may say.
pub(super) const WAIT: &str = "initial_wait";
const LONGEST_WAIT: u64 = 600;
/// An agent that asks for less means to leave the command running, as with a server.
const SHORTEST_WAIT: u64 = 10;

/// When a command that was left running ends, the host reads its output for the model and tells no
/// hook. A masker in the command itself would need the person's permission, as a program outside the project.
pub(super) fn slow_output(call: &Call, wait: Option<u64>) -> SlowOutput {
    let Tool::Shell {
        command,
        background,
        ..
    } = &call.tool
    else {
        let attends = is_one_of(&["read", "stop", "list"], &call.name);
        return if attends {
            SlowOutput::Attends
        } else {
            SlowOutput::Heard
        };
    };
    if command.starts_with(super::HALTED) {
        SlowOutput::Heard
    } else if *background || wait.is_some_and(|seconds| seconds < SHORTEST_WAIT) {
        SlowOutput::Unheard {
            advice: "To leave it running, send its output to a file in the temporary folder ($TMPDIR, or else /tmp), as in `COMMAND > FILE 2>&1`, and read that file. Otherwise make it a plain call, without `initial_wait`.",
        }
    } else {
        SlowOutput::Awaitable
    }
}

/// What a command prints after it was left running is heard only by a call that is waiting for it.
pub(super) fn rest_of_output(tool: &str, call: &Call, result: &ToolResult) -> SlowOutput {
    if is_one_of(&["read", "stop"], tool) && end_of(&string(&result.response)).is_some() {
        return SlowOutput::Over;
    }
    let is_awaited = matches!(
        call.tool,
        Tool::Shell {
            background: false,
            ..
        }
    );
    if is_awaited && result.status == Status::Running {
        let advice = "Before you do anything else, wait for its end with `read_bash`. Or stop it, and run it again with its output sent to a file.";
        return SlowOutput::Unheard { advice };
    }
    SlowOutput::Heard
}

/// Whether `tool` does one of these to a shell, as `read_bash` does.
pub(super) fn is_one_of(verbs: &[&str], tool: &str) -> bool {
    tool.split_once('_').is_some_and(|(verb, shell)| {
        verbs.contains(&verb) && ["bash", "powershell"].contains(&shell)
    })
}

/// A hook may change the wait, and the call must look the same before and after.
pub(super) fn without_wait(mut input: Value) -> Value {
    if let Some(arguments) = input.as_object_mut() {
        arguments.shift_remove(WAIT);
    }
    input
}

pub(super) fn awaited(input: &Value) -> Value {
    let mut input = input.clone();
    input[WAIT] = LONGEST_WAIT.into();
    input
}

/// A command that was left running.
pub(super) struct Job {
    pub shell: String,
    pub input: Value,
    pub agent: String,
    pub started: Option<DateTime<Utc>>,
    /// How the model was first told that it ended.
    pub end: Option<End>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    Finished,
    /// By the agent or a signal, as a server is.
    Stopped,
}

/// `None` while it is still running.
pub(super) fn end_of(said: &str) -> Option<End> {
    let result = result(said);
    match result.status {
        Status::Running => None,
        Status::Unreported => Some(End::Stopped),
        _ if result.exit_code > Some(128) => Some(End::Stopped),
        _ => Some(End::Finished),
    }
}

/// Every command counts as a success. The host adds a last line that says how it really ended.
pub(super) fn result(said: &str) -> ToolResult {
    let (output, note) = split(said);
    let code = note.rsplit_once(" with exit code ");
    let mut result = match code.and_then(|(_, code)| code.parse().ok()) {
        Some(code) => ToolResult::of_exit(code),
        None => ToolResult::default(),
    };
    if code.is_none() && (note.contains("background") || note.contains("still running")) {
        result.status = Status::Running;
    }
    result.output = output.to_owned();
    result
}

/// The command's own output, and the host's note, which may be empty.
fn split(said: &str) -> (&str, &str) {
    let trimmed = said.trim_end();
    let (output, last) = trimmed.rsplit_once('\n').unwrap_or(("", trimmed));
    match last
        .strip_prefix('<')
        .and_then(|last| last.strip_suffix('>'))
    {
        Some(note) => (output, note),
        None => (said, ""),
    }
}

/// The shell that a result is about. The model may have named it, with any words.
pub(super) fn shell_of(said: &str) -> Option<&str> {
    let (_, note) = split(said);
    let (_, rest) = note
        .split_once("shellId: ")
        .or(note.split_once("with id: "))?;
    let endings = [" is still running", " completed with", " stopped"];
    let cut = endings.iter().find_map(|ending| rest.split_once(ending));
    Some(cut.map_or(rest, |(shell, _)| shell))
}

/// Newest first.
pub(super) fn jobs(transcript: &Path) -> impl Iterator<Item = Job> {
    // Each call that said "still running", with its shell, until the line of its start is met.
    let (mut running, mut ended) = (HashMap::new(), HashMap::new());
    newest_with(transcript, "\"tool.execution_", MOST_LINES).filter_map(move |line| {
        let data = &line["data"];
        let call = string(&data["toolCallId"]);
        if line["type"] == "tool.execution_complete" {
            let said = string(&data["result"]["content"]);
            let shell = shell_of(&said)?.to_owned();
            if let Some(end) = end_of(&said) {
                ended.insert(shell, end);
            } else {
                running.insert(call, shell);
            }
            return None;
        }
        let shell = running.remove(&call)?;
        data["arguments"]["command"].is_string().then(|| Job {
            end: ended.remove(&shell),
            shell,
            input: without_wait(data["arguments"].clone()),
            agent: string(&line["agentId"]),
            started: time_of(&line),
        })
    })
}

pub(super) fn is_over(transcript: &Path, call: &str) -> bool {
    let job = jobs(transcript).find(|job| call_id(&job.agent, SHELL, &job.input) == call);
    job.is_some_and(|job| job.end == Some(End::Finished))
}

/// A headless session says that it ends with each turn, and then goes on if a command is still running.
pub(super) fn keep_the_session_open(transcript: &Path) -> bool {
    newest_with(transcript, "agentStop", 5).next().is_some()
        && jobs(transcript).any(|job| job.end.is_none() && job.input["detach"] != true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commands_status_and_shell_are_in_the_last_line_alone() {
        use Status::{Failed, Running, Succeeded, Unreported};
        #[rustfmt::skip]
        let cases = [
            ("ok\n<shellId: 0 completed with exit code 0>", Succeeded, Some("0")),
            ("<shellId: 0 completed with exit code 0>\n<shellId: 1 completed with exit code 3>", Failed, Some("1")),
            ("<command started in background with shellId: my one>", Running, Some("my one")),
            ("a\n<command with shellId: 2 is still running after 30 seconds. The command is still running.>", Running, Some("2")),
            ("<detached command with shellId: background completed with exit code 0>", Succeeded, Some("background")),
            ("<command with id: s stopped>", Unreported, Some("s")),
            ("completed with exit code 0", Unreported, None),
        ];
        for (said, status, shell) in cases {
            assert_eq!(
                (result(said).status, shell_of(said)),
                (status, shell),
                "{said}"
            );
        }
    }
}
