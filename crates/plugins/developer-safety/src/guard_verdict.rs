//! From a guard's findings to its answer: refuse, ask, or let through once.

use std::path::Path;

use checkrein_base::text;
use checkrein_guard::{Judgement, Situation};
use checkrein_masking::with_known;
use checkrein_runtime::{Call, Context, Deed, Effect, Hook, Outcome, Result, Tool};

use crate::allowances::{self, Key};

const MOST_FINDINGS_SHOWN: usize = 4;

pub fn of(
    guard: &Hook,
    context: &Context,
    call: &Call,
    judgement: &Judgement,
    situation: &Situation,
) -> Result<Outcome> {
    if judgement.findings.is_empty() {
        return Ok(Outcome::silent());
    }
    // A finding quotes the command as expanded, which may have a secret in it by then.
    let findings = with_known(&context.project, |known| {
        known.mask(&explain(judgement)).into_owned()
    })?;
    let directory = &situation.shell.directory;
    if judgement.is_final() {
        return Ok(Outcome::refuse(format!(
            "checkrein never allows this call.\n{findings}"
        )));
    }
    let (key, shown) = identify(call, directory);
    if allowances::take(&key, guard.name).unwrap_or(false) {
        return Ok(Outcome::silent().record(Deed::AllowedOnce, findings));
    }
    if context.can(Effect::Ask) {
        return Ok(Outcome::ask(findings));
    }
    let mut reason = format!("checkrein refused this call.\n{findings}");
    // The refusal stands even if it could not be remembered, and so has no code.
    if let Ok(code) = allowances::offer(&key, &shown, directory) {
        reason += &format!(
            "\nIf it is really needed, ask the user to run `checkrein allow {code}`, \
             then repeat exactly this call. Do not look for a way round."
        );
    }
    Ok(Outcome::refuse(reason))
}

/// The call's identity for `checkrein allow`, and how to show it there.
fn identify(call: &Call, directory: &Path) -> (Key, String) {
    if let Tool::Shell { command, .. } = &call.tool {
        return (Key::new(command, directory), command.clone());
    }
    let mut files = text::list(call.tool.changed_paths().map(text::path), 5);
    if files.is_empty() {
        files = call.input.to_string();
    }
    (
        Key::new(&call.input.to_string(), directory),
        format!("{} {files}", call.name),
    )
}

fn explain(judgement: &Judgement) -> String {
    let shown = judgement.findings.iter().take(MOST_FINDINGS_SHOWN);
    let mut lines: Vec<_> = shown.map(ToString::to_string).collect();
    if judgement.findings.len() > lines.len() {
        lines.push(format!(
            "And {} more.",
            judgement.findings.len() - lines.len()
        ));
    }
    lines.join("\n")
}
