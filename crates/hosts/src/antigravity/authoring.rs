//! Where Antigravity looks for hooks, what it asks of them, and how it starts them.

use std::path::{Path, PathBuf};

use checkrein_base::paths::real;
use serde_json::{Value, json};

use super::contract::HANDLER_KEYS;
use super::{Antigravity, answer};
use crate::HostEvent;
use crate::authoring::answer::{Answer, Output};
use crate::authoring::codes::{self, Code};
use crate::authoring::hooks_file::{Handler, HooksFile, Owner, name, parent};
use crate::authoring::matcher::{Expressions, Syntax};
use crate::authoring::payload::SESSION;
use crate::authoring::{Authoring, Finding, Format, Linter, Occasion};
use crate::contract::Matches;

const FILE: &str = "hooks.json";
const PROJECT_FOLDER: &str = ".agents";

const FORMAT: Format = Format {
    manifest: None,
    borrows_plugins: false,
    has_named_hooks: true,
    command_keys: &["command"],
    runs_bash: false,
    matchers: Syntax {
        has_lists: false,
        expressions: Expressions::Linear,
    },
    shell_input: "CommandLine",
    samples: include_str!("samples.json"),
};

impl Authoring for Antigravity {
    fn format(&self) -> &'static Format {
        &FORMAT
    }

    fn project_files(&self, root: &Path) -> Vec<PathBuf> {
        if name(&real(root)) == PROJECT_FOLDER {
            return vec![root.join(FILE)];
        }
        vec![root.join(PROJECT_FOLDER).join(FILE)]
    }

    fn owner(&self, file: &Path) -> Option<Owner> {
        let folder = (name(file) == FILE).then(|| parent(file))?;
        if folder.ends_with(".gemini/config") {
            Some(Owner::User)
        } else if name(folder) == PROJECT_FOLDER {
            Some(Owner::Project(parent(folder).into()))
        } else {
            let is_plugin =
                folder.join(".antigravity-plugin").is_dir() || folder.join("plugin.json").is_file();
            is_plugin.then(|| Owner::Plugin(folder.into()))
        }
    }

    fn resembles(&self, file: &Path, _: &Value) -> bool {
        name(file) == FILE
    }

    fn is_group(&self, event: &HostEvent, _: &Value) -> bool {
        event.matches == Matches::Tool
    }

    fn fixed_directory(&self, file: &HooksFile) -> Option<PathBuf> {
        Some(file.folder())
    }

    fn lint_handler(&self, linter: &mut Linter, handler: &Handler) -> bool {
        let Handler {
            event, value, at, ..
        } = handler;
        if !value["hooks"].is_null() {
            let message = format!(
                "{} takes plain handlers here, and this is a group",
                event.name
            );
            linter.misshapen(at, &codes::INVALID_SHAPE, message);
            return false;
        }
        if value.get("type").is_some_and(|kind| kind != "command") {
            linter.report_key(
                at,
                "type",
                codes::INVALID_HOOK_TYPE.found("Antigravity runs only commands"),
            );
            return false;
        }
        linter.unknown_keys(at, value, HANDLER_KEYS);
        linter.has_keys(handler, &["command"])
    }

    fn misshapen(&self, _: &Code, message: String) -> Finding {
        codes::ANTIGRAVITY_DROPS_FILE
            .found(format!("{message}, so Antigravity drops the whole file"))
    }

    fn advice_on_variables(&self) -> Option<&'static str> {
        Some(
            "Start scripts as ./scripts/NAME, and read workspacePaths and toolCall from standard input.",
        )
    }

    fn payload(&self, occasion: &Occasion, project: &Path, transcript: &Path) -> Value {
        let name = occasion.event.name;
        let envelope = json!({
            "hookEventName": name, "conversationId": SESSION, "cwd": project.to_string_lossy(),
            "workspacePaths": [project.to_string_lossy()], "transcriptPath": transcript.to_string_lossy(),
            "artifactDirectoryPath": transcript.with_file_name("").to_string_lossy(),
            "modelName": "gemini-3.8-flash-medium", "lastUserInput": "Fix the bug",
        });
        let mut payload = occasion.with_own_fields(envelope, name, project, transcript);
        if let Some((tool, input)) = occasion.call(project) {
            payload["toolCall"] = json!({"id": "call-1", "name": tool, "args": input});
        }
        payload
    }

    fn variables(&self, _: &HostEvent, _: &Path, _: &Path) -> Vec<(&'static str, String)> {
        vec![("ANTIGRAVITY_CONVERSATION_ID", SESSION.into())]
    }

    fn read_answer(&self, event: &HostEvent, _: &Value, output: &Output) -> Answer {
        answer::decode(event, output)
    }
}
