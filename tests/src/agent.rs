//! An agent without a host: it fires the `timeline` hook around what it does, as a host would.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use crate::{Ran, Sandbox};

pub struct Agent<'a> {
    sandbox: &'a Sandbox,
    /// Laid over every payload.
    fields: Value,
}

impl Sandbox {
    pub fn agent(&self, session: &str) -> Agent<'_> {
        Agent {
            sandbox: self,
            fields: json!({"session_id": session}),
        }
    }

    /// Every step, oldest first.
    pub fn timeline(&self) -> Vec<Value> {
        let steps = self.checkrein(&["timeline", "--json"]).success().json();
        steps.as_array().unwrap().clone()
    }

    /// Every file, link and folder of the project with its mode and content, and each repository's
    /// HEAD, branches, tags, stash and index.
    pub fn state(&self) -> String {
        self.sh(r#"
            find . -name .git -prune -o -printf '%p %y %m %l\n' -type f -exec cksum {} \; | sort
            for git in $(find . -name .git -prune | sort); do (
                cd "${git%.git}"
                echo "== $git"
                git symbolic-ref -q HEAD || git rev-parse HEAD
                git for-each-ref refs/heads refs/tags
                git stash list --format='%H %gs'
                git ls-files --stage
            ) done"#)
    }
}

impl Agent<'_> {
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.fields[name] = value.into();
        self
    }

    pub fn fire(&self, payload: &str, mut changes: Value) -> Ran {
        for (name, value) in self.fields.as_object().unwrap() {
            changes[name] = value.clone();
        }
        let ran = self.sandbox.fire("timeline", payload, changes).success();
        assert!(!ran.for_user().contains("did nothing"), "{ran:?}");
        ran
    }

    pub fn prompt(&self, text: &str) -> Ran {
        self.fire("UserPromptSubmit", json!({"prompt": text}))
    }

    pub fn stop(&self) -> Ran {
        self.fire("Stop", json!({}))
    }

    /// Announces a shell call, and returns the fields that its end must have.
    pub fn announce(&self, command: &str) -> Value {
        let call = json!({"tool_use_id": call_id(), "tool_input": {"command": command}});
        self.fire("PreToolUse.Bash", call.clone());
        call
    }

    /// Makes a shell call, and really runs it in the project.
    #[track_caller]
    pub fn run(&self, command: &str) -> &Self {
        let call = self.announce(command);
        self.sandbox.sh(command);
        self.fire("PostToolUse.Bash", call);
        self
    }

    pub fn write(&self, path: &str, content: &str) -> &Self {
        let input = json!({"file_path": self.sandbox.path(path), "content": content});
        let call = json!({"tool_use_id": call_id(), "tool_input": input});
        self.fire("PreToolUse.Write", call.clone());
        self.sandbox.write(path, content);
        self.fire("PostToolUse.Write", call);
        self
    }

    /// A whole turn of shell calls.
    #[track_caller]
    pub fn turn(&self, commands: &[&str]) {
        self.prompt("go");
        for command in commands {
            self.run(command);
        }
        self.stop();
    }
}

fn call_id() -> String {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    format!("call-{}", NEXT.fetch_add(1, Ordering::Relaxed))
}
