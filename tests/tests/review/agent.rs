//! Plays the host: makes an agent's calls for real, and fires the plugin's hooks around them.

use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::path::PathBuf;
use std::time::Instant;

use checkrein_tests::{Ran, Sandbox, Value, json, tools};

pub const PLAN: &str = ".harness/PLAN.md";
pub const TRACKER: &str = "evidence-tracker";
pub const GATE: &str = "test-gate";

pub const ADD: &str = "def add(a, b):\n    return a + b\n";
/// Its size differs, or Python would keep its compiled copy of one that was written in the same second.
pub const BROKEN_ADD: &str = "def add(a, b):\n    return (a - b)\n";
const TEST_ADD: &str = "from calc import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n";

pub struct Agent {
    sandbox: Sandbox,
    pub cwd: RefCell<PathBuf>,
    pub session: Cell<&'static str>,
    pub attended: Cell<bool>,
    prompts: Cell<usize>,
    calls: Cell<usize>,
    held: Cell<bool>,
}

impl Deref for Agent {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

pub fn task(number: usize, title: &str, requirement: &str) -> String {
    format!("### {number}. {title}\n- {requirement}\n- **Status:** [ ]\n\n")
}

impl Agent {
    pub fn in_(sandbox: Sandbox) -> Self {
        Self {
            cwd: RefCell::new(sandbox.project.clone()),
            sandbox,
            session: Cell::new("session"),
            attended: Cell::new(true),
            prompts: Cell::new(0),
            calls: Cell::new(0),
            held: Cell::new(false),
        }
    }

    /// A repository with no tests. Its `./check` passes while `src/main.txt` does not say "bad",
    /// and counts its runs.
    pub fn new() -> Self {
        let agent = Self::in_(Sandbox::repository());
        agent.write(
            "check",
            "#!/bin/sh\necho >>\"$HOME/runs\"\n! grep bad src/main.txt\n",
        );
        agent.sh("chmod +x check && git add -A && git commit -qm check");
        agent
    }

    /// A repository with one passing test and no ignore file.
    pub fn python() -> Option<Self> {
        tools::fetched("pytest")?;
        let agent = Self::in_(Sandbox::repository());
        agent.write("pytest.ini", "[pytest]\npythonpath = .\n");
        agent
            .write("calc.py", ADD)
            .write("tests/test_calc.py", TEST_ADD);
        agent.sh("git add -A && git commit -qm calc");
        Some(agent)
    }

    /// The same in Rust. `SUM` in `src/lib.rs` must be 3.
    pub fn rust() -> Self {
        let agent = Self::in_(Sandbox::repository());
        agent.write(
            "Cargo.toml",
            "[package]\nname = \"calc\"\nedition = \"2021\"\n[lib]\ndoctest = false\n",
        );
        agent.write(
            "src/lib.rs",
            "pub const SUM: u8 = 3;\n#[test]\nfn sums() {\n    assert_eq!(SUM, 1 + 2);\n}\n",
        );
        agent.sh("git add -A && git commit -qm calc");
        agent
    }

    pub fn with_plan(self, plan: &str) -> Self {
        self.write(PLAN, plan);
        self.prompt();
        self
    }

    pub fn with_gate(self, mut settings: Value) -> Self {
        settings["enabled"] = true.into();
        self.write(
            ".harness/config.json",
            json!({"test-gate": settings}).to_string(),
        );
        // A file that is written just before a prompt may, by its time, have been written after it.
        std::thread::sleep(std::time::Duration::from_millis(30));
        self.prompt();
        self
    }

    pub fn runs(&self) -> usize {
        fs_err::read(self.home.join("runs")).map_or(0, |bytes| bytes.len())
    }

    /// What the report says that the person is needed for, a line for each.
    pub fn needs(&self) -> String {
        let report = self.checkrein(&["report", "--json"]).json();
        let needs = report["needsYou"].as_array().unwrap().iter();
        Vec::from_iter(needs.map(|need| need["text"].as_str().unwrap())).join("\n")
    }

