//! Antigravity's reading of an answer, from its documentation and from users' reports.

use checkrein_base::jsonc::{items, string};
use serde_json::Value;

use crate::HostEvent;
use crate::authoring::answer::{Answer, Decision, Output};
use crate::authoring::{Finding, codes};
use crate::contract::Block;

pub(super) fn decode(event: &HostEvent, output: &Output) -> Answer {
    read(event, output).unwrap_or_else(|mut finding| {
        let mut answer = Answer::default();
        // Its guide says that a failure is ignored, but every reported run refused the call.
        if event.block == Block::Refuses {
            finding.message += "; Antigravity then refuses the call, with no reason of yours";
            answer.decision = Decision::Block;
        }
        answer.findings.push(*finding);
        answer
    })
}

fn read(event: &HostEvent, output: &Output) -> Result<Answer, Box<Finding>> {
    let mut answer = Answer::default();
    let Some(json) = parse(event, output)? else {
        return Ok(answer);
    };
    answer.reason = string(&json["reason"]);
    answer.decision = match (event.block, json["decision"].as_str().unwrap_or_default()) {
        (Block::Refuses, "") => {
            answer.findings.push(
                codes::EMPTY_ANSWER_DENIES.found("an answer with no decision refuses the call"),
            );
            Decision::Deny
        }
        (Block::Refuses, "deny" | "deny_unless_prior_grant") => Decision::Deny,
        (Block::Refuses, "ask" | "force_ask") => Decision::Ask,
        (Block::Refuses, "allow" | "auto_approve") => Decision::Allow,
        (Block::Refuses, other) => {
            return Err(codes::INVALID_OUTPUT
                .found(format!("{other:?} is no decision"))
                .fix("To refuse, say \"deny\".")
                .into());
        }
        (_, "continue") => Decision::Block,
        (_, "" | "stop") => Decision::Pass,
        (_, other) => {
            let finding =
                codes::FIELD_IGNORED.found(format!("the decision {other:?} lets the turn end"));
            answer
                .findings
                .push(finding.fix("To keep the agent working, say \"continue\"."));
            Decision::Pass
        }
    };
    match answer.decision {
        Decision::Deny | Decision::Block => answer.model_sees.push(answer.reason.clone()),
        Decision::Ask => answer.user_sees.push(answer.reason.clone()),
        _ => {}
    }
    for step in items(&json["injectSteps"]) {
        let for_model = [
            &step["systemMessage"]["systemMessage"],
            &step["userMessage"],
            &step["ephemeralMessage"],
        ];
        if let Some(said) = for_model.into_iter().find_map(Value::as_str) {
            answer.model_sees.push(said.into());
        } else if let Some(said) = step["errorMessage"]["userMessage"].as_str() {
            answer.user_sees.push(said.into());
        } else {
            let finding = codes::INVALID_OUTPUT.found(format!("{step} is no step"));
            return Err(finding
                .fix(r#"Write {"systemMessage": {"systemMessage": TEXT}}."#)
                .into());
        }
    }
    if let Some(ending @ ("terminate" | "force_continue")) = json["terminationBehavior"].as_str() {
        (answer.decision, answer.ends_turn) = (Decision::Block, ending == "terminate");
    }
    answer.updated_input = json.get("overwrite").cloned();
    Ok(answer)
}

fn parse(event: &HostEvent, output: &Output) -> Result<Option<Value>, Box<Finding>> {
    if let Some(finding) = output.breakdown() {
        return Err(finding.into());
    }
    if let Some(code @ 1..) = output.exit_code {
        let finding = codes::EXIT_DOES_NOT_BLOCK.found(format!(
            "exit {code} is a failure of the hook, and carries no verdict"
        ));
        return Err(finding.fix("Exit 0, and answer in JSON.").into());
    }
    let finding = match serde_json::from_str::<Value>(&output.stdout) {
        _ if output.stdout.trim().is_empty() => return Ok(None),
        Ok(Value::Object(json)) => match json
            .keys()
            .find(|key| !event.outputs.contains(&key.as_str()))
        {
            None => return Ok(Some(json.into())),
            Some(key) => codes::INVALID_OUTPUT.found(format!(
                "{} has no field {key}, so the answer does not parse",
                event.name
            )),
        },
        _ if output.has_text_around_json() => {
            codes::TEXT_AROUND_JSON.found("there is other text around the JSON")
        }
        _ => codes::INVALID_OUTPUT.found("the output is not a JSON object"),
    };
    Err(finding.into())
}
