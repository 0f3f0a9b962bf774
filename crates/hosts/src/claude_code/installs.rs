//! Claude Code's records of marketplaces and plugins, and what is wrong with them.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

use checkrein_base::jsonc::{items, string};
use checkrein_base::paths::real;
use checkrein_base::text;
use serde_json::Value;

use super::{CONTRACT, LAYOUT, MANAGED_FOLDER, MANIFEST};
use crate::installs::{Installs, Problem, REINSTALL, json};
use crate::{Hook, LAUNCHER, Plugin, State};

const DAMAGED: &str = "DAMAGED_REGISTRY";
const SWITCHES: [&str; 2] = ["disableAllHooks", "allowManagedHooksOnly"];

struct Records {
    /// The weakest first.
    settings: Vec<(PathBuf, Value)>,
    own_settings: PathBuf,
    plugins: Value,
    marketplace: Value,
}

pub(crate) fn read(installs: &mut Installs) {
    let Some(folder) = LAYOUT.own_folder() else {
        return;
    };
    let mut records = Records {
        settings: settings(&folder, &installs.project),
        own_settings: folder.join("settings.json"),
        plugins: registry(
            installs,
            &folder.join("plugins/installed_plugins.json"),
            "/plugins",
        ),
        marketplace: registry(
            installs,
            &folder.join("plugins/known_marketplaces.json"),
            "",
        ),
    };
    records.marketplace = records.marketplace[installs.marketplace.name].clone();
    if installs.faults.is_empty() {
        for plugin in installs.marketplace.plugins {
            records.add(plugin, installs);
        }
    }
    for key in SWITCHES {
        if let Some((file, Value::Bool(true))) = records.setting(&format!("/{key}")) {
            installs.switch_off(key, file);
        }
    }
    for (file, settings) in records.settings {
        find_doubled_hooks(installs, &file, &settings);
        let keys = ["hooks", SWITCHES[0], SWITCHES[1], "enabledPlugins"];
        let watched = keys.map(|key| &settings[key]);
        let is_set = watched.iter().any(|value| !value.is_null());
        let watched = is_set.then(|| watched.map(Value::to_string).concat());
        installs.settings.push((file, watched.unwrap_or_default()));
    }
}

fn settings(folder: &Path, project: &Path) -> Vec<(PathBuf, Value)> {
    let files = [
        folder.join("settings.json"),
        project.join(".claude/settings.json"),
        project.join(".claude/settings.local.json"),
        Path::new(MANAGED_FOLDER).join("managed-settings.json"),
    ];
    let mut all: Vec<(PathBuf, Value)> = Vec::new();
    for file in files.into_iter().filter(|file| file.is_file()) {
        // In the home directory, the project's file is the user's own.
        if all.iter().all(|(known, _)| real(known) != real(&file)) {
            let settings = json(&file);
            all.push((file, settings));
        }
    }
    all
}

fn registry(installs: &mut Installs, file: &Path, pointer: &str) -> Value {
    let table = json(file).pointer(pointer).cloned().unwrap_or_default();
    if !table.is_object() && file.exists() {
        let remedy = "Move that file aside, and run `checkrein doctor --fix`. Other plugins may need installing again.";
        installs.faults.push(Problem::new(
            DAMAGED,
            format!("{} is damaged", text::path(file)),
            remedy,
        ));
    }
    table
}

impl Records {
    /// The value that holds, and its file.
    fn setting(&self, pointer: &str) -> Option<(&Path, &Value)> {
        let mut strongest_first = self.settings.iter().rev();
        strongest_first
            .find_map(|(file, settings)| Some((file.as_path(), settings.pointer(pointer)?)))
    }

    fn add(&self, plugin: &'static Plugin, installs: &mut Installs) {
        let name = installs.marketplace.name;
        let id = format!("{}@{name}", plugin.name);
        let setting = self.setting(&format!("/enabledPlugins/{id}"));
        let enabled = setting.is_some_and(|(_, value)| *value == true);
        let applies = |entry: &&Value| {
            let only_in = entry["projectPath"].as_str();
            only_in.is_none_or(|path| real(&installs.project).starts_with(real(path.as_ref())))
        };
        let entry = items(&self.plugins[&id]).iter().rfind(applies);
        let scope = entry
            .and_then(|entry| entry["scope"].as_str())
            .unwrap_or("user");
        let reinstall: &[&str] = &["claude", "plugin", "install", &id, "--scope", scope];
        // A team's settings enable plugins that each person has yet to install.
        if entry.is_none() && setting.is_some_and(|(file, _)| file != self.own_settings) {
            return;
        }
        if self.marketplace.is_null() && (enabled || entry.is_some()) {
            return self.report_lost_marketplace(installs);
        }
        let Some(entry) = entry else {
            if enabled {
                let message =
                    format!("{id} is enabled, but the host's registry has no record of it");
                installs
                    .faults
                    .push(Problem::repaired_by(DAMAGED, message, &[reinstall]));
            }
            return;
        };
        // A directory marketplace runs in place, and its cached copy is not used.
        let is_in_place = self.marketplace["source"]["source"] == "directory";
        let root = if is_in_place {
            let location = string(&self.marketplace["installLocation"]);
            Path::new(&location).join("plugins").join(plugin.name)
        } else {
            string(&entry["installPath"]).into()
        };
        let install = installs.found(plugin, id.clone(), root, MANIFEST);
        if !enabled {
            let file = setting.map_or(self.own_settings.as_path(), |(file, _)| file);
            return installs.add_disabled(
                install,
                &format!("run `claude plugin enable {id}`"),
                file,
            );
        }
        if install.version.is_empty() {
            let message = format!(
                "{id} is registered at {}, and is not there",
                text::path(&install.root)
            );
            installs.faults.push(if is_in_place {
                Problem::new(DAMAGED, message, REINSTALL)
            } else {
                Problem::repaired_by(DAMAGED, message, &[reinstall])
            });
        } else if let Some(age) = install.age().filter(|_| !is_in_place) {
            let commands: [&[&str]; 2] = [
                &["claude", "plugin", "marketplace", "update", name],
                &["claude", "plugin", "update", &id, "--scope", scope],
            ];
            installs
                .faults
                .push(Problem::repaired_by("OUT_OF_DATE", age, &commands));
        }
        installs.add(install);
    }

