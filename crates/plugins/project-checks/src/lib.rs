//! The `project-checks` plugin: which commands suit a file, and running them on it alone.
//!
//! [`OptIn`] finds the settings that have consent, [`Plan`] works out the commands by reading files,
//! and [`run::check`] is the only place that starts one of the project's programs.

mod command_line;
pub mod config;
mod detect;
pub mod hooks;
mod imports;
mod lines;
mod opt_in;
mod plan;
pub mod run;
pub mod setup;
mod step;
mod still_failing;
mod template;

use std::path::Path;

use checkrein_runtime::Effect::{KeepGoing, TellModel};
use checkrein_runtime::{Hook, Moment, On, Plugin, State, ToolKind, trust};

pub use hooks::project_checks::failing_in;
pub use opt_in::{Found, OptIn};
pub use plan::{Occasion, Plan};
pub use step::Step;
pub use still_failing::StillFailing;

const NAME: &str = "project-checks";

pub const PLUGIN: Plugin = Plugin {
    name: NAME,
    summary: env!("CARGO_PKG_DESCRIPTION"),
    hooks: &[&PROJECT_CHECKS],
};

pub const PROJECT_CHECKS: Hook = Hook {
    summary: "Runs the project's formatter or linter on each changed file, once .claude/project-checks.json exists",
    on: &[
        On::new(Moment::Prompt),
        On::new(Moment::BeforeModel).needs(&[TellModel]),
        On::new(Moment::AfterTool).tools(&[ToolKind::Write, ToolKind::Edit, ToolKind::Shell]),
        On::new(Moment::ToolFailed).tools(&[ToolKind::Shell]),
        On::new(Moment::TurnEnd).needs(&[KeepGoing]),
    ],
    timeout_seconds: config::LONGEST_TIMEOUT + 60,
    state,
    ..Hook::new(NAME, NAME)
};

fn state(directory: &Path) -> State {
    match OptIn::find(directory, trust::has_consent) {
        Ok(Some(_)) => State::On,
        Err(error) => State::Broken(format!("{error:#}")),
        Ok(None) => State::Off(match Found::all(directory).first() {
            None => format!("create {} with `checkrein init`", config::FILE),
            Some(found) if !trust::has_consent(&found.file) => trust::remedy(&found.file),
            Some(_) => format!("remove \"enabled\": false from {}", config::FILE),
        }),
    }
}
