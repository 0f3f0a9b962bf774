use std::borrow::Cow;

use checkrein_guard::Situation;
use checkrein_guard::secrets::{Files, Known, SecretJudge};
use checkrein_runtime::{
    Action, Call, Context, Deed, Effect, Language, Outcome, Result, Tool, ToolResult, What,
};

use crate::known_secrets::{deeper_files, known, note_deeper_files};
use crate::secret_settings::SecretSettings;
use crate::{SECRET_GUARD, guard_situation, guard_verdict};

pub fn decide(context: &Context) -> Result<Outcome> {
    let files = context
        .settings::<SecretSettings>()?
        .files(context.project.root());
    let situation = guard_situation::of(&context.project)?;
    Ok(match &context.event.what {
        What::BeforeTool(call) => judge(context, call, &files, &situation),
        What::AfterTool(_, result) => mask(context, result, &known(&files, &situation)),
        _ if context.is_rehearsal() || files.root == situation.shell.home => Outcome::silent(),
        _ => note_deeper_files(&files).map(|()| Outcome::silent())?,
    })
}

#[warn(clippy::wildcard_enum_match_arm)]
fn judge(context: &Context, call: &Call, files: &Files, situation: &Situation) -> Outcome {
    let deeper_files = || deeper_files(files, situation);
    let mut judge = SecretJudge::new(situation, files, &deeper_files);
    match &call.tool {
        Tool::Shell {
            command,
            other_reading,
            language,
            ..
        } => {
            for line in [command].into_iter().chain(other_reading) {
                match language {
                    Language::Bash => judge.command(line),
                    Language::PowerShell => judge.powershell(line),
                }
            }
        }
        Tool::Read { path } => judge.read_file(path),
        Tool::Files(changes) => {
            for change in changes {
                let path = change.destination().unwrap_or(&change.path);
                if let Action::Write { content } | Action::Append { content } = &change.action {
                    judge.write_file(path, content);
                }
                for replacement in change.replacements() {
                    judge.write_file(path, &replacement.new);
                }
            }
        }
        Tool::Other => judge.other_tool(&call.name, &call.input),
        Tool::RemoveWorktree { .. }
        | Tool::Agent { .. }
        | Tool::Skill { .. }
        | Tool::TaskList { .. } => {}
    }
    guard_verdict::of(&SECRET_GUARD, context, call, &judge.finish(), situation)
}

fn mask(context: &Context, result: &ToolResult, known: &Known) -> Outcome {
    if !context.can(Effect::ReplaceOutput) {
        if let Cow::Borrowed(_) = known.mask(&result.output) {
            return Outcome::silent();
        }
        let warning = "a command that failed printed a secret, and the host does not let a hook mask that. The model has seen it.";
        return Outcome::silent()
            .tell_user(format!("checkrein: {warning}"))
            .record(Deed::Leaked, warning);
    }
    let Some(output) = result.rewritten(&|text| known.mask(text)) else {
        return Outcome::silent();
    };
    let mut outcome = Outcome::silent().record(Deed::Masked, "a secret in a call's result");
    if context
        .session()
        .is_ok_and(|session| session.first_time("told of masks").unwrap_or(true))
    {
        outcome = outcome.tell_model("checkrein shows you secrets as [masked:NAME]. Files and programs have the real values.");
    }
    Outcome {
        output: Some(output),
        ..outcome
    }
}
