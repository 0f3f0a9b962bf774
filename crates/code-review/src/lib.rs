//! The declarations of the `code-review` plugin.

use checkrein_runtime::Plugin;

pub const PLUGIN: Plugin = Plugin {
    name: "code-review",
    summary: env!("CARGO_PKG_DESCRIPTION"),
    hooks: &[],
};
