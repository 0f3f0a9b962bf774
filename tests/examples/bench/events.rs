//! Whole events, with every plugin on, as Claude Code runs them: all of an event's hooks at once.

use std::io::Write;
use std::ops::Add;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use checkrein_hosts::claude_code::ClaudeCode;
use checkrein_runtime::{Mode, ToolKind};
use checkrein_tests::{Sandbox, Value, json};

use crate::timing::hook_command;

/// In seconds.
#[derive(Debug, Clone, Copy, Default)]
pub struct Cost {
    pub waited: f64,
    /// Of every process, also those that nobody waits for.
    pub processor: f64,
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            waited: self.waited + other.waited,
            processor: self.processor + other.processor,
        }
    }
}

pub fn event(sandbox: &Sandbox, payload: &str, tool: Option<ToolKind>, changes: Value) -> Cost {
    let payload = sandbox.payload(payload, changes);
    let (mut awaited, mut others) = (Vec::new(), Vec::new());
    for hook in checkrein_marketplace::hooks() {
        for (at, on) in checkrein_hosts::registrations(&ClaudeCode, hook) {
            if payload["hook_event_name"] == at.name && tool.is_none_or(|tool| on.covers(tool)) {
                let mut launcher =
                    sandbox.command(crate::plugin_of(hook.name).join("scripts/launch"));
                launcher.arg(hook.name);
                let list = if on.mode == Mode::Background {
                    &mut others
                } else {
                    &mut awaited
                };
                list.push(hook_command(sandbox, launcher, &payload));
            }
        }
    }
    let cost = together(awaited, &payload);
    // The model's next reply takes far longer than these do.
    let processor = together(others, &payload).processor;
    cost + Cost {
        waited: 0.0,
        processor,
    }
}

pub fn together(commands: Vec<Command>, payload: &Value) -> Cost {
    let (input, started, used) = (payload.to_string(), Instant::now(), processor_time());
    let start = |mut command: Command| {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        // One that has nothing to do may be gone already.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        child
    };
    for mut child in commands.into_iter().map(start).collect::<Vec<Child>>() {
        assert!(child.wait().unwrap().success());
    }
    Cost {
        waited: started.elapsed().as_secs_f64(),
        processor: processor_time() - used,
    }
}

/// A call from its announcement to the end of its batch, less `work` itself.
pub fn call(
    sandbox: &Sandbox,
    name: &str,
    kind: ToolKind,
    input: Value,
    work: impl FnOnce(),
) -> Cost {
    let id = format!("call-{}", fastrand::u64(..));
    let fields = json!({"tool_use_id": id, "tool_input": input});
    let before = event(
        sandbox,
        &format!("PreToolUse.{name}"),
        Some(kind),
        fields.clone(),
    );
    work();
    let after = event(sandbox, &format!("PostToolUse.{name}"), Some(kind), fields);
    let batch = json!({"tool_calls": [{"tool_name": name, "tool_use_id": id, "tool_input": input, "tool_response": id}]});
    before + after + event(sandbox, "PostToolBatch", None, batch)
}

pub fn shell(sandbox: &Sandbox, command: &str, work: impl FnOnce()) -> Cost {
    call(
        sandbox,
        "Bash",
        ToolKind::Shell,
        json!({"command": command}),
        work,
    )
}

pub fn prompt(sandbox: &Sandbox) -> Cost {
    event(sandbox, "UserPromptSubmit", None, json!({}))
}

pub fn stop(sandbox: &Sandbox) -> Cost {
    event(sandbox, "Stop", None, json!({}))
}

pub fn git_status(sandbox: &Sandbox) -> Cost {
    let mut status = sandbox.command("git");
    status.args(["--no-optional-locks", "status", "--porcelain"]);
    together(vec![status], &Value::Null)
}

/// Of all the children that have been waited for.
#[cfg(unix)]
fn processor_time() -> f64 {
    // SAFETY: any bytes are a valid `rusage`, and the call only fills it.
    let usage = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        libc::getrusage(libc::RUSAGE_CHILDREN, &raw mut usage);
        usage
    };
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    seconds(usage.ru_utime) + seconds(usage.ru_stime)
}

#[cfg(not(unix))]
fn processor_time() -> f64 {
    f64::NAN
}
