mod edit;
mod file;
mod own_work;
mod sweep;
mod turn;

pub use turn::failing_in;

use checkrein_runtime::{Context, FileChange, Outcome, Result, TaskKind, Tool, What};

pub fn decide(context: &Context) -> Result<Outcome> {
    match &context.event.what {
        What::Prompt { from_person, .. } => turn::start(context, *from_person),
        What::AfterTool(call, _) if matches!(call.tool, Tool::Files(_)) => {
            let written = call
                .tool
                .changes()
                .iter()
                .filter_map(FileChange::destination);
            edit::check_all(context, written)
        }
        What::AfterTool(call, _) => turn::after_command(context, &call.id),
        What::TurnEnd {
            continued,
            background,
            ..
        } => {
            let has_subagents = background.iter().any(|task| task.kind != TaskKind::Shell);
            turn::end(context, *continued, has_subagents)
        }
        // The runtime delivers what is queued.
        _ => Ok(Outcome::silent()),
    }
}
