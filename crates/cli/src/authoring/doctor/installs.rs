//! Which of our plugins each host has, from the host's own files. This starts no process.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

use checkrein_hook_authoring::{Dialect, hooks_file};
use checkrein_marketplace::{NAME, PLUGINS};
use checkrein_runtime::hosts::{self, LAUNCHER};
use checkrein_runtime::project::{Project, real};
use checkrein_runtime::{Hook, Plugin, VERSION, dirs, text};
use serde_json::Value;

use super::Problem;

const MANAGED_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else if cfg!(windows) {
    r"C:\Program Files\ClaudeCode\managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};

pub struct Install {
    pub plugin: &'static Plugin,
    pub dialect: Dialect,
    /// The host's name for it.
    pub id: String,
    pub version: String,
    pub enabled: bool,
    /// The folder that the host runs it from.
    pub root: PathBuf,
}

#[derive(Default)]
pub struct Installs {
    pub all: Vec<Install>,
    /// Claude Code's settings files, the weakest first.
    pub settings: Vec<(PathBuf, Value)>,
    /// What is broken, as opposed to switched off.
    pub problems: Vec<Problem>,
}

impl Installs {
    pub fn read(project: &Project) -> Self {
        let launched_in = project.find(".claude").filter(|it| it.is_dir());
        let mut installs = Self::of_claude_code(
            launched_in
                .as_deref()
                .and_then(Path::parent)
                .unwrap_or(project.root()),
        );
        let global = std::env::home_dir().map(|home| home.join(".gemini/config/plugins"));
        for folder in global
            .into_iter()
            .chain([project.root().join(".agents/plugins")])
        {
            for plugin in PLUGINS {
                let root = folder.join(plugin.name);
                if root.join("bin/checkrein").exists() {
                    let version = string(
                        &json(&root.join(".antigravity-plugin/plugin.json")).unwrap_or_default()["version"],
                    );
                    installs.add(Install {
                        plugin,
                        dialect: Dialect::Antigravity,
                        id: plugin.name.into(),
                        version,
                        enabled: true,
                        root,
                    });
                }
            }
        }
        installs
    }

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

    /// What the person, or a project, has switched off.
    pub fn choices(&self) -> Vec<Problem> {
        let disabled = self.all.iter().filter(|it| !it.enabled).map(|it| {
            let remedy = match self.setting(&format!("/enabledPlugins/{}", it.id)) {
                Some((file, _)) => format!(
                    "If that was not your choice, run `claude plugin enable {}`. It is set in {}.",
                    it.id,
                    text::path(file)
                ),
                None => format!(
                    "Run `claude plugin enable {}`, and check that the settings file is valid.",
                    it.id
                ),
            };
            Problem::new(
                "PLUGIN_DISABLED",
                format!("{} is installed, but disabled", it.id),
                remedy,
            )
        });
        let switches = ["disableAllHooks", "allowManagedHooksOnly"]
            .into_iter()
            .filter_map(|key| {
                let (file, _) = self
                    .setting(&format!("/{key}"))
                    .filter(|(_, value)| **value == true)?;
                let message = format!(
                    "{key} is set in {}, so none of our hooks runs",
                    text::path(file)
                );
                Some(Problem::new(
                    "HOOKS_DISABLED",
                    message,
                    format!("Remove {key} from that file."),
                ))
            });
        switches.chain(disabled).collect()
    }

    /// The value that holds, and its file.
    fn setting(&self, pointer: &str) -> Option<(&Path, &Value)> {
        (self.settings.iter().rev())
            .find_map(|(file, settings)| Some((file.as_path(), settings.pointer(pointer)?)))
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

    fn add(&mut self, install: Install) {
        let (id, root) = (&install.id, text::path(&install.root));
        if self
            .all
            .iter()
            .any(|it| it.id == *id && it.root != install.root)
        {
            self.problems.push(Problem::new(
                "REGISTERED_TWICE",
                format!("{id} is installed twice, so its hooks fire twice"),
                format!("Remove {root}."),
            ));
        }
        if install.dialect == Dialect::Antigravity && is_older(&install.version) {
            let message = format!(
                "{id} is at {} in Antigravity, and checkrein at {VERSION}",
                install.version
            );
            self.problems.push(Problem::new(
                "OUT_OF_DATE",
                message,
                "Run scripts/install from a clone.",
            ));
        }
        let missing = install.missing_files();
        if install.enabled && !install.version.is_empty() && !missing.is_empty() {
            let message = format!("{id} {} lacks {}", install.version, text::list(missing, 3));
            let remedy = format!(
                "Run scripts/install from a clone. Or start a session, which gets the binaries; {root}/bin/checkrein shows why that fails."
            );
            self.problems
                .push(Problem::new("MISSING_BINARY", message, remedy));
        }
        self.all.push(install);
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
                        "REGISTERED_TWICE",
                        message,
                        "Remove it from that file.",
                    ));
                }
            }
        }
    }
}

impl Install {
    pub fn hooks(&self) -> impl Iterator<Item = &'static Hook> {
        let is_shipped = |hook: &&Hook| !hosts::registrations(self.dialect.host(), hook).is_empty();
        self.plugin.hooks.iter().copied().filter(is_shipped)
    }

    /// With a binary missing, firing a hook would start a build.
    pub fn is_runnable(&self) -> bool {
        self.enabled && self.missing_files().is_empty()
    }

    fn missing_files(&self) -> Vec<&'static str> {
        let folders = [Some(self.root.join("libexec")), dirs::data().ok()];
        let is_there = |name: &&str| {
            let mut files = folders
                .iter()
                .flatten()
                .map(|it| it.join(&self.version).join(format!("{name}{EXE_SUFFIX}")));
            files.any(|file| which::which(file).is_ok())
        };
        // Another version may have other hooks.
        let own = self
            .hooks()
            .map(|it| it.name)
            .filter(|_| self.version == VERSION);
        let launcher = which::which(self.root.join(LAUNCHER))
            .is_err()
            .then_some(LAUNCHER);
        own.chain(["checkrein"])
            .filter(|it| !is_there(it))
            .chain(launcher)
            .collect()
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

fn is_older(version: &str) -> bool {
    let numbers = |version: &str| {
        version
            .split('.')
            .map_while(|it| it.parse().ok())
            .collect::<Vec<u32>>()
    };
    numbers(version) < numbers(VERSION)
}

/// As strictly as the host reads it.
fn json(file: &Path) -> Option<Value> {
    serde_json::from_str(&text::read(file, 16 << 20).ok()?).ok()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
