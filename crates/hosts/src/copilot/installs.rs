//! Copilot runs a local marketplace's plugins in place, and a copy of any other's. Its
//! `disableAllHooks` leaves a plugin's hooks running.

use std::path::{Path, PathBuf};

use checkrein_base::jsonc::Document;
use serde_json::Value;

use super::authoring::hook_files;
use super::{LAYOUT, MANIFEST};
use crate::State;
use crate::installs::{Installs, Problem, REINSTALL};

pub(crate) fn read(installs: &mut Installs) {
    let folder = LAYOUT.own_folder().unwrap_or_default();
    for hooks in [folder.join("hooks"), installs.project.join(".github/hooks")] {
        for file in hook_files(&hooks) {
            installs.watch(file);
        }
    }
    // The weakest first.
    let files = [
        folder.join("settings.json"),
        installs.project.join(".github/copilot/settings.json"),
        installs.project.join(".github/copilot/settings.local.json"),
    ];
    let settings: Vec<_> = files.iter().flat_map(|file| Document::read(file)).collect();
    let setting = |pointer: &str| {
        let mut strongest_first = settings.iter().rev();
        strongest_first.find_map(|file| Some((&file.path, file.value.pointer(pointer)?)))
    };
    let name = installs.marketplace.name;
    let source = setting(&format!("/extraKnownMarketplaces/{name}/source/path"));
    let plugins = match source.and_then(|(_, path)| path.as_str()) {
        Some(path) => Path::new(path).join("plugins"),
        None => folder.join("installed-plugins").join(name),
    };
    for plugin in installs.marketplace.plugins {
        let id = format!("{}@{name}", plugin.name);
        let Some((file, enabled)) = setting(&format!("/enabledPlugins/{id}")) else {
            continue;
        };
        let root: PathBuf = plugins.join(plugin.name);
        // Removing a directory marketplace leaves its plugins' switches behind.
        if !root.exists() && setting(&format!("/extraKnownMarketplaces/{name}")).is_none() {
            continue;
        }
        let install = installs.found(plugin, id.clone(), root, MANIFEST);
        if *enabled != true {
            installs.add_disabled(install, &format!("run `copilot plugin enable {id}`"), file);
            continue;
        }
        if install.version.is_empty() {
            let message = format!("{id} is enabled in Copilot CLI, which has no copy of it");
            installs
                .faults
                .push(Problem::new("DAMAGED_REGISTRY", message, REINSTALL));
        } else if let Some(age) = install.age() {
            let update: &[&str] = &["copilot", "plugin", "update", &id];
            installs
                .faults
                .push(Problem::repaired_by("OUT_OF_DATE", age, &[update]));
        }
        installs.add(install);
    }
}

pub(crate) fn ask(installs: &mut Installs) {
    if installs.all.iter().all(|install| !install.enabled) || which::which("copilot").is_err() {
        return;
    }
    let said = installs
        .run(&["plugin", "list", "--json"])
        .unwrap_or_default();
    let listed: Vec<Value> = serde_json::from_str(&said).unwrap_or_default();
    let name = installs.marketplace.name;
    for install in installs.all.iter_mut().filter(|install| install.enabled) {
        let is_loaded = |entry: &Value| {
            entry["name"] == install.plugin.name
                && entry["marketplace"] == name
                && entry["enabled"] == true
        };
        if !listed.iter().any(is_loaded) {
            install.obstacle = Some(State::Broken("the host has not loaded its plugin".into()));
            let message = format!(
                "the settings enable {}, but Copilot CLI does not",
                install.id
            );
            installs.faults.push(Problem::new(
                "NOT_LOADED", message, "Run `copilot plugin list`.",
            ));
        }
    }
}
