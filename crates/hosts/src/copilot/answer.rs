//! Copilot's reading of an answer. A test holds it to the real host's.

use checkrein_base::jsonc::string;
use serde_json::Value;

use super::HALTED;
use crate::HostEvent;
use crate::authoring::answer::{Answer, Decision, Output, SPECIFIC};
use crate::authoring::{codes, fields};
use crate::contract::Block;

pub(super) fn decode(event: &HostEvent, output: &Output) -> Answer {
    let mut answer = Answer::default();
    let mut rest = String::new();
    for line in output.stdout.lines() {
        match serde_json::from_str::<Value>(line) {
            Ok(json) if json["type"] == "progress" => {
                answer.user_sees.push(string(&json["message"]))
            }
            _ => rest += &format!("{line}\n"),
        }
    }
    answer.findings.extend(output.breakdown());
    let Some(code) = output.exit_code else {
        return answer;
    };
    match serde_json::from_str::<Value>(&rest) {
        Ok(json) if json.is_object() => obey(event, &json, &mut answer),
        _ if rest.trim().is_empty() => {}
        _ if output.has_text_around_json() => {
            let message = "there is other text around the JSON, so it is not read as an answer";
            answer.findings.push(codes::TEXT_AROUND_JSON.found(message));
        }
        _ => answer
            .findings
            .push(codes::PLAIN_TEXT_LOST.found("plain output never reaches the model")),
    }
    if code != 0 && !answer.decision.is_refusal() {
        let finding = if event.block == Block::Refuses {
            answer.decision = Decision::Block;
            codes::BLOCK_WITHOUT_REASON.found(format!(
                "exit {code} refuses the call, and the model is not told why"
            ))
        } else {
            codes::EXIT_DOES_NOT_BLOCK
                .found(format!("exit {code} blocks nothing on {}", event.name))
        };
        answer
            .findings
            .push(finding.fix("Exit 0, and answer in JSON."));
    }
    answer
}

fn obey(event: &HostEvent, json: &Value, answer: &mut Answer) {
    let is_before_tool = event.block == Block::Refuses;
    let nested = fields(&json[SPECIFIC]).filter(|(key, _)| *key != "hookEventName");
    let mut heard = json.clone();
    for (key, value) in nested {
        if is_before_tool {
            heard[key] = value.clone();
        } else {
            let finding =
                codes::MISPLACED_FIELD.found(format!("{key} is dropped inside {SPECIFIC}"));
            answer
                .findings
                .push(finding.fix("Move it to the top level."));
        }
    }
    for (key, _) in
        fields(&heard).filter(|(key, _)| *key != SPECIFIC && !event.outputs.contains(key))
    {
        answer
            .findings
            .push(codes::FIELD_IGNORED.found(format!("{} ignores {key}", event.name)));
    }
    let field = |key: &str| {
        if event.outputs.contains(&key) {
            &heard[key]
        } else {
            &Value::Null
        }
    };
    answer.updated_input = [field("modifiedArgs"), field("updatedInput")]
        .into_iter()
        .find(|input| input.is_object())
        .cloned();
    let reason = string(field("permissionDecisionReason")) + &string(field("message"));
    match field("permissionDecision")
        .as_str()
        .or(field("behavior").as_str())
    {
        Some("deny") => answer.refuse(event, Decision::Deny, reason),
        Some("ask") => (answer.decision, answer.reason) = (Decision::Ask, reason),
        Some("allow") => answer.decision = Decision::Allow,
        _ if field("decision") == "block" => {
            answer.refuse(event, Decision::Block, string(field("reason")))
        }
        _ => {}
    }
    answer.ends_turn = field("interrupt") == true;
    // This is how checkrein's own hooks halt a command.
    if let Some(reason) = string(&field("modifiedArgs")["command"]).strip_prefix(HALTED) {
        answer.refuse(event, Decision::Deny, reason.into());
        answer.ends_turn = true;
    }
    answer.model_sees.push(string(field("additionalContext")));
}
