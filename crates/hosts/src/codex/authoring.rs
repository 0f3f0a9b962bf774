//! Where Codex looks for hooks, what it asks of them, and how it starts them.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::contract::{FILE_KEYS, HANDLER_KEYS};
use super::{Codex, LAYOUT, MANIFEST, answer};
use crate::HostEvent;
use crate::authoring::answer::{Answer, Output};
use crate::authoring::hooks_file::{Handler, Owner, name, parent};
use crate::authoring::matcher::{Expressions, Syntax};
use crate::authoring::payload::SESSION;
use crate::authoring::{Authoring, Format, Linter, Occasion, codes, fields};

const FILE: &str = "hooks.json";

const FORMAT: Format = Format {
    manifest: Some(MANIFEST),
    borrows_plugins: true,
    has_named_hooks: false,
    command_keys: &["command"],
    runs_bash: true,
    matchers: Syntax {
        has_lists: true,
        expressions: Expressions::Linear,
    },
    shell_input: "command",
    samples: include_str!("samples.json"),
};

impl Authoring for Codex {
    fn format(&self) -> &'static Format {
        &FORMAT
    }

    fn project_files(&self, root: &Path) -> Vec<PathBuf> {
        vec![root.join(LAYOUT.folder).join(FILE)]
    }

    fn owner(&self, file: &Path) -> Option<Owner> {
        let folder = (name(file) == FILE).then(|| parent(file))?;
        if LAYOUT.is_own_folder(folder) {
            return Some(Owner::User);
        }
        (name(folder) == LAYOUT.folder).then(|| Owner::Project(parent(folder).into()))
    }

    fn lint_top_level(&self, linter: &mut Linter, strays: &[&str]) {
        for (key, _) in fields(&linter.file.document.value) {
            if !FILE_KEYS.contains(&key) && !strays.contains(&key) {
                let message = format!("Codex drops the whole file over the key {key:?}");
                let finding = codes::INVALID_SHAPE.found(message).fix("Remove that key.");
                linter.report_key(&[], key, finding);
            }
        }
    }

    fn lint_handler(&self, linter: &mut Linter, handler: &Handler) -> bool {
        let Handler { value, at, .. } = handler;
        if value["type"].is_null() {
            linter.report_key(
                at,
                "type",
                codes::INVALID_HOOK_TYPE.found("the handler has no type"),
            );
        }
        if value["type"] != "command" {
            return false;
        }
        linter.unknown_keys(at, value, &[HANDLER_KEYS, &["args"]].concat());
        linter.lost_arguments(handler, "Put them in \"command\", which runs in bash.");
        linter.guards_in_background(handler);
        linter.has_keys(handler, &["command"])
    }

    fn payload(&self, occasion: &Occasion, project: &Path, transcript: &Path) -> Value {
        let name = occasion.event.name;
        let envelope = json!({
            "session_id": SESSION, "turn_id": SESSION, "transcript_path": transcript.to_string_lossy(),
            "cwd": project.to_string_lossy(), "hook_event_name": name, "model": "gpt-5.5", "permission_mode": "default",
        });
        occasion.with_own_fields(
            occasion.with_call(envelope, project),
            name,
            project,
            transcript,
        )
    }

    fn read_answer(&self, event: &HostEvent, handler: &Value, output: &Output) -> Answer {
        answer::decode(event, handler, output)
    }
}
