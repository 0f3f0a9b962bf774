use std::process::Command;
use std::time::Duration;

use checkrein_base::process;
use serde_json::Value;

/// A finished process, and what Claude Code would make of it as a hook.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    /// A hang, or death by a signal, fails the test.
    #[track_caller]
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        let command = std::mem::replace(command, Command::new(""));
        let shown = format!("{:?}", command.get_program());
        let finished = process::run_on(command, input, Duration::from_secs(1_500)).expect(&shown);
        let code = finished.status.and_then(|status| status.code());
        Self {
            code: code.unwrap_or_else(|| panic!("{shown} did not exit: {finished:?}")),
            stdout: finished.stdout,
            stderr: finished.stderr,
        }
    }

    #[track_caller]
    pub fn success(self) -> Self {
        assert_eq!(self.code, 0, "{self:?}");
        self
    }

    #[track_caller]
    pub fn assert_silent(&self) {
        assert_eq!((self.code, &*self.stdout, &*self.stderr), (0, "", ""));
    }

    /// Null when it printed nothing.
    #[track_caller]
    pub fn json(&self) -> Value {
        if self.stdout.is_empty() {
            Value::Null
        } else {
            serde_json::from_str(&self.stdout).expect(&self.stdout)
        }
    }

    /// `deny`, `ask`, `block`, or empty.
    pub fn decision(&self) -> String {
        self.field("/hookSpecificOutput/permissionDecision") + &self.field("/decision")
    }

    pub fn reason(&self) -> String {
        self.field("/hookSpecificOutput/permissionDecisionReason") + &self.field("/reason")
    }

    pub fn for_model(&self) -> String {
        self.field("/hookSpecificOutput/additionalContext")
    }

    pub fn for_user(&self) -> String {
        self.field("/systemMessage")
    }

    pub fn halts(&self) -> bool {
        self.decision() == "deny" && self.json()["continue"] == false
    }

    fn field(&self, pointer: &str) -> String {
        let answer = self.json();
        answer
            .pointer(pointer)
            .and_then(Value::as_str)
            .unwrap_or_default()
            .to_owned()
    }
}

/// Like `assert!(text.contains(part))`, but a failure shows the text.
#[macro_export]
macro_rules! assert_has {
    ($text:expr, $part:expr) => {{
        let (text, part): (&str, &str) = (&$text, &$part);
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }};
}
