//! An outcome, as the answer that Claude Code acts on.

use serde_json::{Map, Value, json};

use crate::{HostEvent, Outcome, Reply, Verdict};

pub(super) fn reply(at: &HostEvent, outcome: &Outcome) -> Reply {
    let (mut answer, mut specific) = (Map::new(), Map::new());
    let mut reply = Reply::default();
    let mut for_user = outcome.for_user.clone();
    let mut for_model = outcome.for_model.clone();
    if let Some((verdict, reason)) = &outcome.verdict {
        match (verdict, at.name) {
            (Verdict::Refuse | Verdict::Halt | Verdict::Ask, "PreToolUse") => {
                let decision = match verdict {
                    Verdict::Ask => "ask",
                    _ => "deny",
                };
                specific.insert("permissionDecision".into(), decision.into());
                specific.insert("permissionDecisionReason".into(), json!(reason));
                if *verdict == Verdict::Halt {
                    answer.insert("continue".into(), false.into());
                    answer.insert("stopReason".into(), json!(reason));
                }
            }
            (Verdict::Refuse, "PermissionRequest") => {
                specific.insert(
                    "decision".into(),
                    json!({"behavior": "deny", "message": reason}),
                );
            }
            (Verdict::Refuse, "Elicitation") => {
                specific.insert("action".into(), "decline".into());
            }
            (Verdict::Object, _) | (_, "PreSkillShellCommand") => {
                reply.code = if *verdict == Verdict::Error { 1 } else { 2 };
                let said = [Some(reason.clone()), for_model.take()];
                reply.stderr = said.into_iter().flatten().collect::<Vec<_>>().join("\n");
            }
            (Verdict::Halt, _) => {
                answer.insert("continue".into(), false.into());
                answer.insert("stopReason".into(), json!(reason));
            }
            // A block would show the model the text twice, and the person "stop hook problem".
            (Verdict::CarryOn, _) => for_model = Some(reason.clone()),
            (Verdict::Error, _) => {
                reply.code = 1;
                reply.stderr.clone_from(reason);
                // A headless run shows nothing of exit 1.
                for_user.get_or_insert_with(|| reason.clone());
            }
            _ => {
                answer.insert("decision".into(), "block".into());
                answer.insert("reason".into(), json!(reason));
            }
        }
    }
    specific.extend(
        outcome
            .output
            .clone()
            .map(|output| ("updatedToolOutput".into(), output)),
    );
    specific.extend(for_model.map(|text| ("additionalContext".into(), text.into())));
    answer.extend(for_user.map(|text| ("systemMessage".into(), text.into())));
    if !specific.is_empty() {
        specific.shift_insert(0, "hookEventName".into(), at.name.into());
        answer.insert("hookSpecificOutput".into(), specific.into());
    }
    if !answer.is_empty() {
        reply.stdout = Value::from(answer).to_string();
    }
    reply
}