    pub fn hook(&self, hook: &str, payload: &str, changes: Value) -> Ran {
        let mut payload = self.payload(payload, changes);
        payload["cwd"] = json!(*self.cwd.borrow());
        payload["session_id"] = self.session.get().into();
        payload["prompt_id"] = self.prompts.get().to_string().into();
        let mut command = self.hook_command(hook, payload["hook_event_name"].as_str().unwrap());
        command.env("PATH", tools::path());
        command.env(
            "CLAUDE_CODE_SESSION_ATTENDED",
            if self.attended.get() { "1" } else { "0" },
        );
        Ran::of(&mut command, payload.to_string().as_bytes())
    }

    /// Returns test-gate's answer.
    pub fn prompt(&self) -> Ran {
        self.prompts.set(self.prompts.get() + 1);
        self.held.set(false);
        self.hook(TRACKER, "UserPromptSubmit", json!({})).success();
        self.hook(GATE, "UserPromptSubmit", json!({})).success()
    }

    pub fn stop(&self, hook: &str) -> Ran {
        let ran = self.hook(hook, "Stop", json!({"stop_hook_active": self.held.get()}));
        self.held.set(self.held.get() || ran.decision() == "block");
        ran.success()
    }

    /// Returns evidence-tracker's answer.
    pub fn bash(&self, line: &str) -> Ran {
        let (started, mut shell) = (Instant::now(), self.command("bash"));
        let script = format!("{line}\nstatus=$?; pwd >\"$HOME/cwd\"; exit $status");
        shell
            .args(["-c", &script])
            .current_dir(&*self.cwd.borrow())
            .env("PATH", tools::path());
        let ran = Ran::of(&mut shell, b"");
        let cwd = PathBuf::from(self.read(self.home.join("cwd")).trim_end());
        self.cwd.replace(if cwd.starts_with(&self.project) {
            cwd
        } else {
            self.project.clone()
        });
        let payload = if ran.code == 0 {
            "PostToolUse.Bash"
        } else {
            "PostToolUseFailure.Bash"
        };
        let output = ran.stdout + &ran.stderr;
        let took = started.elapsed().as_millis() as u64;
        self.hook(
            TRACKER,
            payload,
            json!({
                "tool_input": {"command": line},
                "tool_use_id": format!("call-{}", self.calls.replace(self.calls.get() + 1)),
                "tool_response": {"stdout": output},
                "error": (ran.code != 0).then(|| format!("Exit code {}\n{output}", ran.code)),
                "duration_ms": took,
            }),
        )
    }

    pub fn read_lines(&self, path: &str, first: usize, count: usize) {
        let total = self.read(path).split('\n').count();
        let file = json!({"startLine": first, "numLines": count.min(total + 1 - first), "totalLines": total});
        let changes =
            json!({"tool_input": {"file_path": self.path(path)}, "tool_response": {"file": file}});
        self.hook(TRACKER, "PostToolUse.Read", changes)
            .assert_silent();
    }

    pub fn read_whole(&self, path: &str) {
        self.read_lines(path, 1, 2_000);
    }

    /// The answer to a call on the plan, which is not made.
    pub fn propose(&self, tool: &str, mut input: Value) -> Ran {
        if input["file_path"].is_null() {
            input["file_path"] = json!(self.path(PLAN));
        }
        self.hook(
            TRACKER,
            "PreToolUse.Edit",
            json!({"tool_name": tool, "tool_input": input}),
        )
        .success()
    }

    pub fn propose_plan(&self, plan: &str) -> Ran {
        self.propose("Write", json!({"content": plan}))
    }

    /// The answer to ticking the first open task, which is left open.
    pub fn tick(&self) -> Ran {
        self.propose("Edit", json!({"old_string": "[ ]", "new_string": "[x]"}))
    }

    /// Makes the edit unless it is refused. The person agrees to any question.
    pub fn edit_plan(&self, old: &str, new: &str) -> Ran {
        let input = json!({"file_path": self.path(PLAN), "old_string": old, "new_string": new});
        let answer = self.propose("Edit", input.clone());
        if answer.decision() != "deny" {
            self.write(PLAN, self.read(PLAN).replacen(old, new, 1));
            self.hook(TRACKER, "PostToolUse.Edit", json!({"tool_input": input}))
                .assert_silent();
        }
        answer
    }
}

#[track_caller]
pub fn refusal(ran: Ran) -> String {
    assert!(["deny", "block"].contains(&&*ran.decision()), "{ran:?}");
    ran.reason()
}
