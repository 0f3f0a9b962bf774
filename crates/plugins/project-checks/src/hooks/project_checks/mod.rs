mod baseline;
mod edit;
mod file;
mod sweep;
mod turn;

use checkrein_runtime::{Context, Outcome, Result, What};

pub fn decide(context: &Context) -> Result<Outcome> {
    match &context.event.what {
        What::Prompt { from_person, .. } => turn::start(context, *from_person),
        What::AfterTool(call, _) => match call.tool.changed_path() {
            Some(path) => edit::check(context, path),
            None => Ok(Outcome::silent()),
        },
        What::TurnEnd {
            continued,
            background_work,
            ..
        } => turn::end(context, *continued, *background_work),
        // The runtime delivers what is queued.
        _ => Ok(Outcome::silent()),
    }
}
