//! The `hook-authoring` plugin: reading hook files, judging them, and firing hooks as a host would.

mod command_line;
pub mod fire;
pub mod hooks;
pub mod lint;
pub mod manual;
pub mod mcp;
pub mod recipes;

use checkrein_runtime::Effect::TellModel;
use checkrein_runtime::{Hook, Moment, On, Plugin, ToolKind};

pub use checkrein_hosts::Dialect;
pub use checkrein_hosts::authoring::{Finding, Place, answer, codes, event, hooks_file};

const NAME: &str = "hook-authoring";

pub const PLUGIN: Plugin = Plugin {
    name: NAME,
    summary: env!("CARGO_PKG_DESCRIPTION"),
    hooks: &[&SETTINGS_LINT],
};

pub const SETTINGS_LINT: Hook = Hook {
    summary: "Tells the agent at once when its edit breaks a hooks file",
    on: &[
        On::new(Moment::BeforeModel).needs(&[TellModel]),
        On::new(Moment::AfterTool).tools(&[ToolKind::Write, ToolKind::Edit]),
    ],
    ..Hook::new(NAME, "settings-lint")
};
