use std::path::Path;

use checkrein_base::text;
use checkrein_git::Checkout;
use checkrein_guard::{FileTool, Judgement, Situation, judge_command, judge_file};
use checkrein_runtime::{
    Action, Call, Context, Deed, Effect, FileChange, Language, Outcome, Result, Tool,
};
use checkrein_snapshots::screen::skipped;

use crate::allowances::{self, Key};
use crate::guard_settings::GuardSettings;
use crate::snapshot_settings::SnapshotSettings;
use crate::{COMMIT_ON_STOP, leaks};

const MOST_FINDINGS_SHOWN: usize = 4;
const WHY_SAVED: &str = "before a risky call";

pub fn decide(context: &Context) -> Result<Outcome> {
    let Some(call) = context.event.call() else {
        return Ok(Outcome::silent());
    };
    let situation = context
        .settings::<GuardSettings>()?
        .situation(&context.project)?;
    let mut judgement = judge(&call.tool, &situation);
    if judgement.is_final() {
        return Ok(Outcome::refuse(format!(
            "checkrein never allows this call.\n{}",
            explain(&judgement)
        )));
    }
    // What passes so far is saved first, since a file that cannot be saved changes the verdict.
    let early = judgement
        .findings
        .is_empty()
        .then(|| snapshot(context, &situation, &mut judgement));
    let mut outcome = Outcome::silent();
    if !judgement.findings.is_empty() {
        let (key, shown) = identify(call, &situation);
        let is_allowed = allowances::take(&key).unwrap_or(false);
        if !is_allowed && !context.can(Effect::Ask) {
            let code = allowances::offer(&key, &shown, &situation.shell.directory);
            return Ok(refuse(&judgement, code.ok()));
        }
        if early.is_none() {
            snapshot(context, &situation, &mut judgement);
        }
        outcome = if is_allowed {
            outcome.record(Deed::AllowedOnce, explain(&judgement))
        } else {
            Outcome::ask(explain(&judgement))
        };
    } else if let Some(saved) = early.filter(|it| !it.is_empty()) {
        outcome = outcome.record(Deed::Saved, format!("{} ({WHY_SAVED})", saved.join(", ")));
    }
    if let Err(error) = leaks::call_starts(context, call) {
        context.notify_once(format!("worktree-leak-check may miss changes: {error:#}"));
    }
    // The parent hears of a leak before it builds on it, and no further process has to start for that.
    if let Ok(Some(reports)) = leaks::take_for_parent(context, Effect::TellModel) {
        outcome = outcome.tell_model(reports);
    }
    Ok(outcome)
}

/// The refusal stands even if it could not be remembered, and so has no code.
fn refuse(judgement: &Judgement, code: Option<String>) -> Outcome {
    let mut reason = format!("checkrein refused this call.\n{}", explain(judgement));
    if let Some(code) = code {
        reason += &format!(
            "\nIf it is really needed, ask the user to run `checkrein allow {code}`, \
   then repeat exactly this call. Do not look for a way round."
        );
    }
    Outcome::refuse(reason)
}

#[warn(clippy::wildcard_enum_match_arm)]
fn judge(tool: &Tool, situation: &Situation) -> Judgement {
    let parts: Vec<_> = match tool {
        Tool::Shell {
            command,
            other_reading,
            language: Language::Bash,
            ..
        } => [command]
            .into_iter()
            .chain(other_reading)
            .map(|line| judge_command(line, situation))
            .collect(),
        Tool::Files(changes) => changes
            .iter()
            .flat_map(|change| judge_change(change, situation))
            .collect(),
        Tool::Shell {
            language: Language::PowerShell,
            ..
        }
        | Tool::RemoveWorktree { .. }
        | Tool::Read { .. }
        | Tool::Agent { .. }
        | Tool::Skill { .. }
        | Tool::TaskList { .. }
        | Tool::Other => Vec::new(),
    };
    let mut judgement = Judgement::default();
    for part in parts {
        judgement.findings.extend(part.findings);
        judgement.at_risk.extend(part.at_risk);
        judgement.doomed.extend(part.doomed);
    }
    judgement
}

fn judge_change(change: &FileChange, situation: &Situation) -> Vec<Judgement> {
    let word = |path: &Path| format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"));
    let added: Vec<_> = change
        .replacements()
        .iter()
        .map(|edit| edit.new.as_str())
        .collect();
    let add = |path, added| judge_file(path, FileTool::Edit { added }, situation);
    let (path, added) = (&change.path, added.join("\n"));
    match &change.action {
        Action::Write { .. } => vec![judge_file(path, FileTool::Write, situation)],
        Action::Append { content } => vec![add(path, content)],
        Action::Edit { .. } => vec![add(path, &added)],
        Action::Move { to, .. } => {
            let line = format!("mv -- {} {}", word(path), word(to));
            vec![judge_command(&line, situation), add(to, &added)]
        }
        Action::Delete => vec![judge_command(&format!("rm -- {}", word(path)), situation)],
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
                text::list(tool.changed_paths().map(text::path), 5)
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

/// Saves the work that the call is about to delete or overwrite, and returns the new snapshots' names.
fn snapshot(context: &Context, situation: &Situation, judgement: &mut Judgement) -> Vec<String> {
    if context.is_rehearsal() {
        return Vec::new();
    }
    let (mut names, mut unsaved) = (Vec::new(), Vec::new());
    for checkout in judgement
        .at_risk
        .iter()
        .filter_map(|root| Checkout::discover(root))
    {
        let settings = context
            .settings_of::<SnapshotSettings>(&COMMIT_ON_STOP)
            .ok()
            .flatten();
        match checkrein_snapshots::save(&checkout, WHY_SAVED, &settings.unwrap_or_default().into())
        {
            Ok(saved) => {
                unsaved.extend(skipped(&checkout.root, &saved.gaps));
                names.extend(saved.is_new.then_some(saved.snapshot.name));
            }
            Err(error) => {
                let root = text::path(&checkout.root);
                context.notify_once(format!("command-guard could not save {root}: {error:#}"));
                unsaved.push(checkout.root);
            }
        }
    }
    judgement.cannot_save(&unsaved, situation);
    names
}
