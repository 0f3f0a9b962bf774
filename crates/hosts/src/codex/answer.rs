//! Codex's reading of an answer. A test holds it to the real host's.

use checkrein_base::jsonc::string;
use serde_json::Value;

use super::contract::GENERAL_OUTPUTS;
use crate::HostEvent;
use crate::authoring::answer::{Answer, Decision, Output, SPECIFIC};
use crate::authoring::{Finding, codes, fields};
use crate::contract::Block;

pub(super) fn decode(event: &HostEvent, handler: &Value, output: &Output) -> Answer {
    let mut answer = Answer::default();
    if let Err(finding) = read(event, output, &mut answer) {
        if handler["onFailure"] == "block" && event.block == Block::Refuses {
            answer.refuse(event, Decision::Block, "the hook failed".into());
        }
        answer.findings.push(*finding);
    }
    answer
}

fn read(event: &HostEvent, output: &Output, answer: &mut Answer) -> Result<(), Box<Finding>> {
    if let Some(finding) = output.breakdown() {
        return Err(finding.into());
    }
    let (stdout, stderr) = (output.stdout.trim(), output.stderr.trim());
    match (
        output.exit_code.unwrap_or_default(),
        serde_json::from_str::<Value>(stdout),
    ) {
        (2, _) if stderr.is_empty() => {
            let message = "exit 2 with nothing on standard error is a failure, and blocks nothing";
            return Err(codes::BLOCK_WITHOUT_REASON.found(message).into());
        }
        (2, _) if event.block != Block::Nothing => {
            answer.refuse(event, Decision::Block, stderr.into())
        }
        (code @ 1.., _) => {
            let message =
                format!("exit {code} is a failure of the hook, and its answer is dropped");
            return Err(codes::EXIT_DOES_NOT_BLOCK.found(message).into());
        }
        (_, Ok(json)) if json.is_object() => match rejection(event, &json) {
            Some(finding) => return Err(finding.into()),
            None => obey(event, &json, answer),
        },
        _ if stdout.is_empty() => {}
        _ if output.has_text_around_json() => {
            let message = "there is other text around the JSON, so it is not read as an answer";
            answer.findings.push(codes::TEXT_AROUND_JSON.found(message));
        }
        _ if stdout.starts_with('{') => {
            return Err(codes::INVALID_OUTPUT
                .found("the output is not valid JSON")
                .into());
        }
        _ if event.takes_plain_text => answer.model_sees.push(stdout.into()),
        _ => {
            let message = format!("plain output on {} never reaches the model", event.name);
            answer.findings.push(codes::PLAIN_TEXT_LOST.found(message));
        }
    }
    Ok(())
}

/// Why the host drops the whole answer, if it does.
fn rejection(event: &HostEvent, json: &Value) -> Option<Finding> {
    let invalid = |what: String| {
        Some(codes::INVALID_OUTPUT.found(format!("{what}, so Codex drops the whole answer")))
    };
    let specific = &json[SPECIFIC];
    let mut general = fields(json).filter(|(key, _)| !GENERAL_OUTPUTS.contains(key));
    let mut own =
        fields(specific).filter(|(key, _)| *key != "hookEventName" && !event.outputs.contains(key));
    if let Some((key, _)) = general.next().or_else(|| own.next()) {
        return invalid(format!("{} takes no {key} there", event.name));
    }
    if specific.is_object() && specific["hookEventName"] != event.name {
        let fix = format!("Put \"hookEventName\": {:?} in {SPECIFIC}.", event.name);
        return Some(
            codes::MISSING_EVENT_NAME
                .found("hookEventName is missing or wrong")
                .fix(fix),
        );
    }
    if event.block != Block::Refuses {
        return None;
    }
    if json["continue"] == false || !json["stopReason"].is_null() || json["suppressOutput"] == true
    {
        return invalid(
            "a tool event takes neither continue, stopReason nor suppressOutput".into(),
        );
    }
    match specific["permissionDecision"].as_str() {
        Some("deny") if string(&specific["permissionDecisionReason"]).is_empty() => {
            invalid("the refusal has no reason".into())
        }
        Some("allow") if specific["updatedInput"].is_null() => {
            invalid("allow comes with no updatedInput".into())
        }
        None | Some("deny" | "allow") => None,
        Some(other) => invalid(format!("a hook cannot answer {other:?}")),
    }
}

fn obey(event: &HostEvent, json: &Value, answer: &mut Answer) {
    let specific = &json[SPECIFIC];
    if specific["permissionDecision"] == "deny" {
        answer.refuse(
            event,
            Decision::Deny,
            string(&specific["permissionDecisionReason"]),
        );
    } else if specific["decision"]["behavior"] == "deny" {
        answer.refuse(
            event,
            Decision::Deny,
            string(&specific["decision"]["message"]),
        );
    } else if json["decision"] == "block" && event.block != Block::Nothing {
        answer.refuse(event, Decision::Block, string(&json["reason"]));
    } else if specific["permissionDecision"] == "allow" {
        (answer.decision, answer.updated_input) =
            (Decision::Allow, Some(specific["updatedInput"].clone()));
    }
    if json["continue"] == false && event.block == Block::Objects {
        answer
            .findings
            .push(codes::FIELD_IGNORED.found("no tool event can end a turn in Codex"));
    } else if json["continue"] == false {
        answer.ends_turn = true;
    }
    answer
        .model_sees
        .push(string(&specific["additionalContext"]));
    answer.user_sees.push(string(&json["systemMessage"]));
}
