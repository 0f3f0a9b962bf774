//! The `project-checks` plugin: which commands suit a file, and running them on it alone.
//!
//! [`OptIn`] finds the settings that have consent, [`Plan`] works out the commands by reading files,
//! and [`run::check`] is the only place that starts one of the project's programs.

mod command_line;
pub mod config;
mod detect;
mod imports;
mod opt_in;
mod plan;
pub mod run;
mod step;
mod template;

use checkrein_runtime::Effect::{KeepGoing, TellModel};
use checkrein_runtime::{Hook, Moment, On, Plugin, ToolKind};

pub use opt_in::{Found, OptIn};
pub use plan::{Occasion, Plan};
pub use step::Step;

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
        On::new(Moment::AfterTool).tools(&[ToolKind::Write, ToolKind::Edit]),
        On::new(Moment::TurnEnd).needs(&[KeepGoing]),
    ],
    timeout_seconds: config::LONGEST_TIMEOUT + 60,
    ..Hook::new(NAME, NAME)
};
