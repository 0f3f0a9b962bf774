//! A scratch project whose PATH holds only the programs that a test puts there.

use std::ops::Deref;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::Instant;

use checkrein_tests::{Ran, Sandbox, Value, has_program, json, tools};

pub const HOOK: &str = "project-checks";
pub const SETTINGS: &str = ".claude/project-checks.json";
const BASICS: &str = "git sh sed grep cat sleep touch mkdir rmdir env";

pub struct Project(Sandbox);

impl Deref for Project {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Project {
    pub fn of(sandbox: Sandbox) -> Self {
        let project = Self(sandbox);
        fs_err::create_dir_all(project.bin()).unwrap();
        for name in BASICS.split(' ') {
            symlink(which::which(name).unwrap(), project.bin().join(name)).unwrap();
        }
        project
    }

    pub fn not_opted_in() -> Self {
        Self::of(Sandbox::repository())
    }

    pub fn with(settings: Value) -> Self {
        let project = Self::not_opted_in();
        project.write(SETTINGS, settings.to_string());
        project
    }

    /// Opted in with `{}`, and with each of `programs` stubbed.
    pub fn detecting(programs: &str) -> Self {
        let project = Self::with(json!({}));
        for program in programs.split_whitespace() {
            project.stub(program, "");
        }
        project
    }

    /// Its command is a stub called `tool`, which then runs `script`.
    pub fn with_tool(script: &str) -> Self {
        let project = Self::with(json!({"command": "tool {file}"}));
        project.stub("tool", script);
        project
    }

    pub fn bin(&self) -> PathBuf {
        self.home.join("bin")
    }

    pub fn stub(&self, name: &str, script: &str) -> &Self {
        self.stub_at(self.bin().join(name), script)
    }

    /// A program that notes its call. In `script`, `$file` is its last argument.
    pub fn stub_at(&self, path: impl AsRef<Path>, script: &str) -> &Self {
        let text = format!(
            r#"#!/bin/sh
line=${{0##*/}}
for file; do case $file in *" "*) line="$line <$file>" ;; *) line="$line $file" ;; esac; done
[ "$(pwd -P)" = '{project}' ] || line="$line (in ${{PWD##*/}})"
printf '%s\n' "$line" >>'{home}/calls'
{script}
"#,
            project = self.project.display(),
            home = self.home.display(),
        );
        // A file that this process had open for writing could be busy when a hook starts it.
        let write = r#"mkdir -p "${1%/*}" && cat >"$1" && chmod +x "$1""#;
        let mut shell = self.command("sh");
        shell.args(["-c", write, "sh"]).arg(self.path(path));
        Ran::of(&mut shell, text.as_bytes()).success();
        self
    }

    /// Puts real programs on the PATH. False when the test must be skipped.
    pub fn install(&self, names: &str) -> bool {
        names.split(' ').all(|name| {
            let found = match name {
                "rustfmt" | "node" | "npm" | "make" => has_program(name)
                    .then(|| which::which_in(name, Some(tools::path()), "/").unwrap()),
                _ => tools::fetched(name),
            };
            found.is_some_and(|program| symlink(program, self.bin().join(name)).is_ok())
        })
    }

    pub fn scripts(&self, scripts: Value) -> &Self {
        self.write("package.json", json!({"scripts": scripts}).to_string());
        self
    }

    /// The stubs' calls since this was last asked.
    pub fn calls(&self) -> Vec<String> {
        let file = self.home.join("calls");
        let calls = fs_err::read_to_string(&file).unwrap_or_default();
        fs_err::write(file, "").unwrap();
        calls.lines().map(str::to_owned).collect()
    }

    pub fn event(&self, payload: &str, changes: Value) -> Ran {
        let payload = self.payload(payload, changes);
        let mut hook = self.hook_command(HOOK, payload["hook_event_name"].as_str().unwrap());
        Ran::of(hook.env("PATH", self.bin()), payload.to_string().as_bytes())
    }

    pub fn edited(&self, path: impl AsRef<Path>) -> Ran {
        self.edited_from("", path)
    }

    pub fn edited_from(&self, directory: impl AsRef<Path>, path: impl AsRef<Path>) -> Ran {
        let input = json!({"file_path": self.path(path), "content": ""});
        let changes = json!({"cwd": self.path(directory), "tool_input": input});
        self.event("PostToolUse.Write", changes)
    }

    pub fn edit(&self, path: &str, content: &str) -> Ran {
        self.write(path, content);
        self.edited(path)
    }

    /// What an edit of `path` starts. The hook must have nothing to say.
    #[track_caller]
    pub fn calls_for(&self, path: &str) -> Vec<String> {
        self.edit(path, "text\n").assert_silent();
        self.calls()
    }

    /// Runs `line` as the agent's call, and returns the hook's answer to it.
    pub fn bash(&self, line: &str) -> Ran {
        let started = Instant::now();
        self.sh(line);
        let took = started.elapsed().as_millis() as u64;
        let call =
            json!({"tool_input": {"command": line}, "tool_use_id": line, "duration_ms": took});
        self.event("PostToolUse.Bash", call)
    }

    pub fn prompt(&self) -> Ran {
        self.event("UserPromptSubmit", json!({}))
    }

    pub fn stop(&self) -> Ran {
        self.event("Stop", json!({}))
    }

    pub fn stop_again(&self) -> Ran {
        self.event("Stop.active", json!({}))
    }

    pub fn checks(&self, arguments: &[&str]) -> Ran {
        let mut command = self.binary("checkrein");
        command.env("PATH", self.bin());
        Ran::of(command.arg("checks").args(arguments), b"")
    }

    pub fn last_entry(&self) -> String {
        let entry = self.journal().pop().unwrap();
        let field = |key: &str| entry[key].as_str().unwrap().to_owned();
        format!("{} {}", field("outcome"), field("reason"))
    }
}

pub const NOTHING: [&str; 0] = [];
