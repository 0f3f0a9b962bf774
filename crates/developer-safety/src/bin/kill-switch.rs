use std::process::ExitCode;

use checkrein_developer_safety::KILL_SWITCH;
use checkrein_runtime::{Context, Outcome, Result, text};
use serde_json::json;

fn main() -> ExitCode {
    checkrein_runtime::run(&KILL_SWITCH, decide)
}

fn decide(context: &Context) -> Result<Outcome> {
    Ok(match context.halt() {
        Some(halt) => Outcome::halt(halt.to_string())
            .record(
                "halted",
                halt.reason().unwrap_or_else(|| text::path(&halt.file)),
            )
            // `checkrein resume --all` finds halted projects by this.
            .details(json!({"file": halt.file.to_string_lossy()})),
        None => Outcome::silent(),
    })
}
