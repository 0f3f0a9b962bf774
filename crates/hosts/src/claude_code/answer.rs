//! Claude Code's reading of an answer. A test holds it to the real host's.

use checkrein_base::jsonc::string;
use checkrein_base::text;
use serde_json::Value;

use super::answer_types::rejection;
use super::contract::GENERAL_OUTPUTS;
use crate::HostEvent;
use crate::authoring::answer::{Answer, Decision, Output, SPECIFIC};
use crate::authoring::{Finding, codes, fields};
use crate::contract::Block;

pub(super) fn decode(event: &HostEvent, handler: &Value, output: &Output) -> Answer {
    let mut reader = Reader {
        event,
        answer: Answer::default(),
        failure: None,
    };
    // A hook can also go to the background by saying so in its first line.
    let (first, rest) = output
        .stdout
        .split_once('\n')
        .unwrap_or((&output.stdout, ""));
    let says_async =
        serde_json::from_str::<Value>(first).is_ok_and(|answer| answer["async"] == true);
    let output = &Output {
        stdout: if says_async { rest } else { &output.stdout }.to_owned(),
        ..output.clone()
    };
    let breakdown = output.breakdown();
    let json = output.exit_code.and_then(|_| reader.parse(output));
    if let Some(json) = &json {
        reader.obey(json);
    }
    let stderr = output.stderr.trim();
    match output.exit_code {
        Some(0) => {}
        Some(2) => reader.exit_two(output, json.is_some()),
        // A valid answer counts whatever the exit code.
        Some(_) if json.is_some() => {}
        Some(code) if breakdown.is_none() => {
            reader.fail(codes::EXIT_DOES_NOT_BLOCK.found(format!(
                "exit {code} is a failure of the hook, and the model is told nothing: {stderr}"
            )))
        }
        _ => {}
    }
    breakdown
        .into_iter()
        .for_each(|finding| reader.fail(finding));
    if let Some(failure) = reader
        .failure
        .take()
        .filter(|_| !reader.answer.decision.is_refusal())
    {
        if handler["onFailure"] == "block" && matches!(event.block, Block::Refuses | Block::Cancels)
        {
            reader
                .answer
                .findings
                .retain(|finding| finding.code != codes::EXIT_DOES_NOT_BLOCK.name);
            reader.refuse(Decision::Block, format!("the hook failed: {stderr}"));
        } else {
            let shown = if stderr.is_empty() { &failure } else { stderr };
            let error = format!("a hook error, in an interactive session: {shown}");
            reader.answer.user_sees.push(error);
        }
    }
    let mut answer = reader.answer;
    if (says_async || handler["async"] == true)
        && handler["asyncRewake"] != true
        && answer.decision != Decision::Pass
    {
        let message = format!("the hook is async, so its {} is lost", answer.decision);
        answer
            .findings
            .push(codes::ASYNC_CANNOT_BLOCK.found(message));
        answer.model_sees.retain(|text| *text != answer.reason);
        answer.decision = Decision::Pass;
    }
    answer
}

struct Reader<'a> {
    event: &'a HostEvent,
    answer: Answer,
    /// Set when the host counts the run as an error of the hook.
    failure: Option<String>,
}

