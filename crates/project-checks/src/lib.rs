//! The declarations of the `project-checks` plugin.

use checkrein_runtime::Plugin;

pub const PLUGIN: Plugin = Plugin {
    name: "project-checks",
    summary: env!("CARGO_PKG_DESCRIPTION"),
    hooks: &[],
};
