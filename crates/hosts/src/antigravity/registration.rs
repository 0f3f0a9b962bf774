//! Antigravity takes one folder for each plugin. Its app and IDE have no command, and read a folder
//! of plugins.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use checkrein_base::text;

use super::{LAYOUT, MANIFEST};
use crate::installs::Marketplace;
use crate::registration::Step;
use crate::{Dialect, Plugin};

const FOR_OTHER_HOSTS: &[&str] = &[".claude-plugin", ".codex-plugin", ".plugin", "hooks/*.json"];

pub(crate) fn has_app() -> bool {
    config().is_dir()
}

pub(crate) fn install(marketplace: Marketplace, root: &Path) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    for plugin in marketplace.plugins {
        let from = root.join("plugins").join(plugin.name);
        if !from.join(MANIFEST).is_file() {
            continue;
        }
        let copy = |to| Step::Copy {
            from,
            to,
            without: FOR_OTHER_HOSTS,
        };
        if Dialect::Antigravity.has_program() {
            let staged = root.with_file_name("antigravity").join(plugin.name);
            let install = Step::run(&["plugin", "install", &staged.to_string_lossy()]);
            steps.extend([
                copy(staged),
                install,
                Step::run(&["plugin", "enable", plugin.name]),
            ]);
        } else {
            let folder = folder_of(plugin);
            ensure!(
                is_installed(plugin) || !folder.exists(),
                "{} is another plugin of the same name",
                text::path(&folder)
            );
            steps.push(copy(folder));
        }
    }
    Ok(steps)
}

pub(crate) fn uninstall(marketplace: Marketplace) -> Vec<Step> {
    let remove = |plugin: &Plugin| {
        if Dialect::Antigravity.has_program() {
            Step::run(&["plugin", "uninstall", plugin.name])
        } else {
            Step::Remove(folder_of(plugin))
        }
    };
    let plugins = marketplace.plugins.iter();
    plugins
        .filter(|plugin| is_installed(plugin))
        .map(remove)
        .collect()
}

fn is_installed(plugin: &Plugin) -> bool {
    folder_of(plugin).join("bin/checkrein").is_file()
}

fn folder_of(plugin: &Plugin) -> PathBuf {
    config().join("plugins").join(plugin.name)
}

fn config() -> PathBuf {
    LAYOUT.own_folder().unwrap_or_default().join("config")
}