impl Reader<'_> {
    fn flag(&mut self, finding: Finding) {
        self.answer.findings.push(finding);
    }

    fn fail(&mut self, finding: Finding) {
        self.failure = Some(finding.message.clone());
        self.flag(finding);
    }

    /// The JSON answer, if there is one that the host accepts.
    fn parse(&mut self, output: &Output) -> Option<Value> {
        let stdout = output.stdout.trim();
        match serde_json::from_str::<Value>(stdout) {
            Ok(json) if json.is_object() => match rejection(self.event, &json) {
                None => return Some(json),
                Some(finding) => self.fail(finding),
            },
            _ if stdout.is_empty() => {}
            Err(error)
                if stdout.starts_with('{')
                    && stdout.ends_with('}')
                    && !output.has_text_around_json() =>
            {
                self.fail(
                    codes::INVALID_OUTPUT.found(format!("the output is not valid JSON: {error}")),
                );
            }
            _ => self.plain_text(output),
        }
        None
    }

    fn plain_text(&mut self, output: &Output) {
        let (event, succeeded) = (self.event, output.exit_code == Some(0));
        if output.has_text_around_json() {
            self.flag(
                codes::TEXT_AROUND_JSON
                    .found("there is other text around the JSON, so it is not read as an answer"),
            );
        } else if succeeded && !event.takes_plain_text && event.name != "WorktreeCreate" {
            let finding = codes::PLAIN_TEXT_LOST.found(format!(
                "plain output on {} never reaches the model",
                event.name
            ));
            self.flag(if event.outputs.contains(&"additionalContext") {
                finding.fix(
                    codes::PLAIN_TEXT_LOST
                        .fix
                        .replace("EVENT", &format!("{:?}", event.name)),
                )
            } else {
                finding.fix(
                    "This event takes no text for the model. Log to standard error or to a file.",
                )
            });
        }
        if succeeded && event.takes_plain_text {
            self.tell_model(output.stdout.trim().to_owned());
        }
    }

    fn exit_two(&mut self, output: &Output, has_json: bool) {
        let (reason, name) = (output.stderr.trim().to_owned(), self.event.name);
        if self.event.block == Block::Nothing {
            self.flag(
                codes::EXIT_DOES_NOT_BLOCK
                    .found(format!("exit 2 cannot block {name}"))
                    .fix(format!(
                        "Exit 0. `checkrein recall {name}` shows what it takes."
                    )),
            );
            self.answer.user_sees.push(reason);
        } else if !(has_json && self.answer.decision.is_refusal()) {
            if reason.is_empty() {
                self.flag(codes::BLOCK_WITHOUT_REASON.found(if output.stdout.trim().is_empty() {
"exit 2 blocks, but nothing says why"
} else {
"exit 2 blocks, but the reason is on standard output, which is not passed on"
}));
            }
            self.refuse(Decision::Block, reason);
        }
    }

    fn obey(&mut self, json: &Value) {
        let event = self.event;
        self.flag_ignored(json);
        let specific = |key: &str| {
            if event.outputs.contains(&key) {
                &json[SPECIFIC][key]
            } else {
                &Value::Null
            }
        };
        let (permission, request) = (specific("permissionDecision"), specific("decision"));
        let reason = string(specific("permissionDecisionReason"));
        match (
            permission.as_str().or(request["behavior"].as_str()),
            json["decision"].as_str(),
        ) {
            (Some("deny"), _) => {
                let reasons = [reason, string(&request["message"]), string(&json["reason"])];
                self.refuse(
                    Decision::Deny,
                    reasons
                        .into_iter()
                        .find(|reason| !reason.is_empty())
                        .unwrap_or_default(),
                );
            }
            (_, Some("block")) if event.block == Block::Nothing => {
                self.flag(
                    codes::FIELD_IGNORED
                        .found(format!("{} cannot be blocked by \"decision\"", event.name)),
                );
            }
            (_, Some("block")) => {
                self.refuse(Decision::Block, string(&json["reason"]));
                if event.name == "Stop" {
                    // The model gets it as the hook's feedback, and again as its error.
                    self.answer.model_sees.push(self.answer.reason.clone());
                }
            }
            (Some("ask"), _) => {
                self.answer.user_sees.push(reason.clone());
                (self.answer.decision, self.answer.reason) = (Decision::Ask, reason);
            }
            (Some("defer"), _) => self.answer.decision = Decision::Defer,
            (Some("allow"), _) => self.answer.decision = Decision::Allow,
            (_, Some("approve")) if event.name == "PreToolUse" => {
                self.answer.decision = Decision::Allow
            }
            _ => {}
        }
        if self.answer.decision.is_refusal() && self.answer.reason.is_empty() {
            let key = if permission.is_null() {
                "reason"
            } else {
                "permissionDecisionReason"
            };
            self.flag(
                codes::BLOCK_WITHOUT_REASON
                    .found("the hook refuses, but nothing says why")
                    .fix(format!("Set {key}.")),
            );
        }
        self.answer.updated_input = Some(specific("updatedInput").clone()).filter(Value::is_object);
        self.answer.user_sees.push(string(&json["systemMessage"]));
        let context = string(specific("additionalContext"));
        if json["continue"] == false {
            self.halt(string(&json["stopReason"]));
        } else if event.block == Block::KeepsGoing && !context.is_empty() {
            self.answer.decision = Decision::Block;
        }
        // A prompt that is cancelled takes its context with it.
        if !(event.block == Block::Cancels && self.answer.decision.is_refusal()) {
            self.tell_model(context);
        }
    }

    fn halt(&mut self, reason: String) {
        match self.event.block {
            Block::Nothing => {
                return self.flag(codes::FIELD_IGNORED.found(format!(
                    "`continue: false` does not stop {}",
                    self.event.name
                )));
            }
            Block::Refuses if !self.answer.decision.is_refusal() => {
                self.flag(
                    codes::HALT_WITHOUT_DENY.found("the tool still runs before the turn ends"),
                );
            }
            Block::Refuses => {}
            Block::KeepsGoing => self.answer.decision = Decision::Pass,
            Block::Cancels | Block::Objects => {
                (self.answer.decision, self.answer.reason) = (Decision::Block, reason.clone())
            }
        }
        self.answer.ends_turn = true;
        self.answer.user_sees.push(reason);
    }

    fn flag_ignored(&mut self, json: &Value) {
        let event = self.event;
        let ignored =
            |key: &str| codes::FIELD_IGNORED.found(format!("{} ignores {key}", event.name));
        for (key, _) in fields(json).filter(|(key, _)| !GENERAL_OUTPUTS.contains(key)) {
            self.flag(if event.outputs.contains(&key) {
                codes::MISPLACED_FIELD.found(format!(
                    "a top-level {key} is dropped, and never reaches the model"
                ))
            } else {
                ignored(key).suggest(key, GENERAL_OUTPUTS.iter().copied())
            });
        }
        for (key, _) in fields(&json[SPECIFIC])
            .filter(|(key, _)| *key != "hookEventName" && !event.outputs.contains(key))
        {
            self.flag(if GENERAL_OUTPUTS.contains(&key) {
                codes::MISPLACED_FIELD
                    .found(format!("{key} is dropped inside {SPECIFIC}"))
                    .fix("Move it to the top level.")
            } else {
                ignored(key).suggest(key, event.outputs.iter().copied())
            });
        }
    }

    fn refuse(&mut self, decision: Decision, reason: String) {
        self.answer.refuse(self.event, decision, reason);
    }

    fn tell_model(&mut self, mut said: String) {
        let length = text::length(&said);
        if length > text::MODEL_LIMIT {
            self.flag(codes::CONTEXT_TOO_LONG.found(format!(
                "the model gets only a preview of these {length} characters"
            )));
            said = said.chars().take(2_000).collect();
        }
        self.answer.model_sees.push(said);
    }
}
