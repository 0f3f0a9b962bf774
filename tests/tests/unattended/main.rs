//! An agent that nobody watches: loops, limits, the real stop, notifications and the report.

#![cfg(unix)]

mod init;
mod limits;
mod loops;
mod loose_ends;
mod night;
mod notify;
mod report;
mod stop_now;

use checkrein_tests::{Ran, Sandbox, Value, eventually, json};

const SETTINGS: &str = ".harness/config.json";

/// Plays the host's part for one hook.
trait Host {
    fn prompt(&self, hook: &str) -> Ran;
    fn batch(&self, command: &str, output: &str, changes: Value) -> Ran;
    /// The journal's outcomes for one hook.
    fn deeds(&self, hook: &str) -> Vec<String>;
}

impl Host for Sandbox {
    fn prompt(&self, hook: &str) -> Ran {
        self.fire(
            hook,
            "UserPromptSubmit",
            json!({"prompt": "Mend the parser"}),
        )
    }

    fn batch(&self, command: &str, output: &str, mut changes: Value) -> Ran {
        let call = json!({"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "call", "tool_response": output});
        changes["tool_calls"] = json!([call]);
        self.fire("watchdog", "PostToolBatch", changes)
    }

    fn deeds(&self, hook: &str) -> Vec<String> {
        let entries = self
            .journal()
            .into_iter()
            .filter(|entry| entry["hook"] == hook);
        entries
            .map(|entry| entry["outcome"].as_str().unwrap().to_owned())
            .collect()
    }
}

/// Why a hook ended the turn. Empty if it did not.
fn stop_reason(ran: &Ran) -> String {
    let answer = ran.json();
    let reason = answer["stopReason"]
        .as_str()
        .filter(|_| answer["continue"] == false);
    reason.unwrap_or_default().to_owned()
}
