//! The declarations of the `hook-authoring` plugin.

use checkrein_runtime::Plugin;

pub const PLUGIN: Plugin = Plugin {
    name: "hook-authoring",
    summary: env!("CARGO_PKG_DESCRIPTION"),
    hooks: &[],
};
