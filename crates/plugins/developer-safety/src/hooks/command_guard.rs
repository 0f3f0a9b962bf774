use checkrein_guard::{History, Judge, Judgement, Situation};
use checkrein_runtime::{Action, Call, Context, FileChange, Outcome, Result, Tool};

use crate::guard_history::Past;
use crate::guard_settings::GuardSettings;
use crate::{COMMAND_GUARD, guard_verdict};

pub fn decide(context: &Context) -> Result<Outcome> {
    let Some(call) = context.event.call() else {
        return Ok(Outcome::silent());
    };
    let settings = context.settings::<GuardSettings>()?;
    let situation = settings.situation(&context.project)?;
    if context.event.hides_typed_input
        && let Tool::Shell { command, .. } = &call.tool
        && let Some(reason) = crate::typed_input::refusal(command, &situation.shell)
    {
        return Ok(Outcome::refuse(reason));
    }
    let judgement = judge(call, &situation, &Past::for_hook(context));
    guard_verdict::of(&COMMAND_GUARD, context, call, &judgement, &situation)
}

#[warn(clippy::wildcard_enum_match_arm)]
fn judge(call: &Call, situation: &Situation, history: &dyn History) -> Judgement {
    let mut judge = Judge::new(situation, history);
    match &call.tool {
        Tool::Shell { .. } => {
            for (line, language) in call.shell_lines() {
                judge.line(line, language);
            }
        }
        Tool::RemoveWorktree { discards_work } => judge.remove_own_worktree(*discards_work),
        Tool::Other => judge.other_tool(&call.name, &call.input),
        Tool::Files(changes) => {
            for change in changes {
                judge_change(&mut judge, change);
            }
        }
        Tool::Read { .. } | Tool::Agent { .. } | Tool::Skill { .. } | Tool::TaskList { .. } => {}
    }
    judge.finish()
}

fn judge_change(judge: &mut Judge, change: &FileChange) {
    let added: Vec<_> = change
        .replacements()
        .iter()
        .map(|edit| edit.new.as_str())
        .collect();
    let (path, added) = (&change.path, added.join("\n"));
    match &change.action {
        Action::Write { .. } => judge.write_file(path),
        Action::Append { content } => judge.edit_file(path, content),
        Action::Edit { .. } => judge.edit_file(path, &added),
        Action::Move { to, .. } => judge.move_file(path, to),
        Action::Delete => judge.delete_file(path),
    }
}
