mod baseline;
mod edit;
mod file;
mod sweep;
mod turn;

use checkrein_runtime::{Context, FileChange, Outcome, Result, What};

pub fn decide(context: &Context) -> Result<Outcome> {
    match &context.event.what {
        What::Prompt { from_person, .. } => turn::start(context, *from_person),
        What::AfterTool(call, _) => {
            let written = call
                .tool
                .changes()
                .iter()
                .filter_map(FileChange::destination);
            let outcomes: Result<Vec<_>> = written.map(|path| edit::check(context, path)).collect();
            Ok(outcomes?
                .into_iter()
                .reduce(Outcome::and)
                .unwrap_or_default())
        }
        What::TurnEnd {
            continued,
            background,
            ..
        } => turn::end(context, *continued, !background.is_empty()),
        // The runtime delivers what is queued.
        _ => Ok(Outcome::silent()),
    }
}
