//! The list of plugins, and the files that are generated from their declarations.

pub mod generated;
mod schema;

use std::env::consts::EXE_SUFFIX;
use std::path::PathBuf;

use anyhow::{Context, Result};
use checkrein_base::text;
use checkrein_hosts::installs::Marketplace;
use checkrein_runtime::{Hook, Plugin, VERSION};

pub const NAME: &str = "checkrein";

pub const PLUGINS: &[Plugin] = &[
    checkrein_developer_safety::PLUGIN,
    checkrein_project_checks::PLUGIN,
    checkrein_code_review::PLUGIN,
    checkrein_developer_workflows::PLUGIN,
    checkrein_hook_authoring::PLUGIN,
];

pub const MARKETPLACE: Marketplace = Marketplace {
    name: NAME,
    plugins: PLUGINS,
};

/// Every hook, in the declared order.
pub fn hooks() -> impl Iterator<Item = &'static Hook> {
    PLUGINS.iter().flat_map(|plugin| plugin.hooks).copied()
}

/// The name of the folder that holds `plugin`'s binaries. It changes with the plugin's manifests, so
/// that between two releases, too, binaries never run under manifests that are newer than they are.
pub fn build(plugin: &Plugin) -> String {
    let manifests = generated::manifests(plugin);
    let content: String = manifests.iter().map(|file| file.content.as_str()).collect();
    format!("{VERSION}-{:.8}", text::digest(content))
}

/// The binary called `name` that was built with the running program: beside it, or in the same place
/// in another plugin.
pub fn binary(name: &str) -> Result<PathBuf> {
    let own = std::env::current_exe()?;
    let file = format!("{name}{EXE_SUFFIX}");
    let in_plugins = PLUGINS.iter().filter_map(|plugin| {
        let folder = own.ancestors().nth(4)?.join(plugin.name);
        Some(folder.join("libexec").join(build(plugin)).join(&file))
    });
    let mut candidates = [own.with_file_name(&file)].into_iter().chain(in_plugins);
    candidates.find(|binary| binary.is_file()).with_context(|| {
        format!("the {name} binary of checkrein {VERSION} is missing; run scripts/build")
    })
}
