//! The types that Claude Code asks of an answer's fields.

use serde_json::Value;

use super::contract::GENERAL_OUTPUTS;
use crate::HostEvent;
use crate::authoring::answer::SPECIFIC;
use crate::authoring::{Finding, codes, fields};

/// Why the host's schema turns the whole answer down, if it does.
pub(super) fn rejection(event: &HostEvent, json: &Value) -> Option<Finding> {
    let specific = &json[SPECIFIC];
    let general = fields(json).filter(|(key, _)| GENERAL_OUTPUTS.contains(key));
    let own = fields(specific).filter(|(key, _)| event.outputs.contains(key));
    let placed = general
        .map(|key| (true, key))
        .chain(own.map(|key| (false, key)));
    for (is_general, (key, value)) in placed {
        let one_of = |words: &[&str]| words.iter().any(|word| value == word);
        let (fits, wanted) = match key {
            _ if value.is_null() => {
                return Some(
                    codes::NULL_FIELD
                        .found(format!("{key} is null, so the whole answer is dropped")),
                );
            }
            "decision" if is_general => (one_of(&["approve", "block"]), "\"block\" or \"approve\""),
            "permissionDecision" => (
                one_of(&["allow", "deny", "ask", "defer"]),
                "allow, deny, ask or defer",
            ),
            "continue" | "suppressOutput" | "suppressOriginalPrompt" | "retry" | "reloadSkills" => {
                (value.is_boolean(), "true or false")
            }
            SPECIFIC | "updatedInput" | "decision" | "content" => (value.is_object(), "an object"),
            "watchPaths" => (value.is_array(), "a list"),
            "updatedToolOutput" | "updatedMCPToolOutput" => continue,
            _ => (value.is_string(), "a string"),
        };
        if !fits {
            let finding = codes::INVALID_OUTPUT
                .found(format!("{key} is {value}, so the whole answer is dropped"));
            return Some(finding.fix(format!("Make it {wanted}.")));
        }
    }
    (specific.is_object() && specific["hookEventName"] != event.name).then(|| {
        let problem = specific
            .get("hookEventName")
            .map_or("missing".into(), Value::to_string);
        codes::MISSING_EVENT_NAME
            .found(format!(
                "hookEventName is {problem}, so the whole answer is dropped"
            ))
            .fix(format!(
                "Put \"hookEventName\": {:?} in {SPECIFIC}.",
                event.name
            ))
    })
}
