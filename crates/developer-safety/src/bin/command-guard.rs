use std::process::ExitCode;

use checkrein_developer_safety::allowances::{self, Key};
use checkrein_developer_safety::guard_settings::GuardSettings;
use checkrein_developer_safety::snapshot_settings::SnapshotSettings;
use checkrein_developer_safety::{COMMAND_GUARD, COMMIT_ON_STOP, leaks};
use checkrein_guard::{FileTool, Judgement, Situation, judge_command, judge_file};
use checkrein_runtime::checkout::Checkout;
use checkrein_runtime::{Call, Context, Effect, Outcome, Result, Tool, text};

const MOST_FINDINGS_SHOWN: usize = 4;

fn main() -> ExitCode {
    checkrein_runtime::run(&COMMAND_GUARD, decide)
}

fn decide(context: &Context) -> Result<Outcome> {
    let Some(call) = context.event.call() else {
        return Ok(Outcome::silent());
    };
    let situation = context
        .settings::<GuardSettings>()?
        .situation(&context.project)?;
    let judgement = judge(&call.tool, &situation);
    let mut outcome = if judgement.findings.is_empty() {
        Outcome::silent()
    } else if judgement.is_final() {
        return Ok(Outcome::refuse(format!(
            "checkrein never allows this call.\n{}",
            explain(&judgement)
        )));
    } else {
        let (key, shown) = identify(call, &situation);
        if allowances::take(&key).unwrap_or(false) {
            Outcome::silent().record("allowed-once", explain(&judgement))
        } else if context.can(Effect::Ask) {
            Outcome::ask(explain(&judgement))
        } else {
            // The refusal stands even if it cannot be remembered.
            let code = allowances::offer(&key, &shown, &situation.shell.directory);
            let remedy = code.map(|code| format!("\nIf it is really needed, ask the user to run `checkrein allow {code}`, then repeat exactly this call. Do not look for a way round."));
            return Ok(Outcome::refuse(format!(
                "checkrein refused this call.\n{}{}",
                explain(&judgement),
                remedy.unwrap_or_default()
            )));
        }
    };
    if let Err(error) = leaks::call_starts(context, call) {
        context.notify_once(format!("worktree-leak-check may miss changes: {error:#}"));
    }
    // The parent hears of a leak before it builds on it, and no further process has to start for that.
    if let Ok(Some(reports)) = leaks::take_for_parent(context, Effect::TellModel) {
        outcome = outcome.tell_model(reports);
    }
    Ok(with_snapshots(context, &judgement, outcome))
}

fn judge(tool: &Tool, situation: &Situation) -> Judgement {
    match tool {
        Tool::Shell {
            command,
            other_reading: None,
            ..
        } => judge_command(command, situation),
        Tool::Shell {
            command,
            other_reading: Some(other),
            ..
        } => {
            let (mut judgement, second) = (
                judge_command(command, situation),
                judge_command(other, situation),
            );
            judgement.findings.extend(second.findings);
            judgement.at_risk.extend(second.at_risk);
            judgement
        }
        Tool::Write {
            path,
            content,
            append: true,
        } => judge_file(path, FileTool::Edit { added: content }, situation),
        Tool::Write { path, .. } => judge_file(path, FileTool::Write, situation),
        Tool::Edit { path, replacements } => {
            let added: Vec<_> = replacements
                .iter()
                .map(|replacement| replacement.new.as_str())
                .collect();
            judge_file(
                path,
                FileTool::Edit {
                    added: &added.join("\n"),
                },
                situation,
            )
        }
        _ => Judgement::default(),
    }
}

/// The call's identity for `checkrein allow`, and how to show it there.
fn identify(call: &Call, situation: &Situation) -> (Key, String) {
    let directory = &situation.shell.directory;
    match &call.tool {
        Tool::Shell { command, .. } => (Key::new(command, directory), command.clone()),
        tool => (
            Key::new(&call.input.to_string(), directory),
            format!(
                "{} {}",
                call.name,
                tool.path().map(text::path).unwrap_or_default()
            ),
        ),
    }
}

fn explain(judgement: &Judgement) -> String {
    let mut lines: Vec<_> = judgement
        .findings
        .iter()
        .take(MOST_FINDINGS_SHOWN)
        .map(ToString::to_string)
        .collect();
    if let Some(more) = judgement
        .findings
        .len()
        .checked_sub(MOST_FINDINGS_SHOWN)
        .filter(|more| *more > 0)
    {
        lines.push(format!("And {more} more."));
    }
    lines.join("\n")
}

/// Saves the work that the call is about to delete or overwrite.
fn with_snapshots(context: &Context, judgement: &Judgement, outcome: Outcome) -> Outcome {
    let mut saved = Vec::new();
    for checkout in judgement
        .at_risk
        .iter()
        .filter_map(|root| Checkout::discover(root))
    {
        let settings = context
            .settings_of::<SnapshotSettings>(&COMMIT_ON_STOP)
            .ok()
            .flatten();
        match checkrein_snapshots::save(
            &checkout,
            "before a risky call",
            &settings.unwrap_or_default().into(),
        ) {
            Ok(made) => saved.extend(made.is_new.then_some(made.snapshot.name)),
            Err(error) => context.notify_once(format!(
                "command-guard could not save {} before a call changed it: {error:#}",
                text::path(&checkout.root)
            )),
        }
    }
    if saved.is_empty() || !judgement.findings.is_empty() {
        return outcome;
    }
    outcome.record(
        "saved",
        format!("{} (before a risky call)", saved.join(", ")),
    )
}
