//! What a host makes of a hook's output.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use super::{Finding, codes};
use crate::contract::Block;
use crate::{Dialect, HostEvent};

/// The key under which several hosts take an event's own fields.
pub(crate) const SPECIFIC: &str = "hookSpecificOutput";

/// How a hook's process ended.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    /// A signal counts as 128 and its number, as in a shell. `None` when the time ran out.
    pub exit_code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    pub decision: Decision,
    pub reason: String,
    pub ends_turn: bool,
    pub model_sees: Vec<String>,
    pub user_sees: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated_input: Option<Value>,
    /// What is lost, and why.
    pub findings: Vec<Finding>,
}

/// Of several hooks' decisions, the one that stands last here wins.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    /// No opinion: the host's own permissions decide.
    #[default]
    Pass,
    Allow,
    Ask,
    Defer,
    /// A refusal through the permission decision.
    Deny,
    /// Any other refusal, objection, or order to keep going.
    Block,
}

impl Decision {
    pub fn is_refusal(self) -> bool {
        matches!(self, Self::Deny | Self::Block)
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&format!("{self:?}").to_lowercase())
    }
}

/// `handler` is the hook's entry in its file, for the keys that change how it is heard.
pub fn decode(dialect: Dialect, event: &HostEvent, handler: &Value, output: &Output) -> Answer {
    let mut answer = dialect.authoring().read_answer(event, handler, output);
    answer.findings.extend(output.shells_complaint(event));
    answer.model_sees.retain(|text| !text.trim().is_empty());
    answer.user_sees.retain(|text| !text.trim().is_empty());
    answer
}

impl Answer {
    pub(crate) fn refuse(&mut self, event: &HostEvent, decision: Decision, reason: String) {
        match event.block {
            Block::Cancels => self.user_sees.push(reason.clone()),
            _ => self.model_sees.push(reason.clone()),
        }
        (self.decision, self.reason) = (decision, reason);
    }
}

impl Output {
    /// Why the hook gave no answer at all, if it did not.
    pub(crate) fn breakdown(&self) -> Option<Finding> {
        let said = self.stderr.trim();
        // An interpreter exits 2 when its script is missing, and so blocks by accident.
        let lacks_script = [": cannot open ", ": can't open file ", ": Can't open "]
            .iter()
            .any(|phrase| said.contains(phrase));
        match self.exit_code {
            None => Some(codes::TIMED_OUT.found("the hook did not finish in time")),
            Some(126 | 127) => {
                Some(codes::DID_NOT_START.found(format!("the hook did not start: {said}")))
            }
            Some(2) if lacks_script => Some(codes::DID_NOT_START.found(format!(
                "the script did not start, and that exits 2, which blocks: {said}"
            ))),
            _ => None,
        }
    }

    /// A shell's own complaint, behind an exit status that looks like an answer.
    fn shells_complaint(&self, event: &HostEvent) -> Option<Finding> {
        let said = |ends: &[&str]| {
            // As in `sh: 1: ` or `guard.sh: line 4: `.
            let has_line_number = |line: &&str| {
                let mut parts = line.split(": ").take(3);
                parts.any(|part| part.trim_start_matches("line ").parse::<u32>().is_ok())
            };
            let mut lines = self.stderr.lines().filter(has_line_number);
            lines.find(|line| ends.iter().any(|end| line.contains(end)))
        };
        match self.exit_code? {
            0 => said(&[": not found", ": command not found"]).map(|line| {
                codes::COMMAND_NOT_FOUND
                    .found(format!("the hook went on without a program: {line}"))
            }),
            // After a tool, such a line may be a linter's about the agent's file.
            2 => said(&[
                ": Syntax error: ", ": syntax error near ", ": syntax error: ",
            ])
            .filter(|line| {
                line.starts_with("/bin/sh:")
                    || matches!(event.block, Block::Refuses | Block::Cancels)
            })
            .map(|line| {
                codes::DID_NOT_START
                    .found(format!(
                        "a syntax error exits 2, which blocks everything: {line}"
                    ))
                    .fix("Mend it. A command runs in /bin/sh, which may not be bash.")
            }),
            _ => None,
        }
    }

    /// Whether standard output holds a JSON object with something else around it.
    pub(crate) fn has_text_around_json(&self) -> bool {
        let text = self.stdout.trim();
        let line_starts = text.match_indices("\n{").map(|(offset, _)| offset + 1);
        text.find('{')
            .into_iter()
            .chain(line_starts)
            .take(100)
            .any(|start| {
                let first = serde_json::Deserializer::from_str(&text[start..])
                    .into_iter::<Value>()
                    .next();
                let keys = [
                    "hookSpecificOutput", "decision", "continue", "systemMessage", "injectSteps",
                    "permissionDecision",
                ];
                first.is_some_and(|parsed| {
                    parsed.is_ok_and(|answer| keys.iter().any(|key| answer.get(key).is_some()))
                })
            })
    }
}
