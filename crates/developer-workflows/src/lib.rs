//! The declarations of the `developer-workflows` plugin.

use checkrein_runtime::Plugin;

pub const PLUGIN: Plugin = Plugin {
    name: "developer-workflows",
    summary: env!("CARGO_PKG_DESCRIPTION"),
    hooks: &[],
};
