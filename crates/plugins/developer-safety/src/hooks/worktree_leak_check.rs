use checkrein_base::text;
use checkrein_runtime::{Context, Deed, Effect, Outcome, Result, Status, What};

use crate::leaks::{self, Leak};

pub fn decide(context: &Context) -> Result<Outcome> {
    let outcome = match &context.event.what {
        What::SubagentStart => leaks::begin(context).map(|()| None)?,
        What::AfterTool(call, result) => {
            leaks::call_ends(
                context,
                call,
                result.duration.unwrap_or_default(),
                result.status == Status::Running,
            )?;
            None
        }
        What::SubagentEnd { .. } => leaks::end(context)?
            .map(|leak| report(context, &leak))
            .transpose()?,
        What::TurnEnd { .. } => {
            leaks::take_for_parent(context, Effect::KeepGoing)?.map(Outcome::keep_going)
        }
        _ => leaks::take_for_parent(context, Effect::TellModel)?
            .map(|reports| Outcome::silent().tell_model(reports)),
    };
    Ok(outcome.unwrap_or_default())
}

fn report(context: &Context, leak: &Leak) -> Result<Outcome> {
    let report = describe(leak);
    leaks::hold_for_parent(context, &report)?;
    Ok(Outcome::silent()
        .tell_user(format!("checkrein: {report}"))
        .record(Deed::Leaked, report))
}

fn describe(leak: &Leak) -> String {
    let mut report = format!(
        "The main checkout {} changed while a subagent with its own worktree was running a command.",
        text::path(&leak.main)
    );
    if !leak.files.is_empty() {
        let names = leak
            .files
            .iter()
            .map(|file| text::path(file.strip_prefix(&leak.main).unwrap_or(file)));
        report += &format!(" Changed: {}.", text::list(names, 20));
    }
    if let Some((from, to)) = &leak.head {
        report += &format!(" HEAD moved from {from} to {to}.");
    }
    report
}
