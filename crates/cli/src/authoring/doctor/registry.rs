//! Claude Code's records of marketplaces and plugins, and what is wrong with them.

use std::env::consts::EXE_SUFFIX;
use std::path::Path;

use checkrein_base::jsonc::{items, string};
use checkrein_base::paths::real;
use checkrein_base::text;
use checkrein_hook_authoring::{Dialect, hooks_file};
use checkrein_hosts::LAUNCHER;
use checkrein_marketplace::{NAME, PLUGINS};
use checkrein_runtime::{Hook, Plugin, VERSION};
use serde_json::Value;

use super::Problem;
use super::install::Install;
use super::installs::{Installs, is_older, json};

const MANAGED_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else if cfg!(windows) {
    r"C:\Program Files\ClaudeCode\managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};

impl Installs {
    pub fn of_claude_code(project: &Path) -> Self {
        let mut installs = Self::default();
        let Some(folder) = hooks_file::user_folder() else {
            return installs;
        };
        let files = [
            folder.join("settings.json"),
            project.join(".claude/settings.json"),
            project.join(".claude/settings.local.json"),
            MANAGED_SETTINGS.into(),
        ];
        for file in files.into_iter().filter(|it| it.is_file()) {
            // In the home directory, the project's file is the user's own.
            if installs
                .settings
                .iter()
                .all(|(known, _)| real(known) != real(&file))
            {
                installs
                    .settings
                    .push((file.clone(), json(&file).unwrap_or_default()));
            }
        }
        let registry =
            installs.registry(&folder.join("plugins/installed_plugins.json"), "/plugins");
        let markets = installs.registry(&folder.join("plugins/known_marketplaces.json"), "");
        if installs.problems.is_empty() {
            for plugin in PLUGINS {
                installs.claude_code_plugin(plugin, project, &registry, &markets[NAME]);
            }
        }
        installs.hooks_also_in_settings();
        installs
    }

    fn registry(&mut self, file: &Path, pointer: &str) -> Value {
        let table = json(file)
            .and_then(|it| it.pointer(pointer).cloned())
            .filter(Value::is_object);
        if table.is_none() && file.exists() {
            let remedy = "Move that file aside, and run `checkrein doctor --fix`. Other plugins may need installing again.";
            self.problems.push(Problem::new(
                "DAMAGED_REGISTRY",
                format!("{} is damaged", text::path(file)),
                remedy,
            ));
        }
        table.unwrap_or_default()
    }

    fn claude_code_plugin(
        &mut self,
        plugin: &'static Plugin,
        project: &Path,
        registry: &Value,
        market: &Value,
    ) {
        let id = format!("{}@{NAME}", plugin.name);
        let enabled = self
            .setting(&format!("/enabledPlugins/{id}"))
            .is_some_and(|(_, it)| *it == true);
        let applies = |entry: &&Value| {
            entry["projectPath"]
                .as_str()
                .is_none_or(|it| real(project).starts_with(real(it.as_ref())))
        };
        let entry = registry[&id]
            .as_array()
            .and_then(|entries| entries.iter().rfind(applies));
        let scope = entry.and_then(|it| it["scope"].as_str()).unwrap_or("user");
        let install: &[&str] = &["plugin", "install", &id, "--scope", scope];
        if market.is_null() && (enabled || entry.is_some()) {
            return self.lost_marketplace();
        }
        // A directory marketplace runs in place, and its cached copy is not used.
        let in_place = (market["source"]["source"] == "directory").then(|| {
            Path::new(&string(&market["installLocation"]))
                .join("plugins")
                .join(plugin.name)
        });
        let Some(entry) = entry else {
            let message = format!("{id} is enabled, but the host's registry has no record of it");
            return self.problems.extend(
                enabled.then(|| Problem::repaired_by("DAMAGED_REGISTRY", message, &[install])),
            );
        };
        let root = in_place
            .clone()
            .unwrap_or_else(|| string(&entry["installPath"]).into());
        let version =
            string(&json(&root.join(".claude-plugin/plugin.json")).unwrap_or_default()["version"]);
        if enabled && version.is_empty() {
            let message = format!(
                "{id} is registered at {}, and is not there",
                text::path(&root)
            );
            self.problems.push(match in_place {
                Some(_) => Problem::new(
                    "DAMAGED_REGISTRY",
                    message,
                    "Run scripts/install from where the clone is now.",
                ),
                None => Problem::repaired_by("DAMAGED_REGISTRY", message, &[install]),
            });
        } else if enabled && is_older(&version) && in_place.is_none() {
            let commands: [&[&str]; 2] = [
                &["plugin", "marketplace", "update", NAME],
                &["plugin", "update", &id, "--scope", scope],
            ];
            self.problems.push(Problem::repaired_by(
                "OUT_OF_DATE",
                format!("{id} is at {version}, and checkrein at {VERSION}"),
                &commands,
            ));
        }
        self.add(Install {
            plugin,
            dialect: Dialect::ClaudeCode,
            id,
            version,
            enabled,
            root,
        });
    }

    /// Only the person's own settings may say where to get it again: a project's could name anything.
    fn lost_marketplace(&mut self) {
        let message = format!("the host has lost the {NAME} marketplace");
        let own = hooks_file::user_folder()
            .and_then(|it| json(&it.join("settings.json")))
            .unwrap_or_default();
        let source = &own["extraKnownMarketplaces"][NAME]["source"];
        let address = ["path", "url", "repo"]
            .into_iter()
            .find_map(|key| source[key].as_str());
        let address = address.map(|it| {
            source["ref"]
                .as_str()
                .map_or(it.into(), |branch| format!("{it}#{branch}"))
        });
        if self.problems.iter().all(|it| it.message != message) {
            self.problems.push(match address {
                Some(address) => Problem::repaired_by(
                    "DAMAGED_REGISTRY",
                    message,
                    &[&["plugin", "marketplace", "add", &address]],
                ),
                None => Problem::new(
                    "DAMAGED_REGISTRY",
                    message,
                    "Run scripts/install from a clone.",
                ),
            });
        }
    }

    fn hooks_also_in_settings(&mut self) {
        for (file, settings) in &self.settings {
            let groups = settings["hooks"]
                .as_object()
                .into_iter()
                .flat_map(|it| it.values())
                .flat_map(items);
            let handlers: Vec<_> = groups.flat_map(|group| items(&group["hooks"])).collect();
            for install in self.all.iter().filter(|it| it.enabled) {
                for hook in install
                    .hooks()
                    .filter(|hook| handlers.iter().any(|it| runs(it, hook)))
                {
                    let message = format!(
                        "{} is registered by {} and by {}, so it fires twice",
                        hook.name,
                        install.id,
                        text::path(file)
                    );
                    self.problems.push(Problem::new(
                        "REGISTERED_TWICE", message, "Remove it from that file.",
                    ));
                }
            }
        }
    }
}

/// Whether a handler starts `hook`'s binary, by itself or through a launcher.
fn runs(handler: &Value, hook: &Hook) -> bool {
    let command = string(&handler["command"]);
    let words = match handler["args"].as_array() {
        Some(arguments) => [command]
            .into_iter()
            .chain(arguments.iter().map(string))
            .collect(),
        None => shlex::split(&command).unwrap_or_default(),
    };
    let is_it = |word: &String| Path::new(word).ends_with(format!("{}{EXE_SUFFIX}", hook.name));
    match words.as_slice() {
        [launcher, name, ..] if launcher.ends_with(LAUNCHER) => name == hook.name,
        words => words.first().is_some_and(is_it),
    }
}
