use checkrein_runtime::{Context, Effect, Hook, Moment, On, Outcome, Result, Tool, ToolKind};

const HOOK: Hook = Hook {
    on: &[On::new(Moment::BeforeTool)
        .tools(&[ToolKind::Shell])
        .needs(&[Effect::Refuse])],
    ..Hook::new("my-plugin", "deploy-freeze")
};

fn decide(context: &Context) -> Result<Outcome> {
    if let Some(Tool::Shell { command, .. }) = context.event.tool()
        && command.contains("make deploy")
        && context.project.find("FREEZE").is_some()
    {
        return Ok(Outcome::refuse("Deploys are frozen. Open a pull request."));
    }
    Ok(Outcome::silent())
}

fn main() -> std::process::ExitCode {
    checkrein_runtime::run(&HOOK, decide)
}
