//! The `developer-workflows` plugin and the status line.

mod advisor;
mod context;
mod journal;
mod nudge;
mod packs;
mod real_host;
mod rule_mistakes;
mod rules;
mod statusline;
mod sweep;

use checkrein_tests::{Ran, Sandbox, Value, json};

const PLAN: &str = "# Uploads\n\n### 1. Parse the form\n- **Status:** [x]\n\n\
                    ### 2. Retry failed uploads\n- **Status:** [ ]\n\n### 3. Document it\n";

/// Writes the project's settings for one hook. The file is untracked, so it has consent.
fn configure(sandbox: &Sandbox, hook: &str, settings: Value) {
    sandbox.write(
        ".harness/config.json",
        format!("{:#}", json!({hook: settings})),
    );
}

fn with_rules(settings: Value) -> Sandbox {
    let sandbox = Sandbox::repository();
    configure(&sandbox, "workflow-rules", settings);
    sandbox
}

/// The events that tests of rules fire.
trait Events {
    fn event(&self, payload: &str, changes: Value) -> Ran;

    fn prompt(&self, text: &str) -> Ran {
        self.event("UserPromptSubmit", json!({"prompt": text}))
    }

    fn call(&self, payload: &str, input: Value) -> Ran {
        self.event(payload, json!({"tool_input": input}))
    }

    fn before_bash(&self, command: &str) -> Ran {
        self.call("PreToolUse.Bash", json!({"command": command}))
    }

    fn after_bash(&self, command: &str) -> Ran {
        self.call("PostToolUse.Bash", json!({"command": command}))
    }

    fn before_write(&self, path: &str, content: &str) -> Ran {
        self.call(
            "PreToolUse.Write",
            json!({"file_path": path, "content": content}),
        )
    }

    fn after_write(&self, path: &str) -> Ran {
        self.call("PostToolUse.Write", json!({"file_path": path}))
    }

    fn before_edit(&self, path: &str, old: &str, new: &str) -> Ran {
        let input = json!({"file_path": path, "old_string": old, "new_string": new});
        self.call("PreToolUse.Edit", input)
    }

    fn stop(&self) -> Ran {
        self.event("Stop", json!({}))
    }

    /// What the main agent is told after a subagent of this type has ended.
    fn after_subagent(&self, kind: &str) -> String {
        self.event("SubagentStop", json!({"agent_type": kind}))
            .assert_silent();
        self.event("PostToolUse.Agent", json!({})).for_model()
    }
}

impl Events for Sandbox {
    fn event(&self, payload: &str, changes: Value) -> Ran {
        self.fire("workflow-rules", payload, changes)
    }
}
