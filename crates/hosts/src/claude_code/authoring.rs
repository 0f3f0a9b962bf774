//! Where Claude Code looks for hooks, and how it starts them.

use std::path::{Path, PathBuf};

use checkrein_base::paths::real;
use serde_json::{Value, json};

use super::{ClaudeCode, HOOKS_FILE, LAYOUT, MANIFEST, PLUGIN_FOLDER, answer, lint};
use crate::HostEvent;
use crate::authoring::answer::{Answer, Output};
use crate::authoring::hooks_file::{Handler, Owner, name, parent};
use crate::authoring::matcher::{Expressions, Syntax};
use crate::authoring::payload::SESSION;
use crate::authoring::{Authoring, Format, Linter, Occasion};
use crate::contract::Matches;

const SETTINGS: [&str; 2] = ["settings.json", "settings.local.json"];

const FORMAT: Format = Format {
    manifest: Some(MANIFEST),
    borrows_plugins: false,
    has_named_hooks: false,
    command_keys: &["command"],
    runs_bash: false,
    matchers: Syntax {
        has_lists: true,
        expressions: Expressions::JavaScript,
    },
    shell_input: "command",
    samples: include_str!("samples.json"),
};

impl Authoring for ClaudeCode {
    fn format(&self) -> &'static Format {
        &FORMAT
    }

    /// With the places where people put a hooks file by mistake.
    fn project_files(&self, root: &Path) -> Vec<PathBuf> {
        let own = if name(&real(root)) == LAYOUT.folder || LAYOUT.is_own_folder(root) {
            root.to_owned()
        } else {
            root.join(LAYOUT.folder)
        };
        let mut files: Vec<_> = SETTINGS.map(|file| own.join(file)).into();
        files.push(own.join("hooks.json"));
        files.extend([LAYOUT.folder, PLUGIN_FOLDER].map(|own| root.join(own).join(HOOKS_FILE)));
        files
    }

    fn owner(&self, file: &Path) -> Option<Owner> {
        let (folder, above) = (parent(file), parent(parent(file)));
        if !SETTINGS.contains(&name(file)) {
            let is_plugins = file.ends_with(HOOKS_FILE) && above.join(PLUGIN_FOLDER).is_dir();
            is_plugins.then(|| Owner::Plugin(above.into()))
        } else if LAYOUT.is_own_folder(folder) {
            Some(Owner::User)
        } else {
            (name(folder) == LAYOUT.folder).then(|| Owner::Project(above.into()))
        }
    }

    fn resembles(&self, file: &Path, content: &Value) -> bool {
        let folders = ["hooks", LAYOUT.folder, PLUGIN_FOLDER];
        content["hooks"].is_object() || folders.contains(&name(parent(file)))
    }

    fn is_exec_form(&self, handler: &Handler) -> bool {
        handler.value["args"].is_array()
    }

    fn lint_top_level(&self, linter: &mut Linter, strays: &[&str]) {
        lint::top_level(linter, strays);
    }

    fn lint_handler(&self, linter: &mut Linter, handler: &Handler) -> bool {
        lint::handler(linter, handler)
    }

    fn payload(&self, occasion: &Occasion, project: &Path, transcript: &Path) -> Value {
        let payload = occasion.with_call(envelope(occasion.event, project, transcript), project);
        let mut payload =
            occasion.with_own_fields(payload, occasion.event.name, project, transcript);
        if let Some(tool) = occasion
            .tool()
            .filter(|_| payload["tool_response"].is_object())
        {
            payload["tool_response"] = response_to(tool, &payload["tool_input"]);
        }
        payload
    }

    fn variables(
        &self,
        event: &HostEvent,
        project: &Path,
        scratch: &Path,
    ) -> Vec<(&'static str, String)> {
        vec![
            ("CLAUDE_PROJECT_DIR", project.display().to_string()),
            ("CLAUDE_CODE_SESSION_ID", SESSION.into()),
            ("CLAUDE_CODE_SESSION_ATTENDED", "0".into()),
            ("CLAUDE_CODE_ENTRYPOINT", "cli".into()),
            ("CLAUDE_PID", std::process::id().to_string()),
            ("CLAUDECODE", "1".into()),
            match event.name {
                "SessionStart" | "Setup" | "CwdChanged" | "FileChanged" => {
                    ("CLAUDE_ENV_FILE", scratch.join("env").display().to_string())
                }
                _ => ("CLAUDE_EFFORT", "medium".into()),
            },
        ]
    }

    fn read_answer(&self, event: &HostEvent, handler: &Value, output: &Output) -> Answer {
        answer::decode(event, handler, output)
    }
}

/// The project or plugin whose `.claude/` or `.claude-plugin/` holds this hooks file, where the host looks for none.
pub(crate) fn misplaced_in(path: &Path) -> Option<&Path> {
    let folder = if path.ends_with(HOOKS_FILE) {
        parent(parent(path))
    } else {
        parent(path)
    };
    let is_own_folder =
        [LAYOUT.folder, PLUGIN_FOLDER].contains(&name(folder)) && !folder.join(MANIFEST).exists();
    (is_own_folder && name(path) == "hooks.json").then(|| parent(folder))
}

fn envelope(event: &HostEvent, project: &Path, transcript: &Path) -> Value {
    let mut payload = json!({"session_id": SESSION, "transcript_path": transcript.to_string_lossy(), "cwd": project.to_string_lossy()});
    let name = event.name;
    let in_a_turn =
        event.matches == Matches::Tool || matches!(name, "PostToolBatch" | "Stop" | "SubagentStop");
    if !matches!(name, "SessionStart" | "Setup" | "InstructionsLoaded") {
        payload["prompt_id"] = "00000000-0000-4000-8000-000000000001".into();
    }
    if in_a_turn || name.starts_with("UserPrompt") {
        payload["permission_mode"] = "default".into();
    }
    if in_a_turn || name == "StopFailure" {
        payload["effort"] = json!({"level": "medium"});
        payload["model"] = "claude-opus-5-6".into();
        payload["context_window"] = json!({"context_window_size": 1_000_000});
    }
    payload["hook_event_name"] = name.into();
    payload
}

fn response_to(tool: &str, input: &Value) -> Value {
    let path = &input["file_path"];
    match tool {
        "Bash" => {
            json!({"stdout": "hello", "stderr": "", "interrupted": false, "isImage": false, "noOutputExpected": false})
        }
        "Read" => {
            json!({"type": "text", "file": {"filePath": path, "content": "one\n", "numLines": 2, "startLine": 1, "totalLines": 2}})
        }
        "Write" => {
            json!({"type": "create", "filePath": path, "content": input["content"], "structuredPatch": [], "originalFile": null, "userModified": false})
        }
        "Edit" => json!({
            "filePath": path, "oldString": input["old_string"], "newString": input["new_string"], "originalFile": input["old_string"],
            "structuredPatch": [], "userModified": false, "replaceAll": input["replace_all"],
        }),
        _ => json!({}),
    }
}
