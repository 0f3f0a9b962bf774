//! Where Copilot looks for hooks, what it asks of them, and how it starts them.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::contract::{COMMAND_KEYS, CONTRACT, HANDLER_KEYS};
use super::{Copilot, LAYOUT, MANIFEST, answer};
use crate::authoring::answer::{Answer, Output};
use crate::authoring::hooks_file::{Handler, HooksFile, Owner, name, parent};
use crate::authoring::matcher::{Expressions, Syntax};
use crate::authoring::payload::SESSION;
use crate::authoring::{Authoring, Format, Linter, Occasion, codes, matching};
use crate::{Dialect, HostEvent};

const PROJECT_HOOKS: &str = ".github/hooks";

const FORMAT: Format = Format {
    manifest: Some(MANIFEST),
    borrows_plugins: true,
    has_named_hooks: false,
    command_keys: &["exec", "bash", "command"],
    runs_bash: true,
    matchers: Syntax {
        has_lists: false,
        expressions: Expressions::WholeJavaScript,
    },
    shell_input: "command",
    samples: include_str!("samples.json"),
};

impl Authoring for Copilot {
    fn format(&self) -> &'static Format {
        &FORMAT
    }

    fn project_files(&self, root: &Path) -> Vec<PathBuf> {
        hook_files(&root.join(PROJECT_HOOKS))
    }

    fn owner(&self, file: &Path) -> Option<Owner> {
        let (folder, above) = (parent(file), parent(parent(file)));
        if folder.ends_with(PROJECT_HOOKS) {
            return Some(Owner::Project(parent(above).into()));
        }
        (name(folder) == "hooks" && LAYOUT.is_own_folder(above)).then_some(Owner::User)
    }

    fn is_group(&self, _: &HostEvent, entry: &Value) -> bool {
        entry.get("hooks").is_some()
    }

    fn is_exec_form(&self, handler: &Handler) -> bool {
        handler.command_key() == "exec"
    }

    fn fixed_directory(&self, file: &HooksFile) -> Option<PathBuf> {
        match &file.owner {
            Owner::User => None,
            Owner::Project(root) | Owner::Plugin(root) => Some(root.clone()),
        }
    }

    fn lint_top_level(&self, linter: &mut Linter, strays: &[&str]) {
        if linter.file.document.value["hooks"].is_null() && strays.is_empty() {
            linter.report(&[], codes::INVALID_SHAPE.found("there is no \"hooks\""));
        }
    }

    fn lint_handler(&self, linter: &mut Linter, handler: &Handler) -> bool {
        let Handler {
            event, value, at, ..
        } = handler;
        if value.get("type").is_some_and(|kind| kind != "command") {
            return false;
        }
        linter.unknown_keys(at, value, &[HANDLER_KEYS, COMMAND_KEYS].concat());
        linter.lost_arguments(handler, "Name the program with \"exec\".");
        if let Some(matcher) = value["matcher"].as_str() {
            for finding in matching::check(Dialect::Copilot, event, matcher) {
                linter.report_key(at, "matcher", finding);
            }
        }
        // A hook for Windows alone has nothing more to check.
        let is_for_windows = handler.command().is_none() && value["powershell"].is_string();
        !is_for_windows && linter.has_keys(handler, &[handler.command_key()])
    }

    fn payload(&self, occasion: &Occasion, project: &Path, transcript: &Path) -> Value {
        let event = occasion.event;
        // Each event has two names, and the samples have the first.
        let first = CONTRACT
            .events
            .iter()
            .find(|other| other.fires == event.fires);
        let name = first.unwrap_or(event).name;
        let envelope = json!({
            "hook_event_name": event.name, "session_id": SESSION, "timestamp": "2027-01-01T00:00:00.000Z",
            "cwd": project.to_string_lossy(),
        });
        let payload = occasion.with_own_fields(
            occasion.with_call(envelope, project),
            name,
            project,
            transcript,
        );
        if has_own_form(event) {
            in_own_form(name, &payload)
        } else {
            payload
        }
    }

    fn usual_tool(&self, event: &HostEvent) -> Option<&'static str> {
        has_own_form(event).then_some("bash")
    }

    fn variables(&self, _: &HostEvent, project: &Path, _: &Path) -> Vec<(&'static str, String)> {
        vec![
            ("COPILOT_CLI", "1".into()),
            ("COPILOT_PROJECT_DIR", project.display().to_string()),
            ("CLAUDE_PROJECT_DIR", project.display().to_string()),
        ]
    }

    fn read_answer(&self, event: &HostEvent, _: &Value, output: &Output) -> Answer {
        answer::decode(event, output)
    }
}

/// Every JSON file in a `hooks` folder registers hooks.
pub(super) fn hook_files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs_err::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
    files.retain(|file| name(file).ends_with(".json"));
    files.sort();
    files
}

/// Whether the payload has Copilot's own names for fields and tools, and not Claude Code's.
fn has_own_form(event: &HostEvent) -> bool {
    matches!(event.name, "PermissionRequest" | "SubagentStart")
        || event.name.starts_with(char::is_lowercase)
}

fn in_own_form(event: &str, value: &Value) -> Value {
    let camel_case = |key: &str| {
        let capital = |word: &str| word[..1].to_uppercase() + &word[1..];
        let mut words = key.split('_').filter(|word| !word.is_empty());
        words.next().unwrap_or_default().to_owned() + &words.map(capital).collect::<String>()
    };
    let mut fields = Map::new();
    for (key, value) in value.as_object().into_iter().flatten() {
        match key.as_str() {
            "hook_event_name" => None,
            "timestamp" => fields.insert(key.clone(), 1_798_761_600_000_u64.into()),
            "tool_input" if event != "PermissionRequest" => {
                fields.insert("toolArgs".into(), value.clone())
            }
            "tool_result" => fields.insert("toolResult".into(), in_own_form(event, value)),
            _ if key == "stop_hook_active" || !key.is_ascii() => {
                fields.insert(key.clone(), value.clone())
            }
            _ => fields.insert(camel_case(key), value.clone()),
        };
    }
    fields.into()
}