    /// Only the person's own settings may say where to get it again: a project's could name anything.
    fn report_lost_marketplace(&self, installs: &mut Installs) {
        let name = installs.marketplace.name;
        let message = format!("the host has lost the {name} marketplace");
        if installs.faults.iter().any(|fault| fault.message == message) {
            return;
        }
        let source = &json(&self.own_settings)["extraKnownMarketplaces"][name]["source"];
        let branch = source["ref"].as_str().map(|branch| format!("#{branch}"));
        let address = ["path", "url", "repo"]
            .into_iter()
            .find_map(|key| source[key].as_str());
        installs.faults.push(match address {
            Some(address) => {
                let address = address.to_owned() + &branch.unwrap_or_default();
                let add: &[&str] = &["claude", "plugin", "marketplace", "add", &address];
                Problem::repaired_by(DAMAGED, message, &[add])
            }
            None => Problem::new(DAMAGED, message, REINSTALL),
        });
    }
}

fn find_doubled_hooks(installs: &mut Installs, file: &Path, settings: &Value) {
    let events = settings["hooks"].as_object().into_iter().flatten();
    let groups = events.flat_map(|(_, groups)| items(groups));
    let handlers: Vec<_> = groups.flat_map(|group| items(&group["hooks"])).collect();
    for install in installs.all.iter().filter(|install| install.enabled) {
        for hook in install.hooks() {
            if handlers.iter().any(|handler| runs(handler, hook)) {
                let (name, id, file) = (hook.name, &install.id, text::path(file));
                let message =
                    format!("{name} is registered by {id} and by {file}, so it fires twice");
                installs.faults.push(Problem::new(
                    "REGISTERED_TWICE", message, "Remove it from that file.",
                ));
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
    let is_binary = |word: &String| Path::new(word).ends_with(format!("{}{EXE_SUFFIX}", hook.name));
    match words.as_slice() {
        [launcher, name, ..] if launcher.ends_with(LAUNCHER) => name == hook.name,
        words => words.first().is_some_and(is_binary),
    }
}

pub(crate) fn ask(installs: &mut Installs) {
    if installs.all.iter().all(|install| !install.enabled) || which::which("claude").is_err() {
        return;
    }
    let said = installs.run(&["plugin", "list", "--json"]);
    let listed = match said.and_then(|said| Ok(serde_json::from_str::<Vec<Value>>(&said)?)) {
        Ok(listed) => listed,
        Err(error) => {
            let message = format!("Claude Code does not say what it has loaded: {error:#}");
            return installs
                .faults
                .push(Problem::new("NOT_LOADED", message, "Run `claude doctor`."));
        }
    };
    let mut report = |message: String, remedy: &str| {
        installs
            .faults
            .push(Problem::new("NOT_LOADED", message, remedy));
    };
    let not_loaded = || Some(State::Broken("the host has not loaded its plugin".into()));
    let mut skipped = Vec::new();
    for install in installs.all.iter_mut().filter(|install| install.enabled) {
        let id = install.id.clone();
        let entries: Vec<_> = listed.iter().filter(|entry| entry["id"] == id).collect();
        if !entries.is_empty() && entries.iter().all(|entry| entry["enabled"] == false) {
            install.obstacle = not_loaded();
            skipped.push(id.clone());
        }
        for error in entries.iter().flat_map(|entry| items(&entry["errors"])) {
            let error = error.as_str().map_or_else(|| error.to_string(), Into::into);
            let dense: String = error.split_whitespace().collect();
            let mut recent = CONTRACT.events.iter().filter(|event| event.is_recent);
            // Such an event has a file of its own, so the plugin's other hooks still run.
            match recent.find(|event| dense.contains(&format!(r#"["hooks","{}"]"#, event.name))) {
                Some(event) => report(
                    format!(
                        "this Claude Code lacks the event {}, so {id} does not see it ({})",
                        event.name, event.fires
                    ),
                    "Update Claude Code.",
                ),
                None => {
                    install.obstacle = not_loaded();
                    report(
                        format!("Claude Code has not loaded all of {id}: {error:.300}"),
                        "Update Claude Code. If that does not help, install the plugin again.",
                    );
                }
            }
        }
    }
    if !skipped.is_empty() {
        report(
            format!(
                "the settings enable {}, but Claude Code does not, so those hooks never run",
                text::list(skipped, 5)
            ),
            "It skips a settings file for one invalid value. `claude doctor` names that value.",
        );
    }
}
