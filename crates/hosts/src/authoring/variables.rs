//! The variables that a hook's author expects, and that a host may not set.

use super::hooks_file::{HooksFile, Owner};
use super::{Finding, codes};

/// Several hosts name the project in this one.
pub const PROJECT_DIR: &str = "CLAUDE_PROJECT_DIR";

/// Variables that circulate in examples, by how their names end, and the payload's field to read.
const IMAGINED: &[(&str, &str)] = &[
    ("FILE_PATH", "tool_input.file_path"),
    ("FILE_PATHS", "tool_input.file_path"),
    ("COMMAND", "tool_input.command"),
    ("TOOL_INPUT", "tool_input"),
    ("TOOL_NAME", "tool_name"),
    ("TOOL_OUTPUT", "tool_response"),
    ("TOOL_RESULT", "tool_response"),
    ("SESSION_ID", "session_id"),
    ("TRANSCRIPT_PATH", "transcript_path"),
    ("PROMPT", "prompt"),
    ("NOTIFICATION", "message"),
];

impl HooksFile {
    /// Whether `name` looks like the host's, and nothing sets it.
    pub fn is_unset(&self, name: &str, source: &str) -> bool {
        let contract = self.dialect.contract();
        let in_plugin = matches!(self.owner, Owner::Plugin(_));
        let is_set = contract.variables.contains(&name)
            || (in_plugin
                && (contract.plugin_variables.contains(&name)
                    || name.starts_with("CLAUDE_PLUGIN_OPTION_")))
            || self.environment().any(|(set, _)| set == name)
            || [format!("{name}="), format!("{name} =")]
                .iter()
                .any(|assignment| source.contains(assignment));
        // The person sets these for the host, and a hook inherits them.
        let is_a_setting = name.starts_with("CLAUDE_CODE_") || name == "CLAUDE_CONFIG_DIR";
        let looks_like_the_hosts = name.starts_with("CLAUDE_")
            || contract.plugin_variables.contains(&name)
            || name.starts_with("TOOL_INPUT")
            || matches!(name, "TOOL_NAME" | "TOOL_OUTPUT");
        looks_like_the_hosts && !is_set && !is_a_setting
    }

    pub fn unset(&self, name: &str, user: &str) -> Finding {
        let dialect = self.dialect;
        let finding = codes::UNSET_VARIABLE.found(format!(
            "{user} uses {name}, which {} does not set here",
            dialect.title()
        ));
        match (
            dialect.authoring().advice_on_variables(),
            payload_field(name),
        ) {
            (Some(advice), _) => finding.fix(advice),
            (_, Some(field)) => finding.fix(format!(
                "Read {field} from the JSON on standard input, as with `jq -r .{field}`."
            )),
            _ if name.starts_with("CLAUDE_PLUGIN_") => finding
                .fix("Only a plugin's hooks get it. In settings, use \"$CLAUDE_PROJECT_DIR\"."),
            _ => finding,
        }
    }
}

fn payload_field(variable: &str) -> Option<&'static str> {
    let found = IMAGINED.iter().find(|(end, _)| variable.ends_with(end));
    found.map(|(_, field)| *field)
}

/// Those that a script's line reads from the environment, with nothing to fall back on.
pub fn imagined_variables(line: &str) -> impl Iterator<Item = &str> {
    line.split(|character| !is_in_name(character))
        .filter(move |name| {
            let Some(field) = payload_field(name).filter(|_| name.starts_with("CLAUDE_")) else {
                return false;
            };
            let (before, after) = line.split_once(name).unwrap_or_default();
            let is_read = before.ends_with(['$', '{']) || before.to_lowercase().contains("env");
            let has_default = after.starts_with(":-") && !after.starts_with(":-}");
            is_read && !has_default && !line.contains(field)
        })
}

pub fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
