use checkrein_runtime::{Context, Effect, Hook, Moment, On, Outcome, Result, Tool, ToolKind};
use chrono::{Datelike, Local, Weekday};

const HOOK: Hook = Hook {
    on: &[On::new(Moment::BeforeTool)
        .tools(&[ToolKind::Shell])
        .needs(&[Effect::Refuse])],
    ..Hook::new("my-plugin", "no-friday-deploys")
};

fn decide(context: &Context) -> Result<Outcome> {
    let Some(Tool::Shell { command, .. }) = context.event.tool() else {
        return Ok(Outcome::silent());
    };
    if command.contains("make deploy") && Local::now().weekday() == Weekday::Fri {
        return Ok(Outcome::refuse(
            "No deploys on a Friday. Open a pull request.",
        ));
    }
    Ok(Outcome::silent())
}

fn main() -> std::process::ExitCode {
    checkrein_runtime::run(&HOOK, decide)
}
